/* A worker's state between the leader's requests. */
#ifndef FABMARK_WORKER_WORKER_H
#define FABMARK_WORKER_WORKER_H

#include "fabmark/diagnosis.h"
#include "worker/case.h"

/* In the order that a case goes through them. */
enum fm_worker_stage {
	FM_WORKER_IDLE,
	FM_WORKER_OPENED,
	FM_WORKER_CONNECTING,
	FM_WORKER_PROBING,
	FM_WORKER_READY,
	FM_WORKER_FAULTY,
	FM_WORKER_COLLECTED
};

struct fm_worker {
	struct fm_line *line;
	struct fm_topology *topology;
	struct fm_clock clock;
	enum fm_worker_stage stage;
	struct fm_case *open;
	struct fm_responder *responder;
	uint64_t received; /* Messages. */
	bool has_opened;   /* A case, and so has used libfabric. */
	/* The provider of the last case, if that had one thread. Other threads were its doing. */
	char sole_provider[sizeof(((struct fm_offer *)NULL)->provider)];
	struct fm_counter_reader *counter_reader;
};

/* If the agent is gone, the next receive says so. */
static inline int fm_worker_reply(struct fm_worker *worker, json_t *message)
{
	fm_line_send(worker->line, message);
	return 0;
}

int fm_worker_load_topology(struct fm_worker *worker, struct fm_error *error);

/* Each answers the request of its name. */
int fm_worker_survey(struct fm_worker *worker, const json_t *request, struct fm_error *error);
int fm_worker_routes(struct fm_worker *worker, const json_t *request, struct fm_error *error);
int fm_worker_checkup(struct fm_worker *worker, const json_t *request, struct fm_error *error);
int fm_worker_gpus(struct fm_worker *worker, const json_t *request, struct fm_error *error);
int fm_worker_facts(struct fm_worker *worker, const json_t *request, struct fm_error *error);
int fm_worker_probe(struct fm_worker *worker, const json_t *request, struct fm_error *error);

#endif
