#include "control/key.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unit.h"

#define KEY "0123456789abcdef0123456789abcdef"

static char home[] = "/tmp/fabmark-key-XXXXXX";
static struct fm_key key;
static struct fm_error error;

static void make_home(void)
{
	ck_assert_ptr_nonnull(mkdtemp(home));
	ck_assert_int_eq(chdir(home), 0);
	setenv("HOME", home, 1);
	unsetenv("XDG_CONFIG_HOME");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	(void)type;
	(void)walk;
	return remove(path);
}

static void remove_home(void)
{
	nftw(home, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static int load(const char *text)
{
	umask(077);

	FILE *file = fopen("key", "we");

	ck_assert_ptr_nonnull(file);
	fputs(text, file);
	fclose(file);
	return fm_key_load("key", false, &key, &error);
}

START_TEST(the_first_use_makes_a_private_key)
{
	struct stat file;

	umask(0);
	ck_assert_int_eq(fm_key_load(NULL, false, &key, &error), 0);
	ck_assert_uint_eq(strlen(key.text), FM_KEY_MADE_LENGTH);
	ck_assert_int_eq(stat(".config/fabmark/key", &file), 0);
	ck_assert_uint_eq(file.st_mode & ALLPERMS, 0600);
	ck_assert_uint_eq(file.st_nlink, 1);
}

START_TEST(those_who_make_it_at_once_agree)
{
	enum { MAKERS = 8 };
	char theirs[FM_KEY_MADE_LENGTH];
	int keys[2];

	ck_assert_int_eq(pipe(keys), 0);
	for (int i = 0; i < MAKERS; i++)
		if (fork() == 0)
			_exit(fm_key_load(NULL, false, &key, &error) < 0 ||
			      write(keys[1], key.text, sizeof(theirs)) < 0);
	close(keys[1]);
	ck_assert_int_eq(fm_key_load(NULL, false, &key, &error), 0);
	for (int i = 0; i < MAKERS; i++) {
		ck_assert_int_eq(read(keys[0], theirs, sizeof(theirs)), sizeof(theirs));
		ck_assert_mem_eq(theirs, key.text, sizeof(theirs));
		wait(NULL);
	}
}

static const char *const spellings[] = {KEY, KEY "\n", "\xef\xbb\xbf" KEY "\r\n",
					"\n \t" KEY " \n\n"};

START_TEST(a_key_is_the_same_however_it_was_saved)
{
	ck_assert_int_eq(load(spellings[_i]), 0);
	ck_assert_str_eq(key.text, KEY);
}

START_TEST(a_short_key_is_refused_by_its_characters)
{
	ck_assert_int_eq(load("\xc3\xa9"
			      "123456789abcdef0123456789abcde \n"),
			 -1);
	ck_assert_int_eq(error.fault, FM_BAD_INPUT);
	ck_assert_ptr_nonnull(strstr(error.text, "has 31 characters and needs 32"));
}

START_TEST(a_key_may_fill_its_file_to_the_limit)
{
	char text[FM_KEY_MAX_BYTES + 2] = "";

	memset(text, 'k', FM_KEY_MAX_BYTES);
	ck_assert_int_eq(load(text), 0);
	ck_assert_str_eq(key.text, text);
	text[FM_KEY_MAX_BYTES] = 'k';
	ck_assert_int_eq(load(text), -1);
	ck_assert_ptr_nonnull(strstr(error.text, "limit of 4 KiB"));
}

START_TEST(only_a_server_makes_a_key_that_was_named)
{
	ck_assert_int_eq(fm_key_load("new/key", false, &key, &error), -1);
	ck_assert_ptr_nonnull(strstr(error.text, "cannot read new/key"));
	ck_assert_int_eq(fm_key_load("new/key", true, &key, &error), 0);
	ck_assert_int_eq(fm_key_load("new/key", false, &key, &error), 0);
}

FM_SUITE(key)
{
	tcase_add_checked_fixture(tests, make_home, remove_home);
	tcase_add_test(tests, the_first_use_makes_a_private_key);
	tcase_add_test(tests, those_who_make_it_at_once_agree);
	tcase_add_loop_test(tests, a_key_is_the_same_however_it_was_saved, 0, FM_COUNT(spellings));
	tcase_add_test(tests, a_short_key_is_refused_by_its_characters);
	tcase_add_test(tests, a_key_may_fill_its_file_to_the_limit);
	tcase_add_test(tests, only_a_server_makes_a_key_that_was_named);
}
