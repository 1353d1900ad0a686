/* What a live process shows of itself in /proc, and its memory. */
#pragma once

#include <sys/types.h>

#include "xperf/base/string_list.h"
#include "xperf/base/vector.h"
#include "xperf/collect/track/mmap_fields.h"

struct process_status {
	char name[16];
	uint32_t parent_pid;
	bool is_kernel_thread;
	bool awaits_exec; /* it has been forked, and has not run another program since */
	char state; /* R: on a CPU or waiting for one; S, D, T, Z and so on */
	uint32_t cpu; /* on which it last ran */
	uint64_t start_since_boot_ns;
	uint64_t cpu_ns; /* in steps of a clock tick */
	uint64_t faults;
	uint64_t stack_start; /* 0 if it is hidden from us */
};

/* Takes the text of a "stat" file, which it changes. */
bool process_status_parse(char *text, struct process_status *status);
/* Of one thread. False if it has gone. */
bool process_read_status(uint32_t pid, uint32_t tid, struct process_status *status);

/* What the scheduler has counted for a thread. */
struct schedule {
	uint64_t running_ns;
	uint64_t waiting_ns; /* for a CPU; a wait is added when it ends */
	uint64_t turns; /* on a CPU; 0 if this kernel does not count */
};

/* Takes the text of a "schedstat" file. */
struct schedule schedule_parse(char *text);

/* Takes a line of a "maps" file, from which the path is borrowed. */
bool process_mapping_parse(char *line, struct mmap_fields *mmap, bool *is_executable);

/* The executable mappings, in order of address. All zero is empty. */
struct process_maps {
	VECTOR(struct mmap_fields) mappings;
	char *executable; /* the path of the program, or NULL */
	char *text;
};

/* Any thread will do, which matters once the first has ended. False if there are no mappings. */
bool process_maps_read(uint32_t tid, struct process_maps *maps);
void process_maps_parse(char *text /* taken */, struct process_maps *maps);
void process_maps_clear(struct process_maps *maps);

/* The command line, quoted for a shell and cut after 8 KiB. NULL unless the process still has that
 * name, since it may have run another program by now. The caller frees it. */
char *process_read_command(uint32_t pid, const char *name);

/* A path to the root directory of a process that sees other files than we do, as in a container;
 * else NULL. The caller frees it. */
char *process_foreign_root(uint32_t pid);

/* Its /tmp, which may be gone before the process's files are read, so the caller holds it open.
 * AT_FDCWD if it sees the files that we do, and -1 on failure. */
int process_open_foreign_tmp(uint32_t pid);

struct process_identity {
	uint32_t inner_id; /* by which a task in a pid namespace knows itself */
	uid_t owner; /* of the files that it makes */
};

/* If the task has gone, the result is false, and the identity has `tid` and our own user. */
bool process_read_identity(uint32_t tid, struct process_identity *identity);

/* Returns how many bytes could be read. */
size_t process_read_memory(uint32_t pid, uint64_t address, void *bytes, size_t size);
