/* A report, and what `xperf info` shows, as JSON. */
#pragma once

#include <stdio.h>

#include "xperf/present/info.h"
#include "xperf/present/report.h"

/* Needs a table whose columns are events and whose percentages are global. */
void render_json(FILE *out, const struct report *report);
void render_info_json(FILE *out, const struct session_info *info);
