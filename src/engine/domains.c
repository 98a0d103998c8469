#include "engine/domains.h"

#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

int fm_domains_add(struct fm_domains *domains, struct fm_domain **domain, struct fm_error *error)
{
	const struct fm_offer *offer = domains->setup->offer;
	struct fm_common_domain *common = domains->common;

	if (common) {
		if (!common->domain &&
		    fm_domain_open(offer, &common->needs, &common->domain, error))
			return -1;
		*domain = common->domain;
		return 0;
	}
	if (fm_domain_open(offer, &domains->needs, domain, error))
		return -1;
	domains->own = fm_resize(domains->own, domains->count + 1, sizeof(struct fm_domain *));
	domains->own[domains->count++] = *domain;
	return 0;
}

int fm_domains_progress(const struct fm_domains *domains, struct fm_error *error)
{
	if (domains->common)
		return fm_domain_progress_connections(domains->common->domain, error);
	for (uint32_t i = 0; i < domains->count; i++)
		if (fm_domain_progress_connections(domains->own[i], error))
			return -1;
	return 0;
}

void fm_domains_abandon(struct fm_domains *domains, struct fm_domain *domain)
{
#ifdef __SANITIZE_ADDRESS__
	__lsan_ignore_object(domain);
#endif
	for (uint32_t i = 0; i < domains->count; i++)
		if (domains->own[i] == domain)
			domains->own[i] = domains->own[--domains->count];
}

void fm_domains_close(struct fm_domains *domains)
{
	for (uint32_t i = 0; i < domains->count; i++) {
		domains->setup->beat(domains->setup->beat_context);
		fm_domain_close(domains->own[i]);
	}
	free(domains->own);
}
