#include "signal_state.h"

#include <signal.h>

#include "xperf/host/pseudo.h"

static uint64_t read_set(const char *status, const char *key)
{
	autofree char *digits = status ? pseudo_field(status, key) : NULL;

	return digits ? strtoull(digits, NULL, 16) : 0;
}

struct signal_state signal_state_read(pid_t tid)
{
	autofree char *status = pseudo_text("/proc/%d/status", tid);
	uint64_t harmless = signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) |
			    signal_bit(SIGWINCH);
	uint64_t own = read_set(status, "SigPnd");

	return (struct signal_state){
		.own_pending = own,
		.deliverable = (own | read_set(status, "ShdPnd")) & ~read_set(status, "SigBlk"),
		.ignored = read_set(status, "SigIgn") | (harmless & ~read_set(status, "SigCgt")),
	};
}
