/* Needs are added to the hints one at a time, so that a refusal can name the one that failed. */
#include "fabric/query.h"

#include <inttypes.h>
#include <rdma/fi_endpoint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fabric/promises.h"
#include "fabric/sizes.h"

#define DSCP_PREFIX "dscp:"

enum { MAX_DSCP = 63 };

/* In the order of their FI_TC_ labels. */
static const char *const class_names[] = {
	"best-effort",	"low-latency", "dedicated-access", "bulk-data", "scavenger",
	"network-ctrl", NULL,
};

struct label {
	char text[80];
};

struct query {
	struct fm_bargain bargain;
	const struct fm_needs *needs;
	unsigned traits;
	struct label label;
	uint32_t traffic_class;
};

/* As -p takes it. */
static struct label label_of(const char *provider, enum fm_endpoint_type endpoint)
{
	struct label label;
	char stack[64];

	fm_stack_name(provider, stack, sizeof(stack));
	fm_print(label.text, sizeof(label.text), "%s/%s", stack, fm_endpoint_names[endpoint]);
	return label;
}

/* Names another stack over the same core provider that meets the hints. */
static void suggest_stack(const struct fm_offer *offer, struct fi_info *hints, enum fm_op op,
			  struct fm_error *error)
{
	hints->fabric_attr->prov_name[strcspn(offer->provider, ";")] = '\0';

	struct fi_info *list = fm_info_list(hints, NULL);
	bool found = false;

	for (const struct fi_info *each = list; each && !found; each = each->next) {
		struct fm_offer other = {.endpoint = fm_info_endpoint(each)};
		struct fm_subject subject = fm_subject_here(&other);

		fm_copy(other.provider, sizeof(other.provider), each->fabric_attr->prov_name);
		found = fm_info_answers(each, hints) && !fm_stack_fault(&subject, op) &&
			(other.endpoint != offer->endpoint ||
			 strcmp(other.provider, offer->provider) != 0);
		if (found)
			fm_error_advise(error, "try -p %s",
					label_of(other.provider, other.endpoint).text);
	}
	if (!found)
		fm_error_advise(error, "`fabmark info` shows which providers have it");
	fi_freeinfo(list);
	fi_freeinfo(hints);
}

static int need_op(struct query *query, enum fm_op op, struct fm_error *error)
{
	const struct fm_offer *offer = query->bargain.offer;
	struct fm_subject subject = fm_subject_here(offer);
	const char *fault = fm_stack_fault(&subject, op);
	struct fi_info *hints = fm_info_copy(query->bargain.hints);

	fm_hints_add_ops(hints, FM_OP_BIT(op));
	if (fault) {
		fi_freeinfo(hints);
		fm_error_set(error, FM_UNSUPPORTED, "%s cannot be used for %s: %s",
			     query->label.text, fm_op_names[op], fault);
	} else if (fm_bargain_try(&query->bargain, hints)) {
		return 0;
	} else {
		fm_error_set(error, FM_UNSUPPORTED, "%s has no %s operation", query->label.text,
			     fm_op_names[op]);
	}
	suggest_stack(offer, fm_hints_new(offer->provider, FM_OP_BIT(op)), op, error);
	return -1;
}

static int need_ops(struct query *query, struct fm_error *error)
{
	for (enum fm_op op = FM_OP_SEND + 1; op < FM_OP_COUNT; op++)
		if (fm_op_in(op, query->needs->ops) && need_op(query, op, error))
			return -1;
	return 0;
}

/* Being granted FI_HMEM proves little: only a registration shows that the library has a driver. */
static int need_gpu_memory(struct query *query, struct fm_error *error)
{
	if (!query->needs->gpu_memory)
		return 0;

	struct fi_info *hints = fm_info_copy(query->bargain.hints);

	hints->caps |= FI_HMEM;
	hints->domain_attr->mr_mode |= FI_MR_HMEM;
	if (fm_bargain_try(&query->bargain, hints))
		return 0;

	const char *advice = fm_layers_of(query->bargain.offer->provider).core->advice.gpu;

	fm_error_set(error, FM_UNSUPPORTED,
		     "%s does not offer FI_HMEM for this traffic, so it cannot use a GPU's memory",
		     query->label.text);
	if (advice)
		fm_error_advise(error, "%s", advice);
	fm_error_advise(error, "--staged copies through host memory on any provider");
	return -1;
}

static int need_threads(struct query *query, struct fm_error *error)
{
	if (!query->needs->many_threads)
		return 0;

	struct fi_info *hints = fm_info_copy(query->bargain.hints);

	hints->domain_attr->threading = FI_THREAD_SAFE;
	if (fm_bargain_try(&query->bargain, hints))
		return 0;
	return fm_fail(
		error, FM_UNSUPPORTED,
		"%s cannot share a domain between threads; use --domain thread or one thread",
		query->label.text);
}

static int need_events(struct query *query, struct fm_error *error)
{
	bool possible = !(query->traits & FM_TRAIT_NO_WAIT_FD);

	if (query->needs->wait != FM_WAIT_EVENT)
		return 0;
	if (possible && (query->traits & FM_TRAIT_EVENTS_NEED_THREAD)) {
		struct fi_info *hints = fm_info_copy(query->bargain.hints);

		hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
		possible = fm_bargain_try(&query->bargain, hints);
	}
	if (possible)
		return 0;
	return fm_fail(error, FM_UNSUPPORTED,
		       "%s has no wait object that lets a thread sleep, which --wait event needs; "
		       "use --wait poll",
		       query->label.text);
}

static int need_multi_receive(struct query *query, struct fm_error *error)
{
	const struct fm_offer *offer = query->bargain.offer;

	if (!query->needs->multi_recv)
		return 0;

	struct fi_info *hints = fm_info_copy(query->bargain.hints);

	hints->caps |= FI_MULTI_RECV;
	if (fm_bargain_try(&query->bargain, fm_info_copy(hints))) {
		fi_freeinfo(hints);
		return 0;
	}
	fm_error_set(error, FM_UNSUPPORTED,
		     "%s has no multi-receive buffers, which --multi-recv needs",
		     query->label.text);
	suggest_stack(offer, hints, FM_OP_SEND, error);
	return -1;
}

static int need_shared_rx(struct query *query, struct fm_error *error)
{
	if (!query->needs->shared_rx)
		return 0;
	if (!(query->traits & FM_TRAIT_NO_SHARED_RX)) {
		struct fi_info *hints = fm_info_copy(query->bargain.hints);

		hints->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
		if (fm_bargain_try(&query->bargain, hints))
			return 0;
	}
	return fm_fail(error, FM_UNSUPPORTED,
		       "%s has no shared receive context, which --shared-rx needs; each endpoint "
		       "has its own receive queue, and most msg endpoints can share one",
		       query->label.text);
}

static int need_contexts(struct query *query, struct fm_error *error)
{
	const struct fi_domain_attr *domain = query->bargain.info->domain_attr;
	uint64_t most = FM_MIN(domain->max_ep_tx_ctx, domain->max_ep_rx_ctx);
	uint64_t contexts = query->needs->contexts;

	if (!contexts)
		return 0;
	if (query->needs->shared_rx)
		return fm_fail(error, FM_UNSUPPORTED,
			       "the contexts of a scalable endpoint cannot share a receive queue; "
			       "use --contexts or --shared-rx");

	struct fi_info *hints = fm_info_copy(query->bargain.hints);

	hints->caps |= FI_NAMED_RX_CTX;
	hints->ep_attr->tx_ctx_cnt = hints->ep_attr->rx_ctx_cnt = FM_MIN(contexts, most);
	if (!fm_bargain_try(&query->bargain, hints) ||
	    query->bargain.offer->endpoint == FM_ENDPOINT_MSG)
		return fm_fail(error, FM_UNSUPPORTED,
			       "%s has no scalable endpoints, which --contexts needs; use "
			       "--endpoints and --threads for an ordinary endpoint per thread",
			       query->label.text);
	if (contexts > most)
		return fm_fail(error, FM_UNSUPPORTED,
			       "%s has at most %" PRIu64
			       " contexts to a scalable endpoint, and --contexts asks for %" PRIu64,
			       query->label.text, most, contexts);
	return 0;
}

/* Gives the class's bit in a profile's set, or 0 if the text is not a class. */
static unsigned parse_class(const char *text, uint32_t *traffic_class)
{
	int label = fm_name_index(class_names, text);
	char *end = NULL;

	if (label >= 0) {
		*traffic_class = FI_TC_LABEL + (uint32_t)label;
		return FM_CLASS_BIT(*traffic_class);
	}
	if (strncasecmp(text, DSCP_PREFIX, strlen(DSCP_PREFIX)) != 0)
		return 0;
	text += strlen(DSCP_PREFIX);

	unsigned long dscp = strtoul(text, &end, 10);

	*traffic_class = fi_tc_dscp_set((uint8_t)dscp);
	return end != text && !*end && dscp <= MAX_DSCP ? FM_CLASS_DSCP : 0;
}

static int refuse_class(const struct query *query, unsigned known, struct fm_error *error)
{
	char list[128] = "";

	for (unsigned i = 0; class_names[i]; i++)
		if (known & (1U << i))
			fm_print(list + strlen(list), sizeof(list) - strlen(list), "%s%s",
				 i ? ", " : "", class_names[i]);
	return fm_fail(error, FM_UNSUPPORTED, "%s does not act on traffic class %s; it has %s%s",
		       query->label.text, query->needs->traffic_class, list,
		       known & FM_CLASS_DSCP ? ", dscp:N" : "");
}

static int need_mark(const struct query *query, const struct fm_steering *steering,
		     struct fm_error *error)
{
	const struct fm_offer *offer = query->bargain.offer;
	struct fm_subject subject = fm_subject_here(offer);
	const char *obstacle = steering->cannot_mark(&subject);

	if (!obstacle)
		return 0;
	return fm_fail(error, FM_UNSUPPORTED, "%s cannot use traffic class %s on %s: %s",
		       query->label.text, query->needs->traffic_class, offer->device.name,
		       obstacle);
}

static int need_class(struct query *query, struct fm_error *error)
{
	struct fm_layers stack = fm_layers_of(query->bargain.offer->provider);
	const struct fm_profile *profile = stack.top;
	const char *name = query->needs->traffic_class;
	unsigned known = profile->traffic_classes | FM_CLASS_BIT(FI_TC_BEST_EFFORT) |
			 (stack.core->steering ? FM_CLASS_DSCP : 0);

	if (!name || !*name)
		return 0;

	unsigned bit = parse_class(name, &query->traffic_class);

	if (!bit)
		return fm_fail(error, FM_BAD_INPUT,
			       "'%s' is not a traffic class; give a name such as low-latency, or "
			       "dscp:0 to dscp:63",
			       name);
	if (bit == FM_CLASS_DSCP && stack.core->steering)
		return need_mark(query, stack.core->steering, error);

	struct fi_info *hints = fm_info_copy(query->bargain.hints);

	hints->domain_attr->tclass = hints->tx_attr->tclass = query->traffic_class;
	if (!fm_bargain_try(&query->bargain, hints))
		return refuse_class(query, known & ~bit, error);
	/* Most providers accept any class and ignore it. An unknown one must at least echo it. */
	if ((known & bit) || (profile == &fm_profile_generic &&
			      query->bargain.info->tx_attr->tclass == query->traffic_class))
		return 0;
	return refuse_class(query, known, error);
}

static void wish_for_ordered_writes(struct query *query)
{
	static const uint64_t orders[] = {FI_ORDER_RMA_WAW, FI_ORDER_WAW};

	if (!query->needs->ordered_writes || (query->traits & FM_TRAIT_ORDER_SLOWS_WRITES) ||
	    !(query->needs->ops & FM_OPS_WRITE))
		return;
	for (size_t i = 0; i < FM_COUNT(orders) && !fm_info_orders_writes(query->bargain.info);
	     i++) {
		struct fi_info *hints = fm_info_copy(query->bargain.hints);

		hints->tx_attr->msg_order = hints->rx_attr->msg_order = orders[i];
		fm_bargain_try(&query->bargain, hints);
	}
}

static void wish_for_cq_data(struct query *query)
{
	if (!query->needs->cq_data || fm_info_has_cq_data(query->bargain.info))
		return;

	struct fi_info *hints = fm_info_copy(query->bargain.hints);

	fm_hints_add_ops(hints, FM_OP_BIT(FM_OP_SEND_DATA));
	fm_bargain_try(&query->bargain, hints);
}

static void wish_for_sources(struct query *query)
{
	if (!query->needs->sources || !(query->traits & FM_TRAIT_SOURCES))
		return;

	struct fi_info *hints = fm_info_copy(query->bargain.hints);

	hints->caps |= FI_SOURCE;
	hints->domain_attr->av_type = FI_AV_TABLE;
	fm_bargain_try(&query->bargain, hints);
}

static int negotiate(struct query *query, struct fm_error *error)
{
	static int (*const steps[])(struct query *, struct fm_error *) = {
		need_threads, need_events,	  need_shared_rx,  need_contexts,
		need_ops,     need_multi_receive, need_gpu_memory, need_class,
	};
	const struct fm_needs *needs = query->needs;

	for (size_t i = 0; i < FM_COUNT(steps); i++)
		if (steps[i](query, error))
			return -1;
	wish_for_ordered_writes(query);
	wish_for_cq_data(query);
	wish_for_sources(query);
	fm_bargain_size(&query->bargain, FM_SIZE_IOV, needs->iov);
	if (!(query->traits & FM_TRAIT_NO_LARGER_INJECT))
		fm_bargain_size(&query->bargain, FM_SIZE_INJECT, needs->inject);
	fm_bargain_size(&query->bargain, FM_SIZE_TX, needs->tx);
	fm_bargain_size(&query->bargain, FM_SIZE_RX, needs->rx);
	return 0;
}

/* Only a question: as a default, the level would slow every transfer. */
static bool accepts_levels(const struct fm_bargain *bargain)
{
	struct fi_info *hints = fm_info_copy(bargain->hints);

	hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;

	struct fi_info *info = fm_info_for(bargain->offer, hints);
	bool accepted = info && (info->tx_attr->op_flags & FI_DELIVERY_COMPLETE) &&
			bargain->offer->endpoint != FM_ENDPOINT_DGRAM;

	fi_freeinfo(info);
	fi_freeinfo(hints);
	return accepted;
}

/* What providers read when objects are opened, but do not all copy from the hints. */
static void complete_info(const struct query *query, struct fi_info *info)
{
	if (info->domain_attr->av_type == FI_AV_UNSPEC)
		info->domain_attr->av_type = FI_AV_TABLE;
	if (query->traffic_class)
		info->domain_attr->tclass = info->tx_attr->tclass = query->traffic_class;
	if (query->needs->contexts)
		info->ep_attr->tx_ctx_cnt = info->ep_attr->rx_ctx_cnt = query->needs->contexts;
	info->domain_attr->data_progress = query->bargain.hints->domain_attr->data_progress;
}

static void cap_by_core(const struct fm_offer *offer, struct fm_grant *grant)
{
	struct fm_offer core = *offer;

	core.provider[strcspn(core.provider, ";")] = '\0';
	core.endpoint = FM_ENDPOINT_DGRAM;
	core.layered = false;

	struct fm_bargain bargain = {.offer = &core};

	if (!fm_bargain_try(&bargain, fm_hints_new(core.provider, 0)))
		return;
	grant->tx.granted = FM_MIN(grant->tx.granted, fm_info_size(bargain.info, FM_SIZE_TX));
	grant->rx.granted = FM_MIN(grant->rx.granted, fm_info_size(bargain.info, FM_SIZE_RX));
	fi_freeinfo(bargain.info);
	fi_freeinfo(bargain.hints);
}

int fm_query(const struct fm_offer *offer, const struct fm_needs *needs, struct fi_info **info,
	     struct fm_grant *grant, struct fm_error *error)
{
	struct fm_subject subject = fm_subject_here(offer);
	struct query query = {
		.bargain = {.offer = offer},
		.needs = needs,
		.traits = fm_stack_traits(&subject),
		.label = label_of(offer->provider, offer->endpoint),
	};

	if (!offer->ops && offer->fault[0])
		return fm_fail(error, FM_UNSUPPORTED, "%s", offer->fault);
	if (!fm_bargain_try(&query.bargain, fm_hints_new(offer->provider, 0)))
		return fm_fail(error, FM_FAILED, "libfabric no longer offers %s on %s",
			       query.label.text, offer->device.name);

	int status = negotiate(&query, error);

	if (status == 0) {
		complete_info(&query, query.bargain.info);
		*grant = fm_grant_for(&subject, needs, query.bargain.info);
		if ((query.traits & FM_TRAIT_LEVELS_IF_ACCEPTED) && accepts_levels(&query.bargain))
			grant->write_levels = grant->send_levels = true;
		grant->sources = query.bargain.hints->caps & FI_SOURCE;
		if (query.traits & FM_TRAIT_CORE_QUEUES)
			cap_by_core(offer, grant);
		*info = query.bargain.info;
	} else {
		fi_freeinfo(query.bargain.info);
	}
	fi_freeinfo(query.bargain.hints);
	return status;
}
