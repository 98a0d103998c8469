#include "plan/matrix_file.h"

#include <inttypes.h>
#include <stdlib.h>

#include "planning.h"

/* "3: 0>1=10 2>0=30", or the error. */
static struct planning_text parsed(const char *text)
{
	struct planning_text out = {""};
	struct fm_traffic_matrix matrix;
	struct fm_error error = {0};
	json_t *json = fm_matrix_parse("m", text, &error);

	if (!json) {
		ck_assert_int_eq(error.fault, FM_BAD_INPUT);
		fm_copy(out.text, sizeof(out.text), error.text);
		return out;
	}
	FM_READ(fm_traffic_matrix, &matrix, json);
	fm_print(out.text, sizeof(out.text), "%" PRId64 ":", matrix.agents);
	FM_FOR(pair, matrix.pairs)
		fm_print(out.text + strlen(out.text), sizeof(out.text) - strlen(out.text),
			 " %" PRId64 ">%" PRId64 "=%" PRId64, pair->from, pair->to, pair->bytes);
	FM_CLEAR(fm_traffic_matrix, &matrix);
	json_decref(json);
	return out;
}

static const char *const spellings[] = {
	"0 1024 1500000\n0 0 7\n2048 0 0\n",
	"# bytes\n\n  0\t\t1024   1500000 # first\n  0\t\t0 7\n\n2048\t0\t\t0",
	"0 1 KiB 1.5 MB\n0 0 7 B\n2k 0 0\n",
	"0,1024,1500000,\n0,0,7,\n2048,0,0,\n,,,\n",
	",1024,1500000\n,,7\n2048,,\n",
	"-\t1KiB\t1.5e6\n0\t-\t7.0\n2048\t0\t-\n",
	"\"0\",\"1,024\",\"1,500,000\"\n0,0,7\n\"2,048\",0,0\n",
	"sep=;\n0;1.024;1,5 MB\n0;0;7,00\n2 048;0;0\n",
	",0,1,2\n0,0,1024,1500000\n1,0,0,7\n2,2048,0,0\n",
	"from\\to,1,2,3\n1,0,1024,1500000\n2,0,0,7\n3,2048,0,0\n",
	"  0 1 2\n0 0 1024 1500000\n1 0 0 7\n2 2048 0 0\n",
	"a,b,c\n0,1024,1500000\n0,0,7\n2048,0,0\n",
	"a 0 1024 1500000\nb 0 0 7\nc 2048 0 0\n",
	"Traffic,,,\n,,,\n,a,b,c\na,0,1024,1500000\nb,,,7\nc,2048,,\nSource: a trace,,,\n",
	",a,b,c,Total\na,0,1024,1500000,1501024\nb,0,0,7,7\nc,2048,0,0,2048\nTotal,2048,1,1,1\n",
	"Traffic of 3 ranks\n0 1024 1500000\n0 0 7\n2048 0 0\n",
	"0 1 1024\n0 2 1500000\n1 2 7\n2 0 2048\n",
	"bytes,dst,src\n1k,1,0\n1.5MB,2,0\n7,2,1\n2k,0,2\n",
};

START_TEST(a_matrix_reads_the_same_however_it_was_saved)
{
	ck_assert_str_eq(parsed(spellings[_i]).text, "3: 0>1=1024 0>2=1500000 1>2=7 2>0=2048");
}
END_TEST

static const struct {
	const char *text, *outcome;
} others[] = {
	{",a,b,c\nc,5,,\na,,6,\nb,,,\n", "3: 2>0=5 0>1=6"},
	{"0 1 2\n1 0 2\n2 1 0\n", "3: 0>1=1 0>2=2 1>0=1 1>2=2 2>0=2 2>1=1"},
	{"9 1\n2 9\n", "2: 0>0=9 0>1=1 1>0=2 1>1=9"},
	{"3 0 1M\n", "4: 3>0=1048576"},
	{"", "m has no sizes"},
	{"0 100 200\n100 0 300\n", "m:1: the matrix has 2 rows, but this one has 3 sizes"},
	{"0 1000 2000\n1000 0\n1000 2000 0\n", "m:2: the matrix has 3 rows, but this one has 2"},
	{"0 -5\n1 0\n", "m:1: '-5' is not a size"},
	{"0 5\n1x 0\n", "m:2: '1x' is not a size"},
	{"0 5\nlots 0\n", "m:2: 'lots' is not a size"},
	{",a,b\na,0,#DIV/0!\nb,1,0\n", "m:2: '#DIV/0!' is not a size"},
	{"from,to,bytes\n#N/A,1,5\n", "m:2: '#N/A' is not an agent's number"},
	{",a,b,c\na,0,1,2\nb,1,0,2\n", "m:2: the matrix has 2 rows, but this one has 3"},
	{"from,to,bytes\n0,1,\n", "m:2: the pair has no size"},
	{",a,b\n\"a\nx\",0,1\nb,1,0\n", "m:2: a quote is not closed"},
	{"0 1.5\n1 0\n", "not a whole number"},
	{"0 65G\n1 0\n", "limit of 64 GiB"},
	{"0;1,500 MB\n1;0\n", "thousands or decimals"},
	{"MiB,a,b\na,0,1\nb,1,0\n", "m:1: 'MiB' names a unit"},
	{",a,b\na,0,1\na,1,0\n", "m:3: 'a' has two rows"},
	{"0 1 1000\n1 2 1000\n2 0 1000\n", "a square or a list of three pairs"},
	{"from,to,bytes\n0,4096,1\n", "m:2: '4096' is not an agent's number"},
	{"from,to,bytes\n0,1,1,024\n", "m:2: the line has more cells"},
};

START_TEST(other_files_give_their_pairs_or_the_cause)
{
	struct planning_text outcome = parsed(others[_i].text);

	ck_assert_contains(outcome.text, others[_i].outcome);
}
END_TEST

FM_SUITE(traffic_matrix)
{
	tcase_add_loop_test(tests, a_matrix_reads_the_same_however_it_was_saved, 0,
			    FM_COUNT(spellings));
	tcase_add_loop_test(tests, other_files_give_their_pairs_or_the_cause, 0, FM_COUNT(others));
}
