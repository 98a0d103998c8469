/* Sizes: an offer's limits and features for `fabmark info`, and a grant for a result. */
#include "fabmark/offer_limits.h"
#include "fabric/query.h"

/* clang-format off */
static const struct fm_field size_limit_fields[] = {
	FM_FIELD_AS(fm_size_limit, usual, "default"),
	FM_FIELD(fm_size_limit, max),
	FM_INLINE(fm_size_limit, asked, fm_row_queue),
};
static FM_SCHEMA(fm_size_limit, size_limit_fields);

static const struct fm_field limits_fields[] = {
	FM_STRUCT(fm_offer_limits, tx, fm_size_limit),
	FM_STRUCT(fm_offer_limits, rx, fm_size_limit),
	FM_STRUCT(fm_offer_limits, iov, fm_size_limit),
	FM_STRUCT(fm_offer_limits, inject, fm_size_limit),
	FM_FIELD(fm_offer_limits, max_message),
	FM_FIELD(fm_offer_limits, max_cq_size),
	FM_VALUES(fm_offer_limits, features),
};
FM_SCHEMA(fm_offer_limits, limits_fields);
/* clang-format on */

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

static int64_t known(uint64_t limit)
{
	return limit < INT64_MAX ? (int64_t)limit : FM_NO_COUNT;
}

static struct fm_row_queue queue_of(const struct fm_size_grant *size)
{
	return (struct fm_row_queue){size->requested ? known(size->requested) : FM_NO_COUNT,
				     known(size->granted), size->enforced ? FM_YES : FM_NO};
}

struct fm_row_queues fm_grant_queues(const struct fm_grant *grant, const struct fm_size_grant *cq)
{
	return (struct fm_row_queues){.tx = queue_of(&grant->tx),
				      .rx = queue_of(&grant->rx),
				      .cq = queue_of(cq),
				      .iov = queue_of(&grant->iov),
				      .inject = queue_of(&grant->inject)};
}

static struct fm_size_limit limit_of(const struct fm_size_grant *usual,
				     const struct fm_size_grant *most,
				     const struct fm_size_grant *given)
{
	return (struct fm_size_limit){known(usual->granted), known(most->granted), queue_of(given)};
}

int fm_offer_read_limits(const struct fm_offer *offer, const struct fm_needs *asked,
			 struct fm_offer_limits *limits, struct fm_error *error)
{
	struct fm_grant usual, given, tx, rx, iov, inject, unused;
	struct fm_error refusal;

	/* One maximum at a time, since one can depend on another. */
	if (ask(offer, &(struct fm_needs){0}, &usual, error) || ask(offer, asked, &given, error) ||
	    ask(offer, &(struct fm_needs){.tx.wanted = UINT64_MAX}, &tx, error) ||
	    ask(offer, &(struct fm_needs){.rx.wanted = UINT64_MAX}, &rx, error) ||
	    ask(offer, &(struct fm_needs){.iov.wanted = UINT64_MAX}, &iov, error) ||
	    ask(offer, &(struct fm_needs){.inject.wanted = UINT64_MAX}, &inject, error))
		return -1;
	limits->tx = limit_of(&usual.tx, &tx.tx, &given.tx);
	limits->rx = limit_of(&usual.rx, &rx.rx, &given.rx);
	limits->iov = limit_of(&usual.iov, &iov.iov, &given.iov);
	limits->inject = limit_of(&usual.inject, &inject.inject, &given.inject);
	limits->max_message = known(usual.max_message);
	limits->max_cq_size = known(usual.max_cq_size);
	for (size_t i = 0; i < FM_COUNT(features); i++)
		if (ask(offer, &features[i].needs, &unused, &refusal) == 0)
			fm_texts_add(&limits->features, features[i].name);
	return 0;
}
