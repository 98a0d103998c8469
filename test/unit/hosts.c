#include "fabmark/hosts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fabmark/random.h"
#include "unit.h"

static bool by_ssh;
static char doubt[sizeof(((struct fm_hosts *)NULL)->doubt)];

/* Only "known" resolves, and to 10.0.0.9. */
static enum fm_name_meaning look_up(const char *name, const char *address)
{
	if (strcmp(name, "known") != 0)
		return FM_NAME_UNKNOWN;
	return strcmp(address, "10.0.0.9") == 0 ? FM_NAME_IS_ADDRESS : FM_NAME_IS_ELSEWHERE;
}

/* "NAME=PORT ...", with "?" after a port that may be a count; or the error. */
static const char *parsed(const char *list)
{
	static struct fm_error error;
	struct fm_hosts hosts = {.by_ssh = by_ssh, .look_up = look_up};

	error = (struct fm_error){0};
	if (fm_hosts_parse(list, &hosts, &error) < 0)
		ck_assert_int_eq(error.fault, FM_BAD_INPUT);
	for (size_t i = 0; i < hosts.count && !error.fault; i++)
		fm_error_set(&error, FM_NO_FAULT, "%s%s%s=%u%s", error.text, i ? " " : "",
			     hosts.items[i].name, hosts.items[i].port,
			     hosts.items[i].may_be_count ? "?" : "");
	fm_copy(doubt, sizeof(doubt), hosts.doubt);
	free(hosts.items);
	return error.text;
}

static const char *parsed_file(const char *bytes, size_t length)
{
	int file = memfd_create("hosts", MFD_CLOEXEC);
	char list[32];

	ck_assert_int_eq(write(file, bytes, length), (ssize_t)length);
	fm_print(list, sizeof(list), "@/proc/self/fd/%d", file);

	const char *outcome = parsed(list);

	close(file);
	return outcome;
}

#define PARSED_FILE(text) parsed_file(text, sizeof(text) - 1)

static const char *const good[][2] = {
	{"a,b.example:7", "a=0 b.example=7"},
	{" a , b,\tc ,", "a=0 b=0 c=0"},
	{"node[08-11]", "node08=0 node09=0 node10=0 node11=0"},
	{"n[9-10,3]-ib:65535,x", "n9-ib=65535 n10-ib=65535 n3-ib=65535 x=0"},
	{"r[1-2]n[1,2]", "r1n1=0 r1n2=0 r2n1=0 r2n2=0"},
	{"10.0.0.[1-2]", "10.0.0.1=0 10.0.0.2=0"},
	{"h:[7000-7001]", "h=7000 h=7001"},
	{"[::1]:9,[fe80::1%eth0],fd00::2", "::1=9 fe80::1%eth0=0 fd00::2=0"},
	{"me@a:22", "me@a=22"},
	{"me@[fd00::1]:22,me@[::1],me@::1", "me@fd00::1=22 me@::1=0 me@::1=0"},
	{"me@n[1-2]:22", "me@n1=22 me@n2=22"},
};

START_TEST(lists_expand)
{
	ck_assert_str_eq(parsed(good[_i][0]), good[_i][1]);
}

static const char *const bad[][2] = {
	{"-oProxyCommand=x", "not a host name"},
	{"me@-x", "not a host name"},
	{"me@[-x::]:22", "not a host name"},
	{"[-x]", "write a range"},
	{"[-x::]", "not a host name"},
	{"a;b", "not a host name"},
	{"$(id)", "not a host name"},
	{"a`id`", "not a host name"},
	{"a'b", "not a host name"},
	{"a slots=4", "'slots=4' is not a host name"},
	{"n[1-3", "not a host name"},
	{":80", "not a host name"},
	{"a:", "from 1 to 65535"},
	{"a:0", "from 1 to 65535"},
	{"a:65536", "from 1 to 65535"},
	{"a:8o", "from 1 to 65535"},
	{"n[3-1]", "write a range"},
	{"n[]", "write a range"},
	{"n[1-99999999999999999999]", "write a range"},
	{"n[1-4097]", "limit of 4096"},
	{"n[0-999999999]m[0-999999999]", "limit of 4096"},
	{" , ", "names no host"},
	{"@/nonexistent/hosts", "cannot read /nonexistent/hosts"},
	{"@/", "Is a directory"},
	{"@/dev/zero", "limit of 1024 KiB"},
};

START_TEST(bad_lists_are_refused_with_the_cause)
{
	const char *outcome = parsed(bad[_i][0]);

	ck_assert_msg(strstr(outcome, bad[_i][1]), "%s gave %s", bad[_i][0], outcome);
}

START_TEST(files_are_read_as_people_save_them)
{
	ck_assert_str_eq(PARSED_FILE("a\nb:7000\n"), "a=0 b=7000");
	ck_assert_str_eq(PARSED_FILE("\xef\xbb\xbf"
				     "a\r\n\r\n  b:7000 # spare\r\n#c"),
			 "a=0 b=7000");
	ck_assert_str_eq(PARSED_FILE("# old\ra\rb:7000"), "a=0 b=7000");
	ck_assert_ptr_nonnull(strstr(PARSED_FILE("\xff\xfe"
						 "a\0\n\0"),
				     "UTF-16"));
	ck_assert_ptr_nonnull(strstr(PARSED_FILE("a\r\n\r\nb|c\r\n"), ":3: 'b|c' is not"));
}

/* The hosts for servers, those for ssh if they differ, and the words of a doubt under ssh. */
static const struct {
	const char *text, *servers, *ssh, *doubt;
} files[] = {
	{"a b,c\nd:7000 10.0.0.1\n10.0.0.2 10.0.0.3",
	 "a=0 b=0 c=0 d=7000 10.0.0.1=0 10.0.0.2=0 10.0.0.3=0", NULL, NULL},
	/* Open MPI. */
	{"a slots=4\n\tb  SLOTS = 2 max_slots=8 # big\nc max-slots=1\na slots=4", "a=0 b=0 c=0",
	 NULL, NULL},
	{"me@a slots=4\nb:700 slots=1\nn[1-2] slots=2", "a=0 b=700 n1=0 n2=0",
	 "me@a=0 b=700 n1=0 n2=0", NULL},
	{"a username=me port=222\nfd00::1 port=2222", "a=0 fd00::1=0", "me@a=222 fd00::1=2222",
	 NULL},
	/* MPICH. */
	{"a:4\nb:128 ifhn=b-ib user=me\nc:1024", "a=4? b=128? c=1024", "a=4? me@b=128? c=1024",
	 NULL},
	/* PBS, LSF and Grid Engine. */
	{"a\nA\nb\nb\na\n", "a=0 b=0", "a=0 A=0 b=0 b=0 a=0", "`sort -u`"},
	{"a:7000\na:7001\n", "a=7000 a=7001", NULL, NULL},
	{"a 4 b 4\nc 16", "a=0 b=0 c=0", NULL, NULL},
	{"a 4 all.q@a UNDEFINED\nb 8 all.q@b <NULL>", "a=0 b=0", NULL, NULL},
	/* /etc/hosts, and what only looks like it. */
	{"10.0.0.9 known known.example\nfd00::2\tb", "10.0.0.9=0 fd00::2=0", NULL, NULL},
	{"10.0.0.9 known", "10.0.0.9=0", NULL, NULL},
	{"127.0.0.1 localhost\n127.0.1.1 a\n10.0.0.1 a\n10.0.0.2 b\nff02::1 ip6-allnodes",
	 "10.0.0.1=0 10.0.0.2=0", NULL, "read as one host"},
	{"10.0.0.1 known\n10.0.0.2 b", "10.0.0.1=0 known=0 10.0.0.2=0 b=0", NULL,
	 "read as separate hosts"},
	{"# two\n10.0.0.1 b\n", "10.0.0.1=0 b=0", NULL, "read as separate hosts"},
	{"10.0.0.1, a\n10.0.0.2 b:7000", "10.0.0.1=0 a=0 10.0.0.2=0 b=7000", NULL, NULL},
};

START_TEST(the_files_of_other_programs_name_each_host_once)
{
	const char *text = files[_i].text;

	ck_assert_str_eq(parsed_file(text, strlen(text)), files[_i].servers);
	by_ssh = true;
	ck_assert_str_eq(parsed_file(text, strlen(text)),
			 files[_i].ssh ? files[_i].ssh : files[_i].servers);
	ck_assert_msg(files[_i].doubt ? strstr(doubt, files[_i].doubt) != NULL : !*doubt, "%s",
		      doubt);
}

static const char *const bad_files[][2] = {
	{"a\nb slot=4", ":2: 'slot=4' is not an option of an Open MPI or MPICH host file"},
	{"rank 0=a slot=1", "is not an option"},
	{"slots=4", "is not an option"},
	{"a slots=", "is not an option"},
	{"a user=-oProxyCommand", "not a host name"},
	{"n[1-4000] slots=1\nn[1-4000] slots=1", "limit of 4096"},
	{"a port=x", "from 1 to 65535"},
};

START_TEST(bad_files_are_refused_with_the_form)
{
	by_ssh = true;

	const char *outcome = parsed_file(bad_files[_i][0], strlen(bad_files[_i][0]));

	ck_assert_msg(strstr(outcome, bad_files[_i][1]), "%s", outcome);
}

START_TEST(no_name_that_passes_is_an_option_or_shell_text)
{
	static const char alphabet[] = "ab01[]-,:@%. ;$`'\"\\\n*";
	struct fm_random random = fm_random_stream(5, 0);
	size_t passed = 0;

	for (int i = 0; i < 20000; i++) {
		struct fm_hosts hosts = {0};
		struct fm_error error;
		char list[9] = "";

		for (uint64_t at = fm_random_below(&random, sizeof(list)); at-- > 0;)
			list[at] = alphabet[fm_random_below(&random, sizeof(alphabet) - 1)];
		if (*list != '@')
			fm_hosts_parse(list, &hosts, &error);
		for (size_t host = 0; host < hosts.count; host++, passed++)
			ck_assert_msg(*hosts.items[host].name != '-' &&
					      !strpbrk(hosts.items[host].name, "[], ;$`'\"\\\n*"),
				      "%s", list);
		free(hosts.items);
	}
	ck_assert_uint_gt(passed, 1000);
}

FM_SUITE(hosts)
{
	tcase_add_loop_test(tests, lists_expand, 0, FM_COUNT(good));
	tcase_add_loop_test(tests, bad_lists_are_refused_with_the_cause, 0, FM_COUNT(bad));
	tcase_add_test(tests, files_are_read_as_people_save_them);
	tcase_add_loop_test(tests, the_files_of_other_programs_name_each_host_once, 0,
			    FM_COUNT(files));
	tcase_add_loop_test(tests, bad_files_are_refused_with_the_form, 0, FM_COUNT(bad_files));
	tcase_add_test(tests, no_name_that_passes_is_an_option_or_shell_text);
}
