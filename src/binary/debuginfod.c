#include "xperf/binary/debuginfod.h"

#include <errno.h>

#if defined(HAVE_ELFUTILS_DEBUGINFOD_H) && !defined(STATIC_BUILD)

#include <elfutils/debuginfod.h>
#include <string.h>
#include <unistd.h>

#include "late_library.h"
#include "xperf/base/text.h"

/* The library's own defaults, 90 seconds and three tries, look like a hang. */
#define PATIENCE_S "10"
#define RETRIES "0"

struct debuginfod {
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_end) *end;
	typeof(debuginfod_find_debuginfo) *find_debuginfo;
	typeof(debuginfod_find_executable) *find_executable;
	typeof(debuginfod_find_source) *find_source;
	typeof(debuginfod_set_progressfn) *set_progressfn;
	typeof(debuginfod_set_user_data) *set_user_data;

	debuginfod_client *handle;
	fetch_progress *progress;
	struct string_list *notes;
	const char *name; /* of what is being fetched */
	bool timed_out;
};

/* The callback has only the library's handle to go by, so it must find this function itself. */
static const struct debuginfod *client_of(debuginfod_client *handle)
{
	typeof(debuginfod_get_user_data) *get_user_data = NULL;
	const struct late_symbol symbol = { "debuginfod_get_user_data", &get_user_data };

	error_free(late_library_load("libdebuginfod.so.1", &symbol, 1));
	return get_user_data ? get_user_data(handle) : NULL;
}

static int pass_on_progress(debuginfod_client *handle, long bytes, long total)
{
	const struct debuginfod *client = client_of(handle);

	/* Until the size is known, the first number counts the library's own loops. */
	if (client)
		client->progress(client->name, total > 0 ? bytes : 0, MAX(total, 0));
	return 0;
}

struct error *debuginfod_open(fetch_progress *progress, struct string_list *notes,
			      struct debuginfod **client)
{
	autofree struct debuginfod *opened = xcalloc(1, sizeof(*opened));
	const char *servers = getenv("DEBUGINFOD_URLS");
	const struct late_symbol symbols[] = {
		{ "debuginfod_begin", &opened->begin },
		{ "debuginfod_end", &opened->end },
		{ "debuginfod_find_debuginfo", &opened->find_debuginfo },
		{ "debuginfod_find_executable", &opened->find_executable },
		{ "debuginfod_find_source", &opened->find_source },
		{ "debuginfod_set_progressfn", &opened->set_progressfn },
		{ "debuginfod_set_user_data", &opened->set_user_data },
	};

	if (!servers || !servers[strspn(servers, " ")])
		return error_set_remedy(error_new("debuginfod has no server to ask"),
					"name one in DEBUGINFOD_URLS");
	TRY(late_library_load("libdebuginfod.so.1", symbols, ARRAY_SIZE(symbols)));
	setenv("DEBUGINFOD_TIMEOUT", PATIENCE_S, false);
	setenv("DEBUGINFOD_RETRY_LIMIT", RETRIES, false);
	opened->handle = opened->begin();
	if (!opened->handle)
		return error_new("cannot start the debuginfod client");
	opened->progress = progress;
	opened->notes = notes;
	opened->set_user_data(opened->handle, opened);
	if (progress)
		opened->set_progressfn(opened->handle, pass_on_progress);
	*client = take(opened);
	return NULL;
}

void debuginfod_free(struct debuginfod *client)
{
	if (client)
		client->end(client->handle);
	free(client);
}

static void note_failure(struct debuginfod *client, int errnum)
{
	client->timed_out = errnum == ETIME;
	if (client->timed_out)
		note_add(client->notes,
			 "debuginfod timed out on %s, and is not asked again; DEBUGINFOD_TIMEOUT "
			 "sets the seconds to wait",
			 client->name);
	else if (errnum != ENOENT)
		note_add(client->notes, "debuginfod failed: %s; check DEBUGINFOD_URLS",
			 strerror(errnum));
}

char *debuginfod_fetch(struct debuginfod *client, enum fetch_kind kind, const struct binary_id *id,
		       const char *path)
{
	char *copy = NULL;
	int fd;

	if (client->timed_out || !id->size || id->is_content_hash) {
		errno = client->timed_out ? ETIME : ENOENT;
		return NULL;
	}
	client->name = path_base_name(path);
	if (kind == FETCH_DEBUG_INFO)
		fd = client->find_debuginfo(client->handle, id->bytes, id->size, &copy);
	else if (kind == FETCH_BINARY)
		fd = client->find_executable(client->handle, id->bytes, id->size, &copy);
	else
		fd = client->find_source(client->handle, id->bytes, id->size, path, &copy);
	if (client->progress)
		client->progress(NULL, 0, 0);
	if (fd >= 0) {
		close(fd);
		return copy;
	}
	note_failure(client, -fd);
	errno = -fd;
	return NULL;
}

#else

struct error *debuginfod_open(fetch_progress *progress, struct string_list *notes,
			      struct debuginfod **client)
{
	(void)progress, (void)notes, (void)client;
	return error_set_remedy(error_new("this build of xperf cannot use debuginfod"),
				"build it with libdebuginfod's header, and not statically");
}

void debuginfod_free(struct debuginfod *client)
{
	(void)client;
}

char *debuginfod_fetch(struct debuginfod *client, enum fetch_kind kind, const struct binary_id *id,
		       const char *path)
{
	(void)client, (void)kind, (void)id, (void)path;
	errno = ENOSYS;
	return NULL;
}

#endif
