#include "accounts.h"

void accounts_drop(struct accounts *accounts, const struct id_map *dropped)
{
	id_map_for_each(entry, dropped) {
		uint32_t source = record_sources_find(accounts->sampler->ids, entry->key);

		if (source == NO_INDEX)
			continue;
		accounts->dropped[source] += entry->number;
		folder_take(accounts->folder, &(struct record){ .type = PERF_RECORD_LOST_SAMPLES,
								.source = source,
								.lost = entry->number });
	}
}

/* Some kernels also count samples that they never offered to the ring. No buffer would help there.
 */
static void settle_losses(const struct accounts *accounts, struct tally *tally, uint64_t lost)
{
	if (accounts->ring_was_full || tally->lost_samples)
		tally->lost_samples = lost;
	else
		tally->withheld_samples = lost;
}

void accounts_close(struct accounts *accounts, struct run *run)
{
	const struct sampling_plan *plan = accounts->plan;
	bool knows_losses = plan->features.lost_count;

	for (uint32_t source = 0; source < plan->source_count; source++) {
		struct source_totals totals = sampler_totals(accounts->sampler, source);
		struct source_totals *before = &accounts->closed[source];
		struct tally *tally = folder_tally(accounts->folder, source);

		if (tally) {
			tally->counted = totals.counted - before->counted;
			tally->running_ns = totals.running_ns - before->running_ns;
		}
		if (tally && knows_losses)
			settle_losses(accounts, tally,
				      totals.lost - before->lost + accounts->dropped[source]);
		if (plan->to_fold[source].only_side_band && knows_losses)
			run->lost_mappings = totals.lost - before->lost;
		accounts->dropped[source] = 0;
		*before = totals;
	}
}

uint64_t run_lost_samples(const struct run *run)
{
	uint64_t lost = 0;

	vector_for_each(tally, &run->tallies)
		lost += tally->lost_samples;
	return lost;
}
