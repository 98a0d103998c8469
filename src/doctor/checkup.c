/* Findings: how they are kept and shown. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/doctor.h"
#include "report/page.h"

static const char *const severity_names[] = {"ok", "note", "warning", "problem", NULL};

static json_t *plain_string(const char *text)
{
	if (!text)
		return NULL;

	char *plain = fm_plain(text);
	json_t *string = json_string(plain);

	free(plain);
	return string;
}

void fm_checkup_add(struct fm_checkup *checkup, const char *check, enum fm_severity severity,
		    const char *advice, const char *format, ...)
{
	char text[2 * sizeof(struct fm_error)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	json_t *finding = json_pack("{s:s, s:o?, s:[o*, o*], s:s, s:o, s:o?}", "check", check,
				    "host", checkup->peer ? NULL : plain_string(checkup->host),
				    "hosts", plain_string(checkup->host),
				    plain_string(checkup->peer), "status", severity_names[severity],
				    "finding", plain_string(text), "advice", plain_string(advice));

	/* The stacks and directions of one path often come to the same. */
	FM_EACH(earlier, checkup->findings) {
		if (json_equal(earlier, finding)) {
			json_decref(finding);
			return;
		}
	}
	json_array_append_new(checkup->findings, finding);
}

void fm_checkup_adopt(struct fm_checkup *checkup, const json_t *finding)
{
	int severity = fm_name_index(severity_names, fm_text_at(finding, "status"));

	if (severity >= 0)
		fm_checkup_add(checkup, fm_text_at(finding, "check"), (enum fm_severity)severity,
			       json_string_value(fm_at(finding, "advice")), "%s",
			       fm_text_at(finding, "finding"));
}

void fm_checkup_pass(struct fm_checkup *checkup, const char *check, const char *text)
{
	FM_EACH(finding, checkup->findings)
		if (fm_text_is(finding, "check", check) &&
		    strcmp(fm_text_at(finding, "host"), checkup->host ? checkup->host : "") == 0)
			return;
	fm_checkup_add(checkup, check, FM_SEVERITY_OK, NULL, "%s", text);
}

const struct fm_offer *fm_checkup_offer(const struct fm_checkup *checkup, const char *stack)
{
	for (size_t i = 0; i < checkup->offers->count; i++)
		if (fm_offer_matches(&checkup->offers->items[i], stack))
			return &checkup->offers->items[i];
	return NULL;
}

size_t fm_checkup_count(const json_t *findings, enum fm_severity severity)
{
	size_t count = 0;

	FM_EACH(finding, findings)
		count += fm_text_is(finding, "status", severity_names[severity]);
	return count;
}

static void show_finding(struct fm_page *page, const json_t *finding)
{
	const char *host = fm_text_at(finding, "host");
	struct fm_phrase advice = fm_phrase("%s", fm_text_at(finding, "advice"));
	bool advises = advice.text[0] != '\0';

	advice.text[0] = (char)toupper((unsigned char)advice.text[0]);
	fm_page_item(page, "%s%s%s: %s%s%s.", fm_text_at(finding, "check"), *host ? " on " : "",
		     host, fm_text_at(finding, "finding"), advises ? ". " : "", advice.text);
}

void fm_doctor_show(FILE *out, const json_t *document)
{
	static const char *const headings[] = {"Passed", "Notes", "Warnings", "Problems"};
	struct fm_page page = {.out = out, .medium = &fm_terminal};
	const json_t *findings = fm_at(document, "checks");
	size_t problems = fm_checkup_count(findings, FM_SEVERITY_PROBLEM);
	size_t warnings = fm_checkup_count(findings, FM_SEVERITY_WARNING);

	fm_page_text(&page, "%s, libfabric %s: %zu problem%s, %zu warning%s",
		     fm_text_at(document, "host"), fm_text_at(document, "libfabric"), problems,
		     fm_plural(problems), warnings, fm_plural(warnings));
	for (size_t severity = FM_COUNT(headings); severity-- > 0;) {
		if (fm_checkup_count(findings, (enum fm_severity)severity))
			fm_page_heading(&page, "%s", headings[severity]);
		FM_EACH(finding, findings)
			if (fm_text_is(finding, "status", severity_names[severity]))
				show_finding(&page, finding);
	}
}
