#include "xperf/binary/kept_builds.h"

#include <stdlib.h>
#include <unistd.h>

#include "support/specimen.h"

static int enter(void **state)
{
	return specimen_enter(state) ?: setenv("XPERF_CACHE_DIR", "cache", 1);
}

static void build_to_keep_clear(struct build_to_keep *build)
{
	close(build->fd);
	free(build->path);
}

/* Each name gives another build, all of one size. */
static struct build_to_keep make_build(const char *name)
{
	specimen_need("gcc");
	specimen_run("echo 'char name[] = \"%s\";' | gcc -xc -shared -nostdlib -o %s -", name,
		     name);

	owned(elf_file) file = specimen_open(name);

	return (struct build_to_keep){ .id = *elf_file_id(file),
				       .path = realpath(name, NULL),
				       .fd = elf_file_duplicate_descriptor(file),
				       .status = *elf_file_status(file) };
}

static bool is_kept(const struct build_to_keep *build)
{
	autofree char *tree = kept_build_find(&build->id, build->path);

	return tree;
}

static void the_least_recently_recorded_go_first(void **state)
{
	scoped(build_to_keep) a = make_build("a");
	scoped(build_to_keep) b = make_build("b");
	scoped(build_to_keep) c = make_build("c");
	uint64_t size = (uint64_t)a.status.st_size + 4 * KIB;
	const struct kept_limits room_for_two[] = { { 2 * size, size, 100 }, { MIB, MIB, 2 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(room_for_two); i++) {
		specimen_run("rm -rf cache");
		assert_true(kept_build_store(&a, room_for_two[i]));
		assert_true(kept_build_store(&b, room_for_two[i]));
		specimen_run("touch -d yesterday cache/builds/*-*");
		assert_true(kept_build_renew(&a.id, a.path, &a.status));
		assert_true(kept_build_store(&c, room_for_two[i]));
		assert_true(is_kept(&a) && !is_kept(&b) && is_kept(&c));
	}
}

static void what_is_too_large_or_rewritten_is_not_kept(void **state)
{
	scoped(build_to_keep) d = make_build("d");
	scoped(build_to_keep) e = make_build("e");

	(void)state;
	assert_false(kept_build_store(&d, (struct kept_limits){ MIB, KIB, 10 }));
	specimen_run("cat %s >d", e.path);
	assert_false(kept_build_store(&d, KEPT_LIMITS));
	assert_false(is_kept(&d));
	assert_int_not_equal(access("cache/builds/new", F_OK), 0);
}

static void a_stripped_copy_gives_way_to_the_whole_one(void **state)
{
	scoped(build_to_keep) f = make_build("f");
	struct stat other = f.status;

	(void)state;
	assert_true(kept_build_store(&f, KEPT_LIMITS));
	other.st_size--;
	assert_true(kept_build_renew(&f.id, f.path, &other));
	other.st_size += 2;
	assert_false(kept_build_renew(&f.id, f.path, &other));
}

static void the_systems_files_are_not_the_users(void **state)
{
	struct stat mine = { .st_uid = geteuid() };

	(void)state;
	assert_true(kept_build_is_own("/home/a/app", &mine));
	assert_true(kept_build_is_own("/usr/local/bin/app", &mine));
	assert_true(kept_build_is_own("/library/app", &mine));
	assert_false(kept_build_is_own("/usr/lib/libc.so.6", &mine));
	assert_false(kept_build_is_own("memfd:app", &mine));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_least_recently_recorded_go_first),
		cmocka_unit_test(what_is_too_large_or_rewritten_is_not_kept),
		cmocka_unit_test(a_stripped_copy_gives_way_to_the_whole_one),
		cmocka_unit_test(the_systems_files_are_not_the_users),
	};

	return cmocka_run_group_tests(tests, enter, specimen_leave);
}
