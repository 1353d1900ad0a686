/* Records into a session: opens a source, folds what it gives, and keeps that safe on disk.
 * The caller runs the loop, from one thread: wait for recorder_fd() or recorder_due_ns(), then call
 * recorder_step(). After a failure of any call, nothing more is recorded, and what was committed
 * stays. */
#pragma once

#include "xperf/collect/recorder/options.h"
#include "xperf/collect/target/launch.h"
#include "xperf/profile/model/profile.h"

struct recorder;

/* Does all that can fail before there is a target, and changes no session. `notes` is borrowed, and
 * gets what the user should know as it turns up. Blocked signals are inherited by a new thread. */
struct error *recorder_new(const struct recorder_options *options, struct string_list *notes,
			   struct recorder **recorder);
void recorder_free(struct recorder *recorder); /* accepts NULL */
DEFINE_OWNED(recorder)

/* Prepares a run: of a child that has yet to exec, or with 0 of the target. */
struct error *recorder_open_run(struct recorder *recorder, pid_t held_child);
/* The run has really started. The first time, the new session becomes "current". */
struct error *recorder_start(struct recorder *recorder);
/* `end` is NULL if there is no command, or it is still running. */
void recorder_end_run(struct recorder *recorder, const struct command_end *end);
/* Marks the session finished, and compacts it. */
struct error *recorder_finish(struct recorder *recorder);
/* After that: the session, borrowed, or NULL if it is too large to be in memory at once. */
struct profile *recorder_whole_profile(const struct recorder *recorder);

int recorder_fd(const struct recorder *recorder);
uint64_t recorder_due_ns(const struct recorder *recorder); /* on CLOCK_MONOTONIC */
struct error *recorder_step(struct recorder *recorder);

/* Makes all that has been sampled so far visible to readers, and durable. */
struct error *recorder_save(struct recorder *recorder);
void recorder_set_paused(struct recorder *recorder, bool paused);

struct recorder_status {
	bool paused;
	uint64_t elapsed_ns;
	uint64_t samples;
	uint64_t lost_samples;
	uint64_t rotations;
};

struct recorder_status recorder_status(const struct recorder *recorder);
/* The directory that holds the sessions, borrowed; -1 if it records into a rank's place. */
int recorder_directory(const struct recorder *recorder);
