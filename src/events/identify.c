#include "xperf/events/identify.h"

#include "generic.h"

struct generic_identity event_identify(uint32_t type, uint64_t config)
{
	scoped(event_listing) listing = { 0 };

	/* On a hybrid machine, the high half says which kind of core. */
	if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
		config &= UINT32_MAX;
	generic_list(&listing);
	vector_for_each(entry, &listing) {
		struct encoding encoding = { 0 };

		if (entry->code == config && generic_encode(entry->name, &encoding) &&
		    encoding.type == type)
			return (struct generic_identity){ entry->name, entry->description };
	}
	return (struct generic_identity){ 0 };
}
