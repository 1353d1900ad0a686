/* Usage: measure RESULT COMMAND...
 * Writes the command's seconds, and its own CPU seconds and peak bytes without its children's.
 * It is traced only so that its peak can be read as it exits. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "xperf/base/clock.h"
#include "xperf/host/pseudo.h"

static uint64_t peak_bytes(pid_t pid)
{
	autofree char *status = pseudo_text("/proc/%d/status", pid);
	autofree char *kilobytes = pseudo_field(status, "VmHWM");

	return kilobytes ? strtoull(kilobytes, NULL, 10) * KIB : 0;
}

/* Leaves it unreaped, so that its CPU clock can still be read. */
static uint64_t follow_to_its_end(pid_t child, siginfo_t *end)
{
	uint64_t peak = 0;
	int status;

	while (waitid(P_PID, child, end, WEXITED | WNOWAIT) == 0 && end->si_code == CLD_TRAPPED &&
	       waitpid(child, &status, 0) == child) {
		uintptr_t signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);

		if (status >> 16 == PTRACE_EVENT_EXIT)
			peak = peak_bytes(child);
		ptrace(PTRACE_SETOPTIONS, child, NULL, (void *)PTRACE_O_TRACEEXIT);
		ptrace(PTRACE_CONT, child, NULL, (void *)signal);
	}
	return peak;
}

int main(int argc, char **argv)
{
	FILE *result = argc > 2 ? fopen(argv[1], "we") : NULL;
	uint64_t start_ns = clock_monotonic_ns();
	pid_t child = result ? fork() : -1;
	siginfo_t end = { 0 };
	clockid_t clock;

	if (child < 0)
		errx(2, "usage: measure RESULT COMMAND...");
	if (child == 0) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
			execvp(argv[2], argv + 2);
		err(127, "cannot run %s", argv[2]);
	}

	uint64_t peak = follow_to_its_end(child, &end);
	uint64_t elapsed_ns = clock_monotonic_ns() - start_ns;

	if (clock_getcpuclockid(child, &clock) != 0)
		errx(EXIT_FAILURE, "cannot read the CPU time of %s", argv[2]);
	fprintf(result, "%f %f %" PRIu64 "\n", (double)elapsed_ns / NS_PER_SECOND,
		(double)clock_read_ns(clock) / NS_PER_SECOND, peak);
	return fclose(result) != 0 || end.si_status != 0;
}
