/* Why a provider has no offer. */
#include <stdlib.h>
#include <string.h>

#include <unistd.h>

#include "fabmark/protocol.h"
#include "fabric/inventory.h"
#include "providers/profile.h"

const char *const fm_absence_kind_names[] = {"no-device", "not-built", "unfit",
					     "hidden",	  "unusable",  "broken"};

void fm_offers_add_absence(struct fm_offers *offers, const char *provider,
			   enum fm_absence_kind kind, const char *reason)
{
	struct fm_absence absence = {.kind = kind};

	fm_copy(absence.provider, sizeof(absence.provider), provider);
	fm_copy(absence.reason, sizeof(absence.reason), reason);
	for (size_t i = 0; i < offers->absent_count; i++)
		if (strcmp(offers->absent[i].provider, absence.provider) == 0)
			return;
	if (offers->absent_count < FM_MAX_ABSENCES)
		offers->absent[offers->absent_count++] = absence;
}

static bool has_foreign_device(const struct fm_profile *profile, const char *root)
{
	return fm_profile_has_device(&(struct fm_profile){.devices = profile->devices}, root);
}

/* Omni-Path has two providers, and a build needs only one of them. */
static bool is_replaced(const struct fm_offers *offers, const struct fm_profile *profile)
{
	for (size_t i = 0; i < offers->count && profile->devices; i++) {
		const char *devices = fm_layers_of(offers->items[i].provider).core->devices;

		if (devices && strcmp(devices, profile->devices) == 0)
			return true;
	}
	return false;
}

void fm_offers_explain_absence(struct fm_offers *offers, const char *root, const char *provider,
			       bool built)
{
	const struct fm_profile *profile = fm_layers_of(provider).core;
	const char *filter = getenv("FI_PROVIDER");
	enum fm_absence_kind kind = FM_ABSENCE_UNUSABLE;
	char reason[sizeof(offers->absent[0].reason)];

	if (profile->no_device && !fm_profile_has_device(profile, root)) {
		kind = FM_ABSENCE_NO_DEVICE;
		fm_copy(reason, sizeof(reason),
			has_foreign_device(profile, root)
				? "the RDMA devices on this host need other providers"
				: profile->no_device);
	} else if (fm_provider_hidden(filter, provider)) {
		kind = FM_ABSENCE_HIDDEN;
		fm_print(reason, sizeof(reason), "hidden by FI_PROVIDER=%s", filter);
	} else if (profile->explain_absence &&
		   profile->explain_absence(root, reason, sizeof(reason))) {
		kind = FM_ABSENCE_UNUSABLE;
	} else if (!built) {
		bool missed = profile->no_device && !is_replaced(offers, profile);

		kind = missed ? FM_ABSENCE_UNUSABLE : FM_ABSENCE_NOT_BUILT;
		fm_print(reason, sizeof(reason), "%snot in this build of libfabric",
			 missed ? "its hardware is here, but it is " : "");
	} else {
		/* Where the hardware cannot be looked for, its lack is the likely cause. */
		if (profile->medium == FM_MEDIUM_RDMA && !profile->no_device)
			kind = FM_ABSENCE_NO_DEVICE;
		fm_copy(reason, sizeof(reason), profile->absence);
	}
	fm_offers_add_absence(offers, provider, kind, reason);
}

void fm_survey_summarise(const struct fm_offers *offers, struct fm_survey_summary *summary)
{
	char host[256] = "", version[32];

	gethostname(host, sizeof(host) - 1);
	fm_libfabric_version(version, sizeof(version));
	FM_INIT(fm_survey_summary, summary);
	fm_set_text(&summary->host, host);
	fm_set_text(&summary->libfabric, version);
	summary->variables = fm_libfabric_variables();
	for (size_t i = 0; i < offers->absent_count; i++) {
		struct fm_survey_absence *absence = FM_APPEND(fm_survey_absence, &summary->absent);

		fm_set_text(&absence->provider, offers->absent[i].provider);
		fm_set_text(&absence->kind, fm_absence_kind_names[offers->absent[i].kind]);
		fm_set_text(&absence->reason, offers->absent[i].reason);
	}
}
