/* The kernel's perf_event interface. xperf builds with the headers of Linux 4.18, so whatever is
 * newer is defined here. The names differ from the kernel's, which are enumerators and so cannot
 * be tested for. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define RECORD_KSYMBOL 17
#define RECORD_CALLCHAIN_DEFERRED 22
#define CONTEXT_USER_DEFERRED ((uint64_t)-640) /* in a chain; a cookie follows */
#define FORMAT_LOST (UINT64_C(1) << 4)
