/* --by=process. */
#pragma once

#include "xperf/analyze/table/table.h"

/* Gives the table its columns, and a row with no parts for each process. It needs no picks, but
 * task_times_obstacle() must have found nothing. */
struct error *view_processes(struct table *table);
/* Gives sections by pid their command lines. */
void processes_name_sections(struct table *table);
