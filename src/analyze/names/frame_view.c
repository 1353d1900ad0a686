#include "xperf/analyze/names/frame_view.h"

#include "xperf/profile/model/java.h"

/* What a stored stack becomes. */
struct viewed_stack {
	uint32_t stack;
	/* In the language view, the kind of frame that is kept. Until one of a language is met,
	 * that is IMAGE_FILE, and all are. */
	enum image_kind language;
	bool is_generated; /* that language's functions are compiled as they run */
};

static bool has_kind(const struct profile *profile, enum image_kind kind)
{
	vector_for_each(image, &profile->images)
		if (image->kind == kind)
			return true;
	return false;
}

static bool changes(const struct profile *profile, enum frame_view view)
{
	return has_kind(profile, IMAGE_INTERPRETED) ||
	       (view == FRAMES_LANGUAGE && has_kind(profile, IMAGE_GENERATED));
}

bool frame_view_needs_stacks(const struct profile *profile, enum frame_view view)
{
	return view != FRAMES_MIXED && changes(profile, view);
}

static enum image_kind kind_of(const struct profile *profile, uint32_t frame)
{
	return profile->images.items[profile->frames.items[frame].image].kind;
}

static uint32_t extend_mixed(struct profile *profile, uint32_t callers, uint32_t frame)
{
	struct stack_node last = profile->stacks.items[callers];

	if (kind_of(profile, frame) == IMAGE_INTERPRETED && callers != STACK_ROOT &&
	    kind_of(profile, last.frame) != IMAGE_INTERPRETED)
		callers = last.caller;
	return profile_stack(profile, callers, frame);
}

/* Named generated code is all that Node has. Beside interpreted frames, it is only their runtime's
 * stubs and trampolines. Under Java or JavaScript, unnamed code may well be one of the program's
 * functions, and to leave it out would show calls that were never made. */
static struct viewed_stack extend_language(struct profile *profile, struct viewed_stack callers,
					   uint32_t frame)
{
	struct frame place = profile->frames.items[frame];
	enum image_kind kind = kind_of(profile, frame);
	bool is_unnamed = kind == IMAGE_GENERATED &&
			  !profile_function_at(profile, place.image, place.file_offset);
	bool is_language =
		kind == IMAGE_INTERPRETED ||
		(kind == IMAGE_GENERATED && callers.language != IMAGE_INTERPRETED && !is_unnamed);

	if (is_language && kind != callers.language)
		callers = (struct viewed_stack){ .stack = STACK_ROOT, .language = kind };
	if (is_language)
		callers.is_generated = kind == IMAGE_GENERATED ||
				       image_is_java(&profile->images.items[place.image]);
	if (is_language || (is_unnamed && callers.is_generated) || kind == IMAGE_MARKS ||
	    callers.language == IMAGE_FILE)
		callers.stack = profile_stack(profile, callers.stack, frame);
	return callers;
}

static struct viewed_stack extend(struct profile *profile, enum frame_view view,
				  struct viewed_stack callers, uint32_t frame)
{
	if (view == FRAMES_LANGUAGE)
		return extend_language(profile, callers, frame);
	if (view == FRAMES_MIXED)
		callers.stack = extend_mixed(profile, callers.stack, frame);
	else if (kind_of(profile, frame) != IMAGE_INTERPRETED)
		callers.stack = profile_stack(profile, callers.stack, frame);
	return callers;
}

/* A flat sample of a Java method has no native frame beside it. */
static uint32_t generated_code(struct profile *profile)
{
	return profile_frame(profile,
			     profile_image(profile, IMAGE_GENERATED, GENERATED_IMAGE, NULL), 0);
}

void frame_view_apply(struct profile *profile, enum frame_view view)
{
	if (!changes(profile, view))
		return;

	size_t stored = profile->stacks.count;
	autofree struct viewed_stack *viewed = xcalloc(stored, sizeof(*viewed));

	viewed[STACK_ROOT] = (struct viewed_stack){ .stack = STACK_ROOT, .language = IMAGE_FILE };
	for (size_t i = STACK_ROOT + 1; i < stored; i++) {
		struct stack_node node = profile->stacks.items[i];

		viewed[i] = extend(profile, view, viewed[node.caller], node.frame);
	}
	vector_for_each(count, &profile->counts) {
		uint32_t stack = extend(profile, view, viewed[count->callers], count->frame).stack;

		count->callers = profile->stacks.items[stack].caller;
		count->frame = stack == STACK_ROOT ? generated_code(profile)
						   : profile->stacks.items[stack].frame;
	}
}
