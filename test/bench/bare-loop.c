/*
 * bare-loop: moves messages over a libfabric RDM endpoint and does nothing else. It keeps no
 * statistics and reads the clock only between blocks of 1,024 messages, so its figures stand
 * for the provider's own cost.
 *
 *   bare-loop PROVIDER pingpong|clocked|stream BYTES SECONDS [WINDOW]
 *
 * Two processes on the first two CPUs allowed, on loopback, the sender on the first. pingpong
 * prints the mean half round trip in nanoseconds. clocked is the same with the least that an
 * instrument adds: one reading of the clock per round trip, between a pong and the next ping.
 * stream prints messages a second, counted where they arrive; it keeps at most WINDOW (64) ahead of
 * the receiver, and learns of arrivals through shared memory, for free.
 */
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "fabmark/clock.h"

enum { BLOCK = 1024, WARMUP_BLOCKS = 2, BURST = 64 };

#define MUST(call) must((call), #call)

static struct {
	char name[2][256];
	atomic_int named, done;
	_Alignas(128) atomic_long consumed;
} * both;
static struct fid_ep *ep;
static struct fid_cq *cq;
static fi_addr_t peer;
static char *tx_buf, *rx_buf;
static size_t bytes, inject_limit;
static long arrived;
static volatile uint64_t stamp;

static void must(long ret, const char *what)
{
	if (ret < 0) {
		fprintf(stderr, "bare-loop: %s: %s\n", what, fi_strerror((int)-ret));
		both->done = 1;
		exit(1);
	}
}

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static void post_recv(void)
{
	MUST(fi_recv(ep, rx_buf, bytes, NULL, FI_ADDR_UNSPEC, rx_buf));
}

/* Returns how many receives completed; the caller replaces them. */
static int poll_once(void)
{
	struct fi_cq_entry entries[BURST];
	ssize_t n = fi_cq_read(cq, entries, BURST);
	int received = 0;

	if (n == -FI_EAGAIN || both->done)
		return 0;
	MUST(n);
	for (ssize_t i = 0; i < n; i++)
		received += entries[i].op_context == rx_buf;
	arrived += received;
	return received;
}

static void send_one(void)
{
	bool inject = bytes <= inject_limit;
	ssize_t ret;

	while ((ret = inject ? fi_inject(ep, tx_buf, bytes, peer)
			     : fi_send(ep, tx_buf, bytes, NULL, peer, tx_buf)) == -FI_EAGAIN) {
		if (both->done)
			return;
		poll_once();
	}
	if (!both->done)
		MUST(ret);
}

static void open_endpoint(const char *provider, int rank)
{
	struct fi_info *hints = fi_allocinfo(), *info;
	struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_CONTEXT, .size = 4096};
	struct fi_av_attr av_attr = {0};
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	size_t length = sizeof(both->name[0]);
	bool on_ip = strcmp(provider, "shm") != 0;

	hints->caps = FI_MSG;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	hints->fabric_attr->prov_name = strdup(provider);
	MUST(fi_getinfo(FI_VERSION(1, 17), on_ip ? "127.0.0.1" : NULL, NULL, on_ip ? FI_SOURCE : 0,
			hints, &info));
	inject_limit = info->tx_attr->inject_size;
	MUST(fi_fabric(info->fabric_attr, &fabric, NULL));
	MUST(fi_domain(fabric, info, &domain, NULL));
	MUST(fi_cq_open(domain, &cq_attr, &cq, NULL));
	MUST(fi_av_open(domain, &av_attr, &av, NULL));
	MUST(fi_endpoint(domain, info, &ep, NULL));
	MUST(fi_ep_bind(ep, &av->fid, 0));
	MUST(fi_ep_bind(ep, &cq->fid, FI_TRANSMIT | FI_RECV));
	MUST(fi_enable(ep));
	MUST(fi_getname(&ep->fid, both->name[rank], &length));
	both->named++;
	while (both->named < 2)
		if (both->done)
			exit(1);
	MUST(fi_av_insert(av, both->name[!rank], 1, &peer, 0, NULL) - 1);
}

static void pingpong_block(int rank, bool clocked)
{
	static long expected;

	for (int i = 0; i < BLOCK && !both->done; i++) {
		if (rank == 1) {
			if (clocked)
				stamp = fm_clock_ticks();
			send_one();
			post_recv();
		}
		for (expected++; arrived < expected && !both->done;)
			poll_once();
		if (rank == 0) {
			send_one();
			post_recv();
		}
	}
}

static void stream_block(int rank, long window)
{
	static long sent, allowed, expected;

	if (rank == 1) {
		for (int i = 0; i < BLOCK && !both->done; i++, sent++) {
			while (sent >= allowed && !both->done) {
				poll_once();
				allowed = both->consumed + window;
			}
			send_one();
		}
		return;
	}
	for (expected += BLOCK; arrived < expected && !both->done;) {
		int n = poll_once();

		for (int i = 0; i < n; i++)
			post_recv();
		if (n > 0)
			atomic_store_explicit(&both->consumed, arrived, memory_order_release);
	}
}

static void pin(int rank)
{
	cpu_set_t cpus;
	int seen = 0;

	MUST(sched_getaffinity(0, sizeof(cpus), &cpus));
	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && seen++ != !rank)
			CPU_CLR(cpu, &cpus);
	MUST(sched_setaffinity(0, sizeof(cpus), &cpus));
}

int main(int argc, char **argv)
{
	if (argc < 5) {
		fputs("usage: bare-loop PROVIDER pingpong|clocked|stream BYTES SECONDS [WINDOW]\n",
		      stderr);
		return 2;
	}
	bool clocked = strcmp(argv[2], "clocked") == 0;
	bool pingpong = clocked || strcmp(argv[2], "pingpong") == 0;
	double seconds = strtod(argv[4], NULL), start = 0, elapsed = 0;
	long window = argc > 5 ? strtol(argv[5], NULL, 10) : 64, blocks = -WARMUP_BLOCKS;

	bytes = strtoul(argv[3], NULL, 10);
	both = mmap(NULL, sizeof(*both), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int rank = fork() == 0;

	alarm((unsigned)seconds + 30);
	pin(rank);
	tx_buf = memset(aligned_alloc(4096, (bytes | 4095) + 1), 1, bytes);
	rx_buf = memset(aligned_alloc(4096, (bytes | 4095) + 1), 0, bytes);
	open_endpoint(argv[1], rank);
	for (int i = 0; i < (pingpong ? 2 : window); i++)
		post_recv();

	while (!both->done) {
		if (pingpong)
			pingpong_block(rank, clocked);
		else
			stream_block(rank, window);
		if (rank == 1)
			continue;
		if (++blocks == 0)
			start = now();
		if (blocks > 0 && (elapsed = now() - start) >= seconds)
			both->done = 1;
	}
	if (rank == 0) {
		double messages = (double)blocks * BLOCK;

		wait(NULL);
		if (elapsed < seconds)
			return 1;
		printf("%.1f\n", pingpong ? elapsed / messages / 2 * 1e9 : messages / elapsed);
	}
	/* Only shm leaves files behind; sockets can crash when closed with sends in flight. */
	if (strcmp(argv[1], "shm") == 0)
		fi_close(&ep->fid);
	return 0;
}
