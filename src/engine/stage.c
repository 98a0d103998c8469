/* Setting a stage up, and its receiving half. */
#include "engine/stage.h"

#include <stdlib.h>

#include "engine/arrive.h"

/* Each of these starts a copy into the GPU, and gives its number or 0 for none. */
static uint64_t copy_in(struct fm_staging *stage, const struct fm_buffer *buffer, char *at,
			size_t size)
{
	if (!buffer->memory.mirror || size == 0)
		return 0;
	return fm_copier_start(stage->in, at, fm_buffer_mirror(buffer, at), size);
}

static uint64_t land_write(struct fm_staging *stage, const struct fm_completion *completion)
{
	const struct fm_shape *shape = &stage->thread->shape;
	const struct fm_peer *peer =
		completion->flags & FM_DONE_WITH_DATA
			? fm_arrive_by_handle(stage->thread, fm_data_handle(completion->data))
			: NULL;

	if (!peer || peer->areas[FM_LANDING].count == 0)
		return 0;

	struct fm_stamp stamp = fm_stamp_from_data((uint32_t)completion->data, peer->position);

	return copy_in(stage, peer->payloads,
		       fm_peer_buffer(peer, FM_LANDING, stamp.sequence * shape->leap),
		       stamp.part < shape->part_count
			       ? fm_written_size(shape, &stamp, peer->outgoing)
			       : 0);
}

static uint64_t land_message(struct fm_staging *stage, struct fm_completion *completion)
{
	const struct fm_slot *slot = completion->context;
	const struct fm_buffer *buffer = &((const struct fm_pool *)slot->group)->buffer;
	size_t prefix = stage->thread->shape.rx_prefix;
	char *at = slot->buffer;

	if (completion->length <= prefix || !buffer->memory.mirror)
		return 0;
	if (slot->kind == FM_SLOT_MULTI_RECEIVE) {
		at = buffer->memory.start + ((char *)completion->buffer - buffer->memory.mirror);
		completion->buffer = at;
	}
	return copy_in(stage, buffer, at + prefix, completion->length - prefix);
}

static void hold(struct fm_staging *stage, const struct fm_completion *completion, uint64_t source,
		 uint64_t copy)
{
	stage->held[(stage->head + stage->count++) % FM_HELD_COMPLETIONS] =
		(struct fm_held_completion){*completion, source, copy};
}

/* Each of these returns whether the loop is to have the completion at once. */
static bool take_receive(struct fm_staging *stage, struct fm_completion *completion,
			 uint64_t source)
{
	struct fm_thread *thread = stage->thread;
	enum fm_control_type type = !thread->shape.control_in_header && fm_is_control(completion)
					    ? fm_control_type_of(completion->data)
					    : FM_CONTROL_NONE;

	if (type >= FM_CONTROL_FETCH) {
		struct fm_control control =
			fm_control_from_data(completion->data, thread->shape.control_bits);
		struct fm_peer *peer = fm_arrive_by_handle(thread, control.flow);

		fm_repost(thread, completion->context);
		if (peer)
			fm_stage_hear(peer->stage, &control);
		return false;
	}
	/* A credit need not wait for another flow's copies, unless it frees a shared buffer. */
	if (type == FM_CONTROL_CREDIT && !(completion->flags & FM_DONE_BUFFER_FULL))
		return true;

	uint64_t copy = land_message(stage, completion);

	hold(stage, completion, source, copy);
	return false;
}

static bool take_sent(struct fm_staging *stage, const struct fm_completion *completion)
{
	const struct fm_slot *slot = completion->context;
	struct fm_peer *peer = slot->peer;
	struct fm_stage_peer *staged = peer->stage;

	if (slot == &staged->message) {
		staged->message_in_flight = false;
		peer->tx.in_flight -= !peer->outgoing;
		return false;
	}

	size_t index = (size_t)(slot - peer->tx.slots);

	if (index >= peer->tx.slot_count || !staged->read_into[index])
		return true;
	hold(stage, completion, 0,
	     copy_in(stage, peer->payloads, staged->read_into[index],
		     stage->thread->shape.largest));
	return false;
}

static bool take(struct fm_staging *stage, struct fm_completion *completion, uint64_t source)
{
	const struct fm_slot *slot = completion->context;

	if (completion->flags & FM_DONE_REMOTE_WRITE) {
		hold(stage, completion, source, land_write(stage, completion));
		return false;
	}
	if (slot->kind == FM_SLOT_PLAIN_RECEIVE || slot->kind == FM_SLOT_RECEIVE ||
	    slot->kind == FM_SLOT_MULTI_RECEIVE)
		return take_receive(stage, completion, source);
	return take_sent(stage, completion);
}

/* `sources` may be NULL. */
static ssize_t poll_from(void *argument, struct fm_completion *completions, size_t count,
			 uint64_t *sources)
{
	const struct fm_stage_queue *queue = argument;
	struct fm_staging *stage = queue->stage;
	size_t room = FM_MIN(count, (size_t)(FM_HELD_COMPLETIONS - stage->count));
	ssize_t got = 0;
	size_t given = 0;

	fm_stage_advance(stage);
	if (room > 0)
		got = sources ? fm_cq_poll_from(&queue->reader, completions, room, sources)
			      : fm_cq_poll(&queue->reader, completions, room);
	if (got < 0 && got != FM_AGAIN)
		return got;
	for (ssize_t i = 0; i < got; i++)
		if (take(stage, &completions[i], sources ? sources[i] : 0))
			completions[given++] = completions[i];
	for (; given < count && stage->count > 0; given++, stage->count--) {
		const struct fm_held_completion *held = &stage->held[stage->head];

		if (held->copy && !fm_copier_reached(stage->in, held->copy))
			break;
		completions[given] = held->completion;
		if (sources)
			sources[given] = held->source;
		stage->head = (stage->head + 1) % FM_HELD_COMPLETIONS;
	}
	stage->thread->busy |= stage->count > 0 || stage->first_active;
	return given > 0 ? (ssize_t)given : FM_AGAIN;
}

static ssize_t poll_plain(void *argument, struct fm_completion *completions, size_t count)
{
	return poll_from(argument, completions, count, NULL);
}

static void add_peer(struct fm_staging *stage, struct fm_stage_peer *staged, struct fm_peer *peer)
{
	const struct fm_thread *thread = stage->thread;
	struct fm_peer_tx *tx = &peer->tx;
	size_t transfers = tx->transfers ? thread->shape.part_count * FM_VARIANTS : 0;
	uint32_t slots = tx->slot_count + tx->control_count;

	*staged = (struct fm_stage_peer){
		.stage = stage,
		.peer = peer,
		.calls = (fm_post_fn **)fm_alloc(transfers, sizeof(fm_post_fn *)),
		.control_call = tx->control.call,
		.read_into = (char **)fm_alloc(tx->slot_count, sizeof(char *)),
		.posts = fm_alloc(slots, sizeof(struct fm_held_post)),
		.capacity = slots,
		.message = {.kind = FM_SLOT_CONTROL,
			    .peer = peer,
			    .buffer = peer->tx_ep->controls.memory.start},
		.fetches = fm_op_in(FM_OP_READ, thread->shape.ops) &&
			   fm_memory_wish_of(thread->settings->memory, peer->plan->peer).type !=
				   FM_MEMORY_HOST,
	};
	peer->stage = staged;
	tx->control.call = fm_stage_post;
	for (size_t i = 0; i < transfers; i++) {
		staged->calls[i] = tx->transfers[i].call;
		tx->transfers[i].call = fm_stage_post;
	}
}

int fm_stage_open(struct fm_thread *thread, struct fm_error *error)
{
	struct fm_gpu_device *gpu = thread->setup->gpu;

	/* An agent with host memory needs a stage only to announce its reads. */
	if (!thread->shape.staged || (!gpu && !fm_op_in(FM_OP_READ, thread->shape.ops)))
		return 0;

	struct fm_staging *stage = thread->stage = fm_alloc(1, sizeof(*stage));

	stage->thread = thread;
	stage->peers = fm_alloc(thread->peer_count, sizeof(*stage->peers));
	stage->queues = fm_alloc(thread->queues.count, sizeof(*stage->queues));
	for (uint32_t i = 0; i < thread->peer_count; i++)
		add_peer(stage, &stage->peers[i], thread->peers[i]);
	for (uint32_t i = 0; i < thread->queues.count; i++) {
		stage->queues[i] = (struct fm_stage_queue){stage, thread->queues.readers[i]};
		thread->queues.readers[i] =
			(struct fm_cq_reader){poll_plain, poll_from, &stage->queues[i]};
	}
	thread->reader = thread->queues.readers[0];
	if (gpu && (fm_copier_open(gpu, FM_COPY_IN, &stage->in, error) ||
		    fm_copier_open(gpu, FM_COPY_OUT, &stage->out, error)))
		return -1;
	return 0;
}

void fm_stage_close(struct fm_thread *thread)
{
	struct fm_staging *stage = thread->stage;

	if (!stage)
		return;
	fm_copier_close(stage->in);
	fm_copier_close(stage->out);
	for (uint32_t i = 0; i < thread->peer_count; i++) {
		free((void *)stage->peers[i].calls);
		free((void *)stage->peers[i].read_into);
		free(stage->peers[i].posts);
	}
	free(stage->peers);
	free(stage->queues);
	free(stage);
}
