#include "xperf/analyze/query/dimension.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "tasks.h"
#include "xperf/analyze/query/analysis.h"
#include "xperf/base/id_map.h"
#include "xperf/profile/model/waits.h"

static const char *application_of(const struct query *query, const struct context *context)
{
	return symbolizer_image_name(query->symbolizer, context->application);
}

static uint32_t cpu_of(const struct query *query, const struct context *context)
{
	(void)query;
	return context->cpu;
}

static uint32_t pid_of(const struct query *query, const struct context *context)
{
	(void)query;
	return context->pid;
}

static uint32_t tid_of(const struct query *query, const struct context *context)
{
	(void)query;
	return context->tid;
}

static const char *thread_name_of(const struct query *query, const struct context *context)
{
	(void)query;
	return context->thread_name;
}

static uint32_t rank_of(const struct query *query, const struct context *context)
{
	return recording_rank(context_recording(query, context));
}

/* Where every sample is of a running thread, that goes without saying unless it is asked. */
static const char *state_of(const struct query *query, const struct context *context)
{
	bool is_worth_saying =
		query->summary->has_wall_time || query->options->by == DIMENSION(STATE);

	return profile_label_value(query->profile, context->labels, LABEL_STATE)
		       ?: (is_worth_saying ? STATE_RUNNING : "");
}

static const char *waits_on_of(const struct query *query, const struct context *context)
{
	return profile_label_value(query->profile, context->labels, LABEL_WAITS_ON) ?: "";
}

static const char *woken_by_of(const struct query *query, const struct context *context)
{
	return profile_label_value(query->profile, context->labels, LABEL_WOKEN_BY) ?: "";
}

/* Ranks are counted from the recordings, since one may have no selected sample at all. */
static struct error *count_ranks(const struct query *query, size_t *count)
{
	scoped(id_map) ranks = { 0 };
	uint64_t expected = 0;

	vector_for_each(recording, &query->profile->description.recordings) {
		if (!*recording->job)
			return error_set_remedy(
				error_new("--by=rank needs the ranks of a parallel job, and "
					  "this is not one: %.100s",
					  recording->command),
				"record under the launcher: mpirun -np 4 xperf record PROGRAM");
		if (dimension_admits_rank(query, recording))
			id_map_put(&ranks, recording->rank);
		expected = MAX(expected, recording->rank_count);
	}
	*count = ranks.entries.count;
	if (*count < expected)
		note_add(query->notes,
			 "the least, mean and greatest are of %zu of the job's %" PRIu64 " ranks",
			 *count, expected);
	return NULL;
}

/* A selection is tested in this order. Events and applications are selected by rules of their own,
 * in event_filter.c and image_filter.c, so they have no tag. Nor have states, which --state
 * selects. */
const struct dimension dimensions[] = {
	[DIMENSION_EVENT] = {
		.name = "event",
	},
	[DIMENSION_APPLICATION] = {
		.name = "application",
		.text_of = application_of,
		.text_field = "application",
	},
	[DIMENSION_CPU] = {
		.name = "CPU",
		.plural = "CPUs",
		.id_of = cpu_of,
		.merged_by = MERGE_CPUS,
		.tag = "cpu",
		.why_absent = "CPUs were not kept apart",
		.remedy = "record with -c",
		.id_field = "cpu",
		.column_heading = "Samples on CPU",
	},
	[DIMENSION_PROCESS] = {
		.name = "process",
		.plural = "processes",
		.id_of = pid_of,
		.is_task = true,
		.merged_by = MERGE_PROCESSES,
		.tag = "tgid",
		.why_absent = "threads were not kept apart",
		.remedy = "record with -t",
		.id_field = "pid",
		.layout = LAYOUT_SECTIONS,
		.title_field = "command",
		.section_heading = "Process",
		.column_heading = "Processes with a thread group ID of",
	},
	[DIMENSION_THREAD] = {
		.name = "thread",
		.plural = "threads",
		.id_of = tid_of,
		.text_of = thread_name_of,
		.is_task = true,
		.merged_by = MERGE_THREADS | MERGE_PROCESSES,
		.tag = "tid",
		.why_absent = "threads were not kept apart",
		.remedy = "record with -t",
		.id_field = "tid",
		.text_field = "thread",
		.layout = LAYOUT_SECTIONS,
		.section_heading = "Thread",
		.column_heading = "Processes with a thread ID of",
	},
	[DIMENSION_RANK] = {
		.name = "rank",
		.plural = "ranks",
		.id_of = rank_of,
		.tag = "rank",
		.why_absent = "the profile is not of a parallel job",
		.id_field = "rank",
		.layout = LAYOUT_SPREAD,
		.count_values = count_ranks,
	},
	[DIMENSION_STATE] = {
		.name = "state",
		.text_of = state_of,
		.why_absent = "only running threads were sampled",
		.remedy = "record with --wall",
		.text_field = LABEL_STATE,
		.layout = LAYOUT_SECTIONS,
		.detail_count = 2,
		.section_heading = "State",
	},
	{
		.name = "object of a wait",
		.text_of = waits_on_of,
		.text_field = LABEL_WAITS_ON,
		.detail_heading = " on ",
	},
	{
		.name = "waker",
		.text_of = woken_by_of,
		.text_field = LABEL_WOKEN_BY,
		.detail_heading = ", woken by ",
	},
};

const size_t dimension_count = ARRAY_SIZE(dimensions);

_Static_assert(ARRAY_SIZE(dimensions) <= DIMENSION_LIMIT, "raise DIMENSION_LIMIT");

struct dimension_value dimension_value(const struct dimension *dimension, const struct query *query,
				       const struct context *context)
{
	struct dimension_value value = { .id = NO_INDEX, .text = "" };

	if (dimension->id_of && !(query->options->merge & dimension->merged_by))
		value.id = dimension->id_of(query, context);
	if (dimension->is_task)
		value.recording = tasks_recording(query->tasks, context, value.id);
	if (dimension->text_of)
		value.text = dimension->text_of(query, context);
	return value;
}

static bool id_admitted(const struct number_list *ids, uint32_t id)
{
	return id == NO_INDEX ? !ids->count : number_list_admits(ids, id);
}

bool dimension_admits(const struct dimension *dimension, const struct query *query,
		      const struct context *context)
{
	const struct wanted_values *wanted = &query->selection->wanted[dimension - dimensions];

	if (dimension == DIMENSION(STATE) && state_filter_is_set(query->options->states))
		return state_filter_admits(query->options->states,
					   state_of_labels(query->profile, context->labels));
	if (wanted->ids.count)
		return id_admitted(&wanted->ids, dimension->id_of(query, context));
	vector_for_each(pattern, &wanted->texts)
		if (fnmatch(*pattern, dimension->text_of(query, context), 0) == 0)
			return true;
	return !wanted->texts.count;
}

bool dimension_admits_rank(const struct query *query, const struct recording *recording)
{
	return id_admitted(&query->selection->wanted[DIMENSION_RANK].ids,
			   recording_rank(recording));
}
