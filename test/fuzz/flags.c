/* A command line, split at spaces: every setting and unit. It is planned and never run. */
#include "fuzz.h"

enum { MOST_WORDS = 32 };

static void plan_and_replay(struct fm_options *options)
{
	struct fm_error error = {0};
	struct fm_plan plan;

	if (fm_plan_from_options(options, 0, &plan, &error)) {
		require_refusal(&error);
		return;
	}
	require_sound_plan(&plan);
	require(fm_options_replay(options, fm_command_names[options->command], plan.settings,
				  &error) == 0);
	fm_plan_free(&plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *line = fm_format("fabmark %.*s", (int)size, (const char *)data);
	char *words[MOST_WORDS + 1] = {NULL};
	char *rest = NULL;
	int count = 0;
	struct fm_options options;
	struct fm_error error = {0};

	while (count < MOST_WORDS && (words[count] = strtok_r(count ? NULL : line, " ", &rest)))
		count++;
	if (fm_options_parse(count, words, &options, &error) < 0)
		require_refusal(&error);
	else if (options.command == FM_COMMAND_LATENCY || options.command == FM_COMMAND_SST ||
		 options.command == FM_COMMAND_BANDWIDTH || options.command == FM_COMMAND_LOAD)
		plan_and_replay(&options);
	fm_options_free(&options);
	free(line);
	return 0;
}
