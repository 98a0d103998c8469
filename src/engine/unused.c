/* Says which settings were asked for and do nothing to this traffic. */
#include "engine/shape.h"

struct unused {
	const char *flag;
	bool holds;
	const char *why;
};

/* Whether some operation has a byte for each segment. An atomic has one word. */
static bool can_be_cut(const struct fm_shape *shape)
{
	for (size_t i = 0; i < shape->part_count; i++)
		if (shape->parts[i].size >= shape->segments &&
		    !fm_op_in(shape->parts[i].op, FM_OPS_ATOMIC))
			return true;
	return false;
}

static uint64_t initiating_peers(const struct fm_task *task)
{
	uint64_t count = 0;

	for (size_t i = 0; i < task->peer_count; i++)
		count += task->peers[i].outgoing && task->peers[i].flow != FM_NO_FLOW;
	return count;
}

void fm_shape_notice_unused(const struct fm_task *task, const struct fm_shape *shape,
			    struct fm_notices *notices)
{
	const struct fm_settings *s = &task->settings;
	bool rounds = shape->drive == FM_DRIVE_STEPS;
	uint64_t initiated = initiating_peers(task);
	const struct unused settings[] = {
		{"threads", s->threads > task->threads,
		 rounds ? "an incast runs on one thread"
		 : shape->fan_out > 1
			 ? "a client whose calls fan out runs on one thread"
			 : "an agent has no more threads than endpoints; raise --endpoints"},
		{"working-set", s->working_set && shape->private_tx,
		 "each operation in flight needs its own buffer here"},
		{"working-set", s->working_set && shape->watched,
		 "a ping-pong watches one buffer for a write; try --op write-data"},
		{"scatter", s->scatter && s->working_set && (shape->private_tx || shape->watched),
		 "there is no working set here"},
		{"choice",
		 s->choice == FM_CHOICE_RANDOM && (rounds || shape->drive == FM_DRIVE_ECHO),
		 "this pattern takes its endpoints in turn"},
		{"window", s->window == FM_WINDOW_BATCH && (rounds || shape->one_at_a_time),
		 "this pattern sets its own pace"},
		{"multi-recv", s->multi_recv && !(shape->ops & FM_OPS_MESSAGE),
		 "no operation here is a message"},
		{"receives", s->receives && !(shape->ops & FM_OPS_SEEN) && !shape->verify,
		 "the target sees none of these operations"},
		{"regions", s->regions > 1 && !shape->registers_memory,
		 "this provider registers no memory for messages"},
		{"huge-pages", s->huge_pages && shape->memory == &fm_gpu_memory,
		 "the driver chooses the pages of a GPU's memory"},
		{"total-depth",
		 initiated > 0 && !shape->one_at_a_time &&
			 s->total_depth > initiated * shape->depth,
		 "an initiator's endpoints together hold fewer; raise --depth or --endpoints"},
		{"backlog",
		 shape->drive == FM_DRIVE_OPEN && s->backlog % shape->batch > s->backlog / 100,
		 "it holds only whole batches"},
		{"completion",
		 shape->verify && fm_op_in(FM_OP_WRITE, shape->ops) && !shape->watched &&
			 s->completion != FM_LEVEL_AUTO && s->completion != FM_LEVEL_DELIVERY,
		 "--verify waits until each write is delivered"},
		{"iov", shape->segments > 1 && !can_be_cut(shape),
		 "these operations are too short to have that many segments"},
	};

	for (const struct unused *each = settings; each < settings + FM_COUNT(settings); each++) {
		char code[sizeof(notices->items->code)];

		fm_print(code, sizeof(code), "%s-unused", each->flag);
		if (each->holds)
			fm_notice(notices, code, "--%s was not applied in full: %s", each->flag,
				  each->why);
	}
}
