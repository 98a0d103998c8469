/*
 * A child process, the scout, asks one provider after another and says which before it does. If it
 * dies or falls silent, that provider is marked and a new scout goes on with the next.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fabmark/child.h"
#include "fabmark/clock.h"
#include "fabmark/json.h"
#include "fabric/hints.h"
#include "fabric/inventory.h"

struct report {
	enum { REPORT_ASKING, REPORT_OFFER, REPORT_NOTHING, REPORT_UNFIT, REPORT_DONE } kind;
	size_t index; /* Of the provider in libfabric's list. */
	char provider[64];
	struct fm_offer offer;
};

struct survey {
	const struct fm_survey_watch *watch;
	struct fm_offers *offers;
	size_t next;	 /* Where a new scout would go on. */
	char asking[64]; /* "" until this scout has loaded libfabric. */
};

static void tell(const struct fm_child *child, const struct report *report)
{
	fm_child_tell(child, report, sizeof(*report));
}

static void scout_provider(const struct fm_child *child, size_t index, const char *name)
{
	struct report report = {.kind = fm_provider_unfit(name) ? REPORT_UNFIT : REPORT_ASKING,
				.index = index};
	struct fm_offers offers = {0};

	fm_copy(report.provider, sizeof(report.provider), name);
	tell(child, &report);
	if (report.kind == REPORT_UNFIT)
		return;
	fm_inventory_take(name, &offers);
	report.kind = offers.count ? REPORT_OFFER : REPORT_NOTHING;
	for (size_t i = 0; i < offers.count; i++) {
		report.offer = offers.items[i];
		tell(child, &report);
	}
	if (!offers.count)
		tell(child, &report);
	free(offers.items);
}

static _Noreturn void scout(const struct fm_child *child, size_t first)
{
	struct fi_info *list = NULL;
	size_t index = 0;

	if (fi_getinfo(FM_API_VERSION, NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &list))
		list = NULL;
	for (const struct fi_info *each = list; each; each = each->next, index++) {
		const char *name = each->fabric_attr->prov_name;

		if (index >= first && !fm_layers_of(name).core->layer)
			scout_provider(child, index, name);
	}
	tell(child, &(struct report){.kind = REPORT_DONE});
	_exit(0);
}

static void take_report(struct survey *survey, const struct report *report)
{
	survey->next = report->index + 1;
	fm_copy(survey->asking, sizeof(survey->asking), report->provider);
	if (report->kind == REPORT_OFFER)
		fm_offers_add(survey->offers, &report->offer);
	if (report->kind == REPORT_NOTHING)
		fm_offers_explain_absence(survey->offers, "", report->provider, true);
	if (report->kind == REPORT_UNFIT) {
		const struct fm_unfit *unfit = fm_provider_unfit(report->provider);

		fm_offers_add_absence(survey->offers, unfit->family, FM_ABSENCE_UNFIT,
				      unfit->reason);
	}
}

/* Gives NULL if the scout finished, and otherwise what it did instead. */
static const char *listen_to_scout(struct survey *survey, const struct fm_child *child)
{
	uint64_t deadline = fm_monotonic() + FM_LOADING_PATIENCE;

	for (;;) {
		struct report report;
		const char *mishap = fm_child_hear(child, &report, sizeof(report), deadline);

		if (mishap || report.kind == REPORT_DONE)
			return mishap;
		take_report(survey, &report);
		deadline = fm_monotonic() + survey->watch->patience_ns;
	}
}

/* Returns 1 if another scout is needed. */
static int send_scout(struct survey *survey, struct fm_error *error)
{
	struct fm_child child = {.beat = survey->watch->beat, .argument = survey->watch->argument};

	if (fm_child_start(&child, error))
		return -1;
	if (child.pid == 0)
		scout(&child, survey->next);
	survey->asking[0] = '\0';

	const char *mishap = listen_to_scout(survey, &child);

	fm_child_end(&child);
	if (!mishap)
		return 0;
	if (!survey->asking[0])
		return fm_fail(error, FM_FAILED,
			       "libfabric %s while loading its providers; check FI_PROVIDER_PATH, "
			       "and see which with FI_LOG_LEVEL=info",
			       mishap);

	char reason[sizeof(survey->offers->absent[0].reason)];

	fm_print(reason, sizeof(reason),
		 "it %s when asked what it offers; FI_LOG_LEVEL=info may show why", mishap);
	fm_offers_add_absence(survey->offers, survey->asking, FM_ABSENCE_BROKEN, reason);
	return 1;
}

static bool has_offer(const struct fm_offers *offers, const char *provider)
{
	for (size_t i = 0; i < offers->count; i++)
		if (fm_offer_matches(&offers->items[i], provider))
			return true;
	return false;
}

/* Stable, since libfabric lists faster links and IPv4 first. */
static void sort_by_preference(struct fm_offers *offers)
{
	for (size_t i = 1; i < offers->count; i++) {
		struct fm_offer offer = offers->items[i];
		size_t place = i;

		for (; place > 0 && offers->items[place - 1].preference > offer.preference; place--)
			offers->items[place] = offers->items[place - 1];
		offers->items[place] = offer;
	}
}

int fm_survey_watched(const struct fm_topology *topology, const struct fm_survey_watch *watch,
		      struct fm_offers *offers, struct fm_error *error)
{
	struct survey survey = {.watch = watch, .offers = offers};
	int status = 1;

	*offers = (struct fm_offers){0};
	if (FI_VERSION_LT(fi_version(), FM_API_VERSION))
		return fm_fail(error, FM_FAILED,
			       "the libfabric in use is older than 1.17; check LD_LIBRARY_PATH");
	while (status > 0)
		status = send_scout(&survey, error);
	if (status < 0) {
		free(offers->items);
		*offers = (struct fm_offers){0};
		return -1;
	}
	for (const struct fm_profile *const *each = fm_profiles; *each; each++)
		if (!(*each)->layer && !(*each)->transient && !has_offer(offers, (*each)->name))
			fm_offers_explain_absence(offers, "", (*each)->name, false);
	for (size_t i = 0; i < offers->count; i++)
		offers->items[i].node = fm_topology_device_node(topology, &offers->items[i].device);
	sort_by_preference(offers);
	return 0;
}

int fm_survey(const struct fm_topology *topology, struct fm_offers *offers, struct fm_error *error)
{
	return fm_survey_watched(topology,
				 &(struct fm_survey_watch){.patience_ns = FM_SURVEY_PATIENCE},
				 offers, error);
}

void fm_offer_load(const struct fm_offer *offer)
{
	struct fi_info *hints = fm_hints_new(offer->provider, 0);

	fi_freeinfo(fm_info_for(offer, hints));
	fi_freeinfo(hints);
}

void fm_libfabric_version(char *text, size_t size)
{
	fm_print(text, size, "%u.%u", FI_MAJOR(fi_version()), FI_MINOR(fi_version()));
}

bool fm_libfabric_takes_dmabuf(void)
{
	return FI_VERSION_GE(fi_version(), FM_DMABUF_API_VERSION);
}

json_t *fm_libfabric_variables(void)
{
	json_t *variables = json_object();

	for (char **each = environ; *each; each++) {
		const char *value = strchr(*each, '=');

		if (!value || strncmp(*each, "FI_", strlen("FI_")) != 0)
			continue;

		char *name = fm_format("%.*s", (int)(value - *each), *each);

		json_object_set_new(variables, name, fm_json_string(value + 1));
		free(name);
	}
	return variables;
}
