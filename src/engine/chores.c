/* What a lane does about once a millisecond: watchdog, late credits and lost notes. */
#include "engine/lane.h"

/* A few links at a time, so that the cost does not grow with their number. */
enum { LINKS_PER_SWEEP = 8 };

/* Slow traffic is credited by time, so that intervals and the watchdog see it arrive. */
#define CREDIT_PERIOD (10 * FM_MILLISECOND)
#define PROMPT_CREDIT_BYTES (UINT64_C(256) << 10)
/* How long a lossy link is silent before it asks; doubled each time, up to the limit. */
#define FIRST_PATIENCE (2 * FM_MILLISECOND)
#define PATIENCE_LIMIT (100 * FM_MILLISECOND)

static bool waits_for_peer(const struct fm_shape *shape, const struct fm_link *link)
{
	if (link->outgoing && shape->drive != FM_DRIVE_ECHO &&
	    fm_link_questions_block(shape, link, shape->batch))
		return true;
	return link->in_flight > link->quiet || link->unconfirmed || link->refused || link->owed ||
	       link->expecting || (link->outgoing && link->sent > link->position);
}

static uint64_t progress_of(const struct fm_link *link)
{
	/* Questions and answers are left out: they may go on flowing while the data does not. */
	uint64_t retired = link->posted - (link->in_flight - link->notes_out);

	return link->posted + retired + link->position + link->confirmations +
	       (link->expecting ? link->questions : 0);
}

/* Operations that have not completed, or that the target has not confirmed. */
static uint64_t outstanding(const struct fm_link *link)
{
	uint64_t unconfirmed = link->outgoing ? link->sent - link->position : 0;

	return FM_MAX(unconfirmed, (uint64_t)(link->in_flight - link->notes_out));
}

static const char *what_is_awaited(const struct fm_link *link)
{
	if (link->refused)
		return "the provider refuses every post";
	if (link->expecting)
		return "its messages for this round of the incast have not arrived";
	return link->outgoing ? "it has not acknowledged the last operations"
			      : "a reply to it has not completed";
}

static const char *what_has_passed(const struct fm_shape *shape, const struct fm_link *link)
{
	bool counted = shape->drive == FM_DRIVE_ECHO || (shape->ops & FM_OPS_SEEN);

	if (counted ? link->position == 0 : link->posted <= outstanding(link))
		return "a small first message had passed, but no operation since";
	/* A plain write may complete as soon as it is buffered. */
	return counted || !fm_op_in(FM_OP_WRITE, shape->ops) ? "earlier ones had arrived"
							     : "a small first message had passed";
}

static void give_up(struct fm_lane *lane, const struct fm_link *link)
{
	const struct fm_shape *shape = &lane->shape;
	const char *peer = fm_lane_peer_name(lane, link);
	struct fm_text waited = fm_show_time((double)lane->settings->timeout_ns);
	uint64_t count = outstanding(link);

	if (count == 0) {
		fm_lane_fail_stalled(lane, link, "traffic with %s has made no progress for %s: %s",
				     peer, waited.text, what_is_awaited(link));
		return;
	}
	fm_lane_fail_stalled(
		lane, link,
		"%s has confirmed nothing for %s, with %ju operation%s of %s%s outstanding; %s",
		peer, waited.text, (uintmax_t)count, count == 1 ? "" : "s",
		shape->part_count > 1 ? "up to " : "", fm_show_size(shape->largest).text,
		what_has_passed(shape, link));
}

/* Asks again, in case the data, a credit, the question or its answer was lost. */
static void nudge(struct fm_lane *lane, struct fm_link *link)
{
	if (lane->now < link->nudge_at || (link->unconfirmed && link->answered))
		return;
	link->patience = FM_MIN(link->patience * 2, PATIENCE_LIMIT);
	link->nudge_at = lane->now + link->patience;
	fm_link_owe(lane, link, 1U << (link->unconfirmed ? link->question : FM_NOTE_SYNC));
}

static void watch(struct fm_lane *lane, struct fm_link *link)
{
	uint64_t progress = progress_of(link);

	if (progress != link->progress || !link->was_waiting) {
		link->progress = progress;
		link->quiet_since = lane->now;
		link->patience =
			FM_MAX(FIRST_PATIENCE, FM_MIN(2 * lane->round_trip, PATIENCE_LIMIT));
		link->nudge_at = lane->now + link->patience;
	}
	link->was_waiting = waits_for_peer(&lane->shape, link);
	if (!link->was_waiting)
		return;
	if (lane->now - link->quiet_since > lane->settings->timeout_ns)
		give_up(lane, link);
	else if (lane->shape.lossy && link->outgoing)
		nudge(lane, link);
}

/* Longer with many links, whose timed credits would otherwise become traffic of their own. */
static uint64_t credit_period(const struct fm_lane *lane)
{
	uint64_t longest = FM_MIN(lane->settings->interval_ns, lane->settings->timeout_ns) / 8;

	return FM_MAX(CREDIT_PERIOD, FM_MIN(lane->incoming * FM_MILLISECOND, longest));
}

static void credit_late(struct fm_lane *lane, struct fm_link *link)
{
	const struct fm_shape *shape = &lane->shape;
	uint64_t owed = link->position - link->credited;
	/* With several flows, rates need to know closely when bytes arrived. */
	bool prompt = shape->concurrent && owed * shape->largest >= PROMPT_CREDIT_BYTES;

	if (shape->drive != FM_DRIVE_ECHO && owed > 0 &&
	    (prompt || lane->now - link->credited_at >= credit_period(lane)))
		fm_link_owe(lane, link, 1U << FM_NOTE_CREDIT);
}

void fm_lane_chores(struct fm_lane *lane)
{
	for (uint32_t i = 0; i < FM_MIN(lane->link_count, (uint32_t)LINKS_PER_SWEEP); i++) {
		struct fm_link *link = lane->links[lane->swept];

		lane->swept = lane->swept + 1 == lane->link_count ? 0 : lane->swept + 1;
		watch(lane, link);
		if (link->outgoing)
			fm_link_sample_progress(lane, link);
		else
			credit_late(lane, link);
	}
}
