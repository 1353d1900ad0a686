/* A kernel that tests can script, behind the functions of host/system.h. It passes each call on to
 * the real kernel, except as the space-separated words of the variable XPERF_SCRIPT say:
 *
 *   linux=2.6.32, linux=3.14  refuse all that this version did not know, as it did, and write
 *                             records without the later marks, such as that of an exec
 *   errno=NAME                fail every open with, say, ENOSYS
 *   hardware-errno=NAME       the same, for hardware events only
 *   paranoid=N                treat us as an ordinary user at this level (above 2, as Debian does)
 *   seccomp                   claim a seccomp filter in /proc/self/status
 *   no-peeking                hide the system calls of threads, as Yama does
 *   no-schedstat              have no totals of the scheduler for a thread
 *   no-ptrace                 refuse every ptrace request
 *   keeps-registers           refuse to change the registers of a traced thread
 *   no-perf-events            have neither the system call nor its settings
 *   max-rate=N                kernel.perf_event_max_sample_rate
 *   rate-file=FILE            ...which becomes the number in FILE, once that exists
 *   locked=KIB                let all rings together take only this much
 *   machine=DIR               look for files of /proc and /sys under DIR first; see machines/
 *
 *   pmu=none                  have no hardware counters, whatever this machine has
 *   pmu=works                 serve hardware events from the real cpu-clock, a cycle a nanosecond;
 *                             1% of each count is in kernel mode
 *   pmu=no-interrupt          ...but refuse to sample, with EOPNOTSUPP
 *   pmu=silent                ...but never deliver a sample
 *   pmu=dead                  ...but stay at 0
 *   rarity=N                  events other than cycles occur once in N nanoseconds (but the
 *                             period inside a sample is still in nanoseconds)
 *   counters=N, held=N        events beyond the free counters read as if they had taken turns
 *   no-exclusion, no-guest    refuse exclude_user and exclude_kernel; refuse exclude_guest
 *   precise=N                 the greatest precision (0)
 *   skid                      once a precise event is opened, give each sample the address of
 *                             the one before, also among its registers, as PEBS and IBS do
 *   skid=address              ...but leave the registers alone
 *   delivered=N               only one interrupt in N reaches the kernel
 *   withheld=N                each event reads as if it had lost N more samples, unannounced
 *   missing-type=N            have no events of this type, such as 4 for raw ones
 *   counts=CONFIG:N,...       events with these configs always read N
 *   package-types=N           types from N on count for a package: they refuse a task, a period
 *                             and any exclusion. No real CPU is watched for them
 *   driver=intel              any-thread masks need paranoid 0. topdown-* events open only behind
 *                             slots, without a period, and are 0 unless the group is read at once
 *   driver=amd                refuse any precise event but cycles with ENOENT
 *   driver=arm                ignore precision, and know no PMU's type in a generic config
 *   driver=apple              refuse events that lack exclude_guest
 *
 * A group is refused if it spans two PMUs or has more members than there are counters, and never
 * runs if it has more than are free. No guest runs, so an event that excludes the host stays at 0.
 *
 *   fail-at=N                 the Nth write, sync or rename and all later ones fail with ENOSPC;
 *                             if the Nth is a write, half of it goes through first
 *   kill-at=N                 die of SIGKILL at the Nth, likewise
 *   call-log=FILE             append a line to FILE for each: write, sync or rename
 *   sync-gate=FILE            have each sync wait until FILE exists
 *
 * The variable is read at every call, so a unit test can change it. */
#pragma once

#include "xperf/host/system.h"

#define SCRIPT_TEXT_SIZE 256

enum scripted_pmu {
	PMU_REAL,
	PMU_NONE,
	PMU_WORKS,
	PMU_NO_INTERRUPT,
	PMU_SILENT,
	PMU_DEAD,
};

enum scripted_driver {
	DRIVER_PLAIN,
	DRIVER_INTEL,
	DRIVER_AMD,
	DRIVER_ARM,
	DRIVER_APPLE,
};

/* The first of each thing that a version of Linux did not have. */
struct old_linux {
	const char *release;
	uint32_t attr_size;
	unsigned attr_bit;
	unsigned sample_type_bit;
	unsigned software_event;
	unsigned open_flag_bit;
	unsigned ioctl_number;
	int unknown_event_errno;
	bool has_event_sources; /* in sysfs */
	bool mappings_have_mode; /* in the misc field of their records */
};

/* A limit or a position that was not given is -1. */
struct script {
	const struct old_linux *old_linux; /* NULL: the real kernel's version */
	int open_errno;
	int hardware_errno;
	int64_t paranoid;
	bool seccomp;
	bool no_perf_events;
	bool no_peeking;
	bool no_schedstat;
	bool no_ptrace;
	bool keeps_registers;
	int64_t max_rate;
	int64_t locked_kib;
	char machine[SCRIPT_TEXT_SIZE];

	enum scripted_pmu pmu;
	int64_t rarity;
	int64_t withheld;
	int64_t counters;
	int64_t held;
	bool no_exclusion;
	bool no_guest;
	int64_t precise;
	bool skids_address;
	bool skids_registers;
	int64_t delivered;
	int64_t missing_type;
	int64_t package_types;
	enum scripted_driver driver;
	char counts[SCRIPT_TEXT_SIZE];

	int64_t fail_at;
	int64_t kill_at;
	char call_log[SCRIPT_TEXT_SIZE];
	char sync_gate[SCRIPT_TEXT_SIZE];
};

/* Aborts on a word that it does not know. */
struct script script_read(void);

/* The errno with which the scripted kernel refuses this open, or 0. */
int script_refusal(const struct script *script, struct perf_event_attr *attr, pid_t pid,
		   int group_fd, unsigned long flags);

/* Declares the real function and begins the definition of its stand-in. */
#define STAND_IN(type, wrapper, real, ...) \
	type real(__VA_ARGS__);            \
	type wrapper(__VA_ARGS__);         \
	type wrapper(__VA_ARGS__)
