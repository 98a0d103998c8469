#include "cli/commands.h"
#include "diff/scans.h"

static enum fm_exit publish(const struct fm_diff *diff, const struct fm_options *options,
			    struct fm_error *error)
{
	int failed = options->json
			     ? fm_output_write(options->json, fm_render_diff_json, diff, error)
			     : 0;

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
	struct fm_result old = {0};
	struct fm_result new = {0};
	struct fm_diff diff = {0};
	bool compared = false;

	if (fm_output_check(options, error) == 0 &&
	    fm_result_read_keeping(options->operands[0], FM_DIFF_MAX_ROWS, &old, error) == 0 &&
	    fm_result_read_keeping(options->operands[1], FM_DIFF_MAX_ROWS, &new, error) == 0) {
		const struct fm_diff_spec spec = {
			.old = &old,
			.new = &new,
			.old_path = options->operands[0],
			.new_path = options->operands[1],
			.metric = options->metric,
			.tolerance = options->tolerance,
			.allow_different = options->allow_different,
		};

		compared = fm_diff_results(&spec, &diff, error) == 0;
		diff.units = options->units;
	}
	enum fm_exit status = compared ? publish(&diff, options, error) : fm_exit_for(error);

	FM_CLEAR(fm_diff, &diff);
	FM_CLEAR(fm_result, &new);
	FM_CLEAR(fm_result, &old);
	return status;
}
