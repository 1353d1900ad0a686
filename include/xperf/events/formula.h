/* Arithmetic on the counts of events, such as "100 * {branch-misses} / {branches}".
 *
 * A formula has numbers, events in braces, + - * /, the comparisons < <= > >= ==, min(A, B),
 * max(A, B), "A if CONDITION else B", and brackets. It knows nothing of CPUs, so its text may be
 * stored and evaluated on another machine. */
#pragma once

#include "xperf/base/error.h"

#define FORMULA_LONGEST 262144
#define FORMULA_DEEPEST 100
#define FORMULA_MOST_INPUTS 128

struct formula;

/* Errors say only what is wrong and where; the caller names the formula. */
struct error *formula_parse(const char *text, struct formula **formula);
void formula_free(struct formula *formula); /* accepts NULL */
DEFINE_OWNED(formula)

/* The texts between braces, each once, in order of appearance. One that a constant condition
 * rules out is not among them. */
size_t formula_input_count(const struct formula *formula);
const char *formula_input(const struct formula *formula, size_t index);

/* `inputs` has a value for each input, NAN if it is unknown. False if the result needs an unknown
 * value, divides by zero or overflows. */
bool formula_evaluate(const struct formula *formula, const double *inputs, double *value);
