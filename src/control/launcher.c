#include "control/launcher.h"

#include <stdlib.h>

#include "config.h"

/* The innermost launcher comes first: mpirun may itself run inside a Slurm step. */
static const struct {
	const char *size, *rank;
} launchers[] = {
	{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
	{"PMI_SIZE", "PMI_RANK"},
	/* Not SLURM_NTASKS, which a batch script sees too although it runs once. */
	{"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
	{"PALS_LOCAL_SIZE", "PALS_RANKID"},
	{"FLUX_JOB_SIZE", "FLUX_TASK_RANK"},
	{"PMIX_SIZE", "PMIX_RANK"},
};

static unsigned long number_in(const char *variable)
{
	const char *text = getenv(variable);

	return text ? strtoul(text, NULL, 10) : 0;
}

/* The variable which shows that this is one of several ranks, or NULL. */
static const char *sign_of_ranks(void)
{
	for (size_t i = 0; i < FM_COUNT(launchers); i++) {
		if (number_in(launchers[i].size) > 1)
			return launchers[i].size;
		if (number_in(launchers[i].rank) > 0)
			return launchers[i].rank;
		if (getenv(launchers[i].size))
			break;
	}
	return NULL;
}

static bool offers_pmix(void)
{
	return getenv("PMIX_NAMESPACE") && getenv("PMIX_RANK");
}

bool fm_fleet_is_follower(void)
{
	return offers_pmix() && number_in("PMIX_RANK") > 0;
}

int fm_launcher_gather(struct fm_fleet *fleet, struct fm_error *error)
{
	const char *sign = sign_of_ranks();

#ifdef HAVE_PMIX
	if (offers_pmix())
		return fm_ranks_gather(fleet, error);
#else
	(void)fleet;
#endif
	if (!sign)
		return 0;
	return fm_fail(error, FM_BAD_INPUT,
		       "a launcher started several ranks (%s=%lu), but %s, so each would run a "
		       "benchmark of its own; %s, or start fabmark once with --hosts",
		       sign, number_in(sign),
		       offers_pmix() ? "this fabmark was built without PMIx" : "it offers no PMIx",
		       offers_pmix() ? "build it again with PMIx installed"
				     : "use `srun --mpi=pmix` or Open MPI's mpirun");
}
