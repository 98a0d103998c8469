#include "control/launcher.h"

#include <stdlib.h>

#include "config.h"

/* The innermost launcher comes first: mpirun may itself run inside a Slurm step. */
static const struct launcher {
	const char *size, *rank;
} launchers[] = {
	{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
	{"PMI_SIZE", "PMI_RANK"},
	/* Not SLURM_NTASKS, which a batch script sees too although it runs once. */
	{"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
};

static unsigned long number_in(const char *variable)
{
	const char *text = getenv(variable);

	return text ? strtoul(text, NULL, 10) : 0;
}

static const struct launcher *find_launcher(void)
{
	for (size_t i = 0; i < FM_COUNT(launchers); i++)
		if (number_in(launchers[i].size) || number_in(launchers[i].rank))
			return &launchers[i];
	return NULL;
}

static bool offers_pmix(void)
{
	return getenv("PMIX_NAMESPACE") && getenv("PMIX_RANK");
}

#ifdef HAVE_PMIX
bool fm_fleet_is_follower(void)
{
	return offers_pmix() && number_in("PMIX_RANK") > 0;
}

static int gather_by_pmix(struct fm_fleet *fleet, struct fm_error *error)
{
	return fm_ranks_gather(fleet, error);
}
#else
bool fm_fleet_is_follower(void)
{
	return false;
}

static int gather_by_pmix(struct fm_fleet *fleet, struct fm_error *error)
{
	(void)fleet;
	return fm_fail(
		error, FM_BAD_INPUT,
		"this fabmark was built without PMIx, so each of the launcher's ranks would run a "
		"benchmark of its own; build it again with PMIx installed, or start it once with "
		"--hosts");
}
#endif

int fm_launcher_gather(struct fm_fleet *fleet, struct fm_error *error)
{
	const struct launcher *launcher = find_launcher();

	if (launcher && number_in(launcher->size) == 1 && !number_in("PMIX_RANK"))
		return 0;
	if (offers_pmix())
		return gather_by_pmix(fleet, error);
	if (!launcher)
		return 0;
	return fm_fail(
		error, FM_BAD_INPUT,
		"a launcher started several ranks but offers no PMIx, so each would run a "
		"benchmark of its own; use `srun --mpi=pmix` or Open MPI's mpirun. To run alone, "
		"start one rank or unset %s and %s",
		launcher->size, launcher->rank);
}
