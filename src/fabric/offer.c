/* Offers as data: their names and their form on the wire. */
#include "fabmark/offer.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "fabmark/schema.h"

#define LAYER_PREFIX "ofi_"

static const char *const medium_names[] = {"rdma", "memory", "ip", NULL};

void fm_stack_name(const char *provider, char *name, size_t size)
{
	size_t length = 0;
	bool at_start = true;

	for (const char *at = provider; *at && length + 1 < size; at++) {
		if (isspace((unsigned char)*at))
			continue;
		if (at_start && strncasecmp(at, LAYER_PREFIX, strlen(LAYER_PREFIX)) == 0) {
			at += strlen(LAYER_PREFIX) - 1;
			continue;
		}
		at_start = *at == ';' || *at == '+';
		name[length++] = (char)(at_start ? '+' : *at);
	}
	name[length] = '\0';
}

bool fm_offer_matches(const struct fm_offer *offer, const char *stack)
{
	char own[sizeof(offer->provider)];
	char asked[2 * sizeof(offer->provider)];

	fm_stack_name(offer->provider, own, sizeof(own));
	fm_stack_name(stack, asked, sizeof(asked));
	if (!strchr(asked, '+'))
		own[strcspn(own, "+")] = '\0';
	return strcasecmp(own, asked) == 0;
}

static const struct fm_field memory_cost_fields[] = {
	FM_FIELD(fm_memory_cost, per_thread),	 FM_FIELD(fm_memory_cost, per_endpoint),
	FM_FIELD(fm_memory_cost, per_peer),	 FM_FIELD(fm_memory_cost, per_receive),
	FM_FIELD(fm_memory_cost, most_receives),
};
static FM_SCHEMA(fm_memory_cost, memory_cost_fields);

#define OFFER_FORM \
	"{s:s, s:s, s:s, s:b, s:i, s:s, s:s, s:s, s:s, s:s, s:s, s:i, s:b, s:b, s:I, s:i, s:i, " \
	"s:I, s:i, s:s"

json_t *fm_offer_to_json(const struct fm_offer *offer)
{
	return json_pack(OFFER_FORM ", s:i, s:s, s:s, s:b, s:i, s:o}", "provider", offer->provider,
			 "endpoint", fm_endpoint_names[offer->endpoint], "medium",
			 medium_names[offer->medium], "layered", offer->layered, "preference",
			 offer->preference, "fabric", offer->fabric, "domain", offer->domain,
			 "device", offer->device.name, "interface", offer->device.interface, "pci",
			 offer->device.pci, "address", offer->address, "prefix_length",
			 offer->prefix_length, "up", offer->up, "loopback", offer->loopback,
			 "link_speed", (json_int_t)FM_MIN(offer->link_speed, (uint64_t)INT64_MAX),
			 "node", offer->node, "ops", (int)offer->ops, "max_message",
			 (json_int_t)FM_MIN(offer->max_message, (uint64_t)INT64_MAX), "faulty_ops",
			 (int)offer->faulty_ops, "fault", offer->fault, "port", offer->device.port,
			 "subnet", offer->subnet, "alias", offer->alias, "limited", offer->limited,
			 "gid_index", offer->gid_index, "memory",
			 FM_ENCODE(fm_memory_cost, &offer->memory));
}

int fm_offer_from_json(const json_t *json, struct fm_offer *offer, struct fm_error *error)
{
	const char *provider, *endpoint, *medium, *fabric, *domain, *device, *interface, *pci,
		*address, *fault, *subnet = "", *alias = "";
	int layered, up, loopback, ops, faulty_ops, limited = 0;
	json_int_t link_speed, max_message;
	json_t *memory = NULL;
	json_error_t problem;

	*offer = (struct fm_offer){0};
	if (json_unpack_ex((json_t *)json, &problem, 0,
			   OFFER_FORM ", s?i, s?s, s?s, s?b, s?i, s?o}", "provider", &provider,
			   "endpoint", &endpoint, "medium", &medium, "layered", &layered,
			   "preference", &offer->preference, "fabric", &fabric, "domain", &domain,
			   "device", &device, "interface", &interface, "pci", &pci, "address",
			   &address, "prefix_length", &offer->prefix_length, "up", &up, "loopback",
			   &loopback, "link_speed", &link_speed, "node", &offer->node, "ops", &ops,
			   "max_message", &max_message, "faulty_ops", &faulty_ops, "fault", &fault,
			   "port", &offer->device.port, "subnet", &subnet, "alias", &alias,
			   "limited", &limited, "gid_index", &offer->gid_index, "memory", &memory))
		return fm_fail(error, FM_FAILED, "malformed offer: %s", problem.text);

	int endpoint_index = fm_name_index(fm_endpoint_names, endpoint);
	int medium_index = fm_name_index(medium_names, medium);

	if (endpoint_index <= FM_ENDPOINT_AUTO || medium_index < 0 || link_speed < 0 ||
	    max_message < 0 || (unsigned)(ops | faulty_ops) >= 1U << FM_OP_COUNT ||
	    offer->prefix_length < 0 || offer->prefix_length > 128 || offer->node < FM_UNKNOWN ||
	    offer->device.port < 0 || offer->gid_index < 0 || offer->gid_index > UINT8_MAX ||
	    (memory && !json_is_object(memory)))
		return fm_fail(error, FM_FAILED, "malformed offer: a value is out of range");

	fm_copy(offer->provider, sizeof(offer->provider), provider);
	fm_copy(offer->fabric, sizeof(offer->fabric), fabric);
	fm_copy(offer->domain, sizeof(offer->domain), domain);
	fm_copy(offer->device.name, sizeof(offer->device.name), device);
	fm_copy(offer->device.interface, sizeof(offer->device.interface), interface);
	fm_copy(offer->device.pci, sizeof(offer->device.pci), pci);
	fm_copy(offer->address, sizeof(offer->address), address);
	fm_copy(offer->subnet, sizeof(offer->subnet), subnet);
	fm_copy(offer->alias, sizeof(offer->alias), alias);
	offer->endpoint = (enum fm_endpoint_type)endpoint_index;
	offer->medium = (enum fm_offer_medium)medium_index;
	FM_DECODE(fm_memory_cost, &offer->memory, memory);
	offer->layered = layered;
	offer->up = up;
	offer->limited = limited;
	offer->loopback = loopback;
	offer->link_speed = (uint64_t)link_speed;
	offer->ops = (unsigned)ops;
	offer->faulty_ops = (unsigned)faulty_ops;
	fm_copy(offer->fault, sizeof(offer->fault), fault);
	offer->max_message = (uint64_t)max_message;
	return 0;
}
