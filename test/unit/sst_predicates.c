/* Random predicates whose triggers add and remove others, held against a plain model. */
#include <stdlib.h>

#include "fabmark/random.h"
#include "sst/predicates.h"
#include "unit.h"

enum { MOST = 400, PASSES = 150 };

struct world;

struct model {
	struct world *world;
	uint64_t handle;
	enum fm_sst_firing firing;
	bool alive, value, was_true;
	unsigned born_in, tested_in;
	unsigned triggers, owed; /* Runs that the current firing still owes. */
};

struct world {
	struct fm_sst_predicates predicates;
	struct fm_random random;
	struct model models[MOST];
	unsigned count, pass, runs;
	const struct model *last_tested;
};

static void meddle(struct world *world);

static bool test_model(void *argument)
{
	struct model *model = argument;
	struct world *world = model->world;
	const struct model *last = world->last_tested;

	ck_assert(model->alive && model->born_in < world->pass && model->tested_in < world->pass);
	ck_assert(!last || (last->owed == 0 && (last->firing < model->firing ||
						(last->firing == model->firing && last < model))));
	world->last_tested = model;
	model->tested_in = world->pass;
	if (model->value && !(model->firing == FM_SST_TRANSITION && model->was_true)) {
		model->owed = model->triggers;
		model->alive = model->firing != FM_SST_ONCE;
	}
	model->was_true = model->value;
	return model->value;
}

static void run_trigger(void *argument)
{
	struct model *model = argument;

	ck_assert_uint_gt(model->owed--, 0);
	model->world->runs++;
	if (fm_random_below(&model->world->random, 8) == 0)
		meddle(model->world);
}

static void meddle(struct world *world)
{
	uint32_t choice = fm_random_below(&world->random, 4);

	if (world->count == 0 || (choice < 2 && world->count < MOST)) {
		struct model *added = &world->models[world->count++];

		*added = (struct model){.world = world, .alive = true, .triggers = 1};
		added->born_in = world->pass;
		added->firing = fm_random_below(&world->random, FM_SST_FIRINGS);
		added->handle = fm_sst_when(&world->predicates, added->firing, test_model,
					    run_trigger, added);
		return;
	}

	struct model *model = &world->models[fm_random_below(&world->random, world->count)];

	if (choice == 2) {
		ck_assert(fm_sst_add_trigger(&world->predicates, model->handle, run_trigger,
					     model) == model->alive);
		model->triggers++;
	} else {
		ck_assert(fm_sst_remove(&world->predicates, model->handle) == model->alive);
		model->alive = false;
	}
}

static void make_pass(struct world *world)
{
	unsigned runs_before = world->runs;
	size_t alive = 0;

	meddle(world);
	for (unsigned i = 0; i < world->count; i++)
		world->models[i].value ^= fm_random_below(&world->random, 3) == 0;
	world->pass++;
	world->last_tested = NULL;

	bool fired = fm_sst_predicates_evaluate(&world->predicates);

	ck_assert(fired == (world->runs > runs_before));
	for (const struct model *model = world->models; model < world->models + world->count;
	     model++) {
		if (model->owed != 0 || (model->alive && model->born_in < world->pass &&
					 model->tested_in != world->pass))
			ck_abort_msg("a predicate or a trigger was passed over");
		alive += model->alive;
	}
	ck_assert_uint_eq(world->predicates.count, alive);
}

START_TEST(lists_follow_the_model_while_triggers_change_them)
{
	struct world *world = fm_alloc(1, sizeof(*world));

	world->random = fm_random_stream((uint64_t)_i, 0);
	fm_sst_start_predicates(&world->predicates);
	for (int pass = 0; pass < PASSES; pass++)
		make_pass(world);
	ck_assert_uint_gt(world->runs, PASSES);
	fm_sst_predicates_free(&world->predicates);
	free(world);
}
END_TEST

static bool always(void *argument)
{
	(void)argument;
	return true;
}

static void count_up(void *argument)
{
	++*(int *)argument;
}

START_TEST(nothing_fires_before_the_start_or_after_the_stop)
{
	struct fm_sst_predicates predicates = {0};
	int fired[FM_SST_FIRINGS] = {0};

	for (unsigned firing = 0; firing < FM_SST_FIRINGS; firing++)
		fm_sst_when(&predicates, firing, always, count_up, &fired[firing]);
	ck_assert(!fm_sst_predicates_evaluate(&predicates));
	fm_sst_start_predicates(&predicates);
	for (int pass = 0; pass < 3; pass++)
		ck_assert(fm_sst_predicates_evaluate(&predicates));
	fm_sst_stop_predicates(&predicates);
	ck_assert(!fm_sst_predicates_evaluate(&predicates));
	ck_assert_int_eq(fired[FM_SST_ONCE], 1);
	ck_assert_int_eq(fired[FM_SST_RECURRENT], 3);
	ck_assert_int_eq(fired[FM_SST_TRANSITION], 1);
	fm_sst_predicates_free(&predicates);
}
END_TEST

FM_SUITE(sst_predicates)
{
	tcase_add_loop_test(tests, lists_follow_the_model_while_triggers_change_them, 0, 6);
	tcase_add_test(tests, nothing_fires_before_the_start_or_after_the_stop);
}
