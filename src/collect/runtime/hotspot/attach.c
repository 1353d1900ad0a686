#include "attach.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "memory.h"
#include "xperf/base/file.h"
#include "xperf/collect/track/process_files.h"
#include "xperf/host/pseudo.h"

enum {
	WAIT_US = 250000,
	POLL_US = 2000,
	LARGEST_COUNTERS = 4 << 20,
	COUNTER_HEADER_BYTES = 20
};

struct vm_attach {
	uint32_t pid;
	uint32_t inner_pid; /* that it knows itself by */
	int tmp_fd;
	char map_name[32];
	char trigger_name[32];
	struct stat map; /* as the VM last wrote it for us; all zero before that */
	bool awaits_map; /* the VM had not answered the last request when we stopped waiting */
	bool is_map_wanted; /* by somebody else too */
	bool has_signalled;
	bool has_trigger;
};

struct vm_attach *vm_attach_new(uint32_t pid)
{
	autofree char *tmp = xasprintf("/proc/%" PRIu32 "/root/tmp", pid);
	struct process_identity identity;

	if (!pseudo_has_our_pids() || !process_read_identity(pid, &identity) ||
	    identity.owner != geteuid())
		return NULL;

	struct vm_attach attach = { .pid = pid, .inner_pid = identity.inner_id };
	autoclose int tmp_fd = file_open_directory(AT_FDCWD, tmp, O_NOFOLLOW);
	struct stat map;

	snprintf(attach.map_name, sizeof(attach.map_name), "perf-%" PRIu32 ".map",
		 attach.inner_pid);
	snprintf(attach.trigger_name, sizeof(attach.trigger_name), ".attach_pid%" PRIu32,
		 attach.inner_pid);
	if (tmp_fd < 0 || fstatat(tmp_fd, attach.map_name, &map, AT_SYMLINK_NOFOLLOW) == 0)
		return NULL;
	attach.tmp_fd = take_fd(&tmp_fd);
	return xmemdup(&attach, sizeof(attach));
}

static void remove_trigger(struct vm_attach *attach)
{
	if (attach->has_trigger)
		unlinkat(attach->tmp_fd, attach->trigger_name, 0);
	attach->has_trigger = false;
}

/* False if the VM must not write there, since it would follow a link. */
static bool check_map(struct vm_attach *attach)
{
	struct stat now;

	if (fstatat(attach->tmp_fd, attach->map_name, &now, AT_SYMLINK_NOFOLLOW) != 0)
		return true;

	bool is_sound = S_ISREG(now.st_mode) && now.st_uid == geteuid();
	bool is_as_left = file_is_same(&attach->map, &now) && !file_was_touched(&attach->map, &now);

	/* The user may run jcmd, or have given -XX:+DumpPerfMapAtExit. */
	attach->is_map_wanted |= !is_sound || (!is_as_left && !attach->awaits_map);
	return is_sound;
}

void vm_attach_free(struct vm_attach *attach)
{
	if (!attach)
		return;
	remove_trigger(attach);
	if (check_map(attach) && !attach->is_map_wanted)
		unlinkat(attach->tmp_fd, attach->map_name, 0);
	close(attach->tmp_fd);
	free(attach);
}

/* -1 unless it is the VM itself that listens. */
static int connect_to_vm(const struct vm_attach *attach)
{
	autofree char *name = xasprintf(".java_pid%" PRIu32, attach->inner_pid);
	/* A link in a container's /tmp could otherwise lead to any socket of ours. */
	autoclose int socket_file = openat(attach->tmp_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct timeval wait = { .tv_usec = WAIT_US };
	autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct ucred peer;
	socklen_t size = sizeof(peer);
	struct stat status;

	if (fstat(socket_file, &status) != 0 || !S_ISSOCK(status.st_mode))
		return -1;
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", socket_file);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &wait, sizeof(wait)) != 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &wait, sizeof(wait)) != 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
	    (uint32_t)peer.pid != attach->pid)
		return -1;
	return take_fd(&fd);
}

/* The first digit of one of the counters that the VM keeps in a file says whether it takes
 * requests. A counter's header ends with the offset of its value, and its name comes next. */
static bool counters_allow_attach(const struct vm_attach *attach)
{
	static const char name[] = "sun.rt.jvmCapabilities";
	autofree char *maps = pseudo_text("/proc/%" PRIu32 "/maps", attach->pid);
	char *path = maps ? strstr(maps, "/tmp/hsperfdata_") : NULL;
	scoped(buffer) counters = { 0 };

	if (!path)
		return false;
	path[strcspn(path, "\n")] = '\0';

	autoclose int fd = file_open_regular(attach->tmp_fd, path + strlen("/tmp/"), O_NOFOLLOW);

	if (fd < 0 || !file_read_all(fd, LARGEST_COUNTERS, &counters) || !counters.size)
		return false;

	const uint8_t *found = memmem(counters.bytes, counters.size, name, sizeof(name));

	if (!found || found - counters.bytes < COUNTER_HEADER_BYTES)
		return false;

	struct cursor counter =
		cursor_from(cursor_over(counters.bytes, counters.size, ORDER_HOST),
			    (size_t)(found - counters.bytes) - COUNTER_HEADER_BYTES);
	struct cursor offset = cursor_from(counter, COUNTER_HEADER_BYTES - sizeof(uint32_t));
	struct cursor value = cursor_from(counter, cursor_u32(&offset));

	return cursor_u8(&value) == '1';
}

/* Otherwise SIGQUIT would end the process, or go to a handler of the program's own. */
static bool handles_quit(uint32_t pid)
{
	autofree char *status = pseudo_text("/proc/%" PRIu32 "/status", pid);
	autofree char *caught = status ? pseudo_field(status, "SigCgt") : NULL;
	scoped(string_list) threads = { 0 };

	if (!caught || !(strtoull(caught, NULL, 16) >> (SIGQUIT - 1) & 1) ||
	    !pseudo_list(&threads, "/proc/%" PRIu32 "/task", pid))
		return false;
	for (size_t i = 0; i < threads.count; i++) {
		autofree char *name =
			pseudo_text("/proc/%" PRIu32 "/task/%s/comm", pid, threads.items[i]);

		if (name && strcmp(name, "Signal Dispatch") == 0)
			return true;
	}
	return false;
}

/* The VM opens its socket if it finds a certain file when it gets SIGQUIT. Without the file it
 * prints its threads, so that stays until the socket is there. */
static int start_listener(struct vm_attach *attach)
{
	if (attach->has_signalled || !handles_quit(attach->pid) || !counters_allow_attach(attach))
		return -1;

	autoclose int trigger = openat(attach->tmp_fd, attach->trigger_name,
				       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int fd = -1;

	attach->has_signalled = attach->has_trigger = trigger >= 0;
	if (trigger < 0 || kill((pid_t)attach->pid, SIGQUIT) != 0)
		return -1;
	for (int waited = 0; fd < 0 && waited < WAIT_US; waited += POLL_US) {
		usleep(POLL_US);
		fd = connect_to_vm(attach);
	}
	return fd;
}

bool vm_attach_request_map(struct vm_attach *attach)
{
	/* The protocol's version, the operation and its three arguments. */
	static const char request[] = "1\0jcmd\0Compiler.perfmap\0\0";
	char reply[256];

	if (!check_map(attach))
		return false;

	autoclose int fd = connect_to_vm(attach);

	if (fd < 0)
		fd = start_listener(attach);
	if (fd < 0)
		return false;
	remove_trigger(attach);
	if (send(fd, request, sizeof(request), MSG_NOSIGNAL) != sizeof(request))
		return false;

	ssize_t size = recv(fd, reply, sizeof(reply), MSG_WAITALL);

	/* A VM that hangs up has ended, and the map that it wrote on its way out is not ours. */
	attach->awaits_map = size < 0 && (errno == EAGAIN || errno == EINTR);
	if (size <= 0)
		return false;
	fstatat(attach->tmp_fd, attach->map_name, &attach->map, AT_SYMLINK_NOFOLLOW);
	return reply[0] == '0';
}
