/* A session's events, its CPU, and what its stats directory says of losses. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "session.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/events/listing.h"

/* OProfile leaves this in a mask that has extra bits. The kernel sets it for itself. */
#define X86_ENABLE (UINT32_C(1) << 22)

enum {
	MASK_SHIFT = 8,
	LARGEST_PLAIN_MASK = 0xff,
	LONGEST_NUMBER = 64,
};

/* Our table for the recorder's CPU, if there is one. */
struct known_cpu {
	struct event_catalog *catalog;
	struct event_listing events;
};

static void known_cpu_clear(struct known_cpu *cpu)
{
	event_listing_clear(&cpu->events);
	event_catalog_free(take(cpu->catalog));
}

static void find_cpu(const struct oprofile_part *part, struct known_cpu *cpu)
{
	autofree char *type = xasprintf("%" PRIu32, part->file.cpu_type);

	error_free(event_catalog_new(type, &cpu->catalog));
	if (!cpu->catalog)
		return;
	event_listing_gather(cpu->catalog, &cpu->events);
	/* The numbers have changed between releases, so the event has to agree. */
	if (!event_listing_find(&cpu->events, part->name.event))
		known_cpu_clear(cpu);
}

/* A mask with extra bits was stored as its part of the config. */
static char *spell_mask(const struct event_entry *entry, uint32_t unit_mask)
{
	if (unit_mask > LARGEST_PLAIN_MASK)
		vector_for_each(mask, &entry->masks)
			if ((mask->value << MASK_SHIFT | mask->extra) == (unit_mask & ~X86_ENABLE))
				return xstrdup(mask->name);
	return xasprintf("%#" PRIx32, unit_mask);
}

static void look_up(const struct known_cpu *cpu, const struct oprofile_name *name,
		    struct event_list *specs, struct profile_event *event)
{
	const struct event_entry *entry = event_listing_find(&cpu->events, name->event);
	scoped(string_list) notes = { 0 };

	if (!entry)
		return;

	autofree char *mask = spell_mask(entry, name->unit_mask);
	autofree char *text = xasprintf("%s:%s", entry->name, mask);
	owned(error) err =
		event_list_parse(cpu->catalog, text, GRAMMAR_WITHOUT_COUNT, specs, &notes);

	event->description = entry->description;
	if (err || !specs->count)
		return;
	event->type = specs->items->type;
	event->config = specs->items->config;
	event->precise = specs->items->precise;
	event->mask_name = specs->items->mask_name;
	event->mask_description = specs->items->mask_description;
}

static uint32_t add_event(const struct known_cpu *cpu, const struct oprofile_part *part,
			  struct description *description)
{
	const struct oprofile_name *name = &part->name;
	autofree char *requested =
		xasprintf("%s:%" PRIu32 ":%#" PRIx32, name->event, name->period, name->unit_mask);
	scoped(event_list) specs = { 0 };
	struct profile_event event = {
		.requested = requested,
		.name = name->event,
		.unit_mask = name->unit_mask,
		.type = PERF_TYPE_RAW,
		.config = (uint64_t)name->unit_mask << MASK_SHIFT | part->file.event_code,
		.period = MAX(name->period, 1),
		.is_cycles = event_name_means_cycles(name->event),
	};

	look_up(cpu, name, &specs, &event);
	return description_add_event(description, &event);
}

static int compare_events(const struct oprofile_name *a, const struct oprofile_name *b)
{
	return strcmp(a->event, b->event) ?: COMPARE(a->period, b->period) ?:
						     COMPARE(a->unit_mask, b->unit_mask);
}

static int compare_parts(const void *left, const void *right)
{
	const struct oprofile_name *a = &((const struct oprofile_part *)left)->name;
	const struct oprofile_name *b = &((const struct oprofile_part *)right)->name;

	return compare_events(a, b);
}

static uint64_t read_statistic(const struct oprofile_session *session, const char *name)
{
	autofree char *path = xasprintf("stats/%s", name);
	autoclose int fd = file_open_regular(session->fd, path, 0);
	scoped(buffer) text = { 0 };

	if (fd < 0 || !file_read_all(fd, LONGEST_NUMBER, &text))
		return 0;

	autofree char *word = xstrndup(buffer_text(&text), strcspn(buffer_text(&text), " \n"));
	uint64_t number;

	return text_to_u64(word, &number) && number <= INT64_MAX / 16 ? number : 0;
}

/* Returns how many samples were lost, and notes why. */
static uint64_t read_losses(struct oprofile_session *session)
{
	static const char *const kinds[][2] = {
		{ "lost_records_by_kernel", "to a full buffer" },
		{ "lost_no_mapping", "in no known mapping" },
		{ "lost_no_app_for_user_sample", "in user code of an unknown process" },
		{ "lost_no_app_for_kernel_sample", "in kernel code of an unknown process" },
		{ "lost_kernel", "in unknown kernel code" },
		{ "lost_invalid_domain", "at an address of the wrong mode" },
		{ "lost_invalid_hypervisor_addr", "in the hypervisor" },
		{ "lost_samplefile", "for want of a sample file" },
	};
	uint64_t callers = read_statistic(session, "lost_bt_no_mapping");
	scoped(string_list) reasons = { 0 };
	uint64_t total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		uint64_t lost = read_statistic(session, kinds[i][0]);

		if (lost)
			string_list_add(&reasons, "%" PRIu64 " %s", lost, kinds[i][1]);
		total += lost;
	}

	autofree char *listed = string_list_join(&reasons, ", ");

	if (total)
		note_add(&session->notes, "OProfile lost samples: %s", listed);
	if (callers)
		note_add(&session->notes, "OProfile left out callers in no known mapping: %" PRIu64,
			 callers);
	return total;
}

static bool was_throttled(const struct oprofile_session *session, const char *event)
{
	autofree char *path = xasprintf("stats/throttled/%s", event);

	return faccessat(session->fd, path, F_OK, 0) == 0;
}

static void run_clear(struct run *run)
{
	vector_clear(&run->tallies);
}

static bool has_tally(const struct run *run, uint32_t event)
{
	vector_for_each(tally, &run->tallies)
		if (tally->event == event)
			return true;
	return false;
}

static struct error *add_events(struct oprofile_session *session, const struct known_cpu *cpu,
				struct run *run)
{
	struct description *description = &session->profile->description;

	vector_for_each(part, &session->parts) {
		if (part != session->parts.items && !compare_events(&part[-1].name, &part->name)) {
			part->event = part[-1].event;
			continue;
		}
		if (description->events.count >= STORED_EVENT_LIMIT)
			return error_set_cause(error_new("cannot read %s", session->path),
					       "there are over %d events", STORED_EVENT_LIMIT);
		part->event = add_event(cpu, part, description);
		if (!has_tally(run, part->event))
			vector_push(&run->tallies,
				    { .event = part->event,
				      .throttles = was_throttled(session, part->name.event) });
	}
	return NULL;
}

static void describe_recording(const struct oprofile_session *session, struct recording *recording)
{
	vector_for_each(part, &session->parts) {
		const char *application = part->name.application.name;

		if (!recording->command)
			recording->command = application;
		else if (recording->command != application)
			recording->command = "several applications";
		recording->cpu_khz = recording->cpu_khz ?: part->file.cpu_khz;
		recording->separate_threads |= part->name.tgid != NO_INDEX;
		recording->separate_cpus |= part->name.cpu != NO_INDEX;
		if (part->name.callee.place != PLACE_NONE)
			recording->stack_mode = STACKS_ARCS;
	}
}

struct error *oprofile_describe(struct oprofile_session *session, uint32_t *run_index)
{
	struct description *description = &session->profile->description;
	struct recording recording = { .source = "OProfile",
				       .start_unix_ns = session->written_s * NS_PER_SECOND,
				       .finished = true };
	scoped(known_cpu) cpu = { 0 };
	scoped(run) run = { 0 };
	autofree char *cpu_number = NULL;

	vector_sort(&session->parts, compare_parts);
	if (session->parts.count) {
		find_cpu(session->parts.items, &cpu);
		cpu_number =
			xasprintf("OProfile's type %" PRIu32, session->parts.items->file.cpu_type);
	}
	TRY(add_events(session, &cpu, &run));

	/* Losses were not kept by event. */
	uint64_t lost = read_losses(session);

	if (run.tallies.count)
		run.tallies.items->lost_samples = lost;
	describe_recording(session, &recording);
	recording.cpu_name = cpu.catalog ? event_catalog_cpu_title(cpu.catalog) : cpu_number;
	run.recording = description_add_recording(description, &recording);
	vector_for_each(note, &session->notes)
		description_add_note(description, run.recording, *note);
	*run_index = description_add_run(description, &run);
	return NULL;
}
