#include "sightings.h"

#include "xperf/base/clock.h"

#define MOST_COUNTERS 4096
/* Nothing is known of a VM's last moments. They are taken to be like this long before them. */
#define CALM_BEFORE_END_NS (2 * NS_PER_SECOND)

static uint64_t find_counter(const struct vm_layout *layout, struct vm_memory *memory,
			     const char *wanted)
{
	uint64_t prologue = vm_word(memory, layout->counters);
	uint64_t count = vm_number(memory, prologue + layout->counter_count, 4);
	uint64_t entry = prologue + vm_number(memory, prologue + layout->first_counter, 4);
	char name[64];

	for (uint64_t i = 0; prologue && i < MIN(count, MOST_COUNTERS); i++) {
		vm_text(memory, entry + vm_number(memory, entry + layout->counter_name, 4), name,
			sizeof(name));
		if (strcmp(name, wanted) == 0)
			return entry + vm_number(memory, entry + layout->counter_value, 4);
		entry += vm_number(memory, entry + layout->counter_size, 4);
	}
	return 0;
}

/* With -XX:-UsePerfData there are no counters, but only a collection unloads classes. */
struct unloading unloading_find(const struct vm_layout *layout, struct vm_memory *memory)
{
	uint64_t counter = find_counter(layout, memory, "java.cls.unloadedClasses");
	uint64_t heap = vm_word(memory, layout->java_heap);

	if (!counter && heap)
		counter = heap + layout->collections;
	return (struct unloading){ .memory = memory, .counter = counter };
}

struct sighting sighting_now(struct unloading *unloading)
{
	struct vm_memory *memory = unloading->memory;
	struct sighting seen = { .last_ns = memory->since_ns };

	vm_memory_catch_up(memory, UINT64_MAX);

	uint32_t count = (uint32_t)vm_int(memory, unloading->counter);

	seen.first_ns = clock_monotonic_ns();
	if (unloading->counter && count != unloading->count && !memory->failed) {
		unloading->count = count;
		unloading->calm_from_ns = seen.first_ns;
	}
	seen.calm_from_ns = unloading->counter ? unloading->calm_from_ns : seen.first_ns;
	return seen;
}

bool sighting_outlasts_vm(const struct unloading *unloading, const struct sighting *seen,
			  uint64_t time_ns)
{
	return !seen->gone_ns &&
	       (!unloading->calm_from_ns || unloading->calm_from_ns + CALM_BEFORE_END_NS < time_ns);
}
