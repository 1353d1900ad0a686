#include <stdio.h>

#include "common/command.h"
#include "common/option_values.h"
#include "xperf/base/json.h"
#include "xperf/base/text.h"
#include "xperf/collect/pmu/doctor.h"

enum {
	TITLE_WIDTH = 21,
	VERDICT_WIDTH = 5
};

extern const struct command doctor_command;

static const char *conclusion(const struct doctor_report *report)
{
	if (report->can_record && report->samples_hardware)
		return "xperf can record here, with hardware events.";
	if (report->can_record)
		return "xperf can record here, with the cpu-clock timer standing in for cycles.";
	if (report->can_trace)
		return report->can_count
			       ? "xperf can count here, and record with --sampler=ptrace."
			       : "xperf can record CPU time here, with ptrace, but not count.";
	return report->can_count ? "xperf can count here, but not record."
				 : "xperf can neither record nor count here.";
}

/* The host's and the user's names are left out: this is meant to be pasted in public. */
static void print_machine(const struct host_facts *host)
{
	autofree char *release = text_printable(host->kernel_release);
	autofree char *cpu = text_printable(host->cpu_name);

	printf("xperf " PACKAGE_VERSION " on Linux %s, %s\n%s", release, host->machine, cpu);
	if (host->cpu_khz)
		printf(", %u MHz", host->cpu_khz / 1000);
	printf("%s\nRunning as %s%s%s\n\n", host->virtual_machine ? ", in a virtual machine" : "",
	       host->root ? "root" : "an ordinary user",
	       host->user_namespace ? ", in a user namespace" : "",
	       host->seccomp_filter ? ", under a seccomp filter" : "");
}

static void print_finding(const struct finding *finding)
{
	autofree char *title = xstrdup(finding->key);
	autofree char *detail = text_printable(finding->detail);

	for (char *letter = title; *letter; letter++)
		if (*letter == '_')
			*letter = ' ';
	if (finding->verdict == VERDICT_UNTRIED)
		printf("%-*s-\n", TITLE_WIDTH, title);
	else
		printf("%-*s%-*s%s\n", TITLE_WIDTH, title, VERDICT_WIDTH,
		       finding->verdict == VERDICT_YES ? "yes" : "NO", detail);
	if (*finding->remedy)
		printf("%*sremedy: %s\n", TITLE_WIDTH + VERDICT_WIDTH, "", finding->remedy);
}

static void print_text(const struct doctor_report *report)
{
	print_machine(&report->host);
	vector_for_each(finding, &report->findings)
		print_finding(finding);
	printf("\n%s\n", conclusion(report));
}

static void print_json(const struct doctor_report *report)
{
	static const char *const verdicts[] = {
		[VERDICT_YES] = "yes", [VERDICT_NO] = "no", [VERDICT_UNTRIED] = "untried"
	};
	const struct host_facts *host = &report->host;
	owned(json_object) document = json_new();

	json_add_text(document, "version", PACKAGE_VERSION);
	json_add_text(document, "kernel", host->kernel_release);
	json_add_text(document, "machine", host->machine);
	json_add_text(document, "cpu", host->cpu_name);
	json_add_u64(document, "cpu_khz", host->cpu_khz);
	json_add_bool(document, "virtual_machine", host->virtual_machine);
	json_add_bool(document, "root", host->root);
	json_add_bool(document, "seccomp_filter", host->seccomp_filter);
	json_add_bool(document, "nmi_watchdog", host->nmi_watchdog);
	if (!host->lacks_perf_events)
		json_add_i64(document, "paranoid", host->paranoid);
	json_add_bool(document, "can_record", report->can_record || report->can_trace);
	json_add_bool(document, "can_count", report->can_count);

	struct json_object *checks = json_add_object(document, "checks");

	vector_for_each(finding, &report->findings) {
		struct json_object *check = json_add_object(checks, finding->key);

		json_add_text(check, "result", verdicts[finding->verdict]);
		json_add_text(check, "detail", finding->detail);
		json_add_text(check, "remedy", finding->remedy);
	}
	puts(json_text(document, true));
}

static int run(int argc, const char **argv)
{
	const char *format = NULL;
	const char *session_dir = NULL; /* accepted by every command */
	const struct poptOption table[] = {
		{ "format", 0, POPT_ARG_STRING, &format, 0, "text or json", "FORMAT" },
		OPTION_CHOICES(text_or_json),
		{ "session-dir", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &session_dir, 0,
		  NULL, NULL },
		POPT_TABLEEND,
	};
	scoped(arguments) arguments = { 0 };
	scoped(doctor_report) report = { 0 };
	bool json = false;
	int status;

	if (!arguments_parse(&doctor_command, table, argc, argv, &arguments, &status))
		return status;

	struct error *err = arguments.operand_count
				    ? error_new("'%s' is not an option", arguments.operands[0])
				    : option_wants_json(format, &json);

	if (err)
		return fail_usage(&doctor_command, err);
	doctor_examine(&report);
	(json ? print_json : print_text)(&report);
	status = finish_output(stdout, "the output");
	return report.can_record || report.can_trace ? status : EXIT_FAILURE;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Test what can be measured here, and say how to mend the rest",
	.operands = "",
	.example = "xperf doctor",
	.run = run,
};
