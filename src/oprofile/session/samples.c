/* From the entries of sample files to images, frames, counts and arcs. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "session.h"
#include "xperf/base/file.h"
#include "xperf/base/id_map.h"
#include "xperf/base/text.h"
#include "xperf/binary/saved_symbols.h"

#define KALLSYMS_PATH "/proc/kallsyms"
#define ARCHIVED_SAMPLES "/var/lib/oprofile/samples/"

struct placer {
	struct oprofile_session *session;
	struct profile *profile;
	uint32_t run;
	/* These three are keyed by the address of a string in the session's pool. */
	struct id_map mtimes;
	struct id_map kernel_paths;
	struct id_map listings; /* NULL where there is none */
	struct id_map sampled; /* keyed by image and the low half of an offset */
	struct kernel_symbols *kernel;
};

static void placer_clear(struct placer *placer)
{
	id_map_for_each(entry, &placer->listings)
		code_listing_free(entry->pointer);
	id_map_clear(&placer->listings);
	id_map_clear(&placer->mtimes);
	id_map_clear(&placer->kernel_paths);
	id_map_clear(&placer->sampled);
	kernel_symbols_free(placer->kernel);
}

/* One end of a sample file's keys. */
struct region {
	uint32_t image;
	uint64_t start;
	struct kernel_symbols *kernel;
	const struct code_listing *listing;
	uint32_t tgid;
};

/* The running kernel's symbols are not used: nothing says that it is the one that was sampled. */
static struct kernel_symbols *read_archived_kernel(const char *session_path)
{
	autofree char *root = realpath(session_path, NULL);
	char *inside = root ? strstr(root, ARCHIVED_SAMPLES) : NULL;

	if (!inside || inside == root)
		return NULL;
	*inside = '\0';

	autofree char *path = xasprintf("%s" KALLSYMS_PATH, root);

	return kernel_symbols_read_copy(file_open_regular(AT_FDCWD, path, 0));
}

/* A file's header speaks only of the sampled image, not of its application or its callee. */
static void learn_images(struct placer *placer)
{
	vector_for_each(part, &placer->session->parts) {
		const struct oprofile_image *image = &part->name.image;
		struct id_entry *mtime = id_map_put(&placer->mtimes, (uintptr_t)image->name);

		mtime->number = MAX(mtime->number, part->file.mtime_s);
		if (part->file.is_kernel)
			id_map_put(&placer->kernel_paths, (uintptr_t)image->name);
	}
}

static uint64_t mtime_of(struct placer *placer, const struct oprofile_image *image)
{
	return id_map_put(&placer->mtimes, (uintptr_t)image->name)->number;
}

static uint32_t add_anonymous(struct placer *placer, const struct oprofile_image *image)
{
	autofree char *label = xasprintf("%s (tgid:%" PRIu32 " range:%#" PRIx64 "-%#" PRIx64 ")",
					 image->name, image->tgid, image->start, image->end);
	bool is_vdso = !strcmp(image->name, "[vdso]") || !strcmp(image->name, "[vectors]") ||
		       !strcmp(image->name, "[sigpage]");

	return profile_image(placer->profile, is_vdso ? IMAGE_VDSO : IMAGE_GENERATED, label, NULL);
}

static uint32_t add_image(struct placer *placer, const struct oprofile_image *image,
			  uint64_t mtime_s)
{
	struct profile *profile = placer->profile;
	bool is_sampled_kernel = id_map_find(&placer->kernel_paths, (uintptr_t)image->name);
	const char *name = image->name;

	if (image->place == PLACE_ANONYMOUS)
		return add_anonymous(placer, image);
	if (strcmp(name, KALLSYMS_PATH) == 0)
		return profile_image(profile, IMAGE_KERNEL, path_base_name(name), NULL);
	if (strcmp(path_base_name(name), "no-vmlinux") == 0)
		return profile_image(profile, IMAGE_KERNEL, "no-vmlinux", NULL);
	if (image->place == PLACE_ROOT && !is_sampled_kernel)
		return profile_dated_image(profile, IMAGE_FILE, name, mtime_s);
	if (image->place == PLACE_ROOT && !strstr(path_base_name(name), ".ko"))
		return profile_dated_image(profile, IMAGE_KERNEL, name, mtime_s);
	if (text_starts_with(name, "vmlinux"))
		return profile_dated_image(profile, IMAGE_KERNEL, name, mtime_s);

	/* A bare name that was never sampled is a kernel thread's. */
	autofree char *label =
		*name == '[' || *name == '/' ? xstrdup(name) : xasprintf("[%s]", name);

	return profile_image(profile, is_sampled_kernel ? IMAGE_MODULE : IMAGE_TASK, label, NULL);
}

static const struct code_listing *find_listing(struct placer *placer,
					       const struct oprofile_image *image)
{
	struct oprofile_session *session = placer->session;
	autofree char *path = xasprintf("%s/%" PRIu32 ".jo", image->directory, image->tgid);
	uintptr_t key = (uintptr_t)string_pool_keep(&session->strings, path);
	struct code_listing *listing = NULL;

	if (id_map_find(&placer->listings, key))
		return id_map_pointer(&placer->listings, key);

	autofree char *shown = xasprintf("%s/%s", session->path, path);
	int fd = file_open_regular(session->fd, path, 0);

	if (fd >= 0)
		note_error(&placer->profile->damage, code_listing_open(fd, shown, &listing));
	else if (errno != ENOENT)
		note_error(&placer->profile->damage, error_from_errno(errno, "%s", shown));
	id_map_put(&placer->listings, key)->pointer = listing;
	return listing;
}

static struct region find_region(struct placer *placer, const struct oprofile_image *image,
				 uint64_t mtime_s)
{
	struct region region = { .image = add_image(placer, image, mtime_s),
				 .start = image->start,
				 .tgid = image->tgid };

	if (image->place == PLACE_ANONYMOUS)
		region.listing = find_listing(placer, image);
	else if (strcmp(image->name, KALLSYMS_PATH) == 0)
		region.kernel = placer->kernel;
	return region;
}

static uint32_t add_frame(struct placer *placer, const struct region *region, uint64_t key)
{
	struct profile *profile = placer->profile;
	uint64_t offset = region->start + key;
	uint32_t image = region->image;
	struct function function;

	if (region->kernel && kernel_symbols_find(region->kernel, 0, offset, &function)) {
		profile_add_function(profile, image, &function);
	} else if (region->listing && code_listing_find(region->listing, offset, &function)) {
		autofree char *label = xasprintf("%" PRIu32 ".jo", region->tgid);

		image = profile_image(profile, IMAGE_GENERATED, label, NULL);
		profile_add_function(profile, image, &function);
	}
	return profile_frame(profile, image, offset);
}

static uint32_t add_context(struct placer *placer, const struct oprofile_part *part)
{
	const struct oprofile_name *name = &part->name;
	struct context context = {
		.run = placer->run,
		.event = part->event,
		.application =
			add_image(placer, &name->application, mtime_of(placer, &name->application)),
		.pid = name->tgid,
		.tid = name->tid,
		.cpu = name->cpu,
	};

	return profile_context(placer->profile, &context);
}

static uint64_t weigh(const struct oprofile_part *part, const struct oprofile_entry *entry)
{
	return (uint64_t)entry->samples * MAX(part->name.period, 1);
}

static uint64_t sampled_key(const struct region *region, uint64_t key)
{
	return (uint64_t)region->image << 32 | (uint32_t)key;
}

static void add_counts(struct placer *placer, const struct oprofile_part *part)
{
	uint32_t context = add_context(placer, part);
	struct region region = find_region(placer, &part->name.image, part->file.mtime_s);

	vector_for_each(entry, &part->file.entries) {
		struct count count = { .context = context,
				       .frame = add_frame(placer, &region, entry->key),
				       .samples = entry->samples,
				       .weight = weigh(part, entry) };

		profile_count(placer->profile, &count);
		id_map_put(&placer->sampled, sampled_key(&region, entry->key));
	}
}

/* A return address may lie in the next function, so it is moved back into its call. A caller is
 * always one, and so is a callee where no sample fell. */
static void add_arcs(struct placer *placer, const struct oprofile_part *part)
{
	const struct oprofile_name *name = &part->name;
	uint32_t context = add_context(placer, part);
	struct region callers = find_region(placer, &name->image, part->file.mtime_s);
	struct region callees = find_region(placer, &name->callee, mtime_of(placer, &name->callee));

	vector_for_each(entry, &part->file.entries) {
		uint32_t from = (uint32_t)(entry->key >> 32);
		uint32_t to = (uint32_t)entry->key;
		bool is_leaf = id_map_find(&placer->sampled, sampled_key(&callees, to));
		struct arc arc = { .context = context,
				   .samples = entry->samples,
				   .weight = weigh(part, entry) };

		arc.caller = add_frame(placer, &callers, from ? from - 1 : 0);
		arc.callee = add_frame(placer, &callees, to && !is_leaf ? to - 1 : to);
		profile_arc(placer->profile, &arc);
	}
}

void oprofile_add_samples(struct oprofile_session *session, uint32_t run)
{
	scoped(placer) placer = { .session = session,
				  .profile = session->profile,
				  .run = run,
				  .kernel = read_archived_kernel(session->path) };

	learn_images(&placer);
	vector_for_each(part, &session->parts)
		if (part->name.callee.place == PLACE_NONE)
			add_counts(&placer, part);
	vector_for_each(part, &session->parts)
		if (part->name.callee.place != PLACE_NONE)
			add_arcs(&placer, part);
}
