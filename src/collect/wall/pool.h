/* A thread's time in waits that no look caught, and the claims to it of the waits that were. */
#pragma once

#include "charge.h"

struct claim {
	struct site site;
	uint64_t time_ns;
};

/* All zero is empty. */
struct pool {
	int64_t blocked_ns; /* may dip below zero, since the scheduler's totals come late */
	uint64_t runnable_ns; /* after such waits */
	VECTOR(struct claim) claims;
	uint64_t epoch; /* the resolver's, for their sites */
	unsigned claims_made; /* those of one site are added up */
};

void pool_claim(struct pool *pool, const struct charger *charger, struct site site,
		uint64_t time_ns);

/* Whether there are enough for a fair estimate. */
bool pool_has_many_claims(const struct pool *pool);

/* So much of its blocked time, as far as there is any, was really spent waiting for a CPU. */
void pool_make_runnable(struct pool *pool, uint64_t time_ns);

/* Pays the claims, as estimates over that stretch. Blocked time that they cannot explain stays. */
void pool_share_out(struct pool *pool, struct charger *charger, struct payer *payer,
		    struct amount stretch);

void pool_clear(struct pool *pool);
