#include "reports.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "xperf/base/clock.h"

/* Samples are batched, since each wake-up of the other thread takes a CPU from the program. */
#define BATCH_NS (50 * NS_PER_MS)

struct report report_of(const struct member *member, enum report_kind kind)
{
	return (struct report){ .kind = kind,
				.pid = (uint32_t)member->process->pid,
				.tid = (uint32_t)member->stop.tid,
				.status = member->status,
				.time_ns = clock_monotonic_ns() };
}

void report_list_clear(struct report_list *list)
{
	vector_for_each(report, list) {
		free(report->stack);
		python_stack_free(report->python_stack);
		process_maps_clear(&report->maps);
		observation_clear(&report->observation);
	}
	vector_clear(list);
}

bool report_queue_open(struct report_queue *queue, size_t limit_bytes)
{
	*queue = (struct report_queue){ .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.limit_bytes = limit_bytes };
	return queue->ready_fd >= 0;
}

void report_queue_close(struct report_queue *queue)
{
	report_list_clear(&queue->list);
	cleanup_descriptor(&queue->ready_fd);
}

void report_queue_signal(struct report_queue *queue)
{
	eventfd_write(queue->ready_fd, 1);
}

void report_queue_add(struct report_queue *queue, struct report *report)
{
	pthread_mutex_lock(&queue->lock);

	/* Mapped files must be opened before they can vanish. */
	bool is_due =
		report->kind == REPORT_MAPS || report->time_ns - queue->signalled_ns >= BATCH_NS;

	if (report->kind == REPORT_SAMPLE && queue->bytes > queue->limit_bytes) {
		free(report->stack);
		python_stack_free(report->python_stack);
		queue->dropped++;
	} else if (report->observation.kind == OBSERVED_LOOK && queue->bytes > queue->limit_bytes) {
		observation_clear(&report->observation);
	} else {
		vector_push(&queue->list, *report);
		queue->bytes += sizeof(*report) + report->stack_bytes +
				python_stack_bytes(report->python_stack);
	}
	if (is_due)
		queue->signalled_ns = report->time_ns;
	pthread_mutex_unlock(&queue->lock);
	if (is_due)
		report_queue_signal(queue);
}

uint64_t report_queue_take(struct report_queue *queue, struct report_list *list)
{
	eventfd_read(queue->ready_fd, &(eventfd_t){ 0 });
	pthread_mutex_lock(&queue->lock);

	uint64_t dropped = queue->dropped;

	*list = queue->list;
	queue->list = (struct report_list){ 0 };
	queue->bytes = queue->dropped = 0;
	pthread_mutex_unlock(&queue->lock);
	return dropped;
}
