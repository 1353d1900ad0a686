/* The home of popt. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "command.h"
#include "xperf/base/buffer.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"

enum {
	HELP_COLUMN = 30
};

/* What popt returns for a row of the command's own table is FIRST_ROW plus its index. */
enum {
	WANTS_HELP = 1,
	WANTS_VERSION,
	FIRST_ROW
};

static const struct poptOption common_options[] = {
	{ "help", 'h', POPT_ARG_NONE, NULL, WANTS_HELP, NULL, NULL },
	{ "usage", '?', POPT_ARG_NONE, NULL, WANTS_HELP, NULL, NULL },
	{ "version", 'v', POPT_ARG_NONE, NULL, WANTS_VERSION, NULL, NULL },
	POPT_TABLEEND,
};

struct option_rows {
	VECTOR(const struct poptOption *) rows;
	VECTOR(struct poptOption) for_popt;
};

static void option_rows_clear(struct option_rows *options)
{
	vector_clear(&options->rows);
	vector_clear(&options->for_popt);
}

static bool is_end(const struct poptOption *row)
{
	return !row->longName && !row->shortName && !row->arg;
}

static void add_row(struct option_rows *options, const struct poptOption *row)
{
	struct poptOption *copy = vector_push(&options->for_popt, *row);

	/* We store the values ourselves: popt leaks one that is given twice. */
	copy->arg = NULL;
	copy->val = FIRST_ROW + (int)options->rows.count;
	vector_push(&options->rows, row);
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
	for (size_t i = 0; i < ARRAY_SIZE(common_options); i++)
		vector_push(&options->for_popt, common_options[i]);
}

static void print_help(const struct command *command, const struct option_rows *options)
{
	printf("%s\n\nUsage: xperf %s [OPTIONS] %s\n%s\n\n", command->example, command->name,
	       command->operands, command->summary);
	vector_for_each(entry, &options->rows) {
		const struct poptOption *row = *entry;

		if (row->argInfo & POPT_ARGFLAG_DOC_HIDDEN)
			continue;

		int width = row->shortName ? printf("  -%c, ", row->shortName) : printf("      ");

		width += printf("--%s%s%s", row->longName, row->argDescrip ? " " : "",
				row->argDescrip ? row->argDescrip : "");
		printf("%*s%s\n", MAX(HELP_COLUMN - width, 2), "", row->descrip);
	}
}

static void store(const struct poptOption *row, char *value, struct arguments *arguments)
{
	if ((row->argInfo & POPT_ARG_MASK) == POPT_ARG_NONE) {
		*(int *)row->arg = 1;
		free(value);
	} else if (row->val == OPTION_REPEATS) {
		vector_push((struct string_list *)row->arg, value);
	} else {
		*(const char **)row->arg = *vector_push(&arguments->storage, value);
	}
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

	flatten(table, &options);
	arguments->as_oprofile = strcmp(argv[0], command->name) != 0;

	unsigned flags =
		POPT_CONTEXT_NO_EXEC | (command->runs_command ? POPT_CONTEXT_POSIXMEHARDER : 0);
	poptContext context = poptGetContext(NULL, argc, argv, options.for_popt.items, flags);
	int code;

	if (!context)
		die_out_of_memory();
	while ((code = poptGetNextOpt(context)) >= FIRST_ROW)
		store(options.rows.items[code - FIRST_ROW], poptGetOptArg(context), arguments);
	if (code == WANTS_HELP)
		print_help(command, &options);
	else if (code == WANTS_VERSION)
		puts("xperf " PACKAGE_VERSION);

	if (code > 0)
		*status = finish_output(stdout, "the output");
	else if (code == -1)
		keep_operands(context, arguments);
	else
		*status = fail_usage(
			command, error_new("%s: %s", poptBadOption(context, POPT_BADOPTION_NOALIAS),
					   poptStrerror(code)));
	poptFreeContext(context);
	return code == -1;
}

void arguments_clear(struct arguments *arguments)
{
	free(take(arguments->operands));
	string_list_clear(&arguments->storage);
}

static struct error *bad_value(const char *option, const char *text)
{
	return error_new("%s cannot be '%s'", option, text);
}

struct error *option_number(const char *option, const char *text, uint64_t least, uint64_t most,
			    uint64_t *value)
{
	if (!text || (text_to_u64(text, value) && *value >= least && *value <= most))
		return NULL;
	return error_set_remedy(bad_value(option, text),
				"give a whole number from %" PRIu64 " to %" PRIu64, least, most);
}

struct error *option_duration(const char *option, const char *text, uint64_t *duration_ns)
{
	if (!text || text_to_duration(text, duration_ns))
		return NULL;
	return error_set_remedy(bad_value(option, text),
				"give seconds, or a time such as 250ms, 10m, 2h or 7d");
}

struct error *option_size(const char *option, const char *text, uint64_t *bytes)
{
	if (!text || text_to_size(text, bytes))
		return NULL;
	return error_set_remedy(bad_value(option, text), "give a size such as 512K or 4M");
}

struct error *option_choice(const char *option, const char *text, const char *const *choices,
			    int *choice)
{
	scoped(buffer) listed = { 0 };

	if (!text)
		return NULL;
	for (int i = 0; choices[i]; i++) {
		if (strcasecmp(text, choices[i]) == 0) {
			*choice = i;
			return NULL;
		}
		buffer_printf(&listed, "%s%s", i ? ", " : "", choices[i]);
	}
	return error_set_remedy(bad_value(option, text), "choose from %s", buffer_text(&listed));
}
