/* An analysis is opened once on a profile and answers any number of queries. It keeps what they
 * share: the resolver with its open binaries, and the summary. Not thread-safe.
 *
 * The result of a query borrows from the analysis, the selection and the options. It is valid until
 * the profile grows, and after that may only be cleared. */
#pragma once

#include "xperf/analyze/query/options.h"
#include "xperf/analyze/query/selection.h"
#include "xperf/analyze/trust/summary.h"

struct analysis;

/* Borrows the profile, the lists in `search`, and `notes`, to which every query adds its own. The
 * caller may empty `notes` between queries. Nothing is read until the first query. */
NEVER_NULL struct analysis *analysis_new(struct profile *profile, const struct file_search *search,
					 struct string_list *notes);
void analysis_free(struct analysis *analysis); /* accepts NULL */
DEFINE_OWNED(analysis)
/* A second analysis of the same profile, whose notes go elsewhere. */
NEVER_NULL struct analysis *analysis_with_notes(const struct analysis *analysis,
						struct string_list *notes);

/* Call it after adding to the profile, and before the next query. */
void analysis_profile_grew(struct analysis *analysis);

struct string_list *analysis_notes(const struct analysis *analysis);
/* That of the whole profile. */
const struct summary *analysis_summary(struct analysis *analysis);

/* What the steps of one query read. No member changes once it is made. */
struct query {
	/* The analysis's. */
	struct profile *profile;
	const struct summary *summary;
	const struct tasks *tasks;
	const struct file_search *search;
	struct resolver *resolver;
	struct string_list *notes;

	/* Its own. */
	const struct selection *selection;
	const struct query_options *options;
	struct symbolizer *symbolizer;
	struct symbol_filter *symbol_filter;
};

NEVER_NULL struct query *query_new(struct analysis *analysis, const struct selection *selection,
				   const struct query_options *options);
void query_free(struct query *query); /* accepts NULL */
DEFINE_OWNED(query)

static inline const struct recording *context_recording(const struct query *query,
							const struct context *context)
{
	const struct description *description = &query->profile->description;

	return &description->recordings.items[description->runs.items[context->run].recording];
}
