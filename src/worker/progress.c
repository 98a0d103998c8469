/*
 * Setting up a large case may take many timeouts. It goes on as long as some agent makes progress:
 * each tells the leader, which tells the others, since they may be waiting for that agent.
 */
#include "worker/case.h"

/* A quick set-up sends nothing, and progress just before a stall does not put off its end. */
static void record_progress(struct fm_case *open)
{
	open->progress_at = fm_monotonic();
	if (open->progress_at - open->told_progress_at < open->timeout_ns / 4)
		return;
	open->told_progress_at = open->progress_at;
	fm_line_send(open->line, fm_message_new(FM_MESSAGE_PROGRESS));
}

void fm_case_advance(struct fm_case *open)
{
	fm_line_beat(open->line);
	record_progress(open);
}

void fm_case_beat(void *argument)
{
	struct fm_case *open = argument;

	if (open->opening)
		fm_case_advance(open);
	else
		fm_line_beat(open->line);
}

void fm_case_watch_progress(struct fm_case *open)
{
	uint64_t progress = open->signals->progress;

	if (progress != open->progress_seen)
		record_progress(open);
	open->progress_seen = progress;
}

void fm_case_hear_progress(struct fm_case *open)
{
	/* It is not this worker's own, so it must not be told back. */
	open->progress_seen++;
	open->signals->progress++;
	open->progress_at = fm_monotonic();
}
