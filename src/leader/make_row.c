/* A record as a row of the result. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "leader/collective_fields.h"
#include "leader/end_counters.h"
#include "leader/host_fields.h"
#include "leader/link_share.h"

static const struct fm_end *first_initiator(const struct fm_record *record)
{
	for (size_t i = 0; i < record->end_count; i++)
		if (record->ends[i].initiates)
			return &record->ends[i];
	return NULL;
}

static void set_figures(const struct fm_record *record, const struct fm_figures *figures,
			struct fm_row_figures *out)
{
	if (fm_record_measured(record))
		fm_figures_describe(figures, record->window_ns, record->span_ns, &record->reading,
				    out);
}

static void set_stack(const struct fm_record *record, struct fm_row *row)
{
	const struct fm_settings *settings = &record->entry->settings;
	const struct fm_end *end = first_initiator(record);
	const struct fm_offer *offer = end ? &end->offer : record->expected;
	enum fm_endpoint_type endpoint = offer ? offer->endpoint : settings->endpoint;

	fm_set_text(&row->provider, offer ? offer->provider : settings->provider);
	fm_set_text(&row->endpoint, endpoint ? fm_endpoint_names[endpoint] : NULL);
	if (!end)
		return;
	fm_set_text(&row->device, offer->device.name);
	FM_COPY(fm_row_queues, &row->queues, &end->told.queues);
	FM_COPY(fm_row_applied, &row->applied, &end->told.applied);
}

static int64_t reply_size_of(const struct fm_entry *entry, const struct fm_part *part)
{
	if (part->reply_size)
		return (int64_t)part->reply_size;
	return entry->settings.pattern == FM_PATTERN_RPC && !entry->settings.distribution
		       ? (int64_t)part->size
		       : FM_NO_COUNT;
}

static void set_distribution(const struct fm_settings *settings, struct fm_row_distribution *out)
{
	const struct fm_distribution *distribution = settings->distribution;

	fm_set_text(&out->file, settings->size_distribution);
	fm_set_text(&out->interpolation, distribution->steps ? "steps" : "linear");
	out->min_size = distribution->classes[0].whole.least;
	out->mean_size = distribution->mean;
	out->max_size = distribution->classes[distribution->class_count - 1].whole.most;
}

static void set_work(const struct fm_entry *entry, struct fm_row *row)
{
	const struct fm_settings *settings = &entry->settings;
	bool streams = settings->pattern != FM_PATTERN_PINGPONG;

	fm_set_text(&row->pattern, fm_pattern_names[settings->pattern]);
	if (settings->pattern == FM_PATTERN_SST) {
		fm_set_text(&row->workload, fm_workload_names[settings->workload]);
		return;
	}
	if (entry->part_count == 1 || settings->distribution) {
		fm_set_text(&row->op, fm_op_names[entry->parts[0].op]);
		row->size = settings->distribution ? FM_NO_COUNT : (int64_t)entry->parts[0].size;
		row->reply_size = reply_size_of(entry, entry->parts);
	}
	if (settings->distribution)
		set_distribution(settings, &row->size_distribution);
	row->depth = row->applied.depth;
	if (row->depth <= 0)
		row->depth = streams ? (int64_t)settings->depth : 1;
	fm_set_text(&row->window, streams && settings->pattern != FM_PATTERN_RPC
					  ? fm_window_names[settings->window]
					  : NULL);
}

/* A list such as cuda,host,host can give a GPU to neither end. */
static bool is_all_in_host_memory(const struct fm_record *record)
{
	for (size_t i = 0; i < record->end_count; i++)
		if (strcmp(record->ends[i].told.memory.kind,
			   fm_memory_type_names[FM_MEMORY_HOST]) != 0)
			return false;
	return record->end_count > 0;
}

static void set_memory(const struct fm_record *record, struct fm_row *row)
{
	const struct fm_settings *settings = &record->entry->settings;

	if (!fm_memory_list_has_gpu(settings->memory) || settings->pattern == FM_PATTERN_SST)
		return;
	fm_set_text(&row->memory, settings->memory);
	if (is_all_in_host_memory(record))
		return;
	fm_set_text(&row->transfer, settings->staged ? fm_gpu_transfer_names[FM_GPU_STAGED] : NULL);
	for (size_t i = 0; i < record->end_count; i++) {
		const char *own = record->ends[i].told.memory.transfer;

		if (!strstr(row->transfer, own))
			fm_set_format(&row->transfer, "%s%s%s", row->transfer,
				      *row->transfer ? "," : "", own);
	}
}

void fm_record_identify(const struct fm_record *record, struct fm_row *row)
{
	fm_set_text(&row->key, record->entry->key);
	fm_set_text(&row->name, record->entry->name);
	set_stack(record, row);
	set_work(record->entry, row);
	fm_entry_identify_collective(record->entry, row);
	set_memory(record, row);
	for (size_t i = 0;
	     record->entry->settings.pattern == FM_PATTERN_RPC && i < record->end_count; i++)
		row->fan_out = FM_MAX(row->fan_out, (int64_t)record->ends[i].fan_out);
}

static void set_totals(const struct fm_record *record, struct fm_row *row)
{
	double asked = 0;

	for (size_t i = 0; i < record->end_count; i++)
		asked += record->ends[i].asked_per_second;
	row->offered_per_second = asked > 0 ? asked : NAN;
	fm_samples_describe(&record->service, fm_latency_kind_names[FM_LATENCY_COMPLETION], 0,
			    &row->service);
	fm_samples_add_buckets(&record->service, &row->service);
	fm_samples_describe(&record->rounds, "round", 0, &row->rounds);
	fm_samples_add_buckets(&record->rounds, &row->rounds);
	if (!fm_record_measured(record))
		return;
	set_figures(record, &record->total, &row->figures);
	fm_samples_add_buckets(&record->total.latency, &row->figures.latency);
	row->rate_seconds = (double)record->span_ns / 1e9;
	row->start_skew_ns = (int64_t)record->skew_ns;
	row->idle_intervals = (int64_t)record->idle_intervals;
	if (record->entry->settings.verify)
		row->verified_bytes = (int64_t)record->verified_bytes;
}

/* Each end's CPU time spans a little more than the window, so it is taken per second. */
static void set_cpu_cost(const struct fm_record *record, struct fm_row *row)
{
	double cores = fm_record_measured(record) ? 0 : NAN;

	FM_FOR(end, row->ends)
		cores += (end->user_seconds + end->system_seconds) / end->cpu_seconds;
	row->cpu = (struct fm_row_cpu){cores, cores * 1e9 / row->figures.ops_per_second};
}

struct source_totals {
	double bytes, samples, latency_sum;
	bool is_source;
};

/* Jain's index: 1 if all are equal, 1/n if one has everything. */
static void set_fairness(const struct fm_record *record, struct fm_row *row)
{
	const struct fm_entry *entry = record->entry;
	bool applies = entry->settings.pattern == FM_PATTERN_INCAST && fm_record_measured(record);
	size_t agents = applies ? record->ends[record->end_count - 1].agent + 1 : 0;
	struct source_totals *sources = fm_alloc(agents, sizeof(*sources));
	double sums[2] = {0};
	double squares[2] = {0};
	double count = 0;

	for (size_t i = 0; applies && i < fm_record_flow_count(record); i++) {
		struct fm_flow_ends ends = fm_record_flow_ends(record, i);
		bool fetches = (fm_entry_ops(entry) & FM_OPS_FETCH) != 0;
		struct source_totals *source = &sources[(fetches ? ends.to : ends.from)->agent];

		source->is_source = true;
		source->bytes += (double)record->flows[i].tally.bytes;
		source->samples += (double)record->flows[i].latency.count;
		source->latency_sum += record->flows[i].latency.sum;
	}
	for (const struct source_totals *source = sources; source < sources + agents; source++) {
		const double values[] = {source->bytes, source->samples / source->latency_sum};

		count += source->is_source;
		for (size_t i = 0; source->is_source && i < FM_COUNT(values); i++) {
			sums[i] += values[i];
			squares[i] += values[i] * values[i];
		}
	}
	free(sources);
	row->fairness = sums[0] * sums[0] / count / squares[0];
	row->latency_fairness = sums[1] * sums[1] / count / squares[1];
}

static void set_placement(const struct fm_end *end, struct fm_row_end *out)
{
	const struct fm_offer *offer = &end->offer;

	out->agent = end->agent;
	fm_set_text(&out->host, end->host);
	fm_set_text(&out->device, offer->device.name);
	fm_set_text(&out->address, offer->address);
	out->port = offer->device.port && end->path.status ? offer->device.port : FM_NO_COUNT;
	out->link_speed = offer->link_speed ? (int64_t)offer->link_speed : FM_NO_COUNT;
	FM_COPY(fm_end_path, &out->path, &end->path);
	out->cpus.count = 0;
	FM_FOR(cpu, end->cpus)
		fm_counts_add(&out->cpus, *cpu);
	out->numa_node = end->node;
	out->distance = end->distance;
	out->crowded = end->crowded;
	fm_set_text(&out->placement, end->placement);
}

static void add_end(const struct fm_record *record, const struct fm_end *end, struct fm_row *row)
{
	struct fm_row_end *out = FM_APPEND(fm_row_end, &row->ends);
	double known = end->cpu_seconds > 0 ? 1 : NAN;
	/* Each rail that a thread serves reports the time of the whole thread. */
	double share = known / FM_MAX(end->thread_rails, 1U);

	FM_COPY(fm_row_end, out, &end->told);
	set_placement(end, out);
	out->user_seconds = share * end->user_seconds;
	out->system_seconds = share * end->system_seconds;
	out->cpu_seconds = known * end->cpu_seconds;
	out->preempted_share = round(1e3 * end->preempted_seconds / out->cpu_seconds) / 1e3;
	FM_CLEAR(fm_row_figures, &out->figures);
	if (end->initiates)
		set_figures(record, &end->figures, &out->figures);
}

static void add_flows(const struct fm_record *record, struct fm_row *row)
{
	for (size_t i = 0; i < record->entry->flow_count; i++) {
		const struct fm_flow *flow = &record->entry->flows[i];
		struct fm_row_flow *out = FM_APPEND(fm_row_flow, &row->flows);
		struct fm_figures all_rails = {0};

		out->from = flow->from;
		out->to = flow->to;
		if (!fm_record_measured(record) || fm_record_flow_ends(record, i).from->silent)
			continue;
		for (size_t rail = 0; rail < record->rail_count; rail++)
			fm_figures_merge(&all_rails,
					 &record->flows[rail * record->entry->flow_count + i]);
		set_figures(record, &all_rails, &out->figures);
		fm_figures_free(&all_rails);
	}
}

static void add_parts(const struct fm_record *record, struct fm_row *row)
{
	const struct fm_entry *entry = record->entry;

	for (size_t i = 0; entry->part_count > 1 && i < entry->part_count; i++) {
		const struct fm_reading reading = {record->reading.kind,
						   record->parts[i].tally.received > 0};
		struct fm_row_part *out = FM_APPEND(fm_row_part, &row->parts);

		fm_set_text(&out->op, fm_op_names[entry->parts[i].op]);
		out->size = (int64_t)entry->parts[i].size;
		out->reply_size = reply_size_of(entry, &entry->parts[i]);
		if (entry->settings.distribution)
			out->min_size = entry->settings.distribution->classes[i].whole.least;
		out->weight = entry->parts[i].weight;
		if (fm_record_measured(record))
			fm_figures_describe(&record->parts[i], record->window_ns, record->span_ns,
					    &reading, &out->figures);
	}
}

void fm_record_row(const struct fm_record *record, const struct fm_error *error, struct fm_row *row)
{
	FM_INIT(fm_row, row);
	FM_COPY(fm_row, row, &record->row);
	fm_record_identify(record, row);
	row->status = FM_ROW_OK;
	if (error->fault) {
		row->status = error->fault == FM_FAILED ? FM_ROW_FAILED : FM_ROW_SKIPPED;
		fm_set_text(&row->reason, error->text);
	}
	fm_record_add_figure_notices(record, &row->notices);
	set_totals(record, row);
	set_fairness(record, row);
	for (size_t i = 0; i < record->end_count; i++)
		add_end(record, &record->ends[i], row);
	set_cpu_cost(record, row);
	add_flows(record, row);
	add_parts(record, row);
	fm_record_set_link_shares(record, row);
	fm_record_set_collective(record, row);
	fm_record_set_hosts(record, row);
	fm_record_set_counters(record, row);
	fm_row_set_confidence(row);
}
