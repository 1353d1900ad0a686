#include "elapsed.h"

#include <math.h>

#include "xperf/base/phrases.h"

/* A change under either of these is common between runs of one program. */
#define LEAST_CHANGE_PERCENT 10
#define LEAST_CHANGE_NS (50 * NS_PER_MS)

struct times {
	double least_ns;
	double mean_ns;
	double greatest_ns;
};

static struct times times_of(const struct diff_side *side)
{
	struct times times = { .least_ns = INFINITY };

	for (size_t i = 0; i < side->repeat_count; i++) {
		double elapsed_ns = (double)side->elapsed_ns[i];

		times.least_ns = fmin(times.least_ns, elapsed_ns);
		times.greatest_ns = fmax(times.greatest_ns, elapsed_ns);
		times.mean_ns += elapsed_ns / (double)side->repeat_count;
	}
	return times;
}

/* A running target's time is only that for which it was watched. */
static bool ran_whole_commands(const struct diff_side *side)
{
	vector_for_each(recording, &side->query->profile->description.recordings)
		if (!recording->launched && !*recording->source)
			return false;
	return true;
}

/* Whether the change in the samples accounts for at least half of that in elapsed time. */
static bool is_explained(const struct diff *diff)
{
	const struct diff_elapsed *elapsed = &diff->elapsed;
	double sampled = diff->is_time ? (diff->total.cost[NEW] - diff->total.cost[OLD]) /
						 (elapsed->mean_ns[NEW] - elapsed->mean_ns[OLD])
				       : diff->total.change / elapsed->change;

	return sampled >= 0.5;
}

void diff_compare_elapsed(struct diff_side *const sides[SIDES], struct diff *diff,
			  struct string_list *notes)
{
	struct times before = times_of(sides[OLD]);
	struct times after = times_of(sides[NEW]);
	struct diff_elapsed *elapsed = &diff->elapsed;

	if (!before.least_ns || !after.least_ns)
		return;
	*elapsed = (struct diff_elapsed){
		.is_known = true,
		.mean_ns = { before.mean_ns, after.mean_ns },
		.change = 100 * (after.mean_ns - before.mean_ns) / before.mean_ns,
	};
	elapsed->has_changed =
		ran_whole_commands(sides[OLD]) && ran_whole_commands(sides[NEW]) &&
		fabs(elapsed->change) >= LEAST_CHANGE_PERCENT &&
		fabs(after.mean_ns - before.mean_ns) >= (double)LEAST_CHANGE_NS &&
		(after.least_ns > before.greatest_ns || after.greatest_ns < before.least_ns);
	if (elapsed->has_changed && !is_explained(diff))
		note_add(notes,
			 "the elapsed time of a run went from %s to %s, which the samples do not "
			 "explain; the verdicts leave out %s, and how much runs in parallel",
			 phrase_time((uint64_t)before.mean_ns).text,
			 phrase_time((uint64_t)after.mean_ns).text,
			 diff->is_wall_time ? "some states" : "waiting");
}
