/* The decoders of 64-bit and 32-bit x86 code. */
#pragma once

#include "instruction.h"

instruction_decoder decode_x86_64, decode_i386;
