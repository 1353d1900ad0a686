#include "missing_names.h"

#include <string.h>

#include "xperf/analyze/names/binaries.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"
#include "xperf/profile/model/java.h"

/* Below these percentages, a fault is not worth a line. Most programs spend some of their time in
 * the system's stripped libraries, so files need the greater share. */
#define NOTABLE_GENERATED 10
#define NOTABLE_UNNAMED 20

enum reason {
	REASON_STRIPPED,
	REASON_GONE,
	REASON_FORBIDDEN,
	REASON_DESCRIPTORS,
	REASON_TOO_NEW,
	REASON_NOT_ELF,
	REASON_NOT_READ, /* and the recording does not say why */
	REASON_KERNEL_HIDDEN,
	REASON_GENERATED,
	REASON_OTHER, /* nothing is known to help, or another note does */
	REASON_COUNT
};

/* Those up to REASON_NOT_ELF are also what the recorder's notes say. */
static const char *const causes[REASON_COUNT] = {
	[REASON_STRIPPED] = "it is stripped",
	[REASON_GONE] = UNREAD_GONE,
	[REASON_FORBIDDEN] = UNREAD_FORBIDDEN,
	[REASON_DESCRIPTORS] = UNREAD_DESCRIPTORS,
	[REASON_TOO_NEW] = UNREAD_TOO_NEW,
	[REASON_NOT_ELF] = UNREAD_NOT_ELF,
	[REASON_NOT_READ] = "no symbols were read from it",
	[REASON_KERNEL_HIDDEN] = "the kernel's symbols were hidden",
};

struct census {
	struct profile *profile;
	struct string_list recorded; /* the lines of the recorders' notes */
	uint64_t *unnamed; /* samples, for each image */
	enum reason *reasons; /* for each image */
	uint64_t by_reason[REASON_COUNT];
	uint64_t total;
};

static void census_clear(struct census *census)
{
	string_list_clear(&census->recorded);
	free(census->unnamed);
	free(census->reasons);
}

/* The first line that begins so, or NULL. */
static const char *recorded_line(const struct census *census, const char *start)
{
	vector_for_each(line, &census->recorded)
		if (text_starts_with(*line, start))
			return *line;
	return NULL;
}

static enum reason reason_for_file(const struct census *census, const struct image *image)
{
	bool lacked_descriptors = false;

	if (image->functions.count)
		return REASON_STRIPPED;
	for (enum reason reason = REASON_GONE; reason <= REASON_NOT_ELF; reason++) {
		autofree char *note = xasprintf("%s" UNREAD_FILE "%s", image->path, causes[reason]);

		if (recorded_line(census, note))
			return reason;
	}
	/* The recorder stores only so many notes, and descriptors run out for many files at once.
	 */
	vector_for_each(line, &census->recorded)
		lacked_descriptors |= text_ends_with(*line, UNREAD_FILE UNREAD_DESCRIPTORS);
	if (lacked_descriptors)
		return REASON_DESCRIPTORS;
	return image->id.is_content_hash ? REASON_STRIPPED : REASON_NOT_READ;
}

static enum reason reason_for(const struct census *census, const struct image *image)
{
	if (image->kind == IMAGE_FILE)
		return reason_for_file(census, image);
	if (image->kind == IMAGE_KERNEL && strcmp(image->path, "no-vmlinux") == 0)
		return REASON_KERNEL_HIDDEN;
	return image->kind == IMAGE_GENERATED ? REASON_GENERATED : REASON_OTHER;
}

static bool is_named(struct profile *profile, const struct frame *frame)
{
	const struct function *function =
		profile_function_at(profile, frame->image, frame->file_offset);

	return function && function->name;
}

static void take_census(struct census *census)
{
	struct profile *profile = census->profile;
	autofree uint64_t *of_frame = xcalloc(profile->frames.count, sizeof(uint64_t));

	census->unnamed = xcalloc(profile->images.count, sizeof(*census->unnamed));
	census->reasons = xcalloc(profile->images.count, sizeof(*census->reasons));
	vector_for_each(recording, &profile->description.recordings)
		vector_for_each(note, &recording->notes)
			string_list_add(&census->recorded, "%s", note->text);
	vector_for_each(count, &profile->counts)
		of_frame[count->frame] += count->samples;
	/* In the order of the counts, as in the summary. */
	vector_for_each(count, &profile->counts) {
		const struct frame *frame = &profile->frames.items[count->frame];

		if (of_frame[count->frame] && !is_named(profile, frame))
			census->unnamed[frame->image] += of_frame[count->frame];
		of_frame[count->frame] = 0;
	}
	for (size_t i = 0; i < profile->images.count; i++) {
		const struct image *image = &profile->images.items[i];

		/* OProfile's images have a date. Only a view names them, and it says what it lacks.
		 */
		if (image->names_found_later || image->mtime_s)
			census->unnamed[i] = 0;
		if (!census->unnamed[i])
			continue;
		census->reasons[i] = reason_for(census, image);
		census->by_reason[census->reasons[i]] += census->unnamed[i];
		census->total += census->unnamed[i];
	}
}

/* The image with most unnamed samples, of those that have the commonest reason. */
static uint32_t find_worst(const struct census *census)
{
	enum reason commonest = 0;
	uint32_t worst = NO_INDEX;

	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		if (census->by_reason[reason] > census->by_reason[commonest])
			commonest = reason;
	for (uint32_t i = 0; i < census->profile->images.count; i++)
		if (census->unnamed[i] && census->reasons[i] == commonest &&
		    (worst == NO_INDEX || census->unnamed[i] > census->unnamed[worst]))
			worst = i;
	return worst;
}

/* Whether a view of functions would find the names, as it does once a debug package is installed.
 */
static bool has_names_at_hand(const struct census *census, struct binaries *binaries,
			      uint32_t image)
{
	const struct image *stored = &census->profile->images.items[image];
	struct elf_file *file = stored->kind == IMAGE_FILE ? binaries_file(binaries, image) : NULL;

	if (!file || !symbols_go_beyond_exports(file, binaries_debug_search(binaries, image)))
		return false;
	vector_for_each(frame, &census->profile->frames) {
		struct function function;

		if (frame->image == image && !is_named(census->profile, frame) &&
		    binaries_find_name(
			    binaries, frame,
			    profile_function_at(census->profile, image, frame->file_offset),
			    &function) &&
		    function.name)
			return true;
	}
	return false;
}

/* Debug packages and debuginfod find a file's names by its build id. */
static const char *remedy_by_build_id(const struct image *image)
{
	return image->debuginfod_was_asked
		       ? "install its debug package, or give the directory of an unstripped copy "
			 "with -p"
		       : "install its debug package, report with --debuginfod, or report with -p "
			 "and the directory of an unstripped copy";
}

static const char *remedy_for(const struct census *census, const struct image *image,
			      enum reason reason)
{
	bool has_build_id = image->id.size && !image->id.is_content_hash;

	switch (reason) {
	case REASON_STRIPPED:
		return has_build_id
			       ? remedy_by_build_id(image)
			       : "it has no build id to find its symbols by, so record a build "
				 "that is not stripped";
	case REASON_NOT_READ:
		return has_build_id ? remedy_by_build_id(image) : NULL;
	case REASON_GONE:
		return image->id.size ? "report with -p and the directory of a copy"
				      : "record again, and leave the file in place meanwhile";
	case REASON_FORBIDDEN:
		return "record as a user who may read it";
	case REASON_DESCRIPTORS:
		return "raise 'ulimit -Hn', and record again";
	case REASON_TOO_NEW:
		return "give each build a path of its own, and write it well before it is loaded";
	case REASON_KERNEL_HIDDEN:
		/* The recorder knew which setting hid them. */
		return recorded_line(census, "the kernel hides")
			       ?: recorded_line(census, "cannot read /proc/kallsyms");
	default:
		return NULL;
	}
}

static void note_worst(const struct census *census, uint32_t worst, uint64_t samples,
		       struct string_list *notes)
{
	const struct image *image = &census->profile->images.items[worst];
	enum reason reason = census->reasons[worst];
	const char *remedy = remedy_for(census, image, reason);

	if (causes[reason])
		note_add(notes, "%s of samples have no function name; %s are in %s: %s%s%s",
			 phrase_share(census->total, samples).text,
			 phrase_share(census->unnamed[worst], samples).text, image->path,
			 causes[reason], remedy ? "; " : "", remedy ?: "");
}

static void note_commonest(struct profile *profile, uint64_t samples, struct string_list *notes)
{
	const struct file_search usual_places = { 0 };
	scoped(census) census = { .profile = profile };
	struct binaries *binaries = binaries_new(profile, &usual_places, notes);

	take_census(&census);
	while (percent_of(census.total, samples) >= NOTABLE_UNNAMED) {
		uint32_t worst = find_worst(&census);

		if (!has_names_at_hand(&census, binaries, worst)) {
			note_worst(&census, worst, samples, notes);
			break;
		}
		census.total -= census.unnamed[worst];
		census.by_reason[census.reasons[worst]] -= census.unnamed[worst];
		census.unnamed[worst] = 0;
	}
	binaries_free(binaries);
}

static void note_unnamed_generated(const struct profile *profile, const struct summary *summary,
				   struct string_list *notes)
{
	uint64_t unnamed = summary->unnamed_generated_samples;

	if (percent_of(unnamed, summary->samples) >= NOTABLE_GENERATED)
		note_add(notes, "%s of samples are in generated code with no name; %s",
			 phrase_share(unnamed, summary->samples).text,
			 profile_has_java(profile) ? "if it is Java's, the JVM freed it or ended "
						     "before xperf could read it"
						   : "for Node, record with --jit; have any other "
						     "runtime write a perf map");
}

void missing_name_notes(struct profile *profile, const struct summary *summary,
			struct string_list *notes)
{
	note_unnamed_generated(profile, summary, notes);
	if (percent_of(summary->samples - summary->named_samples, summary->samples) >=
	    NOTABLE_UNNAMED)
		note_commonest(profile, summary->samples, notes);
}
