#include "scan/signs.h"

#include <string.h>

static bool take_turns(const struct fm_row_end *a, const struct fm_row_end *b)
{
	return a->crowded && b->crowded && a->cpus.count == 1 && b->cpus.count == 1 &&
	       a->cpus.items[0] == b->cpus.items[0];
}

/*
 * Agents in different containers have different host names, so the shares themselves must show
 * that it is one CPU: two threads cannot have had more than all of it.
 */
static void discount_turns(double preempted[2])
{
	const double slack = 0.05;
	double neither = preempted[0] + preempted[1] - 1;

	if (neither > -slack)
		preempted[0] = preempted[1] = fmax(neither, 0);
}

static void read_loss(const struct fm_row *row, const struct fm_row_end *sender,
		      const struct fm_row_end *receiver, struct fm_scan_signs *signs)
{
	if (strcmp(row->endpoint, fm_endpoint_names[FM_ENDPOINT_DGRAM]) == 0) {
		signs->packets = fm_real(row->figures.ops.completed);
		signs->lost = fm_real(row->figures.ops.lost);
	} else {
		signs->packets = fm_real(sender->loss.packets);
		signs->lost = fm_real(sender->loss.retransmitted);
	}
	/* A receiver that was too slow for its datagrams says nothing against the network. */
	if (receiver->loss.overflows > 0 && signs->lost > 0)
		signs->lost = fmax(signs->lost - (double)receiver->loss.overflows, 0);
}

struct fm_scan_signs fm_scan_signs_of(const struct fm_row *row, uint32_t from, uint32_t to)
{
	const struct fm_row_end *ends[] = {fm_row_end_of(row, from), fm_row_end_of(row, to)};
	struct fm_scan_signs signs = {{NAN, NAN}, NAN, NAN, {NAN, NAN}};

	if (!ends[0] || !ends[1])
		return signs;
	for (size_t i = 0; i < FM_COUNT(ends); i++) {
		signs.preempted[i] = ends[i]->preempted_share;
		signs.errors[i] = fm_real(ends[i]->loss.errors);
	}
	if (take_turns(ends[0], ends[1]))
		discount_turns(signs.preempted);
	read_loss(row, ends[0], ends[1], &signs);
	return signs;
}
