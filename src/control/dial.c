#include "control/dial.h"

#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fabmark/hosts.h"

/* Each address has this head start on the next, so one that swallows packets costs little. */
#define STAGGER_NS (250 * FM_MILLISECOND)
/* A server that was started together with its client needs a moment before it listens. */
#define RETRY_SPAN_NS FM_SECOND
#define RETRY_PAUSE_NS (100 * FM_MILLISECOND)

struct fm_dial {
	struct fm_dial_spec spec;
	struct event_base *base;
	struct event *lookup, *timer, *attempts[FM_MAX_ADDRESSES];
	struct fm_addresses addresses;
	size_t tried, pending;
	int failure; /* The errno that tells most. */
	uint64_t retry_until;
	struct fm_handshake handshake;
	bool finished;
};

struct lookup {
	char name[FM_HOST_SIZE];
	uint16_t port;
	int answer;
};

static void stop_connecting(struct fm_dial *dial)
{
	event_del(dial->timer);
	for (size_t i = 0; i < FM_MAX_ADDRESSES; i++)
		fm_event_close(&dial->attempts[i]);
}

static void finish(void *owner, const struct fm_introduction *theirs, const struct fm_error *error)
{
	struct fm_dial *dial = owner;

	dial->finished = true;
	dial->spec.done(dial->spec.owner, theirs, error);
}

static void give_up(struct fm_dial *dial)
{
	struct fm_error error;

	if (dial->addresses.count || dial->failure)
		fm_error_set(&error, FM_FAILED, "cannot connect to port %u: %s", dial->spec.port,
			     strerror(dial->failure));
	else
		fm_error_set(&error, FM_FAILED, "cannot find its address: %s; check the name",
			     gai_strerror(dial->addresses.failure));
	if (dial->failure == ECONNREFUSED && !dial->spec.rank)
		fm_error_advise(&error, "start `fabmark serve` there, or use --ssh");
	finish(dial, NULL, &error);
}

static void note_failure(struct fm_dial *dial, int failure)
{
	if (dial->failure != ECONNREFUSED)
		dial->failure = failure;
	fm_timer_set(dial->timer, 0);
}

static void on_connected(evutil_socket_t socket, short what, void *context)
{
	struct fm_dial *dial = context;
	struct event **attempt = dial->attempts;
	int failure = 0;

	(void)what;
	while (!*attempt || event_get_fd(*attempt) != socket)
		attempt++;
	getsockopt(socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof(failure)});
	dial->pending--;
	if (failure) {
		fm_event_close(attempt);
		note_failure(dial, failure);
		return;
	}
	event_free(*attempt);
	*attempt = NULL;
	stop_connecting(dial);

	struct fm_channel *channel = fm_channel_open(dial->base, socket, socket);

	dial->handshake = (struct fm_handshake){.channel = channel,
						.key = dial->spec.key,
						.done = finish,
						.owner = dial,
						.own = fm_introduction_for(channel)};
	dial->handshake.own.timeout_ns = dial->spec.timeout_ns;
	dial->handshake.own.rank = dial->spec.rank;
	fm_handshake_call(&dial->handshake);
}

static void attempt(struct fm_dial *dial, size_t index)
{
	const union fm_address *address = &dial->addresses.items[index];
	int socket = fm_socket_for(address);

	if (socket < 0 ||
	    (connect(socket, &address->any, sizeof(*address)) < 0 && errno != EINPROGRESS)) {
		note_failure(dial, errno);
		if (socket >= 0)
			close(socket);
		return;
	}
	dial->attempts[index] = event_new(dial->base, socket, EV_WRITE, on_connected, dial);
	event_add(dial->attempts[index], NULL);
	dial->pending++;
	fm_timer_set(dial->timer, fm_monotonic() + STAGGER_NS);
}

static void on_timer(evutil_socket_t descriptor, short what, void *context)
{
	struct fm_dial *dial = context;

	(void)descriptor;
	(void)what;
	if (dial->tried < dial->addresses.count) {
		attempt(dial, dial->tried++);
	} else if (dial->pending) {
		return;
	} else if (dial->failure == ECONNREFUSED && fm_monotonic() < dial->retry_until) {
		dial->tried = 0;
		fm_timer_set(dial->timer, fm_monotonic() + RETRY_PAUSE_NS);
	} else {
		give_up(dial);
	}
}

/* The thread shares nothing with the dial, which may be gone long before a resolver answers. */
static void *look_up(void *context)
{
	struct lookup *lookup = context;
	struct fm_addresses found = {0};

	fm_addresses_add(&found, lookup->name, lookup->port, false);
	send(lookup->answer, &found, sizeof(found), MSG_NOSIGNAL);
	close(lookup->answer);
	free(lookup);
	return NULL;
}

static void on_looked_up(evutil_socket_t answer, short what, void *context)
{
	struct fm_dial *dial = context;

	(void)what;
	if (read(answer, &dial->addresses, sizeof(dial->addresses)) != sizeof(dial->addresses))
		dial->addresses = (struct fm_addresses){.failure = EAI_FAIL};
	fm_event_close(&dial->lookup);
	fm_timer_set(dial->timer, 0);
}

static void start_lookup(struct fm_dial *dial)
{
	pthread_t thread;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
		note_failure(dial, errno);
		return;
	}

	struct lookup *lookup = fm_alloc(1, sizeof(*lookup));

	*lookup = (struct lookup){.port = dial->spec.port, .answer = ends[1]};
	fm_copy(lookup->name, sizeof(lookup->name), dial->spec.names);
	dial->lookup = event_new(dial->base, ends[0], EV_READ, on_looked_up, dial);
	event_add(dial->lookup, NULL);
	if (pthread_create(&thread, NULL, look_up, lookup) == 0)
		pthread_detach(thread);
	else
		look_up(lookup);
}

struct fm_dial *fm_dial_open(struct event_base *base, const struct fm_dial_spec *spec)
{
	struct fm_dial *dial = fm_alloc(1, sizeof(*dial));
	char *names = fm_format("%s", spec->names);

	dial->spec = *spec;
	dial->base = base;
	dial->timer = evtimer_new(base, on_timer, dial);
	dial->retry_until = fm_monotonic() + FM_MIN(RETRY_SPAN_NS, spec->timeout_ns / 4);
	for (char *rest = names; rest;)
		fm_addresses_add(&dial->addresses, strsep(&rest, " "), spec->port, true);
	free(names);
	if (dial->addresses.count)
		fm_timer_set(dial->timer, 0);
	else
		start_lookup(dial);
	return dial;
}

void fm_dial_close(struct fm_dial *dial)
{
	stop_connecting(dial);
	fm_event_close(&dial->lookup);
	event_free(dial->timer);
	fm_channel_close(dial->handshake.channel);
	free(dial);
}

struct fm_channel *fm_dial_take_channel(struct fm_dial *dial)
{
	struct fm_channel *channel = dial->handshake.channel;

	dial->handshake.channel = NULL;
	return channel;
}

const char *fm_dial_obstacle(const struct fm_dial *dial)
{
	if (dial->finished)
		return NULL;
	if (dial->lookup)
		return "the look-up of its name has not finished; check DNS, or give an address";
	if (dial->handshake.channel)
		return "it took the connection but says nothing; it is frozen, or is not fabmark";
	return "it is down, or a firewall drops connections to its port";
}
