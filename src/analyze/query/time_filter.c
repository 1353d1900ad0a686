#include "xperf/analyze/query/time_filter.h"

#include <inttypes.h>

/* Rounding both ends alike makes adjoining ranges add up. */
static uint64_t nearest_edge_ms(uint64_t time_ns, const struct run *run)
{
	uint64_t slice_ms = slice_length_ms(run->duration_ns);
	uint64_t slice_ns = slice_ms * NS_PER_MS;

	if (time_ns >= run->duration_ns && time_ns)
		return UINT64_MAX;
	return (time_ns / slice_ns + (time_ns % slice_ns >= slice_ns / 2)) * slice_ms;
}

struct slice_range time_filter_slices(const struct time_range *range, const struct run *run)
{
	if (!range->is_set)
		return (struct slice_range){ 0, UINT64_MAX };

	struct slice_range slices = { nearest_edge_ms(range->from_ns, run),
				      nearest_edge_ms(range->to_ns, run) };
	uint64_t slice_ms = slice_length_ms(run->duration_ns);
	uint64_t end_ns = MIN(range->to_ns, run->duration_ns);
	bool vanished = slices.from_ms == slices.to_ms || slices.from_ms > end_ns / NS_PER_MS;

	/* A range within the run keeps at least the slice at its middle. */
	if (vanished && range->from_ns < end_ns) {
		uint64_t middle_ms = (range->from_ns / 2 + end_ns / 2) / NS_PER_MS;

		slices.from_ms = middle_ms - middle_ms % slice_ms;
		slices.to_ms = slices.from_ms + slice_ms;
	}
	return slices;
}

static const struct run *longest_run(const struct description *description)
{
	const struct run *longest = description->runs.items;

	vector_for_each(run, &description->runs)
		if (run->duration_ns > longest->duration_ns)
			longest = run;
	return longest;
}

static double seconds_within(const struct run *run, uint64_t time_ms)
{
	return MIN((double)time_ms / 1000, (double)run->duration_ns / NS_PER_SECOND);
}

struct error *time_filter_check(const struct query *query)
{
	const struct description *description = &query->profile->description;

	if (!query->selection->time.is_set)
		return NULL;
	vector_for_each(recording, &description->recordings)
		if (recording_is_from_oprofile(recording))
			return error_set_remedy(
				error_set_cause(error_new("--time cannot cut this profile"),
						"OProfile did not keep the times of samples"),
				"record again with xperf");

	const struct run *run = longest_run(description);
	struct slice_range slices = time_filter_slices(&query->selection->time, run);
	bool is_alone = description->runs.count == 1;

	if (slices.from_ms != UINT64_MAX)
		note_add(query->notes,
			 "--time covers %.3f s to %.3f s of %s %.3f s, as samples are kept in "
			 "slices of %" PRIu64 " ms%s",
			 seconds_within(run, slices.from_ms), seconds_within(run, slices.to_ms),
			 is_alone ? "the run's" : "the longest run's",
			 seconds_within(run, UINT64_MAX), slice_length_ms(run->duration_ns),
			 is_alone ? "" : "; each run is timed from its own start");
	return NULL;
}

struct error *time_filter_empty_error(const struct query *query)
{
	const struct description *description = &query->profile->description;

	return error_set_remedy(error_new("no samples fell in that range of time"),
				"give times since the start of the run, which lasted %s%.3f s",
				description->runs.count > 1 ? "at most " : "",
				seconds_within(longest_run(description), UINT64_MAX));
}
