/*
 * Probes a path with plain sockets. A round sends packets of several sizes at once, each on a
 * socket of its own, so a search costs a few waits and not one per size.
 */
#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "control/address.h"
#include "diagnosis/neighbour.h"
#include "fabmark/clock.h"
#include "fabmark/diagnosis.h"

enum {
	ROUND_PACKETS = 24,
	/* Several, so that a lossy path is not taken for a blocked one. */
	SMALL_PACKETS = 8,
	SMALL_PACKET = 128,
	LARGEST_PACKET = 65535,
	SEARCH_ROUNDS = FM_REACH_WAITS - 3,
	IPV4_HEADER = 20,
	IPV6_HEADER = 40,
	UDP_HEADER = 8,
	TCP_HEADER = 20,
};

#define RESEND_PERIOD (100 * FM_MILLISECOND)

struct prober {
	const struct fm_reach_spec *spec;
	bool tcp;
	union fm_address from, to;
	char *payload;

	enum fm_probe_outcome outcome; /* Of small packets. */
	int rejection;		       /* An errno. */
	int mtu;		       /* The route's, or less if a router or TCP's peer says so. */
	uint64_t took_ns;	       /* The longest that a packet took to be answered. */
};

struct packet {
	int size; /* With its IP header. */
	int socket;
	enum fm_probe_outcome outcome;
	uint64_t sent_at;
};

static bool is_v4(const struct prober *prober)
{
	return prober->to.any.sa_family == AF_INET;
}

static int ip_header(const struct prober *prober)
{
	return is_v4(prober) ? IPV4_HEADER : IPV6_HEADER;
}

static void lower_mtu(struct prober *prober, int mtu)
{
	if (mtu > SMALL_PACKET)
		prober->mtu = FM_MIN(prober->mtu, mtu);
}

static int option_of(int socket, int level, int name)
{
	int value = 0;

	getsockopt(socket, level, name, &value, &(socklen_t){sizeof(value)});
	return value;
}

static void reject(struct prober *prober, struct packet *packet, int cause)
{
	packet->outcome = cause == ENETUNREACH ? FM_PROBE_UNROUTED : FM_PROBE_REJECTED;
	prober->rejection = cause;
}

static void open_packet(struct prober *prober, struct packet *packet)
{
	int type = prober->tcp ? SOCK_STREAM : SOCK_DGRAM;

	packet->socket = socket(prober->to.any.sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (packet->socket < 0 || bind(packet->socket, &prober->from.any, sizeof(prober->from)) < 0)
		return;
	/* No fragments, and nothing is sent again once the socket is closed. */
	setsockopt(packet->socket, is_v4(prober) ? IPPROTO_IP : IPPROTO_IPV6,
		   is_v4(prober) ? IP_MTU_DISCOVER : IPV6_MTU_DISCOVER, &(int){IP_PMTUDISC_DO},
		   sizeof(int));
	setsockopt(packet->socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
		   sizeof(struct linger));
	packet->outcome = FM_PROBE_UNANSWERED;
	if (connect(packet->socket, &prober->to.any, sizeof(prober->to)) < 0 &&
	    errno != EINPROGRESS)
		reject(prober, packet, errno);
}

static void send_packet(struct prober *prober, struct packet *packet, int headers)
{
	int length = packet->size - headers;

	packet->sent_at = fm_monotonic();
	if (send(packet->socket, prober->payload, (size_t)length, MSG_NOSIGNAL) < 0 &&
	    errno != EAGAIN && errno != ENOBUFS)
		reject(prober, packet, errno);
}

static int bytes_queued(const struct packet *packet)
{
	int queued = 0;

	ioctl(packet->socket, SIOCOUTQ, &queued);
	return queued;
}

static void follow_tcp(struct prober *prober, struct packet *packet)
{
	struct tcp_info info = {0};

	getsockopt(packet->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)});
	if (info.tcpi_state != TCP_ESTABLISHED)
		return;

	int headers = ip_header(prober) + TCP_HEADER +
		      (info.tcpi_options & TCPI_OPT_TIMESTAMPS ? TCPOLEN_TSTAMP_APPA : 0);

	lower_mtu(prober, headers + (int)info.tcpi_snd_mss);
	if (!packet->sent_at)
		send_packet(prober, packet, headers);
	else if (bytes_queued(packet) == 0)
		packet->outcome = FM_PROBE_PASSED;
}

static void follow_udp(struct prober *prober, struct packet *packet)
{
	char answer = 0;
	ssize_t got = recv(packet->socket, &answer, 1, 0);

	if (got == 1)
		packet->outcome = FM_PROBE_PASSED;
	else if (got < 0 && errno != EAGAIN)
		reject(prober, packet, errno);
	else if (fm_monotonic() - packet->sent_at >= RESEND_PERIOD && bytes_queued(packet) == 0)
		send_packet(prober, packet, ip_header(prober) + UDP_HEADER);
}

/* Returns whether it is still unanswered. */
static bool follow(struct prober *prober, struct packet *packet, uint64_t began_at)
{
	if (packet->outcome != FM_PROBE_UNANSWERED)
		return false;

	int cause = option_of(packet->socket, SOL_SOCKET, SO_ERROR);

	if (cause)
		reject(prober, packet, cause);
	else
		(prober->tcp ? follow_tcp : follow_udp)(prober, packet);
	if (packet->outcome == FM_PROBE_PASSED)
		prober->took_ns = FM_MAX(prober->took_ns, fm_monotonic() - began_at);
	return packet->outcome == FM_PROBE_UNANSWERED;
}

static void close_packet(struct prober *prober, struct packet *packet)
{
	if (packet->socket < 0)
		return;
	lower_mtu(prober, is_v4(prober) ? option_of(packet->socket, IPPROTO_IP, IP_MTU)
					: option_of(packet->socket, IPPROTO_IPV6, IPV6_MTU));
	/* A datagram stays with its socket until it has left the host. */
	if (!prober->tcp && packet->outcome == FM_PROBE_UNANSWERED && bytes_queued(packet) > 0)
		packet->outcome = FM_PROBE_QUEUED;
	close(packet->socket);
}

/* The largest packets come first, so that a slow link or a short queue does not look like an MTU.
 */
static void run_round(struct prober *prober, struct packet *packets, size_t count,
		      uint64_t patience_ns)
{
	uint64_t began_at = fm_monotonic();

	for (size_t i = 0; i < count; i++)
		open_packet(prober, &packets[i]);
	for (bool waiting = true, late = false;
	     waiting && !late && packets->outcome != FM_PROBE_PASSED;) {
		fm_sleep(FM_MILLISECOND);
		prober->spec->beat(prober->spec->beat_context);
		late = fm_monotonic() - began_at > patience_ns;
		waiting = false;
		for (size_t i = 0; i < count; i++)
			waiting |= follow(prober, &packets[i], began_at);
	}
	for (size_t i = 0; i < count; i++)
		close_packet(prober, &packets[i]);
}

static void try_small_packets(struct prober *prober)
{
	struct packet packets[SMALL_PACKETS];
	char from[FM_ADDRESS_SIZE], to[FM_ADDRESS_SIZE];

	for (size_t i = 0; i < SMALL_PACKETS; i++)
		packets[i] = (struct packet){.size = SMALL_PACKET};
	run_round(prober, packets, SMALL_PACKETS, prober->spec->patience_ns);
	for (size_t i = 0; i < SMALL_PACKETS; i++)
		prober->outcome = FM_MAX(prober->outcome, packets[i].outcome);
	fm_address_text(&prober->from, from);
	fm_address_text(&prober->to, to);
	if (prober->outcome < FM_PROBE_UNRESOLVED && fm_next_hop_is_unresolved(from, to))
		prober->outcome = FM_PROBE_UNRESOLVED;
}

/* The largest size that has passed, and the next that is thought not to. */
struct bounds {
	int passed, failed;
};

/*
 * A size that is known to pass goes last. Returns whether it did, and all could be tried: only then
 * do the failures before it mean anything.
 */
static bool narrow(struct prober *prober, struct bounds *bounds, uint64_t patience_ns)
{
	struct packet packets[ROUND_PACKETS + 1];
	int span = bounds->failed - bounds->passed;
	bool sound = true;

	for (int i = 0; i <= ROUND_PACKETS; i++)
		packets[i] = (struct packet){.size = bounds->failed - span * i / ROUND_PACKETS};
	run_round(prober, packets, FM_COUNT(packets), patience_ns);
	for (const struct packet *packet = packets; packet < packets + ROUND_PACKETS; packet++) {
		sound &= packet->outcome != FM_PROBE_UNTRIED;
		if (packet->outcome == FM_PROBE_PASSED) {
			bounds->passed = packet->size;
			break;
		}
		bounds->failed = packet->size;
	}
	if (bounds->failed <= bounds->passed || bounds->failed > prober->mtu)
		bounds->failed = prober->mtu;
	return sound && packets[ROUND_PACKETS].outcome == FM_PROBE_PASSED;
}

/* A bound stands once a whole round of the next size has failed. Gives 0 if none does. */
static int find_largest_packet(struct prober *prober)
{
	struct bounds bounds = {SMALL_PACKET, prober->mtu};
	uint64_t patience_ns = prober->spec->patience_ns;

	for (int round = 0; round < SEARCH_ROUNDS && bounds.passed < prober->mtu; round++) {
		int passed = bounds.passed;
		bool deciding = bounds.failed == passed + 1;
		uint64_t brief_ns = FM_MIN(patience_ns / 4 + 3 * prober->took_ns, patience_ns);

		if (narrow(prober, &bounds, deciding ? patience_ns : brief_ns) && deciding &&
		    bounds.passed == passed)
			return passed;
	}
	return bounds.passed >= prober->mtu ? prober->mtu : 0;
}

static struct prober try_protocol(const struct fm_reach_spec *spec, bool tcp, char *payload)
{
	int64_t port = FM_MAX(tcp ? spec->ports.tcp : spec->ports.udp, 0);
	struct prober prober = {
		.spec = spec, .tcp = tcp, .payload = payload, .mtu = LARGEST_PACKET};
	struct fm_addresses from = {0}, to = {0};

	fm_addresses_add(&from, spec->from, 0, true);
	fm_addresses_add(&to, spec->to, (uint16_t)port, true);
	prober.from = from.items[0];
	prober.to = to.items[0];
	if (from.count && to.count && prober.from.any.sa_family == prober.to.any.sa_family)
		try_small_packets(&prober);
	return prober;
}

void fm_reach_probe(const struct fm_reach_spec *spec, struct fm_probe_result *reach)
{
	char *payload = fm_alloc(LARGEST_PACKET, 1);
	struct prober tcp = try_protocol(spec, true, payload);
	struct prober udp = try_protocol(spec, false, payload);

	/* A queue may have drained in between, which must not look like a filter. */
	if (udp.outcome == FM_PROBE_PASSED && tcp.outcome != FM_PROBE_PASSED)
		tcp = try_protocol(spec, true, payload);

	struct prober *first = spec->prefer_tcp ? &tcp : &udp;
	struct prober *second = spec->prefer_tcp ? &udp : &tcp;
	struct prober *searcher = first->outcome == FM_PROBE_PASSED ? first : second;
	struct prober *rejected = first->outcome == FM_PROBE_REJECTED ? first : second;
	int rejection = rejected->outcome == FM_PROBE_REJECTED ? rejected->rejection : 0;
	int largest = searcher->outcome == FM_PROBE_PASSED ? find_largest_packet(searcher) : 0;

	free(payload);
	FM_INIT(fm_probe_result, reach);
	reach->tcp = tcp.outcome;
	reach->udp = udp.outcome;
	fm_set_text(&reach->error, rejection ? strerror(rejection) : NULL);
	reach->mtu = searcher->outcome == FM_PROBE_PASSED ? searcher->mtu : FM_NO_COUNT;
	reach->largest_packet = largest > 0 ? largest : FM_NO_COUNT;
}
