/* Every path through the function is followed, with one fact: the distance from the stack pointer
 * to the frame pointer. One path would not do, since another may have called alloca(), whose
 * memory is apt to hold the return addresses of earlier calls. */
#include "frame_base.h"

#include "control_flow.h"
#include "frame_analysis.h"
#include "xperf/base/id_map.h"

enum {
	STEP_LIMIT = 1 << 17,
	DISTANCE_LIMIT = 1 << 28,

	/* In place of a distance. */
	NO_FRAME = DISTANCE_LIMIT + 1, /* the register holds something else */
	VARIES, /* it depends on the path */
	UNREACHED,
};

struct visit {
	struct position at;
	int32_t distance;
	uint8_t conditional_count; /* how many instructions are left of a Thumb IT block */
};

struct survey {
	const struct unwind_arch *arch;
	struct code *code;
	unsigned base;
	uint64_t goal;
	VECTOR(struct visit) queue;
	struct id_map distances; /* by offset; UNREACHED less each, so that a new entry is that */
	struct id_map literals; /* by word */
	unsigned steps;
	int32_t at_goal;
	int32_t at_switch; /* at jumps through a register, whose targets the code does not show */
	bool failed;
};

static void survey_clear(struct survey *survey)
{
	vector_clear(&survey->queue);
	id_map_clear(&survey->distances);
	id_map_clear(&survey->literals);
}

static bool is_known(int32_t distance)
{
	return distance <= DISTANCE_LIMIT;
}

static int32_t join(int32_t a, int32_t b)
{
	return a == UNREACHED || a == b ? b : VARIES;
}

static int32_t checked(int64_t distance)
{
	return distance < -DISTANCE_LIMIT || distance > DISTANCE_LIMIT ? VARIES : (int32_t)distance;
}

static void enqueue(struct survey *survey, struct visit visit)
{
	struct id_entry *entry = id_map_put(&survey->distances, visit.at.offset);
	int32_t before = UNREACHED - (int32_t)entry->number;

	visit.distance = join(before, visit.distance);
	entry->number = (uint32_t)(UNREACHED - visit.distance);
	if (visit.distance != before)
		vector_push(&survey->queue, visit);
}

static int32_t apply(struct survey *survey, const struct instruction *instruction, int32_t distance)
{
	unsigned sp = survey->arch->registers.sp;

	for (unsigned i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		bool moves_sp = effect->subject == sp;
		int64_t change = moves_sp ? -(int64_t)effect->offset : effect->offset;

		if (effect->kind == EFFECT_STORE || (!moves_sp && effect->subject != survey->base))
			continue;
		if (effect->kind == EFFECT_SET && effect->base == effect->subject) {
			distance = is_known(distance) ? checked(distance + change) : distance;
		} else if (effect->kind == EFFECT_SET &&
			   effect->base == (moves_sp ? survey->base : sp)) {
			distance = checked(change);
		} else {
			/* An exception can carry a grown frame to the goal by a way that no jump
			 * shows, so one such place spoils the whole function. */
			survey->failed |=
				moves_sp && distance != NO_FRAME && instruction->flow == FLOW_NEXT;
			distance = NO_FRAME;
		}
	}
	return distance;
}

/* True also where that is not known. */
static bool in_one_function(const struct survey *survey, uint64_t a, uint64_t b)
{
	const struct rule_source *source = survey->code->source;
	uint64_t start_a, start_b;

	return survey->arch->decode_thumb || !source->find_function(source->context, a, &start_a) ||
	       (source->find_function(source->context, b, &start_b) && start_a == start_b);
}

static void enqueue_cases(struct survey *survey, struct visit table, unsigned entry_size)
{
	uint64_t targets[TABLE_TARGET_LIMIT];
	size_t count = find_table_targets(survey->code, table.at.offset, entry_size, targets);

	survey->failed |= count == TABLE_TARGET_LIMIT;
	for (size_t i = 0; i < count; i++)
		enqueue(survey, (struct visit){ { targets[i], true }, table.distance, 0 });
}

static void step(struct survey *survey, struct visit visit)
{
	struct instruction instruction;

	decode_at(survey->arch, survey->code, visit.at, &instruction);
	if (survey->goal - visit.at.offset < instruction.size)
		survey->at_goal = join(survey->at_goal, visit.distance);
	for (unsigned i = 0; i < instruction.literal_size; i += 4)
		id_map_put(&survey->literals, (instruction.target + i) / 4);

	enum flow flow = instruction.flow;
	struct visit next = visit;

	next.at.offset += instruction.size;
	if (instruction.if_then)
		next.conditional_count = 4 - __builtin_ctz(instruction.if_then);
	else if (visit.conditional_count)
		next.conditional_count--;
	if (visit.conditional_count || instruction.condition != CONDITION_ALWAYS)
		enqueue(survey, next);
	next.distance = apply(survey, &instruction, visit.distance);

	/* A jump out of the function is a tail call, unless it takes the frame along. */
	if ((flow == FLOW_JUMP || flow == FLOW_BRANCH) &&
	    (next.distance != NO_FRAME ||
	     in_one_function(survey, visit.at.offset, instruction.target)))
		enqueue(survey,
			(struct visit){ target_of(&instruction, visit.at), next.distance, 0 });
	if (flow == FLOW_TABLE)
		enqueue_cases(survey, next, instruction.entry_size);
	if (flow == FLOW_INDIRECT_JUMP && next.distance != NO_FRAME)
		survey->at_switch = join(survey->at_switch, next.distance);
	/* A call that ends a function never returns. */
	if (flow == FLOW_NEXT || flow == FLOW_BRANCH ||
	    ((flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL) &&
	     in_one_function(survey, visit.at.offset, next.at.offset)))
		enqueue(survey, next);
}

static void follow(struct survey *survey, struct position start, int32_t distance)
{
	enqueue(survey, (struct visit){ start, distance, 0 });
	while (survey->queue.count && !survey->failed) {
		struct visit visit = survey->queue.items[--survey->queue.count];

		if (!survey->literals.entries.items ||
		    !id_map_find(&survey->literals, visit.at.offset / 4))
			step(survey, visit);
		survey->failed |= ++survey->steps > STEP_LIMIT;
	}
}

/* Whatever no jump has led to is taken for a case of the function's switches. */
static void follow_cases(struct survey *survey, uint64_t start)
{
	struct instruction instruction = { .size = 1 };

	/* ARM has data among its code, and often nothing to say where a function ends. */
	survey->failed |= survey->arch->decode_thumb != NULL;
	for (struct position at = { start, false };
	     !survey->failed && instruction.size && in_one_function(survey, start, at.offset);
	     at.offset += instruction.size) {
		decode_at(survey->arch, survey->code, at, &instruction);
		if (!id_map_put(&survey->distances, at.offset)->number)
			follow(survey, at, survey->at_switch);
	}
	survey->failed |= !is_known(survey->at_switch);
}

static int32_t survey_function(struct survey blank, struct position start)
{
	scoped(survey) survey = blank;

	follow(&survey, start, NO_FRAME);
	if (survey.at_switch != UNREACHED)
		follow_cases(&survey, start.offset);
	return survey.failed ? VARIES : survey.at_goal;
}

bool find_frame_base(const struct unwind_arch *arch, struct code *code, struct position at,
		     unsigned base, uint32_t *distance)
{
	const struct rule_source *source = code->source;
	struct survey blank = { .arch = arch,
				.code = code,
				.base = base,
				.goal = at.offset,
				.at_goal = UNREACHED,
				.at_switch = UNREACHED };
	struct position start = at;
	int32_t found = UNREACHED;

	if (arch->decode_thumb) {
		start.offset -= at.offset % (at.is_thumb ? 2 : 4);
		for (unsigned i = 0; i < PROLOGUE_CANDIDATE_LIMIT && found == UNREACHED &&
				     find_earlier_prologue(arch, code, at.offset, &start);
		     i++)
			found = survey_function(blank, start);
	} else if (source->find_function(source->context, at.offset, &start.offset)) {
		found = survey_function(blank, start);
	}
	*distance = (uint32_t)found;
	return found >= 0 && is_known(found);
}
