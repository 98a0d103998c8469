/* Refuses a case that needs more memory than there is, which would end in an OOM kill. */
#include <stdlib.h>

#include "fabmark/footprint.h"
#include "leader/job.h"

/* What the tasks under one limit need together. */
struct account {
	struct fm_footprint needed;
	uint64_t available;
	uint32_t agent; /* The first of them. */
	const char *cgroup;
};

struct accounts {
	struct account *items;
	size_t count;
	json_t *index; /* By the limit's id. */
};

static struct account *account_of(struct accounts *accounts, const struct fm_memory_limit *limit,
				  uint32_t agent)
{
	const json_t *known = json_object_get(accounts->index, limit->id);
	size_t count = accounts->count;
	size_t index = known ? (size_t)json_integer_value(known) : count;

	if (index < count)
		return &accounts->items[index];
	json_object_set_new(accounts->index, limit->id, json_integer((json_int_t)count));
	accounts->items = fm_resize(accounts->items, ++accounts->count, sizeof(*accounts->items));

	struct account *account = &accounts->items[count];

	*account = (struct account){.available = (uint64_t)limit->available_bytes,
				    .agent = agent,
				    .cgroup = limit->cgroup};
	return account;
}

static void charge(const struct fm_session *session, const struct fm_placement *placement,
		   const struct fm_task *task, struct accounts *accounts)
{
	struct fm_footprint footprint = fm_task_footprint(task, placement->offer);

	/* Huge pages are set aside, and the kernel refuses when they run out. */
	if (task->settings.huge_pages)
		footprint.own = 0;
	FM_FOR(limit, fm_site_memory(fm_session_site(session, placement->agent))->limits) {
		struct fm_footprint *needed =
			&account_of(accounts, limit, placement->agent)->needed;

		needed->own += footprint.own;
		needed->provider += footprint.provider;
		needed->endpoints += footprint.endpoints;
	}
}

static int check(const struct fm_session *session, const struct account *account,
		 struct fm_error *error)
{
	const struct fm_footprint *needed = &account->needed;

	if (needed->own + needed->provider <= account->available)
		return 0;
	return fm_fail(
		error, FM_UNSUPPORTED,
		"the case needs about %s of memory on the machine of %s: %s for buffers, and "
		"%s for the provider and its %ju endpoint%s. %s%s has %s available; %s",
		fm_show_memory(needed->own + needed->provider).text,
		fm_session_name(session, account->agent), fm_show_memory(needed->own).text,
		fm_show_memory(needed->provider).text, (uintmax_t)needed->endpoints,
		fm_plural(needed->endpoints), *account->cgroup ? "The cgroup " : "The machine",
		account->cgroup, fm_show_memory(account->available).text,
		needed->own >= needed->provider
			? "lower size, depth, endpoints or working-set"
			: "use fewer endpoints or agents there, or another provider");
}

int fm_job_check_memory(const struct fm_session *session, const struct fm_place_request *requests,
			struct fm_task *const *tasks, size_t count, struct fm_error *error)
{
	struct accounts accounts = {.index = json_object()};
	int status = 0;

	for (size_t request = 0; request < count; request++) {
		for (size_t i = 0; i < requests[request].agent_count; i++) {
			const struct fm_placement *placement = &requests[request].placements[i];

			charge(session, placement, &tasks[request][i], &accounts);
		}
	}
	for (size_t i = 0; status == 0 && i < accounts.count; i++)
		status = check(session, &accounts.items[i], error);
	json_decref(accounts.index);
	free(accounts.items);
	return status;
}
