/* opannotate's layouts, which keep the spaces at the ends of lines. The caller checks the stream
 * for errors. */
#pragma once

#include <stdio.h>

#include "xperf/analyze/annotate/annotation.h"

/* opannotate's layout, for whole files or assembly. `argv` is NULL-terminated. */
void render_annotation_as_oprofile(FILE *out, const struct annotation *annotation,
				   const char *const *argv);
/* One whole file in that layout, with the comments last so that the lines keep their numbers, and
 * with its bytes as they are. */
void render_annotated_copy(FILE *out, const struct annotation *annotation,
			   const struct listing *file, const char *const *argv);
