/* Names the code that any runtime generates, from the perf map or the jitdump that it writes. Each
 * process has an image of its own, where an offset is the address itself. But addresses get reused,
 * so code that is already named when it is sampled gets an offset from LOADS_BEGIN up, which is
 * made from the number of its load and the place in it. */
#include "jit_files.h"
#include "xperf/base/clock.h"
#include "xperf/binary/script_names.h"
#include "xperf/collect/runtime/jit_lines.h"
#include "xperf/collect/runtime/jit_rules.h"
#include "xperf/collect/runtime/runtime.h"
#include "xperf/collect/track/mapped_file.h"
#include "xperf/host/pseudo.h"
#include "xperf/profile/model/anonymous.h"
#include "xperf/profile/model/lines.h"

#define LOADS_BEGIN (UINT64_C(1) << 63)
#define UPDATE_INTERVAL_NS (5 * NS_PER_MS)
enum {
	LOAD_SHIFT = 31,
	MOST_UNNAMED = 1 << 20
};

/* Code that was named from V8's map, and whose lines will come in its jitdump. */
struct awaited_lines {
	uint64_t start, size, time_ns;
	uint64_t name_hash;
	uint64_t offset;
};

struct generated {
	struct jit_files *files;
	struct jit_rules rules;
	bool has_dump;
	struct binary_id id;
	uint32_t image;
	uint64_t image_epoch;
	uint64_t read_ns; /* when the files were last read */
	bool has_new_names;
	struct id_map unnamed; /* addresses, and when each was first sampled */
	struct id_map pages; /* those whose mapping `image` knows */
	struct id_map named; /* the offsets of the functions that `image` has */
	VECTOR(struct awaited_lines) awaited;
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
	code->rules.pid = resolver->live && pseudo_has_our_pids() ? pid : 0;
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
	id_map_clear(&code->named);
	vector_clear(&code->awaited);
	jit_rules_clear(&code->rules);
	free(code);
}

static void mapped(struct runtime_process *in, const struct new_mapping *mapping)
{
	struct generated *code = in->state;

	if (!mapped_file_is_jitdump(mapping->mmap->path))
		return;
	jit_files_add_dump(code->files, mapping->mapper, mapping->mmap);
	code->has_dump = true;
}

static uint64_t monotonic_time(const struct runtime_process *in, uint64_t time_ns)
{
	return tracker_get_options(in->resolver->tracker)->monotonic ? time_ns : 0;
}

static void forked(struct runtime_process *in, struct runtime_process *parent, uint64_t time_ns)
{
	struct generated *code = in->state, *inherited = parent->state;

	jit_files_inherit(code->files, inherited->files, monotonic_time(in, time_ns),
			  in->resolver->notes);
	inherited->has_new_names = true;
}

static uint32_t image_of(struct frame_resolver *resolver, struct generated *code)
{
	if (code->image_epoch != resolver->epoch) {
		code->image = profile_image(resolver->profile, IMAGE_GENERATED, GENERATED_IMAGE,
					    &code->id);
		code->image_epoch = resolver->epoch;
		id_map_clear(&code->pages);
		id_map_clear(&code->named);
		code->awaited.count = 0;
	}
	return code->image;
}

/* The first byte has the line at which the function is defined, if its name tells that. */
static void add_lines(struct profile *profile, uint32_t image, const struct jit_function *found,
		      uint64_t offset)
{
	scoped(script_name) name = { 0 };
	scoped(jit_lines) lines = { 0 };
	uint64_t first = script_name_is_v8(found->name) && script_name_parse(found->name, &name) &&
			 *name.file;

	if (first)
		profile_add_line(profile,
				 &(struct stored_line){ image, name.line, offset, 1, name.file });
	jit_lines_read(found, &lines);
	vector_for_each(range, &lines.ranges) {
		uint64_t start = MAX(range->offset, first), end = range->offset + range->size;

		if (start < end && range->line && *range->file)
			profile_add_line(profile,
					 &(struct stored_line){ image, range->line, offset + start,
								end - start, range->file });
	}
}

static void name(struct frame_resolver *resolver, struct generated *code,
		 const struct jit_function *found, uint64_t offset, uint64_t time_ns)
{
	uint32_t image = image_of(resolver, code);

	if (id_map_put(&code->named, offset)->number++)
		return;

	autofree char *plain = script_name_plain(found->name);
	struct function function = {
		.file_offset = offset, .size = found->size, .vaddr = found->start, .name = plain
	};

	frame_resolver_name(resolver, image, &function);
	add_lines(resolver->profile, image, found, offset);
	if (code->has_dump && !found->details && script_name_is_optimized(found->name))
		vector_push(&code->awaited,
			    (struct awaited_lines){ found->start, found->size, time_ns,
						    hash_text(found->name), offset });
}

static void add_late_lines(struct frame_resolver *resolver, struct generated *code)
{
	uint32_t image = image_of(resolver, code);
	size_t kept = 0;

	vector_for_each(awaited, &code->awaited) {
		struct jit_function found;

		if (jit_files_find(code->files, awaited->start, awaited->time_ns, &found) &&
		    found.details && found.start == awaited->start && found.size == awaited->size &&
		    hash_text(found.name) == awaited->name_hash)
			add_lines(resolver->profile, image, &found, awaited->offset);
		else
			code->awaited.items[kept++] = *awaited;
	}
	code->awaited.count = kept;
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

/* `time_ns` is on CLOCK_MONOTONIC, or 0 for now. */
static void read_files_up_to(struct runtime_process *in, uint64_t time_ns)
{
	struct generated *code = in->state;

	/* Code is described before it runs, so files read after the sample was taken are new
	 * enough. */
	if (time_ns && time_ns < code->read_ns)
		return;

	uint64_t now_ns = clock_monotonic_ns();

	if (!time_ns && now_ns < code->read_ns + UPDATE_INTERVAL_NS)
		return;
	code->has_new_names |= jit_files_update(code->files, false, in->resolver->notes);
	code->read_ns = now_ns;
}

static bool find_rule(struct runtime_process *in, const struct sample *sample,
		      const struct generated_frame *frame, struct unwind_rule *rule)
{
	struct generated *code = in->state;
	uint64_t time_ns = monotonic_time(in, sample->time_ns);
	struct jit_function found;

	read_files_up_to(in, time_ns);
	if (jit_files_find(code->files, frame->ip, time_ns, &found)
		    ? jit_rules_find(&code->rules, &found, frame->arch, frame->ip, rule)
		    : code->has_dump &&
			      jit_rules_find_trampoline(&code->rules, frame->arch, frame->ip, rule))
		return true;
	if (!code->rules.lacks_code || !code->has_dump)
		return false;
	/* If the process has just ended, it has written the rest of its jitdump. */
	code->has_new_names |= jit_files_update(code->files, false, in->resolver->notes);
	return jit_files_find(code->files, frame->ip, time_ns, &found) &&
	       jit_rules_find(&code->rules, &found, frame->arch, frame->ip, rule);
}

static uint32_t find_frame(struct runtime_process *in, uint64_t ip, uint64_t time_ns)
{
	struct frame_resolver *resolver = in->resolver;
	struct generated *code = in->state;
	struct jit_function found;
	uint64_t offset = ip;

	read_files_up_to(in, time_ns);
	if (jit_files_find(code->files, ip, time_ns, &found) &&
	    found.size < UINT64_C(1) << LOAD_SHIFT) {
		offset = LOADS_BEGIN | (uint64_t)found.load << LOAD_SHIFT;
		name(resolver, code, &found, offset, time_ns);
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
	uint64_t time_ns = monotonic_time(in, sample->time_ns);

	vector_for_each(frame, sample->frames) {
		if (!frame->image || frame->image->kind != IMAGE_GENERATED)
			continue;
		frame->image = NULL;
		frame->in_profile = find_frame(in, frame->file_offset, time_ns);
		/* A perf map has no times, so code is named as it is when its samples are folded.
		 */
		in->is_urgent = true;
	}
}

/* Names may come long after the samples: a JVM writes them as it exits. */
static void name_late(struct frame_resolver *resolver, struct generated *code, bool ended)
{
	struct jit_function found;

	if (!code->unnamed.entries.count && !code->awaited.count)
		return;
	code->has_new_names |= jit_files_update(code->files, ended, resolver->notes);
	for (size_t i = code->has_new_names ? code->unnamed.entries.count : 0; i-- > 0;) {
		struct id_entry address = code->unnamed.entries.items[i];

		if (!jit_files_find(code->files, address.key, address.number, &found))
			continue;
		name(resolver, code, &found, found.start, address.number);
		id_map_remove(&code->unnamed, address.key);
	}
	if (code->has_new_names)
		add_late_lines(resolver, code);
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
	.forked = forked,
	.find_rule = find_rule,
	.edit = edit,
	.name_late = flush,
};
