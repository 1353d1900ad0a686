/* Command lines can hold secrets, so a profile that is passed on can do without them. */
#pragma once

#include "xperf/profile/model/profile.h"

/* Empties those of the recordings and of all tasks. No task may be added afterwards. */
void profile_forget_command_lines(struct profile *profile);
