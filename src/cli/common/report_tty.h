/* What `report` and `record` ask of an analysis for someone at a terminal. */
#pragma once

#include "report_request.h"

/* Shows the report, with what goes around it, through the request's pager. Returns the exit
 * status. */
int report_tty_show(struct report_request *request, struct analysis *analysis,
		    const struct report *report);
/* On stderr; nothing if there are no samples. */
void report_tty_print_hottest(struct profile *profile, const struct display *display);
