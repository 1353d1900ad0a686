#include "xperf/collect/track/process_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/uio.h>

#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/host/pseudo.h"
#include "xperf/host/system.h"

#define LONGEST_COMMAND (8 * KIB)

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum {
	STAT_PARENT = 1,
	STAT_FLAGS = 6,
	STAT_MINOR_FAULTS = 7,
	STAT_MAJOR_FAULTS = 9,
	STAT_USER_TICKS = 11,
	STAT_SYSTEM_TICKS = 12,
	STAT_START_TICKS = 19,
	STAT_STACK_START = 25,
	STAT_CPU = 36,
	STAT_FIELDS
};
enum {
	PF_FORKNOEXEC = 0x40,
	PF_KTHREAD = 0x200000
};

bool process_status_parse(char *text, struct process_status *status)
{
	char *name = strchr(text, '(');
	char *rest = name ? strrchr(name, ')') : NULL;
	uint64_t fields[STAT_FIELDS] = { 0 };
	uint64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);

	if (!rest || !rest[1])
		return false;
	*rest = '\0';
	rest += 2;
	status->state = *rest;
	for (size_t i = 0; i < STAT_FIELDS && rest; i++)
		fields[i] = strtoull(strsep(&rest, " "), NULL, 10);
	snprintf(status->name, sizeof(status->name), "%s", name + 1);
	status->parent_pid = (uint32_t)fields[STAT_PARENT];
	status->is_kernel_thread = fields[STAT_FLAGS] & PF_KTHREAD;
	status->awaits_exec = fields[STAT_FLAGS] & PF_FORKNOEXEC;
	status->cpu = (uint32_t)fields[STAT_CPU];
	status->start_since_boot_ns = fields[STAT_START_TICKS] * tick_ns;
	status->cpu_ns = (fields[STAT_USER_TICKS] + fields[STAT_SYSTEM_TICKS]) * tick_ns;
	status->faults = fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS];
	status->stack_start = fields[STAT_STACK_START];
	return true;
}

bool process_read_status(uint32_t pid, uint32_t tid, struct process_status *status)
{
	autofree char *text = pseudo_text("/proc/%" PRIu32 "/task/%" PRIu32 "/stat", pid, tid);

	return text && process_status_parse(text, status);
}

struct schedule schedule_parse(char *text)
{
	struct schedule schedule;

	schedule.running_ns = strtoull(text, &text, 10);
	schedule.waiting_ns = strtoull(text, &text, 10);
	schedule.turns = strtoull(text, &text, 10);
	return schedule;
}

/* A hexadecimal number, and the separator after it. */
static uint64_t next_hex(char **text)
{
	uint64_t value = strtoull(*text, text, 16);

	*text += **text != '\0';
	return value;
}

/* "start-end rwxp offset major:minor inode   path" */
bool process_mapping_parse(char *line, struct mmap_fields *mmap, bool *is_executable)
{
	mmap->start = next_hex(&line);
	mmap->size = next_hex(&line) - mmap->start;
	if (strnlen(line, 5) < 5)
		return false;
	*is_executable = line[2] == 'x';
	line += 5;
	mmap->file_offset = next_hex(&line);
	mmap->device = next_hex(&line) << 32;
	mmap->device |= next_hex(&line);
	mmap->inode = strtoull(line, &line, 10);
	mmap->path = line + strspn(line, " ");
	return true;
}

void process_maps_parse(char *text, struct process_maps *maps)
{
	maps->text = text;
	while (text) {
		struct mmap_fields mmap = { 0 };
		bool is_executable;

		if (process_mapping_parse(strsep(&text, "\n"), &mmap, &is_executable) &&
		    is_executable)
			vector_push(&maps->mappings, mmap);
	}
}

bool process_maps_read(uint32_t tid, struct process_maps *maps)
{
	autofree char *link = xasprintf("/proc/%" PRIu32 "/exe", tid);
	char target[PATH_MAX];
	ssize_t length = readlink(link, target, sizeof(target));

	if (length > 0)
		maps->executable = xstrndup(target, (size_t)length);
	process_maps_parse(pseudo_text("/proc/%" PRIu32 "/maps", tid), maps);
	return maps->mappings.count;
}

void process_maps_clear(struct process_maps *maps)
{
	vector_clear(&maps->mappings);
	free(take(maps->executable));
	free(take(maps->text));
}

char *process_read_command(uint32_t pid, const char *name)
{
	autofree char *path = xasprintf("/proc/%" PRIu32 "/cmdline", pid);
	autoclose int fd = system_open_pseudo(path);
	char text[LONGEST_COMMAND + sizeof("...")];
	ssize_t size = fd < 0 ? 0 : read(fd, text, LONGEST_COMMAND);
	struct process_status status;
	VECTOR(const char *) words = { 0 };

	if (size <= 0 || !process_read_status(pid, pid, &status) || strcmp(status.name, name) != 0)
		return NULL;
	snprintf(text + size, sizeof("..."), "%s", size == LONGEST_COMMAND ? "..." : "");

	/* A program that rewrites its title fills the rest with zeros. */
	while (size && !text[size - 1])
		size--;
	for (const char *word = text; word < text + size; word += strlen(word) + 1)
		vector_push(&words, word);

	/* Such a title is one word, and needs no quotes. */
	bool is_title = words.count == 1;

	vector_push(&words, NULL);

	char *command = is_title ? xstrdup(text) : text_command_line(words.items);

	vector_clear(&words);
	return command;
}

static bool differs_from_ours(uint32_t pid, const char *link)
{
	autofree char *their_path = xasprintf("/proc/%" PRIu32 "/%s", pid, link);
	autofree char *our_path = xasprintf("/proc/self/%s", link);
	struct stat theirs;
	struct stat ours;

	return stat(their_path, &theirs) == 0 && stat(our_path, &ours) == 0 &&
	       !file_is_same(&theirs, &ours);
}

char *process_foreign_root(uint32_t pid)
{
	if (!differs_from_ours(pid, "root") && !differs_from_ours(pid, "ns/mnt"))
		return NULL;
	return xasprintf("/proc/%" PRIu32 "/root", pid);
}

int process_open_foreign_tmp(uint32_t pid)
{
	autofree char *root = process_foreign_root(pid);

	if (!root)
		return AT_FDCWD;

	autofree char *tmp = xasprintf("%s/tmp", root);

	return file_open_directory(AT_FDCWD, tmp, O_NOFOLLOW);
}

static uint32_t last_number(const char *status, const char *key, uint32_t fallback)
{
	autofree char *line = pseudo_field(status, key);
	const char *tab = line ? strrchr(line, '\t') : NULL;
	uint64_t value;

	return line && text_to_u64(tab ? tab + 1 : line, &value) ? (uint32_t)value : fallback;
}

bool process_read_identity(uint32_t tid, struct process_identity *identity)
{
	autofree char *status = pseudo_text("/proc/%" PRIu32 "/status", tid);

	identity->inner_id = last_number(status, "NSpid", tid);
	identity->owner = last_number(status, "Uid", geteuid());
	return status;
}

size_t process_read_memory(uint32_t pid, uint64_t address, void *bytes, size_t size)
{
	struct iovec local = { .iov_base = bytes, .iov_len = size };
	struct iovec remote = { .iov_base = (void *)(uintptr_t)address, .iov_len = size };
	bool addressable = (uintptr_t)address == address;
	ssize_t got = addressable ? process_vm_readv((pid_t)pid, &local, 1, &remote, 1, 0) : -1;

	/* The call came with Linux 3.2, and some containers filter it. */
	if (got < 0 && (!addressable || errno == ENOSYS || errno == EPERM)) {
		autofree char *path = xasprintf("/proc/%" PRIu32 "/mem", pid);
		autoclose int fd = system_open_pseudo(path);

		got = fd < 0 ? 0 : pread(fd, bytes, size, (off_t)address);
	}
	return got < 0 ? 0 : (size_t)got;
}
