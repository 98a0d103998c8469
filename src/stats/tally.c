#include "fabmark/tally.h"

#define FIELD(name) #name, offsetof(struct fm_tally, name)

static const struct field {
	const char *name;
	size_t offset;
} fields[] = {
	{FIELD(offered)},    {FIELD(completed)}, {FIELD(failed)},    {FIELD(dropped)},
	{FIELD(unfinished)}, {FIELD(received)},	 {FIELD(lost)},	     {FIELD(duplicates)},
	{FIELD(reordered)},  {FIELD(retries)},	 {FIELD(delivered)}, {FIELD(bytes)},
};

_Static_assert(FM_COUNT(fields) * sizeof(uint64_t) == sizeof(struct fm_tally),
	       "a field is missing");

static uint64_t *place(struct fm_tally *tally, size_t field)
{
	return (void *)((char *)tally + fields[field].offset);
}

static uint64_t value(const struct fm_tally *tally, size_t field)
{
	return *(const uint64_t *)(const void *)((const char *)tally + fields[field].offset);
}

void fm_tally_merge(struct fm_tally *into, const struct fm_tally *from)
{
	for (size_t i = 0; i < FM_COUNT(fields); i++)
		*place(into, i) += value(from, i);
}

void fm_tally_subtract(struct fm_tally *from, const struct fm_tally *earlier)
{
	for (size_t i = 0; i < FM_COUNT(fields); i++)
		*place(from, i) -= value(earlier, i);
}

bool fm_tally_balances(const struct fm_tally *tally)
{
	return tally->offered ==
	       tally->completed + tally->failed + tally->dropped + tally->unfinished;
}

json_t *fm_tally_to_json(const struct fm_tally *tally)
{
	json_t *json = json_object();

	for (size_t i = 0; i < FM_COUNT(fields); i++)
		if (value(tally, i) != 0)
			json_object_set_new(json, fields[i].name,
					    json_integer((json_int_t)value(tally, i)));
	return json;
}

void fm_tally_merge_json(struct fm_tally *into, const json_t *json)
{
	for (size_t i = 0; i < FM_COUNT(fields); i++)
		*place(into, i) +=
			(uint64_t)json_integer_value(json_object_get(json, fields[i].name));
}
