/* Makes, reads and writes the document itself. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "config.h"
#include "fabmark/plan.h"
#include "plan/document.h"
#include "report/text.h"

enum { MAX_FILE_BYTES = 1 << 30 };

json_t *fm_result_new(enum fm_command command, json_t *settings)
{
	char started[32];
	time_t now = time(NULL);
	struct tm utc;

	strftime(started, sizeof(started), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
	return json_pack("{si ss ss ss ss so s[] s[]}", "format", FM_RESULT_FORMAT, "version",
			 PACKAGE_VERSION, "command", fm_command_names[command], "status", "ok",
			 "started", started, "settings", settings ? settings : json_object(),
			 "agents", "results");
}

static bool holds_containers(const json_t *json)
{
	const char *key;
	const json_t *value;

	FM_EACH(item, json)
		if (json_is_object(item) || json_is_array(item))
			return true;
	json_object_foreach((json_t *)json, key, value)
		if (json_object_size(value) > 0 || json_array_size(value) > 0)
			return true;
	return false;
}

static void write_compact(FILE *out, const json_t *json)
{
	json_dumpf(json, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
}

/* Indents the outer levels only: a line to every number would triple the size of a large result. */
static void write_outline(FILE *out, const json_t *json, int depth)
{
	bool is_object = json_is_object(json);

	if (depth > 3 || (depth == 3 && !json_is_object(json_array_get(json, 0))) ||
	    (depth > 0 && !holds_containers(json))) {
		write_compact(out, json);
		return;
	}
	json_t *keys = fm_keys(json);

	fputc(is_object ? '{' : '[', out);
	FM_EACH(item, is_object ? keys : json) {
		fprintf(out, "%s\n%*s", item_index ? "," : "", 2 * depth + 2, "");
		if (is_object) {
			write_compact(out, item);
			fputs(": ", out);
		}
		write_outline(out,
			      is_object ? json_object_get(json, json_string_value(item)) : item,
			      depth + 1);
	}
	fprintf(out, "\n%*s%c", 2 * depth, "", is_object ? '}' : ']');
	json_decref(keys);
}

void fm_render_json(FILE *out, const json_t *document)
{
	write_outline(out, document, 0);
	fputc('\n', out);
}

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
	double format = fm_number_at(document, "format");

	if (format > FM_RESULT_FORMAT)
		return fm_fail(error, FM_BAD_INPUT,
			       "has result format %g, which is newer than the format %d that "
			       "fabmark " PACKAGE_VERSION " reads; use a newer fabmark",
			       format, FM_RESULT_FORMAT);
	if (format != FM_RESULT_FORMAT)
		return fm_fail(error, FM_BAD_INPUT,
			       "is JSON, but not a fabmark result: it has no \"format\": 1");
	if (!json_is_array(fm_at(document, "results")) || !*fm_text_at(document, "command"))
		return fm_fail(error, FM_BAD_INPUT,
			       "is not a fabmark result of a measurement: it lacks \"results\" or "
			       "\"command\"");
	FM_EACH(row, fm_at(document, "results"))
		if (!json_is_object(row))
			return fm_fail(error, FM_BAD_INPUT,
				       "is not a fabmark result: results[%zu] is not an object",
				       row_index);
	return 0;
}

int fm_result_finish_loading(const struct fm_file_text *file, json_t **result,
			     struct fm_error *error)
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

	int status = fm_result_finish_loading(&file, result, error);

	fm_file_text_free(&file);
	return status;
}
