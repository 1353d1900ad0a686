#include "xperf/profile/model/command_lines.h"

void profile_forget_command_lines(struct profile *profile)
{
	const char *none = string_pool_keep(&profile->strings, "");

	vector_for_each(task, &profile->tasks)
		task->command = none;
	vector_for_each(recording, &profile->description.recordings)
		recording->command = string_pool_keep(&profile->description.strings, "");
}
