/* The file of --matrix, and the plan that it makes. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input_file file = input_file(data, size);
	char *words[] = {(char[]){"fabmark"}, (char[]){"bandwidth"}, (char[]){"--matrix"},
			 file.path};
	struct fm_options options;
	struct fm_error error = {0};
	struct fm_plan plan;

	require(fm_options_parse(FM_COUNT(words), words, &options, &error) == 0);
	if (fm_plan_from_options(&options, 0, &plan, &error)) {
		require_refusal(&error);
	} else {
		require_sound_plan(&plan);
		fm_plan_free(&plan);
	}
	fm_options_free(&options);
	close(file.descriptor);
	return 0;
}
