#include "engine/output_check.h"

enum { SLICE = 64 << 10 };

#define EVERY_RANK UINT32_MAX

/* A part of the output, and where in whose input it came from. */
struct output {
	uint64_t offset, length, source;
	uint32_t from;
};

static uint32_t output_count(const struct fm_iterated *iterated)
{
	enum fm_collective collective = iterated->spec.collective;

	if (collective == FM_COLLECTIVE_ALL_GATHER || collective == FM_COLLECTIVE_ALL_TO_ALL)
		return iterated->spec.ranks;
	/* A matrix's chunks are checked as they arrive. */
	return iterated->is_matrix ? 0 : 1;
}

static struct output output_of(const struct fm_iterated *iterated, uint32_t block)
{
	uint64_t size = iterated->spec.size;
	uint64_t share = size / iterated->spec.ranks;
	uint64_t own = iterated->rank * share;

	switch (iterated->spec.collective) {
	case FM_COLLECTIVE_REDUCE_SCATTER:
		return (struct output){own, share, own, EVERY_RANK};
	case FM_COLLECTIVE_ALL_GATHER:
		return (struct output){block * share, share, block * share, block};
	case FM_COLLECTIVE_ALL_TO_ALL: /* A rank's own block does not move. */
		return (struct output){block == iterated->rank ? own : size + block * share, share,
				       own, block};
	case FM_COLLECTIVE_BROADCAST:
		return (struct output){0, size, 0, 0};
	default:
		return (struct output){0, size, 0, EVERY_RANK};
	}
}

static uint32_t weight_of(const struct output *output, uint32_t ranks)
{
	uint32_t sum = 0;

	if (output->from != EVERY_RANK)
		return fm_rank_weight(output->from);
	for (uint32_t rank = 0; rank < ranks; rank++)
		sum += fm_rank_weight(rank);
	return sum;
}

bool fm_rank_write_input(struct fm_thread *thread, const struct fm_chunks *chunks,
			 struct fm_pass *pass)
{
	const struct fm_iterated *iterated = &thread->shape.iterated;
	uint64_t length = FM_MIN(iterated->spec.size - pass->done, (uint64_t)SLICE);

	fm_elements_fill(thread->shape.memory, chunks->buffer + FM_AGREEMENT_BYTES + pass->done,
			 length,
			 (struct fm_element_series){fm_rank_weight(iterated->rank), chunks->salt,
						    pass->done});
	pass->done = pass->done + length < iterated->spec.size ? pass->done + length : 0;
	return pass->done == 0;
}

/* The data may have passed through any rank, so none is named as the cause. */
static void reject(struct fm_thread *thread, const struct output *output, uint64_t at)
{
	const struct fm_task_setup *setup = thread->setup;
	bool sum = output->from == EVERY_RANK;

	fm_thread_fail(
		thread, NULL,
		"verification failed: after the %s, element %ju at %s is not %s%s, so data "
		"was corrupted, lost or repeated",
		fm_collective_names[thread->shape.iterated.spec.collective],
		(uintmax_t)(at / FM_ELEMENT_BYTES), fm_task_peer_name(setup, setup->task->agent),
		sum ? "the sum of every rank's" : "that of ",
		sum ? "" : fm_task_peer_name(setup, setup->task->members.agents[output->from]));
	thread->records.spoilt = true;
}

bool fm_rank_check_output(struct fm_thread *thread, const struct fm_chunks *chunks,
			  struct fm_pass *pass)
{
	const struct fm_iterated *iterated = &thread->shape.iterated;

	if (pass->block == output_count(iterated)) {
		pass->block = 0;
		return true;
	}

	struct output output = output_of(iterated, pass->block);
	uint64_t length = FM_MIN(output.length - pass->done, (uint64_t)SLICE);
	uint64_t at = output.offset + pass->done;
	struct fm_element_series series = {weight_of(&output, iterated->spec.ranks), chunks->salt,
					   output.source + pass->done};
	size_t good = fm_elements_check(thread->shape.memory,
					chunks->buffer + FM_AGREEMENT_BYTES + at, length, series);

	if (good < length) {
		reject(thread, &output, (at + good) % iterated->spec.size);
		return false;
	}
	thread->records.verified_bytes += length;
	pass->done += length;
	if (pass->done == output.length)
		*pass = (struct fm_pass){.block = pass->block + 1};
	return false;
}
