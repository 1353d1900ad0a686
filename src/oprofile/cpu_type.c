#include "cpu_type.h"

#include <string.h>

#include "xperf/base/text.h"
#include "xperf/events/table.h"

char *oprofile_cpu_type(const char *title)
{
	for (size_t i = 0; i < table_count(); i++) {
		owned(cpu_table) table = table_load(i, false);
		scoped(string_list) aliases = { 0 };

		if (strcmp(table->title, title) == 0)
			text_split(table->aliases, ',', &aliases);
		vector_for_each(alias, &aliases)
			if (strchr(*alias, '/'))
				return xstrdup(*alias);
	}
	return NULL;
}
