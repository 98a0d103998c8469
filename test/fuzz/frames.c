/* Bytes on a control connection, down to the share that a message may hold. */
#include "control/frame.h"
#include "fuzz.h"

static void read_share(json_t *message)
{
	struct fm_share share;
	struct fm_error error = {0};

	if (fm_share_from_json(message, &share, &error) == 0)
		fm_share_free(&share);
	else
		require_refusal(&error);
	json_decref(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input_file file = input_file(data, size);
	size_t limit = size % 2 ? FM_FRAME_LIMIT_STRANGER : 1 << 20;
	struct fm_frame_reader reader = {0};
	struct fm_frame frame;
	char printable[64];

	while (fm_frame_read(&reader, file.descriptor, limit, &frame) == FM_FRAME_WHOLE) {
		require(frame.length <= limit && frame.bytes[frame.length] == '\0');
		fm_copy_printable(printable, sizeof(printable), frame.bytes);
		require(strchr(printable, '\033') == NULL);
		read_share(fm_frame_to_json(&frame));
		free(frame.bytes);
	}
	fm_frame_reader_clear(&reader);
	close(file.descriptor);

	/* A mutation seldom keeps a header true, so the bytes also get a try as a body. */
	read_share(json_loadb((const char *)data, size, 0, NULL));
	return 0;
}
