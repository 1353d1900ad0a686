/* The home of popt. */
#include <stdio.h>
#include <string.h>

#include "command.h"
#include "usage.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"

/* What popt returns for a row of the command's own table is FIRST_ROW plus its index. */
enum {
	WANTS_HELP = 1,
	WANTS_ALL_HELP,
	WANTS_USAGE,
	WANTS_LIST,
	WANTS_VERSION,
	FIRST_ROW
};

static const struct poptOption common_options[] = {
	{ "help", 'h', POPT_ARG_NONE, NULL, WANTS_HELP, NULL, NULL },
	{ NULL, '?', POPT_ARG_NONE, NULL, WANTS_HELP, NULL, NULL },
	{ "help-all", 0, POPT_ARG_NONE, NULL, WANTS_ALL_HELP, NULL, NULL },
	{ "usage", 0, POPT_ARG_NONE, NULL, WANTS_USAGE, NULL, NULL },
	{ "list-options", 0, POPT_ARG_NONE, NULL, WANTS_LIST, NULL, NULL },
	{ "version", 'v', POPT_ARG_NONE, NULL, WANTS_VERSION, NULL, NULL },
};

struct option_rows {
	VECTOR(const struct poptOption *) rows;
	VECTOR(struct poptOption) for_popt;
	size_t unabbreviated; /* how many of for_popt */
	struct string_list abbreviations;
};

static void option_rows_clear(struct option_rows *options)
{
	vector_clear(&options->rows);
	vector_clear(&options->for_popt);
	string_list_clear(&options->abbreviations);
}

static bool is_end(const struct poptOption *row)
{
	return !row->longName && !row->shortName && !row->arg;
}

static const char *const *choices_in(const struct poptOption *row)
{
	return row->argInfo == POPT_ARG_ARGV ? row->arg : NULL;
}

static void add_row(struct option_rows *options, const struct poptOption *row)
{
	if (choices_in(row))
		return;

	struct poptOption *copy = vector_push(&options->for_popt, *row);

	/* We store the values ourselves: popt leaks one that is given twice. */
	copy->arg = NULL;
	copy->val = FIRST_ROW + (int)options->rows.count;
	vector_push(&options->rows, row);
	/* OProfile gave -o another long name in each tool. */
	if (row->shortName == 'o')
		vector_push(&options->for_popt,
			    { .longName = "output",
			      .argInfo = row->argInfo,
			      .val = FIRST_ROW + (int)options->rows.count - 1 });
}

static void flatten(const struct poptOption *table, struct option_rows *options)
{
	for (const struct poptOption *row = table; !is_end(row); row++) {
		if ((row->argInfo & POPT_ARG_MASK) != POPT_ARG_INCLUDE_TABLE) {
			add_row(options, row);
			continue;
		}
		for (const struct poptOption *inner = row->arg; !is_end(inner); inner++)
			add_row(options, inner);
	}
}

static bool is_listed(const char *const *names, const char *name)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

/* The long options that `prefix` could stand for. */
static void find_completions(const struct command *command, const struct option_rows *options,
			     const char *prefix, struct string_list *names)
{
	for (int pass = 0; pass < 2 && !names->count; pass++) {
		for (size_t i = 0; i < options->unabbreviated; i++) {
			const char *name = options->for_popt.items[i].longName;

			if (name && text_starts_with(name, prefix) &&
			    (pass || is_listed(command->abbreviated_first, name)))
				string_list_add(names, "--%s", name);
		}
	}
}

/* popt knows no abbreviations, so each gets a row of its own, behind the full names. */
static void add_abbreviations(const struct command *command, struct option_rows *options)
{
	for (size_t i = 0; i < options->unabbreviated; i++) {
		struct poptOption row = options->for_popt.items[i];
		const char *name = row.longName;

		row.shortName = 0;
		for (size_t length = 1; name && length < strlen(name); length++) {
			scoped(string_list) names = { 0 };

			row.longName =
				*vector_push(&options->abbreviations, xstrndup(name, length));
			find_completions(command, options, row.longName, &names);
			if (names.count == 1 && strcmp(names.items[0] + 2, name) == 0)
				vector_push(&options->for_popt, row);
		}
	}
}

static void gather_rows(const struct command *command, const struct poptOption *table,
			struct option_rows *options)
{
	flatten(table, options);
	for (size_t i = 0; i < ARRAY_SIZE(common_options); i++)
		vector_push(&options->for_popt, common_options[i]);
	if (command->runs_command)
		vector_push(&options->for_popt, { .shortName = 'u', .val = WANTS_USAGE });
	options->unabbreviated = options->for_popt.count;
	if (command->abbreviated_first)
		add_abbreviations(command, options);
	vector_push(&options->for_popt, POPT_TABLEEND);
}

static struct error *suggest_equivalent(const struct command *command, const char *word,
					struct error *err)
{
	static const struct {
		const char *command;
		const char *habit;
		const char *remedy;
	} equivalents[] = {
		{ "record", "--call-graph", "-g records whole stacks, and --unwind chooses how" },
		{ "record", "-o", "a profile is a directory; choose it with -d DIR" },
		{ "report", "--children", "use --inclusive" },
		{ "report", "--no-children", "use -l" },
		{ "report", "--stdio", "leave it out: reports are always text" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(equivalents); i++)
		if (strcmp(command->name, equivalents[i].command) == 0 &&
		    text_starts_with(word, equivalents[i].habit))
			error_set_remedy(err, "%s", equivalents[i].remedy);
	return err;
}

static struct error *explain_bad_option(const struct command *command,
					const struct option_rows *options, const char *word,
					int code)
{
	scoped(string_list) names = { 0 };

	if (code == POPT_ERROR_BADOPT && command->abbreviated_first &&
	    text_starts_with(word, "--")) {
		autofree char *prefix = xstrndup(word + 2, strcspn(word + 2, "="));

		find_completions(command, options, prefix, &names);
	}
	if (!names.count)
		return suggest_equivalent(command, word,
					  error_new("%s: %s", word, poptStrerror(code)));

	autofree char *listed = string_list_join(&names, ", ");

	return error_set_remedy(error_new("%s: ambiguous option", word), "choose from %s", listed);
}

static void list_options(const struct command *command, const struct option_rows *options)
{
	vector_for_each(row, &options->rows)
		usage_list_option(*row, choices_in(*row + 1), false, stdout);
	for (size_t i = options->rows.count; i < options->unabbreviated; i++)
		usage_list_option(&options->for_popt.items[i], NULL, true, stdout);
	printf("operands %s\n", command->operands);
}

/* Returns the exit status. */
static int answer(const struct command *command, const struct option_rows *options, int wanted)
{
	/* operf and ocount treat a call for help as bad usage. */
	bool is_failure = oprofile_tool() && command->runs_command && wanted != WANTS_VERSION &&
			  wanted != WANTS_LIST;
	FILE *out = is_failure ? stderr : stdout;

	if (wanted == WANTS_VERSION)
		usage_print_version(out);
	else if (wanted == WANTS_LIST)
		list_options(command, options);
	else if (wanted == WANTS_USAGE)
		usage_print_synopsis(command, options->rows.items, options->rows.count, out);
	else
		usage_print_help(command, options->rows.items, options->rows.count,
				 wanted == WANTS_ALL_HELP, out);
	return is_failure ? EXIT_FAILURE : finish_output(stdout, "the output");
}

static void store(const struct poptOption *row, char *value, struct arguments *arguments)
{
	if ((row->argInfo & POPT_ARG_MASK) == POPT_ARG_NONE) {
		*(int *)row->arg = 1;
		free(value);
	} else if (row->val == OPTION_REPEATS || row->val == OPTION_MAY_STAND_ALONE) {
		vector_push((struct string_list *)row->arg, value);
	} else {
		*(const char **)row->arg = *vector_push(&arguments->storage, value);
	}
}

static bool begins_with_choice(const char *list, const char *const *choices)
{
	scoped(string_list) items = { 0 };

	text_split_list(list, ',', &items);
	while (*choices && strcasecmp(*choices, items.items[0]) != 0)
		choices++;
	return *choices;
}

/* The value of the option that popt has just found. The caller frees it. */
static char *take_value(poptContext context, const struct poptOption *row, bool as_oprofile)
{
	autofree char *value = poptGetOptArg(context);

	if (row->val != OPTION_MAY_STAND_ALONE || begins_with_choice(value, choices_in(row + 1)))
		return take(value);

	/* Despite its name, this gives the last word that was read. */
	bool is_own_word = strcmp(poptBadOption(context, POPT_BADOPTION_NOALIAS), value) == 0;

	/* OProfile's tools refuse a wrong value, so for them only a path is taken for the command.
	 */
	if (!is_own_word || (as_oprofile && !strchr(value, '/')))
		return take(value);
	poptStuffArgs(context, (const char *[]){ value, NULL });
	return xstrdup("all");
}

static void keep_operands(poptContext context, struct arguments *arguments)
{
	const char **operands = poptGetArgs(context);

	while (operands && operands[arguments->operand_count])
		arguments->operand_count++;
	arguments->operands = xcalloc(arguments->operand_count + 1, sizeof(*operands));
	for (size_t i = 0; operands && operands[i]; i++)
		arguments->operands[i] = *vector_push(&arguments->storage, xstrdup(operands[i]));
}

bool arguments_parse(const struct command *command, const struct poptOption *table, int argc,
		     const char **argv, struct arguments *arguments, int *status)
{
	scoped(option_rows) options = { 0 };

	gather_rows(command, table, &options);
	arguments->as_oprofile =
		command->oprofile_name && strcmp(argv[0], command->oprofile_name) == 0;

	unsigned flags =
		POPT_CONTEXT_NO_EXEC | (command->runs_command ? POPT_CONTEXT_POSIXMEHARDER : 0);
	poptContext context = poptGetContext(NULL, argc, argv, options.for_popt.items, flags);
	int code;

	if (!context)
		die_out_of_memory();
	while ((code = poptGetNextOpt(context)) >= FIRST_ROW) {
		const struct poptOption *row = options.rows.items[code - FIRST_ROW];

		store(row, take_value(context, row, arguments->as_oprofile), arguments);
	}
	if (code > 0) {
		*status = answer(command, &options, code);
	} else if (code == -1) {
		keep_operands(context, arguments);
	} else {
		const char *word = poptBadOption(context, POPT_BADOPTION_NOALIAS);

		*status = fail_usage(command, explain_bad_option(command, &options, word, code));
	}
	poptFreeContext(context);
	return code == -1;
}

void arguments_clear(struct arguments *arguments)
{
	free(take(arguments->operands));
	string_list_clear(&arguments->storage);
}
