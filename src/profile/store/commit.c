#include "commit.h"

#include "disk.h"
#include "manifest_file.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

/* Removes those of our files that the manifest does not name, a crash's leftovers among them. */
static void sweep(int dir_fd, const struct manifest *manifest)
{
	scoped(string_list) entries = { 0 };
	scoped(string_pool) named = { 0 };
	autofree char *copy = manifest_copy_name(manifest->generation);

	string_pool_number(&named, copy);
	vector_for_each(segment, &manifest->segments)
		vector_for_each(file, &segment->files)
			string_pool_number(&named, file->name);

	size_t named_count = named.strings.count;

	file_list_directory(dir_fd, &entries);
	vector_for_each(entry, &entries)
		if ((text_starts_with(*entry, JOURNAL_PREFIX) ||
		     text_ends_with(*entry, STACKS_SUFFIX) ||
		     text_ends_with(*entry, TASKS_SUFFIX) ||
		     text_ends_with(*entry, MANIFEST_COPY_SUFFIX) ||
		     text_ends_with(*entry, SAMPLES_SUFFIX)) &&
		    string_pool_number(&named, *entry) >= named_count)
			file_remove_tree(dir_fd, *entry);
}

static struct error *publish(const struct commit *commit)
{
	vector_for_each(file, &vector_last(&commit->manifest.segments)->files)
		if (commit->durable)
			TRY(disk_sync_named(commit->dir_fd, file->name));
	return manifest_store(commit->dir_fd, commit->durable, commit->manifest.generation,
			      commit->text);
}

struct error *commit_run(const struct commit *commit)
{
	struct error *err = publish(commit);

	if (err) {
		commit_abandon(commit);
		return err;
	}
	if (commit->durable)
		TRY(disk_sync(commit->dir_fd, "directory"));
	sweep(commit->dir_fd, &commit->manifest);
	return NULL;
}

/* What was written is of no use, and the disk is probably full. */
void commit_abandon(const struct commit *commit)
{
	vector_for_each(file, &vector_last(&commit->manifest.segments)->files)
		file_remove_tree(commit->dir_fd, file->name);
}

void commit_clear(struct commit *commit)
{
	manifest_clear(&commit->manifest);
	free(commit->text);
	*commit = (struct commit){ 0 };
}
