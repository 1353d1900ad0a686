#include "xperf/analyze/names/symbolizer.h"

#include <inttypes.h>
#include <string.h>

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
	const char *name; /* NULL until it is asked for */
};

struct span {
	uint32_t first;
	uint32_t count; /* 0 until the frame is resolved */
};

struct symbolizer {
	const struct profile *profile;
	struct resolver *resolver;
	struct naming naming;
	struct id_map *name_uses; /* for each image, by pooled name; filled when it is first met */
	size_t image_count;
	struct span *frames;
	VECTOR(uint32_t) chains;
	VECTOR(struct entry) entries;
	struct hash_index index;
	struct string_pool names;
};

struct symbolizer *symbolizer_new(const struct profile *profile, struct resolver *resolver,
				  struct naming naming)
{
	struct symbolizer symbolizer = {
		.profile = profile,
		.resolver = resolver,
		.naming = naming,
		.name_uses = xcalloc(profile->images.count, sizeof(struct id_map)),
		.image_count = profile->images.count,
		.frames = xcalloc(profile->frames.count, sizeof(struct span)),
	};

	return xmemdup(&symbolizer, sizeof(symbolizer));
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	for (size_t i = 0; i < symbolizer->image_count; i++)
		id_map_clear(&symbolizer->name_uses[i]);
	free(symbolizer->name_uses);
	free(symbolizer->frames);
	vector_clear(&symbolizer->chains);
	vector_clear(&symbolizer->entries);
	hash_index_clear(&symbolizer->index);
	string_pool_clear(&symbolizer->names);
	free(symbolizer);
}

const char *symbolizer_image_name(const struct symbolizer *symbolizer, uint32_t image)
{
	const char *path = symbolizer->profile->images.items[image].path;

	if (symbolizer->naming.says_kernel && !symbolizer->naming.full_paths &&
	    symbolizer->profile->images.items[image].kind == IMAGE_KERNEL)
		return PLAIN_KERNEL_NAME;
	/* The slash in "[kworker/0:1]" is not that of a directory. */
	return symbolizer->naming.full_paths || *path == '[' ? path : path_base_name(path);
}

static uint32_t intern(struct symbolizer *symbolizer, struct identity key, struct symbol symbol)
{
	uint64_t hash = hash_mix(hash_mix((uintptr_t)key.name, key.file_offset),
				 (uint64_t)key.image << 8 | key.kind);

	hash_index_for_each(row, &symbolizer->index, hash) {
		const struct identity *known = &symbolizer->entries.items[row].identity;

		if (known->name == key.name && known->file_offset == key.file_offset &&
		    known->image == key.image && known->kind == key.kind)
			return row;
	}
	symbol.kind = key.kind;
	hash_index_add(&symbolizer->index, hash, symbolizer->entries.count);
	vector_push(&symbolizer->entries, (struct entry){ .identity = key, .symbol = symbol });
	return symbolizer->entries.count - 1;
}

static uint32_t intern_whole_image(struct symbolizer *symbolizer, enum symbol_kind kind,
				   uint32_t image)
{
	return intern(symbolizer, (struct identity){ .kind = kind, .image = image },
		      (struct symbol){ .image = image });
}

uint32_t symbolizer_marker(struct symbolizer *symbolizer, enum stack_quality quality)
{
	struct identity key = { .kind = SYMBOL_MARKER, .image = NO_INDEX, .file_offset = quality };
	uint32_t symbol = intern(symbolizer, key, (struct symbol){ .image = NO_INDEX });
	struct entry *entry = &symbolizer->entries.items[symbol];

	if (!entry->name)
		entry->name = quality == STACK_TRUNCATED ? "[truncated]" : "[inferred]";
	return symbol;
}

uint32_t symbolizer_application(struct symbolizer *symbolizer, uint32_t image)
{
	return intern_whole_image(symbolizer, SYMBOL_APPLICATION,
				  resolver_file(symbolizer->resolver, image));
}

/* Whether the function adds up with its namesakes in other builds of the file. Static functions
 * that share a name do not, and nothing does when addresses or lines are shown. Generated code
 * always does, for it is compiled again and again. */
static bool goes_by_name(struct symbolizer *symbolizer, uint32_t index, const char *name)
{
	const struct image *image = &symbolizer->profile->images.items[index];
	struct id_map *uses = &symbolizer->name_uses[index];

	if (!name || image->kind == IMAGE_GENERATED)
		return name;
	if (symbolizer->naming.by_address)
		return false;
	if (!uses->entries.count)
		vector_for_each(function, &image->functions)
			id_map_put(uses, (uintptr_t)function->name)->number++;

	const struct id_entry *found = id_map_find(uses, (uintptr_t)name);

	return found && found->number == 1;
}

static uint32_t intern_function(struct symbolizer *symbolizer, uint32_t image,
				const struct function *function)
{
	struct identity key = { .kind = SYMBOL_FUNCTION,
				.image = image,
				.file_offset = function->file_offset };

	struct source_frame source = { 0 };

	/* A script's function has no address. Its namesakes are in other files. */
	if (symbolizer->profile->images.items[image].kind == IMAGE_INTERPRETED) {
		const struct source_frame *sources;

		if (resolver_sources(
			    symbolizer->resolver,
			    &(struct frame){ .image = image, .file_offset = function->file_offset },
			    &sources))
			source = sources[0];
		key.image = resolver_file(symbolizer->resolver, image);
		key.name = function->name;
		key.file_offset = (uintptr_t)source.file;
	} else if (goes_by_name(symbolizer, image, function->name)) {
		key = (struct identity){ .kind = SYMBOL_FUNCTION,
					 .image = resolver_file(symbolizer->resolver, image),
					 .name = function->name };
	}
	return intern(symbolizer, key,
		      (struct symbol){ .image = image,
				       .raw_name = function->name,
				       .file_offset = function->file_offset,
				       .vaddr = function->vaddr,
				       .source = source });
}

static void add_inlined(struct symbolizer *symbolizer, const struct frame *frame,
			const struct function *function)
{
	const struct source_frame *sources;
	size_t count = binaries_find_source(resolver_binaries(symbolizer->resolver), frame,
					    function, &sources);

	/* The last is the function itself, which keeps its recorded name. */
	for (size_t i = count; i > 1; i--) {
		const struct source_frame *source = &sources[i - 2];

		if (!source->function)
			continue;

		struct identity key = {
			.kind = SYMBOL_INLINED,
			.image = resolver_file(symbolizer->resolver, frame->image),
			.name = resolver_keep_name(symbolizer->resolver, source->function),
		};
		struct symbol here = { .kind = SYMBOL_INLINED,
				       .image = frame->image,
				       .raw_name = key.name,
				       .file_offset = frame->file_offset,
				       .vaddr = frame_vaddr(frame, function),
				       .source = *source };
		uint32_t index = intern(symbolizer, key, here);
		struct symbol *known = &symbolizer->entries.items[index].symbol;

		if (here.file_offset < known->file_offset)
			*known = here;
		vector_push(&symbolizer->chains, index);
	}
}

static struct span resolve(struct symbolizer *symbolizer, const struct frame *frame)
{
	size_t first = symbolizer->chains.count;
	struct function function;
	const enum detail *details = symbolizer->naming.details;
	enum detail detail = details ? details[frame->image] : DETAIL_AS_ASKED;
	bool found =
		detail != DETAIL_IMAGE && resolver_function(symbolizer->resolver, frame, &function);

	vector_push(&symbolizer->chains,
		    found ? intern_function(symbolizer, frame->image, &function)
			  : intern_whole_image(symbolizer, SYMBOL_REMAINDER,
					       resolver_file(symbolizer->resolver, frame->image)));
	if (symbolizer->naming.inlines && detail == DETAIL_AS_ASKED)
		add_inlined(symbolizer, frame, found ? &function : NULL);
	return (struct span){ .first = first, .count = symbolizer->chains.count - first };
}

struct symbol_chain symbolizer_chain(struct symbolizer *symbolizer, uint32_t frame)
{
	struct span *span = &symbolizer->frames[frame];

	if (!span->count)
		*span = resolve(symbolizer, &symbolizer->profile->frames.items[frame]);
	return (struct symbol_chain){ symbolizer->chains.items + span->first, span->count };
}

uint32_t symbolizer_leaf(struct symbolizer *symbolizer, uint32_t frame)
{
	struct symbol_chain chain = symbolizer_chain(symbolizer, frame);

	return chain.symbols[chain.count - 1];
}

const struct symbol *symbolizer_symbol(const struct symbolizer *symbolizer, uint32_t symbol)
{
	return &symbolizer->entries.items[symbol].symbol;
}

static char *make_up_name(const struct symbolizer *symbolizer, const struct symbol *symbol)
{

	const char *image = symbolizer_image_name(symbolizer, symbol->image);

	if (symbol->kind == SYMBOL_FUNCTION)
		return xasprintf("%s+0x%" PRIx64, path_base_name(image), symbol->vaddr);
	if (symbol->kind == SYMBOL_APPLICATION || *image == '[')
		return xstrdup(image);
	if (symbolizer->naming.path_for_unnamed)
		return xstrdup(symbolizer->profile->images.items[symbol->image].path);
	return xasprintf("[unnamed in %s]", path_base_name(image));
}

const char *symbolizer_demangle(struct symbolizer *symbolizer, uint32_t image, const char *name)
{
	struct resolver *resolver = symbolizer->resolver;

	if (!symbolizer->naming.only_cpp_and_rust)
		return resolver_demangle(resolver, image, resolver_keep_name(resolver, name),
					 symbolizer->naming.demangle);

	autofree char *plain = demangle_cpp_or_rust(name, symbolizer->naming.demangle);

	return string_pool_keep(&symbolizer->names, plain);
}

/* Every Python file has a <module>, and every package an __init__.py. */
static char *name_with_file(const struct symbol *symbol)
{
	const char *path = symbol->source.file;
	const char *tail = path_base_name(path);

	if (strcmp(tail, "__init__.py") == 0 && tail > path)
		for (tail--; tail > path && tail[-1] != '/';)
			tail--;
	return xasprintf("%s (%s)", symbol->raw_name, tail);
}

const char *symbolizer_symbol_name(struct symbolizer *symbolizer, uint32_t symbol)
{
	struct entry *entry = &symbolizer->entries.items[symbol];

	if (!entry->name && entry->symbol.kind == SYMBOL_FUNCTION && entry->symbol.source.file &&
	    entry->symbol.raw_name) {
		autofree char *name =
			*entry->symbol.raw_name == '<' ? name_with_file(&entry->symbol) : NULL;

		entry->name =
			name ? string_pool_keep(&symbolizer->names, name) : entry->symbol.raw_name;
	} else if (!entry->name && entry->symbol.raw_name) {
		entry->name = symbolizer_demangle(symbolizer, entry->symbol.image,
						  entry->symbol.raw_name);
	} else if (!entry->name) {
		autofree char *name = make_up_name(symbolizer, &entry->symbol);

		entry->name = string_pool_keep(&symbolizer->names, name);
	}
	return entry->name;
}

static const char *path_of(const struct symbolizer *symbolizer, const struct symbol *symbol)
{
	return symbol->image == NO_INDEX ? ""
					 : symbolizer->profile->images.items[symbol->image].path;
}

/* Of the functions, only a script's have a source here. */
static uint64_t place_of(const struct symbol *function)
{
	return function->source.file ? hash_text(function->source.file) : function->file_offset + 1;
}

struct function_id symbolizer_function_id(struct symbolizer *symbolizer, uint32_t symbol)
{
	const struct entry *entry = &symbolizer->entries.items[symbol];
	bool has_place = entry->symbol.kind == SYMBOL_FUNCTION &&
			 (entry->symbol.source.file || !entry->identity.name);

	return (struct function_id){ .name = symbolizer_symbol_name(symbolizer, symbol),
				     .path = path_of(symbolizer, &entry->symbol),
				     .kind = entry->symbol.kind,
				     .place = has_place ? place_of(&entry->symbol) : 0 };
}

bool symbolizer_symbol_is(struct symbolizer *symbolizer, uint32_t symbol,
			  const struct function_id *id)
{
	const struct symbol *known = symbolizer_symbol(symbolizer, symbol);

	return known->kind == id->kind && (!id->place || id->place == place_of(known)) &&
	       strcmp(path_of(symbolizer, known), id->path) == 0 &&
	       strcmp(symbolizer_symbol_name(symbolizer, symbol), id->name) == 0;
}

bool symbolizer_is_kernel(const struct symbolizer *symbolizer, uint32_t symbol)
{
	const struct symbol *known = symbolizer_symbol(symbolizer, symbol);

	return known->kind != SYMBOL_APPLICATION && known->kind != SYMBOL_MARKER &&
	       image_is_in_kernel(&symbolizer->profile->images.items[known->image]);
}

struct source_frame symbolizer_symbol_source(struct symbolizer *symbolizer, uint32_t symbol)
{
	const struct symbol *known = symbolizer_symbol(symbolizer, symbol);
	struct frame start = { .image = known->image, .file_offset = known->file_offset };
	const struct source_frame *sources;

	if (known->kind != SYMBOL_FUNCTION)
		return known->source;

	size_t count = resolver_sources(symbolizer->resolver, &start, &sources);

	return count ? sources[count - 1] : (struct source_frame){ 0 };
}

bool symbolizer_symbol_code(struct symbolizer *symbolizer, uint32_t symbol, struct buffer *bytes)
{
	const struct symbol *known = symbolizer_symbol(symbolizer, symbol);
	struct frame start = { .image = known->image, .file_offset = known->file_offset };
	struct function function;
	uint64_t vaddr;
	struct binaries *binaries = resolver_binaries(symbolizer->resolver);

	return known->kind == SYMBOL_FUNCTION &&
	       resolver_function(symbolizer->resolver, &start, &function) &&
	       binaries_find_vaddr(binaries, &start, &function, &vaddr) &&
	       elf_file_read_code(binaries_file(binaries, start.image), vaddr, function.size,
				  bytes);
}
