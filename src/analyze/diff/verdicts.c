#include "xperf/analyze/diff/verdicts.h"

#include <math.h>
#include <string.h>

#include "match.h"
#include "student.h"
#include "xperf/profile/model/waits.h"

/* The chance of any false alarm, which the functions share in proportion to their cost. */
#define FALSE_ALARM_RATE 0.02
/* Runs follow each other, and a machine's speed lingers: each tells only this much that is new. */
#define NEWS_IN_A_RUN (1.0 / 3)
/* A machine's drift does not slow all code equally: this much of a shift may be uneven. */
#define UNEVEN_PART_OF_DRIFT 0.25
/* In percent. With a wider margin, a small change is no evidence of sameness. */
#define WIDEST_MARGIN_OF_SAME 25
/* In percent of the total. A smaller function does not fail a build. */
#define LEAST_FAILING_SHARE 1
/* A sleep is as long on any machine, so a function that waits for more says nothing of speed. */
#define MOST_WAITING_OF_YARDSTICK 0.1

enum {
	WELL_MEASURED_SAMPLES = 50
};

/* The cost of one function, or of several together. */
struct costs {
	double *weights[SIDES]; /* one for each run */
	double sum[SIDES];
	double sampling_variance[SIDES]; /* of the sum */
	uint64_t samples[SIDES];
};

struct judge {
	const struct matches *matches;
	const struct diff_options *options;
	struct diff *diff;
	bool *is_steady; /* for each function */
	struct costs total;
	struct costs steady;
	struct costs subject;
	struct costs control;
};

/* In the old side's weights. */
struct estimate {
	double difference;
	double margin;
};

static void costs_reset(const struct judge *judge, struct costs *costs)
{
	free(costs->weights[OLD]);
	free(costs->weights[NEW]);
	*costs = (struct costs){ .weights = { xcalloc(judge->diff->runs[OLD], sizeof(double)),
					      xcalloc(judge->diff->runs[NEW], sizeof(double)) } };
}

static void judge_clear(struct judge *judge)
{
	for (int side = OLD; side < SIDES; side++) {
		free(judge->total.weights[side]);
		free(judge->steady.weights[side]);
		free(judge->subject.weights[side]);
		free(judge->control.weights[side]);
	}
	free(judge->is_steady);
}

static void costs_add(struct costs *costs, const struct matched_function *function)
{
	for (int side = OLD; side < SIDES; side++) {
		vector_for_each(charge, &function->charges[side]) {
			double weight = (double)charge->weight;

			costs->weights[side][charge->repeat] += weight;
			costs->sum[side] += weight;
			costs->sampling_variance[side] +=
				weight * weight / (double)MAX(charge->samples, 1);
			costs->samples[side] += charge->samples;
		}
	}
}

static void costs_subtract(const struct judge *judge, const struct costs *whole,
			   const struct costs *part, struct costs *rest)
{
	costs_reset(judge, rest);
	for (int side = OLD; side < SIDES; side++) {
		for (size_t run = 0; run < judge->diff->runs[side]; run++)
			rest->weights[side][run] =
				whole->weights[side][run] - part->weights[side][run];
		rest->sum[side] = whole->sum[side] - part->sum[side];
		rest->sampling_variance[side] =
			whole->sampling_variance[side] - part->sampling_variance[side];
		rest->samples[side] = whole->samples[side] - part->samples[side];
	}
}

static double mean(const struct judge *judge, const struct costs *costs, int side)
{
	return costs->sum[side] / (double)judge->diff->runs[side];
}

/* What one sample weighs. A few samples say little of that, so the profile's figure is a floor. */
static double sample_weight(const struct judge *judge, const struct costs *costs, int side)
{
	return fmax(costs->sampling_variance[side] / fmax(costs->sum[side], 1),
		    judge->total.sampling_variance[side] / fmax(judge->total.sum[side], 1));
}

static double percent(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : part > 0 ? INFINITY : 0;
}

/* The variance between runs, around the mean or, with a control, around a fixed share of it. */
static double spread(const struct judge *judge, const struct costs *subject,
		     const struct costs *control, int side)
{
	size_t runs = judge->diff->runs[side];
	double squares = 0;

	for (size_t run = 0; run < runs; run++) {
		double share = control ? control->weights[side][run] / control->sum[side]
				       : 1 / (double)runs;

		squares += pow(subject->weights[side][run] - share * subject->sum[side], 2);
	}
	return runs > 1 ? squares / (double)(runs - 1) : 0;
}

/* Welch's interval, or that of sampling error if it is wider. With a control, the new side is
 * scaled so that the control has not changed. */
static struct estimate estimate(const struct judge *judge, const struct costs *subject,
				const struct costs *control, double false_alarm_rate)
{
	const size_t *runs = judge->diff->runs;
	double scale[SIDES] = { 1, control ? mean(judge, control, OLD) / mean(judge, control, NEW)
					   : 1 };
	double before = mean(judge, subject, OLD);
	double after = mean(judge, subject, NEW) * scale[NEW];
	double pooled = (before + after) / 2;
	double sampling = 0;
	double observed = 0;
	double unevenness = 0;

	for (int side = OLD; side < SIDES; side++) {
		double count = (double)runs[side];
		int measured = runs[side] > 1 ? side : !side;
		double variance =
			spread(judge, subject, control, measured) * pow(scale[measured], 2);
		double noise = pooled * sample_weight(judge, subject, side) * scale[side];

		if (control)
			noise += pooled * pooled * sample_weight(judge, control, side) /
				 mean(judge, control, side);
		sampling += noise / count;
		variance /= !control && judge->diff->may_drift ? 1 + (count - 1) * NEWS_IN_A_RUN
							       : count;
		observed += variance;
		unevenness += variance * variance / fmax((double)runs[measured] - 1, 1);
	}

	double margin = student_critical(false_alarm_rate, INFINITY) * sqrt(sampling);

	if (observed > 0) {
		/* With as many runs on each side, unequal variances matter little. */
		double freedom = (double)(runs[OLD] + runs[NEW] - 2);

		if (runs[OLD] != runs[NEW])
			freedom = fmin(freedom, observed * observed / unevenness);
		margin = fmax(margin, student_critical(false_alarm_rate, fmax(freedom, 1)) *
					      sqrt(observed));
	}
	if (judge->diff->may_drift)
		margin = hypot(margin, UNEVEN_PART_OF_DRIFT * log(scale[NEW]) * pooled);
	return (struct estimate){ after - before, margin };
}

static enum verdict decide(const struct judge *judge, const struct diff_row *row)
{
	double least = judge->options->least_effect;

	if (fabs(row->own_change) < least)
		return row->margin < fmax(WIDEST_MARGIN_OF_SAME, least) ? VERDICT_SAME
									: VERDICT_UNSURE;
	if (fabs(row->own_difference) <= row->own_margin)
		return VERDICT_UNSURE;
	/* What has only fallen behind the others, and costs no more, is not called slower. */
	if (row->own_change > 0)
		return row->change >= least ? VERDICT_SLOWER : VERDICT_UNSURE;
	return row->change <= -least ? VERDICT_FASTER : VERDICT_UNSURE;
}

static struct diff_row describe(const struct judge *judge, const struct costs *costs)
{
	struct diff_row row = { .image = "", .symbol = "" };

	for (int side = OLD; side < SIDES; side++) {
		row.cost[side] = mean(judge, costs, side);
		row.samples[side] = costs->samples[side];
		row.percent = fmax(row.percent, percent(costs->sum[side], judge->total.sum[side]));
	}
	row.change = percent(row.cost[NEW] - row.cost[OLD], row.cost[OLD]);
	return row;
}

static struct diff_row conclude(const struct judge *judge, const struct costs *costs,
				struct estimate own)
{
	struct diff_row row = describe(judge, costs);

	row.own_difference = own.difference;
	row.own_margin = own.margin;
	row.own_change = percent(own.difference, row.cost[OLD]);
	row.margin = percent(own.margin, row.cost[OLD]);
	row.verdict = decide(judge, &row);
	return row;
}

static struct diff_row judge_alone(const struct judge *judge, const struct costs *costs)
{
	return conclude(judge, costs, estimate(judge, costs, NULL, FALSE_ALARM_RATE));
}

static bool has_changed(const struct diff_row *row)
{
	return row->verdict == VERDICT_SLOWER || row->verdict == VERDICT_FASTER;
}

static const struct costs *take_subject(struct judge *judge, size_t function)
{
	costs_reset(judge, &judge->subject);
	costs_add(&judge->subject, &judge->matches->functions.items[function]);
	return &judge->subject;
}

static bool is_waiter(const struct judge *judge, size_t function, const struct costs *costs)
{
	return (double)judge->matches->functions.items[function].waiting_ns >
	       MOST_WAITING_OF_YARDSTICK * (costs->sum[OLD] + costs->sum[NEW]);
}

/* A function with enough samples to show the machine's speed. */
struct yardstick {
	size_t function;
	double log_ratio;
	double error; /* from sampling */
};

struct yardsticks {
	struct yardstick *items;
	size_t count;
	size_t capacity;
};

static void yardsticks_clear(struct yardsticks *yardsticks)
{
	vector_clear(yardsticks);
}

static int by_ratio(const void *a, const void *b)
{
	return COMPARE(((const struct yardstick *)a)->log_ratio,
		       ((const struct yardstick *)b)->log_ratio);
}

static void list_yardsticks(struct judge *judge, struct yardsticks *yardsticks)
{
	for (size_t i = 0; i < judge->matches->functions.count; i++) {
		const struct costs *it = take_subject(judge, i);

		if (MIN(it->samples[OLD], it->samples[NEW]) < WELL_MEASURED_SAMPLES ||
		    !it->sum[OLD] || !it->sum[NEW] || is_waiter(judge, i, it))
			continue;
		vector_push(yardsticks,
			    (struct yardstick){
				    i, log(mean(judge, it, NEW) / mean(judge, it, OLD)),
				    sqrt(it->sampling_variance[OLD] / pow(it->sum[OLD], 2) +
					 it->sampling_variance[NEW] / pow(it->sum[NEW], 2)) });
	}
	vector_sort(yardsticks, by_ratio);
}

/* Each function has one vote, whatever it costs, since the one that changed may hold most of the
 * time. The steady ones are a majority that moved as the median did. */
static void find_shift(struct judge *judge)
{
	scoped(yardsticks) yardsticks = { 0 };
	struct diff *diff = judge->diff;
	double least = log1p(judge->options->least_effect / 100);
	size_t steady = 0;
	size_t unmoved = 0;

	list_yardsticks(judge, &yardsticks);
	if (!yardsticks.count)
		return;

	double low = yardsticks.items[(yardsticks.count - 1) / 2].log_ratio;
	double high = yardsticks.items[yardsticks.count / 2].log_ratio;
	double median = fabs(low) < fabs(high) ? low : high;

	vector_for_each(yardstick, &yardsticks) {
		if (fabs(yardstick->log_ratio - median) > least + 2 * yardstick->error) {
			unmoved += fabs(yardstick->log_ratio) < least;
			continue;
		}
		judge->is_steady[yardstick->function] = true;
		costs_add(&judge->steady, &judge->matches->functions.items[yardstick->function]);
		steady++;
	}
	if (steady < 2 || steady * 2 <= yardsticks.count)
		return;

	struct diff_row shift = judge_alone(judge, &judge->steady);

	/* A machine that drifts leaves no good part of a program just as it was. */
	if (has_changed(&shift) && unmoved * 4 >= yardsticks.count)
		return;
	diff->shift = shift;
	diff->seems_shifted = fabs(shift.change) >= judge->options->least_effect;
	diff->has_shifted = has_changed(&shift);
	diff->steady_functions = steady;
}

static struct diff_row judge_function(struct judge *judge, size_t index)
{
	const struct costs *subject = take_subject(judge, index);
	const struct costs *control = judge->diff->steady_functions ? &judge->steady : NULL;
	double share = (subject->sum[OLD] / fmax(judge->total.sum[OLD], 1) +
			subject->sum[NEW] / fmax(judge->total.sum[NEW], 1)) /
		       2;

	/* With no sign of drift, the control would only lend a wait its sampling error. */
	if (is_waiter(judge, index, subject) && !judge->diff->seems_shifted)
		control = NULL;
	if (control && judge->is_steady[index]) {
		costs_subtract(judge, &judge->steady, subject, &judge->control);
		control = &judge->control;
	}

	struct diff_row row = conclude(judge, subject,
				       estimate(judge, subject, control, FALSE_ALARM_RATE * share));

	row.image = judge->matches->functions.items[index].image;
	row.symbol = judge->matches->functions.items[index].symbol;
	return row;
}

static struct diff_row judge_total(struct judge *judge)
{
	struct diff *diff = judge->diff;

	if (!diff->steady_functions)
		return judge_alone(judge, &judge->total);

	double ratio = diff->shift.cost[NEW] / diff->shift.cost[OLD];

	diff->is_drift = diff->has_shifted && diff->may_drift &&
			 fmax(ratio, 1 / ratio) <= 1 + judge->options->drift / 100;
	if (!diff->may_drift || (diff->has_shifted && !diff->is_drift))
		return judge_alone(judge, &judge->total);
	costs_subtract(judge, &judge->total, &judge->steady, &judge->subject);

	struct diff_row row =
		conclude(judge, &judge->total,
			 estimate(judge, &judge->subject, &judge->steady, FALSE_ALARM_RATE));

	if (row.verdict == VERDICT_SAME && fabs(row.change) >= judge->options->least_effect)
		row.verdict = VERDICT_UNSURE;
	return row;
}

static int by_interest(const void *left, const void *right)
{
	const struct diff_row *a = left;
	const struct diff_row *b = right;

	if (has_changed(a) != has_changed(b))
		return has_changed(a) ? -1 : 1;
	if (has_changed(a) && a->verdict != b->verdict)
		return COMPARE(a->verdict, b->verdict);
	if (has_changed(a) && fabs(a->own_difference) != fabs(b->own_difference))
		return COMPARE(fabs(b->own_difference), fabs(a->own_difference));
	if (a->percent != b->percent)
		return COMPARE(b->percent, a->percent);
	return strcmp(a->symbol, b->symbol) ?: strcmp(a->image, b->image);
}

static void sum_minor_rows(struct diff *diff, double threshold)
{
	struct diff_row *minor = &diff->minor;

	vector_for_each(row, &diff->rows) {
		if (has_changed(row) || row->percent >= threshold) {
			diff->verdicts[row->verdict]++;
			diff->major_rows++;
			continue;
		}
		minor->cost[OLD] += row->cost[OLD];
		minor->cost[NEW] += row->cost[NEW];
	}
	minor->change = percent(minor->cost[NEW] - minor->cost[OLD], minor->cost[OLD]);
}

void diff_judge(const struct matches *matches, const struct diff_options *options,
		struct diff *diff)
{
	scoped(judge) judge = { .matches = matches,
				.options = options,
				.diff = diff,
				.is_steady = xcalloc(matches->functions.count, sizeof(bool)) };

	costs_reset(&judge, &judge.total);
	costs_reset(&judge, &judge.steady);
	costs_reset(&judge, &judge.subject);
	for (size_t i = 0; i < matches->functions.count; i++)
		costs_add(&judge.total, &matches->functions.items[i]);
	find_shift(&judge);
	for (size_t i = 0; i < matches->functions.count; i++)
		vector_push(&diff->rows, judge_function(&judge, i));
	diff->total = judge_total(&judge);
	vector_sort(&diff->rows, by_interest);
	sum_minor_rows(diff, options->threshold);
}

/* How much time has no stack depends on the recorder's luck, so that counts only in the total. */
static const struct diff_row *find_slower(const struct diff *diff, double limit)
{
	vector_for_each(row, &diff->rows)
		if (row->verdict == VERDICT_SLOWER && row->own_change > limit &&
		    row->percent >= LEAST_FAILING_SHARE && strcmp(row->image, NO_STACK) != 0)
			return row;
	return NULL;
}

static bool others_make_up_for_it(const struct diff *diff)
{
	double net = 0;
	double margin = 0;

	vector_for_each(row, &diff->rows) {
		if (!has_changed(row))
			continue;
		net += row->own_difference;
		margin = hypot(margin, row->own_margin);
	}
	return diff->verdicts[VERDICT_FASTER] && net <= margin;
}

bool diff_has_only_moved(const struct diff *diff, double limit)
{
	return find_slower(diff, limit) && others_make_up_for_it(diff);
}

/* Cost that has only moved, as by renaming or inlining, is no regression. */
const struct diff_row *diff_regression(const struct diff *diff, double limit)
{
	const struct diff_row *slower = find_slower(diff, limit);

	if (slower && !others_make_up_for_it(diff))
		return slower;
	return diff->total.verdict == VERDICT_SLOWER && diff->total.own_change > limit
		       ? &diff->total
		       : NULL;
}
