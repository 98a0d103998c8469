/* Setting up the receives of a link, or of several links together. */
#include <stdlib.h>

#include "engine/link.h"

static enum fm_slot_kind slot_kind(const struct fm_inbox *inbox, const struct fm_shape *shape)
{
	if (inbox->slabs)
		return FM_SLOT_SLAB;
	return shape->stamped || inbox->rotates ? FM_SLOT_RECEIVE : FM_SLOT_PLAIN_RECEIVE;
}

static int prepare(struct fm_inbox *inbox, struct fm_endpoint *endpoint, void *descriptor,
		   const struct fm_shape *shape, struct fm_error *error)
{
	struct fm_transfer_spec spec = {
		.size = inbox->buffers.stride - shape->rx_prefix,
		.descriptor = descriptor,
	};

	if (inbox->slabs) {
		fm_transfer_prepare_receive(inbox->transfers, endpoint, FM_RECEIVE_SLAB, &spec);
		return fm_endpoint_set_slab_margin(endpoint, inbox->longest, error);
	}
	spec.size = inbox->longest;
	spec.segments = shape->segments;
	fm_transfer_prepare_receive(&inbox->transfers[0], endpoint, FM_RECEIVE_MESSAGE, &spec);
	fm_transfer_prepare_receive(&inbox->transfers[1], endpoint, FM_RECEIVE_TAGGED, &spec);
	return 0;
}

int fm_inbox_open(struct fm_inbox *inbox, struct fm_endpoint *endpoint, struct fm_link *link,
		  const struct fm_share *share, const struct fm_shape *shape,
		  struct fm_error *error)
{
	struct fm_region region;

	if (fm_memory_map(inbox->buffers.stride * inbox->buffers.count, share->settings.huge_pages,
			  &inbox->memory, error) ||
	    fm_region_register(endpoint, inbox->memory.start, inbox->memory.size, &region, error) ||
	    prepare(inbox, endpoint, region.descriptor, shape, error))
		return -1;
	inbox->slots = fm_alloc(inbox->slot_count, sizeof(*inbox->slots));
	for (uint32_t i = 0; i < inbox->slot_count; i++) {
		struct fm_slot *slot = &inbox->slots[i];

		*slot = (struct fm_slot){
			.kind = slot_kind(inbox, shape),
			.link = link,
			.group = inbox,
			.buffer = inbox->memory.start + fm_area_at(&inbox->buffers, inbox->turn++),
			.transfer = &inbox->transfers[i >= inbox->untagged_count],
		};
		ssize_t result = fm_post(slot->transfer, slot->buffer, slot);

		if (result != 0)
			return fm_fail(
				error, FM_FAILED,
				"the provider refused receive %u of %u: %s; try fewer --receives",
				i + 1, inbox->slot_count, fm_fabric_strerror(result));
	}
	return 0;
}

void fm_inbox_free(struct fm_inbox *inbox)
{
	fm_memory_unmap(&inbox->memory);
	free(inbox->slots);
}
