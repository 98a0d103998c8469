/* The engine's part of a worker's report. */
#include <stdlib.h>

#include "engine/lane.h"

static json_t *number(uint64_t value)
{
	return json_integer((json_int_t)value);
}

static json_t *report_part(const struct fm_lane *lanes, size_t count, size_t part,
			   struct fm_histogram *latency)
{
	struct fm_tally total = {0};

	fm_histogram_clear(latency);
	for (const struct fm_lane *lane = lanes; lane < lanes + count; lane++) {
		for (uint32_t i = 0; i < lane->initiating; i++)
			fm_link_add_part(lane->links[i], part, &total);
		if (lane->part_latency)
			fm_histogram_merge(latency, &lane->part_latency[part]);
	}
	return json_pack("{so so}", "tally", fm_tally_to_json(&total), "latency",
			 fm_histogram_to_json(latency));
}

static json_t *report_run(const struct fm_link *first, size_t links)
{
	const struct fm_shape *shape = &first->lane->shape;
	uint64_t start_at = first->lane->setup->signals->start_at;
	uint64_t begin = start_at;
	uint64_t idle_from = start_at;
	json_t *progress = json_array();
	bool loaded = false;

	for (const struct fm_link *link = first; link < first + links; link++) {
		if (link->lane->meter->begin == 0 || link->arrivals.count == 0) {
			json_decref(progress);
			return NULL;
		}
		begin = FM_MAX(begin, link->lane->meter->begin);
		idle_from = FM_MAX(idle_from, link->drained_at);
		loaded |= link->loaded;
		json_array_append_new(progress, fm_progress_to_json(&link->arrivals, start_at));
	}
	/* A warm-up of datagrams is not counted, so it looks like no traffic. */
	if (loaded || shape->drive == FM_DRIVE_OPEN)
		idle_from = begin;
	else if (shape->lossy)
		idle_from = start_at;
	return json_pack("{so so sb so}", "begin_ns", number(begin - start_at), "idle_from_ns",
			 number(idle_from - start_at), "loaded", loaded, "progress", progress);
}

/* A flow's links are adjacent, and they are dealt to the lanes in turn. */
static json_t *report_flow(const struct fm_link *first, size_t links, size_t lane_count,
			   struct fm_histogram *latency)
{
	uint64_t start_at = first->lane->setup->signals->start_at;
	struct fm_tally total = {0};
	uint64_t end = start_at;

	fm_histogram_clear(latency);
	for (size_t i = 0; i < links; i++) {
		fm_link_add_parts(&first[i], &total);
		if (first[i].flow_latency && i < lane_count)
			fm_histogram_merge(latency, first[i].flow_latency);
		end = FM_MAX(end, first[i].closed_at);
	}
	return json_pack("{so so so so* so*}", "flow", number(first->plan->flow), "tally",
			 fm_tally_to_json(&total), "end_ns", number(end - start_at), "latency",
			 first->flow_latency ? fm_histogram_to_json(latency) : NULL, "run",
			 report_run(first, links));
}

static json_t *report_flows(const struct fm_lane *lanes, size_t count, struct fm_histogram *scratch)
{
	const struct fm_link *end = lanes->all_links + lanes->all_link_count;
	json_t *flows = json_array();

	for (const struct fm_link *link = lanes->all_links, *next; link < end; link = next) {
		for (next = link + 1; next < end && next->plan->ordinal > 0;)
			next++;
		if (fm_link_initiates(link))
			json_array_append_new(
				flows, report_flow(link, (size_t)(next - link), count, scratch));
	}
	return flows;
}

static void report_trace(const struct fm_lane *lane, json_t *trace)
{
	uint64_t start_at = lane->setup->signals->start_at;

	for (const struct fm_traced *op = lane->trace; op && op < lane->trace + lane->traced; op++)
		json_array_append_new(trace,
				      json_pack("{so so so so so}", "flow", number(op->flow),
						"part", number(op->part), "scheduled_ns",
						number(op->scheduled - start_at), "posted_ns",
						number(op->posted - start_at), "completed_ns",
						number(op->completed - start_at)));
}

static void report_causes(const struct fm_lane *lane, json_t *errors)
{
	for (size_t i = 0; i < FM_MAX_CAUSES && lane->causes[i].count > 0; i++) {
		const char *cause = lane->causes[i].text;
		uint64_t before = (uint64_t)json_integer_value(json_object_get(errors, cause));

		json_object_set_new(errors, cause, number(before + lane->causes[i].count));
	}
}

static void report_lanes(const struct fm_lane *lanes, size_t count, struct fm_histogram *service,
			 json_t *report)
{
	json_t *trace = json_array();
	json_t *errors = json_object();
	uint64_t verified_bytes = 0;
	bool spoilt = false;

	fm_histogram_clear(service);
	for (const struct fm_lane *lane = lanes; lane < lanes + count; lane++) {
		report_trace(lane, trace);
		report_causes(lane, errors);
		verified_bytes += lane->verified_bytes;
		spoilt |= lane->spoilt;
		if (lane->service)
			fm_histogram_merge(service, lane->service);
	}
	json_object_update_new(report,
			       json_pack("{so so so so sb}", "trace", trace, "errors", errors,
					 "verified_bytes", number(verified_bytes), "service",
					 fm_histogram_to_json(service), "spoilt", spoilt));
}

static json_t *report_applied(const struct fm_shape *shape)
{
	return json_pack(
		"{so ss so so so so so}", "depth", number(fm_shape_depth(shape)), "completion",
		fm_level_names[shape->level], "inject", number(shape->inject_limit), "signal_every",
		number(shape->unsignalled ? shape->run : 1), "receives", number(shape->receives),
		"batch", number(shape->batch), "iov", number(shape->segments));
}

static uint64_t buffer_bytes(const struct fm_lane *lanes, size_t count)
{
	uint64_t bytes = 0;

	for (const struct fm_lane *lane = lanes; lane < lanes + count; lane++) {
		bytes += lane->shared_inbox.memory.size;
		for (uint32_t i = 0; i < lane->link_count; i++)
			bytes += lane->links[i]->memory.size + lane->links[i]->inbox.memory.size;
	}
	return bytes;
}

static json_t *report_end(const struct fm_lane *lanes, size_t count)
{
	const struct fm_grant *grant = fm_domain_grant(lanes->links[0]->domain);

	/* Results keep longest_rest_ns, by which `diff` tells those whose targets paused. */
	return json_pack("{so so si}", "queues", fm_grant_to_json(grant, &lanes->shape.cq),
			 "buffer_bytes", number(buffer_bytes(lanes, count)), "longest_rest_ns", 0);
}

void fm_lanes_report(const struct fm_lane *lanes, size_t count, json_t *report)
{
	const struct fm_shape *shape = &lanes->shape;
	struct fm_histogram *scratch = fm_alloc(1, sizeof(*scratch));

	if (fm_shape_timed(shape))
		json_object_set_new(report, "kind",
				    json_string(fm_latency_kind_names[shape->kind]));
	if (shape->part_count > 1) {
		json_t *parts = json_array();

		for (size_t part = 0; part < shape->part_count; part++)
			json_array_append_new(parts, report_part(lanes, count, part, scratch));
		json_object_set_new(report, "parts", parts);
	}
	json_object_set_new(report, "flows", report_flows(lanes, count, scratch));
	json_object_set_new(report, "rounds", fm_histogram_to_json(lanes->incast.round_times));
	json_object_set_new(report, "applied", report_applied(shape));
	json_object_update_new(json_object_get(report, "end"), report_end(lanes, count));
	report_lanes(lanes, count, scratch, report);
	free(scratch);
}
