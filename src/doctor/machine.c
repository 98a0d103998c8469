/* What can be told only on the machine itself. */
#include <stdlib.h>
#include <sys/resource.h>

#include "doctor/doctor.h"
#include "fabmark/sysfs.h"
#include "info/info.h"
#include "report/text.h"

#define AMPLE_LOCKED_BYTES (UINT64_C(1) << 30)
#define CLOCKS "/sys/devices/system/clocksource/clocksource0"

enum { LOCAL_DISTANCE = 10 };

static void check_locked_memory(struct fm_checkup *checkup)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
	bool needed = false;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	for (size_t i = 0; i < checkup->offers->count; i++)
		needed |= checkup->offers->items[i].medium == FM_MEDIUM_RDMA;

	struct fm_text amount = limit.rlim_cur == RLIM_INFINITY ? (struct fm_text){"any amount"}
								: fm_show_size(limit.rlim_cur);

	if (limit.rlim_cur >= AMPLE_LOCKED_BYTES)
		fm_checkup_add(checkup, "memlock", FM_SEVERITY_OK, NULL,
			       "%s of memory may be locked", amount.text);
	else
		fm_checkup_add(checkup, "memlock", needed ? FM_SEVERITY_WARNING : FM_SEVERITY_NOTE,
			       "run `ulimit -l unlimited`, after raising memlock in "
			       "/etc/security/limits.conf or the service's LimitMEMLOCK",
			       "only %s of memory may be locked, which %s", amount.text,
			       needed ? "bounds the queues and buffers of RDMA"
				      : "would matter with an RDMA device");
}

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
		fm_checkup_add(
			checkup, "clock", FM_SEVERITY_WARNING,
			"write tsc to " CLOCKS
			"/current_clocksource; if it is not available, `dmesg` says why",
			"the clock source is %s, which is slow or coarse beside a short latency",
			source.text);
	else if (source.text[0])
		fm_checkup_add(checkup, "clock", FM_SEVERITY_OK, NULL, "the clock source is %s",
			       source.text);
	else
		fm_checkup_add(checkup, "clock", FM_SEVERITY_NOTE, NULL,
			       "the clock source cannot be read");
}

void fm_check_machine(struct fm_checkup *checkup)
{
	check_locked_memory(checkup);
	check_governor(checkup);
	check_clock(checkup);
	fm_providers_examine(checkup);
	fm_checkup_pass(checkup, "libfabric", "no fault of this version is known");
}

static void judge_distance(struct fm_checkup *checkup, const struct fm_ranking *ranking,
			   const char *named)
{
	const struct fm_card *nearest = &ranking->cards[0], *card = nearest;

	for (size_t i = ranking->count; i-- > 0;)
		if (fm_device_is_named(named, checkup->offers, &ranking->cards[i].device))
			card = &ranking->cards[i];

	struct fm_phrase advice =
		fm_phrase("run on the CPUs of node %d, with --cpus or `numactl -N %d`", card->node,
			  card->node);

	if (nearest->rank < card->rank)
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

/* The rankings in order of preference: one to each offer, or RDMA devices and then interfaces. */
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

/* Of the preferred provider that has cards or, without offers, of the topology's own. */
static int check_distance(struct fm_checkup *checkup, const struct fm_topology *topology,
			  const struct fm_settings *settings, struct fm_error *error)
{
	size_t choices = checkup->offers ? checkup->offers->count : 2;
	bool judged = false;
	int status = 0;

	for (size_t choice = 0; status == 0 && !judged && choice < choices; choice++) {
		struct fm_ranking ranking = {0};

		status = rank_choice(checkup, topology, settings, choice, &ranking, error);
		judged = status == 0 && ranking.count && !ranking.cards[0].down;
		if (judged)
			judge_distance(checkup, &ranking, settings->device);
		free(ranking.cards);
	}
	fm_checkup_pass(checkup, "distance", "no card would be used");
	return status;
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
			       "see what `fabmark info` lists",
			       "%s was asked for, and cannot run here: %s", what.text,
			       absence ? absence->reason : "nothing like that is offered and up");
}

/* With hosts, trying the data path tells more. */
static int check_wanted(struct fm_checkup *checkup, const struct fm_options *options,
			struct fm_error *error)
{
	if (options->operand_count || options->hosts)
		return 0;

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

static int examine_here(struct fm_checkup *checkup, const struct fm_topology *topology,
			const struct fm_options *options, struct fm_error *error)
{
	struct fm_offers offers;
	char version[16], *minor = NULL;

	fm_fabric_prepare_process();
	if (fm_survey(topology, &offers, error))
		return -1;

	json_t *absent = fm_survey_absent(&offers), *variables = fm_libfabric_variables();
	struct fm_checkup here = *checkup;

	fm_libfabric_version(version, sizeof(version));
	here.libfabric_major = (unsigned)strtoul(version, &minor, 10);
	here.libfabric_minor = (unsigned)strtoul(minor + 1, NULL, 10);
	here.offers = &offers;
	here.absent = absent;
	here.variables = variables;
	fm_check_machine(&here);
	fm_check_survey(&here);

	int status = check_wanted(&here, options, error);

	if (status == 0)
		status = check_distance(&here, topology, &options->settings, error);
	json_decref(variables);
	json_decref(absent);
	free(offers.items);
	return status;
}

int fm_doctor_examine(const struct fm_options *options, json_t *findings, struct fm_error *error)
{
	struct fm_checkup checkup = {.root = "", .findings = findings};
	struct fm_topology *topology = NULL;

	if (fm_topology_load(options->topology, &topology, error))
		return -1;

	/* Of another machine, nothing is known but its layout. */
	int status = options->topology
			     ? check_distance(&checkup, topology, &options->settings, error)
			     : examine_here(&checkup, topology, options, error);

	fm_topology_free(topology);
	return status;
}
