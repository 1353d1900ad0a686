#include "xperf/present/text/source_line.h"

#include <string.h>

#include "xperf/present/text/text_line.h"

#define TAB_WIDTH 8

void line_source(struct buffer *line, const char *text, enum tab_style tabs)
{
	size_t start = line->size;

	for (size_t length; *text; text += length + !!text[length]) {
		length = strcspn(text, "\t\f");
		line_text(line, "%.*s", (int)length, text);
		if (text[length] == '\t' && tabs == TABS_KEPT)
			buffer_put_u8(line, '\t');
		else if (text[length] == '\t')
			line_repeat(line, ' ', TAB_WIDTH - (line->size - start) % TAB_WIDTH);
	}
}
