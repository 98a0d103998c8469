/* What launchers say in the environment about the job that this process is a rank of. */
#ifndef FABMARK_CONTROL_ENVIRONMENT_H
#define FABMARK_CONTROL_ENVIRONMENT_H

#include "fabmark/base.h"

struct fm_environment {
	char evidence[128];  /* "PMI_SIZE=4", or "" if no launcher started this process. */
	char variables[128]; /* The variables to unset to run without the launcher. */
	uint32_t rank;
	uint32_t size; /* A lower bound. It is 0 on rank 0 if the launcher does not give it. */
	bool offers_pmix;
	uint32_t pmix_rank;
	bool pmix_is_inner; /* PMIx belongs to a launcher inside the Slurm step of `size`. */
};

/* `names_hosts`: the command has HOST or --hosts. */
struct fm_environment fm_environment_read(bool names_hosts);

/* 0 without PMIx. */
uint32_t fm_environment_pmix_rank(void);

#endif
