#include "accounts.h"

void accounts_take_round(struct accounts *accounts, const struct drain_round *round)
{
	accounts->ring_was_full |= round->ring_was_full;
	id_map_for_each(entry, &round->dropped) {
		uint32_t channel = record_channels_find(accounts->sampler->ids, entry->key);

		if (channel == NO_INDEX)
			continue;
		accounts->dropped[channel] += entry->number;
		feed_take(accounts->feed, &(struct record){ .type = PERF_RECORD_LOST_SAMPLES,
							    .channel = channel,
							    .lost = entry->number });
	}
}

/* Some kernels also count samples that they never offered to the ring. No buffer would help there.
 */
static void classify_losses(const struct accounts *accounts, struct tally *tally, uint64_t lost)
{
	if (accounts->ring_was_full || tally->lost_samples)
		tally->lost_samples = lost;
	else
		tally->withheld_samples = lost;
}

/* What the channel has added since the last run was closed. */
static struct channel_totals take_totals(struct accounts *accounts, uint32_t channel)
{
	struct channel_totals now = sampler_totals(accounts->sampler, channel);
	struct channel_totals *before = &accounts->closed[channel];
	struct channel_totals added = {
		.counted = now.counted - before->counted,
		.running_ns = now.running_ns - before->running_ns,
		.lost = now.lost - before->lost + accounts->dropped[channel],
	};

	accounts->dropped[channel] = 0;
	*before = now;
	return added;
}

void accounts_close(struct accounts *accounts, struct run *run)
{
	const struct sampling_plan *plan = accounts->plan;
	bool knows_losses = plan->features.lost_count;

	for (uint32_t channel = 0; channel < plan->channel_count; channel++) {
		struct channel_totals totals = take_totals(accounts, channel);
		struct tally *tally = feed_tally(accounts->feed, channel);

		if (plan->meanings[channel].only_side_band && knows_losses)
			run->lost_mappings = totals.lost;
		if (!tally)
			continue;
		while (plan->meanings[channel + 1].is_copy) {
			struct channel_totals copy = take_totals(accounts, ++channel);

			totals.counted += copy.counted;
			totals.running_ns += copy.running_ns;
			totals.lost += copy.lost;
		}
		tally->counted = totals.counted;
		tally->running_ns = totals.running_ns;
		if (knows_losses)
			classify_losses(accounts, tally, totals.lost);
	}
}

uint64_t run_time_on_counters(const struct description *description, const struct run *run)
{
	const struct profile_event *events = description->events.items;
	scoped(id_map) by_core_type = { 0 };
	uint64_t longest_ns = 0;
	uint64_t on_core_types_ns = 0;

	vector_for_each(tally, &run->tallies) {
		const char *pmu = events[tally->event].pmu;

		longest_ns = MAX(longest_ns, tally->running_ns);
		if (!*pmu)
			continue;

		/* The strings come from one pool, so equal ones have one address. */
		struct id_entry *type = id_map_put(&by_core_type, (uintptr_t)pmu);

		type->number = MAX(type->number, tally->running_ns);
	}
	id_map_for_each(type, &by_core_type)
		on_core_types_ns += type->number;
	return MAX(longest_ns, on_core_types_ns);
}
