/* The workloads count and detect: a counter in each row, and one round under way at a time. */
#include "sst/workload.h"

static void lay_out(struct fm_sst_member *member, struct fm_sst_layout *layout)
{
	uint64_t size = member->settings->row_size - sizeof(uint64_t);

	if (member->settings->verify)
		size = FM_MAX(size, FM_SST_LEAST_PAYLOAD);
	member->payload = fm_sst_layout_add(layout, "payload", 1, size);
	member->counter = fm_sst_layout_add(layout, "counter", sizeof(uint64_t), 1);
	member->put_bytes = size + sizeof(uint64_t);
}

static uint64_t counter_of(const struct fm_sst_member *member, uint32_t row)
{
	return *fm_sst_member_words(member, row, member->counter);
}

/* A reaction goes only to the leader. */
static inline void put(struct fm_sst_member *member, struct fm_sst_range range, bool reacts)
{
	if (reacts)
		fm_sst_put_to(member->table, range, member->leader);
	else
		fm_sst_put(member->table, range);
}

/* The payload goes in a put of its own, so that the counter's put could overtake it. */
static void put_to_verify(struct fm_sst_member *member, uint64_t value, bool reacts)
{
	const struct fm_sst_view *view = member->view;
	struct fm_sst_range payload = fm_sst_whole_field(member->payload);

	FM_EACH_LIVE_ROW(row, view)
		if (row != view->self && counter_of(member, row) > 0)
			fm_sst_member_verify(member, row, payload, counter_of(member, row),
					     UINT64_MAX);
	fm_sst_member_fill(member, payload, value);
	put(member, payload, reacts);
	put(member, fm_sst_whole_field(member->counter), reacts);
}

static inline void put_counter(struct fm_sst_member *member, uint64_t value, bool reacts)
{
	uint32_t length = (uint32_t)member->put_bytes;
	uint32_t end = member->counter.offset + member->counter.element_size;

	*fm_sst_member_words(member, member->view->self, member->counter) = value;
	if (FM_UNLIKELY(member->settings->verify))
		put_to_verify(member, value, reacts);
	else
		put(member, (struct fm_sst_range){end - length, length}, reacts);
}

/* One reading of the clock ends a round and begins the next. */
static inline void turn_round(struct fm_sst_member *member, uint64_t now, uint64_t bytes,
			      bool times)
{
	if (FM_LIKELY(member->rounds.begun > 0))
		fm_rounds_end(&member->rounds, member->began_at, now, bytes);
	fm_rounds_begin(&member->rounds, now);
	member->began_at = times ? now : FM_NEVER;
}

static bool nobody_is_behind(void *argument)
{
	const struct fm_sst_member *member = argument;
	uint64_t own = counter_of(member, member->view->self);

	FM_EACH_LIVE_ROW(row, member->view)
		if (counter_of(member, row) < own)
			return false;
	return true;
}

/* The round is booked after the put, while that is under way. */
static inline void advance(struct fm_sst_member *member, uint64_t step, uint64_t bytes)
{
	uint64_t now = fm_clock_now(member->clock);

	put_counter(member, counter_of(member, member->view->self) + step, false);
	turn_round(member, now, bytes, true);
}

static void count_on(void *argument)
{
	struct fm_sst_member *member = argument;

	advance(member, 1, member->put_bytes * member->live);
}

static bool has_turn(void *argument)
{
	const struct fm_sst_member *member = argument;

	if (member->leader == member->view->self)
		return nobody_is_behind(argument);
	return counter_of(member, member->leader) > counter_of(member, member->view->self);
}

static void take_turn(void *argument)
{
	struct fm_sst_member *member = argument;

	if (member->leader == member->view->self) {
		advance(member, 1, member->put_bytes);
		return;
	}
	put_counter(member, counter_of(member, member->leader), true);
	turn_round(member, fm_clock_now(member->clock), member->put_bytes, false);
}

/* Others may have seen one more change by the failed leader, so a step of one would be no news. */
static void take_over_detect(struct fm_sst_member *member)
{
	if (member->leader == member->view->self)
		advance(member, 2, member->put_bytes);
}

static void describe(const struct fm_sst_member *member, struct fm_row_details *details)
{
	details->row_size = (int64_t)member->settings->row_size;
}

const struct fm_sst_workload fm_sst_count = {
	.kind = FM_LATENCY_COMPLETION,
	.timed = "a round: from one count to the next, which all members must have reached",
	.shares_rounds = true,
	.lay_out = lay_out,
	.predicates = {{nobody_is_behind, count_on}},
	.describe = describe,
};

const struct fm_sst_workload fm_sst_detect = {
	.kind = FM_LATENCY_ROUND_TRIP,
	.timed = "from a change, through every other member's reaction, to the next change",
	.shares_rounds = true,
	.lay_out = lay_out,
	.predicates = {{has_turn, take_turn}},
	.follow_leader = take_over_detect,
	.describe = describe,
};
