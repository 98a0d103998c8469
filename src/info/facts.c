#include <stdlib.h>
#include <strings.h>

#include "fabmark/fabric.h"
#include "info/info.h"

struct gathering {
	const struct fm_options *options;
	const struct fm_topology *topology;
	struct fm_offers offers;
	struct fm_settings *wanted; /* One to each provider of -p. */
	size_t wanted_count;
	json_t *devices;
	size_t first_of_stack; /* Where the devices of the stack in hand start. */
};

static json_t *number_or_null(json_int_t number, json_int_t unknown)
{
	return number == unknown ? json_null() : json_integer(number);
}

static json_t *text_or_null(const char *text)
{
	return *text ? json_string(text) : NULL;
}

static bool names_devices(const struct fm_settings *settings)
{
	return settings->device[0] && strcasecmp(settings->device, "auto") != 0;
}

/* Of each stack, the first device that is listed and up is the one that would be chosen. */
static json_t *add_card(struct gathering *gathering, const struct fm_card *card)
{
	const struct fm_settings *settings = &gathering->options->settings;
	bool chosen =
		json_array_size(gathering->devices) == gathering->first_of_stack && !card->down;
	json_t *device = json_pack(
		"{s:n, s:n, s:o?, s:o?, s:o?, s:b, s:o, s:o, s:o, s:b, s:o, s:n}", "provider",
		"endpoint", "device", text_or_null(card->device.name), "interface",
		text_or_null(card->device.interface), "pci", text_or_null(card->device.pci), "up",
		!card->down, "numa_node", number_or_null(card->node, FM_UNKNOWN), "distance",
		number_or_null(card->distance, FM_UNKNOWN), "rank", number_or_null(card->rank, 0),
		"chosen", chosen, "reason",
		json_sprintf("%s%s", names_devices(settings) ? "named by --device; " : "",
			     card->reason),
		"limits");

	json_object_set_new(device, "port", number_or_null(card->device.port, 0));
	json_array_append_new(gathering->devices, device);
	return device;
}

static bool is_wanted_device(const struct gathering *gathering, const struct fm_card *card)
{
	const struct fm_settings *settings = &gathering->options->settings;

	return !names_devices(settings) ||
	       fm_device_is_named(settings->device, &gathering->offers, &card->device);
}

static bool is_wanted_stack(const struct gathering *gathering, const struct fm_offer *offer)
{
	for (size_t i = 0; i < gathering->wanted_count; i++) {
		const struct fm_settings *wanted = &gathering->wanted[i];

		if (fm_stack_is_wanted(offer, wanted) && fm_op_in(wanted->op, offer->ops))
			return true;
	}
	return false;
}

static json_t *op_names(unsigned ops)
{
	json_t *names = json_array();

	for (enum fm_op op = 0; op < FM_OP_COUNT; op++)
		if (fm_op_in(op, ops))
			json_array_append_new(names, json_string(fm_op_names[op]));
	return names;
}

static void describe_offer(const struct gathering *gathering, const struct fm_offer *offer,
			   json_t *device)
{
	const struct fm_settings *settings = &gathering->options->settings;
	struct fm_needs asked = {.tx.requested = settings->tx_size,
				 .rx.requested = settings->rx_size};
	struct fm_error error;
	json_t *limits = NULL;

	json_object_set_new(device, "provider", json_string(offer->provider));
	json_object_set_new(device, "endpoint", json_string(fm_endpoint_names[offer->endpoint]));
	json_object_set_new(device, "link_speed", number_or_null((json_int_t)offer->link_speed, 0));
	json_object_set_new(device, "ops", op_names(offer->ops));
	json_object_set_new(device, "addresses", json_array());
	if (fm_offer_limits(offer, &asked, &limits, &error))
		json_object_set_new(device, "reason", json_string(error.text));
	else
		json_object_set_new(device, "limits", limits);
}

/* One entry to a device, however many addresses it has. */
static void add_device(struct gathering *gathering, const struct fm_offer *stack,
		       const struct fm_card *card)
{
	json_t *device = NULL;

	for (size_t i = 0; i < gathering->offers.count && is_wanted_device(gathering, card); i++) {
		const struct fm_offer *offer = &gathering->offers.items[i];

		if (!fm_same_stack(offer, stack) || !fm_same_port(&offer->device, &card->device))
			continue;
		if (!device) {
			device = add_card(gathering, card);
			describe_offer(gathering, offer, device);
		}
		if (offer->address[0])
			json_array_append_new(json_object_get(device, "addresses"),
					      json_string(offer->address));
	}
}

static void add_local_device(struct gathering *gathering, const struct fm_offer *stack)
{
	for (size_t i = 0; i < gathering->offers.count; i++) {
		const struct fm_offer *offer = &gathering->offers.items[i];
		struct fm_card card = {.device = offer->device,
				       .node = offer->node,
				       .distance = FM_UNKNOWN,
				       .reason = "used when all agents are on this machine"};

		if (fm_same_stack(offer, stack) &&
		    (offer->loopback || offer->medium == FM_MEDIUM_MEMORY)) {
			add_device(gathering, stack, &card);
			return;
		}
	}
}

static int add_stack(struct gathering *gathering, const struct fm_offer *stack,
		     struct fm_error *error)
{
	struct fm_ranking ranking;
	int status = fm_rank_offers(gathering->topology, gathering->options->settings.cpus,
				    &gathering->offers, stack, &ranking, error);
	size_t next = 0;

	gathering->first_of_stack = json_array_size(gathering->devices);
	for (; status == 0 && next < ranking.count && !ranking.cards[next].down; next++)
		add_device(gathering, stack, &ranking.cards[next]);
	add_local_device(gathering, stack);
	for (; status == 0 && next < ranking.count; next++)
		add_device(gathering, stack, &ranking.cards[next]);
	free(ranking.cards);
	return status;
}

static bool is_first_of_stack(const struct fm_offers *offers, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (fm_same_stack(&offers->items[i], &offers->items[index]))
			return false;
	return true;
}

static json_t *wanted_absences(const struct gathering *gathering)
{
	json_t *absent = fm_survey_absent(&gathering->offers);

	for (size_t i = gathering->offers.absent_count; i-- > 0;) {
		bool wanted = false;

		for (size_t j = 0; j < gathering->wanted_count; j++) {
			const char *asked = gathering->wanted[j].provider;

			wanted |= *asked ? fm_absence_of(&gathering->offers, asked) ==
						   &gathering->offers.absent[i]
					 : !names_devices(&gathering->wanted[j]);
		}
		if (!wanted)
			json_array_remove(absent, i);
	}
	return absent;
}

static int gather_here(struct gathering *gathering, json_t *document, struct fm_error *error)
{
	const struct fm_offers *offers = &gathering->offers;

	fm_fabric_prepare_process();

	int status = fm_survey(gathering->topology, &gathering->offers, error);

	gathering->wanted =
		fm_options_each(gathering->options, "provider", &gathering->wanted_count);
	for (size_t i = 0; status == 0 && i < gathering->wanted_count; i++)
		status = fm_offers_check_provider(offers, gathering->wanted[i].provider, error);
	for (size_t i = 0; status == 0 && i < offers->count; i++)
		if (is_first_of_stack(offers, i) && is_wanted_stack(gathering, &offers->items[i]))
			status = add_stack(gathering, &offers->items[i], error);
	json_object_set_new(document, "absent", wanted_absences(gathering));
	free(gathering->wanted);
	free(gathering->offers.items);
	return status;
}

/* RDMA devices first, as they would be preferred. */
static int gather_elsewhere(struct gathering *gathering, json_t *document, struct fm_error *error)
{
	int status = 0;

	for (int rdma = 1; status == 0 && rdma >= 0; rdma--) {
		struct fm_ranking ranking;

		status = fm_rank_cards(gathering->topology, gathering->options->settings.cpus, rdma,
				       &ranking, error);
		for (size_t i = 0; status == 0 && i < ranking.count; i++)
			if (is_wanted_device(gathering, &ranking.cards[i]))
				add_card(gathering, &ranking.cards[i]);
		free(ranking.cards);
	}
	json_object_set_new(document, "host", json_null());
	json_object_set_new(document, "topology", json_string(gathering->options->topology));
	json_object_set_new(document, "absent", json_array());
	return status;
}

int fm_info_gather(const struct fm_options *options, json_t **document, struct fm_error *error)
{
	struct fm_topology *topology = NULL;

	if (fm_topology_load(options->topology, &topology, error))
		return -1;

	struct gathering gathering = {
		.options = options, .topology = topology, .devices = json_array()};
	json_t *made = fm_info_header(FM_COMMAND_INFO);

	json_object_set_new(made, "devices", gathering.devices);

	int status = options->topology ? gather_elsewhere(&gathering, made, error)
				       : gather_here(&gathering, made, error);

	fm_topology_free(topology);
	if (status == 0)
		*document = made;
	else
		json_decref(made);
	return status;
}
