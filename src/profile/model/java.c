#include "xperf/profile/model/java.h"

#include <string.h>

bool image_is_java(const struct image *image)
{
	return image->kind == IMAGE_INTERPRETED && strcmp(image->path, JAVA_IMAGE) == 0;
}

bool profile_has_java(const struct profile *profile)
{
	vector_for_each(image, &profile->images)
		if (image_is_java(image))
			return true;
	return false;
}
