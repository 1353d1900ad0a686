/* Runs the user's command, held back until its events are open. One thread only. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "xperf/base/string_list.h"

/* Remembers what the command must inherit (signal mask and dispositions, limits, the position of
 * standard input), so make it before changing any of those. It serves any number of runs. */
struct launcher;

struct command_end {
	int exit_code; /* as a shell gives it: 128 plus the signal for a death by signal */
	int signal; /* 0 if it exited */
	uint64_t user_ns; /* with the children that it waited for */
	uint64_t system_ns;
};

/* Borrows `argv`. Every one of the `runs` gets the same standard input. */
struct error *launcher_new(const char *const *argv, uint64_t runs, struct launcher **launcher);
/* Kills and reaps a child that is still held. Accepts NULL. */
void launcher_free(struct launcher *launcher);
DEFINE_OWNED(launcher)

/* The file that will be run, or the name as typed if there is none. */
const char *launcher_program(const struct launcher *launcher);

/* Warns if the kernel will not let the command be measured. */
void launcher_add_notes(const struct launcher *launcher, struct string_list *notes);

/* Forks a child that waits to be released, and never runs the command if we die first. */
struct error *launcher_hold(struct launcher *launcher, pid_t *pid);

/* Returns once the exec has succeeded. If it failed, the child is reaped, and
 * launcher_failure_code() gives 126 or 127 for the error. */
struct error *launcher_release(struct launcher *launcher);
int launcher_failure_code(const struct error *err);

/* A thread that traces the command may be the one that hears of its end. This is the only call that
 * such a thread may make. */
void launcher_deliver(struct launcher *launcher, int wait_status, const struct rusage *usage);

/* Never blocks. True, once, when the command has ended. */
bool launcher_reap(struct launcher *launcher, struct command_end *end);
