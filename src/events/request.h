/* The syntax of an event, in all three grammars. Names mean nothing yet. */
#pragma once

#include "xperf/events/spec.h"

/* Owns its members. */
struct request {
	char *pmu; /* what precedes "::", or NULL */
	char *name; /* in the slash form, what precedes the slash */
	char *label; /* from the term name=, or NULL */
	bool slashed;
	struct string_list terms; /* between the slashes, less period=, freq= and name= */
	struct string_list words; /* masks, and modifiers whose meaning depends on the CPU */

	uint64_t period;
	uint64_t frequency;
	bool exclude_kernel;
	bool exclude_user;
	bool levels_typed;
	bool exclude_host;
	bool exclude_guest;
	uint8_t precise;
	bool precise_is_greatest;
};

/* Splits at the commas that are not between slashes or braces. One at the end is ignored. */
struct error *request_split(const char *text, struct string_list *parts);
/* Splits "{A,B}:MODIFIERS" into its members, each with those modifiers. */
struct error *request_split_group(const char *text, struct string_list *members);

/* Errors say only what is wrong; the caller names the event. */
struct error *request_parse(const char *text, enum event_grammar grammar, struct request *request);
void request_clear(struct request *request);

/* The text after "key=", or NULL if the word sets something else. */
const char *word_value(const char *word, const char *key);
/* OProfile's users write a mask of 0 just to reach the fields behind it. */
bool word_is_zero(const char *word);
/* Fails if the request has any mask but 0. */
struct error *request_refuse_masks(const struct request *request, const char *name);
