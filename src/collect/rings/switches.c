#include "switches.h"

#include "xperf/events/tracepoint.h"
#include "xperf/host/probe.h"
#include "xperf/profile/model/waits.h"

#define RING_BYTES (128 * KIB)

/* Newer than the headers that xperf may be built with. */
#define SWITCH_WAS_PREEMPTION (1 << 14)

/* Every tracepoint's data has these flags at this offset, and they say if it ran in an interrupt.
 */
#define FLAGS_OFFSET 2
#define IN_INTERRUPT (0x08 | 0x10 | 0x40)

#define SAMPLE_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID)

static struct perf_event_attr *add_channel(struct switches *switches)
{
	struct sampler_channel *channel = &switches->to_open[switches->sampler.channel_count++];

	channel->name = WALL_EVENT_NAME;
	quiet_event_attr(&switches->features, &channel->attr);
	channel->attr.sample_id_all = switches->features.sample_id_all;
	channel->attr.sample_type = SAMPLE_FIELDS;
	channel->attr.read_format =
		PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
	return &channel->attr;
}

/* The tracepoint fires in the thread that wakes another. Its data takes CAP_PERFMON. */
static void add_wakings(struct switches *switches)
{
	uint64_t id;

	if (!tracepoint_field("sched:sched_waking", "pid", &id, &switches->woken_offset))
		return;

	struct perf_event_attr *attr = add_channel(switches);

	attr->type = PERF_TYPE_TRACEPOINT;
	attr->config = id;
	attr->sample_period = 1;
	attr->sample_type |= PERF_SAMPLE_RAW;
	attr->exclude_kernel = false;
	switches->has_wakers = !probe_open(attr, &(struct cpu_list){ 0 });
	switches->sampler.channel_count -= !switches->has_wakers;
}

struct error *switches_open(struct switches *switches, const struct recorder_options *options)
{
	struct ring_sizes sizes = { RING_BYTES, sysconf(_SC_PAGESIZE) };
	scoped(cpu_list) home = { 0 };

	host_facts_gather(&switches->host);
	kernel_features_probe(&switches->features);
	switches->sampler = sampler_make(&switches->host, &switches->rings, &switches->channels,
					 switches->to_open, 0);
	if (switches->features.context_switch) {
		add_channel(switches)->context_switch = true;
		add_wakings(switches);
	}

	struct perf_event_attr *side_band = add_channel(switches);

	side_band->task = side_band->comm = true;
	switches->channels.order = ORDER_HOST;
	for (size_t i = 0; i < switches->sampler.channel_count; i++)
		vector_push(&switches->channels.layouts,
			    { .sample_type = SAMPLE_FIELDS,
			      .sample_id_all = side_band->sample_id_all });

	/* The ranks of a job share one allowance of locked memory. */
	if (options->rank && !options->target) {
		cpu_list_allowed(&home);
		sizes.home_bytes = MAX(RING_BYTES / 8, sizes.away_bytes);
	} else {
		cpu_list_present(&home);
	}
	return ring_set_map(&switches->rings, &switches->host, &switches->features, &home, sizes);
}

void switches_clear(struct switches *switches)
{
	sampler_close(&switches->sampler);
	ring_set_clear(&switches->rings);
	record_channels_clear(&switches->channels);
	buffer_clear(&switches->records);
}

/* A timer or a device wakes a thread from an interrupt, whose host has nothing to do with it. */
static bool read_waking(const struct switches *switches, struct cursor sample,
			struct observation *seen)
{
	cursor_bytes(&sample,
		     record_id_offset(switches->channels.layouts.items) + sizeof(uint64_t));

	struct cursor flags = cursor_part(&sample, cursor_u32(&sample));
	struct cursor woken = flags;

	cursor_bytes(&flags, FLAGS_OFFSET);
	cursor_bytes(&woken, switches->woken_offset);
	seen->kind = OBSERVED_WAKING;
	seen->waker = seen->id;
	seen->id = (struct task_id){ NO_INDEX, cursor_u32(&woken) };
	return !woken.failed && !(cursor_u8(&flags) & IN_INTERRUPT);
}

/* False if the record tells nothing of a thread. */
static bool interpret(const struct switches *switches, struct cursor bytes,
		      const struct record *record, struct observation *seen)
{
	*seen = (struct observation){ .cpu = record->cpu,
				      .time_ns = record->time_ns,
				      .id = { record->pid, record->tid } };
	switch (record->type) {
	case PERF_RECORD_SWITCH:
		seen->kind = !(record->misc & PERF_RECORD_MISC_SWITCH_OUT) ? OBSERVED_SWITCH_IN
			     : record->misc & SWITCH_WAS_PREEMPTION	   ? OBSERVED_PREEMPTION
									   : OBSERVED_BLOCKING;
		return true;
	case PERF_RECORD_SAMPLE:
		return read_waking(switches, bytes, seen);

	/* A launched command is first heard of by its name. */
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		seen->kind = OBSERVED_BIRTH;
		return true;
	case PERF_RECORD_EXIT:
		seen->kind = OBSERVED_EXIT;
		return true;
	default:
		return false;
	}
}

bool switches_read(struct switches *switches, struct observations *observations)
{
	bool is_whole = true;

	switches->records.size = 0;
	vector_for_each(each, &switches->rings.rings) {
		/* The kernel admits a loss only with its next record there, which may never come.
		 */
		is_whole &= ring_filled(&each->ring) + 256 < each->ring.size;
		ring_drain(&each->ring, &(struct trim_policy){ 0 }, &switches->records, NULL);
	}
	for (struct cursor rest =
		     cursor_over(switches->records.bytes, switches->records.size, ORDER_HOST);
	     rest.left;) {
		struct cursor bytes = record_next(&rest);
		struct observation seen;
		struct record record;

		if (!record_decode(&switches->channels, bytes, &record))
			continue;
		is_whole &= record.type != PERF_RECORD_LOST;
		if (interpret(switches, bytes, &record, &seen))
			vector_push(observations, seen);
	}
	return is_whole;
}
