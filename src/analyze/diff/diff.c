/* Chooses what two profiles have in common, and says what stands in the way of comparing them. */
#include <inttypes.h>
#include <string.h>

#include "elapsed.h"
#include "match.h"
#include "xperf/analyze/diff/detail.h"
#include "xperf/analyze/diff/verdicts.h"
#include "xperf/analyze/trust/event_labels.h"
#include "xperf/analyze/trust/trust.h"

static struct error *on_side(int side, struct error *err)
{
	owned(error) inner = err;
	struct error *outer =
		error_new("in the %s session, %s", diff_side_name(side), error_message(inner));

	error_set_cause(outer, "%s", error_cause(inner));
	return error_set_remedy(outer, "%s", error_remedy(inner));
}

/* The rate does not matter, since weights are compared. */
static bool measure_the_same(const struct profile_event *a, const struct profile_event *b)
{
	if (event_is_time(a) || event_is_time(b))
		return a->kind == b->kind;
	if ((a->is_cycles && b->is_cycles) || events_are_siblings(a, b))
		return true;
	return strcasecmp(a->name, b->name) == 0 && a->unit_mask == b->unit_mask &&
	       events_share_encoding(a, b);
}

static const char *modes_of(const struct profile_event *event)
{
	return event->exclude_kernel ? "user code only"
	       : event->exclude_user ? "the kernel only"
				     : "user code and the kernel";
}

static char *list_events(const struct query *query)
{
	scoped(string_list) labels = { 0 };

	vector_for_each(entry, &query->summary->events)
		if (entry->samples)
			note_add(&labels, "%s", entry->label);
	return string_list_join(&labels, ", ");
}

static struct error *explain_incomparable(struct diff_side *const *sides,
					  const struct profile_event *const *near)
{
	struct error *err = error_new("the sessions have no event in common");
	autofree char *before = list_events(sides[OLD]->query);
	autofree char *after = list_events(sides[NEW]->query);

	if (near[OLD]) {
		error_set_cause(err, "the old one sampled %s in %s, and the new one in %s",
				near[OLD]->name, modes_of(near[OLD]), modes_of(near[NEW]));
		return error_set_remedy(err, "record both as the same user, or both with -e %s:u",
					near[OLD]->name);
	}
	error_set_cause(err, "the old one has %s, and the new one %s%s", before, after,
			strcmp(before, after) == 0 ? " with another encoding" : "");
	return error_set_remedy(err, "record both with the same -e%s",
				sides[OLD]->query->summary->has_wall_time !=
						sides[NEW]->query->summary->has_wall_time
					? ", and both with --wall or neither"
					: "");
}

static bool is_candidate(const struct diff_side *side, uint32_t event)
{
	return side->picks->event_is_selected[event] &&
	       side->query->summary->events.items[event].samples;
}

static bool find_wall_event(const struct diff_side *side, uint32_t *event)
{
	const struct summary *summary = side->query->summary;

	for (*event = 0; *event < summary->events.count; (*event)++)
		if (is_candidate(side, *event) &&
		    event_is_wall_timer(summary->events.items[*event].event))
			return true;
	return false;
}

static struct error *choose_event(struct diff_side *const *sides, uint32_t chosen[SIDES])
{
	const struct summary *before = sides[OLD]->query->summary;
	const struct summary *after = sides[NEW]->query->summary;
	const struct profile_event *near[SIDES] = { 0 };

	if (find_wall_event(sides[OLD], &chosen[OLD]) && find_wall_event(sides[NEW], &chosen[NEW]))
		return NULL;
	for (chosen[OLD] = 0; chosen[OLD] < before->events.count; chosen[OLD]++) {
		for (chosen[NEW] = 0; chosen[NEW] < after->events.count; chosen[NEW]++) {
			const struct profile_event *a = before->events.items[chosen[OLD]].event;
			const struct profile_event *b = after->events.items[chosen[NEW]].event;

			if (!is_candidate(sides[OLD], chosen[OLD]) ||
			    !is_candidate(sides[NEW], chosen[NEW]) || !measure_the_same(a, b))
				continue;
			if (events_share_modes(a, b))
				return NULL;
			near[OLD] = a;
			near[NEW] = b;
		}
	}
	return explain_incomparable(sides, near);
}

/* The event at its other rates, and on the other core types of a hybrid CPU, adds to it. */
static void keep_event(struct diff_side *side, uint32_t chosen, struct string_list *notes)
{
	const struct query *query = side->query;
	struct picks *picks = side->picks;
	const struct event_summary *events = query->summary->events.items;

	for (size_t i = 0; i < query->summary->events.count; i++) {
		bool adds = events[i].group == events[chosen].group ||
			    events_are_siblings(events[events[i].group].event,
						events[events[chosen].group].event);

		if (!adds && is_candidate(side, i))
			note_add(notes,
				 "only one event is compared; choose another with --event, such as "
				 "%s",
				 events[i].label);
		picks->event_is_selected[i] &= adds;
	}
	vector_keep_if(pick, &picks->counts, picks->event_is_selected[pick->context->event]);
}

static void note_side(const struct query *query, int side, struct string_list *notes)
{
	struct profile *profile = query->profile;
	scoped(string_list) doubts = { 0 };

	trust_notes_from(profile, query->summary, &doubts);
	vector_for_each(doubt, &doubts)
		note_add(notes, "%s session: %s", diff_side_name(side), *doubt);
	vector_for_each(run, &profile->description.runs)
		if (run->exit_code)
			note_add(notes,
				 "%s session: a run ended with status %" PRIu64
				 ", so it may not have done all its work",
				 diff_side_name(side), run->exit_code);
	vector_for_each(recording, &profile->description.recordings)
		if (!recording->launched && !*recording->source)
			note_add(notes, "costs are those of a whole recording; for a running "
					"target they compare "
					"only if it was given the same work");
}

static void note_limits(struct diff_side *const *sides, const struct diff *diff,
			struct string_list *notes)
{
	const struct recording *before = sides[OLD]->query->profile->description.recordings.items;
	const struct recording *after = sides[NEW]->query->profile->description.recordings.items;

	if (diff->may_drift && *before->cpu_name && *after->cpu_name &&
	    strcmp(before->cpu_name, after->cpu_name) != 0)
		note_add(notes, "the sessions are from different CPUs: %s, then %s",
			 before->cpu_name, after->cpu_name);
	if (diff->runs[OLD] == 1 && diff->runs[NEW] == 1)
		note_add(notes,
			 "with single runs only sampling error is known, not how much runs differ; "
			 "record both with --repeat 5");
	else if (diff->runs[OLD] == 1 || diff->runs[NEW] == 1)
		note_add(notes,
			 "of the %s session's single run only sampling error is known, so it is "
			 "taken to vary "
			 "as the other's runs do; record it with --repeat 5",
			 diff_side_name(diff->runs[NEW] == 1));
	else if (diff->runs[OLD] == 2 && diff->runs[NEW] == 2)
		note_add(notes, "two runs say little of how much runs differ, so the margins are "
				"wide; record both with --repeat 5");
	if (diff->may_drift && !diff->steady_functions &&
	    (diff->verdicts[VERDICT_SLOWER] || diff->verdicts[VERDICT_FASTER]))
		note_add(notes,
			 "too few functions kept their proportions to show the machine's speed, so "
			 "a change in that would count as the program's");
}

struct error *query_diff(struct analysis *const analyses[SIDES], const struct selection *selection,
			 const struct query_options *naming, const struct diff_options *options,
			 struct diff *diff)
{
	const struct selection *const selections[SIDES] = { selection, selection };
	scoped(common_detail) common = { 0 };
	struct query_options asked = *naming;

	asked.charges_waiters = true;
	/* How long a thread waits for a CPU depends on what else the machine runs. */
	asked.states.left_out |= STATES_RUNNABLE & ~asked.states.picked;
	query_common_detail(analyses, selections, &asked, &common);

	owned(query) old_query = query_new(analyses[OLD], selection, &common.options[OLD]);
	owned(query) new_query = query_new(analyses[NEW], selection, &common.options[NEW]);
	struct string_list *notes = new_query->notes;
	scoped(picks) old_picks = { 0 };
	scoped(picks) new_picks = { 0 };
	scoped(diff_side) before = { .query = old_query, .picks = &old_picks };
	scoped(diff_side) after = { .query = new_query, .picks = &new_picks };
	struct diff_side *const sides[SIDES] = { &before, &after };
	scoped(matches) matches = { 0 };
	uint32_t chosen[SIDES] = { 0 };

	for (int side = OLD; side < SIDES; side++) {
		struct error *err = picks_select(sides[side]->query, true, sides[side]->picks);

		note_side(sides[side]->query, side, notes);
		if (err)
			return on_side(side, err);
	}
	TRY(choose_event(sides, chosen));
	for (int side = OLD; side < SIDES; side++) {
		keep_event(sides[side], chosen[side], notes);
		if (!sides[side]->picks->counts.count)
			return on_side(side,
				       error_new("the selection leaves no samples of the event"));
		diff_side_number_repeats(sides[side], sides[side]->picks->event_is_selected);
		diff->runs[side] = sides[side]->repeat_count;
	}

	const struct event_summary *event = &after.query->summary->events.items[chosen[NEW]];

	diff->event = string_pool_keep(&diff->strings,
				       *event->event->pmu ? event->event->name : event->label);
	diff->is_partial = before.query->summary->partial || after.query->summary->partial;
	diff->newly_fails =
		after.query->summary->time.failed_runs && !before.query->summary->time.failed_runs;
	diff->is_time = event_is_time(event->event);
	diff->is_wall_time = event_is_wall_timer(event->event);
	diff->may_drift = event_is_time(event->event) || event->event->is_cycles;
	matches_find(sides, &diff->strings, &matches);
	diff_judge(&matches, options, diff);
	diff_compare_elapsed(sides, diff, notes);
	if (event_is_wall_timer(event->event) && !state_filter_is_set(naming->states))
		note_add(notes, "time spent waiting for a CPU is left out; "
				"--state=running,runnable,blocked compares that too");
	note_limits(sides, diff, notes);
	return NULL;
}

void diff_clear(struct diff *diff)
{
	vector_clear(&diff->rows);
	string_pool_clear(&diff->strings);
}
