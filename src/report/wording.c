#include "report/wording.h"

#include <string.h>

#include "fabmark/offer.h"
#include "report/page.h"

enum { MAX_NAMED = 6 };

int fm_choose_metric(const char *name, const struct fm_metric **metric, struct fm_error *error)
{
	struct fm_phrase names = {""};

	*metric = name ? fm_metric_named(name) : NULL;
	if (!name || *metric)
		return 0;
	for (size_t i = 0; i < FM_METRIC_COUNT; i++)
		fm_phrase_add(&names, ", ", fm_metrics[i].name);
	return fm_fail(error, FM_BAD_INPUT, "--metric: there is no figure \"%s\"; choose from %s",
		       name, names.text);
}

enum fm_unit fm_metric_unit(const struct fm_metric *metric)
{
	if (fm_metric_is_time(metric))
		return FM_UNIT_NS;
	return metric == &fm_metrics[FM_METRIC_RATE] ? FM_UNIT_RATE : FM_UNIT_BANDWIDTH;
}

struct fm_phrase fm_link_share_words(double share)
{
	struct fm_text percent = fm_show(FM_UNIT_PERCENT, share);

	return percent.text[0] ? fm_phrase(" or %s of the link", percent.text)
			       : (struct fm_phrase){""};
}

struct fm_text fm_show_percentile(const struct fm_metric *time, const struct fm_latency *latency)
{
	struct fm_text value = fm_show(FM_UNIT_NS, fm_latency_value(time, latency));
	struct fm_text shown = value;

	if (value.text[0] && fm_metric_uncertain(time, &latency->uncertain))
		fm_print(shown.text, sizeof(shown.text), "%s" FM_UNCERTAIN_MARK, value.text);
	return shown;
}

struct fm_text fm_show_metric(enum fm_units units, const struct fm_metric *metric,
			      const struct fm_row_figures *figures)
{
	if (fm_metric_is_time(metric))
		return fm_show_percentile(metric, &figures->latency);
	return fm_show_in(units, fm_metric_unit(metric), fm_metric_value(metric, figures));
}

struct fm_phrase fm_stack_words(const char *provider, const char *endpoint)
{
	struct fm_phrase stack;

	fm_stack_name(provider, stack.text, sizeof(stack.text));
	if (stack.text[0] && strcmp(endpoint, fm_endpoint_names[FM_ENDPOINT_AUTO]) != 0)
		fm_phrase_add(&stack, "/", endpoint);
	return stack;
}

const char *fm_row_timed(const struct fm_row *row)
{
	static const char *const timed[] = {
		[FM_LATENCY_NONE] = "",
		[FM_LATENCY_HALF_ROUND_TRIP] = "half a round trip",
		[FM_LATENCY_ROUND_TRIP] = "a whole round trip",
		[FM_LATENCY_COMPLETION] = "post to local completion",
		[FM_LATENCY_RESPONSE] = "scheduled time to completion",
	};
	int kind = fm_name_index(fm_latency_kind_names, row->figures.latency.kind);

	if (fm_row_is_exchange(row))
		return "an iteration, on its slowest rank";
	if (*row->details.timed)
		return row->details.timed;
	return kind < 0 ? row->figures.latency.kind : timed[kind];
}

const struct fm_result_agent *fm_agent_at(const struct fm_result *result, int64_t agent)
{
	return agent >= 0 && (size_t)agent < result->agents.count ? &result->agents.items[agent]
								  : NULL;
}

struct fm_phrase fm_agent_name(const struct fm_result *result, int64_t agent)
{
	const struct fm_result_agent *entry = fm_agent_at(result, agent);

	if (entry && (*entry->name || *entry->host))
		return fm_phrase("%s", *entry->name ? entry->name : entry->host);
	return fm_phrase("agent %s", fm_show_count(agent).text);
}

struct fm_phrase fm_result_title(const struct fm_result *result)
{
	struct fm_phrase title = fm_phrase("fabmark %s", result->command);
	struct fm_groups hosts = {0};

	FM_FOR(agent, result->agents)
		fm_groups_at(&hosts, *agent->host ? agent->host : agent->name);
	if (hosts.count == 1 && *hosts.items->key)
		title = fm_phrase("%s on %s", title.text, hosts.items->key);
	else if (hosts.count == 2)
		title = fm_phrase("%s between %s and %s", title.text, hosts.items[0].key,
				  hosts.items[1].key);
	else if (hosts.count > 2)
		title = fm_phrase("%s on %zu hosts", title.text, hosts.count);
	if (result->agents.count > FM_MAX(hosts.count, 2U))
		title = fm_phrase("%s with %zu agents", title.text, result->agents.count);
	fm_groups_free(&hosts);
	return title;
}

struct fm_phrase fm_list_some(const struct fm_texts *names)
{
	struct fm_phrase list = {""};

	for (size_t i = 0; i < names->count && i < MAX_NAMED; i++)
		fm_phrase_add(&list, ", ", names->items[i]);
	if (names->count > MAX_NAMED)
		list = fm_phrase("%s and %zu more", list.text, names->count - MAX_NAMED);
	return list;
}

struct fm_phrase fm_list_some_keys(const struct fm_groups *groups)
{
	struct fm_texts keys = {0};

	FM_FOR(group, *groups)
		fm_texts_add(&keys, group->key);

	struct fm_phrase list = fm_list_some(&keys);

	fm_texts_free(&keys);
	return list;
}

struct fm_phrase fm_join_keys(const struct fm_groups *groups, const char *separator)
{
	struct fm_phrase list = {""};

	FM_FOR(group, *groups)
		fm_phrase_add(&list, separator, group->key);
	return list;
}

bool fm_row_is_staged(const struct fm_row *row)
{
	return strcmp(row->transfer, fm_gpu_transfer_names[FM_GPU_STAGED]) == 0;
}

struct fm_phrase fm_row_memory(const struct fm_row *row)
{
	return fm_phrase("%s%s", *row->memory ? row->memory : fm_memory_type_names[FM_MEMORY_HOST],
			 fm_row_is_staged(row) ? " staged" : "");
}
