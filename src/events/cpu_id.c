#include "cpu_id.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "names.h"
#include "xperf/base/text.h"
#include "xperf/host/pseudo.h"

#define LARGEST_SHORT_ARM_ID 0xfffff

bool cpu_id_is_known(const struct cpu_id *id)
{
	return *id->vendor || id->implementer;
}

/* The member that a line of /proc/cpuinfo gives, or NULL. */
static uint64_t *number_field(struct cpu_id *id, const char *key)
{
	return name_is(key, "cpu family")	 ? &id->family
	       : name_is(key, "model")		 ? &id->model
	       : name_is(key, "CPU implementer") ? &id->implementer
	       : name_is(key, "CPU part")	 ? &id->part
						 : NULL;
}

static uint64_t cpuinfo_number(const char *cpuinfo, const char *key)
{
	autofree char *text = pseudo_field(cpuinfo, key);
	uint64_t value = 0;

	return text && text_to_u64(text, &value) ? value : 0;
}

static struct cpu_id from_cpuinfo(const char *cpuinfo)
{
	autofree char *vendor = pseudo_field(cpuinfo, "vendor_id");
	struct cpu_id id = {
		.family = cpuinfo_number(cpuinfo, "cpu family"),
		.model = cpuinfo_number(cpuinfo, "model"),
		.stepping = cpuinfo_number(cpuinfo, "stepping"),
		.implementer = cpuinfo_number(cpuinfo, "CPU implementer"),
		.part = cpuinfo_number(cpuinfo, "CPU part"),
		.revision = cpuinfo_number(cpuinfo, "CPU variant") << 4 |
			    cpuinfo_number(cpuinfo, "CPU revision"),
	};

	snprintf(id.vendor, sizeof(id.vendor), "%s", vendor ?: "");
	return id;
}

/* The kernel takes many milliseconds to describe hundreds of processors, so this reads little. */
static struct cpu_id read_first(void)
{
	autoclose int fd = system_open_pseudo("/proc/cpuinfo");
	char cpuinfo[1024] = "";

	while (fd >= 0 && read(fd, cpuinfo, sizeof(cpuinfo) - 1) < 0 && errno == EINTR)
		continue;
	return from_cpuinfo(cpuinfo);
}

struct cpu_id cpu_id_read(const struct cpu_list *cpus)
{
	struct cpu_id first = read_first();

	/* All the cores of a hybrid x86 CPU give the same model. */
	if (!cpus || !first.implementer)
		return first;

	autofree char *cpuinfo = pseudo_text("/proc/cpuinfo");

	for (const char *block = cpuinfo; block; block = strstr(block + 1, "\nprocessor"))
		if (cpu_list_has(cpus, (int)MIN(cpuinfo_number(block, "processor"), INT32_MAX)))
			return from_cpuinfo(block);
	return (struct cpu_id){ 0 };
}

static bool parse_hex(const char *digits, uint64_t *value)
{
	autofree char *text = xasprintf("0x%s", digits);

	return text_to_u64(text, value);
}

static bool parse_arm(const char *text, struct cpu_id *id)
{
	uint64_t value;

	if (strncasecmp(text, "0x", 2) != 0 || !text_to_u64(text, &value) || value > UINT32_MAX)
		return false;
	if (value <= LARGEST_SHORT_ARM_ID)
		*id = (struct cpu_id){ .implementer = value >> 12, .part = value & 0xfff };
	else
		*id = (struct cpu_id){ .implementer = value >> 24,
				       .part = value >> 4 & 0xfff,
				       .revision = (value >> 16 & 0xf0) | (value & 0xf) };
	return id->implementer;
}

bool cpu_id_parse(const char *text, struct cpu_id *id)
{
	scoped(string_list) parts = { 0 };
	struct cpu_id x86 = { 0 };

	text_split(text, '-', &parts);
	if (parts.count == 1)
		return parse_arm(text, id);
	if (parts.count < 3 || parts.count > 4 || !*parts.items[0] ||
	    strlen(parts.items[0]) >= sizeof(x86.vendor) ||
	    !text_to_u64(parts.items[1], &x86.family) || !parse_hex(parts.items[2], &x86.model) ||
	    (parts.count == 4 && !parse_hex(parts.items[3], &x86.stepping)))
		return false;
	snprintf(x86.vendor, sizeof(x86.vendor), "%s", parts.items[0]);
	*id = x86;
	return true;
}

char *cpu_id_text(const struct cpu_id *id)
{
	if (id->implementer)
		return xasprintf("0x%02" PRIx64 "%03" PRIx64, id->implementer, id->part);
	return xasprintf("%s-%" PRIu64 "-%" PRIX64, id->vendor, id->family, id->model);
}

/* A comma list of numbers and ranges, such as "0-15,32". */
static bool is_in_ranges(uint64_t value, const char *ranges)
{
	for (char *end; *ranges; ranges = end + (*end != '\0')) {
		uint64_t first = strtoull(ranges, &end, 0);
		uint64_t last = *end == '-' ? strtoull(end + 1, &end, 0) : first;

		if (value >= first && value <= last)
			return true;
	}
	return false;
}

bool cpu_id_fits(const struct cpu_id *id, const struct cpu_table *table)
{
	struct cpu_id own = *id;

	vector_for_each(rule, &table->cpuinfo) {
		const uint64_t *number = number_field(&own, rule->key);

		if (number ? !is_in_ranges(*number, rule->value)
			   : !name_in_list(id->vendor, rule->value))
			return false;
	}
	return true;
}

struct cpu_id cpu_id_of_table(const struct cpu_table *table)
{
	struct cpu_id id = { 0 };

	vector_for_each(rule, &table->cpuinfo) {
		uint64_t *number = number_field(&id, rule->key);

		if (number)
			*number = strtoull(rule->value, NULL, 0);
		else
			snprintf(id.vendor, sizeof(id.vendor), "%s", rule->value);
	}
	return id;
}
