#include "early_commands.h"

#include <stdio.h>

#include "xperf/collect/track/process_files.h"

/* If the main thread is so far behind, it gets no more. */
#define MOST_WAITING 4096

struct exec {
	uint64_t time_ns;
	char name[16];
};

static uint64_t key_of(uint64_t pid, uint64_t time_ns)
{
	return hash_mix(hash_mix(0, pid), time_ns);
}

/* Takes `command`. */
static void set_command(struct early_commands *commands, uint64_t key, char *command)
{
	pthread_mutex_lock(&commands->lock);

	struct id_entry *entry = id_map_put(&commands->by_exec, key);

	free(entry->pointer);
	entry->pointer = command;
	pthread_mutex_unlock(&commands->lock);
}

/* Only the last exec of a process can be read, and a reading may already be of the next one. */
static void see_exec(struct early_commands *commands, const struct record *record)
{
	const struct id_entry *read = id_map_find(&commands->unproved, record->pid);
	struct id_entry *entry = id_map_put(&commands->fresh, record->pid);
	struct exec *other = entry->pointer;
	struct exec exec = { .time_ns = record->time_ns };

	if (read)
		set_command(commands, read->number, xstrdup(""));
	if (other)
		set_command(commands, key_of(record->pid, MIN(other->time_ns, exec.time_ns)),
			    xstrdup(""));
	if (other && other->time_ns > exec.time_ns)
		return;
	snprintf(exec.name, sizeof(exec.name), "%s", record->comm);
	free(other);
	entry->pointer = xmemdup(&exec, sizeof(exec));
}

void early_commands_see(struct early_commands *commands, struct cursor records)
{
	while (records.left) {
		struct record record;

		record_peek(commands->channels, record_next(&records), &record);
		if (record_is_exec(&record) && record.comm)
			see_exec(commands, &record);
	}
}

static bool has_room(struct early_commands *commands)
{
	pthread_mutex_lock(&commands->lock);

	size_t count = commands->by_exec.entries.count;

	pthread_mutex_unlock(&commands->lock);
	return count < MOST_WAITING;
}

void early_commands_end_sweep(struct early_commands *commands)
{
	id_map_clear(&commands->unproved);
	id_map_for_each(entry, &commands->fresh) {
		autofree struct exec *exec = entry->pointer;
		char *command = has_room(commands)
					? process_read_command((uint32_t)entry->key, exec->name)
					: NULL;
		uint64_t key = key_of(entry->key, exec->time_ns);

		if (!command)
			continue;
		set_command(commands, key, command);
		id_map_put(&commands->unproved, entry->key)->number = key;
	}
	id_map_clear(&commands->fresh);
}

char *early_commands_take(struct early_commands *commands, const struct record *exec)
{
	uint64_t key = key_of(exec->pid, exec->time_ns);

	pthread_mutex_lock(&commands->lock);

	char *command = id_map_pointer(&commands->by_exec, key);

	if (command)
		id_map_remove(&commands->by_exec, key);
	pthread_mutex_unlock(&commands->lock);
	return command;
}

void early_commands_clear(struct early_commands *commands)
{
	id_map_for_each(entry, &commands->by_exec)
		free(entry->pointer);
	id_map_clear(&commands->by_exec);
	id_map_clear(&commands->unproved);
}
