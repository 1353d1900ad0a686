#include "waits.h"

#include "snapshot.h"
#include "xperf/base/clock.h"

static void look(struct waits *waits, struct member *member, bool is_first)
{
	/* A thread that we are stopping is not waiting of its own accord. */
	bool may_be_blocked = member->status.state != 'R' && member->stop.phase == STOP_NONE;
	struct report maps = report_of(member, REPORT_MAPS);
	struct report seen = report_of(member, REPORT_OBSERVATION);

	if (family_is_held(waits->family, member) ||
	    (member->has_ended && member->status.state == 'Z'))
		return;
	member->looked_at.has_snapshot &= !is_first;
	seen.observation = looker_look(waits->looker, &member->looked_at, may_be_blocked);
	member->has_ended = seen.observation.kind == OBSERVED_EXIT;
	seen.observation.cpu = member->status.cpu;
	seen.observation.look.is_first = is_first;

	/* A process that only ever waits has no sample to bring its mappings. */
	const struct snapshot *snapshot = seen.observation.look.snapshot;

	if (snapshot || !member->process->maps_hash)
		snapshot_maps(waits->family, member, snapshot ? snapshot->pc : 0, false, &maps);
	if (maps.maps.text)
		report_queue_add(waits->queue, &maps);
	seen.status = maps.status;
	seen.stack_bytes = snapshot ? snapshot_bytes(snapshot) : 0;
	report_queue_add(waits->queue, &seen);
}

void waits_look(struct waits *waits, struct member *member)
{
	if (waits->is_following)
		look(waits, member, false);
}

void waits_see_stop(struct waits *waits, struct member *member, const struct registers *registers)
{
	if (!waits->looker)
		return;

	struct call_in_progress call = { .number = registers_call_number(registers),
					 .sp = registers_sp(registers),
					 .pc = registers_after_interrupted_call(member->stop.tid,
										registers),
					 .is_32_bit = registers_word_size(registers) == 4 };

	if (call.pc)
		looker_note_call(waits->looker, &member->looked_at, call);
}

static void look_at_all(struct waits *waits, bool is_first)
{
	id_map_for_each(entry, &waits->family->members)
		if (family_look(waits->family, entry->pointer))
			look(waits, entry->pointer, is_first);
}

void waits_follow(struct waits *waits, bool should_follow)
{
	if (!waits->looker || should_follow == waits->is_following)
		return;
	if (waits->is_following)
		look_at_all(waits, false);

	struct report restart = { .kind = REPORT_OBSERVATION, .time_ns = clock_monotonic_ns() };

	restart.observation = (struct observation){ .kind = OBSERVED_RESTART,
						    .time_ns = restart.time_ns,
						    .following = should_follow ? FOLLOW_BY_LOOKS
									       : FOLLOW_NOTHING };
	report_queue_add(waits->queue, &restart);
	waits->is_following = should_follow;
	if (should_follow)
		look_at_all(waits, true);
}
