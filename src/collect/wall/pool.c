#include "pool.h"

enum {
	MANY_CLAIMS = 200,
	FEW_CLAIMS = 20,

	/* On average the claims add up to the pool. If they fall far short, the looks have missed
	 * some kind of wait altogether, and its time must not go to the others. */
	MOST_PER_CLAIM = 2,
};

static bool is_same_site(const struct site *a, const struct site *b)
{
	return a->stack.stack == b->stack.stack && a->stack.doubt == b->stack.doubt &&
	       a->kind == b->kind && a->object == b->object && a->waker == b->waker;
}

static void drop_stale_claims(struct pool *pool, const struct charger *charger)
{
	uint64_t epoch = aggregator_resolver(charger->aggregator)->epoch;

	if (pool->epoch != epoch)
		pool->claims.count = 0;
	pool->epoch = epoch;
}

void pool_claim(struct pool *pool, const struct charger *charger, struct site site,
		uint64_t time_ns)
{
	if (!time_ns)
		return;
	drop_stale_claims(pool, charger);
	pool->claims_made++;
	vector_for_each(claim, &pool->claims) {
		if (is_same_site(&claim->site, &site)) {
			claim->time_ns += time_ns;
			return;
		}
	}
	vector_push(&pool->claims, { site, time_ns });
}

bool pool_has_many_claims(const struct pool *pool)
{
	return pool->claims_made >= MANY_CLAIMS;
}

void pool_make_runnable(struct pool *pool, uint64_t time_ns)
{
	time_ns = MIN(time_ns, (uint64_t)MAX(pool->blocked_ns, 0));
	pool->blocked_ns -= (int64_t)time_ns;
	pool->runnable_ns += time_ns;
}

/* Returns how much of `amount` was paid. */
static uint64_t pay(const struct pool *pool, struct charger *charger, struct payer *payer,
		    enum time_state state, struct amount amount)
{
	uint64_t claimed_ns = 0;

	vector_for_each(claim, &pool->claims)
		claimed_ns += claim->time_ns;

	uint64_t paid_ns = MIN(amount.time_ns, MOST_PER_CLAIM * claimed_ns);
	uint64_t left_ns = paid_ns;

	vector_for_each(claim, &pool->claims) {
		amount.time_ns = MIN(
			(uint64_t)((double)left_ns * ((double)claim->time_ns / (double)claimed_ns)),
			left_ns);
		charger_charge(charger, payer, state,
			       site_estimated(claim->site, DOUBT_SHORT_WAITS), amount);
		left_ns -= amount.time_ns;
		claimed_ns -= claim->time_ns;
	}
	return paid_ns - left_ns;
}

void pool_share_out(struct pool *pool, struct charger *charger, struct payer *payer,
		    struct amount stretch)
{
	drop_stale_claims(pool, charger);
	stretch.time_ns = (uint64_t)MAX(pool->blocked_ns, 0);
	pool->blocked_ns -= (int64_t)pay(pool, charger, payer, TIME_BLOCKED, stretch);
	stretch.time_ns = pool->runnable_ns;
	stretch.time_ns -= pay(pool, charger, payer, TIME_RUNNABLE, stretch);
	charger_charge(charger, payer, TIME_RUNNABLE, site_without_stack(CUT_NOT_CAUGHT), stretch);
	pool->runnable_ns = 0;

	/* Where looks are rare the next stretch may have none, so a few claims fade only slowly. */
	vector_for_each(claim, &pool->claims)
		claim->time_ns /= 2;
	vector_keep_if(claim, &pool->claims,
		       pool->claims_made < FEW_CLAIMS && claim->time_ns >= NS_PER_MS);
	pool->claims_made = 0;
}

void pool_clear(struct pool *pool)
{
	vector_clear(&pool->claims);
}
