/* Names the code that any runtime generates, from the perf map or the jitdump that it writes. Each
 * process has an image of its own, where an offset is the address itself. But addresses get reused,
 * so code that is already named when it is sampled gets an offset from LOADS_BEGIN up, which is
 * made from the number of its load and the place in it. */
#include "jit_files.h"
#include "xperf/base/clock.h"
#include "xperf/collect/runtime/runtime.h"
#include "xperf/collect/track/mapped_file.h"
#include "xperf/host/pseudo.h"
#include "xperf/profile/model/anonymous.h"

#define LOADS_BEGIN (UINT64_C(1) << 63)
#define UPDATE_INTERVAL_NS (5 * NS_PER_MS)
enum {
	LOAD_SHIFT = 31,
	MOST_UNNAMED = 1 << 20
};

struct generated {
	struct jit_files *files;
	struct binary_id id;
	uint32_t image;
	uint64_t image_epoch;
	uint64_t next_update_ns;
	bool has_new_names;
	struct id_map unnamed; /* addresses, and when each was first sampled */
	struct id_map pages; /* those whose mapping `image` knows */
};

static bool recognises(const struct new_mapping *mapping)
{
	return mapping->image->kind == IMAGE_GENERATED;
}

static void *open_code(const struct runtime_process *in)
{
	const struct frame_resolver *resolver = in->resolver;
	struct generated *code = xcalloc(1, sizeof(*code));
	uint32_t pid = in->process->pid;
	uint64_t unique = hash_mix(clock_read_ns(CLOCK_REALTIME), pid);

	code->files = resolver->origin
			      ? jit_files_recorded(pid, resolver->origin)
			      : jit_files_new(pid, resolver->live && pseudo_has_our_pids());
	code->id = (struct binary_id){ .size = sizeof(unique), .is_content_hash = true };
	memcpy(code->id.bytes, &unique, sizeof(unique));
	return code;
}

static void close_code(void *state)
{
	struct generated *code = state;

	jit_files_free(code->files);
	id_map_clear(&code->unnamed);
	id_map_clear(&code->pages);
	free(code);
}

static void mapped(struct runtime_process *in, const struct new_mapping *mapping)
{
	struct generated *code = in->state;

	if (mapped_file_is_jitdump(mapping->mmap->path))
		jit_files_add_dump(code->files, mapping->mapper, mapping->mmap);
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

/* `time_ns` is on CLOCK_MONOTONIC, or 0. */
static uint32_t find_frame(struct runtime_process *in, uint64_t ip, uint64_t time_ns)
{
	struct frame_resolver *resolver = in->resolver;
	struct generated *code = in->state;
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
		note_mapping(resolver, code, in->process, ip);
		if (code->unnamed.entries.count < MOST_UNNAMED && !id_map_find(&code->unnamed, ip))
			id_map_put(&code->unnamed, ip)->number = time_ns;
	}
	return profile_frame(resolver->profile, image_of(resolver, code), offset);
}

static void edit(struct runtime_process *in, struct sample *sample)
{
	bool is_monotonic = tracker_get_options(in->resolver->tracker)->monotonic;

	vector_for_each(frame, sample->frames) {
		if (!frame->image || frame->image->kind != IMAGE_GENERATED)
			continue;
		frame->image = NULL;
		frame->in_profile =
			find_frame(in, frame->file_offset, is_monotonic ? sample->time_ns : 0);
		/* A perf map has no times, so code is named as it is when its samples are folded.
		 */
		in->is_urgent = true;
	}
}

/* Names may come long after the samples: a JVM writes them as it exits. */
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

static void flush(struct runtime_process *in, bool has_ended)
{
	struct generated *code = in->state;

	name_late(in->resolver, code, has_ended);
	if (has_ended)
		jit_files_stop_looking(code->files);
	in->is_urgent &= !has_ended;
}

const struct runtime generated_code_runtime = {
	.recognises = recognises,
	.open = open_code,
	.close = close_code,
	.mapped = mapped,
	.edit = edit,
	.name_late = flush,
};
