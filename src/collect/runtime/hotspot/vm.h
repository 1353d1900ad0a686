/* All that is known of one HotSpot VM. It makes no system calls but through `memory`. */
#pragma once

#include "code_cache.h"
#include "methods.h"

/* The piece of the interpreter with which some kind of method starts. */
struct method_entry {
	uint64_t start;
	uint64_t end;
	uint64_t linked; /* from here rbp is the new frame's; 0 if it builds none */
};

struct vm {
	struct vm_memory memory;
	struct vm_layout layout;
	struct unloading unloading;
	struct code_cache code;
	struct java_methods methods;
	VECTOR(struct method_entry) entries;
	bool has_read_entries;
	uint64_t call_stub_return; /* where Java returns to the VM's own code */
	uint64_t time_ns; /* of the sample in hand */
};

/* `read` returns how many bytes it could read. NULL unless the VM's tables can be used; `version`
 * gets the JDK's all the same, or 0. */
struct vm *vm_new(size_t (*read)(void *context, uint64_t address, void *bytes, size_t size),
		  void *context, const uint64_t exports[EXPORT_COUNT], int *version);
void vm_free(struct vm *vm); /* accepts NULL */

/* What follows is about a sample of this time. The blobs and methods of earlier ones may go. */
void vm_begin_sample(struct vm *vm, uint64_t time_ns);

/* The blob in which a thread was interrupted. NULL if there is none, or it may have been another.
 */
struct blob *vm_blob_at(struct vm *vm, uint64_t pc);
/* The blob in which a call returns to this address. NULL if no call does. */
struct blob *vm_blob_returned_to(struct vm *vm, uint64_t address);

/* NULL if `pc` is in another part of the interpreter. */
const struct method_entry *vm_method_entry_at(struct vm *vm, const struct blob *interpreter,
					      uint64_t pc);
/* The name of a frame's code, as opposed to that of its methods. It lasts as long as the blob. */
const char *vm_code_name(struct vm *vm, const struct blob *blob, uint64_t pc);
