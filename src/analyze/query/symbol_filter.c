#include "xperf/analyze/query/symbol_filter.h"

#include <fnmatch.h>
#include <string.h>

#include "xperf/base/id_map.h"
#include "xperf/base/text.h"

struct symbol_filter {
	struct symbolizer *symbolizer;
	const struct selection *selection;
	struct id_map verdicts; /* by symbol */
};

struct symbol_filter *symbol_filter_new(struct symbolizer *symbolizer,
					const struct selection *selection)
{
	struct symbol_filter filter = { .symbolizer = symbolizer, .selection = selection };

	return xmemdup(&filter, sizeof(filter));
}

void symbol_filter_free(struct symbol_filter *filter)
{
	if (filter)
		id_map_clear(&filter->verdicts);
	free(filter);
}

/* A star elsewhere, or that of operator*, is part of a name. */
static bool is_pattern(const char *name)
{
	return *name == '*' || (text_ends_with(name, "*") && !text_ends_with(name, "operator*"));
}

/* A C++ function answers to its name without the parameters too, and to "f(int,int)". A
 * function's name also stands for its parts, such as "f [OpenMP region 0]". */
static bool is_same_name(const char *shown, const char *name)
{
	if (!*name)
		return false;
	for (; *name; name++, shown++) {
		if (*name != *shown)
			return false;
		if (*name == ',' && name[1] != ' ' && shown[1] == ' ')
			shown++;
	}
	return !*shown || *shown == '(' || text_starts_with(shown, " [");
}

/* Mangled C++, Rust and D are so dense that a pattern would match them by chance. */
static bool matches_raw_patterns(const char *raw)
{
	return !text_starts_with(raw, "_Z") && !text_starts_with(raw, "_R") &&
	       !text_starts_with(raw, "_D");
}

bool symbol_filter_name_means(struct symbol_filter *filter, const char *name, uint32_t symbol)
{
	const char *shown = symbolizer_symbol_name(filter->symbolizer, symbol);
	const char *raw = symbolizer_symbol(filter->symbolizer, symbol)->raw_name;

	return (raw && strcmp(raw, name) == 0) || is_same_name(shown, name) ||
	       (is_pattern(name) &&
		(fnmatch(name, shown, FNM_NOESCAPE) == 0 ||
		 (raw && matches_raw_patterns(raw) && fnmatch(name, raw, FNM_NOESCAPE) == 0)));
}

static bool symbol_is_listed(struct symbol_filter *filter, const struct string_list *names,
			     uint32_t symbol)
{
	vector_for_each(name, names)
		if (symbol_filter_name_means(filter, *name, symbol))
			return true;
	return false;
}

enum {
	SYMBOL_JUDGED = 1,
	SYMBOL_INCLUDED = 2,
	SYMBOL_EXCLUDED = 4
};

static uint64_t judge_symbol(struct symbol_filter *filter, uint32_t symbol)
{
	const struct selection *selection = filter->selection;
	struct id_entry *verdict = id_map_put(&filter->verdicts, symbol);

	if (verdict->number)
		return verdict->number;
	verdict->number = SYMBOL_JUDGED;
	if (selection->function
		    ? symbolizer_symbol_is(filter->symbolizer, symbol, selection->function)
		    : symbol_is_listed(filter, &selection->symbols, symbol))
		verdict->number |= SYMBOL_INCLUDED;
	if (symbol_is_listed(filter, &selection->excluded_symbols, symbol))
		verdict->number |= SYMBOL_EXCLUDED;
	return verdict->number;
}

bool symbol_filter_includes(struct symbol_filter *filter, uint32_t symbol)
{
	return (!filter->selection->symbols.count && !filter->selection->function) ||
	       judge_symbol(filter, symbol) & SYMBOL_INCLUDED;
}

bool symbol_filter_excludes(struct symbol_filter *filter, uint32_t symbol)
{
	return filter->selection->excluded_symbols.count &&
	       judge_symbol(filter, symbol) & SYMBOL_EXCLUDED;
}
