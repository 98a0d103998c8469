#include "sst/predicates.h"

#include <stdlib.h>

struct trigger {
	fm_sst_trigger_fn *run;
	void *argument;
};

/* Triggers may grow a list, which moves it, so a pass holds places and never pointers. */
struct fm_sst_predicate {
	fm_sst_test_fn *test; /* NULL once removed; the end of the pass reclaims it. */
	void *argument;
	bool was_true;
	uint64_t handle;
	struct trigger *triggers;
	size_t trigger_count;
};

void fm_sst_start_predicates(struct fm_sst_predicates *predicates)
{
	predicates->started = true;
}

void fm_sst_stop_predicates(struct fm_sst_predicates *predicates)
{
	predicates->started = false;
}

static void append_trigger(struct fm_sst_predicate *predicate, struct trigger trigger)
{
	predicate->triggers =
		fm_resize(predicate->triggers, predicate->trigger_count + 1, sizeof(trigger));
	predicate->triggers[predicate->trigger_count++] = trigger;
}

uint64_t fm_sst_when(struct fm_sst_predicates *predicates, enum fm_sst_firing firing,
		     fm_sst_test_fn *test, fm_sst_trigger_fn *trigger, void *argument)
{
	struct fm_sst_predicate_list *list = &predicates->lists[firing];
	struct fm_sst_predicate added = {
		.test = test,
		.argument = argument,
		.handle = ++predicates->last_handle,
	};

	append_trigger(&added, (struct trigger){trigger, argument});
	list->items = fm_resize(list->items, list->count + 1, sizeof(added));
	list->items[list->count++] = added;
	predicates->count++;
	return added.handle;
}

static struct fm_sst_predicate *find(struct fm_sst_predicates *predicates, uint64_t handle)
{
	for (size_t firing = 0; firing < FM_SST_FIRINGS; firing++) {
		struct fm_sst_predicate_list *list = &predicates->lists[firing];

		for (size_t i = 0; i < list->count; i++)
			if (list->items[i].handle == handle && list->items[i].test)
				return &list->items[i];
	}
	return NULL;
}

bool fm_sst_add_trigger(struct fm_sst_predicates *predicates, uint64_t handle,
			fm_sst_trigger_fn *trigger, void *argument)
{
	struct fm_sst_predicate *predicate = find(predicates, handle);

	if (predicate)
		append_trigger(predicate, (struct trigger){trigger, argument});
	return predicate != NULL;
}

bool fm_sst_remove(struct fm_sst_predicates *predicates, uint64_t handle)
{
	struct fm_sst_predicate *predicate = find(predicates, handle);

	if (!predicate)
		return false;
	predicate->test = NULL;
	predicates->has_removed = true;
	return true;
}

static size_t reclaim(struct fm_sst_predicate_list *list)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i].test)
			list->items[kept++] = list->items[i];
		else
			free(list->items[i].triggers);
	}
	list->count = kept;
	return kept;
}

static inline bool scan(struct fm_sst_predicates *predicates, enum fm_sst_firing firing,
			size_t count)
{
	struct fm_sst_predicate_list *list = &predicates->lists[firing];
	bool fired = false;

	for (size_t i = 0; i < count; i++) {
		struct fm_sst_predicate *predicate = &list->items[i];
		bool fires = predicate->test && predicate->test(predicate->argument);

		if (firing == FM_SST_TRANSITION) {
			bool was_true = predicate->was_true;

			predicate->was_true = fires;
			fires = fires && !was_true;
		}
		if (!fires)
			continue;
		if (firing == FM_SST_ONCE) {
			predicate->test = NULL;
			predicates->has_removed = true;
		}
		for (size_t t = 0, triggers = predicate->trigger_count; t < triggers; t++)
			list->items[i].triggers[t].run(list->items[i].triggers[t].argument);
		fired = true;
	}
	return fired;
}

bool fm_sst_predicates_evaluate(struct fm_sst_predicates *predicates)
{
	bool fired = false;

	if (FM_LIKELY(predicates->started)) {
		size_t recurrent = predicates->lists[FM_SST_RECURRENT].count;
		size_t transition = predicates->lists[FM_SST_TRANSITION].count;

		fired |= scan(predicates, FM_SST_ONCE, predicates->lists[FM_SST_ONCE].count);
		fired |= scan(predicates, FM_SST_RECURRENT, recurrent);
		fired |= scan(predicates, FM_SST_TRANSITION, transition);
	}
	if (FM_UNLIKELY(predicates->has_removed)) {
		predicates->count = 0;
		for (size_t firing = 0; firing < FM_SST_FIRINGS; firing++)
			predicates->count += reclaim(&predicates->lists[firing]);
		predicates->has_removed = false;
	}
	return fired;
}

void fm_sst_predicates_free(struct fm_sst_predicates *predicates)
{
	for (size_t firing = 0; firing < FM_SST_FIRINGS; firing++) {
		struct fm_sst_predicate_list *list = &predicates->lists[firing];

		for (size_t i = 0; i < list->count; i++)
			free(list->items[i].triggers);
		free(list->items);
	}
}
