/* How to get from a frame to its caller's, and where such rules come from.
 * Registers go by their DWARF numbers. */
#pragma once

#include "xperf/unwind/unwind.h"

enum {
	UNWIND_REGISTER_LIMIT = 33,
	UNWIND_CFA = UNWIND_REGISTER_LIMIT, /* as a base: the caller's stack pointer */
};

/* base + offset or, if `loads`, the word at that address plus addend. */
struct unwind_value {
	int32_t offset;
	int16_t addend;
	uint8_t base;
	bool loads;
};

struct unwind_save {
	struct unwind_value value;
	uint32_t target;
};

enum rule_kind {
	RULE_NONE,
	RULE_CALL,
	RULE_SIGNAL, /* the "caller" was interrupted, so its address is exact */
	RULE_ROOT,
	RULE_SWITCH, /* the registers are being replaced by those of another context */
};

/* What a function of a Go program does with stacks. Each goroutine has one, and each thread has
 * another, on which the runtime and C code run. */
enum go_role {
	GO_NONE, /* it is not Go's */
	GO_ORDINARY,
	GO_ROOT,
	GO_INJECTED, /* a signal handler made it look called from the interrupted instruction */

	/* These change stacks, after which the size of their frame does not lead to their caller.
	 */
	GO_LEAVES_GOROUTINE, /* which may then move, or run on another thread */
	GO_CALLED_BACK, /* by C; it returns to the goroutine's stack */
	GO_SWITCHES, /* this and the rest call on the thread's stack, while the goroutine waits */
	GO_CALLS_RUNTIME,
	GO_CALLS_C,
	GO_CALLS_C_AND_BACK, /* in a program with callbacks, which can move the waiting stack */
};

/* What the unwinder derives from a rule that needs no register but the two pointers. */
struct unwind_stride {
	int32_t fp_offset;
	bool is_simple;
	bool from_fp;
	bool saves_fp;
	uint8_t unused;
};

/* Compared as bytes: it has no padding, and starts out all zero. */
struct unwind_rule {
	uint8_t kind;
	uint8_t save_count;
	bool is_analysed; /* worked out from the code, so what it finds has to be checked */
	bool is_entry; /* in the file's entry code: the root, unless a caller turns up */
	bool has_frame_record; /* the frame pointer leads to its own and the return address */
	bool is_doubtful; /* the analysis may have strayed, so only a direct call confirms it */
	bool ends_here; /* from exact_rule(): it does not hold for the next byte */
	uint8_t go_role; /* Go always keeps frame pointers, but its tables do not mention them */
	struct unwind_stride stride;
	struct unwind_value cfa;
	struct unwind_value return_address;
	struct unwind_save saves[UNWIND_REGISTER_LIMIT]; /* of the registers that have changed */
};

static inline struct unwind_value unwind_slot(unsigned base, int32_t offset)
{
	return (struct unwind_value){ .base = base, .offset = offset, .loads = true };
}

/* At most once for each register. */
static inline void unwind_rule_save(struct unwind_rule *rule, unsigned target,
				    struct unwind_value value)
{
	rule->saves[rule->save_count++] = (struct unwind_save){ value, target };
}

/* For an ELF header's e_machine. NULL if there is no table. */
const struct unwind_arch *unwind_arch_for_elf(unsigned machine);

struct register_roles {
	uint8_t count;
	uint8_t sp, fp, pc;
	uint8_t link; /* where a call leaves the return address; `pc` if that is on the stack */
};

const struct register_roles *unwind_arch_registers(const struct unwind_arch *arch);

/* One image's unwind tables and code. */
struct rule_source {
	void *context;
	/* Fills in a zeroed rule from tables that are right at every instruction. */
	bool (*exact_rule)(void *context, uint64_t file_offset, struct unwind_rule *rule);
	/* The same from tables that are right only at calls. */
	bool (*call_rule)(void *context, uint64_t file_offset, struct unwind_rule *rule);
	/* Returns how many bytes could be read. */
	size_t (*read_code)(void *context, uint64_t file_offset, void *bytes, size_t size);
	/* Whether this is the C library's code that calls main() or a thread's function. */
	bool (*is_startup)(void *context, uint64_t file_offset);
	/* Whether this may be the code that passes control to the handler of an exception. */
	bool (*is_throwing)(void *context, uint64_t file_offset);
	/* Gives the offset at which the unwind entry that covers this one begins. */
	bool (*find_function)(void *context, uint64_t file_offset, uint64_t *start);
	/* Whether this is a Go program with neither symbols nor a table that we can read. */
	bool is_stripped_go;
	uint64_t entry_offset; /* where the kernel starts a process; 0 if it never does so here */
};

/* Copies `source`. */
struct rule_cache *rule_cache_new(const struct unwind_arch *arch, const struct rule_source *source);
void rule_cache_free(struct rule_cache *cache); /* accepts NULL */

/* Reads the unwinding instructions of ARM's exception tables into a zeroed rule.
 * False if they are damaged or refuse to unwind. */
bool unwind_rule_from_ehabi(struct cursor instructions, struct unwind_rule *rule);
