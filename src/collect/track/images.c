#include "xperf/collect/track/images.h"

#include <errno.h>
#include <sys/stat.h>

#include "embedded_file.h"
#include "xperf/base/clock.h"
#include "xperf/base/id_map.h"
#include "xperf/base/text.h"
#include "xperf/binary/variables.h"
#include "xperf/collect/track/mapped_file.h"
#include "xperf/collect/track/process_files.h"

enum {
	SPARE_IMAGES =
		64, /* kept though unmapped, since a build runs the same few programs again */
	IDLE_TRIMS = 30,
};

/* Up to this size, a file with no build id is hashed before it is known to have samples. */
#define LARGEST_HASHED_EARLY (16 * MIB)

struct image_cache {
	bool live;
	struct id_map by_key;
	VECTOR(struct code_image *) images;
	size_t unmapped;
	uint64_t releases;
};

struct image_cache *image_cache_new(bool live)
{
	struct image_cache *cache = xcalloc(1, sizeof(*cache));

	cache->live = live;
	return cache;
}

static void drop_indexes(struct code_image *image)
{
	symbol_table_free(take(image->symbols));
	unwind_info_free(take(image->unwind));
}

static void code_image_free(struct code_image *image)
{
	drop_indexes(image);
	elf_file_free(image->file);
	free(image->root);
	free(image->path);
	free(image);
}

void image_cache_free(struct image_cache *cache)
{
	if (!cache)
		return;
	vector_for_each(image, &cache->images)
		code_image_free(*image);
	vector_clear(&cache->images);
	id_map_clear(&cache->by_key);
	free(cache);
}

static struct code_image *add_image(struct image_cache *cache, uint64_t key, enum image_kind kind,
				    const char *path)
{
	struct code_image *image = xmalloc(sizeof(*image));

	*image = (struct code_image){
		.kind = kind, .path = xstrdup(path), .key = key, .references = 1
	};
	id_map_put(&cache->by_key, key)->pointer = *vector_push(&cache->images, image);
	return image;
}

static struct code_image *reuse(struct image_cache *cache, struct code_image *image)
{
	cache->unmapped -= !image->references;
	image->references++;
	return image;
}

struct code_image *image_cache_label(struct image_cache *cache, enum image_kind kind,
				     const char *label)
{
	uint64_t key = hash_mix(hash_text(label), kind);
	struct code_image *image = id_map_pointer(&cache->by_key, key);

	return image ? reuse(cache, image) : add_image(cache, key, kind, label);
}

static void set_build_id(struct code_image *image, struct cursor build_id)
{
	image->id.size = MIN(build_id.left, sizeof(image->id.bytes));
	if (image->id.size)
		memcpy(image->id.bytes, build_id.next, image->id.size);
}

static struct code_image *find_vdso(struct image_cache *cache, const struct mapper *mapper,
				    const struct mmap_fields *mmap)
{
	uint64_t key =
		hash_mix(hash_text(mmap->path), vdso_is_like_ours(mmap) ? UINT64_MAX : mmap->size);
	struct code_image *image = id_map_pointer(&cache->by_key, key);

	if (image && (image->file || !cache->live))
		return reuse(cache, image);
	image = add_image(cache, key, IMAGE_VDSO, mmap->path);
	if (cache->live)
		image->file = mapped_vdso_open(mapper, mmap);
	else if (mapper->origin)
		image->file = recorded_vdso_open(mapper, mmap);
	set_build_id(image, mmap->build_id);
	return image;
}

static bool identify_by_status(void *context, int candidate)
{
	autoclose int fd = candidate;
	struct stat status;

	if (fstat(fd, &status) != 0)
		return false;
	*(uint64_t *)context = hash_mix(status.st_dev, status.st_ino);
	return true;
}

static uint64_t file_key(const struct image_cache *cache, const struct mapper *mapper,
			 const struct mmap_fields *mmap, const char *path)
{
	uint64_t identity = 0;

	if (mmap->build_id.left)
		identity = hash_bytes(mmap->build_id.next, mmap->build_id.left);
	else if (mmap->inode)
		identity = hash_mix(hash_mix(mmap->device, mmap->inode), mmap->inode_generation);
	else if (cache->live)
		mapped_file_search(mapper, mmap, true, identify_by_status, &identity);
	return hash_mix(hash_text(path), identity);
}

/* Frees the unmapped images, but for those of the last `spared` releases. */
static void evict_spares(struct image_cache *cache, uint64_t spared)
{
	size_t kept = 0;

	vector_for_each(entry, &cache->images) {
		struct code_image *image = *entry;

		if (image->references || image->released_at + spared > cache->releases) {
			cache->images.items[kept++] = image;
			continue;
		}
		if (id_map_pointer(&cache->by_key, image->key) == image)
			id_map_remove(&cache->by_key, image->key);
		code_image_free(image);
		cache->unmapped--;
	}
	cache->images.count = kept;
}

/* `looked_unix_ns` is from before the file's status was read. */
static void date_file(struct code_image *image, uint64_t looked_unix_ns)
{
	const struct stat *status = elf_file_status(image->file);
	uint64_t stable_ns = mapped_file_stable_unix_ns(status);

	/* A build id from the kernel proves the contents, whatever the time. */
	if (!image->id.size)
		image->trusted_from_unix_ns = MAX(image->trusted_from_unix_ns, stable_ns);
	image->is_racy = stable_ns >= looked_unix_ns;
}

/* Whether its file holds what it did when it was opened. If its change time has moved, it may have
 * held something else in between, so it is dated again. */
static bool is_intact(struct code_image *image)
{
	uint64_t now_unix_ns = clock_read_ns(CLOCK_REALTIME);

	if (!image->file || elf_file_changed(image->file))
		return false;
	if (image->is_racy) {
		elf_file_verify(image->file);
		if (elf_file_changed(image->file))
			return false;
	}
	date_file(image, now_unix_ns);
	return true;
}

/* Mappings come in batches, and one look at the file serves for all that were made before it. */
static bool was_unchanged(struct code_image *image, const struct mapper *mapper)
{
	if (mapper->monotonic_ns && mapper->monotonic_ns < image->unchanged_ns)
		return true;

	uint64_t now_ns = clock_monotonic_ns();

	if (!is_intact(image))
		return false;
	image->unchanged_ns = now_ns;
	return true;
}

static const char *explain_unread(int errnum)
{
	return errnum == EMFILE	   ? UNREAD_DESCRIPTORS
	       : errnum == EACCES  ? UNREAD_FORBIDDEN
	       : errnum == ENOEXEC ? UNREAD_NOT_ELF
				   : UNREAD_GONE;
}

static struct code_image *open_file(struct image_cache *cache, const struct mapper *mapper,
				    const struct mmap_fields *mmap, const char *path)
{
	uint64_t key = file_key(cache, mapper, mmap, path);
	struct code_image *image = id_map_pointer(&cache->by_key, key);

	if (image && (!cache->live || was_unchanged(image, mapper)))
		return reuse(cache, image);

	int errnum;
	uint64_t opened_unix_ns = clock_read_ns(CLOCK_REALTIME);
	owned(elf_file) file = mapped_file_open(mapper, mmap, path, cache->live, &errnum);

	if (!file && errnum == EMFILE && cache->unmapped) {
		evict_spares(cache, 0);
		image = id_map_pointer(&cache->by_key, key);
		file = mapped_file_open(mapper, mmap, path, cache->live, &errnum);
	}
	if (!file && image && (!image->file || mmap->build_id.left))
		return reuse(cache, image);
	/* Shared memory that holds no ELF file is a place for generated code. */
	if (!file && !mmap->build_id.left &&
	    (text_starts_with(path, "/memfd:") || text_starts_with(path, "/dev/shm/")))
		return image_cache_label(cache, IMAGE_GENERATED, GENERATED_IMAGE);
	image = add_image(cache, key, IMAGE_FILE, path);
	image->file = take(file);
	image->root = cache->live ? process_foreign_root(mapper->pid) : NULL;
	set_build_id(image, mmap->build_id);
	if (!image->file) {
		image->why_unread = explain_unread(errnum);
		return image;
	}
	date_file(image, opened_unix_ns);
	/* The hash is what later tells a rewritten file from a renamed one. */
	if (cache->live && (image->is_racy || (uint64_t)elf_file_status(image->file)->st_size <=
						      LARGEST_HASHED_EARLY))
		elf_file_id(image->file);
	return image;
}

/* Takes the reference to `image`. Unless `may_be_replaced`, the stand-in is for good. */
static struct code_image *stand_in_for(struct image_cache *cache, struct code_image *image,
				       bool may_be_replaced)
{
	uint64_t key = hash_mix(hash_mix(image->key, may_be_replaced), IMAGE_FILE);
	struct code_image *known = id_map_pointer(&cache->by_key, key);
	struct code_image *stand_in =
		known ? reuse(cache, known) : add_image(cache, key, IMAGE_FILE, image->path);

	stand_in->stands_in_for = may_be_replaced ? image->key : 0;
	stand_in->why_unread = UNREAD_TOO_NEW;
	stand_in->is_program = code_image_is_program(image);
	image_cache_release(cache, image);
	return stand_in;
}

/* Takes the reference to `outer`, and gives it back if no library lies inside it. */
static struct code_image *find_embedded(struct image_cache *cache, const struct mapper *mapper,
					const struct mmap_fields *mmap, struct code_image *outer)
{
	uint64_t start;
	owned(elf_file) file = embedded_file_open(mapper, mmap, &start);

	if (!file)
		return outer;

	const struct binary_id *id = elf_file_id(file);
	uint64_t key = hash_mix(hash_mix(outer->key, start), hash_bytes(id->bytes, id->size));

	image_cache_release(cache, outer);

	struct code_image *image = id_map_pointer(&cache->by_key, key);

	if (image)
		return reuse(cache, image);
	image = add_image(cache, key, IMAGE_FILE, elf_file_path(file));
	image->file = take(file);
	image->start_in_file = start;
	return image;
}

static struct code_image *find_file(struct image_cache *cache, const struct mapper *mapper,
				    const struct mmap_fields *mmap)
{
	size_t suffix = text_ends_with(mmap->path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0;
	autofree char *path = xstrndup(mmap->path, strlen(mmap->path) - suffix);
	struct code_image *image = open_file(cache, mapper, mmap, path);

	if (cache->live && image->kind == IMAGE_FILE &&
	    !(image->file && file_has_code_at(image->file, mmap->file_offset, mmap->size)))
		image = find_embedded(cache, mapper, mmap, image);
	/* A mapping with no time comes from /proc, so it exists now. */
	if (!mapper->unix_ns || mapper->unix_ns >= image->trusted_from_unix_ns)
		return image;

	const struct stat *status = elf_file_status(image->file);

	if (cache->live && mapped_file_is_running(mapper, status))
		return image;
	/* Before Linux 3.12 a mapping names no inode, so this file may have taken its path. */
	return stand_in_for(cache, image,
			    mmap->inode || mapped_file_is_still_mapped(mapper, mmap, status));
}

struct code_image *image_cache_replace_stand_in(struct image_cache *cache,
						const struct code_image *stand_in, uint64_t unix_ns,
						bool *may_come)
{
	struct code_image *image = id_map_pointer(&cache->by_key, stand_in->stands_in_for);

	if (!image || (unix_ns >= image->trusted_from_unix_ns && !is_intact(image)))
		return NULL;
	/* That look at the file may have moved the time. */
	if (unix_ns >= image->trusted_from_unix_ns)
		return reuse(cache, image);
	*may_come = true;
	return NULL;
}

static bool starts_with_any(const char *path, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (text_starts_with(path, *prefixes))
			return true;
	return false;
}

struct code_image *image_cache_mapped(struct image_cache *cache, const struct mapper *mapper,
				      const struct mmap_fields *mmap)
{
	static const char *const kernel_pages[] = { "[vsyscall]", "[vectors]", "[sigpage]",
						    "[uprobes", NULL };
	static const char *const anonymous[] = { "//anon",    "/anon_hugepage",
						 "/dev/zero", "/SYSV",
						 "[",	      NULL };
	const char *path = mmap->path;

	if (strcmp(path, "[vdso]") == 0)
		return find_vdso(cache, mapper, mmap);
	if (starts_with_any(path, kernel_pages))
		return image_cache_label(cache, IMAGE_VDSO, path);
	if (!*path || starts_with_any(path, anonymous) || mapped_file_is_jitdump(path))
		return image_cache_label(cache, IMAGE_GENERATED, GENERATED_IMAGE);
	return find_file(cache, mapper, mmap);
}

struct code_image *code_image_hold(struct code_image *image)
{
	if (image)
		image->references++;
	return image;
}

void image_cache_release(struct image_cache *cache, struct code_image *image)
{
	if (!image || --image->references)
		return;
	image->released_at = ++cache->releases;
	if (++cache->unmapped > 2 * SPARE_IMAGES)
		evict_spares(cache, SPARE_IMAGES);
}

static bool has_indexes(const struct code_image *image)
{
	return image->symbols || image->unwind;
}

/* False if the file has been rewritten, so that what it held cannot be read again. */
static bool refresh(struct code_image *image)
{
	if (is_intact(image))
		return true;

	struct elf_file *fresh = elf_file_reopen(image->file);

	if (!fresh)
		return false;
	drop_indexes(image);
	elf_file_free(image->file);
	image->file = fresh;
	return true;
}

bool image_cache_trim(struct image_cache *cache)
{
	bool dropped = false;

	vector_for_each(image, &cache->images) {
		if (!has_indexes(*image))
			continue;
		if (refresh(*image) && ++(*image)->idle_trims >= IDLE_TRIMS)
			drop_indexes(*image);
		dropped |= !has_indexes(*image);
	}
	return dropped;
}

/* False if there is no file to read. */
static bool prepare_to_read(struct code_image *image)
{
	if (image->file && !has_indexes(image))
		refresh(image);
	image->idle_trims = 0;
	return image->file;
}

const struct binary_id *code_image_id(struct code_image *image)
{
	return image->file && !image->id.size ? elf_file_id(image->file) : &image->id;
}

bool code_image_read_symbols(struct code_image *image)
{
	if (!prepare_to_read(image))
		return false;
	if (!image->symbols && !elf_file_changed(image->file))
		image->symbols = symbol_table_new(image->file,
						  &(struct debug_search){ .root = image->root });
	return image->symbols;
}

const char *code_image_why_unread(const struct code_image *image)
{
	return image->why_unread ?: UNREAD_GONE;
}

bool code_image_function(struct code_image *image, uint64_t file_offset, struct function *function)
{
	return code_image_read_symbols(image) &&
	       symbol_table_find(image->symbols, file_offset, function);
}

char *code_image_variable(struct code_image *image, uint64_t file_offset, uint64_t distance)
{
	if (!prepare_to_read(image))
		return NULL;
	return variable_name(image->file, &(struct debug_search){ .root = image->root },
			     file_offset, distance);
}

struct rule_cache *code_image_rules(struct code_image *image)
{
	if (!prepare_to_read(image))
		return NULL;
	if (!image->unwind)
		image->unwind =
			unwind_info_new(image->file, &(struct debug_search){ .root = image->root });
	return unwind_info_rules(image->unwind);
}

bool code_image_is_program(const struct code_image *image)
{
	return image->file ? elf_file_is_program(image->file) : image->is_program;
}
