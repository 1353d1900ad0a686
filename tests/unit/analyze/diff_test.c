/* Comparisons of made-up profiles, whose truth is known. */
#include <math.h>

#include "../../../src/analyze/diff/student.h"
#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/analyze/diff/verdicts.h"
#include "xperf/base/json.h"
#include "xperf/base/text.h"
#include "xperf/present/text/diff.h"

#define CLOCK                                              \
	((struct profile_event){ .name = "cpu-clock",      \
				 .period = 250000,         \
				 .unit = UNIT_NANOSECONDS, \
				 .kind = EVENT_CPU_TIMER })
#define FAULTS \
	((struct profile_event){ .name = "page-faults", .type = 1, .config = 2, .period = 1 })

struct pair {
	struct sketch sides[SIDES];
	struct diff_options options;
	struct diff diff;
	struct string_list notes;
	struct buffer text;
};

static struct pair pair_begin(void)
{
	return (struct pair){ .sides = { sketch_begin(), sketch_begin() },
			      .options = { DEFAULT_LEAST_EFFECT, DEFAULT_DRIFT, 1 } };
}

static void pair_clear(struct pair *pair)
{
	sketch_clear(&pair->sides[OLD]);
	sketch_clear(&pair->sides[NEW]);
	diff_clear(&pair->diff);
	string_list_clear(&pair->notes);
	buffer_clear(&pair->text);
}

static void begin_run(struct sketch *sketch, struct profile_event event)
{
	if (sketch->profile->description.events.count)
		sketch_run(sketch);
	sketch_event(sketch, event);
}

/* `costs` is words such as "main=100". */
static void add_runs(struct sketch *sketch, struct profile_event event, int runs, const char *costs)
{
	scoped(string_list) words = { 0 };

	text_split(costs, ' ', &words);
	for (int run = 0; run < runs; run++) {
		begin_run(sketch, event);
		vector_for_each(word, &words) {
			autofree char *stack = xstrndup(*word, strcspn(*word, "="));

			sketch_samples(sketch, stack, strtoull(strchr(*word, '=') + 1, NULL, 10));
		}
	}
}

static struct error *compare(struct pair *pair)
{
	const struct file_search search = { 0 };
	owned(analysis) older = analysis_new(pair->sides[OLD].profile, &search, &pair->notes);
	owned(analysis) newer = analysis_new(pair->sides[NEW].profile, &search, &pair->notes);
	struct analysis *const analyses[SIDES] = { older, newer };

	return query_diff(analyses, &pair->sides[OLD].selection,
			  &(struct query_options){ .demangle = DEMANGLE_NORMAL }, &pair->options,
			  &pair->diff);
}

/* Such as "+slow -quick". */
static const char *changes(struct pair *pair)
{
	pair->text.size = 0;
	vector_for_each(row, &pair->diff.rows)
		if (row->verdict == VERDICT_SLOWER || row->verdict == VERDICT_FASTER)
			buffer_printf(&pair->text, "%s%c%s", pair->text.size ? " " : "",
				      row->verdict == VERDICT_SLOWER ? '+' : '-', row->symbol);
	return buffer_text(&pair->text);
}

static bool has_note(const struct pair *pair, const char *part)
{
	vector_for_each(note, &pair->notes)
		if (strstr(*note, part))
			return true;
	return false;
}

static void critical_values_are_those_of_the_tables(void **state)
{
	static const double cases[][3] = { { 0.05, 1, 12.706 },	 { 0.05, 2, 4.303 },
					   { 0.01, 5, 4.032 },	 { 0.001, 8, 5.041 },
					   { 0.05, 120, 1.980 }, { 0.05, INFINITY, 1.960 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_true(fabs(student_critical(cases[i][0], cases[i][1]) - cases[i][2]) < 0.001);
}

static void verdicts_follow_absolute_costs(void **state)
{
	static const char split[] = "a=5000 b=3000 c=2000";
	static const struct {
		const char *name;
		const char *costs[SIDES];
		const char *changes;
		enum verdict total;
		bool fails; /* above 10% */
	} cases[] = {
		{ "nothing", { split, split }, "", VERDICT_SAME, false },
		{ "half of all", { split, "a=6500 b=3000 c=2000" }, "+a", VERDICT_SLOWER, true },
		{ "a fifth", { split, "a=5000 b=3000 c=2600" }, "+c", VERDICT_SLOWER, true },
		{ "under the limit", { split, "a=5400 b=3000 c=2000" }, "+a", VERDICT_SAME, false },
		{ "under the least effect",
		  { split, "a=5200 b=3000 c=2000" },
		  "",
		  VERDICT_SAME,
		  false },
		{ "two of three",
		  { split, "a=3500 b=2100 c=2000" },
		  "-a -b",
		  VERDICT_FASTER,
		  false },
		{ "drift", { split, "a=6500 b=3900 c=2600" }, "", VERDICT_UNSURE, false },
		{ "drift and more", { split, "a=6000 b=4680 c=2400" }, "+b", VERDICT_SLOWER, true },
		{ "too much for drift",
		  { split, "a=10000 b=6000 c=4000" },
		  "",
		  VERDICT_SLOWER,
		  true },
		{ "one hot function", { "a=5000", "a=6500" }, "+a", VERDICT_SLOWER, true },
		{ "new", { split, "a=5000 b=3000 c=2000 d=300" }, "+d", VERDICT_SAME, true },
		{ "new but tiny",
		  { split, "a=5000 b=3000 c=2000 d=50" },
		  "+d",
		  VERDICT_SAME,
		  false },
		{ "too few samples",
		  { split, "a=5000 b=3000 c=2000 d=2" },
		  "",
		  VERDICT_SAME,
		  false },
		{ "renamed", { split, "a=5000 b=3000 d=2000" }, "+d -c", VERDICT_SAME, false },
		{ "inlined",
		  { "a=5000 b=3000 c=2000 d=9", "a=5000 b=3000 d=2030" },
		  "+d -c",
		  VERDICT_SAME,
		  false },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped(pair) pair = pair_begin();

		add_runs(&pair.sides[OLD], CLOCK, 5, cases[i].costs[OLD]);
		add_runs(&pair.sides[NEW], CLOCK, 7, cases[i].costs[NEW]);
		assert_ok(compare(&pair));
		if (strcmp(changes(&pair), cases[i].changes) != 0 ||
		    pair.diff.total.verdict != cases[i].total ||
		    !diff_regression(&pair.diff, 10) == cases[i].fails)
			fail_msg("%s: '%s', total %d", cases[i].name, changes(&pair),
				 pair.diff.total.verdict);
	}
}

static void a_shift_fails_where_the_machine_cannot_be_blamed(void **state)
{
	(void)state;
	for (int steady = 0; steady < 2; steady++) {
		scoped(pair) pair = pair_begin();

		add_runs(&pair.sides[OLD], steady ? CLOCK : FAULTS, 5, "a=5000 b=3000 c=2000");
		add_runs(&pair.sides[NEW], steady ? CLOCK : FAULTS, 5, "a=6500 b=3900 c=2600");
		pair.options.drift = steady ? 0 : DEFAULT_DRIFT;
		assert_ok(compare(&pair));
		assert_true(pair.diff.has_shifted && fabs(pair.diff.shift.change - 30) < 1e-6);
		assert_string_equal(changes(&pair), "");
		assert_ptr_equal(diff_regression(&pair.diff, 25), &pair.diff.total);
		assert_null(diff_regression(&pair.diff, 35));
	}
}

static void the_spread_between_runs_outranks_the_number_of_samples(void **state)
{
	scoped(pair) pair = pair_begin();

	(void)state;
	add_runs(&pair.sides[OLD], CLOCK, 3, "a=50000 b=30000 moody=10000");
	add_runs(&pair.sides[OLD], CLOCK, 2, "a=50000 b=30000 moody=30000");
	add_runs(&pair.sides[NEW], CLOCK, 2, "a=50000 b=30000 moody=10000");
	add_runs(&pair.sides[NEW], CLOCK, 3, "a=50000 b=30000 moody=30000");
	assert_ok(compare(&pair));
	assert_string_equal(pair.diff.rows.items[2].symbol, "moody");
	assert_int_equal(pair.diff.rows.items[2].verdict, VERDICT_UNSURE);
	assert_false(has_note(&pair, "sampling error"));
}

static double normal(uint64_t *seed)
{
	double sum = -6;

	for (int i = 0; i < 12; i++)
		sum += ldexp((double)random_next(seed), -64);
	return sum;
}

/* The machine's speed differs between sessions and between runs, and each function has noise of its
 * own besides that of sampling. Function N costs 1/N of the first. */
static void add_noisy_runs(struct sketch *sketch, int functions, int slowed, double drift,
			   uint64_t *seed)
{
	double speed = 1 + drift * ldexp((double)random_next(seed), -64);

	for (int run = 0; run < 5; run++) {
		double now = speed * exp(0.08 * normal(seed));

		begin_run(sketch, CLOCK);
		for (int i = 1; i <= functions; i++) {
			autofree char *name = xasprintf("f%d", i);
			double cost = 3000.0 / i * now * (i == slowed ? 1.3 : 1) *
				      exp(0.02 * normal(seed));

			sketch_samples(sketch, name,
				       (uint64_t)fmax(cost + sqrt(cost) * normal(seed), 1));
		}
	}
}

static void noise_rarely_misleads(void **state)
{
	static const struct {
		int functions;
		int slowed;
		double drift;
		const char *changes;
		int most_wrong; /* of 200 */
	} cases[] = {
		{ 1, 0, 0.1, "", 6 },	  { 3, 0, 0.33, "", 6 },    { 100, 0, 0.33, "", 6 },
		{ 3, 1, 0.1, "+f1", 10 }, { 3, 3, 0.1, "+f3", 10 }, { 100, 2, 0.1, "+f2", 10 },
	};
	uint64_t seed = 1;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int wrong = 0;

		for (int trial = 0; trial < 200; trial++) {
			scoped(pair) pair = pair_begin();

			add_noisy_runs(&pair.sides[OLD], cases[i].functions, 0, cases[i].drift,
				       &seed);
			add_noisy_runs(&pair.sides[NEW], cases[i].functions, cases[i].slowed,
				       cases[i].drift, &seed);
			assert_ok(compare(&pair));
			wrong += strcmp(changes(&pair), cases[i].changes) != 0 ||
				 !diff_regression(&pair.diff, 5) != !cases[i].slowed;
		}
		if (wrong > cases[i].most_wrong)
			fail_msg("case %zu: %d of 200 are wrong", i, wrong);
	}
}

static void functions_are_matched_across_rebuilds(void **state)
{
	static const struct {
		const char *costs[SIDES];
		const char *rows;
	} cases[] = {
		{ { "/a/app!f=9", "/b/app!f=9" }, "app!f " },
		{ { "/libz.so.1.2!f=9", "/libz.so.1.3!f=9" }, "libz.so.1.3!f " },
		{ { "/libc-2.31.so!?=9", "/libc.so.6!?=9" }, "libc.so.6![unnamed in libc.so.6] " },
		{ { "main=9 /libold.so!f=5", "main=9 /libnew.so!f=5" }, "app!main libnew.so!f " },
		{ { "/x.so!f=9 /y.so!f=5", "/x.so!f=9 /y.so!f=5" }, "x.so!f y.so!f " },
		{ { "f.constprop.0=4 f.cold=5", "f.isra.1.part.0=9" }, "app!f " },
		{ { "_Z1fi.llvm.123=9", "_Z1fi=9" }, "app!f(int) " },
		{ { "main.part=9 f._omp_fn.0=5", "main.part=9 f._omp_fn.0=5" },
		  "app!main.part app!f [OpenMP region 0] " },
		{ { "@x=4 @y=5", "@y=9" }, "app![unnamed in app] " },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped(pair) pair = pair_begin();

		pair.sides[NEW].build++;
		for (int side = OLD; side < SIDES; side++)
			add_runs(&pair.sides[side], CLOCK, 1, cases[i].costs[side]);
		assert_ok(compare(&pair));
		vector_for_each(row, &pair.diff.rows) {
			buffer_printf(&pair.text, "%s!%s ", row->image, row->symbol);
			assert_true(row->change == 0);
		}
		assert_string_equal(buffer_text(&pair.text), cases[i].rows);
		assert_true(has_note(&pair, "only sampling error is known"));
	}
}

static void unnamed_code_goes_by_its_address_within_one_build(void **state)
{
	scoped(pair) pair = pair_begin();

	(void)state;
	pair.sides[OLD].build = pair.sides[NEW].build = 1;
	pair.sides[NEW].application = "/bin/moved";
	add_runs(&pair.sides[OLD], CLOCK, 2, "@x=4000 @y=5000");
	add_runs(&pair.sides[NEW], CLOCK, 2, "@x=4000 @y=7000");
	assert_ok(compare(&pair));
	assert_int_equal(pair.diff.rows.count, 2);
	assert_contains(changes(&pair), "+moved+0x");
}

static void ranks_add_up_to_one_run(void **state)
{
	scoped(pair) pair = pair_begin();
	struct description *job = &pair.sides[NEW].profile->description;

	(void)state;
	add_runs(&pair.sides[OLD], CLOCK, 2, "a=300");
	add_runs(&pair.sides[NEW], CLOCK, 6, "a=100");
	for (size_t rank = 0; rank < 3; rank++)
		job->runs.items[2 * rank].recording = job->runs.items[2 * rank + 1].recording =
			description_add_recording(
				job, &(struct recording){ .job = "job-1", .rank = rank });
	assert_ok(compare(&pair));
	assert_int_equal(pair.diff.runs[NEW], 2);
	assert_true(pair.diff.total.change == 0);
}

static void events_must_measure_the_same(void **state)
{
	const struct {
		struct profile_event event;
		const char *refusal;
	} cases[] = {
		{ { .name = "task-clock",
		    .period = 500000,
		    .unit = UNIT_NANOSECONDS,
		    .kind = EVENT_CPU_TIMER },
		  NULL },
		{ FAULTS, "the old one has cpu-clock, and the new one page-faults" },
		{ { .name = "cycles", .period = 1, .is_cycles = true }, "and the new one cycles" },
		{ { .name = "cpu-clock",
		    .period = 1,
		    .unit = UNIT_NANOSECONDS,
		    .kind = EVENT_CPU_TIMER,
		    .exclude_kernel = true },
		  "the new one in user code only" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped(pair) pair = pair_begin();

		add_runs(&pair.sides[OLD], CLOCK, 1, "a=100");
		add_runs(&pair.sides[NEW], cases[i].event, 1, "a=50");
		if (cases[i].refusal) {
			assert_fails(compare(&pair), cases[i].refusal);
		} else {
			assert_ok(compare(&pair));
			assert_true(pair.diff.total.change == 0);
		}
	}
}

static char *rendered(const struct pair *pair, void (*render)(FILE *, const struct diff_report *))
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	render(out, &(struct diff_report){
			    &pair->diff, { "previous", "current" }, &pair->notes, false });
	fclose(out);
	return text;
}

static void each_format_gives_the_answer(void **state)
{
	scoped(pair) pair = pair_begin();

	(void)state;
	add_runs(&pair.sides[OLD], CLOCK, 5, "a=5000 b=3000 c=2000 gone=400 tiny=4");
	add_runs(&pair.sides[NEW], CLOCK, 5, "a=7800 b=3600 c=2400 x\t\033y=240 tiny=4");
	assert_ok(compare(&pair));

	autofree char *text = rendered(&pair, render_diff_text);
	autofree char *tsv = rendered(&pair, render_diff_tsv);
	autofree char *json = rendered(&pair, render_diff_json);

	assert_true(text_starts_with(text, "Total:     slower, +35.0%: 2601.0 ms -> 3511.0 ms"));
	assert_contains(text, "\nAll alike: +20.0% (margin 2.2%); the machine may have drifted\n");
	assert_contains(text,
			"\nslower   1250.0 ms  1950.0 ms   +56.0%   +30.0%    6.3%  app    a\n");
	assert_contains(text, "new          app    x\\x09\\x1by\n");
	assert_contains(text, "(1 more, under the threshold)\n");
	assert_contains(tsv, "image\tsymbol\told\tnew\tchange\tverdict\t");
	assert_contains(tsv, "\napp\ta\t1250000000\t1950000000\t56.00\tslower\t30.00\t");
	assert_contains(tsv, "\napp\tx\\t\\x1by\t0\t60000000\tinf\tslower\t");

	owned(json_object) document = json_parse(json, strlen(json));
	struct json_object *newcomer = json_item(json_member(document, "rows"), 1);

	assert_string_equal(json_get_text(newcomer, "symbol"), "x\t\033y");
	assert_null(json_member(newcomer, "change"));
	assert_true(json_get_bool(json_member(document, "shift"), "may_be_drift"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(critical_values_are_those_of_the_tables),
		cmocka_unit_test(verdicts_follow_absolute_costs),
		cmocka_unit_test(a_shift_fails_where_the_machine_cannot_be_blamed),
		cmocka_unit_test(the_spread_between_runs_outranks_the_number_of_samples),
		cmocka_unit_test(noise_rarely_misleads),
		cmocka_unit_test(functions_are_matched_across_rebuilds),
		cmocka_unit_test(unnamed_code_goes_by_its_address_within_one_build),
		cmocka_unit_test(ranks_add_up_to_one_run),
		cmocka_unit_test(events_must_measure_the_same),
		cmocka_unit_test(each_format_gives_the_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
