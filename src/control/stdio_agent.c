/* `fabmark agent`: one run on standard input and output. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/agent.h"
#include "control/handshake.h"
#include "control/ssh.h"

/* The leader writes its line before this program starts. */
enum { KEY_WAIT_MS = 5000 };

struct greeting {
	bool done;
	struct fm_error *error;
};

/* Returns the run's timeout, or 0. */
static uint64_t read_first_line(struct fm_key *key)
{
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
	char *line = key->text;

	*key = (struct fm_key){0};
	for (size_t length = 0; length < FM_KEY_MAX_BYTES && !strchr(line, '\n'); length++)
		if (poll(&input, 1, KEY_WAIT_MS) <= 0 || read(input.fd, line + length, 1) != 1)
			return 0;
	strsep(&line, " ");
	return line ? strtoull(line, NULL, 10) : 0;
}

/* SSH_CONNECTION holds the client's address and port, then the server's. */
static struct fm_introduction own_introduction(void)
{
	const char *connection = getenv("SSH_CONNECTION");
	struct fm_introduction own = {0};
	char client[FM_ADDRESS_SIZE];
	char server[FM_ADDRESS_SIZE];

	if (connection && sscanf(connection, "%63s %*s %63s", client, server) == 2) {
		fm_address_copy(own.peer_address, client);
		fm_address_copy(own.address, server);
	}
	return own;
}

static void on_handshake(void *owner, const struct fm_introduction *leader,
			 const struct fm_error *error)
{
	struct greeting *greeting = owner;

	greeting->done = true;
	*greeting->error = leader ? (struct fm_error){0} : *error;
}

/* Returns the channel to a leader that has authenticated, or NULL. */
static struct fm_channel *meet_leader(struct fm_loop *loop, const struct fm_key *key,
				      uint64_t deadline, struct fm_error *error)
{
	struct fm_channel *channel =
		fm_channel_open(loop->base, fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3),
				fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
	struct greeting greeting = {.error = error};
	struct fm_handshake handshake = {
		.channel = channel, .key = key, .done = on_handshake, .owner = &greeting};
	struct fm_introduction own = own_introduction();

	fm_error_set(error, FM_FAILED, "the leader did not answer");
	fm_handshake_answer(&handshake);
	while (!greeting.done && !loop->interrupt && fm_monotonic() < deadline)
		fm_loop_turn(loop, deadline);
	if (error->fault) {
		fm_channel_close(channel);
		return NULL;
	}
	fm_introduce(channel, &own);
	return channel;
}

int fm_serve_stdio(fm_worker_main_fn *worker_main, struct fm_error *error)
{
	struct fm_loop loop;
	struct fm_key key;
	uint64_t timeout_ns = read_first_line(&key);

	if (!timeout_ns)
		return fm_fail(error, FM_BAD_INPUT,
			       "no key came on standard input; only --ssh starts `fabmark agent`; "
			       "to start a server by hand, use `fabmark serve`");
	if (fm_loop_open(&loop, error) < 0)
		return -1;
	dprintf(STDOUT_FILENO, FM_AGENT_MARK);

	struct fm_channel *channel = meet_leader(&loop, &key, fm_monotonic() + timeout_ns, error);
	int status = channel ? fm_agent_run(&loop, channel, timeout_ns, worker_main, error) : -1;

	fm_loop_close(&loop);
	return status;
}
