#include "xperf/events/tracepoint.h"

#include <ctype.h>
#include <string.h>

#include "xperf/base/text.h"
#include "xperf/base/vector.h"
#include "xperf/host/pseudo.h"

/* Before Linux 4.1, tracing was a part of debugfs. */
static const char *const roots[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

/* One of the files that describe GROUP:NAME, or NULL. The caller frees it. */
static char *read_description(const char *name, const char *file)
{
	const char *colon = strchr(name, ':');
	char *text = NULL;

	for (size_t i = 0; colon && !text && i < ARRAY_SIZE(roots); i++)
		text = pseudo_text("%s/events/%.*s/%s/%s", roots[i], (int)(colon - name), name,
				   colon + 1, file);
	return text;
}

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
	autofree char *number = read_description(name, "id");
	autofree char *format = read_description(name, "format");
	scoped(string_list) lines = { 0 };

	if (!number || !format || !text_to_u64(number, id))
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
