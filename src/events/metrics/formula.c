#include "xperf/events/formula.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "xperf/base/string_list.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"

enum operation {
	NUMBER,
	INPUT,
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE,
	LESS,
	LESS_OR_EQUAL,
	GREATER,
	GREATER_OR_EQUAL,
	EQUAL,
	MINIMUM,
	MAXIMUM,
	CHOOSE
};

/* Operands come before the nodes that use them, so one pass evaluates a formula of any length
 * without recursion. The last node is the result. */
struct node {
	enum operation operation;
	size_t left; /* for INPUT, the input's index */
	size_t right;
	size_t condition;
	double number;
};

struct formula {
	VECTOR(struct node) nodes;
	struct string_list inputs;
};

struct parser {
	const char *text;
	const char *next;
	unsigned depth;
	struct formula *formula;
};

enum level {
	LEVEL_COMPARISON,
	LEVEL_SUM,
	LEVEL_PRODUCT,
	LEVEL_OPERAND
};

/* A symbol comes before any that it begins with. */
static const struct binary_operator {
	const char *symbol;
	enum level level;
	enum operation operation;
} operators[] = {
	{ "<=", LEVEL_COMPARISON, LESS_OR_EQUAL },
	{ ">=", LEVEL_COMPARISON, GREATER_OR_EQUAL },
	{ "==", LEVEL_COMPARISON, EQUAL },
	{ "<", LEVEL_COMPARISON, LESS },
	{ ">", LEVEL_COMPARISON, GREATER },
	{ "+", LEVEL_SUM, ADD },
	{ "-", LEVEL_SUM, SUBTRACT },
	{ "*", LEVEL_PRODUCT, MULTIPLY },
	{ "/", LEVEL_PRODUCT, DIVIDE },
};

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Spaces may stand inside a symbol, because Intel's files write "> =". */
static bool accept_symbol(struct parser *parser, const char *symbol)
{
	const char *next = parser->next;

	for (; *symbol; symbol++) {
		next = skip_space(next);
		if (*next++ != *symbol)
			return false;
	}
	parser->next = next;
	return true;
}

static bool accept_word(struct parser *parser, const char *word)
{
	const char *next = skip_space(parser->next);
	size_t length = strlen(word);

	if (strncasecmp(next, word, length) != 0 || isalnum((unsigned char)next[length]) ||
	    next[length] == '_')
		return false;
	parser->next = next + length;
	return true;
}

static struct error *expected(const struct parser *parser, const char *what)
{
	const char *next = skip_space(parser->next);

	if (!*next)
		return error_new("%s is missing at the end", what);
	return error_new("%s is missing before '%.24s', at character %zu", what, next,
			 (size_t)(next - parser->text) + 1);
}

static size_t last_node(const struct parser *parser)
{
	return parser->formula->nodes.count - 1;
}

static void add_operation(struct parser *parser, enum operation operation, size_t left)
{
	vector_push(&parser->formula->nodes,
		    { .operation = operation, .left = left, .right = last_node(parser) });
}

static size_t input_index(struct string_list *inputs, const char *name)
{
	for (size_t i = 0; i < inputs->count; i++)
		if (strcasecmp(inputs->items[i], name) == 0)
			return i;
	string_list_add(inputs, "%s", name);
	return inputs->count - 1;
}

static struct error *parse_input(struct parser *parser)
{
	size_t length = strcspn(parser->next, "{}");
	autofree char *name = xstrndup(parser->next, length);

	text_trim(name);
	if (!*name)
		return expected(parser, "an event");
	parser->next += length;
	if (!accept_symbol(parser, "}"))
		return expected(parser, "'}'");

	size_t index = input_index(&parser->formula->inputs, name);

	if (index >= FORMULA_MOST_INPUTS)
		return error_new("it has more than %d events", FORMULA_MOST_INPUTS);
	vector_push(&parser->formula->nodes, { .operation = INPUT, .left = index });
	return NULL;
}

static struct error *parse_number(struct parser *parser)
{
	const char *start = skip_space(parser->next);
	char *end;

	if (*start == '#')
		return error_new("it needs the constant %.*s, which xperf does not know",
				 (int)MIN(strcspn(start + 1, " )"), 64), start + 1);
	if (!isdigit((unsigned char)start[*start == '.']))
		return error_set_remedy(expected(parser, "a number or an event"),
					"write events in braces, as in {instructions}/{cycles}");

	double number = strtod(start, &end);

	if (!isfinite(number))
		return error_new("the number '%.24s' is too large", start);
	parser->next = end;
	vector_push(&parser->formula->nodes, { .operation = NUMBER, .number = number });
	return NULL;
}

/* NOLINTBEGIN(misc-no-recursion): parse_expression() bounds the depth. */
static struct error *parse_expression(struct parser *parser);

static struct error *parse_bracketed(struct parser *parser)
{
	TRY(parse_expression(parser));
	return accept_symbol(parser, ")") ? NULL : expected(parser, "')'");
}

static struct error *parse_call(struct parser *parser, enum operation operation)
{
	if (!accept_symbol(parser, "("))
		return expected(parser, "'('");
	TRY(parse_expression(parser));

	size_t left = last_node(parser);

	if (!accept_symbol(parser, ","))
		return expected(parser, "','");
	TRY(parse_bracketed(parser));
	add_operation(parser, operation, left);
	return NULL;
}

static struct error *parse_unsigned_operand(struct parser *parser)
{
	if (accept_symbol(parser, "{"))
		return parse_input(parser);
	if (accept_symbol(parser, "("))
		return parse_bracketed(parser);
	if (accept_word(parser, "min"))
		return parse_call(parser, MINIMUM);
	return accept_word(parser, "max") ? parse_call(parser, MAXIMUM) : parse_number(parser);
}

static struct error *parse_operand(struct parser *parser)
{
	if (!accept_symbol(parser, "-"))
		return parse_unsigned_operand(parser);
	vector_push(&parser->formula->nodes, { .operation = NUMBER });

	size_t zero = last_node(parser);

	TRY(parse_unsigned_operand(parser));
	add_operation(parser, SUBTRACT, zero);
	return NULL;
}

static const struct binary_operator *accept_operator(struct parser *parser, enum level level)
{
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
		if (operators[i].level == level && accept_symbol(parser, operators[i].symbol))
			return &operators[i];
	return NULL;
}

static struct error *parse_level(struct parser *parser, enum level level)
{
	if (level == LEVEL_OPERAND)
		return parse_operand(parser);
	TRY(parse_level(parser, level + 1));
	for (const struct binary_operator *found; (found = accept_operator(parser, level));) {
		size_t left = last_node(parser);

		TRY(parse_level(parser, level + 1));
		add_operation(parser, found->operation, left);
	}
	return NULL;
}

static struct error *parse_expression(struct parser *parser)
{
	if (++parser->depth > FORMULA_DEEPEST)
		return error_new("it is nested more than %d deep", FORMULA_DEEPEST);
	TRY(parse_level(parser, LEVEL_COMPARISON));
	if (accept_word(parser, "if")) {
		size_t chosen = last_node(parser);

		TRY(parse_level(parser, LEVEL_COMPARISON));

		size_t condition = last_node(parser);

		if (!accept_word(parser, "else"))
			return expected(parser, "'else'");
		TRY(parse_expression(parser));
		add_operation(parser, CHOOSE, chosen);
		vector_last(&parser->formula->nodes)->condition = condition;
	}
	parser->depth--;
	return NULL;
}

/* NOLINTEND(misc-no-recursion) */

static double apply(enum operation operation, double left, double right)
{
	if (isnan(left) || isnan(right))
		return NAN;
	switch (operation) {
	case ADD:
		return left + right;
	case SUBTRACT:
		return left - right;
	case MULTIPLY:
		return left * right;
	case DIVIDE:
		return right != 0 ? left / right : NAN;
	case LESS:
		return left < right;
	case LESS_OR_EQUAL:
		return left <= right;
	case GREATER:
		return left > right;
	case GREATER_OR_EQUAL:
		return left >= right;
	case EQUAL:
		return left == right;
	case MINIMUM:
		return MIN(left, right);
	default:
		return MAX(left, right);
	}
}

/* The value of every node, NAN where it has none. With no `inputs`, only constants have one. */
static double *evaluate_nodes(const struct formula *formula, const double *inputs)
{
	double *values = xcalloc(formula->nodes.count, sizeof(*values));

	for (size_t i = 0; i < formula->nodes.count; i++) {
		const struct node *node = &formula->nodes.items[i];
		double value = NAN;

		if (node->operation == NUMBER)
			value = node->number;
		else if (node->operation == INPUT)
			value = inputs ? inputs[node->left] : NAN;
		else if (node->operation != CHOOSE)
			value = apply(node->operation, values[node->left], values[node->right]);
		else if (!isnan(values[node->condition]))
			value = values[values[node->condition] != 0 ? node->left : node->right];
		values[i] = isfinite(value) ? value : NAN;
	}
	return values;
}

/* An event in a branch that is never taken would waste a counter, or need privileges. */
static void drop_unused_inputs(struct formula *formula)
{
	autofree double *constants = evaluate_nodes(formula, NULL);
	autofree bool *used = xcalloc(formula->nodes.count, sizeof(*used));
	struct string_list kept = { 0 };

	used[formula->nodes.count - 1] = true;
	for (size_t i = formula->nodes.count; i--;) {
		const struct node *node = &formula->nodes.items[i];

		if (!used[i] || node->operation == NUMBER || node->operation == INPUT)
			continue;

		double condition = node->operation == CHOOSE ? constants[node->condition] : NAN;

		if (node->operation == CHOOSE)
			used[node->condition] = true;
		used[node->left] = isnan(condition) || condition != 0;
		used[node->right] = isnan(condition) || condition == 0;
	}
	for (size_t i = 0; i < formula->nodes.count; i++) {
		struct node *node = &formula->nodes.items[i];

		if (node->operation == INPUT && used[i])
			node->left = input_index(&kept, formula->inputs.items[node->left]);
		else if (node->operation == INPUT)
			*node = (struct node){ .operation = NUMBER, .number = NAN };
	}
	string_list_clear(&formula->inputs);
	formula->inputs = kept;
}

struct error *formula_parse(const char *text, struct formula **formula)
{
	owned(formula) made = xcalloc(1, sizeof(*made));
	struct parser parser = { .text = text, .next = text, .formula = made };

	if (strlen(text) > FORMULA_LONGEST)
		return error_new("it is longer than %d characters", FORMULA_LONGEST);
	TRY(parse_expression(&parser));
	if (*skip_space(parser.next))
		return expected(&parser, "an operator");
	drop_unused_inputs(made);
	*formula = take(made);
	return NULL;
}

void formula_free(struct formula *formula)
{
	if (!formula)
		return;
	vector_clear(&formula->nodes);
	string_list_clear(&formula->inputs);
	free(formula);
}

size_t formula_input_count(const struct formula *formula)
{
	return formula->inputs.count;
}

const char *formula_input(const struct formula *formula, size_t index)
{
	return formula->inputs.items[index];
}

bool formula_evaluate(const struct formula *formula, const double *inputs, double *value)
{
	autofree double *values = evaluate_nodes(formula, inputs);

	*value = values[formula->nodes.count - 1];
	return !isnan(*value);
}
