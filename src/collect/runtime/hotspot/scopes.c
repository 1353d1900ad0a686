#include "scopes.h"

#include "x86.h"

/* So many described places seldom share more than the outermost method. */
#define MOST_PLACES_IN_LOOP 32

/* A method lives as long as code that was compiled from it, so once is enough to look it up. */
static const struct java_method *method_of(struct vm *vm, struct blob *blob, uint64_t address)
{
	const struct java_method *method = id_map_pointer(&blob->methods, address);

	if (method)
		return method;
	method = java_methods_find(&vm->methods, address, vm->time_ns);
	if (method)
		id_map_put(&blob->methods, address)->pointer = (void *)method;
	return method;
}

/* Each scope is the offset of its caller's, the number of its method and its bytecode index plus
 * one. False if a method cannot be read; then only those outside it are given. */
static bool read_scopes(struct vm *vm, struct blob *blob, uint32_t scope, struct java_calls *calls)
{
	struct java_call inner_first[MOST_SCOPES];
	size_t count = 0;

	calls->count = 0;
	for (; scope; count++) {
		struct cursor stream = cursor_from(blob->scopes, scope);

		scope = vm_compressed_number(&vm->layout, &stream);

		uint64_t number = vm_compressed_number(&vm->layout, &stream);
		uint32_t index = vm_compressed_number(&vm->layout, &stream);
		struct cursor slot = cursor_from(blob->metadata, (number - 1) * VM_WORD);
		uint64_t address = cursor_u64(&slot);

		if (count == MOST_SCOPES || stream.failed || (!scope && address != blob->method))
			return false;

		const struct java_method *method = method_of(vm, blob, address);

		inner_first[count] = (struct java_call){
			method, method ? java_method_line(method, index ? index - 1 : 0) : 0
		};
	}
	for (size_t i = count; i-- > 0 && inner_first[i].method;)
		calls->items[calls->count++] = inner_first[i];
	return calls->count == count;
}

/* What the places from `first` up to `end` agree on. */
static void read_common_scopes(struct vm *vm, struct blob *blob, size_t first, size_t end,
			       struct java_calls *calls)
{
	struct java_calls other;

	read_scopes(vm, blob, blob->places.items[first].scope, calls);
	for (size_t i = first + 1; i < end; i++) {
		size_t depth = 0;

		read_scopes(vm, blob, blob->places.items[i].scope, &other);
		while (depth < MIN(calls->count, other.count) &&
		       calls->items[depth].method == other.items[depth].method) {
			struct java_call *call = &calls->items[depth];

			if (call->line != other.items[depth++].line) {
				call->line = 0;
				break;
			}
		}
		calls->count = depth;
	}
}

/* A loop's own safepoint is in the method that has the loop. A call in it, or the safepoint of a
 * loop within it, may be in any method that was inlined there. */
static bool has_own_safepoint(const struct blob *blob, uint64_t pc, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		uint64_t place = blob->code_address + blob->places.items[i].offset;
		uint64_t loop_start, loop_end;

		if (x86_is_safepoint(blob, place) &&
		    x86_find_loop(blob, place, &loop_start, &loop_end) && pc >= loop_start &&
		    pc < loop_end)
			return true;
	}
	return false;
}

/* The compilers describe only calls and safepoints. The next of those may belong to an inlined
 * method that has not begun yet, so code between them gets only what the places around it share:
 * the two nearest, or else all those of its loop. */
static void read_surrounding_scopes(struct vm *vm, struct blob *blob, uint64_t pc,
				    struct java_calls *calls)
{
	size_t next = blob_places_before(blob, pc + 1);
	uint64_t loop_start, loop_end;

	if (vm->layout.describes_all_code) {
		if (next < blob->places.count)
			read_scopes(vm, blob, blob->places.items[next].scope, calls);
		return;
	}

	bool is_in_loop = x86_find_loop(blob, pc, &loop_start, &loop_end);
	size_t first = is_in_loop ? blob_places_before(blob, loop_start) : 0;
	size_t end = is_in_loop ? blob_places_before(blob, loop_end) : blob->places.count;

	if (next > first && next < end)
		read_common_scopes(vm, blob, next - 1, next + 1, calls);
	else if (is_in_loop && end - first <= MOST_PLACES_IN_LOOP &&
		 has_own_safepoint(blob, pc, first, end))
		read_common_scopes(vm, blob, first, end, calls);
}

bool java_frame_methods(struct vm *vm, const struct java_frame *frame, struct java_calls *calls)
{
	struct blob *blob = frame->blob;

	calls->count = 0;
	if (frame->method)
		calls->items[calls->count++] = (struct java_call){
			frame->method, java_method_line(frame->method, frame->bytecode_index)
		};
	if (!blob || !blob_is_nmethod(blob) || !frame->pc)
		return blob;

	const struct described_place *place =
		frame->is_interrupted ? NULL : blob_place_at(blob, frame->pc);

	/* To leave out an inlined caller would show a call that never was. */
	if (place)
		return read_scopes(vm, blob, place->scope, calls);
	read_surrounding_scopes(vm, blob, frame->pc - !frame->is_interrupted, calls);
	if (calls->count)
		return true;
	calls->items[0] = (struct java_call){ .method = method_of(vm, blob, blob->method) };
	calls->count = calls->items[0].method != NULL;
	return calls->count;
}
