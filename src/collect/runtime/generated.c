/* Frames in generated code. Each process has an image of its own, where an offset is the address
 * itself; but code that is already named when it is sampled goes by its load instead, since
 * addresses get reused. */
#include "xperf/base/clock.h"
#include "xperf/collect/fold/frame_resolver.h"
#include "xperf/collect/runtime/jit_files.h"
#include "xperf/profile/model/anonymous.h"

#define LOADS_BEGIN (UINT64_C(1) << 63)
#define UPDATE_INTERVAL_NS (5 * NS_PER_MS)
enum {
	LOAD_SHIFT = 31,
	MOST_UNNAMED = 1 << 20
};

struct generated {
	struct jit_files *files; /* the process's */
	struct binary_id id;
	uint32_t image;
	uint64_t image_epoch;
	uint64_t next_update_ns;
	bool has_new_names;
	struct id_map unnamed; /* addresses, and when each was first sampled */
	struct id_map pages; /* those whose mapping `image` knows */
};

static struct generated *find_generated(struct frame_resolver *resolver, struct process *process)
{
	struct id_entry *entry = id_map_put(&resolver->generated, (uintptr_t)process);

	if (!entry->pointer) {
		struct generated *code = entry->pointer = xcalloc(1, sizeof(*code));
		uint64_t unique = hash_mix(clock_read_ns(CLOCK_REALTIME), process->pid);

		code->files = tracker_jit_files(resolver->tracker, process);
		code->id = (struct binary_id){ .size = sizeof(unique), .is_content_hash = true };
		memcpy(code->id.bytes, &unique, sizeof(unique));
	}
	return entry->pointer;
}

static uint32_t image_of(struct frame_resolver *resolver, struct generated *code)
{
	if (code->image_epoch != resolver->epoch) {
		code->image = profile_image(resolver->profile, IMAGE_GENERATED, GENERATED_IMAGE,
					    &code->id);
		code->image_epoch = resolver->epoch;
		id_map_clear(&code->pages);
	}
	return code->image;
}

static void name(struct frame_resolver *resolver, struct generated *code,
		 const struct jit_function *found, uint64_t offset)
{
	struct function function = { .file_offset = offset,
				     .size = found->size,
				     .vaddr = found->start,
				     .name = found->name };

	frame_resolver_name(resolver, image_of(resolver, code), &function);
}

static void note_mapping(struct frame_resolver *resolver, struct generated *code,
			 const struct process *process, uint64_t ip)
{
	uint32_t image = image_of(resolver, code);

	if (id_map_put(&code->pages, ip / ANONYMOUS_PAGE)->number++)
		return;

	const struct mapping *mapping = address_space_find(&process->space, ip);

	if (mapping)
		anonymous_note_mapping(
			resolver->profile, image, ip,
			&(struct anonymous_mapping){ process->pid, mapping->start, mapping->end });
}

uint32_t frame_resolver_generated_frame(struct frame_resolver *resolver, struct process *process,
					uint64_t ip, uint64_t time_ns)
{
	struct generated *code = find_generated(resolver, process);
	uint64_t now_ns = clock_monotonic_ns();
	struct jit_function found;
	uint64_t offset = ip;

	/* Code is described before it runs, so files read after the sample was taken are new
	 * enough. */
	if (now_ns >= code->next_update_ns &&
	    (!time_ns || time_ns + UPDATE_INTERVAL_NS >= code->next_update_ns)) {
		code->has_new_names |= jit_files_update(code->files, false, resolver->notes);
		code->next_update_ns = now_ns + UPDATE_INTERVAL_NS;
	}
	if (jit_symbols_find(jit_files_symbols(code->files), ip, time_ns, &found) &&
	    found.size < UINT64_C(1) << LOAD_SHIFT) {
		offset = LOADS_BEGIN | (uint64_t)found.load << LOAD_SHIFT;
		name(resolver, code, &found, offset);
		offset += ip - found.start;
	} else {
		note_mapping(resolver, code, process, ip);
		if (code->unnamed.entries.count < MOST_UNNAMED && !id_map_find(&code->unnamed, ip))
			id_map_put(&code->unnamed, ip)->number = time_ns;
	}
	return profile_frame(resolver->profile, image_of(resolver, code), offset);
}

static void name_late(struct frame_resolver *resolver, struct generated *code, bool ended)
{
	struct jit_function found;

	if (!code->unnamed.entries.count)
		return;
	code->has_new_names |= jit_files_update(code->files, ended, resolver->notes);
	for (size_t i = code->has_new_names ? code->unnamed.entries.count : 0; i-- > 0;) {
		struct id_entry address = code->unnamed.entries.items[i];

		if (!jit_symbols_find(jit_files_symbols(code->files), address.key, address.number,
				      &found))
			continue;
		name(resolver, code, &found, found.start);
		id_map_remove(&code->unnamed, address.key);
	}
	code->has_new_names = false;
}

void frame_resolver_name_generated(struct frame_resolver *resolver)
{
	id_map_for_each(entry, &resolver->generated)
		name_late(resolver, entry->pointer, false);
}

static void generated_free(struct generated *code)
{
	id_map_clear(&code->unnamed);
	id_map_clear(&code->pages);
	free(code);
}

void frame_resolver_end_process(struct frame_resolver *resolver, struct process *process)
{
	struct generated *code = id_map_pointer(&resolver->generated, (uintptr_t)process);

	if (!code)
		return;
	name_late(resolver, code, true);
	id_map_remove(&resolver->generated, (uintptr_t)process);
	generated_free(code);
}

void frame_resolver_forget_generated(struct frame_resolver *resolver)
{
	id_map_for_each(entry, &resolver->generated)
		generated_free(entry->pointer);
	id_map_clear(&resolver->generated);
}
