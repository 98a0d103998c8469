/* Members meet, check that they mean the same table, and connect. */
#include "sst/table.h"

/* Taken from the bytes of a word, so that it also differs with the byte order. */
static json_int_t fingerprint(const struct fm_sst *table)
{
	uint64_t order = 0;

	memcpy(&order, "\1\2\3\4\5\6\7", sizeof(order));
	return (json_int_t)fm_ring_sum_first(order, table->spec.layout.fingerprint,
					     table->view.members, table->view.over_messages);
}

static struct fm_sst_link *peer_link(struct fm_sst *table, uint32_t row, struct fm_error *error)
{
	if (row < table->view.members && table->links[row].live)
		return &table->links[row];
	fm_error_set(error, FM_FAILED, "row %u is no live peer in this table", row);
	return NULL;
}

int fm_sst_introduce(struct fm_sst *table, uint32_t to, json_t **introduction,
		     struct fm_error *error)
{
	struct fm_sst_link *link = peer_link(table, to, error);
	json_t *address = NULL;

	if (!link || fm_endpoint_address(link->endpoint, &address, error) < 0)
		return -1;
	*introduction = json_pack("{so sI sI sI sI sI sI}", "address", address, "layout",
				  fingerprint(table), "key", (json_int_t)link->region.key, "start",
				  (json_int_t)link->region.remote_start, "token",
				  (json_int_t)table->token, "window", (json_int_t)table->window,
				  "frame", (json_int_t)table->frame_bytes);
	return 0;
}

int fm_sst_meet(struct fm_sst *table, uint32_t from, const json_t *introduction,
		struct fm_error *error)
{
	struct fm_sst_link *link = peer_link(table, from, error);
	json_t *address = NULL;
	struct {
		json_int_t layout, key, start, token, window, frame;
	} its;

	if (!link)
		return -1;
	if (link->met ||
	    json_unpack((json_t *)introduction, "{so sI sI sI sI sI sI}", "address", &address,
			"layout", &its.layout, "key", &its.key, "start", &its.start, "token",
			&its.token, "window", &its.window, "frame", &its.frame) != 0 ||
	    its.window < 2 || its.frame < FM_RING_BLOCK)
		return fm_fail(error, FM_FAILED, "its introduction is malformed or came twice");
	if (its.layout != fingerprint(table))
		return fm_fail(error, FM_FAILED,
			       "its table differs in fields, members, byte order or transport; "
			       "run the same version of fabmark and libfabric on both hosts");
	link->signalled.key = (uint64_t)its.key;
	link->remote_start = (uint64_t)its.start;
	link->token = (uint32_t)its.token;
	link->frames.limit = (uint32_t)FM_MIN((uint64_t)its.window, table->window);
	link->frames.longest_patience = table->spec.failure_timeout_ns / FM_SST_HEARTBEATS;
	link->frame_bytes = FM_MIN((uint64_t)its.frame, table->frame_bytes);
	link->met = true;
	return fm_endpoint_connect(link->endpoint, address, &link->peer, error);
}

int fm_sst_connect(struct fm_sst *table, uint32_t *waiting_for, struct fm_error *error)
{
	if (table->connected)
		return 1;
	for (uint32_t i = 0; i < table->port_count; i++)
		if (fm_domain_progress_connections(table->ports[i].domain, error) < 0)
			return -1;
	FM_EACH_LIVE_LINK(link, table) {
		if (!link->met || !fm_endpoint_ready(link->endpoint)) {
			*waiting_for = (uint32_t)(link - table->links);
			return 0;
		}
	}
	FM_EACH_LIVE_LINK(link, table)
		table->carrier->prepare(table, link);
	for (uint32_t i = 0; i < table->port_count; i++)
		table->ports[i].reader = fm_cq_reader(table->ports[i].cq);
	table->connected = true;
	return 1;
}
