#include "info/info.h"
#include "cli/commands.h"

/* Unless a provider is known to be absent, the mistake is on the command line. */
static int refuse_empty(const struct fm_options *options, bool explained, struct fm_error *error)
{
	if (options->topology && !options->settings.device[0])
		return fm_fail(error, FM_BAD_INPUT,
			       "%s holds no network or RDMA device; save it with `lstopo "
			       "FILE.xml`, without --no-io",
			       options->topology);
	return fm_fail(error, explained ? FM_FAILED : FM_BAD_INPUT,
		       "no provider or device matches; run `fabmark info` without -p, -e, -d or -o "
		       "to list them all");
}

enum fm_exit fm_command_info(struct fm_options *options, struct fm_error *error)
{
	json_t *document = NULL;

	if (fm_output_check(options, error) || fm_info_gather(options, &document, error))
		return fm_exit_for(error);

	bool empty = json_array_size(json_object_get(document, "devices")) == 0;
	bool explained = json_array_size(json_object_get(document, "absent")) > 0;
	int status = 0;

	if (!empty || explained)
		status = fm_info_publish(document, fm_info_show, options, error);
	if (status == 0 && empty)
		status = refuse_empty(options, explained, error);
	json_decref(document);
	return status ? fm_exit_for(error) : FM_EXIT_OK;
}
