/* Reads a saved result, or says why a file is not one. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "config.h"
#include "fabmark/plan.h"
#include "fabmark/result.h"
#include "plan/document.h"

enum { MAX_FILE_BYTES = 1 << 30 };

struct source {
	const struct fm_file_text *file;
	size_t bytes;
	int failure;
	char start[4]; /* The first bytes, after any byte-order mark. */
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
	if (source->bytes > MAX_FILE_BYTES)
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
	size_t unread = source->bytes - (size_t)cause->position;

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

static int parse(const struct fm_file_text *file, json_t **document, struct fm_error *error)
{
	struct source source = {.file = file};
	struct stat status;
	json_error_t cause = {0};

	*document = NULL;
	if (file->rest && fstat(fileno(file->rest), &status) == 0 &&
	    status.st_size > MAX_FILE_BYTES)
		source.failure = EFBIG;
	else
		*document = json_load_callback(read_some, &source, JSON_REJECT_DUPLICATES, &cause);
	return *document && !source.failure ? 0 : explain(&source, &cause, error);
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

static int load_text(const struct fm_file_text *file, json_t **result, struct fm_error *error)
{
	json_t *document;

	if (parse(file, &document, error) || recognise(document, error)) {
		json_decref(document);
		return fm_fail(error, FM_BAD_INPUT, "%s %s", file->path, error->text);
	}
	*result = document;
	return 0;
}

int fm_result_load(const char *path, json_t **result, struct fm_error *error)
{
	struct fm_file_text file = {path,
				    .rest = strcmp(path, "-") == 0 ? stdin : fopen(path, "re")};

	if (!file.rest)
		return fm_fail(error, FM_BAD_INPUT, "%s cannot be read: %s", path, strerror(errno));

	int status = load_text(&file, result, error);

	fm_file_text_free(&file);
	return status;
}

/* Takes over the document, which is NULL if it could not be loaded. */
static int decode(json_t *document, struct fm_result *result)
{
	int status = document ? 0 : -1;

	FM_INIT(fm_result, result);
	FM_DECODE(fm_result, result, document);
	json_decref(document);
	return status;
}

int fm_result_read(const char *path, struct fm_result *result, struct fm_error *error)
{
	json_t *document = NULL;

	fm_result_load(path, &document, error);
	return decode(document, result);
}

int fm_result_finish_reading(const struct fm_file_text *file, struct fm_result *result,
			     struct fm_error *error)
{
	json_t *document = NULL;

	load_text(file, &document, error);
	return decode(document, result);
}
