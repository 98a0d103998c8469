/* No setting is without effect in silence, and none that has one is doubted. */
#include "planning.h"

static struct planning p;

static void add_codes(struct planning_text *codes, const struct fm_notices *notices)
{
	for (size_t i = 0; notices && i < notices->count; i++) {
		size_t used = strlen(codes->text);

		fm_print(codes->text + used, sizeof(codes->text) - used, "%s%s", used ? " " : "",
			 notices->items[i].code);
	}
}

/* Those of the command line, then those of each entry. */
static struct planning_text all_codes(void)
{
	struct planning_text codes = {""};
	struct fm_notices general = {0};

	fm_options_notice_unused(&p.options, &general);
	add_codes(&codes, &general);
	for (size_t i = 0; i < p.plan.point_count; i++)
		for (size_t j = 0; j < p.plan.points[i].entry_count; j++)
			add_codes(&codes, p.plan.points[i].entries[j].notices);
	return codes;
}

static const struct {
	const char *asked, *codes;
} planned[] =
	{
		{"bandwidth --arrival poisson --backlog 9", "arrival-unused backlog-unused"},
		{"bandwidth --arrival poisson --backlog 9 --rate 5/s", ""},
		{"latency -t 64", "depth-unused"},
		{"latency -t 1", ""},
		{"latency -o read --inject 64 --fresh-payload",
		 "inject-unused fresh-payload-unused"},
		{"latency -o read --inject off --fresh-payload=false", ""},
		{"latency -o read,send --inject 64", ""},
		{"latency -o fetch-add -s 64,128", "size-unused"},
		{"latency -o fetch-add -s 8", ""},
		{"latency --time-limit 1s", "time-limit-unused"},
		{"latency --time-limit 1s --precision 5%", ""},
		{"sst --slots 4 --senders all", "slots-unused senders-unused"},
		{"sst --slots 4 --row-size 8 --workload count,multicast", ""},
		{"sst --workload multicast --row-size 8", "row-size-unused"},
		{"sst -s 128", ""},
		{"sst -s 128 --row-size 8", "size-unused"},
		{"sst --workload failure -n 5", "iterations-unused"},
},
  unplanned[] =
	  {
		  {"load --arrival poisson", ""},
		  {"compare -t 8 --time-limit 1s", "time-limit-unused"},
		  {"bandwidth --tune --arrival poisson", "arrival-unused"},
		  {"latency --port 5 --key-file k --remote-program f",
		   "remote-program-unused port-unused key-file-unused"},
		  {"latency host --port 5 --key-file k --listen ::1", "listen-unused"},
		  {"latency host --ssh --remote-program f --key-file k", "key-file-unused"},
		  {"serve --port 5 --key-file k --listen ::1 --timeout 1", ""},
		  {"doctor -D 1", "duration-unused"},
		  {"doctor host -D 1", ""},
		  {"info --topology t.xml -p verbs -d mlx5_0", "provider-unused"},
},
  files[] = {
	  {"{depth: 4, traffic: [{}, {pattern: pingpong}]}", ""},
	  {"{traffic: [{depth: 4}, {pattern: pingpong, depth: 4}]}", "depth-unused"},
	  {"{arrival: poisson, sweep: {rate: [off, 5/s]}}", ""},
	  {"{op: read, mix: [{op: send}, {op: write}]}", "op-unused"},
	  {"{op: read, mix: [{op: send}, {}]}", ""},
	  {"{endpoint-per: flow, traffic: [{pattern: sst}]}", "endpoint-per-unused"},
	  {"{endpoint-per: flow, traffic: [{pattern: sst}, {}]}", ""},
	  {"{time-limit: 1s}", "time-limit-unused"},
	  {"{time-limit: 1s, precision: 1%}", ""},
	  {"{domain: agent, traffic: [{wait: event}, {}, {pattern: sst}]}",
	   "domain-merged domain-merged"},
	  {"{domain: agent, traffic-class: bulk-data, traffic: [{depth: 2}, {}]}", ""},
	  {"{domain: agent, traffic: [{provider: tcp, wait: event}, {provider: shm}]}", ""},
	  {"{domain: entry, traffic: [{traffic-class: bulk-data}, {}]}", ""},
};

START_TEST(in_a_plan_from_flags)
{
	ck_assert_msg(planning_from_flags(&p, planned[_i].asked) == 0, "%s", p.error.text);
	ck_assert_str_eq(all_codes().text, planned[_i].codes);
	planning_free(&p);
}
END_TEST

START_TEST(on_a_command_line)
{
	ck_assert_msg(planning_parse(&p, unplanned[_i].asked) == 0, "%s", p.error.text);
	ck_assert_str_eq(all_codes().text, unplanned[_i].codes);
	planning_free(&p);
}
END_TEST

START_TEST(in_a_file)
{
	ck_assert_msg(planning_from_yaml(&p, files[_i].asked, "") == 0, "%s", p.error.text);
	ck_assert_str_eq(all_codes().text, files[_i].codes);
	planning_free(&p);
}
END_TEST

FM_SUITE(unused)
{
	tcase_add_loop_test(tests, in_a_plan_from_flags, 0, FM_COUNT(planned));
	tcase_add_loop_test(tests, on_a_command_line, 0, FM_COUNT(unplanned));
	tcase_add_loop_test(tests, in_a_file, 0, FM_COUNT(files));
}
