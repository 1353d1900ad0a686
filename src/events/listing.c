#include "xperf/events/listing.h"

#include "names.h"

void event_listing_clear(struct event_listing *listing)
{
	vector_for_each(event, listing)
		vector_clear(&event->masks);
	vector_clear(listing);
}

const struct event_entry *event_listing_find(const struct event_listing *listing, const char *name)
{
	vector_for_each(event, listing)
		if (name_is(name, event->name))
			return event;
	vector_for_each(event, listing)
		if (name_is(name, event->libpfm_name) || name_in_list(name, event->aliases))
			return event;
	return NULL;
}
