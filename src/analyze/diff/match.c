#include "match.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "scripts.h"
#include "xperf/base/id_map.h"
#include "xperf/base/text.h"

#define UNNAMED "[unnamed]"

/* A file, whatever its directory and version. */
struct family {
	const char *shown;
	uint64_t weight[SIDES];
	uint64_t weight_as_application[SIDES];
	uint32_t renamed_to; /* itself, if it was not */
	bool is_taken; /* some family was renamed to it */
};

/* A symbol of one side, by what survives a rebuild. */
struct lasting_name {
	uint32_t family;
	uint32_t name;
	uint64_t weight;
};

struct matcher {
	struct diff_side *const *sides;
	struct scripts *scripts;
	struct string_pool family_names;
	VECTOR(struct family) families;
	struct string_pool names;
	VECTOR(struct lasting_name) symbols[SIDES];
	struct id_map by_symbol[SIDES];
	struct id_map builds[SIDES];
	struct id_map decoded; /* by the hash of a raw name; see decode_names() */
};

void matcher_free(struct matcher *matcher)
{
	if (!matcher)
		return;
	scripts_free(matcher->scripts);
	string_pool_clear(&matcher->family_names);
	string_pool_clear(&matcher->names);
	id_map_clear(&matcher->decoded);
	vector_clear(&matcher->families);
	for (int side = OLD; side < SIDES; side++) {
		vector_clear(&matcher->symbols[side]);
		id_map_clear(&matcher->by_symbol[side]);
		id_map_clear(&matcher->builds[side]);
	}
	free(matcher);
}

/* "libz.so.1.2.13" and "libc-2.31.so" become "libz.so" and "libc.so". */
static char *without_version(const char *name)
{
	const char *suffix = strstr(name, ".so");

	if (!suffix || (suffix[3] && suffix[3] != '.'))
		return xstrdup(name);

	const char *dash = memrchr(name, '-', (size_t)(suffix - name));
	bool is_version = dash && dash + 1 + strspn(dash + 1, "0123456789.") > suffix;

	return xasprintf("%.*s.so", (int)((is_version ? dash : suffix) - name), name);
}

static struct family *find_family(struct matcher *matcher, int side, uint32_t index)
{
	const struct query *query = matcher->sides[side]->query;
	const struct image *image = &query->profile->images.items[index];
	autofree char *name = image->kind == IMAGE_KERNEL ? xstrdup("/kernel")
			      : image->kind == IMAGE_FILE
				      ? without_version(path_base_name(image->path))
				      : xstrdup(image->path);
	uint32_t number = string_pool_number(&matcher->family_names, name);

	if (number == matcher->families.count)
		vector_push(&matcher->families, (struct family){ .shown = symbolizer_image_name(
									 query->symbolizer, index),
								 .renamed_to = number });
	return &matcher->families.items[number];
}

/* The family then goes by this file's name. */
static struct family *family_of(struct matcher *matcher, int side, uint32_t index)
{
	struct family *family = find_family(matcher, side, index);

	family->shown = symbolizer_image_name(matcher->sides[side]->query->symbolizer, index);
	return family;
}

/* Where the marks begin that compilers give to copies and pieces of a function. */
static size_t length_without_marks(const char *name)
{
	static const char *const numbered[] = { ".constprop.", ".isra.",  ".part.",
						".lto_priv.",  ".cold.",  ".llvm.",
						".__uniq.",    ".clone.", ".specialized.",
						".__part." };

	for (const char *dot = name; *dot && (dot = strpbrk(dot + 1, ".@"));) {
		if (strcmp(dot, ".cold") == 0 || text_starts_with(dot, ".localalias") ||
		    text_starts_with(dot, "@@"))
			return (size_t)(dot - name);
		for (size_t i = 0; i < ARRAY_SIZE(numbered); i++)
			if (text_starts_with(dot, numbered[i]) &&
			    isdigit((unsigned char)dot[strlen(numbered[i])]))
				return (size_t)(dot - name);
	}
	return strlen(name);
}

static uint64_t build_key(const struct image *image)
{
	return hash_bytes(image->id.bytes, image->id.size);
}

/* Some names, such as Ada's, can be decoded only with their binary, and the old one has often been
 * rebuilt. So that they still match, what either side can decode serves for both. */
static void decode_names(struct matcher *matcher, const struct query *query)
{
	vector_for_each(image, &query->profile->images) {
		uint32_t number = (uint32_t)(image - query->profile->images.items);

		vector_for_each(function, &image->functions) {
			if (!function->name || !demangle_needs_marks(function->name))
				continue;

			autofree char *bare =
				xstrndup(function->name, length_without_marks(function->name));
			autofree char *plain = demangle(bare, query->options->demangle);
			const char *decoded = symbolizer_demangle(query->symbolizer, number, bare);

			if (strcmp(decoded, plain) != 0 && strcmp(decoded, bare) != 0)
				id_map_put(&matcher->decoded, hash_text(bare))->pointer =
					(void *)decoded;
		}
	}
}

/* Code with no name is known by its address only within one build. */
static char *lasting_text(const struct matcher *matcher, int side, const struct symbol *symbol)
{
	const struct query *query = matcher->sides[side]->query;
	const struct image *image = &query->profile->images.items[symbol->image];
	char *of_script = scripts_lasting_name(matcher->scripts, side, symbol);

	if (of_script)
		return of_script;
	if (symbol->raw_name) {
		autofree char *bare =
			xstrndup(symbol->raw_name, length_without_marks(symbol->raw_name));
		const char *decoded = id_map_pointer(&matcher->decoded, hash_text(bare));

		return decoded ? xstrdup(decoded) : demangle(bare, query->options->demangle);
	}
	if (symbol->kind == SYMBOL_FUNCTION &&
	    id_map_find(&matcher->builds[!side], build_key(image)))
		return xasprintf("+0x%" PRIx64, symbol->vaddr);
	return xstrdup(UNNAMED);
}

static struct lasting_name *name_pick(struct matcher *matcher, int side, const struct pick *pick)
{
	struct symbolizer *symbolizer = matcher->sides[side]->query->symbolizer;
	uint32_t index = symbolizer_leaf(symbolizer, pick->count->frame);
	struct id_entry *known = id_map_put(&matcher->by_symbol[side], index);

	if (!known->number) {
		const struct symbol *symbol = symbolizer_symbol(symbolizer, index);
		autofree char *text = lasting_text(matcher, side, symbol);
		uint32_t family = family_of(matcher, side, symbol->image)->renamed_to;

		vector_push(
			&matcher->symbols[side],
			(struct lasting_name){ .family = family,
					       .name = string_pool_number(&matcher->names, text) });
		known->number = matcher->symbols[side].count;
	}
	return &matcher->symbols[side].items[known->number - 1];
}

static void survey(struct matcher *matcher, int side)
{
	scoped(id_map) applications = { 0 };

	vector_for_each(pick, &matcher->sides[side]->picks->counts) {
		struct lasting_name *name = name_pick(matcher, side, pick);

		name->weight += pick->count->weight;
		matcher->families.items[name->family].weight[side] += pick->count->weight;
		id_map_put(&applications, pick->context->application)->number +=
			pick->count->weight;
	}
	id_map_for_each(entry, &applications)
		family_of(matcher, side, entry->key)->weight_as_application[side] += entry->number;
}

static bool is_unpaired(const struct matcher *matcher, uint32_t number, int side)
{
	const struct family *family = &matcher->families.items[number];

	return family->weight[side] && !family->weight[!side] &&
	       !family->weight_as_application[!side] && family->renamed_to == number &&
	       !family->is_taken;
}

static void pair(struct matcher *matcher, uint32_t before, uint32_t after)
{
	matcher->families.items[before].renamed_to = after;
	matcher->families.items[after].is_taken = true;
}

/* A file that only the old profile has was renamed, if most of its cost lies in functions that a
 * file has which is only in the new. */
static void pair_by_functions(struct matcher *matcher)
{
	uint32_t unnamed = string_pool_number(&matcher->names, UNNAMED);
	scoped(id_map) homes = { 0 };
	scoped(id_map) votes = { 0 };

	vector_for_each(name, &matcher->symbols[NEW])
		if (name->name != unnamed && is_unpaired(matcher, name->family, NEW))
			id_map_put(&homes, name->name)->number = name->family;
	vector_for_each(name, &matcher->symbols[OLD]) {
		const struct id_entry *home = id_map_find(&homes, name->name);

		if (home)
			id_map_put(&votes, (uint64_t)name->family << 32 | home->number)->number +=
				name->weight;
	}
	id_map_for_each(vote, &votes) {
		uint32_t before = vote->key >> 32;

		if (is_unpaired(matcher, before, OLD) &&
		    vote->number > matcher->families.items[before].weight[OLD] / 2)
			pair(matcher, before, (uint32_t)vote->key);
	}
}

static uint32_t main_application(const struct matcher *matcher, int side)
{
	const struct family *families = matcher->families.items;
	uint32_t best = 0;

	for (uint32_t i = 1; i < matcher->families.count; i++)
		if (families[i].weight_as_application[side] >
		    families[best].weight_as_application[side])
			best = i;
	return best;
}

static struct matched_function describe(const struct matcher *matcher, uint32_t family,
					uint32_t name, struct string_pool *strings)
{
	const char *image = matcher->families.items[family].shown;
	const char *base = *image == '[' ? image : path_base_name(image);
	const char *text = matcher->names.strings.items[name];
	autofree char *symbol = text_starts_with(text, "+0x") ? xasprintf("%s%s", base, text)
				: strcmp(text, UNNAMED) != 0  ? xstrdup(text)
				: *image == '['		      ? xstrdup(image)
							      : xasprintf("[unnamed in %s]", base);

	return (struct matched_function){ .image = string_pool_keep(strings, image),
					  .symbol = string_pool_keep(strings, symbol) };
}

static void hand_out(struct matcher *matcher, int side, struct id_map *known,
		     struct string_pool *strings, struct matches *matches)
{
	vector_for_each(pick, &matcher->sides[side]->picks->counts) {
		const struct lasting_name *name = name_pick(matcher, side, pick);
		uint32_t family = matcher->families.items[name->family].renamed_to;
		struct id_entry *entry = id_map_put(known, (uint64_t)family << 32 | name->name);

		if (!entry->number) {
			vector_push(&matches->functions,
				    describe(matcher, family, name->name, strings));
			entry->number = matches->functions.count;
		}
		if (state_of_labels(matcher->sides[side]->query->profile, pick->context->labels) !=
		    STATES_RUNNING)
			matches->functions.items[entry->number - 1].waiting_ns +=
				pick->count->weight;
		vector_push(&matches->functions.items[entry->number - 1].charges[side],
			    (struct charge){ matcher->sides[side]->repeats[pick->context->run],
					     pick->count->samples, pick->count->weight });
	}
}

struct matcher *matcher_new(struct diff_side *const sides[SIDES])
{
	struct matcher *matcher = xcalloc(1, sizeof(*matcher));

	matcher->sides = sides;
	matcher->scripts = scripts_new(sides);
	for (int side = OLD; side < SIDES; side++)
		vector_for_each(image, &sides[side]->query->profile->images)
			if (image->id.size)
				id_map_put(&matcher->builds[side], build_key(image));
	decode_names(matcher, sides[OLD]->query);
	decode_names(matcher, sides[NEW]->query);
	survey(matcher, OLD);
	survey(matcher, NEW);
	pair_by_functions(matcher);

	uint32_t before = main_application(matcher, OLD);
	uint32_t after = main_application(matcher, NEW);

	if (is_unpaired(matcher, before, OLD) && is_unpaired(matcher, after, NEW))
		pair(matcher, before, after);
	return matcher;
}

const char *matcher_image_name(struct matcher *matcher, int side, uint32_t image)
{
	uint32_t family = find_family(matcher, side, image)->renamed_to;

	return matcher->families.items[family].shown;
}

const char *matcher_symbol_name(struct matcher *matcher, int side, uint32_t index,
				struct string_pool *strings)
{
	const struct symbol *symbol =
		symbolizer_symbol(matcher->sides[side]->query->symbolizer, index);
	autofree char *text = lasting_text(matcher, side, symbol);
	uint32_t family = find_family(matcher, side, symbol->image)->renamed_to;

	return describe(matcher, family, string_pool_number(&matcher->names, text), strings).symbol;
}

void matches_find(struct diff_side *const sides[SIDES], struct string_pool *strings,
		  struct matches *matches)
{
	owned(matcher) matcher = matcher_new(sides);
	scoped(id_map) known = { 0 };

	hand_out(matcher, OLD, &known, strings, matches);
	hand_out(matcher, NEW, &known, strings, matches);
}

void matches_clear(struct matches *matches)
{
	vector_for_each(function, &matches->functions) {
		vector_clear(&function->charges[OLD]);
		vector_clear(&function->charges[NEW]);
	}
	vector_clear(&matches->functions);
}
