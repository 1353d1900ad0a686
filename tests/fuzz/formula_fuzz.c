/* The formulas of metrics, parsed and evaluated. */
#include <math.h>

#include "fuzz/fuzz.h"
#include "xperf/events/formula.h"

void fuzz_seeds(void)
{
	fuzz_seed_text("{page-faults}/{cpu-clock}*1e6");
	fuzz_seed_text("100 * max(1 - ({a} + -{b}) / min({c}, .5), 0)");
	fuzz_seed_text("({a} / 2 if 0 else {b}) if {c} > = 3 else {a} == #constant");
}

void fuzz_one(struct cursor input)
{
	autofree char *text = fuzz_text(input);
	owned(formula) formula = NULL;
	double inputs[FORMULA_MOST_INPUTS];
	double value;

	if (!fuzz_succeeds(formula_parse(text, &formula)))
		return;
	fuzz_require(formula_input_count(formula) <= FORMULA_MOST_INPUTS);
	for (size_t i = 0; i < formula_input_count(formula); i++) {
		fuzz_require(*formula_input(formula, i));
		inputs[i] = (double)(i % 5);
	}
	fuzz_require(!formula_evaluate(formula, inputs, &value) || isfinite(value));
}
