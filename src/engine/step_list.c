/* Setting up to run steps: the flows, and what each step leads to. */
#include <stdlib.h>

#include "engine/chunks.h"

void fm_chunks_prepare(struct fm_thread *thread, struct fm_chunks *chunks)
{
	const struct fm_agent_list *members = &thread->setup->task->members;
	uint32_t *rank_of = fm_alloc(FM_MAX_AGENTS, sizeof(*rank_of));

	*chunks = (struct fm_chunks){
		.flows = fm_alloc(thread->all_peer_count, sizeof(*chunks->flows)),
		.by_rank =
			(struct fm_peer **)fm_alloc(2 * members->count, sizeof(struct fm_peer *)),
		.buffer = thread->all_peers->payloads->memory.start,
	};
	while (chunks->mask + 1 < thread->shape.receives)
		chunks->mask = chunks->mask * 2 + 1;

	size_t ring = (size_t)chunks->mask + 1;
	struct fm_chunk *rings = fm_alloc(ring * thread->all_peer_count, sizeof(*rings));

	for (uint32_t i = 0; i < members->count; i++)
		rank_of[members->agents[i]] = i;
	for (uint32_t i = 0; i < thread->all_peer_count; i++) {
		struct fm_peer *peer = &thread->all_peers[i];

		chunks->by_rank[2 * rank_of[peer->plan->peer] + peer->outgoing] = peer;
		chunks->flows[i] = (struct fm_chunk_flow){
			.step = FM_NO_STEP, .posting = FM_NO_STEP, .ring = rings + i * ring};
	}
	free(rank_of);
}

void fm_chunks_free(struct fm_chunks *chunks)
{
	free(chunks->flows->ring);
	free(chunks->flows);
	free((void *)chunks->by_rank);
}

/* From the last step to the first, so that each chain is in the order of the list. */
static void link_steps(const struct fm_thread *thread, struct fm_step_list *list)
{
	uint32_t *following = fm_alloc(thread->all_peer_count, sizeof(*following));

	for (uint32_t i = list->count; i-- > 0;) {
		struct fm_running_step *step = &list->steps[i];
		uint32_t *next = &following[step->peer->handle];

		/* No step is followed by step 0, so there 0 means none. */
		if (*next != 0) {
			step->next_of_flow = *next;
			list->steps[*next].opens_flow = false;
		}
		*next = i;
		if (step->move.after < i) {
			step->next_dependent = list->steps[step->move.after].first_dependent;
			list->steps[step->move.after].first_dependent = i;
		}
	}
	free(following);
}

/* Takes over the moves. */
static void add_steps(struct fm_thread *thread, const struct fm_chunks *chunks,
		      struct fm_moves *moves, struct fm_step_list *list)
{
	list->steps = fm_alloc(moves->count, sizeof(*list->steps));
	list->count = moves->count;
	for (uint32_t i = 0; i < list->count; i++) {
		const struct fm_move *move = &moves->items[i];

		list->steps[i] = (struct fm_running_step){
			.move = *move,
			.peer = chunks->by_rank[2 * move->peer + move->sends],
			.opens_flow = true,
			.next_of_flow = FM_NO_STEP,
			.first_dependent = FM_NO_STEP,
		};
		if (!list->steps[i].peer) {
			fm_thread_fail(thread, NULL, "the plan has no flow with rank %u",
				       move->peer);
			list->count = 0;
		}
	}
	link_steps(thread, list);
	free(moves->items);
}

/* All pairs move their bytes at once. Each rank starts with the next, so that none is swamped. */
static void list_matrix(const struct fm_thread *thread, const struct fm_chunks *chunks,
			struct fm_moves *moves)
{
	const struct fm_iterated *iterated = &thread->shape.iterated;
	uint32_t ranks = iterated->spec.ranks;

	for (uint32_t i = 2; i < 2 * ranks; i++) {
		uint32_t rank = (iterated->rank + i / 2) % ranks;
		const struct fm_peer *peer = chunks->by_rank[2 * rank + i % 2];

		if (peer)
			fm_moves_add(moves,
				     (struct fm_move){.sends = peer->outgoing,
						      .use = FM_MOVE_TAKE,
						      .peer = rank,
						      .after = FM_AFTER_NOTHING,
						      .length = fm_matrix_bytes(thread->setup->task,
										peer->plan)});
	}
	fm_tree_fence_steps(ranks, iterated->rank, moves);
}

struct fm_step_list fm_step_list_of_task(struct fm_thread *thread, const struct fm_chunks *chunks)
{
	const struct fm_iterated *iterated = &thread->shape.iterated;
	struct fm_moves moves = {0};
	struct fm_step_list list = {.base = FM_AGREEMENT_BYTES,
				    .chunk = iterated->chunk,
				    .add = iterated->applies ? fm_elements_add : NULL};

	if (iterated->is_matrix)
		list_matrix(thread, chunks, &moves);
	else
		fm_collective_steps(&iterated->spec, iterated->rank, &moves);
	add_steps(thread, chunks, &moves, &list);
	return list;
}

struct fm_step_list fm_step_list_of_agreement(struct fm_thread *thread,
					      const struct fm_chunks *chunks, size_t bytes)
{
	const struct fm_iterated *iterated = &thread->shape.iterated;
	struct fm_collective_spec spec = {FM_COLLECTIVE_ALL_REDUCE, iterated->spec.algorithm,
					  iterated->spec.ranks, sizeof(uint64_t), bytes};
	struct fm_moves moves = {0};
	struct fm_step_list list = {.chunk = FM_AGREEMENT_CHUNK, .add = fm_elements_keep_larger};

	/* It takes fewer rounds, and where all pairs have flows it has those that it needs. */
	if (spec.algorithm == FM_ALGORITHM_PAIRWISE)
		spec.algorithm = FM_ALGORITHM_RECURSIVE_DOUBLING;
	fm_collective_steps(&spec, iterated->rank, &moves);
	add_steps(thread, chunks, &moves, &list);
	return list;
}
