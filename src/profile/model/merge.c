#include "xperf/profile/model/merge.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/profile/model/lines.h"
#include "xperf/profile/model/tasks.h"

struct merger {
	struct profile *result;
	char *first_name;
	struct string_list event_kinds; /* of the first part */
	struct hash_index images_by_id;
	VECTOR(const char *) best_paths; /* for each image of the result */
};

/* Where the rows of a part are in the result. */
struct places {
	uint32_t first_recording;
	uint32_t first_run;
	struct index_list events;
	struct index_list images;
	struct index_list frames;
	struct index_list stacks;
	struct index_list labels;
	struct index_list contexts;
	struct index_list tasks;
};

static void places_clear(struct places *places)
{
	index_list_clear(&places->events);
	index_list_clear(&places->images);
	index_list_clear(&places->frames);
	index_list_clear(&places->stacks);
	index_list_clear(&places->labels);
	index_list_clear(&places->contexts);
	index_list_clear(&places->tasks);
}

struct merger *merger_new(void)
{
	struct merger *merger = xcalloc(1, sizeof(*merger));

	merger->result = profile_new();
	return merger;
}

void merger_free(struct merger *merger)
{
	if (!merger)
		return;
	profile_free(merger->result);
	free(merger->first_name);
	string_list_clear(&merger->event_kinds);
	hash_index_clear(&merger->images_by_id);
	vector_clear(&merger->best_paths);
	free(merger);
}

/* Such as r01c2, which means something else on each kind of CPU. */
static bool is_raw_code(const char *name)
{
	return name[0] == 'r' && name[1] && !name[1 + strspn(name + 1, "0123456789abcdefABCDEF")];
}

/* In words, what must be the same for weights to add up. The rate need not be, since a weight is
 * the sum of periods. */
static char *event_kind(const struct profile_event *event, const char *cpu_name)
{
	struct buffer kind = { 0 };

	if (event->is_cycles && !event_is_cpu_timer(event))
		buffer_printf(&kind, "cycles");
	else if (event->unit_mask)
		buffer_printf(&kind, "%s with mask 0x%02" PRIx64, event->name, event->unit_mask);
	else
		buffer_printf(&kind, "%s", event->name);
	if (is_raw_code(event->name))
		buffer_printf(&kind, " of %s", cpu_name);
	if (event->exclude_kernel != event->exclude_user)
		buffer_printf(&kind, " in %s only",
			      event->exclude_user ? "the kernel" : "user space");
	return buffer_take_text(&kind);
}

static struct error *check_events(struct merger *merger, const struct description *description,
				  const char *name)
{
	scoped(string_list) kinds = { 0 };

	vector_for_each(event, &description->events) {
		autofree char *kind = event_kind(event, description->recordings.items[0].cpu_name);

		note_add(&kinds, "%s", kind);
	}
	string_list_sort(&kinds);
	if (!merger->first_name) {
		merger->first_name = xstrdup(name);
		vector_for_each(kind, &kinds)
			string_list_add(&merger->event_kinds, "%s", *kind);
	}

	autofree char *these = string_list_join(&kinds, ", ");
	autofree char *first = string_list_join(&merger->event_kinds, ", ");

	if (strcmp(these, first) == 0)
		return NULL;

	struct error *err = error_new("cannot merge sessions whose events are incompatible");

	error_set_cause(err, "%s sampled %s, but %s sampled %s", merger->first_name, first, name,
			these);
	return error_set_remedy(err, "record each with the same events and privileges, or see them "
				     "side by side with 'xperf report DIR DIR'");
}

/* A function at the end of the table may be there already; sorting as it doubles keeps both the
 * time and the memory linear. */
static void add_functions(struct profile *result, uint32_t index, const struct image *image)
{
	const struct image *joined = &result->images.items[index];

	vector_for_each(function, &image->functions)
		profile_add_function(result, index, function);
	if (joined->functions.count > 2 * joined->functions_sorted)
		profile_sort_functions(result, index);
}

static uint32_t add_image(struct merger *merger, const struct image *image)
{
	struct profile *result = merger->result;
	uint64_t hash = hash_bytes(image->id.bytes, image->id.size);
	const char *path = string_pool_keep(&result->strings, image->path);

	hash_index_for_each(row, &merger->images_by_id, hash) {
		const struct image *known = &result->images.items[row];

		if (known->kind != image->kind ||
		    memcmp(&known->id, &image->id, sizeof(image->id)) != 0)
			continue;
		if (strcmp(path, merger->best_paths.items[row]) < 0)
			merger->best_paths.items[row] = path;
		return row;
	}

	uint32_t index = profile_image(result, image->kind, path, &image->id);

	if (index == merger->best_paths.count)
		vector_push(&merger->best_paths, path);
	if (image->id.size)
		hash_index_add(&merger->images_by_id, hash, index);
	return index;
}

/* Kernels that gave no build id go by their release, lest one lend its names to another. */
static struct image identified(const struct image *image, const struct recording *recording)
{
	struct image result = *image;

	if (image->id.size || !image->functions.count ||
	    (image->kind != IMAGE_KERNEL && image->kind != IMAGE_MODULE))
		return result;

	autofree char *text =
		xasprintf("%s %s %s", image->path, recording->kernel_release, recording->machine);
	uint64_t hash = htole64(hash_text(text));

	result.id = (struct binary_id){ .size = sizeof(hash), .is_content_hash = true };
	memcpy(result.id.bytes, &hash, sizeof(hash));
	return result;
}

static void add_code(struct merger *merger, const struct profile *part, struct places *places)
{
	struct profile *result = merger->result;

	vector_for_each(stored, &part->images) {
		struct image image = identified(stored, part->description.recordings.items);

		add_functions(result, *vector_push(&places->images, add_image(merger, &image)),
			      &image);
	}
	vector_for_each(line, &part->lines) {
		struct stored_line moved = *line;

		moved.image = places->images.items[line->image];
		profile_add_line(result, &moved);
	}
	if (result->lines.count > 2 * result->lines_sorted)
		profile_sort_lines(result);
	vector_for_each(frame, &part->frames)
		vector_push(&places->frames,
			    profile_frame(result, places->images.items[frame->image],
					  frame->file_offset));
	vector_push(&places->stacks, STACK_ROOT);
	for (size_t i = 1; i < part->stacks.count; i++) {
		const struct stack_node *node = &part->stacks.items[i];

		vector_push(&places->stacks,
			    profile_stack(result, places->stacks.items[node->caller],
					  places->frames.items[node->frame]));
	}
}

static void add_labels(struct profile *result, const struct profile *part, struct places *places)
{
	vector_push(&places->labels, NO_LABELS);
	for (size_t i = 1; i < part->labels.count; i++) {
		const struct label *label = &part->labels.items[i];

		vector_push(&places->labels,
			    profile_label(result, places->labels.items[label->rest], label->key,
					  label->value));
	}
}

static void add_tasks(struct profile *result, const struct profile *part, struct places *places)
{
	vector_for_each(task, &part->tasks) {
		struct task_info moved = *task;

		moved.recording += places->first_recording;
		vector_push(&places->tasks, profile_task(result, &moved));
	}
	vector_for_each(time, &part->task_times) {
		struct task_time *moved = vector_push(&result->task_times, *time);

		moved->task = places->tasks.items[time->task];
		moved->run += places->first_run;
		moved->event = places->events.items[time->event];
		moved->labels = places->labels.items[time->labels];
	}
}

static void add_counts(struct profile *result, const struct profile *part, struct places *places)
{
	vector_for_each(context, &part->contexts) {
		struct context moved = *context;

		moved.run += places->first_run;
		moved.event = places->events.items[context->event];
		moved.labels = places->labels.items[context->labels];
		moved.application = places->images.items[context->application];
		vector_push(&places->contexts, profile_context(result, &moved));
	}
	vector_for_each(count, &part->counts) {
		struct count moved = *count;

		moved.context = places->contexts.items[count->context];
		moved.frame = places->frames.items[count->frame];
		moved.callers = places->stacks.items[count->callers];
		profile_count(result, &moved);
	}
}

/* What could not be read is not in the result, which must go on saying so. */
static void keep_damage(struct description *description, const struct string_list *damage)
{
	vector_for_each(line, damage) {
		autofree char *text =
			xasprintf(DAMAGED_SOURCE "merged from a damaged session: %s", *line);

		description_add_note(description, description->recordings.count - 1, text);
	}
}

struct error *merger_add(struct merger *merger, const struct profile *part, const char *name)
{
	struct description *description = &merger->result->description;
	scoped(places) places = { .first_recording = description->recordings.count,
				  .first_run = description->runs.count };

	if (!part->description.recordings.count)
		return error_set_remedy(error_new("%s holds no recording", name), "leave it out");
	TRY(check_events(merger, &part->description, name));
	description_append(description, &part->description, &places.events);
	if (description->events.count > STORED_EVENT_LIMIT)
		return error_set_remedy(
			error_new("a session cannot hold more than %d events and rates",
				  STORED_EVENT_LIMIT),
			"record at one rate, or merge fewer sessions");
	keep_damage(description, &part->damage);
	add_code(merger, part, &places);
	add_labels(merger->result, part, &places);
	add_counts(merger->result, part, &places);
	add_tasks(merger->result, part, &places);
	return NULL;
}

struct profile *merger_finish(struct merger *merger)
{
	for (size_t i = 0; i < merger->best_paths.count; i++)
		merger->result->images.items[i].path = merger->best_paths.items[i];
	return merger->result;
}
