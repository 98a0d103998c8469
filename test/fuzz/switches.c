/* A topology.conf, and Slurm's topology variables. */
#include "fabmark/switches.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input_file file = input_file(data, size);
	struct fm_error error = {0};
	struct fm_switches *switches = fm_switches_read(file.path, &error);
	char *text = fm_format("%.*s", (int)size, (const char *)data);

	if (switches) {
		free(fm_switches_path(switches, "n1"));
		free(fm_switches_path(switches, "N2.site"));
	} else {
		require_refusal(&error);
	}
	free(fm_switches_path_from_slurm(text, "switch.switch.node"));
	fm_switches_free(switches);
	free(text);
	close(file.descriptor);
	return 0;
}
