/* One of OProfile's sessions on its way into a profile. */
#pragma once

#include "file.h"
#include "name.h"
#include "xperf/profile/model/profile.h"

struct oprofile_part {
	struct oprofile_name name;
	struct oprofile_file file;
	uint32_t event; /* in the profile */
};

struct oprofile_session {
	const char *path;
	int fd;
	struct profile *profile;
	struct string_pool strings;
	struct oprofile_layout layout;
	VECTOR(struct oprofile_part) parts;
	uint64_t written_s; /* when the earliest part was */
	struct string_list notes;
};

/* Adds the events, the recording and its run, and returns the run. Sorts the parts by event. */
struct error *oprofile_describe(struct oprofile_session *session, uint32_t *run);
/* Adds the images, counts and arcs, and what names were saved. */
void oprofile_add_samples(struct oprofile_session *session, uint32_t run);
