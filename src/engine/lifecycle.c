#include "engine/lifecycle.h"

uint64_t fm_probe_deadline(struct fm_probe_wait *wait, const struct fm_task_setup *setup,
			   uint32_t unprobed, uint64_t now)
{
	if (unprobed < wait->unprobed)
		setup->signals->progress++;
	wait->unprobed = unprobed;

	uint64_t progress = setup->signals->progress;

	if (wait->ends == 0 || progress != wait->seen_progress)
		wait->ends = now + setup->task->settings.timeout_ns / 10 * 9;
	wait->seen_progress = progress;
	return wait->ends;
}

struct fm_failure fm_probe_failure(const struct fm_task_setup *setup, uint32_t agent)
{
	struct fm_failure failure = {.peer = agent, .stalled = true};

	fm_error_set(&failure.error, FM_FAILED, "no data from %s to %s, though control works",
		     fm_task_peer_name(setup, agent), fm_task_peer_name(setup, setup->task->agent));
	return failure;
}

uint64_t fm_window_quota(const struct fm_settings *settings)
{
	uint64_t quota = settings->iterations ? settings->iterations : UINT64_MAX;

	return settings->max_ops ? FM_MIN(quota, settings->max_ops) : quota;
}

uint64_t fm_window_end(const struct fm_settings *settings, uint64_t begin)
{
	return settings->iterations || !settings->duration_ns ? FM_NEVER
							      : begin + settings->duration_ns;
}
