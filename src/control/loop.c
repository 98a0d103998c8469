#include "control/loop.h"

#include <errno.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "fabmark/limit.h"

/* timeout(1) signals its child and then its group. That is one interrupt, and not a second. */
#define ECHO_NS (250 * FM_MILLISECOND)

/* For signals, epoll, timers and libevent's pipe. Without the pipe, libevent would exit. */
enum { DESCRIPTORS = 5 };

static void record_interrupt(struct fm_loop *loop, int number)
{
	uint64_t now = fm_monotonic();

	if (number == loop->last_signal && now < loop->last_signal_at + ECHO_NS)
		return;
	loop->interrupt = loop->last_signal = number;
	loop->last_signal_at = now;
	loop->interrupts++;
}

void fm_loop_check_signals(struct fm_loop *loop)
{
	struct signalfd_siginfo signal;

	while (read(loop->signals, &signal, sizeof(signal)) == sizeof(signal)) {
		if ((int)signal.ssi_signo == FM_SIGNAL_DISMISS)
			loop->dismissed = true;
		else if (signal.ssi_signo != SIGCHLD)
			record_interrupt(loop, (int)signal.ssi_signo);
	}
}

static void on_event(evutil_socket_t descriptor, short what, void *loop)
{
	(void)descriptor;
	if (what & EV_READ)
		fm_loop_check_signals(loop);
}

static sigset_t wanted_signals(void)
{
	struct sigaction on_hangup;
	sigset_t wanted;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGINT);
	sigaddset(&wanted, SIGTERM);
	sigaddset(&wanted, SIGCHLD);
	sigaddset(&wanted, FM_SIGNAL_DISMISS);
	/* Under nohup it stays ignored. */
	sigaction(SIGHUP, NULL, &on_hangup);
	if (on_hangup.sa_handler != SIG_IGN)
		sigaddset(&wanted, SIGHUP);
	return wanted;
}

static struct event_base *new_base(void)
{
	struct event_config *config = event_config_new();

	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER |
					      EVENT_BASE_FLAG_NO_CACHE_TIME |
					      EVENT_BASE_FLAG_IGNORE_ENV);

	struct event_base *base = event_base_new_with_config(config);

	event_config_free(config);
	return base;
}

int fm_loop_open(struct fm_loop *loop, struct fm_error *error)
{
	sigset_t wanted = wanted_signals();

	if (fm_limit_check_descriptors(DESCRIPTORS, "make an event loop", error) < 0)
		return -1;
	*loop = (struct fm_loop){.signals = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK)};
	if (loop->signals < 0)
		return fm_fail(error, FM_FAILED, "cannot watch for signals: %s", strerror(errno));
	loop->base = new_base();
	if (!loop->base) {
		close(loop->signals);
		return fm_fail(error, FM_FAILED, "libevent cannot make an event loop");
	}
	pthread_sigmask(SIG_BLOCK, &wanted, &loop->mask_before);
	sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &loop->on_pipe_before);
	/* If it came to us ignored, children would leave no status to wait for. */
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
	loop->alarm = evtimer_new(loop->base, on_event, loop);
	loop->signal_event =
		event_new(loop->base, loop->signals, EV_READ | EV_PERSIST, on_event, loop);
	event_add(loop->signal_event, NULL);
	return 0;
}

void fm_loop_close(struct fm_loop *loop)
{
	fm_loop_check_signals(loop);
	event_free(loop->alarm);
	event_free(loop->signal_event);
	event_base_free(loop->base);
	close(loop->signals);
	sigaction(SIGPIPE, &loop->on_pipe_before, NULL);
	if (!loop->last_signal)
		pthread_sigmask(SIG_SETMASK, &loop->mask_before, NULL);
}

void fm_timer_set(struct event *timer, uint64_t deadline)
{
	if (deadline == FM_NEVER) {
		event_del(timer);
		return;
	}

	uint64_t now = fm_monotonic();
	uint64_t us = deadline > now ? (deadline - now) / FM_MICROSECOND + 1 : 0;

	event_add(timer, &(struct timeval){(time_t)(us / 1000000), (suseconds_t)(us % 1000000)});
}

void fm_loop_turn(struct fm_loop *loop, uint64_t deadline)
{
	fm_timer_set(loop->alarm, deadline);
	event_base_loop(loop->base, EVLOOP_ONCE);
}

void fm_event_close(struct event **event)
{
	if (!*event)
		return;

	int descriptor = event_get_fd(*event);

	event_free(*event);
	close(descriptor);
	*event = NULL;
}
