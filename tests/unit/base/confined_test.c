#include "xperf/base/confined.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/specimen.h"

static void paths_stay_under_the_root(void **state)
{
	static const char *const cases[][2] = {
		{ "", "/" },
		{ "/", "/" },
		{ "..", "/" },
		{ "a", "/a" },
		{ "/a//b/", "/a/b" },
		{ "a/./b/../c", "/a/c" },
		{ "../../etc/x", "/etc/x" },
		{ "/a/../../../b", "/b" },
		{ "/a/b/..", "/a" },
		{ ".../..a/a../.b", "/.../..a/a../.b" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *confined = path_confine(cases[i][0]);

		assert_string_equal(confined, cases[i][1]);
	}
}

static struct confined *fresh_tree(const char *preparation)
{
	struct confined *tree = NULL;

	specimen_run("rm -rf in out && mkdir -p in/tree out && echo kept >out/file && %s",
		     preparation);
	assert_ok(confined_open("in/tree", &tree));
	return tree;
}

static struct error *write_text(const struct confined *tree, const char *path)
{
	FILE *out;

	TRY(confined_create(tree, path, &out));
	fputs("new\n", out);
	fclose(out);
	return NULL;
}

static void assert_output(const char *command, const char *expected)
{
	autofree char *output = specimen_output("%s", command);

	assert_string_equal(output, expected);
}

static void assert_nothing_escaped(void)
{
	assert_output("ls -A in out; cat out/file", "in:\ntree\n\nout:\nfile\nkept\n");
}

static void links_in_the_tree_are_not_written_through(void **state)
{
	owned(confined) tree = fresh_tree("cd in/tree && ln -s ../../out directory && "
					  "ln -s ../../out/file soft && ln ../../out/file hard && "
					  "ln -s ../../out/absent dangling && mkfifo fifo");

	(void)state;
	assert_fails(write_text(tree, "directory/file"), "a symbolic link or a file is where");
	assert_fails(write_text(tree, "directory/deeper/file"), "in/tree/directory/deeper/file");
	assert_fails(write_text(tree, ".."), "cannot write in/tree/");
	assert_ok(write_text(tree, "soft"));
	assert_ok(write_text(tree, "hard"));
	assert_ok(write_text(tree, "dangling"));
	assert_ok(write_text(tree, "fifo"));
	assert_ok(write_text(tree, "../../out/file"));
	assert_output("cd in/tree && cat soft hard dangling fifo out/file",
		      "new\nnew\nnew\nnew\nnew\n");
	assert_nothing_escaped();
}

static void no_name_leads_outside(void **state)
{
	static const char *const steps[] = { "..", "..", ".", "", "out", "file", "up", "tree" };
	owned(confined) tree = fresh_tree("ln -s ../.. in/tree/up");
	uint64_t seed = 1;
	size_t written = 0;

	(void)state;
	for (int round = 0; round < 500; round++) {
		scoped(buffer) path = { 0 };

		for (uint64_t left = random_next(&seed) % 6; left; left--)
			buffer_printf(&path, "%s/", steps[random_next(&seed) % ARRAY_SIZE(steps)]);
		buffer_printf(&path, "file");

		owned(error) err = round % 4 ? write_text(tree, buffer_text(&path))
					     : confined_remove(tree, buffer_text(&path));

		written += round % 4 && !err;
	}
	assert_true(written > 100);
	assert_nothing_escaped();
}

static void a_copy_keeps_its_time_but_no_privilege(void **state)
{
	owned(confined) tree = fresh_tree("seq 99999 >big && chmod 4500 big && touch -d @1234 big");
	autoclose int fd = open("big", O_RDONLY | O_CLOEXEC);

	(void)state;
	assert_ok(confined_copy(tree, "/a/b", fd));
	assert_output("cmp big in/tree/a/b && stat -c '%a %Y' in/tree/a/b", "500 1234\n");
	assert_false(confined_holds(tree, "/a/b", fd));

	autoclose int copy = open("in/tree/a/b", O_RDONLY | O_CLOEXEC);

	assert_true(confined_holds(tree, "/a/b", copy));
}

static void removal_does_not_follow_links(void **state)
{
	owned(confined) tree = fresh_tree("cd in/tree && mkdir -p a/b/c a/d && touch a/b/c/e f && "
					  "ln -s ../../../out a/link");

	(void)state;
	assert_ok(confined_remove(tree, "a"));
	assert_ok(confined_remove(tree, "never/there"));
	assert_output("ls -A in/tree", "f\n");
	assert_nothing_escaped();
}

static void the_root_is_refused_by_any_name(void **state)
{
	struct confined *tree = NULL;

	(void)state;
	assert_int_equal(symlink("/", "root"), 0);
	assert_fails(confined_open("/", &tree), "would replace the originals");
	assert_fails(confined_open("root", &tree), "would replace the originals");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_stay_under_the_root),
		cmocka_unit_test(links_in_the_tree_are_not_written_through),
		cmocka_unit_test(no_name_leads_outside),
		cmocka_unit_test(a_copy_keeps_its_time_but_no_privilege),
		cmocka_unit_test(removal_does_not_follow_links),
		cmocka_unit_test(the_root_is_refused_by_any_name),
	};

	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
