#include "xperf/collect/recorder/driver.h"

#include "note_log.h"

struct driver {
	struct sink *sink;
	struct aggregator *aggregator;
	struct string_list *findings;
	struct string_list *notes;
	struct note_log log; /* of the present recording */
	bool must_make_room;
};

struct driver *driver_new(struct sink *sink, const struct aggregator_options *options,
			  struct string_list *findings, struct string_list *notes)
{
	struct driver *driver = xmalloc(sizeof(*driver));

	*driver = (struct driver){ .sink = sink,
				   .aggregator = aggregator_new(options, findings),
				   .findings = findings,
				   .notes = notes };
	return driver;
}

void driver_free(struct driver *driver)
{
	if (!driver)
		return;
	aggregator_free(driver->aggregator);
	note_log_clear(&driver->log);
	free(driver);
}

struct aggregator *driver_aggregator(struct driver *driver)
{
	return driver->aggregator;
}

static struct description *description_of(const struct driver *driver)
{
	return &driver->sink->profile->description;
}

struct recording *driver_recording(struct driver *driver)
{
	return vector_last(&description_of(driver)->recordings);
}

void driver_begin_recording(struct driver *driver, const struct recording *recording,
			    const struct string_list *standing_notes)
{
	uint32_t index = description_add_recording(description_of(driver), recording);

	for (size_t i = 0; standing_notes && i < standing_notes->count; i++)
		description_add_note(description_of(driver), index, standing_notes->items[i]);
}

void driver_begin_run(struct driver *driver, uint64_t start_ns)
{
	struct description *description = description_of(driver);

	description_add_run(description,
			    &(struct run){ .recording = description->recordings.count - 1 });
	aggregator_begin_run(driver->aggregator, driver->sink->profile, start_ns);
}

void driver_pass_on_findings(struct driver *driver)
{
	vector_for_each(finding, driver->findings)
		if (note_log_add(&driver->log, description_of(driver), *finding))
			note_add(driver->notes, "%s", *finding);
	string_list_clear(driver->findings);
}

bool driver_is_full(const struct driver *driver)
{
	return driver->sink->type->is_full(driver->sink);
}

void driver_flush(struct driver *driver, bool has_run_ended)
{
	driver->must_make_room = !has_run_ended && driver_is_full(driver);
	aggregator_flush(driver->aggregator, has_run_ended	      ? FLUSH_RUN
					     : driver->must_make_room ? FLUSH_TABLES
								      : FLUSH_CHECKPOINT);
	driver_pass_on_findings(driver);
}

struct error *driver_checkpoint(struct driver *driver, bool durable)
{
	struct sink *sink = driver->sink;

	TRY(sink->type->checkpoint(sink, durable));
	if (!driver->must_make_room)
		return NULL;
	aggregator_forget_tables(driver->aggregator);
	return sink->type->make_room(sink);
}

struct error *driver_finish_recording(struct driver *driver)
{
	struct sink *sink = driver->sink;

	driver_pass_on_findings(driver);
	driver_recording(driver)->finished = true;
	recording_list_repeats(driver_recording(driver), driver->notes);
	note_log_clear(&driver->log);
	TRY(sink->type->checkpoint(sink, false));
	aggregator_forget_tables(driver->aggregator);
	return sink->type->finish(sink);
}
