#include "report/exposition.h"

#include <stdlib.h>
#include <string.h>

#define HELP "# HELP fabmark_"

static void add_label(char **labels, const char *name, const char *value)
{
	if (!*value)
		return;

	json_t *utf8 = fm_json_string(value);
	char *escaped = fm_alloc(json_string_length(utf8) + 1, 2);
	char *end = escaped;

	for (const char *at = json_string_value(utf8); *at; at++) {
		if (strchr("\\\"\n", *at))
			*end++ = '\\';
		*end++ = (char)(*at == '\n' ? 'n' : *at);
	}

	char *longer = fm_format("%s%s%s=\"%s\"", *labels, **labels ? "," : "", name, escaped);

	free(*labels);
	*labels = longer;
	free(escaped);
	json_decref(utf8);
}

static char *with_labels(const char *start, const char *const *labels)
{
	char *text = fm_format("%s", start);

	for (; labels && *labels; labels += 2)
		add_label(&text, labels[0], labels[1]);
	return text;
}

void fm_exposition_start(struct fm_exposition *exposition, const char *const *labels,
			 const json_t *tags)
{
	const char *key = NULL;
	json_t *value = NULL;

	*exposition =
		(struct fm_exposition){json_object(), json_object(), with_labels("", labels), NULL};
	json_object_foreach((json_t *)tags, key, value)
		add_label(&exposition->common, key, fm_phrase_of(value).text);
	fm_exposition_scope(exposition, NULL);
}

void fm_exposition_scope(struct fm_exposition *exposition, const char *const *labels)
{
	free(exposition->scope);
	exposition->scope = with_labels(exposition->common, labels);
}

void fm_expose(struct fm_exposition *exposition, const char *name, const char *help,
	       const char *const *labels, double value)
{
	if (!isfinite(value))
		return;
	if (!json_object_get(exposition->helps, name)) {
		json_object_set_new(exposition->helps, name, json_string(help));
		json_object_set_new(exposition->series, name, json_object());
	}

	json_t *series = json_object_get(exposition->series, name);
	char *all = with_labels(exposition->scope, labels);

	/* A case that was asked for twice has one key. node_exporter would refuse the repeat. */
	if (!json_object_get(series, all))
		json_object_set_new(series, all, json_real(value));
	free(all);
}

void fm_exposition_finish(struct fm_exposition *exposition, FILE *out)
{
	const char *name = NULL, *labels = NULL;
	json_t *help = NULL, *value = NULL;

	json_object_foreach(exposition->helps, name, help) {
		json_t *series = json_object_get(exposition->series, name);

		fprintf(out, HELP "%s %s\n# TYPE fabmark_%s gauge\n", name, fm_text_of(help), name);
		json_object_foreach(series, labels, value)
			fprintf(out, "fabmark_%s{%s} %.15g\n", name, labels,
				json_real_value(value));
	}
	json_decref(exposition->helps);
	json_decref(exposition->series);
	free(exposition->common);
	free(exposition->scope);
}

bool fm_exposition_is_in(const char *path)
{
	char start[sizeof(HELP)] = "";
	FILE *file = fopen(path, "re");
	bool is_ours = file && fgets(start, sizeof(start), file) && strcmp(start, HELP) == 0;

	if (file)
		fclose(file);
	return is_ours;
}
