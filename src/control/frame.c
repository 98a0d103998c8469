#include "control/frame.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void fm_frame_header(enum fm_frame_kind kind, size_t length, unsigned char *header)
{
	const uint32_t words[] = {htonl((uint32_t)length), htonl(kind)};

	memcpy(header, words, sizeof(words));
}

/* Reads until `end` bytes of the frame are in. `part` holds those from `start` on. */
static enum fm_frame_status read_part(struct fm_frame_reader *reader, int descriptor, void *part,
				      size_t start, size_t end)
{
	while (reader->received < end) {
		ssize_t count = read(descriptor, (char *)part + (reader->received - start),
				     end - reader->received);

		if (count < 0 && (errno == EAGAIN || errno == EINTR))
			return FM_FRAME_PARTIAL;
		if (count <= 0)
			return FM_FRAME_CLOSED;
		reader->received += (size_t)count;
	}
	return FM_FRAME_WHOLE;
}

static enum fm_frame_status read_header(struct fm_frame_reader *reader, int descriptor,
					size_t limit)
{
	enum fm_frame_status status =
		read_part(reader, descriptor, reader->header, 0, FM_FRAME_HEADER);
	uint32_t words[2];

	if (status != FM_FRAME_WHOLE)
		return status;
	memcpy(words, reader->header, sizeof(words));

	size_t length = ntohl(words[0]);
	uint32_t kind = ntohl(words[1]);

	if (length > limit || kind < FM_FRAME_CHALLENGE || kind >= FM_FRAME_KINDS_END)
		return FM_FRAME_INVALID;
	reader->frame = (struct fm_frame){kind, length, fm_alloc(length + 1, 1)};
	return FM_FRAME_WHOLE;
}

enum fm_frame_status fm_frame_read(struct fm_frame_reader *reader, int descriptor, size_t limit,
				   struct fm_frame *frame)
{
	enum fm_frame_status status =
		reader->frame.bytes ? FM_FRAME_WHOLE : read_header(reader, descriptor, limit);

	if (status == FM_FRAME_WHOLE)
		status = read_part(reader, descriptor, reader->frame.bytes, FM_FRAME_HEADER,
				   FM_FRAME_HEADER + reader->frame.length);
	if (status == FM_FRAME_WHOLE) {
		*frame = reader->frame;
		*reader = (struct fm_frame_reader){0};
	}
	return status;
}

void fm_frame_reader_clear(struct fm_frame_reader *reader)
{
	free(reader->frame.bytes);
	*reader = (struct fm_frame_reader){0};
}

struct fm_frame fm_frame_from_json(enum fm_frame_kind kind, json_t *message)
{
	char *text = json_dumps(message, JSON_COMPACT);

	json_decref(message);
	if (!text || strlen(text) > FM_FRAME_LIMIT) {
		free(text);
		text = fm_format("{\"type\":\"error\",\"fault\":%d,\"text\":\"a control message "
				 "could not be encoded within the limit of %d MiB\"}",
				 FM_FAILED, FM_FRAME_LIMIT >> 20);
	}
	return (struct fm_frame){kind, strlen(text), text};
}

json_t *fm_frame_to_json(const struct fm_frame *frame)
{
	json_t *json = json_loadb(frame->bytes, frame->length, 0, NULL);

	if (json_is_object(json))
		return json;
	json_decref(json);
	return NULL;
}

void fm_copy_printable(char *buffer, size_t size, const char *text)
{
	fm_copy(buffer, size, text);
	for (char *at = buffer; *at; at++)
		if (*at < ' ' || *at > '~')
			*at = '?';
}
