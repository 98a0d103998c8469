/* Questions that readers ask of a row. */
#include "fabmark/row.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "fabmark/sections.h"

bool fm_row_has_pattern(const struct fm_row *row, enum fm_pattern pattern)
{
	return strcmp(row->pattern, fm_pattern_names[pattern]) == 0;
}

bool fm_row_has_workload(const struct fm_row *row, enum fm_workload workload)
{
	return strcmp(row->workload, fm_workload_names[workload]) == 0;
}

bool fm_latency_has_kind(const struct fm_latency *latency, enum fm_latency_kind kind)
{
	return strcmp(latency->kind, fm_latency_kind_names[kind]) == 0;
}

size_t fm_row_running_rails(const struct fm_row *row)
{
	size_t count = 0;

	FM_FOR(rail, row->rails)
		count += !*rail->reason;
	return count;
}

const struct fm_row_end *fm_row_end_of(const struct fm_row *row, int64_t agent)
{
	if (agent < 0)
		return NULL;
	/* Where all agents take part, as in the largest rows, each is at its own number. */
	if ((size_t)agent < row->ends.count && row->ends.items[agent].agent == agent)
		return &row->ends.items[agent];
	FM_FOR(end, row->ends)
		if (end->agent == agent)
			return end;
	return NULL;
}

enum fm_path_status fm_row_path_status(const struct fm_row *row)
{
	static const enum fm_path_status worst_first[] = {FM_PATH_REROUTED, FM_PATH_UNPROVED,
							  FM_PATH_PROVED, FM_PATH_LOCAL};

	for (size_t i = 0; i < FM_COUNT(worst_first); i++)
		FM_FOR(end, row->ends)
			if (end->path.status == worst_first[i])
				return worst_first[i];
	return FM_PATH_UNCHECKED;
}

bool fm_row_notices_have(const struct fm_row_notices *notices, const char *code)
{
	FM_FOR(notice, *notices)
		if (strcmp(notice->code, code) == 0)
			return true;
	return false;
}

void fm_row_notices_add(struct fm_row_notices *notices, const char *code, const char *format, ...)
{
	struct fm_error words;
	va_list arguments;

	if (fm_row_notices_have(notices, code))
		return;
	va_start(arguments, format);
	vsnprintf(words.text, sizeof(words.text), format, arguments);
	va_end(arguments);

	struct fm_row_notice *notice = FM_APPEND(fm_row_notice, notices);

	fm_set_text(&notice->code, code);
	fm_set_text(&notice->text, words.text);
}

void fm_work_set(struct fm_work *work, const struct fm_row *row)
{
	fm_set_text(&work->provider, row->provider);
	fm_set_text(&work->endpoint, row->endpoint);
	fm_set_text(&work->op, row->op);
	work->size = row->size;
	work->reply_size = row->reply_size;
	fm_set_text(&work->size_distribution, row->size_distribution.file);
}
