/* What failed, what was left out and what is doubtful: each remark once, with whom it concerns. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/view.h"

enum { MAX_VARIANTS = 3, MAX_REMARKS = 24 };

/* The length of the number at the start of the text, with its unit if it has one. */
static size_t quantity_length(const char *text)
{
	size_t number = isdigit((unsigned char)*text) ? strspn(text, "0123456789.") : 0;
	size_t unit =
		number > 0 && text[number] == ' ' ? strspn(text + number + 1, "kKMGTiBbnums/") : 0;

	return unit > 0 && !isalpha((unsigned char)text[number + 1 + unit]) ? number + 1 + unit
									    : number;
}

/* Remarks that differ only in their quantities have one shape: shapes[shape][text] lists rows. */
static void collect(json_t *shapes, const char *text, const json_t *row)
{
	char *shape = fm_format("%s", text);
	char *end = shape;

	for (const char *at = text; *at;)
		if (quantity_length(at) > 0)
			at += quantity_length(at);
		else
			*end++ = *at++;
	*end = '\0';
	if (!json_object_get(shapes, shape))
		json_object_set_new_nocheck(shapes, shape, json_object());
	fm_group_add(json_object_get(shapes, shape), text, row);
	free(shape);
}

struct notes {
	struct fm_page *page;
	struct fm_traits identity;
};

static void write_remark(const struct notes *notes, const char *text, const json_t *rows,
			 const char *suffix)
{
	struct fm_phrase label = fm_traits_label_group(&notes->identity, rows);
	size_t count = json_array_size(rows);

	if (count > MAX_VARIANTS * 10 || (!label.text[0] && count < notes->identity.row_count))
		label = fm_phrase("%zu of %zu cases", count, notes->identity.row_count);
	fm_page_item(notes->page, "%s%s%s%s", label.text, label.text[0] ? ": " : "", text, suffix);
}

static void write_shape(const struct notes *notes, json_t *texts)
{
	bool apart = json_object_size(texts) <= MAX_VARIANTS;
	json_t *all = json_array();
	const char *text;
	json_t *rows;

	json_object_foreach(texts, text, rows) {
		if (apart)
			write_remark(notes, text, rows, "");
		json_array_extend(all, rows);
	}
	if (!apart)
		write_remark(notes, json_object_iter_key(json_object_iter(texts)), all,
			     " (and likewise for the others)");
	json_decref(all);
}

/* Empties `shapes`. */
static void write_shapes(const struct notes *notes, json_t *shapes)
{
	size_t written = 0;
	const char *shape;
	json_t *texts;

	json_object_foreach(shapes, shape, texts)
		if (written++ < MAX_REMARKS)
			write_shape(notes, texts);
	if (written > MAX_REMARKS)
		fm_page_item(notes->page, "and %zu more, which --json and --csv give in full",
			     written - MAX_REMARKS);
	json_object_clear(shapes);
}

static bool is_told(const struct fm_page *page, const char *reason)
{
	return page->told && strstr(page->told, reason);
}

/* Collects none if the reader is told them all anyway. */
static void collect_reasons(const struct fm_page *page, json_t *shapes, const json_t *result,
			    const char *status)
{
	bool all_told = true;

	FM_EACH(row, fm_at(result, "results")) {
		const char *reason = fm_at(row, "reason") ? fm_text_at(row, "reason") : status;

		if (!fm_text_is(row, "status", status))
			continue;
		collect(shapes, reason, row);
		all_told = all_told && is_told(page, reason);
	}
	if (all_told)
		json_object_clear(shapes);
}

/* A provider that was asked for by name has skipped rows, which give its reason. */
static bool has_rows(const json_t *result, const json_t *absent)
{
	struct fm_phrase stack = fm_stack_of(absent);

	FM_EACH(row, fm_at(result, "results"))
		if (strcmp(fm_stack_of(row).text, stack.text) == 0 &&
		    (!fm_at(absent, "op") || fm_text_is(absent, "op", fm_text_at(row, "op"))))
			return true;
	return false;
}

/* Providers that are absent for one reason share a line. */
static void write_absences(const struct notes *notes, const json_t *result)
{
	json_t *reasons = json_object();
	const char *reason;
	const json_t *alike;

	FM_EACH(absent, fm_at(result, "absent"))
		if (!has_rows(result, absent))
			fm_group_add(reasons, fm_text_at(absent, "reason"), absent);
	json_object_foreach(reasons, reason, alike) {
		struct fm_phrase names = {""};

		FM_EACH(absent, alike)
			fm_phrase_add(&names, ", ",
				      fm_phrase("%s%s%s", fm_stack_of(absent).text,
						fm_at(absent, "op") ? " for " : "",
						fm_text_at(absent, "op"))
					      .text);
		fm_page_item(notes->page, "%s: %s", names.text, reason);
	}
	json_decref(reasons);
}

static void write_notices(const struct notes *notes, json_t *shapes, const json_t *result)
{
	const struct fm_view *view = fm_view_of(result);
	const json_t *curves = view == &fm_view_load ? fm_at(result, "load") : NULL;
	bool any_shortfall = false;

	FM_EACH(row, fm_at(result, "results"))
		FM_EACH(notice, fm_at(row, "notices"))
			if (!view->own_notice || !fm_text_is(notice, "code", view->own_notice))
				collect(shapes, fm_text_at(notice, "text"), row);
	FM_EACH(curve, curves)
		any_shortfall |= fm_curve_shortfall(result, curve).text[0] != '\0';
	if (json_object_size(shapes) > 0 || any_shortfall)
		fm_page_heading(notes->page, "Notices");
	write_shapes(notes, shapes);
	FM_EACH(curve, curves) {
		struct fm_phrase shortfall = fm_curve_shortfall(result, curve);

		if (shortfall.text[0] && json_array_size(curves) > 1)
			shortfall = fm_phrase("%s: %s", fm_row_title(curve).text, shortfall.text);
		fm_page_item(notes->page, "%s", shortfall.text);
	}
}

char *fm_row_words(const json_t *row)
{
	json_t *nameless = json_copy((json_t *)row);
	const char *name = fm_text_at(row, "name");

	json_object_del(nameless, "name");

	char *words = fm_format("%s (%s)", *name ? name : "a case", fm_row_title(nameless).text);

	json_decref(nameless);
	return words;
}

int fm_row_fail(const json_t *row, size_t count, struct fm_error *error)
{
	char *subject = fm_row_words(row);

	if (count == 1)
		fm_error_set(error, FM_FAILED, "%s failed: %s", subject, fm_text_at(row, "reason"));
	else
		fm_error_set(error, FM_FAILED, "%zu cases failed, among them %s: %s", count,
			     subject, fm_text_at(row, "reason"));
	free(subject);
	return -1;
}

void fm_write_notes(struct fm_page *page, const json_t *result)
{
	const json_t *rows = fm_at(result, "results");
	struct notes notes = {page, fm_traits_survey(rows)};
	json_t *shapes = json_object();
	const char *error = fm_text_at(result, "error");

	if (is_told(page, error))
		error = "";
	collect_reasons(page, shapes, result, "failed");
	if (json_object_size(shapes) > 0 || *error)
		fm_page_heading(page, "Failed");
	fm_page_item(page, "%s", error);
	write_shapes(&notes, shapes);

	collect_reasons(page, shapes, result, "skipped");
	if (json_object_size(shapes) > 0 || fm_count_at(result, "absent") > 0)
		fm_page_heading(page, "Left out");
	write_absences(&notes, result);
	write_shapes(&notes, shapes);

	write_notices(&notes, shapes, result);

	if (fm_text_is(result, "status", "interrupted"))
		fm_page_heading(page, "Interrupted: these are the results so far.");
	json_decref(shapes);
	fm_traits_free(&notes.identity);
}
