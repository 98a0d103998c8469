/* From a pattern and its participants to flows. */
#include <inttypes.h>
#include <stdlib.h>

#include "entry.h"

void fm_agent_sets_free(struct fm_agent_sets *sets)
{
	free(sets->participants.agents);
	free(sets->sources.agents);
	free(sets->sinks.agents);
}

static int too_many_streams(struct fm_error *error)
{
	return fm_fail(error, FM_BAD_INPUT,
		       "the number of flows times --endpoints exceeds the limit of %d; use fewer "
		       "agents or endpoints",
		       FM_MAX_STREAMS);
}

int fm_entry_add_flow(struct fm_entry *entry, uint32_t from, uint32_t to, uint64_t endpoints,
		      struct fm_error *error)
{
	size_t count = entry->flow_count;

	if (count == FM_MAX_STREAMS || endpoints > FM_MAX_STREAMS)
		return too_many_streams(error);
	if ((count & (count - 1)) == 0)
		entry->flows = fm_resize(entry->flows, 2 * count, sizeof(*entry->flows));
	entry->flows[entry->flow_count++] = (struct fm_flow){from, to, (uint32_t)endpoints, 0};
	return 0;
}

int fm_entry_connect(struct fm_entry *entry, const struct fm_agent_list *from,
		     const struct fm_agent_list *to, uint64_t repeat, struct fm_error *error)
{
	size_t before = entry->flow_count;

	for (size_t i = 0; i < from->count; i++)
		for (size_t j = 0; j < to->count; j++)
			if (from->agents[i] != to->agents[j] &&
			    fm_entry_add_flow(entry, from->agents[i], to->agents[j],
					      repeat * entry->settings.endpoints, error))
				return -1;
	if (entry->flow_count == before)
		return fm_fail(error, FM_BAD_INPUT,
			       "an agent cannot send to itself; name a different agent at one end "
			       "of the flow");
	return 0;
}

uint64_t fm_entry_streams(const struct fm_entry *entry)
{
	uint64_t streams = 0;

	for (size_t i = 0; i < entry->flow_count; i++)
		streams += entry->flows[i].endpoints;
	return streams;
}

static void mark(const struct fm_agent_list *list, bool *marks)
{
	for (size_t i = 0; i < list->count; i++)
		marks[list->agents[i]] = true;
}

/* `named` if the user named any, or else the participants that are not among `others`. */
static struct fm_agent_list named_or_rest(const struct fm_agent_list *named,
					  const struct fm_agent_list *participants,
					  const struct fm_agent_list *others)
{
	struct fm_agent_list rest = {0};
	bool taken[FM_MAX_AGENTS] = {false};

	if (named->count)
		return fm_agent_list_copy(named);
	mark(others, taken);
	for (size_t i = 0; i < participants->count; i++)
		if (!taken[participants->agents[i]])
			fm_agent_list_add(&rest, participants->agents[i]);
	/* If the others are all the participants, every agent is on both sides. */
	return rest.count ? rest : fm_agent_list_copy(participants);
}

static struct fm_agent_list named_or_first(const struct fm_agent_list *named,
					   const struct fm_agent_list *participants,
					   const struct fm_agent_list *others)
{
	struct fm_agent_list list = named_or_rest(named, participants, others);

	if (named->count == 0)
		list.count = FM_MIN(list.count, 1U);
	return list;
}

static int lay_out_mesh(struct fm_entry *entry, const struct fm_agent_sets *sets,
			struct fm_error *error)
{
	return fm_entry_connect(entry, sets->sources.count ? &sets->sources : &sets->participants,
				sets->sinks.count ? &sets->sinks : &sets->participants, 1, error);
}

static int lay_out_pairs(struct fm_entry *entry, const struct fm_agent_sets *sets,
			 struct fm_error *error)
{
	const struct fm_agent_list *all = &sets->participants;

	if (entry->flow_count)
		return 0;
	if (sets->sources.count || sets->sinks.count)
		return lay_out_mesh(entry, sets, error);
	if (all->count % 2)
		return fm_fail(
			error, FM_BAD_INPUT,
			"%zu agents do not make pairs; use an even number, or a pattern such "
			"as all-to-all, or list the flows in an experiment file",
			all->count);
	for (size_t i = 0; i < all->count; i += 2)
		if (fm_entry_add_flow(entry, all->agents[i], all->agents[i + 1],
				      entry->settings.endpoints, error))
			return -1;
	return 0;
}

static int lay_out_incast(struct fm_entry *entry, const struct fm_agent_sets *sets,
			  struct fm_error *error)
{
	entry->members = named_or_first(&sets->sinks, &sets->participants, &sets->sources);

	struct fm_agent_list sources =
		named_or_rest(&sets->sources, &sets->participants, &entry->members);
	int status = fm_op_in(entry->parts[0].op, FM_OPS_FETCH)
			     ? fm_entry_connect(entry, &entry->members, &sources, 1, error)
			     : fm_entry_connect(entry, &sources, &entry->members, 1, error);

	free(sources.agents);
	return status;
}

static int lay_out_outcast(struct fm_entry *entry, const struct fm_agent_sets *sets,
			   struct fm_error *error)
{
	struct fm_agent_list sources =
		named_or_first(&sets->sources, &sets->participants, &sets->sinks);
	struct fm_agent_list sinks = named_or_rest(&sets->sinks, &sets->participants, &sources);
	int status = fm_entry_connect(entry, &sources, &sinks, 1, error);

	free(sources.agents);
	free(sinks.agents);
	return status;
}

/* The servers come last, so that between two agents the second serves, as HOST does. */
static int lay_out_calls(struct fm_entry *entry, const struct fm_agent_sets *sets,
			 struct fm_error *error)
{
	if (entry->flow_count)
		return 0;

	struct fm_agent_list rest =
		named_or_rest(&sets->sinks, &sets->participants, &sets->sources);
	struct fm_agent_list servers = rest;

	if (!sets->sinks.count && !sets->sources.count) {
		servers.count =
			FM_MIN(FM_MAX(entry->settings.degree, 1U), FM_MAX(rest.count, 2U) - 1);
		servers.agents += rest.count - servers.count;
	}

	struct fm_agent_list clients = named_or_rest(&sets->sources, &sets->participants, &servers);
	int status = fm_entry_connect(entry, &clients, &servers, 1, error);

	free(clients.agents);
	free(rest.agents);
	return status;
}

static int lay_out_table(struct fm_entry *entry, const struct fm_agent_sets *sets,
			 struct fm_error *error)
{
	if (sets->participants.count < 2)
		return fm_fail(error, FM_BAD_INPUT, "a table needs at least two members");
	entry->members = fm_agent_list_copy(&sets->participants);
	return 0;
}

static int (*const layouts[])(struct fm_entry *, const struct fm_agent_sets *,
			      struct fm_error *) = {
	[FM_PATTERN_PINGPONG] = lay_out_pairs,
	[FM_PATTERN_FLOWS] = lay_out_pairs,
	[FM_PATTERN_UNIFORM] = lay_out_mesh,
	[FM_PATTERN_ALL_TO_ALL] = lay_out_mesh,
	[FM_PATTERN_INCAST] = lay_out_incast,
	[FM_PATTERN_OUTCAST] = lay_out_outcast,
	[FM_PATTERN_SST] = lay_out_table,
	[FM_PATTERN_RPC] = lay_out_calls,
	[FM_PATTERN_RING] = fm_lay_out_ring,
	[FM_PATTERN_PERMUTATION] = fm_lay_out_permutation,
	[FM_PATTERN_BISECTION] = fm_lay_out_bisection,
	[FM_PATTERN_MATRIX] = fm_lay_out_matrix,
	[FM_PATTERN_COLLECTIVE] = fm_lay_out_collective,
};

static int by_ends(const void *a, const void *b)
{
	const struct fm_flow *left = a;
	const struct fm_flow *right = b;

	return ((int)left->from - (int)right->from) * FM_MAX_AGENTS + (int)left->to -
	       (int)right->to;
}

/* A direction that is there already is not doubled. */
static int add_reverse_flows(struct fm_entry *entry, struct fm_error *error)
{
	size_t count = entry->flow_count;
	struct fm_flow *sorted = fm_alloc(count, sizeof(*sorted));
	int status = 0;

	for (size_t i = 0; i < count; i++)
		sorted[i] = entry->flows[i];
	qsort(sorted, count, sizeof(*sorted), by_ends);
	for (size_t i = 0; i < count && status == 0; i++) {
		struct fm_flow back = {entry->flows[i].to, entry->flows[i].from,
				       entry->flows[i].endpoints, 0};

		if (!bsearch(&back, sorted, count, sizeof(*sorted), by_ends))
			status =
				fm_entry_add_flow(entry, back.from, back.to, back.endpoints, error);
	}
	free(sorted);
	return status;
}

/* An agent that is the initiator of no part of the mix has nothing to send. */
static int keep_flows_of_initiators(struct fm_entry *entry, struct fm_error *error)
{
	bool starts_flow[FM_MAX_AGENTS] = {false};
	bool has_part[FM_MAX_AGENTS] = {false};
	bool all_have = false;
	size_t kept = 0;

	for (size_t i = 0; i < entry->flow_count; i++)
		starts_flow[entry->flows[i].from] = true;
	for (size_t part = 0; part < entry->part_count; part++) {
		const struct fm_agent_list *initiators = &entry->initiators[part];

		all_have |= initiators->count == 0;
		mark(initiators, has_part);
		for (size_t i = 0; i < initiators->count; i++)
			if (!starts_flow[initiators->agents[i]])
				return fm_fail(error, FM_BAD_INPUT,
					       "agent %u is an initiator in the mix but starts no "
					       "flow; give it a flow, or remove it from initiators",
					       initiators->agents[i]);
	}
	for (size_t i = 0; i < entry->flow_count; i++)
		if (all_have || has_part[entry->flows[i].from])
			entry->flows[kept++] = entry->flows[i];
	entry->flow_count = kept;
	return 0;
}

static int check_degree(const struct fm_entry *entry, struct fm_error *error)
{
	bool sinks_start = fm_op_in(entry->parts[0].op, FM_OPS_FETCH);
	uint64_t degree = FM_MAX(entry->settings.degree, 1U);
	uint32_t sources[FM_MAX_AGENTS] = {0};

	for (size_t i = 0; i < entry->flow_count; i++)
		sources[sinks_start ? entry->flows[i].from : entry->flows[i].to]++;
	for (size_t i = 0; i < entry->members.count; i++) {
		uint32_t sink = entry->members.agents[i];

		if (sources[sink] < degree)
			return fm_fail(error, FM_BAD_INPUT,
				       "sink %u has %u sources, too few for a degree of %" PRIu64
				       "; add sources or lower degree",
				       sink, sources[sink], degree);
	}
	return 0;
}

int fm_entry_lay_out(struct fm_entry *entry, const struct fm_agent_sets *sets,
		     struct fm_error *error)
{
	const struct fm_settings *settings = &entry->settings;

	if (layouts[settings->pattern](entry, sets, error) ||
	    (settings->bidirectional && add_reverse_flows(entry, error)) ||
	    keep_flows_of_initiators(entry, error))
		return -1;
	if (fm_entry_streams(entry) > FM_MAX_STREAMS)
		return too_many_streams(error);
	if (settings->pattern == FM_PATTERN_RPC)
		return fm_entry_check_fan_out(entry, error);
	return settings->pattern == FM_PATTERN_INCAST ? check_degree(entry, error) : 0;
}
