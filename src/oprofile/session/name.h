/* What the path of one of OProfile's sample files says:
 *   APPLICATION/{dep}/IMAGE[/{cg}/CALLEE]/EVENT.COUNT.MASK.TGID.TID.CPU */
#pragma once

#include "xperf/base/string_pool.h"

enum oprofile_place {
	PLACE_NONE,
	PLACE_ROOT, /* {root}/PATH */
	PLACE_KERNEL, /* {kern}/NAME */
	PLACE_ANONYMOUS, /* {anon:NAME}/TGID.START.END */
};

struct oprofile_image {
	enum oprofile_place place;
	const char *name;
	/* Of anonymous memory: */
	const char *directory; /* within the session */
	uint32_t tgid;
	uint64_t start;
	uint64_t end;
};

struct oprofile_name {
	struct oprofile_image application;
	struct oprofile_image image;
	struct oprofile_image callee; /* PLACE_NONE unless the file holds arcs */
	const char *event;
	uint32_t period;
	uint32_t unit_mask;
	uint32_t tgid; /* these three are NO_INDEX for "all" */
	uint32_t tid;
	uint32_t cpu;
};

/* `path` is relative to the session. The results' strings are kept in `strings`. */
bool oprofile_name_parse(const char *path, struct string_pool *strings, struct oprofile_name *name);
