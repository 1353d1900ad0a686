#include "cycles.h"

#include <string.h>

#include "names.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"

/* With no mask, each of these is core cycles on every CPU that has it. */
#define CYCLES_NAMES                                                                             \
	"cycles,cpu-cycles,cpu_cycles,cpu_clk_unhalted,unhalted_core_cycles,cycles_not_in_halt," \
	"ls_not_halted_cyc,pm_cyc,perf_count_hw_cpu_cycles,tot_cyc,papi_tot_cyc," PENTIUM4_NAME
/* OProfile's default mask makes this one count the reference clock. */
#define THREAD_CLOCK_NAME "cpu_clk_thread_unhalted"
/* Its only mask is `running`, which OProfile numbers 1. */
#define PENTIUM4_NAME "global_power_events"

/* The other masks of these events count a reference clock, or only some of the cycles. */
#define CYCLES_MASKS "thread,thread_p,core,core_p,running"
/* libpfm4's full names spell out each of these, as "c=0" when it is off. */
#define MODIFIERS "c,cmask,e,edge,i,inv,t,h,g,intx,intxcp"

bool event_name_means_cycles(const char *name)
{
	return name_in_list(name, CYCLES_NAMES);
}

static bool is_modifier_turned_off(const char *word)
{
	const char *equals = strchr(word, '=');
	autofree char *key = xstrndup(word, strcspn(word, "="));

	return equals && word_is_zero(equals + 1) && name_in_list(key, MODIFIERS);
}

static bool is_cycles_mask(const char *name, const char *word)
{
	uint64_t value;

	if (text_to_u64(word, &value))
		return !value || (value == 1 && name_is(name, PENTIUM4_NAME));
	return name_in_list(word, CYCLES_MASKS);
}

static bool is_cycles(const char *name, const struct string_list *words)
{
	bool has_mask = false;

	vector_for_each(word, words) {
		if (is_cycles_mask(name, *word))
			has_mask = true;
		else if (!is_modifier_turned_off(*word))
			return false;
	}
	return event_name_means_cycles(name) || (has_mask && name_is(name, THREAD_CLOCK_NAME));
}

bool request_is_cycles(const struct request *request)
{
	return is_cycles(request->name, &request->words);
}

bool encoding_is_cycles(const struct encoding *encoding)
{
	return encoding->mask_names.count && is_cycles(encoding->name, &encoding->mask_names);
}
