/* Passes structs to the renderers, which read JSON. */
#include "fabmark/result.h"

void fm_result_start(struct fm_result *result, enum fm_command command, json_t *settings)
{
	json_t *json = fm_result_new(command, settings);

	FM_INIT(fm_result, result);
	FM_DECODE(fm_result, result, json);
	json_decref(json);
}

void fm_warn_of_replay(const struct fm_result *result, const struct fm_options *options)
{
	json_t *json = FM_ENCODE(fm_result, result);

	fm_result_warn_of_replay(json, options);
	json_decref(json);
}

void fm_result_set_launch(struct fm_result *result, const struct fm_options *options,
			  const char *host)
{
	json_t *json = FM_ENCODE(fm_result, result);

	fm_result_add_launch(json, options, host);
	FM_DECODE(fm_result, result, json);
	json_decref(json);
}

int fm_publish(const struct fm_result *result, const struct fm_options *options, const char *told,
	       struct fm_error *error)
{
	json_t *json = FM_ENCODE(fm_result, result);
	int status = fm_result_publish(json, options, told, error);

	json_decref(json);
	return status;
}

char *fm_row_describe(const struct fm_row *row)
{
	json_t *json = FM_ENCODE(fm_row, row);
	char *words = fm_row_words(json);

	json_decref(json);
	return words;
}

int fm_fail_for_row(const struct fm_row *row, size_t count, struct fm_error *error)
{
	json_t *json = FM_ENCODE(fm_row, row);

	fm_row_fail(json, count, error);
	json_decref(json);
	return -1;
}
