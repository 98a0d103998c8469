/* The requests that ask a worker about its host, and not about a case. */
#include <stdlib.h>

#include "fabmark/checkup.h"
#include "fabmark/gpu_host.h"
#include "fabmark/route.h"
#include "fabmark/switches.h"
#include "worker/ports.h"
#include "worker/worker.h"

static void beat(void *line)
{
	fm_line_beat(line);
}

int fm_worker_load_topology(struct fm_worker *worker, struct fm_error *error)
{
	if (worker->topology)
		return 0;
	fm_line_excuse(worker->line, FM_LOADING_PATIENCE, "reading the machine's topology");

	int status = fm_topology_load(NULL, &worker->topology, error);

	fm_line_beat(worker->line);
	return status;
}

static json_t *interface_speeds(void)
{
	struct fm_interfaces list = fm_interfaces_list();
	json_t *speeds = json_object();

	for (size_t i = 0; i < list.count; i++)
		json_object_set_new(
			speeds, list.items[i].name,
			json_integer((json_int_t)fm_interface_speed(list.items[i].name)));
	free(list.items);
	return speeds;
}

static void add_switches(struct fm_survey_summary *summary)
{
	char *path = fm_switches_path_from_slurm(getenv("SLURM_TOPOLOGY_ADDR"),
						 getenv("SLURM_TOPOLOGY_ADDR_PATTERN"));

	fm_set_text(&summary->switches, path);
	free(path);
}

int fm_worker_survey(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	struct fm_survey_watch watch = {FM_SURVEY_PATIENCE, beat, worker->line};
	struct fm_offers offers = {0};
	struct fm_survey_summary summary;

	(void)request;
	if (fm_worker_load_topology(worker, error) ||
	    fm_survey_watched(worker->topology, &watch, &offers, error))
		return -1;

	json_t *list = json_array();

	for (size_t i = 0; i < offers.count; i++)
		json_array_append_new(list, fm_offer_to_json(&offers.items[i]));
	fm_survey_summarise(&offers, &summary);
	fm_survey_add_ports("", &offers, &summary);
	add_switches(&summary);

	json_t *reply = FM_MESSAGE(FM_MESSAGE_SURVEY, fm_survey_summary, &summary);

	json_object_update_new(reply, json_pack("{so so so}", "topology",
						fm_topology_describe(worker->topology), "offers",
						list, "speeds", interface_speeds()));
	fm_line_send(worker->line, reply);
	FM_CLEAR(fm_survey_summary, &summary);
	free(offers.items);
	return 0;
}

int fm_worker_routes(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	struct fm_routes_message asked;

	(void)error;
	FM_READ(fm_routes_message, &asked, request);

	struct fm_routes_message reply = {.routes = fm_routes_answer(asked.queries)};

	fm_worker_reply(worker, FM_MESSAGE(FM_MESSAGE_ROUTES, fm_routes_message, &reply));
	FM_CLEAR(fm_routes_message, &asked);
	FM_CLEAR(fm_routes_message, &reply);
	return 0;
}

int fm_worker_checkup(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	struct fm_checkup_request asked;
	struct fm_checkup_reply reply;

	FM_READ(fm_checkup_request, &asked, request);
	FM_INIT(fm_checkup_reply, &reply);

	int status = fm_checkup_answer(asked.survey, &reply, error);

	if (status == 0)
		fm_line_send(worker->line,
			     FM_MESSAGE(FM_MESSAGE_CHECKUP, fm_checkup_reply, &reply));
	FM_CLEAR(fm_checkup_request, &asked);
	FM_CLEAR(fm_checkup_reply, &reply);
	return status;
}

int fm_worker_gpus(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	/* libfabric may have started CUDA, which a child of this process could then not use. */
	if (worker->has_opened) {
		fm_line_hand_back(worker->line, request);
		return 0;
	}
	struct fm_pairing pairing;

	if (fm_worker_load_topology(worker, error))
		return -1;
	fm_topology_pair(worker->topology, NULL, &pairing);

	struct fm_gpu_host *host = fm_gpu_host_read(&pairing, beat, worker->line);

	fm_worker_reply(worker, fm_message_with(FM_MESSAGE_GPUS, fm_gpu_host_to_json(host)));
	fm_gpu_host_free(host);
	FM_CLEAR(fm_pairing, &pairing);
	return 0;
}

int fm_worker_facts(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	/* The time that the answer takes must not end up in a sample. */
	if (worker->stage == FM_WORKER_READY && worker->open->signals->start_at != 0)
		worker->open->halt = true;

	struct fm_facts_request asked;
	struct fm_facts_reply reply;

	(void)error;
	FM_READ(fm_facts_request, &asked, request);
	FM_INIT(fm_facts_reply, &reply);
	fm_host_resources_read(&reply.resources);
	if (*asked.listen && !worker->responder)
		worker->responder = fm_responder_open(asked.listen);
	if (worker->responder)
		reply.ports = fm_responder_ports(worker->responder);
	fm_worker_reply(worker, FM_MESSAGE(FM_MESSAGE_FACTS, fm_facts_reply, &reply));
	FM_CLEAR(fm_facts_request, &asked);
	FM_CLEAR(fm_facts_reply, &reply);
	return 0;
}

int fm_worker_probe(struct fm_worker *worker, const json_t *request, struct fm_error *error)
{
	struct fm_probe_request asked;
	struct fm_probe_result reach;

	(void)error;
	FM_READ(fm_probe_request, &asked, request);

	const struct fm_reach_spec spec = {
		.from = asked.from,
		.to = asked.to,
		.ports = asked.ports,
		.prefer_tcp = asked.prefer_tcp,
		.patience_ns = fm_or_zero(asked.patience_ns),
		.beat = beat,
		.beat_context = worker->line,
	};

	fm_reach_probe(&spec, &reach);
	fm_worker_reply(worker, FM_MESSAGE(FM_MESSAGE_PROBE, fm_probe_result, &reach));
	FM_CLEAR(fm_probe_request, &asked);
	FM_CLEAR(fm_probe_result, &reach);
	return 0;
}
