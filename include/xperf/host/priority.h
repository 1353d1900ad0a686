/* Getting the CPU promptly on a machine that the profiled program keeps busy. */
#pragma once

/* Raises the calling thread's priority if we may, and asks for short time slices, which need no
 * permission. Threads and children started later inherit both. */
void priority_favour_this_thread(void);

/* For a thread that does a little work at each wake-up, which cannot wait: makes it a real-time
 * thread if we may, and otherwise does as above. */
void priority_preempt_others(void);
