/* The files that settings name. A result keeps what they said, so it runs again without them. */
#include <stdlib.h>
#include <string.h>

#include "control/textfile.h"
#include "experiment.h"
#include "matrix_file.h"

/* A path in an experiment file counts from that file's folder. A flag's does not. */
static char *resolve(const struct fm_experiment *experiment, const char *key, const char *path)
{
	const char *file = experiment->document.path;
	const char *slash = file ? strrchr(file, '/') : NULL;

	if (!slash || *path == '/' || fm_options_given(experiment->options, key))
		return fm_format("%s", path);
	return fm_format("%.*s/%s", (int)(slash - file), file, path);
}

const json_t *fm_setting_file(const struct fm_experiment *experiment,
			      const struct fm_file_kind *kind, const char *path,
			      struct fm_error *error)
{
	json_t *files = experiment->options->files;
	const json_t *known = json_object_get(json_object_get(files, kind->key), path);

	if (known)
		return known;

	char *resolved = resolve(experiment, kind->key, path);
	char *text = fm_textfile_read(resolved, kind->limit, error);
	json_t *contents = text ? kind->parse(resolved, text, error) : NULL;

	free(text);
	free(resolved);
	if (!contents)
		return NULL;
	if (!json_object_get(files, kind->key))
		json_object_set_new(files, kind->key, json_object());
	if (json_object_set_new(json_object_get(files, kind->key), path, contents) == 0)
		return contents;
	fm_error_set(error, FM_BAD_INPUT, "the saved settings.files is malformed");
	return NULL;
}

static json_t *parse_distribution(const char *path, const char *text, struct fm_error *error)
{
	struct fm_distribution *distribution = fm_distribution_parse(path, text, error);
	json_t *json = distribution ? fm_distribution_to_json(distribution) : NULL;

	fm_distribution_free(distribution);
	return json;
}

int fm_plan_distribution(struct fm_plan *plan, const struct fm_experiment *experiment,
			 const json_t *layer, const struct fm_distribution **found,
			 struct fm_error *error)
{
	static const struct fm_file_kind kind = {"size-distribution", FM_MAX_CDF_FILE_SIZE,
						 parse_distribution};
	const char *path = json_string_value(json_object_get(layer, kind.key));
	const json_t *contents = path ? fm_setting_file(experiment, &kind, path, error) : NULL;

	*found = NULL;
	if (!contents)
		return path ? -1 : 0;
	for (const struct fm_plan_distribution *each = plan->distributions; each; each = each->next)
		if (each->contents == contents)
			*found = each->distribution;
	if (*found)
		return 0;

	struct fm_plan_distribution *added = fm_alloc(1, sizeof(*added));

	*added = (struct fm_plan_distribution){fm_distribution_from_json(contents, error), contents,
					       plan->distributions};
	plan->distributions = added;
	*found = added->distribution;
	return *found ? 0 : -1;
}

int fm_layer_matrix(const struct fm_experiment *experiment, const json_t *layer,
		    const json_t **found, struct fm_error *error)
{
	static const struct fm_file_kind kind = {"matrix", FM_MAX_MATRIX_FILE, fm_matrix_parse};
	const char *path = json_string_value(json_object_get(layer, kind.key));

	*found = path ? fm_setting_file(experiment, &kind, path, error) : NULL;
	return path && !*found ? -1 : 0;
}
