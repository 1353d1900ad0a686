#include "xperf/host/cpus.h"

#include <string.h>
#include <unistd.h>

#include "xperf/base/text.h"
#include "xperf/base/vector.h"
#include "xperf/host/pseudo.h"

static int compare_cpus(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

bool cpu_list_has(const struct cpu_list *cpus, int cpu)
{
	return cpus->count && bsearch(&cpu, cpus->items, cpus->count, sizeof(cpu), compare_cpus);
}

static void add_range(struct cpu_list *cpus, int first, int last)
{
	size_t sorted = cpus->count;

	for (int cpu = first; cpu <= last; cpu++)
		if (!cpu_list_has(&(struct cpu_list){ .items = cpus->items, .count = sorted }, cpu))
			vector_push(cpus, cpu);
	vector_sort(cpus, compare_cpus);
}

bool cpu_list_parse(const char *text, struct cpu_list *cpus)
{
	scoped(string_list) ranges = { 0 };

	text_split_list(text, ',', &ranges);
	vector_for_each(range, &ranges) {
		char *rest = *range;
		const char *start = strsep(&rest, "-");
		uint64_t first;
		uint64_t last;

		if (!text_to_u64(start, &first) || !text_to_u64(rest ? rest : start, &last) ||
		    last < first || last >= CPU_NUMBER_LIMIT)
			return false;
		add_range(cpus, (int)first, (int)last);
	}
	return true;
}

void cpu_list_clear(struct cpu_list *cpus)
{
	vector_clear(cpus);
}

static void read_list(const char *name, int sysconf_name, struct cpu_list *cpus)
{
	autofree char *text = pseudo_text("/sys/devices/system/cpu/%s", name);

	if (!text || !cpu_list_parse(text, cpus))
		add_range(cpus, 0, (int)MAX(sysconf(sysconf_name), 1) - 1);
}

void cpu_list_online(struct cpu_list *cpus)
{
	read_list("online", _SC_NPROCESSORS_ONLN, cpus);
}

void cpu_list_present(struct cpu_list *cpus)
{
	read_list("present", _SC_NPROCESSORS_CONF, cpus);
}

void cpu_list_allowed(struct cpu_list *cpus)
{
	autofree char *status = pseudo_text("/proc/self/status");
	autofree char *text = status ? pseudo_field(status, "Cpus_allowed_list") : NULL;

	if (!text || !cpu_list_parse(text, cpus))
		cpu_list_present(cpus);
}
