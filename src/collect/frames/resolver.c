#include "xperf/collect/frames/resolver.h"

#include "xperf/base/sort.h"
#include "xperf/collect/track/build_keeper.h"

struct frame_resolver *frame_resolver_new(struct tracker *tracker, const char *vmlinux,
					  struct string_list *notes)
{
	struct frame_resolver *resolver = xmalloc(sizeof(*resolver));

	*resolver = (struct frame_resolver){ .tracker = tracker,
					     .notes = notes,
					     .vmlinux = vmlinux,
					     .live = tracker_get_options(tracker)->live,
					     .origin = tracker_get_options(tracker)->origin };
	return resolver;
}

void frame_resolver_start_afresh(struct frame_resolver *resolver, struct profile *profile)
{
	resolver->profile = profile;
	resolver->epoch++;
	id_map_clear(&resolver->named);
	id_map_clear(&resolver->kernel_frames);
}

static void forget_unnamed(struct frame_resolver *resolver)
{
	vector_for_each(frame, &resolver->unnamed)
		tracker_release_image(resolver->tracker, frame->image);
	vector_clear(&resolver->unnamed);
}

void frame_resolver_free(struct frame_resolver *resolver)
{
	forget_unnamed(resolver);
	frame_resolver_start_afresh(resolver, NULL);
	recorded_kernel_clear(&resolver->recorded_kernel);
	kernel_symbols_free(resolver->kernel);
	free(resolver);
}

uint32_t frame_resolver_image(struct frame_resolver *resolver, struct code_image *image)
{
	if (image->profile_epoch != resolver->epoch) {
		image->profile_index = profile_image(resolver->profile, image->kind, image->path,
						     code_image_id(image));
		image->profile_epoch = resolver->epoch;
		build_keeper_offer(resolver->keeper, image);
	}
	return image->profile_index;
}

void frame_resolver_name(struct frame_resolver *resolver, uint32_t image,
			 const struct function *function)
{
	if (!id_map_put(&resolver->named, hash_mix(hash_mix(0, image), function->file_offset))
		     ->number++)
		profile_add_function(resolver->profile, image, function);
}

uint32_t frame_resolver_file_frame(struct frame_resolver *resolver, struct code_image *image,
				   uint64_t file_offset)
{
	uint32_t index = frame_resolver_image(resolver, image);
	size_t known = resolver->profile->frames.count;
	uint32_t frame = profile_frame(resolver->profile, index, file_offset);

	if (frame != known)
		return frame;
	/* The symbols are read now, while the file is still what was mapped. */
	if (code_image_read_symbols(image))
		vector_push(&resolver->unnamed,
			    (struct unnamed_frame){ ((uint64_t)index << 32) + file_offset,
						    file_offset, code_image_hold(image) });
	else if (resolver->live && image->kind == IMAGE_FILE)
		note_add(resolver->notes, "%s" UNREAD_FILE "%s", image->path,
			 code_image_why_unread(image));
	return frame;
}

void frame_resolver_name_file_frames(struct frame_resolver *resolver)
{
	uint32_t last_image = NO_INDEX;
	struct function last = { 0 };

	sort_by_leading_key(resolver->unnamed.items, resolver->unnamed.count,
			    sizeof(struct unnamed_frame));
	vector_for_each(frame, &resolver->unnamed) {
		uint32_t image = frame_resolver_image(resolver, frame->image);

		if (image == last_image && frame->file_offset - last.file_offset < last.size)
			continue;
		if (!code_image_function(frame->image, frame->file_offset, &last))
			continue;
		last_image = image;
		frame_resolver_name(resolver, image, &last);
	}
	forget_unnamed(resolver);
}

uint32_t frame_resolver_unknown_frame(struct frame_resolver *resolver, uint64_t ip)
{
	return profile_frame(resolver->profile,
			     profile_image(resolver->profile, IMAGE_UNKNOWN, UNKNOWN_IMAGE, NULL),
			     ip);
}

/* These two set `*function_offset` if the function is known. */
static uint32_t place_in_kernel(struct frame_resolver *resolver, uint64_t ip,
				uint64_t *function_offset)
{
	struct profile *profile = resolver->profile;
	struct function function;
	uint64_t offset;
	uint32_t part;

	/* Reading the symbols is slow, so it waits until they are needed. */
	if (!resolver->kernel_tried)
		note_error(resolver->notes, kernel_symbols_load(&resolver->kernel));
	resolver->kernel_tried = true;
	if (!resolver->kernel)
		return profile_frame(profile,
				     profile_image(profile, IMAGE_KERNEL, "no-vmlinux", NULL), ip);
	if (!kernel_symbols_place(resolver->kernel, ip, &part, &offset)) {
		resolver->kernel_missed = true;
		return profile_frame(
			profile, profile_image(profile, IMAGE_MODULE, "[other kernel code]", NULL),
			ip);
	}

	const struct kernel_part *owner = kernel_symbols_part(resolver->kernel, part);
	const char *path = !part && resolver->vmlinux ? resolver->vmlinux : owner->name;
	uint32_t image =
		profile_image(profile, part ? IMAGE_MODULE : IMAGE_KERNEL, path, &owner->id);

	if (kernel_symbols_find(resolver->kernel, part, offset, &function)) {
		frame_resolver_name(resolver, image, &function);
		*function_offset = function.file_offset;
	}
	return profile_frame(profile, image, offset);
}

static uint32_t place_in_recorded_kernel(struct frame_resolver *resolver, uint64_t ip,
					 uint64_t *function_offset)
{
	struct kernel_place place;

	if (!recorded_kernel_place(&resolver->recorded_kernel, resolver->origin, ip,
				   resolver->notes, &place))
		return frame_resolver_unknown_frame(resolver, ip);

	uint32_t image = profile_image(resolver->profile, place.kind, place.name, place.id);

	if (place.function.name) {
		frame_resolver_name(resolver, image, &place.function);
		*function_offset = place.function.file_offset;
	}
	return profile_frame(resolver->profile, image, place.offset);
}

uint32_t frame_resolver_guest_kernel_frame(struct frame_resolver *resolver, uint64_t ip)
{
	return profile_frame(resolver->profile,
			     profile_image(resolver->profile, IMAGE_MODULE, "[guest kernel]", NULL),
			     ip);
}

void frame_resolver_add_kernel_code(struct frame_resolver *resolver, const struct mmap_fields *code,
				    enum kernel_code kind)
{
	recorded_kernel_add(&resolver->recorded_kernel, code, kind);
	id_map_clear(&resolver->kernel_frames);
}

/* The frame is in the low half, and the offset of its function (or NO_INDEX) in the high half. */
static uint64_t find_in_kernel(struct frame_resolver *resolver, uint64_t ip)
{
	const struct id_entry *known = id_map_find(&resolver->kernel_frames, ip);

	if (known)
		return known->number;

	bool missed_before = resolver->kernel_missed;

	/* Loading a module is never announced; code that we do not know is the first sign. */
	if (resolver->kernel && !missed_before &&
	    !kernel_symbols_place(resolver->kernel, ip, &(uint32_t){ 0 }, &(uint64_t){ 0 }))
		frame_resolver_check_kernel(resolver);

	uint64_t function = NO_INDEX;
	uint32_t frame = resolver->live ? place_in_kernel(resolver, ip, &function)
					: place_in_recorded_kernel(resolver, ip, &function);

	return id_map_put(&resolver->kernel_frames, ip)->number = function << 32 | frame;
}

uint32_t frame_resolver_kernel_frame(struct frame_resolver *resolver, uint64_t ip)
{
	return (uint32_t)find_in_kernel(resolver, ip);
}

bool frame_resolver_same_kernel_function(struct frame_resolver *resolver, uint64_t a, uint64_t b)
{
	uint64_t found_a = find_in_kernel(resolver, a);
	uint64_t found_b = find_in_kernel(resolver, b);
	const struct frame *frames = resolver->profile->frames.items;

	return found_a >> 32 != NO_INDEX && found_a >> 32 == found_b >> 32 &&
	       frames[(uint32_t)found_a].image == frames[(uint32_t)found_b].image;
}

void frame_resolver_check_kernel(struct frame_resolver *resolver)
{
	resolver->kernel_missed = false;
	if (!resolver->kernel || !kernel_symbols_stale(resolver->kernel))
		return;
	kernel_symbols_free(take(resolver->kernel));
	resolver->kernel_tried = false;
	id_map_clear(&resolver->kernel_frames);
}
