#include "report/traits.h"

#include <ctype.h>
#include <string.h>

#include "fabmark/offer.h"
#include "report/devices.h"

enum { MAX_SWEPT_KEYS = 24, MAX_LISTED = 3 };

/* These values explain themselves. Any other follows its header. */
static const char *const self_evident[] = {
	"name", "provider", "op", "size", "pair", "result", NULL,
};

static void set(json_t *traits, const char *header, const char *text)
{
	if (*text && !json_object_get(traits, header))
		json_object_set_new_nocheck(traits, header, json_string_nocheck(text));
}

struct fm_phrase fm_stack_of(const json_t *row)
{
	struct fm_phrase stack;

	fm_stack_name(fm_text_at(row, "provider"), stack.text, sizeof(stack.text));
	if (stack.text[0] && !fm_text_is(row, "endpoint", "auto"))
		fm_phrase_add(&stack, "/", fm_text_at(row, "endpoint"));
	return stack;
}

static void set_swept(json_t *traits, const char *key, const json_t *value)
{
	size_t length = strlen(key);
	size_t stem = length - FM_MIN(length, strlen("_ns"));

	if (strcmp(key + stem, "_ns") == 0 && json_is_number(value))
		set(traits, fm_phrase("%.*s", (int)stem, key).text,
		    fm_show(FM_UNIT_NS, json_number_value(value)).text);
	else if (fm_at(value, "ops_per_second"))
		set(traits, key, fm_show_at(FM_UNIT_RATE, value, "ops_per_second").text);
	else if (fm_at(value, "bits_per_second"))
		set(traits, key, fm_show_at(FM_UNIT_BIT_RATE, value, "bits_per_second").text);
	else
		set(traits, key, json_is_null(value) ? "off" : fm_phrase_of(value).text);
}

/* Texts by header, without those that do not apply. */
static json_t *traits_of(const json_t *row)
{
	json_t *traits = json_object();
	const json_t *sweep = fm_at(row, "sweep");
	const char *key;
	const json_t *value;

	set(traits, "result", fm_text_at(row, "file"));
	if (!fm_text_is(row, "workload", fm_text_at(row, "name")))
		set(traits, "name", fm_text_at(row, "name"));
	set(traits, "provider", fm_stack_of(row).text);
	if (fm_at(row, "from_host"))
		set(traits, "pair",
		    fm_phrase("%s -> %s", fm_text_at(row, "from_host"), fm_text_at(row, "to_host"))
			    .text);
	set(traits, "rail", fm_text_at(row, "rail"));
	set(traits, "workload", fm_text_at(row, "workload"));
	if (!fm_text_is(row, "pattern", "sst"))
		set(traits, "op", fm_count_at(row, "parts") > 1 ? "mix" : fm_text_at(row, "op"));
	if (!fm_text_is(row, "pattern", "sst") || fm_text_is(row, "workload", "multicast"))
		set(traits, "size", fm_show_at(FM_UNIT_SIZE, row, "size").text);
	json_object_foreach((json_t *)sweep, key, value) {
		bool in_stack =
			strcmp(key, "endpoint") == 0 && fm_text_is(row, key, fm_text_at(value, ""));

		if (!in_stack && json_object_size(traits) < MAX_SWEPT_KEYS)
			set_swept(traits, key, value);
	}
	return traits;
}

static const struct condition {
	const char *path, *before, *after;
	enum { ANY, TABLE, TRAFFIC, STREAM } scope;
	const char *special, *instead; /* A value that has its own words. */
} conditions[] = {
	{"device", "device ", "", ANY, "", ""},
	{"details.members", "", " members", TABLE, "", ""},
	{"details.put_bytes", "puts of ", " B", TABLE, "0", ""},
	{"details.predicates", "", " predicates", TABLE, "1", "1 predicate"},
	{"details.slots", "", " slots", TABLE, "", ""},
	{"details.senders", "", " send", TABLE, "one", "one sender"},
	{"details.transport", "carried by ", "", TABLE, "", ""},
	{"pattern", "", "", TRAFFIC, "flows", "stream"},
	{"depth", "depth ", "", STREAM, "", ""},
	{"window", "", " window", STREAM, "", ""},
	{"applied.completion", "", " completion", TRAFFIC, "auto", "default completion"},
};

static struct fm_phrase condition_of(const json_t *row, const struct condition *condition)
{
	bool table = fm_text_is(row, "pattern", "sst");
	const bool applies[] = {
		[ANY] = true,
		[TABLE] = table,
		[TRAFFIC] = !table,
		[STREAM] = !table && !fm_text_is(row, "pattern", "pingpong"),
	};
	struct fm_phrase value = fm_phrase_of(fm_at(row, condition->path));
	const char *dot = strchr(condition->path, '.');
	bool swept = fm_at(fm_at(row, "sweep"), dot ? dot + 1 : condition->path);

	/* The ends may differ, and need not be on the device that a sweep asked for. */
	if (strcmp(condition->path, "device") == 0) {
		value = fm_row_devices(row);
		swept = fm_text_is(row, "sweep.device", value.text);
	}
	if (!value.text[0] || !applies[condition->scope] || swept)
		return fm_phrase("%s", "");
	if (strcmp(value.text, condition->special) == 0)
		return fm_phrase("%s", condition->instead);
	return fm_phrase("%s%s%s", condition->before, value.text, condition->after);
}

static bool has_run(const json_t *row)
{
	return fm_at(row, "seconds") || fm_at(row, "latency");
}

struct fm_phrase fm_row_conditions(const json_t *row, unsigned which)
{
	struct fm_phrase all = {""};

	for (size_t i = 0; has_run(row) && i < FM_COUNT(conditions); i++)
		if (which & 1U << i)
			fm_phrase_add(&all, ", ", condition_of(row, &conditions[i]).text);
	return all;
}

unsigned fm_conditions_varying(const json_t *rows)
{
	const json_t *first = NULL;
	unsigned varying = 0;

	FM_EACH(row, rows) {
		first = has_run(first) ? first : row;
		for (size_t i = 0; has_run(row) && i < FM_COUNT(conditions); i++)
			if (strcmp(condition_of(row, &conditions[i]).text,
				   condition_of(first, &conditions[i]).text) != 0)
				varying |= 1U << i;
	}
	return varying;
}

struct fm_traits fm_traits_survey(const json_t *rows)
{
	struct fm_traits traits = {json_object(), json_array_size(rows)};

	FM_EACH(row, rows) {
		json_t *own = traits_of(row);
		const char *header;
		const json_t *value;

		json_object_foreach(own, header, value) {
			if (!json_object_get(traits.values, header) &&
			    json_object_size(traits.values) < MAX_SWEPT_KEYS)
				json_object_set_new_nocheck(traits.values, header, json_object());

			json_t *counts = json_object_get(traits.values, header);
			const char *text = json_string_value(value);

			json_object_set_new_nocheck(
				counts, text,
				json_integer(json_integer_value(json_object_get(counts, text)) +
					     1));
		}
		json_decref(own);
	}
	return traits;
}

void fm_traits_free(struct fm_traits *traits)
{
	json_decref(traits->values);
}

bool fm_traits_vary(const struct fm_traits *traits, const char *header)
{
	json_t *counts = json_object_get(traits->values, header);
	json_int_t first = json_integer_value(json_object_iter_value(json_object_iter(counts)));

	return counts && (size_t)first < traits->row_count;
}

static void say(struct fm_phrase *phrase, const char *header, const char *value)
{
	bool bare = !*value || fm_name_index(self_evident, header) >= 0;

	fm_phrase_add(phrase, ", ", bare ? value : fm_phrase("%s %s", header, value).text);
}

struct fm_phrase fm_traits_common(const struct fm_traits *traits)
{
	struct fm_phrase common = {""};
	const char *header;
	json_t *values;

	json_object_foreach(traits->values, header, values)
		if (!fm_traits_vary(traits, header) && strcmp(header, "name") != 0)
			say(&common, header, json_object_iter_key(json_object_iter(values)));
	return common;
}

struct fm_phrase fm_traits_label(const struct fm_traits *traits, const json_t *row,
				 const char *except)
{
	struct fm_phrase label = {""};
	json_t *own = traits_of(row);
	const char *header;
	const json_t *value;

	json_object_foreach(own, header, value)
		if (fm_traits_vary(traits, header) && !(except && strcmp(header, except) == 0))
			say(&label, header, json_string_value(value));
	json_decref(own);
	return label;
}

struct fm_phrase fm_row_title(const json_t *row)
{
	struct fm_phrase title = {""};
	json_t *own = traits_of(row);
	const char *header;
	const json_t *value;

	/* These names are the commands' own, and add nothing. */
	if (fm_text_is(row, "name", "latency") || fm_text_is(row, "name", "bandwidth") ||
	    fm_text_is(row, "name", "sst"))
		json_object_del(own, "name");
	json_object_foreach(own, header, value)
		say(&title, header, json_string_value(value));
	json_decref(own);
	return title.text[0] ? title : fm_phrase("%s", fm_text_at(row, "case"));
}

struct fm_phrase fm_traits_subject(const struct fm_traits *traits, const json_t *row)
{
	struct fm_phrase label = fm_traits_label(traits, row, NULL);

	return label.text[0] ? label : fm_row_title(row);
}

/* Many numbers make a range; many names make nothing. */
static struct fm_phrase list_values(const json_t *values)
{
	json_t *keys = fm_keys(values);
	size_t count = json_array_size(keys);
	bool numeric = isdigit((unsigned char)*fm_text_at(keys, "0"));
	struct fm_phrase list = {""};

	FM_EACH(key, keys) {
		bool last = key_index + 1 == count;

		if (count <= MAX_LISTED)
			fm_phrase_add(&list, last ? " and " : ", ", json_string_value(key));
		else if (numeric && (key_index == 0 || last))
			fm_phrase_add(&list, " to ", json_string_value(key));
	}
	json_decref(keys);
	return list;
}

/* How many of all rows have one of these values. */
static size_t count_with(const struct fm_traits *traits, const char *header, json_t *values)
{
	size_t count = 0;
	const char *text;
	const json_t *unused;

	json_object_foreach(values, text, unused)
		count += (size_t)json_integer_value(
			json_object_get(json_object_get(traits->values, header), text));
	return count;
}

struct fm_phrase fm_traits_label_group(const struct fm_traits *traits, const json_t *rows)
{
	struct fm_traits group = fm_traits_survey(rows);
	struct fm_phrase label = {""};
	const char *header;
	json_t *values;

	json_object_foreach(group.values, header, values) {
		size_t count = count_with(traits, header, values);
		bool in_all = count_with(&group, header, values) == group.row_count;
		/* A size alone says too little about whom a remark concerns. */
		bool suffices = count == group.row_count && strcmp(header, "size") != 0;

		if (count == traits->row_count || !in_all)
			continue;
		if (suffices)
			label.text[0] = '\0';
		say(&label, header, list_values(values).text);
		if (suffices)
			break;
	}
	fm_traits_free(&group);
	return label;
}

void fm_traits_cells(const struct fm_traits *traits, const json_t *row, struct fm_table *table)
{
	json_t *own = row ? traits_of(row) : NULL;
	const char *header;
	const json_t *values;

	json_object_foreach(traits->values, header, values) {
		bool numeric = strcmp(header, "size") == 0 || strcmp(header, "depth") == 0;

		if (fm_traits_vary(traits, header))
			fm_table_cell(table, header, numeric ? FM_COLUMN_KEY_NUMBER : FM_COLUMN_KEY,
				      fm_text_at(json_object_get(own, header), ""));
	}
	json_decref(own);
}
