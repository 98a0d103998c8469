#include "info/info.h"
#include "cli/commands.h"

static int refuse_empty(const struct fm_options *options, struct fm_error *error)
{
	if (options->topology && !options->settings.device[0])
		return fm_fail(error, FM_FAILED,
			       "%s holds no network or RDMA device; save it with `lstopo "
			       "FILE.xml`, without --no-io",
			       options->topology);
	return fm_fail(
		error, FM_FAILED,
		"no provider or device matches; `fabmark info` without -p, -e, -d or -o shows all");
}

enum fm_exit fm_command_info(struct fm_options *options, struct fm_error *error)
{
	json_t *document = NULL;

	if (fm_output_check(options, error) || fm_info_gather(options, &document, error))
		return fm_exit_for(error);

	int status = fm_info_publish(document, fm_info_show, options, error);

	if (status == 0 && json_array_size(json_object_get(document, "devices")) == 0)
		status = refuse_empty(options, error);
	json_decref(document);
	return status ? fm_exit_for(error) : FM_EXIT_OK;
}
