/* The processes that a target started before we came, which inherit no events. */
#include <inttypes.h>
#include <unistd.h>

#include "xperf/base/buffer.h"
#include "xperf/base/id_map.h"
#include "xperf/base/text.h"
#include "xperf/collect/target/target.h"
#include "xperf/collect/track/process_files.h"
#include "xperf/host/pseudo.h"

enum {
	MOST_NAMED = 4,
	MOST_LISTED = 256,
};

struct relative {
	uint32_t pid;
	struct process_status status;
};

struct family {
	VECTOR(struct relative) others; /* every process not yet known to belong to it */
	VECTOR(struct relative) members; /* the target's, then their descendants */
};

static void family_clear(struct family *family)
{
	vector_clear(&family->others);
	vector_clear(&family->members);
}

static void gather(const struct target *target, struct family *family)
{
	scoped(string_list) names = { 0 };
	scoped(id_map) members = { 0 };
	uint64_t pid;

	vector_for_each(each, &target->pids) {
		vector_push(&family->members, (struct relative){ .pid = (uint32_t)*each });
		id_map_put(&members, (uint64_t)*each);
	}
	if (!members.entries.items)
		return;
	pseudo_list(&names, "/proc");
	vector_for_each(name, &names) {
		struct relative other = { 0 };

		if (!text_to_u64(*name, &pid) || pid == (uint64_t)getpid() ||
		    id_map_find(&members, pid))
			continue;
		other.pid = (uint32_t)pid;
		if (process_read_status(other.pid, other.pid, &other.status))
			vector_push(&family->others, other);
	}
	for (size_t known = 0; known != family->members.count;) {
		known = family->members.count;
		vector_for_each(other, &family->others) {
			if (id_map_find(&members, other->pid) ||
			    !id_map_find(&members, other->status.parent_pid))
				continue;
			id_map_put(&members, other->pid);
			vector_push(&family->members, *other);
		}
	}
}

void target_add_descendants(struct target *target)
{
	scoped(family) family = { 0 };

	gather(target, &family);
	while (target->pids.count < family.members.count)
		vector_push(&target->pids, (pid_t)family.members.items[target->pids.count].pid);
}

void target_note_children(const struct target *target, struct string_list *notes)
{
	scoped(family) family = { 0 };
	scoped(buffer) named = { 0 };
	scoped(buffer) remedy = { 0 };

	if (target->kind != TARGET_PROCESSES)
		return;
	gather(target, &family);
	if (family.members.count <= target->pids.count)
		return;

	const struct relative *children = family.members.items + target->pids.count;
	size_t count = family.members.count - target->pids.count;

	for (size_t i = 0; i < MIN(count, MOST_NAMED); i++)
		buffer_printf(&named, "%s'%s' (%" PRIu32 ")", i ? ", " : "",
			      children[i].status.name, children[i].pid);
	if (count > MOST_NAMED)
		buffer_printf(&named, " and %zu more", count - MOST_NAMED);
	for (size_t i = 0; count <= MOST_LISTED && i < family.members.count; i++)
		buffer_printf(&remedy, "%s%" PRIu32, i ? "," : "-p ", family.members.items[i].pid);
	note_add(notes,
		 "children that exist already are left out: %s; to include them, record with "
		 "--descendants or give %s",
		 buffer_text(&named), remedy.size ? buffer_text(&remedy) : "their ids to -p too");
}
