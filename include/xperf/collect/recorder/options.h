/* What a live recording is to do. */
#pragma once

#include "xperf/collect/target/launch.h"
#include "xperf/collect/target/target.h"
#include "xperf/events/spec.h"
#include "xperf/host/rank.h"
#include "xperf/profile/store/jobs.h"

#define DEFAULT_MEMORY_CAP (256 * MIB)

struct live_sink;

enum unwind_choice {
	UNWIND_NO_STACKS,
	UNWIND_AUTO,
	UNWIND_DWARF,
	UNWIND_FRAME_POINTER
};

enum sampler_choice {
	SAMPLER_AUTO,
	SAMPLER_PERF,
	SAMPLER_PTRACE
};

/* Zero means the default, or none; but `runs` and `memory_cap` must be set. */
struct recorder_options {
	struct event_list *events; /* borrowed, and rewritten to what is really sampled */
	const char *subject; /* the command line, or the target in words */
	const char *session_dir;
	const char *vmlinux; /* the absolute path of the running kernel's file */
	const struct target *target; /* borrowed; NULL for a command */
	struct launcher *launcher; /* borrowed; of a command */
	const struct job_rank *rank; /* borrowed; NULL outside a parallel job */
	const struct rank_place *place; /* borrowed; NULL to record into "current" */
	struct live_sink *live; /* borrowed; takes the place of a session; may be NULL */
	uint64_t frequency;
	uint64_t runs;
	uint64_t ring_bytes;
	uint64_t stack_copy_bytes;
	uint64_t memory_cap;
	uint64_t rotate_ns;
	uint64_t keep;
	enum unwind_choice unwind;
	enum sampler_choice sampler;
	bool events_typed;
	bool strict;
	bool append;
	bool separate_threads;
	bool separate_cpus;
	bool start_paused;
	bool native_frames_only;
	bool keeps_builds; /* of the user's own binaries, in the cache */
};
