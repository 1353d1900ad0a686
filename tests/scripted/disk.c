/* A disk that fills up, and a recorder that dies, at a chosen call. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "script.h"

enum fate {
	SUCCEEDS,
	FAILS_FIRST,
	FAILS_AGAIN,
	KILLS
};

/* They are counted only while the script cares, and afresh whenever it begins to. */
static int calls;

static enum fate next_call(const char *name)
{
	struct script script = script_read();
	FILE *log = *script.call_log ? fopen(script.call_log, "ae") : NULL;

	if (log) {
		fprintf(log, "%s\n", name);
		fclose(log);
	}
	if (script.kill_at < 0 && script.fail_at < 0) {
		__atomic_store_n(&calls, 0, __ATOMIC_RELAXED);
		return SUCCEEDS;
	}

	int call = __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);

	if (call == script.kill_at)
		return KILLS;
	if (script.fail_at < 0 || call < script.fail_at)
		return SUCCEEDS;
	return call == script.fail_at ? FAILS_FIRST : FAILS_AGAIN;
}

static int suffer(enum fate fate)
{
	if (fate == KILLS)
		kill(getpid(), SIGKILL);
	errno = ENOSPC;
	return -1;
}

STAND_IN(ssize_t, __wrap_system_write, __real_system_write, int fd, const void *bytes, size_t size)
{
	enum fate fate = next_call("write");

	if (fate == SUCCEEDS)
		return __real_system_write(fd, bytes, size);

	ssize_t written = fate == FAILS_AGAIN ? 0 : __real_system_write(fd, bytes, size / 2);

	return fate == FAILS_FIRST && written > 0 ? written : suffer(fate);
}

STAND_IN(int, __wrap_system_sync, __real_system_sync, int fd)
{
	enum fate fate = next_call("sync");
	struct script script = script_read();

	while (*script.sync_gate && access(script.sync_gate, F_OK) != 0)
		usleep(10000);
	return fate == SUCCEEDS ? __real_system_sync(fd) : suffer(fate);
}

STAND_IN(int, __wrap_system_rename, __real_system_rename, int from_dir_fd, const char *from,
	 int to_dir_fd, const char *to)
{
	enum fate fate = next_call("rename");

	return fate == SUCCEEDS ? __real_system_rename(from_dir_fd, from, to_dir_fd, to)
				: suffer(fate);
}
