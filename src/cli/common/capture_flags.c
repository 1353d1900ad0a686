#include "capture_flags.h"

#include <inttypes.h>
#include <string.h>

#include "xperf/base/text.h"

void event_options_clear(struct event_options *options)
{
	string_list_clear(&options->events);
	string_list_clear(&options->metrics);
}

static int compare_texts(const void *left, const void *right)
{
	const struct event_spec *a = left;
	const struct event_spec *b = right;

	return strcmp(a->requested, b->requested) ?: strcmp(a->pmu, b->pmu) ?: (int)a->group - (int)b->group;
}

struct error *select_events(const struct event_options *options, enum metric_use use,
			    bool as_oprofile, struct event_list *events,
			    struct metric_list *metrics, struct string_list *notes)
{
	enum event_grammar grammar =
		use == METRIC_SAMPLED ? GRAMMAR_WITH_COUNT : GRAMMAR_WITHOUT_COUNT;
	owned(event_catalog) catalog = NULL;

	if (!options->events.count && !options->metrics.count && !options->files)
		return NULL;
	TRY(event_catalog_open(NULL, options->files, &catalog, notes));
	vector_for_each(text, &options->events)
		TRY(event_list_parse(catalog, *text, grammar, events, notes));
	if (as_oprofile)
		vector_sort(events, compare_texts);
	vector_for_each(text, &options->metrics)
		TRY(metric_list_parse(catalog, *text, use, metrics));
	vector_for_each(metric, metrics)
		if (!formula_input_count(metric->formula))
			return error_set_remedy(
				error_new("the metric '%s' uses no event", metric->definition.name),
				"write events in braces, as in 'faults={page-faults}/{cpu-clock}'");
	return metrics_add_events(catalog, metrics, use, events, notes);
}

void note_encodings(const struct event_list *events, struct string_list *notes)
{
	vector_for_each(event, events)
		note_add(notes,
			 "%s is %s: type %" PRIu32 ", config %#" PRIx64 ", kernel %d, user %d",
			 event->requested, event->name, event->type, event->config,
			 !event->exclude_kernel, !event->exclude_user);
}

void target_options_clear(struct target_options *options)
{
	string_list_clear(&options->processes);
	string_list_clear(&options->threads);
}

static struct error *select_tasks(enum target_kind kind, const struct string_list *lists,
				  struct target *target)
{
	autofree char *text = string_list_join(lists, ",");

	return target_from_pids(kind, text, target);
}

struct error *select_target(const struct target_options *options, bool has_command,
			    struct target *target)
{
	const struct {
		bool given;
		const char *name;
	} choices[] = {
		{ options->processes.count > 0, "-p" },	 { options->threads.count > 0, "-r" },
		{ options->system_wide, "-s" },		 { options->cpus != NULL, "-C" },
		{ options->cgroup != NULL, "--cgroup" }, { has_command, "a command" },
	};
	const char *chosen = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		if (choices[i].given && chosen)
			return error_set_remedy(
				error_new("%s and %s cannot be used together", chosen,
					  choices[i].name),
				"give one target; to watch a running one for a set time, use "
				"'record --duration 10' or 'count -i 10000:1'");
		if (choices[i].given)
			chosen = choices[i].name;
	}
	if (!chosen)
		return error_set_remedy(error_new("there is nothing to measure"),
					"give a command to run, -p PID for a running process, or "
					"-s for the whole machine");
	if (options->processes.count)
		return select_tasks(TARGET_PROCESSES, &options->processes, target);
	if (options->threads.count)
		return select_tasks(TARGET_THREADS, &options->threads, target);
	if (options->cgroup)
		return target_from_cgroup(options->cgroup, target);
	return has_command ? NULL : target_from_cpus(options->cpus, target);
}

char *describe_subject(const struct target_options *options, bool with_descendants,
		       const struct target *target, const char *const *command)
{
	if (command)
		return text_command_line(command);
	if (target->kind == TARGET_CGROUP)
		return xasprintf("cgroup %s", options->cgroup);
	if (target->kind == TARGET_CPUS)
		return xstrdup("the whole machine");

	autofree char *pids = string_list_join(&options->processes, ",");
	bool are_several = target->pids.count > 1 && !with_descendants;

	return xasprintf("%s %s%s", are_several ? "processes" : "process", pids,
			 with_descendants ? " and descendants" : "");
}
