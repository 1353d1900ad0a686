/* Sample files of any host are read as they are, so there is nothing left to convert. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/command.h"
#include "common/output_file.h"
#include "xperf/base/file.h"

extern const struct command opimport_command;

static bool is_same_file(int fd, const char *path)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && file_is_same(&opened, &named);
}

static int copy(const char *from, const char *to)
{
	autoclose int fd = file_open_regular(AT_FDCWD, from, 0);
	scoped(output_file) output = { 0 };
	char block[16 * KIB];
	ssize_t size;

	if (fd < 0)
		return fail(error_from_errno(errno, "cannot read %s", from), EXIT_FAILURE);
	if (is_same_file(fd, to))
		return EXIT_SUCCESS;

	struct error *err = output_file_open(to, &output);

	if (err)
		return fail(err, EXIT_FAILURE);
	while ((size = read(fd, block, sizeof(block))) > 0 &&
	       fwrite(block, (size_t)size, 1, output.stream))
		;
	if (size < 0)
		return fail(error_from_errno(errno, "cannot read %s", from), EXIT_FAILURE);
	return output_file_finish(&output);
}

static int run(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	const char *output = NULL, *abi = NULL;
	int force = 0, verbose = 0, status;
	const struct poptOption table[] = {
		{ "output", 'o', POPT_ARG_STRING, &output, 0, "where the copy goes", "FILE" },
		{ "verbose", 'V', POPT_ARG_NONE, &verbose, 0, "say what is done", NULL },
		{ "abi", 'a', POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &abi, 0, NULL, NULL },
		{ "force", 'f', POPT_ARG_NONE | POPT_ARGFLAG_DOC_HIDDEN, &force, 0, NULL, NULL },
		POPT_TABLEEND,
	};

	if (!arguments_parse(&opimport_command, table, argc, argv, &arguments, &status))
		return status;
	if (arguments.operand_count != 1)
		return fail_usage(&opimport_command, error_new("name exactly one sample file"));
	if (!output)
		return fail_usage(&opimport_command, error_new("--output is missing"));
	if (verbose)
		print_note("copying %s to %s: it needs no conversion", arguments.operands[0],
			   output);
	return copy(arguments.operands[0], output);
}

const struct command opimport_command = {
	.name = "opimport",
	.oprofile_name = "opimport",
	.summary = "Copy an OProfile sample file; those of any host are read as they are",
	.operands = "FILE",
	.example = "opimport -a abi -o COPY FILE",
	.run = run,
};
