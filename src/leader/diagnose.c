/* Collects the facts about failed jobs from both ends of each, and has them diagnosed. */
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "diagnosis/causes.h"
#include "fabmark/gpu_host.h"
#include "leader/job.h"
#include "topology/address.h"

#define FACTS_PATIENCE (2 * FM_SECOND)
/* For an answer to a probe, on top of a few of control's round trips. */
#define PROBE_PATIENCE (400 * FM_MILLISECOND)
/* However many cases fail, diagnosis takes no more than this and a quarter of the run. */
#define FREE_ALLOWANCE (10 * FM_SECOND)
/* A sweep or a scan fails on one path again and again. */
#define PROBE_LIFETIME (120 * FM_SECOND)

/* An agent of the entry that failed. */
struct side {
	const struct fm_end *end;
	struct fm_failed_end *facts;
	struct fm_responder_ports ports; /* Absent unless it listens. */
	bool reachable, asked;
};

struct failed_case {
	struct fm_job *job;
	const struct fm_record *record;
	struct side pair[2]; /* The end that failed, and the one that it failed with. */
	size_t pair_size;
	bool wants_probe;
	uint64_t patience_ns; /* The probe's. */
};

static const struct fm_field faulty_path_fields[] = {
	FM_FIELD(fm_faulty_path, key),
	FM_FIELD(fm_faulty_path, at_ns),
	FM_STRUCT(fm_faulty_path, probe, fm_probe_result),
};
FM_SCHEMA(fm_faulty_path, faulty_path_fields);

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
		largest = FM_MAX(largest, entry->parts[i].size);
	return largest * endpoints_of(entry, agent) *
	       (entry->settings.pattern == FM_PATTERN_PINGPONG ? 1 : entry->settings.depth);
}

static const char *interface_of(const struct fm_offer *offer)
{
	return offer->device.interface[0] ? offer->device.interface : offer->device.name;
}

/* Of all interfaces' MTUs, only the data's is kept. That of IPoIB says nothing of InfiniBand's. */
static void set_resources(struct fm_failed_end *facts, const struct fm_offer *offer,
			  const struct fm_host_resources *resources)
{
	const json_t *mtu =
		offer->subnet[0] ? NULL : json_object_get(resources->mtus, interface_of(offer));
	struct fm_host_resources kept = *resources;

	kept.mtus = NULL;
	FM_COPY(fm_host_resources, &facts->resources, &kept);
	facts->mtu = json_is_integer(mtu) ? json_integer_value(mtu) : FM_NO_COUNT;
}

static void add_end(const struct fm_session *session, const struct failed_case *failed,
		    const struct fm_end *end)
{
	const struct fm_offer *offer = &end->offer;
	struct fm_failed_end *facts = FM_APPEND(fm_failed_end, &failed->job->diagnosis->ends);

	facts->agent = end->agent;
	fm_set_text(&facts->name, fm_session_name(session, end->agent));
	fm_set_text(&facts->control_address, fm_fleet_address(session->fleet, end->agent));
	fm_set_text(&facts->data_address, offer->address);
	fm_set_text(&facts->device, offer->device.name);
	fm_set_text(&facts->interface, interface_of(offer));
	facts->endpoints = (int64_t)endpoints_of(failed->record->entry, end->agent);
	set_resources(facts, offer, &fm_job_agent_facts(failed->job, end->agent)->resources);
}

/* The ends of the rail that failed are all that is looked at. */
static size_t rail_of(const struct fm_job *job)
{
	return (size_t)FM_MAX(job->failure.rail, 0);
}

static const struct fm_end *end_of(const struct failed_case *failed, int64_t agent)
{
	const struct fm_end *end =
		agent < 0 ? NULL
			  : fm_record_end(failed->record, rail_of(failed->job), (uint32_t)agent);

	return end && end->agent == agent ? end : NULL;
}

/* An end that exchanges data with this one, for a failure that suspects none. */
static const struct fm_end *any_peer(const struct failed_case *failed, const struct fm_end *end)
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
static void add_ends(const struct fm_session *session, struct failed_case *failed)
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
		struct side *side = &failed->pair[i];

		side->facts = &failed->job->diagnosis->ends.items[i];
		side->reachable = !fm_job_agent_facts(failed->job, side->end->agent)->silent &&
				  !fm_session_loss(session, side->end->agent);
		FM_INIT(fm_responder_ports, &side->ports);
	}
}

static bool can_probe(const struct fm_session *session, const struct failed_case *failed)
{
	const struct side *a = &failed->pair[0], *b = &failed->pair[1];

	return failed->pair_size == 2 && failed->job->failure.phase != FM_REPEAT_OPEN &&
	       !failed->job->failure.lost && a->reachable && b->reachable &&
	       a->end->offer.address[0] && b->end->offer.address[0] &&
	       !fm_sites_share_host(fm_session_site(session, a->end->agent),
				    fm_session_site(session, b->end->agent));
}

/* A probe takes any free port, so it says nothing of a range that was opened for the data. */
static bool has_port_range(const struct fm_session *session, const struct failed_case *failed)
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

static struct fm_phrase path_key(const struct failed_case *failed, size_t end)
{
	const struct fm_end *from = failed->pair[end].end, *to = failed->pair[1 - end].end;

	return fm_phrase("%u %s %u %s %d", from->agent, from->offer.address, to->agent,
			 to->offer.address, (int)failed->job->diagnosis->protocol);
}

static struct fm_faulty_path *find_faulty_path(const struct fm_session *session, const char *key)
{
	FM_FOR(path, session->faulty_paths)
		if (strcmp(path->key, key) == 0)
			return path;
	return NULL;
}

/* A sound path is quickly probed again, and may have broken since. */
static void remember_probes(struct fm_session *session, const struct failed_case *failed)
{
	struct fm_diagnosis fault = {0};
	const struct fm_failure_facts *facts = failed->job->diagnosis;

	if (!fm_find_blockage(facts, &fault) && !fm_find_mtu_fault(facts, &fault))
		return;
	for (size_t end = 0; end < 2; end++) {
		struct fm_phrase key = path_key(failed, end);
		struct fm_faulty_path *path = find_faulty_path(session, key.text);

		if (!path)
			path = FM_APPEND(fm_faulty_path, &session->faulty_paths);
		FM_CLEAR(fm_faulty_path, path);
		fm_set_text(&path->key, key.text);
		path->at_ns = (int64_t)fm_monotonic();
		if (failed->pair[end].facts->probe)
			FM_COPY(fm_probe_result, &path->probe, failed->pair[end].facts->probe);
	}
}

static struct fm_probe_result *probe_of(const struct side *side)
{
	if (!side->facts->probe)
		side->facts->probe = FM_NEW(fm_probe_result);
	return side->facts->probe;
}

static bool recall_probes(const struct fm_session *session, const struct failed_case *failed)
{
	for (size_t end = 0; end < 2; end++) {
		const struct fm_faulty_path *kept =
			find_faulty_path(session, path_key(failed, end).text);

		if (!kept || fm_monotonic() - (uint64_t)kept->at_ns > PROBE_LIFETIME)
			return false;
		if (FM_PRESENT(fm_probe_result, &kept->probe))
			FM_COPY(fm_probe_result, probe_of(&failed->pair[end]), &kept->probe);
	}
	return true;
}

static void begin_diagnosis(const struct fm_session *session, struct fm_job *job,
			    struct failed_case *failed)
{
	const struct fm_job_failure *failure = &job->failure;
	const struct fm_record *record =
		&job->records[job->failed_entry == SIZE_MAX ? failure->entry : job->failed_entry];
	struct fm_ports ports = fm_offer_ports(&record->ends->offer);
	struct fm_failure_facts *facts = FM_NEW(fm_failure_facts);

	*failed = (struct failed_case){.job = job, .record = record};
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
	failed->wants_probe = can_probe(session, failed) && !recall_probes(session, failed);
}

/* An end's address as `from` would use it: a link-local one needs the interface to leave by. */
static struct fm_phrase address_for(const struct fm_end *from, const struct fm_end *end)
{
	struct fm_ip ip = fm_ip_parse(end->offer.address, 0);

	if (ip.family == AF_INET6 && fm_ip_is_link_local(&ip))
		return fm_phrase("%s%%%s", end->offer.address, interface_of(&from->offer));
	return fm_phrase("%s", end->offer.address);
}

/* One exchange with the two ends of every failed case. `ask` gives a request, or NULL for none. */
struct exchange {
	json_t *(*ask)(const struct failed_case *failed, size_t end);
	void (*take)(struct side *side, const json_t *reply);
};

static json_t *ask_facts(const struct failed_case *failed, size_t end)
{
	const struct side *side = &failed->pair[end];
	struct fm_phrase address = address_for(side->end, side->end);
	struct fm_facts_request request = {address.text};

	if (failed->wants_probe)
		return FM_MESSAGE(FM_MESSAGE_FACTS, fm_facts_request, &request);
	if (!FM_PRESENT(fm_host_resources, &side->facts->resources) && side->reachable)
		return fm_message_new(FM_MESSAGE_FACTS);
	return NULL;
}

/* A new worker has its predecessor's limits, but not its use of them. */
static void take_facts(struct side *side, const json_t *reply)
{
	struct fm_facts_reply facts;

	FM_READ(fm_facts_reply, &facts, reply);
	if (!FM_PRESENT(fm_host_resources, &side->facts->resources))
		set_resources(side->facts, &side->end->offer, &facts.resources);
	side->ports = facts.ports;
	FM_CLEAR(fm_facts_reply, &facts);
}

static bool both_listen(const struct failed_case *failed)
{
	return failed->pair_size == 2 && FM_PRESENT(fm_responder_ports, &failed->pair[0].ports) &&
	       FM_PRESENT(fm_responder_ports, &failed->pair[1].ports);
}

static json_t *ask_ping(const struct failed_case *failed, size_t end)
{
	(void)end;
	return both_listen(failed) ? fm_message_new(FM_MESSAGE_PING) : NULL;
}

static json_t *ask_probe(const struct failed_case *failed, size_t end)
{
	if (!both_listen(failed))
		return NULL;

	const struct side *own = &failed->pair[end], *far = &failed->pair[1 - end];
	struct fm_phrase from = address_for(own->end, own->end),
			 to = address_for(own->end, far->end);
	struct fm_probe_request request = {
		.from = from.text,
		.to = to.text,
		.ports = far->ports,
		.prefer_tcp = failed->job->diagnosis->protocol == FM_IP_TCP,
		.patience_ns = (int64_t)failed->patience_ns,
	};

	return FM_MESSAGE(FM_MESSAGE_PROBE, fm_probe_request, &request);
}

static void take_probe(struct side *side, const json_t *reply)
{
	if (reply)
		FM_DECODE(fm_probe_result, probe_of(side), reply);
}

static void exchange(struct fm_session *session, struct failed_case *cases, size_t count,
		     struct exchange how, uint64_t patience_ns)
{
	struct fm_request *requests = fm_alloc(2 * count, sizeof(*requests));
	struct side **asked = fm_alloc(2 * count, sizeof(struct side *));
	size_t total = 0;

	for (size_t i = 0; i < count && !fm_session_interrupted(session); i++) {
		for (size_t end = 0; end < cases[i].pair_size; end++) {
			struct side *side = &cases[i].pair[end];

			asked[total] = side;
			requests[total].agent = side->end->agent;
			requests[total].message = how.ask(&cases[i], end);
			total += requests[total].message != NULL;
		}
	}
	fm_session_request(session, requests, total, patience_ns);
	for (size_t i = 0; i < total; i++) {
		asked[i]->asked = true;
		if (how.take)
			how.take(asked[i], requests[i].reply);
		json_decref(requests[i].reply);
	}
	free(asked);
	free(requests);
}

static void ask_both_ends(struct fm_session *session, struct failed_case *cases, size_t count)
{
	uint64_t began_at = fm_monotonic();

	if (session->diagnosing_ns > FREE_ALLOWANCE + (began_at - session->display.began_at) / 4)
		return;
	exchange(session, cases, count, (struct exchange){ask_facts, take_facts}, FACTS_PATIENCE);

	uint64_t pinged_at = fm_monotonic();

	exchange(session, cases, count, (struct exchange){ask_ping, NULL}, FACTS_PATIENCE);

	uint64_t patience_ns = PROBE_PATIENCE + FM_MIN(4 * (fm_monotonic() - pinged_at), FM_SECOND);

	for (size_t i = 0; i < count; i++)
		cases[i].patience_ns = patience_ns;
	exchange(session, cases, count, (struct exchange){ask_probe, take_probe},
		 FM_REACH_WAITS * patience_ns + FACTS_PATIENCE);
	session->diagnosing_ns += fm_monotonic() - began_at;
}

/* A registration that fails says why itself, and staged data does not go from GPU to card. */
static void diagnose_gpus(const struct failed_case *failed, struct fm_diagnosis *diagnosis)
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

static void finish_diagnosis(struct fm_session *session, struct failed_case *failed)
{
	struct fm_job *job = failed->job;
	struct fm_diagnosis diagnosis = fm_diagnose(job->diagnosis, job->error.text);

	diagnose_gpus(failed, &diagnosis);
	fm_set_text(&job->diagnosis->cause, diagnosis.cause);
	if (failed->wants_probe && failed->pair->facts->probe)
		remember_probes(session, failed);
	if (diagnosis.text[0]) {
		job->cause = fm_format("%s", diagnosis.text);
		fm_error_advise(&job->error, "%s", job->cause);
	}
	for (struct side *side = failed->pair; side < failed->pair + failed->pair_size; side++) {
		/* That closes its responder. */
		if (side->asked)
			fm_fleet_reset(session->fleet, side->end->agent);
	}
}

void fm_jobs_diagnose(struct fm_session *session, struct fm_job *const *jobs, size_t count)
{
	struct failed_case *cases = fm_alloc(count, sizeof(*cases));

	for (size_t i = 0; i < count; i++)
		begin_diagnosis(session, jobs[i], &cases[i]);
	ask_both_ends(session, cases, count);
	for (size_t i = 0; i < count; i++)
		finish_diagnosis(session, &cases[i]);
	free(cases);
}
