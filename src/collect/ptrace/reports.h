/* What the tracer's thread has found, on its way to the thread that folds. Any thread may call. */
#pragma once

#include <pthread.h>

#include "family.h"
#include "registers.h"
#include "xperf/base/vector.h"
#include "xperf/collect/track/process_files.h"

enum report_kind {
	REPORT_SAMPLE,
	REPORT_MAPS, /* the process's executable mappings have changed */
	REPORT_EXIT,
	REPORT_OBSERVATION, /* for --wall */
	REPORT_REFUSAL, /* it cannot be traced */
};

/* Owns its stacks, its maps and its observation. */
struct report {
	enum report_kind kind;
	uint32_t pid;
	uint32_t tid;
	struct process_status status;
	uint64_t time_ns;

	struct registers registers;
	uint8_t *stack;
	size_t stack_bytes;
	size_t wanted_stack_bytes;
	struct python_stack *python_stack; /* may be NULL */
	uint64_t weight_ns;

	struct process_maps maps;
	struct observation observation;
	bool is_new_program;

	bool was_unseen; /* of an exit: the thread began and ended without a sample */
};

/* With the present time. */
struct report report_of(const struct member *member, enum report_kind kind);

struct report_list {
	struct report *items;
	size_t count;
	size_t capacity;
};

void report_list_clear(struct report_list *list);

struct report_queue {
	int ready_fd; /* readable when reports should be taken */

	/* The rest is private. */
	pthread_mutex_t lock;
	struct report_list list;
	size_t bytes;
	size_t limit_bytes;
	uint64_t dropped;
	uint64_t signalled_ns;
};

/* False, with errno, on failure. */
bool report_queue_open(struct report_queue *queue, size_t limit_bytes);
void report_queue_close(struct report_queue *queue);

/* Takes what the report owns. A sample or a look is dropped if the queue is full. */
void report_queue_add(struct report_queue *queue, struct report *report);
void report_queue_signal(struct report_queue *queue);
/* Fills an empty list, and returns how many samples were dropped since the last call. */
uint64_t report_queue_take(struct report_queue *queue, struct report_list *list);
