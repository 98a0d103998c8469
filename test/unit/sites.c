#include "sites.h"

#include <stdlib.h>
#include <string.h>

#include "unit.h"

#define ALL_OPS (FM_OP_BIT(FM_OP_COUNT) - 1)
#define BASIC_OPS (FM_OPS_UNTAGGED | FM_OPS_WRITE)

static const struct fm_offer stacks[] = {
	{"verbs", FM_ENDPOINT_MSG, FM_MEDIUM_RDMA, .preference = 102, .ops = BASIC_OPS},
	{"verbs", FM_ENDPOINT_DGRAM, FM_MEDIUM_RDMA, .preference = 103, .ops = FM_OPS_UNTAGGED},
	{"verbs;ofi_rxm", FM_ENDPOINT_RDM, FM_MEDIUM_RDMA, true, 111, .ops = ALL_OPS},
	{"shm", FM_ENDPOINT_RDM, FM_MEDIUM_MEMORY, .preference = 201, .ops = ALL_OPS},
	{"tcp", FM_ENDPOINT_MSG, FM_MEDIUM_IP, .preference = 302, .ops = BASIC_OPS},
	{"tcp;ofi_rxm", FM_ENDPOINT_RDM, FM_MEDIUM_IP, true, 311, .ops = ALL_OPS},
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

static void add_offers(json_t *offers, enum fm_offer_medium medium, const struct fm_offer *port)
{
	for (size_t i = 0; i < FM_COUNT(stacks); i++) {
		struct fm_offer offer = stacks[i];

		if (offer.medium != medium)
			continue;
		offer.device = port->device;
		offer.node = port->node;
		offer.up = port->up;
		offer.loopback = strcmp(port->device.name, "lo") == 0;
		offer.prefix_length = port->prefix_length;
		if (offer.endpoint != FM_ENDPOINT_DGRAM)
			fm_copy(offer.address, sizeof(offer.address), port->address);
		json_array_append_new(offers, fm_offer_to_json(&offer));
	}
}

static void add_device(json_t *offers, const struct fm_topology *topology, char *text)
{
	struct fm_offer port = {.up = *text != '!'};
	struct fm_device_id *device = &port.device;
	const char *name = strsep(&text, "=") + !port.up;

	fm_copy(port.address, sizeof(port.address), strsep(&text, "/"));
	ck_assert_ptr_nonnull(text);
	port.prefix_length = (int)strtol(text, NULL, 10);
	fm_copy(device->name, sizeof(device->name), name);
	fm_copy(device->interface, sizeof(device->interface), name);
	port.node = fm_topology_device_node(topology, device);
	if (strncmp(name, "mlx5_", strlen("mlx5_")) == 0) {
		fm_print(device->interface, sizeof(device->interface), "eth%s",
			 name + strlen("mlx5_"));
		add_offers(offers, FM_MEDIUM_RDMA, &port);
		fm_copy(device->name, sizeof(device->name), device->interface);
	}
	add_offers(offers, FM_MEDIUM_IP, &port);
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
	char *rest = NULL;

	json_object_update_new(description, json_pack("{ss ss ss}", "machine",
						      host->machine ? host->machine : host->name,
						      "network", host->network ? host->network : "",
						      "shm", host->shm ? host->shm : ""));
	if (host->binding)
		bind_to(description, host->binding);
	for (char *at = strtok_r(devices, " ", &rest); at; at = strtok_r(NULL, " ", &rest))
		add_device(offers, topology, at);
	add_offers(offers, FM_MEDIUM_MEMORY,
		   &(struct fm_offer){.device.name = "shm", .up = true, .node = FM_UNKNOWN});
	free(devices);
	fm_topology_free(topology);
	return json_pack("{so so s[{ss ss}]}", "topology", description, "offers", offers, "absent",
			 "provider",
			 host->devices && strstr(host->devices, "mlx5") ? "efa" : "verbs", "reason",
			 "no such card");
}

struct fm_site *fm_test_site(struct fm_test_host host)
{
	json_t *survey = survey_of(&host);
	struct fm_site *site = NULL;
	struct fm_error error;
	int status = fm_site_from_survey(survey, host.name, host.control ? host.control : "", &site,
					 &error);

	ck_assert_msg(status == 0, "%s", error.text);
	json_decref(survey);
	return site;
}
