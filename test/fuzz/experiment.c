/* An experiment file. One that is accepted must give the same plan again from its result. */
#include <stdlib.h>

#include "fuzz.h"

/* A fault in such a file is reported under that file's name. */
static bool may_name_a_file(const char *text)
{
	return strcasestr(text, "distribution") || strcasestr(text, "matrix");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input_file file = input_file(data, size);
	char *words[] = {(char[]){"fabmark"}, (char[]){"run"}, file.path};
	struct fm_options options;
	struct fm_error error = {0};
	struct fm_file_text source = {0};
	struct fm_plan plan;
	struct fm_plan again;

	require(fm_options_parse(FM_COUNT(words), words, &options, &error) == 0);
	if (fm_file_text_read(file.path, &source, &error) < 0) {
		require_refusal(&error);
	} else if (fm_plan_from_text(&source, &options, 0, &plan, &error) == 0) {
		require_sound_plan(&plan);
		require(fm_plan_from_saved(plan.settings, &options, 0, &again, &error) == 0);
		require(again.point_count == plan.point_count &&
			json_equal(again.settings, plan.settings));
		fm_plan_free(&again);
		fm_plan_free(&plan);
	} else {
		require_refusal(&error);
		require(strstr(error.text, file.path) == error.text ||
			may_name_a_file(source.text));
	}
	free(source.text);
	fm_options_free(&options);
	close(file.descriptor);
	return 0;
}
