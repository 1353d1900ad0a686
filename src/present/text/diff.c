#include "xperf/present/text/diff.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "xperf/base/json.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"
#include "xperf/present/export/tsv.h"
#include "xperf/present/text/text_line.h"

#define MILLION 1e6

enum {
	DECIMALS = 2,
	WIDEST_IMAGE = 24
};

static const char *const verdict_names[] = {
	[VERDICT_UNSURE] = "unsure",
	[VERDICT_SAME] = "same",
	[VERDICT_SLOWER] = "slower",
	[VERDICT_FASTER] = "faster",
};

/* In one unit for the whole table, so that its columns can be read down. */
static struct diff_cell cost_cell(const struct diff *diff, double cost)
{
	struct diff_cell cell;

	if (!diff->is_time && diff->total.cost[OLD] < 100 * MILLION)
		snprintf(cell.text, sizeof(cell.text), "%.0f", cost);
	else if (!diff->is_time)
		snprintf(cell.text, sizeof(cell.text), "%.1f M", cost / MILLION);
	else if (diff->total.cost[OLD] < 10.0 * NS_PER_SECOND)
		snprintf(cell.text, sizeof(cell.text), "%.1f ms", cost / NS_PER_MS);
	else
		snprintf(cell.text, sizeof(cell.text), "%.2f s", cost / NS_PER_SECOND);
	return cell;
}

static struct diff_cell change_cell(double change)
{
	struct diff_cell cell = { "new" };

	if (change <= -100)
		return (struct diff_cell){ "gone" };
	if (isfinite(change))
		snprintf(cell.text, sizeof(cell.text), change < 999 ? "%+.1f%%" : "%+.0f%%",
			 change);
	return cell;
}

static struct diff_cell margin_cell(const struct diff_row *row)
{
	struct diff_cell cell = { "" };

	if (row->cost[OLD] && row->cost[NEW])
		snprintf(cell.text, sizeof(cell.text), row->margin < 99 ? "%.1f%%" : "%.0f%%",
			 row->margin);
	return cell;
}

struct elapsed_phrase diff_elapsed_phrase(const struct diff_elapsed *elapsed)
{
	struct elapsed_phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%s%s: %s -> %s a run",
		 !elapsed->has_changed ? ""
		 : elapsed->change > 0 ? "longer, "
				       : "shorter, ",
		 change_cell(elapsed->change).text,
		 phrase_time((uint64_t)elapsed->mean_ns[OLD]).text,
		 phrase_time((uint64_t)elapsed->mean_ns[NEW]).text);
	return phrase;
}

static void add_shift(const struct diff *diff, struct string_list *lines)
{
	if (diff->seems_shifted)
		string_list_add(
			lines, "All alike: %s (margin %s); %s",
			change_cell(diff->shift.change).text, margin_cell(&diff->shift).text,
			!diff->has_shifted ? "that is within the noise"
			: diff->is_drift   ? "the machine may have drifted"
			: diff->may_drift  ? "that is too much for the machine's drift"
					   : "this event does not depend on the machine's speed");
}

void diff_answer(const struct diff_report *report, struct string_list *lines)
{
	const struct diff *diff = report->diff;
	autofree char *event = text_printable(diff->event);
	autofree char *unsure = xasprintf(", %zu unsure (%s)", diff->verdicts[VERDICT_UNSURE],
					  diff->has_shifted ? "of a change beyond the common one"
							    : "more runs may tell");

	if (diff->is_partial)
		string_list_add(lines, PARTIAL_WARNING);
	string_list_add(lines, "Total:     %s, %s: %s -> %s a run of %s",
			verdict_names[diff->total.verdict], change_cell(diff->total.change).text,
			cost_cell(diff, diff->total.cost[OLD]).text,
			cost_cell(diff, diff->total.cost[NEW]).text, event);
	add_shift(diff, lines);
	string_list_add(lines, "Functions: %zu slower, %zu faster, %zu the same%s",
			diff->verdicts[VERDICT_SLOWER], diff->verdicts[VERDICT_FASTER],
			diff->verdicts[VERDICT_SAME], diff->verdicts[VERDICT_UNSURE] ? unsure : "");
	for (int side = OLD; side < SIDES; side++) {
		autofree char *session = text_printable(report->sessions[side]);

		string_list_add(lines, "%s       %s, %s, %s",
				side == OLD ? "Old:" : "New:", session,
				phrase_count(diff->runs[side], "run").text,
				phrase_count(diff->total.samples[side], "sample").text);
	}
	if (diff->elapsed.is_known)
		string_list_add(lines, "Elapsed:   %s", diff_elapsed_phrase(&diff->elapsed).text);
}

struct layout {
	int cost_width;
	int image_width;
	bool has_own;
};

static void print_row(FILE *out, const struct layout *layout, const struct diff_cells *row)
{
	scoped(buffer) line = { 0 };

	line_text(&line, "%-7s %*s %*s %8s ", row->verdict, layout->cost_width,
		  row->costs[OLD].text, layout->cost_width, row->costs[NEW].text, row->change.text);
	if (layout->has_own)
		line_text(&line, "%8s ", row->own.text);
	line_text(&line, "%7s  ", row->margin.text);
	line_field(&line, layout->image_width + 2, "%s", row->image);
	line_text(&line, "%s", row->symbol);
	line_end(&line, out);
}

struct diff_cells diff_cells_of(const struct diff *diff, const struct diff_row *row)
{
	return (struct diff_cells){ .verdict = verdict_names[row->verdict],
				    .costs = { cost_cell(diff, row->cost[OLD]),
					       cost_cell(diff, row->cost[NEW]) },
				    .change = change_cell(row->change),
				    .own = change_cell(row->own_change),
				    .margin = margin_cell(row),
				    .image = row->image,
				    .symbol = row->symbol };
}

struct diff_cells diff_cells_of_minor_rows(const struct diff *diff)
{
	struct diff_cells cells = diff_cells_of(diff, &diff->minor);

	cells.verdict = cells.image = cells.symbol = "";
	cells.own = cells.margin = (struct diff_cell){ "" };
	return cells;
}

int diff_cost_width(const struct diff *diff)
{
	struct diff_cell widest =
		cost_cell(diff, fmax(diff->total.cost[OLD], diff->total.cost[NEW]));

	return (int)strlen(widest.text) + 1;
}

void render_diff_text(FILE *out, const struct diff_report *report)
{
	const struct diff *diff = report->diff;
	struct layout layout = { diff_cost_width(diff), strlen("image"), diff->steady_functions };
	scoped(string_list) answer = { 0 };
	size_t minor_count = diff->rows.count - diff->major_rows;

	for (size_t i = 0; i < diff->major_rows; i++)
		layout.image_width = MAX(layout.image_width,
					 (int)strnlen(diff->rows.items[i].image, WIDEST_IMAGE));
	diff_answer(report, &answer);
	vector_for_each(line, &answer)
		fprintf(out, "%s\n", *line);
	fputc('\n', out);
	print_row(out, &layout,
		  &(struct diff_cells){ "verdict",
					{ { "old" }, { "new" } },
					{ "change" },
					{ "own" },
					{ "margin" },
					"image",
					"symbol" });
	for (size_t i = 0; i < diff->major_rows; i++) {
		struct diff_cells row = diff_cells_of(diff, &diff->rows.items[i]);

		print_row(out, &layout, &row);
	}
	if (!minor_count)
		return;

	autofree char *others = xasprintf("(%zu more, under the threshold)", minor_count);
	struct diff_cells row = diff_cells_of_minor_rows(diff);

	row.symbol = others;
	print_row(out, &layout, &row);
}

void render_diff_tsv(FILE *out, const struct diff_report *report)
{
	fputs("image\tsymbol\told\tnew\tchange\tverdict\town_change\tmargin\told_samples\tnew_"
	      "samples\n",
	      out);
	vector_for_each(row, &report->diff->rows) {
		tsv_print_text(out, row->image);
		fputc('\t', out);
		tsv_print_text(out, row->symbol);
		fprintf(out, "\t%.0f\t%.0f\t%.*f\t%s\t%.*f\t%.*f\t%" PRIu64 "\t%" PRIu64 "\n",
			row->cost[OLD], row->cost[NEW], DECIMALS, row->change,
			verdict_names[row->verdict], DECIMALS, row->own_change, DECIMALS,
			row->margin, row->samples[OLD], row->samples[NEW]);
	}
}

static void add_percent(struct json_object *object, const char *key, double value)
{
	if (isfinite(value))
		json_add_real(object, key, value, DECIMALS);
	else
		json_add_text(object, key, NULL);
}

static void add_figures(struct json_object *object, const struct diff_row *row)
{
	json_add_real(object, "old", row->cost[OLD], DECIMALS);
	json_add_real(object, "new", row->cost[NEW], DECIMALS);
	add_percent(object, "change", row->change);
	json_add_text(object, "verdict", verdict_names[row->verdict]);
	add_percent(object, "own_change", row->own_change);
	add_percent(object, "margin", row->margin);
	json_add_u64(object, "old_samples", row->samples[OLD]);
	json_add_u64(object, "new_samples", row->samples[NEW]);
}

static void add_elapsed(struct json_object *document, const struct diff_elapsed *elapsed)
{
	if (!elapsed->is_known) {
		json_add_text(document, "elapsed", NULL);
		return;
	}

	struct json_object *object = json_add_object(document, "elapsed");

	json_add_real(object, "old_seconds", elapsed->mean_ns[OLD] / NS_PER_SECOND, 6);
	json_add_real(object, "new_seconds", elapsed->mean_ns[NEW] / NS_PER_SECOND, 6);
	add_percent(object, "change", elapsed->change);
	json_add_bool(object, "changed", elapsed->has_changed);
}

void render_diff_json(FILE *out, const struct diff_report *report)
{
	const struct diff *diff = report->diff;
	owned(json_object) document = json_new();

	json_add_text(document, "event", diff->event);
	for (int side = OLD; side < SIDES; side++) {
		struct json_object *object = json_add_object(document, side == OLD ? "old" : "new");

		json_add_text(object, "session", report->sessions[side]);
		json_add_u64(object, "runs", diff->runs[side]);
	}
	json_add_bool(document, "partial", diff->is_partial);
	json_add_bool(document, "regression", report->is_regression);
	add_figures(json_add_object(document, "total"), &diff->total);
	add_elapsed(document, &diff->elapsed);
	if (diff->steady_functions) {
		struct json_object *shift = json_add_object(document, "shift");

		add_figures(shift, &diff->shift);
		json_add_u64(shift, "functions", diff->steady_functions);
		json_add_bool(shift, "may_be_drift", diff->is_drift);
	} else {
		json_add_text(document, "shift", NULL);
	}

	json_add_texts(document, "warnings", report->warnings);

	struct json_object *rows = json_add_array(document, "rows");

	vector_for_each(row, &diff->rows) {
		struct json_object *object = json_add_object(rows, NULL);

		json_add_text(object, "image", row->image);
		json_add_text(object, "symbol", row->symbol);
		add_figures(object, row);
	}
	fprintf(out, "%s\n", json_text(document, true));
}
