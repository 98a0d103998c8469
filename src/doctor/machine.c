/* The checks that must run on the machine itself. */
#include <stdlib.h>

#include "control/key.h"
#include "doctor/doctor.h"
#include "fabmark/diagnosis.h"
#include "fabmark/gpu_host.h"
#include "fabmark/sysfs.h"
#include "info/info.h"
#include "report/text.h"

#define CLOCKS "/sys/devices/system/clocksource/clocksource0"

static void check_governor(struct fm_checkup *checkup)
{
	glob_t paths;
	size_t count = fm_sysfs_find(&paths,
				     "%s/sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor",
				     checkup->root);
	struct fm_sysfs_line other = {""};
	size_t slow = 0;

	for (size_t i = 0; i < count; i++) {
		struct fm_sysfs_line governor = fm_sysfs_read("%s", paths.gl_pathv[i]);

		if (governor.text[0] && strcmp(governor.text, "performance") != 0) {
			other = governor;
			slow++;
		}
	}
	globfree(&paths);
	if (slow)
		fm_checkup_add(checkup, "governor", FM_SEVERITY_WARNING,
			       "run `cpupower frequency-set -g performance`",
			       "%zu of %zu CPUs use a governor such as %s, so their speed varies "
			       "with load",
			       slow, count, other.text);
	fm_checkup_pass(checkup, "governor",
			count ? "every CPU uses the performance governor"
			      : "the kernel does not scale CPU speed here");
}

static void check_clock(struct fm_checkup *checkup)
{
	/* These are read through a system call, from a device, or only once a tick. */
	static const char *const slow[] = {"hpet",    "acpi_pm",	 "pit", "xen",
					   "jiffies", "refined-jiffies", NULL};
	struct fm_sysfs_line source =
		fm_sysfs_read("%s" CLOCKS "/current_clocksource", checkup->root);

	if (fm_name_index(slow, source.text) >= 0)
		fm_checkup_add(checkup, "clock", FM_SEVERITY_WARNING,
			       "write tsc to " CLOCKS
			       "/current_clocksource; if it is not available, `dmesg` says why",
			       "the clock source is %s, which is too slow or too coarse for short "
			       "latencies",
			       source.text);
	else if (source.text[0])
		fm_checkup_add(checkup, "clock", FM_SEVERITY_OK, NULL, "the clock source is %s",
			       source.text);
	else
		fm_checkup_add(checkup, "clock", FM_SEVERITY_NOTE, NULL,
			       "the clock source cannot be read");
}

void fm_check_pcie(struct fm_checkup *checkup)
{
	struct fm_pcie_cards cards = {0};

	fm_pcie_read_cards(checkup->root, &cards);
	FM_FOR(card, cards)
		fm_pcie_judge(checkup, card);
	fm_checkup_pass(checkup, "pcie",
			"no network card here has a PCIe link whose speed is known");
	FM_CLEAR_LIST(fm_pcie_card, &cards);
}

void fm_check_machine(struct fm_checkup *checkup)
{
	check_governor(checkup);
	check_clock(checkup);
	fm_check_pcie(checkup);
	fm_providers_examine(checkup);
	fm_checkup_pass(checkup, "libfabric", "this version has no known faults");
}

static void check_key(struct fm_checkup *checkup)
{
	struct fm_error error = {0};

	if (fm_key_check(&error) == 0)
		fm_checkup_add(checkup, "key", FM_SEVERITY_OK, NULL,
			       "the key for `fabmark serve` can be read or created");
	else
		fm_checkup_add(checkup, "key", FM_SEVERITY_WARNING, NULL, "%s", error.text);
}

/* All that is checked on every host. Returns its MTUs. */
static json_t *check_host(struct fm_checkup *checkup)
{
	struct fm_host_resources resources;
	char *minor = NULL;

	fm_host_resources_read(&resources);
	checkup->libfabric_major = (unsigned)strtoul(checkup->survey->libfabric, &minor, 10);
	checkup->libfabric_minor = (unsigned)strtoul(minor + (*minor == '.'), NULL, 10);
	fm_check_limits(checkup, &resources);
	fm_check_machine(checkup);
	fm_check_survey(checkup);
	check_key(checkup);

	json_t *mtus = json_incref(resources.mtus);

	FM_CLEAR(fm_host_resources, &resources);
	return mtus;
}

int fm_checkup_answer(const json_t *survey, struct fm_checkup_reply *reply, struct fm_error *error)
{
	struct fm_site *site = NULL;

	if (fm_site_from_survey(survey, "", "", &site, error))
		return -1;

	struct fm_survey_summary summary;
	struct fm_checkup checkup = {.root = "",
				     .offers = fm_site_offers(site),
				     .survey = &summary,
				     .findings = &reply->checks};

	FM_READ(fm_survey_summary, &summary, survey);
	reply->mtus = check_host(&checkup);
	FM_CLEAR(fm_survey_summary, &summary);
	fm_site_free(site);
	return 0;
}

static void judge_wanted(struct fm_checkup *checkup, const struct fm_settings *wanted)
{
	const struct fm_absence *absence = fm_absence_of(checkup->offers, wanted->provider);
	struct fm_phrase what =
		fm_phrase("%s", *wanted->provider ? wanted->provider : "any provider");

	if (wanted->endpoint != FM_ENDPOINT_AUTO)
		what = fm_phrase("%s with %s endpoints", what.text,
				 fm_endpoint_names[wanted->endpoint]);
	fm_phrase_add(&what, " on ", wanted->device);
	if (!fm_offers_satisfy(checkup->offers, wanted))
		fm_checkup_add(checkup, "providers", FM_SEVERITY_PROBLEM,
			       "run `fabmark info` to see what is available",
			       "%s was asked for but cannot run here: %s", what.text,
			       absence ? absence->reason
				       : "no matching provider and device is available and up");
}

static int check_wanted(struct fm_checkup *checkup, const struct fm_options *options,
			struct fm_error *error)
{
	size_t count = 0;
	struct fm_settings *each = fm_options_each(options, "provider", &count);
	int status = 0;

	for (size_t i = 0; status == 0 && i < count; i++) {
		status = fm_offers_check_provider(checkup->offers, each[i].provider, error);
		if (*each[i].provider || each[i].endpoint || *each[i].device)
			judge_wanted(checkup, &each[i]);
	}
	free(each);
	return status;
}

/* A checkup without offers is of another machine's topology. */
static void check_gpus(struct fm_checkup *checkup, const struct fm_topology *topology)
{
	struct fm_pairing pairing;

	fm_topology_pair(topology, checkup->offers, &pairing);

	struct fm_gpu_host *host = checkup->offers ? fm_gpu_host_read(&pairing, NULL, NULL) : NULL;

	fm_check_gpus(checkup, &pairing, host);
	fm_gpu_host_free(host);
	FM_CLEAR(fm_pairing, &pairing);
}

static int examine_here(struct fm_checkup *checkup, const struct fm_topology *topology,
			const struct fm_options *options, struct fm_error *error)
{
	struct fm_offers offers;
	struct fm_survey_summary summary;

	fm_fabric_prepare_process();
	if (fm_survey(topology, &offers, error))
		return -1;

	struct fm_checkup here = *checkup;

	fm_survey_summarise(&offers, &summary);
	here.offers = &offers;
	here.survey = &summary;
	json_decref(check_host(&here));
	check_gpus(&here, topology);

	/* With other hosts, testing the data path covers both. */
	bool failed = !options->operand_count && !options->hosts &&
		      (check_wanted(&here, options, error) ||
		       fm_check_distance(&here, topology, &options->settings, error));

	FM_CLEAR(fm_survey_summary, &summary);
	free(offers.items);
	return failed ? -1 : 0;
}

static int name_shortage(struct fm_error *error)
{
	struct fm_host_resources resources;

	fm_host_resources_read(&resources);

	struct fm_diagnosis diagnosis = fm_diagnose_host("this machine", &resources, error->text);

	if (error->fault == FM_FAILED && diagnosis.cause)
		fm_error_advise(error, "%s", diagnosis.text);
	FM_CLEAR(fm_host_resources, &resources);
	return -1;
}

int fm_doctor_examine(struct fm_checkup *checkup, const struct fm_options *options,
		      struct fm_error *error)
{
	struct fm_topology *topology = NULL;

	if (fm_topology_load(options->topology, &topology, error))
		return name_shortage(error);

	/* Of another machine, nothing is known but its layout. */
	int status = options->topology
			     ? fm_check_distance(checkup, topology, &options->settings, error)
			     : examine_here(checkup, topology, options, error);

	if (options->topology)
		check_gpus(checkup, topology);
	fm_topology_free(topology);
	return status ? name_shortage(error) : 0;
}
