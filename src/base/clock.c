#include "fabmark/clock.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "fabmark/sysfs.h"

enum { PAIRING_TRIES = 32, COST_READS = 256, COST_TRIES = 8 };

#define CALIBRATION_NS (5 * FM_MILLISECOND)

#if defined(__x86_64__)
#define COUNTER_NAME "tsc"
#elif defined(__aarch64__)
#define COUNTER_NAME "arch_sys_counter"
#else
#define COUNTER_NAME "none"
#endif

struct pairing {
	uint64_t ticks, ns;
};

uint64_t fm_monotonic(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * FM_SECOND + (uint64_t)now.tv_nsec;
}

void fm_sleep(uint64_t duration_ns)
{
	struct timespec left = {(time_t)(duration_ns / FM_SECOND), (long)(duration_ns % FM_SECOND)};

	while (nanosleep(&left, &left) < 0 && errno == EINTR)
		continue;
}

/* The kernel keeps time by the counter only if it is invariant and agrees between CPUs. */
static bool kernel_trusts_counter(void)
{
	struct fm_sysfs_line source =
		fm_sysfs_read("/sys/devices/system/clocksource/clocksource0/current_clocksource");

	return strcmp(source.text, COUNTER_NAME) == 0;
}

/* Reads both clocks at one instant: of several tries, the one that was least interrupted. */
static struct pairing pair_clocks(void)
{
	struct pairing best = {0};
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < PAIRING_TRIES; i++) {
		uint64_t before = fm_clock_ticks();
		uint64_t ns = fm_monotonic();
		uint64_t width = fm_clock_ticks() - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct pairing){before + width / 2, ns};
		}
	}
	return best;
}

static double measure_cost(const struct fm_clock *clock)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < COST_TRIES; i++) {
		uint64_t first = fm_clock_now(clock);
		volatile uint64_t last = first;

		for (int read = 0; read < COST_READS; read++)
			last = fm_clock_now(clock);
		least = FM_MIN(least, last - first);
	}
	return (double)least / COST_READS;
}

static void use_counter(struct fm_clock *clock)
{
	struct pairing first = pair_clocks();

	fm_sleep(CALIBRATION_NS);
	struct pairing last = pair_clocks();
	double tick_ns = (double)(last.ns - first.ns) / (double)(last.ticks - first.ticks);

	*clock = (struct fm_clock){
		.scale = (uint64_t)(tick_ns * 0x1p32),
		.source = COUNTER_NAME,
		.resolution_ns = FM_MAX(tick_ns, 1.0),
	};
	fm_clock_align(clock);
}

static void use_monotonic(struct fm_clock *clock)
{
	struct timespec step = {0};

	clock_getres(CLOCK_MONOTONIC, &step);
	*clock = (struct fm_clock){
		.read = fm_monotonic,
		.source = "monotonic",
		.resolution_ns = (double)step.tv_nsec,
	};
}

void fm_clock_init(struct fm_clock *clock)
{
	if (kernel_trusts_counter())
		use_counter(clock);
	else
		use_monotonic(clock);
	clock->cost_ns = measure_cost(clock);
}

int64_t fm_clock_align(struct fm_clock *clock)
{
	if (clock->read)
		return 0;

	struct pairing now = pair_clocks();
	uint64_t ahead = fm_clock_at(clock, now.ticks) - now.ns;

	clock->offset -= ahead;
	return (int64_t)ahead;
}
