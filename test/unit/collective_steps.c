/* Every algorithm's steps, on a model of a network that delivers in a seeded random order. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/collective.h"
#include "fabmark/random.h"
#include "unit.h"

enum { MOST_RANKS = 64, MOST_CREDITS = 3, LONGEST_CHUNK = 48, E = FM_ELEMENT_BYTES };

struct cursor {
	uint32_t step;
	uint64_t at;
};

/* A chunk is posted, then read from its sender's buffer, and then both completes and is used. */
struct model_flow {
	uint32_t from, to;
	struct cursor posting, reading, completing, using;
	uint64_t posted, read, completed, used, payload;
	struct {
		struct fm_move move; /* The sender's, cut to the chunk. */
		uint64_t elements[LONGEST_CHUNK];
	} chunks[MOST_CREDITS];
};

struct model_rank {
	struct fm_moves moves;
	uint64_t *done, *buffer;
	uint32_t finished;
};

struct model {
	struct fm_collective_spec spec;
	struct fm_random random;
	uint64_t chunk, credits;
	bool writes; /* What is to be stored lands at once, whether or not its step is due. */
	struct model_rank ranks[MOST_RANKS];
	struct model_flow *flows;
	uint32_t flow_count, ranks_finished;
};

static uint64_t input(uint32_t rank, uint64_t element)
{
	return fm_random_stream(rank, element).state;
}

/* The first step from `from` on that is the flow's, at its sender or its receiver. */
static struct cursor find(const struct model *model, const struct model_flow *flow, bool sends,
			  uint32_t from)
{
	const struct fm_moves *moves = &model->ranks[sends ? flow->from : flow->to].moves;

	while (from < moves->count && (moves->items[from].sends != sends ||
				       moves->items[from].peer != (sends ? flow->to : flow->from)))
		from++;
	return (struct cursor){from, 0};
}

/* Gives the chunk at the cursor and moves on, unless there is none or it has to wait. */
static bool next_chunk(struct model *model, const struct model_flow *flow, bool sends,
		       struct cursor *cursor, struct fm_move *chunk)
{
	const struct model_rank *rank = &model->ranks[sends ? flow->from : flow->to];

	if (cursor->step == rank->moves.count)
		return false;

	const struct fm_move *move = &rank->moves.items[cursor->step];
	uint64_t reach = FM_MIN(cursor->at + model->chunk, move->length);

	if (move->after == FM_AFTER_ALL
		    ? rank->finished < cursor->step
		    : move->after != FM_AFTER_NOTHING &&
			      !fm_move_may_reach(move, reach, &rank->moves.items[move->after],
						 rank->done[move->after]))
		return false;
	*chunk = (struct fm_move){.use = move->use,
				  .offset = move->offset + cursor->at,
				  .target = move->target + cursor->at,
				  .length = reach - cursor->at};
	cursor->at = reach;
	if (reach == move->length)
		*cursor = find(model, flow, sends, cursor->step + 1);
	return true;
}

/* The rank that starts the next broadcast, and any that leaves a barrier, must be the last. */
static void note_done(struct model *model, uint32_t number, uint32_t step, uint64_t length)
{
	struct model_rank *rank = &model->ranks[number];

	rank->done[step] += length;
	while (rank->finished < rank->moves.count &&
	       rank->done[rank->finished] == rank->moves.items[rank->finished].length)
		rank->finished++;
	if (rank->finished < rank->moves.count)
		return;
	model->ranks_finished++;
	if (number > 0 || model->spec.collective != FM_COLLECTIVE_BROADCAST)
		return;

	uint64_t last = model->spec.size / E - 1;

	for (uint32_t i = 0; i < model->spec.ranks; i++)
		ck_assert_uint_eq(model->ranks[i].buffer[last], input(0, last));
}

static bool post(struct model *model, struct model_flow *flow)
{
	struct fm_move chunk;

	if (flow->posted - flow->used == model->credits ||
	    !next_chunk(model, flow, true, &flow->posting, &chunk))
		return false;
	flow->posted++;
	return true;
}

static bool deliver(struct model *model, struct model_flow *flow)
{
	struct fm_move *chunk = &flow->chunks[flow->read % MOST_CREDITS].move;
	uint64_t *elements = flow->chunks[flow->read % MOST_CREDITS].elements;

	if (flow->read == flow->posted || !next_chunk(model, flow, true, &flow->reading, chunk))
		return false;
	memcpy(elements, model->ranks[flow->from].buffer + chunk->offset / E,
	       chunk->length / E * sizeof(*elements));
	if (model->writes && chunk->use == FM_MOVE_STORE)
		memcpy(model->ranks[flow->to].buffer + chunk->target / E, elements,
		       chunk->length / E * sizeof(*elements));
	flow->payload += chunk->use == FM_MOVE_SIGNAL ? 0 : chunk->length;
	flow->read++;
	return true;
}

static bool complete(struct model *model, struct model_flow *flow)
{
	uint32_t step = flow->completing.step;
	struct fm_move chunk;

	if (flow->completed == flow->read ||
	    !next_chunk(model, flow, true, &flow->completing, &chunk))
		return false;
	flow->completed++;
	note_done(model, flow->from, step, chunk.length);
	return true;
}

static bool use(struct model *model, struct model_flow *flow)
{
	const struct fm_move *sent = &flow->chunks[flow->used % MOST_CREDITS].move;
	const uint64_t *elements = flow->chunks[flow->used % MOST_CREDITS].elements;
	uint32_t step = flow->using.step;
	struct fm_move chunk;

	if (flow->used == flow->read || !next_chunk(model, flow, false, &flow->using, &chunk))
		return false;
	if (chunk.length != sent->length || chunk.use != sent->use || chunk.offset != sent->target)
		ck_abort_msg("ranks %u and %u disagree on a chunk", flow->from, flow->to);

	uint64_t *into = model->ranks[flow->to].buffer + chunk.offset / E;

	for (uint64_t i = 0; i < chunk.length / E; i++) {
		if (chunk.use == FM_MOVE_ADD)
			into[i] += elements[i];
		else if (chunk.use == FM_MOVE_STORE && !model->writes)
			into[i] = elements[i];
	}
	flow->used++;
	note_done(model, flow->to, step, chunk.length);
	return true;
}

/* Flows stop at random, but a sweep in which none could have gone on is a deadlock. */
static void run(struct model *model)
{
	static bool (*const events[])(struct model *, struct model_flow *) = {post, deliver,
									      complete, use};

	while (model->ranks_finished < model->spec.ranks) {
		bool moved = false;

		for (uint32_t i = 0; i < model->flow_count; i++) {
			uint64_t draw = fm_random_next(&model->random);

			for (uint32_t idle = 0; idle < FM_COUNT(events); draw++) {
				bool went =
					events[draw % FM_COUNT(events)](model, &model->flows[i]);

				idle = went ? 0 : idle + 1;
				moved |= went;
				if (went && fm_random_below(&model->random, 5) == 0)
					break;
			}
		}
		if (!moved)
			ck_abort_msg("%s by %s is stuck with %u ranks and %ju bytes",
				     fm_collective_names[model->spec.collective],
				     fm_algorithm_names[model->spec.algorithm], model->spec.ranks,
				     (uintmax_t)model->spec.size);
	}
}

static void set_up(struct model *model)
{
	uint32_t n = model->spec.ranks;
	uint32_t targets[MOST_RANKS];

	model->flows = fm_alloc((size_t)n * n, sizeof(*model->flows));
	for (uint32_t i = 0; i < n; i++) {
		struct model_rank *rank = &model->ranks[i];

		fm_collective_steps(&model->spec, i, &rank->moves);
		ck_assert_uint_le(rank->moves.count, 4 * (uintmax_t)n);
		rank->done = fm_alloc(rank->moves.count, sizeof(*rank->done));
		rank->buffer = fm_alloc(fm_collective_buffer_bytes(&model->spec) / E, 8);
		for (uint64_t element = 0; element < model->spec.size / E; element++)
			rank->buffer[element] = input(i, element);
	}
	/* A step that has no listed flow never runs. */
	for (uint32_t i = 0; i < n; i++) {
		for (uint32_t t = fm_algorithm_targets(model->spec.algorithm, n, i, targets);
		     t-- > 0;) {
			struct model_flow *flow = &model->flows[model->flow_count++];

			flow->from = i;
			flow->to = targets[t];
			flow->posting = flow->reading = flow->completing =
				find(model, flow, true, 0);
			flow->using = find(model, flow, false, 0);
		}
	}
}

static bool is_right(const struct model *model, uint32_t rank, uint64_t element, uint64_t sum)
{
	const uint64_t *buffer = model->ranks[rank].buffer;
	uint64_t count = model->spec.size / E;
	uint64_t share = FM_MAX(count / model->spec.ranks, 1U);
	uint32_t owner = (uint32_t)(element / share);

	switch (model->spec.collective) {
	case FM_COLLECTIVE_REDUCE_SCATTER:
		return owner != rank || buffer[element] == sum;
	case FM_COLLECTIVE_ALL_GATHER:
		return buffer[element] == input(owner, element);
	case FM_COLLECTIVE_ALL_TO_ALL:
		return owner == rank ||
		       buffer[count + element] == input(owner, rank * share + element % share);
	case FM_COLLECTIVE_BROADCAST:
		return buffer[element] == input(0, element);
	default:
		return buffer[element] == sum;
	}
}

static void check_outputs(const struct model *model)
{
	for (uint64_t element = 0; element < model->spec.size / E; element++) {
		uint64_t sum = 0;

		for (uint32_t rank = 0; rank < model->spec.ranks; rank++)
			sum += input(rank, element);
		for (uint32_t rank = 0; rank < model->spec.ranks; rank++)
			if (!is_right(model, rank, element, sum))
				ck_abort_msg("%s by %s: element %ju of rank %u of %u is wrong",
					     fm_collective_names[model->spec.collective],
					     fm_algorithm_names[model->spec.algorithm],
					     (uintmax_t)element, rank, model->spec.ranks);
	}
}

/* The textbook's figure for a link. Where blocks are unequal it is within two elements. */
static double link_bytes(const struct fm_collective_spec *spec, const struct model_flow *flow)
{
	double size = (double)spec->size;
	double passes = spec->collective == FM_COLLECTIVE_ALL_REDUCE ||
					spec->collective == FM_COLLECTIVE_BARRIER
				? 2
				: 1;

	if (spec->collective == FM_COLLECTIVE_BROADCAST)
		return flow->to > flow->from ? size : 0;
	if (spec->algorithm == FM_ALGORITHM_RING)
		return passes * size * (spec->ranks - 1) / spec->ranks;
	if (spec->algorithm == FM_ALGORITHM_PAIRWISE)
		return passes * size / spec->ranks;
	if (passes == 2)
		return size;
	return spec->ranks & (spec->ranks - 1) ? NAN : size * (flow->from ^ flow->to) / spec->ranks;
}

static void check_links(const struct model *model)
{
	const struct fm_collective_spec *spec = &model->spec;
	double allowed = spec->size / E % spec->ranks ? 2 * E : 0;
	double total = 0;

	for (const struct model_flow *flow = model->flows; flow < model->flows + model->flow_count;
	     flow++) {
		if (fabs((double)flow->payload - link_bytes(spec, flow)) > allowed ||
		    flow->used != flow->posted)
			ck_abort_msg("%ju bytes went from rank %u to %u", (uintmax_t)flow->payload,
				     flow->from, flow->to);
		total += (double)flow->payload;
	}
	/* That is what busbw means: the mean of what a rank's link carries. */
	if ((spec->algorithm == FM_ALGORITHM_RING || spec->algorithm == FM_ALGORITHM_PAIRWISE) &&
	    spec->collective < FM_COLLECTIVE_BROADCAST)
		ck_assert_double_eq_tol(total / spec->ranks / (double)spec->size,
					fm_collective_bus_factor(spec->collective, spec->ranks),
					1e-9);
}

static void try_case(struct fm_collective_spec spec, struct fm_random *random)
{
	uint64_t fewest = spec.size / E / spec.ranks / 3 + 1;
	uint64_t elements = FM_MIN(fewest + fm_random_below(random, 4), (uint64_t)LONGEST_CHUNK);
	struct model model = {.spec = spec, .chunk = E * elements};

	model.credits = 1 + fm_random_below(random, MOST_CREDITS);
	model.writes = fm_random_below(random, 2);
	model.random = fm_random_stream(fm_random_next(random), 0);
	set_up(&model);
	run(&model);
	check_outputs(&model);
	check_links(&model);
	for (uint32_t i = 0; i < spec.ranks; i++) {
		free(model.ranks[i].moves.items);
		free(model.ranks[i].done);
		free(model.ranks[i].buffer);
	}
	free(model.flows);
}

START_TEST(every_algorithm_gives_every_rank_its_result)
{
	enum fm_collective collective = (enum fm_collective)_i;
	struct fm_random random = fm_random_stream(16, (uint64_t)_i);

	ck_assert(fm_algorithm_applies(fm_algorithm_default(collective), collective));
	for (enum fm_algorithm algorithm = 0; fm_algorithm_names[algorithm]; algorithm++) {
		for (uint32_t n = 2; n <= MOST_RANKS && fm_algorithm_applies(algorithm, collective);
		     n++) {
			/* Fewer elements than ranks, and a few each; and with few ranks, many. */
			uint64_t sizes[] = {1 + fm_random_below(&random, E * n),
					    E * n + fm_random_below(&random, 6 * E * n), 40003};
			size_t first = algorithm == FM_ALGORITHM_PAIRWISE && n > 16 ? n % 2 : 0;
			size_t end = n <= 6					    ? 3
				     : algorithm == FM_ALGORITHM_PAIRWISE && n > 16 ? first + 1
										    : 2;

			for (size_t i = first; i < end; i++)
				try_case(fm_collective_on_rail(collective, algorithm, n, sizes[i],
							       0, 1),
					 &random);
		}
	}
}
END_TEST

START_TEST(sizes_are_rounded_as_in_nccl_tests_but_never_to_nothing)
{
	ck_assert_uint_eq(fm_collective_size(FM_COLLECTIVE_ALL_REDUCE, 3, 1003), 1000);
	ck_assert_uint_eq(fm_collective_size(FM_COLLECTIVE_BROADCAST, 3, 1), 4);
	ck_assert_uint_eq(fm_collective_size(FM_COLLECTIVE_ALL_GATHER, 3, 1000), 960);
	ck_assert_uint_eq(fm_collective_size(FM_COLLECTIVE_ALL_TO_ALL, 3, 8), 12);
	ck_assert_uint_eq(fm_collective_size(FM_COLLECTIVE_BARRIER, 3, 1000), 0);
}
END_TEST

START_TEST(the_shares_of_rails_make_up_the_buffer)
{
	for (enum fm_collective collective = 0; collective < FM_COLLECTIVE_BARRIER; collective++) {
		for (uint64_t asked = 1; asked < 2000; asked += 37) {
			uint64_t total = 0;

			for (uint32_t rail = 0; rail < 3; rail++)
				total += fm_collective_on_rail(collective, FM_ALGORITHM_RING, 5,
							       asked, rail, 3)
						 .size;
			ck_assert_uint_eq(total, fm_collective_size(collective, 5, asked));
		}
	}
}
END_TEST

FM_SUITE(collective_steps)
{
	tcase_add_loop_test(tests, every_algorithm_gives_every_rank_its_result, 0,
			    FM_COLLECTIVE_BARRIER + 1);
	tcase_add_test(tests, sizes_are_rounded_as_in_nccl_tests_but_never_to_nothing);
	tcase_add_test(tests, the_shares_of_rails_make_up_the_buffer);
}
