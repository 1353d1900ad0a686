/* Counting the requests to stop. */
#include <signal.h>
#include <unistd.h>

#include "support/test.h"
#include "xperf/base/clock.h"
#include "xperf/collect/target/signals.h"

static unsigned send_and_count(struct signal_watch *watch, int number)
{
	kill(getpid(), number);
	return signal_watch_take(watch, 0);
}

static void a_signal_that_is_repeated_at_once_counts_once(void **state)
{
	bool was_prompt = false;

	(void)state;
	while (!was_prompt) {
		struct signal_watch *watch = NULL;
		uint64_t start_ns = clock_monotonic_ns();

		assert_ok(signal_watch_new(&watch));
		assert_int_equal(send_and_count(watch, SIGTERM), 1);

		unsigned requests = send_and_count(watch, SIGTERM);

		was_prompt = clock_monotonic_ns() - start_ns < 50 * NS_PER_MS;
		if (was_prompt)
			assert_int_equal(requests, 1);
		assert_int_equal(send_and_count(watch, SIGINT), requests + 1);
		usleep(150000);
		assert_int_equal(send_and_count(watch, SIGINT), requests + 2);
		signal_watch_free(watch);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_signal_that_is_repeated_at_once_counts_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
