#include "control/launcher.h"

#include "config.h"

int fm_launcher_refuse(const struct fm_environment *found, struct fm_error *error)
{
	return fm_fail(error, FM_BAD_INPUT,
		       "a launcher %s several ranks (%s) but offers %s, so each would run a "
		       "benchmark of its own; use `srun --mpi=pmix` or Open MPI's mpirun, or start "
		       "fabmark once with --hosts. To run alone, unset %s",
		       found->size ? "started" : "may have started", found->evidence,
		       found->offers_pmix ? "only the PMIx of the job around it" : "no PMIx",
		       found->variables);
}

#ifdef HAVE_PMIX
bool fm_fleet_is_follower(void)
{
	return fm_environment_pmix_rank() > 0;
}

static int gather_by_pmix(struct fm_fleet *fleet, const struct fm_environment *found,
			  struct fm_error *error)
{
	return fm_ranks_gather(fleet, found, error);
}
#else
bool fm_fleet_is_follower(void)
{
	return false;
}

static int gather_by_pmix(struct fm_fleet *fleet, const struct fm_environment *found,
			  struct fm_error *error)
{
	(void)fleet;
	if (found->size == 1 && !found->pmix_rank)
		return 0;
	return fm_fail(
		error, FM_BAD_INPUT,
		"this fabmark was built without PMIx, so each of the launcher's ranks would run a "
		"benchmark of its own; build it again with PMIx installed, or start it once with "
		"--hosts");
}
#endif

int fm_launcher_gather(struct fm_fleet *fleet, struct fm_error *error)
{
	bool names_hosts = fleet->spec.host || fleet->spec.options->hosts;
	struct fm_environment found = fm_environment_read(names_hosts);

	if (!found.offers_pmix) {
		/* If the job's size is unknown, naming hosts shows that one leader is intended. */
		bool alone = !*found.evidence || found.size == 1 || (!found.size && names_hosts);

		return alone ? 0 : fm_launcher_refuse(&found, error);
	}
	if (found.pmix_is_inner)
		return gather_by_pmix(fleet, &found, error);
	if (found.size == 1 && !found.pmix_rank)
		return 0;
	if (found.size > 1 && found.rank != found.pmix_rank)
		return fm_launcher_refuse(&found, error);
	return gather_by_pmix(fleet, &found, error);
}
