#include "script.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "xperf/base/alloc.h"

static const struct old_linux versions[] = {
	{ .release = "2.6.32",
	  .attr_size = PERF_ATTR_SIZE_VER0,
	  .attr_bit = 15,
	  .sample_type_bit = 11,
	  .software_event = PERF_COUNT_SW_ALIGNMENT_FAULTS,
	  .open_flag_bit = 2,
	  .ioctl_number = 6,
	  .unknown_event_errno = EINVAL },
	/* It knew mmap2, bit 23, but refused it. */
	{ .release = "3.14",
	  .attr_size = PERF_ATTR_SIZE_VER3,
	  .attr_bit = 23,
	  .sample_type_bit = 18,
	  .software_event = PERF_COUNT_SW_BPF_OUTPUT,
	  .open_flag_bit = 4,
	  .ioctl_number = 8,
	  .unknown_event_errno = ENOENT,
	  .has_event_sources = true,
	  .mappings_have_mode = true },
};

static const char *const pmu_names[] = {
	[PMU_REAL] = "real",	 [PMU_NONE] = "none",
	[PMU_WORKS] = "works",	 [PMU_NO_INTERRUPT] = "no-interrupt",
	[PMU_SILENT] = "silent", [PMU_DEAD] = "dead",
};

static const struct {
	const char *name;
	int errnum;
} errno_names[] = {
	{ "EACCES", EACCES }, { "EPERM", EPERM },	    { "ENOSYS", ENOSYS },
	{ "ENOENT", ENOENT }, { "EOPNOTSUPP", EOPNOTSUPP }, { "EINVAL", EINVAL },
	{ "ENODEV", ENODEV }, { "EBUSY", EBUSY },	    { "ENOSPC", ENOSPC },
	{ "EMFILE", EMFILE }, { "ENOMEM", ENOMEM },	    { "ESRCH", ESRCH },
};

static bool set_errno(const char *name, int *errnum)
{
	for (size_t i = 0; i < ARRAY_SIZE(errno_names); i++)
		if (strcmp(name, errno_names[i].name) == 0)
			*errnum = errno_names[i].errnum;
	return *errnum != 0;
}

static bool set_version(const char *release, struct script *script)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		if (strcmp(release, versions[i].release) == 0)
			script->old_linux = &versions[i];
	return script->old_linux != NULL;
}

static bool set_pmu(const char *name, struct script *script)
{
	for (size_t i = 0; i < ARRAY_SIZE(pmu_names); i++) {
		if (strcmp(name, pmu_names[i]) == 0) {
			script->pmu = (enum scripted_pmu)i;
			return true;
		}
	}
	return false;
}

static bool set_driver(const char *name, struct script *script)
{
	static const char *const names[] = { [DRIVER_PLAIN] = "plain",
					     [DRIVER_INTEL] = "intel",
					     [DRIVER_AMD] = "amd",
					     [DRIVER_ARM] = "arm",
					     [DRIVER_APPLE] = "apple" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcmp(name, names[i]) == 0) {
			script->driver = (enum scripted_driver)i;
			return true;
		}
	}
	return false;
}

static void read_rate(const char *path, struct script *script)
{
	FILE *file = fopen(path, "re");
	char line[32];

	if (!file)
		return;
	if (fgets(line, sizeof(line), file))
		script->max_rate = strtoll(line, NULL, 10);
	fclose(file);
}

static bool set_text(const char *value, char *text)
{
	return snprintf(text, SCRIPT_TEXT_SIZE, "%s", value) < SCRIPT_TEXT_SIZE;
}

static bool set_plain(const char *key, const char *value, struct script *script)
{
	const struct {
		const char *key;
		int64_t *number;
		bool *flag;
	} words[] = {
		{ "paranoid", .number = &script->paranoid },
		{ "max-rate", .number = &script->max_rate },
		{ "locked", .number = &script->locked_kib },
		{ "rarity", .number = &script->rarity },
		{ "withheld", .number = &script->withheld },
		{ "counters", .number = &script->counters },
		{ "held", .number = &script->held },
		{ "precise", .number = &script->precise },
		{ "missing-type", .number = &script->missing_type },
		{ "package-types", .number = &script->package_types },
		{ "delivered", .number = &script->delivered },
		{ "fail-at", .number = &script->fail_at },
		{ "kill-at", .number = &script->kill_at },
		{ "seccomp", .flag = &script->seccomp },
		{ "no-perf-events", .flag = &script->no_perf_events },
		{ "no-peeking", .flag = &script->no_peeking },
		{ "no-schedstat", .flag = &script->no_schedstat },
		{ "no-ptrace", .flag = &script->no_ptrace },
		{ "keeps-registers", .flag = &script->keeps_registers },
		{ "no-exclusion", .flag = &script->no_exclusion },
		{ "no-guest", .flag = &script->no_guest },
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcmp(key, words[i].key) != 0)
			continue;
		if (words[i].flag)
			*words[i].flag = true;
		else
			*words[i].number = strtoll(value, NULL, 10);
		return true;
	}
	return false;
}

static bool set_word(const char *key, const char *value, struct script *script)
{
	if (strcmp(key, "linux") == 0)
		return set_version(value, script);
	if (strcmp(key, "errno") == 0)
		return set_errno(value, &script->open_errno);
	if (strcmp(key, "hardware-errno") == 0)
		return set_errno(value, &script->hardware_errno);
	if (strcmp(key, "pmu") == 0)
		return set_pmu(value, script);
	if (strcmp(key, "skid") == 0) {
		script->skids_address = true;
		script->skids_registers = !*value;
		return true;
	}
	if (strcmp(key, "rate-file") == 0) {
		read_rate(value, script);
		return true;
	}
	if (strcmp(key, "driver") == 0)
		return set_driver(value, script);
	if (strcmp(key, "counts") == 0)
		return set_text(value, script->counts);
	if (strcmp(key, "machine") == 0)
		return set_text(value, script->machine);
	if (strcmp(key, "call-log") == 0)
		return set_text(value, script->call_log);
	if (strcmp(key, "sync-gate") == 0)
		return set_text(value, script->sync_gate);
	return !*key || set_plain(key, value, script);
}

struct script script_read(void)
{
	struct script script = { .paranoid = -1,
				 .max_rate = -1,
				 .locked_kib = -1,
				 .rarity = 1,
				 .delivered = 1,
				 .counters = -1,
				 .missing_type = -1,
				 .package_types = -1,
				 .fail_at = -1,
				 .kill_at = -1 };
	const char *text = getenv("XPERF_SCRIPT");
	autofree char *words = xstrdup(text ? text : "");

	for (char *rest = words; rest;) {
		char *value = strsep(&rest, " ");
		const char *key = strsep(&value, "=");

		if (!set_word(key, value ? value : "", &script)) {
			fprintf(stderr, "XPERF_SCRIPT: bad word '%s'\n", key);
			abort();
		}
	}
	return script;
}
