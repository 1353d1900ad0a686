/* What a build with no architecture tables does: every stack is cut at its leaf. */
#include "xperf/binary/unwind_info.h"

#define FALLBACK __attribute__((weak))
#pragma GCC diagnostic ignored "-Wunused-parameter"

FALLBACK uint64_t unwind_register_mask(const char *machine)
{
	return 0;
}
FALLBACK const struct unwind_arch *unwind_arch_find(const char *machine, uint64_t abi)
{
	return NULL;
}
FALLBACK struct unwinder *unwinder_new(void)
{
	return NULL;
}
FALLBACK void unwinder_free(struct unwinder *unwinder)
{
}
FALLBACK struct unwound_stack unwind_stack(struct unwinder *unwinder,
					   const struct unwind_sample *sample,
					   const struct unwind_process *process)
{
	return (struct unwound_stack){ .outcome = UNWIND_TRUNCATED };
}
FALLBACK struct unwind_info *unwind_info_new(struct elf_file *file,
					     const struct debug_search *search)
{
	abort();
}
FALLBACK void unwind_info_free(struct unwind_info *info)
{
}
FALLBACK struct rule_cache *unwind_info_rules(struct unwind_info *info)
{
	return NULL;
}
