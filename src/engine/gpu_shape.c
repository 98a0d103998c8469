/* What traffic from a GPU's memory cannot do, and what it does differently. */
#include "engine/shape.h"

struct fm_obstacle {
	bool holds;
	const char *text;
};

static int refuse(const struct fm_task *task, const struct fm_shape *shape, struct fm_error *error)
{
	bool staged = shape->staged;
	bool reads = staged && fm_op_in(FM_OP_READ, shape->ops);
	const struct fm_obstacle obstacles[] = {
		{staged && shape->iterated.on,
		 "staging copies a flow's buffers in a fixed rotation, which the steps of a "
		 "collective or a matrix do not follow; leave out --staged, or use --memory host"},
		{staged && (shape->ops & FM_OPS_ATOMIC),
		 "an atomic on a copy in host memory is not atomic on the GPU, so atomics cannot "
		 "be staged; leave out --staged"},
		{staged && task->settings.wait == FM_WAIT_EVENT,
		 "a copy that finishes wakes no sleeping thread, so --staged needs --wait poll"},
		{reads && shape->part_count > 1,
		 "the target of a staged read must know which buffer comes next, so reads cannot "
		 "be staged in a mix; give them an entry of their own"},
		{reads && (shape->control_in_header || shape->spare == 0),
		 "a staged read is announced to its target, which needs CQ data and a receive "
		 "queue of at least 6 entries per flow; try another provider, or raise --rx-size"},
		{shape->memory == &fm_gpu_memory && (shape->tx_prefix || shape->rx_prefix),
		 "this endpoint writes a header in front of each message, which the CPU cannot do "
		 "in a GPU's memory; try --endpoint rdm, or --staged"},
	};

	for (size_t i = 0; i < FM_COUNT(obstacles); i++)
		if (obstacles[i].holds)
			return fm_fail(error, FM_UNSUPPORTED, "%s", obstacles[i].text);
	return 0;
}

static bool has_plain_write(const struct fm_task *task)
{
	for (size_t i = 0; i < task->part_count; i++)
		if (task->parts[i].op == FM_OP_WRITE)
			return true;
	return false;
}

int fm_shape_check_gpu(const struct fm_task *task, const struct fm_shape *shape,
		       struct fm_notices *notices, struct fm_error *error)
{
	if (refuse(task, shape, error))
		return -1;
	if (shape->staged && has_plain_write(task))
		fm_notice(notices, "staged-write",
			  "each write carries CQ data and takes a credit, as with --op write-data, "
			  "so that its target knows when to copy it to the GPU");
	if (shape->staged && fm_op_in(FM_OP_READ, shape->ops))
		fm_notice(notices, "staged-read",
			  "a read from a GPU first asks the target to copy the data out, and the "
			  "figures include that round trip");
	if (fm_memory_is_gpu(shape->memory) &&
	    (shape->stamped || shape->filled || (shape->ops & FM_OPS_ATOMIC)))
		fm_notice(notices, "gpu-copies",
			  "each operation's %s by a copy that waits for the GPU, and the figures "
			  "include those copies",
			  shape->ops & FM_OPS_ATOMIC ? "operands are written and its result is read"
			  : shape->verify	     ? "payload is written and checked"
			  : shape->filled	     ? "payload is written"
						     : "header is written and read");
	if (fm_memory_is_gpu(shape->memory) && shape->iterated.applies)
		fm_notice(notices, "gpu-copies",
			  "sums and checks are made in host memory, by copies that wait for the "
			  "GPU, and the figures include those of each chunk");
	return 0;
}
