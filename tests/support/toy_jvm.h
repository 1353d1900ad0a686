/* The memory of a small HotSpot 17, made by hand. It has an interpreter, and one compiled method:
 * demo.Toy.outer, which at line 10 has inlined demo.Toy.inner, which at line 21 makes a call. */
#pragma once

#include "../../src/collect/runtime/hotspot/scopes.h"

enum {
	TOY_JVM_BASE = 0x100000,
	TOY_JVM_BYTES = 0x3000,

	TOY_UNLOADED_CLASSES = TOY_JVM_BASE + 0x1c0,
	TOY_OUTER = TOY_JVM_BASE + 0x400, /* its Method */
	TOY_INNER = TOY_OUTER + 0x80,
	TOY_OUTER_BYTECODES = TOY_OUTER + 0x40,
	TOY_OUTER_NAME = TOY_JVM_BASE + 0x642, /* the first letter */
	TOY_INTERPRETER = TOY_JVM_BASE + 0x8c0, /* within the code for a bytecode */
	TOY_NMETHOD = TOY_JVM_BASE + 0x910,
	TOY_COMPILE_ID = TOY_NMETHOD + 40,
	/* push rbp; sub rsp, 32; call; add rsp, 32; pop rbp; ret */
	TOY_CODE = TOY_JVM_BASE + 0x980,
	TOY_RETURN = TOY_CODE + 10,
	TOY_DEOPT_HANDLER = TOY_CODE + 24, /* such a frame has its own return address at rsp + 8 */
	TOY_FRAME_BYTES = 48,
};

struct toy_jvm {
	uint8_t bytes[TOY_JVM_BYTES];
	bool has_ended;
};

void toy_jvm_build(struct toy_jvm *toy);
void toy_jvm_put(struct toy_jvm *toy, uint64_t address, uint64_t value, size_t size);
/* As vm_new(). */
struct vm *toy_jvm_open(struct toy_jvm *toy);
