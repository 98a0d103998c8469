#include "fabric/sizes.h"

/* Providers that check nothing keep sizes in an int. */
#define LARGEST_SIZE (UINT64_C(1) << 30)

uint64_t fm_info_size(const struct fi_info *info, enum fm_size size)
{
	const uint64_t sizes[FM_SIZE_COUNT] = {
		[FM_SIZE_IOV] = FM_MIN(info->tx_attr->iov_limit, info->rx_attr->iov_limit),
		[FM_SIZE_INJECT] = info->tx_attr->inject_size,
		[FM_SIZE_TX] = info->tx_attr->size,
		[FM_SIZE_RX] = info->rx_attr->size,
	};

	return sizes[size];
}

static void set_size(struct fi_info *hints, enum fm_size size, uint64_t value)
{
	size_t *const fields[FM_SIZE_COUNT] = {
		[FM_SIZE_IOV] = &hints->tx_attr->iov_limit,
		[FM_SIZE_INJECT] = &hints->tx_attr->inject_size,
		[FM_SIZE_TX] = &hints->tx_attr->size,
		[FM_SIZE_RX] = &hints->rx_attr->size,
	};

	*fields[size] = value;
	hints->rx_attr->iov_limit = hints->tx_attr->iov_limit;
}

/* Some providers answer with less than was asked for, which is a refusal too. */
static bool has_sizes(const struct fi_info *info, const struct fi_info *hints)
{
	for (enum fm_size size = 0; size < FM_SIZE_COUNT; size++)
		if (fm_info_size(info, size) < fm_info_size(hints, size))
			return false;
	return true;
}

bool fm_bargain_try(struct fm_bargain *bargain, struct fi_info *hints)
{
	struct fi_info *info = fm_info_for(bargain->offer, hints);

	if (!info || !has_sizes(info, hints)) {
		fi_freeinfo(info);
		fi_freeinfo(hints);
		return false;
	}
	fi_freeinfo(bargain->hints);
	fi_freeinfo(bargain->info);
	bargain->hints = hints;
	bargain->info = info;
	return true;
}

static bool try_size(struct fm_bargain *bargain, enum fm_size size, uint64_t value)
{
	struct fi_info *hints = fm_info_copy(bargain->hints);

	set_size(hints, size, value);
	return fm_bargain_try(bargain, hints);
}

/*
 * libfabric refuses what is too large and does not say what would do. Most maxima are the default
 * times a power of two, so doubling and then one step up ends most searches in a few calls.
 */
static void search(struct fm_bargain *bargain, enum fm_size size, uint64_t refused)
{
	uint64_t accepted = fm_info_size(bargain->info, size);

	/* A variable can move a default past the maximum. */
	if (accepted >= refused)
		return;
	while (accepted && accepted * 2 < refused) {
		if (try_size(bargain, size, accepted * 2))
			accepted *= 2;
		else
			refused = accepted * 2;
	}
	for (uint64_t next = accepted + 1; next < refused && next > accepted;
	     next = accepted + (refused - accepted) / 2) {
		if (try_size(bargain, size, next))
			accepted = next;
		else
			refused = next;
	}
}

void fm_bargain_size(struct fm_bargain *bargain, enum fm_size size, struct fm_size_need need)
{
	uint64_t goal = FM_MIN(need.requested ? need.requested : need.wanted, LARGEST_SIZE);

	if (!need.requested && goal <= fm_info_size(bargain->info, size))
		return;
	if (!try_size(bargain, size, goal))
		search(bargain, size, goal);
}
