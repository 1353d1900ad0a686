#include "xperf/collect/recorder/live_sink.h"

#include <string.h>

#include "xperf/base/clock.h"
#include "xperf/profile/store/store.h"
#include "xperf/profile/store/writer.h"

/* The counts of one checkpoint. */
struct batch {
	uint64_t middle_ns; /* of the time since the one before */
	struct count *counts;
	size_t count;
};

struct live_sink {
	struct sink base;
	uint64_t memory_cap;
	VECTOR(struct batch) recent; /* oldest first */
	size_t recent_counts;
	struct profile *older; /* only for its counts, which refer to the tables of `base` */
	uint64_t checkpoints;
	uint64_t checkpoint_ns;
};

/* The tables cannot be emptied while counts refer to them; see live_sink_is_full(). */
static bool is_full(const struct sink *sink)
{
	(void)sink;
	return false;
}

static void retire_oldest(struct live_sink *live)
{
	struct batch *oldest = live->recent.items;

	profile_count_all(live->older, oldest->counts, oldest->count);
	live->recent_counts -= oldest->count;
	free(oldest->counts);
	memmove(oldest, oldest + 1, --live->recent.count * sizeof(*oldest));
}

static struct error *checkpoint(struct sink *sink, bool durable)
{
	struct live_sink *live = (struct live_sink *)sink;
	struct profile *profile = sink->profile;
	uint64_t now_ns = clock_monotonic_ns();
	struct batch batch = { .middle_ns = live->checkpoint_ns / 2 + now_ns / 2,
			       .count = profile->counts.count };

	(void)durable;
	if (batch.count)
		batch.counts = xmemdup(profile->counts.items, batch.count * sizeof(struct count));
	profile_clear_counts(profile);
	while (live->recent.count &&
	       now_ns - live->recent.items[0].middle_ns > LONGEST_LIVE_SPAN_NS)
		retire_oldest(live);
	vector_push(&live->recent, batch);
	live->recent_counts += batch.count;
	live->checkpoints++;
	live->checkpoint_ns = now_ns;
	return NULL;
}

static struct error *leave_as_it_is(struct sink *sink)
{
	(void)sink;
	return NULL;
}

static void forget(struct live_sink *live)
{
	vector_for_each(batch, &live->recent)
		free(batch->counts);
	vector_clear(&live->recent);
	live->recent_counts = 0;
	profile_free(take(live->base.profile));
	profile_free(take(live->older));
}

void live_sink_restart(struct live_sink *live)
{
	forget(live);
	live->base.profile = profile_new();
	live->older = profile_new();
	live->checkpoint_ns = clock_monotonic_ns();
}

struct live_sink *live_sink_new(uint64_t memory_cap)
{
	static const struct sink_type type = { is_full, checkpoint, leave_as_it_is,
					       leave_as_it_is };
	struct live_sink *live = xmalloc(sizeof(*live));

	*live = (struct live_sink){ .base.type = &type, .memory_cap = memory_cap };
	live_sink_restart(live);
	return live;
}

void live_sink_free(struct live_sink *live)
{
	if (live)
		forget(live);
	free(live);
}

struct sink *live_sink_base(struct live_sink *live)
{
	return &live->base;
}

/* The other half is for an excerpt. */
bool live_sink_is_full(const struct live_sink *live)
{
	return profile_memory_bytes(live->base.profile) + profile_memory_bytes(live->older) +
		       live->recent_counts * sizeof(struct count) >
	       live->memory_cap / 2;
}

uint64_t live_sink_checkpoints(const struct live_sink *live)
{
	return live->checkpoints;
}

void live_sink_fill(const struct live_sink *live, uint64_t span_ns, struct excerpt *excerpt)
{
	const struct profile *source = live->base.profile;
	bool wants_all = span_ns > LONGEST_LIVE_SPAN_NS;

	excerpt_begin(excerpt, source);
	if (wants_all)
		excerpt_add(excerpt, source, live->older->counts.items, live->older->counts.count);
	vector_for_each(batch, &live->recent)
		if (wants_all || live->checkpoint_ns - batch->middle_ns <= span_ns)
			excerpt_add(excerpt, source, batch->counts, batch->count);
}

struct error *live_sink_save(const struct live_sink *live, const char *session_dir)
{
	owned(excerpt) excerpt = excerpt_new();
	struct profile *profile = excerpt_profile(excerpt);
	owned(session_store) store = NULL;
	autoclose int dir_fd = -1;

	live_sink_fill(live, UINT64_MAX, excerpt);
	excerpt_add_tasks(excerpt, live->base.profile);
	if (!profile->counts.count)
		return error_new("there are no samples to save");
	vector_last(&profile->description.recordings)->finished = true;
	TRY(session_store_open(session_dir, &store));
	TRY(session_store_stage(store, &dir_fd));
	TRY(session_write(dir_fd, profile));
	TRY(session_store_promote(store, "previous"));
	return session_store_sync(store);
}
