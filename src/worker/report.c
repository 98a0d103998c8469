/* What a worker tells the leader of its measurements. */
#include <math.h>

#include "worker/case.h"

/* The counter may differ from the monotonic clock by this fraction and the error of pairing. */
#define DRIFT_LIMIT 0.001
#define PAIRING_ERROR_NS 20000.0
/* The least share of its window for which a polling thread should have its CPU. */
#define UNDISTURBED 0.9

static void send_message(void *line, json_t *message)
{
	fm_line_send(line, message);
}

void fm_case_read_counters(struct fm_case *open)
{
	uint64_t deadline = fm_case_counter_deadline(open);

	for (size_t t = 0; t < open->task_count; t++)
		open->tasks[t].counters = fm_counter_reader_read(open->counter_reader,
								 open->tasks[t].watch, deadline);
}

static json_t *report_counters(struct fm_case *open, const struct fm_worker_task *task,
			       uint64_t halted_at, uint64_t deadline)
{
	struct fm_counters change = fm_counter_reader_since(open->counter_reader, task->watch,
							    &task->counters, halted_at, deadline);
	json_t *json = fm_counters_to_json(&change);

	fm_counters_free(&change);
	return json;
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

static void report_task(struct fm_case *open, struct fm_worker_task *task, struct fm_report *report)
{
	fm_set_text(&report->end.clock.source, open->clock->source);
	report->end.clock.cost_ns = open->clock->cost_ns;
	report->end.clock.resolution_ns = open->clock->resolution_ns;
	task->kind->report(task->state, report);
	notice_preemption(&task->setup);
	notice_overruns(&task->setup);
	fm_segment_send_intervals(&open->segment, send_message, open->line);
	for (uint32_t i = 0; i < task->plan.threads; i++) {
		fm_tally_merge(&task->tally, &task->setup.meters[i].total.tally);
		fm_histogram_merge(&task->latency, &task->setup.meters[i].total.latency);
	}
	fm_meter_report(task->setup.meters, task->plan.threads, open->signals->start_at, report);
	report->measured = (struct fm_measured){fm_tally_to_json(&task->tally),
						fm_histogram_to_json(&task->latency)};
	for (size_t i = 0; i < task->notices.count; i++)
		fm_row_notices_add(&report->notices, task->notices.items[i].code, "%s",
				   task->notices.items[i].text);
}

json_t *fm_case_report(struct fm_case *open)
{
	struct fm_report_message reports = {0};
	uint64_t halted_at = fm_monotonic(), deadline = fm_case_counter_deadline(open);

	check_clock(open);
	for (size_t t = 0; t < open->task_count; t++) {
		struct fm_report *report = FM_APPEND(fm_report, &reports.tasks);

		report_task(open, &open->tasks[t], report);
		report->counters = report_counters(open, &open->tasks[t], halted_at, deadline);
	}

	json_t *message = FM_MESSAGE(FM_MESSAGE_REPORT, fm_report_message, &reports);

	FM_CLEAR(fm_report_message, &reports);
	return message;
}
