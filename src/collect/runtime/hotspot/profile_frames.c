#include "profile_frames.h"

#include "xperf/base/hash.h"
#include "xperf/profile/model/java.h"
#include "xperf/profile/model/lines.h"

/* A method has an offset for its start, and then one for each line that a class file can give. */
#define METHOD_SIZE (UINT64_C(1) << 17)

static void find_images(struct java_images *images, struct frame_resolver *resolver)
{
	static const struct binary_id id = { .bytes = "HotSpot",
					     .size = 8,
					     .is_content_hash = true };

	if (images->epoch == resolver->epoch)
		return;
	images->epoch = resolver->epoch;
	images->methods = profile_image(resolver->profile, IMAGE_INTERPRETED, JAVA_IMAGE, NULL);
	images->code = profile_image(resolver->profile, IMAGE_GENERATED, GENERATED_IMAGE, &id);
}

/* Offsets with the top bit set mean other things in an image of generated code. */
static uint64_t start_for(uint64_t hash)
{
	return hash >> 2 & ~(METHOD_SIZE - 1);
}

uint32_t java_method_frame(struct java_images *images, struct frame_resolver *resolver,
			   struct java_call call)
{
	const struct java_method *method = call.method;
	struct profile *profile = resolver->profile;
	uint64_t start = start_for(method->hash);

	find_images(images, resolver);

	struct stored_line line = { .image = images->methods,
				    .line = call.line,
				    .file_offset = start + 1 + call.line,
				    .size = 1,
				    .file = method->file };
	size_t known = profile->frames.count;
	uint32_t frame = profile_frame(profile, line.image, line.file_offset);

	if (frame != known)
		return frame;
	frame_resolver_name(resolver, line.image,
			    &(struct function){ .file_offset = start,
						.size = METHOD_SIZE,
						.vaddr = start,
						.name = method->name });
	if (!*method->file)
		return frame;
	if (call.line)
		profile_add_line(profile, &line);
	line.file_offset = start;
	line.line = java_method_line(method, 0);
	profile_add_line(profile, &line);
	return frame;
}

uint32_t java_code_frame(struct java_images *images, struct frame_resolver *resolver,
			 const char *name)
{
	uint64_t start = start_for(hash_text(name));

	find_images(images, resolver);
	frame_resolver_name(
		resolver, images->code,
		&(struct function){
			.file_offset = start, .size = 1, .vaddr = start, .name = name });
	return profile_frame(resolver->profile, images->code, start);
}
