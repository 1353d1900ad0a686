/* Events are written one at a time, a line each, so that a long trace needs little memory. */
#include "xperf/present/export/trace_json.h"

#include "xperf/base/json.h"
#include "xperf/base/text.h"

#define FUSED_NAME "[other tasks]"

static void add_name(struct json_object *parent, const char *key, const char *name)
{
	autofree char *printable = name ? text_printable(name) : NULL;

	if (printable)
		json_add_text(parent, key, printable);
}

static struct json_object *new_event(const char *phase, const char *name, uint32_t pid,
				     uint32_t tid)
{
	struct json_object *event = json_new();

	json_add_text(event, "ph", phase);
	add_name(event, "name", name);
	json_add_u64(event, "pid", pid);
	json_add_u64(event, "tid", tid);
	return event;
}

/* Where the id is made up, the name has the true one. The caller frees it. */
static char *task_name(const struct trace_task *task, const char *name, uint32_t true_id)
{
	if (true_id == NO_INDEX)
		return xstrdup(FUSED_NAME);
	return task->id == true_id ? xstrdup(name) : xasprintf("%s [%u]", name, true_id);
}

static void print_name(FILE *out, const char *kind, uint32_t pid, uint32_t tid, const char *name)
{
	owned(json_object) event = new_event("M", kind, pid, tid);

	json_add_u64(event, "ts", 0);
	add_name(json_add_object(event, "args"), "name", name);
	fprintf(out, "%s,\n", json_text(event, false));
}

static void print_names(FILE *out, const struct trace *trace)
{
	vector_for_each(process, &trace->processes) {
		autofree char *name =
			task_name(process, process->track->command, process->track->task->pid);

		print_name(out, "process_name", process->id, 0, name);
	}
	vector_for_each(thread, &trace->threads) {
		autofree char *name =
			task_name(thread, thread->track->task->name, thread->track->task->tid);

		print_name(out, "thread_name", trace->processes.items[thread->process].id,
			   thread->id, name);
	}
}

static void add_part(struct json_object *object, const struct trace_part *part, bool is_time)
{
	add_name(object, "state", part->state);
	add_name(object, "waits_on", part->waits_on);
	add_name(object, "woken_by", part->woken_by);
	if (!part->state)
		json_add_u64(object, "samples", part->samples);
	json_add_u64(object, is_time ? "ns" : "count", part->weight);
}

static char *interval_name(const struct trace *trace, const struct trace_interval *interval)
{
	const char *state = trace->parts.items[interval->first_part].state;

	if (interval->kind == INTERVAL_SAMPLED)
		return xasprintf("%s samples", trace->event->label);
	if (interval->kind == INTERVAL_MIXED)
		return xstrdup("mixed");
	return xasprintf("%s%s", interval->kind == INTERVAL_PARTLY ? "partly " : "", state);
}

static void print_interval(FILE *out, const struct trace *trace,
			   const struct trace_interval *interval)
{
	const struct trace_task *thread = &trace->threads.items[interval->thread];
	const struct trace_part *parts = &trace->parts.items[interval->first_part];
	bool is_time = event_is_time(trace->event->event);
	autofree char *name = interval_name(trace, interval);
	owned(json_object) event =
		new_event("X", name, trace->processes.items[thread->process].id, thread->id);

	add_name(event, "cat", trace->event->label);
	json_add_real(event, "ts", (double)interval->start_ns / 1000, 3);
	json_add_real(event, "dur", (double)interval->length_ns / 1000, 3);

	struct json_object *args = json_add_object(event, "args");

	if (interval->kind == INTERVAL_MIXED) {
		struct json_object *list = json_add_array(args, "parts");

		for (size_t i = 0; i < interval->part_count; i++)
			add_part(json_add_object(list, NULL), &parts[i], is_time);
	} else {
		add_part(args, parts, is_time);
	}
	fprintf(out, "%s%s\n", json_text(event, false),
		interval == vector_last(&trace->intervals) ? "" : ",");
}

void render_trace_json(FILE *out, const struct trace *trace, const struct string_list *warnings)
{
	owned(json_object) about = json_new();

	add_name(about, "event", trace->event->label);
	json_add_texts(about, "warnings", warnings);
	fputs("{\"traceEvents\":[\n", out);
	print_names(out, trace);
	vector_for_each(interval, &trace->intervals)
		print_interval(out, trace, interval);
	fprintf(out, "],\"displayTimeUnit\":\"ms\",\"otherData\":%s}\n", json_text(about, false));
}
