#include "tracefs.h"

#include <errno.h>
#include <string.h>

#include "../names.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"
#include "xperf/host/pseudo.h"
#include "xperf/host/system.h"

#define USUAL_ROOT "/sys/kernel/tracing"
/* Before Linux 4.1, tracing was a part of debugfs. */
#define OLD_ROOT "/sys/kernel/debug/tracing"

static struct error *explain_unreadable(const char *root, int errnum)
{
	if (errnum == EPERM)
		return error_set_remedy(
			error_new("the kernel is locked down, or a security policy protects %s",
				  root),
			"see /sys/kernel/security/lockdown and dmesg");
	if (errnum != EACCES)
		return error_new("%s cannot be read: %s", root, strerror(errnum));
	return error_set_remedy(
		error_new("tracepoints are named in %s, which this user may not read", root),
		"run xperf as root, or let your group read it: "
		"'sudo mount -o remount,mode=750,gid=$(id -g) %s'",
		root);
}

static struct error *explain_unmounted(int old_root_errno)
{
	autofree char *types = pseudo_text("/proc/filesystems");

	if (!types || strstr(types, "\ttracefs"))
		return error_set_remedy(
			error_new("tracepoints are named in tracefs, which is not mounted at %s",
				  USUAL_ROOT),
			"run 'sudo mount -t tracefs nodev %s'; a container needs the host's, with "
			"'-v %s:%s:ro'",
			USUAL_ROOT, USUAL_ROOT, USUAL_ROOT);
	if (old_root_errno == EACCES)
		return error_set_remedy(
			error_new("tracepoints are named in %s, which this user may not read",
				  OLD_ROOT),
			"run xperf as root");
	return error_set_remedy(
		error_new("this kernel has no tracefs, in which tracepoints are named"),
		"it needs CONFIG_EVENT_TRACING=y; before Linux 4.1, run "
		"'sudo mount -t debugfs nodev /sys/kernel/debug'");
}

static int open_errno(const char *directory)
{
	autoclose int fd = system_open_pseudo(directory);

	return fd < 0 ? errno : 0;
}

static struct error *find_root(const char **root)
{
	int usual = open_errno(USUAL_ROOT "/events");
	int old = usual ? open_errno(OLD_ROOT "/events") : 0;

	*root = usual ? OLD_ROOT : USUAL_ROOT;
	if (!old)
		return NULL;
	return usual == ENOENT ? explain_unmounted(old) : explain_unreadable(USUAL_ROOT, usual);
}

struct error *tracefs_list(const char *group, struct string_list *names)
{
	scoped(string_list) groups = { 0 };
	const char *root;

	TRY(find_root(&root));
	pseudo_list(&groups, "%s/events", root);
	vector_for_each(each, &groups) {
		scoped(string_list) members = { 0 };

		/* That group describes the records of the kernel's own tracers. */
		if ((group && !name_is(group, *each)) || name_is(*each, "ftrace"))
			continue;
		if (!pseudo_list(&members, "%s/events/%s", root, *each) && group && errno == EACCES)
			return explain_unreadable(root, EACCES);
		vector_for_each(member, &members)
			if (!name_in_list(*member, "enable,filter"))
				string_list_add(names, "%s:%s", *each, *member);
	}
	return NULL;
}

static char *read_description(const char *root, const char *name, const char *file)
{
	size_t length = strcspn(name, ":");

	return pseudo_text("%s/events/%.*s/%s/%s", root, (int)length, name,
			   name + length + !!name[length], file);
}

struct error *tracefs_id(const char *name, uint64_t *id)
{
	const char *root;

	TRY(find_root(&root));

	autofree char *text = read_description(root, name, "id");

	if (!text && errno != ENOENT)
		return explain_unreadable(root, errno);
	if (!text || !text_to_u64(text, id))
		return error_new("the kernel does not offer this tracepoint to profilers");
	return NULL;
}

char *tracefs_format(const char *name)
{
	const char *root;
	owned(error) err = find_root(&root);

	return err ? NULL : read_description(root, name, "format");
}
