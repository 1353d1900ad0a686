#include "overlap.h"

enum {
	BIN_COUNT = 4096,
	CPU_SLOTS = 1024,
	FINE_BIN_BITS = 20, /* a millisecond */
	/* A sample stands for time that may lie in an earlier bin. With this many to a bin, that
	 * error is about two percent. */
	SAMPLES_IN_COARSE_BIN = 64,
};

/* Elapsed time in equal bins. More CPU time in a bin than it is long must have overlapped. */
struct timeline {
	unsigned bin_bits;
	uint64_t excess_ns;
	struct bin {
		uint64_t number;
		uint64_t busy_ns;
	} bins[BIN_COUNT];
};

/* The fine timeline sees short bursts, but counts only the stretches between samples that follow
 * each other without a pause. The coarse one counts every sample. */
struct overlap {
	uint64_t interval_ns;
	bool is_exact;
	uint64_t last_ns[CPU_SLOTS];
	struct timeline fine;
	struct timeline coarse;
};

struct overlap *overlap_new(uint64_t interval_ns, bool is_exact)
{
	struct overlap *overlap = xcalloc(1, sizeof(*overlap));
	unsigned interval_bits = 64 - __builtin_clzll(interval_ns | 1);

	overlap->interval_ns = interval_ns;
	overlap->is_exact = is_exact;
	overlap->fine.bin_bits = MIN(MAX(interval_bits, FINE_BIN_BITS), 48);
	overlap->coarse.bin_bits = MIN(interval_bits + __builtin_ctz(SAMPLES_IN_COARSE_BIN), 48);
	return overlap;
}

void overlap_free(struct overlap *overlap)
{
	free(overlap);
}

static void add_to_bin(struct timeline *timeline, uint64_t time_ns, uint64_t busy_ns)
{
	uint64_t number = time_ns >> timeline->bin_bits;
	uint64_t length_ns = UINT64_C(1) << timeline->bin_bits;
	struct bin *bin = &timeline->bins[number % BIN_COUNT];

	if (bin->number > number)
		return;
	if (bin->number < number)
		*bin = (struct bin){ .number = number };
	bin->busy_ns += busy_ns;
	if (bin->busy_ns > length_ns)
		timeline->excess_ns += MIN(bin->busy_ns - length_ns, busy_ns);
}

void overlap_add(struct overlap *overlap, uint32_t cpu, uint64_t time_ns)
{
	if (overlap->is_exact)
		add_to_bin(&overlap->coarse, time_ns, overlap->interval_ns);
	if (cpu >= CPU_SLOTS)
		return;

	uint64_t last_ns = overlap->last_ns[cpu];
	uint64_t bin_start_ns = time_ns >> overlap->fine.bin_bits << overlap->fine.bin_bits;

	overlap->last_ns[cpu] = time_ns;
	if (time_ns - last_ns > overlap->interval_ns + overlap->interval_ns / 8)
		return;
	if (last_ns < bin_start_ns)
		add_to_bin(&overlap->fine, last_ns, bin_start_ns - last_ns);
	add_to_bin(&overlap->fine, time_ns, time_ns - MAX(last_ns, bin_start_ns));
}

uint64_t overlap_ns(const struct overlap *overlap)
{
	return MAX(overlap->fine.excess_ns, overlap->coarse.excess_ns);
}
