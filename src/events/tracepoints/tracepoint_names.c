#include "tracepoint_names.h"

#include <string.h>

#include "../names.h"
#include "tracefs.h"

#define DESCRIPTION "Tracepoint"

/* Where tracefs cannot be read, these tell a tracepoint from a misspelt event and its mask. */
#define COMMON_GROUPS                                                                           \
	"sched,syscalls,raw_syscalls,block,irq,irq_vectors,kmem,net,sock,skb,tcp,timer,signal," \
	"exceptions,filemap,lock,power,probe,vmscan,writeback"

static bool looks_like_tracepoint(const char *group, const char *member)
{
	size_t length = strlen(group);

	return name_in_list(group, COMMON_GROUPS) ||
	       (!strncasecmp(member, group, length) && member[length] == '_');
}

/* Adds the tracepoints that have this name after their colon. */
static void find_namesakes(const char *member, const struct string_list *all,
			   struct string_list *namesakes)
{
	vector_for_each(name, all)
		if (name_is(member, strchr(*name, ':') + 1))
			string_list_add(namesakes, "%s", *name);
}

/* NULL unless the group or the member exists, or the text has the look of a tracepoint. */
static struct error *explain_missing(const char *name, const char *group, bool group_exists)
{
	const char *member = name + strlen(group) + !!name[strlen(group)];
	scoped(string_list) all = { 0 };
	scoped(string_list) namesakes = { 0 };

	TRY(tracefs_list(NULL, &all));
	/* A plain word could as well be a mask or a modifier. */
	if (strchr(*member ? member : group, '_'))
		find_namesakes(*member ? member : group, &all, &namesakes);
	if (!namesakes.count &&
	    (!*member || !(group_exists || looks_like_tracepoint(group, member))))
		return NULL;

	struct error *err = error_new("this kernel has no tracepoint '%s'", name);
	autofree char *suggestion = strpbrk(name, "*?[") ? NULL : names_suggest(name, &all);

	if (namesakes.count)
		return error_set_remedy(err, "did you mean %s?", namesakes.items[0]);
	if (suggestion)
		return error_set_remedy(err, "%s", suggestion);
	if (group_exists)
		return error_set_remedy(
			err, "name each in full; 'xperf help --tracepoints %s:' lists that group",
			group);
	return error_set_remedy(err, "'xperf help --tracepoints' lists those that it has; a "
				     "module's appear once it is loaded");
}

static struct error *place_tracepoint(struct event_catalog *catalog, const char *name,
				      const char *rest, enum event_grammar grammar,
				      struct request *request, struct resolution *resolution)
{
	/* What follows the name is read as for any other event. */
	autofree char *text = xasprintf("tracepoint%s", rest);
	struct encoding encoding = { .name = string_pool_keep(&catalog->strings, name),
				     .description = DESCRIPTION,
				     .type = PERF_TYPE_TRACEPOINT };

	TRY(request_parse(text, grammar, request));
	TRY(request_refuse_masks(request, name));
	if (request->terms.count || request->label || request->pmu)
		return error_set_remedy(error_new("a tracepoint does not take '%s'", rest),
					"give at most a count, as in %s:100", name);
	TRY(tracefs_id(name, &encoding.configs[0]));
	/* Tracepoints fire in bursts, which a frequency would weigh wrongly. */
	if (!request->period && !request->frequency && grammar == GRAMMAR_WITH_COUNT)
		request->period = 1;
	vector_push(&resolution->placements, { .encoding = encoding });
	return NULL;
}

struct error *resolve_tracepoint(struct event_catalog *catalog, const char *text,
				 enum event_grammar grammar, struct request *request,
				 struct resolution *resolution)
{
	size_t group_length = strcspn(text, ":");
	const char *member = text + group_length + !!text[group_length];
	const char *rest = member + strcspn(member, ":/");
	autofree char *group = xstrndup(text, group_length);
	autofree char *name = xstrndup(text, (size_t)(rest - text));
	bool is_likely = rest > member && looks_like_tracepoint(group, member);
	scoped(string_list) members = { 0 };

	if (catalog->is_foreign)
		return is_likely
			       ? error_set_remedy(error_new("it is a tracepoint, and those belong "
							    "to a kernel, not to a type of CPU"),
						  "leave out --cpu-type")
			       : NULL;

	owned(error) unreadable = tracefs_list(group, &members);

	if (unreadable)
		return is_likely ? take(unreadable) : NULL;

	const char *spelling = name_among(name, &members);

	if (!spelling)
		return explain_missing(name, group, members.count);
	return place_tracepoint(catalog, spelling, rest, grammar, request, resolution);
}

struct error *event_listing_add_tracepoints(struct event_catalog *catalog,
					    struct event_listing *listing)
{
	scoped(string_list) names = { 0 };
	owned(error) first_failure = NULL;
	size_t before = listing->count;

	if (catalog->is_foreign)
		return error_new("they belong to a kernel, not to a type of CPU");
	TRY(tracefs_list(NULL, &names));
	vector_for_each(name, &names) {
		uint64_t id = 0;
		owned(error) err = tracefs_id(*name, &id);

		if (err) {
			first_failure = first_failure ?: take(err);
			continue;
		}
		vector_push(listing, { .source = SOURCE_TRACEPOINT,
				       .name = string_pool_keep(&catalog->strings, *name),
				       .aliases = "",
				       .description = DESCRIPTION,
				       .libpfm_name = "",
				       .default_mask = "",
				       .libpfm_default_mask = "",
				       .code = id });
	}
	return listing->count == before ? take(first_failure) : NULL;
}
