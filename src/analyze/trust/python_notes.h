/* Why a Python program's own functions are missing from a profile. */
#pragma once

#include "xperf/base/string_list.h"
#include "xperf/profile/model/profile.h"

void python_notes(struct profile *profile, struct string_list *notes);
