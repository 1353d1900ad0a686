#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/capture_flags.h"
#include "common/command.h"
#include "common/operf.h"
#include "common/option_values.h"
#include "xperf/base/string_pool.h"
#include "xperf/base/text.h"
#include "xperf/events/availability.h"
#include "xperf/events/tracepoint.h"
#include "xperf/oprofile/help_xml.h"
#include "xperf/present/export/help_json.h"
#include "xperf/present/text/help_entries.h"
#include "xperf/present/text/help_text.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_XML
};

struct help_options {
	const char *cpu_type;
	const char *event_files;
	const char *format_name;
	const char *callgraph_text;
	const char *session_dir; /* ignored */
	struct string_list encode;
	int all;
	int metrics;
	int presets;
	int tracepoints;
	int get_cpu_type;
	int get_default_event;
	int check_events;
	int ignore_count;
	int unit_mask;
	int extra_mask;
	int xml;

	int format;
	uint64_t callgraph;
	struct arguments arguments;
};

extern const struct command help_command;

static const char *const formats[] = { "text", "json", "xml", NULL };

static void help_options_clear(struct help_options *options)
{
	string_list_clear(&options->encode);
	arguments_clear(&options->arguments);
}

static bool read_options(int argc, const char **argv, struct help_options *options, int *status)
{
	const struct poptOption table[] = {
		{ "cpu-type", 'c', POPT_ARG_STRING, &options->cpu_type, 0,
		  "another CPU, such as zen4 or GenuineIntel-6-8F", "TYPE" },
		EVENT_FILES_OPTION(&options->event_files),
		{ "all", 0, POPT_ARG_NONE, &options->all, 0,
		  "on a terminal too, list what cannot be opened", NULL },
		{ "metrics", 0, POPT_ARG_NONE, &options->metrics, 0,
		  "list or search the metrics and their formulas", NULL },
		{ "presets", 0, POPT_ARG_NONE, &options->presets, 0,
		  "list the PAPI presets and their events", NULL },
		{ "tracepoints", 0, POPT_ARG_NONE, &options->tracepoints, 0,
		  "list or search the kernel's tracepoints", NULL },
		{ "encode", 0, POPT_ARG_STRING, &options->encode, OPTION_REPEATS,
		  "show what the kernel is asked for", "SPEC" },
		{ "format", 0, POPT_ARG_STRING, &options->format_name, 0, "text, json or xml",
		  "FORMAT" },
		OPTION_CHOICES(formats),
		{ "xml", 'X', POPT_ARG_NONE, &options->xml, 0, "the same as --format=xml", NULL },
		{ "get-cpu-type", 'r', POPT_ARG_NONE, &options->get_cpu_type, 0,
		  "print the CPU's name", NULL },
		{ "get-default-event", 'd', POPT_ARG_NONE, &options->get_default_event, 0,
		  "print the cycle event as a full specification", NULL },
		{ "check-events", 'e', POPT_ARG_NONE, &options->check_events, 0,
		  "check the events given, and print a counter for each", NULL },
		{ "unit-mask", 'u', POPT_ARG_NONE, &options->unit_mask, 0,
		  "print the event's default unit mask", NULL },
		{ "extra-mask", 'E', POPT_ARG_NONE, &options->extra_mask, 0,
		  "print the config bits of the event's mask", NULL },
		{ "ignore-count", 'i', POPT_ARG_NONE, &options->ignore_count, 0,
		  "a number after the name is the mask, not the count", NULL },
		{ "callgraph", 0, POPT_ARG_STRING, &options->callgraph_text, 0,
		  "unless 0, check counts as for recording stacks", "DEPTH" },
		{ "session-dir", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN,
		  &options->session_dir, 0, NULL, NULL },
		POPT_TABLEEND,
	};

	return arguments_parse(&help_command, table, argc, argv, &options->arguments, status);
}

static struct error *check_options(struct help_options *options)
{
	int takes_events = options->check_events + options->unit_mask + options->extra_mask;
	int has_json = options->presets + options->metrics + (options->encode.count > 0);
	int actions = takes_events + has_json + options->get_cpu_type + options->get_default_event;
	size_t operands = options->arguments.operand_count;

	options->format = options->xml ? FORMAT_XML : FORMAT_TEXT;
	TRY(option_choice("--format", options->format_name, formats, &options->format));
	TRY(option_number("--callgraph", options->callgraph_text, 0, UINT32_MAX,
			  &options->callgraph));
	if (actions > 1)
		return error_new(
			"give only one of --presets, --metrics, --encode, -r, -d, -e, -u and -E");
	if (actions && options->tracepoints)
		return error_new("--tracepoints goes only with words to search for, and --format");
	if (actions && options->format != FORMAT_TEXT &&
	    !(has_json && options->format == FORMAT_JSON))
		return error_new("this answer has no %s form", formats[options->format]);
	if (takes_events && !operands)
		return error_new("name an event");
	if (actions && !options->check_events && !options->metrics &&
	    operands > (size_t)takes_events)
		return error_new("'%s' is one word too many",
				 options->arguments.operands[takes_events]);
	return NULL;
}

static struct error *parse_events(struct event_catalog *catalog, const struct help_options *options,
				  const char *const *texts, size_t count, struct event_list *events)
{
	scoped(string_list) notes = { 0 };

	for (size_t i = 0; i < count; i++)
		TRY(event_list_parse(catalog, texts[i],
				     options->ignore_count ? GRAMMAR_WITHOUT_COUNT
							   : GRAMMAR_WITH_COUNT,
				     events, &notes));
	vector_for_each(event, events) {
		uint64_t advised = event->minimum_count * OPERF_CALLGRAPH_FACTOR;

		if (options->callgraph && event->period && event->period < advised)
			note_add(&notes,
				 "%s: with call graphs the advised minimum count is %" PRIu64,
				 event->name, advised);
	}
	print_notes(&notes);
	return NULL;
}

/* Events tied to certain counters choose first. The kernel makes the real choice. */
static void print_counters(const struct event_list *events, unsigned counter_count)
{
	uint32_t all = counter_count && counter_count < 32 ? (1U << counter_count) - 1 : UINT32_MAX;
	int chosen[EVENT_LIMIT] = { 0 };
	uint32_t taken = 0;
	bool shared = false;

	for (int choices = 1; choices <= 32; choices++) {
		for (size_t i = 0; i < events->count; i++) {
			uint32_t allowed = events->items[i].counters ?: all;

			if (__builtin_popcount(allowed) != choices)
				continue;
			chosen[i] = __builtin_ctz((allowed & ~taken) ?: allowed);
			if (events->items[i].type == PERF_TYPE_SOFTWARE ||
			    events->items[i].type == PERF_TYPE_TRACEPOINT)
				continue;
			shared |= !(allowed & ~taken);
			taken |= 1U << chosen[i];
		}
	}
	for (size_t i = 0; i < events->count; i++)
		printf("%d ", chosen[i]);
	putchar('\n');
	if (shared)
		print_note(
			"these events cannot all have a counter at once, so they will take turns");
}

static void print_mask_fact(struct event_catalog *catalog, const struct help_options *options,
			    const struct event_spec *event)
{
	scoped(event_listing) listing = { 0 };

	event_listing_gather(catalog, &listing);

	const struct event_entry *entry = event_listing_find(&listing, event->name);
	autofree char *standard = entry ? help_default_mask(entry, false) : xstrdup("0");

	if (options->unit_mask)
		puts(standard);
	else
		printf("%" PRIu64 "\n", event->type == PERF_TYPE_RAW && event->config > 0xff
						? event->config & UINT32_C(0xffffff00)
						: 0);
}

static struct error *answer_about_events(struct event_catalog *catalog,
					 const struct help_options *options)
{
	scoped(event_list) events = { 0 };

	TRY(parse_events(catalog, options, (const char *const *)options->encode.items,
			 options->encode.count, &events));
	TRY(parse_events(catalog, options, options->arguments.operands,
			 options->arguments.operand_count, &events));
	if (options->encode.count)
		(options->format == FORMAT_JSON ? render_encodings_json
						: render_encodings_text)(stdout, &events);
	else if (options->check_events)
		print_counters(&events, event_catalog_cpu(catalog).counter_count);
	else
		vector_for_each(event, &events)
			print_mask_fact(catalog, options, event);
	return NULL;
}

static bool name_matches(const char *word, const char *name)
{
	return strpbrk(word, "*?[") ? fnmatch(word, name, FNM_CASEFOLD) == 0
				    : strcasestr(name, word) != NULL;
}

static bool event_matches(const struct event_entry *event, const char *word)
{
	vector_for_each(mask, &event->masks)
		if (name_matches(word, mask->name) || name_matches(word, mask->aliases))
			return true;
	if (event->source == SOURCE_TRACEPOINT)
		return name_matches(word, event->name);
	return name_matches(word, event->name) || name_matches(word, event->libpfm_name) ||
	       name_matches(word, event->aliases) || strcasestr(event->description, word);
}

/* Events that match every word. */
static void choose_rows(const struct event_listing *listing, const struct arguments *arguments,
			struct help_page *page)
{
	vector_for_each(event, listing) {
		bool wanted = true;

		for (size_t i = 0; i < arguments->operand_count; i++)
			wanted = wanted && event_matches(event, arguments->operands[i]);
		if (wanted)
			vector_push(&page->rows, { .event = event });
	}
}

/* A word that no listed event holds may still be a preset, a full specification or a slip. */
static struct error *choose_by_meaning(struct event_catalog *catalog,
				       const struct event_listing *listing,
				       const struct arguments *arguments, struct help_page *page)
{
	autofree char *words = text_command_line(arguments->operands);
	scoped(event_list) events = { 0 };
	scoped(string_list) notes = { 0 };
	owned(error) why = arguments->operand_count > 1
				   ? NULL
				   : event_list_parse(catalog, arguments->operands[0],
						      GRAMMAR_WITH_COUNT, &events, &notes);
	const struct event_entry *event =
		events.count ? event_listing_find(listing, events.items->name) : NULL;

	if (event && !why) {
		vector_push(&page->rows, { .event = event });
		return NULL;
	}

	struct error *err = error_new("no command or event matches %s", words);

	if (why && *error_cause(why))
		error_set_cause(err, "%s", error_cause(why));
	return error_set_remedy(
		err, "%s",
		why && *error_remedy(why)
			? error_remedy(why)
			: "'xperf help' lists the events, 'xperf --help' the commands");
}

static struct error *choose_tracepoints(struct event_catalog *catalog,
					struct event_listing *listing,
					const struct arguments *arguments, struct help_page *page)
{
	owned(error) why = event_listing_add_tracepoints(catalog, listing);

	if (why)
		return error_set_remedy(error_set_cause(error_new("cannot list tracepoints"), "%s",
							error_message(why)),
					"%s", error_remedy(why));
	choose_rows(listing, arguments, page);
	if (page->rows.count || !arguments->operand_count)
		return NULL;
	if (strchr(arguments->operands[0], ':'))
		return choose_by_meaning(catalog, listing, arguments, page);

	autofree char *words = text_command_line(arguments->operands);

	return error_set_remedy(error_new("no tracepoint matches %s", words),
				"'xperf help --tracepoints' lists them all");
}

static struct error *choose_events(struct event_catalog *catalog, struct event_listing *listing,
				   const struct arguments *arguments, struct help_page *page)
{
	event_listing_gather(catalog, listing);
	choose_rows(listing, arguments, page);
	if (page->rows.count)
		return NULL;

	owned(error) no_event = choose_by_meaning(catalog, listing, arguments, page);

	/* A colon shows that the word may be about tracepoints. */
	if (!no_event || !strchr(arguments->operands[0], ':'))
		return take(no_event);

	owned(error) no_tracepoint = choose_tracepoints(catalog, listing, arguments, page);

	return no_tracepoint ? take(no_event) : NULL;
}

/* What ophelp makes of one word. */
static struct error *print_code(struct event_catalog *catalog, const struct help_options *options)
{
	scoped(event_listing) listing = { 0 };
	scoped(event_list) events = { 0 };

	event_listing_gather(catalog, &listing);

	const struct event_entry *entry =
		event_listing_find(&listing, options->arguments.operands[0]);

	if (!entry || entry->source != SOURCE_NATIVE) {
		TRY(parse_events(catalog, options, options->arguments.operands, 1, &events));
		entry = event_listing_find(&listing, events.items->name);
	}
	printf("%" PRIu64 "\n", entry ? entry->code : events.items->config);
	return NULL;
}

static void probe_rows(struct event_catalog *catalog, struct help_page *page,
		       struct string_pool *reasons)
{
	struct host_facts host;
	/* Trying a tracepoint takes tens of milliseconds, so one answers for all of its kind. */
	const struct help_row *tried[2] = { NULL };

	host_facts_gather(&host);
	vector_for_each(row, &page->rows) {
		autofree char *reason = NULL;

		if (row->event->source == SOURCE_TRACEPOINT) {
			const struct help_row **first =
				&tried[tracepoint_is_system_call(row->event->name)];

			if (*first) {
				row->unavailable = (*first)->unavailable;
				row->reason = (*first)->reason;
				continue;
			}
			*first = row;
		}
		row->unavailable = !event_is_available(catalog, row->event, &host, &reason);
		row->reason = string_pool_keep(reasons, reason);
	}
}

static struct error *list_events(struct event_catalog *catalog, const struct help_options *options)
{
	static void (*const printers[])(FILE *, const struct help_page *) = {
		[FORMAT_TEXT] = render_help_text,
		[FORMAT_JSON] = render_help_json,
		[FORMAT_XML] = render_help_xml,
	};
	scoped(event_listing) listing = { 0 };
	scoped(string_pool) reasons = { 0 };
	struct help_page page = { .cpu = event_catalog_cpu(catalog),
				  .program = options->arguments.as_oprofile ? "oprofile" : "xperf",
				  .marks_combinable_masks = !options->arguments.as_oprofile,
				  .whole = !options->arguments.operand_count &&
					   !options->tracepoints };

	page.mentions_tracepoints = page.cpu.is_this_machine && !options->arguments.as_oprofile;
	page.tells_of_old_libpfm = page.cpu.lacks_full_list && !options->arguments.as_oprofile;
	page.sums_up_unavailable =
		page.whole && page.mentions_tracepoints && !options->all && isatty(STDOUT_FILENO);
	TRY((options->tracepoints ? choose_tracepoints
				  : choose_events)(catalog, &listing, &options->arguments, &page));
	if (page.cpu.is_this_machine)
		probe_rows(catalog, &page, &reasons);
	printers[options->format](stdout, &page);
	vector_clear(&page.rows);
	return NULL;
}

static void print_title(struct event_catalog *catalog)
{
	autofree char *title = text_printable(event_catalog_cpu(catalog).title);

	puts(title);
}

static bool metric_matches(const struct metric_definition *metric,
			   const struct arguments *arguments)
{
	for (size_t i = 0; i < arguments->operand_count; i++) {
		const char *word = arguments->operands[i];

		if (!name_matches(word, metric->name) && !name_matches(word, metric->set) &&
		    !strcasestr(metric->description, word))
			return false;
	}
	return true;
}

static struct error *list_metrics(struct event_catalog *catalog, const struct help_options *options)
{
	struct cpu_summary cpu = event_catalog_cpu(catalog);
	scoped(metric_listing) metrics = { 0 };

	metric_listing_gather(catalog, &metrics);
	vector_keep_if(entry, &metrics, metric_matches(&entry->definition, &options->arguments));
	if (!metrics.count) {
		autofree char *words = text_command_line(options->arguments.operands);

		return error_set_remedy(error_new("no metric of this CPU matches %s", words),
					"'xperf help --metrics' lists them all");
	}
	(options->format == FORMAT_JSON ? render_metrics_json : render_metrics_text)(stdout, &cpu,
										     &metrics);
	return NULL;
}

static struct error *answer(struct event_catalog *catalog, const struct help_options *options)
{
	if (options->encode.count || options->check_events || options->unit_mask ||
	    options->extra_mask)
		return answer_about_events(catalog, options);
	if (options->metrics)
		return list_metrics(catalog, options);
	if (options->presets)
		(options->format == FORMAT_JSON ? render_presets_json
						: render_presets_text)(stdout, catalog);
	else if (options->get_cpu_type)
		print_title(catalog);
	else if (options->get_default_event)
		printf("%s:%d:0:1:1\n", event_catalog_cpu(catalog).cycles, OPERF_DEFAULT_COUNT);
	else if (options->arguments.as_oprofile && options->arguments.operand_count == 1 &&
		 !options->tracepoints && options->format == FORMAT_TEXT)
		return print_code(catalog, options);
	else
		return list_events(catalog, options);
	return NULL;
}

/* OProfile's names for x86 CPUs that have no table of ours. */
static const char *translate_cpu_type(const char *type)
{
	static const char *const pmus[][2] = {
		{ "i386/p4", "netburst" },
		{ "i386/core_2", "core" },
		{ "i386/atom", "atom" },
		{ "i386/nehalem", "nhm" },
		{ "i386/westmere", "wsm" },
		{ "i386/sandybridge", "snb" },
		{ "i386/ivybridge", "ivb" },
		{ "i386/haswell", "hsw" },
		{ "i386/broadwell", "bdw" },
		{ "i386/silvermont", "slm" },
		{ "i386/goldmont", "glm" },
		{ "i386/knightslanding", "knl" },
		{ "i386/athlon", "amd64_k7" },
		{ "x86-64/family10", "amd64_fam10h_barcelona" },
		{ "x86-64/family11h", "amd64_fam11h_turion" },
		{ "x86-64/family12h", "amd64_fam12h_llano" },
		{ "x86-64/family14h", "amd64_fam14h_bobcat" },
		{ "x86-64/family15h", "amd64_fam15h_interlagos" },
	};

	for (size_t i = 0; type && i < ARRAY_SIZE(pmus); i++)
		if (strcasecmp(type, pmus[i][0]) == 0)
			return pmus[i][1];
	return type;
}

static int run(int argc, const char **argv)
{
	scoped(help_options) options = { 0 };
	owned(event_catalog) catalog = NULL;
	scoped(string_list) notes = { 0 };
	int status;

	if (!read_options(argc, argv, &options, &status))
		return status;

	struct error *err = check_options(&options)
				    ?: event_catalog_open(translate_cpu_type(options.cpu_type),
							  options.event_files, &catalog, &notes);

	if (err)
		return fail_usage(&help_command, err);
	print_notes(&notes);
	err = answer(catalog, &options);
	return err ? fail(err, EXIT_FAILURE) : finish_output(stdout, "the output");
}

const struct command help_command = {
	.name = "help",
	.oprofile_name = "ophelp",
	.summary = "List this CPU's events, search them, or explain a command",
	.operands = "[COMMAND | WORD... | EVENT...]",
	.example = "xperf help cache\nxperf help --cpu-type skylake --encode l2_rqsts:1000000:miss",
	.run = run,
};
