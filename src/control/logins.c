/*
 * A stock sshd drops connections at random once ten have yet to log in (MaxStartups). Only ssh
 * knows which hosts share an sshd or a gateway, so one limit covers all logins in progress. It is
 * halved when a login is dropped, and grows again by one for each that is not.
 */
#include "control/logins.h"

#include <stdlib.h>

#include "control/ssh.h"
#include "fabmark/random.h"

#define FIRST_PAUSE_NS (100 * FM_MILLISECOND)
#define LONGEST_PAUSE_NS (2 * FM_SECOND)

enum {
	SAFE_LIMIT = 8,
	LOWEST_LIMIT = 2,
	/*
	 * The limit is 1/WAVES of the hosts, and a login counts against it for 1/WAVES of the
	 * timeout. So all have started within one timeout, however many hosts are dead.
	 */
	WAVES = 8,
	STARTS_PER_TURN = 16, /* Agents that have joined need heartbeats meanwhile. */
	UNEXPLAINED_RETRIES = 2,
	SSH_PORT = 22,
};

struct ticket {
	struct logins *logins;
	struct fm_member *member;
	struct fm_host *host;
	enum { WAITING, ACTIVE, SLOW, DONE } state;
	uint64_t due; /* When it may start, counts as slow, or has timed out. */
	uint64_t started_at, first_dropped_at;
	unsigned drops;
	bool omits_port, tried_both;
};

struct logins {
	uint64_t timeout_ns, last_joined_at;
	size_t limit, highest_limit, active;
	struct fm_random random;
};

static void release_slot(struct ticket *ticket, bool dropped)
{
	struct logins *logins = ticket->logins;

	if (ticket->state != ACTIVE)
		return;
	logins->active--;
	if (!dropped)
		logins->limit = FM_MIN(logins->limit + 1, logins->highest_limit);
}

static void finish(struct ticket *ticket, struct fm_error *cause)
{
	ticket->state = DONE;
	if (cause && ticket->tried_both)
		fm_error_advise(cause, "the :%u was tried as a port and as MPICH's process count",
				ticket->host->port);
	if (cause)
		fm_member_end(ticket->member, 0, cause);
}

static void take_no_connection(struct ticket *ticket, struct fm_error *cause)
{
	if (!ticket->host->may_be_count || ticket->host->port == SSH_PORT || ticket->tried_both) {
		finish(ticket, cause);
		return;
	}
	ticket->omits_port = !ticket->omits_port;
	ticket->tried_both = true;
	ticket->state = WAITING;
	ticket->due = 0;
}

/* As long as others get through, a login that is dropped has only been unlucky. */
static bool may_retry(const struct ticket *ticket, enum fm_ssh_outcome outcome, uint64_t now)
{
	const struct logins *logins = ticket->logins;

	if (outcome == FM_SSH_UNEXPLAINED && ticket->drops > UNEXPLAINED_RETRIES)
		return false;
	return now < FM_MAX(ticket->first_dropped_at, logins->last_joined_at) + logins->timeout_ns;
}

static void take_drop(struct ticket *ticket, enum fm_ssh_outcome outcome, struct fm_error *cause)
{
	struct logins *logins = ticket->logins;
	uint64_t now = fm_monotonic();
	uint64_t pause_ns = FM_MIN(FIRST_PAUSE_NS << FM_MIN(ticket->drops, 8), LONGEST_PAUSE_NS);

	/* Only a host's first drop lowers the limit, or one bad host would slow all others. */
	if (ticket->drops++ == 0) {
		ticket->first_dropped_at = now;
		logins->limit = FM_MAX(logins->limit / 2, LOWEST_LIMIT);
	}
	if (may_retry(ticket, outcome, now)) {
		ticket->state = WAITING;
		ticket->due = now + pause_ns / 2 +
			      fm_random_below(&logins->random, (uint32_t)(pause_ns / 2));
		return;
	}
	if (outcome == FM_SSH_DROPPED)
		fm_error_advise(cause,
				"all %u tries were closed before the login; sshd's log on that "
				"host or on the gateway shows whether MaxStartups is the cause",
				ticket->drops);
	finish(ticket, cause);
}

static void on_login(void *owner, enum fm_ssh_outcome outcome, struct fm_error *cause)
{
	struct ticket *ticket = owner;
	bool dropped = outcome == FM_SSH_DROPPED || outcome == FM_SSH_UNEXPLAINED;

	release_slot(ticket, dropped);
	if (outcome == FM_SSH_JOINED) {
		ticket->logins->last_joined_at = fm_monotonic();
		if (ticket->omits_port)
			fm_member_drop_port(ticket->member, ticket->host);
		finish(ticket, NULL);
	} else if (outcome == FM_SSH_UNREACHED) {
		take_no_connection(ticket, cause);
	} else if (dropped) {
		take_drop(ticket, outcome, cause);
	} else {
		finish(ticket, cause);
	}
}

static void start(struct ticket *ticket)
{
	struct logins *logins = ticket->logins;
	struct fm_error *shortage = &ticket->member->fleet->shortage;

	if (fm_ssh_start(ticket->member, ticket->host->name,
			 ticket->omits_port ? 0 : ticket->host->port, on_login, ticket,
			 shortage) < 0)
		return;
	logins->active++;
	ticket->state = ACTIVE;
	ticket->started_at = fm_monotonic();
	ticket->due = ticket->started_at + logins->timeout_ns / WAVES;
}

static void age(struct ticket *ticket)
{
	uint64_t timeout_ns = ticket->logins->timeout_ns;
	struct fm_error cause;

	if (ticket->state == ACTIVE) {
		release_slot(ticket, false);
		ticket->state = SLOW;
		ticket->due = ticket->started_at + timeout_ns;
	} else if (ticket->state == SLOW) {
		fm_error_set(&cause, FM_FAILED, FM_DID_NOT_JOIN, (double)timeout_ns / FM_SECOND);
		fm_ssh_abandon(ticket->member, &cause);
		take_no_connection(ticket, &cause);
	}
}

/* Starts and ages the logins that are due. Returns the next deadline. */
static uint64_t attend(struct logins *logins, struct ticket *tickets, size_t count)
{
	uint64_t now = fm_monotonic(), next = FM_NEVER;
	size_t starts = 0;

	for (struct ticket *ticket = tickets; ticket < tickets + count; ticket++)
		if (now >= ticket->due)
			age(ticket);
	for (struct ticket *ticket = tickets; ticket < tickets + count; ticket++) {
		if (ticket->state == WAITING && logins->active >= logins->limit)
			continue;
		if (ticket->state == WAITING && now >= ticket->due && starts++ < STARTS_PER_TURN)
			start(ticket);
		if (ticket->state != DONE)
			next = FM_MIN(next, ticket->due);
	}
	return next;
}

void fm_logins_run(struct fm_member *members, struct fm_hosts *hosts)
{
	struct fm_fleet *fleet = members->fleet;
	struct ticket *tickets = fm_alloc(hosts->count, sizeof(*tickets));
	size_t highest_limit = FM_MAX(SAFE_LIMIT, (hosts->count + WAVES - 1) / WAVES);
	struct logins logins = {.timeout_ns = fleet->spec.timeout_ns,
				.limit = highest_limit,
				.highest_limit = highest_limit,
				.random = fm_random_stream(fm_monotonic(), 0)};

	for (size_t i = 0; i < hosts->count; i++) {
		struct fm_host *host = &hosts->items[i];

		/* Nobody moves sshd below port 22, so such a number is probably a process count. */
		tickets[i] =
			(struct ticket){.logins = &logins,
					.member = &members[i],
					.host = host,
					.omits_port = host->may_be_count && host->port < SSH_PORT};
	}
	while (!fm_fleet_must_give_up(fleet)) {
		uint64_t next = attend(&logins, tickets, hosts->count);

		if (!fleet->awaited)
			break;
		fm_loop_turn(&fleet->loop, next);
	}
	/* No login may outlive its ticket. */
	for (size_t i = 0; i < hosts->count; i++)
		if (tickets[i].state != DONE)
			fm_member_lose(&members[i], "the leader stopped waiting for it");
	free(tickets);
}
