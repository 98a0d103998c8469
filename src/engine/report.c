#include "engine/report.h"

#include <stdlib.h>

#include "engine/account.h"
#include "engine/iterations.h"

static struct fm_measured report_part(const struct fm_thread *threads, size_t count, size_t part,
				      struct fm_histogram *latency)
{
	struct fm_tally total = {0};

	fm_histogram_clear(latency);
	for (const struct fm_thread *thread = threads; thread < threads + count; thread++) {
		fm_thread_add_part(thread, part, &total);
		if (thread->records.part_latency)
			fm_histogram_merge(latency, &thread->records.part_latency[part]);
	}
	return (struct fm_measured){fm_tally_to_json(&total), fm_histogram_to_json(latency)};
}

static void report_run(const struct fm_peer *first, size_t peers, struct fm_report_run *run)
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
			return;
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
	*run = (struct fm_report_run){fm_since_start(begin, start_at),
				      fm_since_start(idle_from, start_at), loaded, progress};
}

/* A flow's peers are adjacent, and they are dealt to the threads in turn. */
static void report_flow(const struct fm_peer *first, size_t peers, size_t thread_count,
			struct fm_histogram *latency, struct fm_report_flow *flow)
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
	flow->flow = first->plan->flow;
	flow->end_ns = fm_since_start(end, start_at);
	flow->measured.tally = fm_tally_to_json(&total);
	if (first->counts.flow_latency)
		flow->measured.latency = fm_histogram_to_json(latency);
	report_run(first, peers, &flow->run);
}

static void report_flows(const struct fm_thread *threads, size_t count,
			 struct fm_histogram *scratch, struct fm_report *report)
{
	const struct fm_peer *end = threads->all_peers + threads->all_peer_count;

	for (const struct fm_peer *peer = threads->all_peers, *next; peer < end; peer = next) {
		for (next = peer + 1; next < end && next->plan->ordinal > 0;)
			next++;
		if (fm_peer_initiates(peer))
			report_flow(peer, (size_t)(next - peer), count, scratch,
				    FM_APPEND(fm_report_flow, &report->flows));
	}
}

static void report_trace(const struct fm_thread *thread, struct fm_report *report)
{
	uint64_t start_at = thread->setup->signals->start_at;

	for (const struct fm_traced *op = thread->records.trace;
	     op && op < thread->records.trace + thread->records.traced; op++) {
		struct fm_row_traced *traced = FM_APPEND(fm_row_traced, &report->trace);

		traced->flow = op->flow;
		traced->part = op->part;
		traced->scheduled_ns = fm_since_start(op->scheduled, start_at);
		traced->posted_ns = fm_since_start(op->posted, start_at);
		traced->completed_ns = fm_since_start(op->completed, start_at);
	}
}

static void report_causes(const struct fm_thread *thread, json_t *errors)
{
	for (size_t i = 0; i < FM_MAX_CAUSES && thread->records.causes[i].count > 0; i++) {
		const char *cause = thread->records.causes[i].text;
		json_int_t before = json_integer_value(json_object_get(errors, cause));

		json_object_set_new(
			errors, cause,
			json_integer(before + (json_int_t)thread->records.causes[i].count));
	}
}

static void report_threads(const struct fm_thread *threads, size_t count,
			   struct fm_histogram *service, struct fm_report *report)
{
	report->errors = json_object();
	report->verified_bytes = 0;
	fm_histogram_clear(service);
	for (const struct fm_thread *thread = threads; thread < threads + count; thread++) {
		report_trace(thread, report);
		report_causes(thread, report->errors);
		report->verified_bytes += (int64_t)thread->records.verified_bytes;
		report->spoilt |= thread->records.spoilt;
		if (thread->records.service)
			fm_histogram_merge(service, thread->records.service);
	}
	report->service = fm_histogram_to_json(service);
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

static void report_applied(const struct fm_thread *thread, struct fm_row_applied *applied)
{
	const struct fm_shape *shape = &thread->shape;

	applied->depth = (int64_t)fm_shape_depth(shape);
	applied->inject = (int64_t)shape->inject_limit;
	applied->signal_every = shape->unsignalled ? (int64_t)shape->run : 1;
	applied->receives = (int64_t)fewest_credits(thread);
	applied->batch = (int64_t)shape->batch;
	applied->iov = (int64_t)shape->segments;
	fm_set_text(&applied->completion, fm_level_names[shape->level]);
	fm_set_text(&applied->endpoint_per,
		    fm_endpoint_scope_names[shape->sharing.per_thread ? FM_ENDPOINT_PER_THREAD
								      : FM_ENDPOINT_PER_FLOW]);
}

void fm_threads_report(const struct fm_thread *threads, size_t count, struct fm_report *report)
{
	const struct fm_shape *shape = &threads->shape;
	struct fm_histogram *scratch = fm_alloc(1, sizeof(*scratch));

	if (fm_shape_timed(shape))
		fm_set_text(&report->kind, fm_latency_kind_names[shape->kind]);
	for (size_t part = 0; shape->part_count > 1 && part < shape->part_count; part++)
		*FM_APPEND(fm_measured, &report->parts) =
			report_part(threads, count, part, scratch);
	report_flows(threads, count, scratch, report);
	report->rounds = fm_histogram_to_json(threads->records.round_times);
	if (shape->iterated.on)
		fm_iterations_report(threads, &report->exchange);
	report_applied(threads, &report->end.applied);
	report_threads(threads, count, scratch, report);
	free(scratch);
}
