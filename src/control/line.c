/* A worker's line to its agent: blocking, and without an event loop. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/frame.h"
#include "fabmark/fleet.h"

struct fm_line {
	int socket;
	pid_t agent;
	struct fm_frame_reader reader;
	uint64_t beat_ns, next_beat;
};

struct fm_line *fm_line_open(int socket)
{
	struct fm_line *line = fm_alloc(1, sizeof(*line));

	line->socket = socket;
	line->agent = getppid();
	line->next_beat = FM_NEVER;
	fcntl(socket, F_SETFL, O_NONBLOCK);
	fcntl(socket, F_SETFD, FD_CLOEXEC);
	return line;
}

void fm_line_close(struct fm_line *line)
{
	if (!line)
		return;
	fm_frame_reader_clear(&line->reader);
	close(line->socket);
	free(line);
}

/* An agent that stops reading is ended by its parent, and this process with it. */
static int write_all(int socket, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t count =
			send(socket, (const char *)bytes + done, length - done, MSG_NOSIGNAL);

		if (count >= 0)
			done += (size_t)count;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){.fd = socket, .events = POLLOUT}, 1, -1);
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

static int write_frame(struct fm_line *line, const struct fm_frame *frame)
{
	unsigned char header[FM_FRAME_HEADER];

	fm_frame_header(frame->kind, frame->length, header);
	if (write_all(line->socket, header, sizeof(header)) < 0)
		return -1;
	return write_all(line->socket, frame->bytes, frame->length);
}

static int write_json(struct fm_line *line, enum fm_frame_kind kind, json_t *message)
{
	struct fm_frame frame = fm_frame_from_json(kind, message);
	int status = write_frame(line, &frame);

	free(frame.bytes);
	return status;
}

int fm_line_send(struct fm_line *line, json_t *message)
{
	return write_json(line, FM_FRAME_MESSAGE, message);
}

void fm_line_beat(struct fm_line *line)
{
	uint64_t now = fm_monotonic();

	if (now < line->next_beat)
		return;
	line->next_beat = fm_next_beat(now, line->beat_ns);
	write_frame(line, &(struct fm_frame){.kind = FM_FRAME_BEAT});
}

void fm_line_excuse(struct fm_line *line, uint64_t patience_ns, const char *activity)
{
	char *text = fm_format("%" PRIu64 " %s", patience_ns, activity);

	write_frame(line, &(struct fm_frame){FM_FRAME_EXCUSE, strlen(text), text});
	free(text);
	/* The heartbeat that ends the excuse must not wait until it is due. */
	line->next_beat = 0;
}

void fm_line_share(struct fm_line *line, int segment)
{
	char text[16];

	fm_print(text, sizeof(text), "%d", segment);
	write_frame(line, &(struct fm_frame){FM_FRAME_SEGMENT, strlen(text), text});
}

void fm_line_hand_back(struct fm_line *line, const json_t *request)
{
	write_json(line, FM_FRAME_HAND_BACK, json_incref((json_t *)request));
}

/* This signal only ends a turn of the agent's loop, and cannot get between the bytes of a frame. */
void fm_line_wake_agent(const struct fm_line *line)
{
	kill(line->agent, SIGCHLD);
}

/* Returns as fm_line_receive does, without waiting. */
static int take_message(struct fm_line *line, json_t **message)
{
	for (;;) {
		struct fm_frame frame;
		enum fm_frame_status status =
			fm_frame_read(&line->reader, line->socket, FM_FRAME_LIMIT, &frame);

		if (status != FM_FRAME_WHOLE)
			return status == FM_FRAME_PARTIAL ? 0 : -1;
		if (frame.kind == FM_FRAME_MESSAGE) {
			*message = fm_frame_to_json(&frame);
			free(frame.bytes);
			return *message ? 1 : -1;
		}
		if (frame.kind == FM_FRAME_PACE) {
			line->beat_ns = strtoull(frame.bytes, NULL, 10);
			line->next_beat = 0;
		}
		free(frame.bytes);
	}
}

int fm_line_receive(struct fm_line *line, uint64_t deadline, json_t **message)
{
	*message = NULL;
	for (;;) {
		fm_line_beat(line);

		uint64_t now = fm_monotonic();
		uint64_t until = FM_MIN(deadline, line->next_beat);
		struct timespec wait = fm_timespec(until > now ? until - now : 0);
		struct pollfd source = {.fd = line->socket, .events = POLLIN};
		int taken = ppoll(&source, 1, &wait, NULL) > 0 ? take_message(line, message) : 0;

		if (taken)
			return taken;
		if (fm_monotonic() >= deadline)
			return 0;
	}
}
