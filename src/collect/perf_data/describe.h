/* From what a perf recording says about itself to what the feed and the session need. */
#pragma once

#include "header.h"
#include "xperf/collect/stream/feed.h"

/* The strings belong to the header. */
struct channel_meaning perf_describe_channel(struct perf_header *header, uint32_t channel);
struct recording perf_describe_recording(const struct perf_header *header);
/* Compares the recording with this machine. */
struct origin perf_describe_origin(const struct perf_header *header,
				   const struct perf_input *input);

/* Whether any event has that flag. */
bool perf_has_flag(const struct perf_header *header, enum attr_flag flag);
/* Of the first event that has them; 0 if none has. */
uint64_t perf_register_mask(const struct perf_header *header);

/* Names what the samples hold that a profile does not. */
void perf_note_omissions(const struct perf_header *header, struct string_list *notes);
