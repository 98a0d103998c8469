#include "control/textfile.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PIPE_WAIT_MS = 5000 };

/* The file may be a pipe, whose writer must not hold us for ever. */
static ssize_t read_up_to(int file, char *bytes, size_t size)
{
	size_t length = 0;

	while (length < size) {
		if (poll(&(struct pollfd){.fd = file, .events = POLLIN}, 1, PIPE_WAIT_MS) == 0) {
			errno = ETIME;
			return -1;
		}

		ssize_t count = read(file, bytes + length, size - length);

		if (count < 0)
			return -1;
		if (count == 0)
			break;
		length += (size_t)count;
	}
	return (ssize_t)length;
}

static int read_file(const char *path, char *text, size_t limit, struct fm_error *error)
{
	int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t length = file < 0 ? -1 : read_up_to(file, text, limit + 1);
	int cause = errno;

	if (file >= 0)
		close(file);
	if (length < 0)
		return fm_fail(error, FM_BAD_INPUT, "cannot read %s: %s", path, strerror(cause));
	if ((size_t)length > limit)
		return fm_fail(error, FM_BAD_INPUT, "%s is larger than the limit of %zu KiB", path,
			       limit >> 10);
	if (strlen(text) != (size_t)length)
		return fm_fail(error, FM_BAD_INPUT, "%s is UTF-16 or binary; save it as UTF-8 text",
			       path);
	return 0;
}

static void normalise(char *text)
{
	static const char mark[] = "\xef\xbb\xbf";
	const char *from = strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;

	for (; *from; from++) {
		if (*from != '\r')
			*text++ = *from;
		else if (from[1] != '\n')
			*text++ = '\n';
	}
	*text = '\0';
}

char *fm_textfile_read(const char *path, size_t limit, struct fm_error *error)
{
	char *text = fm_alloc(limit + 2, 1);

	if (read_file(path, text, limit, error) < 0) {
		free(text);
		return NULL;
	}
	normalise(text);
	return text;
}
