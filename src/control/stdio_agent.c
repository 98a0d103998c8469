/* `fabmark agent`: one run on standard input and output. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/agent.h"
#include "control/gate.h"
#include "control/ssh.h"

struct greeting {
	uint64_t timeout_ns;
	bool done;
	struct fm_error *error;
};

static int read_key(struct fm_key *key, uint64_t deadline, struct fm_error *error)
{
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};

	*key = (struct fm_key){0};
	for (size_t length = 0; length < FM_KEY_MAX_BYTES; length++) {
		uint64_t now = fm_monotonic();
		struct timespec wait = fm_timespec(deadline - FM_MIN(now, deadline));

		if (ppoll(&input, 1, &wait, NULL) <= 0 ||
		    read(input.fd, key->text + length, 1) != 1)
			break;
		if (key->text[length] == '\n' && length >= FM_KEY_MIN_CHARACTERS) {
			key->text[length] = '\0';
			return 0;
		}
	}
	return fm_fail(error, FM_BAD_INPUT,
		       "no key came on standard input; `fabmark agent` is for --ssh to start, "
		       "and by hand you want `fabmark serve`");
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
	if (leader)
		greeting->timeout_ns = leader->timeout_ns;
	else
		*greeting->error = *error;
}

/* Returns the run's timeout, or 0. */
static uint64_t meet_leader(struct fm_loop *loop, struct fm_link *link, const struct fm_key *key,
			    struct fm_error *error)
{
	uint64_t deadline = fm_monotonic() + FM_STRANGER_SECONDS * FM_SECOND;
	struct fm_error cause = {FM_FAILED, "the leader did not answer"};
	struct greeting greeting = {.error = &cause};
	struct fm_handshake handshake = {
		.link = link, .key = key, .done = on_handshake, .owner = &greeting};
	struct fm_introduction own = own_introduction();

	fm_handshake_answer(&handshake);
	while (!greeting.done && !loop->interrupt && fm_monotonic() < deadline)
		fm_loop_turn(loop, deadline);
	if (greeting.timeout_ns)
		fm_introduce(link, &own);
	else
		*error = cause;
	return greeting.timeout_ns;
}

int fm_serve_stdio(fm_worker_main_fn *worker_main, struct fm_error *error)
{
	struct fm_loop loop;
	struct fm_key key;

	if (read_key(&key, fm_monotonic() + FM_STRANGER_SECONDS * FM_SECOND, error) < 0 ||
	    fm_loop_open(&loop, error) < 0)
		return -1;
	dprintf(STDOUT_FILENO, FM_AGENT_MARK);

	struct fm_link *link = fm_link_open(loop.base, fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3),
					    fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
	uint64_t timeout_ns = meet_leader(&loop, link, &key, error);
	int status = timeout_ns ? fm_agent_run(&loop, link, timeout_ns, worker_main, error) : -1;

	if (!timeout_ns)
		fm_link_close(link);
	fm_loop_close(&loop);
	return status;
}
