/* The engine on a kind of memory that faults on any access by the CPU, as a GPU's does. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/buffer.h"
#include "engine_rig.h"
#include "fake_root.h"
#include "unit.h"

enum { FAULTED = 42 };

static void protect(const char *at, size_t size, int access)
{
	size_t offset = (uintptr_t)at % (size_t)getpagesize();

	if (mprotect((void *)(at - offset), offset + size, access) != 0)
		ck_abort_msg("cannot protect %zu bytes", size);
}

/* As a driver would, the kind itself can reach the memory. So can the doubles. */
#define OPENED(at, size, access) \
	do { \
		protect(at, size, PROT_READ | PROT_WRITE); \
		access; \
		protect(at, size, PROT_NONE); \
	} while (0)

static void leave(int signal)
{
	(void)signal;
	_exit(FAULTED);
}

static int allocate(size_t size, bool huge_pages, struct fm_memory *memory, struct fm_error *error)
{
	signal(SIGSEGV, leave);
	if (fm_memory_map(size, huge_pages, memory, error))
		return -1;
	protect(memory->start, memory->size, PROT_NONE);
	return 0;
}

static void set(char *at, int byte, size_t size)
{
	OPENED(at, size, memset(at, byte, size));
}

static void copy_in(char *at, const void *from, size_t size)
{
	OPENED(at, size, memcpy(at, from, size));
}

static void copy_out(void *to, const char *at, size_t size)
{
	OPENED(at, size, memcpy(to, at, size));
}

static void fill(char *at, size_t size, const struct fm_stamp *stamp, uint64_t secret)
{
	OPENED(at, size, fm_payload_fill(at, size, stamp, secret));
}

static size_t check(const char *at, size_t size, const struct fm_stamp *stamp, uint64_t secret)
{
	size_t good = 0;

	OPENED(at, size, good = fm_payload_check(at, size, stamp, secret));
	return good;
}

static const struct fm_memory_kind device_memory = {
	false, allocate, fm_memory_unmap, set, copy_in, copy_out, fill, check};

static void run(const char *provider, const char *traffic, const char *op, bool verify)
{
	char *settings = fm_format("iterations=20 depth=4 op=%s verify=%s %s", op,
				   verify ? "true" : "false", traffic);
	const struct rig_outcome *outcome = rig_run(&(struct rig_script){
		provider, settings, .further_targets = 1, .memory = &device_memory});

	ck_assert_msg(outcome->state == FM_THREAD_DONE, "%s: %s", settings,
		      outcome->failure.error.text);
	ck_assert_msg(outcome->tally.delivered == 20, "%s", settings);
	free(settings);
}

static const char *const traffic[] = {"", "pattern=pingpong", "rate=100000/s fresh-payload=true"};

START_TEST(no_operation_touches_a_payload)
{
	fm_test_load_double("strict");
	for (enum fm_op op = 0; op <= FM_OP_COMPARE_SWAP; op++)
		run("strict", traffic[_i / 2], fm_op_names[op], _i % 2);
}
END_TEST

START_TEST(nor_do_the_stamps_and_headers_of_datagrams)
{
	fm_test_load_double("usnic");
	run("usnic", traffic[_i / 2], "send", _i % 2);
}
END_TEST

/* This kind lets the CPU fill payloads directly. */
START_TEST(an_access_by_the_cpu_would_fault)
{
	struct fm_memory_kind careless = device_memory;

	careless.fill = fm_payload_fill;
	fm_test_load_double("strict");
	rig_run(&(struct rig_script){"strict", "iterations=1 verify=true", .memory = &careless});
}
END_TEST

FM_SUITE(engine_memory)
{
	tcase_add_loop_test(tests, no_operation_touches_a_payload, 0, 2 * FM_COUNT(traffic));
	tcase_add_loop_test(tests, nor_do_the_stamps_and_headers_of_datagrams, 0,
			    2 * FM_COUNT(traffic));
	tcase_add_exit_test(tests, an_access_by_the_cpu_would_fault, FAULTED);
}
