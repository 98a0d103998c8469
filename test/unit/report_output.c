#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/text.h"
#include "unit.h"

enum { NOBODY = 65534 };

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

/* Each test runs in a new folder, as a user whom permissions bind. */
static void enter_folder(void)
{
	char path[] = "/tmp/fabmark-test-XXXXXX";

	if (geteuid() == 0)
		ck_assert_int_eq(seteuid(NOBODY), 0);
	ck_assert_ptr_nonnull(mkdtemp(path));
	ck_assert_int_eq(chdir(path), 0);
}

static void leave_folder(void)
{
	char *path = get_current_dir_name();

	ck_assert_int_eq(chdir("/"), 0);
	ck_assert_int_eq(nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
	free(path);
	ck_assert_int_eq(seteuid(getuid()), 0);
}

static void render_text(FILE *out, const void *text)
{
	fputs(json_string_value(text), out);
}

/* The error's text, or "". */
static struct fm_phrase save(const char *path, const char *text)
{
	struct fm_error error = {0};
	json_t *document = json_string(text);

	ck_assert_int_eq(fm_output_write(path, render_text, document, &error) != 0,
			 error.fault == FM_FAILED);
	json_decref(document);
	return fm_phrase("%s", error.text);
}

static struct fm_phrase contents(const char *path)
{
	struct fm_phrase text = {""};
	int file = open(path, O_RDONLY);

	ck_assert_int_ge(read(file, text.text, sizeof(text.text) - 1), 0);
	close(file);
	return text;
}

static size_t count_files(void)
{
	DIR *folder = opendir(".");
	size_t count = 0;

	ck_assert_ptr_nonnull(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count - 2;
}

static void expect(struct fm_phrase text, const char *part)
{
	ck_assert_msg(*part ? strstr(text.text, part) != NULL : !text.text[0], "\"%s\" for \"%s\"",
		      text.text, part);
}

static struct fm_phrase check(struct fm_options options)
{
	struct fm_error error = {0};

	if (fm_output_check(&options, &error) != 0)
		ck_assert_int_eq(error.fault,
				 strstr(error.text, "cannot write") ? FM_FAILED : FM_BAD_INPUT);
	else
		ck_assert_int_eq(error.fault, FM_NO_FAULT);
	return fm_phrase("%s", error.text);
}

START_TEST(a_reader_sees_the_old_file_or_the_new_and_the_mode_stays)
{
	struct stat status;
	char seen[8] = "";

	expect(save("r", "old"), "");
	ck_assert_int_eq(chmod("r", 0640), 0);

	int reader = open("r", O_RDONLY);

	expect(save("r", "newer"), "");
	ck_assert_int_eq(read(reader, seen, sizeof(seen) - 1), 3);
	close(reader);
	expect(contents("r"), "newer");
	ck_assert_int_eq(stat("r", &status), 0);
	ck_assert_uint_eq(status.st_mode & 0777, 0640);
	ck_assert_uint_eq(count_files(), 1);
}
END_TEST

START_TEST(links_are_followed_even_to_nothing)
{
	struct stat status;

	ck_assert_int_eq(mkdir("runs", 0700) | symlink("today", "runs/latest") |
				 symlink("runs/latest", "r"),
			 0);
	expect(save("r", "first"), "");
	expect(save("r", "second"), "");
	expect(contents("runs/today"), "second");
	ck_assert(lstat("r", &status) == 0 && S_ISLNK(status.st_mode));
	ck_assert_int_eq(symlink("loop", "loop"), 0);
	expect(save("loop", "x"), "symbolic links");
}
END_TEST

START_TEST(a_write_that_fails_keeps_the_old_file)
{
	struct rlimit before;

	expect(save("r", "old"), "");
	getrlimit(RLIMIT_FSIZE, &before);

	json_t *text = json_string("much too long");
	struct fm_error error = {0};

	/* Check records each assertion in a file, so there is none while the limit holds. */
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
	fm_output_write("r", render_text, text, &error);
	setrlimit(RLIMIT_FSIZE, &before);
	json_decref(text);
	ck_assert_str_eq(error.text, "cannot write r: File too large");
	expect(contents("r"), "old");
	ck_assert_uint_eq(count_files(), 1);
}
END_TEST

START_TEST(pipes_are_written_in_place_and_a_closed_one_is_an_error)
{
	char seen[8] = "";
	int ends[2];

	ck_assert_int_eq(mkfifo("fifo", 0600), 0);
	expect(check((struct fm_options){.json = "fifo"}), "");

	int reader = open("fifo", O_RDONLY | O_NONBLOCK);

	expect(save("fifo", "data"), "");
	ck_assert_int_eq(read(reader, seen, sizeof(seen) - 1), 4);
	close(reader);

	int saved = dup(STDOUT_FILENO);

	fflush(stdout);
	ck_assert_int_eq(pipe(ends), 0);
	dup2(ends[1], STDOUT_FILENO);
	close(ends[0]);
	close(ends[1]);

	struct fm_phrase refusal = save("-", "data");

	clearerr(stdout);
	dup2(saved, STDOUT_FILENO);
	close(saved);
	expect(refusal, "standard output: nothing is reading");
}
END_TEST

START_TEST(what_cannot_be_written_is_found_beforehand)
{
	expect(check((struct fm_options){.json = "r", .csv = "s"}), "");
	ck_assert_uint_eq(count_files(), 0);
	expect(check((struct fm_options){.json = "no/r"}), "no/r: its folder does not exist");
	expect(check((struct fm_options){.csv = "."}), "Is a directory");
	expect(check((struct fm_options){.csv = ""}), "cannot write");
	expect(save("r", "kept"), "");
	ck_assert_int_eq(chmod("r", 0444) | mkdir("locked", 0500), 0);
	expect(check((struct fm_options){.json = "r"}), "Permission denied");
	expect(check((struct fm_options){.output = "locked/r"}), "Permission denied");
}
END_TEST

START_TEST(outputs_replace_neither_each_other_nor_an_input)
{
	char input[] = "in";
	char *operands[] = {input};

	expect(check((struct fm_options){.json = "-", .csv = "-"}),
	       "both write to standard output");
	expect(check((struct fm_options){.json = "r", .json_lines = "./r"}), "both write to ./r");
	expect(check((struct fm_options){.json = "/dev/null", .csv = "/dev/null"}), "");
	expect(save("in", "input"), "");
	ck_assert_int_eq(symlink("in", "alias"), 0);
	expect(check((struct fm_options){.command = FM_COMMAND_RUN,
					 .operands = operands,
					 .operand_count = 1,
					 .json = "alias"}),
	       "this command reads");
	expect(check((struct fm_options){.hosts = "@in", .csv = "in"}), "this command reads");
	expect(check((struct fm_options){.key_file = "in", .csv = "in"}), "this command reads");
}
END_TEST

static struct fm_phrase load(const char *text)
{
	struct fm_error error = {0};
	struct fm_result result;
	FILE *file = fopen("r", "w");

	fputs(text, file);
	fclose(file);
	ck_assert_int_eq(fm_result_read("r", &result, &error) != 0, error.fault == FM_BAD_INPUT);
	FM_CLEAR(fm_result, &result);
	return fm_phrase("%s", error.text);
}

static const char whole[] =
	"{\"format\": 1,\r\n\"command\": \"r\\u00e9n \xc3\xa9\", \"a\": [true, "
	"null, -1.5e+3],\r\n\"results\": [{\"a\": [\"\xc3\xa9\\\"}\", 1.5]},\n{}]}";

START_TEST(a_result_cut_anywhere_is_called_truncated)
{
	expect(load(whole), "");
	expect(load(fm_phrase("\xef\xbb\xbf%s\r\n", whole).text), "");
	for (int length = 1; length < (int)strlen(whole); length++)
		expect(load(fm_phrase("%.*s", length, whole).text), "r is truncated");
}
END_TEST

START_TEST(other_files_are_refused_with_the_cause)
{
	static const char *const refusals[][2] = {
		{"", "is empty"},
		{"case,name\n", "not valid JSON at line 1"},
		{"{\"format\": 1,, \"more\": 2}", "not valid JSON"},
		{"{\"start\": {}, \"end\": {}}", "not a fabmark result"},
		{"[1]", "not a fabmark result"},
		{"{\"format\": 2}", "format 2, which is newer"},
		{"{\"format\": 1, \"command\": \"info\"}", "lacks \"results\""},
		{"{\"format\": 1, \"command\": \"run\", \"results\": [{}, 3]}", "results[1]"},
		{"{\"a\": 1}\n{\"a\": 2}\n", "goes on after its JSON document, at line 2"},
		{"\xff\xfe{", "UTF-16"},
		{"\x1f\x8b\x08", "compressed"},
	};
	char deep[5000] = "";
	struct fm_error error;
	struct fm_result result;

	for (size_t i = 0; i < FM_COUNT(refusals); i++)
		expect(load(refusals[i][0]), refusals[i][1]);
	memset(deep, '[', sizeof(deep) - 1);
	expect(load(deep), "nested too deeply");
	ck_assert_int_eq(truncate("r", (1 << 30) + 1), 0);
	ck_assert_int_eq(fm_result_read("r", &result, &error), -1);
	expect(fm_phrase("%s", error.text), "too large");
	ck_assert_int_eq(fm_result_read(".", &result, &error), -1);
	expect(fm_phrase("%s", error.text), "Is a directory");
}
END_TEST

FM_SUITE(report_output)
{
	tcase_add_checked_fixture(tests, enter_folder, leave_folder);
	tcase_add_test(tests, a_reader_sees_the_old_file_or_the_new_and_the_mode_stays);
	tcase_add_test(tests, links_are_followed_even_to_nothing);
	tcase_add_test(tests, a_write_that_fails_keeps_the_old_file);
	tcase_add_test(tests, pipes_are_written_in_place_and_a_closed_one_is_an_error);
	tcase_add_test(tests, what_cannot_be_written_is_found_beforehand);
	tcase_add_test(tests, outputs_replace_neither_each_other_nor_an_input);
	tcase_add_test(tests, a_result_cut_anywhere_is_called_truncated);
	tcase_add_test(tests, other_files_are_refused_with_the_cause);
}
