#include "report/conditions.h"

#include <string.h>

#include "report/devices.h"

static const struct condition {
	struct fm_field field;
	const char *before, *after;
	enum { ANY, TABLE, TRAFFIC, STREAM } scope;
	const char *special, *instead; /* A value that has its own words. */
} conditions[] = {
	{FM_FIELD(fm_row, device), "device ", "", ANY, "", ""},
	{FM_FIELD(fm_row, details.members), "", " members", TABLE, "", ""},
	{FM_FIELD(fm_row, details.put_bytes), "puts of ", " B", TABLE, "0", ""},
	{FM_FIELD(fm_row, details.predicates), "", " predicates", TABLE, "1", "1 predicate"},
	{FM_FIELD(fm_row, details.slots), "", " slots", TABLE, "", ""},
	{FM_FIELD(fm_row, details.senders), "", " senders", TABLE, "one", "one sender"},
	{FM_FIELD(fm_row, details.transport), "carried by ", "", TABLE, "", ""},
	{FM_FIELD(fm_row, collective.ranks), "", " ranks", TRAFFIC, "", ""},
	{FM_FIELD(fm_row, pattern), "", "", TRAFFIC, "flows", "stream"},
	{FM_FIELD(fm_row, fan_out), "", " servers per call", STREAM, "1", ""},
	{FM_FIELD(fm_row, depth), "depth ", "", STREAM, "", ""},
	{FM_FIELD(fm_row, window), "", " window", STREAM, "", ""},
	{FM_FIELD(fm_row, applied.completion), "", " completion", TRAFFIC, "auto",
	 "default completion"},
};

/* "" if the sweep says it already. */
static struct fm_phrase value_of(const struct fm_row *row, const struct fm_field *field)
{
	const json_t *swept = json_object_get(row->sweep, fm_field_name(field));
	struct fm_phrase value = {""};

	/* The ends may differ, and need not be on the device that a sweep asked for. */
	if (field->offset == offsetof(struct fm_row, device)) {
		value = fm_row_devices(row);
		if (strcmp(fm_phrase_of(swept).text, value.text) == 0)
			value.text[0] = '\0';
	} else if (!swept || json_is_null(swept)) {
		json_t *json = fm_field_encode(field, row);

		value = fm_phrase_of(json);
		json_decref(json);
	}
	return value;
}

static struct fm_phrase condition_of(const struct fm_row *row, const struct condition *condition)
{
	bool table = fm_row_has_pattern(row, FM_PATTERN_SST);
	const bool applies[] = {
		[ANY] = true,
		[TABLE] = table,
		[TRAFFIC] = !table,
		[STREAM] = !table && !fm_row_has_pattern(row, FM_PATTERN_PINGPONG),
	};
	struct fm_phrase value = value_of(row, &condition->field);

	if (!value.text[0] || !applies[condition->scope] ||
	    strcmp(value.text, fm_pattern_names[FM_PATTERN_COLLECTIVE]) == 0)
		return fm_phrase("%s", "");
	if (condition->field.offset == offsetof(struct fm_row, device) &&
	    fm_row_running_rails(row) > 1)
		return value;
	if (strcmp(value.text, condition->special) == 0)
		return fm_phrase("%s", condition->instead);
	return fm_phrase("%s%s%s", condition->before, value.text, condition->after);
}

static bool has_run(const struct fm_row *row)
{
	return !isnan(row->figures.seconds) || FM_PRESENT(fm_latency, &row->figures.latency);
}

struct fm_phrase fm_row_conditions(const struct fm_row *row, unsigned which)
{
	struct fm_phrase all = {""};

	for (size_t i = 0; has_run(row) && i < FM_COUNT(conditions); i++)
		if (which & 1U << i)
			fm_phrase_add(&all, ", ", condition_of(row, &conditions[i]).text);
	return all;
}

/* Among the rows that ran. */
static unsigned find_varying(const struct fm_selection *rows)
{
	const struct fm_row *first = NULL;
	unsigned varying = 0;

	FM_ROWS(row, *rows) {
		if (!has_run(row))
			continue;
		first = first ? first : row;
		for (size_t i = 0; i < FM_COUNT(conditions); i++)
			if (strcmp(condition_of(row, &conditions[i]).text,
				   condition_of(first, &conditions[i]).text) != 0)
				varying |= 1U << i;
	}
	return varying;
}

void fm_write_conditions(struct fm_page *page, const struct fm_selection *rows)
{
	struct fm_traits identity = fm_traits_survey(rows);
	struct fm_groups groups = {0};
	struct fm_phrase common = fm_traits_common(&identity);
	unsigned varying = find_varying(rows);
	struct fm_phrase shared = {""};

	FM_ROWS(row, *rows) {
		struct fm_phrase own = fm_row_conditions(row, varying);

		if (!shared.text[0])
			shared = fm_row_conditions(row, ~varying);
		if (own.text[0])
			fm_groups_add(&groups, own.text, row);
	}
	fm_phrase_add(&common, ", ", shared.text);
	fm_page_text(page, "%s", common.text);
	FM_FOR(group, groups) {
		struct fm_phrase label = fm_traits_label_group(&identity, &group->members);

		fm_phrase_add(&label, ": ", group->key);
		fm_page_item(page, "%s", label.text);
	}
	fm_groups_free(&groups);
	fm_traits_free(&identity);
}
