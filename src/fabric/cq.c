/* Completion queues. */
#include <string.h>

#include "fabric/objects.h"

#define SAME_PLACE(ours, theirs) \
	(offsetof(struct fm_completion, ours) == offsetof(struct fi_cq_data_entry, theirs))

/* The provider writes straight into our entries, and its results go untranslated. */
_Static_assert(sizeof(struct fm_completion) == sizeof(struct fi_cq_data_entry) &&
		       SAME_PLACE(context, op_context) && SAME_PLACE(flags, flags) &&
		       SAME_PLACE(length, len) && SAME_PLACE(buffer, buf) && SAME_PLACE(data, data),
	       "the layout of a completion");
_Static_assert(FM_DONE_RECEIVE == FI_RECV && FM_DONE_REMOTE_WRITE == FI_REMOTE_WRITE &&
		       FM_DONE_BUFFER_FULL == FI_MULTI_RECV &&
		       FM_DONE_WITH_DATA == FI_REMOTE_CQ_DATA,
	       "completion flags");
_Static_assert(FM_AGAIN == -FI_EAGAIN && FM_ERROR_ENTRY == -FI_EAVAIL, "results");
_Static_assert(sizeof(struct fm_context) == sizeof(struct fi_context2), "the size of a context");

static bool opens(struct fm_domain *domain, uint64_t size)
{
	struct fi_cq_attr attr = {.size = size, .format = FI_CQ_FORMAT_DATA};
	struct fid_cq *queue = NULL;

	return fi_cq_open(domain->domain, &attr, &queue, NULL) == 0 && fi_close(&queue->fid) == 0;
}

uint64_t fm_cq_largest(struct fm_domain *domain, uint64_t wanted)
{
	uint64_t good = 1;
	uint64_t bad = wanted;

	/* If no size will do, the size is not the cause, and fm_cq_open will name the real one. */
	if (opens(domain, wanted) || !opens(domain, good))
		return wanted;
	while (bad - good > 1) {
		uint64_t middle = good + (bad - good) / 2;

		*(opens(domain, middle) ? &good : &bad) = middle;
	}
	return good;
}

int fm_cq_open(struct fm_domain *domain, uint64_t size, struct fm_cq **cq, struct fm_error *error)
{
	bool sleeps = domain->needs.wait == FM_WAIT_EVENT;
	struct fi_cq_attr attr = {
		.size = size,
		.format = FI_CQ_FORMAT_DATA,
		.wait_obj = sleeps ? FI_WAIT_FD : FI_WAIT_NONE,
	};
	struct fm_cq *opened = fm_alloc(1, sizeof(*opened));

	fm_domain_own(domain, FM_RANK_HANDLE, opened);
	opened->domain = domain;
	opened->descriptor = -1;
	if (fm_domain_check(domain, fi_cq_open(domain->domain, &attr, &opened->queue, NULL),
			    "fi_cq_open", FM_STAGE_QUEUE, error))
		return -1;
	fm_domain_own(domain, FM_RANK_QUEUE, opened->queue);
	*cq = opened;
	return 0;
}

int fm_cq_find_descriptor(struct fm_cq *cq, struct fm_error *error)
{
	if (cq->domain->needs.wait != FM_WAIT_EVENT || cq->descriptor >= 0)
		return 0;
	return fm_domain_check(cq->domain, fi_control(&cq->queue->fid, FI_GETWAIT, &cq->descriptor),
			       "getting a wait object for --wait event", FM_STAGE_QUEUE, error);
}

static ssize_t read_nothing(void *queue, struct fm_completion *completions, size_t count)
{
	(void)queue;
	(void)completions;
	(void)count;
	return FM_AGAIN;
}

struct fm_cq_reader fm_cq_reader(const struct fm_cq *cq)
{
	if (!cq->bound)
		return (struct fm_cq_reader){.read = read_nothing};

	/* What fi_cq_read would look up on every call. The types differ only in their pointers. */
	void (*read)(void) = (void (*)(void))cq->queue->ops->read;
	void (*read_from)(void) = (void (*)(void))cq->queue->ops->readfrom;

	return (struct fm_cq_reader){
		(ssize_t(*)(void *, struct fm_completion *, size_t))read,
		(ssize_t(*)(void *, struct fm_completion *, size_t, uint64_t *))read_from,
		cq->queue};
}

static bool ends_connection(int cause)
{
	static const int causes[] = {
		FI_ECANCELED, FI_ENOTCONN, FI_ECONNRESET,   FI_ECONNABORTED, FI_ECONNREFUSED,
		FI_ESHUTDOWN, FI_ENOENT,   FI_EHOSTUNREACH, FI_ETIMEDOUT,    EPIPE,
	};

	for (size_t i = 0; i < FM_COUNT(causes); i++)
		if (cause == causes[i])
			return true;
	return false;
}

bool fm_cq_take_fault(struct fm_cq *cq, struct fm_cq_fault *fault)
{
	/* The API version that dmabuf needs has a longer entry than the headers of 1.17. */
	union {
		char room[2 * sizeof(struct fi_cq_err_entry)];
		struct fi_cq_err_entry known;
	} taken = {{0}};
	char words[96] = "";

	if (fi_cq_readerr(cq->queue, &taken.known, 0) <= 0)
		return false;

	const struct fi_cq_err_entry entry = taken.known;
	const char *cause = fi_strerror(entry.err);
	const char *detail = NULL;

	if (entry.prov_errno != 0 && entry.prov_errno != entry.err &&
	    entry.prov_errno != -entry.err)
		detail = fi_cq_strerror(cq->queue, entry.prov_errno, entry.err_data, words,
					sizeof(words));
	*fault = (struct fm_cq_fault){.context = entry.op_context,
				      .fatal = ends_connection(entry.err)};
	if (detail && detail[0] && strcmp(detail, cause) != 0)
		fm_print(fault->cause, sizeof(fault->cause), "%s (%s)", cause, detail);
	else
		fm_copy(fault->cause, sizeof(fault->cause), cause);
	return true;
}

int fm_cq_descriptor(const struct fm_cq *cq)
{
	return cq->descriptor;
}

bool fm_cq_may_sleep(struct fm_cq *cq)
{
	struct fid *queue = &cq->queue->fid;

	return fi_trywait(cq->domain->fabric, &queue, 1) == FI_SUCCESS;
}
