/* A record's messages and rows in JSON, as they are on the wire and in a file. */
#ifndef FABMARK_TEST_RECORD_JSON_H
#define FABMARK_TEST_RECORD_JSON_H

#include "json_path.h"
#include "leader/record.h"

static inline int add_json_report(struct fm_record *record, size_t end, const json_t *json)
{
	struct fm_report report;

	FM_READ(fm_report, &report, json);

	int status = fm_record_add_report(record, end, &report);

	FM_CLEAR(fm_report, &report);
	return status;
}

static inline int add_json_interval(struct fm_record *record, size_t end, const json_t *json)
{
	struct fm_interval_message interval;

	FM_READ(fm_interval_message, &interval, json);

	int status = fm_record_add_interval(record, end, &interval);

	FM_CLEAR(fm_interval_message, &interval);
	return status;
}

static inline json_t *json_row(const struct fm_record *record, const struct fm_error *error)
{
	struct fm_row row;

	fm_record_row(record, error, &row);

	json_t *json = FM_ENCODE(fm_row, &row);

	FM_CLEAR(fm_row, &row);
	return json;
}

#endif
