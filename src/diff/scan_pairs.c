/* Compares the pairs of two scans, whether they have rows or are stored compactly. */
#include <stdlib.h>

#include "diff/scans.h"

enum { MAX_WORST = 10 };

struct change {
	size_t from, to;
	double old, new;
	double loss; /* How much worse it is, as a fraction; infinite if it is dead. */
};

/* Of one case on one rail. */
struct comparison {
	const struct fm_diff_spec *spec;
	const size_t *new_agents; /* By old agent; SIZE_MAX if it is not in the new scan. */
	const struct fm_rail_pairs *old, *new;
	enum fm_pair_case kind;

	struct fm_diff_pairs *summary;
	struct change worst[MAX_WORST]; /* The worst first. */
	size_t worst_count;
};

size_t *fm_diff_match_agents(const struct fm_result *old, const struct fm_result *new)
{
	size_t *agents = fm_alloc(old->agents.count, sizeof(*agents));
	struct fm_groups names = {0};

	FM_FOR(agent, new->agents)
		fm_groups_add(&names, agent->name, agent);
	for (size_t i = 0; i < old->agents.count; i++) {
		struct fm_group *alike = fm_groups_find(&names, old->agents.items[i].name);
		const struct fm_result_agent *match = NULL;

		/* Agents of one name pair up in order. */
		for (size_t j = 0; alike && !match && j < alike->members.count; j++) {
			match = alike->members.items[j];
			alike->members.items[j] = NULL;
		}
		agents[i] = match ? (size_t)(match - new->agents.items) : SIZE_MAX;
	}
	fm_groups_free(&names);
	return agents;
}

bool fm_diff_lacks_rows(const struct fm_diff_spec *spec)
{
	if (!fm_diff_is_of_scans(spec))
		return false;
	if (spec->old->pairs || spec->new->pairs)
		return true;

	size_t *match = fm_diff_match_agents(spec->old, spec->new);
	bool moved = false;

	for (size_t i = 0; i < spec->old->agents.count; i++)
		moved = moved || (match[i] != i && match[i] != SIZE_MAX);
	free(match);
	return moved;
}

static const struct fm_rail_pairs *match_rail(const struct fm_diff_spec *spec, const char *name,
					      const struct fm_scan_pairs *news)
{
	const struct fm_rail_pairs *namesake = fm_pairs_rail(news, name);

	if (namesake || !fm_result_rail_is_default(spec->old, name))
		return namesake;
	FM_FOR(rail, news->rails)
		if ((!*name || !*rail->name) && fm_result_rail_is_default(spec->new, rail->name))
			return rail;
	return NULL;
}

static void keep_if_worst(struct comparison *comparison, struct change change)
{
	size_t at = FM_MIN(comparison->worst_count, MAX_WORST - 1U);

	if (comparison->worst_count == MAX_WORST && change.loss <= comparison->worst[at].loss)
		return;
	comparison->worst_count = at + 1;
	for (; at > 0 && comparison->worst[at - 1].loss < change.loss; at--)
		comparison->worst[at] = comparison->worst[at - 1];
	comparison->worst[at] = change;
}

/* Returns whether both have a figure. */
static bool compare_pair(struct comparison *comparison, size_t from, const struct fm_pair_cell *old,
			 struct change *change)
{
	enum fm_pair_case kind = comparison->kind;
	const size_t *agents = comparison->new_agents;
	const struct fm_pair_cell *new =
		old->to < comparison->spec->old->agents.count && old->values[kind] > 0
			? fm_pairs_find(comparison->new, agents[from], agents[old->to])
			: NULL;

	if (!new || (new->values[kind] == 0 && new->marks[kind].finding != FM_FINDING_DEAD))
		return false;
	*change = (struct change){from, old->to, old->values[kind], new->values[kind], INFINITY};
	if (change->new > 0)
		change->loss = (change->new / change->old - 1) * (kind == FM_PAIR_LATENCY ? 1 : -1);
	comparison->summary->compared++;
	comparison->summary->better += change->loss < -comparison->spec->tolerance;
	if (change->loss > comparison->spec->tolerance) {
		comparison->summary->worse++;
		keep_if_worst(comparison, *change);
	}
	return change->new > 0;
}

static void compare_pairs(struct comparison *comparison)
{
	const struct fm_rail_pairs *rail = comparison->old;
	struct fm_diff_pairs *summary = comparison->summary;
	size_t senders = FM_MIN(rail->senders.count, comparison->spec->old->agents.count);
	size_t most = 0, count = 0;

	FM_FOR(cells, rail->senders)
		most += cells->count;

	double *olds = fm_alloc(most, sizeof(*olds)), *news = fm_alloc(most, sizeof(*news));
	struct change change;

	summary->compared = summary->worse = summary->better = 0;
	for (size_t from = 0; most > 0 && from < senders; from++)
		FM_FOR(cell, rail->senders.items[from])
			if (compare_pair(comparison, from, cell, &change)) {
				olds[count] = change.old;
				news[count++] = change.new;
			}
	if (count > 0) {
		summary->old = fm_estimate_median(olds, count).median;
		summary->new = fm_estimate_median(news, count).median;
		summary->change = summary->new / summary->old - 1;
	}
	free(news);
	free(olds);
}

static struct fm_diff_case *add_case(struct fm_diff *diff, const struct comparison *comparison,
				     const char *pair)
{
	struct fm_diff_case *entry = FM_APPEND(fm_diff_case, &diff->cases);
	const char *rail = comparison->old->name;

	fm_set_format(&entry->label, "%s%s%s%s", fm_pair_case_names[comparison->kind], pair,
		      *rail ? " on " : "", rail);
	return entry;
}

static void list_change(struct fm_diff *diff, const struct comparison *comparison,
			const struct change *change)
{
	const struct fm_result *old = comparison->spec->old;
	struct fm_diff_case *entry =
		add_case(diff, comparison,
			 fm_phrase(" %s -> %s", fm_agent_name(old, (int64_t)change->from).text,
				   fm_agent_name(old, (int64_t)change->to).text)
				 .text);
	enum fm_metric_id metric =
		comparison->kind == FM_PAIR_LATENCY ? FM_METRIC_P50 : FM_METRIC_BANDWIDTH;

	entry->regression = change->new == 0;
	entry->verdict = entry->regression ? FM_CASE_NOW_FAILS : FM_CASE_TOO_FEW_REPEATS;
	if (entry->regression)
		return;
	fm_set_text(&entry->metric, fm_metrics[metric].field.key);
	entry->old = (struct fm_diff_side){change->old, 1, false};
	entry->new = (struct fm_diff_side){change->new, 1, false};
	entry->change = change->new / change->old - 1;
}

static const struct fm_row *sample_of(const struct fm_result *result,
				      const struct fm_rail_pairs *rail, enum fm_pair_case kind)
{
	const struct fm_row *row = rail ? fm_result_sample(result, rail->name, kind) : NULL;

	return fm_row_ok(row) ? row : NULL;
}

/* One row of each scan stands for the set-up of all. Returns whether they can be compared. */
static bool judge_samples(const struct fm_diff_rules *rules, const struct comparison *comparison,
			  struct fm_difference_search *search)
{
	const struct fm_row *old = sample_of(rules->spec->old, comparison->old, comparison->kind);
	const struct fm_row *new = sample_of(rules->spec->new, comparison->new, comparison->kind);
	bool same_work = old && new && old->size == new->size &&strcmp(old->op, new->op) == 0;
	bool comparable = same_work && fm_case_is_comparable(rules, old, new);

	if (!fm_diff_lacks_rows(rules->spec))
		return comparable;
	if (comparable && strcmp(old->key, new->key) == 0)
		fm_differences_of_rows(search, old, new);
	if (old && !comparable)
		fm_case_judge(rules, old, same_work ? new : NULL,
			      add_case(search->diff, comparison, " of all pairs"));
	return comparable;
}

static void compare_case(const struct fm_diff_rules *rules, struct comparison *comparison,
			 struct fm_difference_search *search)
{
	struct fm_diff *diff = search->diff;

	if (!judge_samples(rules, comparison, search))
		return;
	comparison->summary = FM_APPEND(fm_diff_pairs, &diff->pairs);
	fm_set_text(&comparison->summary->rail, comparison->old->name);
	fm_set_text(&comparison->summary->name, fm_pair_case_names[comparison->kind]);
	compare_pairs(comparison);
	if (!fm_diff_lacks_rows(rules->spec))
		return;
	diff->compared += comparison->summary->compared;
	for (size_t i = 0; i < comparison->worst_count; i++)
		list_change(diff, comparison, &comparison->worst[i]);
}

static void list_missing_hosts(const struct fm_diff_spec *spec, const size_t *new_agents,
			       struct fm_diff *diff)
{
	for (size_t i = 0; i < spec->old->agents.count; i++) {
		if (new_agents[i] != SIZE_MAX)
			continue;

		struct fm_diff_case *entry = FM_APPEND(fm_diff_case, &diff->cases);

		fm_set_format(&entry->label, "all pairs of %s", spec->old->agents.items[i].name);
		entry->verdict = FM_CASE_ONLY_IN_OLD;
		entry->different = !spec->allow_different;
	}
}

void fm_diff_pairs(const struct fm_diff_rules *rules, struct fm_difference_search *search)
{
	const struct fm_diff_spec *spec = rules->spec;
	struct fm_scan_pairs scratch[2];
	const struct fm_scan_pairs *olds = fm_pairs_of(spec->old, &scratch[0]);
	const struct fm_scan_pairs *news = fm_pairs_of(spec->new, &scratch[1]);
	size_t *new_agents = fm_diff_match_agents(spec->old, spec->new);

	FM_FOR(rail, olds->rails)
		for (enum fm_pair_case kind = 0; kind < FM_PAIR_CASE_COUNT; kind++)
			compare_case(rules,
				     &(struct comparison){spec, new_agents, rail,
							  match_rail(spec, rail->name, news),
							  .kind = kind},
				     search);
	if (fm_diff_lacks_rows(spec))
		list_missing_hosts(spec, new_agents, search->diff);
	free(new_agents);
	FM_CLEAR(fm_scan_pairs, &scratch[0]);
	FM_CLEAR(fm_scan_pairs, &scratch[1]);
}
