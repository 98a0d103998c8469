/* How many buffers a link has, and where. */
#include "engine/lane.h"
#include "fabmark/engine.h"

enum {
	PAGE = 4096,
	TARGET_NOTES = 4,
	VERIFIED_READABLE = 4, /* Enough that a read never expects what the one before it did. */
	SLABS = 2,	       /* While one is being drained, the other can take every credit. */
};

static struct fm_area carve(size_t *size, size_t bytes, uint64_t count)
{
	size_t stride = fm_round_up(bytes, bytes >= PAGE ? PAGE : FM_CACHE_LINE);
	struct fm_area area = {fm_round_up(*size, stride >= PAGE ? PAGE : FM_CACHE_LINE), stride,
			       (uint32_t)count};

	if (count > 0)
		*size = area.offset + stride * count;
	return area;
}

static uint64_t working_set(const struct fm_share *share, size_t bytes)
{
	uint64_t stride = fm_round_up(bytes, FM_CACHE_LINE);

	return FM_MAX((share->settings.working_set + stride - 1) / stride, 1U);
}

/* A buffer for data must also be able to hold a note. */
static size_t longest_note(const struct fm_shape *shape)
{
	return shape->note_length + FM_NOTE_KINDS;
}

static bool sends_data(const struct fm_shape *shape, const struct fm_link_plan *plan)
{
	return plan->flow != FM_NO_FLOW && (plan->outgoing || shape->drive == FM_DRIVE_ECHO);
}

static bool takes_data(const struct fm_shape *shape, const struct fm_link_plan *plan)
{
	return plan->flow != FM_NO_FLOW && (!plan->outgoing || shape->drive == FM_DRIVE_ECHO);
}

struct fm_layout fm_layout_plan(const struct fm_share *share, const struct fm_shape *shape,
				const struct fm_link_plan *plan)
{
	struct fm_layout layout = {0};
	size_t bytes = shape->largest;
	uint64_t cycle = shape->watched ? 1 : working_set(share, bytes);
	bool streams_in = !plan->outgoing && shape->drive != FM_DRIVE_ECHO;

	layout.notes = carve(&layout.size, shape->tx_prefix + longest_note(shape),
			     streams_in ? FM_MIN(shape->depth, (uint32_t)TARGET_NOTES) : 1);
	layout.marker = carve(&layout.size, 1, plan->outgoing && shape->markers > 0);
	if (sends_data(shape, plan))
		layout.sources =
			carve(&layout.size, shape->tx_prefix + FM_MAX(bytes, longest_note(shape)),
			      shape->private_tx ? shape->depth : cycle);
	if (!takes_data(shape, plan))
		return layout;
	if (shape->ops & FM_OPS_WRITE)
		layout.landing = carve(&layout.size, bytes,
				       shape->verify && !shape->watched ? shape->receives : cycle);
	if (fm_op_in(FM_OP_READ, shape->ops))
		layout.readable =
			carve(&layout.size, bytes, shape->verify ? VERIFIED_READABLE : cycle);
	/* A word to each of the initiator's slots, so that its value holds in any order. */
	if (shape->ops & FM_OPS_ATOMIC)
		layout.words =
			carve(&layout.size, sizeof(uint64_t), fm_shape_wanted_depth(share, shape));
	return layout;
}

void fm_inbox_plan(struct fm_inbox *inbox, const struct fm_share *share,
		   const struct fm_shape *shape, const struct fm_link_plan *plan, uint32_t links)
{
	bool takes_messages = takes_data(shape, plan) && (shape->ops & FM_OPS_MESSAGE);
	size_t bytes =
		shape->rx_prefix + FM_MAX(takes_messages ? shape->largest : 0, longest_note(shape));
	uint32_t count = (shape->receives + shape->spare) * links;
	bool private = !takes_messages || shape->stamped;
	size_t size = 0;

	*inbox = (struct fm_inbox){
		.slot_count = count, .untagged_count = count, .longest = bytes - shape->rx_prefix};
	if (takes_messages && !plan->outgoing && share->settings.multi_recv) {
		inbox->slabs = true;
		inbox->slot_count = inbox->untagged_count = SLABS;
		inbox->buffers = carve(&size, bytes * (count + 1), SLABS);
		return;
	}
	if (takes_messages && fm_op_in(FM_OP_TAGGED, shape->ops))
		inbox->slot_count += shape->receives;
	inbox->buffers =
		carve(&size, bytes, private ? inbox->slot_count : working_set(share, bytes));
	inbox->rotates = !private && inbox->buffers.count > 1;
}

static uint64_t link_memory(const struct fm_share *share, const struct fm_shape *shape,
			    const struct fm_link_plan *plan)
{
	struct fm_inbox inbox;

	fm_inbox_plan(&inbox, share, shape, plan, 1);
	return fm_round_up(fm_layout_plan(share, shape, plan).size, PAGE) +
	       fm_round_up(inbox.buffers.stride * inbox.buffers.count, PAGE) +
	       sizeof(struct fm_slot) * (inbox.slot_count + shape->depth) + sizeof(struct fm_link);
}

uint64_t fm_traffic_memory(const struct fm_share *share)
{
	const struct fm_size_grant ample = {.granted = UINT32_MAX};
	const struct fm_grant grant = {.tx = ample,
				       .rx = ample,
				       .iov = ample,
				       .max_message = UINT64_MAX,
				       .max_cq_size = UINT64_MAX,
				       .reliable = true,
				       .ordered_bytes = true};
	struct fm_notices notices = {0};
	struct fm_error error;
	struct fm_shape shape;
	uint64_t bytes = 0;

	if (share->threads == 0 || fm_shape_make(share, &grant, &shape, &notices, &error))
		return 0;
	/* It stops far past any limit, and before the sum can wrap. */
	for (size_t i = 0; i < share->link_count && bytes < UINT64_C(1) << 52; i++)
		bytes += link_memory(share, &shape, &share->links[i]);
	if (shape.drive == FM_DRIVE_OPEN)
		bytes += share->threads * share->settings.backlog * sizeof(struct fm_batch);
	return bytes + share->threads * sizeof(struct fm_interval) * FM_METER_SLOTS;
}
