#include "control/environment.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/pmi.h"

#define SLURM_NAMESPACE "slurm.pmix."
#define SLURM_INTERACTIVE_STEP 0xfffffffaU

struct launcher {
	const char *rank, *size;
	const char *local_size; /* The ranks on this node. */
	bool slurm_sets_it;	/* For its own tasks, with some values of --mpi. */
};

static const struct launcher launchers[] = {
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", NULL, false},
	{"PMI_ID", NULL, "MPI_LOCALNRANKS", false}, /* Hydra with -pmi-port */
	{"PMI_RANK", "PMI_SIZE", NULL, true},	    /* Hydra, Intel MPI and others */
	{"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", NULL, false},
	{"MPIRUN_RANK", "MPIRUN_NPROCS", NULL, false}, /* MVAPICH's mpirun_rsh */
	{"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", NULL, false},
	{"FLUX_TASK_RANK", "FLUX_JOB_SIZE", NULL, false},
	{"PALS_RANKID", NULL, "PALS_LOCAL_SIZE", true},
	{"ALPS_APP_PE", NULL, NULL, true},
};

/* Not SLURM_NTASKS, which a batch script sees too although it runs once. */
static const struct launcher slurm = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", NULL, false};

static uint32_t number_in(const char *variable)
{
	const char *text = variable ? getenv(variable) : NULL;
	unsigned long number = text ? strtoul(text, NULL, 10) : 0;

	return (uint32_t)FM_MIN(number, UINT32_MAX - 1);
}

static bool is_present(const struct launcher *launcher)
{
	return launcher->size ? number_in(launcher->size) || number_in(launcher->rank)
			      : getenv(launcher->rank) != NULL;
}

static bool repeats_slurm(const struct launcher *launcher)
{
	bool under_hydra = getenv("MPI_LOCALNRANKS") != NULL;

	return launcher->slurm_sets_it && !under_hydra && is_present(&slurm) &&
	       number_in(launcher->rank) == number_in(slurm.rank) &&
	       (!launcher->size || number_in(launcher->size) == number_in(slurm.size));
}

static struct fm_environment read_launcher(const struct launcher *launcher)
{
	struct fm_environment found = {.rank = number_in(launcher->rank),
				       .size = number_in(launcher->size)};
	const char *variable = found.size > found.rank ? launcher->size : launcher->rank;

	if (found.rank) {
		found.size = FM_MAX(found.size, found.rank + 1);
	} else if (number_in(launcher->local_size) > 1) {
		variable = launcher->local_size;
		found.size = number_in(variable);
	} else if (strcmp(launcher->rank, "PMI_ID") == 0) {
		found.size = fm_pmi_ask_size(getenv("PMI_PORT"));
	}
	fm_print(found.evidence, sizeof(found.evidence), "%s=%u", variable, number_in(variable));
	fm_print(found.variables, sizeof(found.variables), "%s%s%s", launcher->rank,
		 launcher->size ? " and " : "", launcher->size ? launcher->size : "");
	return found;
}

static bool has_terminal(void)
{
	int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (terminal >= 0)
		close(terminal);
	return terminal >= 0;
}

/*
 * The shell of `srun --pty` is task 0 of its step, and the other tasks leave at once. A step that
 * is started from it inherits SLURM_PTY_PORT, but has no terminal. A script that all tasks run
 * keeps its commands in its own process group, which a shell with a user does not.
 */
static bool is_in_slurm_shell(bool names_hosts)
{
	pid_t task = (pid_t)number_in("SLURM_TASK_PID");

	if (number_in("SLURM_STEP_ID") == SLURM_INTERACTIVE_STEP)
		return true;
	if (!getenv("SLURM_PTY_PORT") || number_in(slurm.rank) || task == getpid())
		return false;
	return names_hosts || !task || (has_terminal() && getpgrp() != task);
}

/* Launchers nest in any order, so look further if one of them started only a single rank. */
static struct fm_environment read_launchers(void)
{
	struct fm_environment found = {0};

	for (size_t i = 0; i < FM_COUNT(launchers) && found.size < 2; i++) {
		if (!is_present(&launchers[i]) || repeats_slurm(&launchers[i]))
			continue;

		struct fm_environment next = read_launcher(&launchers[i]);

		if (!*found.evidence || next.size > found.size)
			found = next;
	}
	return found;
}

static bool is_slurms(const char *namespace)
{
	return namespace && strncmp(namespace, SLURM_NAMESPACE, strlen(SLURM_NAMESPACE)) == 0;
}

/* Slurm's namespace ends in its step's number. A step without PMIx may inherit another step's. */
static const char *pmix_namespace(void)
{
	const char *namespace = getenv("PMIX_RANK") ? getenv("PMIX_NAMESPACE") : NULL;
	const char *step = getenv("SLURM_STEP_ID");

	if (step && is_slurms(namespace) && strcmp(strrchr(namespace, '.') + 1, step) != 0)
		return NULL;
	return namespace;
}

uint32_t fm_environment_pmix_rank(void)
{
	return pmix_namespace() ? number_in("PMIX_RANK") : 0;
}

struct fm_environment fm_environment_read(bool names_hosts)
{
	const char *pmix = pmix_namespace();
	bool pmix_is_slurms = is_slurms(pmix);
	bool in_shell = is_in_slurm_shell(names_hosts);
	struct fm_environment found = read_launchers();

	/* Slurm comes last: the others start their daemons as its tasks. */
	if (!*found.evidence && is_present(&slurm) && !in_shell) {
		found = read_launcher(&slurm);
		found.pmix_is_inner = pmix && !pmix_is_slurms;
	}
	found.offers_pmix = pmix && !(pmix_is_slurms && in_shell);
	found.pmix_rank = fm_environment_pmix_rank();
	return found;
}
