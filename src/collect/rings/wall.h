/* --wall on perf_event: runs the watcher, and gives what that observes to the ledger in step with
 * the records of the samples' rings. Each function but the first accepts NULL, and then does
 * nothing. */
#pragma once

#include "xperf/collect/recorder/options.h"
#include "xperf/collect/stream/record.h"
#include "xperf/collect/wall/ledger.h"

struct wall;

/* Borrows `options`. Call it before the samples' rings take what locked memory there is. */
struct error *wall_open(const struct recorder_options *options, struct wall **wall);
void wall_free(struct wall *wall);

/* Borrows its arguments, and gives the ledger for the timer's samples. */
struct ledger *wall_connect(struct wall *wall, struct aggregator *aggregator,
			    struct stack_ends *stack_ends, struct string_list *findings);

/* As for a source. */
struct error *wall_attach(struct wall *wall, pid_t held_child, bool sampling);
void wall_begin_run(struct wall *wall);
void wall_set_sampling(struct wall *wall, bool sampling);
void wall_detach(struct wall *wall);

/* The present, on the clock of records. With `is_wanted_whole`, the next flush holds nothing back.
 */
uint64_t wall_mark_time(struct wall *wall, bool is_wanted_whole);

/* Call the first before each round of records, and the second before each record. */
void wall_fetch(struct wall *wall);
void wall_take_record(struct wall *wall, const struct record *record);

/* All the records up to that time have been taken. */
void wall_catch_up(struct wall *wall, uint64_t time_ns);

void wall_flush(struct wall *wall);
