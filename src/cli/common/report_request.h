/* From the command line of `xperf report` or opreport to what is to be shown. */
#pragma once

#include "pager.h"
#include "profile_input.h"
#include "xperf/present/report.h"

/* What a format needs of its table. */
enum format_kind {
	FORMAT_TEXT, /* nothing: every option applies */
	FORMAT_RECORDS, /* columns that are events, and shares of the total */
	FORMAT_XML, /* the table of owners */
};

struct report_format {
	const char *name;
	enum format_kind kind;
	void (*render)(FILE *out, const struct report *report); /* NULL for FORMAT_XML */
};

struct report_flags {
	int symbols;
	int details;
	int callgraph;
	int inclusive;
	int tree;
	int callers;
	int spread;
	int sources;
	int vaddrs;
	int accumulated;
	int global_percent;
	int own_image_only;
	int reverse;
	int no_header;
	int xml;
	int no_pager;
	const char *by;
	const char *time;
	const char *threshold;
	const char *format;
	const char *output;
	const char *session_dir;
	struct string_list included;
	struct string_list excluded;
	struct string_list merge;
	struct string_list sort;
	struct string_list metrics;
	struct naming_flags naming;
};

/* All zero is empty. */
struct report_request {
	struct arguments arguments;
	struct report_flags flags;
	const struct report_format *format;
	struct query_options options;
	struct file_search search;
	struct profile_input input;

	bool is_for_tty;
	struct pager pager;
	unsigned typed_merge; /* what -m asked for, to which a format may add */

	/* Of `common { old } { new }`, where `input` is the new. */
	bool is_differential;
	struct profile_input old_input;
	double change_threshold;
};

/* Returns false, with the exit status, if the command is over. */
bool report_request_parse(const struct command *command, int argc, const char **argv,
			  struct report_request *request, int *status);
void report_request_clear(struct report_request *request);
