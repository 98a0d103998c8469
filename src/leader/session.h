#ifndef FABMARK_LEADER_SESSION_H
#define FABMARK_LEADER_SESSION_H

#include "fabmark/fleet.h"
#include "fabmark/leader.h"
#include "leader/display.h"
#include "leader/job_rails.h"

struct fm_surveyed {
	json_t *survey;
	struct fm_survey_summary summary;
	struct fm_site *site;
	char *unusable;			    /* Why it gave no survey. */
	struct fm_participant *participant; /* Its place in a job that is running. */
};

/* A recent probe that found a fault, for further failures on that path. */
struct fm_faulty_path {
	char *key;
	int64_t at_ns;
	struct fm_probe_result probe;
};

FM_DECLARE_SCHEMA(fm_faulty_path);

struct fm_session {
	const struct fm_options *options;
	struct fm_fleet *fleet;
	struct fm_surveyed *agents;
	uint32_t agent_count;
	struct fm_display display;
	struct fm_paths *paths;
	char own_name[256]; /* Unless "", what the first agent is called. */
	FM_LIST(struct fm_faulty_path) faulty_paths;
	uint64_t diagnosing_ns; /* Spent so far on asking why cases failed. */
	struct fm_dead_rail *dead_rails;
	size_t dead_rail_count;
	bool gpus_listed;
	unsigned interrupts;
	struct fm_error refusal; /* The first bad input that placement found. */
};

/* Placement's view of the network, which it gets by asking this session's agents. */
struct fm_paths *fm_session_new_paths(struct fm_session *session);

/* Makes an error of a message, and names its sender. */
void fm_session_read_error(const struct fm_session *session, uint32_t agent,
			   const struct fm_error_message *message, struct fm_error *error);

/* Why a worker is given up at the end of a wait for it. */
void fm_session_timeout_error(const struct fm_session *session, uint32_t agent, const char *during,
			      struct fm_error *error);

#endif
