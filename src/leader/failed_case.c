/* Asks both ends of failed cases for their resources, and has them probe the path between them. */
#include "leader/failed_case.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "diagnosis/causes.h"
#include "topology/address.h"

#define FACTS_PATIENCE (2 * FM_SECOND)
/* For an answer to a probe, on top of a few of control's round trips. */
#define PROBE_PATIENCE (400 * FM_MILLISECOND)
/* However many cases fail, diagnosis takes no more than this and a quarter of the run. */
#define FREE_ALLOWANCE (10 * FM_SECOND)
/* A sweep or a scan fails on one path again and again. */
#define PROBE_LIFETIME (120 * FM_SECOND)

static const struct fm_field faulty_path_fields[] = {
	FM_FIELD(fm_faulty_path, key),
	FM_FIELD(fm_faulty_path, at_ns),
	FM_STRUCT(fm_faulty_path, probe, fm_probe_result),
};
FM_SCHEMA(fm_faulty_path, faulty_path_fields);

/* Of all interfaces' MTUs, only the data's is kept. That of IPoIB says nothing of InfiniBand's. */
void fm_failed_end_set_resources(struct fm_failed_end *facts, const struct fm_offer *offer,
				 const struct fm_host_resources *resources)
{
	const json_t *mtu = offer->subnet[0]
				    ? NULL
				    : json_object_get(resources->mtus, fm_data_interface(offer));
	struct fm_host_resources kept = *resources;

	kept.mtus = NULL;
	FM_COPY(fm_host_resources, &facts->resources, &kept);
	facts->mtu = json_is_integer(mtu) ? json_integer_value(mtu) : FM_NO_COUNT;
}

static bool can_probe(const struct fm_session *session, const struct fm_failed_case *failed)
{
	const struct fm_failed_side *a = &failed->pair[0], *b = &failed->pair[1];

	return failed->pair_size == 2 && failed->job->failure.phase != FM_REPEAT_OPEN &&
	       !failed->job->failure.lost && a->reachable && b->reachable &&
	       a->end->offer.address[0] && b->end->offer.address[0] &&
	       !fm_sites_share_host(fm_session_site(session, a->end->agent),
				    fm_session_site(session, b->end->agent));
}

static struct fm_phrase path_key(const struct fm_failed_case *failed, size_t end)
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
static void remember_probes(struct fm_session *session, const struct fm_failed_case *failed)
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

static struct fm_probe_result *probe_of(const struct fm_failed_side *side)
{
	if (!side->facts->probe)
		side->facts->probe = FM_NEW(fm_probe_result);
	return side->facts->probe;
}

static bool recall_probes(const struct fm_session *session, const struct fm_failed_case *failed)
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

/* An end's address as `from` would use it: a link-local one needs the interface to leave by. */
static struct fm_phrase address_for(const struct fm_end *from, const struct fm_end *end)
{
	struct fm_ip ip = fm_ip_parse(end->offer.address, 0);

	if (ip.family == AF_INET6 && fm_ip_is_link_local(&ip))
		return fm_phrase("%s%%%s", end->offer.address, fm_data_interface(&from->offer));
	return fm_phrase("%s", end->offer.address);
}

/* One exchange with the two ends of every failed case. `ask` gives a request, or NULL for none. */
struct exchange {
	json_t *(*ask)(const struct fm_failed_case *failed, size_t end);
	void (*take)(struct fm_failed_side *side, const json_t *reply);
};

static json_t *ask_facts(const struct fm_failed_case *failed, size_t end)
{
	const struct fm_failed_side *side = &failed->pair[end];
	struct fm_phrase address = address_for(side->end, side->end);
	struct fm_facts_request request = {address.text};

	if (failed->wants_probe)
		return FM_MESSAGE(FM_MESSAGE_FACTS, fm_facts_request, &request);
	if (!FM_PRESENT(fm_host_resources, &side->facts->resources) && side->reachable)
		return fm_message_new(FM_MESSAGE_FACTS);
	return NULL;
}

/* A new worker has its predecessor's limits, but not its use of them. */
static void take_facts(struct fm_failed_side *side, const json_t *reply)
{
	struct fm_facts_reply facts;

	FM_READ(fm_facts_reply, &facts, reply);
	if (!FM_PRESENT(fm_host_resources, &side->facts->resources))
		fm_failed_end_set_resources(side->facts, &side->end->offer, &facts.resources);
	side->ports = facts.ports;
	FM_CLEAR(fm_facts_reply, &facts);
}

static bool both_listen(const struct fm_failed_case *failed)
{
	return failed->pair_size == 2 && FM_PRESENT(fm_responder_ports, &failed->pair[0].ports) &&
	       FM_PRESENT(fm_responder_ports, &failed->pair[1].ports);
}

static json_t *ask_ping(const struct fm_failed_case *failed, size_t end)
{
	(void)end;
	return both_listen(failed) ? fm_message_new(FM_MESSAGE_PING) : NULL;
}

static json_t *ask_probe(const struct fm_failed_case *failed, size_t end)
{
	if (!both_listen(failed))
		return NULL;

	const struct fm_failed_side *own = &failed->pair[end], *far = &failed->pair[1 - end];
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

static void take_probe(struct fm_failed_side *side, const json_t *reply)
{
	if (reply)
		FM_DECODE(fm_probe_result, probe_of(side), reply);
}

static void exchange(struct fm_session *session, struct fm_failed_case *cases, size_t count,
		     struct exchange how, uint64_t patience_ns)
{
	struct fm_request *requests = fm_alloc(2 * count, sizeof(*requests));
	struct fm_failed_side **asked = fm_alloc(2 * count, sizeof(struct fm_failed_side *));
	size_t total = 0;

	for (size_t i = 0; i < count && !fm_session_interrupted(session); i++) {
		for (size_t end = 0; end < cases[i].pair_size; end++) {
			struct fm_failed_side *side = &cases[i].pair[end];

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

static void ask_both_ends(struct fm_session *session, struct fm_failed_case *cases, size_t count)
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

static void finish_probes(struct fm_session *session, const struct fm_failed_case *failed)
{
	if (failed->wants_probe && failed->pair->facts->probe)
		remember_probes(session, failed);
	for (const struct fm_failed_side *side = failed->pair;
	     side < failed->pair + failed->pair_size; side++) {
		/* That closes its responder. */
		if (side->asked)
			fm_fleet_reset(session->fleet, side->end->agent);
	}
}

void fm_failed_cases_probe(struct fm_session *session, struct fm_failed_case *cases, size_t count)
{
	for (struct fm_failed_case *failed = cases; failed < cases + count; failed++)
		failed->wants_probe = can_probe(session, failed) && !recall_probes(session, failed);
	ask_both_ends(session, cases, count);
	for (size_t i = 0; i < count; i++)
		finish_probes(session, &cases[i]);
}
