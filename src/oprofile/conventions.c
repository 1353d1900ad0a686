#include "xperf/oprofile/conventions.h"

const struct conventions oprofile_conventions = {
	.sorts_by_first_column = true,
	.ranks_calls_by_self = true,
	.calls_share_a_total = true,
	/* Scripts run opreport -c on any session. */
	.allows_flat_call_graph = true,
	.refuses_two_axes = true,
	.path_for_unnamed = true,
	.only_cpp_and_rust = true,
	.omits_inlining_hints = true,
	/* Parsers of opreport's text want a word in every column. */
	.marker_is_image = true,
	.omits_namesake_note = true,
	.always_shows_unit_mask = true,
	.titles_by_name_and_count = true,
	.omits_event_titles = true,
	.notes_skipped_functions = true,
	.omits_skid_note_for_files = true,
	.omits_recorded_metrics = true,
};
