/* The ranks and flows of a collective or a matrix. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "entry.h"
#include "fabmark/collective.h"
#include "matrix_file.h"

static char *refusal_of(const struct fm_settings *settings)
{
	const char *others[FM_ALGORITHM_PAIRWISE + 1] = {NULL};
	size_t count = 0;
	char list[96];

	for (enum fm_algorithm each = FM_ALGORITHM_RING; fm_algorithm_names[each]; each++)
		if (fm_algorithm_applies(each, settings->collective))
			others[count++] = fm_algorithm_names[each];
	fm_join(others, ", ", list, sizeof(list));
	return fm_format("%s has no %s algorithm; use %s%s",
			 fm_collective_names[settings->collective],
			 fm_algorithm_names[settings->algorithm], count > 1 ? "one of " : "", list);
}

/* `linked` is NULL, or has a bit for each pair of ranks that has its flow already. */
static int add_flows_of(enum fm_algorithm algorithm, const uint8_t *linked, struct fm_entry *entry,
			struct fm_error *error)
{
	const uint32_t *agents = entry->members.agents;
	uint32_t ranks = (uint32_t)entry->members.count;
	uint32_t *targets = fm_alloc(ranks, sizeof(*targets));
	int status = 0;

	for (uint32_t rank = 0; rank < ranks && status == 0; rank++) {
		uint32_t count = fm_algorithm_targets(algorithm, ranks, rank, targets);

		for (uint32_t i = 0; i < count && status == 0; i++) {
			size_t bit = (size_t)rank * ranks + targets[i];

			if (!linked || !(linked[bit / 8] >> bit % 8 & 1))
				status = fm_entry_add_flow(entry, agents[rank], agents[targets[i]],
							   1, error);
		}
	}
	free(targets);
	return status;
}

int fm_lay_out_collective(struct fm_entry *entry, const struct fm_agent_sets *sets,
			  struct fm_error *error)
{
	struct fm_settings *settings = &entry->settings;

	if (sets->participants.count < 2)
		return fm_fail(error, FM_BAD_INPUT, "a collective needs at least two ranks");
	entry->members = fm_agent_list_copy(&sets->participants);
	if (settings->algorithm == FM_ALGORITHM_AUTO)
		settings->algorithm = fm_algorithm_default(settings->collective);
	settings->reduce |= settings->verify && fm_collective_reduces(settings->collective);
	if (fm_algorithm_applies(settings->algorithm, settings->collective))
		return add_flows_of(settings->algorithm, NULL, entry, error);
	entry->refusal = refusal_of(settings);
	return 0;
}

static int check_matrix(const struct fm_traffic_matrix *matrix, const char *path,
			size_t participants, struct fm_error *error)
{
	if (matrix->square ? matrix->agents < (int64_t)participants
			   : matrix->agents > (int64_t)participants)
		return fm_fail(error, FM_BAD_INPUT,
			       "%s is for %" PRId64
			       " agents, but %zu take part; give it one row and "
			       "one column per agent, or change their number",
			       path, matrix->agents, participants);
	FM_FOR(pair, matrix->pairs)
		if (FM_MIN(pair->from, pair->to) < 0 ||
		    FM_MAX(pair->from, pair->to) >= matrix->agents || pair->bytes <= 0 ||
		    (uint64_t)pair->bytes > FM_MAX_PAIR_BYTES)
			return fm_fail(error, FM_BAD_INPUT, "the saved copy of %s is malformed",
				       path);
	return 0;
}

static int add_pairs(const struct fm_traffic_matrix *matrix, uint8_t *linked,
		     struct fm_entry *entry, struct fm_error *error)
{
	const struct fm_agent_list *ranks = &entry->members;

	if (matrix->agents > (int64_t)ranks->count)
		fm_notice(fm_entry_notices(entry), "matrix-cut",
			  "%s is for %" PRId64 " agents, but %zu take part, so only its first %zu "
			  "rows and columns are used",
			  entry->settings.matrix, matrix->agents, ranks->count, ranks->count);
	FM_FOR(pair, matrix->pairs) {
		size_t bit = (size_t)pair->from * ranks->count + (size_t)pair->to;

		if (FM_MAX(pair->from, pair->to) >= (int64_t)ranks->count)
			continue;
		if (pair->from == pair->to) {
			fm_notice(fm_entry_notices(entry), "matrix-diagonal",
				  "the matrix's diagonal is left out, because what an agent sends "
				  "to itself does not cross the network");
			continue;
		}
		if (linked[bit / 8] >> bit % 8 & 1)
			return fm_fail(error, FM_BAD_INPUT,
				       "%s has the pair %" PRId64 " -> %" PRId64 " twice; keep one",
				       entry->settings.matrix, pair->from, pair->to);
		linked[bit / 8] |= (uint8_t)(1U << bit % 8);
		if (fm_entry_add_flow(entry, ranks->agents[pair->from], ranks->agents[pair->to], 1,
				      error))
			return -1;
		entry->flows[entry->flow_count - 1].bytes = (uint64_t)pair->bytes;
	}
	if (entry->flow_count > 0)
		return 0;
	return fm_fail(error, FM_BAD_INPUT, "%s has no bytes between two different agents%s",
		       entry->settings.matrix,
		       matrix->agents > (int64_t)ranks->count ? " that take part" : "");
}

/* Each iteration ends with a barrier, over a tree whose flows may carry nothing else. */
int fm_lay_out_matrix(struct fm_entry *entry, const struct fm_agent_sets *sets,
		      struct fm_error *error)
{
	size_t ranks = sets->participants.count;
	struct fm_traffic_matrix matrix;

	if (!sets->matrix)
		return fm_fail(error, FM_BAD_INPUT,
			       "pattern matrix needs the bytes by pair; give --matrix FILE");

	uint8_t *linked = fm_alloc(ranks * ranks / 8 + 1, 1);

	entry->members = fm_agent_list_copy(&sets->participants);
	FM_READ(fm_traffic_matrix, &matrix, sets->matrix);

	bool failed = check_matrix(&matrix, entry->settings.matrix, ranks, error) ||
		      add_pairs(&matrix, linked, entry, error) ||
		      add_flows_of(FM_ALGORITHM_TREE, linked, entry, error);

	FM_CLEAR(fm_traffic_matrix, &matrix);
	free(linked);
	return failed ? -1 : 0;
}

uint64_t fm_entry_exchange_bytes(const struct fm_entry *entry)
{
	const struct fm_settings *settings = &entry->settings;
	uint64_t bytes = 0;

	if (settings->pattern == FM_PATTERN_COLLECTIVE)
		return fm_collective_size(settings->collective, (uint32_t)entry->members.count,
					  settings->size);
	for (size_t i = 0; i < entry->flow_count; i++)
		bytes += entry->flows[i].bytes;
	return bytes;
}
