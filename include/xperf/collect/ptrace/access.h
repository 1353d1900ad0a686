/* Whether this user may sample with ptrace, and if not, why. */
#pragma once

#include "xperf/base/error.h"
#include "xperf/host/facts.h"

#include <sys/types.h>

/* Stops a child of our own, and reads its registers. Call it before any thread is started. */
struct error *ptrace_check_children(const struct host_facts *host);
/* For a running process, which it does not disturb. */
struct error *ptrace_check_process(const struct host_facts *host, pid_t pid);

/* Yama's kernel.yama.ptrace_scope; 0 without Yama. */
int ptrace_scope(void);
