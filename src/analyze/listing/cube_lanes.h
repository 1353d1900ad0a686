#pragma once

#include "xperf/analyze/listing/cube.h"

/* The number in `states` of the state among these labels, which is added if new; else NO_INDEX. */
uint32_t cube_state(struct cube *cube, uint32_t labels);
