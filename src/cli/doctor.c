#include "doctor/doctor.h"
#include "cli/commands.h"

/* A host that cannot be reached is a finding like any other; only bad input and Ctrl-C fail. */
static int examine_hosts(const struct fm_checkup *here, const struct fm_options *options,
			 struct fm_error *error)
{
	struct fm_session_spec spec = {
		.options = options, .host = options->operand_count ? options->operands[0] : NULL};
	struct fm_checkup path = {.host = here->host,
				  .peer = spec.host ? spec.host : options->hosts,
				  .findings = here->findings};
	struct fm_session *session = NULL;
	int status = fm_session_open(&spec, &session, error);

	if (status < 0 && error->fault != FM_BAD_INPUT && error->fault != FM_INTERRUPTED) {
		fm_checkup_add(&path, "control-path", FM_SEVERITY_PROBLEM, NULL, "%s", error->text);
		*error = (struct fm_error){0};
		return 0;
	}
	if (status != 0)
		return status;
	status = fm_session_check_providers(session, NULL, error);
	if (status == 0)
		fm_check_paths(here, session, options);
	if (fm_session_interrupted(session))
		status = fm_fail(error, FM_INTERRUPTED, "interrupted");
	fm_session_close(session);
	return status;
}

enum fm_exit fm_command_doctor(struct fm_options *options, struct fm_error *error)
{
	struct fm_doctor_document document;

	FM_INIT(fm_doctor_document, &document);
	fm_document_set_header(&document.header, FM_COMMAND_DOCTOR);

	bool has_hosts = options->operand_count || options->hosts;
	struct fm_checkup here = {.root = "",
				  .host = has_hosts ? document.header.host : NULL,
				  .findings = &document.checks};
	int status = fm_output_check(options, error);

	if (status == 0)
		status = fm_doctor_examine(&here, options, error);
	if (status == 0 && has_hosts)
		status = examine_hosts(&here, options, error);

	bool has_findings = status == 0 || (status < 0 && error->fault == FM_INTERRUPTED);
	bool healthy = fm_checkup_count(&document.checks, FM_SEVERITY_PROBLEM) == 0;

	if (has_findings &&
	    fm_document_publish(&document, fm_doctor_show, FM_ENCODE(fm_doctor_document, &document),
				options, error))
		status = -1;
	FM_CLEAR(fm_doctor_document, &document);
	if (status < 0)
		return fm_exit_for(error);
	return healthy ? FM_EXIT_OK : FM_EXIT_FAILED;
}
