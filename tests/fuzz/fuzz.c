/* Joins a target to libFuzzer. */
#include "fuzz/fuzz.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "xperf/base/file.h"
#include "xperf/base/hash.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	if (getenv("XPERF_FUZZ_SEEDS"))
		fuzz_seeds();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz_one(cursor_over(bytes, size, ORDER_LITTLE));
	return 0;
}

void fuzz_seed(const void *bytes, size_t size)
{
	autofree char *path =
		xasprintf("%s/%016" PRIx64, getenv("XPERF_FUZZ_SEEDS"), hash_bytes(bytes, size));

	fuzz_write_file(path, cursor_over(bytes, size, ORDER_LITTLE));
}

void fuzz_seed_text(const char *text)
{
	fuzz_seed(text, strlen(text));
}

void fuzz_seed_file(const char *path)
{
	autoclose int fd = file_open_regular(AT_FDCWD, path, 0);
	scoped(buffer) contents = { 0 };

	fuzz_require(file_read_all(fd, 16 * MIB, &contents));
	fuzz_seed(contents.bytes, contents.size);
}

char *fuzz_text(struct cursor input)
{
	return xstrndup(input.left ? (const char *)input.next : "", input.left);
}

struct cursor fuzz_field(struct cursor *input)
{
	size_t size = cursor_u16(input);

	return cursor_part(input, MIN(size, input->left));
}

void fuzz_write_file(const char *path, struct cursor contents)
{
	/* Some file systems flush a file that is truncated and rewritten. */
	unlink(path);

	autoclose int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	fuzz_require(write(fd, contents.next, contents.left) == (ssize_t)contents.left);
}

bool fuzz_succeeds(struct error *err)
{
	if (!err)
		return true;
	fuzz_require(*error_message(err));
	error_free(err);
	return false;
}

void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
	abort();
}
