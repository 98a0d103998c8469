/* When a setting has an effect, and what to say when it has none. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/collective.h"
#include "fabmark/gpu.h"
#include "table.h"

static bool has_hosts(const struct fm_options *options)
{
	return options->hosts || (options->operand_count > 0 && options->command != FM_COMMAND_RUN);
}

static bool runs(const struct fm_settings *settings, enum fm_workload workload)
{
	return settings->pattern == FM_PATTERN_SST && settings->workload == workload;
}

const char *fm_setting_why_unused(const struct fm_setting *row, const struct fm_situation *here)
{
	const struct fm_options *o = here->options;
	const struct fm_settings *s = here->settings;
	bool serves = o->command == FM_COMMAND_SERVE;
	bool ssh = o->ssh || o->ssh_command;
	bool only_looks =
		o->command == FM_COMMAND_INFO || (o->command == FM_COMMAND_DOCTOR && !has_hosts(o));
	bool times_own_cases = o->command == FM_COMMAND_COMPARE || o->command == FM_COMMAND_SCAN ||
			       o->command == FM_COMMAND_LOAD;
	const struct {
		bool met;
		const char *otherwise;
	} needs[FM_NEED_COUNT] = {
		[FM_NEED_OPEN_LOOP] = {s->rate.per_second > 0 || o->command == FM_COMMAND_LOAD,
				       "it applies only to an open loop, which needs --rate"},
		[FM_NEED_LATENCY] = {times_own_cases || *s->slo || !fm_settings_untimed(s),
				     "a closed loop times no operations; add --time-ops"},
		[FM_NEED_BANDWIDTH] = {s->pattern != FM_PATTERN_COLLECTIVE ||
					       s->collective != FM_COLLECTIVE_BARRIER,
				       "a barrier has no bandwidth"},
		[FM_NEED_QUEUE] = {s->pattern != FM_PATTERN_PINGPONG || s->depth == 1 ||
					   s->total_depth == 1,
				   "a ping-pong has one operation in flight; to time several, use "
				   "`fabmark bandwidth --time-ops`"},
		[FM_NEED_PAYLOAD] = {(here->ops & ~FM_OPS_FETCH) != 0,
				     "reads and atomics send no payload"},
		[FM_NEED_MULTICAST] = {runs(s, FM_WORKLOAD_MULTICAST),
				       "it applies only to --workload multicast"},
		[FM_NEED_ROWS] = {runs(s, FM_WORKLOAD_COUNT) || runs(s, FM_WORKLOAD_DETECT),
				  "it applies only to the workloads count and detect; a multicast "
				  "takes --size"},
		[FM_NEED_ROUNDS] =
			{!runs(s, FM_WORKLOAD_FAILURE),
			 "the failure workload times one failure; use --repeat for more"},
		[FM_NEED_FLOWS] =
			{s->pattern != FM_PATTERN_SST,
			 "a shared state table has no flows, and chooses its own endpoints"},
		[FM_NEED_TRAFFIC] = {!only_looks, "no traffic runs without a peer"},
		[FM_NEED_THIS_MACHINE] = {!o->topology || has_hosts(o),
					  "a saved topology has no information about providers"},
		[FM_NEED_PRECISION] = {o->precision > 0,
				       "it only limits the repeats of --precision"},
		[FM_NEED_SERVERS] = {serves || (has_hosts(o) && !ssh),
				     "it applies only to hosts that run `fabmark serve`"},
		[FM_NEED_LISTENER] =
			{!has_hosts(o),
			 "this machine connects to the named hosts, and does not listen"},
		[FM_NEED_GPU] = {fm_memory_list_has_gpu(s->memory),
				 "it applies only to a GPU's memory, as with --memory cuda"},
		[FM_NEED_UNSTAGED] = {!s->staged, "--staged registers only host memory"},
		[FM_NEED_SUMS] = {fm_collective_reduces(s->collective),
				  "only all-reduce and reduce-scatter have sums"},
		[FM_NEED_WORKING_SET] = {s->working_set > 0,
					 "it only orders the buffers of --working-set"},
		[FM_NEED_SSH] = {ssh, "it applies only to --ssh"},
	};

	for (size_t i = 0; i < FM_NEED_COUNT; i++)
		if ((row->needs >> i & 1) && !needs[i].met)
			return needs[i].otherwise;
	return NULL;
}

void fm_setting_notice_unused(const struct fm_setting *row, const char *why,
			      struct fm_notices *notices)
{
	char code[sizeof(notices->items->code)];

	fm_print(code, sizeof(code), "%s-unused", row->name);
	fm_notice(notices, code, "--%s has no effect: %s", row->name, why);
}

bool fm_setting_is_off(const struct fm_setting *row, const struct fm_settings *settings)
{
	const void *field = (const char *)settings + row->offset;

	if (row->scope != FM_SCOPE_CASE)
		return false;
	if (row->type == FM_TYPE_BANDWIDTH)
		return fm_least_bytes_per_second(field, 1) == 0;
	if (fm_setting_is_limit(row))
		return settings->max_latency_ns == 0;
	if (row->type == FM_TYPE_INJECT)
		return settings->inject == 0 || settings->inject == FM_AUTO;
	return row->type == FM_TYPE_SWITCH && !*(const bool *)field;
}

/* Invocation settings are not among those `given`, so compare them with their defaults. */
static bool is_asked_for(const struct fm_setting *row, const struct fm_options *options)
{
	struct fm_options usual = {0};
	struct fm_error never;

	if (row->scope != FM_SCOPE_INVOCATION)
		return fm_options_given(options, row->name) &&
		       !fm_setting_is_off(row, &options->settings);
	if (row->initial)
		fm_setting_read(row, &usual, row->initial, &never);
	return memcmp((const char *)options + row->offset, (const char *)&usual + row->offset,
		      row->size) != 0;
}

/* These commands run the entries of a plan as they are, and each entry has its own notices. */
static bool is_left_to_entries(const struct fm_setting *row, const struct fm_options *options)
{
	if (options->command == FM_COMMAND_RUN)
		return row->scope != FM_SCOPE_INVOCATION;
	if (fm_setting_is_limit(row))
		return true;
	return row->scope == FM_SCOPE_CASE && !options->tune &&
	       fm_setting_taken(fm_setting_find("dry-run"), options->command);
}

void fm_options_notice_unused(const struct fm_options *options, struct fm_notices *notices)
{
	struct fm_situation here = {options, &options->settings, 0};
	size_t count = 0;
	struct fm_settings *each = fm_options_each(options, "op", &count);

	for (size_t i = 0; i < count; i++)
		here.ops |= FM_OP_BIT(each[i].op);
	free(each);
	for (const struct fm_setting *row = fm_setting_table; row->name; row++) {
		const char *why = fm_setting_why_unused(row, &here);

		if (why && is_asked_for(row, options) && !is_left_to_entries(row, options))
			fm_setting_notice_unused(row, why, notices);
	}
}
