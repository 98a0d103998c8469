/* What the variables of launchers are taken to mean, and what is said when nothing starts. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "control/environment.h"
#include "fabmark/limit.h"
#include "unit.h"

#define STEP_OF_1 "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 "
#define STEP_OF_2 "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 "
#define PTY STEP_OF_2 "SLURM_PTY_PORT=4000 "
#define SLURM_PMIX "PMIX_NAMESPACE=slurm.pmix.7.0 PMIX_RANK=0 "
#define OTHER_PMIX "PMIX_NAMESPACE=prterun-1 PMIX_RANK=0 "

/* The variables, and "EVIDENCE RANK/SIZE" with what PMIx there is. */
static const struct {
	const char *variables, *meaning;
	bool names_hosts;
} jobs[] = {
	{"", " 0/0", false},
	{"SLURM_PROCID=0 SLURM_NTASKS=4", " 0/0", false},
	{STEP_OF_2, "SLURM_STEP_NUM_TASKS=2 0/2", true},
	{"PMI_ID=1", "PMI_ID=1 1/2", false},
	{"PMI_ID=0 MPI_LOCALNRANKS=2", "MPI_LOCALNRANKS=2 0/2", false},
	{"PALS_RANKID=3", "PALS_RANKID=3 3/4", false},
	{"PALS_RANKID=0 PALS_LOCAL_SIZE=1", "PALS_RANKID=0 0/0", false},
	{"PALS_RANKID=0 PMI_RANK=0 PMI_SIZE=1", "PMI_SIZE=1 0/1", false},
	{"ALPS_APP_PE=1", "ALPS_APP_PE=1 1/2", false},
	{"MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=8", "MV2_COMM_WORLD_SIZE=8 0/8", false},
	{"FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2", "FLUX_JOB_SIZE=2 0/2", false},
	{"JSM_NAMESPACE_RANK=0 JSM_NAMESPACE_SIZE=2", "JSM_NAMESPACE_SIZE=2 0/2", false},
	/* One launcher inside another. */
	{STEP_OF_1 "PALS_RANKID=0", "SLURM_STEP_NUM_TASKS=1 0/1", false},
	{STEP_OF_1 SLURM_PMIX "PMI_RANK=1 PMI_SIZE=2", "PMI_SIZE=2 1/2 PMIx", false},
	{STEP_OF_1 OTHER_PMIX, "SLURM_STEP_NUM_TASKS=1 0/1 inner PMIx", false},
	{STEP_OF_2 "OMPI_COMM_WORLD_SIZE=1", "OMPI_COMM_WORLD_SIZE=1 0/1", false},
	{"OMPI_COMM_WORLD_SIZE=1 PMI_SIZE=2", "PMI_SIZE=2 0/2", false},
	{STEP_OF_2 SLURM_PMIX "SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=2 0/2 PMIx", false},
	{STEP_OF_2 SLURM_PMIX "SLURM_STEP_ID=1", "SLURM_STEP_NUM_TASKS=2 0/2", false},
	/* Slurm's shells, and what is started from them. */
	{PTY SLURM_PMIX "SLURM_TASK_PID=1", " 0/0", true},
	{PTY "PMI_RANK=0 PMI_SIZE=2 PALS_RANKID=0", " 0/0", true},
	{STEP_OF_2 "SLURM_STEP_ID=4294967290", " 0/0", false},
	{PTY "SLURM_TASK_PID=1", "SLURM_STEP_NUM_TASKS=2 0/2", false},
	{PTY "SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=2 1/2", true},
	{PTY SLURM_PMIX "PMI_RANK=0 PMI_SIZE=2 MPI_LOCALNRANKS=1", "PMI_SIZE=2 0/2", true},
	{PTY OTHER_PMIX "OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_SIZE=2 0/2 PMIx", false},
};

START_TEST(the_launcher_that_started_this_process_is_found)
{
	char *variables = fm_format("%s", jobs[_i].variables);
	char *rest = NULL;
	char meaning[200];

	/* Away from the terminal that the tests may have been started on. */
	setpgid(0, getpgid(getppid()));
	ck_assert_int_gt(setsid(), 0);
	clearenv();
	for (char *value = strtok_r(variables, " ", &rest); value;
	     value = strtok_r(NULL, " ", &rest)) {
		const char *name = strsep(&value, "=");

		setenv(name, value, true);
	}
	free(variables);

	struct fm_environment found = fm_environment_read(jobs[_i].names_hosts);

	fm_print(meaning, sizeof(meaning), "%s %u/%u%s%s", found.evidence, found.rank, found.size,
		 found.pmix_is_inner ? " inner" : "", found.offers_pmix ? " PMIx" : "");
	ck_assert_str_eq(meaning, jobs[_i].meaning);
}

START_TEST(the_limit_on_processes_is_named_only_for_its_errno)
{
	struct rlimit before;
	struct fm_error limited, other;

	getrlimit(RLIMIT_NPROC, &before);
	ck_assert_int_eq(setrlimit(RLIMIT_NPROC, &(struct rlimit){3, before.rlim_max}), 0);
	fm_limit_explain(&limited, "start an agent", EAGAIN);
	fm_limit_explain(&other, "start an agent", ENOMEM);
	setrlimit(RLIMIT_NPROC, &before);
	ck_assert_ptr_nonnull(strstr(limited.text, "raise `ulimit -u`, which is 3"));
	ck_assert_ptr_null(strstr(other.text, "ulimit"));
}

FM_SUITE(launcher)
{
	tcase_add_test(tests, the_limit_on_processes_is_named_only_for_its_errno);
	tcase_add_loop_test(tests, the_launcher_that_started_this_process_is_found, 0,
			    FM_COUNT(jobs));
}
