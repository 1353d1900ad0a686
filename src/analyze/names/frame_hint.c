/* A list of functions is made without reading the stacks, so this goes by the leaves alone. */
#include <string.h>

#include "xperf/analyze/names/frame_view.h"
#include "xperf/base/id_map.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"
#include "xperf/profile/model/python.h"

#define NOTABLE_PERCENT 40
#define FEWEST_SAMPLES 100

static bool has_python(const struct profile *profile)
{
	vector_for_each(image, &profile->images)
		if (strcmp(image->path, PYTHON_IMAGE) == 0)
			return true;
	return false;
}

static const struct image *image_of(const struct profile *profile, const struct count *count)
{
	return &profile->images.items[profile->frames.items[count->frame].image];
}

void frame_view_add_hint(const struct profile *profile, enum frame_view view,
			 struct string_list *notes)
{
	scoped(id_map) programs = { 0 }; /* the applications that ran Python code */
	uint64_t samples = 0;
	uint64_t native_samples = 0;

	if (view != FRAMES_MIXED || !has_python(profile))
		return;
	vector_for_each(count, &profile->counts)
		if (strcmp(image_of(profile, count)->path, PYTHON_IMAGE) == 0)
			id_map_put(&programs, profile->contexts.items[count->context].application);
	vector_for_each(count, &profile->counts) {
		enum image_kind kind = image_of(profile, count)->kind;

		if (kind == IMAGE_MARKS ||
		    !id_map_find(&programs, profile->contexts.items[count->context].application))
			continue;
		samples += count->samples;
		native_samples += kind == IMAGE_INTERPRETED ? 0 : count->samples;
	}
	if (samples >= FEWEST_SAMPLES && percent_of(native_samples, samples) >= NOTABLE_PERCENT)
		note_add(notes,
			 "%s of the samples of Python programs are in native code; "
			 "--frames=language charges them to the Python functions that called it",
			 phrase_share(native_samples, samples).text);
}
