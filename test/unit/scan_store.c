/* What a scan keeps and reads back, the signs in its rows, and the cards that it names. */
#include <stdlib.h>
#include <unistd.h>

#include "fabmark/pairs.h"
#include "scan/cards.h"
#include "scan/signs.h"
#include "scan/store.h"
#include "unit.h"

static void start_scan(struct fm_result *result, uint32_t hosts)
{
	fm_result_start(result, FM_COMMAND_SCAN, NULL);
	result->verdict = FM_NEW(fm_verdict);
	for (uint32_t i = 0; i < hosts; i++) {
		struct fm_result_agent *agent = FM_APPEND(fm_result_agent, &result->agents);

		agent->agent = i;
		fm_set_format(&agent->name, "n%u", i);
	}
}

static void measure(struct fm_scan_store *store, struct fm_scan_case_id id, bool slow)
{
	double value = 1000.0 * (id.from + 1) + id.to;
	struct fm_row row;

	FM_INIT(fm_row, &row);
	fm_set_text(&row.name, fm_pair_case_names[id.is_bandwidth]);
	fm_set_format(&row.key, "%s %u->%u n%u -> n%u", row.name, id.from, id.to, id.from, id.to);
	row.status = FM_ROW_OK;
	row.figures.bytes_per_second = row.figures.latency.p50_ns = value;
	fm_scan_store_row(store, id, &row, slow);
	fm_scan_store_case(store, &(struct fm_scan_outcome){
					  id, value, slow ? FM_FINDING_SLOW : FM_FINDING_OK, slow});
	FM_CLEAR(fm_row, &row);
}

/* Each host streams to the next few. The hosts from `first_slow` on are slow. */
static void scan(struct fm_result *result, uint32_t hosts, uint32_t peers, uint32_t first_slow,
		 bool quick)
{
	start_scan(result, hosts);

	struct fm_scan_store *store = fm_scan_store_open(result, 1, quick);

	fm_scan_store_begin_rail(store, "");
	for (uint32_t from = 0; from < hosts; from++)
		for (uint32_t step = 1; step <= peers; step++)
			measure(store, (struct fm_scan_case_id){from, (from + step) % hosts, true},
				from >= first_slow);
	fm_scan_store_close(store);
}

static char *rendered(fm_render_fn *render, const struct fm_result *result)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	render(out, result);
	fclose(out);
	return text;
}

static size_t count_of(const char *text, const char *part)
{
	size_t count = 0, length = strlen(part);

	for (; *text; text++)
		count += *text == *part && strncmp(text, part, length) == 0;
	return count;
}

static void expect_same_after_saving(const struct fm_result *result)
{
	fm_render_fn *const renders[] = {fm_render_result, fm_render_csv, fm_render_table};
	char path[] = "/tmp/fabmark-test-XXXXXX";
	struct fm_result saved;
	struct fm_error error;

	close(mkstemp(path));
	ck_assert_int_eq(fm_output_write(path, fm_render_result, result, &error), 0);
	ck_assert_int_eq(fm_result_read_all(path, &saved, NULL, &error), 0);
	unlink(path);
	for (size_t i = 0; i < FM_COUNT(renders); i++) {
		char *before = rendered(renders[i], result), *after = rendered(renders[i], &saved);

		ck_assert_msg(strcmp(before, after) == 0, "rendering %zu differs", i);
		free(before);
		free(after);
	}
	FM_CLEAR(fm_result, &saved);
}

START_TEST(a_full_scan_writes_more_rows_than_it_holds)
{
	struct fm_result result;

	scan(&result, 34, 33, 33, false);

	char *json = rendered(fm_render_result, &result);

	ck_assert_uint_eq(result.results.count, FM_ROWS_IN_MEMORY + 33);
	ck_assert_uint_eq(count_of(json, "\"case\":"), 34 * 33);
	ck_assert_uint_eq(count_of(json, "\"remeasured\": true"), 33);
	ck_assert_ptr_null(strstr(json, "bandwidth_findings"));
	expect_same_after_saving(&result);
	free(json);
	FM_CLEAR(fm_result, &result);
}
END_TEST

START_TEST(a_compact_scan_bounds_its_suspects_and_loses_no_figure)
{
	struct fm_result result;

	scan(&result, 300, 6, 2, true);

	char *csv = rendered(fm_render_csv, &result);
	const struct fm_pair_cell *cell = fm_pairs_find(fm_pairs_rail(result.pairs, ""), 1, 5);

	ck_assert_uint_lt(result.results.count, FM_ROWS_IN_MEMORY);
	ck_assert_int_gt(result.results.items[result.results.count - 1].pair.from, 290);
	ck_assert_int_eq(result.results.items[1].pair.finding, FM_FINDING_SLOW);
	ck_assert_float_eq(cell->values[FM_PAIR_BANDWIDTH], 2005);
	ck_assert_uint_eq(count_of(csv, "\n"), 1 + 300 * 6);
	ck_assert_uint_eq(count_of(csv, "bandwidth 1->5 n1 -> n5,"), 1);
	expect_same_after_saving(&result);
	free(csv);
	FM_CLEAR(fm_result, &result);
}
END_TEST

static bool keeps_all(uint32_t hosts, size_t rails, bool quick)
{
	struct fm_result result;

	start_scan(&result, hosts);

	struct fm_scan_store *store = fm_scan_store_open(&result, rails, quick);
	bool all = fm_scan_store_keeps_all(store);

	fm_scan_store_close(store);
	FM_CLEAR(fm_result, &result);
	return all;
}

START_TEST(the_size_of_a_scan_decides_how_it_is_stored)
{
	struct fm_error error;

	ck_assert(keeps_all(290, 1, false) && !keeps_all(291, 1, false));
	ck_assert(keeps_all(102, 8, false) && !keeps_all(104, 8, false));
	ck_assert(keeps_all(128, 8, true) && !keeps_all(129, 1, true));
	ck_assert_int_eq(fm_scan_check_size(4096, 2, false, 1 << 30, &error), 0);
	ck_assert_int_eq(fm_scan_check_size(4096, 2, false, 1 << 29, &error), -1);
	ck_assert_ptr_nonnull(strstr(error.text, "512 MiB available"));
	ck_assert_int_eq(fm_scan_check_size(4096, 8, true, 1 << 29, &error), 0);
	ck_assert_int_eq(fm_scan_check_size(4096, 8, false, UINT64_MAX, &error), -1);
	ck_assert_ptr_nonnull(strstr(error.text, "use --quick"));
}
END_TEST

static struct fm_row_end *add_end(struct fm_row *row, double preempted)
{
	struct fm_row_end *end = FM_APPEND(fm_row_end, &row->ends);

	end->agent = (int64_t)row->ends.count - 1;
	end->preempted_share = preempted;
	fm_counts_add(&end->cpus, 0);
	return end;
}

START_TEST(signs_leave_out_what_a_case_did_to_itself)
{
	struct fm_row row;

	FM_INIT(fm_row, &row);
	add_end(&row, 0.5)->loss = (struct fm_end_loss){1000, 7, FM_NO_COUNT, 0};
	add_end(&row, 0.75)->loss = (struct fm_end_loss){500, 0, 30, 2};

	struct fm_scan_signs back = fm_scan_signs_of(&row, 1, 0);

	ck_assert(back.preempted[0] == 0.75 && back.preempted[1] == 0.5);
	ck_assert(back.packets == 500 && back.lost == 0 && back.errors[0] == 2);

	row.ends.items[0].crowded = row.ends.items[1].crowded = true;
	fm_set_text(&row.endpoint, "dgram");
	row.figures.ops.completed = 800;
	row.figures.ops.lost = 40;

	struct fm_scan_signs shared = fm_scan_signs_of(&row, 0, 1);

	ck_assert(shared.preempted[0] == 0.25 && shared.preempted[1] == 0.25);
	ck_assert(shared.packets == 800 && shared.lost == 10);
	ck_assert(isnan(fm_scan_signs_of(&row, 0, 2).lost));
	FM_CLEAR(fm_row, &row);
}
END_TEST

START_TEST(a_card_is_named_only_if_it_is_below_most_others)
{
	const struct fm_scan_card cards[] = {
		{"a", 400e9, 16, 32, 9000}, {"b", 200e9, 8, 32, 9000}, {"c", 400e9, 16, 32, 1500},
		{"d", 400e9, 16, 32, 9216}, {"e", 0, 0, 0, 0},
	};
	const struct fm_scan_card halves[] = {{"a", .mtu = 9000},
					      {"b", .mtu = 9000},
					      {"c", .mtu = 1500},
					      {"d", .mtu = 1500},
					      {"e", .mtu = 0}};
	struct fm_result result;

	start_scan(&result, FM_COUNT(cards));
	fm_verdict_add_cards(&result, "r", halves);
	fm_verdict_add_cards(&result, "r", cards);

	const struct fm_bad_host *bad = result.verdict->bad_hosts.items;

	ck_assert_uint_eq(result.verdict->bad_hosts.count, 2);
	ck_assert_str_eq(bad[0].reason,
			 "b trained at a port speed of 200 Gb/s, against 400 Gb/s on its peers; "
			 "b has a PCIe link of 32 GT/s x8, against 32 GT/s x16 on its peers");
	ck_assert_str_eq(bad[1].host, "n2");
	ck_assert_str_eq(bad[1].reason, "c has an MTU of 1500, against 9000 on its peers");
	FM_CLEAR(fm_result, &result);
}
END_TEST

FM_SUITE(scan_store)
{
	tcase_add_test(tests, a_full_scan_writes_more_rows_than_it_holds);
	tcase_add_test(tests, a_compact_scan_bounds_its_suspects_and_loses_no_figure);
	tcase_add_test(tests, the_size_of_a_scan_decides_how_it_is_stored);
	tcase_add_test(tests, signs_leave_out_what_a_case_did_to_itself);
	tcase_add_test(tests, a_card_is_named_only_if_it_is_below_most_others);
}
