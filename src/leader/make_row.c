/* A record as a row of the result. */
#include <math.h>
#include <stdlib.h>

#include "fabmark/result.h"
#include "leader/record.h"

static const struct fm_end *first_initiator(const struct fm_record *record)
{
	for (size_t i = 0; i < record->end_count; i++)
		if (record->ends[i].initiates)
			return &record->ends[i];
	return NULL;
}

static void write_figures(const struct fm_record *record, const struct fm_figures *figures,
			  json_t *object)
{
	fm_figures_write(fm_record_measured(record) ? figures : NULL, record->window_ns,
			 record->span_ns, &record->reading, object);
}

static void write_outcome(const struct fm_record *record, const struct fm_error *error, json_t *row)
{
	const char *status = error->fault == FM_FAILED ? "failed" : "skipped";
	json_t *notices = json_copy(record->notices);

	fm_record_add_figure_notices(record, notices);
	json_object_set_new(row, "case", fm_json_text(record->entry->key));
	json_object_set_new(row, "name", fm_json_text(record->entry->name));
	json_object_set_new(row, "status", json_string(error->fault ? status : "ok"));
	json_object_set_new(row, "reason", fm_json_text(error->fault ? error->text : NULL));
	json_object_set_new(row, "notices", notices);
}

static void write_stack(const struct fm_record *record, json_t *row)
{
	const struct fm_settings *settings = &record->entry->settings;
	const struct fm_end *end = first_initiator(record);
	const json_t *facts = end ? end->facts : NULL;
	const struct fm_offer *offer = end ? &end->offer : record->expected;
	enum fm_endpoint_type endpoint = offer ? offer->endpoint : settings->endpoint;

	json_object_set_new(row, "provider",
			    fm_json_text(offer ? offer->provider : settings->provider));
	json_object_set_new(row, "endpoint",
			    fm_json_text(endpoint ? fm_endpoint_names[endpoint] : NULL));
	json_object_set_new(row, "device", fm_json_member(facts, "device"));
	json_object_set_new(row, "queues", fm_json_member(facts, "queues"));
	json_object_set_new(row, "applied", fm_json_member(facts, "applied"));
	json_object_set(row, "details", record->details ? record->details : json_null());
}

static void write_work(const struct fm_entry *entry, json_t *row)
{
	const struct fm_settings *settings = &entry->settings;
	bool table = settings->pattern == FM_PATTERN_SST;
	bool streams = !table && settings->pattern != FM_PATTERN_PINGPONG;
	bool plain = !table && entry->part_count == 1;
	uint64_t depth = fm_json_unsigned(json_object_get(row, "applied"), "depth");
	json_t *size = plain ? fm_json_count(entry->parts[0].size) : json_null();

	if (depth == 0)
		depth = streams ? settings->depth : 1;
	json_object_set_new(row, "pattern", json_string(fm_pattern_names[settings->pattern]));
	json_object_set_new(row, "workload",
			    fm_json_text(table ? fm_workload_names[settings->workload] : NULL));
	json_object_set_new(row, "op",
			    fm_json_text(plain ? fm_op_names[entry->parts[0].op] : NULL));
	json_object_set_new(row, "size", size);
	json_object_set_new(row, "depth", table ? json_null() : fm_json_count(depth));
	json_object_set_new(row, "window",
			    fm_json_text(streams ? fm_window_names[settings->window] : NULL));
}

static void write_totals(const struct fm_record *record, json_t *row)
{
	const struct fm_tally *tally = &record->total.tally;
	uint64_t missing = fm_missing(&record->reading, tally);
	double asked = 0;

	for (size_t i = 0; i < record->end_count; i++)
		asked += record->ends[i].asked_per_second;
	write_figures(record, &record->total, row);
	json_object_set_new(
		row, "rate_seconds",
		fm_json_number(fm_record_measured(record) ? (double)record->span_ns / 1e9 : NAN));
	json_object_set_new(row, "latency",
			    fm_samples_to_json(&record->total.latency,
					       fm_reading_kind(&record->reading), missing, true));
	json_object_set_new(row, "service",
			    fm_samples_to_json(&record->service, "completion", 0, true));
	json_object_set_new(row, "rounds", fm_samples_to_json(&record->rounds, "round", 0, true));
	json_object_set_new(row, "offered_per_second", fm_json_number(asked > 0 ? asked : NAN));
}

/* Each end's CPU time spans a little more than the window, so it is taken per second. */
static json_t *cpu_cost(const struct fm_record *record)
{
	double cores = fm_record_measured(record) ? 0 : NAN;

	for (const struct fm_end *end = record->ends; end < record->ends + record->end_count; end++)
		cores += end->cpu_seconds > 0
				 ? (end->user_seconds + end->system_seconds) / end->cpu_seconds
				 : NAN;
	if (isnan(cores))
		return json_null();
	return json_pack(
		"{sf so}", "cores", cores, "ns_per_op",
		fm_json_number(cores * 1e9 / fm_figures_rate(&record->total, record->span_ns).ops));
}

struct share_of_source {
	double bytes, samples, latency_sum;
	bool is_source;
};

/* Jain's index: 1 if all are equal, 1/n if one has everything. */
static void write_fairness(const struct fm_record *record, json_t *row)
{
	const struct fm_entry *entry = record->entry;
	bool applies = entry->settings.pattern == FM_PATTERN_INCAST && fm_record_measured(record);
	size_t agents = applies ? record->ends[record->end_count - 1].agent + 1 : 0;
	struct share_of_source *sources = fm_alloc(agents, sizeof(*sources));
	double sums[2] = {0};
	double squares[2] = {0};
	double count = 0;

	for (size_t i = 0; applies && i < entry->flow_count; i++) {
		bool fetches = (fm_entry_ops(entry) & FM_OPS_FETCH) != 0;
		struct share_of_source *source =
			&sources[fetches ? entry->flows[i].to : entry->flows[i].from];

		source->is_source = true;
		source->bytes += (double)record->flows[i].tally.bytes;
		source->samples += (double)record->flows[i].latency.count;
		source->latency_sum += record->flows[i].latency.sum;
	}
	for (const struct share_of_source *source = sources; source < sources + agents; source++) {
		const double values[] = {source->bytes, source->samples / source->latency_sum};

		count += source->is_source;
		for (size_t i = 0; source->is_source && i < FM_COUNT(values); i++) {
			sums[i] += values[i];
			squares[i] += values[i] * values[i];
		}
	}
	free(sources);
	json_object_set_new(row, "fairness",
			    fm_json_number(sums[0] * sums[0] / count / squares[0]));
	json_object_set_new(row, "latency_fairness",
			    fm_json_number(sums[1] * sums[1] / count / squares[1]));
}

static json_t *list_ends(const struct fm_record *record)
{
	static const char *const reported[] = {
		"queues",  "buffer_bytes", "longest_rest_ns",	"clock",
		"applied", "endpoints",	   "control_endpoints", "flows_told_by"};
	json_t *ends = json_array();

	for (const struct fm_end *end = record->ends; end < record->ends + record->end_count;
	     end++) {
		json_t *item = json_copy(end->facts);
		double known = end->cpu_seconds > 0 ? 1 : NAN;

		for (size_t i = 0; i < FM_COUNT(reported); i++)
			json_object_set_new(item, reported[i], fm_json_member(item, reported[i]));
		json_object_set_new(item, "user_seconds",
				    fm_json_number(known * end->user_seconds));
		json_object_set_new(item, "system_seconds",
				    fm_json_number(known * end->system_seconds));
		json_object_set_new(item, "cpu_seconds", fm_json_number(known * end->cpu_seconds));
		write_figures(record, end->initiates ? &end->figures : NULL, item);
		json_array_append_new(ends, item);
	}
	return ends;
}

static json_t *list_flows(const struct fm_record *record)
{
	json_t *flows = json_array();

	for (size_t i = 0; i < record->entry->flow_count; i++) {
		const struct fm_flow *flow = &record->entry->flows[i];
		json_t *item = json_pack("{si si}", "from", (int)flow->from, "to", (int)flow->to);
		bool told =
			fm_record_measured(record) && !fm_record_end(record, flow->from)->silent;

		write_figures(record, told ? &record->flows[i] : NULL, item);
		json_array_append_new(flows, item);
	}
	return flows;
}

static json_t *list_parts(const struct fm_record *record)
{
	const struct fm_entry *entry = record->entry;
	json_t *parts = json_array();

	for (size_t i = 0; entry->part_count > 1 && i < entry->part_count; i++) {
		const struct fm_part *part = &entry->parts[i];
		const struct fm_reading reading = {record->reading.kind,
						   record->parts[i].tally.received > 0};
		json_t *item = json_pack("{ss sI sf}", "op", fm_op_names[part->op], "size",
					 (json_int_t)part->size, "weight", part->weight);

		fm_figures_write(fm_record_measured(record) ? &record->parts[i] : NULL,
				 record->window_ns, record->span_ns, &reading, item);
		json_array_append_new(parts, item);
	}
	return parts;
}

static json_t *measured_count(const struct fm_record *record, uint64_t count)
{
	return fm_record_measured(record) ? fm_json_count(count) : json_null();
}

json_t *fm_record_row(const struct fm_record *record, const struct fm_error *error)
{
	json_t *row = json_object();

	write_outcome(record, error, row);
	write_stack(record, row);
	write_work(record->entry, row);
	write_totals(record, row);
	write_fairness(record, row);
	json_object_set_new(row, "cpu", cpu_cost(record));
	json_object_set_new(row, "start_skew_ns", measured_count(record, record->skew_ns));
	json_object_set_new(row, "verified_bytes",
			    record->entry->settings.verify
				    ? measured_count(record, record->verified_bytes)
				    : json_null());
	json_object_set_new(row, "errors", json_copy(record->errors));
	json_object_set_new(row, "lost_agents", json_copy(record->lost_agents));
	json_object_set_new(row, "ends", list_ends(record));
	json_object_set_new(row, "repeats", json_copy(record->repeats));
	json_object_set_new(row, "intervals", json_copy(record->intervals));
	json_object_set(row, "worst_interval",
			record->worst_interval ? record->worst_interval : json_null());
	json_object_set_new(row, "idle_intervals", measured_count(record, record->idle_intervals));
	json_object_set_new(row, "flows", list_flows(record));
	json_object_set_new(row, "parts", list_parts(record));
	json_object_set_new(row, "trace", json_copy(record->trace));
	json_object_set_new(row, "confidence", json_null());
	fm_row_add_confidence(row);
	return row;
}
