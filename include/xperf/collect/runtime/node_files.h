/* `record --jit`: has Node describe its code in files, which are removed once they are read. */
#pragma once

/* Enough for names and whole stacks. The second gives each interpreted function a frame. */
#define NODE_NAMING_FLAGS "--perf-basic-prof --interpreted-frames-native-stack"

/* Changes our own environment, which the command inherits. Call it before any thread is started. */
void node_files_request(const char *const *command);
