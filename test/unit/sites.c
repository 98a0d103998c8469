#include "sites.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabmark/gpu_host.h"
#include "json_path.h"
#include "providers/profile.h"
#include "topology/address.h"
#include "unit.h"

#define ALL_OPS (FM_OP_BIT(FM_OP_COUNT) - 1)
#define BASIC_OPS (FM_OPS_UNTAGGED | FM_OPS_WRITE)

static const struct stack {
	const char *devices; /* How their names begin; "" for any interface. */
	const char *provider;
	enum fm_endpoint_type endpoint;
	unsigned ops;
	bool by_ip; /* If the device has an address. */
} stacks[] = {
	{"mlx5_", "verbs", FM_ENDPOINT_MSG, BASIC_OPS, true},
	{"mlx5_", "verbs", FM_ENDPOINT_DGRAM, FM_OPS_UNTAGGED, false},
	{"mlx5_", "verbs;ofi_rxm", FM_ENDPOINT_RDM, ALL_OPS, true},
	{"hfi1_", "verbs", FM_ENDPOINT_MSG, BASIC_OPS, true},
	{"hfi1_", "psm2", FM_ENDPOINT_RDM, ALL_OPS, false},
	{"hfi1_", "opx", FM_ENDPOINT_RDM, ALL_OPS, false},
	{"efa_", "efa", FM_ENDPOINT_RDM, ALL_OPS, false},
	{"efa_", "efa", FM_ENDPOINT_DGRAM, FM_OPS_UNTAGGED, false},
	{"cxi", "cxi", FM_ENDPOINT_RDM, ALL_OPS, false},
	{"usnic_", "usnic", FM_ENDPOINT_DGRAM, FM_OP_BIT(FM_OP_SEND), true},
	{"", "tcp", FM_ENDPOINT_MSG, BASIC_OPS, true},
	{"", "tcp;ofi_rxm", FM_ENDPOINT_RDM, ALL_OPS, true},
};

struct fm_topology *fm_test_topology(const char *name)
{
	const char *source = getenv("FABMARK_SOURCE");
	char *path = fm_format("%s/test/unit/topologies/%s", source ? source : ".", name);
	struct fm_topology *topology = NULL;
	struct fm_error error;

	ck_assert_msg(fm_topology_load(path, &topology, &error) == 0, "%s", error.text);
	free(path);
	return topology;
}

/* Its medium and rank are the real profiles'. */
static void add_offer(json_t *offers, const struct stack *stack, struct fm_offer offer)
{
	struct fm_layers layers = fm_layers_of(stack->provider);

	fm_copy(offer.provider, sizeof(offer.provider), stack->provider);
	offer.endpoint = stack->endpoint;
	offer.ops = stack->ops;
	offer.medium = layers.core->medium;
	offer.layered = layers.top != layers.core;
	offer.preference = layers.core->preference + (offer.layered ? layers.top->preference : 0) +
			   (int)offer.endpoint;
	if (!stack->by_ip)
		offer.address[0] = '\0';
	json_array_append_new(offers, fm_offer_to_json(&offer));
}

/* Reads one word of `devices`, and moves on. Returns false at the end. */
static bool next_device(const char **at, struct fm_offer *port)
{
	char word[128], *rest = word;
	int length = 0;

	if (!*at || sscanf(*at, "%127s%n", word, &length) != 1)
		return false;
	*at += length;
	*port = (struct fm_offer){.up = *word != '!'};

	struct fm_device_id *device = &port->device;
	char *spec = strsep(&rest, "@") + !port->up, *name = strsep(&spec, "=");

	port->link_speed = rest ? strtoull(rest, NULL, 10) * 1000000000 : 0;
	fm_copy(device->name, sizeof(device->name), strsep(&name, ":"));
	device->port = name ? (int)strtol(name, NULL, 10) : 0;
	fm_copy(port->address, sizeof(port->address), strsep(&spec, "/"));
	port->prefix_length = spec ? (int)strtol(spec, NULL, 10) : 0;
	port->loopback = strcmp(port->address, "127.0.0.1") == 0;

	const char *number = strchr(device->name, '_');

	if (port->address[0])
		fm_print(device->interface, sizeof(device->interface), "%s%s", number ? "eth" : "",
			 number ? number + 1 : device->name);
	return true;
}

static void add_device(json_t *offers, const struct fm_test_host *host, struct fm_offer port)
{
	struct fm_offer interface = port;

	interface.device.port = 0;
	fm_copy(interface.device.name, sizeof(interface.device.name), port.device.interface);
	if (!port.address[0] && host->partition)
		fm_print(port.subnet, sizeof(port.subnet), "ib:fe80000000000000/%s",
			 host->partition);
	for (const struct stack *stack = stacks; stack < stacks + FM_COUNT(stacks); stack++) {
		bool unbuilt = strcmp(stack->devices, "hfi1_") == 0 && !stack->by_ip &&
			       (!host->omni_path || strcmp(stack->provider, host->omni_path) != 0);

		if (!*stack->devices && port.address[0])
			add_offer(offers, stack, interface);
		else if (*stack->devices && !unbuilt &&
			 strncmp(port.device.name, stack->devices, strlen(stack->devices)) == 0)
			add_offer(offers, stack, port);
	}
}

static void bind_to(json_t *description, const char *binding)
{
	struct fm_cpu_list list;
	struct fm_error error;
	size_t index;
	json_t *cpu;

	ck_assert_int_eq(fm_cpu_list_parse(binding, &list, &error), 0);
	json_array_foreach(json_object_get(description, "cpus"), index, cpu) {
		bool bound = false;

		for (size_t i = 0; i < list.count; i++)
			bound |= list.cpus[i] == json_integer_value(json_array_get(cpu, 0));
		json_array_set_new(cpu, json_array_size(cpu) - 1, json_boolean(bound));
	}
	free(list.cpus);
}

static json_t *survey_of(const struct fm_test_host *host)
{
	struct fm_topology *topology =
		fm_test_topology(host->topology ? host->topology : "four-nodes.xml");
	json_t *description = fm_topology_describe(topology), *offers = json_array();
	char *devices = fm_format("%s lo=127.0.0.1/8", host->devices ? host->devices : "");
	json_t *speeds = json_object();
	struct fm_offer port;

	json_object_update_new(description, json_pack("{ss ss ss}", "machine",
						      host->machine ? host->machine : host->name,
						      "network", host->network ? host->network : "",
						      "shm", host->shm ? host->shm : ""));
	if (host->binding)
		bind_to(description, host->binding);
	if (host->efficiency_cpus)
		json_object_set_new(description, "efficiency_cpus",
				    json_string(host->efficiency_cpus));
	for (const char *at = devices; next_device(&at, &port);) {
		port.node = fm_topology_device_node(topology, &port.device);
		add_device(offers, host, port);
		json_object_set_new(speeds, port.device.interface,
				    json_integer((json_int_t)port.link_speed));
	}
	add_offer(offers, &(struct stack){"", "shm", FM_ENDPOINT_RDM, ALL_OPS, false},
		  (struct fm_offer){.device.name = "shm", .up = true, .node = FM_UNKNOWN});
	free(devices);
	fm_topology_free(topology);
	return json_pack("{ss so so so s[{ss ss}]}", "host", host->name, "speeds", speeds,
			 "topology", description, "offers", offers, "absent", "provider",
			 host->devices && strstr(host->devices, "mlx5") ? "efa" : "verbs", "reason",
			 "no such card");
}

struct fm_site *fm_test_site(struct fm_test_host host)
{
	json_t *survey = survey_of(&host);
	struct fm_site *site = NULL;
	struct fm_error error;
	int status = fm_site_from_survey(survey, host.typed ? host.typed : host.name,
					 host.control ? host.control : "", &site, &error);

	ck_assert_msg(status == 0, "%s", error.text);
	json_decref(survey);
	return site;
}

struct kernel_route {
	enum fm_route_kind kind;
	struct fm_ip network;
	char interface[64];
};

/* The longest prefix wins, and of equals the first. */
static void consider(struct kernel_route *best, struct kernel_route route, const struct fm_ip *to,
		     const char *bound)
{
	bool matches = route.network.prefix_length == 0 ? route.network.family == to->family
							: fm_ips_share_subnet(&route.network, to);

	if (matches && (!*bound || strcmp(bound, route.interface) == 0) &&
	    (best->kind == FM_ROUTE_NONE ||
	     route.network.prefix_length > best->network.prefix_length))
		*best = route;
}

static struct kernel_route look_up(const struct fm_test_host *host, const struct fm_ip *to,
				   const char *bound)
{
	struct kernel_route best = {.kind = FM_ROUTE_NONE}, route = {.kind = FM_ROUTE_ON_LINK};
	struct fm_offer port;
	char network[64], prefix[4];
	int length = 0;

	for (const char *at = host->devices; next_device(&at, &port);) {
		route.network = fm_ip_parse(port.address, port.prefix_length);
		fm_copy(route.interface, sizeof(route.interface), port.device.interface);
		if (fm_ips_equal(&route.network, to))
			return (struct kernel_route){FM_ROUTE_LOCAL, .interface = "lo"};
		if (port.up)
			consider(&best, route, to, bound);
	}
	route.kind = FM_ROUTE_GATEWAY;
	for (const char *at = host->routes; at && sscanf(at, " %63[^/]/%3[0-9]>%63s%n", network,
							 prefix, route.interface, &length) == 3;
	     at += length) {
		route.network = fm_ip_parse(network, (int)strtol(prefix, NULL, 10));
		consider(&best, route, to, bound);
	}
	return best;
}

static bool has_address(const struct fm_test_host *host, const char *interface, const char *address)
{
	struct fm_offer port;

	for (const char *at = host->devices; next_device(&at, &port);)
		if (strcmp(port.device.interface, interface) == 0 &&
		    strcmp(port.address, address) == 0)
			return true;
	return false;
}

static json_t *answer_routes(void *context, uint32_t agent, const json_t *queries)
{
	struct fm_test_cluster *cluster = context;
	const struct fm_test_host *host = &cluster->hosts[agent];
	json_t *routes = json_array();

	FM_EACH(query, queries) {
		struct fm_ip to = fm_ip_parse(fm_text_at(query, "1"), 0);
		struct kernel_route route = look_up(host, &to, fm_text_at(query, "2"));
		bool own =
			has_address(host, look_up(host, &to, "").interface, fm_text_at(query, "0"));

		cluster->queries++;
		json_array_append_new(routes,
				      json_pack("[isb]", (int)route.kind, route.interface, own));
	}
	return routes;
}

static bool probe(void *context, const uint32_t agents[2], const struct fm_offer *const offers[2])
{
	struct fm_test_cluster *cluster = context;
	bool passes = true;

	cluster->probes++;
	for (size_t i = 0; i < 2; i++) {
		const char *dead = cluster->hosts[agents[i]].dead;

		passes &= !dead || !strstr(dead, offers[i]->device.name);
	}
	return passes;
}

struct fm_gpus fm_test_gpus(const char *buses)
{
	struct fm_gpus gpus = {.absent = {"", "no CUDA driver", "no ROCm driver"}};
	char bus[3];
	int length = 0;

	for (; sscanf(buses, "%2s%n", bus, &length) == 1; buses += length) {
		struct fm_gpu *gpu = &gpus.items[gpus.count];

		*gpu = (struct fm_gpu){FM_MEMORY_CUDA, (int)gpus.count++, .name = "Model",
				       .gpudirect = true};
		fm_print(gpu->pci, sizeof(gpu->pci), "0000:%s:00.0", bus);
	}
	return gpus;
}

static void set_gpus(struct fm_site *site, const char *buses, json_t *ranks)
{
	json_t *json = fm_gpu_host_to_json(&(struct fm_gpu_host){.drivers = fm_test_gpus(buses)});

	fm_site_set_gpus(site, json, ranks);
	json_decref(json);
}

void fm_test_cluster_open(struct fm_test_cluster *cluster)
{
	json_t *ranks = json_object();

	cluster->paths = fm_paths_new(&(struct fm_pathfinder){answer_routes, probe, cluster});
	for (uint32_t i = 0; i < FM_COUNT(cluster->hosts) && cluster->hosts[i].name; i++) {
		const struct fm_test_host *host = &cluster->hosts[i];

		cluster->sites[i] = fm_test_site(*host);
		fm_site_attach(cluster->sites[i], cluster->paths, i,
			       host->typed ? host->control : "");
		if (host->gpus)
			set_gpus(cluster->sites[i], host->gpus, ranks);
	}
	json_decref(ranks);
}

void fm_test_cluster_close(struct fm_test_cluster *cluster)
{
	for (size_t i = 0; i < FM_COUNT(cluster->sites); i++)
		fm_site_free(cluster->sites[i]);
	fm_paths_free(cluster->paths);
}

static void show_request(const struct fm_place_request *request, FILE *out)
{
	char stack[sizeof(request->settings->provider)];

	if (request->error.fault != FM_NO_FAULT) {
		fprintf(out, "%s%s", request->error.fault == FM_UNSUPPORTED ? "" : "bad input: ",
			request->error.text);
		return;
	}
	fm_stack_name(request->placements[0].offer->provider, stack, sizeof(stack));
	fprintf(out, "%s/%s", stack, fm_endpoint_names[request->placements[0].offer->endpoint]);
	for (size_t i = 0; i < request->agent_count; i++) {
		const struct fm_placement *placement = &request->placements[i];

		fprintf(out, " %s", fm_offer_label(placement->offer).text);
		for (uint32_t thread = 0; thread < placement->threads; thread++)
			fprintf(out, "%c%d", thread ? ',' : ':', placement->cpus[thread]);
	}
	for (size_t i = 0; i < request->notices.count; i++)
		fprintf(out, " %s", request->notices.items[i].code);
}

void fm_test_expect(struct fm_place_request *request, const char *outcome)
{
	char shown[2048] = "";
	FILE *out = fmemopen(shown, sizeof(shown), "w");

	show_request(request, out);
	fclose(out);
	if (request->error.fault != FM_NO_FAULT)
		shown[strlen(outcome)] = '\0';
	ck_assert_str_eq(shown, outcome);
	for (size_t i = 0; i < request->agent_count; i++)
		free(request->placements[i].cpus);
}

struct fm_place_request fm_test_request(const struct fm_settings *settings,
					struct fm_placement *placements, size_t count)
{
	return (struct fm_place_request){.settings = settings,
					 .ops = FM_OP_BIT(settings->op),
					 .placements = placements,
					 .agent_count = count};
}
