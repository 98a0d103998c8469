#include "sst/frames.h"

/* A frame that this many later ones have overtaken is taken for lost. */
enum { OVERTAKEN = 3 };

static uint32_t shift_out(uint32_t bits, uint32_t count)
{
	return (uint32_t)((uint64_t)bits >> count);
}

static uint32_t first_bits(uint32_t count)
{
	return (uint32_t)((UINT64_C(1) << count) - 1);
}

bool fm_frame_ack_add(struct fm_frame_ack *ack, uint32_t sequence)
{
	uint32_t ahead = sequence - ack->expected;

	if (ahead >= FM_MAX_FRAMES || (ack->beyond >> ahead & 1))
		return false;
	ack->beyond |= 1U << ahead;
	for (; ack->beyond & 1; ack->beyond >>= 1)
		ack->expected++;
	return true;
}

void fm_frames_retire(struct fm_frames *frames, uint64_t position)
{
	for (; frames->oldest != frames->next; frames->oldest++) {
		const struct fm_sst_frame *frame = fm_frames_at(frames, frames->oldest);

		if (frame->position + frame->length > position)
			break;
	}
}

void fm_frames_sent(struct fm_frames *frames, struct fm_sst_frame frame, uint64_t now)
{
	if (frames->oldest == frames->next)
		frames->waiting_since = now;
	if (frames->timed_at == 0) {
		frames->timed = frames->next;
		frames->timed_at = now;
	}
	fm_frames_add(frames, frame);
}

static void retire_some(struct fm_frames *frames, uint32_t count, uint64_t now)
{
	if (frames->timed_at != 0 && frames->timed - frames->oldest < count) {
		uint64_t sample = now - frames->timed_at;

		frames->round_trip =
			frames->round_trip ? (7 * frames->round_trip + sample) / 8 : sample;
		frames->backed_off = 0;
		frames->timed_at = 0;
	}
	frames->oldest += count;
	frames->arrived = shift_out(frames->arrived, count);
	frames->due = shift_out(frames->due, count);
	frames->repeated = shift_out(frames->repeated, count);
	frames->waiting_since = now;
}

static uint32_t overtaken(uint32_t arrived)
{
	if (__builtin_popcount(arrived) < OVERTAKEN)
		return 0;
	for (int i = 1; i < OVERTAKEN; i++)
		arrived ^= 1U << (31 - __builtin_clz(arrived));
	return first_bits((uint32_t)(31 - __builtin_clz(arrived)));
}

void fm_frames_take_ack(struct fm_frames *frames, struct fm_frame_ack ack, uint64_t now)
{
	uint32_t count = ack.expected - frames->oldest;

	if (count > frames->next - frames->oldest)
		return;
	if (count > 0)
		retire_some(frames, count, now);
	frames->arrived |= ack.beyond & first_bits(frames->next - frames->oldest);
	frames->due |= overtaken(frames->arrived) & ~frames->repeated;
	frames->due &= ~frames->arrived;
}

void fm_frames_check_timer(struct fm_frames *frames, uint64_t now)
{
	uint64_t timeout =
		FM_MAX(FM_LEAST_RETRANSMIT_TIMEOUT + 3 * frames->round_trip, frames->backed_off);

	if (frames->oldest == frames->next ||
	    now - frames->waiting_since < FM_MIN(timeout, frames->longest_timeout))
		return;
	frames->due = first_bits(frames->next - frames->oldest) & ~frames->arrived;
	frames->backed_off = FM_MIN(2 * timeout, frames->longest_timeout);
	frames->waiting_since = now;
}

bool fm_frames_due(const struct fm_frames *frames, uint32_t *sequence)
{
	if (frames->due == 0)
		return false;
	*sequence = frames->oldest + (uint32_t)__builtin_ctz(frames->due);
	return true;
}

void fm_frames_repeated(struct fm_frames *frames, uint32_t sequence)
{
	uint32_t bit = 1U << (sequence - frames->oldest);

	frames->due &= ~bit;
	frames->repeated |= bit;
	/* An acknowledgement could answer either copy, so it would not time the round trip. */
	frames->timed_at = 0;
}
