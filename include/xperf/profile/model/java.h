/* How a profile names Java's frames. */
#pragma once

#include "xperf/profile/model/profile.h"

#define JAVA_IMAGE "[java]"

bool image_is_java(const struct image *image);
/* Whether methods were read from a JVM's own tables. */
bool profile_has_java(const struct profile *profile);
