#include "xperf/analyze/names/resolver.h"

#include <inttypes.h>

#include "xperf/base/id_map.h"
#include "xperf/base/text.h"

/* Frames with equal identities are one symbol. */
struct identity {
	enum symbol_kind kind;
	uint32_t image;
	const char *name; /* from a pool */
	uint64_t file_offset;
};

struct entry {
	struct identity identity;
	struct symbol symbol;
	char *name; /* NULL until it is asked for */
};

struct span {
	uint32_t first;
	uint32_t count; /* 0 until the frame is resolved */
};

struct image_state {
	uint32_t file;
	struct id_map name_uses; /* by pooled name; filled when the image is first met */
};

struct resolver {
	struct profile *profile;
	const struct query_options *options;
	struct binaries *binaries;
	struct image_state *images;
	struct span *frames;
	VECTOR(uint32_t) chains;
	VECTOR(struct entry) entries;
	struct hash_index index;
	struct string_pool inlined_names;
};

struct resolver *resolver_new(struct profile *profile, const struct query_options *options,
			      struct string_list *notes)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));
	scoped(id_map) first_with_path = { 0 };

	resolver->profile = profile;
	resolver->options = options;
	resolver->binaries = binaries_new(profile, &options->search, notes);
	resolver->images = xcalloc(profile->images.count, sizeof(*resolver->images));
	resolver->frames = xcalloc(profile->frames.count, sizeof(*resolver->frames));
	for (size_t i = 0; i < profile->images.count; i++) {
		struct id_entry *first =
			id_map_put(&first_with_path, (uintptr_t)profile->images.items[i].path);

		if (!first->number)
			first->number = i + 1;
		resolver->images[i].file = first->number - 1;
	}
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	for (size_t i = 0; i < resolver->profile->images.count; i++)
		id_map_clear(&resolver->images[i].name_uses);
	vector_for_each(entry, &resolver->entries)
		free(entry->name);
	binaries_free(resolver->binaries);
	free(resolver->images);
	free(resolver->frames);
	vector_clear(&resolver->chains);
	vector_clear(&resolver->entries);
	hash_index_clear(&resolver->index);
	string_pool_clear(&resolver->inlined_names);
	free(resolver);
}

void resolver_add_notes(const struct resolver *resolver)
{
	binaries_note_missing_sources(resolver->binaries);
}

struct binaries *resolver_binaries(const struct resolver *resolver)
{
	return resolver->binaries;
}

uint32_t resolver_file(const struct resolver *resolver, uint32_t image)
{
	return resolver->images[image].file;
}

const char *resolver_image_name(const struct resolver *resolver, uint32_t image)
{
	const char *path = resolver->profile->images.items[image].path;

	/* The slash in "[kworker/0:1]" is not that of a directory. */
	return resolver->options->full_paths || *path == '[' ? path : path_base_name(path);
}

static uint32_t intern(struct resolver *resolver, struct identity key, struct symbol symbol)
{
	uint64_t hash = hash_mix(hash_mix((uintptr_t)key.name, key.file_offset),
				 (uint64_t)key.image << 8 | key.kind);

	hash_index_for_each(row, &resolver->index, hash) {
		const struct identity *known = &resolver->entries.items[row].identity;

		if (known->name == key.name && known->file_offset == key.file_offset &&
		    known->image == key.image && known->kind == key.kind)
			return row;
	}
	symbol.kind = key.kind;
	hash_index_add(&resolver->index, hash, resolver->entries.count);
	vector_push(&resolver->entries, (struct entry){ .identity = key, .symbol = symbol });
	return resolver->entries.count - 1;
}

static uint32_t intern_whole_image(struct resolver *resolver, enum symbol_kind kind, uint32_t image)
{
	return intern(resolver, (struct identity){ .kind = kind, .image = image },
		      (struct symbol){ .image = image });
}

uint32_t resolver_marker(struct resolver *resolver, enum stack_quality quality)
{
	struct identity key = { .kind = SYMBOL_MARKER, .image = NO_INDEX, .file_offset = quality };
	uint32_t symbol = intern(resolver, key, (struct symbol){ .image = NO_INDEX });
	struct entry *entry = &resolver->entries.items[symbol];

	if (!entry->name)
		entry->name = xstrdup(quality == STACK_TRUNCATED ? "[truncated]" : "[inferred]");
	return symbol;
}

uint32_t resolver_application(struct resolver *resolver, uint32_t image)
{
	return intern_whole_image(resolver, SYMBOL_APPLICATION, resolver_file(resolver, image));
}

static bool find_function(struct resolver *resolver, const struct frame *frame,
			  struct function *function)
{
	const struct function *stored =
		profile_function_at(resolver->profile, frame->image, frame->file_offset);

	if (!(stored && stored->name)) {
		struct image *image = &resolver->profile->images.items[frame->image];

		image->debuginfod_was_asked |= resolver->options->search.debuginfod;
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

/* Whether the function adds up with its namesakes in other builds of the file. Static functions
 * that share a name do not, and nothing does when addresses or lines are shown. Generated code
 * always does, for it is compiled again and again. */
static bool goes_by_name(struct resolver *resolver, uint32_t index, const char *name)
{
	const struct query_options *options = resolver->options;
	const struct image *image = &resolver->profile->images.items[index];
	struct id_map *uses = &resolver->images[index].name_uses;

	if (!name || image->kind == IMAGE_GENERATED)
		return name;
	if (options->vaddrs || options->sources || options->view == VIEW_ADDRESSES)
		return false;
	if (!uses->entries.count)
		vector_for_each(function, &image->functions)
			id_map_put(uses, (uintptr_t)function->name)->number++;

	const struct id_entry *found = id_map_find(uses, (uintptr_t)name);

	return found && found->number == 1;
}

static uint32_t intern_function(struct resolver *resolver, uint32_t image,
				const struct function *function)
{
	struct identity key = { .kind = SYMBOL_FUNCTION,
				.image = image,
				.file_offset = function->file_offset };

	if (goes_by_name(resolver, image, function->name))
		key = (struct identity){ .kind = SYMBOL_FUNCTION,
					 .image = resolver_file(resolver, image),
					 .name = function->name };
	return intern(resolver, key,
		      (struct symbol){ .image = image,
				       .raw_name = function->name,
				       .file_offset = function->file_offset,
				       .vaddr = function->vaddr });
}

static void add_inlined(struct resolver *resolver, const struct frame *frame,
			const struct function *function)
{
	const struct source_frame *sources;
	size_t count = binaries_find_source(resolver->binaries, frame, function, &sources);

	/* The last is the function itself, which keeps its recorded name. */
	for (size_t i = count; i > 1; i--) {
		const struct source_frame *source = &sources[i - 2];

		if (!source->function)
			continue;

		struct identity key = {
			.kind = SYMBOL_INLINED,
			.image = resolver_file(resolver, frame->image),
			.name = string_pool_keep(&resolver->inlined_names, source->function),
		};
		struct symbol here = { .kind = SYMBOL_INLINED,
				       .image = frame->image,
				       .raw_name = key.name,
				       .file_offset = frame->file_offset,
				       .vaddr = frame_vaddr(frame, function),
				       .source = *source };
		uint32_t index = intern(resolver, key, here);
		struct symbol *known = &resolver->entries.items[index].symbol;

		if (here.file_offset < known->file_offset)
			*known = here;
		vector_push(&resolver->chains, index);
	}
}

static struct span resolve(struct resolver *resolver, const struct frame *frame)
{
	size_t first = resolver->chains.count;
	struct function function;
	const enum detail *details = resolver->options->details;
	enum detail detail = details ? details[frame->image] : DETAIL_AS_ASKED;
	bool found = detail != DETAIL_IMAGE && find_function(resolver, frame, &function);

	vector_push(&resolver->chains,
		    found ? intern_function(resolver, frame->image, &function)
			  : intern_whole_image(resolver, SYMBOL_REMAINDER,
					       resolver_file(resolver, frame->image)));
	if (resolver->options->inlines && detail == DETAIL_AS_ASKED)
		add_inlined(resolver, frame, found ? &function : NULL);
	return (struct span){ .first = first, .count = resolver->chains.count - first };
}

struct symbol_chain resolver_chain(struct resolver *resolver, uint32_t frame)
{
	struct span *span = &resolver->frames[frame];

	if (!span->count)
		*span = resolve(resolver, &resolver->profile->frames.items[frame]);
	return (struct symbol_chain){ resolver->chains.items + span->first, span->count };
}

uint32_t resolver_leaf(struct resolver *resolver, uint32_t frame)
{
	struct symbol_chain chain = resolver_chain(resolver, frame);

	return chain.symbols[chain.count - 1];
}

const struct symbol *resolver_symbol(const struct resolver *resolver, uint32_t symbol)
{
	return &resolver->entries.items[symbol].symbol;
}

static char *make_name(const struct resolver *resolver, const struct symbol *symbol)
{
	if (symbol->raw_name)
		return demangle(symbol->raw_name, resolver->options->demangle);

	const char *image = resolver_image_name(resolver, symbol->image);

	if (symbol->kind == SYMBOL_FUNCTION)
		return xasprintf("%s+0x%" PRIx64, path_base_name(image), symbol->vaddr);
	if (symbol->kind == SYMBOL_APPLICATION || *image == '[')
		return xstrdup(image);
	if (resolver->options->as_oprofile)
		return xstrdup(resolver->profile->images.items[symbol->image].path);
	return xasprintf("[unnamed in %s]", path_base_name(image));
}

const char *resolver_symbol_name(struct resolver *resolver, uint32_t symbol)
{
	struct entry *entry = &resolver->entries.items[symbol];

	if (!entry->name)
		entry->name = make_name(resolver, &entry->symbol);
	return entry->name;
}

static size_t find_sources(struct resolver *resolver, const struct frame *frame,
			   const struct source_frame **sources)
{
	struct function function;
	bool found = find_function(resolver, frame, &function);

	return binaries_find_source(resolver->binaries, frame, found ? &function : NULL, sources);
}

static struct source_frame find_source(struct resolver *resolver, const struct frame *frame,
				       bool outermost)
{
	const struct source_frame *sources;
	size_t count = find_sources(resolver, frame, &sources);

	return count ? sources[outermost ? count - 1 : 0] : (struct source_frame){ 0 };
}

size_t resolver_frame_sources(struct resolver *resolver, uint32_t frame,
			      const struct source_frame **sources)
{
	return find_sources(resolver, &resolver->profile->frames.items[frame], sources);
}

struct source_frame resolver_symbol_source(struct resolver *resolver, uint32_t symbol)
{
	const struct symbol *known = resolver_symbol(resolver, symbol);
	struct frame start = { .image = known->image, .file_offset = known->file_offset };

	return known->kind == SYMBOL_FUNCTION ? find_source(resolver, &start, true) : known->source;
}

struct source_frame resolver_frame_source(struct resolver *resolver, uint32_t frame)
{
	return find_source(resolver, &resolver->profile->frames.items[frame], false);
}

bool resolver_frame_function(struct resolver *resolver, uint32_t frame, struct function *function)
{
	return find_function(resolver, &resolver->profile->frames.items[frame], function);
}

uint64_t resolver_frame_vaddr(struct resolver *resolver, uint32_t frame)
{
	const struct frame *known = &resolver->profile->frames.items[frame];
	struct function function;
	uint64_t vaddr;

	if (find_function(resolver, known, &function))
		return frame_vaddr(known, &function);
	return binaries_find_vaddr(resolver->binaries, known, NULL, &vaddr) ? vaddr
									    : known->file_offset;
}

bool resolver_symbol_code(struct resolver *resolver, uint32_t symbol, struct buffer *bytes)
{
	const struct symbol *known = resolver_symbol(resolver, symbol);
	struct frame start = { .image = known->image, .file_offset = known->file_offset };
	struct function function;
	uint64_t vaddr;

	return known->kind == SYMBOL_FUNCTION && find_function(resolver, &start, &function) &&
	       binaries_find_vaddr(resolver->binaries, &start, &function, &vaddr) &&
	       elf_file_read_code(binaries_file(resolver->binaries, start.image), vaddr,
				  function.size, bytes);
}
