/* Where functions begin and end, going by unwind entries, which survive stripping. */
#pragma once

#include "elf_private.h"
#include "xperf/binary/spans.h"

/* Fills an empty list with disjoint, nameless spans of addresses as linked. */
void frame_ranges_read(struct elf_file *file, struct span_list *ranges);
