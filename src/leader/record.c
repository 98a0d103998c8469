#include "leader/record.h"

#include <stdlib.h>

#include "fabmark/clock.h"
#include "leader/collective_fields.h"
#include "leader/end_counters.h"

void fm_record_init(struct fm_record *record, const struct fm_entry *entry)
{
	enum fm_pattern pattern = entry->settings.pattern;

	*record = (struct fm_record){
		.entry = entry,
		.reading.arrivals_seen =
			pattern == FM_PATTERN_PINGPONG ||
			(pattern != FM_PATTERN_SST && (fm_entry_ops(entry) & FM_OPS_SEEN)),
		.ends = fm_alloc(0, sizeof(*record->ends)),
		.parts = fm_alloc(entry->part_count, sizeof(*record->parts)),
	};
	FM_INIT(fm_row, &record->row);
	record->row.errors = json_object();
	fm_record_set_rails(record, 1);
	if (entry->notices)
		fm_record_add_notices(record, entry->notices);
}

static void init_end(struct fm_end *end)
{
	FM_INIT(fm_end_path, &end->path);
	FM_INIT(fm_row_end, &end->told);
}

static void free_end(struct fm_end *end)
{
	free(end->cpus.items);
	fm_set_text(&end->placement, NULL);
	FM_CLEAR(fm_end_path, &end->path);
	FM_CLEAR(fm_row_end, &end->told);
	fm_figures_free(&end->figures);
	fm_counters_free(&end->counters);
}

static void end_repeat(struct fm_record *record)
{
	for (size_t i = 0; i < record->account_count; i++) {
		fm_figures_free(&record->accounts[i].figures);
		fm_timeline_free(&record->accounts[i].timeline);
		FM_CLEAR(fm_row_details, &record->accounts[i].details);
	}
	free(record->accounts);
	record->accounts = NULL;
	record->account_count = 0;
	for (size_t i = 0; record->runs && i < fm_record_flow_count(record); i++)
		fm_flow_run_free(&record->runs[i]);
	for (size_t i = 0; i < record->end_count; i++)
		fm_figures_free(&record->ends[i].streamed);
}

void fm_record_free(struct fm_record *record)
{
	end_repeat(record);
	FM_CLEAR(fm_row, &record->row);
	for (size_t i = 0; i < record->end_count; i++)
		free_end(&record->ends[i]);
	for (size_t i = 0; i < fm_record_flow_count(record); i++)
		fm_figures_free(&record->flows[i]);
	for (size_t i = 0; i < record->entry->part_count; i++)
		fm_figures_free(&record->parts[i]);
	fm_figures_free(&record->total);
	fm_samples_free(&record->service);
	fm_samples_free(&record->rounds);
	free(record->ends);
	free(record->runs);
	free(record->flows);
	free(record->inflows);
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
		for (size_t i = 0; i < end_count; i++)
			init_end(&record->ends[i]);
	}
	end_repeat(record);
	record->account_count = counted_by_each ? end_count : 1;
	record->accounts = fm_alloc(record->account_count, sizeof(*record->accounts));
	for (size_t i = 0; i < record->account_count; i++) {
		record->accounts[i] =
			(struct fm_account){.begin_ns = FM_NEVER, .priority = INT64_MIN};
		FM_INIT(fm_row_details, &record->accounts[i].details);
		fm_timeline_init(&record->accounts[i].timeline, settings->interval_ns,
				 record->row.repeats.count, &record->reading);
	}
}

static struct fm_account *account_of(struct fm_record *record, size_t end)
{
	return &record->accounts[record->account_count > 1 ? end : 0];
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
	double bits = 8 * fm_task_mean_bytes(task);

	if (!task->settings.rate.in_bits)
		return task->settings.rate.per_second;
	return bits > 0 ? task->settings.rate.per_second / bits : 0;
}

void fm_record_placement(struct fm_record *record, size_t end, const struct fm_placement *placement,
			 const struct fm_task *task, const char *host)
{
	struct fm_end *placed = &record->ends[end];

	placed->agent = placement->agent;
	placed->offer = *placement->offer;
	placed->host = host;
	placed->host_id = end;
	placed->cpus.count = 0;
	for (uint32_t i = 0; i < placement->threads; i++)
		fm_counts_add(&placed->cpus, placement->cpus[i]);
	placed->node = placement->node;
	placed->distance = placement->distance;
	placed->crowded = placement->crowded;
	placed->thread_rails = placement->thread_rails;
	fm_set_text(&placed->placement, placement->reason);
	fm_copy(placed->gpu_path, sizeof(placed->gpu_path), placement->gpu_path);
	placed->initiates = initiates(task);
	placed->fan_out = fm_task_fan_out(task);
	placed->asked_per_second = placed->initiates ? asked_per_second(task) : 0;
	placed->next_interval = 0;
	placed->reported = false;
}

static void read_kind(struct fm_record *record, const char *name)
{
	int kind = fm_name_index(fm_latency_kind_names, name);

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

int fm_record_add_interval(struct fm_record *record, size_t end,
			   const struct fm_interval_message *message)
{
	struct fm_end *sender = &record->ends[end];
	uint64_t index = fm_or_zero(message->index);
	struct fm_figures figures = {0};
	int status = fm_figures_add(&figures, &message->measured);

	read_kind(record, message->kind);
	if (message->begin_ns != FM_NO_COUNT)
		open_window(record, end, (uint64_t)message->begin_ns);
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

static int add_flows(struct fm_record *record, size_t rail, const struct fm_report *report)
{
	FM_FOR(flow, report->flows) {
		if (flow->flow < 0 || (size_t)flow->flow >= record->entry->flow_count)
			return -1;

		size_t index = rail * record->entry->flow_count + (size_t)flow->flow;
		struct fm_measured measured = flow->measured;

		if (report->flows.count == 1 && !measured.latency)
			measured.latency = report->measured.latency;
		if (fm_figures_add(&record->flows[index], &measured) < 0 ||
		    fm_record_add_run(record, index, flow) < 0)
			return -1;
	}
	return 0;
}

static int add_breakdown(struct fm_record *record, size_t rail, const struct fm_report *report)
{
	if (report->parts.count > record->entry->part_count)
		return -1;
	for (size_t i = 0; i < report->parts.count; i++)
		if (fm_figures_add(&record->parts[i], &report->parts.items[i]) < 0)
			return -1;
	if (fm_samples_add_json(&record->service, report->service) < 0 ||
	    fm_samples_add_json(&record->rounds, report->rounds) < 0)
		return -1;
	return add_flows(record, rail, report);
}

static void add_errors(json_t *errors, json_t *added)
{
	const char *cause = NULL;
	json_t *count = NULL;

	json_object_foreach(added, cause, count) {
		uint64_t sum = fm_or_zero(json_integer_value(json_object_get(errors, cause))) +
			       fm_or_zero(json_integer_value(count));

		json_object_set_new(errors, cause, json_integer((json_int_t)sum));
	}
}

static void add_remarks(struct fm_record *record, uint32_t agent, const struct fm_report *report)
{
	add_errors(record->row.errors, report->errors);
	FM_FOR(notice, report->notices)
		fm_row_notices_add(&record->row.notices, notice->code, "%s", notice->text);
	FM_FOR(op, report->trace) {
		struct fm_row_traced *traced = FM_APPEND(fm_row_traced, &record->row.trace);

		*traced = *op;
		traced->agent = agent;
		traced->repeat = (int64_t)record->row.repeats.count;
	}
	record->spoilt |= report->spoilt;
	record->verified_bytes += fm_or_zero(report->verified_bytes);
}

static void add_end(struct fm_end *end, const struct fm_row_end *told)
{
	FM_COPY(fm_row_end, &end->told, told);
	fm_set_text(&end->told.memory.path, end->gpu_path);
	if (told->cpu_seconds > 0) {
		end->user_seconds += told->user_seconds;
		end->system_seconds += told->system_seconds;
		end->cpu_seconds += told->cpu_seconds;
		end->preempted_seconds += told->preempted_share * told->cpu_seconds;
	}
}

int fm_record_add_report(struct fm_record *record, size_t end, const struct fm_report *report)
{
	struct fm_end *sender = &record->ends[end];
	struct fm_account *account = account_of(record, end);
	struct fm_figures figures = {0};

	if (fm_record_add_exchange(record, end, &report->exchange) < 0 ||
	    fm_figures_add(&figures, &report->measured) < 0)
		return -1;
	sender->reported = true;
	read_kind(record, report->kind);
	account->priority = report->priority;
	account->timed_ns = FM_MAX(account->timed_ns, fm_or_zero(report->exchange.timed_ns));
	if (!FM_PRESENT(fm_row_details, &account->details))
		FM_COPY(fm_row_details, &account->details, &report->details);
	add_figures(record, end, &figures, fm_or_zero(report->begin_ns),
		    sender->initiates ? fm_or_zero(report->end_ns) : 0);
	fm_figures_free(&figures);
	fm_end_set_delivered(sender, report);
	add_end(sender, &report->end);
	fm_end_add_counters(sender, report->counters);
	add_remarks(record, sender->agent, report);
	return add_breakdown(record, end / fm_record_agent_count(record), report);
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

void fm_record_settle(struct fm_record *record, uint64_t limit, struct fm_row_intervals *settled)
{
	size_t furthest = 0;

	for (size_t i = 0; i < record->account_count; i++)
		if (record->ends[i].next_interval > record->ends[furthest].next_interval)
			furthest = i;
	for (size_t i = 0; i < record->account_count; i++)
		fm_timeline_settle(&record->accounts[i].timeline, limit,
				   i == furthest ? settled : NULL);
}

static void add_intervals(struct fm_record *record, struct fm_account *account,
			  struct fm_row_intervals *settled)
{
	struct fm_timeline *timeline = &account->timeline;
	uint64_t origin = FM_MIN(fm_record_origin(record), account->end_ns);

	fm_timeline_finish(timeline, account->end_ns - origin, settled, &record->row.intervals);
	record->idle_intervals += timeline->idle;
	fm_interval_keep_worse(&record->row.worst_interval, &timeline->worst);
	if (timeline->stride > 1)
		fm_row_notices_add(
			&record->row.notices, "intervals-merged",
			"each interval in the result merges %llu measured intervals; use "
			"--json-lines to keep them all",
			(unsigned long long)timeline->stride);
}

static void discard_figures(struct fm_record *record)
{
	FM_CLEAR_LIST(fm_row_repeat, &record->row.repeats);
	FM_CLEAR_LIST(fm_row_interval, &record->row.intervals);
	FM_CLEAR_LIST(fm_row_traced, &record->row.trace);
	FM_CLEAR(fm_row_interval, &record->row.worst_interval);
	fm_figures_free(&record->total);
	fm_samples_free(&record->service);
	fm_samples_free(&record->rounds);
}

void fm_record_finish(struct fm_record *record, struct fm_row_intervals *settled)
{
	struct fm_account *best = record->accounts;

	for (size_t i = 0; i < record->end_count; i++)
		if (record->ends[i].initiates && !record->ends[i].reported)
			stand_in(record, i);
	for (size_t i = 0; i < record->account_count; i++)
		if (record->accounts[i].priority > best->priority)
			best = &record->accounts[i];
	if (FM_PRESENT(fm_row_details, &best->details))
		FM_COPY(fm_row_details, &record->row.details, &best->details);
	if (record->spoilt) {
		discard_figures(record);
	} else if (best->end_ns > 0) {
		struct fm_row_repeat *repeat = FM_APPEND(fm_row_repeat, &record->row.repeats);
		uint64_t span_ns =
			best->timed_ns ? best->timed_ns : fm_record_take_span(record, best);

		add_intervals(record, best, settled);
		fm_figures_describe(&best->figures, best->end_ns - best->begin_ns, span_ns,
				    &record->reading, &repeat->figures);
		repeat->rate_seconds = (double)span_ns / 1e9;
		record->span_ns += span_ns;
		fm_figures_merge(&record->total, &best->figures);
		record->window_ns += best->end_ns - best->begin_ns;
	}
	end_repeat(record);
}

void fm_record_add_notices(struct fm_record *record, const struct fm_notices *notices)
{
	for (size_t i = 0; i < notices->count; i++)
		fm_row_notices_add(&record->row.notices, notices->items[i].code, "%s",
				   notices->items[i].text);
}
