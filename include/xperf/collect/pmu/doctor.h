/* Finds out, by trying each thing on ourselves, what can be measured here. */
#pragma once

#include "xperf/base/vector.h"
#include "xperf/host/facts.h"

enum verdict {
	VERDICT_YES,
	VERDICT_NO,
	VERDICT_UNTRIED /* an earlier finding rules it out */
};

struct finding {
	const char *key; /* "overflow_interrupts" */
	enum verdict verdict;
	char *detail;
	char *remedy; /* "" if none */
};

struct doctor_report {
	struct host_facts host;
	VECTOR(struct finding) findings; /* always the same keys, in the same order */
	bool can_record; /* with perf_event */
	bool can_trace; /* then it can record even without perf_event */
	bool can_count;
	bool samples_hardware;
};

/* Fills an all-zero report. */
void doctor_examine(struct doctor_report *report);
void doctor_report_clear(struct doctor_report *report);
