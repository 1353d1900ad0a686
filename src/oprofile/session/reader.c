/* Finds and reads the files of a session. */
#include "xperf/oprofile/session/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "session.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

#define LARGEST_SAMPLE_FILE (512 * MIB)
#define LARGEST_ABI_FILE (64 * KIB)

enum {
	MOST_PATHS = 4000000
};

static const char *const top_directories[] = { "{root}", "{kern}" };

static void oprofile_session_clear(struct oprofile_session *session)
{
	vector_for_each(part, &session->parts)
		oprofile_file_clear(&part->file);
	vector_clear(&session->parts);
	string_pool_clear(&session->strings);
	string_list_clear(&session->notes);
	cleanup_descriptor(&session->fd);
}

bool oprofile_is_session(const char *path)
{
	autoclose int fd = file_open_directory(AT_FDCWD, path, 0);
	scoped(string_list) names = { 0 };

	if (fd < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(top_directories); i++)
		if (file_is_directory(fd, top_directories[i]))
			return true;
	/* This is all that a run with no samples leaves. */
	return file_is_directory(fd, "stats") && file_list_directory(fd, &names) &&
	       names.count == 1;
}

static struct oprofile_layout read_layout(int session_fd)
{
	autoclose int fd = file_open_regular(session_fd, "../../abi", 0);
	scoped(buffer) text = { 0 };

	if (fd < 0 || !file_read_all(fd, LARGEST_ABI_FILE, &text))
		return (struct oprofile_layout){ 0 };
	return oprofile_layout_parse(buffer_text(&text));
}

static void note_damage(struct oprofile_session *session, const char *path, const char *fault)
{
	string_list_add(&session->profile->damage, "%s/%s: %s", session->path, path, fault);
}

static void read_part(struct oprofile_session *session, const char *path)
{
	struct oprofile_part part = { 0 };
	scoped(buffer) bytes = { 0 };
	struct stat status;

	if (!oprofile_name_parse(path, &session->strings, &part.name)) {
		note_damage(session, path, "this is not the name of a sample file");
		return;
	}

	autoclose int fd = file_open_regular(session->fd, path, 0);

	if (fd < 0 || fstat(fd, &status) != 0) {
		note_damage(session, path, errno == EINVAL ? "it is not a file" : strerror(errno));
		return;
	}
	errno = EFBIG;
	if (status.st_size > (off_t)LARGEST_SAMPLE_FILE ||
	    !file_read_all(fd, LARGEST_SAMPLE_FILE, &bytes)) {
		note_damage(session, path,
			    errno == EFBIG ? "it is over the limit of 512M" : strerror(errno));
		return;
	}

	owned(error) err =
		oprofile_file_parse(bytes.bytes, bytes.size, &session->layout, &part.file);

	if (err) {
		note_damage(session, path, error_message(err));
		return;
	}
	if (part.file.is_cut)
		note_damage(session, path, "it is cut short");
	if (!session->parts.count || (uint64_t)status.st_mtime < session->written_s)
		session->written_s = (uint64_t)status.st_mtime;
	vector_push(&session->parts, part);
}

/* Links to directories are not followed, and PATH_MAX bounds the depth. */
static void visit(struct oprofile_session *session, const char *path, struct string_list *paths)
{
	autoclose int fd = file_open_directory(session->fd, path, O_NOFOLLOW);
	scoped(string_list) names = { 0 };

	if (fd < 0 && (errno == ENOTDIR || errno == ELOOP)) {
		if (!text_ends_with(path, ".jo"))
			read_part(session, path);
	} else if (fd < 0 || !file_list_directory(fd, &names)) {
		note_damage(session, path, strerror(errno));
	}
	vector_for_each(name, &names)
		string_list_add(paths, "%s/%s", path, *name);
}

static struct error *read_parts(struct oprofile_session *session)
{
	scoped(string_list) paths = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(top_directories); i++)
		if (file_is_directory(session->fd, top_directories[i]))
			string_list_add(&paths, "%s", top_directories[i]);
	for (size_t i = 0; i < paths.count; i++) {
		if (paths.count > MOST_PATHS)
			return error_set_cause(error_new("cannot read %s", session->path),
					       "it has over %d files and directories", MOST_PATHS);
		visit(session, paths.items[i], &paths);
	}
	return NULL;
}

struct error *oprofile_session_read(const char *path, struct profile *profile)
{
	scoped(oprofile_session) session = { .path = path,
					     .fd = file_open_directory(AT_FDCWD, path, 0),
					     .profile = profile };
	size_t damage_before = profile->damage.count;
	uint32_t run;

	if (session.fd < 0)
		return error_from_errno(errno, "cannot read %s", path);
	session.layout = read_layout(session.fd);
	TRY(read_parts(&session));
	if (!session.parts.count && profile->damage.count > damage_before)
		return error_set_cause(error_new("no sample file of %s can be read", path), "%s",
				       profile->damage.items[damage_before]);
	TRY(oprofile_describe(&session, &run));
	oprofile_add_samples(&session, run);
	return NULL;
}
