#include "topology/paths.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/json.h"

enum {
	/* A scan meets each pair of hosts in turn, so what it forgets it seldom asks again. */
	MAX_ROUTES = 1 << 18,
	/* Each costs seconds, and two hosts with eight cards have 64 paths. */
	MAX_FAILED_PROBES = 6,
};

struct fm_paths {
	struct fm_pathfinder pathfinder;
	json_t *routes;	  /* By host and query. */
	json_t *probes;	  /* By hosts, provider and ports: whether a message passed. */
	json_t *failures; /* By hosts and provider: how many did not. */
};

struct key {
	char text[512];
};

struct fm_paths *fm_paths_new(const struct fm_pathfinder *pathfinder)
{
	struct fm_paths *paths = fm_alloc(1, sizeof(*paths));

	*paths = (struct fm_paths){*pathfinder, json_object(), json_object(), json_object()};
	return paths;
}

void fm_paths_free(struct fm_paths *paths)
{
	if (!paths)
		return;
	json_decref(paths->routes);
	json_decref(paths->probes);
	json_decref(paths->failures);
	free(paths);
}

struct query {
	char from[INET6_ADDRSTRLEN], to[INET6_ADDRSTRLEN];
	const char *bound;
	struct key key;
};

static bool is_routable(const struct fm_port *a, const struct fm_port *b)
{
	return a->address.family != AF_UNSPEC && a->address.family == b->address.family &&
	       !a->offer->loopback && !b->offer->loopback;
}

static struct query query_for(struct fm_terminal from, const struct fm_port *to)
{
	const struct fm_offer *offer = from.port->offer;
	struct query query = {
		.bound = offer->medium == FM_MEDIUM_RDMA ? offer->device.interface : ""};

	inet_ntop(to->address.family, from.port->address.bytes, query.from, sizeof(query.from));
	inet_ntop(to->address.family, to->address.bytes, query.to, sizeof(query.to));
	fm_print(query.key.text, sizeof(query.key.text), "%s %s %s %s", from.site->layout.network,
		 query.from, query.to, query.bound);
	return query;
}

/* `queries` holds each under its key, which drops the repeats of stacks that share an address. */
static void add_query(json_t *queries, struct fm_terminal from, const struct fm_port *to)
{
	struct query query = query_for(from, to);

	if (!json_object_get(from.site->paths->routes, query.key.text))
		json_object_set_new_nocheck(queries, query.key.text,
					    json_pack("[sss]", query.from, query.to, query.bound));
}

/* Takes over the queries. A site that does not answer is not asked the same again. */
static void ask(const struct fm_site *site, json_t *queries)
{
	struct fm_paths *paths = site->paths;
	json_t *list = json_array(), *query = NULL, *answers = NULL;
	const char *key = NULL;
	size_t index = 0;

	json_object_foreach(queries, key, query)
		json_array_append(list, query);
	if (json_array_size(list) > 0)
		answers = paths->pathfinder.routes(paths->pathfinder.context, site->agent, list);
	json_object_foreach(queries, key, query) {
		json_t *answer = json_array_get(answers, index++);

		json_object_set_nocheck(paths->routes, key, answer ? answer : json_null());
	}
	json_decref(answers);
	json_decref(list);
	json_decref(queries);
}

void fm_paths_prefetch(const struct fm_site *a, const struct fm_port *only, const struct fm_site *b,
		       enum fm_offer_medium medium)
{
	if (!a->paths || !b->paths || fm_sites_share_host(a, b))
		return;
	if (json_object_size(a->paths->routes) > MAX_ROUTES)
		json_object_clear(a->paths->routes);

	json_t *there = json_object(), *back = json_object();
	const struct fm_port *nears = only ? only : a->ports;
	size_t near_count = only ? 1 : a->offers.count;

	for (const struct fm_port *far = b->ports; far < b->ports + b->offers.count; far++) {
		if (far->offer->medium != medium || far->repeats_address)
			continue;
		for (const struct fm_port *near = nears; near < nears + near_count; near++) {
			if ((!only && near->repeats_address) || near->offer->medium != medium ||
			    !is_routable(near, far))
				continue;
			add_query(there, (struct fm_terminal){a, near}, far);
			add_query(back, (struct fm_terminal){b, far}, near);
		}
	}
	ask(a, there);
	ask(b, back);
}

static struct fm_route route_from(struct fm_terminal from, const struct fm_port *to)
{
	const json_t *routes = from.site->paths ? from.site->paths->routes : NULL;

	return fm_route_from_json(json_object_get(routes, query_for(from, to).key.text));
}

/* Either end may be named first, and all stacks over one provider share a probe. */
static struct key probe_key(const struct fm_path *path, bool with_ports)
{
	const struct fm_offer *stack = path->ends[0].port->offer;
	struct key ends[2], key;

	for (size_t i = 0; i < FM_COUNT(ends); i++) {
		const struct fm_offer *offer = path->ends[i].port->offer;

		fm_print(ends[i].text, sizeof(ends[i].text), "%s %s %s",
			 path->ends[i].site->layout.network,
			 with_ports ? fm_offer_label(offer).text : "",
			 !with_ports			 ? ""
			 : offer->medium == FM_MEDIUM_IP ? offer->address
							 : offer->subnet);
	}

	size_t first = strcmp(ends[0].text, ends[1].text) > 0;

	fm_print(key.text, sizeof(key.text), "%.*s %s %s",
		 stack->medium == FM_MEDIUM_IP ? 0 : (int)strcspn(stack->provider, ";"),
		 stack->provider, ends[first].text, ends[!first].text);
	return key;
}

static enum fm_reach reach_by_probes(const struct fm_path *path)
{
	const struct fm_paths *paths = path->ends[0].site->paths;

	if (!paths || json_object_size(paths->probes) == 0)
		return FM_REACH_UNKNOWN;

	const json_t *passed = json_object_get(paths->probes, probe_key(path, true).text);
	const json_t *failures = json_object_get(paths->failures, probe_key(path, false).text);

	if (passed)
		return json_is_true(passed) ? FM_REACH_KNOWN : FM_REACH_SILENT;
	return json_integer_value(failures) < MAX_FAILED_PROBES ? FM_REACH_UNKNOWN
								: FM_REACH_SILENT;
}

bool fm_path_probe(const struct fm_path *path)
{
	struct fm_paths *paths = path->ends[0].site->paths;
	const uint32_t agents[] = {path->ends[0].site->agent, path->ends[1].site->agent};
	const struct fm_offer *offers[] = {path->ends[0].port->offer, path->ends[1].port->offer};

	if (!paths)
		return true;

	bool passed = paths->pathfinder.probe(paths->pathfinder.context, agents, offers);
	struct key hosts = probe_key(path, false);
	json_int_t failures = json_integer_value(json_object_get(paths->failures, hosts.text));

	json_object_set_new_nocheck(paths->probes, probe_key(path, true).text,
				    json_boolean(passed));
	json_object_set_new_nocheck(paths->failures, hosts.text, json_integer(failures + !passed));
	return passed;
}

bool fm_path_answers(const struct fm_path *path)
{
	const struct fm_paths *paths = path->ends[0].site->paths;

	if (path->reach == FM_REACH_SILENT &&
	    json_object_get(paths->probes, probe_key(path, true).text))
		return false;
	return (path->reach != FM_REACH_SILENT && path->reach != FM_REACH_UNKNOWN) ||
	       fm_path_probe(path);
}

/* Two limited members of a partition cannot talk either. */
static bool on_other_fabrics(const struct fm_offer *a, const struct fm_offer *b)
{
	return a->subnet[0] && b->subnet[0] &&
	       (strcmp(a->subnet, b->subnet) != 0 || (a->limited && b->limited));
}

/* The kernel knows all of its own addresses as local, so it has nothing to say here. */
static enum fm_reach reach_within_host(const struct fm_port *a, const struct fm_port *b)
{
	if (a->offer->loopback != b->offer->loopback || on_other_fabrics(a->offer, b->offer))
		return FM_REACH_NONE;
	if (a->offer->address[0] && b->offer->address[0] && a->address.family != b->address.family)
		return FM_REACH_NONE;
	if (a->offer->medium == FM_MEDIUM_IP || !is_routable(a, b) ||
	    fm_ips_share_subnet(&a->address, &b->address))
		return FM_REACH_KNOWN;
	return FM_REACH_DETOUR;
}

/* An address on lo, or one that the kernel would choose itself, may leave by any interface. */
static bool is_astray(const struct fm_offer *offer, const struct fm_route *route)
{
	if (route->kind == FM_ROUTE_UNKNOWN ||
	    strcmp(route->interface, offer->device.interface) == 0)
		return route->kind == FM_ROUTE_NONE;
	return offer->medium != FM_MEDIUM_IP ||
	       (!route->own_source && strcmp(offer->device.interface, "lo") != 0);
}

static bool carries_control(const struct fm_path *path, size_t end)
{
	const struct fm_site *site = path->ends[end].site;

	return site->local ? path->routes[end].own_source
			   : fm_ips_equal(&path->ends[end].port->address, &site->control);
}

static enum fm_reach reach_by_routes(struct fm_path *path)
{
	const struct fm_port *a = path->ends[0].port, *b = path->ends[1].port;
	bool sockets = a->offer->medium == FM_MEDIUM_IP, blocked = false;
	size_t unrouted = 0;

	for (size_t i = 0; i < FM_COUNT(path->ends); i++) {
		struct fm_route route = route_from(path->ends[i], path->ends[!i].port);

		path->routes[i] = route;
		path->astray[i] = is_astray(path->ends[i].port->offer, &route);
		path->indirect |= route.kind == FM_ROUTE_UNKNOWN
					  ? !fm_ips_share_subnet(&a->address, &b->address)
					  : route.kind != FM_ROUTE_ON_LINK || path->astray[i];
		blocked |= route.kind == FM_ROUTE_LOCAL;
		unrouted += route.kind == FM_ROUTE_NONE;
	}
	path->is_control = carries_control(path, 0) && carries_control(path, 1);
	/*
	 * Without a route, an RDMA connection still looks for its peer on its own link. Where
	 * control works with no route back, NAT carries the replies.
	 */
	blocked |= sockets && unrouted > (path->is_control ? 1 : 0);
	/* An address that both hosts have, as docker0's, leads each of them back to itself. */
	if (blocked || fm_ips_equal(&a->address, &b->address))
		return FM_REACH_NONE;
	if (path->astray[0] || path->astray[1])
		return FM_REACH_DETOUR;
	/* Bridges that lead nowhere can share a subnet, so for sockets a link is not yet a path. */
	return (sockets ? path->is_control : !path->indirect) ? FM_REACH_KNOWN : FM_REACH_UNKNOWN;
}

static enum fm_reach reach_between_hosts(struct fm_path *path)
{
	const struct fm_port *a = path->ends[0].port, *b = path->ends[1].port;
	bool by_ip = a->offer->address[0] || b->offer->address[0];

	if (a->offer->loopback || b->offer->loopback || on_other_fabrics(a->offer, b->offer))
		return FM_REACH_NONE;
	if (by_ip)
		return a->offer->address[0] && b->offer->address[0] && is_routable(a, b)
			       ? reach_by_routes(path)
			       : FM_REACH_NONE;

	/* The stack does not use IP, so routes can confirm a path but not rule it out. */
	bool known = is_routable(a, b) && reach_by_routes(path) == FM_REACH_KNOWN;

	path->astray[0] = path->astray[1] = false;
	return known ? FM_REACH_KNOWN : FM_REACH_UNKNOWN;
}

static uint64_t speed_at(const struct fm_path *path, size_t end)
{
	const struct fm_offer *offer = path->ends[end].port->offer;
	const char *way_out = path->routes[end].interface;

	if (offer->medium == FM_MEDIUM_IP && *way_out &&
	    strcmp(way_out, offer->device.interface) != 0)
		return fm_site_speed(path->ends[end].site, way_out);
	return offer->link_speed;
}

struct fm_path fm_path_between(struct fm_terminal a, struct fm_terminal b)
{
	struct fm_path path = {.ends = {a, b}};
	enum fm_offer_medium medium = a.port->offer->medium;
	bool one_host = fm_sites_share_host(a.site, b.site);

	if (medium == FM_MEDIUM_MEMORY) {
		if (strcmp(a.site->layout.memory, b.site->layout.memory) == 0)
			path.reach = FM_REACH_KNOWN;
		return path;
	}
	path.reach = one_host ? reach_within_host(a.port, b.port) : reach_between_hosts(&path);
	if (one_host && path.reach == FM_REACH_DETOUR)
		path.astray[0] = path.astray[1] = true;
	if (path.reach == FM_REACH_UNKNOWN)
		path.reach = reach_by_probes(&path);
	if (!one_host || medium == FM_MEDIUM_RDMA)
		path.speed = FM_MIN(speed_at(&path, 0), speed_at(&path, 1));
	return path;
}

bool fm_sites_are_joined(const struct fm_site *const sites[2],
			 const struct fm_offer *const offers[2])
{
	struct fm_terminal a = {sites[0], fm_site_port(sites[0], offers[0])};
	struct fm_terminal b = {sites[1], fm_site_port(sites[1], offers[1])};

	fm_paths_prefetch(a.site, a.port, b.site, offers[0]->medium);

	struct fm_path path = fm_path_between(a, b);

	/* Two cards on one subnet are both meant for it, though the kernel prefers one. */
	return path.reach > FM_REACH_DETOUR ||
	       (path.reach == FM_REACH_DETOUR && path.routes[0].kind == FM_ROUTE_ON_LINK &&
		path.routes[1].kind == FM_ROUTE_ON_LINK);
}
