/* Combinations that cannot run, and the limit on memory. */
#include <inttypes.h>
#include <stdlib.h>

#include "entry.h"
#include "fabmark/engine.h"

enum { LARGEST_ROW = 32 << 20 };

struct conflict {
	bool holds;
	const char *text;
};

static int first_conflict(const struct conflict *conflicts, size_t count, struct fm_error *error)
{
	for (size_t i = 0; i < count; i++)
		if (conflicts[i].holds)
			return fm_fail(error, FM_BAD_INPUT, "%s", conflicts[i].text);
	return 0;
}

static int check_pattern(const struct fm_settings *s, struct fm_error *error)
{
	bool pingpong = s->pattern == FM_PATTERN_PINGPONG;
	bool incast = s->pattern == FM_PATTERN_INCAST;
	bool sst = s->pattern == FM_PATTERN_SST;
	bool open_loop = s->rate.per_second > 0;
	const struct conflict conflicts[] = {
		{pingpong && open_loop,
		 "a ping-pong waits for each reply, so it takes no rate; use pattern flows"},
		{pingpong && s->batch > 1,
		 "a ping-pong has one message in flight, so it takes no batch; use pattern flows"},
		{incast && open_loop,
		 "an incast runs in rounds, so it takes no rate; pace it with rest"},
		{incast && s->bidirectional,
		 "an incast has one direction; leave out bidirectional, or use pattern all-to-all"},
		{sst && open_loop, "a shared state table sets its own pace, so it takes no rate"},
		{sst && s->workload == FM_WORKLOAD_MULTICAST && s->slots * s->size >= LARGEST_ROW,
		 "slots times size must stay under a row's limit of 32 MiB; lower one"},
		{!incast && (s->degree || s->rest_ns),
		 "degree and rest shape the rounds of an incast; use pattern incast"},
	};

	return first_conflict(conflicts, FM_COUNT(conflicts), error);
}

static int check_resources(const struct fm_settings *s, struct fm_error *error)
{
	bool own_domains = s->domain == FM_DOMAIN_ENDPOINT;
	const struct conflict conflicts[] = {
		{s->window == FM_WINDOW_BATCH && s->rate.per_second > 0,
		 "window batch waits for completions and a rate does not; leave out one"},
		{own_domains && s->shared_rx,
		 "shared-rx needs its endpoints in one domain; leave out domain endpoint"},
		{own_domains && s->contexts,
		 "contexts belong to one endpoint in one domain; leave out domain endpoint"},
		{s->contexts && s->shared_rx,
		 "each context has its own receive queue; leave out contexts or shared-rx"},
		{s->contexts && s->pattern == FM_PATTERN_INCAST,
		 "an incast runs on one thread, so it takes no contexts"},
		{s->iterations && s->max_ops && s->max_ops < s->iterations,
		 "max-ops would end the run short of its iterations; leave out one"},
	};

	return first_conflict(conflicts, FM_COUNT(conflicts), error);
}

static int check_fits(const char *name, uint64_t value, const char *bound_name, uint64_t bound,
		      struct fm_error *error)
{
	if (bound == 0 || value <= bound)
		return 0;
	return fm_fail(error, FM_BAD_INPUT,
		       "%s %" PRIu64 " is more than %s %" PRIu64 "; lower %s or raise %s", name,
		       value, bound_name, bound, name, bound_name);
}

int fm_settings_check(const struct fm_settings *settings, struct fm_error *error)
{
	if (check_pattern(settings, error) || check_resources(settings, error) ||
	    check_fits("batch", settings->batch, "depth", settings->depth, error) ||
	    check_fits("batch", settings->batch, "total-depth", settings->total_depth, error) ||
	    check_fits("signal-every", settings->signal_every, "depth", settings->depth, error) ||
	    check_fits("signal-every", settings->signal_every, "total-depth", settings->total_depth,
		       error))
		return -1;
	if (settings->rate.per_second > 0)
		return check_fits("batch", settings->batch, "backlog", settings->backlog, error);
	return 0;
}

int fm_entry_check_parts(const struct fm_entry *entry, struct fm_error *error)
{
	enum fm_pattern pattern = entry->settings.pattern;
	unsigned ops = 0;

	for (size_t i = 0; i < entry->part_count; i++)
		ops |= FM_OP_BIT(entry->parts[i].op);

	const struct conflict conflicts[] = {
		{pattern == FM_PATTERN_PINGPONG && entry->part_count > 1,
		 "a ping-pong has one operation and size, so it takes no mix; sweep op or size"},
		{pattern == FM_PATTERN_INCAST && (ops & FM_OPS_FETCH) && (ops & ~FM_OPS_FETCH),
		 "in an incast the sinks start reads and atomics and the sources start the rest, "
		 "so one mix cannot have both; use two entries"},
	};

	if (first_conflict(conflicts, FM_COUNT(conflicts), error))
		return -1;
	return fm_settings_check(&entry->settings, error);
}

uint64_t fm_share_memory(const struct fm_share *share)
{
	const struct fm_settings *s = &share->settings;

	if (s->pattern != FM_PATTERN_SST)
		return fm_traffic_memory(share);
	return share->members.count *
	       (s->workload == FM_WORKLOAD_MULTICAST ? s->slots * s->size : s->row_size);
}

uint64_t *fm_entries_memory(const struct fm_entry *entries, size_t count, uint32_t agent_count)
{
	uint64_t *bytes = fm_alloc(agent_count, sizeof(*bytes));

	for (size_t i = 0; i < count; i++) {
		struct fm_share *shares = fm_entry_shares(&entries[i], agent_count);

		for (uint32_t agent = 0; agent < agent_count; agent++)
			bytes[agent] += fm_share_memory(&shares[agent]);
		fm_shares_free(shares, agent_count);
	}
	return bytes;
}

struct fm_text fm_show_memory(uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
	double value = (double)bytes;
	struct fm_text shown;
	size_t unit = 0;

	for (; value >= 999.5; unit++)
		value /= 1024;
	fm_print(shown.text, sizeof(shown.text), "%.3g %s", value, units[unit]);
	return shown;
}

int fm_entries_check_memory(const struct fm_entry *entries, size_t count, uint32_t agent_count,
			    struct fm_error *error)
{
	uint64_t *bytes = fm_entries_memory(entries, count, agent_count);
	int status = 0;

	for (uint32_t agent = 0; agent < agent_count && status == 0; agent++)
		if (bytes[agent] > FM_MAX_BUFFERS)
			status =
				fm_fail(error, FM_BAD_INPUT,
					"agent %u would need %s of buffer memory, and the limit is "
					"%s; lower size, depth, endpoints or working-set",
					agent, fm_show_memory(bytes[agent]).text,
					fm_show_size(FM_MAX_BUFFERS).text);
	free(bytes);
	return status;
}

int fm_entry_check(const struct fm_entry *entry, struct fm_error *error)
{
	uint32_t highest = 0;

	for (size_t i = 0; i < entry->flow_count; i++)
		highest = FM_MAX(highest, FM_MAX(entry->flows[i].from, entry->flows[i].to));
	for (size_t i = 0; i < entry->members.count; i++)
		highest = FM_MAX(highest, entry->members.agents[i]);
	if (fm_entry_check_parts(entry, error))
		return -1;
	return fm_entries_check_memory(entry, 1, highest + 1, error);
}
