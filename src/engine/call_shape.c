/* What calls, drawn sizes and scattered buffers add to a shape. */
#include "engine/shape.h"

#define GOLDEN_FRACTION 0.6180339887

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b > 0) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* Steps of this length visit each buffer once per cycle, and never one near the last. */
static uint64_t scattering_leap(uint64_t buffers)
{
	uint64_t leap = FM_MAX((uint64_t)((double)buffers * GOLDEN_FRACTION), 1U);

	while (common_divisor(leap, buffers) != 1)
		leap++;
	return leap;
}

void fm_shape_choose_sizes(const struct fm_task *task, struct fm_shape *shape)
{
	const struct fm_settings *settings = &task->settings;

	for (size_t i = 0; i < shape->part_count; i++) {
		struct fm_shaped_part *part = &shape->parts[i];

		part->least = shape->sizes ? shape->sizes->classes[i].whole.least : part->size;
		part->reply_size = task->parts[i].reply_size;
		part->shortest =
			part->reply_size ? FM_MIN(part->least, part->reply_size) : part->least;
		shape->largest = FM_MAX(shape->largest, part->reply_size);
	}
	shape->sizes_by_sequence = shape->sizes && (shape->ops & FM_OPS_WRITE) &&
				   (shape->verify || shape->staged || shape->calls);
	shape->seed = settings->seed;
	shape->leap = 1;
	if (settings->scatter && !shape->verify)
		shape->leap = scattering_leap(fm_working_set_buffers(task, shape->largest));
}

void fm_shape_choose_call_paths(const struct fm_task *task, bool one_buffer, struct fm_shape *shape)
{
	if (!shape->calls || shape->staged || task->settings.multi_recv)
		return;
	shape->bare_calls = one_buffer && !(shape->ops & FM_OPS_WRITE);
	/* A reply promises a receive, which must then be one that the client cannot have used. */
	shape->replies_first =
		!shape->lossy && shape->receives > fm_shape_wanted_depth(task, shape);
}

int fm_shape_check_sizes(const struct fm_shape *shape, const struct fm_grant *grant,
			 struct fm_error *error)
{
	if (shape->largest > grant->max_message && (shape->sizes || shape->calls))
		return fm_fail(error, FM_UNSUPPORTED,
			       "%s is above this endpoint's largest message, %s; try smaller %s or "
			       "another endpoint type",
			       fm_show_size(shape->largest).text,
			       fm_show_size(grant->max_message).text,
			       shape->sizes ? "sizes in the distribution" : "requests and replies");
	if (shape->sizes && shape->staged && fm_op_in(FM_OP_READ, shape->ops))
		return fm_fail(
			error, FM_UNSUPPORTED,
			"the target of a staged read must know its size, so staged reads take "
			"no --size-distribution; try --op write");
	if (!shape->calls || !shape->control_in_header || shape->sizes || shape->part_count == 1)
		return 0;
	for (size_t i = 0; i < shape->part_count; i++)
		if (shape->parts[i].size < FM_STAMP_BYTES)
			return fm_fail(
				error, FM_UNSUPPORTED,
				"on this endpoint a request needs %d bytes to name its part of "
				"the mix; try larger requests",
				FM_STAMP_BYTES);
	return 0;
}
