/* Turns each of libfabric's calls that move data into a request. */
#include "double.h"

const struct kind_facts kinds[KIND_COUNT] = {
	[KIND_SEND] = {"send", FI_MSG | FI_SEND},
	[KIND_SEND_DATA] = {"send-data", FI_MSG | FI_SEND},
	[KIND_TAGGED] = {"tagged", FI_TAGGED | FI_SEND},
	[KIND_WRITE] = {"write", FI_RMA | FI_WRITE},
	[KIND_WRITE_DATA] = {"write-data", FI_RMA | FI_WRITE},
	[KIND_READ] = {"read", FI_RMA | FI_READ},
	[KIND_FETCH_ADD] = {"fetch-add", FI_ATOMIC | FI_READ},
	[KIND_COMPARE_SWAP] = {"compare-swap", FI_ATOMIC | FI_READ},
	[KIND_RECEIVE] = {"receive", FI_MSG | FI_RECV},
	[KIND_TAGGED_RECEIVE] = {"tagged receive", FI_TAGGED | FI_RECV},
	[KIND_REPLY] = {"reply", 0},
	[KIND_OPEN] = {"open", 0},
	[KIND_REGISTER] = {"register", 0},
	[KIND_QUEUE] = {"queue", 0},
};

/* The ways in which a call gives its buffers, by the names that all of them use below. */
#define ONE .iov = &(struct iovec){(void *)buf, len}, .desc = &desc, .count = 1, .context = context
#define MANY .iov = iov, .desc = desc, .count = count, .context = context
#define COPIED .iov = &(struct iovec){(void *)buf, len}, .count = 1, .silent = true
#define MESSAGE \
	.iov = msg->msg_iov, .desc = msg->desc, .count = msg->iov_count, .peer = msg->addr, \
	.data = msg->data, .context = msg->context, .flags = flags, .own_flags = true
#define REMOTE .peer = peer, .address = address, .key = key
#define REMOTE_IN_MESSAGE .address = msg->rma_iov->addr, .key = msg->rma_iov->key
#define POST(...) endpoint_post(ep, &(struct request){.kind = __VA_ARGS__})

static ssize_t receive(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t peer,
		       void *context)
{
	return POST(KIND_RECEIVE, ONE, .peer = peer);
}

static ssize_t receive_many(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t peer, void *context)
{
	return POST(KIND_RECEIVE, MANY, .peer = peer);
}

static ssize_t receive_message(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	return POST(KIND_RECEIVE, MESSAGE);
}

static ssize_t plain(struct fid_ep *ep, const void *buf, size_t len, void *desc, fi_addr_t peer,
		     void *context)
{
	return POST(KIND_SEND, ONE, .peer = peer);
}

static ssize_t plain_many(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			  fi_addr_t peer, void *context)
{
	return POST(KIND_SEND, MANY, .peer = peer);
}

static ssize_t plain_message(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	return POST(flags & FI_REMOTE_CQ_DATA ? KIND_SEND_DATA : KIND_SEND, MESSAGE);
}

static ssize_t plain_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t peer)
{
	return POST(KIND_SEND, COPIED, .peer = peer);
}

static ssize_t plain_data(struct fid_ep *ep, const void *buf, size_t len, void *desc, uint64_t data,
			  fi_addr_t peer, void *context)
{
	return POST(KIND_SEND_DATA, ONE, .peer = peer, .data = data);
}

static ssize_t plain_inject_data(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
				 fi_addr_t peer)
{
	return POST(KIND_SEND_DATA, COPIED, .peer = peer, .data = data);
}

static ssize_t match(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t peer,
		     uint64_t tag, uint64_t ignore, void *context)
{
	return POST(KIND_TAGGED_RECEIVE, ONE, .tag = tag, .ignore = ignore);
}

static ssize_t match_many(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			  fi_addr_t peer, uint64_t tag, uint64_t ignore, void *context)
{
	return POST(KIND_TAGGED_RECEIVE, MANY, .tag = tag, .ignore = ignore);
}

static ssize_t match_message(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	return POST(KIND_TAGGED_RECEIVE, MESSAGE, .tag = msg->tag, .ignore = msg->ignore);
}

static ssize_t tagged(struct fid_ep *ep, const void *buf, size_t len, void *desc, fi_addr_t peer,
		      uint64_t tag, void *context)
{
	return POST(KIND_TAGGED, ONE, .peer = peer, .tag = tag);
}

static ssize_t tagged_many(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			   fi_addr_t peer, uint64_t tag, void *context)
{
	return POST(KIND_TAGGED, MANY, .peer = peer, .tag = tag);
}

static ssize_t tagged_message(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	return POST(KIND_TAGGED, MESSAGE, .tag = msg->tag,
		    .tagged_data = flags & FI_REMOTE_CQ_DATA);
}

static ssize_t tagged_data(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			   uint64_t data, fi_addr_t peer, uint64_t tag, void *context)
{
	return POST(KIND_TAGGED, ONE, .peer = peer, .tag = tag, .data = data, .tagged_data = true);
}

static ssize_t tagged_inject_data(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
				  fi_addr_t peer, uint64_t tag)
{
	return POST(KIND_TAGGED, COPIED, .peer = peer, .tag = tag, .data = data,
		    .tagged_data = true);
}

static ssize_t tagged_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t peer,
			     uint64_t tag)
{
	return POST(KIND_TAGGED, COPIED, .peer = peer, .tag = tag);
}

static ssize_t get(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t peer,
		   uint64_t address, uint64_t key, void *context)
{
	return POST(KIND_READ, ONE, REMOTE);
}

static ssize_t get_many(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			fi_addr_t peer, uint64_t address, uint64_t key, void *context)
{
	return POST(KIND_READ, MANY, REMOTE);
}

static ssize_t get_message(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	return POST(KIND_READ, MESSAGE, REMOTE_IN_MESSAGE);
}

static ssize_t put(struct fid_ep *ep, const void *buf, size_t len, void *desc, fi_addr_t peer,
		   uint64_t address, uint64_t key, void *context)
{
	return POST(KIND_WRITE, ONE, REMOTE);
}

static ssize_t put_many(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			fi_addr_t peer, uint64_t address, uint64_t key, void *context)
{
	return POST(KIND_WRITE, MANY, REMOTE);
}

static ssize_t put_message(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	return POST(flags & FI_REMOTE_CQ_DATA ? KIND_WRITE_DATA : KIND_WRITE, MESSAGE,
		    REMOTE_IN_MESSAGE);
}

static ssize_t put_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t peer,
			  uint64_t address, uint64_t key)
{
	return POST(KIND_WRITE, COPIED, REMOTE);
}

static ssize_t put_data(struct fid_ep *ep, const void *buf, size_t len, void *desc, uint64_t data,
			fi_addr_t peer, uint64_t address, uint64_t key, void *context)
{
	return POST(KIND_WRITE_DATA, ONE, REMOTE, .data = data);
}

static ssize_t put_inject_data(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
			       fi_addr_t peer, uint64_t address, uint64_t key)
{
	return POST(KIND_WRITE_DATA, COPIED, REMOTE, .data = data);
}

int atomic_valid(enum fi_datatype datatype, enum fi_op op, enum fi_op offered, size_t *count)
{
	*count = 1;
	return !model.datagrams && datatype == FI_UINT64 && op == offered ? 0 : -FI_EOPNOTSUPP;
}

static int fetch_valid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op, size_t *count)
{
	return atomic_valid(datatype, op, FI_SUM, count);
}

static int swap_valid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op, size_t *count)
{
	return atomic_valid(datatype, op, FI_CSWAP, count);
}

static enum kind atomic_kind(const void *compare, enum fi_datatype datatype, enum fi_op op,
			     size_t count)
{
	size_t most = 0;

	if (atomic_valid(datatype, op, compare ? FI_CSWAP : FI_SUM, &most) != 0 || count != most)
		violation("an atomic operation is not one that is offered");
	return compare ? KIND_COMPARE_SWAP : KIND_FETCH_ADD;
}

static ssize_t swap(struct fid_ep *ep, const void *operand, size_t count, void *operand_desc,
		    const void *compare, void *compare_desc, void *buf, void *desc, fi_addr_t peer,
		    uint64_t address, uint64_t key, enum fi_datatype datatype, enum fi_op op,
		    void *context)
{
	const size_t len = sizeof(uint64_t);

	return POST(atomic_kind(compare, datatype, op, count), ONE, REMOTE, .operand = operand,
		    .operand_desc = operand_desc, .compare = compare, .compare_desc = compare_desc);
}

static ssize_t fetch(struct fid_ep *ep, const void *operand, size_t count, void *operand_desc,
		     void *buf, void *desc, fi_addr_t peer, uint64_t address, uint64_t key,
		     enum fi_datatype datatype, enum fi_op op, void *context)
{
	return swap(ep, operand, count, operand_desc, NULL, NULL, buf, desc, peer, address, key,
		    datatype, op, context);
}

static ssize_t swap_message(struct fid_ep *ep, const struct fi_msg_atomic *msg,
			    const struct fi_ioc *compare, void **compare_desc, size_t compare_count,
			    struct fi_ioc *result, void **result_desc, size_t result_count,
			    uint64_t flags)
{
	return POST(
		atomic_kind(compare, msg->datatype, msg->op, msg->iov_count * msg->msg_iov->count),
		.iov = &(struct iovec){result->addr, sizeof(uint64_t)}, .desc = result_desc,
		.count = 1, .peer = msg->addr, REMOTE_IN_MESSAGE, .operand = msg->msg_iov->addr,
		.operand_desc = msg->desc ? *msg->desc : NULL,
		.compare = compare ? compare->addr : NULL,
		.compare_desc = compare_desc ? *compare_desc : NULL, .context = msg->context,
		.flags = flags, .own_flags = true);
}

static ssize_t fetch_message(struct fid_ep *ep, const struct fi_msg_atomic *msg,
			     struct fi_ioc *result, void **result_desc, size_t result_count,
			     uint64_t flags)
{
	return swap_message(ep, msg, NULL, NULL, 0, result, result_desc, result_count, flags);
}

static ssize_t no_cancel(fid_t fid, void *context)
{
	return -FI_ENOSYS;
}

static int no_get_option(fid_t fid, int level, int name, void *value, size_t *length)
{
	return -FI_ENOPROTOOPT;
}

void calls_install(struct fid_ep *endpoint)
{
	static struct fi_ops_ep ops = {sizeof(ops), no_cancel, no_get_option,
				       .setopt = hmem_set_option};
	static struct fi_ops_msg messages = {
		sizeof(messages), receive,	 receive_many, receive_message, plain,
		plain_many,	  plain_message, plain_inject, plain_data,	plain_inject_data};
	static struct fi_ops_tagged tags = {
		sizeof(tags), match,	      match_many,    match_message, tagged,
		tagged_many,  tagged_message, tagged_inject, tagged_data,   tagged_inject_data};
	static struct fi_ops_rma memory = {
		sizeof(memory), get,	     get_many,	 get_message, put,
		put_many,	put_message, put_inject, put_data,    put_inject_data};
	static struct fi_ops_atomic atomics = {
		.size = sizeof(atomics),
		.readwrite = fetch,
		.readwritemsg = fetch_message,
		.readwritevalid = fetch_valid,
		.compwrite = swap,
		.compwritemsg = swap_message,
		.compwritevalid = swap_valid,
	};

	endpoint->ops = &ops;
	endpoint->msg = &messages;
	endpoint->tagged = &tags;
	endpoint->rma = &memory;
	endpoint->atomic = &atomics;
}
