/* Slurm's topology.conf and variables, and host lists with ranges. */
#include <stdlib.h>

#include "fabmark/hosts.h"
#include "fabmark/switches.h"
#include "unit.h"

static void expect_text(char *text, const char *expected)
{
	ck_assert_pstr_eq(text, expected);
	free(text);
}

static struct fm_switches *parsed(const char *text)
{
	struct fm_error error = {0};
	struct fm_switches *switches = fm_switches_parse(text, "f", &error);

	ck_assert_msg(switches, "%s", error.text);
	return switches;
}

static const char *const same_trees[] = {
	"SwitchName=s1 Nodes=n[01-04]\nSwitchName=s2 Nodes=n05,n06\nSwitchName=top Switches=s[1-2]",
	"# A tree\n\nswitchname=top SWITCHES=s1,s2 # first\n\tSwitchName = s1\tnodes = n[01-04] "
	"LinkSpeed=900\nNodes=\"N[05-06]\" SwitchName=s2\n",
	"SwitchName=s1 \\\n  Nodes=n01,n02,\\\n  n[03-04]\nSwitchName=s2 Nodes=n0[5-6].site\n"
	"SwitchName=top Switches=s[1-2]\nSwitchName=other Switches=s[1-2]\n",
	"SwitchName=top Level=1 LinkSpeed=1 Switches=s[1-2] Nodes=n[01-06]\n"
	"SwitchName=s1 Level=0 Switches= Nodes=n[01-04]\nSwitchName=s2 Nodes=n[05-06]\n"
	"SwitchName=spare Nodes=(null)\n",
};

START_TEST(a_tree_reads_the_same_however_it_is_written)
{
	struct fm_switches *switches = parsed(same_trees[_i]);

	expect_text(fm_switches_path(switches, "n01"), "top.s1");
	expect_text(fm_switches_path(switches, "N04.site"), "top.s1");
	expect_text(fm_switches_path(switches, "n06"), "top.s2");
	expect_text(fm_switches_path(switches, "n07"), NULL);
	fm_switches_free(switches);
}
END_TEST

START_TEST(a_short_name_matches_only_where_it_is_not_ambiguous)
{
	struct fm_switches *switches = parsed("SwitchName=a.x Nodes=n1.east,10.0.0.1\n"
					      "SwitchName=b Nodes=n1.west,10\n");

	expect_text(fm_switches_path(switches, "n1.east"), "a_x");
	expect_text(fm_switches_path(switches, "10.0.0.1"), "a_x");
	expect_text(fm_switches_path(switches, "n1"), NULL);
	expect_text(fm_switches_path(switches, "n1.north"), NULL);
	expect_text(fm_switches_path(switches, "10.0.0.2"), NULL);
	fm_switches_free(switches);
}
END_TEST

static const char *const refusals[][2] = {
	{"", "f puts no host on a switch"},
	{"---\n- topology: a\n", "f:1: this looks like a topology.yaml"},
	{"# x\nBlockName=b1 Nodes=n[1-4]", "f:2: BlockName is not of a tree"},
	{"Include /etc/other", "Include is not followed"},
	{"SwitchName=a Node=n1", "cannot read 'Node'"},
	{"SwitchName=a Nodes=n1, n2", "cannot read 'n2'"},
	{"Nodes=n1", "SwitchName is missing"},
	{"SwitchName=a", "neither Nodes nor Switches"},
	{"SwitchName=a Nodes=n1 nodes=n2", "Nodes is given twice"},
	{"SwitchName=a \\\nNodes=n1\nSwitchName=a Nodes=n2", "f:3: switch a was already defined"},
	{"SwitchName=a Nodes=n[4-1]", "write a range as in"},
	{"SwitchName=a Nodes=n[1-999999999]", "more hosts than the limit"},
	{"SwitchName=a Nodes=n1\nSwitchName=t Switches=a,b", "f:2: switch b is not defined"},
	{"SwitchName=a Switches=b\nSwitchName=b Switches=a", "form a loop"},
};

START_TEST(a_bad_file_is_refused_with_its_line_and_the_cause)
{
	struct fm_error error = {0};

	ck_assert_ptr_null(fm_switches_parse(refusals[_i][0], "f", &error));
	ck_assert_int_eq(error.fault, FM_BAD_INPUT);
	ck_assert_msg(strstr(error.text, refusals[_i][1]), "%s", error.text);
}
END_TEST

START_TEST(slurms_address_gives_the_switches_without_the_node)
{
	expect_text(fm_switches_path_from_slurm("top.s1.n1", "switch.switch.node"), "top.s1");
	expect_text(fm_switches_path_from_slurm("t..s1.n1.site", "switch.switch.switch.node"),
		    "t.s1");
	expect_text(fm_switches_path_from_slurm("n1.site", "node"), NULL);
	expect_text(fm_switches_path_from_slurm("s1.n1", NULL), NULL);
	expect_text(fm_switches_path_from_slurm(NULL, "switch.node"), NULL);
}
END_TEST

static const char *const folded[] = {
	"a", "n[1-4,7],login", "n[08-11,9-10]", "10.0.0.[1-3]", "r1n[1-2]-ib,r2n1-ib", "n[9,010]",
};

START_TEST(folding_undoes_the_expansion_of_ranges)
{
	struct fm_hosts hosts = {0};
	struct fm_error error;
	const char *names[16];

	ck_assert_int_eq(fm_hosts_parse(folded[_i], &hosts, &error), 0);
	for (size_t i = 0; i < hosts.count; i++)
		names[i] = hosts.items[i].typed;
	expect_text(fm_hosts_fold(names, hosts.count), folded[_i]);
	free(hosts.items);
}
END_TEST

FM_SUITE(switches)
{
	tcase_add_loop_test(tests, a_tree_reads_the_same_however_it_is_written, 0,
			    FM_COUNT(same_trees));
	tcase_add_test(tests, a_short_name_matches_only_where_it_is_not_ambiguous);
	tcase_add_loop_test(tests, a_bad_file_is_refused_with_its_line_and_the_cause, 0,
			    FM_COUNT(refusals));
	tcase_add_test(tests, slurms_address_gives_the_switches_without_the_node);
	tcase_add_loop_test(tests, folding_undoes_the_expansion_of_ranges, 0, FM_COUNT(folded));
}
