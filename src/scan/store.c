#include "scan/store.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/objective.h"
#include "fabmark/units.h"
#include "result/intake.h"
#include "result/spool.h"

enum {
	MAX_QUICK_HOSTS_WITH_ROWS = 128,
	/* In the result: a usual row, and at most an ordered pair that has none. */
	ROW_BYTES = 6400,
	PAIR_BYTES = 32,
	EVIDENCE_BYTES = 36, /* In memory, for an ordered pair of the rail that is being scanned. */
	/* A row's place in its array and its finding, beyond the text in the spool. */
	ROW_EXTRA_BYTES = 24,
	/* For the agents and the verdict. */
	OTHER_BYTES = 16 << 20,
	SUSPECT_ROWS = FM_ROWS_IN_MEMORY - FM_PAIR_CASE_COUNT * FM_MAX_SCAN_RAILS - 1,
};

struct fm_scan_store {
	struct fm_intake intake;
	size_t hosts, rail_count;
	bool keeps_all, has_miss;
	struct fm_device_use *uses; /* By agent. */

	/* Of the current rail. */
	char *rail;
	json_t *places; /* From a case to its index in `kept`. */
	FM_LIST(struct fm_spooled) kept;
	size_t suspects;
	bool *has_suspect; /* By agent. */
	bool sampled[FM_PAIR_CASE_COUNT];
};

static uint64_t count_pairs(size_t hosts, size_t rails)
{
	return (uint64_t)hosts * (hosts - 1) * rails;
}

int fm_scan_check_size(uint32_t hosts, size_t rails, bool quick, uint64_t memory,
		       struct fm_error *error)
{
	uint64_t bytes = count_pairs(hosts, rails) * PAIR_BYTES;
	uint64_t needed =
		count_pairs(hosts, 1) * (EVIDENCE_BYTES + rails * sizeof(struct fm_pair_cell));

	if (rails > FM_MAX_SCAN_RAILS)
		return fm_fail(error, FM_FAILED,
			       "the hosts have %zu rails, and a scan takes at most %d; choose one "
			       "with --device",
			       rails, FM_MAX_SCAN_RAILS);
	if (!quick && needed > memory)
		return fm_fail(error, FM_FAILED,
			       "measuring all pairs of %u hosts takes about %s of memory, and this "
			       "machine has %s available; use --quick",
			       hosts, fm_show_memory(needed).text, fm_show_memory(memory).text);
	if (quick || bytes <= FM_MAX_RESULT_BYTES)
		return 0;
	return fm_fail(error, FM_FAILED,
		       "all pairs of %u hosts on %zu rails would make a result of about %s, and "
		       "the limit is 1 GiB; use --quick, or scan one rail at a time with --device",
		       hosts, rails, fm_show_memory(bytes).text);
}

struct fm_scan_store *fm_scan_store_open(struct fm_result *result, size_t rails, bool quick)
{
	struct fm_scan_store *store = fm_alloc(1, sizeof(*store));
	size_t hosts = result->agents.count;

	store->intake =
		(struct fm_intake){result, FM_ROWS_IN_MEMORY, .pairs.spool = fm_spool_new()};
	store->hosts = hosts;
	store->rail_count = FM_MAX(rails, 1U);
	store->keeps_all = quick ? hosts <= MAX_QUICK_HOSTS_WITH_ROWS
				 : count_pairs(hosts, rails) * FM_PAIR_CASE_COUNT * ROW_BYTES <=
					   FM_MAX_RESULT_BYTES;
	store->uses = fm_alloc(hosts, sizeof(*store->uses));
	store->has_suspect = fm_alloc(hosts, sizeof(*store->has_suspect));
	store->places = json_object();
	fm_set_text(&store->rail, "");
	return store;
}

void fm_scan_store_begin_rail(struct fm_scan_store *store, const char *name)
{
	fm_set_text(&store->rail, name);
	json_object_clear(store->places);
	store->kept.count = store->suspects = 0;
	store->sampled[FM_PAIR_LATENCY] = store->sampled[FM_PAIR_BANDWIDTH] = false;
	for (size_t i = 0; i < store->hosts; i++)
		store->has_suspect[i] = false;
}

bool fm_scan_store_keeps_all(const struct fm_scan_store *store)
{
	return store->keeps_all;
}

struct fm_device_use *fm_scan_store_uses(struct fm_scan_store *store)
{
	return store->uses;
}

static enum fm_pair_case kind_of(struct fm_scan_case_id id)
{
	return id.is_bandwidth ? FM_PAIR_BANDWIDTH : FM_PAIR_LATENCY;
}

static struct fm_text key_of(struct fm_scan_case_id id)
{
	struct fm_text key;

	fm_print(key.text, sizeof(key.text), "%u %u %d", id.from, id.to, id.is_bandwidth);
	return key;
}

static struct fm_spooled *find_kept(const struct fm_scan_store *store, struct fm_scan_case_id id)
{
	const json_t *place = json_object_get(store->places, key_of(id).text);

	return place ? &store->kept.items[json_integer_value(place)] : NULL;
}

static struct fm_spooled *add_kept(struct fm_scan_store *store, struct fm_scan_case_id id)
{
	if (store->kept.count == store->kept.capacity) {
		store->kept.capacity = 2 * store->kept.count + 64;
		store->kept.items = fm_resize(store->kept.items, store->kept.capacity,
					      sizeof(*store->kept.items));
	}
	json_object_set_new_nocheck(store->places, key_of(id).text,
				    json_integer((json_int_t)store->kept.count));
	return &store->kept.items[store->kept.count++];
}

/* Half of a rail's share is for hosts that have no row yet, so that one fault cannot take all. */
static bool admit_suspect(struct fm_scan_store *store, struct fm_scan_case_id id)
{
	size_t share = SUSPECT_ROWS / store->rail_count;
	bool both_have = store->has_suspect[id.from] && store->has_suspect[id.to];

	if (store->suspects >= (both_have ? share / 2 : share))
		return false;
	store->suspects++;
	store->has_suspect[id.from] = store->has_suspect[id.to] = true;
	return true;
}

static bool admit_sample(struct fm_scan_store *store, enum fm_pair_case kind,
			 const struct fm_row *row)
{
	if (!store->has_miss && fm_row_missed_limit(row))
		return store->has_miss = true;
	if (store->sampled[kind] || !fm_row_ok(row))
		return false;
	store->sampled[kind] = true;
	return true;
}

void fm_scan_store_row(struct fm_scan_store *store, struct fm_scan_case_id id,
		       const struct fm_row *row, bool suspect)
{
	const struct fm_result_agent *agents = store->intake.result->agents.items;
	struct fm_spooled *kept = find_kept(store, id);

	FM_FOR(end, row->ends)
		if ((size_t)end->agent < store->hosts)
			fm_device_use_add(&store->uses[end->agent], end);
	if (!kept && !store->keeps_all && !admit_sample(store, kind_of(id), row) &&
	    !((suspect || fm_row_missed_limit(row)) && admit_suspect(store, id)))
		return;

	struct fm_row named = *row;

	named.pair = (struct fm_row_pair){
		id.from,     id.to,	   agents[id.from].name, agents[id.to].name,
		store->rail, FM_FINDING_OK};
	named.remeasured = FM_NO;
	*(kept ? kept : add_kept(store, id)) = fm_spool_put_row(store->intake.pairs.spool, &named);
}

bool fm_scan_store_fetch(const struct fm_scan_store *store, struct fm_scan_case_id id,
			 struct fm_row *row)
{
	const struct fm_spooled *kept = find_kept(store, id);

	if (kept)
		fm_spool_row(store->intake.pairs.spool, *kept, row);
	return kept != NULL;
}

void fm_scan_store_case(struct fm_scan_store *store, const struct fm_scan_outcome *outcome)
{
	struct fm_scan_case_id id = outcome->id;
	struct fm_spooled *kept = find_kept(store, id);

	if (kept) {
		kept->judged = true;
		kept->finding = (uint8_t)outcome->finding;
		kept->remeasured = outcome->remeasured;
		fm_spool_list(store->intake.pairs.spool, *kept);
	} else if (outcome->finding != FM_FINDING_NONE || outcome->value > 0) {
		struct fm_pair_cell *cell =
			fm_pairs_at(&store->intake.pairs, store->rail, id.from, id.to);

		if (cell)
			fm_pair_cell_set(cell, kind_of(id), outcome->value, outcome->finding);
		store->intake.pairs.compact = true;
	}
}

static bool rows_fit(const struct fm_spool *spool)
{
	uint64_t bytes = OTHER_BYTES;

	FM_FOR(spooled, spool->rows)
		bytes += spooled->length + ROW_EXTRA_BYTES;
	return bytes <= FM_MAX_RESULT_BYTES;
}

/* For rows that turned out larger than usual. Returns false if the case is to be stored compactly.
 */
static bool readmit(struct fm_scan_store *store, const struct fm_row *row)
{
	struct fm_scan_case_id id = {(uint32_t)row->pair.from, (uint32_t)row->pair.to,
				     strcmp(row->name, fm_pair_case_names[FM_PAIR_BANDWIDTH]) == 0};

	if (strcmp(row->pair.rail, store->rail) != 0)
		fm_scan_store_begin_rail(store, row->pair.rail);
	if (admit_sample(store, kind_of(id), row) ||
	    ((row->pair.finding > FM_FINDING_OK || fm_row_missed_limit(row)) &&
	     admit_suspect(store, id)))
		return true;
	fm_pairs_enter(&store->intake.pairs, row);
	fm_pairs_at(&store->intake.pairs, store->rail, id.from, id.to)->marks[kind_of(id)].has_row =
		false;
	store->intake.pairs.compact = true;
	return false;
}

void fm_scan_store_close(struct fm_scan_store *store)
{
	const struct fm_spool *spool = store->intake.pairs.spool;
	bool fit = rows_fit(spool);

	fm_scan_store_begin_rail(store, "");
	store->has_miss = false;
	FM_FOR(spooled, spool->rows) {
		struct fm_row row;

		fm_spool_row(spool, *spooled, &row);
		if (fit || readmit(store, &row))
			fm_intake_row(&store->intake, &row);
		else
			FM_CLEAR(fm_row, &row);
	}
	fm_intake_finish(&store->intake);
	for (size_t i = 0; i < store->hosts; i++)
		fm_device_use_free(&store->uses[i]);
	json_decref(store->places);
	free(store->kept.items);
	free(store->has_suspect);
	free(store->uses);
	free(store);
}
