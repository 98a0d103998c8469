/* Combinations that cannot run. */
#include <inttypes.h>

#include "entry.h"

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
	bool rpc = s->pattern == FM_PATTERN_RPC;
	bool draws = *s->size_distribution;
	bool open_loop = s->rate.per_second > 0;
	const struct conflict conflicts[] = {
		{pingpong && open_loop, "a ping-pong waits for each reply, so it takes no rate; "
					"leave out --rate, or use --pattern flows"},
		{pingpong && s->batch > 1, "a ping-pong has one message in flight, so it takes no "
					   "batch; leave out --batch, or use --pattern flows"},
		{incast && open_loop,
		 "an incast runs in rounds, so it takes no rate; use --rest to pace it"},
		{incast && s->bidirectional, "an incast has one direction; leave out "
					     "--bidirectional, or use --pattern all-to-all"},
		{sst && open_loop,
		 "a shared state table sets its own pace, so it takes no rate; leave out --rate"},
		{sst && s->workload == FM_WORKLOAD_MULTICAST && s->slots * s->size >= LARGEST_ROW,
		 "--slots times --size must be under 32 MiB, the limit for a row; lower one of "
		 "them"},
		{!incast && s->rest_ns, "--rest applies only to an incast; use --pattern incast"},
		{!incast && !rpc && s->degree,
		 "--degree applies only to an incast or to calls; use --pattern incast or rpc"},
		{!rpc && s->reply_size, "only a call has a reply; add --pattern rpc"},
		{rpc && s->window == FM_WINDOW_BATCH, "each reply makes room for the next call, so "
						      "--pattern rpc takes no --window batch"},
		{draws && (pingpong || sst || fm_pattern_is_exchange(s->pattern)),
		 "this pattern takes no --size-distribution; use --pattern rpc, or a stream"},
		{draws && fm_op_in(s->op, FM_OPS_ATOMIC),
		 "atomics are always 8 bytes; leave out --size-distribution"},
	};

	return first_conflict(conflicts, FM_COUNT(conflicts), error);
}

static int check_resources(const struct fm_settings *s, struct fm_error *error)
{
	bool own_domains = s->domain == FM_DOMAIN_ENDPOINT;
	const struct conflict conflicts[] = {
		{s->window == FM_WINDOW_BATCH && s->rate.per_second > 0,
		 "--window batch waits for completions, but --rate does not; leave out one of "
		 "them"},
		{*s->rails && *s->device,
		 "--rails and --device both choose the devices; leave out one of them"},
		{own_domains && s->shared_rx,
		 "--shared-rx needs its endpoints in one domain; leave out --domain endpoint"},
		{own_domains && s->contexts,
		 "--contexts opens one endpoint in one domain; leave out --domain endpoint"},
		{s->contexts && s->endpoint_per == FM_ENDPOINT_PER_THREAD,
		 "each flow has its own contexts; leave out --contexts or --endpoint-per thread"},
		{s->contexts && s->shared_rx,
		 "each context has its own receive queue; leave out --contexts or --shared-rx"},
		{s->contexts && s->pattern == FM_PATTERN_INCAST,
		 "an incast runs on one thread, so it takes no contexts; leave out --contexts"},
		{s->iterations && s->max_ops && s->max_ops < s->iterations,
		 "--max-ops is less than --iterations; leave out one of them"},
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

int fm_entry_check(const struct fm_entry *entry, struct fm_error *error)
{
	enum fm_pattern pattern = entry->settings.pattern;
	uint64_t limit = fm_size_limit(pattern == FM_PATTERN_COLLECTIVE);
	unsigned ops = 0;

	for (const struct fm_part *part = entry->parts; part < entry->parts + entry->part_count;
	     part++) {
		ops |= FM_OP_BIT(part->op);
		if (part->size > limit)
			return fm_fail(error, FM_BAD_INPUT,
				       "a message of %" PRIu64
				       " bytes is too large; the limit is %s",
				       part->size, fm_show_size(limit).text);
	}

	const struct conflict conflicts[] = {
		{pattern == FM_PATTERN_PINGPONG && entry->part_count > 1,
		 "a ping-pong has one operation and size, so it takes no mix; sweep op or size"},
		{fm_pattern_is_exchange(pattern) && (ops & ~FM_OPS_SEEN),
		 "the ranks of a collective or a matrix must see their data arrive; use --op send, "
		 "send-data, tagged or write-data"},
		{pattern == FM_PATTERN_INCAST && (ops & FM_OPS_FETCH) && (ops & ~FM_OPS_FETCH),
		 "in an incast the sinks initiate reads and atomics, and the sources initiate the "
		 "other operations, so one mix cannot have both; use two entries"},
	};

	if (first_conflict(conflicts, FM_COUNT(conflicts), error) ||
	    (pattern == FM_PATTERN_RPC && fm_entry_check_calls(entry, error)))
		return -1;
	return fm_settings_check(&entry->settings, error);
}
