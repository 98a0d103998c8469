/* Structs to JSON and back, and the tables of the result against its fixtures and its manual. */
#include <ctype.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "diff/diff.h"
#include "fabmark/diagnosis.h"
#include "unit.h"

enum colour { NO_COLOUR, RED };
static const char *const colour_names[] = {"", "red", NULL};

struct inner {
	int64_t number;
};

struct sample {
	char *text, *rare;
	double real;
	int64_t count;
	bool flag;
	enum fm_answer answer;
	enum colour colour;
	json_t *raw;
	struct inner nested, flat, *pointer;
	FM_LIST(struct inner) list;
	struct fm_texts names;
};

static const struct fm_field inner_fields[] = {FM_FIELD(inner, number)};
static FM_SCHEMA(inner, inner_fields);

static const struct fm_field sample_fields[] = {
	FM_FIELD(sample, text),
	FM_FIELD(sample, rare, FM_OMIT),
	FM_FIELD(sample, real),
	FM_FIELD(sample, count),
	FM_FIELD(sample, flag),
	FM_FIELD(sample, answer),
	FM_ENUM(sample, colour, colour_names),
	FM_FIELD(sample, raw),
	FM_STRUCT(sample, nested, inner),
	FM_INLINE(sample, flat, inner, FM_OMIT),
	FM_POINTER(sample, pointer, inner),
	FM_STRUCTS(sample, list, inner),
	FM_VALUES(sample, names, FM_OR_NULL),
};
static FM_SCHEMA(sample, sample_fields);

static const char all_absent[] =
	"{'text':null,'real':null,'count':null,'flag':false,'answer':null,'colour':null,'raw':null,"
	"'nested':null,'pointer':null,'list':[],'names':null}";
static const char all_present[] =
	"{'text':'a','rare':'b','real':0.5,'count':9007199254740993,'flag':true,'answer':false,"
	"'colour':'red','raw':{'x':[1]},'nested':{'number':0},'number':2,'pointer':{'number':null},"
	"'list':[{'number':3},{'number':4}],'names':['c']}";

static json_t *parse(const char *text)
{
	char *quoted = fm_format("%s", text);

	for (char *at = quoted; (at = strchr(at, '\''));)
		*at = '"';

	json_t *json = json_loads(quoted, JSON_DECODE_ANY, NULL);

	ck_assert_msg(json, "%s", quoted);
	free(quoted);
	return json;
}

static void decode(struct sample *sample, const char *text)
{
	json_t *json = parse(text);

	FM_DECODE(sample, sample, json);
	json_decref(json);
}

static void expect(const struct sample *sample, const char *text)
{
	json_t *wanted = parse(text);
	json_t *written = FM_ENCODE(sample, sample);

	ck_assert_msg(json_equal(wanted, written), "%s", json_dumps(written, 0));
	json_decref(written);
	json_decref(wanted);
}

START_TEST(a_new_struct_has_nothing_and_a_copy_has_everything)
{
	struct sample sample;
	struct sample copy = {0};

	FM_INIT(sample, &sample);
	ck_assert(!FM_PRESENT(sample, &sample));
	ck_assert_str_eq(sample.text, "");
	expect(&sample, all_absent);
	decode(&sample, all_present);
	FM_COPY(sample, &copy, &sample);
	FM_CLEAR(sample, &sample);
	expect(&sample, all_absent);
	expect(&copy, all_present);
	FM_CLEAR(sample, &copy);
}
END_TEST

START_TEST(a_value_of_the_wrong_type_reads_as_absent)
{
	static const char *const counts[] = {"-1", "1.5", "1e300", "'1'", "true", "[1]"};
	struct sample sample;

	FM_INIT(sample, &sample);
	decode(&sample, all_present);
	decode(&sample, "{'text':1,'rare':[],'real':1e300,'count':{},'flag':1,'answer':'no',"
			"'colour':'blue','raw':null,'nested':[0],'number':'2','pointer':3,"
			"'list':{},'names':'c'}");
	expect(&sample, all_absent);
	for (size_t i = 0; i < FM_COUNT(counts); i++) {
		char *text = fm_format("{'count':%s}", counts[i]);

		decode(&sample, "{'count':8.0}");
		ck_assert_int_eq(sample.count, 8);
		decode(&sample, text);
		ck_assert_int_eq(sample.count, FM_NO_COUNT);
		free(text);
	}
}
END_TEST

START_TEST(decoding_keeps_the_members_that_it_has_no_key_for)
{
	struct sample sample;

	FM_INIT(sample, &sample);
	decode(&sample, all_present);
	decode(&sample, "{'unknown':1}");
	decode(&sample, "[]");
	expect(&sample, all_present);
	FM_CLEAR(sample, &sample);
}
END_TEST

START_TEST(a_list_grows_and_can_be_present_while_empty)
{
	struct sample sample;
	struct sample other = {0};

	FM_INIT(sample, &sample);
	FM_START_LIST(&sample.names);
	ck_assert(FM_PRESENT(sample, &sample));
	for (int64_t i = 0; i < 100; i++)
		FM_APPEND(inner, &sample.list)->number = i;
	FM_COPY(sample, &other, &sample);
	ck_assert_ptr_nonnull(other.names.items);
	FM_EXTEND(inner, &other.list, &sample.list);
	ck_assert_uint_eq(other.list.count, 200);
	FM_FOR(item, other.list)
		ck_assert_int_eq(item->number, (item - other.list.items) % 100);
	FM_CLEAR(sample, &sample);
	FM_CLEAR(sample, &other);
}
END_TEST

/* Fields that were added since a fixture was saved are null, or an empty list. */
static void expect_within(const json_t *saved, const json_t *written, const char *where)
{
	const char *key;
	const json_t *value;
	size_t i;

	ck_assert_msg(written && json_typeof(saved) == json_typeof(written), "%s", where);
	ck_assert_uint_eq(json_array_size(saved), json_array_size(written));
	if (!json_is_object(saved) && !json_is_array(saved))
		ck_assert_msg(json_equal(saved, written), "%s", where);
	json_array_foreach((json_t *)saved, i, value)
		expect_within(value, json_array_get(written, i), where);
	json_object_foreach((json_t *)saved, key, value)
		expect_within(value, json_object_get(written, key), key);
	json_object_foreach((json_t *)written, key, value)
		if (!json_object_get(saved, key) && !json_is_null(value))
			ck_assert_msg(json_is_array(value) && !json_array_size(value), "%s", key);
}

static void expect_structs_hold(const char *path)
{
	json_t *saved = json_load_file(path, 0, NULL);
	struct fm_result result;

	ck_assert_msg(saved, "%s", path);
	FM_INIT(fm_result, &result);
	FM_DECODE(fm_result, &result, saved);

	json_t *written = FM_ENCODE(fm_result, &result);

	expect_within(saved, written, path);
	FM_CLEAR(fm_result, &result);
	json_decref(written);
	json_decref(saved);
}

START_TEST(the_structs_hold_all_of_a_saved_result)
{
	const char *source = getenv("FABMARK_SOURCE");
	char *pattern = fm_format("%s/test/fixtures/*/*.json", source ? source : ".");
	glob_t found;

	ck_assert_int_eq(glob(pattern, 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		expect_structs_hold(found.gl_pathv[i]);
	globfree(&found);
	free(pattern);
}
END_TEST

/* The manual's words, each between spaces. The caller frees them. */
static char *words_of_manual(void)
{
	const char *source = getenv("FABMARK_SOURCE");
	char *path = fm_format("%s/man/fabmark-result.5", source ? source : ".");
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t room = 0;

	ck_assert_msg(file && getdelim(&text, &room, '\0', file) > 0, "%s", path);
	for (char *at = text; *at; at++)
		if (strncmp(at, "\\f", 2) == 0)
			memset(at, ' ', strnlen(at, strlen("\\fB")));
		else if (!isalnum((unsigned char)*at) && *at != '_')
			*at = ' ';
	fclose(file);
	free(path);
	return text;
}

static void expect_documented(const struct fm_schema *schema, const char *manual)
{
	for (size_t i = 0; i < schema->field_count; i++) {
		const struct fm_field *field = &schema->fields[i];

		/* A worker sends these, but the leader keeps only its own interface's in a row. */
		if (schema == &fm_host_resources_schema &&
		    field->offset == offsetof(struct fm_host_resources, mtus))
			continue;

		char *word = fm_format(" %s ", field->key ? field->key : "");

		ck_assert_msg(!field->key || strstr(manual, word), "fabmark-result(5) lacks%s",
			      word);
		if (field->schema)
			expect_documented(field->schema, manual);
		free(word);
	}
}

START_TEST(the_manual_names_every_key)
{
	char *manual = words_of_manual();

	expect_documented(&fm_result_schema, manual);
	expect_documented(&fm_diff_schema, manual);
	free(manual);
}
END_TEST

FM_SUITE(schema)
{
	tcase_add_test(tests, a_new_struct_has_nothing_and_a_copy_has_everything);
	tcase_add_test(tests, a_value_of_the_wrong_type_reads_as_absent);
	tcase_add_test(tests, decoding_keeps_the_members_that_it_has_no_key_for);
	tcase_add_test(tests, a_list_grows_and_can_be_present_while_empty);
	tcase_add_test(tests, the_manual_names_every_key);
	tcase_add_test(tests, the_structs_hold_all_of_a_saved_result);
}
