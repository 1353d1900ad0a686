#include "xml_attribute.h"

#include "xperf/base/text.h"

/* U+FFFE and U+FFFF are good UTF-8, but XML forbids them. */
static bool is_noncharacter(const char *text)
{
	return text_starts_with(text, "\xef\xbf\xbe") || text_starts_with(text, "\xef\xbf\xbf");
}

void xml_print_attribute(FILE *out, const char *name, const char *text)
{
	autofree char *safe = text_printable(text);

	fprintf(out, " %s=\"", name);
	for (const char *next = safe; *next; next++) {
		if (is_noncharacter(next)) {
			fprintf(out, "\\xef\\xbf\\x%02x", (uint8_t)next[2]);
			next += 2;
			continue;
		}

		const char *entity = *next == '&'   ? "&amp;"
				     : *next == '<' ? "&lt;"
				     : *next == '>' ? "&gt;"
				     : *next == '"' ? "&quot;"
						    : NULL;

		if (entity)
			fputs(entity, out);
		else
			fputc(*next, out);
	}
	fputc('"', out);
}
