#include "xperf/collect/perf_data/import.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "describe.h"
#include "nameless.h"
#include "pipeline.h"
#include "stream.h"
#include "xperf/base/file.h"
#include "xperf/collect/recorder/disk_sink.h"
#include "xperf/collect/recorder/driver.h"

#define PROGRESS_BYTES (4 * MIB)
/* The files of a directory come merged by time, so only rings that share one need ordering. */
#define MERGED_ROUND_BYTES (16 * MIB)

enum {
	RECORDS_PER_LOOK = 4096, /* at whether the sink is full */
	RECORDS_PER_CHECKPOINT = 64 * RECORDS_PER_LOOK,
	KERNEL_RECORD_END = RECORD_CALLCHAIN_DEFERRED + 1,
};

/* A directory from `perf record --threads` has a file for each of perf's threads. */
struct part {
	struct perf_input input;
	char *path;
	struct perf_stream *stream;
	struct cursor record; /* the next one; empty at the end */
	uint64_t time_ns; /* of that one, where there are several parts */
};

struct import {
	const struct perf_import_options *options;
	struct string_list *notes;
	struct string_list findings; /* until the driver passes them on */
	bool reads_files;
	VECTOR(struct part *) parts; /* the first has the header */
	struct perf_header header;
	struct origin origin;
	struct disk_sink *disk; /* NULL if the profile stays in memory */
	struct sink *sink;

	/* From the first of the kernel's records. */
	struct driver *driver;
	struct perf_pipeline *pipeline;
	struct copies copies;
	struct nameless nameless;

	uint64_t records;
	uint64_t unreported_bytes;
	uint64_t merged_bytes;
	uint64_t unknown_records;
	uint32_t unknown_type;
	bool has_trace;
	bool is_counts;
};

static void import_clear(struct import *import)
{
	perf_pipeline_free(import->pipeline);
	driver_free(import->driver);
	disk_sink_free(import->disk);
	copies_clear(&import->copies);
	nameless_clear(&import->nameless);
	/* After a failure, these may explain it. */
	vector_for_each(finding, &import->findings)
		note_add(import->notes, "%s", *finding);
	string_list_clear(&import->findings);
	perf_header_clear(&import->header);
	vector_for_each(part, &import->parts) {
		perf_stream_free((*part)->stream);
		perf_input_clear(&(*part)->input);
		free((*part)->path);
		free(*part);
	}
	vector_clear(&import->parts);
}

static struct perf_input *main_input(const struct import *import)
{
	return &import->parts.items[0]->input;
}

static struct error *refuse(const struct import *import, const char *cause, const char *remedy)
{
	return error_set_remedy(perf_input_refuse(main_input(import), cause), "%s", remedy);
}

/* Takes `path`. */
static struct part *add_part(struct import *import, char *path)
{
	struct part *part = *vector_push(&import->parts, xmalloc(sizeof(*part)));

	*part = (struct part){ .input = { .name = path, .fd = -1 } };
	part->path = path;
	return part;
}

static struct error *open_main_part(struct import *import, const char *path)
{
	bool is_stdin = strcmp(path, "-") == 0;
	bool is_directory = !is_stdin && file_is_directory(AT_FDCWD, path);
	struct part *part = add_part(import, xasprintf("%s%s", is_stdin ? "standard input" : path,
						       is_directory ? "/data" : ""));
	struct error *err = perf_input_adopt(&part->input,
					     is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						      : open(part->path, O_RDONLY | O_CLOEXEC),
					     part->path);

	if (err && error_errno(err) == ENOENT)
		return error_set_remedy(err, "give the file that 'perf record' wrote");
	if (err && error_errno(err) == EACCES)
		return error_set_remedy(err,
					"perf lets only its owner read it; use chown, or sudo");
	return err;
}

static struct error *open_other_parts(struct import *import)
{
	for (unsigned number = 0;; number++) {
		char *path = xasprintf("%s.%u", main_input(import)->name, number);
		int fd = file_open_regular(AT_FDCWD, path, 0);

		if (fd < 0 && errno == ENOENT) {
			free(path);
			return NULL;
		}

		struct part *part = add_part(import, path);

		TRY(perf_input_adopt(&part->input, fd, path));
		part->stream =
			perf_stream_new(&part->input, 0, TO_THE_END, import->header.channels.order);
	}
}

static struct error *read_header(struct import *import)
{
	struct perf_header *header = &import->header;
	struct part *first = import->parts.items[0];

	TRY(perf_header_read(header, &first->input, &import->findings));
	first->stream = perf_stream_new(&first->input, header->data_start, header->data_end,
					header->channels.order);
	/* A killed perf has not said that it is a directory. */
	if (import->reads_files && header->attrs.count &&
	    (header->is_directory || strcmp(first->path, import->options->path) != 0))
		TRY(open_other_parts(import));
	return NULL;
}

static struct error *start_pipeline(struct import *import)
{
	if (!import->header.attrs.count)
		return refuse(import, "it describes no event", "record it again");
	if (!record_channels_reconcile(&import->header.channels))
		return refuse(import, "the records of its events cannot be told apart",
			      "record with perf record --sample-identifier");
	import->origin = perf_describe_origin(&import->header, main_input(import));
	import->origin.cache_dir = import->options->cache_dir;
	import->origin.copies = &import->copies.paths;
	import->copies.options = import->options;
	import->nameless.has_stack_copies = perf_register_mask(&import->header);

	struct recording recording;
	struct aggregator_options folding;

	perf_pipeline_describe(&import->header, import->options, &recording, &folding,
			       &import->findings);
	folding.origin = import->reads_files ? &import->origin : NULL;
	import->driver = driver_new(import->sink, &folding, &import->findings, import->notes);
	driver_begin_recording(import->driver, &recording, NULL);
	driver_begin_run(import->driver, 0);
	import->pipeline = perf_pipeline_new(&import->header, driver_aggregator(import->driver),
					     &import->copies, &import->findings);
	return NULL;
}

static void flush(struct import *import, bool has_ended)
{
	perf_pipeline_flush(import->pipeline, has_ended);
	driver_flush(import->driver, has_ended);
	nameless_count(&import->nameless, import->sink->profile);
}

static struct error *count_record(struct import *import)
{
	if (++import->records % RECORDS_PER_LOOK ||
	    (import->records % RECORDS_PER_CHECKPOINT && !driver_is_full(import->driver)))
		return NULL;
	flush(import, false);
	return driver_checkpoint(import->driver, false);
}

static struct error *fold_ready(struct import *import)
{
	while (perf_pipeline_step(import->pipeline))
		TRY(count_record(import));
	return NULL;
}

static struct error *take_tool_record(struct import *import, uint32_t type, struct cursor rest)
{
	uint16_t misc = cursor_u16(&rest);

	cursor_u16(&rest);
	import->has_trace |= type == TOOL_RECORD_AUXTRACE;
	import->is_counts |= type == TOOL_RECORD_STAT_CONFIG;
	if (type == TOOL_RECORD_FINISHED_ROUND && import->pipeline && import->parts.count == 1) {
		perf_pipeline_end_round(import->pipeline);
		return fold_ready(import);
	}
	if (type == TOOL_RECORD_ATTR && import->pipeline) {
		note_add(&import->findings,
			 "an event that is described only after the first sample is "
			 "left out; have perf write a file, not a pipe");
		return NULL;
	}
	return perf_header_take(&import->header, main_input(import), type, misc, rest);
}

static struct error *take_record(struct import *import, struct cursor record)
{
	struct cursor rest = record;
	uint32_t type = cursor_u32(&rest);

	if (type >= TOOL_RECORD_ATTR && type < TOOL_RECORD_END)
		return take_tool_record(import, type, rest);
	if (!type || type >= KERNEL_RECORD_END) {
		import->unknown_type = type;
		import->unknown_records++;
		return NULL;
	}
	if (!import->pipeline)
		TRY(start_pipeline(import));
	perf_pipeline_take(import->pipeline, record);
	if (import->parts.count > 1 &&
	    (import->merged_bytes += record.left) >= MERGED_ROUND_BYTES) {
		import->merged_bytes = 0;
		perf_pipeline_end_round(import->pipeline);
	}
	TRY(count_record(import));
	return fold_ready(import);
}

static struct error *advance(struct import *import, struct part *part)
{
	TRY(perf_stream_next(part->stream, &part->record, &import->findings));

	struct cursor header = part->record;
	struct record peeked = { 0 };

	if (import->parts.count > 1 && header.left && cursor_u32(&header) < KERNEL_RECORD_END)
		record_peek(&import->header.channels, part->record, &peeked);
	part->time_ns = peeked.time_ns;
	return NULL;
}

/* NULL when all have ended. */
static struct part *earliest_part(const struct import *import)
{
	struct part *earliest = NULL;

	vector_for_each(part, &import->parts)
		if ((*part)->record.left && (!earliest || (*part)->time_ns < earliest->time_ns))
			earliest = *part;
	return earliest;
}

static void report_progress(struct import *import, size_t more_bytes)
{
	uint64_t done = 0;
	uint64_t total = 0;

	import->unreported_bytes += more_bytes;
	if (import->unreported_bytes < PROGRESS_BYTES || !import->options->progress)
		return;
	import->unreported_bytes = 0;
	vector_for_each(part, &import->parts) {
		done += perf_stream_offset((*part)->stream);
		total += (*part)->input.size;
	}
	import->options->progress(import->options->context, done, total);
}

static struct error *read_records(struct import *import)
{
	if (import->parts.count > 1)
		TRY(start_pipeline(import));
	vector_for_each(part, &import->parts)
		TRY(advance(import, *part));
	for (struct part *part; (part = earliest_part(import));) {
		TRY(take_record(import, part->record));
		report_progress(import, part->record.left);
		TRY(advance(import, part));
	}
	if (!import->pipeline)
		TRY(start_pipeline(import));
	perf_pipeline_release_all(import->pipeline);
	return fold_ready(import);
}

static struct error *explain_no_samples(const struct import *import)
{
	if (import->has_trace)
		return refuse(import, "it holds a hardware trace, which xperf does not decode",
			      "turn it into samples with: perf inject --itrace=i100us --strip");
	if (import->is_counts)
		return refuse(import, "it holds the counts of 'perf stat record', not samples",
			      "read it with 'perf stat report'");
	return refuse(import, "it holds no samples", "record for longer, or at a higher rate");
}

/* The time of a file from elsewhere is that of its copying. */
static void date_recording(struct import *import)
{
	uint64_t duration_ns = aggregator_run(driver_aggregator(import->driver))->duration_ns;
	uint64_t written_ns = main_input(import)->written_unix_ns;

	if (import->origin.host == HOST_SAME && written_ns > duration_ns)
		driver_recording(import->driver)->start_unix_ns = written_ns - duration_ns;
}

static struct error *fold_all(struct import *import)
{
	TRY(read_records(import));
	if (import->unknown_records)
		note_add(&import->findings,
			 "left out %" PRIu64 " of its records: their type, such as %" PRIu32
			 ", is unknown to xperf",
			 import->unknown_records, import->unknown_type);
	flush(import, true);
	nameless_note(&import->nameless, perf_pipeline_has_build_ids(import->pipeline),
		      &import->findings);
	if (!aggregator_sample_count(driver_aggregator(import->driver)))
		return explain_no_samples(import);
	if (import->has_trace)
		note_add(&import->findings,
			 "left out the hardware trace, which xperf does not decode; "
			 "'perf inject --itrace' turns it into samples");
	date_recording(import);
	return driver_finish_recording(import->driver);
}

struct error *perf_import(const struct perf_import_options *options, struct string_list *notes)
{
	scoped(import) import = { .options = options, .notes = notes, .reads_files = true };
	struct disk_options storing = { .session_dir = options->session_dir,
					.memory_cap = options->memory_cap,
					.is_repeatable = true };

	TRY(open_main_part(&import, options->path));
	TRY(read_header(&import));
	TRY(disk_sink_open(&storing, &import.disk));
	import.sink = disk_sink_base(import.disk);
	TRY(fold_all(&import));
	return disk_sink_publish(import.disk);
}

struct error *perf_import_bytes(const void *bytes, size_t size, struct profile *profile,
				struct string_list *notes)
{
	struct perf_import_options options = { 0 };
	struct sink sink = memory_sink(profile);
	scoped(import) import = { .options = &options, .notes = notes, .sink = &sink };
	struct perf_input *input = &add_part(&import, xstrdup("the recording"))->input;

	input->memory = bytes;
	input->size = size;
	TRY(read_header(&import));
	return fold_all(&import);
}
