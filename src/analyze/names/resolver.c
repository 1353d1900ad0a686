#include "xperf/analyze/names/resolver.h"

#include "xperf/base/id_map.h"
#include "xperf/profile/model/lines.h"

struct resolver {
	struct profile *profile;
	const struct file_search *search;
	struct binaries *binaries;
	VECTOR(uint32_t) file_of_image;
	struct id_map first_with_path; /* an image, plus one */
	struct id_map demangled[DEMANGLE_SMART + 1]; /* by image and the raw name's address */
	struct string_pool names;
	struct source_frame stored_source; /* the last that resolver_sources() gave */
};

struct resolver *resolver_new(struct profile *profile, const struct file_search *search,
			      struct string_list *notes)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));

	resolver->profile = profile;
	resolver->search = search;
	resolver->binaries = binaries_new(profile, search, notes);
	resolver_refresh(resolver);
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	for (size_t mode = 0; mode < ARRAY_SIZE(resolver->demangled); mode++) {
		id_map_for_each(name, &resolver->demangled[mode])
			free(name->pointer);
		id_map_clear(&resolver->demangled[mode]);
	}
	binaries_free(resolver->binaries);
	vector_clear(&resolver->file_of_image);
	id_map_clear(&resolver->first_with_path);
	string_pool_clear(&resolver->names);
	free(resolver);
}

void resolver_refresh(struct resolver *resolver)
{
	const struct profile *profile = resolver->profile;

	binaries_refresh(resolver->binaries);
	for (size_t i = resolver->file_of_image.count; i < profile->images.count; i++) {
		struct id_entry *first = id_map_put(&resolver->first_with_path,
						    (uintptr_t)profile->images.items[i].path);

		if (!first->number)
			first->number = i + 1;
		vector_push(&resolver->file_of_image, first->number - 1);
	}
}

uint32_t resolver_file(const struct resolver *resolver, uint32_t image)
{
	return resolver->file_of_image.items[image];
}

const char *resolver_keep_name(struct resolver *resolver, const char *name)
{
	return string_pool_keep(&resolver->names, name);
}

const char *resolver_demangle(struct resolver *resolver, uint32_t image, const char *name,
			      enum demangle_mode mode)
{
	struct id_entry *known = id_map_put(&resolver->demangled[mode],
					    hash_mix(hash_mix(0, (uintptr_t)name), image));

	if (known->pointer)
		return known->pointer;
	known->pointer = demangle(name, mode);
	if (mode != DEMANGLE_NONE && resolver->profile->images.items[image].kind == IMAGE_FILE &&
	    demangle_needs_marks(name)) {
		free(known->pointer);
		known->pointer = demangle_with_marks(
			name, mode, binaries_language_marks(resolver->binaries, image));
	}
	return known->pointer;
}

void resolver_add_notes(const struct resolver *resolver)
{
	binaries_note_missing_sources(resolver->binaries);
}

struct binaries *resolver_binaries(const struct resolver *resolver)
{
	return resolver->binaries;
}

bool resolver_function(struct resolver *resolver, const struct frame *frame,
		       struct function *function)
{
	const struct function *stored =
		profile_function_at(resolver->profile, frame->image, frame->file_offset);

	if (!(stored && stored->name)) {
		struct image *image = &resolver->profile->images.items[frame->image];

		image->debuginfod_was_asked |= resolver->search->debuginfod;
		if (binaries_find_name(resolver->binaries, frame, stored, function)) {
			image->names_found_later |=
				function->name &&
				binaries_has_private_names(resolver->binaries, frame->image);
			return true;
		}
	}
	if (stored)
		*function = *stored;
	return stored;
}

size_t resolver_sources(struct resolver *resolver, const struct frame *frame,
			const struct source_frame **sources)
{
	struct function function;
	bool found = resolver_function(resolver, frame, &function);
	const struct stored_line *line =
		profile_line_at(resolver->profile, frame->image, frame->file_offset);

	if (line) {
		resolver->stored_source =
			(struct source_frame){ .function = found ? function.name : NULL,
					       .file = line->file,
					       .line = line->line };
		*sources = &resolver->stored_source;
		return 1;
	}
	return binaries_find_source(resolver->binaries, frame, found ? &function : NULL, sources);
}

size_t resolver_frame_sources(struct resolver *resolver, uint32_t frame,
			      const struct source_frame **sources)
{
	return resolver_sources(resolver, &resolver->profile->frames.items[frame], sources);
}

uint64_t resolver_frame_vaddr(struct resolver *resolver, uint32_t frame)
{
	const struct frame *known = &resolver->profile->frames.items[frame];
	struct function function;
	uint64_t vaddr;

	if (resolver_function(resolver, known, &function))
		return frame_vaddr(known, &function);
	return binaries_find_vaddr(resolver->binaries, known, NULL, &vaddr) ? vaddr
									    : known->file_offset;
}

struct source_frame resolver_frame_source(struct resolver *resolver, uint32_t frame)
{
	const struct source_frame *sources;

	return resolver_frame_sources(resolver, frame, &sources) ? sources[0]
								 : (struct source_frame){ 0 };
}
