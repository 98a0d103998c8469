/* Sizes as JSON: an offer's limits and features for `fabmark info`, and a grant for a result. */
#include <stddef.h>

#include "fabric/query.h"

static const struct {
	const char *name;
	size_t need, grant;
} sizes[] = {
	{"tx", offsetof(struct fm_needs, tx), offsetof(struct fm_grant, tx)},
	{"rx", offsetof(struct fm_needs, rx), offsetof(struct fm_grant, rx)},
	{"iov", offsetof(struct fm_needs, iov), offsetof(struct fm_grant, iov)},
	{"inject", offsetof(struct fm_needs, inject), offsetof(struct fm_grant, inject)},
};

static const struct {
	const char *name;
	struct fm_needs needs;
} features[] = {
	{"wait event", {.wait = FM_WAIT_EVENT}},
	{"shared-rx", {.shared_rx = true}},
	{"multi-recv", {.multi_recv = true}},
	{"contexts", {.contexts = 2}},
};

static int ask(const struct fm_offer *offer, const struct fm_needs *needs, struct fm_grant *grant,
	       struct fm_error *error)
{
	struct fi_info *info = NULL;
	int status = fm_query(offer, needs, &info, grant, error);

	fi_freeinfo(info);
	return status;
}

static const struct fm_size_grant *size_in(const struct fm_grant *grant, size_t index)
{
	return (const void *)((const char *)grant + sizes[index].grant);
}

static json_t *known(uint64_t limit)
{
	return limit < INT64_MAX ? json_integer((json_int_t)limit) : json_null();
}

static json_t *size_to_json(const struct fm_size_grant *size)
{
	return json_pack("{so so sb}", "requested",
			 size->requested ? known(size->requested) : json_null(), "granted",
			 known(size->granted), "enforced", size->enforced);
}

static struct fm_row_queue queue_of(const struct fm_size_grant *size)
{
	return (struct fm_row_queue){
		size->requested && size->requested < INT64_MAX ? (int64_t)size->requested
							       : FM_NO_COUNT,
		size->granted < INT64_MAX ? (int64_t)size->granted : FM_NO_COUNT,
		size->enforced ? FM_YES : FM_NO};
}

struct fm_row_queues fm_grant_queues(const struct fm_grant *grant, const struct fm_size_grant *cq)
{
	return (struct fm_row_queues){.tx = queue_of(&grant->tx),
				      .rx = queue_of(&grant->rx),
				      .cq = queue_of(cq),
				      .iov = queue_of(&grant->iov),
				      .inject = queue_of(&grant->inject)};
}

static json_t *limit_to_json(const struct fm_size_grant *usual, const struct fm_size_grant *most,
			     const struct fm_size_grant *given)
{
	json_t *limit =
		json_pack("{so so}", "default", known(usual->granted), "max", known(most->granted));

	json_object_update_new(limit, size_to_json(given));
	return limit;
}

static json_t *list_features(const struct fm_offer *offer)
{
	json_t *names = json_array();
	struct fm_grant grant;
	struct fm_error refusal;

	for (size_t i = 0; i < FM_COUNT(features); i++)
		if (ask(offer, &features[i].needs, &grant, &refusal) == 0)
			json_array_append_new(names, json_string(features[i].name));
	return names;
}

int fm_offer_limits(const struct fm_offer *offer, const struct fm_needs *asked, json_t **limits,
		    struct fm_error *error)
{
	struct fm_grant usual, given, most[FM_COUNT(sizes)];

	if (ask(offer, &(struct fm_needs){0}, &usual, error) || ask(offer, asked, &given, error))
		return -1;
	/* One at a time, since the maximum of one can depend on another. */
	for (size_t i = 0; i < FM_COUNT(sizes); i++) {
		struct fm_needs needs = {0};
		struct fm_size_need *need = (void *)((char *)&needs + sizes[i].need);

		need->wanted = UINT64_MAX;
		if (ask(offer, &needs, &most[i], error))
			return -1;
	}
	*limits = json_object();
	for (size_t i = 0; i < FM_COUNT(sizes); i++)
		json_object_set_new(*limits, sizes[i].name,
				    limit_to_json(size_in(&usual, i), size_in(&most[i], i),
						  size_in(&given, i)));
	json_object_set_new(*limits, "max_message", known(usual.max_message));
	json_object_set_new(*limits, "max_cq_size", known(usual.max_cq_size));
	json_object_set_new(*limits, "features", list_features(offer));
	return 0;
}
