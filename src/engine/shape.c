/* Chooses how traffic is driven, completed, signalled and marked. */
#include "engine/shape.h"

#include "fabmark/gpu.h"
#include "fabmark/task.h"

enum { LARGEST_SMALL_WRITE = 4096 };

static void choose_drive(const struct fm_task *task, bool writes_show, struct fm_shape *shape)
{
	const struct fm_settings *settings = &task->settings;

	shape->drive = FM_DRIVE_CLOSED;
	shape->kind = FM_LATENCY_COMPLETION;
	if ((shape->one_at_a_time && (shape->ops & FM_OPS_FETCH)) ||
	    (shape->calls && settings->rate.per_second == 0)) {
		shape->kind = FM_LATENCY_ROUND_TRIP;
	} else if (shape->one_at_a_time) {
		bool seen = shape->ops & FM_OPS_SEEN;

		shape->watched = !seen && writes_show && settings->wait == FM_WAIT_POLL;
		if (seen || shape->watched) {
			shape->drive = FM_DRIVE_ECHO;
			shape->kind = FM_LATENCY_HALF_ROUND_TRIP;
		}
	} else if (settings->pattern == FM_PATTERN_INCAST ||
		   fm_pattern_is_exchange(settings->pattern)) {
		shape->drive = FM_DRIVE_STEPS;
	} else if (settings->rate.per_second > 0) {
		shape->drive = FM_DRIVE_OPEN;
		shape->kind = FM_LATENCY_RESPONSE;
	} else if (!settings->time_ops && settings->trace == 0 && !shape->sizes) {
		shape->kind = FM_LATENCY_NONE;
	}
	shape->replies = shape->calls || shape->drive == FM_DRIVE_ECHO;
}

/* The target of a staged write has to learn of it, so as to copy it. */
static enum fm_op op_of(const struct fm_shape *shape, const struct fm_part *part)
{
	return shape->staged && part->op == FM_OP_WRITE ? FM_OP_WRITE_DATA : part->op;
}

/* Its messages are the chunks of one buffer, which it fills and checks itself. */
static void outline_iterated(const struct fm_task *task, const struct fm_grant *grant,
			     struct fm_shape *shape)
{
	shape->iterated = fm_iterated_make(task, grant);
	shape->largest = shape->parts[0].size = shape->iterated.largest;
	shape->parts[0].shortest = 1;
	shape->verify = shape->stamped = shape->filled = shape->private_tx = false;
}

static void outline(const struct fm_task *task, const struct fm_memory_kind *memory,
		    const struct fm_grant *grant, struct fm_shape *shape)
{
	const struct fm_settings *settings = &task->settings;
	/* In a shared multi-receive buffer, sockets loses some of the CQ data that names calls. */
	bool in_header = !grant->reliable || !grant->cq_data ||
			 (settings->pattern == FM_PATTERN_RPC && settings->shared_rx &&
			  settings->multi_recv);
	bool gpus = fm_memory_list_has_gpu(settings->memory);
	/* With drawn sizes, a loss report also has the bytes of each part. */
	size_t counts = task->part_count * (settings->distribution ? 2 : 1);
	double total = 0;
	double so_far = 0;

	*shape = (struct fm_shape){
		.one_at_a_time = settings->pattern == FM_PATTERN_PINGPONG,
		.calls = settings->pattern == FM_PATTERN_RPC,
		.fan_out = fm_task_fan_out(task),
		.sizes = settings->distribution,
		.lossy = !grant->reliable,
		.concurrent = task->concurrent,
		.verify = settings->verify,
		.control_in_header = in_header,
		.control_length = in_header ? fm_control_length(!grant->reliable, counts) : 0,
		.control_bits = fm_control_bits_for(task->peer_count, task->part_count),
		.memory = memory,
		.staged = gpus && settings->staged,
		.stamped = in_header || settings->verify || settings->shared_rx,
		.filled = settings->verify || settings->fresh_payload,
		.write_data_takes_receive = grant->write_data_takes_receive,
		.registers_memory = grant->registers_memory,
		.costly_receives = grant->costly_receives,
		.tx_prefix = grant->tx_prefix,
		.rx_prefix = grant->rx_prefix,
		.part_count = task->part_count,
	};
	for (size_t i = 0; i < task->part_count; i++) {
		total += task->parts[i].weight;
		shape->ops |= FM_OP_BIT(op_of(shape, &task->parts[i]));
	}
	choose_drive(task, grant->ordered_bytes && shape->memory->watchable && !gpus, shape);
	for (size_t i = 0; i < task->part_count; i++) {
		const struct fm_part *part = &task->parts[i];
		enum fm_op op = op_of(shape, part);
		bool checked = settings->verify && op == FM_OP_WRITE && !shape->watched;

		so_far += part->weight;
		shape->largest = FM_MAX(shape->largest, part->size);
		shape->parts[i] = (struct fm_shaped_part){
			.op = op,
			.size = part->size,
			.weight_so_far = total > 0 ? so_far / total : 1,
			.checked = checked,
			.seen = checked || fm_op_in(op, FM_OPS_SEEN),
		};
	}
	fm_shape_choose_sizes(task, shape);
	shape->private_tx = shape->stamped || shape->filled || grant->tx_prefix > 0 ||
			    (shape->ops & FM_OPS_ATOMIC);
	if (fm_pattern_is_exchange(settings->pattern))
		outline_iterated(task, grant, shape);
}

static bool may_need_markers(const struct fm_shape *shape)
{
	return shape->concurrent && shape->drive == FM_DRIVE_CLOSED && !shape->one_at_a_time &&
	       fm_op_in(FM_OP_WRITE, shape->ops) && !shape->verify && !shape->sizes;
}

struct fm_grant fm_shape_ample_grant(enum fm_endpoint_type type)
{
	const struct fm_size_grant ample = {.granted = UINT32_MAX};

	return (struct fm_grant){.tx = ample,
				 .rx = ample,
				 .iov = ample,
				 .max_message = UINT64_MAX,
				 .max_cq_size = UINT64_MAX,
				 .max_peers = UINT64_MAX,
				 .max_receives = UINT64_MAX,
				 .reliable = true,
				 .connected = type == FM_ENDPOINT_MSG,
				 .cq_data = true,
				 .sources = true,
				 .ordered_bytes = true};
}

static void need_queues(const struct fm_task *task, struct fm_shape *shape, bool datagrams,
			struct fm_needs *needs)
{
	const struct fm_settings *settings = &task->settings;
	uint64_t peers = fm_shape_peers_per_queue(shape);

	shape->depth = fm_shape_budget_depth(task, shape, fm_shape_wanted_depth(task, shape));

	uint64_t sends = shape->depth + shape->calls +
			 (may_need_markers(shape) ? fm_shape_most_markers(shape) + 1 : 0);
	uint64_t receives =
		fm_shape_budget_receives(task, shape, fm_shape_wanted_receives(task, shape)) +
		FM_SPARE_RECEIVES;

	if (datagrams && peers > 1)
		receives = FM_MIN(receives, FM_MAX(settings->receives, (uint64_t)shape->depth) +
						    FM_SPARE_RECEIVES) +
			   FM_SLACK_RECEIVES;
	receives *= fm_shape_receive_sets(shape) * (settings->shared_rx ? task->peer_count : peers);
	needs->tx.requested = FM_MAX(needs->tx.requested, settings->tx_size);
	needs->tx.wanted = FM_MAX(needs->tx.wanted, sends * peers);
	needs->rx.requested = FM_MAX(needs->rx.requested, fm_task_rx_size(settings, shape->ops,
									  &(struct fm_notices){0}));
	needs->rx.wanted = FM_MAX(needs->rx.wanted, receives);
}

void fm_shape_needs(const struct fm_task *task, const struct fm_offer *offer,
		    struct fm_needs *needs)
{
	const struct fm_settings *settings = &task->settings;
	enum fm_endpoint_type type = offer->endpoint;
	struct fm_grant grant = fm_shape_ample_grant(type);
	struct fm_shape shape;

	grant.direct = fm_offer_is_direct(offer);
	outline(task, &fm_host_memory, &grant, &shape);
	fm_shape_choose_sharing(task, &grant, &shape, &(struct fm_notices){0});
	need_queues(task, &shape, type == FM_ENDPOINT_DGRAM, needs);
	needs->ops |= shape.ops;
	needs->cq_data |= type != FM_ENDPOINT_DGRAM;
	needs->sources |= type != FM_ENDPOINT_DGRAM && shape.sharing.demux == FM_DEMUX_SOURCE;
	needs->iov.requested = FM_MAX(needs->iov.requested, settings->iov);
	if (settings->inject != FM_AUTO)
		needs->inject.requested = FM_MAX(needs->inject.requested, settings->inject);
	needs->wait = FM_MAX(needs->wait, settings->wait);
	needs->contexts = FM_MAX(needs->contexts, settings->contexts);
	needs->shared_rx |= settings->shared_rx;
	needs->multi_recv |= settings->multi_recv;
	/* Without an order to keep, shm spends a system call on each write, however small. */
	needs->ordered_writes |= (shape.one_at_a_time ||
				  (shape.iterated.on && shape.largest <= LARGEST_SMALL_WRITE)) &&
				 (shape.ops & FM_OPS_WRITE);
	if (fm_memory_list_has_gpu(settings->memory) && !settings->staged) {
		needs->gpu_memory = true;
		needs->dmabuf = settings->dmabuf;
	}
	needs->selective |= settings->signal_every > 1;
	if (settings->traffic_class[0])
		needs->traffic_class = settings->traffic_class;
}

static int refuse_impossible(const struct fm_task *task, const struct fm_grant *grant,
			     const struct fm_shape *shape, struct fm_error *error)
{
	const struct fm_settings *settings = &task->settings;

	if ((shape->iterated.on && fm_iterated_check(task, grant, error)) ||
	    fm_shape_check_sizes(shape, grant, error))
		return -1;
	if (shape->largest > grant->max_message)
		return fm_fail(error, FM_UNSUPPORTED,
			       "%s is above this endpoint's largest message, %s; try a smaller "
			       "--size or another endpoint type",
			       fm_show_size(shape->largest).text,
			       fm_show_size(grant->max_message).text);
	if (shape->lossy && shape->drive == FM_DRIVE_STEPS)
		return fm_fail(
			error, FM_UNSUPPORTED,
			"the rounds of an incast need a reliable endpoint; try rdm or msg, or "
			"flows towards one agent");
	if (shape->lossy && (settings->shared_rx || settings->multi_recv))
		return fm_fail(
			error, FM_UNSUPPORTED,
			"--shared-rx and --multi-recv need a reliable endpoint; try rdm or msg");
	if (fm_op_in(FM_OP_TAGGED, shape->ops) && (settings->shared_rx || settings->multi_recv))
		return fm_fail(error, FM_UNSUPPORTED,
			       "--shared-rx and --multi-recv cannot be used with tagged messages; "
			       "try --op send");
	/* Providers that do this report every completion of a shared queue as a message. */
	if (settings->shared_rx && shape->write_data_takes_receive &&
	    fm_op_in(FM_OP_WRITE_DATA, shape->ops))
		return fm_fail(
			error, FM_UNSUPPORTED,
			"this provider reports write-data as an ordinary receive, so it cannot be "
			"used with --shared-rx; try --op send-data");
	for (size_t i = 0; i < shape->part_count; i++)
		if (settings->shared_rx && shape->parts[i].shortest < FM_STAMP_BYTES &&
		    fm_op_in(shape->parts[i].op, FM_OPS_MESSAGE))
			return fm_fail(error, FM_UNSUPPORTED,
				       "with --shared-rx a message needs %d bytes to name its "
				       "sender; try a "
				       "larger --size",
				       FM_STAMP_BYTES);
	return 0;
}

static void choose_level(const struct fm_task *task, const struct fm_grant *grant,
			 struct fm_shape *shape, struct fm_notices *notices)
{
	enum fm_level asked = task->settings.completion;
	/* Staged data has yet to reach the GPU when the provider has delivered it. */
	bool arrives = grant->completes_on_arrival && grant->reliable && !shape->staged;
	/* A time that ended when a buffer was handed to the kernel would hide a stalled target. */
	bool wants_delivery = shape->drive == FM_DRIVE_OPEN || fm_shape_is_incast(shape) ||
			      shape->one_at_a_time || shape->sizes;

	shape->level = asked == FM_LEVEL_AUTO && wants_delivery && !shape->replies
			       ? FM_LEVEL_DELIVERY
			       : asked;
	shape->receipts = shape->level == FM_LEVEL_DELIVERY && !shape->replies &&
			  (shape->ops & FM_OPS_SEEN) && !arrives && !shape->iterated.on &&
			  (asked == FM_LEVEL_AUTO || !grant->send_levels || shape->staged);

	unsigned honoured = FM_OPS_FETCH | (grant->send_levels ? FM_OPS_MESSAGE : 0) |
			    (grant->write_levels ? FM_OPS_WRITE : 0) |
			    (shape->receipts ? FM_OPS_SEEN : 0);

	if (shape->level == FM_LEVEL_AUTO || !(shape->ops & ~honoured))
		return;
	if (!arrives || shape->level != FM_LEVEL_DELIVERY)
		fm_notice(notices, "completion-ignored",
			  "this provider does not honour the %s completion level for these "
			  "operations, so its default level applies",
			  fm_level_names[shape->level]);
	shape->level = arrives ? FM_LEVEL_DELIVERY : FM_LEVEL_AUTO;
}

/* Why every operation has to give a completion, or NULL. */
static const char *why_all_signal(const struct fm_task *task, const struct fm_shape *shape)
{
	if (shape->calls)
		return "each call is tracked until its reply";
	if (shape->drive == FM_DRIVE_OPEN || fm_shape_is_incast(shape) || shape->receipts)
		return "each operation is tracked until it reaches its target";
	if (shape->drive == FM_DRIVE_ECHO)
		return NULL;
	if (shape->depth == 1)
		return "the depth is 1";
	if (task->peer_count > 1 && shape->total_depth < (uint64_t)shape->depth * task->peer_count)
		return "the endpoints share a total depth";
	if ((shape->ops & FM_OPS_ATOMIC) || (shape->verify && fm_op_in(FM_OP_WRITE, shape->ops)))
		return "each operation is checked when it completes";
	if (shape->staged && fm_op_in(FM_OP_READ, shape->ops))
		return "each read is copied when it completes";
	return NULL;
}

static void choose_signalling(const struct fm_task *task, const struct fm_grant *grant,
			      struct fm_shape *shape, struct fm_notices *notices)
{
	uint64_t asked = task->settings.signal_every;
	const char *obstacle = why_all_signal(task, shape);

	shape->run = 1;
	if (asked <= 1)
		return;
	if (shape->drive == FM_DRIVE_ECHO)
		obstacle = "a ping-pong has one operation in flight";
	else if (!grant->selective)
		obstacle = "this provider reports every completion";
	else if (!grant->ordered_completions)
		obstacle = "this provider may complete operations out of order";
	if (obstacle) {
		fm_notice(notices, "signal-all", "--signal-every was not applied: %s", obstacle);
		return;
	}
	/* There must always be room for the batch that holds the next signalled operation. */
	shape->run = (uint32_t)FM_MIN(asked, shape->depth - shape->batch + 1);
	shape->unsignalled = shape->run > 1;
	if (shape->run < asked)
		fm_notice(notices, "signal-lowered", "one operation in %u signals, to fit depth %u",
			  shape->run, shape->depth);
}

static const char *why_no_inject(const struct fm_task *task, const struct fm_shape *shape)
{
	if (!shape->memory->watchable)
		return "an inject is copied by the CPU, which cannot read this memory";
	if (fm_shape_timed(shape) && !shape->replies && !shape->iterated.on)
		return "an inject has no completion to time";
	if (task->settings.completion != FM_LEVEL_AUTO &&
	    task->settings.completion != FM_LEVEL_INJECT)
		return "an inject has no completion level";
	if (shape->segments > 1)
		return "an inject has one segment";
	/* Nothing shows when an injected reply has left, so the queue must hold all of them. */
	if (shape->calls)
		return shape->tx_size > fm_shape_wanted_depth(task, shape)
			       ? NULL
			       : "the send queue is too short for it";
	if (shape->batch > 1)
		return "an inject cannot be part of a batch";
	if (shape->unsignalled)
		return "--signal-every applies instead";
	return why_all_signal(task, shape);
}

static void choose_inject(const struct fm_task *task, const struct fm_grant *grant,
			  struct fm_shape *shape, struct fm_notices *notices)
{
	uint64_t asked = task->settings.inject;
	const char *obstacle = why_no_inject(task, shape);
	uint64_t limit = obstacle ? 0 : FM_MIN(asked, grant->inject.granted);

	if (obstacle && asked != FM_AUTO && asked != 0)
		fm_notice(notices, "inject-off", "--inject was not applied: %s", obstacle);
	for (size_t i = 0; i < shape->part_count; i++) {
		struct fm_shaped_part *part = &shape->parts[i];

		part->injected = part->shortest <= limit && !fm_op_in(part->op, FM_OPS_FETCH);
		if (!part->injected)
			continue;
		/* Only a later completion shows that injects have left the provider's queue. */
		shape->run = FM_MAX(shape->depth / 2, 2U);
		shape->inject_limit = limit;
	}
}

static bool has_one_buffer(const struct fm_settings *settings, const struct fm_shape *shape)
{
	return !shape->private_tx && (settings->regions <= 1 || !shape->registers_memory) &&
	       settings->working_set == 0;
}

static bool is_plain(const struct fm_settings *settings, const struct fm_shape *shape)
{
	return (shape->drive == FM_DRIVE_CLOSED || shape->drive == FM_DRIVE_ECHO) &&
	       !shape->calls && !shape->sizes && shape->part_count == 1 && shape->batch == 1 &&
	       has_one_buffer(settings, shape) && !shape->receipts && !shape->unsignalled &&
	       settings->trace == 0 &&
	       (settings->choice == FM_CHOICE_ROUND_ROBIN || shape->drive == FM_DRIVE_ECHO);
}

int fm_shape_make(const struct fm_task *task, const struct fm_memory_kind *memory,
		  const struct fm_grant *grant, struct fm_shape *shape, struct fm_notices *notices,
		  struct fm_error *error)
{
	outline(task, memory, grant, shape);
	if (refuse_impossible(task, grant, shape, error))
		return -1;
	fm_shape_choose_sharing(task, grant, shape, notices);
	if (fm_shape_fit(task, grant, shape, notices, error) ||
	    fm_shape_check_gpu(task, shape, notices, error))
		return -1;
	if (shape->one_at_a_time && shape->kind == FM_LATENCY_COMPLETION)
		fm_notice(notices, "write-completion",
			  "the target cannot poll for a plain write here, so each write is timed "
			  "until "
			  "it is delivered; --op write-data gives half a round trip");
	fm_task_rx_size(&task->settings, shape->ops, notices);
	choose_level(task, grant, shape, notices);
	fm_shape_choose_directions(task, grant, shape, notices);
	/* Where peers are coupled, one marker to a stalled peer would stop every flow. */
	shape->buffers_writes = may_need_markers(shape) && grant->write_levels &&
				!shape->sharing.coupled && !grant->completes_on_arrival &&
				(shape->level == FM_LEVEL_AUTO || shape->level == FM_LEVEL_INJECT);
	fm_shape_fit_markers(task, grant, shape);
	choose_signalling(task, grant, shape, notices);
	choose_inject(task, grant, shape, notices);

	fm_shape_notice_unused(task, shape, notices);
	shape->plain = is_plain(&task->settings, shape);
	fm_shape_choose_call_paths(task, has_one_buffer(&task->settings, shape), shape);
	return 0;
}
