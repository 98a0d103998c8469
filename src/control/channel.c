#include "control/channel.h"

#include <errno.h>
#include <event2/buffer.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A loss is declared this much before the timeout at most, which leaves time to end the run. */
#define MARGIN_NS (250 * FM_MILLISECOND)

enum { MAX_SKIPPED_BEATS = 1024 };

struct fm_channel {
	int input, output;
	struct event *readable, *writable, *timer;
	struct fm_frame_reader reader;
	struct evbuffer *unsent;
	size_t limit;
	const struct fm_channel_handler *handler;
	void *owner;

	uint64_t beat_ns, patience_ns;
	uint64_t last_heard, excused_until, next_beat, timer_due;
};

static void on_readable(evutil_socket_t descriptor, short what, void *context)
{
	struct fm_channel *channel = context;
	struct fm_frame frame;
	enum fm_frame_status status =
		fm_frame_read(&channel->reader, descriptor, channel->limit, &frame);

	(void)what;
	/* Heartbeats that have piled up must not keep a message past a deadline. */
	for (int skipped = 0;
	     skipped < MAX_SKIPPED_BEATS && status == FM_FRAME_WHOLE && frame.kind == FM_FRAME_BEAT;
	     skipped++) {
		free(frame.bytes);
		status = fm_frame_read(&channel->reader, descriptor, channel->limit, &frame);
	}
	channel->last_heard = fm_monotonic();
	if (status == FM_FRAME_WHOLE) {
		if (frame.kind != FM_FRAME_BEAT)
			channel->handler->frame(channel->owner, &frame);
		free(frame.bytes);
	} else if (status != FM_FRAME_PARTIAL) {
		channel->handler->lost(channel->owner, status == FM_FRAME_CLOSED
							       ? FM_CHANNEL_CLOSED
							       : FM_CHANNEL_GARBLED);
	}
}

/* A failed write is left for the reading side to find, after the peer's last frames. */
static void flush(struct fm_channel *channel)
{
	if (evbuffer_write(channel->unsent, channel->output) < 0 && errno != EAGAIN &&
	    errno != EINTR)
		evbuffer_drain(channel->unsent, evbuffer_get_length(channel->unsent));
	if (evbuffer_get_length(channel->unsent))
		event_add(channel->writable, NULL);
}

static void on_writable(evutil_socket_t descriptor, short what, void *channel)
{
	(void)descriptor;
	(void)what;
	flush(channel);
}

static uint64_t silence_deadline(const struct fm_channel *channel)
{
	return FM_MAX(channel->last_heard + channel->patience_ns, channel->excused_until);
}

static void set_timer(struct fm_channel *channel)
{
	channel->timer_due = FM_MIN(channel->next_beat, silence_deadline(channel));
	fm_timer_set(channel->timer, channel->timer_due);
}

static void on_timer(evutil_socket_t descriptor, short what, void *context)
{
	struct fm_channel *channel = context;
	uint64_t now = fm_monotonic();

	(void)descriptor;
	(void)what;
	fm_channel_beat(channel);
	/* Whatever held this process up may have held up the peer as well. */
	if (now > channel->timer_due + channel->beat_ns)
		channel->excused_until = now + 2 * channel->beat_ns;
	if (now >= silence_deadline(channel) &&
	    poll(&(struct pollfd){.fd = channel->input, .events = POLLIN}, 1, 0) > 0)
		channel->last_heard = now;
	if (now >= silence_deadline(channel))
		channel->handler->lost(channel->owner, FM_CHANNEL_SILENT);
	else
		set_timer(channel);
}

struct fm_channel *fm_channel_open(struct event_base *base, int input, int output)
{
	struct fm_channel *channel = fm_alloc(1, sizeof(*channel));

	evutil_make_socket_nonblocking(input);
	evutil_make_socket_nonblocking(output);
	*channel = (struct fm_channel){
		.input = input,
		.output = output,
		.readable = event_new(base, input, EV_READ | EV_PERSIST, on_readable, channel),
		.writable = event_new(base, output, EV_WRITE, on_writable, channel),
		.timer = evtimer_new(base, on_timer, channel),
		.unsent = evbuffer_new(),
		.limit = FM_FRAME_LIMIT_STRANGER,
		.next_beat = FM_NEVER,
	};
	return channel;
}

void fm_channel_close(struct fm_channel *channel)
{
	if (!channel)
		return;
	event_free(channel->readable);
	event_free(channel->writable);
	event_free(channel->timer);
	evbuffer_free(channel->unsent);
	fm_frame_reader_clear(&channel->reader);
	if (channel->output != channel->input)
		close(channel->output);
	close(channel->input);
	free(channel);
}

int fm_channel_input(const struct fm_channel *channel)
{
	return channel->input;
}

int fm_channel_output(const struct fm_channel *channel)
{
	return channel->output;
}

void fm_channel_handle(struct fm_channel *channel, const struct fm_channel_handler *handler,
		       void *owner)
{
	channel->handler = handler;
	channel->owner = owner;
	if (handler)
		event_add(channel->readable, NULL);
	else
		event_del(channel->readable);
}

void fm_channel_trust(struct fm_channel *channel)
{
	channel->limit = FM_FRAME_LIMIT;
}

void fm_channel_watch(struct fm_channel *channel, uint64_t timeout_ns, bool send_beats)
{
	fm_channel_trust(channel);
	channel->beat_ns = fm_beat_interval(timeout_ns);
	channel->patience_ns = timeout_ns - FM_MIN(timeout_ns / 10, MARGIN_NS);
	channel->last_heard = fm_monotonic();
	if (send_beats)
		channel->next_beat = fm_next_beat(channel->last_heard, channel->beat_ns);
	set_timer(channel);
}

void fm_channel_excuse(struct fm_channel *channel)
{
	channel->excused_until = fm_monotonic() + channel->beat_ns;
	set_timer(channel);
}

void fm_channel_hear(struct fm_channel *channel, uint64_t at)
{
	channel->last_heard = FM_MAX(channel->last_heard, at);
}

uint64_t fm_channel_last_heard(const struct fm_channel *channel)
{
	return channel->last_heard;
}

uint64_t fm_channel_silence(const struct fm_channel *channel)
{
	return fm_monotonic() - channel->last_heard;
}

void fm_channel_send(struct fm_channel *channel, enum fm_frame_kind kind, const void *bytes,
		     size_t length)
{
	unsigned char header[FM_FRAME_HEADER];

	fm_frame_header(kind, length, header);
	evbuffer_add(channel->unsent, header, sizeof(header));
	if (length)
		evbuffer_add(channel->unsent, bytes, length);
	flush(channel);
}

void fm_channel_send_text(struct fm_channel *channel, enum fm_frame_kind kind, const char *text)
{
	fm_channel_send(channel, kind, text, strlen(text));
}

void fm_channel_send_json(struct fm_channel *channel, enum fm_frame_kind kind, json_t *message)
{
	struct fm_frame frame = fm_frame_from_json(kind, message);

	fm_channel_send(channel, kind, frame.bytes, frame.length);
	free(frame.bytes);
}

void fm_channel_beat(struct fm_channel *channel)
{
	uint64_t now = fm_monotonic();

	if (now < channel->next_beat)
		return;
	channel->next_beat = fm_next_beat(now, channel->beat_ns);
	fm_channel_send_text(channel, FM_FRAME_BEAT, "");
}
