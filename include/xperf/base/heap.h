/* Settings of the C library's allocator, for the whole process. They concern speed only, and may be
 * refused. Make them before any thread starts. */
#pragma once

/* Else what is freed goes back to the kernel, and has to be faulted in again. */
void heap_keep_freed_memory(void);

/* The same, and asks for huge pages for the next 30 MiB. That costs some memory, so it is for
 * commands that soon end. */
void heap_prefer_huge_pages(void);
