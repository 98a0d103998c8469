/* A view shows one kind of result, in words and tables, on any page. */
#ifndef FABMARK_REPORT_VIEW_H
#define FABMARK_REPORT_VIEW_H

#include "report/metric.h"
#include "report/traits.h"

typedef void fm_view_fn(struct fm_page *page, const json_t *result);

/* The tables that suit the result's command, and then the notes. */
fm_view_fn fm_view_result;

/* Why cases failed or were skipped, and their notices, each said once. */
fm_view_fn fm_view_notes;

fm_view_fn fm_view_rows;

/* "fabmark latency between a and b" */
struct fm_phrase fm_result_title(const json_t *result);

/* As the user named it. */
struct fm_phrase fm_agent_name(const json_t *result, double agent);

/* What a latency of the row is: "half a round trip". */
const char *fm_row_timed(const json_t *row);

#endif
