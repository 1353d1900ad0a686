#include "xperf/analyze/query/states.h"

#include <string.h>

#include "xperf/base/text.h"
#include "xperf/profile/model/waits.h"

#define FIRST_KIND (1U << 2)

/* In the order of their bits. The last also stands for any kind that a later version adds. */
static const char *const kinds[] = { "sleep", "lock", "pipe",  "socket",
				     "disk",  "poll", "child", "other" };

/* 0 if there is no such kind. */
static unsigned find_kind(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(name, kinds[i]) == 0)
			return FIRST_KIND << i;
	return 0;
}

/* 0 if the word names no state. */
static unsigned find_states(const char *word)
{
	if (strcmp(word, STATE_RUNNING) == 0)
		return STATES_RUNNING;
	if (strcmp(word, STATE_RUNNABLE) == 0)
		return STATES_RUNNABLE;
	if (strcmp(word, "blocked") == 0)
		return STATES_BLOCKED;
	if (text_starts_with(word, "blocked:"))
		word += strlen("blocked:");
	return find_kind(word + strspn(word, " "));
}

struct error *state_filter_add(struct state_filter *filter, const char *word)
{
	bool leaves_out = *word == '-';
	unsigned states = find_states(word + leaves_out);

	if (!states)
		return error_set_remedy(
			error_new("--state cannot be '%s'", word),
			"choose from running, runnable, blocked, sleep, lock, pipe, socket, disk, "
			"poll, child and other; a '-' before one leaves it out");
	*(leaves_out ? &filter->left_out : &filter->picked) |= states;
	return NULL;
}

unsigned state_of_labels(const struct profile *profile, uint32_t labels)
{
	const char *state = profile_label_value(profile, labels, LABEL_STATE);

	return state ? find_states(state) ?: find_kind("other") : STATES_RUNNING;
}
