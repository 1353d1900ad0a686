/* Tracepoints as events: GROUP:NAME, followed by what may follow any event's name. */
#pragma once

#include "../resolve.h"

/* For a text that is no other kind of event. Neither fails nor places anything unless the text
 * seems to be meant for a tracepoint. Errors do not name the event; the caller does. */
struct error *resolve_tracepoint(struct event_catalog *catalog, const char *text,
				 enum event_grammar grammar, struct request *request,
				 struct resolution *resolution);
