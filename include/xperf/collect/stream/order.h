/* Puts the records of many rings in order of time, at a cost per record that grows with the
 * logarithm of their number. Not thread-safe.
 *
 * A round reads every ring once. Whatever caused a record seen in one round has been written by
 * the next, so each round releases what is no newer than the newest record of the round before. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/collect/stream/record.h"

struct orderer;

/* Borrows `channels`. */
NEVER_NULL struct orderer *orderer_new(const struct record_channels *channels);
void orderer_free(struct orderer *orderer); /* accepts NULL */
DEFINE_OWNED(orderer)

/* From now on, samples are in order only with respect to other kinds of record and to their own
 * ring's. Where those are few, a sample's cost no longer depends on the number of rings. All that
 * a round releases must be taken before the next one ends. */
void orderer_relax(struct orderer *orderer);

/* Takes what one ring held, leaving `records` empty. */
void orderer_add(struct orderer *orderer, struct buffer *records);
/* That ring was full. The kernel admits a loss only with its next record there, which may never
 * come, so a PERF_RECORD_LOST of no channel and no count follows the last one. */
void orderer_suspect_loss(struct orderer *orderer);
void orderer_end_round(struct orderer *orderer);
/* Releases everything, for when no more can come. */
void orderer_release_all(struct orderer *orderer);

/* False when no more are released. The record lasts until the next call, and always has a time. */
bool orderer_next(struct orderer *orderer, struct record *record);

struct disorder {
	uint64_t late; /* delivered after a newer record */
	uint64_t bad; /* dropped as malformed */
};

/* Since the last call. */
struct disorder orderer_take_disorder(struct orderer *orderer);
