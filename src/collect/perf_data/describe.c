#include "describe.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "xperf/base/clock.h"
#include "xperf/base/text.h"
#include "xperf/events/identify.h"
#include "xperf/host/pseudo.h"

#define MODIFIER_LETTERS "ukhIGHpPSDWebRX"
#define DWARF_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
#define BRANCH_CALL_STACK (UINT64_C(1) << 11)
#define SAMPLE_WEIGHTS (PERF_SAMPLE_WEIGHT | UINT64_C(1) << 24)
#define LATEST_UNIX_NS (INT32_MAX / 4 * 4 * NS_PER_SECOND)

/* perf goes on writing for a while after the last sample. */
#define FINISHING_NS (60 * NS_PER_SECOND)
/* perf's usual clock is not steered as the others are. */
#define CLOCK_OFFSET_NS (2 * NS_PER_SECOND)
#define CLOCK_DRIFT_DIVISOR 5000

static bool is_name_of(const struct perf_header *header, const struct perf_name *name,
		       uint32_t channel)
{
	const struct perf_attr *attr = &header->attrs.items[channel];

	if (name->kind == NAME_BY_CONFIG)
		return attr->type == PERF_TYPE_TRACEPOINT && name->key == attr->config;
	if (name->kind == NAME_BY_PLACE)
		return name->key == channel;
	return header->attrs.count == 1 ||
	       record_channels_find(&header->channels, name->key) == channel;
}

/* As perf spelt it, or NULL. */
static const char *given_name(const struct perf_header *header, uint32_t channel)
{
	vector_for_each(name, &header->names)
		if (is_name_of(header, name, channel))
			return name->text;
	return NULL;
}

static void cut_modifiers(char *name)
{
	char *colon = strrchr(name, ':');

	if (colon && colon != name && !colon[1 + strspn(colon + 1, MODIFIER_LETTERS)])
		*colon = '\0';
}

/* "cycles:pp" is cycles, and "cpu_core/cycles,period=9/u" is cycles on cpu_core. The encoding and
 * the flags hold all that is cut. Returns the name, which lies in `text`. */
static const char *split_name(char *text, const char **pmu)
{
	char *first = strchr(text, '/');
	char *last = strrchr(text, '/');

	if (first == last || first == text) {
		cut_modifiers(text);
		return text;
	}

	size_t length = strcspn(first + 1, ",=/");

	last[1] = '\0';
	if (!length || first[1 + length] == '=')
		return text;
	*first = first[1 + length] = '\0';
	cut_modifiers(first + 1);
	*pmu = strcmp(text, "cpu") == 0 ? NULL : text;
	return first + 1;
}

/* On a hybrid CPU, a generic event's config says which type of core it is for. Else NULL. */
static const char *core_type(const struct perf_header *header, const struct profile_event *event)
{
	uint32_t type = event->config >> PMU_TYPE_SHIFT;

	if (type && (event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE))
		vector_for_each(pmu, &header->pmus)
			if (pmu->type == type)
				return pmu->name;
	return NULL;
}

/* From 1; 0 if it is in none. */
static uint64_t counter_group(const struct perf_header *header, uint32_t channel)
{
	vector_for_each(group, &header->groups)
		if (channel >= group->leader && channel - group->leader < group->size)
			return group - header->groups.items + 1;
	return 0;
}

/* Arm's drivers accept any precision, and give none. */
static uint64_t precision(const struct perf_header *header, const struct perf_attr *attr)
{
	const char *machine = header->machine ?: "";

	if (text_starts_with(machine, "arm") || text_starts_with(machine, "aarch64"))
		return 0;
	return attr->flags >> ATTR_PRECISE_SHIFT & 3;
}

static void name_event(struct perf_header *header, uint32_t channel, struct profile_event *event)
{
	struct generic_identity generic = event_identify(event->type, event->config);
	const char *given = given_name(header, channel) ?: generic.name;
	autofree char *text =
		given ? xstrdup(given)
		: event->type == PERF_TYPE_RAW
			? xasprintf("r%" PRIx64, event->config)
			: xasprintf("type%" PRIu64 "-0x%" PRIx64, event->type, event->config);
	const char *pmu = NULL;
	const char *name = event->type == PERF_TYPE_TRACEPOINT ? text : split_name(text, &pmu);

	/* "cpu-clock/period=9/" */
	if (generic.name && text_starts_with(name, generic.name) &&
	    name[strlen(generic.name)] == '/')
		name = generic.name;
	event->name = string_pool_keep(&header->strings, name);
	event->pmu = string_pool_keep(&header->strings, pmu ?: core_type(header, event));
	event->requested = given;
	event->description = generic.description;
}

static bool has_stack_copies(const struct record_layout *layout)
{
	return (layout->sample_type & DWARF_FIELDS) == DWARF_FIELDS;
}

struct channel_meaning perf_describe_channel(struct perf_header *header, uint32_t channel)
{
	const struct perf_attr *attr = &header->attrs.items[channel];
	const struct record_layout *layout = &header->channels.layouts.items[channel];
	bool is_software = attr->type == PERF_TYPE_SOFTWARE;
	bool is_timer = is_software && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
	bool by_frequency = attr->flags & ATTR_FREQUENCY;
	struct channel_meaning made = {
		.event = {
			.type = attr->type,
			.config = attr->config,
			.config1 = attr->config1,
			.config2 = attr->config2,
			.period = by_frequency ? 0 : attr->rate,
			.frequency = by_frequency ? attr->rate : 0,
			.precise = precision(header, attr),
			.counter_group = counter_group(header, channel),
			.exclude_kernel = attr->flags & ATTR_EXCLUDE_KERNEL,
			.exclude_user = attr->flags & ATTR_EXCLUDE_USER,
			.is_cycles = attr->type == PERF_TYPE_HARDWARE &&
				     (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES,
			.unit = is_timer ? UNIT_NANOSECONDS : UNIT_OCCURRENCES,
			.kind = is_timer ? EVENT_CPU_TIMER : EVENT_COUNTER,
		},
		.stack_copy_bytes = attr->stack_copy_bytes,
		.only_side_band = is_software && attr->config == PERF_COUNT_SW_DUMMY,
		.shares_ring = true,
		.has_stacks = layout->sample_type & PERF_SAMPLE_CALLCHAIN || has_stack_copies(layout),
	};

	made.period = event_is_cpu_timer(&made.event) && made.event.frequency
			      ? NS_PER_SECOND / made.event.frequency
			      : made.event.period;
	made.period = MAX(made.period, 1);
	name_event(header, channel, &made.event);
	return made;
}

bool perf_has_flag(const struct perf_header *header, enum attr_flag flag)
{
	vector_for_each(attr, &header->attrs)
		if (attr->flags & flag)
			return true;
	return false;
}

uint64_t perf_register_mask(const struct perf_header *header)
{
	vector_for_each(layout, &header->channels.layouts)
		if (has_stack_copies(layout))
			return layout->register_mask;
	return 0;
}

struct recording perf_describe_recording(const struct perf_header *header)
{
	struct recording recording = {
		.source = "perf",
		.command = header->command ?: "perf record",
		.hostname = header->hostname,
		.kernel_release = header->kernel_release,
		.machine = header->machine,
		.cpu_name = header->cpu_name,
		.launched = perf_has_flag(header, ATTR_ENABLE_ON_EXEC),
	};

	for (size_t i = 0; i < header->attrs.count; i++) {
		const struct record_layout *layout = &header->channels.layouts.items[i];

		if (has_stack_copies(layout)) {
			recording.stack_mode = STACKS_UNWOUND;
			recording.stack_copy_bytes = header->attrs.items[i].stack_copy_bytes;
		} else if (layout->sample_type & PERF_SAMPLE_CALLCHAIN) {
			recording.stack_mode = MAX(recording.stack_mode, STACKS_FRAME_POINTER);
		}
	}
	return recording;
}

struct origin perf_describe_origin(const struct perf_header *header, const struct perf_input *input)
{
	uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
	uint64_t awake_ns = clock_monotonic_ns() - (uint64_t)pseudo_clock_shift_ns();
	uint64_t boot_ns = now_ns - MAX(clock_read_ns(CLOCK_BOOTTIME), awake_ns);
	struct origin origin = {
		.host = HOST_UNNAMED,
		.earliest_unix_ns = boot_ns,
		.ended_unix_ns = input->written_unix_ns ?: LATEST_UNIX_NS,
		.clock_zero_unix_ns =
			now_ns - awake_ns + CLOCK_OFFSET_NS + awake_ns / CLOCK_DRIFT_DIVISOR,
		.owner = input->owner,
	};
	struct utsname here = { 0 };

	uname(&here);
	if (header->hostname)
		origin.host = strcmp(header->hostname, here.nodename) == 0 ? HOST_SAME : HOST_OTHER;
	origin.same_boot = origin.host == HOST_SAME && origin.ended_unix_ns >= boot_ns &&
			   header->kernel_release &&
			   strcmp(header->kernel_release, here.release) == 0;
	if (origin.same_boot && perf_has_flag(header, ATTR_ENABLE_ON_EXEC) && header->sampled_ns &&
	    header->sampled_ns < awake_ns &&
	    input->written_unix_ns > boot_ns + header->sampled_ns + FINISHING_NS)
		origin.earliest_unix_ns =
			input->written_unix_ns - header->sampled_ns - FINISHING_NS;
	return origin;
}

void perf_note_omissions(const struct perf_header *header, struct string_list *notes)
{
	scoped(string_list) omitted = { 0 };

	for (size_t i = 0; i < header->attrs.count; i++) {
		const struct record_layout *layout = &header->channels.layouts.items[i];
		uint64_t fields = layout->sample_type;

		if (fields & PERF_SAMPLE_BRANCH_STACK)
			note_add(&omitted, "%s",
				 layout->branch_sample_type & BRANCH_CALL_STACK
					 ? "call stacks from branch records (LBR)"
					 : "branch records");
		/* perf asks for these by itself along with stack copies. */
		if ((fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)) &&
		    !has_stack_copies(layout))
			note_add(&omitted, "data addresses");
		if (fields & SAMPLE_WEIGHTS)
			note_add(&omitted, "latencies");
		if (fields & PERF_SAMPLE_RAW)
			note_add(&omitted, "raw fields");
	}

	autofree char *list = string_list_join(&omitted, ", ");

	if (omitted.count)
		note_add(notes, "the samples are counted, but xperf does not read their %s", list);
}
