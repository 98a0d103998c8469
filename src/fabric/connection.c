/* Making the connections of MSG endpoints, without ever waiting. */
#include <rdma/fi_cm.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/objects.h"

/* Providers may pad the data of a request to the most that their transport carries. */
enum { REQUEST_DATA_LIMIT = 256 };

union event {
	struct fi_eq_cm_entry entry;
	unsigned char room[sizeof(struct fi_eq_cm_entry) + REQUEST_DATA_LIMIT];
};

static int check(const struct fm_domain *domain, ssize_t result, const char *call,
		 struct fm_error *error)
{
	return fm_domain_check(domain, result, call, FM_STAGE_CONNECT, error);
}

static int open_events(struct fm_domain *domain, struct fm_error *error)
{
	/* Given a wait object, tcp would start a progress thread and take locks on every post. */
	struct fi_eq_attr attr = {.wait_obj = FI_WAIT_NONE};

	if (check(domain, fi_eq_open(domain->fabric, &attr, &domain->events, NULL), "fi_eq_open",
		  error))
		return -1;
	fm_domain_own(domain, FM_RANK_QUEUE, domain->events);
	return 0;
}

static int listen_for_peers(struct fm_domain *domain, struct fm_error *error)
{
	if (check(domain, fi_passive_ep(domain->fabric, domain->info, &domain->listener, NULL),
		  "fi_passive_ep", error))
		return -1;
	fm_domain_own(domain, FM_RANK_SHARED, domain->listener);
	if (check(domain, fi_pep_bind(domain->listener, &domain->events->fid, 0), "fi_pep_bind",
		  error))
		return -1;
	return check(domain, fi_listen(domain->listener), "fi_listen", error);
}

int fm_connection_prepare(struct fm_endpoint *endpoint, struct fm_error *error)
{
	struct fm_domain *domain = endpoint->domain;

	if (!domain->events && open_events(domain, error))
		return -1;
	if (!endpoint->spec.accepts)
		return 0;
	if (!domain->listener && listen_for_peers(domain, error))
		return -1;
	endpoint->ticket = domain->accepting_count++;
	domain->accepting =
		fm_resize(domain->accepting, domain->accepting_count, sizeof(struct fm_endpoint *));
	domain->accepting[endpoint->ticket] = endpoint;
	return 0;
}

/* Some transports end a connection if its first message finds no receive. */
static int create(struct fm_endpoint *endpoint, struct fi_info *info, struct fm_error *error)
{
	const struct fm_endpoint_spec *spec = &endpoint->spec;

	if (fm_endpoint_create(endpoint, info, error))
		return -1;
	return spec->post_receives ? spec->post_receives(spec->argument, error) : 0;
}

int fm_connection_request(struct fm_endpoint *endpoint, const void *address, size_t length,
			  uint32_t ticket, struct fm_error *error)
{
	struct fi_info *info = fi_dupinfo(endpoint->domain->info);

	if (!info)
		return check(endpoint->domain, -FI_ENOMEM, "fi_dupinfo", error);

	/* verbs finds its route when the endpoint is created. */
	free(info->dest_addr);
	info->dest_addr = memcpy(fm_alloc(1, length), address, length);
	info->dest_addrlen = length;
	int failed = create(endpoint, info, error);

	fi_freeinfo(info);
	if (failed)
		return -1;
	return check(endpoint->domain, fi_connect(endpoint->tx, address, &ticket, sizeof(ticket)),
		     "fi_connect", error);
}

static int answer_request(struct fm_domain *domain, const union event *event, size_t length,
			  struct fm_error *error)
{
	uint32_t ticket = UINT32_MAX;

	if (length >= sizeof(event->entry) + sizeof(ticket))
		memcpy(&ticket, event->room + sizeof(event->entry), sizeof(ticket));
	if (ticket >= domain->accepting_count || domain->accepting[ticket]->tx) {
		fi_reject(domain->listener, event->entry.info->handle, NULL, 0);
		return 0;
	}
	struct fm_endpoint *endpoint = domain->accepting[ticket];

	if (create(endpoint, event->entry.info, error))
		return -1;
	return check(domain, fi_accept(endpoint->tx, NULL, 0), "fi_accept", error);
}

static int handle(struct fm_domain *domain, uint32_t kind, const union event *event, size_t length,
		  struct fm_error *error)
{
	int failed = 0;

	if (kind == FI_CONNREQ) {
		failed = answer_request(domain, event, length, error);
		fi_freeinfo(event->entry.info);
	} else if (kind == FI_CONNECTED) {
		((struct fm_endpoint *)event->entry.fid->context)->ready = true;
	}
	return failed;
}

int fm_domain_progress_connections(struct fm_domain *domain, struct fm_error *error)
{
	while (domain->events) {
		union event event;
		uint32_t kind = 0;
		ssize_t length = fi_eq_read(domain->events, &kind, &event, sizeof(event), 0);

		if (length == -FI_EAGAIN)
			break;
		if (length == -FI_EAVAIL) {
			struct fi_eq_err_entry entry = {0};

			if (fi_eq_readerr(domain->events, &entry, 0) > 0 && entry.err != 0)
				length = -abs(entry.err);
		}
		if (check(domain, length, "connecting", error) ||
		    handle(domain, kind, &event, (size_t)length, error))
			return -1;
	}
	return 0;
}
