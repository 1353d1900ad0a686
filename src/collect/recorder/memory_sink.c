#include "xperf/collect/recorder/sink.h"

static bool is_full(const struct sink *sink)
{
	(void)sink;
	return false;
}

static struct error *checkpoint(struct sink *sink, bool durable)
{
	(void)sink;
	(void)durable;
	return NULL;
}

static struct error *leave_as_it_is(struct sink *sink)
{
	(void)sink;
	return NULL;
}

struct sink memory_sink(struct profile *profile)
{
	static const struct sink_type type = { is_full, checkpoint, leave_as_it_is,
					       leave_as_it_is };

	return (struct sink){ &type, profile };
}
