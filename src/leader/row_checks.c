/* What makes a row fail, and what makes its figures doubtful. */
#include <inttypes.h>
#include <math.h>

#include "leader/record.h"

/* A rate this close to the one asked for counts as reached. */
static const double reached = 0.97;

static const char *commonest_cause(json_t *errors)
{
	const char *commonest = "no cause was given";
	const char *cause = NULL;
	json_int_t most = 0;
	json_t *count = NULL;

	json_object_foreach(errors, cause, count) {
		if (json_integer_value(count) > most) {
			most = json_integer_value(count);
			commonest = cause;
		}
	}
	return commonest;
}

int fm_record_check(const struct fm_record *record, struct fm_error *error)
{
	const struct fm_settings *settings = &record->entry->settings;
	const struct fm_tally *tally = &record->total.tally;

	if (!fm_tally_balances(tally))
		return fm_fail(
			error, FM_FAILED,
			"the counts do not add up, so the figures cannot be trusted: %" PRIu64
			" operations were offered and %" PRIu64 " are accounted for",
			tally->offered,
			tally->completed + tally->failed + tally->dropped + tally->unfinished);
	if (tally->failed > 0)
		return fm_fail(error, FM_FAILED, "%" PRIu64 " of %" PRIu64 " operations failed: %s",
			       tally->failed, tally->offered, commonest_cause(record->row.errors));
	if (record->cut_short)
		return 0;
	if (!fm_record_measured(record))
		return fm_fail(error, FM_FAILED,
			       "nothing was measured; try a longer --duration or a higher --rate");
	if (tally->unfinished > 0 && !settings->allow_unfinished)
		return fm_fail(error, FM_FAILED,
			       "%" PRIu64 " of %" PRIu64 " operations were unfinished at the end; "
			       "try a longer --drain, or --allow-unfinished",
			       tally->unfinished, tally->offered);
	if (tally->completed > 0 && tally->delivered == 0 && tally->lost > 0)
		return fm_fail(error, FM_FAILED,
			       "none of %" PRIu64 " operations arrived; try a smaller --size",
			       tally->offered);

	const struct fm_row_repeat *last =
		&record->row.repeats.items[record->row.repeats.count - 1];
	uint64_t completed = fm_or_zero(last->figures.ops.completed);

	if (completed < settings->min_completions)
		return fm_fail(error, FM_FAILED,
			       "%" PRIu64
			       " operations completed, but --min-completions requires %" PRIu64,
			       completed, settings->min_completions);
	return 0;
}

static void notice_delivery(const struct fm_tally *tally, struct fm_row_notices *notices)
{
	if (tally->lost > 0)
		fm_row_notices_add(notices, "loss",
				   "%" PRIu64 " of %" PRIu64 " operations (%.3g%%) were lost; "
				   "rates count only what arrived",
				   tally->lost, tally->offered,
				   100 * (double)tally->lost / (double)FM_MAX(tally->offered, 1U));
	if (tally->duplicates > 0)
		fm_row_notices_add(notices, "duplicates",
				   "%" PRIu64 " messages arrived more than once",
				   tally->duplicates);
	if (tally->dropped > 0)
		fm_row_notices_add(
			notices, "dropped",
			"%" PRIu64 " of %" PRIu64
			" operations were dropped because the backlog was full or time ran "
			"out; percentiles count them as slower than any sample",
			tally->dropped, tally->offered);
	if (tally->unfinished > 0)
		fm_row_notices_add(notices, "unfinished",
				   "%" PRIu64
				   " operations were unfinished; percentiles count them as "
				   "slower than any sample",
				   tally->unfinished);
}

static void notice_rate(const struct fm_record *record, struct fm_row_notices *notices)
{
	const struct fm_settings *settings = &record->entry->settings;
	double seconds = (double)record->span_ns / 1e9;
	double delivered = fm_figures_rate(&record->total, record->span_ns).ops * seconds;
	double batch = (double)settings->batch;
	double asked = 0;
	double slack = 0;

	for (size_t i = 0; i < record->end_count; i++) {
		asked += record->ends[i].asked_per_second;
		slack += record->ends[i].initiates ? batch : 0;
	}
	/* A window ends between two arrivals, and random ones vary in number. */
	slack *= (double)record->row.repeats.count;
	if (settings->arrival != FM_ARRIVAL_FIXED)
		slack += 4 * sqrt(asked * seconds * batch);
	if (asked > 0 &&
	    (record->total.tally.dropped > 0 || delivered + slack < reached * asked * seconds))
		fm_row_notices_add(notices, "rate-not-reached",
				   "the offered rate of %s was not reached; the run achieved %s",
				   fm_show_rate(asked).text,
				   fm_show_rate(delivered / seconds).text);
}

static void notice_conditions(const struct fm_record *record, struct fm_row_notices *notices)
{
	uint64_t window_ns = record->window_ns / record->row.repeats.count;
	size_t initiators = 0;
	char stack[64];

	for (size_t i = 0; i < fm_record_agent_count(record); i++)
		initiators += record->ends[i].initiates;
	if (initiators > 1 && record->skew_ns > window_ns / 100)
		fm_row_notices_add(
			notices, "start-skew",
			"the agents started up to %s apart in a window of %s; try a longer run",
			fm_show_time((double)record->skew_ns).text,
			fm_show_time((double)window_ns).text);
	if (record->span_doubt > FM_TOLERABLE_DOUBT &&
	    record->entry->settings.pattern != FM_PATTERN_PINGPONG)
		fm_row_notices_add(notices, "short-overlap",
				   "the rates are imprecise because little data arrived while all "
				   "flows were running; try a longer run");
	fm_stack_name(record->ends[0].offer.provider, stack, sizeof(stack));
	if (record->ends[0].offer.layered)
		fm_row_notices_add(notices, "layered",
				   "%s includes a utility layer, and the figures include its cost",
				   stack);
}

static bool explained(const struct fm_row_notices *notices, const char *code)
{
	return code && fm_row_notices_have(notices, code);
}

/* Whatever lowered a setting, the row says so. An agent that knows why has said it already. */
static void notice_lowered(const struct fm_settings *s, const struct fm_end *end,
			   struct fm_row_notices *notices)
{
	bool pingpong = s->pattern == FM_PATTERN_PINGPONG;
	const struct {
		const char *flag;
		uint64_t asked; /* 0 if it does not apply. */
		int64_t applied;
		const char *explained_by[2];
	} settings[] = {
		{"tx-size", s->tx_size, end->told.queues.tx.granted, {0}},
		{"rx-size", s->rx_size, end->told.queues.rx.granted, {0}},
		{"cq-size", s->cq_size, end->told.queues.cq.granted, {"sst-own-settings"}},
		{"inject",
		 s->inject == FM_AUTO ? 0 : s->inject,
		 end->told.queues.inject.granted,
		 {"sst-own-settings", "inject-off"}},
		{"depth", pingpong ? 0 : s->depth, end->told.applied.depth, {0}},
		{"batch",
		 s->pattern == FM_PATTERN_INCAST ? 0 : s->batch,
		 end->told.applied.batch,
		 {0}},
		{"signal-every",
		 s->signal_every,
		 end->told.applied.signal_every,
		 {"signal-all", "signal-lowered"}},
		{"receives", s->receives, end->told.applied.receives, {0}},
		{"iov", s->iov, end->told.applied.iov, {0}},
	};

	for (size_t i = 0; i < FM_COUNT(settings); i++) {
		double applied = fm_real(settings[i].applied);
		char code[32];

		fm_print(code, sizeof(code), "%s-lowered", settings[i].flag);
		if (applied < (double)settings[i].asked &&
		    !explained(notices, settings[i].explained_by[0]) &&
		    !explained(notices, settings[i].explained_by[1]))
			fm_row_notices_add(notices, code,
					   "--%s %" PRIu64
					   " was lowered to %.0f, the most that %s could use",
					   settings[i].flag, settings[i].asked, applied, end->host);
	}
}

/* An incast runs whole rounds, and at least one. */
static void notice_raised_cap(const struct fm_record *record, const struct fm_end *end,
			      struct fm_row_notices *notices)
{
	uint64_t cap = record->entry->settings.max_ops;
	uint64_t offered = end->figures.tally.offered / record->row.repeats.count;

	if (record->entry->settings.pattern == FM_PATTERN_INCAST && cap > 0 && offered > cap)
		fm_row_notices_add(notices, "max-ops-raised",
				   "--max-ops %" PRIu64 " was raised to %" PRIu64
				   ", since an incast runs at least one whole round",
				   cap, offered);
}

void fm_record_add_figure_notices(const struct fm_record *record, struct fm_row_notices *notices)
{
	if (!fm_record_measured(record))
		return;
	notice_delivery(&record->total.tally, notices);
	notice_rate(record, notices);
	notice_conditions(record, notices);
	for (const struct fm_end *end = record->ends; end < record->ends + record->end_count;
	     end++) {
		notice_lowered(&record->entry->settings, end, notices);
		notice_raised_cap(record, end, notices);
	}
}
