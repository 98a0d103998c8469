#include "result/intake.h"

#include <stdlib.h>

#include "fabmark/objective.h"
#include "result/spool.h"

enum { MAX_KINDS = 1024 };

static bool is_first_of_kind(struct fm_intake *intake, const struct fm_row *row, const char *code)
{
	char *kind = fm_format("%s %s %d %s", row->pair.rail, row->name, (int)row->status, code);
	bool first = json_object_size(intake->kinds) < MAX_KINDS &&
		     !json_object_get(intake->kinds, kind);

	if (first)
		json_object_set_new_nocheck(intake->kinds, kind, json_true());
	free(kind);
	return first;
}

static bool is_needed(struct fm_intake *intake, const struct fm_row *row)
{
	bool needed = is_first_of_kind(intake, row, "");

	FM_FOR(notice, row->notices)
		needed |= is_first_of_kind(intake, row, notice->code);
	/* Such a row decides the exit status, so at least one must be kept. */
	if (fm_row_missed_limit(row))
		needed |= is_first_of_kind(intake, row, FM_KEY(fm_row, limits));
	if (needed || intake->result->results.count < intake->limit)
		return true;
	return (row->pair.finding > FM_FINDING_OK || row->status == FM_ROW_FAILED ||
		fm_row_missed_limit(row)) &&
	       intake->suspects++ < FM_ROWS_IN_MEMORY;
}

void fm_intake_row(struct fm_intake *intake, struct fm_row *row)
{
	if (!intake->kinds)
		intake->kinds = json_object();
	fm_pairs_enter(&intake->pairs, row);
	if (row->pair.from == FM_NO_COUNT || is_needed(intake, row)) {
		*FM_APPEND(fm_row, &intake->result->results) = *row;
		return;
	}
	intake->dropped = true;
	FM_CLEAR(fm_row, row);
}

void fm_intake_finish(struct fm_intake *intake)
{
	json_decref(intake->kinds);
	if (!intake->dropped) {
		fm_spool_free(intake->pairs.spool);
		intake->pairs.spool = NULL;
	}
	if (intake->dropped || intake->pairs.compact) {
		intake->result->pairs = FM_NEW(fm_scan_pairs);
		*intake->result->pairs = intake->pairs;
	} else {
		FM_CLEAR(fm_scan_pairs, &intake->pairs);
	}
}
