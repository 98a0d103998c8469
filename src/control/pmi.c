#include "control/pmi.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/address.h"

enum { WAIT_MS = 3000, ANSWER_SIZE = 256 };

#define SIZE_KEY "size="

static bool await(int socket, short what)
{
	return poll(&(struct pollfd){.fd = socket, .events = what}, 1, WAIT_MS) > 0;
}

/* Sends a line, and reads until the answer holds `last`. */
static bool ask(int socket, const char *line, const char *last, char *answer)
{
	size_t length = 0;

	memset(answer, 0, ANSWER_SIZE);
	if (!await(socket, POLLOUT) || send(socket, line, strlen(line), MSG_NOSIGNAL) < 0)
		return false;
	while (!strstr(answer, last) || answer[length - 1] != '\n') {
		ssize_t count = await(socket, POLLIN)
					? read(socket, answer + length, ANSWER_SIZE - 1 - length)
					: 0;

		if (count <= 0)
			return false;
		length += (size_t)count;
	}
	return true;
}

uint32_t fm_pmi_ask_size(const char *address)
{
	const char *colon = address ? strrchr(address, ':') : NULL;
	struct fm_addresses launcher = {0};
	char answer[ANSWER_SIZE];
	uint32_t size = 0;

	if (colon)
		fm_addresses_add(&launcher, "127.0.0.1", (uint16_t)strtoul(colon + 1, NULL, 10),
				 true);

	int socket = launcher.count ? fm_socket_for(launcher.items) : -1;

	if (socket < 0)
		return 0;
	/* If this fails, so does the request below. */
	(void)connect(socket, &launcher.items->any, sizeof(*launcher.items));
	if (ask(socket, "cmd=initack pmiid=0\n", "debug=", answer)) {
		const char *key = strstr(answer, SIZE_KEY);

		size = key ? (uint32_t)strtoul(key + strlen(SIZE_KEY), NULL, 10) : 0;
		/* Without this, Hydra thinks that the rank crashed. */
		ask(socket, "cmd=finalize\n", "finalize_ack", answer);
	}
	close(socket);
	return size;
}
