#include "engine/thread.h"

#include <stdarg.h>
#include <stdio.h>

const char *fm_thread_name_of(const struct fm_thread *thread, const struct fm_peer *peer)
{
	return peer ? fm_task_peer_name(thread->setup, peer->plan->peer) : "a peer";
}

FM_PRINTF(4, 0)
static void fail(struct fm_thread *thread, const struct fm_peer *peer, bool stalled,
		 const char *format, va_list arguments)
{
	if (thread->phase == FM_PHASE_FAILED)
		return;
	vsnprintf(thread->failure.error.text, sizeof(thread->failure.error.text), format,
		  arguments);
	thread->failure.error.fault = FM_FAILED;
	thread->failure.peer = peer ? (int64_t)peer->plan->peer : FM_UNKNOWN;
	thread->failure.stalled = stalled;
	thread->phase = FM_PHASE_FAILED;
	thread->attention_at = 0;
}

void fm_thread_fail(struct fm_thread *thread, const struct fm_peer *peer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fail(thread, peer, false, format, arguments);
	va_end(arguments);
}

void fm_thread_fail_stalled(struct fm_thread *thread, const struct fm_peer *peer,
			    const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fail(thread, peer, true, format, arguments);
	va_end(arguments);
}

void fm_thread_reject(struct fm_thread *thread, const struct fm_peer *peer, const char *what)
{
	fm_thread_fail(thread, peer, "verification failed: a message from %s %s",
		       fm_thread_name_of(thread, peer), what);
	thread->records.spoilt = true;
}

void fm_thread_fail_silent(struct fm_thread *thread, const struct fm_peer *peer)
{
	fm_thread_fail_stalled(thread, peer, "%s",
			       fm_probe_failure(thread->setup, peer->plan->peer).error.text);
}

void fm_thread_refused(struct fm_thread *thread, struct fm_peer *peer, struct fm_tally *tally,
		       ssize_t result)
{
	peer->tx.refused = true;
	thread->busy = true;
	if (result == FM_AGAIN)
		tally->retries++;
	else
		fm_thread_fail(thread, peer, "posting to %s failed: %s",
			       fm_thread_name_of(thread, peer), fm_fabric_strerror(result));
}

void fm_thread_fail_corrupt(struct fm_thread *thread, const struct fm_peer *peer, size_t at,
			    size_t size)
{
	fm_thread_fail(thread, peer,
		       "verification failed: byte %zu of %zu from %s is wrong, so the data was "
		       "corrupted, stale or never written",
		       at, size, fm_thread_name_of(thread, peer));
	thread->records.spoilt = true;
}

bool fm_verify(struct fm_thread *thread, const struct fm_peer *peer, const char *payload,
	       size_t size, const struct fm_stamp *stamp)
{
	size_t good = thread->shape.memory->check(payload, size, stamp, peer->secret);

	if (good == size) {
		thread->records.verified_bytes += size;
		return true;
	}
	fm_thread_fail_corrupt(thread, peer, good, size);
	return false;
}

void fm_repost_refused(struct fm_thread *thread, struct fm_slot *slot, ssize_t result)
{
	if (result != FM_AGAIN) {
		fm_thread_fail(thread, slot->peer, "posting a receive for %s failed: %s",
			       fm_thread_name_of(thread, slot->peer), fm_fabric_strerror(result));
		return;
	}
	slot->next = thread->controls.unposted;
	thread->controls.unposted = slot;
}
