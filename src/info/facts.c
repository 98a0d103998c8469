/* Gathers what `fabmark info` shows. */
#include <stdlib.h>
#include <strings.h>

#include "fabmark/fabric.h"
#include "info/info.h"

struct gathering {
	const struct fm_options *options;
	const struct fm_topology *topology;
	struct fm_offers offers;
	struct fm_settings *wanted; /* One per provider of -p. */
	size_t wanted_count;
	struct fm_info *info;
	size_t first_of_stack; /* Where the devices of the stack in hand start. */
};

static int64_t unless_zero(int64_t count)
{
	return count ? count : FM_NO_COUNT;
}

static bool names_devices(const struct fm_settings *settings)
{
	return settings->device[0] && strcasecmp(settings->device, "auto") != 0;
}

/* Of each stack, the first device that is listed and up is the one that would be chosen. */
static struct fm_info_device *add_card(struct gathering *gathering, const struct fm_card *card)
{
	bool first = gathering->info->devices.count == gathering->first_of_stack;
	struct fm_info_device *device = FM_APPEND(fm_info_device, &gathering->info->devices);

	fm_set_text(&device->device, card->device.name);
	fm_set_text(&device->interface, card->device.interface);
	fm_set_text(&device->pci, card->device.pci);
	device->port = unless_zero(card->device.port);
	device->up = !card->down;
	device->numa_node = card->node;
	device->distance = card->distance;
	device->rank = unless_zero(card->rank);
	device->chosen = first && device->up;
	fm_set_format(&device->reason, "%s%s",
		      names_devices(&gathering->options->settings) ? "named by --device; " : "",
		      card->reason);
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

static void describe_offer(const struct gathering *gathering, const struct fm_offer *offer,
			   struct fm_info_device *device)
{
	const struct fm_settings *settings = &gathering->options->settings;
	struct fm_needs asked = {.tx.requested = settings->tx_size,
				 .rx.requested = settings->rx_size};
	struct fm_error error;

	fm_set_text(&device->provider, offer->provider);
	fm_set_text(&device->endpoint, fm_endpoint_names[offer->endpoint]);
	device->link_speed = unless_zero((int64_t)offer->link_speed);
	for (enum fm_op op = 0; op < FM_OP_COUNT; op++)
		if (fm_op_in(op, offer->ops))
			fm_texts_add(&device->ops, fm_op_names[op]);
	if (fm_offer_read_limits(offer, &asked, &device->limits, &error))
		fm_set_text(&device->reason, error.text);
}

/* One entry per device, however many addresses it has. */
static void add_device(struct gathering *gathering, const struct fm_offer *stack,
		       const struct fm_card *card)
{
	struct fm_info_device *device = NULL;

	for (size_t i = 0; i < gathering->offers.count && is_wanted_device(gathering, card); i++) {
		const struct fm_offer *offer = &gathering->offers.items[i];

		if (!fm_same_stack(offer, stack) || !fm_same_port(&offer->device, &card->device))
			continue;
		if (!device) {
			device = add_card(gathering, card);
			describe_offer(gathering, offer, device);
		}
		if (offer->address[0])
			fm_texts_add(&device->addresses, offer->address);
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

	gathering->first_of_stack = gathering->info->devices.count;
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

static bool is_wanted_absence(const struct gathering *gathering, const struct fm_absence *absence)
{
	for (size_t i = 0; i < gathering->wanted_count; i++) {
		const char *asked = gathering->wanted[i].provider;

		if (*asked ? fm_absence_of(&gathering->offers, asked) == absence
			   : !names_devices(&gathering->wanted[i]))
			return true;
	}
	return false;
}

static void add_absences(struct gathering *gathering)
{
	struct fm_survey_summary summary;

	fm_survey_summarise(&gathering->offers, &summary);
	for (size_t i = 0; i < summary.absent.count; i++)
		if (is_wanted_absence(gathering, &gathering->offers.absent[i]))
			FM_COPY(fm_survey_absence,
				FM_APPEND(fm_survey_absence, &gathering->info->absent),
				&summary.absent.items[i]);
	FM_CLEAR(fm_survey_summary, &summary);
}

static bool is_wanted_card(const struct gathering *gathering, const struct fm_pcie_card *card)
{
	FM_FOR(device, gathering->info->devices)
		if (fm_texts_have(&card->devices, device->device) ||
		    fm_texts_have(&card->devices, device->interface))
			return true;
	/* A card below a bond, or without an address, is in no offer. */
	return !gathering->wanted->provider[0] && !names_devices(gathering->wanted);
}

static void add_pcie(struct gathering *gathering)
{
	struct fm_pcie_cards cards = {0};

	fm_pcie_read_cards("", &cards);
	FM_FOR(card, cards)
		if (is_wanted_card(gathering, card))
			FM_COPY(fm_pcie_card, FM_APPEND(fm_pcie_card, &gathering->info->pcie),
				card);
	FM_CLEAR_LIST(fm_pcie_card, &cards);
}

static int gather_here(struct gathering *gathering, struct fm_error *error)
{
	const struct fm_offers *offers = &gathering->offers;

	fm_fabric_prepare_process();

	int status = fm_survey(gathering->topology, &gathering->offers, error);

	gathering->wanted =
		fm_options_each(gathering->options, "provider", &gathering->wanted_count);
	for (size_t i = 0; status == 0 && i < gathering->wanted_count; i++)
		status = fm_offers_check_provider(offers, gathering->wanted[i].provider, error);
	/* First, as it forks: asking libfabric for limits starts CUDA, which a child cannot use. */
	if (status == 0)
		fm_info_gather_gpus(gathering->topology, offers, &gathering->info->gpus);
	for (size_t i = 0; status == 0 && i < offers->count; i++)
		if (is_first_of_stack(offers, i) && is_wanted_stack(gathering, &offers->items[i]))
			status = add_stack(gathering, &offers->items[i], error);
	add_absences(gathering);
	add_pcie(gathering);
	free(gathering->wanted);
	free(gathering->offers.items);
	return status;
}

/* RDMA devices first, as they would be preferred. */
static int gather_elsewhere(struct gathering *gathering, struct fm_error *error)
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
	fm_info_gather_gpus(gathering->topology, NULL, &gathering->info->gpus);
	fm_set_text(&gathering->info->header.host, NULL);
	fm_set_text(&gathering->info->topology, gathering->options->topology);
	return status;
}

int fm_info_gather(const struct fm_options *options, struct fm_info *info, struct fm_error *error)
{
	struct fm_topology *topology = NULL;

	if (fm_topology_load(options->topology, &topology, error))
		return -1;

	struct gathering gathering = {.options = options, .topology = topology, .info = info};

	fm_document_set_header(&info->header, FM_COMMAND_INFO);

	int status = options->topology ? gather_elsewhere(&gathering, error)
				       : gather_here(&gathering, error);

	fm_topology_free(topology);
	return status;
}
