#include "fabmark/pairs.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/json.h"
#include "fabmark/plan.h"
#include "result/spool.h"

const char *const fm_pair_case_names[] = {"latency", "bandwidth", NULL};

/* By finding. */
static const char letters[] = "-.ilsd";

static void release(void *object)
{
	struct fm_scan_pairs *pairs = object;

	FM_FOR(rail, pairs->rails) {
		FM_FOR(cells, rail->senders)
			free(cells->items);
		free(rail->senders.items);
		free(rail->name);
	}
	free(pairs->rails.items);
	fm_spool_free(pairs->spool);
	*pairs = (struct fm_scan_pairs){0};
}

static const struct fm_field no_fields[1];
const struct fm_schema fm_scan_pairs_schema = {sizeof(struct fm_scan_pairs), no_fields, 0, false,
					       release};

const struct fm_rail_pairs *fm_pairs_rail(const struct fm_scan_pairs *pairs, const char *name)
{
	FM_FOR(rail, pairs->rails)
		if (strcmp(rail->name, name) == 0)
			return rail;
	return NULL;
}

/* Where a receiver's cell is, or belongs. */
static size_t place_of(const struct fm_pair_cells *cells, size_t to)
{
	size_t low = 0;

	for (size_t high = cells->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (cells->items[middle].to < to)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct fm_pair_cell *fm_pairs_find(const struct fm_rail_pairs *rail, size_t from, size_t to)
{
	const struct fm_pair_cells *cells = rail ? FM_ITEM(rail->senders, from) : NULL;
	size_t place = cells ? place_of(cells, to) : 0;

	return cells && place < cells->count && cells->items[place].to == to ? &cells->items[place]
									     : NULL;
}

static struct fm_rail_pairs *rail_at(struct fm_scan_pairs *pairs, const char *name)
{
	struct fm_rail_pairs *rail = (struct fm_rail_pairs *)fm_pairs_rail(pairs, name);

	if (rail || pairs->rails.count == FM_MAX_SCAN_RAILS)
		return rail;
	pairs->rails.items = fm_resize(pairs->rails.items, pairs->rails.count + 1, sizeof(*rail));
	rail = &pairs->rails.items[pairs->rails.count++];
	*rail = (struct fm_rail_pairs){.name = fm_format("%s", name)};
	return rail;
}

static struct fm_pair_cells *sender_at(struct fm_rail_pairs *rail, size_t from)
{
	if (from >= rail->senders.capacity) {
		rail->senders.capacity = 2 * from + 1;
		rail->senders.items = fm_resize(rail->senders.items, rail->senders.capacity,
						sizeof(*rail->senders.items));
	}
	while (rail->senders.count <= from)
		rail->senders.items[rail->senders.count++] = (struct fm_pair_cells){0};
	return &rail->senders.items[from];
}

struct fm_pair_cell *fm_pairs_at(struct fm_scan_pairs *pairs, const char *rail_name, int64_t from,
				 int64_t to)
{
	if (from < 0 || to < 0 || FM_MAX(from, to) >= FM_MAX_AGENTS)
		return NULL;

	struct fm_rail_pairs *rail = rail_at(pairs, rail_name);

	if (!rail)
		return NULL;

	struct fm_pair_cells *cells = sender_at(rail, (size_t)from);
	size_t place = place_of(cells, (size_t)to);

	if (place < cells->count && cells->items[place].to == to)
		return &cells->items[place];
	if (cells->count == cells->capacity) {
		cells->capacity += cells->capacity / 4 + 8;
		cells->items = fm_resize(cells->items, cells->capacity, sizeof(*cells->items));
	}
	memmove(&cells->items[place + 1], &cells->items[place],
		(cells->count++ - place) * sizeof(*cells->items));
	cells->items[place] = (struct fm_pair_cell){.to = (uint16_t)to};
	return &cells->items[place];
}

void fm_pair_cell_set(struct fm_pair_cell *cell, enum fm_pair_case kind, double value,
		      enum fm_finding finding)
{
	/* Whole numbers, so that they read back as they were written. */
	cell->values[kind] = value > 0 && value < 0x1p62 ? (float)round(value) : 0;
	cell->marks[kind].finding = finding & 7U;
}

static enum fm_finding finding_of(const struct fm_row *row, bool rerouted)
{
	if (row->status == FM_ROW_FAILED)
		return FM_FINDING_DEAD;
	/* A rerouted figure is another device's, and the scan has not judged it. */
	if (row->pair.finding == FM_FINDING_NONE && fm_row_ok(row) && !rerouted)
		return FM_FINDING_OK;
	return row->pair.finding == FM_FINDING_OK && !fm_row_ok(row) ? FM_FINDING_NONE
								     : row->pair.finding;
}

void fm_pairs_enter(struct fm_scan_pairs *pairs, const struct fm_row *row)
{
	int kind = fm_name_index(fm_pair_case_names, row->name);
	struct fm_pair_cell *cell =
		kind < 0 ? NULL : fm_pairs_at(pairs, row->pair.rail, row->pair.from, row->pair.to);

	if (!cell)
		return;

	bool rerouted = fm_row_path_status(row) == FM_PATH_REROUTED;
	double value = kind == FM_PAIR_LATENCY ? row->figures.latency.p50_ns
					       : row->figures.bytes_per_second;

	fm_pair_cell_set(cell, (enum fm_pair_case)kind, fm_row_ok(row) ? value : 0,
			 finding_of(row, rerouted));
	cell->marks[kind].rerouted = rerouted;
	cell->marks[kind].has_row = true;
}

const struct fm_scan_pairs *fm_pairs_of(const struct fm_result *result,
					struct fm_scan_pairs *scratch)
{
	FM_INIT(fm_scan_pairs, scratch);
	if (result->pairs)
		return result->pairs;
	FM_FOR(row, result->results)
		fm_pairs_enter(scratch, row);
	return scratch;
}

/* Its arrays and texts have one element or letter per receiver. */
struct sender {
	char *rail;
	int64_t from;
	json_t *to, *values[FM_PAIR_CASE_COUNT];
	char *findings[FM_PAIR_CASE_COUNT];
};

static const struct fm_field sender_fields[] = {
	FM_FIELD(sender, rail),
	FM_FIELD(sender, from),
	FM_FIELD(sender, to),
	FM_FIELD_AS(sender, values[FM_PAIR_LATENCY], "p50_ns"),
	FM_FIELD_AS(sender, values[FM_PAIR_BANDWIDTH], "bytes_per_second"),
	FM_FIELD_AS(sender, findings[FM_PAIR_LATENCY], "latency_findings"),
	FM_FIELD_AS(sender, findings[FM_PAIR_BANDWIDTH], "bandwidth_findings"),
};
static FM_SCHEMA(sender, sender_fields);

static void encode_cases(const struct fm_pair_cells *cells, size_t kind, struct sender *sender)
{
	char *findings = fm_alloc(cells->count + 1, 1);

	sender->values[kind] = json_array();
	for (size_t i = 0; i < cells->count; i++) {
		float value = cells->items[i].values[kind];

		json_array_append_new(sender->values[kind],
				      value > 0 ? json_integer((json_int_t)value) : json_null());
		findings[i] = letters[cells->items[i].marks[kind].finding];
	}
	fm_set_text(&sender->findings[kind], findings);
	free(findings);
}

json_t *fm_pairs_encode(const struct fm_rail_pairs *rail, size_t from)
{
	const struct fm_pair_cells *cells = &rail->senders.items[from];
	struct sender sender;

	FM_INIT(sender, &sender);
	fm_set_text(&sender.rail, rail->name);
	sender.from = (int64_t)from;
	sender.to = json_array();
	FM_FOR(cell, *cells)
		json_array_append_new(sender.to, json_integer(cell->to));
	for (size_t kind = 0; kind < FM_PAIR_CASE_COUNT; kind++)
		encode_cases(cells, kind, &sender);

	json_t *element = FM_ENCODE(sender, &sender);

	FM_CLEAR(sender, &sender);
	return element;
}

static void decode_cases(struct fm_scan_pairs *pairs, const struct sender *sender,
			 enum fm_pair_case kind)
{
	size_t length = strlen(sender->findings[kind]);

	FM_EACH(to, sender->to) {
		double agent = json_is_number(to) ? json_number_value(to) : -1;
		struct fm_pair_cell *cell =
			fm_pairs_at(pairs, sender->rail, sender->from,
				    agent >= 0 && agent < FM_MAX_AGENTS ? (int64_t)agent : -1);
		const char *letter = to_index < length
					     ? strchr(letters, sender->findings[kind][to_index])
					     : NULL;

		if (cell && !cell->marks[kind].has_row)
			fm_pair_cell_set(
				cell, kind,
				json_number_value(json_array_get(sender->values[kind], to_index)),
				letter ? (enum fm_finding)(letter - letters) : FM_FINDING_NONE);
	}
}

void fm_pairs_decode(struct fm_scan_pairs *pairs, const json_t *element)
{
	struct sender sender;

	FM_READ(sender, &sender, element);
	pairs->compact = true;
	for (enum fm_pair_case kind = 0; kind < FM_PAIR_CASE_COUNT; kind++)
		decode_cases(pairs, &sender, kind);
	FM_CLEAR(sender, &sender);
}
