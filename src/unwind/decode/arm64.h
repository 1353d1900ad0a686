/* The decoder of 64-bit ARM code. */
#pragma once

#include "instruction.h"

instruction_decoder decode_arm64;
