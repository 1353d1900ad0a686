#include "results.h"

#include <string.h>

#include "xperf/base/buffer.h"

/* Smaller branches are gathered, which keeps a tree quick however large the profile. A focus brings
 * them out. */
#define TREE_THRESHOLD 0.05

/* A list of one pattern, which matches just that text. The question owns it. */
static struct string_list only(struct question *question, const char *text)
{
	struct buffer pattern = { 0 };

	for (; *text; text++)
		buffer_printf(&pattern, "%s%c", strchr("*?[\\", *text) ? "\\" : "", *text);
	return (struct string_list){
		.items = vector_push(&question->patterns, buffer_take_text(&pattern)), .count = 1
	};
}

static void narrow(struct question *question)
{
	const struct scope *scope = &question->scope;
	struct selection *selection = &question->selection;

	/* The lists point into this one, so it must not move. */
	vector_reserve(&question->patterns, 3);
	if (scope->event)
		selection->events = only(question, scope->event);
	if (scope->program)
		selection->wanted[DIMENSION_APPLICATION].texts = only(question, scope->program);
	question->tid = scope->tid;
	if (scope->thread && scope->tid != NO_INDEX)
		selection->wanted[DIMENSION_THREAD].ids =
			(struct number_list){ .items = &question->tid, .count = 1 };
	else if (scope->thread)
		selection->wanted[DIMENSION_THREAD].texts = only(question, scope->thread);
	if (!scope->has_typed_focus)
		selection->focus = (struct string_list){ 0 };
	selection->focused_functions = scope->focus;
	selection->focused_count = scope->focus_count;
	selection->time = scope->time;
}

static void pose(const struct results *results, const struct scope *scope,
		 struct question *question)
{
	*question = (struct question){ .scope = *scope,
				       .selection = *results->input->selection,
				       .options = *results->input->options };
	question->options.says_kernel = true;
	question->options.states = scope->states;
	question->options.inlines = scope->inlines;
	question->options.merge = MERGE_CPUS | MERGE_THREADS | MERGE_PROCESSES | MERGE_APPLICATIONS;
	narrow(question);
}

static void question_clear(struct question *question)
{
	string_list_clear(&question->patterns);
}

/* Events do not add up, so the browser shows one at a time. */
static struct scope with_event(struct results *results)
{
	struct scope scope = results->scope;

	if (!scope.event && !results->first_event &&
	    analysis_summary(results->analysis)->events.count > 1) {
		scoped(breakdown) events = { 0 };

		error_free(query_breakdown(results->analysis, results->input->selection,
					   results->input->options, DIMENSION(EVENT), &events));
		vector_for_each(event, &events.portions)
			if (!results->first_event && !figure_is_empty(&event->figure))
				results->first_event = take(event->text);
	}
	scope.event = scope.event ?: results->first_event;
	return scope;
}

/* One event's label may be another's name, and then selects both. */
static size_t column_of(const struct table *table, const char *event)
{
	for (size_t i = 0; event && i < table->columns.count; i++)
		if (strcmp(table->columns.items[i].event.label, event) == 0)
			return i;
	return 0;
}

static void result_clear(struct result *result)
{
	outline_clear(&result->outline);
	table_clear(&result->table);
	question_clear(&result->question);
	error_free(result->err);
	*result = (struct result){ 0 };
}

static void code_result_clear(struct code_result *code)
{
	annotation_clear(&code->annotation);
	question_clear(&code->question);
	error_free(code->err);
	*code = (struct code_result){ 0 };
}

void results_clear(struct results *results)
{
	for (size_t i = 0; i < RESULT_KINDS; i++)
		result_clear(&results->tables[i]);
	code_result_clear(&results->code);
	free(take(results->first_event));
	if (results->analysis)
		string_list_clear(analysis_notes(results->analysis));
}

void results_choose(struct results *results, const struct scope *scope)
{
	if (scope->number != results->scope.number)
		results_clear(results);
	results->scope = *scope;
}

static void ask(struct results *results, enum view view, bool inclusive, bool from_leaves,
		struct result *result)
{
	struct scope scope = with_event(results);
	struct question *question = &result->question;

	result_clear(result);
	pose(results, &scope, question);
	question->selection.from_leaves = from_leaves;
	question->options.view = view;
	question->options.inclusive = inclusive;
	question->options.threshold = view == VIEW_TREE ? TREE_THRESHOLD : 0;
	result->is_known = true;
	result->err = query_table(results->analysis, &question->selection, &question->options,
				  &result->table);
	result->column = column_of(&result->table, scope.event);
	if (!result->err && view == VIEW_TREE)
		outline_build(&result->outline, &result->table, result->column);
}

struct result *results_table(struct results *results, enum result_kind kind)
{
	struct result *result = &results->tables[kind];

	if (result->is_known)
		return result;
	if (kind == RESULT_FUNCTIONS) {
		ask(results, VIEW_SYMBOLS, true, false, result);
		if (result->err)
			ask(results, VIEW_SYMBOLS, false, false, result);
	} else if (kind == RESULT_CALLS) {
		ask(results, VIEW_CALLS, false, false, result);
	} else {
		ask(results, VIEW_TREE, true, kind == RESULT_BOTTOM_UP, result);
	}
	return result;
}

const struct row *result_find(const struct result *result, const struct function_id *function)
{
	vector_for_each(row, &result->table.rows)
		if (strcmp((*row)->symbol, function->name) == 0 &&
		    symbolizer_symbol_is(result->table.query->symbolizer, (*row)->key.symbol,
					 function))
			return *row;
	return NULL;
}

static void annotate(struct results *results, const struct function_id *function,
		     enum annotation_mode mode)
{
	struct code_result *code = &results->code;
	struct scope scope = with_event(results);

	code_result_clear(code);
	/* A function's instructions include those of all that was inlined into it. */
	scope.inlines &= mode != ANNOTATE_MIXED || scope.focus_count;
	pose(results, &scope, &code->question);
	code->function = *function;
	code->question.selection.function = &code->function;
	code->options =
		(struct annotation_options){ .query = code->question.options, .mode = mode };
	code->err = query_annotation(results->analysis, &code->question.selection, &code->options,
				     &code->annotation);
	code->listing = code->err ? NULL : code->annotation.listings.items;
	code->column = column_of(&code->annotation.table, scope.event);
}

static bool has_source_text(const struct listing *listing)
{
	for (size_t i = 0; listing && i < listing->lines.count; i++)
		if (listing->lines.items[i].text)
			return true;
	return false;
}

bool results_has_code(const struct results *results, const struct function_id *function,
		      bool wants_assembly)
{
	return results->code.is_known && results->code.wants_assembly == wants_assembly &&
	       results->code.function_key == function_key(function);
}

const struct code_result *results_code(struct results *results, const struct function_id *function,
				       bool wants_assembly)
{
	struct code_result *code = &results->code;
	bool has_instructions = function->kind != SYMBOL_INLINED;

	if (results_has_code(results, function, wants_assembly))
		return code;
	annotate(results, function,
		 wants_assembly && has_instructions ? ANNOTATE_MIXED : ANNOTATE_HOT_LINES);
	if (!wants_assembly && has_instructions && !has_source_text(code->listing)) {
		bool has_line_numbers = code->listing;

		annotate(results, function, ANNOTATE_MIXED);
		if (code->err && has_line_numbers)
			annotate(results, function, ANNOTATE_HOT_LINES);
	}
	code->is_known = true;
	code->function_key = function_key(function);
	code->wants_assembly = wants_assembly;
	return code;
}

struct error *results_choices(struct results *results, const struct dimension *dimension,
			      struct breakdown *breakdown)
{
	struct scope scope = with_event(results);
	scoped(question) question = { 0 };

	if (dimension == DIMENSION(EVENT))
		scope.event = NULL;
	else if (dimension == DIMENSION(APPLICATION))
		scope.program = NULL;
	else if (dimension == DIMENSION(THREAD))
		scope.thread = NULL;
	else if (dimension == DIMENSION(STATE))
		scope.states = (struct state_filter){ 0 };
	else
		scope.time = (struct time_range){ 0 };
	pose(results, &scope, &question);
	question.options.merge = 0;
	question.options.by = dimension;
	if (!dimension)
		return query_slices(results->analysis, &question.selection, &question.options,
				    breakdown);
	return query_breakdown(results->analysis, &question.selection, &question.options, dimension,
			       breakdown);
}
