/* A line for each stack, as flame graph tools read it: "application;root;...;leaf N". */
#include <inttypes.h>
#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/base/text.h"
#include "xperf/render/render.h"

static void add_frame_text(struct string_list *texts, const struct stack_name *name)
{
	autofree char *text = text_printable(*name->text ? name->text : "[unnamed]");

	for (char *separator = text; (separator = strchr(separator, ';'));)
		*separator = ':';
	/* Only the kernel may claim its mark. */
	if (text_ends_with(text, "_[k]"))
		memcpy(text + strlen(text) - strlen("[k]"), "(k)", sizeof("(k)"));
	string_list_add(texts, "%s%s", text, name->is_kernel ? "_[k]" : "");
}

void render_folded(FILE *out, const struct stack_listing *listing)
{
	scoped(string_list) texts = { 0 };
	scoped(buffer) line = { 0 };
	VECTOR(size_t) line_sizes = { 0 }; /* at each depth so far */

	vector_for_each(name, &listing->names)
		add_frame_text(&texts, name);
	vector_for_each(step, &listing->steps) {
		const char *text = texts.items[step->name];

		line_sizes.count = step->depth;
		line.size = step->depth ? *vector_last(&line_sizes) : 0;
		if (step->depth)
			buffer_put_u8(&line, ';');
		buffer_put(&line, text, strlen(text));
		vector_push(&line_sizes, line.size);
		if (step->value) {
			buffer_printf(&line, " %" PRIu64 "\n", step->value);
			fwrite(line.bytes, 1, line.size, out);
		}
	}
	vector_clear(&line_sizes);
}
