/* Annotated code as text. The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "xperf/analyze/annotate/annotation.h"

/* With titled columns and line numbers. */
void render_annotation(FILE *out, const struct annotation *annotation);
