#include "messages.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "xperf/base/buffer.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"
#include "xperf/present/canvas/display.h"
#include "xperf/profile/store/reader.h"

/* The name is kept where the C library keeps the program's, so its messages agree with ours. */
void oprofile_tool_set(const char *name)
{
	program_invocation_short_name = (char *)(name ?: "xperf");
}

const char *oprofile_tool(void)
{
	return strcmp(program_invocation_short_name, "xperf") == 0 ? NULL
								   : program_invocation_short_name;
}

/* Of the next word, or of all that is in quotes, since that may be a command to copy. */
static int word_length(const char *text)
{
	const char *end = *text == '\'' ? strchr(text + 1, '\'') : NULL;

	end = end ?: text;
	return (int)(end + strcspn(end, " ") - text);
}

/* A terminal would break the line within a word. */
static void print_wrapped(const char *prefix, const char *text, int width)
{
	scoped(buffer) lines = { 0 };
	int indent = (int)strlen(prefix);
	int column = indent;

	buffer_printf(&lines, "%s", prefix);
	for (int length; *text; text += length + (text[length] == ' ')) {
		length = word_length(text);
		if (column > indent && column + 1 + length > width) {
			buffer_printf(&lines, "\n%*s", indent, "");
			column = indent;
		}
		buffer_printf(&lines, "%s%.*s", column > indent ? " " : "", length, text);
		column += (column > indent) + length;
	}
	fprintf(stderr, "%s\n", buffer_text(&lines));
}

static void print_line(const char *prefix, const char *text)
{
	autofree char *safe = text_printable(text);
	struct display display;

	if (*safe && !oprofile_tool() && display_measure(STDERR_FILENO, &display))
		print_wrapped(prefix, safe, display.width);
	else if (*safe)
		fprintf(stderr, "%s%s\n", prefix, safe);
}

void print_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	autofree char *text = xvasprintf(format, args);
	va_end(args);

	autofree char *prefix = xasprintf("%s: ", oprofile_tool() ?: "xperf");

	print_line(prefix, text);
}

void print_notes(struct string_list *notes)
{
	vector_for_each(note, notes)
		print_note("%s", *note);
	string_list_clear(notes);
}

int fail(struct error *err, int status)
{
	autofree char *prefix = xasprintf("%s error: ", oprofile_tool() ?: "xperf:");

	print_line(prefix, error_message(err));
	print_line("  cause:  ", error_cause(err));
	print_line("  remedy: ", error_remedy(err));
	error_free(err);
	return status;
}

int fail_usage(const struct command *command, struct error *err)
{
	if (!*error_remedy(err) && oprofile_tool())
		error_set_remedy(err, "see '%s --help'", oprofile_tool());
	else if (!*error_remedy(err))
		error_set_remedy(err, "see 'xperf %s --help'", command->name);
	if (oprofile_tool())
		return fail(err, EXIT_FAILURE);
	return fail(err, command->runs_command ? EXIT_XPERF_FAILED : EXIT_USAGE);
}

char *suggest_command(const char *words, const char *session_dir)
{
	autofree char *quoted = text_command_line((const char *[]){ session_dir, NULL });
	const char *prefix = oprofile_tool() && text_starts_with(words, "report") ? "op" : "xperf ";

	if (strcmp(session_dir, DEFAULT_SESSION_DIR) == 0)
		return xasprintf("%s%s", prefix, words);
	return xasprintf("%s%s --session-dir %s", prefix, words, quoted);
}

void print_stop_hint(const char *activity)
{
	printf("%s: Press Ctrl-C or run 'kill -SIGINT %d' to stop %s\n", oprofile_tool(),
	       (int)getpid(), activity);
	fflush(stdout);
}

int finish_output(FILE *out, const char *name)
{
	bool failed = fflush(out) != 0 || ferror(out);
	int errnum = errno;

	if (out != stdout && fclose(out) != 0 && !failed) {
		failed = true;
		errnum = errno;
	}
	/* A reader that has seen enough, such as head, is no failure. */
	if (!failed || errnum == EPIPE)
		return EXIT_SUCCESS;
	return fail(error_from_errno(errnum, "cannot write %s", name), EXIT_FAILURE);
}
