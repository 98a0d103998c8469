#include "control/rendezvous.h"

#include <pmix.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "control/frame.h"
#include "fabmark/limit.h"

#define POSTED_KEY "fabmark.leader"

struct fm_rendezvous {
	pmix_proc_t self;
	uint64_t timeout_ns;
	bool stuck; /* A call has not come back. It still uses this, and PMIx is best left alone. */

	/* The call under way. */
	pmix_status_t (*call)(struct fm_rendezvous *rendezvous);
	pmix_status_t status;
	char *text;
};

static void *make_call(void *context)
{
	struct fm_rendezvous *rendezvous = context;

	rendezvous->status = rendezvous->call(rendezvous);
	return NULL;
}

/* PMIx leaves timeouts to the launcher, which may be the one that hangs. */
static int call_in_time(struct fm_rendezvous *rendezvous,
			pmix_status_t (*call)(struct fm_rendezvous *), const char *aim,
			struct fm_error *error)
{
	struct timespec now;
	pthread_t thread;

	clock_gettime(CLOCK_REALTIME, &now);

	struct timespec limit = fm_timespec((uint64_t)now.tv_sec * FM_SECOND +
					    (uint64_t)now.tv_nsec + rendezvous->timeout_ns);

	rendezvous->call = call;

	int failure = pthread_create(&thread, NULL, make_call, rendezvous);

	if (failure)
		return fm_limit_fail(error, "start a thread for PMIx", failure);
	rendezvous->stuck = pthread_timedjoin_np(thread, NULL, &limit) != 0;
	if (rendezvous->stuck)
		return fm_fail(error, FM_FAILED, "PMIx could not %s within --timeout (%g s)", aim,
			       (double)rendezvous->timeout_ns / FM_SECOND);
	if (rendezvous->status != PMIX_SUCCESS)
		return fm_fail(error, FM_FAILED, "PMIx could not %s: %s", aim,
			       PMIx_Error_string(rendezvous->status));
	return 0;
}

static pmix_status_t get(const struct fm_rendezvous *rendezvous, pmix_rank_t rank, const char *key,
			 bool at_hand, pmix_value_t **value)
{
	pmix_proc_t process = rendezvous->self;
	pmix_info_t optional = {.key = PMIX_OPTIONAL,
				.value = {.type = PMIX_BOOL, .data.flag = true}};

	process.rank = rank;
	return PMIx_Get(&process, key, at_hand ? &optional : NULL, at_hand ? 1 : 0, value);
}

static uint32_t job_number(const struct fm_rendezvous *rendezvous, const char *key)
{
	pmix_value_t *value = NULL;

	if (get(rendezvous, PMIX_RANK_WILDCARD, key, true, &value) != PMIX_SUCCESS)
		return 0;

	uint32_t number = value->type == PMIX_UINT32 ? value->data.uint32 : 0;

	PMIX_VALUE_RELEASE(value);
	return number;
}

static char *take_text(pmix_value_t *value)
{
	char *text = value->type == PMIX_STRING && value->data.string
			     ? fm_format("%s", value->data.string)
			     : NULL;

	PMIX_VALUE_RELEASE(value);
	return text;
}

static pmix_status_t start(struct fm_rendezvous *rendezvous)
{
	return PMIx_Init(&rendezvous->self, NULL, 0);
}

static pmix_status_t finish(struct fm_rendezvous *rendezvous)
{
	(void)rendezvous;
	return PMIx_Finalize(NULL, 0);
}

static pmix_status_t post(struct fm_rendezvous *rendezvous)
{
	pmix_value_t value = {.type = PMIX_STRING, .data.string = rendezvous->text};
	pmix_status_t status = PMIx_Put(PMIX_GLOBAL, POSTED_KEY, &value);

	return status == PMIX_SUCCESS ? PMIx_Commit() : status;
}

/* No fence comes first: one missing rank would hold it up, and the leader could not name it. */
static pmix_status_t fetch(struct fm_rendezvous *rendezvous)
{
	/*
	 * Earlier than the call's own deadline, so that this rank can still leave the job cleanly.
	 */
	uint64_t deadline = fm_monotonic() + rendezvous->timeout_ns / 10 * 9;
	pmix_value_t *value = NULL;
	pmix_status_t status = get(rendezvous, 0, POSTED_KEY, false, &value);

	/* Some launchers wait only a little for rank 0. */
	while ((status == PMIX_ERR_TIMEOUT || status == PMIX_ERR_NOT_FOUND) &&
	       fm_monotonic() < deadline) {
		fm_sleep(100 * FM_MILLISECOND);
		status = get(rendezvous, 0, POSTED_KEY, false, &value);
	}
	if (status != PMIX_SUCCESS)
		return status;
	rendezvous->text = take_text(value);
	return rendezvous->text ? PMIX_SUCCESS : PMIX_ERR_TYPE_MISMATCH;
}

static void release(struct fm_rendezvous *rendezvous)
{
	if (rendezvous->stuck)
		return;
	free(rendezvous->text);
	free(rendezvous);
}

struct fm_rendezvous *fm_rendezvous_open(uint64_t timeout_ns, struct fm_pmix_job *job,
					 struct fm_error *error)
{
	struct fm_rendezvous *rendezvous = fm_alloc(1, sizeof(*rendezvous));

	rendezvous->timeout_ns = timeout_ns;
	if (call_in_time(rendezvous, start, "reach the launcher", error) < 0) {
		fm_error_advise(error,
				"PMIX_MCA_ptl_base_verbose=10 may show why. Or start fabmark once "
				"with --hosts, with PMIX_NAMESPACE and PMIX_RANK unset");
		release(rendezvous);
		return NULL;
	}
	job->rank = rendezvous->self.rank;
	job->size = job_number(rendezvous, PMIX_JOB_SIZE);
	job->one_node = job_number(rendezvous, PMIX_LOCAL_SIZE) == job->size;
	if (job->rank < job->size)
		return rendezvous;
	fm_error_set(error, FM_FAILED,
		     "PMIx reports this process as rank %u of %u; start fabmark once with --hosts",
		     job->rank, job->size);
	fm_rendezvous_close(rendezvous);
	return NULL;
}

void fm_rendezvous_close(struct fm_rendezvous *rendezvous)
{
	struct fm_error ignored;

	if (!rendezvous->stuck)
		call_in_time(rendezvous, finish, "leave the job", &ignored);
	release(rendezvous);
}

char *fm_rendezvous_host(struct fm_rendezvous *rendezvous, uint32_t rank)
{
	pmix_value_t *value = NULL;

	return get(rendezvous, rank, PMIX_HOSTNAME, true, &value) == PMIX_SUCCESS ? take_text(value)
										  : NULL;
}

int fm_rendezvous_post(struct fm_rendezvous *rendezvous, const char *text, struct fm_error *error)
{
	rendezvous->text = fm_format("%s", text);
	return call_in_time(rendezvous, post, "publish the leader's address", error);
}

char *fm_rendezvous_fetch(struct fm_rendezvous *rendezvous, struct fm_error *error)
{
	if (call_in_time(rendezvous, fetch, "get the leader's address from rank 0", error) < 0)
		return NULL;
	return fm_format("%s", rendezvous->text);
}
