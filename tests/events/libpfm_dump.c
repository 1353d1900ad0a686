/* Prints "EVENT[:MASK] CONFIG" for everything that one PMU of libpfm4 can encode. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <perfmon/pfmlib_perf_event.h>

static void print_encoding(const char *pmu, const char *event, const char *mask)
{
	struct perf_event_attr attr = { 0 };
	pfm_perf_encode_arg_t call = { .attr = &attr, .size = sizeof(call) };
	char text[256];

	snprintf(text, sizeof(text), "%s::%s%s%s", pmu, event, *mask ? ":" : "", mask);
	if (pfm_get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &call) == 0)
		printf("%s 0x%" PRIx64 "\n", text + strlen(pmu) + 2, (uint64_t)attr.config);
}

static void print_event(const char *pmu, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };

	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	print_encoding(pmu, event.name, "");
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK)
			print_encoding(pmu, event.name, mask.name);
	}
}

int main(int argc, char **argv)
{
	if (argc != 2 || pfm_initialize() != PFM_SUCCESS)
		return 1;
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || strcmp(pmu.name, argv[1]) != 0)
			continue;
		for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index))
			print_event(pmu.name, index);
		return 0;
	}
	return 1;
}
