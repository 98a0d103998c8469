/* The hints for other benchmarks' flags, against docs/migrating.md and the command line. */
#include "plan/foreign.h"

#include <stdio.h>
#include <stdlib.h>

#include "plan/table.h"
#include "planning.h"

static FILE *open_guide(void)
{
	const char *source = getenv("FABMARK_SOURCE");
	char *path = fm_format("%s/docs/migrating.md", source ? source : ".");
	FILE *guide = fopen(path, "re");

	ck_assert_msg(guide, "%s", path);
	free(path);
	return guide;
}

struct guide_row {
	char foreign[256], ours[256], note[256];
};

static bool read_row(const char *line, struct guide_row *row)
{
	*row = (struct guide_row){0};
	return sscanf(line, "| %255[^|]| %255[^|]|%255[^|]", row->foreign, row->ours, row->note) >
	       1;
}

static void remove_all(char *text, const char *marks)
{
	char *to = text;

	for (const char *at = text; *at; at++)
		if (!strchr(marks, *at))
			*to++ = *at;
	*to = '\0';
}

static bool means_the_same(const char *flag, const struct fm_foreign_flag *row)
{
	return fm_setting_of_flag(flag) &&
	       fm_setting_of_flag(flag) == fm_setting_of_flag(row->advice);
}

static void expect_row(struct guide_row *written, const struct fm_foreign_flag *row)
{
	char expected[256];
	char *rest = NULL;

	remove_all(written->foreign, "`,");
	fm_print(expected, sizeof(expected), "%s: %s ", row->flags, row->meaning);
	ck_assert_str_eq(written->foreign, expected);
	remove_all(written->ours, "`");
	fm_print(expected, sizeof(expected), "%s ", row->advice);
	ck_assert_str_eq(written->ours, expected);

	const char *warning = strstr(written->note, "Here ");

	*strchr(written->foreign, ':') = '\0';
	for (char *at = written->foreign, *flag = NULL; (flag = strtok_r(at, " ", &rest));
	     at = NULL) {
		fm_print(expected, sizeof(expected), "`%s`", flag);
		ck_assert_msg((warning && strstr(warning, expected)) ==
				      (fm_setting_of_flag(flag) && !means_the_same(flag, row)),
			      "%s %s: a note starts with 'Here' if ours has another meaning",
			      row->tool, flag);
	}
}

START_TEST(the_guide_has_the_rows_of_the_table)
{
	FILE *guide = open_guide();
	const struct fm_foreign_flag *row = fm_foreign_table;
	char tool[32] = "";
	char line[1024];
	struct guide_row written;

	while (fgets(line, sizeof(line), guide)) {
		if (sscanf(line, "| Flag of %31s", tool) == 1 || strncmp(line, "| `-", 4) != 0)
			continue;
		ck_assert_msg(read_row(line, &written) && row->tool, "no hint for %s", line);
		ck_assert_str_eq(tool, row->tool);
		expect_row(&written, row++);
	}
	ck_assert_msg(!row->tool, "the guide lacks %s", row->flags);
	fclose(guide);
}
END_TEST

/* A whole command must parse. Otherwise each flag must exist, and take the value shown. */
static void expect_usable(char *code)
{
	const struct fm_setting *setting = NULL;
	struct planning p = {0};
	char *rest = NULL;

	if (strncmp(code, "fabmark ", 8) == 0) {
		ck_assert_msg(planning_parse(&p, code + 8) == 0, "%s: %s", code, p.error.text);
		planning_free(&p);
		return;
	}
	for (char *word = NULL; (word = strtok_r(code, " ", &rest)); code = NULL) {
		json_t *values = json_array();
		bool placeholder = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") || strstr(word, ":N");

		if (word[0] == '-' && word[1]) {
			setting = fm_setting_of_flag(word);
			ck_assert_msg(setting, "fabmark has no %s", word);
		} else if (setting && !placeholder) {
			ck_assert_msg(fm_setting_expand(setting, word, values, &p.error) == 0,
				      "--%s: %s", setting->name, p.error.text);
		}
		json_decref(values);
	}
}

START_TEST(the_guide_advises_only_what_fabmark_takes)
{
	FILE *guide = open_guide();
	char line[1024];
	struct guide_row written;
	size_t count = 0;

	while (fgets(line, sizeof(line), guide)) {
		char *at = written.ours;

		while (read_row(line, &written) && (at = strchr(at, '`'))) {
			char *code = at + 1;

			at = strchr(code, '`');
			*at++ = '\0';
			expect_usable(code);
			count++;
		}
	}
	ck_assert_uint_gt(count, 100);
	fclose(guide);
}
END_TEST

static void expect_hint(const char *line, const struct fm_foreign_flag *row)
{
	struct planning p;

	ck_assert_msg(planning_parse(&p, line) == -1, "%s", line);
	ck_assert_int_eq(p.error.fault, FM_BAD_INPUT);
	ck_assert_contains(p.error.text, row->tool);
	ck_assert_contains(p.error.text, row->meaning);
	ck_assert_contains(p.error.text, row->advice);
}

/* No flag takes an empty value, so ours fail here too. */
START_TEST(every_flag_gets_the_hint_of_each_of_its_rows)
{
	for (const struct fm_foreign_flag *row = fm_foreign_table; row->tool; row++) {
		char flags[128];
		char line[128];
		char *rest = NULL;

		fm_copy(flags, sizeof(flags), row->flags);
		for (char *at = flags, *flag = NULL; (flag = strtok_r(at, " ", &rest)); at = NULL) {
			if (means_the_same(flag, row))
				continue;
			fm_print(line, sizeof(line), "bandwidth %s=", flag);
			expect_hint(line, row);
			fm_print(line, sizeof(line), "bandwidth %s", flag);
			if (!fm_setting_of_flag(flag))
				expect_hint(line, row);
		}
	}
}
END_TEST

static const struct {
	const char *line, *message;
} habits[] = {
	{"bandwidth --tclass=106", "use --traffic-class dscp:N"},
	{"bandwidth --run-infinitely", "use -D 24h"},
	{"bandwidth -Fx3", "for perftest's GID index, use -d"},
	{"bandwidth -x 3", "for OSU's warm-up count, use -w"},
	{"bandwidth -D cuda", "for fabtests' device memory, use --memory"},
	{"bandwidth -d cuda", "for OSU's GPU buffers, use --memory"},
	{"bandwidth -b 100M", "takes no value, but '100M' follows"},
	{"bandwidth -b100M", "for iperf3's bit rate, use --rate"},
	{"bandwidth -b multiple", "use --working-set"},
	{"bandwidth -O 3", "for iperf3's omitted start, use -w"},
	{"bandwidth --window 4M", "iperf3's socket buffer size is not offered"},
	{"bandwidth far --json", "use --json -"},
	{"-s", "for iperf3's server, use fabmark serve"},
};

START_TEST(a_habit_gets_its_hint_however_it_is_typed)
{
	struct planning p;

	ck_assert_int_eq(planning_parse(&p, habits[_i].line), -1);
	ck_assert_contains(p.error.text, habits[_i].message);
}
END_TEST

START_TEST(our_own_uses_get_no_hint)
{
	struct planning p;

	ck_assert_int_eq(planning_parse(&p, "bandwidth -t 0 -d cuda --depth 4 -d lo"), 0);
	planning_free(&p);
	ck_assert_int_eq(planning_parse(&p, "bandwidth -Fb 10.0.0.2 -d cuda0 -t 10"), 0);
	ck_assert_str_eq(p.options.operands[0], "10.0.0.2");
	planning_free(&p);
	ck_assert_int_eq(planning_parse(&p, "bandwidth --size 0"), -1);
	ck_assert_str_eq(p.error.text, "--size: '0' is too small; the minimum is 1 B");
	ck_assert_int_eq(planning_parse(&p, "bandwidth -s 8..8G"), -1);
	ck_assert_str_eq(p.error.text, "--size: '8G' is too large; the limit is 1 GiB");
	ck_assert_int_eq(planning_parse(&p, "collective -s 33G"), -1);
	ck_assert_str_eq(p.error.text, "--size: '33G' is too large; the limit is 32 GiB");
	ck_assert_int_eq(planning_parse(&p, "collective -b 8 -e 8G -f 2"), -1);
	ck_assert_contains(p.error.text, "for nccl-tests' smallest size, use -s MIN..MAX");
	ck_assert_ptr_null(strstr(p.error.text, "iperf3"));
	ck_assert_int_eq(planning_parse(&p, "bandwidth -o wirte"), -1);
	ck_assert_ptr_null(strstr(p.error.text, "perftest"));
}
END_TEST

FM_SUITE(foreign)
{
	tcase_add_test(tests, the_guide_has_the_rows_of_the_table);
	tcase_add_test(tests, the_guide_advises_only_what_fabmark_takes);
	tcase_add_test(tests, every_flag_gets_the_hint_of_each_of_its_rows);
	tcase_add_loop_test(tests, a_habit_gets_its_hint_however_it_is_typed, 0, FM_COUNT(habits));
	tcase_add_test(tests, our_own_uses_get_no_hint);
}
