/* A member as its worker sees it: opened, connected, and asked for its report. */
#include <stdlib.h>
#include <string.h>

#include "sst/member.h"

/* Survivors must have noticed a failure, and gone on, well before any other wait runs out. */
enum { FAILURE_TIMEOUTS_IN_TIMEOUT = 5 };

static const struct fm_sst_workload *const workloads[] = {
	[FM_WORKLOAD_COUNT] = &fm_sst_count,
	[FM_WORKLOAD_DETECT] = &fm_sst_detect,
	[FM_WORKLOAD_MULTICAST] = &fm_sst_multicast,
	[FM_WORKLOAD_FAILURE] = &fm_sst_stopping,
};

/* A table opens domains of its own. */
static void add_needs(const struct fm_task_setup *setup, struct fm_needs *needs)
{
	const struct fm_task *task = setup->task;

	(void)task;
	(void)needs;
}

/* The number of members, if the agent is not one of them. */
static uint32_t row_of(const struct fm_task *task, uint32_t agent)
{
	uint32_t row = 0;

	while (row < task->members.count && task->members.agents[row] != agent)
		row++;
	return row;
}

static int open_table(struct fm_sst_member *member, struct fm_error *error)
{
	const struct fm_task_setup *setup = member->setup;
	struct fm_sst_spec spec = {
		.offer = setup->offer,
		.clock = setup->clock,
		.members = (uint32_t)setup->task->members.count,
		.self = row_of(setup->task, setup->task->agent),
		.failure_timeout_ns = member->failure_timeout_ns,
		.tx_size = member->settings->tx_size,
		.rx_size =
			fm_task_rx_size(member->settings,
					setup->offer->ops & FM_OP_BIT(FM_OP_WRITE), setup->notices),
		.traffic_class = member->settings->traffic_class,
		.crowded = setup->crowded,
		.upcall = fm_sst_member_upcall,
		.argument = member,
	};

	member->workload->lay_out(member, &spec.layout);
	member->finished = fm_sst_layout_add(&spec.layout, "finished", sizeof(uint64_t), 1);
	if (fm_sst_open(&spec, &member->table, error) < 0) {
		if (spec.layout.size > FM_SST_MAX_ROW)
			fm_error_advise(error, "lower --size or --slots");
		return -1;
	}
	member->view = fm_sst_view(member->table);
	return 0;
}

/* An experiment file can give a table what only other traffic takes. */
static void note_unheeded(const struct fm_settings *settings, struct fm_notices *notices)
{
	const struct {
		const char *key;
		bool given;
	} keys[] = {
		{"wait", settings->wait != FM_WAIT_POLL},
		{"inject", settings->inject != FM_AUTO},
		{"completion", settings->completion != FM_LEVEL_AUTO},
		{"signal-every", settings->signal_every > 1},
		{"endpoints", settings->endpoints > 1},
		{"contexts", settings->contexts > 0},
		{"cq-size", settings->cq_size > 0},
		{"iov", settings->iov > 0},
		{"receives", settings->receives > 0},
		{"shared-rx", settings->shared_rx},
		{"multi-recv", settings->multi_recv},
		{"regions", settings->regions > 1},
		{"working-set", settings->working_set > 0},
		{"huge-pages", settings->huge_pages},
	};
	char list[192] = "";

	for (size_t i = 0; i < FM_COUNT(keys); i++)
		if (keys[i].given)
			fm_print(list + strlen(list), sizeof(list) - strlen(list), "%s%s",
				 list[0] ? ", " : "", keys[i].key);
	if (list[0])
		fm_notice(notices, "sst-own-settings",
			  "a table polls and arranges its own transfers, so it ran without: %s",
			  list);
}

static uint64_t asked_bytes(const struct fm_settings *settings)
{
	return settings->workload == FM_WORKLOAD_MULTICAST ? settings->size : settings->row_size;
}

static int open_member(const struct fm_task_setup *setup, void **state, json_t *addresses,
		       struct fm_error *error)
{
	const struct fm_task *task = setup->task;
	struct fm_sst_member *member = fm_alloc(1, sizeof(*member));

	*state = member;
	*member = (struct fm_sst_member){
		.setup = setup,
		.clock = setup->clock,
		.settings = &task->settings,
		.workload = workloads[task->settings.workload],
		.live = (uint32_t)task->members.count,
		.failure_timeout_ns = task->settings.timeout_ns / FAILURE_TIMEOUTS_IN_TIMEOUT,
		.upcalls = fm_alloc(task->members.count, sizeof(*member->upcalls)),
	};
	setup->meters->kind = member->workload->kind;
	if (open_table(member, error) < 0)
		return -1;
	for (uint32_t row = 0; row < member->view->members; row++) {
		json_t *body = NULL;

		if (row == member->view->self)
			continue;
		if (fm_sst_introduce(member->table, row, &body, error) < 0)
			return -1;
		json_array_append_new(addresses,
				      json_pack("{sI so}", "to",
						(json_int_t)fm_sst_member_agent(member, row),
						"body", body));
	}
	if (member->view->over_messages)
		fm_notice(setup->notices, "sst-over-messages",
			  "%s has no one-sided writes, so the table travels in messages, with "
			  "recovery from loss and reordering",
			  setup->offer->provider);
	if (member->settings->domain != FM_DOMAIN_THREAD)
		fm_notice(setup->notices, "sst-own-domain",
			  "a table has domains of its own, whatever --domain says");
	if (member->put_bytes > asked_bytes(member->settings))
		fm_notice(setup->notices, "size-raised",
			  "each put is of %s and not %s, to hold what --verify checks",
			  fm_show_size(member->put_bytes).text,
			  fm_show_size(asked_bytes(member->settings)).text);
	note_unheeded(member->settings, setup->notices);
	return 0;
}

static int deliver(void *state, uint32_t from, const json_t *body, const json_t *detail,
		   struct fm_error *error)
{
	(void)detail;
	struct fm_sst_member *member = state;

	if (fm_sst_meet(member->table, row_of(member->setup->task, from), body, error) == 0)
		return 0;
	fm_error_locate(error, "%s", fm_task_peer_name(member->setup, from));
	return -1;
}

static int connect_member(void *state, uint32_t *waiting_for, struct fm_error *error)
{
	struct fm_sst_member *member = state;
	uint32_t row = 0;
	int connected = fm_sst_connect(member->table, &row, error);

	if (connected == 0)
		fm_sst_member_await(member, row);
	*waiting_for = fm_sst_member_agent(member, row);
	return connected;
}

static void close_member(void *state)
{
	struct fm_sst_member *member = state;

	fm_sst_close(member->table);
	free(member->sent_at);
	free(member->upcalls);
	free(member);
}

const struct fm_task_kind fm_sst_task = {
	.needs = add_needs,
	.open = open_member,
	.deliver = deliver,
	.connect = connect_member,
	.step = fm_sst_member_step,
	.report = fm_sst_member_report,
	.close = close_member,
};
