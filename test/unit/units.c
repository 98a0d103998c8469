#include "fabmark/units.h"

#include <math.h>

#include "fabmark/random.h"
#include "planning.h"

typedef int parse_fn(const char *text, uint64_t *value, struct fm_error *error);

static const struct {
	parse_fn *parse;
	const char *text;
	uint64_t value;
} wholes[] = {
	{fm_parse_size, "64", 64},
	{fm_parse_size, "010", 10},
	{fm_parse_size, "4k", 4096},
	{fm_parse_size, " 4 KiB ", 4096},
	{fm_parse_size, "4\u00a0kib", 4096},
	{fm_parse_size, "4kB", 4000},
	{fm_parse_size, "4KB", 4000},
	{fm_parse_size, "1.5M", 1572864},
	{fm_parse_size, "1.1mb", 1100000},
	{fm_parse_size, "2GB", 2000000000},
	{fm_parse_size, "8 bytes", 8},
	{fm_parse_count, "1e6", 1000000},
	{fm_parse_count, "4k", 4096},
	{fm_parse_count, "18446744073709551615", UINT64_MAX},
	{fm_parse_time, "2", 2000000000},
	{fm_parse_time, "0.1", 100000000},
	{fm_parse_time, "200MS", 200000000},
	{fm_parse_time, "50\u00b5s", 50000},
	{fm_parse_time, "1.5 min", 90000000000},
	{fm_parse_time, "1h", 3600000000000},
	{fm_parse_time, "7ns", 7},
};

START_TEST(whole_quantities_read_as_people_spell_them)
{
	struct fm_error error = {0};
	uint64_t value = 0;

	ck_assert_msg(wholes[_i].parse(wholes[_i].text, &value, &error) == 0, "%s", error.text);
	ck_assert_uint_eq(value, wholes[_i].value);
}
END_TEST

static const struct {
	parse_fn *parse;
	const char *text, *cause;
} refusals[] = {
	{fm_parse_size, "", "not a size"},
	{fm_parse_size, "-1", "not a size"},
	{fm_parse_size, "0x10", "not a size"},
	{fm_parse_size, "nan", "not a size"},
	{fm_parse_size, "4 KiB each", "not a size"},
	{fm_parse_size, "1 024", "not a size"},
	{fm_parse_size, "1.5", "not a whole number of bytes"},
	{fm_parse_size, "99999999999999T", "too large"},
	{fm_parse_count, "18446744073709551616", "too large"},
	{fm_parse_count, "1e999", "too large"},
	{fm_parse_count, "5s", "not a count"},
	{fm_parse_time, "1,5s", "not a time"},
	{fm_parse_time, "0.5ns", "not a whole number of nanoseconds"},
};

START_TEST(other_text_is_refused_with_its_cause)
{
	struct fm_error error = {0};
	uint64_t value = 7;

	ck_assert_int_eq(refusals[_i].parse(refusals[_i].text, &value, &error), -1);
	ck_assert_int_eq(error.fault, FM_BAD_INPUT);
	ck_assert_contains(error.text, refusals[_i].cause);
	ck_assert_uint_eq(value, 7);
}
END_TEST

static const struct {
	const char *text;
	struct fm_rate rate; /* Zero if it is refused. */
} rates[] = {
	{"1000/s", {1000, false}},  {"1000", {1000, false}},  {"10k/s", {1e4, false}},
	{"2 Mops/s", {2e6, false}}, {"5 msg/s", {5, false}},  {"5Gb/s", {5e9, true}},
	{"5gb/S", {5e9, true}},	    {"5GB/s", {4e10, true}},  {"5 Gbps", {5e9, true}},
	{"5GBIT/s", {5e9, true}},   {"1KiB/s", {8192, true}}, {"1e3b/s", {1000, true}},
	{"5G", {0, false}},	    {"5Gb/ms", {0, false}},   {"1e999/s", {0, false}},
};

START_TEST(rates_tell_operations_bits_and_bytes_apart)
{
	struct fm_error error;
	struct fm_rate rate = {0};

	ck_assert_int_eq(fm_parse_rate(rates[_i].text, &rate, &error),
			 rates[_i].rate.per_second > 0 ? 0 : -1);
	ck_assert_double_eq(rate.per_second, rates[_i].rate.per_second);
	ck_assert(rate.in_bits == rates[_i].rate.in_bits);
}
END_TEST

START_TEST(a_fraction_of_one_or_more_needs_its_percent_sign)
{
	struct fm_error error;
	double fraction = 0;

	ck_assert_int_eq(fm_parse_fraction("2 %", &fraction, &error), 0);
	ck_assert_double_eq(fraction, 0.02);
	ck_assert_int_eq(fm_parse_fraction("0.05", &fraction, &error), 0);
	ck_assert_double_eq(fraction, 0.05);
	ck_assert_int_eq(fm_parse_fraction("2", &fraction, &error), -1);
}
END_TEST

START_TEST(figures_show_three_digits)
{
	ck_assert_str_eq(fm_show_size(4096).text, "4 KiB");
	ck_assert_str_eq(fm_show_size(1472).text, "1472 B");
	ck_assert_str_eq(fm_show_time(731).text, "731 ns");
	ck_assert_str_eq(fm_show_time(6214).text, "6.21 us");
	ck_assert_str_eq(fm_show_time(999.6).text, "1.00 us");
	ck_assert_str_eq(fm_show_time(9996).text, "10.0 us");
	ck_assert_str_eq(fm_show_time(NAN).text, "-");
	ck_assert_str_eq(fm_show_rate(1.85e6).text, "1.85 M/s");
	ck_assert_str_eq(fm_show_bandwidth(13.3e9).text, "13.3 GB/s");
	ck_assert_str_eq(fm_show_bit_rate(1e11).text, "100 Gb/s");
}
END_TEST

START_TEST(what_is_shown_reads_back)
{
	struct fm_random random = fm_random_stream(1, 0);
	struct fm_error error;

	for (int i = 0; i < 2000; i++) {
		uint64_t value = (uint64_t)(fm_random_below(&random, 5000) + 100)
				 << fm_random_below(&random, 36);
		double close = (double)value * 0.0051;
		uint64_t read = 0;
		struct fm_rate rate = {0};

		fm_parse_size(fm_show_size(value).text, &read, &error);
		ck_assert_uint_eq(read, value);
		fm_parse_time(fm_show_time((double)value).text, &read, &error);
		ck_assert_double_eq_tol((double)read, (double)value, close);
		fm_parse_rate(fm_show_bandwidth((double)value).text, &rate, &error);
		ck_assert_double_eq_tol(rate.per_second / 8, (double)value, close);
	}
}
END_TEST

FM_SUITE(units)
{
	tcase_add_loop_test(tests, whole_quantities_read_as_people_spell_them, 0, FM_COUNT(wholes));
	tcase_add_loop_test(tests, other_text_is_refused_with_its_cause, 0, FM_COUNT(refusals));
	tcase_add_loop_test(tests, rates_tell_operations_bits_and_bytes_apart, 0, FM_COUNT(rates));
	tcase_add_test(tests, a_fraction_of_one_or_more_needs_its_percent_sign);
	tcase_add_test(tests, figures_show_three_digits);
	tcase_add_test(tests, what_is_shown_reads_back);
}
