#include <stdlib.h>

#include "entry.h"

int fm_plan_from_options(const struct fm_options *options, uint32_t agent_count,
			 struct fm_plan *plan, struct fm_error *error)
{
	struct fm_roles roles = {0};
	struct fm_options by_op = *options;
	struct fm_options by_size = *options;
	size_t providers = 0, ops = 0, sizes = 0;
	struct fm_settings *provider = fm_options_each(options, "provider", &providers);
	int status = 0;

	*plan = (struct fm_plan){.agent_count = agent_count, .settings = fm_options_echo(options)};
	for (uint32_t agent = 0; agent < agent_count; agent++)
		fm_agent_list_add(&roles.participants, agent);
	for (size_t p = 0; p < providers; p++) {
		by_op.settings = provider[p];
		struct fm_settings *op = fm_options_each(&by_op, "op", &ops);

		for (size_t o = 0; o < ops; o++) {
			by_size.settings = op[o];
			struct fm_settings *size = fm_options_each(&by_size, "size", &sizes);

			for (size_t s = 0; s < sizes && !status; s++) {
				struct fm_entry *entry = fm_alloc(1, sizeof(*entry));

				fm_entry_init(entry, fm_command_names[options->command], &size[s]);
				fm_entry_make_key(entry);
				status = fm_entry_lay_out(entry, &roles, error);
				plan->points = fm_resize(plan->points, plan->point_count + 1,
							 sizeof(*plan->points));
				plan->points[plan->point_count++] =
					(struct fm_point){entry, 1, NULL};
			}
			free(size);
		}
		free(op);
	}
	free(provider);
	free(roles.participants.agents);
	if (status)
		fm_plan_free(plan);
	return status;
}
