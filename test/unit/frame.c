#include "control/frame.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fabmark/fleet.h"
#include "fabmark/random.h"
#include "unit.h"

static int ends[2];
static struct fm_frame_reader reader;

static void open_pair(void)
{
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
}

static void put(const void *bytes, size_t length)
{
	ck_assert_int_eq(write(ends[1], bytes, length), (ssize_t)length);
}

static void put_header(enum fm_frame_kind kind, size_t length)
{
	unsigned char header[FM_FRAME_HEADER];

	fm_frame_header(kind, length, header);
	put(header, sizeof(header));
}

static enum fm_frame_status read_frame(struct fm_frame *frame)
{
	return fm_frame_read(&reader, ends[0], FM_FRAME_LIMIT_STRANGER, frame);
}

START_TEST(frames_survive_any_split_and_nothing_is_read_past_them)
{
	struct fm_random random = fm_random_stream(2, 0);

	for (int i = 0; i < 300; i++) {
		unsigned char wire[FM_FRAME_HEADER + FM_FRAME_LIMIT_STRANGER + 1];
		uint32_t length = fm_random_below(&random, FM_FRAME_LIMIT_STRANGER + 1);
		size_t split = fm_random_below(&random, FM_FRAME_HEADER + length);
		struct fm_frame frame;

		for (size_t at = 0; at < sizeof(wire); at++)
			wire[at] = (unsigned char)fm_random_next(&random);
		fm_frame_header(FM_FRAME_MESSAGE, length, wire);
		put(wire, split);
		ck_assert_int_eq(read_frame(&frame), FM_FRAME_PARTIAL);
		put(wire + split, FM_FRAME_HEADER + length + 1 - split);
		ck_assert_int_eq(read_frame(&frame), FM_FRAME_WHOLE);
		ck_assert_uint_eq(frame.length, length);
		ck_assert_mem_eq(frame.bytes, wire + FM_FRAME_HEADER, length);
		ck_assert_int_eq(read(ends[0], wire, sizeof(wire)), 1);
		free(frame.bytes);
	}
}

START_TEST(a_frame_past_the_limit_is_refused_on_its_header)
{
	size_t limit = _i ? FM_FRAME_LIMIT : FM_FRAME_LIMIT_STRANGER;
	struct fm_frame frame;

	put_header(FM_FRAME_PROOF, limit);
	ck_assert_int_eq(fm_frame_read(&reader, ends[0], limit, &frame), FM_FRAME_PARTIAL);
	fm_frame_reader_clear(&reader);
	put_header(FM_FRAME_PROOF, limit + 1);
	ck_assert_int_eq(fm_frame_read(&reader, ends[0], limit, &frame), FM_FRAME_INVALID);
	ck_assert_ptr_null(reader.frame.bytes);
}

START_TEST(an_unknown_kind_is_refused)
{
	struct fm_frame frame;

	put_header(FM_FRAME_KINDS_END, 0);
	ck_assert_int_eq(read_frame(&frame), FM_FRAME_INVALID);
}

START_TEST(a_frame_cut_short_is_a_closed_connection)
{
	struct fm_frame frame;

	put_header(FM_FRAME_MESSAGE, 10);
	put("{}", 2);
	close(ends[1]);
	ck_assert_int_eq(read_frame(&frame), FM_FRAME_CLOSED);
	fm_frame_reader_clear(&reader);
}

START_TEST(a_line_tells_message_deadline_and_end_apart)
{
	struct fm_line *line = fm_line_open(ends[0]);
	struct fm_line *peer = fm_line_open(ends[1]);
	uint64_t deadline = fm_monotonic() + 5 * FM_MILLISECOND;
	json_t *message = NULL;

	ck_assert_int_eq(fm_line_receive(line, deadline, &message), 0);
	ck_assert_uint_ge(fm_monotonic(), deadline);
	ck_assert_int_eq(fm_line_send(peer, json_pack("{ss}", "type", "ping")), 0);
	fm_line_close(peer);
	ck_assert_int_eq(fm_line_receive(line, 0, &message), 1);
	ck_assert_str_eq(json_string_value(json_object_get(message, "type")), "ping");
	ck_assert_int_eq(fm_line_send(line, message), -1);
	ck_assert_int_eq(fm_line_receive(line, FM_NEVER, &message), -1);
	fm_line_close(line);
}

START_TEST(a_peers_words_cannot_steer_a_terminal)
{
	char shown[16];

	fm_copy_printable(shown, sizeof(shown), "a\033[2J\n\x9b");
	ck_assert_str_eq(shown, "a?[2J??");
}

FM_SUITE(frame)
{
	tcase_add_checked_fixture(tests, open_pair, NULL);
	tcase_add_test(tests, frames_survive_any_split_and_nothing_is_read_past_them);
	tcase_add_loop_test(tests, a_frame_past_the_limit_is_refused_on_its_header, 0, 2);
	tcase_add_test(tests, an_unknown_kind_is_refused);
	tcase_add_test(tests, a_frame_cut_short_is_a_closed_connection);
	tcase_add_test(tests, a_line_tells_message_deadline_and_end_apart);
	tcase_add_test(tests, a_peers_words_cannot_steer_a_terminal);
}
