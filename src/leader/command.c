/* What every measuring command does before and after its own work. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/hosts.h"

#include "leader/agent_switches.h"
#include "leader/job_rails.h"
#include "leader/session.h"
#include "report/host_lists.h"
#include "report/prometheus.h"

struct outcome {
	size_t ok, failed;
	const struct fm_row *first_failed, *first_skipped;
};

static struct outcome count_rows(const struct fm_result *result)
{
	struct outcome outcome = {0};

	FM_FOR(row, result->results) {
		if (row->status == FM_ROW_OK)
			outcome.ok++;
		else if (row->status != FM_ROW_FAILED)
			outcome.first_skipped = outcome.first_skipped ? outcome.first_skipped : row;
		else if (outcome.failed++ == 0)
			outcome.first_failed = row;
	}
	return outcome;
}

/* The other rails' figures stand, but a script must not take them for those of a sound host. */
static int check_rails(const struct fm_row *row, struct fm_error *error)
{
	FM_FOR(rail, row->rails)
		if (*rail->reason)
			return fm_fail(error, FM_FAILED,
				       "rail %s failed, so the figures cover only %zu of %zu rails",
				       rail->device, fm_row_running_rails(row), row->rails.count);
	FM_FOR(notice, row->notices)
		if (strcmp(notice->code, FM_RAIL_ALONE_FAILED) == 0)
			return fm_fail(error, FM_FAILED, "%s", notice->text);
	return 0;
}

static int check_rows(const struct fm_session *session, const struct fm_result *result,
		      bool accounted_for, struct fm_error *error)
{
	struct outcome outcome = count_rows(result);

	if (session->refusal.fault && outcome.ok + outcome.failed == 0)
		return fm_fail(error, FM_BAD_INPUT, "%s", session->refusal.text);
	if (fm_session_interrupted(session))
		return fm_fail(error, FM_INTERRUPTED, "interrupted");
	if (accounted_for)
		return 0;
	if (outcome.failed > 0)
		return fm_fail_for_row(outcome.first_failed, outcome.failed, error);
	if (outcome.ok == 0)
		return fm_fail(error, FM_FAILED, "nothing could be measured%s%s",
			       outcome.first_skipped ? ": " : "",
			       outcome.first_skipped ? outcome.first_skipped->reason : "");
	FM_FOR(row, result->results)
		if (fm_row_ok(row) && check_rails(row, error) < 0)
			return -1;
	return 0;
}

/* Adds the rows' limits to the command's own verdict, which is 0 or FM_EXIT_VERDICT. */
static int check_limits(const struct fm_result *result, enum fm_units units, int verdict,
			struct fm_error *error)
{
	struct fm_error missed = {0};
	enum fm_exit status = fm_result_check_limits(result, units, &missed);

	/* If a scan's hosts are all dead, that is why nothing was judged. */
	if (status == FM_EXIT_OK || (verdict && status == FM_EXIT_USAGE && result->verdict))
		return verdict;
	if (verdict && error->fault)
		fm_error_advise(error, "%s", missed.text);
	else
		*error = missed;
	return (int)status;
}

static void add_agents(const struct fm_session *session, struct fm_result *result)
{
	for (uint32_t i = 0; i < fm_session_size(session); i++) {
		const struct fm_survey_summary *survey = fm_session_summary(session, i);
		struct fm_result_agent *agent = FM_APPEND(fm_result_agent, &result->agents);

		agent->agent = i;
		fm_set_text(&agent->name, fm_session_name(session, i));
		fm_set_text(&agent->host, survey->host);
		fm_set_text(&agent->libfabric, survey->libfabric);
		agent->variables = json_incref(survey->variables);
	}
}

/* Returns as `lead` does. */
static int run_command(struct fm_session *session, const struct fm_session_spec *spec,
		       fm_lead_fn *lead, void *context, struct fm_result *result,
		       struct fm_error *error)
{
	struct fm_error unwritten = {0};

	fm_display_begin(&session->display, result);
	fm_warn_of_replay(result, spec->options);

	int status = fm_session_check_providers(session, NULL, error);

	if (status == 0)
		status = fm_session_check_line_rate(session, NULL, error);
	if (status == 0)
		status = lead(session, result, context, error);
	for (uint32_t i = 0; i < fm_session_size(session); i++)
		fm_set_text(&result->agents.items[i].lost, fm_session_loss(session, i));
	if (status < 0)
		fm_set_text(&result->error, error->text);
	else if (check_rows(session, result, spec->tolerate_absent && status > 0, error) < 0)
		status = -1;
	else
		status = check_limits(result, spec->options->units, status, error);
	if (fm_display_close(&session->display, &unwritten) < 0 && status >= 0)
		return fm_fail(error, FM_FAILED, "%s", unwritten.text);
	return status;
}

static int publish(struct fm_result *result, int status, const struct fm_options *options,
		   struct fm_error *error)
{
	struct fm_error unwritten = {0};

	if (status < 0)
		result->status =
			error->fault == FM_INTERRUPTED ? FM_RESULT_INTERRUPTED : FM_RESULT_FAILED;
	if (fm_publish(result, options, status != 0 ? error->text : NULL, &unwritten) == 0)
		return status;
	if (status >= 0)
		return fm_fail(error, FM_FAILED, "%s", unwritten.text);
	fm_error_advise(error, "%s", unwritten.text);
	return -1;
}

int fm_agents_asked_for(const struct fm_options *options, uint32_t *count, struct fm_error *error)
{
	struct fm_hosts hosts = {0};
	int status = options->hosts ? fm_hosts_of(options, &hosts, error) : 0;

	*count = (uint32_t)(options->hosts ? hosts.count : options->agents);
	free(hosts.items);
	if (status == 0 && options->agents && options->agents != *count)
		return fm_fail(error, FM_BAD_INPUT,
			       "--hosts names %u agents, but --agents gives another number; leave "
			       "out --agents",
			       *count);
	return status;
}

struct fm_session_spec fm_session_spec_for(const struct fm_options *options)
{
	return (struct fm_session_spec){
		.options = options,
		.host = options->operand_count > 0 ? options->operands[0] : NULL,
		.local_agents = options->agents ? (uint32_t)options->agents : 2,
	};
}

static int check_invocation(const struct fm_session_spec *spec, struct fm_switches **switches,
			    struct fm_error *error)
{
	const struct fm_options *options = spec->options;
	uint32_t count = 0;

	if (spec->host && options->agents > 2)
		return fm_fail(error, FM_BAD_INPUT,
			       "a HOST makes two agents; leave out --agents, or name every host "
			       "with --hosts");
	if (options->agents && fm_agents_asked_for(options, &count, error) < 0)
		return -1;
	if (options->prometheus && fm_prometheus_check_tags(options->tags, error) < 0)
		return -1;
	if (fm_host_lists_check(options, fm_command_names[options->command], error) < 0 ||
	    fm_output_check(options, error) < 0)
		return -1;
	*switches = options->switches ? fm_switches_read(options->switches, error) : NULL;
	return options->switches && !*switches ? -1 : 0;
}

enum fm_exit fm_lead(const struct fm_session_spec *spec, fm_lead_fn *lead, void *context,
		     struct fm_error *error)
{
	const struct fm_options *options = spec->options;
	struct fm_session *session = NULL;
	struct fm_switches *switches = NULL;

	if (!fm_fleet_is_follower() && check_invocation(spec, &switches, error) < 0)
		return fm_exit_for(error);

	int status = fm_session_open(spec, &session, error);

	if (status > 0)
		return FM_EXIT_OK;

	struct fm_result result;

	fm_result_start(&result, options->command,
			spec->settings ? json_incref(spec->settings) : fm_options_echo(options));
	result.tags = json_incref(options->tags);
	if (status == 0) {
		add_agents(session, &result);
		status = fm_agents_set_switches(&result, session, switches, error);
	}
	fm_switches_free(switches);
	if (status == 0)
		status = run_command(session, spec, lead, context, &result, error);
	else
		fm_set_text(&result.error, error->text);
	fm_result_set_launch(&result, options, spec->host);
	/* The fleet still holds the signals, so another Ctrl-C cannot cost the result. */
	if (!fm_fleet_is_follower() && (status >= 0 || error->fault != FM_BAD_INPUT))
		status = publish(&result, status, options, error);
	fm_session_close(session);
	FM_CLEAR(fm_result, &result);
	return status < 0 ? fm_exit_for(error) : (enum fm_exit)status;
}
