/* What a worker tells the leader of its measurements. */
#include <math.h>

#include "worker/case.h"
#include "worker/traffic.h"

/* The counter may differ from the monotonic clock by this fraction and the error of pairing. */
#define DRIFT_LIMIT 0.001
#define PAIRING_ERROR_NS 20000.0
/* The least share of its window for which a polling thread should have its CPU. */
#define UNDISTURBED 0.9

static void send_interval(struct fm_case *open, size_t index, const struct fm_interval *interval)
{
	struct fm_worker_task *task = &open->tasks[index];
	json_t *message = json_pack("{ss sI sI so so}", "type", "interval", "task",
				    (json_int_t)index, "index", (json_int_t)interval->index,
				    "tally", fm_tally_to_json(&interval->tally), "latency",
				    fm_histogram_to_json(&interval->latency));

	if (interval->kind != FM_LATENCY_NONE)
		json_object_set_new(message, "kind",
				    json_string(fm_latency_kind_names[interval->kind]));
	if (interval->begin != 0)
		json_object_set_new(
			message, "begin_ns",
			json_integer((json_int_t)(interval->begin - open->signals.start_at)));
	fm_line_send(open->line, message);
	fm_tally_merge(&task->tally, &interval->tally);
	fm_histogram_merge(&task->latency, &interval->latency);
}

void fm_case_send_intervals(struct fm_case *open)
{
	for (size_t t = 0; t < open->task_count; t++) {
		for (uint32_t i = 0; i < open->tasks[t].plan.threads; i++) {
			struct fm_meter *meter = &open->tasks[t].setup.meters[i];

			for (const struct fm_interval *interval;
			     (interval = fm_meter_peek(meter));) {
				send_interval(open, t, interval);
				fm_meter_release(meter);
			}
		}
	}
}

void fm_case_read_counters(struct fm_case *open)
{
	for (size_t t = 0; t < open->task_count; t++)
		open->tasks[t].counters = fm_traffic_read(open->tasks[t].watch);
}

static void check_clock(struct fm_case *open)
{
	double elapsed = (double)(fm_monotonic() - open->connected_at);
	double ahead = (double)fm_clock_align(open->clock);

	if (fabs(ahead) <= elapsed * DRIFT_LIMIT + PAIRING_ERROR_NS)
		return;
	for (size_t t = 0; t < open->task_count; t++)
		fm_notice(&open->tasks[t].notices, "clock-drift",
			  "the CPU's counter ran %+.2f%% off the monotonic clock, so times are "
			  "off by as much",
			  100 * ahead / elapsed);
}

static void notice_preemption(const struct fm_task_setup *setup)
{
	double least = 1;

	for (uint32_t i = 0; i < setup->task->threads; i++)
		least = fmin(least, fm_meter_running_share(&setup->meters[i]));
	if (least < UNDISTURBED && !setup->crowded && setup->task->settings.wait == FM_WAIT_POLL)
		fm_notice(
			setup->notices, "preempted",
			"a polling thread of %s ran for only %.0f%% of its window, so the figures "
			"show the scheduler too; stop other work on its CPU, or choose --cpus",
			fm_task_peer_name(setup, setup->task->agent), floor(100 * least));
}

static void notice_overruns(const struct fm_task_setup *setup)
{
	for (uint32_t i = 0; i < setup->task->threads; i++)
		if (setup->meters[i].overruns > 0)
			fm_notice(
				setup->notices, "intervals-merged",
				"some intervals could not be reported in time and count in a later "
				"one; the totals are right, and a longer --interval avoids it");
}

static json_t *notices_to_json(const struct fm_notices *notices)
{
	json_t *list = json_array();

	for (size_t i = 0; i < notices->count; i++)
		json_array_append_new(list, json_pack("{ss ss}", "code", notices->items[i].code,
						      "text", notices->items[i].text));
	return list;
}

static json_t *report_task(struct fm_case *open, struct fm_worker_task *task)
{
	const struct fm_clock *clock = open->clock;
	json_t *report =
		json_pack("{s{s{ss sf sf}}}", "end", "clock", "source", clock->source, "cost_ns",
			  clock->cost_ns, "resolution_ns", clock->resolution_ns);

	task->kind->report(task->state, report);
	notice_preemption(&task->setup);
	notice_overruns(&task->setup);
	fm_case_send_intervals(open);
	fm_meter_report(task->setup.meters, task->plan.threads, open->signals.start_at, report);
	json_object_set_new(report, "tally", fm_tally_to_json(&task->tally));
	json_object_set_new(report, "latency", fm_histogram_to_json(&task->latency));
	json_object_set_new(report, "notices", notices_to_json(&task->notices));
	json_object_set_new(report, "traffic", fm_traffic_since(task->watch, task->counters));
	return report;
}

json_t *fm_case_report(struct fm_case *open)
{
	json_t *tasks = json_array();

	check_clock(open);
	for (size_t t = 0; t < open->task_count; t++)
		json_array_append_new(tasks, report_task(open, &open->tasks[t]));
	return tasks;
}
