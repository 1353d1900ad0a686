/* Getting the CPU promptly on a machine that the profiled program keeps busy. */
#pragma once

/* Raises the calling thread's priority if we may, and asks for short time slices, which need no
 * permission. Threads and children started later inherit both. */
void priority_favour_this_thread(void);
