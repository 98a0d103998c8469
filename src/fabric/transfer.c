/* The libfabric call behind each transfer: the short form where it will do, else the general. */
#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "fabric/objects.h"

enum { TAG = 1 };

typedef ssize_t call_fn(const struct fm_transfer *t, void *buffer, void *context);

static ssize_t send_plain(const struct fm_transfer *t, void *buffer, void *context)
{
	return fi_send(t->endpoint, buffer, t->length, t->descriptor, t->peer, context);
}

static ssize_t send_data(const struct fm_transfer *t, void *buffer, void *context)
{
	return fi_senddata(t->endpoint, buffer, t->length, t->descriptor, t->data, t->peer,
			   context);
}

static ssize_t send_tagged(const struct fm_transfer *t, void *buffer, void *context)
{
	return fi_tsend(t->endpoint, buffer, t->length, t->descriptor, t->peer, TAG, context);
}

static ssize_t send_tagged_data(const struct fm_transfer *t, void *buffer, void *context)
{
	return fi_tsenddata(t->endpoint, buffer, t->length, t->descriptor, t->data, t->peer, TAG,
			    context);
}

static ssize_t write_plain(const struct fm_transfer *t, void *buffer, void *context)
{
	return fi_write(t->endpoint, buffer, t->length, t->descriptor, t->peer, t->remote_address,
			t->key, context);
}

static ssize_t write_data(const struct fm_transfer *t, void *buffer, void *context)
{
	return fi_writedata(t->endpoint, buffer, t->length, t->descriptor, t->data, t->peer,
			    t->remote_address, t->key, context);
}

static ssize_t read_plain(const struct fm_transfer *t, void *buffer, void *context)
{
	return fi_read(t->endpoint, buffer, t->length, t->descriptor, t->peer, t->remote_address,
		       t->key, context);
}

static ssize_t inject_send(const struct fm_transfer *t, void *buffer, void *context)
{
	(void)context;
	return fi_inject(t->endpoint, buffer, t->length, t->peer);
}

static ssize_t inject_send_data(const struct fm_transfer *t, void *buffer, void *context)
{
	(void)context;
	return fi_injectdata(t->endpoint, buffer, t->length, t->data, t->peer);
}

static ssize_t inject_tagged(const struct fm_transfer *t, void *buffer, void *context)
{
	(void)context;
	return fi_tinject(t->endpoint, buffer, t->length, t->peer, TAG);
}

static ssize_t inject_tagged_data(const struct fm_transfer *t, void *buffer, void *context)
{
	(void)context;
	return fi_tinjectdata(t->endpoint, buffer, t->length, t->data, t->peer, TAG);
}

static ssize_t inject_write(const struct fm_transfer *t, void *buffer, void *context)
{
	(void)context;
	return fi_inject_write(t->endpoint, buffer, t->length, t->peer, t->remote_address, t->key);
}

static ssize_t inject_write_data(const struct fm_transfer *t, void *buffer, void *context)
{
	(void)context;
	return fi_inject_writedata(t->endpoint, buffer, t->length, t->data, t->peer,
				   t->remote_address, t->key);
}

static ssize_t receive_plain(const struct fm_transfer *t, void *buffer, void *context)
{
	return fi_recv(t->endpoint, buffer, t->length, t->descriptor, FI_ADDR_UNSPEC, context);
}

static ssize_t receive_tagged(const struct fm_transfer *t, void *buffer, void *context)
{
	return fi_trecv(t->endpoint, buffer, t->length, t->descriptor, FI_ADDR_UNSPEC, TAG, 0,
			context);
}

struct pieces {
	struct iovec vectors[FM_MAX_SEGMENTS];
	void *descriptors[FM_MAX_SEGMENTS];
};

/* The first piece takes the prefix and whatever does not divide evenly. */
static void cut(const struct fm_transfer *t, char *buffer, struct pieces *pieces)
{
	size_t even = t->segments > 1 ? (t->length - t->prefix) / t->segments : 0;
	size_t length = t->length - even * (t->segments - 1U);

	for (unsigned i = 0; i < t->segments; i++, buffer += length, length = even) {
		pieces->vectors[i] = (struct iovec){buffer, length};
		pieces->descriptors[i] = t->descriptor;
	}
}

static struct fi_msg message_of(const struct fm_transfer *t, void *buffer, void *context,
				struct pieces *pieces)
{
	cut(t, buffer, pieces);
	return (struct fi_msg){pieces->vectors, pieces->descriptors, t->segments, t->peer, context,
			       t->data};
}

static struct fi_msg_tagged tagged_of(const struct fm_transfer *t, void *buffer, void *context,
				      struct pieces *pieces)
{
	cut(t, buffer, pieces);
	return (struct fi_msg_tagged){
		pieces->vectors, pieces->descriptors, t->segments, t->peer, TAG, 0, context,
		t->data};
}

static ssize_t send_general(const struct fm_transfer *t, void *buffer, void *context)
{
	struct pieces pieces;
	struct fi_msg message = message_of(t, buffer, context, &pieces);

	return fi_sendmsg(t->endpoint, &message, t->flags);
}

static ssize_t receive_general(const struct fm_transfer *t, void *buffer, void *context)
{
	struct pieces pieces;
	struct fi_msg message = message_of(t, buffer, context, &pieces);

	return fi_recvmsg(t->endpoint, &message, t->flags);
}

static ssize_t send_tagged_general(const struct fm_transfer *t, void *buffer, void *context)
{
	struct pieces pieces;
	struct fi_msg_tagged message = tagged_of(t, buffer, context, &pieces);

	return fi_tsendmsg(t->endpoint, &message, t->flags);
}

static ssize_t receive_tagged_general(const struct fm_transfer *t, void *buffer, void *context)
{
	struct pieces pieces;
	struct fi_msg_tagged message = tagged_of(t, buffer, context, &pieces);

	return fi_trecvmsg(t->endpoint, &message, t->flags);
}

static ssize_t remote_general(const struct fm_transfer *t, void *buffer, void *context)
{
	struct pieces pieces;
	struct fi_rma_iov remote = {t->remote_address, t->length, t->key};
	struct fi_msg_rma message = {
		pieces.vectors, pieces.descriptors, t->segments, t->peer, &remote, 1, context,
		t->data};

	cut(t, buffer, &pieces);
	if (t->op == FM_OP_READ)
		return fi_readmsg(t->endpoint, &message, t->flags);
	return fi_writemsg(t->endpoint, &message, t->flags);
}

static ssize_t atomic_general(const struct fm_transfer *t, void *buffer, void *context)
{
	struct fm_atomic_words *words = buffer;
	void *descriptor = t->descriptor;
	struct fi_ioc operand = {&words->operand, 1};
	struct fi_ioc compare = {&words->compare, 1};
	struct fi_ioc result = {&words->result, 1};
	struct fi_rma_ioc remote = {t->remote_address, 1, t->key};
	struct fi_msg_atomic message = {&operand, &descriptor, 1,      t->peer, &remote,
					1,	  FI_UINT64,   FI_SUM, context, 0};

	if (t->op == FM_OP_FETCH_ADD)
		return fi_fetch_atomicmsg(t->endpoint, &message, &result, &descriptor, 1, t->flags);
	message.op = FI_CSWAP;
	return fi_compare_atomicmsg(t->endpoint, &message, &compare, &descriptor, 1, &result,
				    &descriptor, 1, t->flags);
}

static const struct calls {
	call_fn *plain, *inject, *general;
} calls[FM_OP_COUNT] = {
	[FM_OP_SEND] = {send_plain, inject_send, send_general},
	[FM_OP_SEND_DATA] = {send_data, inject_send_data, send_general},
	[FM_OP_TAGGED] = {send_tagged, inject_tagged, send_tagged_general},
	[FM_OP_WRITE] = {write_plain, inject_write, remote_general},
	[FM_OP_WRITE_DATA] = {write_data, inject_write_data, remote_general},
	[FM_OP_READ] = {read_plain, read_plain, remote_general},
	[FM_OP_FETCH_ADD] = {atomic_general, atomic_general, atomic_general},
	[FM_OP_COMPARE_SWAP] = {atomic_general, atomic_general, atomic_general},
};

static struct calls calls_for(const struct fm_transfer_spec *spec)
{
	if (!(spec->style & FM_STYLE_WITH_DATA))
		return calls[spec->op];
	if (spec->op == FM_OP_TAGGED)
		return (struct calls){send_tagged_data, inject_tagged_data, send_tagged_general};
	return calls[FM_OP_SEND_DATA];
}

static uint64_t level_flag(const struct fm_grant *grant, const struct fm_transfer_spec *spec)
{
	static const uint64_t flags[] = {
		[FM_LEVEL_INJECT] = FI_INJECT_COMPLETE,
		[FM_LEVEL_TRANSMIT] = FI_TRANSMIT_COMPLETE,
		[FM_LEVEL_DELIVERY] = FI_DELIVERY_COMPLETE,
	};
	unsigned honoured = (grant->send_levels ? FM_OPS_MESSAGE : 0) |
			    (grant->write_levels ? FM_OPS_WRITE : 0);

	return fm_op_in(spec->op, honoured) ? flags[spec->level] : 0;
}

static struct fm_transfer outline(struct fid_ep *endpoint, const struct fm_transfer_spec *spec,
				  size_t prefix)
{
	size_t segments = FM_MIN(FM_MIN(spec->segments, spec->size), (size_t)FM_MAX_SEGMENTS);

	return (struct fm_transfer){
		.endpoint = endpoint,
		.length = spec->size + prefix,
		.descriptor = spec->descriptor,
		.peer = spec->peer,
		.op = spec->op,
		.segments = (uint16_t)FM_MAX(segments, 1U),
		.prefix = (uint16_t)prefix,
	};
}

void fm_transfer_prepare(struct fm_transfer *transfer, struct fm_endpoint *endpoint,
			 const struct fm_transfer_spec *spec)
{
	const struct fm_grant *grant = &endpoint->domain->grant;
	uint64_t flags = level_flag(grant, spec) | (spec->style & FM_STYLE_MORE ? FI_MORE : 0);
	bool with_data = fm_op_in(spec->op, FM_OPS_WITH_DATA) || (spec->style & FM_STYLE_WITH_DATA);

	*transfer = outline(endpoint->tx, spec,
			    fm_op_in(spec->op, FM_OPS_MESSAGE) ? grant->tx_prefix : 0);
	if (spec->style & FM_STYLE_INJECT)
		transfer->call = calls_for(spec).inject;
	else if (flags || transfer->segments > 1 || fm_domain_is_selective(endpoint->domain))
		transfer->call = calls_for(spec).general;
	else
		transfer->call = calls_for(spec).plain;
	transfer->flags = flags | (spec->style & FM_STYLE_UNSIGNALLED ? 0 : FI_COMPLETION) |
			  (with_data ? FI_REMOTE_CQ_DATA : 0);
}

void fm_transfer_prepare_receive(struct fm_transfer *transfer, struct fm_endpoint *endpoint,
				 enum fm_receive_kind kind, const struct fm_transfer_spec *spec)
{
	*transfer = outline(endpoint->rx, spec, endpoint->domain->grant.rx_prefix);
	transfer->peer = FI_ADDR_UNSPEC;
	transfer->flags = FI_COMPLETION | (kind == FM_RECEIVE_MULTI ? FI_MULTI_RECV : 0);
	if (kind == FM_RECEIVE_TAGGED)
		transfer->call = transfer->segments > 1 ? receive_tagged_general : receive_tagged;
	else if (kind == FM_RECEIVE_MULTI || transfer->segments > 1)
		transfer->call = receive_general;
	else
		transfer->call = receive_plain;
}
