/* What Go's machine code adds to its tables. */
#pragma once

#include "position.h"

/* Only on x86-64 does Go keep its chain of frame pointers whole while it changes stacks. */
static inline bool go_links_stacks(const struct unwind_arch *arch)
{
	return arch->record_ends_frame && arch->word_size == 8;
}

/* A table gives a role to a whole function. This narrows it to the place `at`, since a function
 * that changes stacks is an ordinary one until it has done so. */
void go_narrow_role(const struct unwind_arch *arch, struct code *code, uint64_t at,
		    bool is_interrupted, struct unwind_rule *rule);

/* Gives the last byte of the direct call to `callee` in the function that starts at `start`. False
 * unless there is exactly one. */
bool go_find_only_call(const struct unwind_arch *arch, struct code *code, uint64_t start,
		       uint64_t callee, uint64_t *call);
