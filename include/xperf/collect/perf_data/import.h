/* Reads what `perf record` wrote, through the same pipeline as a live recording. */
#pragma once

#include "xperf/profile/model/profile.h"

struct perf_import_options {
	const char *path; /* a file, a directory from --threads, or "-" for standard input */
	const char *session_dir;
	const char *cache_dir; /* perf's build-id cache; may be NULL */
	const struct string_list *directories; /* with copies of binaries; may be NULL */
	const char *root; /* a directory that stands for "/"; may be NULL */
	uint64_t memory_cap; /* as for the session writer */
	bool separate_threads;
	bool separate_cpus;

	/* Called every few megabytes; `total_bytes` is 0 for a pipe. May be NULL. */
	void (*progress)(void *context, uint64_t done_bytes, uint64_t total_bytes);
	void *context;
};

/* Whether it is a regular file that begins as perf's do. */
bool perf_is_recording(const char *path);

/* Makes it the session "current", and the old one "previous". A failure changes no session.
 * `notes` gets what was left out, and why. */
struct error *perf_import(const struct perf_import_options *options, struct string_list *notes);

/* Adds a recording that is in memory to a profile. Reads no file, so no function has a name. */
struct error *perf_import_bytes(const void *bytes, size_t size, struct profile *profile,
				struct string_list *notes);
