#include "xperf/present/export/folded.h"

#include <inttypes.h>
#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/base/text.h"

static char *frame_text(const struct indexed_function *function)
{
	autofree char *text = text_printable(*function->name ? function->name : "[unnamed]");

	for (char *separator = text; (separator = strchr(separator, ';'));)
		*separator = ':';
	/* Only the kernel may claim its mark. */
	if (text_ends_with(text, "_[k]"))
		memcpy(text + strlen(text) - strlen("[k]"), "(k)", sizeof("(k)"));
	return xasprintf("%s%s", text, function->is_kernel ? "_[k]" : "");
}

void render_folded(FILE *out, const struct stack_listing *listing)
{
	autofree char **texts = xcalloc(listing->index.functions.count, sizeof(*texts));
	const uint64_t *value = listing->values.items;
	scoped(buffer) line = { 0 };
	autofree size_t *size_before_depth = xcalloc(listing->steps.count + 1, sizeof(size_t));

	for (size_t i = 0; i < listing->index.functions.count; i++)
		texts[i] = frame_text(&listing->index.functions.items[i]);
	vector_for_each(step, &listing->steps) {
		const char *text = texts[step->function];

		line.size = size_before_depth[step->depth];
		if (step->depth)
			buffer_put_u8(&line, ';');
		buffer_put(&line, text, strlen(text));
		size_before_depth[step->depth + 1] = line.size;
		if (step->has_value) {
			buffer_printf(&line, " %" PRIu64 "\n", *value++);
			fwrite(line.bytes, 1, line.size, out);
		}
	}
	for (size_t i = 0; i < listing->index.functions.count; i++)
		free(texts[i]);
}
