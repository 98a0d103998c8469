#include "control/gate.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fabmark/hosts.h"
#include "fabmark/limit.h"

#define ACCEPT_PAUSE_NS (50 * FM_MILLISECOND)

/* A slot for a connection that has not authenticated yet. It is free while it has no channel. */
struct stranger {
	struct fm_gate *gate;
	struct fm_handshake handshake;
	struct event *timer;
	char address[FM_ADDRESS_SIZE];
	uint64_t since;
};

struct fm_gate {
	struct fm_gate_spec spec;
	struct event_base *base;
	struct fm_addresses addresses;
	struct event *listeners[FM_MAX_ADDRESSES];
	struct stranger *strangers;
	size_t places;
};

static void send_away(struct stranger *stranger)
{
	event_del(stranger->timer);
	fm_channel_close(stranger->handshake.channel);
	stranger->handshake.channel = NULL;
}

static void on_overdue(evutil_socket_t descriptor, short what, void *stranger)
{
	(void)descriptor;
	(void)what;
	send_away(stranger);
}

static void on_handshake(void *owner, const struct fm_introduction *caller,
			 const struct fm_error *error)
{
	struct stranger *stranger = owner;
	const struct fm_gate_spec *spec = &stranger->gate->spec;
	struct fm_channel *channel = stranger->handshake.channel;

	if (caller)
		stranger->handshake.channel = NULL;
	send_away(stranger);
	if (caller)
		spec->admit(spec->owner, channel, caller);
	else if (error->fault == FM_UNSUPPORTED)
		spec->refused(spec->owner, stranger->address, error->text);
}

/*
 * When all slots are taken, this closes the oldest connection from the same address, or else the
 * oldest of all. So idle connections lock nobody out, and a flood mostly displaces itself.
 */
static struct stranger *make_room(struct fm_gate *gate, const char *address)
{
	struct stranger *oldest = gate->strangers;
	struct stranger *oldest_kin = NULL;

	for (struct stranger *each = oldest; each < gate->strangers + gate->places; each++) {
		if (!each->handshake.channel)
			return each;
		if (each->since < oldest->since)
			oldest = each;
		if (strcmp(each->address, address) == 0 &&
		    (!oldest_kin || each->since < oldest_kin->since))
			oldest_kin = each;
	}
	oldest = oldest_kin ? oldest_kin : oldest;
	send_away(oldest);
	return oldest;
}

static void on_connection(evutil_socket_t listener, short what, void *context)
{
	struct fm_gate *gate = context;
	int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	char address[FM_ADDRESS_SIZE];

	(void)what;
	if (socket < 0) {
		/* The listener stays readable, and the loop would spin. */
		if (errno == EMFILE || errno == ENFILE)
			fm_sleep(ACCEPT_PAUSE_NS);
		return;
	}
	fm_socket_address(socket, true, address);

	struct stranger *stranger = make_room(gate, address);

	fm_copy(stranger->address, sizeof(stranger->address), address);
	stranger->since = fm_monotonic();
	fm_timer_set(stranger->timer, stranger->since + FM_STRANGER_SECONDS * FM_SECOND);
	stranger->handshake =
		(struct fm_handshake){.channel = fm_channel_open(gate->base, socket, socket),
				      .key = gate->spec.key,
				      .done = on_handshake,
				      .owner = stranger};
	fm_handshake_answer(&stranger->handshake);
}

/* Returns an errno. */
static int listen_on(struct fm_gate *gate, union fm_address address)
{
	size_t index = gate->addresses.count;
	int listener = fm_socket_for(&address);

	if (listener < 0)
		return errno;
	if (index)
		fm_address_set_port(&address, fm_address_port(&gate->addresses.items[0]));
	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
	if (address.any.sa_family == AF_INET6)
		setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
	if (bind(listener, &address.any, sizeof(address)) < 0 || listen(listener, SOMAXCONN) < 0 ||
	    getsockname(listener, &address.any, &(socklen_t){sizeof(address)}) < 0) {
		int failure = errno;

		close(listener);
		return failure;
	}
	gate->addresses.items[gate->addresses.count++] = address;
	gate->listeners[index] =
		event_new(gate->base, listener, EV_READ | EV_PERSIST, on_connection, gate);
	event_add(gate->listeners[index], NULL);
	return 0;
}

static int find_addresses(const struct fm_gate_spec *spec, struct fm_addresses *wanted,
			  struct fm_error *error)
{
	struct fm_host host;

	if (!spec->name) {
		/* The first takes IPv4 as well; the second is for a kernel without IPv6. */
		fm_addresses_add(wanted, "::", spec->port, true);
		fm_addresses_add(wanted, "0.0.0.0", spec->port, true);
		return 0;
	}
	if (fm_host_parse(spec->name, &host, error) < 0)
		return -1;
	fm_addresses_add(wanted, host.name, host.port ? host.port : spec->port, false);
	if (!wanted->count)
		return fm_fail(error, FM_BAD_INPUT, "cannot listen on %s: %s", spec->name,
			       gai_strerror(wanted->failure));
	return 0;
}

static int start_listening(struct fm_gate *gate, struct fm_error *error)
{
	const char *name = gate->spec.name;
	struct fm_addresses wanted = {0};
	int failure = 0;

	if (find_addresses(&gate->spec, &wanted, error) < 0)
		return -1;
	for (size_t i = 0; i < wanted.count && failure != EADDRINUSE; i++)
		if (name || !gate->addresses.count)
			failure = listen_on(gate, wanted.items[i]);
	if (gate->addresses.count && failure != EADDRINUSE)
		return 0;
	if (failure == EMFILE || failure == ENFILE)
		return fm_limit_fail(error, "listen", failure);
	return fm_fail(error, FM_FAILED, "cannot listen on %s, port %u: %s; %s",
		       name ? name : "every interface", fm_address_port(&wanted.items[0]),
		       strerror(failure),
		       failure == EADDRNOTAVAIL ? "give --listen an address of this host"
						: "choose another with --port");
}

struct fm_gate *fm_gate_open(struct event_base *base, const struct fm_gate_spec *spec,
			     struct fm_error *error)
{
	struct fm_gate *gate = fm_alloc(1, sizeof(*gate));

	gate->spec = *spec;
	gate->base = base;
	gate->places = FM_MAX_STRANGERS + spec->expected;
	gate->strangers = fm_alloc(gate->places, sizeof(*gate->strangers));
	for (size_t i = 0; i < gate->places; i++) {
		gate->strangers[i].gate = gate;
		gate->strangers[i].timer = evtimer_new(base, on_overdue, &gate->strangers[i]);
	}
	if (start_listening(gate, error) < 0) {
		fm_gate_close(gate);
		return NULL;
	}
	return gate;
}

void fm_gate_close(struct fm_gate *gate)
{
	if (!gate)
		return;
	for (size_t i = 0; i < gate->addresses.count; i++)
		fm_event_close(&gate->listeners[i]);
	for (size_t i = 0; i < gate->places; i++) {
		send_away(&gate->strangers[i]);
		event_free(gate->strangers[i].timer);
	}
	free(gate->strangers);
	free(gate);
}

const struct fm_addresses *fm_gate_addresses(const struct fm_gate *gate)
{
	return &gate->addresses;
}
