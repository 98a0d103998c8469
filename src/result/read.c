/* Reads a saved result, or says why a file is not one. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "config.h"
#include "fabmark/plan.h"
#include "plan/document.h"
#include "result/divert.h"
#include "result/intake.h"
#include "result/spool.h"

struct source {
	const struct fm_file_text *file;
	size_t bytes;
	int failure;
	char start[4];		  /* The first bytes, after any byte-order mark. */
	size_t parsed;		  /* Bytes that the JSON library was given. */
	struct fm_intake *intake; /* Takes the rows and the pairs. */
};

static size_t read_some(void *buffer, size_t size, void *data)
{
	struct source *source = data;
	const struct fm_file_text *file = source->file;
	size_t got = 0;

	if (source->bytes < file->size) {
		got = FM_MIN(size, file->size - source->bytes);
		memcpy(buffer, file->text + source->bytes, got);
	} else if (file->rest) {
		got = fread(buffer, 1, size, file->rest);
		source->failure = ferror(file->rest) ? errno : 0;
	}
	if (source->bytes == 0) {
		size_t mark = got >= 3 && memcmp(buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

		memset(buffer, ' ', mark);
		memcpy(source->start, (char *)buffer + mark,
		       FM_MIN(got - mark, sizeof(source->start)));
	}
	source->bytes += got;
	if (source->bytes > FM_MAX_RESULT_BYTES)
		source->failure = EFBIG;
	return source->failure ? (size_t)-1 : got;
}

static bool is_utf16(const char start[4])
{
	/* Without a byte-order mark, every other byte of ASCII text is zero. */
	bool unmarked =
		start[0] ? !start[1] && start[2] && !start[3] : start[1] && !start[2] && start[3];

	return unmarked || memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0;
}

static int explain(const struct source *source, const json_error_t *cause, struct fm_error *error)
{
	enum json_error_code code = json_error_code(cause);
	const char *unpacker = fm_unpacker_for(source->start, sizeof(source->start));

	if (source->failure == EFBIG)
		return fm_fail(error, FM_BAD_INPUT, "is too large: a result may have up to 1 GiB");
	if (source->failure)
		return fm_fail(error, FM_BAD_INPUT, "cannot be read: %s",
			       strerror(source->failure));
	if (source->bytes == 0)
		return fm_fail(error, FM_BAD_INPUT, "is empty; make a result with --json FILE");
	if (is_utf16(source->start))
		return fm_fail(error, FM_BAD_INPUT, "is UTF-16 text; save it as UTF-8");
	if (unpacker)
		return fm_fail(error, FM_BAD_INPUT, "is compressed; unpack it with %s", unpacker);
	if (code == json_error_stack_overflow)
		return fm_fail(error, FM_BAD_INPUT, "is nested too deeply to be a fabmark result");
	if (code == json_error_end_of_input_expected)
		return fm_fail(error, FM_BAD_INPUT,
			       "goes on after its JSON document, at line %d; give one result, as "
			       "--json writes it",
			       cause->line);
	/* A cut inside a word, a number or a character reads as a fault at the very end. */
	size_t unread = source->parsed - (size_t)cause->position;

	if (code == json_error_premature_end_of_input ||
	    (source->start[0] == '{' && unread <= (code == json_error_invalid_utf8 ? 3U : 0U)))
		return fm_fail(error, FM_BAD_INPUT,
			       "is truncated: the JSON ends early, at line %d; copy the file again",
			       cause->line);
	return fm_fail(error, FM_BAD_INPUT,
		       "is not a fabmark result: not valid JSON at line %d (%s); make one with "
		       "--json FILE",
		       cause->line, cause->text);
}

static void take(void *context, enum fm_long_array array, const json_t *object,
		 const struct fm_bytes *text)
{
	struct fm_intake *intake = ((struct source *)context)->intake;
	struct fm_spool *spool = intake->pairs.spool;
	struct fm_row row;

	if (array == FM_ARRAY_PAIRS) {
		fm_pairs_decode(&intake->pairs, object);
		return;
	}
	if (spool)
		fm_spool_list(spool, fm_spool_put(spool, text->items, text->count));
	FM_READ(fm_row, &row, object);
	fm_intake_row(intake, &row);
}

static int parse(struct source *source, json_t **document, struct fm_error *error)
{
	struct fm_diverter diverter = {.read = read_some, .take = take, .context = source};
	FILE *rest = source->file->rest;
	struct stat status;
	json_error_t cause = {0};

	*document = NULL;
	if (rest && fstat(fileno(rest), &status) == 0 && status.st_size > FM_MAX_RESULT_BYTES)
		source->failure = EFBIG;
	else
		*document = json_load_callback(fm_divert_read, &diverter, JSON_REJECT_DUPLICATES,
					       &cause);
	source->parsed = diverter.passed + diverter.ready.count - diverter.ready_passed;
	fm_diverter_free(&diverter);
	return *document && !source->failure ? 0 : explain(source, &cause, error);
}

static int recognise(const json_t *document, struct fm_error *error)
{
	double format = json_number_value(json_object_get(document, FM_KEY(fm_result, format)));
	const json_t *rows = json_object_get(document, FM_KEY(fm_result, results));
	const json_t *command = json_object_get(document, FM_KEY(fm_result, command));

	if (format > FM_RESULT_FORMAT)
		return fm_fail(error, FM_BAD_INPUT,
			       "has result format %g, which is newer than the format %d that "
			       "fabmark " PACKAGE_VERSION " reads; use a newer fabmark",
			       format, FM_RESULT_FORMAT);
	if (format != FM_RESULT_FORMAT)
		return fm_fail(error, FM_BAD_INPUT,
			       "is JSON, but not a fabmark result: it has no \"format\": 1");
	if (!json_is_array(rows) || json_string_length(command) == 0)
		return fm_fail(error, FM_BAD_INPUT,
			       "is not a fabmark result of a measurement: it lacks \"results\" or "
			       "\"command\"");
	for (size_t i = 0; i < json_array_size(rows); i++)
		if (!json_is_object(json_array_get(rows, i)))
			return fm_fail(error, FM_BAD_INPUT,
				       "is not a fabmark result: results[%zu] is not an object", i);
	return 0;
}

static int load_text(const struct fm_file_text *file, struct fm_intake *intake, json_t **result,
		     struct fm_error *error)
{
	struct source source = {.file = file, .intake = intake};
	json_t *document;

	if (parse(&source, &document, error) || recognise(document, error)) {
		json_decref(document);
		return fm_fail(error, FM_BAD_INPUT, "%s %s", file->path, error->text);
	}
	*result = document;
	return 0;
}

static int load_path(const char *path, struct fm_intake *intake, json_t **result,
		     struct fm_error *error)
{
	struct fm_file_text file = {path,
				    .rest = strcmp(path, "-") == 0 ? stdin : fopen(path, "re")};

	if (!file.rest)
		return fm_fail(error, FM_BAD_INPUT, "%s cannot be read: %s", path, strerror(errno));

	int status = load_text(&file, intake, result, error);

	fm_file_text_free(&file);
	return status;
}

static struct fm_intake start_intake(struct fm_result *result, size_t rows)
{
	FM_INIT(fm_result, result);
	return (struct fm_intake){.result = result, .limit = rows};
}

/* Decodes the document around what has been taken out. It is NULL if it could not be loaded. */
static int finish_intake(struct fm_intake *intake, json_t *document)
{
	json_t *around = json_copy(document);

	if (intake->result->results.count > 0)
		json_object_del(around, FM_KEY(fm_result, results));
	json_object_del(around, FM_KEY(fm_result, pairs));
	FM_DECODE(fm_result, intake->result, around);
	json_decref(around);
	fm_intake_finish(intake);
	if (!document)
		FM_CLEAR(fm_result, intake->result);
	return document ? 0 : -1;
}

int fm_result_read_keeping(const char *path, size_t rows, struct fm_result *result,
			   struct fm_error *error)
{
	struct fm_intake intake = start_intake(result, rows);
	json_t *document = NULL;

	load_path(path, &intake, &document, error);

	int status = finish_intake(&intake, document);

	json_decref(document);
	return status;
}

int fm_result_read(const char *path, struct fm_result *result, struct fm_error *error)
{
	return fm_result_read_keeping(path, FM_ROWS_IN_MEMORY, result, error);
}

static void put_rows_back(json_t *document, const struct fm_spool *spool)
{
	json_t *rows = json_object_get(document, FM_KEY(fm_result, results));

	for (size_t i = 0; i < spool->rows.count; i++)
		json_array_set_new(rows, i, fm_spool_json(spool, spool->rows.items[i]));
}

int fm_result_read_all(const char *path, struct fm_result *result, json_t **rest,
		       struct fm_error *error)
{
	struct fm_intake intake = start_intake(result, FM_ROWS_IN_MEMORY);
	json_t *document = NULL;

	intake.pairs.spool = fm_spool_new();
	if (load_path(path, &intake, &document, error) == 0 && rest && !intake.dropped)
		put_rows_back(document, intake.pairs.spool);

	int status = finish_intake(&intake, document);

	if (rest)
		*rest = document;
	else
		json_decref(document);
	return status;
}

int fm_result_finish_reading(const struct fm_file_text *file, struct fm_result *result,
			     struct fm_error *error)
{
	struct fm_intake intake = start_intake(result, FM_ROWS_IN_MEMORY);
	json_t *document = NULL;

	load_text(file, &intake, &document, error);

	int status = finish_intake(&intake, document);

	json_decref(document);
	return status;
}
