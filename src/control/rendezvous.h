/* What ranks learn through PMIx. Each call gives up after the timeout. */
#ifndef FABMARK_CONTROL_RENDEZVOUS_H
#define FABMARK_CONTROL_RENDEZVOUS_H

#include "fabmark/base.h"

struct fm_rendezvous;

struct fm_pmix_job {
	uint32_t rank, size;
	bool one_node;
};

/* PMIx runs threads until the close, so nothing may be forked in between. */
struct fm_rendezvous *fm_rendezvous_open(uint64_t timeout_ns, struct fm_pmix_job *job,
					 struct fm_error *error);
void fm_rendezvous_close(struct fm_rendezvous *rendezvous);

/* The rank's host name, or NULL. The caller frees it. */
char *fm_rendezvous_host(struct fm_rendezvous *rendezvous, uint32_t rank);

/* Rank 0 posts one text, and the others fetch it and free it. */
int fm_rendezvous_post(struct fm_rendezvous *rendezvous, const char *text, struct fm_error *error);
char *fm_rendezvous_fetch(struct fm_rendezvous *rendezvous, struct fm_error *error);

#endif
