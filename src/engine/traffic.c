/* Traffic as a worker's task: deals links to lanes, and opens, connects and closes them. */
#include <stdlib.h>

#include "engine/lane.h"

struct traffic {
	const struct fm_task_setup *setup;
	struct fm_needs needs;
	struct fm_link *links;
	struct fm_link **by_id;
	struct fm_lane *lanes;
	struct fm_domain **domains; /* Its own; not a common one. */
	uint32_t link_count, lane_count, domain_count;
	uint32_t armed; /* Links before this one are connected. */
};

static int compare_ids(const void *a, const void *b)
{
	uint32_t first = (*(struct fm_link *const *)a)->plan->id;
	uint32_t second = (*(struct fm_link *const *)b)->plan->id;

	return (first > second) - (first < second);
}

static void deal_links(struct traffic *traffic, struct fm_lane *lane)
{
	uint32_t first = (uint32_t)(lane - traffic->lanes);

	lane->links =
		fm_alloc(traffic->link_count / traffic->lane_count + 1, sizeof(struct fm_link *));
	for (int initiating = 1; initiating >= 0; initiating--) {
		for (uint32_t i = first; i < traffic->link_count; i += traffic->lane_count) {
			struct fm_link *link = &traffic->links[i];

			if (fm_link_initiates(link) != initiating)
				continue;
			link->lane = lane;
			lane->links[lane->link_count++] = link;
			lane->initiating += fm_link_initiates(link);
			lane->incoming += !link->plan->outgoing && fm_link_carries_data(link);
		}
	}
}

static struct traffic *new_traffic(const struct fm_task_setup *setup)
{
	const struct fm_share *share = setup->share;
	struct traffic *traffic = fm_alloc(1, sizeof(*traffic));
	uint32_t ranks = 0;

	*traffic = (struct traffic){
		.setup = setup,
		.links = fm_alloc(share->link_count, sizeof(struct fm_link)),
		.by_id = fm_alloc(share->link_count, sizeof(struct fm_link *)),
		.lanes = fm_alloc(share->threads, sizeof(struct fm_lane)),
		.domains = fm_alloc(share->link_count, sizeof(struct fm_domain *)),
		.link_count = (uint32_t)share->link_count,
		.lane_count = share->threads,
	};
	for (uint32_t i = 0; i < traffic->link_count; i++) {
		traffic->links[i] = (struct fm_link){.plan = &share->links[i], .handle = i};
		traffic->by_id[i] = &traffic->links[i];
	}
	qsort(traffic->by_id, traffic->link_count, sizeof(struct fm_link *), compare_ids);
	for (uint32_t i = 0; i < traffic->lane_count; i++) {
		struct fm_lane *lane = &traffic->lanes[i];

		lane->setup = setup;
		lane->settings = &share->settings;
		lane->meter = &setup->meters[i];
		lane->all_links = traffic->links;
		lane->all_link_count = traffic->link_count;
		deal_links(traffic, lane);
		lane->rank = ranks;
		ranks += lane->initiating > 0;
	}
	for (uint32_t i = 0; i < traffic->lane_count; i++)
		traffic->lanes[i].ranks = ranks;
	return traffic;
}

static bool one_domain_for_all(const struct fm_settings *settings)
{
	return settings->domain == FM_DOMAIN_ENTRY || settings->contexts > 0;
}

static int find_domain(struct traffic *traffic, struct fm_link *link, struct fm_error *error)
{
	const struct fm_task_setup *setup = traffic->setup;
	const struct fm_settings *settings = &setup->share->settings;
	struct fm_common_domain *common = setup->common;

	if (common) {
		if (!common->domain &&
		    fm_domain_open(setup->offer, &common->needs, &common->domain, error))
			return -1;
		link->domain = common->domain;
	} else if (one_domain_for_all(settings) && traffic->domain_count > 0) {
		link->domain = traffic->domains[0];
	} else if (settings->domain != FM_DOMAIN_ENDPOINT && link->lane->domain) {
		link->domain = link->lane->domain;
	} else {
		if (fm_domain_open(setup->offer, &traffic->needs, &link->domain, error))
			return -1;
		traffic->domains[traffic->domain_count++] = link->domain;
	}
	link->lane->domain = link->domain;
	return 0;
}

static int add_cq(struct fm_lane *lane, struct fm_domain *domain, struct fm_error *error)
{
	uint32_t index = lane->cq_count;

	if (index == 0) {
		uint32_t most = lane->shape.private_cq ? lane->link_count : 1;

		lane->cqs = fm_alloc(most, sizeof(struct fm_cq *));
		lane->readers = fm_alloc(most, sizeof(*lane->readers));
		if (lane->settings->wait == FM_WAIT_EVENT)
			lane->descriptors = fm_alloc(most, sizeof(*lane->descriptors));
	}
	if (fm_cq_open(domain, lane->shape.cq.granted, &lane->cqs[index], error))
		return -1;
	lane->cq_count++;
	return 0;
}

static bool shares_receives(const struct fm_link *link)
{
	return link->lane->settings->shared_rx && !link->plan->outgoing &&
	       fm_link_carries_data(link);
}

static int post_receives(void *argument, struct fm_error *error)
{
	struct fm_link *link = argument;
	struct fm_lane *lane = link->lane;
	const struct fm_share *share = lane->setup->share;
	bool shared = shares_receives(link);
	struct fm_inbox *inbox = shared ? &lane->shared_inbox : &link->inbox;

	if (inbox->slots)
		return 0;
	fm_inbox_plan(inbox, share, &lane->shape, link->plan, shared ? lane->incoming : 1);
	return fm_inbox_open(inbox, shared ? lane->shared_rx : link->endpoint, shared ? NULL : link,
			     share, &lane->shape, error);
}

static int open_endpoint(struct fm_link *link, struct fm_error *error)
{
	struct fm_lane *lane = link->lane;
	struct fm_endpoint_spec spec = {
		.accepts = !link->plan->outgoing, .post_receives = post_receives, .argument = link};

	if ((lane->cq_count == 0 || lane->shape.private_cq) && add_cq(lane, link->domain, error))
		return -1;
	spec.cq = lane->cqs[lane->cq_count - 1];
	if (shares_receives(link)) {
		if (!lane->shared_rx &&
		    fm_endpoint_open_shared_rx(link->domain, &lane->shared_rx, error))
			return -1;
		spec.shared_rx = lane->shared_rx;
	}
	if (lane->settings->contexts > 0 && link->plan->ordinal > 0) {
		spec.context = link->plan->ordinal;
		spec.first_context = (link - link->plan->ordinal)->endpoint;
	}
	return fm_endpoint_open(link->domain, &spec, &link->endpoint, error);
}

static int make_shape(struct traffic *traffic, struct fm_error *error)
{
	const struct fm_task_setup *setup = traffic->setup;
	struct fm_domain *domain = traffic->links->domain;
	struct fm_grant grant = *fm_domain_grant(domain);
	struct fm_notices tentative = {0};
	struct fm_shape shape;

	if (fm_shape_make(setup->share, &grant, &shape, &tentative, error))
		return -1;
	grant.max_cq_size = fm_cq_largest(domain, shape.cq.granted);
	if (fm_shape_make(setup->share, &grant, &shape, setup->notices, error))
		return -1;
	for (uint32_t i = 0; i < traffic->lane_count; i++)
		traffic->lanes[i].shape = shape;
	return 0;
}

static int open_traffic(const struct fm_task_setup *setup, void **task, json_t *mail,
			struct fm_error *error)
{
	const struct fm_share *share = setup->share;
	struct traffic *traffic = *task = new_traffic(setup);

	if (share->link_count > FM_MAX_HANDLES)
		return fm_fail(error, FM_UNSUPPORTED,
			       "an agent can have at most %d endpoints in one entry",
			       FM_MAX_HANDLES);
	fm_shape_needs(share, &traffic->needs);
	traffic->needs.many_threads = share->threads > 1 && one_domain_for_all(&share->settings);
	for (uint32_t i = 0; i < traffic->link_count; i++) {
		setup->beat(setup->beat_context);
		if (find_domain(traffic, &traffic->links[i], error) ||
		    (i == 0 && make_shape(traffic, error)) ||
		    open_endpoint(&traffic->links[i], error))
			return -1;
	}
	/* Only now: a scalable endpoint has no address until all its contexts are open. */
	for (struct fm_link *link = traffic->links; link < traffic->links + traffic->link_count;
	     link++) {
		json_t *card = NULL;

		setup->beat(setup->beat_context);
		if (fm_link_allocate(link, share, &link->lane->shape, error) ||
		    (fm_endpoint_ready(link->endpoint) && post_receives(link, error)) ||
		    fm_link_card(link, &link->lane->shape, &card, error))
			return -1;
		json_array_append_new(mail, json_pack("{sI so}", "to", (json_int_t)link->plan->peer,
						      "body", card));
	}
	return 0;
}

static int deliver(void *task, uint32_t from, const json_t *body, struct fm_error *error)
{
	struct traffic *traffic = task;
	struct fm_link_plan plan = {
		.id = (uint32_t)json_integer_value(json_object_get(body, "id"))};
	const struct fm_link *wanted = &(struct fm_link){.plan = &plan};
	struct fm_link **found = bsearch(&wanted, traffic->by_id, traffic->link_count,
					 sizeof(struct fm_link *), compare_ids);

	if (!found || (*found)->plan->peer != from)
		return fm_fail(error, FM_FAILED,
			       "an address came for a link that is not in the plan");
	return fm_link_meet(*found, &(*found)->lane->shape, body, error);
}

static bool initiates_several_flows(const struct traffic *traffic)
{
	uint32_t flows = 0;

	for (uint32_t i = 0; i < traffic->link_count; i++)
		flows += fm_link_initiates(&traffic->links[i]) &&
			 traffic->links[i].plan->ordinal == 0;
	return flows > 1;
}

static void fit_batch_to_targets(struct traffic *traffic)
{
	uint64_t fewest = UINT64_MAX;

	for (uint32_t i = 0; i < traffic->link_count; i++)
		if (fm_link_initiates(&traffic->links[i]))
			fewest = FM_MIN(fewest, traffic->links[i].credits);
	for (uint32_t i = 0; fewest != UINT64_MAX && i < traffic->lane_count; i++)
		fm_shape_fit_batch(traffic->setup->share, fewest, &traffic->lanes[i].shape,
				   traffic->setup->notices);
}

static int connect_traffic(void *task, uint32_t *waiting_for, struct fm_error *error)
{
	struct traffic *traffic = task;
	const struct fm_task_setup *setup = traffic->setup;

	if (traffic->armed == traffic->link_count)
		return 1;
	*waiting_for = traffic->links[traffic->armed].plan->peer;
	if (setup->common && fm_domain_progress_connections(setup->common->domain, error))
		return -1;
	for (uint32_t i = 0; i < traffic->domain_count; i++)
		if (fm_domain_progress_connections(traffic->domains[i], error))
			return -1;
	for (; traffic->armed < traffic->link_count; traffic->armed++) {
		struct fm_link *link = &traffic->links[traffic->armed];

		setup->beat(setup->beat_context);
		if (!fm_endpoint_ready(link->endpoint))
			return 0;
		if (!link->peer_regions)
			return fm_fail(error, FM_FAILED, "%s sent no address",
				       fm_lane_peer_name(link->lane, link));
		fm_link_arm(link, &link->lane->shape);
		setup->signals->progress++;
	}
	fit_batch_to_targets(traffic);
	for (uint32_t i = 0; i < traffic->lane_count; i++)
		fm_lane_prepare(&traffic->lanes[i], initiates_several_flows(traffic));
	return 1;
}

static enum fm_thread_state step(void *task, uint32_t thread, struct fm_failure *failure)
{
	struct fm_lane *lane = &((struct traffic *)task)->lanes[thread];
	enum fm_thread_state state = fm_lane_step(lane);

	if (state == FM_THREAD_FAILED)
		*failure = lane->failure;
	return state;
}

static void report(void *task, json_t *into)
{
	struct traffic *traffic = task;

	for (uint32_t i = 0; i < traffic->lane_count; i++)
		fm_lane_close_window(&traffic->lanes[i]);
	fm_lanes_report(traffic->lanes, traffic->lane_count, into);
}

static void close_traffic(void *task)
{
	struct traffic *traffic = task;

	for (uint32_t i = 0; i < traffic->domain_count; i++) {
		traffic->setup->beat(traffic->setup->beat_context);
		fm_domain_close(traffic->domains[i]);
	}
	for (uint32_t i = 0; i < traffic->link_count; i++)
		fm_link_free(&traffic->links[i]);
	for (uint32_t i = 0; i < traffic->lane_count; i++)
		fm_lane_free(&traffic->lanes[i]);
	free(traffic->links);
	free(traffic->by_id);
	free(traffic->lanes);
	free(traffic->domains);
	free(traffic);
}

const struct fm_task_kind fm_traffic_task = {
	.needs = fm_shape_needs,
	.open = open_traffic,
	.deliver = deliver,
	.connect = connect_traffic,
	.step = step,
	.report = report,
	.close = close_traffic,
};
