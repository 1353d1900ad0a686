/* Scripts ask this whether operf can be used, so it tries what operf would, timer included. */
#include "common/command.h"
#include "xperf/collect/pmu/negotiate.h"

extern const struct command op_check_perfevents_command;

static struct error *try_cycles(struct string_list *notes)
{
	owned(event_catalog) catalog = NULL;
	scoped(event_list) events = { 0 };
	struct perf_event_attr attrs[EVENT_LIMIT];
	struct kernel_features features;
	struct host_facts host;
	struct negotiation terms = { .host = &host, .features = &features, .sampling = true };

	host_facts_gather(&host);
	kernel_features_probe(&features);
	TRY(event_catalog_new(NULL, &catalog));
	TRY(event_list_parse(catalog, "cycles", GRAMMAR_WITH_COUNT, &events, notes));
	TRY(negotiate_events(&terms, &events, attrs, notes));
	note_add(notes, "perf_event_open works: %s can be sampled", events.items->name);
	return NULL;
}

static int run(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(string_list) notes = { 0 };
	int verbose = 0, status;
	const struct poptOption table[] = {
		{ "verbose", 'v', POPT_ARG_NONE, &verbose, 0,
		  "say what can be sampled, or why nothing can", NULL },
		POPT_TABLEEND,
	};

	if (!arguments_parse(&op_check_perfevents_command, table, argc, argv, &arguments, &status))
		return status;
	if (arguments.operand_count)
		return fail_usage(&op_check_perfevents_command, error_new("it takes no operands"));

	owned(error) err = try_cycles(&notes);

	/* As in OProfile, the status is the errno. */
	status = err ? error_errno(err) ?: EXIT_FAILURE : EXIT_SUCCESS;
	if (!verbose)
		return status;
	print_notes(&notes);
	return err ? fail(take(err), status) : status;
}

const struct command op_check_perfevents_command = {
	.name = "op-check-perfevents",
	.oprofile_name = "op-check-perfevents",
	.summary = "Tell by the exit status whether operf and ocount can be used",
	.operands = "",
	.example = "op-check-perfevents && operf ./app",
	.run = run,
};
