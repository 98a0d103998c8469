/* What failed, what was left out and what is doubtful: each remark once, with its cases. */
#include <ctype.h>
#include <stdlib.h>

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

struct notes {
	struct fm_page *page;
	struct fm_traits identity;
	/* Remarks that differ only in their numbers share a shape. Within it, rows go by text. */
	struct fm_groups shapes;
	bool sampled; /* The rows are only some of a large scan's, so their number says nothing. */
};

static void collect(struct notes *notes, const char *text, const struct fm_row *row)
{
	char *shape = fm_format("%s", text);
	char *end = shape;

	for (const char *at = text; *at;)
		if (quantity_length(at) > 0)
			at += quantity_length(at);
		else
			*end++ = *at++;
	*end = '\0';
	fm_groups_add(&fm_groups_at(&notes->shapes, shape)->inner, text, row);
	free(shape);
}

static void write_remark(const struct notes *notes, const char *text,
			 const struct fm_selection *rows, const char *suffix)
{
	struct fm_phrase label = fm_traits_label_group(&notes->identity, rows);
	size_t count = rows->count;

	if (notes->sampled)
		label = fm_phrase("some cases");
	else if (count > MAX_VARIANTS * 10 || (!label.text[0] && count < notes->identity.row_count))
		label = fm_phrase("%zu of %zu cases", count, notes->identity.row_count);
	fm_page_item(notes->page, "%s%s%s%s", label.text, label.text[0] ? ": " : "", text, suffix);
}

static void write_shape(const struct notes *notes, const struct fm_groups *texts)
{
	struct fm_selection all = {0};

	if (texts->count <= MAX_VARIANTS) {
		FM_FOR(text, *texts)
			write_remark(notes, text->key, &text->members, "");
		return;
	}
	FM_FOR(text, *texts)
		FM_ROWS(row, text->members)
			fm_select(&all, row);
	write_remark(notes, texts->items->key, &all, " (the numbers differ in the other cases)");
	fm_selection_free(&all);
}

/* Writes what was collected, and forgets it. */
static void write_shapes(struct notes *notes)
{
	size_t count = notes->shapes.count;

	for (size_t i = 0; i < count && i < MAX_REMARKS; i++)
		write_shape(notes, &notes->shapes.items[i].inner);
	if (count > MAX_REMARKS)
		fm_page_item(notes->page, "and %zu more; --json and --csv list them all",
			     count - MAX_REMARKS);
	fm_groups_free(&notes->shapes);
}

static bool is_told(const struct fm_page *page, const char *reason)
{
	return page->told && strstr(page->told, reason);
}

/* Collects none if the reader is told them all anyway. */
static void collect_reasons(struct notes *notes, const struct fm_result *result,
			    enum fm_row_status status)
{
	bool all_told = true;

	FM_FOR(row, result->results) {
		const char *reason = *row->reason ? row->reason : fm_row_status_names[status];

		if (row->status != status)
			continue;
		collect(notes, reason, row);
		all_told = all_told && is_told(notes->page, reason);
	}
	if (all_told)
		fm_groups_free(&notes->shapes);
}

/* A provider that was asked for by name has skipped rows, which give its reason. */
static bool has_rows(const struct fm_result *result, const struct fm_left_out *absent)
{
	struct fm_phrase stack = fm_stack_words(absent->provider, "");

	FM_FOR(row, result->results)
		if (strcmp(fm_stack_of(row).text, stack.text) == 0 &&
		    (!*absent->op || strcmp(absent->op, row->op) == 0))
			return true;
	return false;
}

/* Providers that are absent for one reason share a line. */
static void write_absences(struct fm_page *page, const struct fm_result *result)
{
	struct fm_groups reasons = {0};

	FM_FOR(absent, result->compare.absent)
		if (!has_rows(result, absent))
			fm_groups_add(&reasons, absent->reason, absent);
	FM_FOR(reason, reasons) {
		struct fm_phrase names = {""};

		FM_MEMBERS(struct fm_left_out, absent, reason->members) {
			struct fm_phrase name = fm_stack_words(absent->provider, "");

			fm_phrase_add(&name, " for ", absent->op);
			fm_phrase_add(&names, ", ", name.text);
		}
		fm_page_item(page, "%s: %s", names.text, reason->key);
	}
	fm_groups_free(&reasons);
}

static void write_notices(struct notes *notes, const struct fm_result *result)
{
	const struct fm_view *view = fm_view_of(result);
	struct fm_texts shortfalls = {0};

	FM_FOR(row, result->results)
		FM_FOR(notice, row->notices)
			if (!view->own_notice || strcmp(notice->code, view->own_notice) != 0)
				collect(notes, notice->text, row);
	FM_FOR(curve, result->load) {
		struct fm_phrase words = fm_curve_shortfall(result, curve);

		if (view != &fm_view_load || !words.text[0])
			continue;
		if (result->load.count > 1)
			words = fm_phrase("%s: %s", fm_work_title(&curve->work).text, words.text);
		fm_texts_add(&shortfalls, words.text);
	}
	if (notes->shapes.count > 0 || shortfalls.count > 0)
		fm_page_heading(notes->page, "Notices");
	write_shapes(notes);
	FM_FOR(shortfall, shortfalls)
		fm_page_item(notes->page, "%s", *shortfall);
	fm_texts_free(&shortfalls);
}

int fm_fail_for_row(const struct fm_row *row, size_t count, struct fm_error *error)
{
	char *subject = fm_row_describe(row);

	if (count == 1)
		fm_error_set(error, FM_FAILED, "%s failed: %s", subject, row->reason);
	else
		fm_error_set(error, FM_FAILED, "%zu cases failed, among them %s: %s", count,
			     subject, row->reason);
	free(subject);
	return -1;
}

void fm_write_notes(struct fm_page *page, const struct fm_result *result)
{
	struct fm_selection rows = fm_all_rows(&result->results);
	struct notes notes = {.page = page,
			      .identity = fm_traits_survey(&rows),
			      .sampled = result->pairs != NULL};
	const char *error = is_told(page, result->error) ? "" : result->error;

	collect_reasons(&notes, result, FM_ROW_FAILED);
	if (notes.shapes.count > 0 || *error)
		fm_page_heading(page, "Failed");
	fm_page_item(page, "%s", error);
	write_shapes(&notes);

	collect_reasons(&notes, result, FM_ROW_SKIPPED);
	if (notes.shapes.count > 0 || result->compare.absent.count > 0)
		fm_page_heading(page, "Left out");
	write_absences(page, result);
	write_shapes(&notes);

	write_notices(&notes, result);

	if (result->status == FM_RESULT_INTERRUPTED)
		fm_page_heading(page, "Interrupted: these are the results so far.");
	fm_traits_free(&notes.identity);
	fm_selection_free(&rows);
}
