#include "engine/control.h"

_Static_assert(FM_CONTROL_TYPES <= 1 << (32 - FM_CONTROL_TYPE_SHIFT), "the room for a type");

static uint8_t bits_to_count(uint64_t count)
{
	uint8_t bits = 0;

	while (UINT64_C(1) << bits < count)
		bits++;
	return bits;
}

struct fm_control_bits fm_control_bits_for(uint64_t flows, size_t parts)
{
	return (struct fm_control_bits){bits_to_count(FM_MIN(flows, (uint64_t)FM_MAX_HANDLES)),
					bits_to_count(parts)};
}

uint32_t fm_control_reach(struct fm_control_bits bits)
{
	/* A quarter of the range, so that an overtaken credit does not look like a new one. */
	return 1U << (FM_CONTROL_TYPE_SHIFT - bits.flow - bits.part - 2);
}

size_t fm_control_length(bool lossy, size_t parts)
{
	size_t report = offsetof(struct fm_loss_report, received) + parts * sizeof(uint64_t);

	return FM_STAMP_BYTES + (lossy ? report : 0);
}

void fm_control_to_header(const struct fm_control *control, char *header)
{
	fm_stamp_write(header, FM_STAMP_BYTES,
		       &(struct fm_stamp){.sequence = control->sequence,
					  .handle = control->flow,
					  .part = control->part,
					  .type = (uint8_t)control->type});
}

struct fm_control fm_control_from_header(const char *header)
{
	struct fm_stamp stamp = fm_stamp_read(header, FM_STAMP_BYTES, 0);

	return (struct fm_control){(enum fm_control_type)stamp.type, stamp.handle, stamp.sequence,
				   FM_STAMP_SEQUENCE_BITS, stamp.part};
}
