#include "info/checks.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const char *const fm_severity_names[] = {"", "ok", "note", "warning", "problem", NULL};

/* clang-format off */
static const struct fm_field finding_fields[] = {
	FM_FIELD(fm_checkup_finding, check),
	FM_FIELD(fm_checkup_finding, host),
	FM_VALUES(fm_checkup_finding, hosts),
	FM_ENUM(fm_checkup_finding, status, fm_severity_names),
	FM_FIELD(fm_checkup_finding, finding),
	FM_FIELD(fm_checkup_finding, advice),
};
FM_SCHEMA(fm_checkup_finding, finding_fields);
/* clang-format on */

static void set_plain(char **member, const char *text)
{
	char *plain = fm_plain(text ? text : "");

	fm_set_text(member, plain);
	free(plain);
}

static void add_host(struct fm_checkup_finding *finding, const char *host)
{
	if (!host)
		return;
	fm_texts_add(&finding->hosts, host);
	set_plain(&finding->hosts.items[finding->hosts.count - 1], host);
}

static bool are_the_same(const struct fm_checkup_finding *a, const struct fm_checkup_finding *b)
{
	bool same = a->hosts.count == b->hosts.count && strcmp(a->finding, b->finding) == 0 &&
		    strcmp(a->check, b->check) == 0;

	for (size_t i = 0; same && i < a->hosts.count; i++)
		same = strcmp(a->hosts.items[i], b->hosts.items[i]) == 0;
	return same;
}

void fm_checkup_add(struct fm_checkup *checkup, const char *check, enum fm_severity severity,
		    const char *advice, const char *format, ...)
{
	struct fm_checkup_findings *findings = checkup->findings;
	struct fm_checkup_finding *finding = FM_APPEND(fm_checkup_finding, findings);
	char text[2 * sizeof(struct fm_error)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	finding->status = severity;
	set_plain(&finding->check, check);
	set_plain(&finding->host, checkup->peer ? NULL : checkup->host);
	add_host(finding, checkup->host);
	add_host(finding, checkup->peer);
	set_plain(&finding->finding, text);
	set_plain(&finding->advice, advice);

	/* The stacks and directions of one path often give the same finding. */
	for (const struct fm_checkup_finding *earlier = findings->items; earlier < finding;
	     earlier++) {
		if (are_the_same(earlier, finding)) {
			FM_CLEAR(fm_checkup_finding, finding);
			findings->count--;
			return;
		}
	}
}

void fm_checkup_pass(struct fm_checkup *checkup, const char *check, const char *text)
{
	FM_FOR(finding, *checkup->findings)
		if (strcmp(finding->check, check) == 0 &&
		    strcmp(finding->host, checkup->host ? checkup->host : "") == 0)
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

size_t fm_checkup_count(const struct fm_checkup_findings *findings, enum fm_severity severity)
{
	size_t count = 0;

	FM_FOR(finding, *findings)
		count += finding->status == severity;
	return count;
}

void fm_checkup_show_finding(struct fm_page *page, const struct fm_checkup_finding *finding)
{
	struct fm_phrase advice = fm_phrase("%s", finding->advice);

	advice.text[0] = (char)toupper((unsigned char)advice.text[0]);
	fm_page_item(page, "%s%s%s: %s%s%s.", finding->check, *finding->host ? " on " : "",
		     finding->host, finding->finding, *finding->advice ? ". " : "", advice.text);
}
