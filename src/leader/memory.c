/* Keeps a case from asking a machine for more memory than it has, which would end in an OOM kill.
 */
#include "leader/job.h"

/* Agents on one machine add up. One that did not say what is available is held to nothing. */
static int add_task(const struct fm_session *session, uint32_t agent, const struct fm_task *task,
		    json_t *needs, struct fm_error *error)
{
	const json_t *topology = fm_at(fm_session_survey(session, agent), "topology");
	const char *machine = fm_text_at(topology, "machine");
	uint64_t available = fm_json_unsigned(topology, "available_bytes");
	uint64_t needed = fm_json_unsigned(needs, machine) + fm_task_memory(task);

	json_object_set_new(needs, machine, fm_json_count(needed));
	if (available == 0 || needed <= available)
		return 0;
	return fm_fail(
		error, FM_UNSUPPORTED,
		"the buffers on the machine of %s need at least %s, and it has %s available; "
		"lower size, depth, endpoints or working-set",
		fm_session_name(session, agent), fm_show_memory(needed).text,
		fm_show_memory(available).text);
}

int fm_job_check_memory(const struct fm_session *session, const struct fm_job *job,
			const struct fm_place_request *requests, struct fm_task *const *tasks,
			struct fm_error *error)
{
	json_t *needs = json_object();
	int status = 0;

	for (size_t i = 0; i < job->point.entry_count; i++) {
		/* Huge pages are set aside, and the kernel refuses when they run out. */
		if (requests[i].settings->huge_pages)
			continue;
		for (size_t placement = 0; status == 0 && placement < requests[i].agent_count;
		     placement++) {
			uint32_t agent = requests[i].placements[placement].agent;

			status = add_task(session, agent, &tasks[i][agent], needs, error);
		}
	}
	json_decref(needs);
	return status;
}
