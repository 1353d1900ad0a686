/* The threads of the processes that are sampled, and of all that those start. Nothing announces
 * them, so they are found in /proc. Not thread-safe. */
#pragma once

#include "stop.h"
#include "xperf/base/id_map.h"
#include "xperf/collect/track/process_files.h"
#include "xperf/collect/wall/look.h"

/* A file of /proc that is read often. Its descriptor is kept if there are enough to spare. */
struct proc_file {
	int fd;
};

/* An executable mapping, as it was last read. */
struct known_mapping {
	uint64_t start, end;
	uint64_t path_hash; /* 0 if it is not of a file */
	bool is_recent; /* the reading before that did not have it */
};

struct member_process {
	pid_t pid;
	uint32_t threads;
	struct proc_file stat;

	/* For the tracer. All zero until the process is first stopped. */
	uint64_t faults; /* when its mappings were last read */
	uint64_t maps_cost_ns;
	uint64_t maps_read_ns;
	uint64_t maps_changed_ns;
	uint64_t maps_hash;
	VECTOR(struct known_mapping) mappings;
	uint64_t program_hash; /* of its path */
	uint64_t first_inode; /* of its lowest mapping */
	uint64_t stack_start;
	unsigned refusals; /* of requests to stop, in a row */
};

struct member {
	struct member_process *process;
	struct stop stop;
	struct proc_file stat, schedstat;
	struct process_status status; /* as last read */
	bool is_newborn; /* since the family was made */

	/* For the tracer. */
	struct looked_at looked_at;
	bool has_ended; /* as the last of those looks found */
	bool was_sampled;
	uint64_t idle_since_ns; /* 0 if it was running at the last look */
	struct schedule before; /* the last request to stop */
	uint64_t turns_when_stopped; /* the last time */
	uint64_t preemptions; /* at the last stop on our CPU */
	uint64_t asked_ns; /* the tick that made it */
	uint64_t tick;
	uint64_t weight_ns;
	uint64_t missed_ns; /* the ticks that have passed since */
	bool shares_our_cpu;
	bool was_asked_late;
	bool is_calibrating;
	bool is_chosen; /* to be stopped at this tick */
};

struct family {
	struct id_map members; /* by thread id */
	struct id_map processes; /* by pid */
	uint64_t cpu_ns; /* that the members have used, as far as was seen */

	/* The rest is private. */
	pid_t command; /* or 0 */
	struct id_map strangers; /* pids that are known not to belong */
	struct proc_file loadavg;
	uint64_t last_id; /* that the kernel had given out at the last look */
	VECTOR(pid_t) unborn; /* given out, but not yet in /proc */
	uint64_t next_scan_ns;
	size_t kept_descriptors;
};

/* Of a command, which must be our child, or else of these processes. */
NEVER_NULL struct family *family_new(pid_t command, const pid_t *pids, size_t count);
void family_free(struct family *family); /* accepts NULL */

/* Adds the threads and processes that have been started since the last call. */
void family_update(struct family *family, uint64_t now_ns);

/* Reads its status again. False if it has ended. */
bool family_look(struct family *family, struct member *member);

/* Until its exec, the command is a copy of ourselves. */
static inline bool family_is_held(const struct family *family, const struct member *member)
{
	return member->stop.tid == family->command && member->status.awaits_exec;
}

bool family_look_at_process(struct family *family, struct member_process *process,
			    struct process_status *status);
struct schedule family_read_schedule(struct family *family, struct member *member);
/* How often it has lost its CPU against its will; 0 if unknown. */
uint64_t family_read_preemptions(const struct member *member);

/* Moves the last of the members to its place. */
void family_remove(struct family *family, struct member *member);
