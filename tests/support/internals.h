/* The tests' only view of the library's insides: its kernels, thresholds and instruction sets. */
#ifndef TESTS_SUPPORT_INTERNALS_H
#define TESTS_SUPPORT_INTERNALS_H

#include <declops/declops.h>
#include <stdbool.h>
#include <stdio.h>

/* A kernel is a bit in a mask. NULL past the device's last. */
const char *kernel_name(dop_device_type device, int kernel);
bool has_kernel(uint64_t kernels, dop_device_type device, const char *name);
void print_kernels(FILE *to, dop_device_type device, uint64_t kernels);
/* Those that ran on the queue since the last call. */
uint64_t take_kernels(dop_queue *queue);

/* Instruction sets are numbered from 0, the baseline. A new queue has the machine's best. */
int instruction_set(const dop_queue *queue);
void set_instruction_set(dop_queue *queue, int set);
const char *instruction_set_name(int set);
/* Opens to this CPU the paths that are meant for another maker's. */
void allow_every_path(dop_queue *queue);

/* The tuning constant of either device that is closest in ratio. */
int64_t threshold_near(int64_t size);

#endif
