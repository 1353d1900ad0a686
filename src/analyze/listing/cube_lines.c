#include "cube_lines.h"

#include "xperf/analyze/names/source_files.h"

#define CONTEXT_LINES 5

struct numbering {
	struct id_map lines_of_frames;
	struct id_map lines;
	struct id_map files;
	struct source_files *sources;
	VECTOR(const struct source_text *) texts; /* of the cube's files */
};

static void numbering_clear(struct numbering *numbering)
{
	id_map_clear(&numbering->lines_of_frames);
	id_map_clear(&numbering->lines);
	id_map_clear(&numbering->files);
	source_files_free(numbering->sources);
	vector_clear(&numbering->texts);
}

static uint32_t find_line(struct cube *cube, struct numbering *numbering, uint32_t frame)
{
	struct source_frame source = resolver_frame_source(cube->index.query->resolver, frame);

	if (!source.file || !source.line)
		return NO_INDEX;

	const char *path = string_pool_keep(&cube->strings, source.file);
	struct id_entry *file = id_map_put(&numbering->files, (uintptr_t)path);

	if (!file->number) {
		uint32_t image = cube->index.query->profile->frames.items[frame].image;

		vector_push(&numbering->texts, source_files_find(numbering->sources, image, path));
		vector_push(&cube->files, (struct cube_file){ .path = path });
		file->number = cube->files.count;
	}

	struct id_entry *line = id_map_put(&numbering->lines, file->number << 32 | source.line);

	if (!line->number) {
		vector_push(&cube->lines, (struct cube_line){ file->number - 1, source.line });
		line->number = cube->lines.count;
	}
	return line->number - 1;
}

/* Leaves the map of lines unusable. */
static void add_excerpts(struct cube *cube, struct numbering *numbering)
{
	vector_sort(&numbering->lines.entries, id_entry_compare_keys);
	id_map_for_each(entry, &numbering->lines) {
		const struct cube_line *line = &cube->lines.items[entry->number - 1];
		const struct source_text *text = numbering->texts.items[line->file];
		struct cube_file *file = &cube->files.items[line->file];
		uint32_t number = line->number - MIN(line->number - 1, CONTEXT_LINES);
		const char *words;

		if (file->excerpt.count)
			number = MAX(number, vector_last(&file->excerpt)->number + 1);
		for (; (words = source_text_line(text, number)) &&
		       number <= line->number + CONTEXT_LINES;
		     number++)
			vector_push(&file->excerpt,
				    (struct cube_text){ number,
							string_pool_keep(&cube->strings, words) });
	}
}

void cube_add_lines(struct cube *cube)
{
	const struct query *query = cube->index.query;
	scoped(numbering) numbering = {
		.sources = source_files_new(query->profile, resolver_binaries(query->resolver),
					    query->search, query->notes),
	};

	for (size_t i = 0; i < cube->cells.count; i++) {
		uint32_t frame = cube->index.picks.counts.items[i].count->frame;
		struct id_entry *known = id_map_put(&numbering.lines_of_frames, frame);

		if (!known->number)
			known->number = (uint64_t)find_line(cube, &numbering, frame) + 1;
		cube->cells.items[i].line = known->number - 1;
	}
	add_excerpts(cube, &numbering);
	source_files_add_notes(numbering.sources);
}
