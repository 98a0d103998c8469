/* Opening a fleet: choosing how its agents start, and waiting for them all. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "control/dial.h"
#include "control/launcher.h"
#include "control/logins.h"

/* Room for the names of the other missing members, after the first one's cause. */
enum { NAMES_SIZE = 300 };

void fm_fleet_enrol(struct fm_fleet *fleet, uint32_t size)
{
	fleet->members = fm_alloc(size, sizeof(*fleet->members));
	fleet->size = size;
	fleet->awaited = size;
	for (uint32_t i = 0; i < size; i++)
		fleet->members[i].fleet = fleet;
}

static bool is_loopback(const char *address)
{
	return strncmp(address, "127.", 4) == 0 || strcmp(address, "::1") == 0;
}

void fm_member_welcome(struct fm_member *member, struct fm_channel *channel,
		       const struct fm_introduction *agent)
{
	struct fm_member *first = member->fleet->members;
	char own[FM_ADDRESS_SIZE];

	fm_socket_address(fm_channel_input(channel), false, own);
	fm_copy(member->address, sizeof(member->address), agent->address);
	if (!member->fleet->spec.options->hosts &&
	    (!*first->address || is_loopback(first->address)))
		fm_copy(first->address, sizeof(first->address), *own ? own : agent->peer_address);
	fm_member_join(member, channel);
}

static int name_missing(const struct fm_fleet *fleet, struct fm_error *error)
{
	const char *first = NULL;
	char others[NAMES_SIZE + FM_HOST_SIZE] = "";
	uint32_t missing = 0;
	uint32_t unnamed = 0;

	for (uint32_t i = 0; i < fleet->size; i++) {
		size_t used = strlen(others);

		if (!fleet->members[i].loss)
			continue;
		if (missing++ == 0)
			first = fleet->members[i].loss;
		if (used < NAMES_SIZE)
			fm_print(others + used, sizeof(others) - used, "%s%s", used ? ", " : "",
				 fleet->members[i].name);
		else
			unnamed++;
	}
	if (!missing || (fleet->spec.tolerate_absent && missing < fleet->size))
		return 0;
	fm_error_set(error, FM_FAILED, "%s", first);
	if (unnamed)
		fm_error_locate(error, "%u of %u agents are missing (%s and %u more)", missing,
				fleet->size, others, unnamed);
	else if (missing > 1)
		fm_error_locate(error, "%u of %u agents are missing (%s)", missing, fleet->size,
				others);
	return -1;
}

bool fm_fleet_must_give_up(const struct fm_fleet *fleet)
{
	return fleet->loop.interrupt || fleet->shortage.fault;
}

int fm_fleet_await_quorum(struct fm_fleet *fleet, struct fm_error *error)
{
	uint64_t deadline = fm_monotonic() + fleet->spec.timeout_ns;

	while (fleet->awaited && !fm_fleet_must_give_up(fleet) && fm_monotonic() < deadline)
		fm_loop_turn(&fleet->loop, deadline);
	if (fleet->loop.interrupt)
		return fm_fail(error, FM_INTERRUPTED, "interrupted while waiting for the agents");
	if (fleet->shortage.fault)
		return fm_fail(error, FM_FAILED, "this machine cannot reach %u agents at once: %s",
			       fleet->size, fleet->shortage.text);
	/* Last to first, as rank 0's own agent has no channel yet and is not awaited. */
	for (uint32_t i = fleet->size; i-- > 0 && fleet->awaited;)
		if (!fleet->members[i].channel)
			fm_member_lose(&fleet->members[i], FM_DID_NOT_JOIN,
				       (double)fleet->spec.timeout_ns / FM_SECOND);
	return name_missing(fleet, error);
}

void fm_member_drop_port(struct fm_member *member, struct fm_host *host)
{
	fm_host_drop_port(host);
	free(member->name);
	member->name = fm_format("%s", host->typed);
}

/* The connection to a member that is a server. */
struct call {
	struct fm_dial *dial;
	struct fm_host host;
};

static void release_call(struct fm_member *member, uint64_t deadline, struct fm_error *cause)
{
	struct call *call = member->carrier;

	(void)deadline;
	if (!fm_dial_is_done(call->dial))
		fm_dial_explain_wait(call->dial, cause);
	if (call->host.may_be_count)
		fm_error_advise(
			cause,
			"the :%u is tried first as a port, and then as MPICH's process count",
			call->host.port);
	fm_dial_close(call->dial);
	free(call);
}

static void on_answer(void *owner, const struct fm_introduction *agent,
		      const struct fm_error *error)
{
	struct fm_member *member = owner;
	struct call *call = member->carrier;

	if (!agent) {
		if (fm_dial_lacked_descriptors(call->dial))
			member->fleet->shortage = *error;
		fm_member_lose(member, "%s", error->text);
		return;
	}

	struct fm_channel *channel = fm_dial_take_channel(call->dial);
	const union fm_address *reached = fm_dial_reached(call->dial);

	fm_address_text(reached, member->named_address);
	if (call->host.may_be_count && fm_address_port(reached) != call->host.port)
		fm_member_drop_port(member, &call->host);
	call->host.may_be_count = false;
	fm_member_welcome(member, channel, agent);
}

static uint16_t port_of(const struct fm_host *host, const struct fm_options *options)
{
	return host->port ? host->port : (uint16_t)options->port;
}

static void call_server(struct fm_member *member, const struct fm_host *host)
{
	struct fm_fleet *fleet = member->fleet;
	const struct fm_options *options = fleet->spec.options;
	struct fm_dial_spec spec = {.names = host->name,
				    .port = port_of(host, options),
				    .spare_port = host->may_be_count ? (uint16_t)options->port : 0,
				    .key = &fleet->key,
				    .timeout_ns = fleet->spec.timeout_ns,
				    .done = on_answer,
				    .owner = member};
	struct call *call = fm_alloc(1, sizeof(*call));

	*call = (struct call){fm_dial_open(fleet->loop.base, &spec), *host};
	member->carrier = call;
	member->release = release_call;
}

static int check_servers(const struct fm_hosts *hosts, const struct fm_options *options,
			 struct fm_error *error)
{
	for (const struct fm_host *host = hosts->items; host < hosts->items + hosts->count;
	     host++) {
		if (strchr(host->name, '@'))
			return fm_fail(error, FM_BAD_INPUT, "host '%s': a user name needs --ssh",
				       host->typed);
		for (const struct fm_host *other = hosts->items; other < host; other++)
			if (port_of(host, options) == port_of(other, options) &&
			    strcasecmp(host->name, other->name) == 0)
				return fm_fail(error, FM_BAD_INPUT,
					       "host '%s' is named twice, but a server is only one "
					       "agent; start another on a different port",
					       host->typed);
	}
	return 0;
}

static bool wants_ssh(const struct fm_options *options)
{
	return options->ssh || options->ssh_command;
}

static int prepare_key(struct fm_fleet *fleet, const struct fm_hosts *hosts, struct fm_error *error)
{
	const struct fm_options *options = fleet->spec.options;

	if (wants_ssh(options))
		return fm_key_generate(&fleet->key, error);
	if (check_servers(hosts, options, error) < 0)
		return -1;
	return fm_key_load(options->key_file, false, &fleet->key, error);
}

static int start_here(struct fm_fleet *fleet, uint32_t count, struct fm_error *error)
{
	for (uint32_t i = 0; i < count; i++) {
		fleet->members[i].name = fm_format("agent %u", i);
		if (fm_member_start_here(&fleet->members[i], error) < 0)
			return -1;
		/* Forking hundreds takes a while, and the first must not give up meanwhile. */
		for (uint32_t started = 0; started < i; started++)
			fm_channel_beat(fleet->members[started].channel);
	}
	return 0;
}

static int gather_hosts(struct fm_fleet *fleet, struct fm_hosts *hosts, struct fm_error *error)
{
	uint32_t local = fleet->spec.host ? 1 : 0;

	fm_fleet_enrol(fleet, local + (uint32_t)hosts->count);
	if (prepare_key(fleet, hosts, error) < 0 || start_here(fleet, local, error) < 0)
		return -1;
	for (size_t i = 0; i < hosts->count; i++) {
		struct fm_member *member = &fleet->members[local + i];

		member->name = fm_format("%s", hosts->items[i].typed);
		if (!hosts->by_ssh)
			call_server(member, &hosts->items[i]);
	}
	if (hosts->by_ssh)
		fm_logins_run(&fleet->members[local], hosts);
	return fm_fleet_await_quorum(fleet, error);
}

static int gather_list(struct fm_fleet *fleet, struct fm_error *error)
{
	struct fm_hosts hosts;
	int status = fm_hosts_of(fleet->spec.options, &hosts, error);

	if (status == 0 && *hosts.doubt) {
		char shown[sizeof(hosts.doubt)];

		fm_copy_printable(shown, sizeof(shown), hosts.doubt);
		fprintf(stderr, "fabmark: %s\n", shown);
	}
	if (status == 0)
		status = gather_hosts(fleet, &hosts, error);
	free(hosts.items);
	return status;
}

static int gather(struct fm_fleet *fleet, struct fm_error *error)
{
	const struct fm_fleet_spec *spec = &fleet->spec;
	int status = fm_launcher_gather(fleet, error);
	struct fm_host host;
	struct fm_hosts one = {.by_ssh = wants_ssh(spec->options), .items = &host, .count = 1};

	if (status != 0 || fleet->size)
		return status;
	if (spec->host && spec->options->hosts)
		return fm_fail(error, FM_BAD_INPUT,
			       "give either the host '%s' or --hosts, not both", spec->host);
	if (spec->options->hosts)
		return gather_list(fleet, error);
	if (spec->host)
		return fm_host_parse(spec->host, &host, error) < 0
			       ? -1
			       : gather_hosts(fleet, &one, error);
	if (wants_ssh(spec->options))
		return fm_fail(error, FM_BAD_INPUT, "--ssh needs a host, or --hosts");
	fm_fleet_enrol(fleet, spec->local_agents);
	return start_here(fleet, fleet->size, error);
}

static int open_fleet(const struct fm_fleet_spec *spec, struct fm_fleet **fleet,
		      struct fm_error *error)
{
	struct fm_fleet *made = NULL;

	if (fm_fleet_create(spec, &made, error) < 0)
		return -1;

	int status = gather(made, error);

	if (status == 0)
		status = fm_fleet_commission(made, error);
	if (status == 0)
		*fleet = made;
	else
		fm_fleet_close(made);
	return status;
}

int fm_fleet_open(const struct fm_fleet_spec *spec, struct fm_fleet **fleet, struct fm_error *error)
{
	int status = open_fleet(spec, fleet, error);

	/* A follower leaves all other messages to rank 0, which cannot know this one. */
	if (status < 0 && fm_fleet_is_follower())
		fprintf(stderr, "fabmark: rank %u: %s\n", fm_environment_pmix_rank(), error->text);
	return status;
}
