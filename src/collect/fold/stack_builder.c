#include "stack_builder.h"

#define EXPECTED_FRAMES 32

static struct frame place_of(struct frame_resolver *resolver, const struct sample_frame *frame)
{
	if (!frame->image)
		return resolver->profile->frames.items[frame->in_profile];
	return (struct frame){ frame->file_offset, frame_resolver_image(resolver, frame->image) };
}

/* Cuts the last stack back to what this one shares with it. */
static void keep_shared_frames(struct stack_builder *builder, struct frame_resolver *resolver,
			       const struct sample_frame *callers, size_t count)
{
	size_t known = builder->recent_epoch == resolver->epoch ? builder->recent.count : 0;
	size_t depth = 0;

	for (; depth < MIN(count, known); depth++) {
		struct frame place = place_of(resolver, &callers[count - 1 - depth]);
		const struct frame *recent = &builder->recent.items[depth].place;

		if (recent->file_offset != place.file_offset || recent->image != place.image)
			break;
	}
	builder->recent.count = depth;
	builder->recent_epoch = resolver->epoch;
}

uint32_t stack_builder_intern(struct stack_builder *builder, struct frame_resolver *resolver,
			      const struct sample_frames *frames)
{
	const struct sample_frame *callers = frames->items + 1;
	size_t count = frames->count - 1;
	struct frame expected[EXPECTED_FRAMES];
	size_t expected_count = 0;

	if (!count)
		return STACK_ROOT;
	keep_shared_frames(builder, resolver, callers, count);
	count -= builder->recent.count;
	for (size_t i = 0; i < count && expected_count < EXPECTED_FRAMES; i++)
		if (callers[i].image)
			expected[expected_count++] = place_of(resolver, &callers[i]);
	profile_expect_frames(resolver->profile, expected, expected_count);

	uint32_t stack = builder->recent.count ? vector_last(&builder->recent)->stack : STACK_ROOT;

	while (count-- > 0) {
		uint32_t frame = frame_resolver_frame(resolver, &callers[count]);

		stack = profile_stack(resolver->profile, stack, frame);
		vector_push(&builder->recent, { resolver->profile->frames.items[frame], stack });
	}
	return stack;
}

void stack_builder_clear(struct stack_builder *builder)
{
	vector_clear(&builder->recent);
}
