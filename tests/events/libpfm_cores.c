/* Prints the name of every core PMU in this build of libpfm4. */
#include <stdio.h>

#include <perfmon/pfmlib.h>

int main(void)
{
	if (pfm_initialize() != PFM_SUCCESS)
		return 1;
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info(id, &pmu) == PFM_SUCCESS && pmu.type == PFM_PMU_TYPE_CORE)
			puts(pmu.name);
	}
	return 0;
}
