/* The decoders of ARM and Thumb-2, which share most of their ways to handle a frame. */
#pragma once

#include "instruction.h"

instruction_decoder decode_arm, decode_thumb;

/* Samples do not say which of ARM's two instruction sets was running. */
bool code_looks_like_thumb(struct code *code, uint64_t offset);
