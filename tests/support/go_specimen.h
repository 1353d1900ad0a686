/* A tiny x86-64 file with Go's function table, in the layout of each release that changed it.
 *
 * It has main.outer, of 32 bytes, and then main.leaf, of 8 and as many of padding. From its byte 4,
 * main.outer has a frame of 24 bytes. Its first 16 bytes are line 10 of app.go, where it calls
 * main.inlined, whose code is the rest and is line 3. */
#pragma once

#include "xperf/binary/elf_file.h"

#define GO_SPECIMEN_TEXT 0x100

/* `release` is 16, 18 or 20. */
void go_specimen_segment(struct buffer *segment, unsigned release);
/* Has no section headers. */
NEVER_NULL struct elf_file *go_specimen_file(struct cursor segment);
