/* DWARF call frame information, through libdw. */
#pragma once

#include <elfutils/libdw.h>

#include "xperf/unwind/rule.h"

/* Fills in a zeroed rule. False if nothing covers the address, or it is beyond what a rule can say.
 * Accepts a NULL `cfi`. */
bool unwind_rule_from_cfi(Dwarf_CFI *cfi, const struct register_roles *roles, uint64_t vaddr,
			  struct unwind_rule *rule);
