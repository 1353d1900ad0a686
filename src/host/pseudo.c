#include "xperf/host/pseudo.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/host/system.h"

#define LARGEST_FILE (256 * MIB)

#define FORMATTED_PATH(format)                          \
	({                                              \
		va_list args;                           \
		va_start(args, format);                 \
		char *path_ = xvasprintf(format, args); \
		va_end(args);                           \
		path_;                                  \
	})

char *pseudo_text(const char *format, ...)
{
	autofree char *path = FORMATTED_PATH(format);
	autoclose int fd = system_open_pseudo(path);
	scoped(buffer) text = { 0 };

	if (fd < 0 || !file_read_all(fd, LARGEST_FILE, &text))
		return NULL;
	if (text.size && text.bytes[text.size - 1] == '\n')
		text.size--;
	return buffer_take_text(&text);
}

int64_t pseudo_number(int64_t fallback, const char *format, ...)
{
	autofree char *path = FORMATTED_PATH(format);
	autofree char *text = pseudo_text("%s", path);
	char *end = text;
	int64_t value = text ? strtoll(text, &end, 10) : 0;

	return end == text ? fallback : value;
}

bool pseudo_list(struct string_list *names, const char *format, ...)
{
	autofree char *path = FORMATTED_PATH(format);
	autoclose int fd = system_open_pseudo(path);

	return fd >= 0 && file_list_directory(fd, names);
}

bool pseudo_file_type(const char *link, mode_t *type)
{
	struct statx quick;
	struct stat status;

	if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &quick) == 0)
		*type = quick.stx_mode;
	else if (stat(link, &status) == 0)
		*type = status.st_mode;
	else
		return false;
	return true;
}

bool pseudo_has_our_pids(void)
{
	return pseudo_number(0, "/proc/self/stat") == getpid();
}

int64_t pseudo_clock_shift_ns(void)
{
	static const char name[] = "monotonic";
	autofree char *offsets = pseudo_text("/proc/self/timens_offsets");
	char *rest = offsets ? strstr(offsets, name) : NULL;

	if (!rest)
		return 0;

	int64_t seconds = strtoll(rest + strlen(name), &rest, 10);

	return seconds * (int64_t)NS_PER_SECOND + strtoll(rest, NULL, 10);
}

char *pseudo_field(const char *text, const char *key)
{
	for (const char *line = text; line && *line;) {
		const char *end = strchrnul(line, '\n');

		if (text_starts_with(line, key)) {
			const char *value = line + strlen(key);

			value += strspn(value, " \t");
			if (*value++ == ':') {
				value += strspn(value, " \t");
				return xstrndup(value, (size_t)(end - value));
			}
		}
		line = *end ? end + 1 : end;
	}
	return NULL;
}
