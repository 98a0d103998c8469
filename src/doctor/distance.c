/* Whether the device in use is near the CPUs in use. */
#include <stdlib.h>
#include <strings.h>

#include "doctor/doctor.h"
#include "info/info.h"
#include "report/text.h"
#include "topology/device_list.h"

enum { LOCAL_DISTANCE = 10 };

/* The card that --device gives this machine, or else the nearest; NULL if it is not ranked. */
static const struct fm_card *card_in_use(const struct fm_offers *offers, size_t choice,
					 const struct fm_ranking *ranking, const char *devices)
{
	struct fm_device_list names;
	struct fm_error never; /* The list was checked when its flag was read. */

	fm_device_list_parse(devices, &names, &never);

	const char *named =
		offers ? fm_device_list_find(&names, &offers->items[choice], 0) : devices;

	if (!named || !*named || strcasecmp(named, "auto") == 0)
		return ranking->count && !ranking->cards->down ? ranking->cards : NULL;
	for (size_t i = 0; i < ranking->count; i++)
		if (fm_device_is_named(named, offers, &ranking->cards[i].device))
			return &ranking->cards[i];
	return NULL;
}

static void judge_distance(struct fm_checkup *checkup, const struct fm_card *card,
			   const struct fm_card *nearest)
{
	struct fm_phrase advice =
		fm_phrase("run on the CPUs of node %d, with --cpus or `numactl -N %d`", card->node,
			  card->node);

	if (nearest->distance != FM_UNKNOWN && nearest->distance < card->distance)
		fm_phrase_add(&advice, ", or ",
			      fm_phrase("use --device %s", nearest->device.name).text);
	if (card->distance > LOCAL_DISTANCE)
		fm_checkup_add(checkup, "distance", FM_SEVERITY_WARNING, advice.text,
			       "%s is far from the CPUs in use (%s)", card->device.name,
			       card->reason);
	else
		fm_checkup_add(checkup, "distance", FM_SEVERITY_OK, NULL, "%s would be used (%s)",
			       card->device.name, card->reason);
}

/* The rankings in order of preference: one per offer, or RDMA devices and then interfaces. */
static int rank_choice(const struct fm_checkup *checkup, const struct fm_topology *topology,
		       const struct fm_settings *settings, size_t choice,
		       struct fm_ranking *ranking, struct fm_error *error)
{
	if (!checkup->offers)
		return fm_rank_cards(topology, settings->cpus, choice == 0, ranking, error);

	const struct fm_offer *offer = &checkup->offers->items[choice];

	if (!fm_stack_is_wanted(offer, settings))
		return 0;
	return fm_rank_offers(topology, settings->cpus, checkup->offers, offer, ranking, error);
}

int fm_check_distance(struct fm_checkup *checkup, const struct fm_topology *topology,
		      const struct fm_settings *settings, struct fm_error *error)
{
	size_t choices = checkup->offers ? checkup->offers->count : 2;
	bool judged = false;
	int status = 0;

	for (size_t choice = 0; status == 0 && !judged && choice < choices; choice++) {
		struct fm_ranking ranking = {0};

		status = rank_choice(checkup, topology, settings, choice, &ranking, error);

		const struct fm_card *card =
			status ? NULL
			       : card_in_use(checkup->offers, choice, &ranking, settings->device);

		judged = card && ranking.cards;
		if (judged)
			judge_distance(checkup, card, ranking.cards);
		free(ranking.cards);
	}
	fm_checkup_pass(checkup, "distance", "no card would be used");
	return status;
}

void fm_check_end_distance(struct fm_checkup *checkup, const struct fm_row_end *end)
{
	const char *device = end->device, *reason = end->placement;

	if (end->distance > LOCAL_DISTANCE)
		fm_checkup_add(checkup, "distance", FM_SEVERITY_WARNING,
			       "run on the CPUs of its NUMA node, which `fabmark info` shows, with "
			       "--cpus or `numactl -N`",
			       "%s is far from the CPUs in use (%s)", device, reason);
	else
		fm_checkup_add(checkup, "distance", FM_SEVERITY_OK, NULL, "%s was used (%s)",
			       device, reason);
}
