#include <sys/utsname.h>

#include "config.h"
#include "info/info.h"

json_t *fm_info_header(enum fm_command command)
{
	struct utsname machine = {0};
	char version[16];

	uname(&machine);
	fm_libfabric_version(version, sizeof(version));
	return json_pack("{s:i, s:s, s:s, s:o?, s:s}", "format", FM_RESULT_FORMAT, "version",
			 PACKAGE_VERSION, "command", fm_command_names[command], "host",
			 json_string(machine.nodename), "libfabric", version);
}

int fm_info_publish(const json_t *document, fm_show_fn *show, const struct fm_options *options,
		    struct fm_error *error)
{
	if (!fm_output_takes_stdout(options))
		show(stdout, document);
	return options->json ? fm_output_write(options->json, fm_render_json, document, error) : 0;
}
