/* An offer's defaults and maxima, as `fabmark info` shows them. */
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

int fm_offer_limits(const struct fm_offer *offer, json_t **limits, struct fm_error *error)
{
	struct fm_grant usual, most;

	if (ask(offer, &(struct fm_needs){0}, &usual, error))
		return -1;

	json_t *all = json_object();

	/* One at a time, since the maximum of one can depend on another. */
	for (size_t i = 0; i < FM_COUNT(sizes); i++) {
		struct fm_needs needs = {0};
		struct fm_size_need *need = (void *)((char *)&needs + sizes[i].need);

		need->wanted = UINT64_MAX;
		if (ask(offer, &needs, &most, error)) {
			json_decref(all);
			return -1;
		}
		json_object_set_new(all, sizes[i].name,
				    json_pack("{s:I, s:I, s:b}", "default",
					      (json_int_t)size_in(&usual, i)->granted, "max",
					      (json_int_t)size_in(&most, i)->granted, "enforced",
					      size_in(&usual, i)->enforced));
	}
	json_object_set_new(all, "max_message",
			    usual.max_message < INT64_MAX
				    ? json_integer((json_int_t)usual.max_message)
				    : json_null());
	json_object_set_new(all, "max_cq_size",
			    usual.max_cq_size < INT64_MAX
				    ? json_integer((json_int_t)usual.max_cq_size)
				    : json_null());
	*limits = all;
	return 0;
}
