/* The ranks of a PMIx job become a fleet: rank 0 listens, and posts "KEY PORT ADDRESS...". */
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control/dial.h"
#include "control/gate.h"
#include "control/launcher.h"
#include "control/rendezvous.h"
#include "fabmark/limit.h"

struct follower {
	struct fm_channel *channel;
	struct fm_dial *dial;
	struct fm_error *error;
};

static void append_address(char **list, const union fm_address *address)
{
	char text[FM_ADDRESS_SIZE];
	char *before = *list;

	fm_address_text(address, text);
	*list = fm_format("%s %s", before, text);
	free(before);
}

static bool may_be_reached(const struct ifaddrs *interface, int family)
{
	const union fm_address *address = (const union fm_address *)interface->ifa_addr;

	return address && interface->ifa_addr->sa_family == family &&
	       (interface->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING &&
	       (family == AF_INET || !IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr));
}

static void append_interfaces(char **list)
{
	static const int families[] = {AF_INET, AF_INET6};
	struct ifaddrs *interfaces = NULL;

	if (getifaddrs(&interfaces) < 0)
		return;
	for (size_t i = 0; i < FM_COUNT(families); i++)
		for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next)
			if (may_be_reached(each, families[i]))
				append_address(list, (const union fm_address *)each->ifa_addr);
	freeifaddrs(interfaces);
}

static char *invitation(const struct fm_key *key, const struct fm_addresses *bound)
{
	char *text = fm_format("%s %u", key->text, fm_address_port(&bound->items[0]));
	char first[FM_ADDRESS_SIZE];

	fm_address_text(&bound->items[0], first);
	if (strcmp(first, "::") == 0 || strcmp(first, "0.0.0.0") == 0)
		append_interfaces(&text);
	else
		for (size_t i = 0; i < bound->count; i++)
			append_address(&text, &bound->items[i]);
	return text;
}

static struct fm_member *awaited_member(struct fm_fleet *fleet, uint32_t rank)
{
	struct fm_member *member = rank && rank < fleet->size ? &fleet->members[rank] : NULL;

	return member && !member->channel && !member->loss ? member : NULL;
}

static void admit(void *fleet, struct fm_channel *channel, const struct fm_introduction *follower)
{
	struct fm_member *member = awaited_member(fleet, follower->rank);
	struct fm_introduction own = fm_introduction_for(channel);

	if (!member) {
		fm_channel_send_text(channel, FM_FRAME_BYE, "it does not expect this rank");
		fm_channel_close(channel);
		return;
	}
	fm_introduce(channel, &own);
	fm_member_welcome(member, channel, follower);
}

static void refused(void *fleet, const char *address, const char *reason)
{
	(void)fleet;
	fprintf(stderr, "fabmark: refused %s: %s\n", address, reason);
}

static int await_followers(struct fm_fleet *fleet, struct fm_rendezvous *rendezvous,
			   const struct fm_pmix_job *job, struct fm_error *error)
{
	const char *listen = fleet->spec.options->listen;
	struct fm_gate_spec spec = {.name = !listen && job->one_node ? "127.0.0.1" : listen,
				    .key = &fleet->key,
				    .expected = job->size,
				    .admit = admit,
				    .refused = refused,
				    .owner = fleet};

	if (fm_key_generate(&fleet->key, error) < 0)
		return -1;

	struct fm_gate *gate = fm_gate_open(fleet->loop.base, &spec, error);

	if (!gate)
		return -1;

	char *text = invitation(&fleet->key, fm_gate_addresses(gate));
	int status = fm_rendezvous_post(rendezvous, text, error);

	free(text);
	if (status == 0)
		status = fm_limit_check_descriptors((int)job->size,
						    "take a connection from every rank", error);
	if (status == 0)
		status = fm_fleet_await_quorum(fleet, error);
	fm_gate_close(gate);
	return status;
}

static int lead(struct fm_fleet *fleet, struct fm_rendezvous *rendezvous,
		const struct fm_pmix_job *job, struct fm_error *error)
{
	if (fleet->spec.host || fleet->spec.options->hosts)
		return fm_fail(error, FM_BAD_INPUT,
			       "the launcher's %u ranks are the agents; leave out the hosts, "
			       "or start fabmark once without the launcher",
			       job->size);
	if (job->size > FM_MAX_HOSTS)
		return fm_fail(error, FM_BAD_INPUT, "%u ranks are more than the limit of %d",
			       job->size, FM_MAX_HOSTS);
	fm_fleet_enrol(fleet, job->size);
	for (uint32_t rank = 0; rank < job->size; rank++) {
		char *host = job->one_node ? NULL : fm_rendezvous_host(rendezvous, rank);

		fleet->members[rank].name =
			host ? fm_format("%s (rank %u)", host, rank) : fm_format("rank %u", rank);
		free(host);
	}
	/* This rank's own agent is forked once PMIx has gone. */
	fleet->awaited--;

	int status = await_followers(fleet, rendezvous, job, error);

	fleet->awaited++;
	return status;
}

static void on_answer(void *owner, const struct fm_introduction *leader,
		      const struct fm_error *error)
{
	struct follower *follower = owner;

	if (leader)
		follower->channel = fm_dial_take_channel(follower->dial);
	else
		*follower->error = *error;
}

static struct fm_channel *reach_leader(struct fm_fleet *fleet, char *invitation, uint32_t rank,
				       struct fm_error *error)
{
	uint64_t deadline = fm_monotonic() + fleet->spec.timeout_ns;
	struct follower follower = {.error = error};
	struct fm_dial_spec spec = {.key = &fleet->key,
				    .timeout_ns = fleet->spec.timeout_ns,
				    .rank = rank,
				    .done = on_answer,
				    .owner = &follower};

	fm_copy(fleet->key.text, sizeof(fleet->key.text), strsep(&invitation, " "));
	if (invitation)
		spec.port = (uint16_t)strtoul(strsep(&invitation, " "), NULL, 10);
	if (!invitation) {
		fm_error_set(error, FM_FAILED, "rank 0 has no network address; give --listen");
		return NULL;
	}
	spec.names = invitation;
	follower.dial = fm_dial_open(fleet->loop.base, &spec);
	while (!fm_dial_is_done(follower.dial) && fm_monotonic() < deadline &&
	       fleet->loop.interrupt != SIGTERM)
		fm_loop_turn(&fleet->loop, deadline);
	if (!fm_dial_is_done(follower.dial)) {
		fm_error_set(error, FM_FAILED, "gave up waiting");
		fm_dial_explain_wait(follower.dial, error);
	}
	if (!follower.channel)
		fm_error_locate(error, "cannot reach rank 0 at %s", invitation);
	fm_dial_close(follower.dial);
	return follower.channel;
}

/*
 * A follower always exits with 0. Otherwise the launcher would kill the leader before it had named
 * the missing rank and written its results.
 */
static int follow(struct fm_fleet *fleet, struct fm_rendezvous *rendezvous, uint32_t rank,
		  struct fm_error *error)
{
	bool is_refused = fleet->spec.host || fleet->spec.options->hosts;
	char *invitation = is_refused ? NULL : fm_rendezvous_fetch(rendezvous, error);

	fm_rendezvous_close(rendezvous);

	struct fm_channel *channel =
		invitation ? reach_leader(fleet, invitation, rank, error) : NULL;

	free(invitation);
	if (channel)
		fm_agent_run(&fleet->loop, channel, fleet->spec.timeout_ns, fleet->spec.worker_main,
			     error);
	else if (!is_refused)
		fprintf(stderr, "fabmark: rank %u: %s\n", rank, error->text);
	*error = (struct fm_error){0};
	return 1;
}

int fm_ranks_gather(struct fm_fleet *fleet, const struct fm_environment *found,
		    struct fm_error *error)
{
	struct fm_pmix_job job;
	struct fm_rendezvous *rendezvous = fm_rendezvous_open(fleet->spec.timeout_ns, &job, error);

	if (!rendezvous && found->size == 1 && !found->pmix_rank) {
		/* The only task of a step may have inherited PMIx's variables from another job. */
		*error = (struct fm_error){0};
		return 0;
	}
	if (!rendezvous)
		return -1;
	if (job.size < found->size && !found->pmix_is_inner) {
		fm_rendezvous_close(rendezvous);
		return fm_launcher_refuse(found, error);
	}
	if (job.rank > 0)
		return follow(fleet, rendezvous, job.rank, error);

	int status = job.size > 1 ? lead(fleet, rendezvous, &job, error) : 0;

	fm_rendezvous_close(rendezvous);
	return status == 0 && fleet->size ? fm_member_start_here(&fleet->members[0], error)
					  : status;
}
