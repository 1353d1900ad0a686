/* What a profile says about itself: its events, and the recordings and runs behind it.
 * Every string belongs to the description's pool, and none is NULL. */
#pragma once

#include "xperf/base/index_list.h"
#include "xperf/base/string_list.h"
#include "xperf/base/string_pool.h"
#include "xperf/base/vector.h"
#include "xperf/events/metric.h"
#include "xperf/unwind/doubt.h"

/* The words by which a note's kind is told when it is added. */
#define DAMAGED_SOURCE "samples may be missing: " /* begins it */
#define UNREAD_FILE " has code with no function names: " /* between a path and a cause */

#define STORED_EVENT_LIMIT 4096 /* in one session, over all its recordings */

/* What an event's weights are measured in. */
enum event_unit {
	UNIT_OCCURRENCES,
	UNIT_NANOSECONDS
};

/* What brings an event's samples about. */
enum event_kind {
	EVENT_COUNTER, /* every so many cycles, cache misses, page faults or the like */
	EVENT_CPU_TIMER, /* a timer that runs only while a thread is on a CPU */
	EVENT_WALL_TIMER /* a timer that runs whatever the thread is doing */
};

/* An event as it was really sampled. */
struct profile_event {
	const char *requested; /* as typed */
	const char *name;
	const char *description;
	const char *mask_name;
	const char *mask_description;
	const char *pmu; /* the core type on a hybrid machine */
	uint64_t unit_mask;
	uint64_t type;
	uint64_t config;
	uint64_t config1;
	uint64_t config2;
	uint64_t period; /* 0 in frequency mode; repeated runs vary around it */
	uint64_t frequency;
	uint64_t precise;
	/* Events of one run that have the same number, from 1, were on the counters together. */
	uint64_t counter_group;
	bool exclude_kernel;
	bool exclude_user;
	bool is_cycles;
	enum event_unit unit;
	enum event_kind kind;
};

static inline bool event_is_time(const struct profile_event *event)
{
	return event->unit == UNIT_NANOSECONDS;
}

static inline bool event_is_cpu_timer(const struct profile_event *event)
{
	return event->kind == EVENT_CPU_TIMER;
}

static inline bool event_is_wall_timer(const struct profile_event *event)
{
	return event->kind == EVENT_WALL_TIMER;
}

static inline void event_make_cpu_timer(struct profile_event *event)
{
	event->unit = UNIT_NANOSECONDS;
	event->kind = EVENT_CPU_TIMER;
}

enum stack_mode {
	STACKS_NONE,
	STACKS_FRAME_POINTER,
	STACKS_UNWOUND,
	STACKS_ARCS /* callers and callees in pairs, as OProfile keeps them */
};

/* The stacks that are inferred or truncated for one reason, at one place. */
struct doubt_count {
	enum stack_doubt doubt;
	const char *place; /* the path of an image, or "" */
	uint64_t samples;
};

enum note_kind {
	NOTE_REMARK,
	NOTE_DAMAGE, /* in what the recording was made from, so the profile is partial */
	NOTE_UNREAD_FILE,
};

/* Something that the recorder told its user. */
struct note {
	enum note_kind kind;
	const char *text;
	uint64_t count; /* this one, and those like it that were not kept */
};

/* One invocation of the recorder. */
struct recording {
	const char *command; /* or the target, in words */
	const char *hostname;
	const char *kernel_release;
	const char *machine;
	const char *cpu_name;
	const char *source; /* what recorded it: "OProfile", "perf", or "" for xperf */
	const char *sampler; /* "ptrace", or "" for perf_event */
	const char *job; /* the parallel job that it is a rank of, or "" */
	uint64_t rank;
	uint64_t rank_count; /* of the job; 0 if unknown */
	uint64_t cpu_khz;
	uint64_t start_unix_ns;
	uint64_t stack_mode; /* enum stack_mode */
	uint64_t stack_copy_bytes;
	uint64_t ring_bytes;
	bool launched; /* a whole command, rather than a stretch of one or of a running target */
	bool separate_threads;
	bool separate_cpus;
	bool finished;
	VECTOR(struct note) notes;
	VECTOR(struct doubt_count) doubts; /* empty in the sessions of early versions */
	/* Those that it was recorded for. Formulas are not parsed, and bit N of a source stands
	 * for the event of tally N in each of its runs. */
	VECTOR(struct metric) metrics;
};

/* What the kernel said of one event in one run. */
struct tally {
	uint64_t event;
	uint64_t counted; /* how often it occurred, sampled or not */
	uint64_t running_ns; /* how long it was on a counter */
	uint64_t lost_samples;
	uint64_t withheld_samples; /* the kernel calls them lost, but no ring lacked room */
	uint64_t throttles;
	uint64_t throttled_ns;
};

/* One execution of the command, or one stretch of watching a target. */
struct run {
	uint64_t recording;
	uint64_t duration_ns;
	uint64_t user_ns; /* CPU time; both are 0 if unknown */
	uint64_t system_ns;
	uint64_t overlap_ns; /* of that, at least so much while another thread was running too */
	uint64_t paused_ns; /* of the duration, with sampling off */
	bool is_accounted; /* those are known, and the CPU time is even if it is 0 */
	uint64_t tasks; /* threads and processes seen */
	uint64_t sampled_tasks; /* those of them that have a sample */
	uint64_t exit_code;
	uint64_t lost_mappings; /* lost records that were not samples, or may not have been */
	uint64_t late_records; /* came after later ones had been folded */
	uint64_t bad_records; /* could not be decoded */
	VECTOR(struct tally) tallies; /* one for each event of the run, in the order typed */
};

/* All zero is empty. */
struct description {
	VECTOR(struct profile_event) events;
	VECTOR(struct recording) recordings;
	VECTOR(struct run) runs;
	struct string_pool strings;
	uint64_t format_version; /* the latest of the sessions that it was read from; else 0 */
};

void description_clear(struct description *description);

/* These copy the strings, taking NULL as "", and return an index. An event that is already there,
 * with the same name, encoding, modes, rate and group, is not added again. */
uint32_t description_add_event(struct description *description, const struct profile_event *event);
uint32_t description_add_recording(struct description *description,
				   const struct recording *recording);
uint32_t description_add_run(struct description *description, const struct run *run);

/* Appends all of `from`, and lists the indexes that its events get. */
void description_append(struct description *to, const struct description *from,
			struct index_list *events);

/* "perf" or "ptrace", or "mixed" if the recordings differ; "" if there are none. */
const char *description_sampler(const struct description *description);

/* Copies the text, and returns the note's index among the recording's. */
uint32_t description_add_note(struct description *description, uint32_t recording,
			      const char *text);
/* Adds a line for each note that stands for others too. */
void recording_list_repeats(const struct recording *recording, struct string_list *lines);
/* Frees what the description holds for a recording that is being taken off it. */
void recording_clear(struct recording *recording);

/* Adds to the entry with the same reason and place. Once a recording has many, places are
 * no longer told apart. */
void description_count_doubt(struct description *description, uint32_t recording,
			     struct doubt_count count);

struct json_object;
/* Appends it, as it is stored and as `info` gives it. */
void doubt_count_to_json(const struct doubt_count *count, struct json_object *array);

/* A run is cut into at most SLICE_LIMIT slices, each a power of two of milliseconds long. */
#define SLICE_LIMIT 64
uint64_t slice_length_ms(uint64_t duration_ns);
