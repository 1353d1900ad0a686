/* `xperf help` as JSON. */
#pragma once

#include <stdio.h>

#include "xperf/present/help.h"

void render_help_json(FILE *out, const struct help_page *page);
void render_metrics_json(FILE *out, const struct cpu_summary *cpu,
			 const struct metric_listing *metrics);
void render_presets_json(FILE *out, struct event_catalog *catalog);
/* There is at least one event. */
void render_encodings_json(FILE *out, const struct event_list *events);
