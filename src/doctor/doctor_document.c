/* The document of `fabmark doctor`: its keys, and how it is shown. */
#include "doctor/doctor.h"

/* clang-format off */
static const struct fm_field document_fields[] = {
	FM_INLINE(fm_doctor_document, header, fm_document_header),
	FM_STRUCTS(fm_doctor_document, checks, fm_checkup_finding),
};
FM_SCHEMA(fm_doctor_document, document_fields);

static const struct fm_field reply_fields[] = {
	FM_STRUCTS(fm_checkup_reply, checks, fm_checkup_finding),
	FM_FIELD(fm_checkup_reply, mtus),
};
FM_SCHEMA(fm_checkup_reply, reply_fields);

static const struct fm_field request_fields[] = {
	FM_FIELD(fm_checkup_request, survey),
};
FM_SCHEMA(fm_checkup_request, request_fields);
/* clang-format on */

void fm_doctor_show(FILE *out, const void *data)
{
	static const char *const headings[] = {[FM_SEVERITY_OK] = "Passed",
					       [FM_SEVERITY_NOTE] = "Notes",
					       [FM_SEVERITY_WARNING] = "Warnings",
					       [FM_SEVERITY_PROBLEM] = "Problems"};
	const struct fm_doctor_document *document = data;
	struct fm_page page = {.out = out, .medium = &fm_terminal};
	size_t problems = fm_checkup_count(&document->checks, FM_SEVERITY_PROBLEM);
	size_t warnings = fm_checkup_count(&document->checks, FM_SEVERITY_WARNING);

	fm_page_text(&page, "%s, libfabric %s: %zu problem%s, %zu warning%s", document->header.host,
		     document->header.libfabric, problems, fm_plural(problems), warnings,
		     fm_plural(warnings));
	for (enum fm_severity severity = FM_SEVERITY_PROBLEM; severity >= FM_SEVERITY_OK;
	     severity--) {
		if (fm_checkup_count(&document->checks, severity))
			fm_page_heading(&page, "%s", headings[severity]);
		FM_FOR(finding, document->checks)
			if (finding->status == severity)
				fm_checkup_show_finding(&page, finding);
	}
}
