/* Time, in nanoseconds. Readings of different hosts are never comparable. */
#ifndef FABMARK_CLOCK_H
#define FABMARK_CLOCK_H

#include <stdint.h>

#include "fabmark/base.h"

#define FM_MICROSECOND UINT64_C(1000)
#define FM_MILLISECOND UINT64_C(1000000)
#define FM_SECOND UINT64_C(1000000000)
#define FM_NEVER UINT64_MAX

/* CLOCK_MONOTONIC, for deadlines. */
uint64_t fm_monotonic(void);
void fm_sleep(uint64_t duration_ns);

/* The measuring clock. It starts out equal to fm_monotonic(). */
struct fm_clock {
	uint64_t (*read)(void); /* NULL for the CPU's counter; tests put virtual time here. */
	uint64_t scale;		/* Nanoseconds per tick, times 2^32. */
	uint64_t offset;
	const char *source;
	double cost_ns, resolution_ns;
};

/* Takes the CPU's invariant counter where the kernel trusts it. Needs about 5 ms. */
void fm_clock_init(struct fm_clock *clock);

/* Sets the clock to fm_monotonic() again and returns how far ahead of it it had run. */
int64_t fm_clock_align(struct fm_clock *clock);

static inline uint64_t fm_clock_ticks(void)
{
#if defined(__x86_64__)
	/* Without the fence, the counter may be read before the arrival that it times. */
	__builtin_ia32_lfence();
	return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	uint64_t ticks;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#else
	return fm_monotonic();
#endif
}

/* Only for a clock that uses the CPU's counter. */
static inline uint64_t fm_clock_at(const struct fm_clock *clock, uint64_t ticks)
{
	return (uint64_t)(__extension__(unsigned __int128) ticks * clock->scale >> 32) +
	       clock->offset;
}

static inline uint64_t fm_clock_now(const struct fm_clock *clock)
{
	return FM_UNLIKELY(clock->read) ? clock->read() : fm_clock_at(clock, fm_clock_ticks());
}

#endif
