#include "xperf/events/tracepoint.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "tracefs.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"
#include "xperf/host/reading.h"

/* Such a line is "field:char comm[16]; offset:8; size:16; signed:0;". */
static bool declares(const char *line, const char *field)
{
	const char *end = line + strcspn(line, ";"), *start;

	if (!strstr(line, "field:"))
		return false;
	if (end > line && end[-1] == ']')
		end = memrchr(line, '[', (size_t)(end - line)) ?: end;
	for (start = end; start > line && (isalnum((unsigned char)start[-1]) || start[-1] == '_');)
		start--;
	return (size_t)(end - start) == strlen(field) && text_starts_with(start, field);
}

bool tracepoint_field(const char *name, const char *field, uint64_t *id, size_t *offset)
{
	static const char key[] = "offset:";
	owned(error) err = tracefs_id(name, id);
	autofree char *format = tracefs_format(name);
	scoped(string_list) lines = { 0 };

	if (err || !format)
		return false;
	text_split(format, '\n', &lines);
	vector_for_each(line, &lines) {
		const char *value = strstr(*line, key);

		if (value && declares(*line, field)) {
			*offset = strtoul(value + strlen(key), NULL, 10);
			return true;
		}
	}
	return false;
}

bool tracepoint_is_system_call(const char *name)
{
	return text_starts_with(name, "syscalls:");
}

/* Recent kernels put a system call's tracepoints in the mode of its caller, so we make one. */
bool tracepoint_fires_in_user_mode(const char *name)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_TRACEPOINT,
					.read_format = READING_FORMAT,
					.exclude_kernel = 1 };
	struct reading reading = { 0 };
	uint64_t id = 0;

	if (!tracepoint_is_system_call(name))
		return false;

	owned(error) err = tracefs_id("syscalls:sys_enter_getppid", &id);

	attr.config = id;

	autoclose int fd = err ? -1 : system_event_open(&attr, 0, -1, -1, 0);

	getppid();
	return fd >= 0 && reading_take(fd, &reading) && reading.count;
}
