/* How figures look on a terminal, in a report and in the browser alike. */
#pragma once

#include "xperf/analyze/query/picks.h"
#include "xperf/present/canvas/canvas.h"

#define SHARE_WIDTH 7 /* "100.0% " */

struct phrase share_phrase(const struct figure *figure); /* "12.5%"; "" for NULL or no samples */
struct phrase grouped_number(uint64_t number); /* "12,345" */
/* What a weight of the event comes to: "1.2 s", "12,345". */
struct phrase weight_phrase(const struct profile_event *event, uint64_t weight);

/* Both return the column after what they drew, and its margin. */
int draw_share(struct area row, int x, const struct figure *figure);
/* The bar is `width` long where the share is `full_percent`. */
int draw_bar(struct area row, int x, int width, double percent, double full_percent);
