/* A ratio's value and its margin of error. The page has the same arithmetic in its ratios.js. */
#include <float.h>
#include <math.h>

#include "xperf/analyze/metrics/ratios.h"

#define STANDARD_ERRORS 2

/* An input's weight, and how far below and above that the truth may be. */
struct range {
	double weight;
	double below;
	double above;
};

/* Each occurrence is taken to be sampled with a chance of one in the period, so a period of 1 is
 * exact, and no samples at all may hide up to three periods. */
static struct range input_range(const struct ratio *ratio, size_t input,
				const struct figure *figures)
{
	struct range range = { 0 };
	double variance = 0;

	vector_for_each(term, &ratio->terms) {
		if (term->input != input)
			continue;

		const struct figure *figure = &figures[term->column];
		double weight = (double)figure->weight;
		/* A frequency starts at tiny periods. Many such samples must not pass for evidence
		 * when one heavy sample among them has most of the weight. */
		double period =
			fmax(fmax(weight / fmax((double)figure->samples, 1), term->period), 1);

		range.weight += term->scale * weight;
		range.above += term->scale * (period - 1 + term->missed);
		variance += term->scale * term->scale * (weight + period) * (period - 1);
	}
	range.below = fmin(STANDARD_ERRORS * sqrt(variance), range.weight);
	range.above += STANDARD_ERRORS * sqrt(variance);
	return range;
}

/* Infinite if the formula has no value there. */
static double shift_at(const struct formula *formula, double *inputs, size_t input, double weight,
		       double value)
{
	double kept = inputs[input];
	double shifted;

	inputs[input] = weight;

	bool has_value = formula_evaluate(formula, inputs, &shifted);

	inputs[input] = kept;
	return has_value ? fabs(shifted - value) : INFINITY;
}

struct estimate ratio_estimate(const struct ratio *ratio, const struct figure *figures)
{
	const struct formula *formula = ratio->metric->formula;
	size_t count = formula_input_count(formula);
	struct range ranges[FORMULA_MOST_INPUTS];
	double inputs[FORMULA_MOST_INPUTS] = { 0 };
	struct estimate estimate = { 0 };

	for (size_t i = 0; i < count; i++) {
		ranges[i] = input_range(ratio, i, figures);
		inputs[i] = ranges[i].weight;
	}
	if (!formula_evaluate(formula, inputs, &estimate.value))
		return (struct estimate){ NAN, NAN };
	for (size_t i = 0; i < count; i++) {
		double down =
			shift_at(formula, inputs, i, inputs[i] - ranges[i].below, estimate.value);
		double up =
			shift_at(formula, inputs, i, inputs[i] + ranges[i].above, estimate.value);

		estimate.margin = hypot(estimate.margin, fmax(down, up));
	}
	return estimate;
}

static bool is_sure(struct estimate estimate, double tolerance)
{
	return estimate.margin <= fmax(RATIO_WIDEST_MARGIN * fabs(estimate.value), tolerance);
}

double ratio_value(const struct ratio *ratio, const struct figure *figures)
{
	struct estimate estimate = ratio_estimate(ratio, figures);

	return is_sure(estimate, ratio->tolerance) ? estimate.value : NAN;
}

void ratio_set_overall(struct ratio *ratio, const struct figure *totals)
{
	ratio->overall = ratio_estimate(ratio, totals);
	ratio->tolerance = ratio->least_tolerance;
	if (is_sure(ratio->overall, ratio->tolerance))
		ratio->tolerance =
			fmax(ratio->tolerance, RATIO_TOLERATED_SHARE * fabs(ratio->overall.value));
	else
		ratio->overall = (struct estimate){ NAN, NAN };
}

int ratio_decimals(double value, int digits)
{
	if (!isfinite(value) || value == 0)
		return 0;

	/* 0.9999 is shown as 1.00. */
	double rounded_up = fabs(value) / (1 - 0.5 * pow(10, -digits));
	int decimals = digits - 1 - (int)floor(log10(fmin(rounded_up, DBL_MAX)));

	return MAX(decimals, 0);
}
