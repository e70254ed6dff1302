/* The tests' only view of the library's insides: its paths, thresholds and instruction sets. */
#ifndef TESTS_SUPPORT_INTERNALS_H
#define TESTS_SUPPORT_INTERNALS_H

#include <declops/declops.h>
#include <stdbool.h>
#include <stdio.h>

/* A path is a bit in a mask. NULL past the device's last. */
const char *path_name(dop_device_type device, int path);
bool has_path(uint64_t paths, dop_device_type device, const char *name);
void print_paths(FILE *to, dop_device_type device, uint64_t paths);
/* Those that ran on the queue since the last call. */
uint64_t take_paths(dop_queue *queue);

/* Instruction sets are numbered from 0, the baseline. A new queue has the machine's best. */
int instruction_set(const dop_queue *queue);
void set_instruction_set(dop_queue *queue, int set);
const char *instruction_set_name(int set);
/* Whoever made the CPU: from large sources as on AMD's, or else from any source or from none. */
void prefetch_twice_from_large_sources(dop_queue *queue);
void set_prefetch_twice(dop_queue *queue, bool always);

/* For plans and queues made from now on: a GPU takes the route of that name wherever it can, or
 * with NULL its fastest. It is also held to the settings' limits, and given pools or not. */
void steer_gpu(const char *route, bool allows_pools);
/* The block that the queue's last capture was given, on a GPU with no pools. */
const void *graph_scratch_of(const dop_queue *queue);

/* The CPU quota that the library finds for a folder like /proc/self; INT32_MAX for none. */
int32_t cpu_quota_of(const char *process);

/* The tuning constant of either device that is closest in ratio. */
int64_t threshold_near(int64_t size);

#endif
