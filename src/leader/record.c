#include "leader/record.h"

#include <stdlib.h>

#include "fabmark/clock.h"

void fm_record_init(struct fm_record *record, const struct fm_entry *entry)
{
	enum fm_pattern pattern = entry->settings.pattern;

	*record = (struct fm_record){
		.entry = entry,
		.reading.arrivals_seen =
			pattern == FM_PATTERN_PINGPONG ||
			(pattern != FM_PATTERN_SST && (fm_entry_ops(entry) & FM_OPS_SEEN)),
		.ends = fm_alloc(0, sizeof(*record->ends)),
		.flows = fm_alloc(entry->flow_count, sizeof(*record->flows)),
		.parts = fm_alloc(entry->part_count, sizeof(*record->parts)),
		.repeats = json_array(),
		.intervals = json_array(),
		.errors = json_object(),
		.trace = json_array(),
		.lost_agents = json_array(),
		.notices = json_array(),
	};
	if (fm_entry_is_concurrent(entry))
		record->runs = fm_alloc(entry->flow_count, sizeof(*record->runs));
	if (entry->notices)
		fm_record_add_notices(record, entry->notices);
}

static void end_repeat(struct fm_record *record)
{
	for (size_t i = 0; i < record->account_count; i++) {
		fm_figures_free(&record->accounts[i].figures);
		fm_timeline_free(&record->accounts[i].timeline);
		json_decref(record->accounts[i].details);
	}
	free(record->accounts);
	record->accounts = NULL;
	record->account_count = 0;
	for (size_t i = 0; record->runs && i < record->entry->flow_count; i++)
		fm_flow_run_free(&record->runs[i]);
	for (size_t i = 0; i < record->end_count; i++)
		fm_figures_free(&record->ends[i].streamed);
}

void fm_record_free(struct fm_record *record)
{
	json_t *owned[] = {record->repeats,	record->intervals, record->worst_interval,
			   record->errors,	record->trace,	   record->details,
			   record->lost_agents, record->notices};

	end_repeat(record);
	for (size_t i = 0; i < FM_COUNT(owned); i++)
		json_decref(owned[i]);
	for (size_t i = 0; i < record->end_count; i++) {
		json_decref(record->ends[i].facts);
		fm_figures_free(&record->ends[i].figures);
	}
	for (size_t i = 0; i < record->entry->flow_count; i++)
		fm_figures_free(&record->flows[i]);
	for (size_t i = 0; i < record->entry->part_count; i++)
		fm_figures_free(&record->parts[i]);
	fm_figures_free(&record->total);
	fm_samples_free(&record->service);
	fm_samples_free(&record->rounds);
	free(record->ends);
	free(record->runs);
	free(record->flows);
	free(record->parts);
}

void fm_record_begin(struct fm_record *record, size_t end_count)
{
	const struct fm_settings *settings = &record->entry->settings;
	bool counted_by_each =
		settings->pattern == FM_PATTERN_SST && settings->workload != FM_WORKLOAD_FAILURE;

	if (record->end_count == 0) {
		free(record->ends);
		record->ends = fm_alloc(end_count, sizeof(*record->ends));
		record->end_count = end_count;
	}
	end_repeat(record);
	record->account_count = counted_by_each ? end_count : 1;
	record->accounts = fm_alloc(record->account_count, sizeof(*record->accounts));
	for (size_t i = 0; i < record->account_count; i++) {
		record->accounts[i] =
			(struct fm_account){.begin_ns = FM_NEVER, .priority = INT64_MIN};
		fm_timeline_init(&record->accounts[i].timeline, settings->interval_ns,
				 json_array_size(record->repeats), &record->reading);
	}
}

static struct fm_account *account_of(struct fm_record *record, size_t end)
{
	return &record->accounts[record->account_count > 1 ? end : 0];
}

const struct fm_end *fm_record_end(const struct fm_record *record, uint32_t agent)
{
	size_t low = 0;

	for (size_t high = record->end_count; high - low > 1;) {
		size_t middle = (low + high) / 2;

		if (record->ends[middle].agent <= agent)
			low = middle;
		else
			high = middle;
	}
	return &record->ends[low];
}

static bool initiates(const struct fm_task *task)
{
	for (size_t i = 0; i < task->peer_count; i++)
		if (task->peers[i].outgoing && task->peers[i].flow != FM_NO_FLOW)
			return true;
	return task->settings.pattern == FM_PATTERN_SST;
}

static double asked_per_second(const struct fm_task *task)
{
	double weight = 0;
	double bits = 0;

	for (size_t i = 0; i < task->part_count; i++) {
		weight += task->parts[i].weight;
		bits += task->parts[i].weight * (double)task->parts[i].size * 8;
	}
	if (!task->settings.rate.in_bits)
		return task->settings.rate.per_second;
	return bits > 0 ? task->settings.rate.per_second * weight / bits : 0;
}

static json_t *known(int64_t value, int64_t unknown)
{
	return value == unknown ? json_null() : json_integer(value);
}

void fm_record_placement(struct fm_record *record, size_t end, const struct fm_placement *placement,
			 const struct fm_task *task, const char *host)
{
	struct fm_end *placed = &record->ends[end];
	const struct fm_offer *offer = placement->offer;
	json_t *cpus = json_array();

	for (uint32_t i = 0; i < placement->threads; i++)
		json_array_append_new(cpus, json_integer(placement->cpus[i]));
	placed->agent = placement->agent;
	placed->offer = *offer;
	placed->initiates = initiates(task);
	placed->asked_per_second = placed->initiates ? asked_per_second(task) : 0;
	placed->next_interval = 0;
	placed->reported = false;
	if (!placed->facts)
		placed->facts = json_object();
	json_object_update_new(
		placed->facts,
		json_pack("{si so so so so so so so sb so}", "agent", (int)placement->agent, "host",
			  fm_json_text(host), "device", fm_json_text(offer->device.name), "address",
			  fm_json_text(offer->address), "link_speed",
			  known((int64_t)offer->link_speed, 0), "cpus", cpus, "numa_node",
			  known(placement->node, FM_UNKNOWN), "distance",
			  known(placement->distance, FM_UNKNOWN), "crowded", placement->crowded,
			  "placement", fm_json_text(placement->reason)));
}

static void read_kind(struct fm_record *record, const json_t *message)
{
	int kind = fm_name_index(fm_latency_kind_names, fm_text_at(message, "kind"));

	if (kind > FM_LATENCY_NONE)
		record->reading.kind = (enum fm_latency_kind)kind;
}

static void open_window(struct fm_record *record, size_t end, uint64_t begin_ns)
{
	struct fm_account *account = account_of(record, end);

	account->begin_ns = FM_MIN(account->begin_ns, begin_ns);
	account->timeline.begin_ns =
		account->begin_ns - FM_MIN(fm_record_origin(record), account->begin_ns);
}

int fm_record_add_interval(struct fm_record *record, size_t end, const json_t *message)
{
	struct fm_end *sender = &record->ends[end];
	uint64_t index = fm_json_unsigned(message, "index");
	struct fm_figures figures = {0};
	int status = fm_figures_add_json(&figures, message);

	read_kind(record, message);
	if (fm_at(message, "begin_ns"))
		open_window(record, end, fm_json_unsigned(message, "begin_ns"));
	if (status == 0)
		status = fm_timeline_add(&account_of(record, end)->timeline, index, &figures);
	if (status == 0) {
		fm_figures_merge(&sender->streamed, &figures);
		sender->next_interval = FM_MAX(sender->next_interval, index + 1);
	}
	fm_figures_free(&figures);
	return status;
}

static void add_figures(struct fm_record *record, size_t end, const struct fm_figures *figures,
			uint64_t begin_ns, uint64_t end_ns)
{
	struct fm_account *account = account_of(record, end);

	fm_figures_merge(&record->ends[end].figures, figures);
	fm_figures_merge(&account->figures, figures);
	if (end_ns <= begin_ns)
		return;
	open_window(record, end, begin_ns);
	account->end_ns = FM_MAX(account->end_ns, end_ns);
}

static int add_flows(struct fm_record *record, const json_t *report)
{
	const json_t *flows = json_object_get(report, "flows");

	for (size_t i = 0; i < json_array_size(flows); i++) {
		const json_t *flow = json_array_get(flows, i);
		uint64_t number = fm_json_unsigned(flow, "flow");
		bool alone = json_array_size(flows) == 1 && !json_object_get(flow, "latency");

		if (number >= record->entry->flow_count ||
		    fm_figures_add_json(&record->flows[number], flow) < 0 ||
		    fm_record_add_run(record, number, flow) < 0)
			return -1;
		if (alone)
			fm_samples_add_json(&record->flows[number].latency,
					    json_object_get(report, "latency"));
	}
	return 0;
}

static int add_breakdown(struct fm_record *record, const json_t *report)
{
	const json_t *parts = json_object_get(report, "parts");

	if (json_array_size(parts) > record->entry->part_count)
		return -1;
	for (size_t i = 0; i < json_array_size(parts); i++)
		if (fm_figures_add_json(&record->parts[i], json_array_get(parts, i)) < 0)
			return -1;
	if (fm_samples_add_json(&record->service, json_object_get(report, "service")) < 0 ||
	    fm_samples_add_json(&record->rounds, json_object_get(report, "rounds")) < 0)
		return -1;
	return add_flows(record, report);
}

static void add_remarks(struct fm_record *record, uint32_t agent, const json_t *report)
{
	json_t *errors = json_object_get(report, "errors");
	const char *cause = NULL;
	json_t *item = NULL;
	size_t i = 0;

	json_object_foreach(errors, cause, item)
		json_object_set_new(record->errors, cause,
				    fm_json_count(fm_json_unsigned(record->errors, cause) +
						  fm_json_unsigned(errors, cause)));
	json_array_foreach(json_object_get(report, "notices"), i, item)
		fm_notices_add(record->notices, fm_text_at(item, "code"), "%s",
			       fm_text_at(item, "text"));
	json_array_foreach(json_object_get(report, "trace"), i, item) {
		json_t *traced = json_pack("{si sI}", "agent", (int)agent, "repeat",
					   (json_int_t)json_array_size(record->repeats));

		json_object_update(traced, item);
		json_array_append_new(record->trace, traced);
	}
	record->spoilt |= json_is_true(fm_at(report, "spoilt"));
	record->verified_bytes += fm_json_unsigned(report, "verified_bytes");
}

static void add_facts(struct fm_end *end, const json_t *report)
{
	json_t *used = json_object_get(report, "end");

	json_object_update(end->facts, used);
	json_object_set_new(end->facts, "applied", fm_json_member(report, "applied"));
	if (fm_number_at(used, "seconds") > 0) {
		end->user_seconds += fm_number_at(used, "user_seconds");
		end->system_seconds += fm_number_at(used, "system_seconds");
		end->cpu_seconds += fm_number_at(used, "seconds");
	}
}

int fm_record_add_report(struct fm_record *record, size_t end, const json_t *report)
{
	struct fm_end *sender = &record->ends[end];
	struct fm_account *account = account_of(record, end);
	struct fm_figures figures = {0};

	if (!json_is_object(report) || fm_figures_add_json(&figures, report) < 0)
		return -1;
	sender->reported = true;
	read_kind(record, report);
	account->priority = json_integer_value(json_object_get(report, "witness"));
	if (!account->details && json_object_size(json_object_get(report, "details")) > 0)
		account->details = fm_json_member(report, "details");
	add_figures(record, end, &figures, fm_json_unsigned(report, "begin_ns"),
		    sender->initiates ? fm_json_unsigned(report, "end_ns") : 0);
	fm_figures_free(&figures);
	fm_end_set_delivered(sender, report);
	add_facts(sender, report);
	add_remarks(record, sender->agent, report);
	return add_breakdown(record, report);
}

/* An agent that was lost has told of its whole intervals. What was in flight is unfinished. */
static void stand_in(struct fm_record *record, size_t number)
{
	struct fm_end *end = &record->ends[number];
	struct fm_tally *tally = &end->streamed.tally;
	uint64_t origin = fm_record_origin(record);
	uint64_t settled = tally->completed + tally->failed + tally->dropped;

	end->silent = true;
	tally->offered = FM_MAX(tally->offered, settled);
	tally->unfinished = tally->offered - settled;
	add_figures(record, number, &end->streamed, origin,
		    origin + end->next_interval * record->entry->settings.interval_ns);
}

void fm_record_settle(struct fm_record *record, uint64_t limit, json_t *settled)
{
	size_t furthest = 0;

	for (size_t i = 0; i < record->account_count; i++)
		if (record->ends[i].next_interval > record->ends[furthest].next_interval)
			furthest = i;
	for (size_t i = 0; i < record->account_count; i++)
		fm_timeline_settle(&record->accounts[i].timeline, limit,
				   i == furthest ? settled : NULL);
}

static void add_intervals(struct fm_record *record, struct fm_account *account, json_t *settled)
{
	struct fm_timeline *timeline = &account->timeline;
	uint64_t origin = FM_MIN(fm_record_origin(record), account->end_ns);

	fm_timeline_finish(timeline, account->end_ns - origin, settled, record->intervals);
	record->idle_intervals += timeline->idle;
	if (timeline->worst && fm_interval_is_worse(timeline->worst, record->worst_interval)) {
		json_decref(record->worst_interval);
		record->worst_interval = json_incref(timeline->worst);
	}
	if (timeline->stride > 1)
		fm_notices_add(record->notices, "intervals-merged",
			       "each interval in the result merges %llu measured intervals; use "
			       "--json-lines to keep them all",
			       (unsigned long long)timeline->stride);
}

static void discard_figures(struct fm_record *record)
{
	json_array_clear(record->repeats);
	json_array_clear(record->intervals);
	json_array_clear(record->trace);
	json_decref(record->worst_interval);
	record->worst_interval = NULL;
	fm_figures_free(&record->total);
	fm_samples_free(&record->service);
	fm_samples_free(&record->rounds);
}

void fm_record_finish(struct fm_record *record, json_t *settled)
{
	struct fm_account *best = record->accounts;

	for (size_t i = 0; i < record->end_count; i++)
		if (record->ends[i].initiates && !record->ends[i].reported)
			stand_in(record, i);
	for (size_t i = 0; i < record->account_count; i++)
		if (record->accounts[i].priority > best->priority)
			best = &record->accounts[i];
	if (best->details) {
		json_decref(record->details);
		record->details = json_incref(best->details);
	}
	if (record->spoilt) {
		discard_figures(record);
	} else if (best->end_ns > 0) {
		json_t *repeat = json_object();
		uint64_t span_ns = fm_record_take_span(record, best);

		add_intervals(record, best, settled);
		fm_figures_write(&best->figures, best->end_ns - best->begin_ns, span_ns,
				 &record->reading, repeat);
		json_object_set_new(repeat, "rate_seconds", json_real((double)span_ns / 1e9));
		json_array_append_new(record->repeats, repeat);
		record->span_ns += span_ns;
		fm_figures_merge(&record->total, &best->figures);
		record->window_ns += best->end_ns - best->begin_ns;
	}
	end_repeat(record);
}
