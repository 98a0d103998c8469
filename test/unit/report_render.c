#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "diff/diff.h"
#include "report/axis.h"
#include "report/html.h"
#include "report/trend.h"
#include "unit.h"

enum { DAMAGED_COPIES = 12 };

static char *render(fm_render_fn *renderer, const void *document)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	renderer(out, document);
	fclose(out);
	return text;
}

START_TEST(controls_and_broken_characters_become_visible)
{
	static const char *const known[][2] = {
		{"n\xc5\x93ud \xe8\x8a\x82", "n\xc5\x93ud \xe8\x8a\x82"},
		{"\x1b[2J\r\n\x7f", "\\x1b[2J\\x0d\\x0a\\x7f"},
		{"\xc2\x9b", "\\xc2\\x9b"},
		{"\x9b\xff", "\\x9b\\xff"},
		{"\xc0\xaf", "\\xc0\\xaf"},
		{"\xed\xa0\x80", "\\xed\\xa0\\x80"},
		{"\xe2\x80\x8f", "\\xe2\\x80\\x8f"},
		{"cut \xe2\x82", "cut \\xe2\\x82"},
	};

	for (size_t i = 0; i < FM_COUNT(known); i++) {
		char *plain = fm_plain(known[i][0]);

		ck_assert_str_eq(plain, known[i][1]);
		free(plain);
	}
	ck_assert_uint_eq(fm_text_width(known[0][0]), 7);
}
END_TEST

static struct fm_phrase ticks(struct fm_axis axis, double low, double high)
{
	struct fm_phrase all = {""};

	fm_axis_include(&axis, low);
	fm_axis_include(&axis, high);
	fm_axis_settle(&axis);
	ck_assert(fm_axis_place(&axis, low) >= 0 && fm_axis_place(&axis, high) <= 1);
	for (size_t i = 0; i < axis.tick_count; i++)
		fm_phrase_add(&all, "|", fm_axis_label(&axis, axis.ticks[i]).text);
	return all;
}

START_TEST(axes_have_round_ticks_with_units)
{
	const struct fm_axis calendar = {.unit = FM_UNIT_DATE, .scale = FM_SCALE_CALENDAR};
	const double march = 1772323200; /* Its first second in 2026. */
	const struct {
		struct fm_phrase got;
		const char *expected;
	} known[] = {
		{ticks((struct fm_axis){.unit = FM_UNIT_BANDWIDTH}, 1e6, 1.7e9),
		 "0|500 MB/s|1 GB/s|1.5 GB/s|2 GB/s"},
		{ticks((struct fm_axis){.unit = FM_UNIT_NS, .scale = FM_SCALE_LOG}, 700, 6e3),
		 "500 ns|1 us|2 us|5 us|10 us"},
		{ticks((struct fm_axis){.unit = FM_UNIT_SIZE, .scale = FM_SCALE_DOUBLING}, 256,
		       1472),
		 "256 B|512 B|1 KiB|2 KiB"},
		{ticks((struct fm_axis){.scale = FM_SCALE_NINES}, 1, 800), "p0|p90|p99|p99.9"},
		{ticks((struct fm_axis){.unit = FM_UNIT_BANDWIDTH_BITS}, 1e6, 12e9),
		 "0|20 Gb/s|40 Gb/s|60 Gb/s|80 Gb/s|100 Gb/s"},
		{ticks(calendar, march, march), "23:59:59|Mar 01|00:00:01"},
		{ticks(calendar, march, march + 29 * 86400), "Mar 02|Mar 09|Mar 16|Mar 23|Mar 30"},
		{ticks(calendar, march, march + 300 * 86400),
		 "Mar 2026|May 2026|Jul 2026|Sep 2026|Nov 2026|Jan 2027"},
	};

	for (size_t i = 0; i < FM_COUNT(known); i++)
		ck_assert_str_eq(known[i].got.text, known[i].expected);
}
END_TEST

START_TEST(precision_is_half_the_interval_of_the_headline)
{
	struct fm_row row;

	FM_INIT(fm_row, &row);
	for (int rate = 96; rate <= 106; rate += 2) {
		ck_assert(isinf(fm_row_reached_precision(&row)));
		FM_APPEND(fm_row_repeat, &row.repeats)->figures.ops_per_second = rate;
	}
	ck_assert_double_eq_tol(fm_row_reached_precision(&row), 5.0 / 101, 1e-12);
	fm_row_set_confidence(&row);
	ck_assert_double_eq(row.confidence.ops_per_second.median, 101);
	ck_assert_double_eq(row.confidence.ops_per_second.high, 106);
	ck_assert(!FM_PRESENT(fm_row_estimate, &row.confidence.p50_ns));
	FM_CLEAR(fm_row, &row);
}
END_TEST

static json_t *odd_value(unsigned short *state)
{
	static const char *const odd[] = {
		"null",
		"true",
		"0",
		"-1",
		"1e300",
		"1e-300",
		"4e18",
		"0.5",
		"[]",
		"{}",
		"[null]",
		"[[1]]",
		"\"\"",
		"\"<script>\\u001b[31m\\u009b\\n\"",
		"\"=\\u8282\\u70b9,\\\"\"",
	};
	size_t choice = (size_t)nrand48(state) % (FM_COUNT(odd) + 1);

	if (choice == FM_COUNT(odd))
		return json_sprintf("%0700d", 1);
	return json_loads(odd[choice], JSON_DECODE_ANY, NULL);
}

/* Replaces about one value in `rarity`. */
static void damage(json_t *json, unsigned short *state, long rarity)
{
	const char *key;
	size_t index;
	json_t *value;

	json_object_foreach(json, key, value)
		if (nrand48(state) % rarity == 0)
			json_object_set_new(json, key, odd_value(state));
		else
			damage(value, state, rarity);
	json_array_foreach(json, index, value)
		if (nrand48(state) % rarity == 0)
			json_array_set_new(json, index, odd_value(state));
		else
			damage(value, state, rarity);
}

/* Frees the text. */
static void expect_plain_lines(char *text, size_t width)
{
	for (char *rest = text; rest;) {
		const char *line = strsep(&rest, "\n");
		char *plain = fm_plain(line);

		if (strcmp(plain, line) != 0 || fm_text_width(line) > width)
			ck_abort_msg("unfit line: %.300s", plain);
		free(plain);
	}
	free(text);
}

/* Frees the text. */
static void expect_json(char *text, const json_t *expected)
{
	json_t *reread = json_loads(text, 0, NULL);

	ck_assert(json_equal(reread, expected));
	json_decref(reread);
	free(text);
}

/* The original for some nights, and then the damaged one. */
static void expect_sound_trend(const struct fm_result *damaged, const struct fm_result *original)
{
	struct fm_trend trend = {.tolerance = 0.05};

	for (int night = 1; night <= FM_LEVELS_NEED; night++) {
		struct fm_result copy = night > FM_TREND_RUNS ? *damaged : *original;
		struct fm_phrase started = fm_phrase("2026-03-%02dT02:00:00Z", night);

		copy.started = started.text;
		fm_trend_add(&trend, "night", &copy);
	}
	fm_trend_settle(&trend);
	ck_assert_uint_gt(trend.series.count, 0);

	char *page = render(fm_render_html, &(struct fm_result_files){.trend = &trend});

	ck_assert(!strstr(page, "<script") && !strstr(page, "nan\"") && !strstr(page, "inf\""));
	expect_plain_lines(page, SIZE_MAX);
	fm_trend_free(&trend);
}

static void expect_sound_renderings(const json_t *damaged, const json_t *original)
{
	struct fm_result_file both[] = {{.name = (char[]){"a"}}, {.name = (char[]){"b"}}};
	const struct fm_result *result = &both[0].result;
	const struct fm_diff_spec spec = {result, &both[1].result, "a", "b", NULL, 0.05, true};
	struct fm_error error;
	struct fm_diff diff;

	for (size_t i = 0; i < FM_COUNT(both); i++) {
		FM_INIT(fm_result, &both[i].result);
		FM_DECODE(fm_result, &both[i].result, i ? original : damaged);
	}

	char *page = render(fm_render_html,
			    &(struct fm_result_files){both, 2, 2, .units = FM_UNITS_BITS});
	json_t *encoded = FM_ENCODE(fm_result, result);

	expect_sound_trend(result, &both[1].result);
	expect_json(render(fm_render_json, damaged), damaged);
	expect_json(render(fm_render_result, result), encoded);
	ck_assert(!strstr(page, "<script") && !strstr(page, "nan\"") && !strstr(page, "inf\""));
	expect_plain_lines(page, SIZE_MAX);
	expect_plain_lines(render(fm_render_csv, result), SIZE_MAX);
	expect_plain_lines(render(fm_render_table, result), FM_PAGE_WIDTH);
	ck_assert_int_eq(fm_diff_results(&spec, &diff, &error), 0);
	expect_plain_lines(render(fm_render_diff, &diff), FM_PAGE_WIDTH);
	FM_CLEAR(fm_diff, &diff);
	json_decref(encoded);
	for (size_t i = 0; i < FM_COUNT(both); i++)
		FM_CLEAR(fm_result, &both[i].result);
}

START_TEST(any_damaged_result_renders_as_plain_text_that_fits)
{
	const char *source = getenv("FABMARK_SOURCE");
	unsigned short state[3] = {7, 8, (unsigned short)_i};
	glob_t found;

	ck_assert_int_eq(glob(fm_phrase("%s/test/fixtures/*/*.json", source ? source : ".").text, 0,
			      NULL, &found),
			 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		json_t *original = json_load_file(found.gl_pathv[i], 0, NULL);

		ck_assert_ptr_nonnull(original);

		json_t *result = json_deep_copy(original);

		damage(result, state, 4L << _i % 6);
		expect_sound_renderings(result, original);
		json_decref(result);
		json_decref(original);
	}
	globfree(&found);
}
END_TEST

FM_SUITE(report_render)
{
	tcase_add_test(tests, controls_and_broken_characters_become_visible);
	tcase_add_test(tests, axes_have_round_ticks_with_units);
	tcase_add_test(tests, precision_is_half_the_interval_of_the_headline);
	tcase_add_loop_test(tests, any_damaged_result_renders_as_plain_text_that_fits, 0,
			    DAMAGED_COPIES);
}
