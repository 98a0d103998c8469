/* Collects the facts about failed jobs from both ends of each, and has them diagnosed. */
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "diagnosis/causes.h"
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
	struct fm_agent_facts told;
	json_t *facts; /* Its item of the diagnosis's ends[]. */
	json_t *ports; /* Its responder's, if it has one. */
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

static const char *const medium_names[] = {
	[FM_MEDIUM_RDMA] = "rdma", [FM_MEDIUM_MEMORY] = "memory", [FM_MEDIUM_IP] = "ip"};

static const char *stage_name(enum fm_repeat_phase phase)
{
	return phase == FM_REPEAT_OPEN	    ? "open"
	       : phase <= FM_REPEAT_CONNECT ? "connect"
					    : "measure";
}

static const char *protocol_name(int protocol)
{
	return protocol == IPPROTO_TCP ? "tcp" : protocol == IPPROTO_UDP ? "udp" : NULL;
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
static void set_resources(json_t *facts, const struct fm_offer *offer, const json_t *resources)
{
	json_t *own = json_is_object(resources) ? json_deep_copy(resources) : json_null();
	const json_t *mtus = offer->subnet[0] ? NULL : fm_at(resources, "mtus");

	json_object_del(own, "mtus");
	json_object_set_new(facts, "mtu", fm_json_member(mtus, interface_of(offer)));
	json_object_set_new(facts, "resources", own);
}

static struct side add_end(const struct fm_session *session, const struct failed_case *failed,
			   const struct fm_end *end)
{
	const struct fm_offer *offer = &end->offer;
	struct side side = {
		.end = end,
		.told = *fm_job_agent_facts(failed->job, end->agent),
		.facts = json_pack(
			"{si so so so so so sI sn}", "agent", (int)end->agent, "name",
			fm_json_text(fm_session_name(session, end->agent)), "control_address",
			fm_json_text(fm_fleet_address(session->fleet, end->agent)), "data_address",
			fm_json_text(offer->address), "device", fm_json_text(offer->device.name),
			"interface", fm_json_text(interface_of(offer)), "endpoints",
			(json_int_t)endpoints_of(failed->record->entry, end->agent), "probe"),
	};

	side.reachable = !side.told.silent && !fm_session_loss(session, end->agent);
	set_resources(side.facts, offer, side.told.resources);
	json_array_append_new(json_object_get(failed->job->diagnosis, "ends"), side.facts);
	return side;
}

static const struct fm_end *end_of(const struct fm_record *record, int64_t agent)
{
	const struct fm_end *end = agent < 0 ? NULL : fm_record_end(record, (uint32_t)agent);

	return end && end->agent == agent ? end : NULL;
}

/* An end that exchanges data with this one, for a failure that suspects none. */
static const struct fm_end *any_peer(const struct fm_record *record, const struct fm_end *end)
{
	const struct fm_entry *entry = record->entry;

	for (const struct fm_flow *flow = entry->flows; flow < entry->flows + entry->flow_count;
	     flow++)
		if (flow->from == end->agent || flow->to == end->agent)
			return end_of(record, flow->from == end->agent ? flow->to : flow->from);
	return record->end_count > 1 ? &record->ends[end == record->ends] : NULL;
}

/* The end that failed goes first, and its peer second. */
static void add_ends(const struct fm_session *session, struct failed_case *failed)
{
	const struct fm_record *record = failed->record;
	const struct fm_end *first = end_of(record, failed->job->failure.agent);
	const struct fm_end *second = end_of(record, failed->job->failure.peer);

	first = first ? first : record->ends;
	second = second && second != first ? second : any_peer(record, first);
	failed->pair[failed->pair_size++] = add_end(session, failed, first);
	if (second && second != first)
		failed->pair[failed->pair_size++] = add_end(session, failed, second);
	for (const struct fm_end *end = record->ends; end < record->ends + record->end_count; end++)
		if (end != first && end != second)
			add_end(session, failed, end);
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

	return fm_phrase("%u %s %u %s %s", from->agent, from->offer.address, to->agent,
			 to->offer.address, fm_text_at(failed->job->diagnosis, "protocol"));
}

/* A sound path is quickly probed again, and may have broken since. */
static void remember_probes(struct fm_session *session, const struct failed_case *failed)
{
	struct fm_diagnosis fault = {0};
	const json_t *facts = failed->job->diagnosis;

	if (!fm_find_blockage(facts, &fault) && !fm_find_mtu_fault(facts, &fault))
		return;
	for (size_t end = 0; end < 2; end++)
		json_object_set_new(session->faulty_paths, path_key(failed, end).text,
				    json_pack("{sI so}", "at_ns", (json_int_t)fm_monotonic(),
					      "probe",
					      fm_json_member(failed->pair[end].facts, "probe")));
}

static bool recall_probes(const struct fm_session *session, const struct failed_case *failed)
{
	for (size_t end = 0; end < 2; end++) {
		const json_t *kept =
			json_object_get(session->faulty_paths, path_key(failed, end).text);

		if (!kept || fm_monotonic() - fm_json_unsigned(kept, "at_ns") > PROBE_LIFETIME)
			return false;
		json_object_set_new(failed->pair[end].facts, "probe",
				    fm_json_member(kept, "probe"));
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

	*failed = (struct failed_case){.job = job, .record = record};
	job->diagnosis = json_pack(
		"{sn ss sb sb ss ss? ss? so sI so s[]}", "cause", "during",
		stage_name(failure->phase), "stalled", failure->stalled, "lost", failure->lost,
		"medium", medium_names[record->ends->offer.medium], "protocol",
		protocol_name(ports.protocol), "ports", ports.advice, "provider_advice",
		fm_json_text(fm_text_at(failure->message, "advice")), "timeout_ns",
		(json_int_t)record->entry->settings.timeout_ns, "moving_bytes_per_second",
		fm_json_number(fm_number_at(failure->message, "moving")), "ends");
	add_ends(session, failed);
	json_object_set_new(job->diagnosis, "paired", json_boolean(failed->pair_size == 2));
	json_object_set_new(
		job->diagnosis, "bytes_in_flight",
		fm_json_count(bytes_in_flight(record->entry, failed->pair->end->agent)));
	json_object_set_new(job->diagnosis, "port_range",
			    json_boolean(has_port_range(session, failed)));
	failed->wants_probe = can_probe(session, failed) && !recall_probes(session, failed);
}

/* An end's address as `from` would use it: a link-local one needs the interface to leave by. */
static json_t *address_for(const struct fm_end *from, const struct fm_end *end)
{
	struct fm_ip ip = fm_ip_parse(end->offer.address, 0);

	if (ip.family == AF_INET6 && fm_ip_is_link_local(&ip))
		return json_sprintf("%s%%%s", end->offer.address, interface_of(&from->offer));
	return fm_json_text(end->offer.address);
}

/* One exchange with the two ends of every failed case. `ask` gives a request, or NULL for none. */
struct exchange {
	json_t *(*ask)(const struct failed_case *failed, size_t end);
	void (*take)(struct side *side, const json_t *reply);
};

static json_t *ask_facts(const struct failed_case *failed, size_t end)
{
	const struct side *side = &failed->pair[end];

	if (failed->wants_probe)
		return json_pack("{ss so}", "type", "facts", "listen",
				 address_for(side->end, side->end));
	if (!side->told.resources && side->reachable)
		return json_pack("{ss}", "type", "facts");
	return NULL;
}

/* A new worker has its predecessor's limits, but not its use of them. */
static void take_facts(struct side *side, const json_t *reply)
{
	if (!side->told.resources)
		set_resources(side->facts, &side->end->offer, fm_at(reply, "resources"));
	side->ports = json_incref(json_object_get(reply, "ports"));
}

static bool both_listen(const struct failed_case *failed)
{
	return json_is_object(failed->pair[0].ports) && json_is_object(failed->pair[1].ports);
}

static json_t *ask_ping(const struct failed_case *failed, size_t end)
{
	(void)end;
	return both_listen(failed) ? json_pack("{ss}", "type", "ping") : NULL;
}

static json_t *ask_probe(const struct failed_case *failed, size_t end)
{
	const struct side *from = &failed->pair[end], *to = &failed->pair[1 - end];

	if (!both_listen(failed))
		return NULL;
	return json_pack("{ss so so sO sb sI}", "type", "probe", "from",
			 address_for(from->end, from->end), "to", address_for(from->end, to->end),
			 "ports", to->ports, "prefer_tcp",
			 fm_text_is(failed->job->diagnosis, "protocol", "tcp"), "patience_ns",
			 (json_int_t)failed->patience_ns);
}

static void take_probe(struct side *side, const json_t *reply)
{
	json_object_set_new(side->facts, "probe", fm_json_member(reply, "probe"));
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

static void finish_diagnosis(struct fm_session *session, struct failed_case *failed)
{
	struct fm_job *job = failed->job;
	struct fm_diagnosis diagnosis = fm_diagnose(job->diagnosis, job->error.text);

	json_object_set_new(job->diagnosis, "cause", fm_json_text(diagnosis.cause));
	if (failed->wants_probe && fm_at(failed->pair->facts, "probe"))
		remember_probes(session, failed);
	if (diagnosis.text[0]) {
		job->cause = fm_format("%s", diagnosis.text);
		fm_error_advise(&job->error, "%s", job->cause);
	}
	for (struct side *side = failed->pair; side < failed->pair + failed->pair_size; side++) {
		/* That closes its responder. */
		if (side->asked)
			fm_fleet_reset(session->fleet, side->end->agent);
		json_decref(side->ports);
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
