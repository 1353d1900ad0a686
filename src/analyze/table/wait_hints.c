#include "xperf/analyze/table/wait_hints.h"

/* In percent of the elapsed time. */
#define NOTABLE_WAITING 5
#define MOSTLY_WAITING 50

void wait_hints_add(const struct table *table)
{
	const struct query *query = table->query;
	const struct query_options *options = table->options;
	uint64_t elapsed_ns = 0;
	uint64_t blocked_ns = 0;

	if (options->by == DIMENSION(STATE)) {
		if (!query->summary->has_wall_time)
			note_add(query->notes, "only running threads were sampled; record with "
					       "--wall to see the other states");
		return;
	}
	if (!query->summary->has_wall_time)
		return;
	vector_for_each(pick, &table->picks.counts) {
		if (!event_is_wall_timer(query->summary->events.items[pick->context->event].event))
			continue;
		elapsed_ns += pick->count->weight;
		if (state_of_labels(query->profile, pick->context->labels) & STATES_BLOCKED)
			blocked_ns += pick->count->weight;
	}

	double percent = percent_of(blocked_ns, elapsed_ns);

	if (percent > MOSTLY_WAITING && !state_filter_is_set(options->states))
		note_add(query->notes,
			 "threads were blocked for %s of their time; --by=state shows on what, "
			 "--by=state -l in which functions, and --state=running or "
			 "--state=-poll,-sleep leaves idle time out",
			 phrase_share(blocked_ns, elapsed_ns).text);
	else if (percent >= NOTABLE_WAITING && !query_needs_stacks(options))
		note_add(query->notes,
			 "--by=state -l shows which functions wait and on what, and --tree their "
			 "callers");
}
