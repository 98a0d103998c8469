#include "engine/agreement.h"

#include "engine/lifecycle.h"

/* Long enough that the pauses are a small part of the run, and short enough for the intervals. */
#define LONGEST_BATCH_NS (100 * FM_MILLISECOND)

enum { BATCHES_PER_INTERVAL = 16, MOST_GROWTH = 8 };

static void choose_kind(struct fm_batch_plan *plan, const struct fm_settings *settings,
			uint64_t elapsed)
{
	if (plan->kind == FM_BATCH_MEASURED) {
		plan->measured += plan->count;
		if (plan->measured >= fm_window_quota(settings) || elapsed >= plan->ends_ns) {
			plan->kind = FM_BATCH_COOL;
			plan->ends_ns = elapsed + settings->cooldown_ns;
		}
	}
	if (plan->kind == FM_BATCH_COOL && elapsed >= plan->ends_ns)
		plan->kind = FM_BATCH_NONE;
	if (plan->kind != FM_BATCH_WARM)
		return;
	plan->ends_ns = settings->warmup_ns;
	if (settings->warmup_ns == 0 || (plan->count > 0 && elapsed >= plan->ends_ns)) {
		plan->kind = FM_BATCH_MEASURED;
		plan->ends_ns = fm_window_end(settings, elapsed);
	}
}

void fm_batch_plan_next(struct fm_batch_plan *plan, const struct fm_settings *settings,
			const struct fm_batch_outcome *outcome)
{
	uint64_t count = 1;

	choose_kind(plan, settings, outcome->elapsed_ns);
	if (outcome->stop)
		plan->kind = FM_BATCH_NONE;
	/* Each verified iteration has its own inputs, which are written between batches. */
	if (plan->count > 0 && !settings->verify) {
		uint64_t left = plan->ends_ns - FM_MIN(outcome->elapsed_ns, plan->ends_ns);
		uint64_t most =
			FM_MIN(LONGEST_BATCH_NS, settings->interval_ns / BATCHES_PER_INTERVAL);

		count += FM_MIN(left, most) * plan->count / FM_MAX(outcome->span_ns, 1U);
		count = FM_MIN(count,
			       FM_MIN(plan->count * MOST_GROWTH, (uint32_t)FM_LONGEST_BATCH));
	}
	if (plan->kind == FM_BATCH_MEASURED)
		count = FM_MIN(count, fm_window_quota(settings) - plan->measured);
	plan->count = (uint32_t)count;
}
