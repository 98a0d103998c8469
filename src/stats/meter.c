#include "fabmark/meter.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "fabmark/clock.h"

#define SHORTEST_TO_JUDGE (50 * FM_MILLISECOND)
/* To the kernel, a thread that is stopped or frozen sleeps too, but seldom and for long. */
#define LONGEST_OWN_SLEEP (2 * FM_MILLISECOND)

void fm_meter_init(struct fm_meter *meter, uint64_t interval_ns, bool whole_process)
{
	/* This also touches the pages, or the first sample in each would pay for a fault. */
	explicit_bzero(meter, sizeof(*meter));
	meter->next_edge = FM_NEVER;
	meter->interval_ns = interval_ns;
	meter->whole_process = whole_process;
	meter->latency = &meter->slots[0].latency;
}

/* The second figure of the scheduler's statistics; FM_NEVER if the kernel keeps none. */
static uint64_t read_queued_ns(void)
{
	char text[96] = "";
	int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return FM_NEVER;

	const char *second = read(file, text, sizeof(text) - 1) > 0 ? strchr(text, ' ') : NULL;

	close(file);
	return second ? strtoull(second, NULL, 10) : FM_NEVER;
}

void fm_meter_expect_start(struct fm_meter *meter)
{
	meter->queued_at_start_ns = read_queued_ns();
}

void fm_meter_start(struct fm_meter *meter, uint64_t origin)
{
	meter->origin = origin;
	meter->next_edge = origin + meter->interval_ns;
}

static struct fm_interval *current(struct fm_meter *meter)
{
	return &meter->slots[meter->written % FM_METER_SLOTS];
}

static void publish(struct fm_meter *meter, const struct fm_tally *so_far)
{
	struct fm_interval *interval = current(meter);

	interval->index = (meter->next_edge - meter->origin) / meter->interval_ns - 1;
	interval->begin = meter->begin;
	interval->kind = meter->kind;
	interval->tally = *so_far;
	fm_tally_subtract(&interval->tally, &meter->published);
	meter->published = *so_far;
	meter->written++;
}

void fm_meter_advance(struct fm_meter *meter, uint64_t now, const struct fm_tally *so_far)
{
	/* If the reader lags, this interval runs on into the next; no sample is ever lost. */
	if (meter->written + 1 - meter->read < FM_METER_SLOTS) {
		publish(meter, so_far);
		meter->latency = &current(meter)->latency;
	} else {
		meter->overruns++;
	}
	meter->next_edge = now + meter->interval_ns - (now - meter->origin) % meter->interval_ns;
}

void fm_meter_finish(struct fm_meter *meter, const struct fm_tally *total)
{
	if (meter->next_edge == FM_NEVER)
		return;
	publish(meter, total);
	meter->next_edge = FM_NEVER;
}

static struct fm_cpu_time read_usage(const struct fm_meter *meter, uint64_t now)
{
	struct rusage usage = {0};
	struct timespec own = {0};

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
	getrusage(RUSAGE_THREAD, &usage);

	uint64_t sleeps = (uint64_t)usage.ru_nvcsw;

	if (meter->whole_process)
		getrusage(RUSAGE_SELF, &usage);
	return (struct fm_cpu_time){
		.user_seconds =
			(double)usage.ru_utime.tv_sec + (double)usage.ru_utime.tv_usec / 1e6,
		.system_seconds =
			(double)usage.ru_stime.tv_sec + (double)usage.ru_stime.tv_usec / 1e6,
		.at_ns = now,
		.thread_ns = (uint64_t)own.tv_sec * FM_SECOND + (uint64_t)own.tv_nsec,
		.queued_ns = meter->sleeps ? read_queued_ns() : FM_NEVER,
		.sleeps = sleeps,
	};
}

void fm_meter_usage_begin(struct fm_meter *meter, uint64_t now)
{
	meter->usage_before = read_usage(meter, now);
}

void fm_meter_usage_end(struct fm_meter *meter, uint64_t now)
{
	meter->usage_after = read_usage(meter, now);
	/* Opening a file would show in a latency, so a thread that never slept is spared it. */
	if (!meter->sleeps && meter->usage_after.sleeps > meter->usage_before.sleeps)
		meter->usage_after.queued_ns = read_queued_ns();
}

const struct fm_interval *fm_meter_peek(struct fm_meter *meter)
{
	return meter->read == meter->written ? NULL : &meter->slots[meter->read % FM_METER_SLOTS];
}

void fm_meter_release(struct fm_meter *meter)
{
	struct fm_interval *interval = &meter->slots[meter->read % FM_METER_SLOTS];

	fm_tally_merge(&meter->total.tally, &interval->tally);
	fm_histogram_merge(&meter->total.latency, &interval->latency);
	fm_histogram_clear(&interval->latency);
	meter->read++;
}

static bool has_usage(const struct fm_meter *meter)
{
	return meter->usage_before.at_ns != 0 &&
	       meter->usage_after.at_ns > meter->usage_before.at_ns;
}

/*
 * A polling thread always wants its CPU, so this also counts throttled and stolen time. But it may
 * rest, or sleep inside the provider, and that explains time which it did not spend in the queue.
 */
static double polling_time_lost(const struct fm_meter *meter, double passed)
{
	const struct fm_cpu_time *before = &meter->usage_before, *after = &meter->usage_after;
	double lost = fmax(passed - (double)(after->thread_ns - before->thread_ns), 0);
	double slept = (double)(after->sleeps - before->sleeps) * LONGEST_OWN_SLEEP;

	if (slept == 0 || meter->queued_at_start_ns == FM_NEVER || after->queued_ns == FM_NEVER)
		return lost;
	return fmax(fmin(lost, (double)(after->queued_ns - meter->queued_at_start_ns)),
		    lost - slept);
}

static double preempted_share(const struct fm_meter *meter)
{
	const struct fm_cpu_time *before = &meter->usage_before, *after = &meter->usage_after;
	double passed = (double)(after->at_ns - before->at_ns);

	if (!meter->sleeps)
		return polling_time_lost(meter, passed) / passed;
	if (before->queued_ns == FM_NEVER || after->queued_ns == FM_NEVER)
		return NAN;
	return fmin((double)(after->queued_ns - before->queued_ns) / passed, 1);
}

double fm_meter_running_share(const struct fm_meter *meter)
{
	uint64_t passed = meter->usage_after.at_ns - meter->usage_before.at_ns;

	return has_usage(meter) && passed >= SHORTEST_TO_JUDGE ? 1 - preempted_share(meter) : 1;
}

static void add_usage(struct fm_cpu_time *used, const struct fm_cpu_time *before,
		      const struct fm_cpu_time *after)
{
	used->user_seconds += after->user_seconds - before->user_seconds;
	used->system_seconds += after->system_seconds - before->system_seconds;
	used->at_ns = FM_MAX(used->at_ns, after->at_ns - before->at_ns);
}

/* Threads' own times add up; readings of the whole process span from the first to the last. */
static void report_usage(const struct fm_meter *meters, size_t count, struct fm_row_end *end)
{
	const struct fm_cpu_time *first = NULL;
	const struct fm_cpu_time *last = NULL;
	struct fm_cpu_time used = {0};

	for (const struct fm_meter *meter = meters; meter < meters + count; meter++) {
		if (!has_usage(meter))
			continue;
		end->preempted_share = fmax(end->preempted_share, preempted_share(meter));
		if (!meter->whole_process)
			add_usage(&used, &meter->usage_before, &meter->usage_after);
		if (!first || meter->usage_before.at_ns < first->at_ns)
			first = &meter->usage_before;
		if (!last || meter->usage_after.at_ns > last->at_ns)
			last = &meter->usage_after;
	}
	if (first && meters->whole_process)
		add_usage(&used, first, last);
	if (used.at_ns == 0)
		return;
	end->user_seconds = used.user_seconds;
	end->system_seconds = used.system_seconds;
	end->cpu_seconds = (double)used.at_ns / 1e9;
}

void fm_meter_report(const struct fm_meter *meters, size_t count, uint64_t start_at,
		     struct fm_report *report)
{
	uint64_t begin = FM_NEVER;
	uint64_t end = 0;

	for (const struct fm_meter *meter = meters; meter < meters + count; meter++) {
		if (meter->begin == 0 || meter->end <= meter->begin)
			continue;
		begin = FM_MIN(begin, meter->begin);
		end = FM_MAX(end, meter->end);
	}
	if (end != 0) {
		report->begin_ns = fm_since_start(begin, start_at);
		report->end_ns = fm_since_start(end, start_at);
	}
	report_usage(meters, count, &report->end);
}
