/* Settings of the C library's allocator. They concern speed only, and may all be refused. */
#pragma once

/* Keeps freed memory, which would otherwise have to be faulted in again, and asks for huge pages
 * for the start of the heap. Call it once, before any thread starts. */
void heap_prepare(void);
