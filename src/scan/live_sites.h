/*
 * What the hosts of a scan have. It goes by what most have: if it went by what all have, one host
 * with a dead RDMA card would turn the scan to sockets, and pass.
 */
#ifndef FABMARK_SCAN_LIVE_SITES_H
#define FABMARK_SCAN_LIVE_SITES_H

#include "fabmark/leader.h"
#include "fabmark/rails.h"

/* Those of the agents that are not lost. The caller frees the items. */
struct fm_live_sites {
	const struct fm_site **items;
	size_t count;
};

struct fm_live_sites fm_live_sites_of(const struct fm_session *session);

/* The best offer that a host would use with one of a few peers, or NULL. */
const struct fm_offer *fm_live_sites_vote(const struct fm_live_sites *sites, size_t host,
					  const struct fm_settings *settings);

/* An offer of the stack to scan on, or NULL. */
const struct fm_offer *fm_live_sites_elect(const struct fm_live_sites *sites,
					   const struct fm_settings *settings);

/* Whether most hosts have the rail up, and it joins some of them. */
bool fm_live_sites_share(const struct fm_live_sites *sites, const struct fm_rail_ports *rail);

/* Whether routes join a host's port to its like on other hosts. */
bool fm_scan_port_is_joined(const struct fm_session *session, uint32_t agent,
			    const struct fm_offer *offer);

#endif
