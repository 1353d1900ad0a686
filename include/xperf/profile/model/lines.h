/* Source lines of code that has no file to look them up in later, such as a JIT's or a script's. */
#pragma once

#include "xperf/profile/model/profile.h"

/* Copies the file's name. The same line may be added again. */
void profile_add_line(struct profile *profile, const struct stored_line *line);
/* Puts them in order of image and offset, each once. */
void profile_sort_lines(struct profile *profile);
/* Sorts them. NULL if none covers the offset. Lasts until another is added. */
const struct stored_line *profile_line_at(struct profile *profile, uint32_t image,
					  uint64_t file_offset);
