#include "vm.h"

#include "x86.h"
#include "xperf/base/text.h"

/* Beyond this, the copies of code and names are dropped, and read again as they are needed. */
#define MOST_KEPT_BYTES (96 * MIB)
#define MOST_CODELETS 1024

struct vm *vm_new(size_t (*read)(void *context, uint64_t address, void *bytes, size_t size),
		  void *context, const uint64_t exports[EXPORT_COUNT], int *version)
{
	struct vm *vm = xcalloc(1, sizeof(*vm));

	vm->memory.read = read;
	vm->memory.context = context;
	vm->memory.probe = exports[EXPORT_FIELDS];
	vm->code = (struct code_cache){ .layout = &vm->layout,
					.memory = &vm->memory,
					.unloading = &vm->unloading };
	vm->methods = (struct java_methods){ .layout = &vm->layout,
					     .memory = &vm->memory,
					     .unloading = &vm->unloading };

	bool is_known = vm_layout_read(&vm->layout, &vm->memory, exports);

	*version = vm->layout.version;
	if (!is_known)
		vm_free(take(vm));
	return vm;
}

void vm_free(struct vm *vm)
{
	if (!vm)
		return;
	code_cache_clear(&vm->code);
	java_methods_clear(&vm->methods);
	vm_layout_clear(&vm->layout);
	vector_clear(&vm->entries);
	free(vm);
}

void vm_begin_sample(struct vm *vm, uint64_t time_ns)
{
	if (vm->code.bytes + vm->methods.bytes > MOST_KEPT_BYTES) {
		code_cache_clear(&vm->code);
		java_methods_clear(&vm->methods);
	}
	vm->time_ns = time_ns;
	vm_memory_catch_up(&vm->memory, time_ns);
	if (vm->call_stub_return && vm->unloading.counter)
		return;
	/* A VM that is starting generates code before it has made all of these. */
	vm->call_stub_return =
		vm->call_stub_return ?: vm_word(&vm->memory, vm->layout.call_stub_return);
	vm->unloading = unloading_find(&vm->layout, &vm->memory);
}

struct blob *vm_blob_at(struct vm *vm, uint64_t pc)
{
	return code_cache_find(&vm->code, pc, vm->time_ns, true);
}

static bool can_return_to(const struct blob *blob, uint64_t address)
{
	uint64_t target;

	/* The interpreter pushes its return addresses, and deoptimisation plants them. */
	return blob && (blob->kind == BLOB_INTERPRETER || address == blob->deopt_handlers[0] ||
			address == blob->deopt_handlers[1] || blob_place_at(blob, address) ||
			x86_follows_call(blob, address, &target));
}

struct blob *vm_blob_returned_to(struct vm *vm, uint64_t address)
{
	struct blob *blob = code_cache_find(&vm->code, address - 1, vm->time_ns, false);

	return can_return_to(blob, address) ? blob : NULL;
}

static void read_entries(struct vm *vm, const struct blob *interpreter)
{
	const struct vm_layout *layout = &vm->layout;
	struct vm_memory *memory = &vm->memory;
	uint64_t queue = vm_word(memory, layout->interpreter);
	uint64_t codelet = vm_word(memory, queue + layout->queue_buffer);
	uint64_t end = codelet + vm_number(memory, queue + layout->queue_end, 4);
	char description[32];

	for (int i = 0; i < MOST_CODELETS && codelet < end; i++) {
		uint64_t next = codelet + vm_number(memory, codelet + layout->codelet_size, 4);

		vm_text(memory, vm_word(memory, codelet + layout->codelet_description), description,
			sizeof(description));
		if (text_starts_with(description, "method entry point"))
			vector_push(&vm->entries,
				    { codelet, next,
				      x86_find_interpreter_link(interpreter, codelet, next) });
		codelet = next;
	}
	vm->has_read_entries = true;
}

const struct method_entry *vm_method_entry_at(struct vm *vm, const struct blob *interpreter,
					      uint64_t pc)
{
	if (!vm->has_read_entries)
		read_entries(vm, interpreter);
	vector_for_each(entry, &vm->entries)
		if (pc >= entry->start && pc < entry->end)
			return entry;
	return NULL;
}

/* One blob holds many routines, and the tables give the starts of only some. */
static const char *routine_name(struct vm *vm, const struct blob *blob, uint64_t pc)
{
	const struct named_stub *nearest = NULL;
	uint64_t nearest_start = 0;

	vector_for_each(stub, &vm->layout.stubs) {
		stub->address = stub->address ?: vm_word(&vm->memory, stub->variable);
		if (blob_holds(blob, stub->address) && stub->address <= pc &&
		    stub->address > nearest_start) {
			nearest = stub;
			nearest_start = stub->address;
		}
	}
	if (!nearest || !x86_routine_reaches(blob, nearest_start, pc))
		return blob->name;
	return nearest_start == vm->call_stub_return ? "call_stub" : nearest->name;
}

const char *vm_code_name(struct vm *vm, const struct blob *blob, uint64_t pc)
{
	if (blob_is_nmethod(blob))
		return blob->kind == BLOB_COMPILED ? "compiled Java code" : "native method wrapper";
	if (pc + 1 == vm->call_stub_return)
		return "call_stub";
	return text_starts_with(blob->name, "StubRoutines") ? routine_name(vm, blob, pc)
							    : blob->name;
}
