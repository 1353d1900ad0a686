#include <inttypes.h>
#include <string.h>

#include "common/command.h"
#include "common/option_values.h"
#include "xperf/base/json.h"
#include "xperf/base/text.h"
#include "xperf/collect/recorder/control.h"
#include "xperf/profile/store/reader.h"

extern const struct command ctl_command;

static void print_status(struct json_object *status)
{
	static const char *const members[] = { "state",	  "pid",	  "target",   "elapsed_ms",
					       "samples", "lost_samples", "rotations" };

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		const char *text = json_get_text(status, members[i]);
		autofree char *value =
			text ? text_printable(text)
			     : xasprintf("%" PRIu64, json_get_u64(status, members[i]));

		printf("%-13s %s\n", members[i], value);
	}
}

static int ask(const char *session_dir, enum control_request request, bool as_json)
{
	autofree char *reply = NULL;
	struct error *err = control_ask(session_dir, request, &reply);

	if (err)
		return fail(err, EXIT_FAILURE);

	owned(json_object) status = json_parse(reply, strlen(reply));
	const char *failure = status ? json_get_text(status, "error") : "its answer makes no sense";

	if (failure)
		return fail(error_set_cause(error_new("the recorder failed"), "%s", failure),
			    EXIT_FAILURE);
	if (as_json)
		puts(json_text(status, true));
	else if (request == CONTROL_STATUS)
		print_status(status);
	return finish_output(stdout, "the output");
}

static int run(int argc, const char **argv)
{
	const char *session_dir = DEFAULT_SESSION_DIR;
	const char *format = NULL;
	const struct poptOption table[] = {
		{ "session-dir", 'd', POPT_ARG_STRING, &session_dir, 0,
		  "the recorder's directory (" DEFAULT_SESSION_DIR ")", "DIR" },
		{ "format", 0, POPT_ARG_STRING, &format, 0, "text or json", "FORMAT" },
		OPTION_CHOICES(text_or_json),
		POPT_TABLEEND,
	};
	scoped(arguments) arguments = { 0 };
	bool as_json = false;
	int request = 0;
	int status;

	if (!arguments_parse(&ctl_command, table, argc, argv, &arguments, &status))
		return status;

	struct error *err = option_wants_json(format, &as_json);

	if (!err && arguments.operand_count != 1)
		err = error_new("give one of %s", ctl_command.operands);
	if (!err)
		err = option_choice("the request", arguments.operands[0], control_request_names,
				    &request);
	return err ? fail_usage(&ctl_command, err) : ask(session_dir, request, as_json);
}

const struct command ctl_command = {
	.name = "ctl",
	.summary = "Ask a running recorder how it is doing, or tell it what to do",
	.operands = "status|flush|pause|resume|stop",
	.example = "xperf record --daemon -p PID\n"
		   "xperf ctl flush && xperf report -l\n"
		   "xperf ctl stop",
	.run = run,
};
