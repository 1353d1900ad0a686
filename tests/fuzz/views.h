#pragma once

#include "support/profile_sketch.h"

/* Renders the sketch in the view and the formats that the bits of `choice` pick. No output may
 * hold a control character. */
void fuzz_views(struct sketch *sketch, uint32_t choice);
