/* What a member adds to its REPORT. */
#include "sst/workload.h"

static json_t *whole(uint64_t value)
{
	return json_integer((json_int_t)value);
}

static json_t *details_of(const struct fm_sst_member *member)
{
	json_t *details = json_pack("{ss si ss ss so so so}", "workload",
				    fm_workload_names[member->settings->workload], "members",
				    (int)member->view->members, "transport",
				    member->view->over_messages ? "messages" : "writes", "timed",
				    member->workload->timed, "put_bytes", whole(member->put_bytes),
				    "predicates", whole(member->settings->predicates),
				    "failure_timeout_ns", whole(member->failure_timeout_ns));

	member->workload->describe(member, details);
	return details;
}

static json_t *upcalls_of(const struct fm_sst_member *member)
{
	json_t *upcalls = json_array();

	for (const struct fm_sst_failure *upcall = member->upcalls;
	     upcall < member->upcalls + member->upcall_count; upcall++)
		json_array_append_new(upcalls,
				      json_pack("{so so ss}", "agent",
						whole(fm_sst_member_agent(member, upcall->row)),
						"silence_ns", whole(upcall->silence_ns), "cause",
						upcall->cause));
	return upcalls;
}

static void add_notices(const struct fm_sst_member *member)
{
	struct fm_notices *notices = member->setup->notices;

	if (member->upcall_count == 0 || !member->workload->shares_rounds || member->excluded)
		return;
	fm_notice(notices, "member-frozen",
		  "%s was frozen after %.3g s of silence (%s); the figures include that wait",
		  fm_sst_member_name(member, member->upcalls->row),
		  (double)member->upcalls->silence_ns / 1e9, member->upcalls->cause);
	if (member->live == 1)
		fm_notice(notices, "member-alone",
			  "only one member was left, so the measurement ended early");
}

/* The leader's rounds are timed; any survivor's are complete; an excluded member's are neither. */
static int rank_as_source(const struct fm_sst_member *member)
{
	if (member->excluded)
		return 0;
	return member->leader == member->view->self ? 2 : 1;
}

void fm_sst_member_report(void *state, json_t *report)
{
	struct fm_sst_member *member = state;
	const struct fm_sst_view *view = member->view;
	json_t *end = json_object_get(report, "end");

	fm_rounds_settle(&member->rounds);
	add_notices(member);
	json_object_set_new(end, "queues", fm_grant_to_json(view->grant, &view->cq));
	json_object_set_new(end, "buffer_bytes", whole(view->buffer_bytes));
	json_object_set_new(end, "endpoints", whole(view->endpoints));
	json_object_set_new(end, "upcalls", upcalls_of(member));
	json_object_set_new(end, "retransmissions", whole(view->retransmissions));
	json_object_set_new(end, "excluded", json_boolean(member->excluded));
	json_object_set_new(report, "kind",
			    json_string(fm_latency_kind_names[member->workload->kind]));
	json_object_set_new(report, "spoilt", json_boolean(member->spoilt));
	json_object_set_new(report, "details", details_of(member));
	if (member->workload->shares_rounds)
		json_object_set_new(report, "priority", json_integer(rank_as_source(member)));
	if (member->settings->verify)
		json_object_set_new(report, "verified_bytes", whole(member->verified_bytes));
}
