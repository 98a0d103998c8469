/* Experiments that must be refused, at the right line and with a way out. */
#include "planning.h"

static const struct {
	const char *yaml;
	int line; /* 0 if it has none. */
	const char *message;
} mistakes[] = {
	{"", 0, "the file is empty"},
	{"\njust words", 2, "not an experiment"},
	{"op: send\nsize: [8\n", 3, "not YAML"},
	{"op:\u00a0send\nsize: 8", 2, "no-break spaces"},
	{"```yaml\nop: send\n```", 1, "backticks"},
	{"traffic:\n\t- op: send", 2, "not tabs"},
	{"op: send\n# caf\xe9\n\n", 2, "UTF-8"},
	{"op: send\n---\nop: read", 2, "second document"},
	{"op: send\nop: read", 2, "given twice"},
	{"tx-size: 1\nTX_SIZE: 2", 2, "given twice"},
	{"op: \"a\\0b\"", 1, "not text"},
	{"op: *missing", 1, "does not follow a complete anchor &missing"},
	{"mix: &a [*a]", 1, "does not follow a complete anchor &a"},
	{"op: send\ndurration: 1s", 2, "unknown key 'durration'; did you mean duration?"},
	{"op: send\ntrafic:\n  - op: send", 2, "did you mean traffic?"},
	{"traffic:\n- op: send\n  sweep: {}", 3, "belongs at the top"},
	{"traffic:\n- from: 1", 2, "belongs in a flow"},
	{"traffic:\n  op: send", 1, "start each with a dash"},
	{"traffic:\n- name: a\n- name: a", 3, "two entries are called 'a'"},
	{"traffic:\n- agents: 4", 2, "for the whole experiment"},
	{"traffic:\n- repeat: 2\n- repeat: 3", 3, "must have the same repeat"},
	{"hosts: a,b", 1, "only from the command line"},
	{"sweep:\n  json: [a]", 2, "only from the command line"},
	{"steps: 3", 1, "a flag of load"},
	{"op: send\nsize: {a: 1}", 2, "size: give a value"},
	{"op: send\nsize:", 2, "size: the value is empty"},
	{"size:\n- 8\n- big", 3, "'big' is not a size"},
	{"pattern: incest", 1, "did you mean incast?"},
	{"warmup: 5", 1, "needs a unit"},
	{"duration: 1s\niterations: 5", 2, "exclude each other"},
	{"agents: [2, 4]", 1, "list them under sweep"},
	{"agents: [a, a]", 1, "two agents are called 'a'"},
	{"agents: [client, server]\nsinks: sever", 2, "did you mean server?"},
	{"agents: 4\nsources: 1-4", 2, "there is no agent 4"},
	{"sources: 3-1", 1, "runs backwards"},
	{"sources: [1, 0-1]", 1, "agent 1 is listed twice"},
	{"participants: 1", 1, "a count"},
	{"flows:\n- {from: 1, to: 1}", 2, "cannot send to itself"},
	{"flows:\n- {from: 1}", 2, "both ends"},
	{"flows:\n- {from: 0, to: 1, repeats: 2}", 2, "did you mean repeat?"},
	{"pattern: incast\nflows: [{from: 0, to: 1}]", 2, "pattern incast takes no flows"},
	{"mix:\n- {op: send, weight: 0}", 2, "not a number above 0"},
	{"mix:\n- {op: send, weight: nan}", 2, "not a number above 0"},
	{"mix:\n- {op: fetch-add, size: 64}", 2, "always 8 bytes"},
	{"mix: [{initiators: 1}]", 1, "agent 1 is an initiator in the mix but starts no flow"},
	{"pattern: pingpong\nmix: [{op: send}, {op: read}]", 2, "takes no mix"},
	{"traffic:\n- {}\n- {pattern: pingpong, rate: 5/s}", 3, "takes no rate"},
	{"traffic:\n- {pattern: incast, rate: 5/s}", 2, "use --rest to pace it"},
	{"traffic:\n- {pattern: incast, mix: [{op: read}, {op: write}]}", 2, "use two entries"},
	{"agents: 3\ntraffic:\n- {pattern: incast, degree: 3}", 3, "sink 0 has 2 sources"},
	{"traffic:\n- batch: 8\nsweep: {depth: [8, 4]}", 2, "raise depth [depth=4]"},
	{"traffic: [{name: burst}]\nsweep:\n  brust.size: [8]", 3, "did you mean burst?"},
	{"sweep:\n  size: []", 2, "the list is empty"},
	{"mix: [{size: 8}]\nsweep:\n  size: [1, 2]", 3, "changes nothing"},
	{"sweep:\n  size: 1..1G\n  depth: 1..1M\n  seed: 1..1M", 4, "limit of 4096 points"},
	{"{agents: 2000, pattern: all-to-all}", 1, "exceeds the limit of 1048576"},
	{"{agents: 1000, pattern: uniform, size: 8, seed: 1..1k}", 1,
	 "exceed the limit of 4194304"},
	{"{size: 1GiB, endpoints: 1000}", 1, "the limit is 64 GiB"},
	{"{size: 1GiB, endpoints: 64k, depth: 1M, verify: yes}", 1, "the limit is 64 GiB"},
	{"pattern: sst\nthreads: 2", 2, "pattern sst takes no threads"},
	{"traffic:\n- {}\n- pattern: sst\n  depth: 4", 4, "pattern sst takes no depth"},
	{"size: 8\nworkload: detect", 2, "pattern flows takes no workload"},
	{"{pattern: sst, workload: multicast, size: 4MiB}", 1, "must be under 32 MiB"},
	{"mix: [[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]", 1, "limit of 16 levels"},
	{"a: &a [[[[[[[[[]]]]]]]]]\nb: [[[[[[[[*a]]]]]]]]", 2, "limit of 16 levels"},
	{"a: &a [many, many, many, many, many, many, many, many]\n"
	 "b: &b [*a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a]\n"
	 "c: &c [*b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b]\n"
	 "d: &d [*c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c]\n"
	 "e: &e [*d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d]\n",
	 5, "aliases expand the file past the limit"},
};

START_TEST(mistakes_get_a_line_a_cause_and_a_hint)
{
	struct planning p;
	char place[32] = "x.yaml: ";

	if (mistakes[_i].line)
		fm_print(place, sizeof(place), "x.yaml:%d: ", mistakes[_i].line);
	ck_assert_msg(planning_from_yaml(&p, mistakes[_i].yaml, "") == -1, "%s", mistakes[_i].yaml);
	ck_assert_int_eq(p.error.fault, FM_BAD_INPUT);
	ck_assert_contains(p.error.text, place);
	ck_assert_contains(p.error.text, mistakes[_i].message);
	planning_free(&p);
}
END_TEST

FM_SUITE(experiment)
{
	tcase_add_loop_test(tests, mistakes_get_a_line_a_cause_and_a_hint, 0, FM_COUNT(mistakes));
}
