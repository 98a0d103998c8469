/* Addresses, as text that can cross the control connection. */
#include <openssl/crypto.h>
#include <rdma/fi_cm.h>
#include <string.h>

#include "fabric/objects.h"

struct address {
	uint32_t ticket; /* Chosen by the end that accepts, and only handed back to it. */
	uint32_t unused;
	unsigned char name[256];
};

enum { NAME_OFFSET = offsetof(struct address, name) };

int fm_endpoint_address(struct fm_endpoint *endpoint, json_t **address, struct fm_error *error)
{
	struct fm_domain *domain = endpoint->domain;
	struct address own = {.ticket = endpoint->ticket};
	size_t length = 0;

	/* The end that asks for a connection needs no name. */
	if (!domain->grant.connected || endpoint->spec.accepts) {
		struct fid *named =
			endpoint->named ? &endpoint->named->fid : &domain->listener->fid;

		length = sizeof(own.name);
		if (fm_domain_check(domain, fi_getname(named, own.name, &length), "fi_getname",
				    FM_STAGE_ENDPOINT, error))
			return -1;
	}
	char *text = OPENSSL_buf2hexstr((unsigned char *)&own, (long)(NAME_OFFSET + length));

	*address = json_string(text);
	OPENSSL_free(text);
	return 0;
}

static int parse(const json_t *json, struct address *address, size_t *length,
		 struct fm_error *error)
{
	long count = 0;
	unsigned char *bytes =
		json_is_string(json) ? OPENSSL_hexstr2buf(json_string_value(json), &count) : NULL;
	bool valid = bytes && count >= NAME_OFFSET && (size_t)count < sizeof(*address);

	if (valid) {
		memcpy(address, bytes, (size_t)count);
		*length = (size_t)count - NAME_OFFSET;
	}
	OPENSSL_free(bytes);
	return valid ? 0 : fm_fail(error, FM_FAILED, "a peer sent a malformed fabric address");
}

static int insert(struct fm_endpoint *endpoint, const struct address *address, uint64_t *peer,
		  struct fm_error *error)
{
	struct fm_domain *domain = endpoint->domain;
	struct fm_endpoint *first = endpoint->spec.first_context;

	/* The contexts of one endpoint share its table, and the first of them fills it. */
	if (!first) {
		fm_domain_start_steering(domain);

		int count = fi_av_insert(endpoint->peers, address->name, 1, &endpoint->last_peer, 0,
					 NULL);

		if (fm_domain_check_steered(domain, count == 0 ? -FI_EADDRNOTAVAIL : count,
					    "resolving a peer's address", FM_STAGE_CONNECT, error))
			return -1;
	}
	*peer = (first ? first : endpoint)->last_peer;
	if (domain->needs.contexts)
		*peer = fi_rx_addr(*peer, (int)endpoint->spec.context,
				   fm_domain_context_bits(domain));
	return 0;
}

int fm_endpoint_connect(struct fm_endpoint *endpoint, const json_t *address, uint64_t *peer,
			struct fm_error *error)
{
	struct address parsed = {0};
	size_t length = 0;

	if (parse(address, &parsed, &length, error))
		return -1;
	if (endpoint->domain->steer && length > 0)
		endpoint->domain->steering->add_peer(endpoint->domain->steer, parsed.name);
	if (!endpoint->domain->grant.connected)
		return insert(endpoint, &parsed, peer, error);
	*peer = FI_ADDR_UNSPEC;
	if (endpoint->spec.accepts)
		return 0;
	return fm_connection_request(endpoint, parsed.name, length, parsed.ticket, error);
}
