/* What OProfile calls a kind of CPU. */
#pragma once

/* "i386/skylake" for the title of that CPU's table; NULL if no table has the title. The caller
 * frees it. */
char *oprofile_cpu_type(const char *title);
