#include "sst/guard.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "fabmark/clock.h"

enum { TICKS = 8 };

/* A signal handler has no other way to find the call that it interrupted. */
static _Thread_local struct {
	sigjmp_buf way_out;
	volatile sig_atomic_t ticks_left; /* 0 outside a call. */
} call;

static void tick(int signal_number)
{
	(void)signal_number;
	if (call.ticks_left > 0 && --call.ticks_left == 0)
		siglongjmp(call.way_out, 1);
}

static void unblock_ticks(void)
{
	sigset_t ours;

	sigemptyset(&ours);
	sigaddset(&ours, SIGRTMIN);
	pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
}

/* Saving the mask would cost a system call in every guarded call, so it is put right here. */
static ssize_t wedged(void)
{
	unblock_ticks();
	return FM_WEDGED;
}

int fm_guard_arm(struct fm_guard *guard, uint64_t limit_ns, struct fm_error *error)
{
	struct sigaction action = {.sa_handler = tick, .sa_flags = SA_RESTART};
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
	uint64_t tick_ns = FM_MAX(limit_ns / TICKS, FM_MILLISECOND);
	struct timespec period = {(time_t)(tick_ns / FM_SECOND), (long)(tick_ns % FM_SECOND)};

	event._sigev_un._tid = gettid();
	unblock_ticks();
	guard->armed = sigaction(SIGRTMIN, &action, NULL) == 0 &&
		       timer_create(CLOCK_MONOTONIC, &event, &guard->timer) == 0;
	if (!guard->armed ||
	    timer_settime(guard->timer, 0, &(struct itimerspec){period, period}, NULL) != 0)
		return fm_fail(error, FM_FAILED, "cannot start a timer: %s; check `ulimit -i`",
			       strerror(errno));
	return 0;
}

void fm_guard_disarm(struct fm_guard *guard)
{
	if (guard->armed)
		timer_delete(guard->timer);
	guard->armed = false;
}

ssize_t fm_guarded_post(const struct fm_transfer *transfer, void *buffer, void *context)
{
	if (sigsetjmp(call.way_out, 0))
		return wedged();
	call.ticks_left = TICKS;

	ssize_t result = fm_post(transfer, buffer, context);

	call.ticks_left = 0;
	return result;
}

ssize_t fm_guarded_poll(const struct fm_cq_reader *reader, struct fm_completion *completions,
			size_t count)
{
	if (sigsetjmp(call.way_out, 0))
		return wedged();
	call.ticks_left = TICKS;

	ssize_t result = fm_cq_poll(reader, completions, count);

	call.ticks_left = 0;
	return result;
}
