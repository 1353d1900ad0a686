#include "xperf/collect/runtime/python/processes.h"

#include <errno.h>
#include <pthread.h>
#include <sys/uio.h>

#include "build.h"
#include "xperf/collect/track/mapped_file.h"

/* Beyond so many threads all are forgotten, and found again when they are next read. */
#define MOST_KNOWN 16384
#define PIECES_PER_CALL 128

struct known_thread {
	uint32_t pid;
	struct python_thread thread;
};

struct python_processes {
	pthread_mutex_t lock; /* guards the rest; never held during a system call */
	struct id_map interpreters; /* by pid; NULL if the process has none */
	struct id_map threads; /* by tid */
	uint64_t changes;
	struct id_map living; /* by pid, how many more times it was added than removed */
};

struct python_processes *python_processes_new(void)
{
	return xmemdup(&(struct python_processes){ .lock = PTHREAD_MUTEX_INITIALIZER },
		       sizeof(struct python_processes));
}

static void forget_all(struct id_map *map)
{
	id_map_for_each(entry, map)
		free(entry->pointer);
	id_map_clear(map);
}

void python_processes_free(struct python_processes *processes)
{
	if (!processes)
		return;
	forget_all(&processes->interpreters);
	forget_all(&processes->threads);
	id_map_clear(&processes->living);
	free(processes);
}

static void remember(struct id_map *map, uint64_t key, const void *value, size_t size)
{
	if (map->entries.count == MOST_KNOWN)
		forget_all(map);

	struct id_entry *entry = id_map_put(map, key);

	free(entry->pointer);
	entry->pointer = value ? xmemdup(value, size) : NULL;
}

static bool read_singly(uint32_t tid, const struct memory_piece *pieces, size_t count)
{
	for (const struct memory_piece *piece = pieces; piece < pieces + count; piece++)
		if (process_read_memory(tid, piece->address, piece->to, piece->size) != piece->size)
			return false;
	return true;
}

static bool read_memory(void *context, const struct memory_piece *pieces, size_t count)
{
	uint32_t tid = *(const uint32_t *)context;

	for (size_t done = 0; done < count; done += PIECES_PER_CALL) {
		struct iovec local[PIECES_PER_CALL];
		struct iovec remote[PIECES_PER_CALL];
		size_t batch = MIN(count - done, PIECES_PER_CALL);
		size_t wanted = 0;

		for (size_t i = 0; i < batch; i++) {
			const struct memory_piece *piece = &pieces[done + i];

			local[i] = (struct iovec){ piece->to, piece->size };
			remote[i] =
				(struct iovec){ (void *)(uintptr_t)piece->address, piece->size };
			wanted += piece->size;
		}

		ssize_t got = process_vm_readv((pid_t)tid, local, batch, remote, batch, 0);

		/* Some containers filter the call. */
		if (got < 0 && (errno == ENOSYS || errno == EPERM))
			return read_singly(tid, pieces + done, count - done);
		if (got != (ssize_t)wanted)
			return false;
	}
	return true;
}

/* Leaves `interpreter` alone if the process has none. */
static void discover(struct task_id id, struct python_interpreter *interpreter)
{
	struct mapper mapper = { .pid = id.pid, .tid = id.tid };
	scoped(process_maps) maps = { 0 };

	process_maps_read(id.tid, &maps);
	vector_for_each(mmap, &maps.mappings) {
		if (!python_build_is_likely(mmap->path))
			continue;

		int errnum;
		owned(elf_file) file = mapped_file_open(&mapper, mmap, mmap->path, true, &errnum);
		struct python_build build;

		if (file && python_build_identify(file, mmap->file_offset, mmap->start, &build) &&
		    !build.obstacle) {
			*interpreter = build.interpreter;
			return;
		}
	}
}

/* In a container, the interpreter knows the thread by another number. */
static uint64_t own_id(uint32_t tid)
{
	struct process_identity identity;

	process_read_identity(tid, &identity);
	return identity.inner_id;
}

struct python_stack *python_processes_read(struct python_processes *processes, struct task_id id)
{
	struct python_interpreter interpreter = { 0 };
	struct known_thread known = { .pid = id.pid };

	if (!processes)
		return NULL;
	pthread_mutex_lock(&processes->lock);

	const struct id_entry *process = id_map_find(&processes->interpreters, id.pid);
	const struct known_thread *thread = id_map_pointer(&processes->threads, id.tid);
	uint64_t changes = processes->changes;
	bool is_new = !process;

	if (process && process->pointer)
		interpreter = *(const struct python_interpreter *)process->pointer;
	if (thread && thread->pid == id.pid)
		known = *thread;
	pthread_mutex_unlock(&processes->lock);

	struct python_stack *stack = NULL;
	uint64_t old_state = known.thread.state;
	bool is_new_thread = !known.thread.id;

	if (is_new)
		discover(id, &interpreter);
	if (interpreter.runtime) {
		known.thread.id = known.thread.id ?: own_id(id.tid);
		stack = python_stack_read(&interpreter,
					  &(struct python_memory){ read_memory, &id.tid },
					  &known.thread);
	}
	pthread_mutex_lock(&processes->lock);
	if (is_new && changes == processes->changes)
		remember(&processes->interpreters, id.pid,
			 interpreter.runtime ? &interpreter : NULL, sizeof(interpreter));
	if (interpreter.runtime && (is_new_thread || known.thread.state != old_state))
		remember(&processes->threads, id.tid, &known, sizeof(known));
	pthread_mutex_unlock(&processes->lock);
	return stack;
}

static void change(struct python_processes *processes, uint32_t pid, bool is_added)
{
	pthread_mutex_lock(&processes->lock);
	free(id_map_pointer(&processes->interpreters, pid));
	if (id_map_find(&processes->interpreters, pid))
		id_map_remove(&processes->interpreters, pid);
	processes->changes++;

	struct id_entry *living = id_map_put(&processes->living, pid);

	living->number = is_added ? living->number + 1 : living->number - 1;
	if (!living->number)
		id_map_remove(&processes->living, pid);
	pthread_mutex_unlock(&processes->lock);
}

void python_processes_add(struct python_processes *processes, uint32_t pid)
{
	change(processes, pid, true);
}

void python_processes_remove(struct python_processes *processes, uint32_t pid)
{
	change(processes, pid, false);
}

bool python_processes_exist(struct python_processes *processes)
{
	if (!processes)
		return false;
	pthread_mutex_lock(&processes->lock);

	bool exist = processes->living.entries.count;

	pthread_mutex_unlock(&processes->lock);
	return exist;
}

void python_processes_list(struct python_processes *processes, struct id_map *pids)
{
	pthread_mutex_lock(&processes->lock);
	id_map_for_each(living, &processes->living)
		id_map_put(pids, living->key);
	pthread_mutex_unlock(&processes->lock);
}

bool python_may_run_in(uint32_t pid)
{
	scoped(process_maps) maps = { 0 };

	process_maps_read(pid, &maps);
	vector_for_each(mmap, &maps.mappings)
		if (python_build_is_likely(mmap->path))
			return true;
	return false;
}
