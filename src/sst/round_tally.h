/*
 * One member's account of a workload's rounds, which end in the order in which they begin. The
 * window opens as a round begins, and closes when the last round that began in it has ended.
 */
#ifndef FABMARK_SST_ROUND_TALLY_H
#define FABMARK_SST_ROUND_TALLY_H

#include "engine/lifecycle.h"

struct fm_rounds {
	uint64_t begun, ended; /* In the window or not. */
	uint64_t first;	       /* The first round in the window. */
	uint64_t opens_at, closes_at;
	uint64_t limit;
	bool opened, closed; /* Once it is closed, no further round counts. */
	struct fm_tally tally;
	struct fm_meter *meter;
	const struct fm_settings *settings;
};

void fm_rounds_init(struct fm_rounds *rounds, const struct fm_settings *settings,
		    struct fm_meter *meter, uint64_t warmup_at);
void fm_rounds_open(struct fm_rounds *rounds, uint64_t now);

static inline void fm_rounds_begin(struct fm_rounds *rounds, uint64_t now)
{
	if (FM_UNLIKELY(!rounds->opened && !rounds->closed && now >= rounds->opens_at))
		fm_rounds_open(rounds, now);
	rounds->begun++;
	if (FM_UNLIKELY(now >= rounds->closes_at))
		rounds->closed = true;
	if (rounds->opened && !rounds->closed)
		rounds->closed = ++rounds->tally.offered == rounds->limit;
}

static inline void fm_rounds_keep_time(struct fm_rounds *rounds, uint64_t now)
{
	if (FM_UNLIKELY(now >= rounds->meter->next_edge))
		fm_meter_advance(rounds->meter, now, &rounds->tally);
}

/* `began_at` is FM_NEVER for a round that another member's clock times. */
static inline void fm_rounds_end(struct fm_rounds *rounds, uint64_t began_at, uint64_t now,
				 uint64_t bytes)
{
	if (rounds->ended++ - rounds->first >= rounds->tally.offered)
		return;
	fm_rounds_keep_time(rounds, now);
	rounds->tally.completed++;
	rounds->tally.delivered++;
	rounds->tally.bytes += bytes;
	rounds->meter->end = now;
	if (began_at != FM_NEVER)
		fm_histogram_add(rounds->meter->latency, now - began_at);
}

static inline bool fm_rounds_over(const struct fm_rounds *rounds)
{
	return rounds->closed && rounds->tally.completed == rounds->tally.offered;
}

/* Counts the rounds that never ended, and publishes the last interval. May be called again. */
void fm_rounds_settle(struct fm_rounds *rounds);

#endif
