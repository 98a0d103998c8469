#include "engine/report.h"

#include <stdlib.h>

#include "engine/account.h"

static json_t *number(uint64_t value)
{
	return json_integer((json_int_t)value);
}

static json_t *report_part(const struct fm_thread *threads, size_t count, size_t part,
			   struct fm_histogram *latency)
{
	struct fm_tally total = {0};

	fm_histogram_clear(latency);
	for (const struct fm_thread *thread = threads; thread < threads + count; thread++) {
		for (uint32_t i = 0; i < thread->initiating; i++)
			fm_peer_add_part(thread->peers[i], part, &total);
		if (thread->records.part_latency)
			fm_histogram_merge(latency, &thread->records.part_latency[part]);
	}
	return json_pack("{so so}", "tally", fm_tally_to_json(&total), "latency",
			 fm_histogram_to_json(latency));
}

static json_t *report_run(const struct fm_peer *first, size_t peers)
{
	const struct fm_shape *shape = &first->thread->shape;
	uint64_t start_at = first->thread->setup->signals->start_at;
	uint64_t begin = start_at;
	uint64_t idle_from = start_at;
	json_t *progress = json_array();
	bool loaded = false;

	for (const struct fm_peer *peer = first; peer < first + peers; peer++) {
		if (peer->thread->meter->begin == 0 || peer->overlap.arrivals.count == 0) {
			json_decref(progress);
			return NULL;
		}
		begin = FM_MAX(begin, peer->thread->meter->begin);
		idle_from = FM_MAX(idle_from, peer->overlap.drained_at);
		loaded |= peer->overlap.loaded;
		json_array_append_new(progress,
				      fm_progress_to_json(&peer->overlap.arrivals, start_at));
	}
	/* A warm-up of datagrams is not counted, so it looks like no traffic. */
	if (loaded || shape->drive == FM_DRIVE_OPEN)
		idle_from = begin;
	else if (shape->lossy)
		idle_from = start_at;
	return json_pack("{so so sb so}", "begin_ns", number(begin - start_at), "idle_from_ns",
			 number(idle_from - start_at), "loaded", loaded, "progress", progress);
}

/* A flow's peers are adjacent, and they are dealt to the threads in turn. */
static json_t *report_flow(const struct fm_peer *first, size_t peers, size_t thread_count,
			   struct fm_histogram *latency)
{
	uint64_t start_at = first->thread->setup->signals->start_at;
	struct fm_tally total = {0};
	uint64_t end = start_at;

	fm_histogram_clear(latency);
	for (size_t i = 0; i < peers; i++) {
		fm_peer_add_parts(&first[i], &total);
		if (first[i].counts.flow_latency && i < thread_count)
			fm_histogram_merge(latency, first[i].counts.flow_latency);
		end = FM_MAX(end, first[i].counts.closed_at);
	}
	return json_pack("{so so so so* so*}", "flow", number(first->plan->flow), "tally",
			 fm_tally_to_json(&total), "end_ns", number(end - start_at), "latency",
			 first->counts.flow_latency ? fm_histogram_to_json(latency) : NULL, "run",
			 report_run(first, peers));
}

static json_t *report_flows(const struct fm_thread *threads, size_t count,
			    struct fm_histogram *scratch)
{
	const struct fm_peer *end = threads->all_peers + threads->all_peer_count;
	json_t *flows = json_array();

	for (const struct fm_peer *peer = threads->all_peers, *next; peer < end; peer = next) {
		for (next = peer + 1; next < end && next->plan->ordinal > 0;)
			next++;
		if (fm_peer_initiates(peer))
			json_array_append_new(
				flows, report_flow(peer, (size_t)(next - peer), count, scratch));
	}
	return flows;
}

static void report_trace(const struct fm_thread *thread, json_t *trace)
{
	uint64_t start_at = thread->setup->signals->start_at;

	for (const struct fm_traced *op = thread->records.trace;
	     op && op < thread->records.trace + thread->records.traced; op++)
		json_array_append_new(trace,
				      json_pack("{so so so so so}", "flow", number(op->flow),
						"part", number(op->part), "scheduled_ns",
						number(op->scheduled - start_at), "posted_ns",
						number(op->posted - start_at), "completed_ns",
						number(op->completed - start_at)));
}

static void report_causes(const struct fm_thread *thread, json_t *errors)
{
	for (size_t i = 0; i < FM_MAX_CAUSES && thread->records.causes[i].count > 0; i++) {
		const char *cause = thread->records.causes[i].text;
		uint64_t before = (uint64_t)json_integer_value(json_object_get(errors, cause));

		json_object_set_new(errors, cause,
				    number(before + thread->records.causes[i].count));
	}
}

static void report_threads(const struct fm_thread *threads, size_t count,
			   struct fm_histogram *service, json_t *report)
{
	json_t *trace = json_array();
	json_t *errors = json_object();
	uint64_t verified_bytes = 0;
	bool spoilt = false;

	fm_histogram_clear(service);
	for (const struct fm_thread *thread = threads; thread < threads + count; thread++) {
		report_trace(thread, trace);
		report_causes(thread, errors);
		verified_bytes += thread->records.verified_bytes;
		spoilt |= thread->records.spoilt;
		if (thread->records.service)
			fm_histogram_merge(service, thread->records.service);
	}
	json_object_update_new(report,
			       json_pack("{so so so so sb}", "trace", trace, "errors", errors,
					 "verified_bytes", number(verified_bytes), "service",
					 fm_histogram_to_json(service), "spoilt", spoilt));
}

/* Either end of a flow may limit them. */
static uint64_t fewest_credits(const struct fm_thread *thread)
{
	uint64_t fewest = thread->shape.receives;

	for (uint32_t i = 0; i < thread->all_peer_count; i++)
		if (fm_peer_carries_data(&thread->all_peers[i]) && thread->all_peers[i].credits > 0)
			fewest = FM_MIN(fewest, thread->all_peers[i].credits);
	return fewest;
}

static json_t *report_applied(const struct fm_thread *thread)
{
	const struct fm_shape *shape = &thread->shape;

	return json_pack("{so ss so so so so so ss}", "depth", number(fm_shape_depth(shape)),
			 "completion", fm_level_names[shape->level], "inject",
			 number(shape->inject_limit), "signal_every",
			 number(shape->unsignalled ? shape->run : 1), "receives",
			 number(fewest_credits(thread)), "batch", number(shape->batch), "iov",
			 number(shape->segments), "endpoint_per",
			 fm_endpoint_scope_names[shape->sharing.per_thread ? FM_ENDPOINT_PER_THREAD
									   : FM_ENDPOINT_PER_FLOW]);
}

void fm_threads_report(const struct fm_thread *threads, size_t count, json_t *report)
{
	const struct fm_shape *shape = &threads->shape;
	struct fm_histogram *scratch = fm_alloc(1, sizeof(*scratch));

	if (fm_shape_timed(shape))
		json_object_set_new(report, "kind",
				    json_string(fm_latency_kind_names[shape->kind]));
	if (shape->part_count > 1) {
		json_t *parts = json_array();

		for (size_t part = 0; part < shape->part_count; part++)
			json_array_append_new(parts, report_part(threads, count, part, scratch));
		json_object_set_new(report, "parts", parts);
	}
	json_object_set_new(report, "flows", report_flows(threads, count, scratch));
	json_object_set_new(report, "rounds", fm_histogram_to_json(threads->records.round_times));
	json_object_set_new(report, "applied", report_applied(threads));

	report_threads(threads, count, scratch, report);
	free(scratch);
}
