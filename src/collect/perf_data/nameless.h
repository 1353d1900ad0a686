/* The images of an import that have samples, or cut their stacks, but no names, since their files
 * are not here. */
#pragma once

#include "xperf/base/id_map.h"
#include "xperf/profile/model/profile.h"

/* All zero is empty. */
struct nameless {
	struct string_pool images;
	struct id_map samples; /* by the numbers in that pool */
	bool has_named_files;
	const char *without_id; /* one of `images` that has no build id, or NULL */
	bool has_stack_copies; /* set by the owner; then a missing file cuts stacks too */
};

/* Call it after each flush, while the profile has the counts since the last. */
void nameless_count(struct nameless *nameless, const struct profile *profile);
/* Says which they are and what would name them. Nothing may be counted afterwards. */
void nameless_note(struct nameless *nameless, bool has_build_ids, struct string_list *notes);
void nameless_clear(struct nameless *nameless);
