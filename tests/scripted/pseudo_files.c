/* /proc and /sys, as the script would have them. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "script.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

#define SYSCTL "/proc/sys/kernel/"

static PRINTF_LIKE(1, 2) int file_of_text(const char *format, ...)
{
	FILE *file = tmpfile();
	va_list args;

	if (!file)
		return -1;
	va_start(args, format);
	vfprintf(file, format, args);
	va_end(args);

	int fd = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);

	fclose(file);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

/* Readers take the first line of each name, so ours go in front. */
static int own_status(const struct script *script)
{
	autoclose int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	scoped(buffer) real = { 0 };

	if (fd < 0 || !file_read_all(fd, MIB, &real))
		return -1;
	return file_of_text("Seccomp:\t%d\n%s%s", script->seccomp ? 2 : 0,
			    script->paranoid >= 0 ? "Uid:\t65534\nCapEff:\t0\n" : "",
			    buffer_text(&real));
}

static bool is_absent(const struct script *script, const char *path)
{
	if (text_starts_with(path, "/sys/bus/event_source"))
		return script->pmu != PMU_REAL || script->no_perf_events ||
		       (script->old_linux && !script->old_linux->has_event_sources);
	if (text_ends_with(path, "/syscall"))
		return script->no_peeking;
	if (text_ends_with(path, "/schedstat"))
		return script->no_schedstat;
	if (text_starts_with(path, SYSCTL "perf_"))
		return script->no_perf_events;
	return *script->machine && (text_starts_with(path, "/sys/devices/system/cpu/cpu") ||
				    text_starts_with(path, "/sys/class/dmi") ||
				    text_starts_with(path, "/proc/device-tree"));
}

/* A scripted machine has only the tracepoints that it lists. */
static bool is_in_tracefs(const char *path)
{
	return text_starts_with(path, "/sys/kernel/tracing") ||
	       text_starts_with(path, "/sys/kernel/debug/tracing");
}

STAND_IN(int, __wrap_system_open_pseudo, __real_system_open_pseudo, const char *path)
{
	struct script script = script_read();
	autofree char *overlaid = xasprintf("%s%s", script.machine, path);
	bool scripts_opens = script.open_errno || script.paranoid >= 0 || script.seccomp;

	if (script.paranoid >= 0 && strcmp(path, SYSCTL "perf_event_paranoid") == 0)
		return file_of_text("%" PRId64 "\n", script.paranoid);
	if (script.max_rate >= 0 && strcmp(path, SYSCTL "perf_event_max_sample_rate") == 0)
		return file_of_text("%" PRId64 "\n", script.max_rate);
	if (script.old_linux && strcmp(path, SYSCTL "osrelease") == 0)
		return file_of_text("%s\n", script.old_linux->release);
	if (scripts_opens && strcmp(path, "/proc/self/status") == 0)
		return own_status(&script);
	if (*script.machine && (access(overlaid, F_OK) == 0 || is_in_tracefs(path)))
		return __real_system_open_pseudo(overlaid);
	if (is_absent(&script, path)) {
		errno = ENOENT;
		return -1;
	}
	return __real_system_open_pseudo(path);
}
