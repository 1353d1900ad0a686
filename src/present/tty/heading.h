/* The lines that open a report or an annotation. */
#pragma once

#include "printer.h"
#include "xperf/analyze/table/table.h"

/* `session` may be NULL. `notes` is how many will follow the output. */
void heading_print(struct printer *printer, const struct table *table, const char *session,
		   size_t notes);
