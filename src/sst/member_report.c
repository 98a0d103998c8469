/* What a member adds to its report. */
#include "sst/workload.h"

static void set_details(const struct fm_sst_member *member, struct fm_row_details *details)
{
	fm_set_text(&details->workload, fm_workload_names[member->settings->workload]);
	fm_set_text(&details->transport, member->view->over_messages ? "messages" : "writes");
	fm_set_text(&details->timed, member->workload->timed);
	details->members = member->view->members;
	details->put_bytes = (int64_t)member->put_bytes;
	details->predicates = (int64_t)member->settings->predicates;
	details->failure_timeout_ns = (int64_t)member->failure_timeout_ns;
	member->workload->describe(member, details);
}

static void add_upcalls(const struct fm_sst_member *member, struct fm_row_end *end)
{
	FM_START_LIST(&end->upcalls);
	for (const struct fm_sst_failure *upcall = member->upcalls;
	     upcall < member->upcalls + member->upcall_count; upcall++) {
		struct fm_end_upcall *listed = FM_APPEND(fm_end_upcall, &end->upcalls);

		listed->agent = fm_sst_member_agent(member, upcall->row);
		listed->silence_ns = (int64_t)upcall->silence_ns;
		fm_set_text(&listed->cause, upcall->cause);
	}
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

void fm_sst_member_report(void *state, struct fm_report *report)
{
	struct fm_sst_member *member = state;
	const struct fm_sst_view *view = member->view;
	struct fm_row_end *end = &report->end;

	fm_rounds_settle(&member->rounds);
	add_notices(member);
	end->queues = fm_grant_queues(view->grant, &view->cq);
	end->buffer_bytes = (int64_t)view->buffer_bytes;
	end->endpoints = (int64_t)view->endpoints;
	end->retransmissions = (int64_t)view->retransmissions;
	end->excluded = member->excluded ? FM_YES : FM_NO;
	add_upcalls(member, end);
	fm_set_text(&report->kind, fm_latency_kind_names[member->workload->kind]);
	report->spoilt = member->spoilt;
	set_details(member, &report->details);
	if (member->workload->shares_rounds)
		report->priority = rank_as_source(member);
	if (member->settings->verify)
		report->verified_bytes = (int64_t)member->verified_bytes;
}
