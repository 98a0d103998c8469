#include "report/diff.h"
#include "cli/commands.h"

static enum fm_exit publish(const json_t *diff, const struct fm_options *options,
			    struct fm_error *error)
{
	int failed =
		options->json ? fm_output_write(options->json, fm_render_json, diff, error) : 0;

	bool has_table = !fm_output_takes_stdout(options);

	if (has_table)
		failed |= fm_output_write("-", fm_render_diff, diff, error);

	struct fm_error no_verdict = {0};
	enum fm_exit status = fm_diff_status(diff, &no_verdict);

	if (failed)
		return status == FM_EXIT_USAGE ? status : FM_EXIT_FAILED;
	/* The table ends with the same words. */
	if (!has_table || !fm_output_shares_stderr())
		*error = no_verdict;
	return status;
}

enum fm_exit fm_command_diff(struct fm_options *options, struct fm_error *error)
{
	json_t *old = NULL;
	json_t *new = NULL;
	json_t *diff = NULL;

	if (fm_output_check(options, error) == 0 &&
	    fm_result_load(options->operands[0], &old, error) == 0 &&
	    fm_result_load(options->operands[1], &new, error) == 0) {
		const struct fm_diff_spec spec = {
			.old = old,
			.new = new,
			.old_path = options->operands[0],
			.new_path = options->operands[1],
			.metric = options->metric,
			.tolerance = options->tolerance,
			.allow_different = options->allow_different,
		};

		fm_diff(&spec, &diff, error);
	}
	enum fm_exit status = diff ? publish(diff, options, error) : fm_exit_for(error);

	json_decref(diff);
	json_decref(new);
	json_decref(old);
	return status;
}
