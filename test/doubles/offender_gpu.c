/* Deeds with a GPU's memory. The last two print what the driver did. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "gpu.h"
#include "offender.h"

enum { PAGE = 4096 };

static char *device_memory(void)
{
	void *at = NULL;

	MUST(-gpu_init(0));
	MUST(-gpu_enter(1));
	MUST(-gpu_allocate(&at, PAGE));
	return at;
}

static void *new_stream(void)
{
	static void *stream;

	MUST(-gpu_stream_new(&stream, 1));
	return stream;
}

static void register_as(struct consumer *c, const void *where, enum fi_hmem_iface iface, int gpu,
			uint64_t flags)
{
	struct fi_mr_attr attr = {where, 1, FI_SEND, .iface = iface, .device.cuda = gpu};

	MUST(fi_mr_regattr(c->domain, &attr, flags, &c->mr));
}

static void gpu_as_host(struct consumer *c)
{
	register_as(c, &(struct iovec){device_memory(), PAGE}, FI_HMEM_SYSTEM, 0, 0);
}

static void gpu_wrong_kind(struct consumer *c)
{
	register_as(c, &(struct iovec){device_memory(), PAGE}, FI_HMEM_ROCR, 1, 0);
}

static void gpu_wrong_ordinal(struct consumer *c)
{
	register_as(c, &(struct iovec){device_memory(), PAGE}, FI_HMEM_CUDA, 0, 0);
}

static void gpu_early_dmabuf(struct consumer *c)
{
	register_as(c, (uint64_t[4]){0}, FI_HMEM_CUDA, 1, UINT64_C(1) << 40);
}

static void gpu_inject(struct consumer *c)
{
	char *memory = device_memory();

	register_as(c, &(struct iovec){memory, PAGE}, FI_HMEM_CUDA, 1, 0);
	MUST(fi_inject(c->ep, memory, PAYLOAD, c->self));
}

static void gpu_no_descriptor(struct consumer *c)
{
	char *memory = device_memory();

	register_as(c, &(struct iovec){memory, PAGE}, FI_HMEM_CUDA, 1, 0);
	MUST(fi_mr_bind(c->mr, &c->ep->fid, 0));
	MUST(fi_mr_enable(c->mr));
	MUST(fi_send(c->ep, memory, PAYLOAD, NULL, c->self, c->contexts));
}

static void gpu_fork(struct consumer *c)
{
	device_memory();
	if (fork() == 0)
		_exit(0);
}

static void gpu_unpinned(struct consumer *c)
{
	char *memory = device_memory();

	gpu_copy_in(memory, c->slots, PAYLOAD, new_stream());
}

static void gpu_overrun(struct consumer *c)
{
	gpu_set(device_memory(), 0, PAGE + 1, NULL);
}

static void gpu_early_free(struct consumer *c)
{
	char *memory = device_memory();

	MUST(-gpu_set(memory, 0, PAGE, NULL));
	gpu_free(memory);
}

static void gpu_touch(struct consumer *c)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	signal(SIGSEGV, SIG_DFL);
	putchar(*(volatile char *)device_memory());
}

static void gpu_late_copy(struct consumer *c)
{
	char *memory = device_memory();
	char byte = '-';

	MUST(-gpu_set(memory, 'x', 1, NULL));
	MUST(-gpu_copy_out(&byte, memory, 1, NULL));
	putchar(byte);
	MUST(-gpu_stream_wait(NULL));
	putchar(byte);
}

static void gpu_no_context(struct consumer *c)
{
	MUST(-gpu_init(0));
	fputs(gpu_error_text(gpu_allocate(&(void *){NULL}, PAGE)), stdout);
}

const struct deed gpu_deeds[] = {
	DEED(gpu_as_host),	 DEED(gpu_wrong_kind),
	DEED(gpu_wrong_ordinal), DEED(gpu_early_dmabuf),
	DEED(gpu_inject),	 DEED(gpu_no_descriptor),
	DEED(gpu_fork),		 DEED(gpu_unpinned),
	DEED(gpu_overrun),	 DEED(gpu_early_free),
	DEED(gpu_touch),	 DEED(gpu_late_copy),
	DEED(gpu_no_context),	 {0},
};
