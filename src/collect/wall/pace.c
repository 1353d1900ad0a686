#include "xperf/collect/wall/pace.h"

#include <math.h>

#include "xperf/base/hash.h"

/* Ticks are this far apart while no waits slip between them. */
#define CALM_PERIOD_NS (6 * NS_PER_MS)
#define LONGEST_PERIOD_NS (250 * NS_PER_MS)

#define MANY_ROUTINE_THREADS 32
#define ROUTINE_NS_PER_THREAD (4 * NS_PER_MS)

/* Once that much has slipped through, ticks are frequent for so long. */
#define NOTABLE_MISS_NS NS_PER_MS
#define ALERT_NS (500 * NS_PER_MS)

/* Looking may take this much of one CPU, and this much of the CPU time of the target. */
#define IDLE_SHARE 0.012
#define BUSY_SHARE 0.1

/* What can be saved up: enough for a first look at a thousand threads. */
#define MOST_CREDIT_NS (30.0 * NS_PER_MS)

struct pace pace_make(uint64_t period_ns, uint64_t now_ns)
{
	return (struct pace){ .period_ns = period_ns,
			      .tick_ns = now_ns,
			      .alert_until_ns = now_ns + ALERT_NS,
			      .credit_ns = MOST_CREDIT_NS };
}

uint64_t pace_routine_period_ns(size_t threads)
{
	return threads < MANY_ROUTINE_THREADS ? 0 : threads * ROUTINE_NS_PER_THREAD;
}

uint64_t pace_vary(uint64_t now_ns, uint64_t period_ns)
{
	return now_ns + period_ns / 2 +
	       hash_mix(hash_mix(0, now_ns), period_ns) % MAX(period_ns, 1);
}

uint64_t pace_next_tick(struct pace *pace, uint64_t now_ns, uint64_t cost_ns,
			uint64_t target_cpu_ns)
{
	double elapsed_ns = (double)(now_ns - pace->tick_ns);
	double earned_ns = IDLE_SHARE * elapsed_ns + BUSY_SHARE * (double)target_cpu_ns;

	pace->tick_ns = now_ns;
	pace->credit_ns = MIN(pace->credit_ns + earned_ns, MOST_CREDIT_NS) - (double)cost_ns;
	if (pace->missed_ns >= NOTABLE_MISS_NS) {
		pace->alert_until_ns = now_ns + ALERT_NS;
		pace->missed_ns = 0;
	}

	uint64_t period_ns = now_ns < pace->alert_until_ns ? pace->period_ns
							   : MAX(pace->period_ns, CALM_PERIOD_NS);

	/* The period follows the debt slowly, so that a tick's time hardly depends on what the last
	 * one found. It doubles for each tenth of the greatest credit that is owed. */
	pace->credit_ns = MAX(pace->credit_ns, -MOST_CREDIT_NS);
	if (pace->credit_ns < 0)
		period_ns = (uint64_t)MIN((double)period_ns *
						  exp2(-10 * pace->credit_ns / MOST_CREDIT_NS),
					  (double)MAX(period_ns, LONGEST_PERIOD_NS));

	return pace_vary(now_ns, period_ns);
}
