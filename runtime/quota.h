/* The share of the machine's processors that a container or a service manager allows. */
#ifndef DOP_RUNTIME_QUOTA_H
#define DOP_RUNTIME_QUOTA_H

#include <stdint.h>

/* The lowest CPU quota of a process's cgroups (v1 or v2) and their ancestors, in processors,
 * rounded up; INT32_MAX if there is none. `process` is its folder, as in "/proc/self". */
int32_t dop_cpu_quota(const char *process);

#endif
