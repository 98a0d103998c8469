/* Making a list of steps. */
#include "collective/algorithms.h"

uint32_t fm_moves_add(struct fm_moves *moves, struct fm_move move)
{
	uint32_t at = moves->count;

	if (move.length == 0)
		return move.after;
	if ((at & (at - 1)) == 0)
		moves->items = fm_resize(moves->items, 2 * (size_t)at + 1, sizeof(move));
	moves->items[moves->count++] = move;
	return at;
}

struct fm_extent fm_rank_blocks(const struct fm_collective_rank *rank, uint32_t first, uint32_t end)
{
	uint64_t element = rank->spec->element;
	uint64_t elements = rank->spec->size / element;
	uint64_t offset = elements * first / rank->count * element;

	return (struct fm_extent){offset, elements * end / rank->count * element - offset};
}

uint32_t fm_rank_send(const struct fm_collective_rank *rank, uint32_t to, enum fm_move_use use,
		      struct fm_extent bytes, uint32_t after)
{
	return fm_moves_add(rank->moves,
			    (struct fm_move){true, use, to % rank->count, after, bytes.offset,
					     bytes.offset, bytes.length});
}

uint32_t fm_rank_receive(const struct fm_collective_rank *rank, uint32_t from, enum fm_move_use use,
			 struct fm_extent bytes, uint32_t after)
{
	return fm_moves_add(rank->moves,
			    (struct fm_move){false, use, from % rank->count, after, bytes.offset,
					     bytes.offset, bytes.length});
}
