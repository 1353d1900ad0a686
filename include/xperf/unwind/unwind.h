/* From sampled registers and stack bytes to frames. Pure: it makes no system calls. */
#pragma once

#include "xperf/base/cursor.h"
#include "xperf/unwind/doubt.h"
#include "xperf/unwind/generated.h"

#define UNWIND_FRAME_LIMIT 4096

/* One architecture's registers and conventions, as data. */
struct unwind_arch;

/* `machine` names the kernel, as uname -m does; `abi` is PERF_SAMPLE_REGS_ABI_32 or _64 from a
 * sample. NULL if there is no table for them. */
const struct unwind_arch *unwind_arch_find(const char *machine, uint64_t abi);
/* The sample_regs_user that serves every task of such a kernel; 0 if there is no table. */
uint64_t unwind_register_mask(const char *machine);
/* How many of those follow the stack pointer in a sample. */
unsigned unwind_registers_after_sp(const char *machine);
/* For a thread of which only these two registers are known, as /proc shows a blocked one. Fills in
 * a sample's `registers`, and returns its `register_mask`. */
uint64_t unwind_pointer_registers(const struct unwind_arch *arch, uint64_t sp, uint64_t pc,
				  uint64_t values[2]);

/* The unwind rules of one image, by file offset, each worked out once. */
struct rule_cache;

/* Where an address lies. The unwinder only hands `image` back. */
struct code_place {
	void *image;
	uint64_t file_offset;
	struct rule_cache *rules; /* NULL for code with no unwind data */
	uint64_t sp; /* of a frame in a result: the stack pointer while it ran; 0 if unknown */
};

/* As a place's offset: it is no code, but stands for callers that may be missing there. */
#define UNWIND_GAP UINT64_MAX

/* Whether both are known to lie in one function, going by the unwind entries. */
bool unwind_same_function(const struct code_place *a, const struct code_place *b);

/* The sampled process. */
struct unwind_process {
	void *context;
	/* False if no executable mapping holds the address. */
	bool (*locate)(void *context, uint64_t ip, struct code_place *place);
	/* Unless it is 0, answers of `locate` are remembered for as long as this stays the same. */
	uint64_t layout;
	/* May be NULL. For a place with no rules: fills in a zeroed rule, or returns false to have
	 * the frame pointer tried. RULE_SWITCH says that the stack must be cut there. */
	bool (*generated_rule)(void *context, const struct generated_frame *frame,
			       struct unwind_rule *rule);
};

/* How far the program counter can be trusted to go with the other registers and the stack. */
enum pc_trust {
	PC_EXACT,
	PC_UNCHECKED, /* another tool recorded it, so every call must be possible */
	PC_MAY_NOT_FIT, /* it may be from another moment, so the first call must also be direct */
};

struct unwind_sample {
	const struct unwind_arch *arch;
	uint64_t register_mask;
	struct cursor registers; /* 64 bits for each bit of the mask, as the kernel wrote them */
	struct cursor stack; /* the valid bytes from the stack pointer up */
	struct cursor chain; /* the user part of the kernel's frame-pointer chain; may be empty */
	uint64_t pc; /* replaces the one among the registers, unless it is 0 */
	enum pc_trust pc_trust;
};

/* The program counter among its registers; 0 if there is none. */
uint64_t unwind_sample_pc(const struct unwind_sample *sample);

/* Scratch space that outlives a sample. Not thread-safe. */
struct unwinder;

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder); /* accepts NULL */

/* The frames are leaf first and last until the next call. A caller's offset is inside its call
 * instruction, so every frame can be looked up as it is. There are none if the leaf has no place.
 */
struct unwound_stack {
	const struct code_place *frames;
	size_t count;
	enum stack_doubt doubt;
	void *doubted_image; /* where the doubt arose; NULL if there are no frames */
	bool contradicts_pc; /* the first return address follows a call of some other function */
	uint64_t root_sp; /* if the copy reached the root; else 0 */
	uint64_t outrun_copy_end; /* where the copy ends, if more was needed; else 0 */
	uint64_t needed_copy_bytes; /* then the least that would have given another frame */
};

/* With no registers in the sample (then `arch` may be NULL), only its chain is used. */
struct unwound_stack unwind_stack(struct unwinder *unwinder, const struct unwind_sample *sample,
				  const struct unwind_process *process);
