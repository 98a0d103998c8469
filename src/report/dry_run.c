/* A plan in words, for --dry-run. */
#include <inttypes.h>
#include <stdlib.h>

#include "fabmark/footprint.h"
#include "fabmark/rails.h"
#include "report/text.h"

enum { MOST_PEERS_SHOWN = 8 };

static void print_agent(FILE *out, const struct fm_plan *plan, uint32_t agent)
{
	if (plan->aliases)
		fm_write_plain(out, plan->aliases[agent]);
	else
		fprintf(out, "agent %u", agent);
}

static void print_peers(FILE *out, const struct fm_plan *plan, const struct fm_task *task,
			bool outgoing)
{
	size_t flows = 0;

	for (size_t i = 0; i < task->peer_count; i++) {
		const struct fm_peer_plan *link = &task->peers[i];

		if (link->outgoing != outgoing || link->ordinal > 0 || link->flow == FM_NO_FLOW ||
		    ++flows > MOST_PEERS_SHOWN)
			continue;
		if (flows == 1)
			fputs(outgoing ? "initiator to " : "target of ", out);
		else
			fputs(", ", out);
		print_agent(out, plan, link->peer);
	}
	if (flows > MOST_PEERS_SHOWN)
		fprintf(out, " and %zu more", flows - MOST_PEERS_SHOWN);
	if (flows)
		fputs("; ", out);
}

static void print_task(FILE *out, const struct fm_plan *plan, const struct fm_task *task)
{
	struct fm_footprint footprint = fm_task_footprint(task, NULL);

	fputs("    ", out);
	print_agent(out, plan, task->agent);
	fputs(": ", out);
	print_peers(out, plan, task, true);
	print_peers(out, plan, task, false);
	if (task->settings.pattern == FM_PATTERN_SST)
		fprintf(out, "one of %zu members, ", task->members.count);
	else
		fprintf(out, "%" PRIu64 " endpoint%s, ", footprint.endpoints,
			fm_plural(footprint.endpoints));
	fprintf(out, "%u thread%s, %s of buffers\n", task->threads, fm_plural(task->threads),
		fm_show_memory(footprint.own).text);
}

static void print_parts(FILE *out, const struct fm_entry *entry)
{
	const struct fm_distribution *distribution = entry->settings.distribution;
	size_t count = distribution ? 1 : entry->part_count;

	for (const struct fm_part *part = entry->parts; part < entry->parts + count; part++) {
		fprintf(out, ", %s ", fm_op_names[part->op]);
		if (distribution)
			fprintf(out, "%s to %s (mean %.0f B)",
				fm_show_size(distribution->classes->whole.least).text,
				fm_show_size(entry->settings.size).text, distribution->mean);
		else
			fputs(fm_show_size(part->size).text, out);
		if (entry->settings.pattern == FM_PATTERN_RPC)
			fprintf(out, " with a reply of %s",
				part->reply_size ? fm_show_size(part->reply_size).text
						 : "that size");
		if (count > 1)
			fprintf(out, " (weight %g)", part->weight);
	}
}

static void print_work(FILE *out, const struct fm_entry *entry)
{
	const struct fm_settings *settings = &entry->settings;
	const struct fm_rate *rate = &settings->rate;

	if (settings->pattern == FM_PATTERN_SST) {
		fprintf(out, ", workload %s", fm_workload_names[settings->workload]);
		return;
	}
	if (settings->pattern == FM_PATTERN_COLLECTIVE)
		fprintf(out, ", %s %s of %zu ranks%s", fm_algorithm_names[settings->algorithm],
			fm_collective_names[settings->collective], entry->members.count,
			settings->reduce ? " with --reduce" : "");
	if (settings->pattern == FM_PATTERN_MATRIX)
		fprintf(out, ", %s per iteration",
			fm_show_memory(fm_entry_exchange_bytes(entry)).text);
	print_parts(out, entry);
	if (rate->per_second > 0)
		fprintf(out, ", %s %s",
			(rate->in_bits ? fm_show_bit_rate : fm_show_rate)(rate->per_second).text,
			fm_arrival_names[settings->arrival]);
	else if (settings->pattern != FM_PATTERN_PINGPONG && settings->pattern != FM_PATTERN_INCAST)
		fprintf(out, ", depth %" PRIu64, settings->depth);
}

static void print_rails(FILE *out, const struct fm_plan *plan, const char *rails)
{
	size_t count = fm_rails_asked_for(rails);

	if (count == 0)
		fputs("    on each rail of the fast fabric", out);
	else
		fprintf(out, "    on each of %zu rail%s", count, fm_plural(count));
	fputs(plan->rails_alone && count != 1 ? ", first together and then alone:\n" : ":\n", out);
}

static void print_entry(FILE *out, const struct fm_plan *plan, const struct fm_entry *entry)
{
	const struct fm_settings *settings = &entry->settings;
	struct fm_task *tasks = fm_entry_tasks(entry, plan->agent_count);

	fputs("  ", out);
	fm_write_plain(out, entry->name);
	fprintf(out, ": %s on ", fm_pattern_names[settings->pattern]);
	fm_write_plain(out, *settings->provider ? settings->provider : "the best provider");
	if (settings->endpoint != FM_ENDPOINT_AUTO)
		fprintf(out, "/%s", fm_endpoint_names[settings->endpoint]);
	print_work(out, entry);
	if (settings->iterations)
		fprintf(out, ", %" PRIu64 " iteration%s\n", settings->iterations,
			fm_plural(settings->iterations));
	else
		fprintf(out, ", for %s\n", fm_show_time((double)settings->duration_ns).text);
	if (settings->pattern == FM_PATTERN_BISECTION)
		fputs("    if the agents' switches are known, the run pairs them across switches "
		      "instead\n",
		      out);
	if (entry->refusal)
		fprintf(out, "    skipped: %s\n", entry->refusal);
	if (*settings->rails)
		print_rails(out, plan, settings->rails);
	for (uint32_t agent = 0; agent < plan->agent_count; agent++)
		if (tasks[agent].threads)
			print_task(out, plan, &tasks[agent]);
	for (size_t i = 0; entry->notices && i < entry->notices->count; i++)
		fprintf(out, "    notice: %s\n", entry->notices->items[i].text);
	fm_tasks_free(tasks, plan->agent_count);
}

static void print_heading(FILE *out, const struct fm_plan *plan, size_t index)
{
	const char *key = NULL;
	json_t *value = NULL;

	fprintf(out, "Point %zu of %zu", index + 1, plan->point_count);
	json_object_foreach(plan->points[index].sweep_labels, key, value) {
		fputs(", ", out);
		fm_write_plain(out, key);
		fputc(' ', out);
		if (json_is_string(value))
			fm_write_plain(out, json_string_value(value));
		else
			fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	}
	fputc('\n', out);
}

struct estimate {
	double ns;
	bool open_ended; /* Some counts take as long as the fabric makes them. */
	bool all_rails;	 /* Their number is not known yet, so they count as one. */
	uint64_t bytes;
	uint32_t busiest;
};

static void add_to_estimate(const struct fm_plan *plan, const struct fm_point *point,
			    struct estimate *estimate)
{
	uint64_t *bytes = fm_point_footprint(point, plan->agent_count);
	double longest = 0;

	for (size_t i = 0; i < point->entry_count; i++) {
		const struct fm_settings *s = &point->entries[i].settings;
		bool paced = s->rate.per_second > 0 && !s->rate.in_bits;
		double ns = (double)(s->delay_ns + s->warmup_ns + s->duration_ns + s->cooldown_ns);

		if (paced)
			ns += (double)s->iterations / s->rate.per_second * 1e9;
		if (plan->rails_alone && fm_rails_asked_for(s->rails) > 1)
			ns *= 1 + (double)fm_rails_asked_for(s->rails);
		estimate->all_rails |= *s->rails && fm_rails_asked_for(s->rails) == 0;
		estimate->open_ended |= s->iterations && !paced;
		longest = FM_MAX(longest, ns * (double)s->repeat);
	}
	estimate->ns += longest;
	for (uint32_t agent = 0; agent < plan->agent_count; agent++) {
		if (bytes[agent] > estimate->bytes) {
			estimate->bytes = bytes[agent];
			estimate->busiest = agent;
		}
	}
	free(bytes);
}

void fm_plan_print(FILE *out, const struct fm_plan *plan)
{
	struct estimate estimate = {0};

	for (size_t i = 0; i < plan->point_count; i++) {
		print_heading(out, plan, i);
		for (size_t j = 0; j < plan->points[i].entry_count; j++)
			print_entry(out, plan, &plan->points[i].entries[j]);
		add_to_estimate(plan, &plan->points[i], &estimate);
	}
	fprintf(out, "\n%u agents, %zu point%s\n", plan->agent_count, plan->point_count,
		fm_plural(plan->point_count));
	fprintf(out, "Expected time: %s, plus set-up%s%s\n", fm_show_time(estimate.ns).text,
		estimate.open_ended ? ", the iterations" : "",
		plan->precision > 0 ? ", repeats for precision" : "");
	fprintf(out, "Expected memory: %s of buffers at most, on ",
		fm_show_memory(estimate.bytes).text);
	print_agent(out, plan, estimate.busiest);
	fputs(", plus the provider's own\n", out);
	if (estimate.all_rails)
		fprintf(out, "That is for one rail. The memory%s with the number of rails.\n",
			plan->rails_alone ? " and the time grow" : " grows");
}
