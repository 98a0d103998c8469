/* A domain, and the lifetime of all that is opened in it. */
#include <stdlib.h>
#include <unistd.h>

#include "fabric/hints.h"
#include "fabric/objects.h"

void fm_domain_own(struct fm_domain *domain, enum fm_rank rank, void *object)
{
	struct fm_owned *owned = fm_alloc(1, sizeof(*owned));

	*owned = (struct fm_owned){domain->owned[rank], object};
	domain->owned[rank] = owned;
}

const char *fm_fabric_strerror(ssize_t result)
{
	return fi_strerror((int)-result);
}

static const char *advice_for(const struct fm_offer *offer, ssize_t result, enum fm_stage stage)
{
	if (result == -FI_EMFILE)
		return "raise `ulimit -n`, or use fewer --endpoints";
	if (offer->medium == FM_MEDIUM_IP &&
	    (result == -FI_EADDRINUSE ||
	     (result == -FI_EADDRNOTAVAIL && stage == FM_STAGE_CONNECT)))
		return "each endpoint needs a free port: use fewer --endpoints or agents on that "
		       "host, or widen net.ipv4.ip_local_port_range and any FI_* port range";
	/* verbs resolves the peer's address when it creates an endpoint. */
	if (result == -FI_ETIMEDOUT || result == -FI_EHOSTUNREACH || result == -FI_ENETUNREACH)
		stage = FM_STAGE_CONNECT;
	return fm_query_advice(offer, stage);
}

int fm_domain_check(const struct fm_domain *domain, ssize_t result, const char *call,
		    enum fm_stage stage, struct fm_error *error)
{
	if (result >= 0)
		return 0;

	bool lacking =
		result == -FI_ENOSYS || result == -FI_EOPNOTSUPP || result == -FI_ENOPROTOOPT;
	const char *advice = advice_for(&domain->offer, result, stage);

	fm_error_set(error, lacking ? FM_UNSUPPORTED : FM_FAILED, "%s failed for %s on %s: %s",
		     call, domain->offer.provider, domain->offer.device.name,
		     fm_fabric_strerror(result));
	if (*advice)
		fm_error_advise(error, "%s", advice);
	return -1;
}

void fm_domain_start_steering(struct fm_domain *domain)
{
	if (domain->steer)
		domain->steering->enter(domain->steer);
}

int fm_domain_check_steered(struct fm_domain *domain, ssize_t result, const char *call,
			    enum fm_stage stage, struct fm_error *error)
{
	int status = domain->steer ? domain->steering->leave(domain->steer, error) : 0;

	return fm_domain_check(domain, result, call, stage, error) ? -1 : status;
}

static uint64_t max_endpoints(const struct fm_domain *domain)
{
	struct fm_subject subject = fm_subject_here(&domain->offer);
	uint64_t count = domain->info->domain_attr->ep_cnt;

	return count && (fm_stack_traits(&subject) & FM_TRAIT_ENDPOINT_COUNT) ? count : UINT64_MAX;
}

static int open_objects(struct fm_domain *domain, struct fm_error *error)
{
	if (fm_query(&domain->offer, &domain->needs, &domain->info, &domain->grant, error) ||
	    fm_domain_check(domain, fi_fabric(domain->info->fabric_attr, &domain->fabric, NULL),
			    "fi_fabric", FM_STAGE_DOMAIN, error))
		return -1;
	fm_domain_own(domain, FM_RANK_FABRIC, domain->fabric);
	if (fm_domain_check(domain, fi_domain(domain->fabric, domain->info, &domain->domain, NULL),
			    "fi_domain", FM_STAGE_DOMAIN, error))
		return -1;
	fm_domain_own(domain, FM_RANK_DOMAIN, domain->domain);
	domain->max_endpoints = max_endpoints(domain);
	domain->steering = fm_layers_of(domain->offer.provider).core->steering;
	if (!domain->steering)
		return 0;
	return domain->steering->open(&domain->offer, domain->info, &domain->steer, error);
}

static void set_variable(struct fm_domain *domain)
{
	const char *name = fm_layers_of(domain->offer.provider).core->off_for_gpus;

	if (domain->needs.gpu_memory && name && !getenv(name) && setenv(name, "0", false) == 0)
		domain->variable = name;
}

int fm_domain_open(const struct fm_offer *offer, const struct fm_needs *needs,
		   struct fm_domain **domain, struct fm_error *error)
{
	struct fm_domain *opened = fm_alloc(1, sizeof(*opened));

	opened->offer = *offer;
	opened->needs = *needs;
	set_variable(opened);
	if (open_objects(opened, error)) {
		fm_domain_close(opened);
		return -1;
	}
	*domain = opened;
	return 0;
}

const struct fm_grant *fm_domain_grant(const struct fm_domain *domain)
{
	return &domain->grant;
}

const char *fm_offer_silence_advice(const struct fm_offer *offer)
{
	return fm_query_advice(offer, FM_STAGE_SILENCE);
}

void fm_domain_close(struct fm_domain *domain)
{
	if (!domain)
		return;
	for (int rank = 0; rank < FM_RANK_COUNT; rank++) {
		for (struct fm_owned *owned = domain->owned[rank], *next; owned; owned = next) {
			next = owned->next;
			if (rank == FM_RANK_DESCRIPTOR)
				close(*(int *)owned->object);
			if (rank >= FM_RANK_DESCRIPTOR)
				free(owned->object);
			else
				fi_close(owned->object);
			free(owned);
		}
	}
	if (domain->steer)
		domain->steering->close(domain->steer);
	if (domain->variable)
		unsetenv(domain->variable);
	fi_freeinfo(domain->info);
	free(domain->accepting);
	free(domain);
}
