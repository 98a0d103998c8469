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
	struct fm_info info;

	FM_INIT(fm_info, &info);

	int status = fm_output_check(options, error) ? -1 : fm_info_gather(options, &info, error);
	bool empty = info.devices.count == 0, explained = info.absent.count > 0;

	if (status == 0 && (!empty || explained))
		status = fm_document_publish(&info, fm_info_show, FM_ENCODE(fm_info, &info),
					     options, error);
	if (status == 0 && empty)
		status = refuse_empty(options, explained, error);
	FM_CLEAR(fm_info, &info);
	return status ? fm_exit_for(error) : FM_EXIT_OK;
}
