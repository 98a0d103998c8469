#include "fabmark/hosts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fabmark/random.h"
#include "unit.h"

/* "NAME=PORT ...", or the error. */
static const char *parsed(const char *list)
{
	static struct fm_error error;
	struct fm_hosts hosts = {0};

	error = (struct fm_error){0};
	if (fm_hosts_parse(list, &hosts, &error) < 0)
		ck_assert_int_eq(error.fault, FM_BAD_INPUT);
	for (size_t i = 0; i < hosts.count && !error.fault; i++)
		fm_error_set(&error, FM_NO_FAULT, "%s%s%s=%u", error.text, i ? " " : "",
			     hosts.items[i].name, hosts.items[i].port);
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
	ck_assert_str_eq(PARSED_FILE("a\nb:7\n"), "a=0 b=7");
	ck_assert_str_eq(PARSED_FILE("\xef\xbb\xbf"
				     "a\r\n\r\n  b:7 # spare\r\n#c"),
			 "a=0 b=7");
	ck_assert_str_eq(PARSED_FILE("# old\ra\rb:7"), "a=0 b=7");
	ck_assert_ptr_nonnull(strstr(PARSED_FILE("\xff\xfe"
						 "a\0\n\0"),
				     "UTF-16"));
	ck_assert_ptr_nonnull(strstr(PARSED_FILE("a\r\n\r\nb|c\r\n"), ":3: 'b|c' is not"));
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
	tcase_add_test(tests, no_name_that_passes_is_an_option_or_shell_text);
}
