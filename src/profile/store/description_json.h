/* A description as JSON: all of it in the manifest, and what may have changed in each commit. */
#pragma once

#include "xperf/base/json.h"
#include "xperf/profile/model/description.h"

/* Adds every event, and the recordings and runs from these indexes on. */
void description_to_json(const struct description *description, size_t first_recording,
			 size_t first_run, struct json_object *document);

/* Replaces the recordings and runs that the document holds. False if they make no sense; the
 * description is then still consistent. */
bool description_update(struct description *description, struct json_object *document);
