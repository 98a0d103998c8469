#include "sst/round_tally.h"

void fm_rounds_init(struct fm_rounds *rounds, const struct fm_settings *settings,
		    struct fm_meter *meter, uint64_t warmup_at)
{
	*rounds = (struct fm_rounds){
		.opens_at = warmup_at + settings->warmup_ns,
		.closes_at = FM_NEVER,
		.limit = fm_window_quota(settings),
		.meter = meter,
		.settings = settings,
	};
}

void fm_rounds_open(struct fm_rounds *rounds, uint64_t now)
{
	rounds->opened = true;
	rounds->first = rounds->begun;
	rounds->closes_at = fm_window_end(rounds->settings, now);
	rounds->meter->begin = now;
	fm_meter_start(rounds->meter, rounds->opens_at);
}

void fm_rounds_settle(struct fm_rounds *rounds)
{
	uint64_t past_last = rounds->first + rounds->tally.offered;
	uint64_t next_to_end = FM_MAX(rounds->ended, rounds->first);

	rounds->closed = true;
	if (!rounds->opened)
		return;
	rounds->tally.unfinished = past_last - FM_MIN(next_to_end, past_last);
	fm_meter_finish(rounds->meter, &rounds->tally);
}
