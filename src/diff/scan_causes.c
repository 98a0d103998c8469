/* The causes that one scan's verdict has and another's does not. */
#include <stdlib.h>

#include "diff/scans.h"
#include "report/matrix.h"

enum { SUBJECT_WIDTH = 120 };

struct cause {
	char *what;
	enum fm_finding finding;
	const char *reason;
};

struct causes {
	const struct fm_result *result;
	struct fm_groups by_key; /* Each has one struct cause, which it owns. */
};

/* Takes over `subject`. A rail that has a name in only one of the scans is still the same. */
static void add(struct causes *causes, char *subject, const char *rail, enum fm_finding finding,
		const char *reason)
{
	bool named = *rail && !fm_result_rail_is_default(causes->result, rail);
	char *key = fm_format("%s\n%s", subject, named ? rail : "");

	if (!fm_groups_find(&causes->by_key, key)) {
		struct cause *cause = fm_alloc(1, sizeof(*cause));

		*cause = (struct cause){fm_format("%s%s%s",
						  fm_text_shortened(subject, SUBJECT_WIDTH).text,
						  *rail ? " on " : "", rail),
					finding, reason};
		fm_groups_add(&causes->by_key, key, cause);
	}
	free(key);
	free(subject);
}

static char *describe_cut(const struct fm_host_group *side)
{
	char *hosts = fm_group_hosts(side);
	char *words = fm_format("bad cut around %s", hosts);

	free(hosts);
	return words;
}

static struct causes causes_of(const struct fm_result *result)
{
	const struct fm_verdict *verdict = result->verdict;
	struct causes causes = {result, {0}};

	FM_FOR(cut, verdict->bad_cuts)
		add(&causes, describe_cut(&cut->side), cut->side.rail, cut->finding, cut->reason);
	FM_FOR(host, verdict->bad_hosts)
		add(&causes, fm_format("bad host %s", host->host), host->rail, host->finding,
		    host->reason);
	FM_FOR(link, verdict->bad_links)
		add(&causes,
		    fm_format("bad link %s -> %s", link->pair.from_host, link->pair.to_host),
		    link->pair.rail, link->pair.finding, link->reason);
	FM_FOR(host, verdict->inconclusive)
		add(&causes, fm_format("inconclusive host %s", host->host), host->rail,
		    FM_FINDING_INCONCLUSIVE, host->reason);
	return causes;
}

static void free_causes(struct causes *causes)
{
	FM_FOR(group, causes->by_key) {
		struct cause *cause = (struct cause *)group->members.items[0];

		free(cause->what);
		free(cause);
	}
	fm_groups_free(&causes->by_key);
}

static void list(struct fm_diff *diff, enum fm_cause_change change, const struct cause *cause,
		 bool regression)
{
	struct fm_diff_cause *entry = FM_APPEND(fm_diff_cause, &diff->causes);

	entry->change = change;
	entry->regression = regression;
	fm_set_text(&entry->what, cause->what);
	fm_set_text(&entry->reason, cause->reason);
}

void fm_diff_causes(const struct fm_diff_spec *spec, struct fm_diff *diff)
{
	if (!spec->old->verdict || !spec->new->verdict)
		return;

	struct causes olds = causes_of(spec->old), news = causes_of(spec->new);

	FM_START_LIST(&diff->causes);
	FM_FOR(group, news.by_key) {
		const struct fm_group *earlier = fm_groups_find(&olds.by_key, group->key);
		const struct cause *new = group->members.items[0];
		const struct cause *old = earlier ? earlier->members.items[0] : NULL;

		/* A scan that did not finish may have missed a cause. */
		if (!old)
			list(diff, FM_CAUSE_NEW, new,
			     new->finding != FM_FINDING_INCONCLUSIVE &&
				     spec->old->status == FM_RESULT_OK);
		else if (old->finding != new->finding)
			list(diff, FM_CAUSE_CHANGED, new, new->finding == FM_FINDING_DEAD);
	}
	FM_FOR(group, olds.by_key)
		if (!fm_groups_find(&news.by_key, group->key) && spec->new->status == FM_RESULT_OK)
			list(diff, FM_CAUSE_GONE, group->members.items[0], false);
	free_causes(&news);
	free_causes(&olds);
}
