#pragma once

#include "fuzz/fuzz.h"
#include "xperf/collect/runtime/jit.h"

/* Follows the file as it grows and is rewritten, and looks up addresses in it. */
void fuzz_jit_file(struct cursor input, enum jit_format format);
