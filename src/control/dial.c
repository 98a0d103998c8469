#include "control/dial.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fabmark/limit.h"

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
	int failure;		 /* The most informative errno. */
	union fm_address failed; /* Where it came from. */
	union fm_address reached;
	uint64_t retry_until;
	struct fm_handshake handshake;
	bool finished;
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

/* "10.0.0.1 port 18517" */
static void describe(const union fm_address *address, char *text, size_t size)
{
	char number[FM_ADDRESS_SIZE];

	fm_address_text(address, number);
	fm_print(text, size, "%s port %u", number, fm_address_port(address));
}

static const char *advice_for(const struct fm_dial *dial)
{
	switch (dial->failure) {
	case ECONNREFUSED:
		return dial->spec.rank ? NULL : "start `fabmark serve` there, or use --ssh";
	case EHOSTUNREACH:
		return "nothing answered for that address on its network, or a router or the host "
		       "rejected the connection; check the address, and that the host is up";
	case ENETUNREACH:
		return "there is no route to it; check the address, and `ip route` on this machine";
	case EACCES:
	case EPERM:
		return "a route or a rule on this machine forbids it";
	default:
		return NULL;
	}
}

static void explain_failure(const struct fm_dial *dial, struct fm_error *error)
{
	char where[2 * FM_ADDRESS_SIZE];

	describe(&dial->failed, where, sizeof(where));

	char *aim = fm_format("connect to %s", where);

	fm_limit_fail(error, aim, dial->failure);
	free(aim);
	if (advice_for(dial))
		fm_error_advise(error, "%s", advice_for(dial));
}

static void give_up(struct fm_dial *dial)
{
	const struct fm_addresses *addresses = &dial->addresses;
	struct fm_error error;

	if (addresses->count)
		explain_failure(dial, &error);
	else if (addresses->system_failure)
		fm_limit_fail(&error, "look up its name", addresses->system_failure);
	else
		fm_error_set(&error, FM_FAILED, "cannot find its address: %s; check %s",
			     gai_strerror(addresses->failure),
			     addresses->failure == EAI_AGAIN ? "the name and DNS" : "the name");
	finish(dial, NULL, &error);
}

/* A refusal shows that the host is there. Of several refusals, the last port's is reported. */
static void record_failure(struct fm_dial *dial, size_t index, int failure)
{
	const union fm_address *address = &dial->addresses.items[index];

	if (dial->failure != ECONNREFUSED ||
	    (failure == ECONNREFUSED &&
	     fm_address_port(address) != fm_address_port(&dial->failed))) {
		dial->failure = failure;
		dial->failed = *address;
	}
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
		record_failure(dial, (size_t)(attempt - dial->attempts), failure);
		return;
	}
	dial->reached = dial->addresses.items[attempt - dial->attempts];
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
		record_failure(dial, index, errno);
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

/* Every address with the port, then every one with the spare port. */
static void start_connecting(struct fm_dial *dial)
{
	struct fm_addresses *addresses = &dial->addresses;
	size_t count = FM_MIN(addresses->count, FM_MAX_ADDRESSES / 2);

	for (size_t i = 0; i < addresses->count; i++)
		fm_address_set_port(&addresses->items[i], dial->spec.port);
	for (size_t i = 0; dial->spec.spare_port && i < count; i++) {
		addresses->items[count + i] = addresses->items[i];
		fm_address_set_port(&addresses->items[count + i], dial->spec.spare_port);
		addresses->count = 2 * count;
	}
	fm_timer_set(dial->timer, 0);
}

static void on_looked_up(evutil_socket_t answer, short what, void *context)
{
	struct fm_dial *dial = context;

	(void)what;
	fm_lookup_read(answer, &dial->addresses);
	fm_event_close(&dial->lookup);
	start_connecting(dial);
}

static void start_lookup(struct fm_dial *dial)
{
	int answer = fm_lookup_start(dial->spec.names);

	if (answer < 0) {
		dial->addresses.system_failure = errno;
		fm_timer_set(dial->timer, 0);
		return;
	}
	dial->lookup = event_new(dial->base, answer, EV_READ, on_looked_up, dial);
	event_add(dial->lookup, NULL);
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
		start_connecting(dial);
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

const union fm_address *fm_dial_reached(const struct fm_dial *dial)
{
	return &dial->reached;
}

struct fm_channel *fm_dial_take_channel(struct fm_dial *dial)
{
	struct fm_channel *channel = dial->handshake.channel;

	dial->handshake.channel = NULL;
	return channel;
}

bool fm_dial_lacked_descriptors(const struct fm_dial *dial)
{
	int failure = dial->addresses.count ? dial->failure : dial->addresses.system_failure;

	return failure == EMFILE || failure == ENFILE;
}

bool fm_dial_is_done(const struct fm_dial *dial)
{
	return dial->finished;
}

void fm_dial_explain_wait(const struct fm_dial *dial, struct fm_error *cause)
{
	char where[2 * FM_ADDRESS_SIZE];
	size_t index = 0;

	while (index < FM_MAX_ADDRESSES && !dial->attempts[index])
		index++;
	if (dial->lookup) {
		fm_error_advise(
			cause,
			"the look-up of its name has not finished; check DNS, or give an address");
	} else if (dial->handshake.channel) {
		fm_error_advise(cause, "it accepted the connection but says nothing; it is frozen, "
				       "or is not fabmark");
	} else if (index < FM_MAX_ADDRESSES) {
		describe(&dial->addresses.items[index], where, sizeof(where));
		fm_error_advise(cause,
				"the connection to %s timed out, with no answer and no refusal; "
				"`ping` shows whether the host or only that port is unreachable",
				where);
	} else if (dial->failure) {
		struct fm_error last;

		explain_failure(dial, &last);
		fm_error_advise(cause, "%s", last.text);
	}
}
