#include "native.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "names.h"
#include "xperf/base/text.h"

#define PEBS_SUFFIX "_pebs"
#define PEBS_PRECISION 2
#define LARGEST_MASK 0xff

/* The masks and modifiers met so far. */
struct selection {
	const struct cpu_table *table;
	const struct event_entry *event;
	bool as_libpfm;
	struct encoding *encoding;
	size_t mask_count;
	uint64_t code;
	uint64_t extra;
	uint64_t modified; /* the bits that modifiers decide... */
	uint64_t modifiers; /* ...and their values */
};

static const struct modifier {
	const char *names;
	const char *letter;
	uint64_t field;
} modifiers[] = {
	{ "c,cmask", "c", X86_CMASK },	 { "e,edge", "e", X86_EDGE },
	{ "i,inv", "i", X86_INVERT },	 { "t", "t", X86_ANY_THREAD },
	{ "eq", "eq", X86_CMASK_EQUAL }, { "umask", "umask", X86_MASK },
};

const struct event_entry *native_find(const struct cpu_table *table, const struct request *request)
{
	if (request->pmu)
		vector_for_each(event, &table->events)
			if (name_is(request->name, event->libpfm_name))
				return event;
	return event_listing_find(&table->events, request->name);
}

/* AMD's codes have 12 bits, of which the top four go above the rest of the config. */
static uint64_t code_bits(const struct cpu_table *table, uint64_t code)
{
	return table->has_wide_codes ? (code & 0xff) | code >> 8 << AMD_HIGH_CODE_SHIFT : code;
}

static uint64_t all_masks(const struct event_entry *event)
{
	uint64_t value = 0;

	vector_for_each(mask, &event->masks)
		value |= mask->value;
	return value;
}

static void select_value(struct selection *selection, uint64_t value)
{
	selection->encoding->unit_mask |= value;
	selection->mask_count++;
}

static void select_mask(struct selection *selection, const struct mask_entry *mask)
{
	struct encoding *encoding = selection->encoding;

	if (string_list_has(&encoding->mask_names, mask->name))
		return;
	select_value(selection, selection->as_libpfm ? mask->libpfm_value : mask->value);
	selection->extra |= mask->extra;
	if (selection->as_libpfm && mask->libpfm_drops_edge)
		selection->extra &= ~X86_EDGE;
	if (mask->replaces_code)
		selection->code = mask->code;
	encoding->configs[1] |= mask->config1;
	if (mask->precise)
		encoding->precise = PEBS_PRECISION;
	string_list_add(&encoding->mask_names, "%s", mask->name);
	string_list_add(&encoding->mask_descriptions, "%s", mask->description);
}

static void select_all(struct selection *selection)
{
	select_value(selection, all_masks(selection->event));
	note_add(&selection->encoding->mask_names, "ALL");
	note_add(&selection->encoding->mask_descriptions, "every kind");
}

static bool is_pebs_twin(const struct mask_entry *mask, const char *word)
{
	size_t length = strlen(mask->name);

	return mask->has_pebs_twin && !strncasecmp(word, mask->name, length) &&
	       name_is(word + length, PEBS_SUFFIX);
}

static bool select_name(struct selection *selection, const char *word)
{
	vector_for_each(mask, &selection->event->masks) {
		if (is_pebs_twin(mask, word))
			selection->encoding->precise = PEBS_PRECISION;
		else if (!name_is(word, mask->name) && !name_in_list(word, mask->aliases))
			continue;
		select_mask(selection, mask);
		return true;
	}
	if (!selection->event->masks_combine || !name_is(word, "ALL"))
		return false;
	select_all(selection);
	return true;
}

static struct error *unlisted_value(const struct selection *selection, uint64_t value)
{
	const struct event_entry *event = selection->event;
	struct error *err = error_new("%s has no unit mask 0x%02" PRIx64, event->name, value);

	if (value > LARGEST_MASK || !selection->table->is_x86)
		return error_set_remedy(err, "'xperf help %s' lists its masks", event->name);
	return error_set_remedy(
		err, "'xperf help %s' lists its masks; r%" PRIx64 " uses this one anyway",
		event->name, code_bits(selection->table, event->code) | value << X86_MASK_SHIFT);
}

/* Several masks may have one value; a number means the one that adds nothing to it. */
static struct error *select_number(struct selection *selection, uint64_t value)
{
	const struct event_entry *event = selection->event;
	scoped(string_list) sharing = { 0 };

	vector_for_each(mask, &event->masks) {
		if (value && value == mask->oprofile_value && !selection->as_libpfm) {
			struct mask_entry as_typed = *mask;

			as_typed.value = value;
			select_mask(selection, &as_typed);
			return NULL;
		}
		if (mask->replaces_code || mask->value != value ||
		    (selection->as_libpfm && mask->libpfm_value != value))
			continue;
		if (!mask->extra) {
			select_mask(selection, mask);
			return NULL;
		}
		if (!selection->as_libpfm)
			string_list_add(&sharing, "%s", mask->name);
	}
	if (sharing.count > 1) {
		autofree char *names = string_list_join(&sharing, ", ");

		return error_set_remedy(error_new("several masks of %s have the value 0x%02" PRIx64,
						  event->name, value),
					"name one: %s", names);
	}
	if (sharing.count) {
		select_name(selection, sharing.items[0]);
	} else if (!value) {
		return NULL; /* it would count nothing, so it only holds the field's place */
	} else if (event->masks_combine && value == all_masks(event)) {
		select_all(selection);
	} else if (event->masks_combine && !(value & ~all_masks(event))) {
		vector_for_each(mask, &event->masks)
			if (mask->value & value && !(mask->value & ~value))
				select_mask(selection, mask);
	} else if (selection->as_libpfm && selection->table->is_x86 && value <= LARGEST_MASK) {
		select_value(selection, value);
		string_list_add(&selection->encoding->mask_names, "0x%02" PRIx64, value);
	} else {
		return unlisted_value(selection, value);
	}
	return NULL;
}

struct error *unknown_mask(const struct event_entry *event, const char *word)
{
	struct error *err = error_new("%s has no unit mask or modifier '%s'", event->name, word);
	scoped(string_list) names = { 0 };

	vector_for_each(mask, &event->masks) {
		names_add(&names, mask->name);
		names_add(&names, mask->aliases);
	}

	autofree char *suggestion = names_suggest(word, &names);

	if (suggestion)
		return error_set_remedy(err, "%s", suggestion);
	return names.count ? error_set_remedy(err, "'xperf help %s' lists its masks", event->name)
			   : err;
}

static struct error *apply_modifier(struct selection *selection, const char *word)
{
	const char *equals = strchr(word, '=');
	autofree char *key = xstrndup(word, strcspn(word, "="));

	/* Some of Intel's formulas give an offcore event another value for its extra register. */
	if (selection->event->config1 && equals && name_is(key, "config1") &&
	    text_to_u64(equals + 1, &selection->encoding->configs[1])) {
		string_list_add(&selection->encoding->mask_names, "%s", word);
		return NULL;
	}
	for (const struct modifier *it = modifiers; it < modifiers + ARRAY_SIZE(modifiers); it++) {
		int shift = __builtin_ctzll(it->field);
		uint64_t most = it->field >> shift;
		uint64_t value = 1;

		if (!name_in_list(key, it->names) ||
		    !name_in_list(it->letter, selection->table->modifiers))
			continue;
		if (equals ? !text_to_u64(equals + 1, &value) || value > most : most > 1)
			return error_new("the modifier %s takes a value from 0 to %" PRIu64, key,
					 most);
		selection->modified |= it->field;
		selection->modifiers = (selection->modifiers & ~it->field) | value << shift;
		return NULL;
	}
	return unknown_mask(selection->event, word);
}

static void name_modifiers(const struct selection *selection)
{
	for (const struct modifier *it = modifiers; it < modifiers + ARRAY_SIZE(modifiers); it++) {
		uint64_t bits = selection->modifiers & it->field;

		if ((selection->modified & it->field) && bits != (selection->extra & it->field))
			string_list_add(&selection->encoding->mask_names, "%s=%" PRIu64, it->letter,
					bits >> __builtin_ctzll(it->field));
	}
}

static struct error *apply_word(struct selection *selection, const char *word)
{
	uint64_t value;

	if (text_to_u64(word, &value))
		return select_number(selection, value);
	return select_name(selection, word) ? NULL : apply_modifier(selection, word);
}

bool native_contradicts(const struct event_entry *event, const struct request *request,
			uint64_t config)
{
	vector_for_each(mask, &event->masks) {
		uint64_t code = mask->replaces_code ? mask->code : event->code;
		uint64_t bits = mask->value << X86_MASK_SHIFT | mask->extra;

		if (name_among(mask->name, &request->words) &&
		    ((config ^ code) & 0xff || (config & bits) != bits))
			return true;
	}
	return false;
}

struct error *native_encode(const struct cpu_table *table, const struct event_entry *event,
			    const struct request *request, struct encoding *encoding)
{
	/* A name that only libpfm4 has means what it does there. */
	bool as_libpfm = request->pmu || !name_is(request->name, event->name);
	struct selection selection = {
		.table = table,
		.event = event,
		.as_libpfm = as_libpfm,
		.encoding = encoding,
		.code = event->code,
		.extra = event->extra,
	};

	encoding->configs[1] = event->config1;
	encoding->counters = event->counters;
	vector_for_each(word, &request->words)
		TRY(apply_word(&selection, *word));
	if (selection.mask_count > 1 && !event->masks_combine)
		return error_set_remedy(
			error_new("these masks of %s cannot be combined", event->name),
			"give the event once for each mask");
	if (!selection.mask_count && event->masks.count)
		TRY(apply_word(&selection, as_libpfm && *event->libpfm_default_mask
						   ? event->libpfm_default_mask
						   : event->default_mask));
	name_modifiers(&selection);

	encoding->name = !request->pmu && name_is(request->name, event->libpfm_name)
				 ? event->libpfm_name
				 : event->name;
	encoding->description = event->description;
	encoding->minimum_count = event->minimum_count;
	encoding->type = PERF_TYPE_RAW;
	encoding->configs[0] = code_bits(table, selection.code) |
			       encoding->unit_mask << X86_MASK_SHIFT |
			       (selection.extra & ~selection.modified) | selection.modifiers;
	if ((event->extra | selection.modified) & X86_MASK)
		encoding->unit_mask = (encoding->configs[0] & X86_MASK) >> X86_MASK_SHIFT;
	return NULL;
}
