/* Real binaries for tests, built on the spot. A test that lacks a tool is skipped. */
#pragma once

#include "support/test.h"
#include "xperf/base/string_list.h"
#include "xperf/binary/elf_file.h"

/* As a group's set-up and tear-down: makes a scratch directory the current one, and removes it. */
int specimen_enter(void **state);
int specimen_leave(void **state);

void specimen_need(const char *program);
void specimen_write(const char *path, const void *bytes, size_t size);
void specimen_write_text(const char *path, const char *text);

/* The shell command must succeed. The caller frees its output. */
void specimen_run(const char *format, ...) PRINTF_LIKE(1, 2);
char *specimen_output(const char *format, ...) PRINTF_LIKE(1, 2);

/* `name` is in the scratch directory. */
struct elf_file *specimen_open(const char *name);
