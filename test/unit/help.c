#include "plan/help.h"

#include <stdlib.h>

#include "plan/table.h"
#include "planning.h"

/* The caller frees it. If this is inlined, GCC 12 takes the text for a dangling pointer. */
__attribute__((noinline)) static char *help_of(enum fm_command command, bool all)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	fm_print_command_help(out, command, all);
	fclose(out);
	return text;
}

static size_t count_flags(const char *help)
{
	size_t count = 0;

	for (const char *at = help; (at = strstr(at, "\n  ")); at++)
		count += strncmp(at + 6, " --", 3) == 0;
	return count;
}

START_TEST(help_has_about_a_dozen_flags_and_counts_the_rest)
{
	enum fm_command command = (enum fm_command)_i;
	char *brief = help_of(command, false);
	char *all = help_of(command, true);
	size_t shown = count_flags(brief);
	size_t taken = 0;
	char rest[96];

	for (const struct fm_setting *row = fm_setting_table; row->name; row++)
		taken += fm_setting_taken(row, command);
	for (const char *const *name = fm_main_flags(command); *name; name++)
		ck_assert_msg(fm_setting_find(*name) &&
				      fm_setting_taken(fm_setting_find(*name), command),
			      "%s does not take --%s", fm_command_names[command], *name);
	ck_assert_uint_eq(count_flags(all), taken);
	ck_assert_uint_le(shown, 13);
	fm_print(rest, sizeof(rest), "other %zu flags, run fabmark %s --help-all", taken - shown,
		 fm_command_names[command]);
	if (shown < taken)
		ck_assert_contains(brief, rest);
	free(brief);
	free(all);
}
END_TEST

START_TEST(both_examples_are_valid)
{
	char *help = help_of((enum fm_command)_i, false);
	char *examples = strstr(help, "\nExamples:\n");
	char *rest = NULL;
	int count = 0;

	ck_assert_msg(examples, "%s has no examples", fm_command_names[_i]);
	*strstr(examples, "\n\n") = '\0';
	strtok_r(examples, "\n", &rest);
	for (const char *line = NULL; (line = strtok_r(NULL, "\n", &rest));) {
		struct planning p;

		if (line[2] == '#')
			continue;
		ck_assert_msg(planning_parse(&p, strstr(line, "fabmark ") + strlen("fabmark ")) ==
				      0,
			      "%s: %s", line, p.error.text);
		ck_assert_int_eq(p.options.command, _i);
		planning_free(&p);
		count++;
	}
	ck_assert_int_eq(count, 2);
	free(help);
}
END_TEST

FM_SUITE(help)
{
	tcase_add_loop_test(tests, help_has_about_a_dozen_flags_and_counts_the_rest, 0,
			    FM_COMMAND_AGENT);
	tcase_add_loop_test(tests, both_examples_are_valid, 0, FM_COMMAND_AGENT);
}
