/* Collects the facts about failed jobs from both ends of each, and has them diagnosed. */
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "diagnosis/causes.h"
#include "fabmark/gpu_host.h"
#include "leader/failed_case.h"

static const enum fm_failed_medium media[] = {[FM_MEDIUM_RDMA] = FM_OVER_RDMA,
					      [FM_MEDIUM_MEMORY] = FM_OVER_MEMORY,
					      [FM_MEDIUM_IP] = FM_OVER_IP};

static enum fm_failed_stage stage_of(enum fm_repeat_phase phase)
{
	if (phase == FM_REPEAT_OPEN)
		return FM_DURING_OPEN;
	return phase == FM_REPEAT_CONNECT ? FM_DURING_CONNECT : FM_DURING_MEASURE;
}

static enum fm_ip_protocol protocol_of(int protocol)
{
	if (protocol == IPPROTO_TCP)
		return FM_IP_TCP;
	return protocol == IPPROTO_UDP ? FM_IP_UDP : FM_IP_NEITHER;
}

static uint64_t endpoints_of(const struct fm_entry *entry, uint32_t agent)
{
	uint64_t count = entry->flow_count ? 0 : entry->members.count - 1;

	for (const struct fm_flow *flow = entry->flows; flow < entry->flows + entry->flow_count;
	     flow++)
		count += flow->from == agent || flow->to == agent ? flow->endpoints : 0;
	return count;
}

static uint64_t bytes_in_flight(const struct fm_entry *entry, uint32_t agent)
{
	uint64_t largest = 0;

	for (size_t i = 0; i < entry->part_count; i++)
		largest = FM_MAX(largest, FM_MAX(entry->parts[i].size, entry->parts[i].reply_size));
	return largest * endpoints_of(entry, agent) *
	       (entry->settings.pattern == FM_PATTERN_PINGPONG ? 1 : entry->settings.depth);
}

static void add_end(const struct fm_session *session, const struct fm_failed_case *failed,
		    const struct fm_end *end)
{
	const struct fm_offer *offer = &end->offer;
	struct fm_failed_end *facts = FM_APPEND(fm_failed_end, &failed->job->diagnosis->ends);

	facts->agent = end->agent;
	fm_set_text(&facts->name, fm_session_name(session, end->agent));
	fm_set_text(&facts->control_address, fm_fleet_address(session->fleet, end->agent));
	fm_set_text(&facts->data_address, offer->address);
	fm_set_text(&facts->device, offer->device.name);
	fm_set_text(&facts->interface, fm_data_interface(offer));
	facts->endpoints = (int64_t)endpoints_of(failed->record->entry, end->agent);
	fm_failed_end_set_resources(facts, offer,
				    &fm_job_agent_facts(failed->job, end->agent)->resources);
}

/* The ends of the rail that failed are all that is looked at. */
static size_t rail_of(const struct fm_job *job)
{
	return (size_t)FM_MAX(job->failure.rail, 0);
}

static const struct fm_end *end_of(const struct fm_failed_case *failed, int64_t agent)
{
	const struct fm_end *end =
		agent < 0 ? NULL
			  : fm_record_end(failed->record, rail_of(failed->job), (uint32_t)agent);

	return end && end->agent == agent ? end : NULL;
}

/* An end that exchanges data with this one, for a failure that suspects none. */
static const struct fm_end *any_peer(const struct fm_failed_case *failed, const struct fm_end *end)
{
	const struct fm_record *record = failed->record;
	const struct fm_entry *entry = record->entry;

	for (const struct fm_flow *flow = entry->flows; flow < entry->flows + entry->flow_count;
	     flow++)
		if (flow->from == end->agent || flow->to == end->agent)
			return end_of(failed, flow->from == end->agent ? flow->to : flow->from);
	return record->end_count > 1 ? &record->ends[end == record->ends] : NULL;
}

/* The end that failed goes first, and its peer second. */
static void add_ends(const struct fm_session *session, struct fm_failed_case *failed)
{
	size_t count = fm_record_agent_count(failed->record);
	const struct fm_end *ends = &failed->record->ends[rail_of(failed->job) * count];
	const struct fm_end *first = end_of(failed, failed->job->failure.agent);
	const struct fm_end *second = end_of(failed, failed->job->failure.peer);

	first = first ? first : ends;
	second = second && second != first ? second : any_peer(failed, first);
	failed->pair[failed->pair_size++].end = first;
	if (second && second != first)
		failed->pair[failed->pair_size++].end = second;
	for (size_t i = 0; i < failed->pair_size; i++)
		add_end(session, failed, failed->pair[i].end);
	for (const struct fm_end *end = ends; end < ends + count; end++)
		if (end != first && end != second)
			add_end(session, failed, end);
	/* Only now, as appending moves the items. */
	for (size_t i = 0; i < failed->pair_size; i++) {
		struct fm_failed_side *side = &failed->pair[i];

		side->facts = &failed->job->diagnosis->ends.items[i];
		side->reachable = !fm_job_agent_facts(failed->job, side->end->agent)->silent &&
				  !fm_session_loss(session, side->end->agent);
		FM_INIT(fm_responder_ports, &side->ports);
	}
}

/* A probe takes any free port, so it says nothing of a range that was opened for the data. */
static bool has_port_range(const struct fm_session *session, const struct fm_failed_case *failed)
{
	for (size_t i = 0; i < failed->pair_size; i++) {
		const struct fm_survey_summary *survey =
			fm_session_summary(session, failed->pair[i].end->agent);
		const char *name = NULL;
		json_t *value = NULL;

		json_object_foreach(survey->variables, name, value)
			if (strstr(name, "_PORT_"))
				return true;
	}
	return false;
}

static void begin_diagnosis(const struct fm_session *session, struct fm_job *job,
			    struct fm_failed_case *failed)
{
	const struct fm_job_failure *failure = &job->failure;
	const struct fm_record *record =
		&job->records[job->failed_entry == SIZE_MAX ? failure->entry : job->failed_entry];
	struct fm_ports ports = fm_offer_ports(&record->ends->offer);
	struct fm_failure_facts *facts = FM_NEW(fm_failure_facts);

	*failed = (struct fm_failed_case){.job = job, .record = record};
	job->diagnosis = facts;
	facts->during = stage_of(failure->phase);
	facts->stalled = failure->stalled;
	facts->lost = failure->lost;
	facts->medium = media[record->ends->offer.medium];
	facts->protocol = protocol_of(ports.protocol);
	fm_set_text(&facts->ports, ports.advice);
	fm_set_text(&facts->provider_advice, failure->message.advice);
	facts->timeout_ns = (int64_t)record->entry->settings.timeout_ns;
	facts->moving_bytes_per_second = failure->message.moving;
	add_ends(session, failed);
	facts->paired = failed->pair_size == 2;
	facts->bytes_in_flight = (int64_t)bytes_in_flight(record->entry, failed->pair->end->agent);
	facts->port_range = has_port_range(session, failed);
}

/* A registration that fails says why itself, and staged data does not go from GPU to card. */
static void diagnose_gpus(const struct fm_failed_case *failed, struct fm_diagnosis *diagnosis)
{
	const struct fm_job *job = failed->job;
	const struct fm_record *record = failed->record;

	if (job->failure.phase == FM_REPEAT_OPEN || job->failure.lost ||
	    record->entry->settings.staged)
		return;
	for (size_t i = 0; i < failed->pair_size && !diagnosis->cause; i++) {
		const struct fm_path_end *end =
			&job->path_ends[record - job->records][failed->pair[i].end - record->ends];

		fm_diagnose_gpu_path(end->site, end->gpu, end->offer, diagnosis);
	}
}

static void finish_diagnosis(const struct fm_failed_case *failed)
{
	struct fm_job *job = failed->job;
	struct fm_diagnosis diagnosis = fm_diagnose(job->diagnosis, job->error.text);

	diagnose_gpus(failed, &diagnosis);
	fm_set_text(&job->diagnosis->cause, diagnosis.cause);
	if (diagnosis.text[0]) {
		job->cause = fm_format("%s", diagnosis.text);
		fm_error_advise(&job->error, "%s", job->cause);
	}
}

void fm_jobs_diagnose(struct fm_session *session, struct fm_job *const *jobs, size_t count)
{
	struct fm_failed_case *cases = fm_alloc(count, sizeof(*cases));

	for (size_t i = 0; i < count; i++)
		begin_diagnosis(session, jobs[i], &cases[i]);
	fm_failed_cases_probe(session, cases, count);
	for (size_t i = 0; i < count; i++)
		finish_diagnosis(&cases[i]);
	free(cases);
}
