/* A member as its worker sees it: opened, connected and closed. */
#include <stdlib.h>
#include <string.h>

#include "sst/workload.h"

/* Survivors must have noticed a failure, and gone on, well before any other wait runs out. */
enum { FAILURE_TIMEOUTS_IN_TIMEOUT = 5 };

static const struct fm_sst_workload *const workloads[] = {
	[FM_WORKLOAD_COUNT] = &fm_sst_count,
	[FM_WORKLOAD_DETECT] = &fm_sst_detect,
	[FM_WORKLOAD_MULTICAST] = &fm_sst_multicast,
	[FM_WORKLOAD_FAILURE] = &fm_sst_silence,
};

/* A table opens domains of its own. */
static void add_needs(const struct fm_task_setup *setup, struct fm_needs *needs)
{
	(void)setup;
	(void)needs;
}

/* An experiment file can give a table what only other traffic takes. */
static void notice_unused_keys(const struct fm_settings *settings, struct fm_notices *notices)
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

static void add_setup_notices(const struct fm_sst_member *member)
{
	const struct fm_task_setup *setup = member->setup;
	uint64_t asked = asked_bytes(member->settings);

	if (member->view->over_messages)
		fm_notice(setup->notices, "sst-over-messages",
			  "%s has no one-sided writes, so the table uses messages and recovers "
			  "from their loss and reordering",
			  setup->offer->provider);
	if (member->settings->domain != FM_DOMAIN_THREAD)
		fm_notice(setup->notices, "sst-own-domain",
			  "--domain has no effect: a table opens its own domains");
	if (member->put_bytes > asked)
		fm_notice(setup->notices, "size-raised",
			  "each put is %s and not %s, because --verify needs that much",
			  fm_show_size(member->put_bytes).text, fm_show_size(asked).text);
	notice_unused_keys(member->settings, setup->notices);
}

static int open_member(const struct fm_task_setup *setup, void **state,
		       struct fm_address_message *addresses, struct fm_error *error)
{
	const struct fm_task *task = setup->task;
	struct fm_sst_member *member = *state = fm_alloc(1, sizeof(*member));
	struct fm_sst_spec spec = {
		.setup = setup,
		.failure_timeout_ns = task->settings.timeout_ns / FAILURE_TIMEOUTS_IN_TIMEOUT,
		.upcall = fm_sst_member_upcall,
		.argument = member,
	};

	*member = (struct fm_sst_member){
		.setup = setup,
		.clock = setup->clock,
		.settings = &task->settings,
		.workload = workloads[task->settings.workload],
		.live = (uint32_t)task->members.count,
		.failure_timeout_ns = spec.failure_timeout_ns,
		.starts_at = FM_NEVER,
		.upcalls = fm_alloc(task->members.count, sizeof(*member->upcalls)),
	};
	setup->meters->kind = member->workload->kind;
	if (member->workload->lay_out)
		member->workload->lay_out(member, &spec.layout);
	member->stage = fm_sst_layout_add(&spec.layout, "stage", sizeof(uint64_t), 1);
	fm_sst_member_list_predicates(member);
	if (fm_sst_open(&spec, &member->table, addresses, error))
		return -1;
	member->view = fm_sst_view(member->table);
	add_setup_notices(member);
	return 0;
}

static int deliver(void *state, uint32_t from, const json_t *body, const json_t *detail,
		   struct fm_error *error)
{
	return fm_sst_deliver(((struct fm_sst_member *)state)->table, from, body, detail, error);
}

static int connect_member(void *state, uint32_t *waiting_for, struct fm_error *error)
{
	return fm_sst_connect(((struct fm_sst_member *)state)->table, waiting_for, error);
}

static void close_member(void *state)
{
	struct fm_sst_member *member = state;

	fm_sst_close(member->table);
	free(member->predicates);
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
