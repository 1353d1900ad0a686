/* Unwind rules for Go's functions, from the frame sizes in their table. */
#pragma once

#include "table.h"
#include "xperf/unwind/rule.h"

/* Fills in a zeroed rule. False if the table, which may be NULL, has none for the address. */
bool unwind_rule_from_go(const struct go_table *table, const struct unwind_arch *arch,
			 unsigned word_size, uint64_t vaddr, struct unwind_rule *rule);

/* For a release whose table is not known: whether a stack is taken to begin in this function. */
bool go_symbol_is_root(const char *name);
