/* Sizes the depth, receives and completion queue so that no queue can be overrun. */
#include "engine/shape.h"

enum {
	ECHO_DEPTH = 8, /* For pings that came back before their own completions did. */
	ECHO_RECEIVES = 2,
	/* Credits come back a quarter at a time, so the depth is rarely kept waiting for them. */
	RECEIVES_PER_DEPTH = 4,
	FEWEST_RECEIVES = 16,
	PRIVATE_BUFFER_BYTES = 64 << 20, /* Per endpoint and direction. */
	/* An endpoint's peers divide this many depths of each queue between them. */
	DEPTHS_PER_ENDPOINT = 64,
	DEPTHS_OF_COSTLY_RECEIVES = 6,
	/* Each keeps this many eighths of the depth, or credits would be most of the traffic. */
	LEAST_DEPTH_EIGHTHS = 1,
	LEAST_RECEIVE_EIGHTHS = 3,
	MOST_MARKERS = 32,
};

uint32_t fm_shape_wanted_depth(const struct fm_task *task, const struct fm_shape *shape)
{
	const struct fm_settings *settings = &task->settings;

	if (shape->one_at_a_time)
		return shape->drive == FM_DRIVE_ECHO ? ECHO_DEPTH : 1;
	if (settings->total_depth)
		return (uint32_t)FM_MIN(settings->depth, settings->total_depth);
	return (uint32_t)settings->depth;
}

uint32_t fm_shape_wanted_receives(const struct fm_task *task, const struct fm_shape *shape)
{
	if (task->settings.receives)
		return (uint32_t)task->settings.receives;
	if (shape->one_at_a_time)
		return ECHO_RECEIVES;
	if (shape->iterated.on)
		return shape->iterated.receives;
	/* A datagram completes at once, so here it is the credits that bound what is in flight. */
	if (shape->lossy)
		return shape->depth;
	if (!(shape->ops & FM_OPS_SEEN) && !shape->verify)
		return 1;
	return FM_MAX(shape->depth * RECEIVES_PER_DEPTH, (uint32_t)FEWEST_RECEIVES);
}

static uint32_t budget(const struct fm_task *task, const struct fm_shape *shape, uint32_t wanted,
		       unsigned depths, unsigned least_eighths)
{
	uint64_t depth = FM_MAX(fm_shape_wanted_depth(task, shape), (uint32_t)FEWEST_RECEIVES);
	uint64_t each = FM_MAX(depth * depths / shape->sharing.peers, depth * least_eighths / 8);

	return (uint32_t)FM_MIN(each, wanted);
}

uint32_t fm_shape_budget_depth(const struct fm_task *task, const struct fm_shape *shape,
			       uint32_t wanted)
{
	return task->settings.tx_size
		       ? wanted
		       : budget(task, shape, wanted, DEPTHS_PER_ENDPOINT, LEAST_DEPTH_EIGHTHS);
}

uint32_t fm_shape_budget_receives(const struct fm_task *task, const struct fm_shape *shape,
				  uint32_t wanted)
{
	const struct fm_settings *settings = &task->settings;
	uint32_t peers = shape->sharing.peers;
	unsigned depths = shape->costly_receives ? DEPTHS_OF_COSTLY_RECEIVES : DEPTHS_PER_ENDPOINT;

	if (settings->receives)
		return FM_MAX(wanted / peers, 1U);
	/* Whatever is posted, a socket drops what its buffer cannot hold. */
	if (shape->lossy && !shape->one_at_a_time)
		return FM_MIN(wanted, FM_MAX(fm_shape_wanted_depth(task, shape) / peers, 2U));
	return settings->rx_size ? wanted
				 : budget(task, shape, wanted, depths, LEAST_RECEIVE_EIGHTHS);
}

uint32_t fm_shape_most_markers(const struct fm_shape *shape)
{
	return FM_MIN(FM_MAX(MOST_MARKERS * DEPTHS_PER_ENDPOINT / shape->sharing.peers, 2U),
		      (uint32_t)MOST_MARKERS);
}

static uint64_t peers_per_thread(const struct fm_task *task)
{
	return (task->peer_count + task->threads - 1) / task->threads;
}

static uint32_t buffers_that_fit(const struct fm_shape *shape)
{
	return (uint32_t)FM_MAX(PRIVATE_BUFFER_BYTES / shape->largest / shape->sharing.peers, 2U);
}

static void lower(uint32_t *value, uint64_t limit, const char *why, const char **reason)
{
	if (*value <= limit)
		return;
	*value = (uint32_t)limit;
	*reason = why;
}

static const char *budget_limit(const struct fm_task *task, const struct fm_shape *shape)
{
	if (task->settings.receives)
		return "each flow's part of --receives";
	return shape->lossy ? "each flow's part of the endpoint's receives; to raise that, use "
			      "--receives with --endpoint-per thread"
			    : "each flow's part of the endpoint's receives; --rx-size raises that";
}

static int fit_receives(const struct fm_task *task, const struct fm_grant *grant,
			struct fm_shape *shape, const char **reason, struct fm_error *error)
{
	uint64_t sets = fm_shape_receive_sets(shape);
	uint64_t in_queue = grant->rx.granted / sets /
			    (task->settings.shared_rx ? peers_per_thread(task)
						      : fm_shape_peers_per_queue(shape));
	uint64_t on_device = grant->max_receives / sets / task->peer_count;
	uint64_t room = FM_MIN(in_queue, on_device);

	if (on_device == 0)
		return fm_fail(
			error, FM_UNSUPPORTED,
			"this device holds %ju receives, and the case needs at least %ju; use "
			"fewer --endpoints or agents",
			(uintmax_t)grant->max_receives, (uintmax_t)(sets * task->peer_count));
	if (in_queue == 0)
		return fm_fail(
			error, FM_UNSUPPORTED,
			"a receive queue of %ju is too small for this traffic; raise --rx-size "
			"or use fewer endpoints",
			(uintmax_t)grant->rx.granted);
	shape->spare = room / 2 > FM_SPARE_RECEIVES ? FM_SPARE_RECEIVES : 0;
	/* Each takes a chunk's buffer, and only a rank's word that it is alive needs one. */
	if (shape->iterated.on)
		shape->spare = room > 1;
	shape->receives = fm_shape_wanted_receives(task, shape);
	lower(&shape->receives, fm_shape_budget_receives(task, shape, shape->receives),
	      budget_limit(task, shape), reason);
	lower(&shape->receives, room - shape->spare,
	      on_device < in_queue ? "the receive entries of the device" : "the receive queue",
	      reason);
	if (!shape->control_in_header)
		lower(&shape->receives, fm_control_reach(shape->control_bits),
		      "the sequence numbers that a credit has room for", reason);
	if (shape->iterated.on)
		lower(&shape->receives, 1U << (FM_CHUNK_GAP_SHIFT - shape->control_bits.flow),
		      "the sequence numbers that a message has room for", reason);
	if (shape->stamped || task->settings.multi_recv)
		lower(&shape->receives, buffers_that_fit(shape), "the memory for buffers", reason);
	for (size_t i = 0;
	     (shape->stamped || shape->calls || shape->sizes_by_sequence) && i < shape->part_count;
	     i++)
		lower(&shape->receives,
		      fm_stamp_reach(shape->stamped ? shape->parts[i].shortest : FM_STAMP_BYTES),
		      "the sequence numbers that a message has room for", reason);
	if (shape->lossy && shape->sharing.peers > 1)
		shape->slack = (uint32_t)FM_MIN(room - shape->spare - shape->receives,
						(uint64_t)FM_SLACK_RECEIVES);
	return 0;
}

/* All that one peer can have outstanding: operations, a probe, and every kind of arrival. */
static uint64_t cq_demand(const struct fm_shape *shape)
{
	uint64_t sets = fm_shape_receive_sets(shape) + fm_op_in(FM_OP_WRITE_DATA, shape->ops);

	return shape->depth + 1 + sets * (shape->receives + shape->spare + shape->slack);
}

static uint64_t largest_cq(const struct fm_task *task, const struct fm_grant *grant)
{
	uint64_t asked = task->settings.cq_size;

	return asked ? FM_MIN(asked, grant->max_cq_size) : grant->max_cq_size;
}

static uint64_t peers_per_cq(const struct fm_task *task, const struct fm_shape *shape)
{
	return shape->private_cq ? 1 : peers_per_thread(task);
}

static int fit_cq(const struct fm_task *task, const struct fm_grant *grant, struct fm_shape *shape,
		  const char *reasons[2], struct fm_error *error)
{
	uint64_t asked = task->settings.cq_size;
	uint64_t cap = largest_cq(task, grant);
	uint64_t peers = peers_per_cq(task, shape);
	const char *why = "the completion queue";

	while (cq_demand(shape) * peers > cap) {
		uint64_t largest = FM_MAX(shape->depth, shape->receives);

		if (shape->slack > 0) {
			shape->slack--;
			continue;
		}
		if (largest == 1 && shape->spare == 0)
			return fm_fail(error, FM_UNSUPPORTED,
				       "a completion queue of %ju cannot serve %ju flows; raise "
				       "--cq-size, or use --cq private",
				       (uintmax_t)cap, (uintmax_t)peers);
		if (largest == 1) {
			shape->spare = 0;
			continue;
		}
		lower(&shape->depth, largest - 1 - largest / 64, why, &reasons[0]);
		lower(&shape->receives, largest - 1 - largest / 64, why, &reasons[1]);
	}
	shape->cq = (struct fm_size_grant){
		.requested = asked,
		.granted = asked ? cap : cq_demand(shape) * peers,
		.enforced = grant->cq_enforced,
	};
	return 0;
}

void fm_shape_fit_markers(const struct fm_task *task, const struct fm_grant *grant,
			  struct fm_shape *shape)
{
	uint64_t peers = peers_per_cq(task, shape);
	uint64_t room = largest_cq(task, grant) / peers - cq_demand(shape);

	/* A batch window learns at the end of each batch that it has landed. */
	if (!shape->buffers_writes || task->settings.window == FM_WINDOW_BATCH ||
	    shape->tx_size <= shape->depth)
		return;
	room = FM_MIN(room, shape->tx_size - shape->depth - 1);
	shape->markers = (uint32_t)FM_MIN(room, (uint64_t)fm_shape_most_markers(shape));
	shape->cq.granted = FM_MAX(shape->cq.granted, (cq_demand(shape) + shape->markers) * peers);
}

void fm_shape_fit_batch(const struct fm_task *task, uint64_t credits, struct fm_shape *shape,
			struct fm_notices *notices)
{
	const char *reason = NULL;

	shape->batch = 1;
	if (shape->drive == FM_DRIVE_STEPS || shape->one_at_a_time)
		return;
	shape->batch = (uint32_t)FM_MAX(task->settings.batch, 1U);
	lower(&shape->batch, fm_shape_depth(shape), "the depth", &reason);
	if ((shape->ops & FM_OPS_SEEN) || shape->verify)
		lower(&shape->batch, credits, "the target's receives", &reason);
	if (reason)
		fm_notice(notices, "batch-lowered", "the batch is %u, to fit %s", shape->batch,
			  reason);
}

static void fit_segments(const struct fm_grant *grant, const struct fm_settings *settings,
			 struct fm_shape *shape, struct fm_notices *notices)
{
	uint64_t limit = FM_MIN(grant->iov.granted, (uint64_t)FM_MAX_SEGMENTS);

	shape->segments = (uint32_t)FM_MAX(FM_MIN(settings->iov, limit), 1U);
	if (shape->segments < settings->iov)
		fm_notice(notices, "iov-lowered",
			  "messages have %u segments, the most allowed here", shape->segments);
}

uint32_t fm_initiating_threads(const struct fm_task *task)
{
	uint32_t count = 0;

	for (uint32_t thread = 0; thread < task->threads; thread++) {
		size_t i = thread;

		while (i < task->peer_count && !task->peers[i].outgoing)
			i += task->threads;
		count += i < task->peer_count;
	}
	return count;
}

static uint32_t total_depth_per_thread(const struct fm_task *task, const struct fm_shape *shape,
				       struct fm_notices *notices)
{
	uint64_t total = task->settings.total_depth;

	if (shape->one_at_a_time)
		return 1;
	if (total == 0)
		return UINT32_MAX;

	uint32_t threads = FM_MAX(fm_initiating_threads(task), 1U);
	uint32_t each = (uint32_t)FM_MAX(total / threads, 1U);

	if (total % threads != 0)
		fm_notice(notices, "total-depth-rounded",
			  "the total depth is %u, to give %u threads equal shares", each * threads,
			  threads);
	return each;
}

static bool initiates(const struct fm_task *task)
{
	for (size_t i = 0; i < task->peer_count; i++)
		if (task->peers[i].outgoing && task->peers[i].flow != FM_NO_FLOW)
			return true;
	return false;
}

static void notice_limits(const struct fm_task *task, struct fm_shape *shape,
			  const char *const reasons[2], struct fm_notices *notices)
{
	const struct fm_settings *settings = &task->settings;
	/* A target's own send queue says nothing of its initiators', if it has more peers. */
	bool only_target = shape->sharing.peers > 1 && !initiates(task);
	uint32_t depth = only_target ? fm_shape_wanted_depth(task, shape) : fm_shape_depth(shape);
	const char *why = reasons[1] ? reasons[1] : only_target ? reasons[0] : NULL;
	bool takes_credits =
		(shape->ops & FM_OPS_SEEN) || (shape->verify && (shape->ops & FM_OPS_WRITE));
	/* A collective has as many receives as its chunks need, which may be fewer. */
	bool caps_depth = takes_credits && shape->receives < depth &&
			  (!shape->iterated.on || shape->receives < shape->iterated.receives);

	if (depth < settings->depth && !only_target)
		fm_notice(notices, "depth-lowered", "the depth is %u, to fit %s", depth,
			  reasons[0] && depth == shape->depth ? reasons[0] : "--total-depth");
	if (caps_depth || (reasons[1] && settings->receives &&
			   shape->receives < settings->receives / shape->sharing.peers))
		shape->receives_limit = why ? why : "--receives";
	if (takes_credits && settings->receives && settings->receives < shape->sharing.peers)
		fm_notice(notices, "receives-raised",
			  "--receives %ju was raised to %u, so that each flow has one",
			  (uintmax_t)settings->receives, shape->sharing.peers);
}

void fm_shape_notice_receives(const struct fm_shape *shape, const char *agent,
			      struct fm_notices *notices)
{
	if (shape->receives_limit)
		fm_notice(notices, "receives-lowered",
			  "at most %u message%s per %s can be in flight at %s, to fit %s",
			  shape->receives, fm_plural(shape->receives),
			  shape->sharing.per_thread ? "flow" : "endpoint", agent,
			  shape->receives_limit);
}

int fm_shape_fit(const struct fm_task *task, const struct fm_grant *grant, struct fm_shape *shape,
		 struct fm_notices *notices, struct fm_error *error)
{
	const struct fm_settings *settings = &task->settings;
	const char *reasons[2] = {NULL, NULL}; /* For the depth and for the receives. */

	shape->private_cq = !shape->sharing.per_thread &&
			    (settings->domain == FM_DOMAIN_ENDPOINT ||
			     (settings->cq == FM_CQ_PRIVATE && !settings->shared_rx));
	if (settings->cq == FM_CQ_PRIVATE && settings->shared_rx)
		fm_notice(notices, "cq-shared",
			  "--shared-rx makes the completion queue shared too");
	shape->tx_size =
		(uint32_t)FM_MIN(grant->tx.granted / fm_shape_peers_per_queue(shape), UINT32_MAX);
	shape->total_depth = total_depth_per_thread(task, shape, notices);
	shape->depth = fm_shape_wanted_depth(task, shape);
	lower(&shape->depth, fm_shape_budget_depth(task, shape, shape->depth),
	      "each flow's part of the endpoint's send queue; --tx-size raises that", &reasons[0]);
	lower(&shape->depth, shape->tx_size, "the send queue", &reasons[0]);
	/* A lost call keeps its entry until a probe, which needs another, has found it out. */
	if (shape->calls && shape->lossy && shape->tx_size == 1)
		return fm_fail(
			error, FM_UNSUPPORTED,
			"calls over datagrams need 2 send queue entries per flow; raise --tx-size");
	if (shape->calls && shape->lossy)
		lower(&shape->depth, shape->tx_size - 1, "the send queue", &reasons[0]);
	if (shape->private_tx)
		lower(&shape->depth, buffers_that_fit(shape), "the memory for buffers",
		      &reasons[0]);
	if (fit_receives(task, grant, shape, &reasons[1], error) ||
	    fit_cq(task, grant, shape, reasons, error))
		return -1;
	if (!shape->one_at_a_time)
		notice_limits(task, shape, reasons, notices);
	/* The notice waits until the targets have said how many receives they have. */
	fm_shape_fit_batch(task, shape->receives, shape, &(struct fm_notices){0});
	fit_segments(grant, settings, shape, notices);
	return 0;
}
