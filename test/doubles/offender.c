/*
 * offender PROVIDER DEED: a consumer that sends to itself and does one thing wrong, to show that a
 * double notices. The deeds `stream` and `early` break no rule and print what arrived.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include "offender.h"

void must(ssize_t status, const char *call)
{
	if (status < 0) {
		fprintf(stderr, "offender: %s: %s\n", call, fi_strerror((int)-status));
		_Exit(3);
	}
}

static void open_queue(struct consumer *c, enum fi_cq_format format, struct fid_cq **cq)
{
	struct fi_cq_attr attr = {.size = QUEUE + 4, .format = format};

	if (strcmp(c->info->fabric_attr->prov_name, "usnic") == 0)
		attr.wait_obj = FI_WAIT_FD;
	MUST(fi_cq_open(c->domain, &attr, cq, NULL));
}

static void register_slots(struct consumer *c, uint64_t access, struct fid_ep *ep)
{
	MUST(fi_mr_reg(c->domain, c->slots, sizeof(c->slots), access, 0, 0, 0, &c->mr, NULL));
	if (ep && (c->info->domain_attr->mr_mode & FI_MR_ENDPOINT)) {
		MUST(fi_mr_bind(c->mr, &ep->fid, 0));
		MUST(fi_mr_enable(c->mr));
	}
}

static void open_all(struct consumer *c, const char *provider, bool hmem)
{
	struct fi_info *hints = fi_allocinfo();
	union name name;
	size_t length = sizeof(name);

	hints->fabric_attr->prov_name = strdup(provider);
	hints->mode = FI_CONTEXT2 | FI_MSG_PREFIX;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
	if (hmem) {
		hints->caps = FI_MSG | FI_RMA | FI_HMEM;
		hints->domain_attr->mr_mode |= FI_MR_HMEM;
	}
	hints->tx_attr->size = hints->rx_attr->size = QUEUE;
	hints->tx_attr->iov_limit = hints->rx_attr->iov_limit = 4;
	MUST(fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &c->info));
	fi_freeinfo(hints);
	MUST(fi_fabric(c->info->fabric_attr, &c->fabric, NULL));
	MUST(fi_domain(c->fabric, c->info, &c->domain, NULL));
	MUST(fi_av_open(c->domain, &(struct fi_av_attr){0}, &c->av, NULL));
	open_queue(c, FI_CQ_FORMAT_DATA, &c->cq);
	MUST(fi_endpoint(c->domain, c->info, &c->ep, NULL));
	MUST(fi_ep_bind(c->ep, &c->av->fid, 0));
	MUST(fi_ep_bind(c->ep, &c->cq->fid, FI_SEND | FI_RECV));
	MUST(fi_enable(c->ep));
	MUST(fi_getname(&c->ep->fid, &name, &length));
	MUST(fi_av_insert(c->av, &name, 1, &c->self, 0, NULL));
	register_slots(c, FI_SEND | FI_RECV | FI_WRITE | FI_REMOTE_WRITE, c->ep);
	c->length = c->info->ep_attr->msg_prefix_size + PAYLOAD;
}

static void close_all(struct consumer *c)
{
	struct fid *fids[] = {&c->mr->fid, &c->ep->fid,	    &c->cq->fid,
			      &c->av->fid, &c->domain->fid, &c->fabric->fid};

	for (size_t i = 0; i < sizeof(fids) / sizeof(fids[0]); i++)
		MUST(fi_close(fids[i]));
	fi_freeinfo(c->info);
}

static void send_from(struct consumer *c, void *buffer, size_t length, int context)
{
	MUST(fi_send(c->ep, buffer, length, fi_mr_desc(c->mr), c->self, &c->contexts[context]));
}

/* Each is filled with a letter of its own. */
static void sends(struct consumer *c, int count)
{
	for (int i = 0; i < count; i++)
		send_from(c, memset(c->slots[i], 'a' + i, SLOT), c->length, i);
}

static void receives(struct consumer *c, int count)
{
	for (int i = SLOTS / 2; i < SLOTS / 2 + count; i++)
		MUST(fi_recv(c->ep, memset(c->slots[i], '-', SLOT), c->length, fi_mr_desc(c->mr),
			     FI_ADDR_UNSPEC, &c->contexts[i]));
}

/* Prints the last byte of each message, for a tenth of a second. */
static void drain(struct consumer *c)
{
	for (int i = 0; i < 100; i++) {
		struct fi_cq_data_entry entry;

		while (fi_cq_read(c->cq, &entry, 1) == 1)
			if (entry.flags & FI_RECV)
				putchar(c->slots[(struct fi_context2 *)entry.op_context -
						 c->contexts][entry.len - 1]);
		nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
	}
}

static void write_to(struct consumer *c, uint64_t address, uint64_t key)
{
	MUST(fi_write(c->ep, c->slots, PAYLOAD, fi_mr_desc(c->mr), c->self, address, key,
		      c->contexts));
	drain(c);
}

static void stream(struct consumer *c)
{
	receives(c, 7);
	sends(c, 5);
	drain(c);
}

static void early(struct consumer *c)
{
	sends(c, 1);
	drain(c);
	receives(c, 1);
	drain(c);
}

static void overrun_sends(struct consumer *c)
{
	sends(c, QUEUE + 1);
}

static void overrun_injects(struct consumer *c)
{
	for (int i = 0; i <= QUEUE; i++)
		MUST(fi_inject(c->ep, c->unregistered, c->length, c->self));
}

static void overrun_receives(struct consumer *c)
{
	receives(c, QUEUE + 1);
}

static void overrun_completions(struct consumer *c)
{
	receives(c, QUEUE);
	sends(c, QUEUE);
	for (int i = 0; i < 1000; i++)
		fi_cq_read(c->cq, NULL, 0);
}

static void unregistered(struct consumer *c)
{
	send_from(c, c->unregistered, c->length, 0);
}

static void too_long(struct consumer *c)
{
	send_from(c, c->slots, c->info->ep_attr->max_msg_size + 1, 0);
}

static void long_inject(struct consumer *c)
{
	MUST(fi_inject(c->ep, c->slots, c->length - PAYLOAD + c->info->tx_attr->inject_size + 1,
		       c->self));
}

static void many_segments(struct consumer *c)
{
	MUST(fi_sendv(c->ep, (struct iovec[5]){{c->slots, c->length}}, NULL, 5, c->self, NULL));
}

static void bad_address(struct consumer *c)
{
	c->self = 1;
	sends(c, 1);
}

static void early_close(struct consumer *c)
{
	MUST(fi_close(&c->cq->fid));
}

static void orphaned_region(struct consumer *c)
{
	MUST(fi_close(&c->ep->fid));
}

static void no_prefix(struct consumer *c)
{
	send_from(c, c->slots, PAYLOAD, 0);
}

static void shared_buffer(struct consumer *c)
{
	sends(c, 1);
	send_from(c, c->slots[0], c->length, 1);
}

static void cq_data(struct consumer *c)
{
	MUST(fi_injectdata(c->ep, c->slots, c->length, 1, c->self));
}

static void own_key(struct consumer *c)
{
	write_to(c, 0, 0);
}

static void virtual_address(struct consumer *c)
{
	write_to(c, (uintptr_t)c->slots, fi_mr_key(c->mr));
}

static void address_table(struct consumer *c)
{
	MUST(fi_av_open(c->domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &c->av, NULL));
}

static void tagged_queue(struct consumer *c)
{
	open_queue(c, FI_CQ_FORMAT_TAGGED, &c->cq);
}

static void early_descriptor(struct consumer *c)
{
	int descriptor = -1;

	open_queue(c, FI_CQ_FORMAT_DATA, &c->cq);
	MUST(fi_control(&c->cq->fid, FI_GETWAIT, &descriptor));
}

static void shared_context(struct consumer *c)
{
	sends(c, 1);
	send_from(c, c->slots[1], c->length, 0);
}

static void changed_context(struct consumer *c)
{
	receives(c, 1);
	sends(c, 1);
	c->contexts[0].internal[7] = NULL;
	drain(c);
}

static void unbound_region(struct consumer *c)
{
	register_slots(c, FI_SEND, NULL);
	sends(c, 1);
}

static void foreign_region(struct consumer *c)
{
	struct fid_ep *other = NULL;

	MUST(fi_endpoint(c->domain, c->info, &other, NULL));
	register_slots(c, FI_SEND, other);
	sends(c, 1);
}

static void wrong_access(struct consumer *c)
{
	register_slots(c, FI_RECV, c->ep);
	sends(c, 1);
}

static struct fid_ep *another_endpoint(struct consumer *c)
{
	struct fid_ep *ep = NULL;

	MUST(fi_endpoint(c->domain, c->info, &ep, NULL));
	MUST(fi_ep_bind(ep, &c->av->fid, 0));
	MUST(fi_ep_bind(ep, &c->cq->fid, FI_SEND | FI_RECV));
	MUST(fi_enable(ep));
	return ep;
}

static void many_endpoints(struct consumer *c)
{
	for (size_t i = 0; i < c->info->domain_attr->ep_cnt; i++)
		MUST(fi_endpoint(c->domain, c->info, &(struct fid_ep *){NULL}, NULL));
}

static void crowded_queue(struct consumer *c)
{
	for (int i = 0; i < 64; i++)
		another_endpoint(c);
}

/* No endpoint has more than its own queue holds. */
static void many_receives(struct consumer *c)
{
	c->info->rx_attr->size = 4096;
	for (int i = 0; i < 4; i++) {
		struct fid_ep *ep = another_endpoint(c);

		for (size_t j = 0; j < c->info->rx_attr->size; j++)
			MUST(fi_recv(ep, c->slots, PAYLOAD, NULL, FI_ADDR_UNSPEC, NULL));
	}
}

static void device_inject(struct consumer *c)
{
	void *memory = mmap(NULL, SLOT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(fi_mr_reg(c->domain, memory, SLOT, FI_SEND, 0, 0, 0, &c->mr, NULL));
	MUST(fi_inject(c->ep, memory, c->length, c->self));
}

static const struct deed deeds[] = {
	DEED(stream),
	DEED(early),
	DEED(overrun_sends),
	DEED(overrun_injects),
	DEED(overrun_receives),
	DEED(overrun_completions),
	DEED(unregistered),
	DEED(too_long),
	DEED(long_inject),
	DEED(many_segments),
	DEED(bad_address),
	DEED(early_close),
	DEED(orphaned_region),
	DEED(no_prefix),
	DEED(shared_buffer),
	DEED(cq_data),
	DEED(own_key),
	DEED(virtual_address),
	DEED(address_table),
	DEED(tagged_queue),
	DEED(early_descriptor),
	DEED(shared_context),
	DEED(changed_context),
	DEED(unbound_region),
	DEED(foreign_region),
	DEED(wrong_access),
	DEED(many_endpoints),
	DEED(crowded_queue),
	DEED(many_receives),
	DEED(device_inject),
	{0},
};

static bool commit(const struct deed *deed, const char *provider, const char *name, bool hmem)
{
	struct consumer consumer = {0};

	while (deed->name && strcmp(deed->name, name) != 0)
		deed++;
	if (!deed->name)
		return false;
	open_all(&consumer, provider, hmem);
	deed->commit(&consumer);
	close_all(&consumer);
	return true;
}

int main(int argc, char **argv)
{
	if (argc == 3 &&
	    (commit(deeds, argv[1], argv[2], false) || commit(gpu_deeds, argv[1], argv[2], true)))
		return 0;
	fputs("usage: offender PROVIDER DEED\n", stderr);
	return 2;
}
