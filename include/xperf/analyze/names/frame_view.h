/* A stored stack has both a language's frames and the native frames that ran them. This chooses
 * which of the two the reports see. */
#pragma once

#include "xperf/profile/model/profile.h"

enum frame_view {
	FRAMES_MIXED, /* a language's frames take the place of the native frame that ran them */
	FRAMES_LANGUAGE, /* only those, in every stack that has any */
	FRAMES_NATIVE,
};

/* Whether the view changes the leaves of this profile, so that stacks must be read to find them. */
bool frame_view_needs_stacks(const struct profile *profile, enum frame_view view);

/* Rewrites the stack of each count. Totals stay. Call it once, before an analysis is opened, and
 * add no counts afterwards. */
void frame_view_apply(struct profile *profile, enum frame_view view);

/* For a list of functions: names --frames=language if Python's own are only a small part of it. */
void frame_view_add_hint(const struct profile *profile, enum frame_view view,
			 struct string_list *notes);
