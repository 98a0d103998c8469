/* Each host's card on each rail of a scan, from the surveys. */
#include <stdlib.h>
#include <string.h>

#include "scan/cards.h"
#include "scan/rails.h"

/* Where placement chose, a host may have used lo for its neighbours as well as its card. */
static const struct fm_offer *offer_used(const struct fm_site *site,
					 const struct fm_device_use *use)
{
	const struct fm_offers *offers = fm_site_offers(site);

	for (const struct fm_offer *offer = offers->items; offer < offers->items + offers->count;
	     offer++)
		if (!offer->loopback && json_object_get(use->tried, fm_offer_label(offer).text))
			return offer;
	return NULL;
}

static void describe_card(const struct fm_survey_summary *survey, const struct fm_offer *offer,
			  struct fm_scan_card *card)
{
	fm_copy(card->device, sizeof(card->device), fm_offer_label(offer).text);
	card->bits_per_second = (double)offer->link_speed;

	const struct fm_survey_port *port = fm_survey_port_of(survey, card->device);

	if (!port)
		return;
	card->mtu = (double)fm_or_zero(port->mtu);
	card->pcie_width = (double)fm_or_zero(port->pcie_width);
	card->pcie_gigatransfers = fmax(port->pcie_gigatransfers, 0);
}

static void check_rail(struct fm_result *result, const struct fm_session *session,
		       const struct fm_rail_ports *rail, const struct fm_device_use *uses)
{
	struct fm_scan_card *cards = fm_alloc(fm_session_size(session), sizeof(*cards));

	for (uint32_t agent = 0; agent < fm_session_size(session); agent++) {
		if (fm_session_loss(session, agent))
			continue;

		const struct fm_offer *offer =
			rail ? rail->offers[agent]
			     : offer_used(fm_session_site(session, agent), &uses[agent]);

		if (offer && offer->up && strcmp(offer->device.interface, "lo") != 0)
			describe_card(fm_session_summary(session, agent), offer, &cards[agent]);
	}
	fm_verdict_add_cards(result, rail ? rail->name.text : "", cards);
	free(cards);
}

void fm_scan_check_cards(struct fm_result *result, const struct fm_session *session,
			 const struct fm_scan_rails *rails, const struct fm_device_use *uses)
{
	if (rails->scanned.count == 0)
		check_rail(result, session, NULL, uses);
	for (size_t i = 0; i < rails->scanned.count; i++)
		check_rail(result, session, &rails->scanned.items[i], uses);
}
