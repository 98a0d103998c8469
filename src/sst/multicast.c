/*
 * The multicast workload. A sender puts slots and then its counter, and every member puts how many
 * messages it has received from each sender. A round is one message from each sender, and ends
 * when all have received it; its slots are then free.
 */
#include "sst/workload.h"

static void lay_out(struct fm_sst_member *member, struct fm_sst_layout *layout)
{
	const struct fm_settings *settings = member->settings;
	uint64_t size =
		settings->verify ? FM_MAX(settings->size, FM_SST_LEAST_PAYLOAD) : settings->size;

	member->payload = fm_sst_layout_add(layout, "slots", fm_round_up(size, sizeof(uint64_t)),
					    settings->slots);
	member->counter = fm_sst_layout_add(layout, "sent", sizeof(uint64_t), 1);
	member->received = fm_sst_layout_add(layout, "received", sizeof(uint64_t),
					     member->setup->task->members.count);
	member->put_bytes = size;
	member->sent_at = fm_alloc(settings->slots, sizeof(*member->sent_at));
}

static bool sends(const struct fm_sst_member *member, uint32_t row)
{
	return member->settings->senders == FM_SENDERS_ALL || row == member->leader;
}

static uint64_t sent_by(const struct fm_sst_member *member, uint32_t row)
{
	return *fm_sst_member_words(member, row, member->counter);
}

static struct fm_sst_range slot_of(const struct fm_sst_member *member, uint64_t message)
{
	uint32_t index = (uint32_t)(message % member->payload.count);

	return (struct fm_sst_range){member->payload.offset + member->payload.element_size * index,
				     (uint32_t)member->put_bytes};
}

static bool has_news(void *argument)
{
	const struct fm_sst_member *member = argument;
	const struct fm_sst_view *view = member->view;
	const uint64_t *received = fm_sst_member_words(member, view->self, member->received);

	FM_EACH_LIVE_ROW(row, view)
		if (row != view->self && sends(member, row) && sent_by(member, row) > received[row])
			return true;
	return false;
}

static void begin_rounds(struct fm_sst_member *member, uint32_t sender, uint64_t now)
{
	while (member->rounds.begun < member->rounds_base + sent_by(member, sender))
		fm_rounds_begin(&member->rounds, now);
}

static void receive(void *argument)
{
	struct fm_sst_member *member = argument;
	const struct fm_sst_view *view = member->view;
	uint64_t *received = fm_sst_member_words(member, view->self, member->received);

	FM_EACH_LIVE_ROW(row, view) {
		if (row == view->self || !sends(member, row))
			continue;
		for (uint64_t next = received[row];
		     member->settings->verify && next < sent_by(member, row); next++)
			fm_sst_member_verify(member, row, slot_of(member, next), next, next);
		received[row] = sent_by(member, row);
	}
	if (!sends(member, view->self))
		begin_rounds(member, member->leader, fm_clock_now(member->clock));
	fm_sst_put(member->table, fm_sst_whole_field(member->received));
}

/* How many messages of each sender every live member has. */
static uint64_t received_by_all(const struct fm_sst_member *member)
{
	uint64_t least = UINT64_MAX;

	FM_EACH_LIVE_ROW(sender, member->view) {
		if (!sends(member, sender))
			continue;
		least = FM_MIN(least, sent_by(member, sender));
		FM_EACH_LIVE_ROW(row, member->view) {
			uint64_t count = fm_sst_member_words(member, row, member->received)[sender];

			if (row != sender)
				least = FM_MIN(least, count);
		}
	}
	return least;
}

/* A leader that a put has just frozen leaves no sender until the upcall. */
static bool has_ended_rounds(void *argument)
{
	const struct fm_sst_member *member = argument;

	return !member->view->frozen[member->leader] &&
	       received_by_all(member) > member->rounds.ended - member->rounds_base;
}

static void end_rounds(void *argument)
{
	struct fm_sst_member *member = argument;
	uint64_t now = fm_clock_now(member->clock);
	uint64_t senders = member->settings->senders == FM_SENDERS_ALL ? member->live : 1;
	bool times = sends(member, member->view->self);
	uint64_t ended = member->rounds.ended - member->rounds_base;

	for (uint64_t last =
		     FM_MIN(received_by_all(member), member->rounds.begun - member->rounds_base);
	     ended < last; ended++)
		fm_rounds_end(&member->rounds,
			      times ? member->sent_at[ended % member->payload.count] : FM_NEVER,
			      now, member->put_bytes * senders);
}

static bool has_free_slot(void *argument)
{
	const struct fm_sst_member *member = argument;
	uint64_t ended = member->rounds.ended - member->rounds_base;

	return sends(member, member->view->self) &&
	       sent_by(member, member->view->self) - ended < member->payload.count;
}

static void fill_slots(void *argument)
{
	struct fm_sst_member *member = argument;
	const struct fm_sst_view *view = member->view;
	uint64_t *sent = fm_sst_member_words(member, view->self, member->counter);
	uint64_t now = fm_clock_now(member->clock);

	/* To verify, each put travels alone, so that it could overtake the one before. */
	if (!member->settings->verify)
		fm_sst_hold(member->table);
	for (; has_free_slot(member); ++*sent) {
		struct fm_sst_range slot = slot_of(member, *sent);

		if (member->settings->verify)
			fm_sst_member_fill(member, slot, *sent);
		fm_sst_put(member->table, slot);
		member->sent_at[*sent % member->payload.count] = now;
	}
	fm_sst_put(member->table, fm_sst_whole_field(member->counter));
	fm_sst_release(member->table);
	begin_rounds(member, view->self, now);
}

/* The new sender numbers its messages from 0, and they end the rounds that were under way. */
static void follow_sender(struct fm_sst_member *member)
{
	if (member->settings->senders == FM_SENDERS_ONE)
		member->rounds_base = member->rounds.ended;
}

static void describe(const struct fm_sst_member *member, struct fm_row_details *details)
{
	details->slots = (int64_t)member->settings->slots;
	fm_set_text(&details->senders, fm_senders_names[member->settings->senders]);
}

const struct fm_sst_workload fm_sst_multicast = {
	.kind = FM_LATENCY_COMPLETION,
	.timed = "from sending a message until all members are known to have received its round",
	.shares_rounds = true,
	.lay_out = lay_out,
	.predicates = {{has_news, receive},
		       {has_ended_rounds, end_rounds},
		       {has_free_slot, fill_slots}},
	.follow_leader = follow_sender,
	.describe = describe,
};
