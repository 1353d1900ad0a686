#include "xperf/events/beat.h"

#include <math.h>

/* Samples that fall on this many places in a cycle, or more, give its shares within 4 points. */
#define ENOUGH_PLACES 24
#define FEW_PLACES 4

/* Values of drift(): a thousand samples give shares within about 3 points, or 15. */
#define SAFE_DRIFT 0.008
#define RISKY_DRIFT 0.001

#define CANDIDATES 240
#define LONGEST_STRETCH 0.06
#define SHORTEST_CYCLE_NS 1e4

/* Each times every power of ten. The first four are the roundest. */
static const double round_numbers[] = {
	1, 2, 2.5, 5, 1.25, 1.5, 3, 4, 6, 7.5, 8, 10.0 / 3, 10.0 / 6
};
#define ROUNDEST_COUNT 4

/* Frames a second, and blocks of 256 samples of sound, with their doubles and halves. */
static const double other_rates[] = { 24, 120, 144, 44100.0 / 256, 48000.0 / 256, 1024 };

/* Every qth sample returns to almost the same place in the cycle. This is how far those q places
 * move meanwhile, as a share of the distance between two of them, for the q that moves least. */
static double drift(double period_ns, double cycle_ns, unsigned most_places)
{
	double least = 1;

	for (unsigned places = 1; places <= most_places; places++) {
		double cycles = places * period_ns / cycle_ns;

		if (cycles > 0.5)
			least = fmin(least, places * fabs(cycles - round(cycles)));
	}
	return least;
}

/* Gives up as soon as the result is below `floor`. */
static double least_drift(double period_ns, double floor)
{
	double least = 1;

	for (uint64_t scale = SHORTEST_CYCLE_NS; scale <= NS_PER_SECOND; scale *= 10)
		for (size_t i = 0; i < ARRAY_SIZE(round_numbers) && least >= floor; i++)
			least = fmin(least, drift(period_ns, (double)scale * round_numbers[i],
						  ENOUGH_PLACES));
	for (size_t i = 0; i < ARRAY_SIZE(other_rates) && least >= floor; i++)
		for (int octave = -2; octave <= 2; octave++)
			least = fmin(least, drift(period_ns, ldexp(1e9 / other_rates[i], octave),
						  ENOUGH_PLACES));
	return least;
}

uint64_t period_off_beat(uint64_t period_ns)
{
	/* No program's cycle is so long, and the sums below must not overflow. */
	if (period_ns > 100 * NS_PER_SECOND)
		return period_ns;

	uint64_t best = period_ns;
	double best_drift = least_drift((double)period_ns, 0);

	if (best_drift >= SAFE_DRIFT)
		return period_ns;
	for (unsigned i = 1; i <= CANDIDATES; i++) {
		/* The root keeps the candidates themselves from being round. */
		double stretch = LONGEST_STRETCH * (i - M_SQRT1_2) / CANDIDATES;
		uint64_t candidate = period_ns + (uint64_t)((double)period_ns * stretch);
		double candidate_drift = least_drift((double)candidate, best_drift);

		if (candidate_drift > best_drift) {
			best = candidate;
			best_drift = candidate_drift;
		}
	}
	return best;
}

uint64_t period_beats_with(uint64_t period_ns)
{
	uint64_t found = 0;

	for (uint64_t scale = 10 * SHORTEST_CYCLE_NS; scale <= NS_PER_SECOND; scale *= 10) {
		for (size_t i = 0; i < ROUNDEST_COUNT; i++) {
			uint64_t cycle_ns = (uint64_t)((double)scale * round_numbers[i]);

			/* Of several, the one nearest to the period is the easiest to believe. */
			if ((!found || cycle_ns <= period_ns) && cycle_ns > period_ns / 20 &&
			    drift((double)period_ns, (double)cycle_ns, FEW_PLACES) < RISKY_DRIFT)
				found = cycle_ns;
		}
	}
	return found;
}
