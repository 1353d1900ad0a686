/* The open events: one for each channel, CPU and thread, all writing into a ring set. */
#pragma once

#include "ring_set.h"
#include "xperf/collect/target/target.h"

/* The last channel takes no samples: it reports forks, exits, names and mappings. */
struct sampler_channel {
	struct perf_event_attr attr;
	const char *name;
	const struct cpu_list *cpus; /* NULL or empty: all */
	/* A member of a group starts and stops with this channel, and is retired with it. */
	uint32_t leader;
	bool is_member;
	bool retired;
	bool standby; /* open, and so inherited, but off until it replaces the channel before it */
	bool is_prompt; /* these run in place of all the others, or not at all; see prompt.h */
};

struct open_event {
	int fd;
	int cpu;
	uint32_t channel;
	uint64_t enabled_ns; /* when last looked at */
};

struct channel_totals {
	uint64_t counted;
	uint64_t running_ns;
	uint64_t lost;
};

struct sampler {
	const struct host_facts *host;
	const struct ring_set *rings;
	struct record_channels *ids; /* gets each event's id */
	struct sampler_channel *channels;
	size_t channel_count;

	const struct target *cpu_target; /* set if events watch CPUs rather than threads */
	bool sampling;
	bool is_prompt;
	uint64_t lowered_rate; /* the limit to which a frequency was last cut, or 0 */
	VECTOR(struct open_event) events;
	struct channel_totals *closed; /* for each channel */
};

/* Borrows all its arguments. Nothing is open yet. */
static inline struct sampler sampler_make(const struct host_facts *host,
					  const struct ring_set *rings, struct record_channels *ids,
					  struct sampler_channel *channels, size_t channel_count)
{
	return (struct sampler){ .host = host,
				 .rings = rings,
				 .ids = ids,
				 .channels = channels,
				 .channel_count = channel_count };
}

/* Unless `sampling`, only the side band starts. */
struct error *sampler_follow_command(struct sampler *sampler, pid_t held_child, bool sampling);
/* Borrows `target`. */
struct error *sampler_attach(struct sampler *sampler, const struct target *target, bool sampling);

void sampler_set_sampling(struct sampler *sampler, bool sampling);
/* Stops the side band too. */
void sampler_stop(struct sampler *sampler);
/* Stops a channel for good: later runs do not open it either. */
void sampler_retire(struct sampler *sampler, uint32_t channel);
/* Has each channel on standby take over. Call it twice, some time apart: a thread that is being
 * created at that moment can inherit an event that is still off. */
void sampler_deepen(struct sampler *sampler);
/* Switches to the prompt channels, or back. */
void sampler_set_prompt(struct sampler *sampler, bool is_prompt);
/* Gives events to the CPUs of a CPU target that have come back on line. */
struct error *sampler_follow_hotplug(struct sampler *sampler);

/* Since the events were opened. */
struct channel_totals sampler_totals(const struct sampler *sampler, uint32_t channel);
/* Closes every event, and is then ready for another run. */
void sampler_close(struct sampler *sampler);
