/* A frame is a four-byte length, a four-byte kind (both big-endian), and that many bytes. */
#ifndef FABMARK_CONTROL_FRAME_H
#define FABMARK_CONTROL_FRAME_H

#include <jansson.h>
#include <time.h>

#include "fabmark/clock.h"

enum {
	FM_FRAME_HEADER = 8,
	FM_FRAME_LIMIT_STRANGER = 64, /* Bytes, until the peer has proved that it holds the key. */
	FM_FRAME_LIMIT = 256 << 20,
};

/* Those up to FM_FRAME_BYE never change, so that any two versions can tell each other apart. */
enum fm_frame_kind {
	FM_FRAME_CHALLENGE = 0x666d0001,
	FM_FRAME_PROOF,
	FM_FRAME_REFUSAL,
	FM_FRAME_INTRODUCTION,
	FM_FRAME_BYE, /* With the reason, unless the run is simply over. */
	FM_FRAME_BEAT,
	FM_FRAME_MESSAGE,
	FM_FRAME_RESET,	      /* The agent echoes it once the worker is gone. */
	FM_FRAME_WORKER_LOST, /* With the cause. */
	FM_FRAME_PACE,	      /* To a worker: the nanoseconds between its heartbeats. */
	FM_FRAME_EXCUSE,      /* From a worker: "NANOSECONDS ACTIVITY", as in fm_line_excuse. */
	FM_FRAME_SEGMENT,     /* From a worker: the id of its case's segment. */
	FM_FRAME_HAND_BACK,   /* From a worker: a request that a new worker should answer. */
	FM_FRAME_KINDS_END,
};

struct fm_frame {
	enum fm_frame_kind kind;
	size_t length;
	char *bytes; /* With a zero after them. */
};

/* Starts zeroed. It never reads past a frame, so a descriptor can change hands between frames. */
struct fm_frame_reader {
	unsigned char header[FM_FRAME_HEADER];
	size_t received;
	struct fm_frame frame;
};

enum fm_frame_status { FM_FRAME_WHOLE, FM_FRAME_PARTIAL, FM_FRAME_CLOSED, FM_FRAME_INVALID };

void fm_frame_header(enum fm_frame_kind kind, size_t length, unsigned char *header);

/* Reads what a non-blocking descriptor has. The caller frees a whole frame's bytes. */
enum fm_frame_status fm_frame_read(struct fm_frame_reader *reader, int descriptor, size_t limit,
				   struct fm_frame *frame);
void fm_frame_reader_clear(struct fm_frame_reader *reader);

/* Takes over the message. One that cannot be sent becomes an error message that says so. */
struct fm_frame fm_frame_from_json(enum fm_frame_kind kind, json_t *message);
/* NULL unless the frame holds a JSON object. */
json_t *fm_frame_to_json(const struct fm_frame *frame);

/* Copies a peer's text, replacing characters that could control a terminal. */
void fm_copy_printable(char *buffer, size_t size, const char *text);

static inline struct timespec fm_timespec(uint64_t ns)
{
	return (struct timespec){(time_t)(ns / FM_SECOND), (long)(ns % FM_SECOND)};
}

/* Heartbeats are rare, as each wakes a CPU that may be measuring. */
static inline uint64_t fm_beat_interval(uint64_t timeout_ns)
{
	return FM_MAX(FM_MIN(FM_SECOND, timeout_ns / 4), FM_MILLISECOND);
}

/* All processes of a host beat at the same instants, and so disturb it once. */
static inline uint64_t fm_next_beat(uint64_t now, uint64_t interval_ns)
{
	return fm_round_up(now + 1, interval_ns);
}

#endif
