#include "xperf/collect/fold/frames.h"

#include "xperf/base/sort.h"

void framer_start_afresh(struct framer *framer, struct profile *profile)
{
	framer->profile = profile;
	framer->epoch++;
	id_map_clear(&framer->named);
	id_map_clear(&framer->kernel_frames);
}

static void forget_unnamed(struct framer *framer)
{
	vector_for_each(frame, &framer->unnamed)
		tracker_release_image(framer->tracker, frame->image);
	vector_clear(&framer->unnamed);
}

void framer_clear(struct framer *framer)
{
	forget_unnamed(framer);
	framer_start_afresh(framer, NULL);
	framer_forget_generated(framer);
	recorded_kernel_clear(&framer->recorded_kernel);
	kernel_symbols_free(take(framer->kernel));
}

uint32_t framer_image(struct framer *framer, struct code_image *image)
{
	if (image->profile_epoch != framer->epoch) {
		image->profile_index = profile_image(framer->profile, image->kind, image->path,
						     code_image_id(image));
		image->profile_epoch = framer->epoch;
	}
	return image->profile_index;
}

void framer_name(struct framer *framer, uint32_t image, const struct function *function)
{
	if (!id_map_put(&framer->named, hash_mix(hash_mix(0, image), function->file_offset))
		     ->number++)
		profile_add_function(framer->profile, image, function);
}

uint32_t framer_file_frame(struct framer *framer, struct code_image *image, uint64_t file_offset)
{
	uint32_t index = framer_image(framer, image);
	size_t known = framer->profile->frames.count;
	uint32_t frame = profile_frame(framer->profile, index, file_offset);

	if (frame != known)
		return frame;
	/* The symbols are read now, while the file is still what was mapped. */
	if (code_image_read_symbols(image))
		vector_push(&framer->unnamed,
			    (struct unnamed_frame){ ((uint64_t)index << 32) + file_offset,
						    file_offset, code_image_hold(image) });
	else if (framer->live && image->kind == IMAGE_FILE)
		note_add(framer->notes, "%s" UNREAD_FILE "%s", image->path,
			 code_image_why_unread(image));
	return frame;
}

void framer_name_file_frames(struct framer *framer)
{
	uint32_t last_image = NO_INDEX;
	struct function last = { 0 };

	sort_by_leading_key(framer->unnamed.items, framer->unnamed.count,
			    sizeof(struct unnamed_frame));
	vector_for_each(frame, &framer->unnamed) {
		uint32_t image = framer_image(framer, frame->image);

		if (image == last_image && frame->file_offset - last.file_offset < last.size)
			continue;
		if (!code_image_function(frame->image, frame->file_offset, &last))
			continue;
		last_image = image;
		framer_name(framer, image, &last);
	}
	forget_unnamed(framer);
}

uint32_t framer_unknown_frame(struct framer *framer, uint64_t ip)
{
	return profile_frame(framer->profile,
			     profile_image(framer->profile, IMAGE_UNKNOWN, UNKNOWN_IMAGE, NULL),
			     ip);
}

static uint32_t place_in_kernel(struct framer *framer, uint64_t ip)
{
	struct profile *profile = framer->profile;
	struct function function;
	uint64_t offset;
	uint32_t part;

	/* Reading the symbols is slow, so it waits until they are needed. */
	if (!framer->kernel_tried)
		note_error(framer->notes, kernel_symbols_load(&framer->kernel));
	framer->kernel_tried = true;
	if (!framer->kernel)
		return profile_frame(profile,
				     profile_image(profile, IMAGE_KERNEL, "no-vmlinux", NULL), ip);
	if (!kernel_symbols_place(framer->kernel, ip, &part, &offset)) {
		framer->kernel_missed = true;
		return profile_frame(
			profile, profile_image(profile, IMAGE_MODULE, "[other kernel code]", NULL),
			ip);
	}

	const struct kernel_part *owner = kernel_symbols_part(framer->kernel, part);
	const char *path = !part && framer->vmlinux ? framer->vmlinux : owner->name;
	uint32_t image =
		profile_image(profile, part ? IMAGE_MODULE : IMAGE_KERNEL, path, &owner->id);

	if (kernel_symbols_find(framer->kernel, part, offset, &function))
		framer_name(framer, image, &function);
	return profile_frame(profile, image, offset);
}

static uint32_t place_in_recorded_kernel(struct framer *framer, uint64_t ip)
{
	struct kernel_place place;

	if (!recorded_kernel_place(&framer->recorded_kernel, framer->origin, ip, framer->notes,
				   &place))
		return framer_unknown_frame(framer, ip);

	uint32_t image = profile_image(framer->profile, place.kind, place.name, place.id);

	if (place.function.name)
		framer_name(framer, image, &place.function);
	return profile_frame(framer->profile, image, place.offset);
}

uint32_t framer_guest_kernel_frame(struct framer *framer, uint64_t ip)
{
	return profile_frame(framer->profile,
			     profile_image(framer->profile, IMAGE_MODULE, "[guest kernel]", NULL),
			     ip);
}

void framer_change_kernel(struct framer *framer, const struct record *record)
{
	recorded_kernel_apply(&framer->recorded_kernel, record);
	id_map_clear(&framer->kernel_frames);
}

uint32_t framer_kernel_frame(struct framer *framer, uint64_t ip)
{
	const struct id_entry *known = id_map_find(&framer->kernel_frames, ip);

	if (known)
		return (uint32_t)known->number;

	bool missed_before = framer->kernel_missed;

	/* Loading a module is never announced; code that we do not know is the first sign. */
	if (framer->kernel && !missed_before &&
	    !kernel_symbols_place(framer->kernel, ip, &(uint32_t){ 0 }, &(uint64_t){ 0 }))
		framer_check_kernel(framer);

	uint32_t frame =
		framer->live ? place_in_kernel(framer, ip) : place_in_recorded_kernel(framer, ip);

	id_map_put(&framer->kernel_frames, ip)->number = frame;
	return frame;
}

void framer_check_kernel(struct framer *framer)
{
	framer->kernel_missed = false;
	if (!framer->kernel || !kernel_symbols_stale(framer->kernel))
		return;
	kernel_symbols_free(take(framer->kernel));
	framer->kernel_tried = false;
	id_map_clear(&framer->kernel_frames);
}
