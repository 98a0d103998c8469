/* Whether two rows of one case measured the same thing in the same way. */
#include <strings.h>

#include "diff/case_verdict.h"
#include "report/launch.h"

/* Whether a row's data stayed within hosts or went between them. */
enum reach { WITHIN = 1, BETWEEN, BOTH };

/* Either may be NULL. */
struct party {
	const struct fm_result_agent *agent;
	const struct fm_row_end *end;
};

static struct party party_of(const struct fm_result *result, const struct fm_row *row,
			     int64_t agent)
{
	return (struct party){fm_agent_at(result, agent), fm_row_end_of(row, agent)};
}

static bool differ(const char *one, const char *other)
{
	return *one && *other && strcmp(one, other) != 0;
}

static bool is_loopback(const char *address)
{
	return strncmp(address, "127.", strlen("127.")) == 0 || strcmp(address, "::1") == 0;
}

/* It reads only what every result has, so that old and new ones are judged alike. */
static enum reach reach_between(struct party one, struct party other)
{
	if (one.agent && other.agent && differ(one.agent->host, other.agent->host))
		return BETWEEN;
	if (!one.end || !other.end)
		return WITHIN;
	if (differ(one.end->host, other.end->host))
		return BETWEEN;
	if ((fm_agent_is_local(one.agent) && fm_agent_is_local(other.agent)) ||
	    is_loopback(one.end->address))
		return WITHIN;
	/* Containers and network namespaces may share a host name, but not an address. */
	return differ(one.end->address, other.end->address) ? BETWEEN : WITHIN;
}

/* A row without flows joins its ends, and one without ends all agents. */
static int64_t member_at(const struct fm_result *result, const struct fm_row *row, size_t place)
{
	return row->ends.count ? row->ends.items[place].agent : result->agents.items[place].agent;
}

static enum reach reach_of(const struct fm_result *result, const struct fm_row *row)
{
	size_t members = row->ends.count ? row->ends.count : result->agents.count;
	unsigned reach = 0;

	FM_FOR(flow, row->flows)
		reach |= reach_between(party_of(result, row, flow->from),
				       party_of(result, row, flow->to));
	for (size_t i = 1; row->flows.count == 0 && i < members; i++)
		reach |= reach_between(party_of(result, row, member_at(result, row, 0)),
				       party_of(result, row, member_at(result, row, i)));
	return reach ? (enum reach)reach : WITHIN;
}

static struct fm_phrase core_of(const struct fm_row *row)
{
	struct fm_phrase stack = fm_stack_of(row);

	stack.text[strcspn(stack.text, "+/")] = '\0';
	return stack;
}

static const char *memory_at(const struct fm_row *row, size_t place)
{
	const struct fm_row_end *end = FM_ITEM(row->ends, place);

	return end && *end->memory.kind ? end->memory.kind : "host";
}

static struct fm_phrase compare_memory(const struct fm_row *old, const struct fm_row *new)
{
	for (size_t i = 0; i < FM_MAX(old->ends.count, new->ends.count); i++)
		if (strcmp(memory_at(old, i), memory_at(new, i)) != 0)
			return fm_phrase("it used %s memory before and %s memory now",
					 memory_at(old, i), memory_at(new, i));
	if (differ(old->transfer, new->transfer))
		return fm_phrase("the transfer of the GPU's data was %s before and is %s now",
				 old->transfer, new->transfer);
	return fm_phrase("%s", "");
}

struct fm_phrase fm_unlike_setup(const struct fm_diff_spec *spec, const struct fm_row *old,
				 const struct fm_row *new)
{
	static const char *const reaches[] = {
		[WITHIN] = "within one host",
		[BETWEEN] = "between hosts",
		[BOTH] = "both within and between hosts",
	};
	enum reach before = reach_of(spec->old, old);
	enum reach after = reach_of(spec->new, new);
	struct fm_phrase causes = {""};

	if (strcasecmp(core_of(old).text, core_of(new).text) != 0)
		causes = fm_phrase("the provider was %s and is now %s", core_of(old).text,
				   core_of(new).text);
	if (before != after)
		fm_phrase_add(
			&causes, "; ",
			fm_phrase("it ran %s before and %s now", reaches[before], reaches[after])
				.text);
	fm_phrase_add(&causes, "; ", compare_memory(old, new).text);
	return causes;
}

struct fm_phrase fm_unlike_figure(const struct fm_metric *metric, const struct fm_row *old,
				  const struct fm_row *new)
{
	/* A ping-pong's rate is only the inverse of its latency. */
	bool rests_on_time = fm_metric_is_time(metric) || fm_row_is_about_time(old);

	if (isnan(fm_metric_value(metric, &old->figures) + fm_metric_value(metric, &new->figures)))
		return fm_phrase("the figure is missing from one or both results");
	if (rests_on_time && !fm_rows_time_alike(old, new))
		return fm_phrase("the two latencies are of different kinds: %s, and %s",
				 fm_row_timed(old), fm_row_timed(new));
	return fm_phrase("%s", "");
}

static bool had_pauses(const struct fm_row *row)
{
	FM_FOR(end, row->ends)
		if (end->longest_rest_ns > 0)
			return true;
	return false;
}

/* Without sharing, each flow has a data endpoint at both of its ends. */
static bool shared_endpoints(const struct fm_row *row)
{
	double endpoints = 0;

	FM_FOR(end, row->ends)
		endpoints += fm_real(end->endpoints) - fm_real(end->control_endpoints);
	return endpoints > 0 &&
	       endpoints < 2.0 * (double)(row->flows.count * FM_MAX(fm_row_running_rails(row), 1U));
}

struct fm_phrase fm_unlike_method(const struct fm_row *old, const struct fm_row *new)
{
	if (shared_endpoints(old) != shared_endpoints(new))
		return fm_phrase("the method differs: flows shared their endpoints only in the %s "
				 "result; `fabmark run` on the old result repeats its method",
				 shared_endpoints(old) ? "old" : "new");
	if (had_pauses(old) == had_pauses(new))
		return fm_phrase("%s", "");
	return fm_phrase("the method differs: the target paused between polls only in the %s "
			 "result, which raises the rate of small messages and adds latency",
			 had_pauses(old) ? "old" : "new");
}

struct fm_phrase fm_unlike_timing(const struct fm_metric *metric, const struct fm_row *old,
				  const struct fm_row *new)
{
	const struct fm_row *later = isnan(old->rate_seconds) ? new : old;
	const struct fm_row *earlier = later == old ? new : old;

	if (fm_metric_is_time(metric) || !isnan(earlier->rate_seconds) ||
	    !(later->rate_seconds < 0.99 * later->figures.seconds))
		return fm_phrase("%s", "");
	return fm_phrase("the method differs: the %s result's rate includes the time that its "
			 "slowest flow took to drain, so it may be too low",
			 earlier == old ? "old" : "new");
}
