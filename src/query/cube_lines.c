#include "cube_lines.h"

#include "state.h"

struct numbering {
	struct id_map lines_of_frames;
	struct id_map lines;
	struct id_map files;
};

static void numbering_clear(struct numbering *numbering)
{
	id_map_clear(&numbering->lines_of_frames);
	id_map_clear(&numbering->lines);
	id_map_clear(&numbering->files);
}

static uint32_t find_line(struct cube *cube, struct numbering *numbering, uint32_t frame)
{
	struct source_frame source = resolver_frame_source(cube->query->resolver, frame);

	if (!source.file || !source.line)
		return NO_INDEX;

	const char *path = string_pool_keep(&cube->strings, source.file);
	struct id_entry *file = id_map_put(&numbering->files, (uintptr_t)path);

	if (!file->number) {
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

void cube_add_lines(struct cube *cube)
{
	scoped(numbering) numbering = { 0 };

	for (size_t i = 0; i < cube->cells.count; i++) {
		uint32_t frame = cube->query->picks.items[i].count->frame;
		struct id_entry *known = id_map_put(&numbering.lines_of_frames, frame);

		if (!known->number)
			known->number = (uint64_t)find_line(cube, &numbering, frame) + 1;
		cube->cells.items[i].line = known->number - 1;
	}
}
