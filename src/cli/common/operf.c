#include "operf.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "xperf/base/file.h"
#include "xperf/binary/kernel/symbols.h"
#include "xperf/events/listing.h"
#include "xperf/oprofile/session/reader.h"
#include "xperf/profile/store/reader.h"

struct error *operf_add_default_event(bool with_stacks, struct string_list *texts)
{
	owned(event_catalog) catalog = NULL;
	scoped(event_list) events = { 0 };
	scoped(string_list) notes = { 0 };

	TRY(event_catalog_new(NULL, &catalog));

	const char *name = event_catalog_cpu(catalog).cycles;
	uint64_t count = OPERF_DEFAULT_COUNT;

	if (with_stacks) {
		TRY(event_list_parse(catalog, name, GRAMMAR_WITH_COUNT, &events, &notes));
		count = (events.items->minimum_count ?: count) * OPERF_CALLGRAPH_FACTOR;
	}
	string_list_add(texts, "%s:%" PRIu64, name, count);
	return NULL;
}

struct error *operf_check_directory(const char *session_dir)
{
	autofree char *inside = xasprintf("%s/.", session_dir ?: DEFAULT_SESSION_DIR);

	if (access(inside, W_OK | X_OK) == 0 ||
	    (!session_dir && errno == ENOENT && access(".", W_OK) == 0))
		return NULL;

	struct error *err = error_from_errno(errno, "cannot record into %s",
					     session_dir ?: DEFAULT_SESSION_DIR);

	return error_set_remedy(err, "give --session-dir a directory that exists, and that you "
				     "may write to");
}

struct error *operf_check_append(const char *session_dir)
{
	autofree char *current = xasprintf("%s/samples/current", session_dir);

	if (!oprofile_is_session(current))
		return NULL;

	struct error *err = error_new("cannot append to %s", current);

	error_set_cause(err, "OProfile wrote it, and its sessions are only ever read");
	return error_set_remedy(err, "record without --append, which keeps it as 'previous'; "
				     "then report with session:current,previous");
}

struct error *operf_check_vmlinux(const char *path, char **absolute, struct string_list *notes)
{
	int fd = file_open_regular(AT_FDCWD, path, 0);
	owned(elf_file) file = NULL;
	owned(kernel_symbols) kernel = NULL;

	if (fd < 0)
		return error_from_errno(errno, "cannot read %s", path);

	struct error *err = elf_file_open(fd, path, &file);

	if (err)
		return error_set_remedy(err, "give the uncompressed kernel, vmlinux, not vmlinuz");

	owned(error) hidden = kernel_symbols_load(&kernel);

	if (hidden) {
		autofree char *why = error_line(hidden);

		note_add(notes, "%s is not used, since where the kernel lies is not known: %s",
			 path, why);
		return NULL;
	}

	const struct binary_id *running = &kernel_symbols_part(kernel, 0)->id;

	if (running->size && memcmp(running, elf_file_id(file), sizeof(*running)) != 0)
		note_add(notes, "%s is not used: its build id is not that of the running kernel",
			 path);
	else
		*absolute = realpath(path, NULL);
	return NULL;
}

void operf_announce_start(bool needs_stopping)
{
	if (needs_stopping)
		print_stop_hint("profiling");
	print_note("Profiler started");
}

int operf_failure_code(const struct error *err)
{
	int errnum = error_errno(err);

	return errnum == EACCES || errnum == EPERM || errnum == ESRCH ? OPERF_NOT_RECORDED
								      : EXIT_FAILURE;
}

int operf_finish(bool was_saved, bool announce)
{
	if (was_saved && announce)
		fputs("\nProfiling done.\n", stderr);
	return was_saved ? EXIT_SUCCESS : OPERF_NOT_SAVED;
}
