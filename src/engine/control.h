/*
 * Control messages: credits, probes and their acknowledgements. Each has a type, a flow and a
 * sequence number, and they travel in one of two ways.
 *
 * On a reliable endpoint with CQ data, all three are in the CQ data of an empty message, so the
 * receiver reads no buffer. Elsewhere they are in a header, which has the form of a payload's stamp
 * but a type other than FM_CONTROL_NONE. On datagram endpoints a loss report follows the header.
 */
#ifndef FABMARK_ENGINE_CONTROL_H
#define FABMARK_ENGINE_CONTROL_H

#include "engine/payload.h"
#include "fabmark/plan.h"

/* When several are owed, they go in this order. */
enum fm_control_type {
	FM_CONTROL_NONE, /* The message is data. */
	/* From the target. */
	FM_CONTROL_ACK, /* Of a probe. */
	FM_CONTROL_CREDIT,
	FM_CONTROL_GO,	 /* Send one round. In a collective: your chunk waits for another rank. */
	FM_CONTROL_STOP, /* There are no more rounds. */
	/* From the initiator. All but the last are probes, which get an acknowledgement. */
	FM_CONTROL_SYNC,
	FM_CONTROL_OPEN,  /* The window opens on the acknowledgement. */
	FM_CONTROL_CLOSE, /* The window closes on the acknowledgement. */
	FM_CONTROL_TURN,  /* The next round is yours to start. */
	FM_CONTROL_CHECK, /* A plain write has landed: verify it. */
	FM_CONTROL_TYPES,
	/* Between two stages, which keep them from the rest of the engine. See stage.h. */
	FM_CONTROL_FETCH = 14,
	FM_CONTROL_FETCHED,
};

_Static_assert(FM_CONTROL_TYPES <= FM_CONTROL_FETCH, "a type has four bits");

static inline bool fm_control_is_for_generator(enum fm_control_type type)
{
	return type == FM_CONTROL_GO || type == FM_CONTROL_STOP || type == FM_CONTROL_TURN;
}

struct fm_control {
	enum fm_control_type type;
	uint32_t flow; /* The handle that its receiver has for the sender. */
	/*
	 * How many operations the initiator has sent, or the target has counted. CHECK: the write's
	 * number. GO: 1 if the round is measured. TURN: how many sinks have finished.
	 */
	uint64_t sequence;
	unsigned sequence_bits; /* Only these have arrived. See fm_sequence_widen. */
	uint32_t part;		/* CHECK only. */
};

/* Follows every header where messages can be lost. The counts cover only the window. */
struct fm_loss_report {
	uint64_t probe;	 /* The number of the latest probe that its sender knows of. */
	uint64_t probed; /* The highest sequence number that a probe has given. */
	uint64_t duplicates, reordered;
	uint64_t received[2 * FM_MAX_PARTS]; /* Per part, and then with drawn sizes their bytes. */
};

/* CQ data, from its highest bit: type, sequence, the part of a CHECK, flow. */
enum { FM_CONTROL_TYPE_SHIFT = 28 };

struct fm_control_bits {
	uint8_t flow, part;
};

/* For a receiver that has this many flows. */
struct fm_control_bits fm_control_bits_for(uint64_t flows, size_t parts);
/* How many operations may be unacknowledged without two having the same sequence bits. */
uint32_t fm_control_reach(struct fm_control_bits bits);
/* Bytes of a header and of the loss report, if there is one. */
size_t fm_control_length(bool lossy, size_t parts);

static inline enum fm_control_type fm_control_type_of(uint64_t data)
{
	return (enum fm_control_type)((uint32_t)data >> FM_CONTROL_TYPE_SHIFT);
}

static inline uint32_t fm_control_to_data(const struct fm_control *control,
					  struct fm_control_bits bits)
{
	uint32_t rest = (uint32_t)control->sequence;

	if (control->type == FM_CONTROL_CHECK)
		rest = rest << bits.part | control->part;
	return (uint32_t)control->type << FM_CONTROL_TYPE_SHIFT |
	       (uint32_t)fm_low_bits(rest << bits.flow | control->flow, FM_CONTROL_TYPE_SHIFT);
}

FM_HOT struct fm_control fm_control_unpack(enum fm_control_type type, uint64_t data,
					   struct fm_control_bits bits)
{
	unsigned part_bits = type == FM_CONTROL_CHECK ? bits.part : 0;
	uint64_t rest = fm_low_bits(data, FM_CONTROL_TYPE_SHIFT) >> bits.flow;

	return (struct fm_control){
		.type = type,
		.flow = (uint32_t)fm_low_bits(data, bits.flow),
		.sequence = rest >> part_bits,
		.sequence_bits = FM_CONTROL_TYPE_SHIFT - bits.flow - part_bits,
		.part = (uint32_t)fm_low_bits(rest, part_bits),
	};
}

static inline struct fm_control fm_control_from_data(uint64_t data, struct fm_control_bits bits)
{
	return fm_control_unpack(fm_control_type_of(data), data, bits);
}

/* A request or a reply has the CQ data of a CHECK, but no type. */
static inline uint32_t fm_call_to_data(const struct fm_stamp *stamp, struct fm_control_bits bits)
{
	struct fm_control check = {FM_CONTROL_CHECK, stamp->handle, stamp->sequence, 0,
				   stamp->part};

	return (uint32_t)fm_low_bits(fm_control_to_data(&check, bits), FM_CONTROL_TYPE_SHIFT);
}

static inline struct fm_control fm_call_from_data(uint64_t data, struct fm_control_bits bits)
{
	return fm_control_unpack(FM_CONTROL_CHECK, data, bits);
}

/* A header has FM_STAMP_BYTES, and is in host memory. */
void fm_control_to_header(const struct fm_control *control, char *header);
struct fm_control fm_control_from_header(const char *header);

#endif
