#include "xperf/profile/model/excerpt.h"

#include "xperf/profile/model/lines.h"
#include "xperf/profile/model/tasks.h"

struct copied_image {
	uint32_t index;
	size_t functions; /* how many have been copied */
};

/* Each list says where the rows of the source are here. */
struct excerpt {
	struct profile *profile;
	VECTOR(struct copied_image) images;
	struct index_list events;
	struct index_list labels;
	struct index_list contexts; /* these three have NO_INDEX for a row that is not copied yet */
	struct index_list frames;
	struct index_list stacks;
	size_t lines; /* how many have been copied */
	struct index_list pending;
};

struct excerpt *excerpt_new(void)
{
	struct excerpt *excerpt = xcalloc(1, sizeof(*excerpt));

	excerpt->profile = profile_new();
	vector_push(&excerpt->labels, NO_LABELS);
	vector_push(&excerpt->stacks, STACK_ROOT);
	return excerpt;
}

void excerpt_free(struct excerpt *excerpt)
{
	if (!excerpt)
		return;
	profile_free(excerpt->profile);
	vector_clear(&excerpt->images);
	index_list_clear(&excerpt->events);
	index_list_clear(&excerpt->labels);
	index_list_clear(&excerpt->contexts);
	index_list_clear(&excerpt->frames);
	index_list_clear(&excerpt->stacks);
	index_list_clear(&excerpt->pending);
	free(excerpt);
}

struct profile *excerpt_profile(struct excerpt *excerpt)
{
	return excerpt->profile;
}

static void copy_names(struct excerpt *excerpt, const struct profile *source)
{
	struct profile *profile = excerpt->profile;

	for (size_t i = 0; i < source->images.count; i++) {
		const struct image *image = &source->images.items[i];

		if (i == excerpt->images.count)
			vector_push(&excerpt->images,
				    { .index = profile_image(profile, image->kind, image->path,
							     &image->id) });
		for (struct copied_image *copied = &excerpt->images.items[i];
		     copied->functions < image->functions.count; copied->functions++)
			profile_add_function(profile, copied->index,
					     &image->functions.items[copied->functions]);
	}
	for (; excerpt->lines < source->lines.count; excerpt->lines++) {
		struct stored_line line = source->lines.items[excerpt->lines];

		line.image = excerpt->images.items[line.image].index;
		profile_add_line(profile, &line);
	}
}

static void extend(struct index_list *list, size_t count)
{
	while (list->count < count)
		vector_push(list, NO_INDEX);
}

void excerpt_begin(struct excerpt *excerpt, const struct profile *source)
{
	struct profile *profile = excerpt->profile;

	profile_clear_counts(profile);
	description_clear(&profile->description);
	excerpt->events.count = 0;
	description_append(&profile->description, &source->description, &excerpt->events);
	copy_names(excerpt, source);
	while (excerpt->labels.count < source->labels.count) {
		const struct label *label = &source->labels.items[excerpt->labels.count];

		vector_push(&excerpt->labels,
			    profile_label(profile, excerpt->labels.items[label->rest], label->key,
					  label->value));
	}
	extend(&excerpt->contexts, source->contexts.count);
	extend(&excerpt->frames, source->frames.count);
	extend(&excerpt->stacks, source->stacks.count);
}

static uint32_t copy_context(struct excerpt *excerpt, const struct profile *source, uint32_t index)
{
	if (excerpt->contexts.items[index] == NO_INDEX) {
		struct context context = source->contexts.items[index];

		context.event = excerpt->events.items[context.event];
		context.labels = excerpt->labels.items[context.labels];
		context.application = excerpt->images.items[context.application].index;
		excerpt->contexts.items[index] = profile_context(excerpt->profile, &context);
	}
	return excerpt->contexts.items[index];
}

static uint32_t copy_frame(struct excerpt *excerpt, const struct profile *source, uint32_t index)
{
	const struct frame *frame = &source->frames.items[index];

	if (excerpt->frames.items[index] == NO_INDEX)
		excerpt->frames.items[index] =
			profile_frame(excerpt->profile, excerpt->images.items[frame->image].index,
				      frame->file_offset);
	return excerpt->frames.items[index];
}

static uint32_t copy_stack(struct excerpt *excerpt, const struct profile *source, uint32_t index)
{
	uint32_t *copies = excerpt->stacks.items;

	for (uint32_t stack = index; copies[stack] == NO_INDEX;
	     stack = source->stacks.items[stack].caller)
		vector_push(&excerpt->pending, stack);
	while (excerpt->pending.count) {
		uint32_t stack = excerpt->pending.items[--excerpt->pending.count];
		const struct stack_node *node = &source->stacks.items[stack];

		copies[stack] = profile_stack(excerpt->profile, copies[node->caller],
					      copy_frame(excerpt, source, node->frame));
	}
	return copies[index];
}

void excerpt_add(struct excerpt *excerpt, const struct profile *source, const struct count *counts,
		 size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct count copy = counts[i];

		copy.context = copy_context(excerpt, source, copy.context);
		copy.frame = copy_frame(excerpt, source, copy.frame);
		copy.callers = copy_stack(excerpt, source, copy.callers);
		profile_count(excerpt->profile, &copy);
	}
}

void excerpt_add_tasks(struct excerpt *excerpt, const struct profile *source)
{
	scoped(index_list) tasks = { 0 };

	vector_for_each(task, &source->tasks)
		vector_push(&tasks, profile_task(excerpt->profile, task));
	for (size_t i = 0; tasks.count && i < source->task_times.count; i++) {
		struct task_time *copy =
			vector_push(&excerpt->profile->task_times, source->task_times.items[i]);

		copy->task = tasks.items[copy->task];
		copy->event = excerpt->events.items[copy->event];
		copy->labels = excerpt->labels.items[copy->labels];
	}
}
