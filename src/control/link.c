#include "control/link.h"

#include <errno.h>
#include <event2/buffer.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A loss is declared this much before the timeout at most, which leaves time to end the run. */
#define MARGIN_NS (250 * FM_MILLISECOND)

enum { MAX_SKIPPED_BEATS = 1024 };

struct fm_link {
	int input, output;
	struct event *readable, *writable, *timer;
	struct fm_frame_reader reader;
	struct evbuffer *unsent;
	size_t limit;
	const struct fm_link_handler *handler;
	void *owner;

	uint64_t beat_ns, patience_ns;
	uint64_t last_heard, excused_until, next_beat, timer_due;
};

static void on_readable(evutil_socket_t descriptor, short what, void *context)
{
	struct fm_link *link = context;
	struct fm_frame frame;
	enum fm_frame_status status = fm_frame_read(&link->reader, descriptor, link->limit, &frame);

	(void)what;
	/* Heartbeats that have piled up must not keep a message past a deadline. */
	for (int skipped = 0;
	     skipped < MAX_SKIPPED_BEATS && status == FM_FRAME_WHOLE && frame.kind == FM_FRAME_BEAT;
	     skipped++) {
		free(frame.bytes);
		status = fm_frame_read(&link->reader, descriptor, link->limit, &frame);
	}
	link->last_heard = fm_monotonic();
	if (status == FM_FRAME_WHOLE) {
		if (frame.kind != FM_FRAME_BEAT)
			link->handler->frame(link->owner, &frame);
		free(frame.bytes);
	} else if (status != FM_FRAME_PARTIAL) {
		link->handler->lost(link->owner,
				    status == FM_FRAME_CLOSED ? FM_LINK_CLOSED : FM_LINK_GARBLED);
	}
}

/* A failed write is left for the reading side to find, after the peer's last words. */
static void flush(struct fm_link *link)
{
	if (evbuffer_write(link->unsent, link->output) < 0 && errno != EAGAIN && errno != EINTR)
		evbuffer_drain(link->unsent, evbuffer_get_length(link->unsent));
	if (evbuffer_get_length(link->unsent))
		event_add(link->writable, NULL);
}

static void on_writable(evutil_socket_t descriptor, short what, void *link)
{
	(void)descriptor;
	(void)what;
	flush(link);
}

static uint64_t silence_deadline(const struct fm_link *link)
{
	return FM_MAX(link->last_heard + link->patience_ns, link->excused_until);
}

static void set_timer(struct fm_link *link)
{
	link->timer_due = FM_MIN(link->next_beat, silence_deadline(link));
	fm_timer_set(link->timer, link->timer_due);
}

static void on_timer(evutil_socket_t descriptor, short what, void *context)
{
	struct fm_link *link = context;
	uint64_t now = fm_monotonic();

	(void)descriptor;
	(void)what;
	fm_link_beat(link);
	/* Whatever held this process up may have held up the peer as well. */
	if (now > link->timer_due + link->beat_ns)
		link->excused_until = now + 2 * link->beat_ns;
	if (now >= silence_deadline(link) &&
	    poll(&(struct pollfd){.fd = link->input, .events = POLLIN}, 1, 0) > 0)
		link->last_heard = now;
	if (now >= silence_deadline(link))
		link->handler->lost(link->owner, FM_LINK_SILENT);
	else
		set_timer(link);
}

struct fm_link *fm_link_open(struct event_base *base, int input, int output)
{
	struct fm_link *link = fm_alloc(1, sizeof(*link));

	evutil_make_socket_nonblocking(input);
	evutil_make_socket_nonblocking(output);
	*link = (struct fm_link){
		.input = input,
		.output = output,
		.readable = event_new(base, input, EV_READ | EV_PERSIST, on_readable, link),
		.writable = event_new(base, output, EV_WRITE, on_writable, link),
		.timer = evtimer_new(base, on_timer, link),
		.unsent = evbuffer_new(),
		.limit = FM_FRAME_LIMIT_STRANGER,
		.next_beat = FM_NEVER,
	};
	return link;
}

void fm_link_close(struct fm_link *link)
{
	if (!link)
		return;
	event_free(link->readable);
	event_free(link->writable);
	event_free(link->timer);
	evbuffer_free(link->unsent);
	fm_frame_reader_clear(&link->reader);
	if (link->output != link->input)
		close(link->output);
	close(link->input);
	free(link);
}

int fm_link_input(const struct fm_link *link)
{
	return link->input;
}

int fm_link_output(const struct fm_link *link)
{
	return link->output;
}

void fm_link_handle(struct fm_link *link, const struct fm_link_handler *handler, void *owner)
{
	link->handler = handler;
	link->owner = owner;
	if (handler)
		event_add(link->readable, NULL);
	else
		event_del(link->readable);
}

void fm_link_trust(struct fm_link *link)
{
	link->limit = FM_FRAME_LIMIT;
}

void fm_link_watch(struct fm_link *link, uint64_t timeout_ns, bool send_beats)
{
	fm_link_trust(link);
	link->beat_ns = fm_beat_interval(timeout_ns);
	link->patience_ns = timeout_ns - FM_MIN(timeout_ns / 10, MARGIN_NS);
	link->last_heard = fm_monotonic();
	if (send_beats)
		link->next_beat = fm_next_beat(link->last_heard, link->beat_ns);
	set_timer(link);
}

void fm_link_excuse(struct fm_link *link)
{
	link->excused_until = fm_monotonic() + link->beat_ns;
	set_timer(link);
}

uint64_t fm_link_silence(const struct fm_link *link)
{
	return fm_monotonic() - link->last_heard;
}

void fm_link_send(struct fm_link *link, enum fm_frame_kind kind, const void *bytes, size_t length)
{
	unsigned char header[FM_FRAME_HEADER];

	fm_frame_header(kind, length, header);
	evbuffer_add(link->unsent, header, sizeof(header));
	if (length)
		evbuffer_add(link->unsent, bytes, length);
	flush(link);
}

void fm_link_send_text(struct fm_link *link, enum fm_frame_kind kind, const char *text)
{
	fm_link_send(link, kind, text, strlen(text));
}

void fm_link_send_json(struct fm_link *link, enum fm_frame_kind kind, json_t *message)
{
	struct fm_frame frame = fm_frame_from_json(kind, message);

	fm_link_send(link, kind, frame.bytes, frame.length);
	free(frame.bytes);
}

void fm_link_beat(struct fm_link *link)
{
	uint64_t now = fm_monotonic();

	if (now < link->next_beat)
		return;
	link->next_beat = fm_next_beat(now, link->beat_ns);
	fm_link_send_text(link, FM_FRAME_BEAT, "");
}
