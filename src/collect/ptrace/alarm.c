#include "alarm.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The signal may come just before the call that it is to end, so it is repeated. */
#define REPEAT_NS (500 * NS_PER_US)

/* glibc has no name for this member before 2.41. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static struct timespec timespec_of(uint64_t time_ns)
{
	return (struct timespec){ (time_t)(time_ns / NS_PER_SECOND),
				  (long)(time_ns % NS_PER_SECOND) };
}

static void ring(int number, siginfo_t *info, void *context)
{
	const struct alarm *alarm = info->si_value.sival_ptr;
	int saved_errno = errno;

	(void)number;
	(void)context;
	if (info->si_code == SI_TIMER && alarm->wake_fd >= 0)
		eventfd_write(alarm->wake_fd, 1);
	errno = saved_errno;
}

void alarm_open(struct alarm *alarm)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGRTMIN,
				  .sigev_value.sival_ptr = alarm };
	sigset_t signals;

	event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
	sigaction(SIGRTMIN, &(struct sigaction){ .sa_sigaction = ring, .sa_flags = SA_SIGINFO },
		  NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGRTMIN);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	alarm->is_open = timer_create(CLOCK_MONOTONIC, &event, &alarm->timer) == 0;
}

void alarm_close(struct alarm *alarm)
{
	if (alarm->is_open)
		timer_delete(alarm->timer);
}

void alarm_set(struct alarm *alarm, uint64_t time_ns, int wake_fd)
{
	struct itimerspec times = { timespec_of(REPEAT_NS), timespec_of(time_ns) };

	alarm->wake_fd = wake_fd;
	if (alarm->is_open)
		timer_settime(alarm->timer, TIMER_ABSTIME, &times, NULL);
}

void alarm_sleep_until(uint64_t time_ns)
{
	struct timespec until = timespec_of(time_ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}
