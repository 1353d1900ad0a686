#include "description_json.h"

#include <string.h>

#include "xperf/base/text.h"

struct field {
	const char *name;
	enum {
		FIELD_TEXT,
		FIELD_NUMBER,
		FIELD_FLAG
	} kind;
	size_t offset;
};

/* clang-format off */
#define FIELD(type, member) {                                                   \
	#member,                                                                \
	_Generic(((struct type *)0)->member,                                    \
		 const char *: FIELD_TEXT, uint64_t: FIELD_NUMBER, bool: FIELD_FLAG), \
	offsetof(struct type, member) }

static const struct field event_fields[] = {
	FIELD(profile_event, requested),
	FIELD(profile_event, name),
	FIELD(profile_event, description),
	FIELD(profile_event, mask_name),
	FIELD(profile_event, mask_description),
	FIELD(profile_event, pmu),
	FIELD(profile_event, unit_mask),
	FIELD(profile_event, type),
	FIELD(profile_event, config),
	FIELD(profile_event, config1),
	FIELD(profile_event, config2),
	FIELD(profile_event, period),
	FIELD(profile_event, frequency),
	FIELD(profile_event, precise),
	FIELD(profile_event, exclude_kernel),
	FIELD(profile_event, exclude_user),
	FIELD(profile_event, is_cycles),
	{ 0 },
};

static const struct field recording_fields[] = {
	FIELD(recording, command),
	FIELD(recording, hostname),
	FIELD(recording, kernel_release),
	FIELD(recording, machine),
	FIELD(recording, cpu_name),
	FIELD(recording, source),
	FIELD(recording, sampler),
	FIELD(recording, job),
	FIELD(recording, rank),
	FIELD(recording, rank_count),
	FIELD(recording, cpu_khz),
	FIELD(recording, start_unix_ns),
	FIELD(recording, stack_mode),
	FIELD(recording, stack_copy_bytes),
	FIELD(recording, ring_bytes),
	FIELD(recording, launched),
	FIELD(recording, separate_threads),
	FIELD(recording, separate_cpus),
	FIELD(recording, finished),
	{ 0 },
};

static const struct field metric_fields[] = {
	FIELD(metric_definition, name),
	FIELD(metric_definition, set),
	FIELD(metric_definition, unit),
	FIELD(metric_definition, description),
	FIELD(metric_definition, advice),
	FIELD(metric_definition, formula),
	{ 0 },
};

static const struct field run_fields[] = {
	FIELD(run, recording),
	FIELD(run, duration_ns),
	FIELD(run, user_ns),
	FIELD(run, system_ns),
	FIELD(run, overlap_ns),
	FIELD(run, paused_ns),
	FIELD(run, is_accounted),
	FIELD(run, tasks),
	FIELD(run, sampled_tasks),
	FIELD(run, exit_code),
	FIELD(run, lost_mappings),
	FIELD(run, late_records),
	FIELD(run, bad_records),
	{ 0 },
};

static const struct field tally_fields[] = {
	FIELD(tally, event),
	FIELD(tally, counted),
	FIELD(tally, running_ns),
	FIELD(tally, lost_samples),
	FIELD(tally, withheld_samples),
	FIELD(tally, throttles),
	FIELD(tally, throttled_ns),
	{ 0 },
};
/* clang-format on */

static const char *const unit_names[] = {
	[UNIT_OCCURRENCES] = "occurrences",
	[UNIT_NANOSECONDS] = "nanoseconds",
};

static const char *const kind_names[] = {
	[EVENT_COUNTER] = "counter",
	[EVENT_CPU_TIMER] = "cpu_timer",
	[EVENT_WALL_TIMER] = "wall_timer",
};

static const char *const note_kind_names[] = {
	[NOTE_REMARK] = "remark",
	[NOTE_DAMAGE] = "damage",
	[NOTE_UNREAD_FILE] = "unread_file",
};

/* The position of a member's text among `names`, or 0 if it is not there. */
static size_t get_choice(struct json_object *object, const char *member, const char *const *names,
			 size_t count)
{
	const char *text = json_get_text(object, member) ?: "";

	while (--count && strcmp(text, names[count]) != 0)
		continue;
	return count;
}

static const char *const doubt_names[STACK_DOUBT_COUNT] = {
	[DOUBT_FRAME_POINTER] = "frame_pointer",
	[DOUBT_SKIPPED_CALLER] = "skipped_caller",
	[DOUBT_LATER_STACK] = "later_stack",
	[DOUBT_SHORT_WAITS] = "short_waits",
	[DOUBT_PREEMPTED] = "preempted",
	[CUT_SMALL_COPY] = "small_copy",
	[CUT_TRIMMED_COPY] = "trimmed_copy",
	[CUT_BEYOND_COPY] = "beyond_copy",
	[CUT_LONG_CHAIN] = "long_chain",
	[CUT_TOO_DEEP] = "too_deep",
	[CUT_BROKEN_CHAIN] = "broken_chain",
	[CUT_GENERATED_CODE] = "generated_code",
	[CUT_NO_FILE] = "no_file",
	[CUT_NO_TABLES] = "no_tables",
	[CUT_STRIPPED_GO] = "stripped_go",
	[CUT_SWITCHING] = "switching",
	[CUT_SIGNAL_STACK] = "signal_stack",
	[CUT_SKID] = "skid",
	[CUT_DEAD_END] = "dead_end",
	[CUT_UNKNOWN_REGISTER] = "unknown_register",
	[CUT_RED_ZONE] = "red_zone",
	[CUT_GO_STACK] = "go_stack",
	[CUT_CGO_CHAIN] = "cgo_chain",
	[CUT_NOT_CAUGHT] = "not_caught",
	[CUT_NOT_SAMPLED] = "not_sampled",
	[CUT_WITHHELD] = "withheld",
};

void doubt_count_to_json(const struct doubt_count *count, struct json_object *array)
{
	struct json_object *object = json_add_object(array, NULL);

	json_add_text(object, "reason", doubt_names[count->doubt]);
	json_add_text(object, "place", count->place);
	json_add_u64(object, "samples", count->samples);
}

/* A reason that only a later version knows is left out. */
static void add_doubt(struct description *description, uint32_t recording,
		      struct json_object *object)
{
	struct doubt_count count = { .place = json_get_text(object, "place") ?: "",
				     .samples = json_get_u64(object, "samples") };
	const char *reason = json_get_text(object, "reason") ?: "";

	for (count.doubt = DOUBT_NONE + 1; count.doubt < STACK_DOUBT_COUNT; count.doubt++)
		if (strcmp(reason, doubt_names[count.doubt]) == 0)
			description_count_doubt(description, recording, count);
}

static void notes_to_json(const struct recording *recording, struct json_object *array)
{
	vector_for_each(note, &recording->notes) {
		struct json_object *object = json_add_object(array, NULL);

		json_add_text(object, "kind", note_kind_names[note->kind]);
		json_add_text(object, "text", note->text);
		json_add_u64(object, "count", note->count);
	}
}

/* Format 1 has one text, with a line for each note. */
static void add_notes(struct description *description, uint32_t recording,
		      struct json_object *object)
{
	struct json_object *notes = json_member(object, "notes");
	scoped(string_list) lines = { 0 };

	text_split(json_get_text(object, "notes") ?: "", '\n', &lines);
	vector_for_each(line, &lines)
		if (**line)
			description_add_note(description, recording, *line);
	for (size_t i = 0; i < json_length(notes); i++) {
		struct json_object *stored = json_item(notes, i);

		description_add_note(description, recording, json_get_text(stored, "text") ?: "");

		struct note *note = vector_last(&description->recordings.items[recording].notes);

		note->kind =
			get_choice(stored, "kind", note_kind_names, ARRAY_SIZE(note_kind_names));
		note->count = json_get_u64(stored, "count");
	}
}

static struct json_object *append(struct json_object *array, const struct field *fields,
				  const void *row)
{
	struct json_object *object = json_add_object(array, NULL);

	for (const struct field *field = fields; field->name; field++) {
		const void *member = (const char *)row + field->offset;

		if (field->kind == FIELD_TEXT)
			json_add_text(object, field->name, *(const char *const *)member);
		else if (field->kind == FIELD_NUMBER)
			json_add_u64(object, field->name, *(const uint64_t *)member);
		else
			json_add_bool(object, field->name, *(const bool *)member);
	}
	return object;
}

static void fill(void *row, const struct field *fields, struct json_object *object)
{
	for (const struct field *field = fields; field->name; field++) {
		void *member = (char *)row + field->offset;

		if (field->kind == FIELD_TEXT)
			*(const char **)member = json_get_text(object, field->name);
		else if (field->kind == FIELD_NUMBER)
			*(uint64_t *)member = json_get_u64(object, field->name);
		else
			*(bool *)member = json_get_bool(object, field->name);
	}
}

static void metrics_to_json(const struct recording *recording, struct json_object *array)
{
	vector_for_each(metric, &recording->metrics) {
		struct json_object *sources = json_add_array(
			append(array, metric_fields, &metric->definition), "sources");
		size_t count = FORMULA_MOST_INPUTS;

		while (count && !metric->sources[count - 1])
			count--;
		for (size_t i = 0; i < count; i++)
			json_add_u64(sources, NULL, metric->sources[i]);
	}
}

/* Their strings are borrowed from `array`. One that is beyond a limit is left out. */
static void read_metrics(struct recording *recording, struct json_object *array)
{
	for (size_t i = 0; i < json_length(array) && i < METRIC_LIMIT; i++) {
		struct json_object *sources = json_member(json_item(array, i), "sources");
		struct metric metric = { 0 };

		fill(&metric.definition, metric_fields, json_item(array, i));
		if (!metric.definition.name || !metric.definition.formula ||
		    strlen(metric.definition.formula) > FORMULA_LONGEST ||
		    json_length(sources) > FORMULA_MOST_INPUTS)
			continue;
		for (size_t j = 0; j < json_length(sources); j++)
			metric.sources[j] = json_get_u64(json_item(sources, j), NULL);
		vector_push(&recording->metrics, metric);
	}
}

void description_to_json(const struct description *description, size_t first_recording,
			 size_t first_run, struct json_object *document)
{
	struct json_object *events = json_add_array(document, "events");

	vector_for_each(event, &description->events) {
		struct json_object *object = append(events, event_fields, event);

		json_add_text(object, "unit", unit_names[event->unit]);
		json_add_text(object, "kind", kind_names[event->kind]);
		if (event->counter_group)
			json_add_u64(object, "counter_group", event->counter_group);
	}

	json_add_u64(document, "first_recording", first_recording);

	struct json_object *recordings = json_add_array(document, "recordings");

	for (size_t i = first_recording; i < description->recordings.count; i++) {
		const struct recording *recording = &description->recordings.items[i];
		struct json_object *object = append(recordings, recording_fields, recording);
		struct json_object *doubts =
			recording->doubts.count ? json_add_array(object, "doubts") : NULL;

		vector_for_each(count, &recording->doubts)
			doubt_count_to_json(count, doubts);
		notes_to_json(recording, json_add_array(object, "notes"));
		if (recording->metrics.count)
			metrics_to_json(recording, json_add_array(object, "metrics"));
	}

	json_add_u64(document, "first_run", first_run);

	struct json_object *runs = json_add_array(document, "runs");

	for (size_t i = first_run; i < description->runs.count; i++) {
		const struct run *run = &description->runs.items[i];
		struct json_object *tallies =
			json_add_array(append(runs, run_fields, run), "tallies");

		vector_for_each(tally, &run->tallies)
			append(tallies, tally_fields, tally);
	}
}

static bool update_events(struct description *description, struct json_object *events)
{
	for (size_t i = description->events.count; i < json_length(events); i++) {
		struct json_object *object = json_item(events, i);
		struct profile_event event = {
			.unit = get_choice(object, "unit", unit_names, ARRAY_SIZE(unit_names)),
			.kind = get_choice(object, "kind", kind_names, ARRAY_SIZE(kind_names)),
			.counter_group = json_get_u64(object, "counter_group"),
		};

		fill(&event, event_fields, object);
		if (json_get_bool(object, "is_clock")) /* format 1 */
			event_make_cpu_timer(&event);
		if (i >= STORED_EVENT_LIMIT || description_add_event(description, &event) != i)
			return false;
	}
	return true;
}

static bool update_recordings(struct description *description, uint64_t first,
			      struct json_object *recordings)
{
	if (first > description->recordings.count ||
	    first + json_length(recordings) < description->recordings.count)
		return false;
	for (; description->recordings.count > first; description->recordings.count--)
		recording_clear(vector_last(&description->recordings));
	for (size_t i = 0; i < json_length(recordings); i++) {
		struct json_object *doubts = json_member(json_item(recordings, i), "doubts");
		struct recording recording = { 0 };

		fill(&recording, recording_fields, json_item(recordings, i));
		recording.stack_mode = MIN(recording.stack_mode, STACKS_ARCS);
		read_metrics(&recording, json_member(json_item(recordings, i), "metrics"));
		description_add_recording(description, &recording);
		recording_clear(&recording);
		add_notes(description, first + i, json_item(recordings, i));
		for (size_t j = 0; j < json_length(doubts); j++)
			add_doubt(description, first + i, json_item(doubts, j));
	}
	return true;
}

static bool add_run(struct description *description, struct json_object *object)
{
	struct json_object *tallies = json_member(object, "tallies");
	struct run run = { 0 };

	fill(&run, run_fields, object);

	bool sound = run.recording < description->recordings.count;

	for (size_t i = 0; i < json_length(tallies); i++) {
		struct tally *tally = vector_push(&run.tallies, (struct tally){ 0 });

		fill(tally, tally_fields, json_item(tallies, i));
		sound &= tally->event < description->events.count;
	}
	if (sound)
		description_add_run(description, &run);
	vector_clear(&run.tallies);
	return sound;
}

bool description_update(struct description *description, struct json_object *document)
{
	struct json_object *runs = json_member(document, "runs");
	uint64_t first_run = json_get_u64(document, "first_run");

	if (!update_events(description, json_member(document, "events")) ||
	    !update_recordings(description, json_get_u64(document, "first_recording"),
			       json_member(document, "recordings")) ||
	    first_run > description->runs.count)
		return false;
	while (description->runs.count > first_run) {
		vector_clear(&vector_last(&description->runs)->tallies);
		description->runs.count--;
	}
	for (size_t i = 0; i < json_length(runs); i++)
		if (!add_run(description, json_item(runs, i)))
			return false;
	return true;
}
