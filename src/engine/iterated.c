#include "engine/iterated.h"

enum {
	/* A rank's inflows divide this between them, as their bytes in flight. */
	WINDOW_BYTES = 4 << 20,
	/* Where there is no link to keep full, a chunk is best added while in the cache. */
	DIRECT_WINDOW_BYTES = 1 << 20,
	FEWEST_RECEIVES = 4,
	MOST_RECEIVES = 256,
};

static void size_matrix(const struct fm_task *task, struct fm_iterated *iterated)
{
	iterated->spec =
		(struct fm_collective_spec){FM_COLLECTIVE_BARRIER, FM_ALGORITHM_TREE,
					    (uint32_t)task->members.count, 1, FM_ELEMENT_BYTES};
	iterated->chunk = FM_MAX(task->settings.size, 1U);
	for (size_t i = 0; i < task->peer_count; i++) {
		uint64_t bytes = fm_matrix_bytes(task, &task->peers[i]);

		iterated->largest = FM_MAX(iterated->largest, FM_MIN(bytes, iterated->chunk));
		if (task->peers[i].outgoing)
			iterated->spec.size = FM_MAX(iterated->spec.size, bytes);
	}
}

static void size_collective(const struct fm_task *task, const struct fm_grant *grant,
			    struct fm_iterated *iterated)
{
	const struct fm_settings *settings = &task->settings;
	/* On such a link, each request of a rendezvous would queue behind its sender's own data. */
	bool eager = grant->over_ip_link && fm_op_in(task->parts[0].op, FM_OPS_MESSAGE);
	uint64_t most = FM_MIN(grant->max_message, eager ? grant->max_eager : UINT64_MAX) /
			FM_ELEMENT_BYTES * FM_ELEMENT_BYTES;

	if (grant->direct)
		most = FM_MIN(most, (uint64_t)DIRECT_WINDOW_BYTES / FEWEST_RECEIVES);
	iterated->spec = fm_collective_on_rail(settings->collective, settings->algorithm,
					       (uint32_t)task->members.count, settings->size,
					       task->rail, FM_MAX(task->rails, 1U));
	iterated->largest = iterated->chunk = FM_MIN(fm_collective_chunk(&iterated->spec), most);
	iterated->applies |= settings->reduce && fm_collective_reduces(settings->collective);
}

struct fm_iterated fm_iterated_make(const struct fm_task *task, const struct fm_grant *grant)
{
	struct fm_iterated iterated = {
		.on = true,
		.is_matrix = task->settings.pattern == FM_PATTERN_MATRIX,
		.applies = task->settings.verify,
		.checks = task->settings.verify,
	};

	for (uint32_t i = 0; i < task->members.count; i++)
		if (task->members.agents[i] == task->agent)
			iterated.rank = i;
	for (size_t i = 0; i < task->peer_count; i++)
		iterated.inflows += !task->peers[i].outgoing;
	if (iterated.is_matrix)
		size_matrix(task, &iterated);
	else
		size_collective(task, grant, &iterated);
	iterated.largest = FM_MAX(iterated.largest, (uint64_t)FM_AGREEMENT_CHUNK);

	uint64_t window = grant->direct ? DIRECT_WINDOW_BYTES : WINDOW_BYTES;
	uint64_t fitting = window / iterated.largest / FM_MAX(iterated.inflows, 1U);

	iterated.receives = (uint32_t)FM_MIN(FM_MAX(fitting, (uint64_t)FEWEST_RECEIVES),
					     (uint64_t)MOST_RECEIVES);
	return iterated;
}

int fm_iterated_check(const struct fm_task *task, const struct fm_grant *grant,
		      struct fm_error *error)
{
	const struct fm_settings *settings = &task->settings;
	const char *what = fm_pattern_names[settings->pattern];
	enum fm_op op = task->parts[0].op;

	if (!grant->reliable)
		return fm_fail(error, FM_UNSUPPORTED,
			       "a %s needs a reliable endpoint, because one lost message would "
			       "stop every rank; try --endpoint rdm or msg",
			       what);
	if (task->part_count != 1 || !fm_op_in(op, FM_OPS_SEEN))
		return fm_fail(error, FM_UNSUPPORTED,
			       "a %s needs one operation that its target sees; try --op send or "
			       "write-data",
			       what);
	if (!grant->cq_data)
		return fm_fail(error, FM_UNSUPPORTED,
			       "a %s numbers its messages in CQ data, which this endpoint lacks; "
			       "try another endpoint type or provider",
			       what);
	if (grant->tx_prefix > 0 && fm_op_in(op, FM_OPS_MESSAGE))
		return fm_fail(error, FM_UNSUPPORTED,
			       "this endpoint writes a header in front of each message, so a %s "
			       "cannot send from its buffer; try --op write-data",
			       what);
	if (settings->shared_rx || settings->multi_recv)
		return fm_fail(error, FM_UNSUPPORTED,
			       "a %s holds each receive until its step is due, so it cannot use "
			       "--shared-rx or --multi-recv",
			       what);
	return 0;
}
