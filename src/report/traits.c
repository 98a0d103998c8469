#include "report/traits.h"

#include <ctype.h>
#include <string.h>

enum { MAX_TRAITS = 24, MAX_LISTED = 3 };

/* These values explain themselves. Any other follows its header. */
static const char *const self_evident[] = {
	"name", "provider", "op", "size", "pair", "result", "collective", "algorithm", NULL,
};

/* Those of one row, without the ones that do not apply. */
struct own_traits {
	struct fm_texts headers, values;
};

static void set(struct own_traits *own, const char *header, const char *text)
{
	if (!*text || fm_texts_have(&own->headers, header))
		return;
	fm_texts_add(&own->headers, header);
	fm_texts_add(&own->values, text);
}

static const char *value_of(const struct own_traits *own, const char *header)
{
	for (size_t i = 0; i < own->headers.count; i++)
		if (strcmp(own->headers.items[i], header) == 0)
			return own->values.items[i];
	return "";
}

static void free_own(struct own_traits *own)
{
	fm_texts_free(&own->headers);
	fm_texts_free(&own->values);
}

static void set_swept(struct own_traits *own, const char *key, const json_t *value)
{
	size_t length = strlen(key);
	size_t stem = length - FM_MIN(length, strlen("_ns"));
	const json_t *ops = json_object_get(value, "ops_per_second");
	const json_t *bits = json_object_get(value, "bits_per_second");
	const json_t *share = json_object_get(value, FM_KEY(fm_row, link_share));

	if (strcmp(key + stem, "_ns") == 0 && json_is_number(value))
		set(own, fm_phrase("%.*s", (int)stem, key).text,
		    fm_show(FM_UNIT_NS, json_number_value(value)).text);
	else if (json_is_number(ops))
		set(own, key, fm_show(FM_UNIT_RATE, json_number_value(ops)).text);
	else if (json_is_number(share))
		set(own, key, fm_phrase("%g%%", 100 * json_number_value(share)).text);
	else if (json_is_number(bits))
		set(own, key, fm_show(FM_UNIT_BIT_RATE, json_number_value(bits)).text);
	else
		set(own, key, json_is_null(value) ? "off" : fm_phrase_of(value).text);
}

/* A sweep may have files that differ only in their folders. */
static const char *distribution_of(const struct fm_row *row)
{
	const char *file = row->size_distribution.file;

	return json_object_size(row->sweep) > 0 ? file : basename(file);
}

static struct own_traits traits_of(const struct fm_row *row)
{
	struct own_traits own = {0};
	bool is_table = fm_row_has_pattern(row, FM_PATTERN_SST);
	const char *key;
	const json_t *value;

	set(&own, "result", row->file ? row->file : "");
	if (strcmp(row->workload, row->name) != 0)
		set(&own, "name", row->name);
	set(&own, "provider", fm_stack_of(row).text);
	if (*row->pair.from_host)
		set(&own, "pair",
		    fm_phrase("%s -> %s", row->pair.from_host, row->pair.to_host).text);
	set(&own, "rail", row->pair.rail);
	set(&own, "workload", row->workload);
	if (*row->collective.algorithm) {
		set(&own, "collective", row->collective.name);
		set(&own, "algorithm", row->collective.algorithm);
	}
	if (!is_table)
		set(&own, "op", row->parts.count > 1 && !*row->op ? "mix" : row->op);
	if (!is_table || fm_row_has_workload(row, FM_WORKLOAD_MULTICAST))
		set(&own, "size", fm_show_bytes(row->size).text);
	set(&own, "size-distribution", distribution_of(row));
	set(&own, "reply-size", fm_show_bytes(row->reply_size).text);
	set(&own, "memory", row->memory);
	set(&own, "transfer", row->transfer);
	json_object_foreach(row->sweep, key, value) {
		bool in_stack = strcmp(key, "endpoint") == 0 &&
				strcmp(row->endpoint, fm_phrase_of(value).text) == 0;

		if (!in_stack && own.headers.count < MAX_TRAITS)
			set_swept(&own, key, value);
	}
	return own;
}

struct fm_traits fm_traits_survey(const struct fm_selection *rows)
{
	struct fm_traits traits = {.row_count = rows->count};

	FM_ROWS(row, *rows) {
		struct own_traits own = traits_of(row);

		for (size_t i = 0; i < own.headers.count; i++) {
			const char *header = own.headers.items[i];

			if (traits.headers.count < MAX_TRAITS ||
			    fm_groups_find(&traits.headers, header))
				fm_groups_add(&fm_groups_at(&traits.headers, header)->inner,
					      own.values.items[i], row);
		}
		free_own(&own);
	}
	return traits;
}

void fm_traits_free(struct fm_traits *traits)
{
	fm_groups_free(&traits->headers);
}

bool fm_traits_vary(const struct fm_traits *traits, const char *header)
{
	const struct fm_group *trait = fm_groups_find(&traits->headers, header);

	return trait && trait->inner.items->members.count < traits->row_count;
}

static void say(struct fm_phrase *phrase, const char *header, const char *value)
{
	bool bare = !*value || fm_name_index(self_evident, header) >= 0;

	fm_phrase_add(phrase, ", ", bare ? value : fm_phrase("%s %s", header, value).text);
}

struct fm_phrase fm_traits_common(const struct fm_traits *traits)
{
	struct fm_phrase common = {""};

	FM_FOR(trait, traits->headers)
		if (!fm_traits_vary(traits, trait->key) && strcmp(trait->key, "name") != 0)
			say(&common, trait->key, trait->inner.items->key);
	return common;
}

/* With NULL traits, it takes those that do not vary too. */
static struct fm_phrase label_of(const struct fm_traits *traits, const struct fm_row *row,
				 const char *except)
{
	struct fm_phrase label = {""};
	struct own_traits own = traits_of(row);

	for (size_t i = 0; i < own.headers.count; i++) {
		const char *header = own.headers.items[i];

		if ((!traits || fm_traits_vary(traits, header)) &&
		    !(except && strcmp(header, except) == 0))
			say(&label, header, own.values.items[i]);
	}
	free_own(&own);
	return label;
}

struct fm_phrase fm_traits_label(const struct fm_traits *traits, const struct fm_row *row,
				 const char *except)
{
	return label_of(traits, row, except);
}

struct fm_phrase fm_row_title(const struct fm_row *row)
{
	/* These names are the commands' own, and add nothing. */
	bool is_commands = strcmp(row->name, "latency") == 0 ||
			   strcmp(row->name, "bandwidth") == 0 || strcmp(row->name, "sst") == 0 ||
			   strcmp(row->name, "collective") == 0;
	struct fm_phrase title = label_of(NULL, row, is_commands ? "name" : NULL);

	return title.text[0] ? title : fm_phrase("%s", row->key);
}

char *fm_row_describe(const struct fm_row *row)
{
	struct fm_phrase title = label_of(NULL, row, "name");

	return fm_format("%s (%s)", *row->name ? row->name : "a case",
			 title.text[0] ? title.text : row->key);
}

struct fm_phrase fm_traits_subject(const struct fm_traits *traits, const struct fm_row *row)
{
	struct fm_phrase label = fm_traits_label(traits, row, NULL);

	return label.text[0] ? label : fm_row_title(row);
}

/* Many numbers make a range. Many names make nothing. */
static struct fm_phrase list_values(const struct fm_groups *values)
{
	bool numeric = isdigit((unsigned char)*values->items->key);
	struct fm_phrase list = {""};

	for (size_t i = 0; i < values->count; i++) {
		bool last = i + 1 == values->count;

		if (values->count <= MAX_LISTED)
			fm_phrase_add(&list, last ? " and " : ", ", values->items[i].key);
		else if (numeric && (i == 0 || last))
			fm_phrase_add(&list, " to ", values->items[i].key);
	}
	return list;
}

/* How many of the surveyed rows have one of this trait's values. */
static size_t count_with(const struct fm_traits *traits, const struct fm_group *trait)
{
	const struct fm_group *surveyed = fm_groups_find(&traits->headers, trait->key);
	size_t count = 0;

	FM_FOR(value, trait->inner) {
		const struct fm_group *alike =
			surveyed ? fm_groups_find(&surveyed->inner, value->key) : NULL;

		count += alike ? alike->members.count : 0;
	}
	return count;
}

struct fm_phrase fm_traits_label_group(const struct fm_traits *traits,
				       const struct fm_selection *rows)
{
	struct fm_traits group = fm_traits_survey(rows);
	struct fm_phrase label = {""};

	FM_FOR(trait, group.headers) {
		size_t count = count_with(traits, trait);
		bool in_all = count_with(&group, trait) == group.row_count;
		/* A size alone says too little about which cases a remark concerns. */
		bool suffices = count == group.row_count && strcmp(trait->key, "size") != 0;

		if (count == traits->row_count || !in_all)
			continue;
		if (suffices)
			label.text[0] = '\0';
		say(&label, trait->key, list_values(&trait->inner).text);
		if (suffices)
			break;
	}
	fm_traits_free(&group);
	return label;
}

void fm_traits_cells(const struct fm_traits *traits, const struct fm_row *row,
		     struct fm_table *table)
{
	struct own_traits own = row ? traits_of(row) : (struct own_traits){0};

	FM_FOR(trait, traits->headers) {
		const char *header = trait->key;
		bool numeric = strcmp(header, "size") == 0 || strcmp(header, "depth") == 0 ||
			       strcmp(header, "reply-size") == 0;

		if (fm_traits_vary(traits, header))
			fm_table_cell(table, header, numeric ? FM_COLUMN_KEY_NUMBER : FM_COLUMN_KEY,
				      value_of(&own, header));
	}
	free_own(&own);
}

struct fm_row fm_row_of_work(const struct fm_work *work)
{
	struct fm_row row;

	FM_INIT(fm_row, &row);
	row.provider = work->provider;
	row.endpoint = work->endpoint;
	row.op = work->op;
	row.size = work->size;
	row.reply_size = work->reply_size;
	row.size_distribution.file = work->size_distribution;
	return row;
}

struct fm_phrase fm_work_title(const struct fm_work *work)
{
	const struct fm_row row = fm_row_of_work(work);

	return fm_row_title(&row);
}
