#include "profile_input.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "xperf/base/text.h"

static bool is_directory(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool profile_input_add_directory(struct profile_input *input, const char *word)
{
	if (!is_directory(word))
		return false;
	string_list_add(&input->directories, "%s%s", strchr("./", *word) ? "" : "./", word);
	return true;
}

struct error *profile_input_select(struct profile_input *input, const struct arguments *arguments)
{
	for (size_t i = 0; i < arguments->operand_count; i++)
		if (!profile_input_add_directory(input, arguments->operands[i]))
			TRY(selection_add_word(&input->selection, arguments->operands[i]));
	return NULL;
}

static bool is_excluded(const struct selection *selection, const char *name)
{
	vector_for_each(pattern, &selection->excluded_sessions)
		if (strcmp(*pattern, name) == 0 || fnmatch(*pattern, name, 0) == 0)
			return true;
	return false;
}

/* What matches no session stays as it is, so that locating it says which there are. */
static void expand_names(const struct profile_input *input, struct string_list *names)
{
	scoped(string_list) existing = { 0 };

	if (!input->selection.sessions.count) {
		string_list_add(names, "current");
		return;
	}
	session_list(input->session_dir, &existing);
	vector_for_each(pattern, &input->selection.sessions) {
		size_t before = names->count;

		vector_for_each(name, &existing)
			if (fnmatch(*pattern, *name, 0) == 0)
				string_list_add(names, "%s", *name);
		if (names->count == before)
			string_list_add(names, "%s", *pattern);
	}
}

/* Session names beside one directory are of that directory. Otherwise each is a session's path. */
static void place_directories(struct profile_input *input)
{
	bool has_names = false;

	vector_for_each(name, &input->selection.sessions)
		has_names |= !strchr("./", **name);
	if (has_names && input->directories.count == 1 && !input->session_dir) {
		input->session_dir = input->directories.items[0];
		return;
	}
	vector_for_each(directory, &input->directories)
		string_list_add(&input->selection.sessions, "%s", *directory);
}

static struct error *locate_sessions(struct profile_input *input)
{
	scoped(string_list) names = { 0 };
	scoped(string_list) seen = { 0 };

	place_directories(input);
	expand_names(input, &names);
	vector_for_each(name, &names) {
		autofree char *path = NULL;

		if (is_excluded(&input->selection, *name))
			continue;
		TRY(session_locate(input->session_dir, *name, &path));

		/* A session that is named twice counts once. */
		autofree char *real_path = realpath(path, NULL);

		note_add(&seen, "%s", real_path ? real_path : path);
		if (seen.count > input->paths.count)
			string_list_add(&input->paths, "%s", path);
	}
	if (!input->paths.count)
		return error_set_remedy(error_new("session-exclude: leaves no session"),
					"choose some with session:NAME, or all with 'session:*'");
	return NULL;
}

struct error *profile_input_load(struct profile_input *input, enum session_detail detail)
{
	TRY(locate_sessions(input));
	input->profile = profile_new();
	vector_for_each(path, &input->paths)
		TRY(session_read(*path, detail, input->profile));
	return NULL;
}

void profile_input_clear(struct profile_input *input)
{
	selection_clear(&input->selection);
	string_list_clear(&input->directories);
	string_list_clear(&input->paths);
	profile_free(take(input->profile));
}

void naming_flags_table(struct naming_flags *flags, struct poptOption table[NAMING_TABLE_SIZE])
{
	const struct poptOption rows[NAMING_TABLE_SIZE] = {
		{ "inline", 0, POPT_ARG_NONE, &flags->inlines, 0,
		  "show inlined functions as frames of their own", NULL },
		{ "demangle", 'D', POPT_ARG_STRING, &flags->demangle, 0,
		  "none, normal, or smart for short STL names", "MODE" },
		{ "long-filenames", 'f', POPT_ARG_NONE, &flags->full_paths, 0, "show full paths",
		  NULL },
		{ "image-path", 'p', POPT_ARG_STRING, &flags->image_paths, OPTION_REPEATS,
		  "look here for copies of the binaries", "DIRS" },
		{ "root", 'R', POPT_ARG_STRING, &flags->root, 0,
		  "look for binaries and debug files under this root", "DIR" },
		POPT_TABLEEND,
	};

	memcpy(table, rows, sizeof(rows));
}

static struct error *need_directory(const char *option, const char *path)
{
	return is_directory(path)
		       ? NULL
		       : error_new("%s takes a directory, and '%s' is not one", option, path);
}

struct error *naming_flags_apply(const struct naming_flags *flags, struct query_options *options)
{
	static const char *const modes[] = { [DEMANGLE_NONE] = "none",
					     [DEMANGLE_NORMAL] = "normal",
					     [DEMANGLE_SMART] = "smart",
					     NULL };
	int mode = DEMANGLE_NORMAL;

	TRY(option_choice("--demangle", flags->demangle, modes, &mode));
	options->demangle = mode;
	options->inlines = flags->inlines;
	options->full_paths = flags->full_paths;
	options->search.root = flags->root;
	vector_for_each(list, &flags->image_paths)
		text_split(*list, ',', &options->search.directories);

	bool any_exists = false;

	vector_for_each(directory, &options->search.directories)
		any_exists |= is_directory(*directory);
	if (options->search.directories.count && !any_exists)
		return need_directory("--image-path", options->search.directories.items[0]);
	return flags->root ? need_directory("--root", flags->root) : NULL;
}

void naming_flags_clear(struct naming_flags *flags)
{
	string_list_clear(&flags->image_paths);
}

struct error *output_open(const char *path, FILE **out)
{
	*out = !path || strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
	return *out ? NULL : error_from_errno(errno, "cannot write %s", path);
}
