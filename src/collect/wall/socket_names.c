#include "socket_names.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>
#include <sys/xattr.h>

#include "xperf/base/clock.h"
#include "xperf/base/text.h"
#include "xperf/host/pseudo.h"

enum {
	MOST_KNOWN = 4096,

	/* A table can take milliseconds to read, so that gets only this part of the time. */
	SEARCH_SPACING = 50,

	/* The columns of the tables. */
	INET_LOCAL = 1,
	INET_REMOTE = 2,
	INET_INODE = 9,
	UNIX_INODE = 6,
};

static const struct protocol {
	const char *kernel_name;
	const char *table;
	const char *name;
} protocols[] = {
	{ "TCP", "tcp", "tcp" },    { "TCPv6", "tcp6", "tcp" }, { "UDP", "udp", "udp" },
	{ "UDPv6", "udp6", "udp" }, { "UNIX", "unix", "unix" }, { "UNIX-STREAM", "unix", "unix" },
};

static const struct protocol *find_protocol(const char *link)
{
	char name[32] = { 0 };

	getxattr(link, "system.sockprotoname", name, sizeof(name) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (strcmp(name, protocols[i].kernel_name) == 0)
			return &protocols[i];
	return NULL;
}

static const char *column(const char *line, unsigned index)
{
	for (line += strspn(line, " "); index--; line += strspn(line, " "))
		line += strcspn(line, " ");
	return line;
}

/* From "0100007F:1538": 32-bit words as they lie in memory, and a port. NULL for port 0. */
static char *describe_endpoint(const char *text)
{
	uint32_t words[4] = { 0 };
	size_t digits = strcspn(text, ":");
	char address[INET6_ADDRSTRLEN];
	unsigned long port = text[digits] ? strtoul(text + digits + 1, NULL, 16) : 0;

	for (size_t i = 0; i < MIN(digits / 8, ARRAY_SIZE(words)); i++) {
		autofree char *word = xstrndup(text + 8 * i, 8);

		words[i] = (uint32_t)strtoul(word, NULL, 16);
	}
	inet_ntop(digits == 8 ? AF_INET : AF_INET6, words, address, sizeof(address));
	if (!port)
		return NULL;
	return digits == 8 ? xasprintf("%s:%lu", address, port)
			   : xasprintf("[%s]:%lu", address, port);
}

/* NULL if the socket has no address. */
static char *describe(const struct protocol *protocol, const char *line, bool is_unix)
{
	if (is_unix) {
		const char *path = column(line, UNIX_INODE + 1);

		return *path ? xasprintf("unix %s", path) : NULL;
	}

	autofree char *local = describe_endpoint(column(line, INET_LOCAL));
	autofree char *remote = describe_endpoint(column(line, INET_REMOTE));

	return local ? xasprintf("%s %s%s%s", protocol->name, local, remote ? " -> " : "",
				 remote ?: "")
		     : NULL;
}

static char *search(const struct protocol *protocol, uint32_t tid, uint64_t inode)
{
	autofree char *table = pseudo_text("/proc/%" PRIu32 "/net/%s", tid, protocol->table);
	bool is_unix = strcmp(protocol->table, "unix") == 0;

	for (char *rest = table; rest;) {
		const char *line = strsep(&rest, "\n");

		if (strtoull(column(line, is_unix ? UNIX_INODE : INET_INODE), NULL, 10) == inode)
			return describe(protocol, line, is_unix);
	}
	return NULL;
}

char *socket_name(struct socket_names *names, uint32_t tid, const char *link, const char *target)
{
	uint64_t inode = strtoull(target + strcspn(target, "0123456789"), NULL, 10);
	const char *known = id_map_pointer(&names->known, inode);
	uint64_t now_ns = clock_monotonic_ns();

	if (known || now_ns < names->next_search_ns)
		return xstrdup(known ?: target);

	uint64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	const struct protocol *protocol = find_protocol(link);
	char *name = protocol ? search(protocol, tid, inode) : NULL;
	uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;

	/* Time in which there was no search is saved up, for up to a second. */
	names->next_search_ns = MAX(names->next_search_ns, now_ns - MIN(now_ns, NS_PER_SECOND)) +
				SEARCH_SPACING * cost_ns;
	if (names->known.entries.count == MOST_KNOWN)
		socket_names_clear(names);
	id_map_put(&names->known, inode)->pointer = xstrdup(name ?: target);
	return name ?: xstrdup(target);
}

void socket_names_clear(struct socket_names *names)
{
	id_map_for_each(entry, &names->known)
		free(entry->pointer);
	id_map_clear(&names->known);
}
