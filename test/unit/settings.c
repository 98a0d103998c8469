#include <inttypes.h>
#include <stdlib.h>

#include "fabmark/random.h"
#include "plan/table.h"
#include "planning.h"

static struct planning p;

START_TEST(the_table_is_sound)
{
	bool covered[sizeof(struct fm_settings)] = {false};

	for (const struct fm_setting *row = fm_setting_table; row->name; row++) {
		struct fm_options scratch = {0};
		void *base = row->scope == FM_SCOPE_CASE ? (void *)&scratch.settings : &scratch;

		ck_assert_ptr_eq(fm_setting_find(row->name), row);
		ck_assert_uint_eq(row->lists & ~row->commands, 0);
		ck_assert_msg(!row->initial ||
				      fm_setting_read(row, base, row->initial, &p.error) == 0,
			      "%s: %s", row->name, p.error.text);
		for (const struct fm_setting *other = fm_setting_table; other < row; other++)
			ck_assert(!row->letter || row->letter != other->letter);
		if (row->scope == FM_SCOPE_CASE)
			memset(covered + row->offset, true, row->size);
	}
	/* A task carries the distribution itself. */
	covered[offsetof(struct fm_settings, distribution)] = true;
	/* A field without a row would stay off the wire, and padding never starts a word. */
	for (size_t offset = 0; offset < sizeof(covered); offset += sizeof(uint64_t))
		ck_assert_msg(covered[offset], "no row for the field at offset %zu", offset);
}
END_TEST

static void draw_value(const struct fm_setting *row, struct fm_random *random, char *text,
		       size_t size)
{
	uint64_t number = fm_random_next(random) >> fm_random_below(random, 64);
	uint32_t choices = 0;

	while (row->choices && row->choices[choices])
		choices++;
	if (row->choices)
		fm_copy(text, size, row->choices[fm_random_below(random, choices)]);
	else if (row->type == FM_TYPE_SWITCH)
		fm_copy(text, size, number % 2 ? "yes" : "no");
	else if (row->type == FM_TYPE_RATE)
		fm_print(text, size, "%f%s/s", 1 + fm_random_unit(random), number % 2 ? "Gb" : "");
	else if (row->type == FM_TYPE_BANDWIDTH)
		fm_print(text, size, "%u%s", 25 * (1 + fm_random_below(random, 4)),
			 number % 2 ? "Gb/s" : "%");
	else if (strcmp(row->name, "slo") == 0)
		fm_print(text, size, "p99=%uus", fm_random_below(random, 64));
	else if (strcmp(row->name, "memory") == 0)
		fm_print(text, size, "cuda:%u,host", fm_random_below(random, 64));
	else if (row->type == FM_TYPE_TEXT)
		fm_print(text, size, "%s%u", strcmp(row->name, "cpus") == 0 ? "" : "dscp:",
			 fm_random_below(random, 64));
	else
		fm_print(text, size, "%" PRIu64 "%s", FM_MIN(FM_MAX(number, row->min), row->max),
			 row->type == FM_TYPE_TIME ? "ns" : "");
}

START_TEST(any_settings_cross_the_wire_unchanged)
{
	struct fm_random random = fm_random_stream(2, 0);

	for (int i = 0; i < 200; i++) {
		struct fm_settings sent;
		struct fm_settings received;
		char text[64];

		fm_settings_init(&sent);
		sent.duration_ns = 0;
		for (const struct fm_setting *row = fm_setting_table; row->name; row++) {
			if (row->scope != FM_SCOPE_CASE || fm_random_below(&random, 3) == 0)
				continue;
			draw_value(row, &random, text, sizeof(text));
			ck_assert_msg(fm_settings_set(&sent, row->name, text, &p.error) == 0, "%s",
				      p.error.text);
		}

		json_t *json = fm_settings_to_json(&sent);
		char *wire = json_dumps(json, 0);

		json_decref(json);
		json = json_loads(wire, 0, NULL);
		ck_assert_int_eq(fm_settings_from_json(json, &received, &p.error), 0);
		/* A rate is assigned whole, with whatever its padding holds. */
		ck_assert_double_eq(sent.rate.per_second, received.rate.per_second);
		ck_assert_int_eq(sent.rate.in_bits, received.rate.in_bits);
		memcpy(&received.rate, &sent.rate, sizeof(sent.rate));
		ck_assert_mem_eq(&sent, &received, sizeof(sent));
		json_decref(json);
		free(wire);
	}
}
END_TEST

START_TEST(the_wire_is_held_to_the_bounds)
{
	static const char *const bad[] = {
		"[]", "{\"depth\": 0}", "{\"depth\": -1}", "{\"op\": 3}", "{\"size\": 1.5}",
	};

	for (size_t i = 0; i < FM_COUNT(bad); i++) {
		json_t *json = json_loads(bad[i], 0, NULL);

		ck_assert_int_eq(fm_settings_from_json(json, &p.options.settings, &p.error), -1);
		json_decref(json);
	}
}
END_TEST

START_TEST(flags_take_every_usual_form)
{
	const struct fm_settings *settings = &p.options.settings;

	ck_assert_int_eq(planning_parse(&p, "bandwidth -Fbt16 far:99 --tx_size=4k -p tcp/MSG -D 2 "
					    "-w 0 --verify --inject off -o Write --json -"),
			 0);
	ck_assert(settings->bidirectional && settings->verify);
	ck_assert_uint_eq(settings->depth, 16);
	ck_assert_uint_eq(settings->tx_size, 4096);
	ck_assert_str_eq(settings->provider, "tcp");
	ck_assert_int_eq(settings->endpoint, FM_ENDPOINT_MSG);
	ck_assert_uint_eq(settings->duration_ns, 2000000000);
	ck_assert_uint_eq(settings->warmup_ns + settings->inject, 0);
	ck_assert_int_eq(settings->op, FM_OP_WRITE);
	ck_assert_str_eq(p.options.json, "-");
	ck_assert_uint_eq(p.options.operand_count, 1);
	ck_assert_str_eq(p.options.operands[0], "far:99");
	ck_assert(fm_options_given(&p.options, "tx-size"));
	ck_assert(!fm_options_given(&p.options, "size") && !fm_options_given(&p.options, "json"));
	planning_free(&p);
}
END_TEST

START_TEST(commands_have_their_defaults)
{
	ck_assert_int_eq(planning_parse(&p, "latency -n 100"), 0);
	ck_assert_int_eq(p.options.settings.pattern, FM_PATTERN_PINGPONG);
	ck_assert_uint_eq(p.options.settings.size, 8);
	ck_assert_uint_eq(p.options.settings.duration_ns, 0);
	ck_assert_uint_eq(p.options.settings.warmup_ns, 200000000);
	planning_free(&p);

	ck_assert_int_eq(planning_parse(&p, "bandwidth --contexts 3"), 0);
	ck_assert_uint_eq(p.options.settings.size, 65536);
	ck_assert_uint_eq(p.options.settings.duration_ns, 1000000000);
	ck_assert_uint_eq(p.options.settings.inject, FM_AUTO);
	ck_assert_uint_eq(p.options.settings.endpoints, 3);
	ck_assert_uint_eq(p.options.settings.threads, 3);
	planning_free(&p);

	ck_assert_int_eq(planning_parse(&p, "diff a b"), 0);
	ck_assert_double_eq(p.options.tolerance, 0.05);
	planning_free(&p);
}
END_TEST

START_TEST(each_provider_keeps_its_own_endpoint_type)
{
	size_t count = 0;

	ck_assert_int_eq(planning_parse(&p, "compare -p udp/dgram,tcp,shm/rdm -e msg"), 0);

	struct fm_settings *each = fm_options_each(&p.options, "provider", &count);

	ck_assert_uint_eq(count, 3);
	ck_assert_str_eq(each[1].provider, "tcp");
	ck_assert_int_eq(each[0].endpoint, FM_ENDPOINT_DGRAM);
	ck_assert_int_eq(each[1].endpoint, FM_ENDPOINT_MSG);
	ck_assert_int_eq(each[2].endpoint, FM_ENDPOINT_RDM);
	free(each);
	planning_free(&p);
}
END_TEST

static const struct {
	const char *line, *message;
} mistakes[] = {
	{"", "no command"},
	{"-p tcp latency", "a command must come before -p"},
	{"bandwith", "did you mean bandwidth?"},
	{"latency --provder tcp", "did you mean --provider?"},
	{"latency -size 8", "did you mean --size?"},
	{"latency --zzz", "see fabmark latency --help"},
	{"latency -o wirte", "did you mean write?"},
	{"latency -I 64", "--inject"},
	{"latency -S 64", "use -s"},
	{"latency --iters=5", "use -n"},
	{"latency -p 18515", "use --port"},
	{"latency -p tcp/rc", "not one of auto, rdm, msg, dgram"},
	{"latency -w 100", "needs a unit"},
	{"latency -s", "--size needs a value"},
	{"latency --json --csv x", "--json needs a value"},
	{"latency -s 0", "the minimum is 1 B"},
	{"latency -s 2GiB", "the limit is 1 GiB"},
	{"latency -s 8,,16", "empty"},
	{"latency -s 1,024", "a comma separates values"},
	{"latency -s 64..8", "must rise"},
	{"latency -a -s 8", "exclude each other"},
	{"latency -n 5 -D 1", "exclude each other"},
	{"latency --rate 5/s", "latency does not take --rate; it is a flag of bandwidth, run"},
	{"latency --cpus 3-", "--cpus"},
	{"latency a b", "unexpected 'b'"},
	{"latency -o fetch-add -s 64", "atomics are always 8 bytes"},
	{"latency --agents 3", "do not make pairs"},
	{"latency -p \xff", "not UTF-8"},
	{"bandwidth -t 1,2", "takes one value"},
	{"bandwidth -t 4 --batch 8", "batch 8 is more than depth 4"},
	{"bandwidth -t 4 --signal-every 8", "signal-every 8 is more than depth 4"},
	{"bandwidth --rate 0", "use off for no rate"},
	{"bandwidth --rate 5/s --window batch", "window batch"},
	{"bandwidth --domain endpoint --shared-rx", "one domain"},
	{"bandwidth --domain endpoint --contexts 2", "one domain"},
	{"bandwidth --contexts 2 -q 3", "--contexts also sets"},
	{"bandwidth --degree 2", "use --pattern incast"},
	{"bandwidth --traffic-class dscp:64", "dscp:0 to dscp:63"},
	{"bandwidth -s 1GiB -q 100", "the limit is 64 GiB"},
	{"scan --min-bandwidth 100", "bits or bytes"},
	{"diff a", "diff needs OLD NEW"},
};

START_TEST(mistakes_get_a_cause_and_a_hint)
{
	ck_assert_msg(planning_from_flags(&p, mistakes[_i].line) == -1, "%s", mistakes[_i].line);
	ck_assert_int_eq(p.error.fault, FM_BAD_INPUT);
	ck_assert_contains(p.error.text, mistakes[_i].message);
	planning_free(&p);
}
END_TEST

START_TEST(a_replay_keeps_the_new_flags_on_top)
{
	ck_assert_int_eq(planning_parse(&p, "load -p tcp,shm -D 2s --slo p99=5us --json old"), 0);

	json_t *echo = fm_options_echo(&p.options);

	ck_assert_uint_eq(json_array_size(json_object_get(echo, "provider")), 2);
	ck_assert_int_eq(json_integer_value(json_object_get(echo, "duration_ns")), 2000000000);
	planning_free(&p);

	ck_assert_int_eq(planning_parse(&p, "run old -n 7 --steps 3"), 0);
	ck_assert_int_eq(fm_options_replay(&p.options, "load", echo, &p.error), 0);
	ck_assert_int_eq(p.options.command, FM_COMMAND_LOAD);
	ck_assert_str_eq(p.options.settings.slo, "p99=5us");
	ck_assert_uint_eq(p.options.steps, 3);
	ck_assert_uint_eq(p.options.settings.iterations, 7);
	ck_assert_uint_eq(p.options.settings.duration_ns + p.options.operand_count, 0);
	ck_assert_ptr_null(p.options.json);
	json_decref(echo);
	planning_free(&p);
}
END_TEST

static const struct {
	const char *command, *settings, *message;
} bad_results[] = {
	{"latency", "{\"given\": {\"hosts\": \"far\"}}", "only from the command line"},
	{"latency", "{\"given\": {\"json\": \"x\"}}", "only from the command line"},
	{"latency", "{\"given\": {\"warp\": \"9\"}}", "cannot read the saved setting"},
	{"latency", "{\"given\": {\"size\": 8}}", "cannot read the saved setting"},
	{"latency", "{\"given\": {\"size\": \"0\"}}", "too small"},
	{"latency", "{}", "no settings.given"},
	{"serve", "{\"given\": {}}", "not a measurement"},
};

START_TEST(a_result_gives_only_measurement_settings)
{
	json_t *settings = json_loads(bad_results[_i].settings, 0, NULL);

	ck_assert_int_eq(planning_parse(&p, "run old"), 0);
	ck_assert_int_eq(fm_options_replay(&p.options, bad_results[_i].command, settings, &p.error),
			 -1);
	ck_assert_contains(p.error.text, bad_results[_i].message);
	json_decref(settings);
	planning_free(&p);
}
END_TEST

FM_SUITE(settings)
{
	tcase_add_test(tests, the_table_is_sound);
	tcase_add_test(tests, any_settings_cross_the_wire_unchanged);
	tcase_add_test(tests, the_wire_is_held_to_the_bounds);
	tcase_add_test(tests, flags_take_every_usual_form);
	tcase_add_test(tests, commands_have_their_defaults);
	tcase_add_test(tests, each_provider_keeps_its_own_endpoint_type);
	tcase_add_loop_test(tests, mistakes_get_a_cause_and_a_hint, 0, FM_COUNT(mistakes));
	tcase_add_test(tests, a_replay_keeps_the_new_flags_on_top);
	tcase_add_loop_test(tests, a_result_gives_only_measurement_settings, 0,
			    FM_COUNT(bad_results));
}
