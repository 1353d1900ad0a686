/* What xperf needs to know of a language runtime. Each is one file that defines such a structure,
 * and one row of the table in runtimes.c. */
#pragma once

#include "xperf/collect/frames/resolver.h"
#include "xperf/collect/frames/sample.h"

/* One process in which a runtime was recognised. */
struct runtime_process {
	struct frame_resolver *resolver;
	struct process *process;
	void *state; /* the runtime's own */
	bool is_urgent; /* the runtime sets it while names may change if samples are left to wait */
};

/* Every member but `forked` and `find_rule` is required.
 *
 * A language's frames are in an image of the kind IMAGE_INTERPRETED. A run of them goes just inside
 * the native frame that stands for them: the evaluator's, or the generated code's. Readers show
 * one or the other. */
struct runtime {
	bool reads_memory; /* of the process; `record --frames=native` turns such a runtime off */
	/* Whether this mapping shows that a process has the runtime. A child inherits that. Every
	 * executable mapping comes here, so it has to be quick. */
	bool (*recognises)(const struct new_mapping *mapping);

	/* Makes the state: at the first such mapping or, in a forked child, the first sample. */
	void *(*open)(const struct runtime_process *in);
	void (*close)(void *state);

	/* Gets each mapping that it recognised. */
	void (*mapped)(struct runtime_process *in, const struct new_mapping *mapping);
	/* Gets a child as it is forked, which has then just been opened. */
	void (*forked)(struct runtime_process *in, struct runtime_process *parent,
		       uint64_t time_ns);
	/* As `generated_rule` in struct unwind_process, while the sample's stack is walked. The
	 * sample has its task and time, but not yet its frames. */
	bool (*find_rule)(struct runtime_process *in, const struct sample *sample,
			  const struct generated_frame *frame, struct unwind_rule *rule);
	/* Names, replaces or inserts frames. It gets every sample of the process. */
	void (*edit)(struct runtime_process *in, struct sample *sample);
	/* Adds names that came late to the profile. A few samples may follow the process's end. */
	void (*name_late)(struct runtime_process *in, bool has_ended);
};
