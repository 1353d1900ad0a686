/* What `xperf info` shows, as text. The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "xperf/present/info.h"

void render_info_text(FILE *out, const struct session_info *info);
