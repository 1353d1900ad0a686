/* While a Python process lives, each event is replaced by its *prompt* copy, whose every sample
 * wakes a reader. Until then that copy is off and there are no readers, so other programs do not
 * pay for them. Call these from the main thread. */
#pragma once

#include "readers.h"
#include "sampling_plan.h"

/* It borrows all that it points to, but for the readers. */
struct prompt {
	const struct sampling_plan *plan;
	struct sampler *sampler;
	struct drain *drain;
	struct catcher_options catching;
	size_t queue_limit;
	struct string_list *findings;

	struct readers *readers; /* NULL until they are needed */
	uint64_t needed_ns; /* when a Python process was last known to live */
	bool must_switch_again;
	struct id_map idle_events; /* by pid, a descriptor or -1; see keep_apart() */
};

/* Switches between the copies as needed. Call it whenever the tracker may have changed. */
void prompt_update(struct prompt *prompt);
/* Call it before the sampler is closed. */
void prompt_stop(struct prompt *prompt);
