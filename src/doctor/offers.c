/* The checks that need only a host's survey. */
#include <string.h>

#include "doctor/doctor.h"
#include "fabmark/protocol.h"

static void check_offers(struct fm_checkup *checkup)
{
	struct fm_phrase usable = {""};

	for (size_t i = 0; i < checkup->offers->count; i++) {
		const struct fm_offer *offer = &checkup->offers->items[i];

		if (fm_checkup_offer(checkup, offer->provider) == offer)
			fm_phrase_add(&usable, ", ", offer->layered ? "" : offer->provider);
	}
	if (checkup->offers->count)
		fm_checkup_add(checkup, "providers", FM_SEVERITY_OK, NULL,
			       "these providers are usable: %s", usable.text);
	else
		fm_checkup_add(checkup, "providers", FM_SEVERITY_PROBLEM,
			       "run `fabmark info` to see why", "no provider is usable");
}

static bool is_kind(const struct fm_survey_absence *absence, enum fm_absence_kind kind)
{
	return strcmp(absence->kind, fm_absence_kind_names[kind]) == 0;
}

static void check_absences(struct fm_checkup *checkup)
{
	struct fm_phrase without_device = {""};

	FM_FOR(absence, checkup->survey->absent) {
		if (is_kind(absence, FM_ABSENCE_NO_DEVICE))
			fm_phrase_add(&without_device, ", ", absence->provider);
		if (is_kind(absence, FM_ABSENCE_UNUSABLE) || is_kind(absence, FM_ABSENCE_BROKEN))
			fm_checkup_add(checkup, "providers", FM_SEVERITY_PROBLEM,
				       fm_phrase("run `FI_LOG_LEVEL=info fi_info -p %s` to see "
						 "where it fails",
						 absence->provider)
					       .text,
				       "%s is unusable: %s", absence->provider, absence->reason);
	}
	if (without_device.text[0])
		fm_checkup_add(
			checkup, "providers", FM_SEVERITY_NOTE,
			"if a card is installed, load its driver, and in a container pass the "
			"device in",
			"there is no device for %s", without_device.text);
}

static bool is_first_on_device(const struct fm_offers *offers, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (strcmp(offers->items[i].device.name, offers->items[index].device.name) == 0)
			return false;
	return true;
}

static void check_links(struct fm_checkup *checkup)
{
	for (size_t i = 0; i < checkup->offers->count; i++) {
		const struct fm_offer *offer = &checkup->offers->items[i];

		if (!offer->up && is_first_on_device(checkup->offers, i))
			fm_checkup_add(checkup, "ports", FM_SEVERITY_WARNING,
				       "if it is meant to be used, check its cable and switch port",
				       "%s has no link", offer->device.name);
	}
	fm_checkup_pass(checkup, "ports", "every device that is offered has a link");
}

void fm_check_survey(struct fm_checkup *checkup)
{
	check_offers(checkup);
	check_absences(checkup);
	check_links(checkup);
	fm_providers_examine_variables(checkup);
	fm_checkup_pass(checkup, "variables", "no FI_* variable hides or slows a provider");
}
