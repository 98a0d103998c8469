/* What the leader sends to one agent of a repeat, and what it waits for. */
#include "leader/repeat.h"

void fm_participant_send(struct fm_participant *participant, json_t *message)
{
	fm_fleet_send(participant->repeat->session->fleet, participant->agent, message);
}

void fm_participant_signal(struct fm_participant *participant, enum fm_message_type type)
{
	fm_participant_send(participant, fm_message_new(type));
}

void fm_participant_await(struct fm_participant *participant, bool awaited)
{
	participant->repeat->awaited -= participant->awaited;
	participant->repeat->awaited += awaited;
	participant->awaited = awaited;
}

void fm_participant_await_facts(struct fm_participant *participant, bool owes)
{
	participant->repeat->owing_facts -= participant->owes_facts;
	participant->repeat->owing_facts += owes;
	participant->owes_facts = owes;
}

void fm_participant_dismiss(struct fm_participant *participant)
{
	if (participant->owes_facts)
		fm_job_agent_facts(participant->repeat->job, participant->agent)->silent = true;
	fm_participant_await_facts(participant, false);
	fm_participant_await(participant, false);
	participant->gone = true;
	fm_fleet_reset(participant->repeat->session->fleet, participant->agent);
}
