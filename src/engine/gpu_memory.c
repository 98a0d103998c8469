/* Buffers in the memory of the thread's current GPU, which only copies can reach. */
#include "engine/buffer.h"
#include "fabmark/gpu_device.h"

/* A payload is written and checked in pieces of this size, on the stack. */
enum { PIECE = 128 << 10 };

static int allocate(size_t size, bool huge_pages, struct fm_memory *memory, struct fm_error *error)
{
	(void)huge_pages;
	*memory = (struct fm_memory){.size = FM_MAX(size, 1U)};
	return fm_gpu_allocate(fm_gpu_current(), memory->size, &memory->start, error);
}

static void release(struct fm_memory *memory)
{
	if (memory->start)
		fm_gpu_free(fm_gpu_current(), memory->start);
	memory->start = NULL;
}

static int allocate_mirrored(size_t size, bool huge_pages, struct fm_memory *memory,
			     struct fm_error *error)
{
	struct fm_memory host = {0};

	if (fm_memory_map(size, huge_pages, &host, error) ||
	    allocate(host.size, false, memory, error) ||
	    fm_gpu_pin(fm_gpu_current(), host.start, host.size, error)) {
		fm_memory_unmap(&host);
		return -1;
	}
	memory->mirror = host.start;
	return 0;
}

static void release_mirrored(struct fm_memory *memory)
{
	if (memory->mirror)
		fm_gpu_unpin(fm_gpu_current(), memory->mirror);
	fm_memory_unmap(&(struct fm_memory){.start = memory->mirror, .size = memory->size});
	memory->mirror = NULL;
	release(memory);
}

static void set(char *at, int byte, size_t size)
{
	fm_gpu_set(fm_gpu_current(), at, byte, size);
}

static void copy_in(char *at, const void *from, size_t size)
{
	fm_gpu_copy_in(fm_gpu_current(), at, from, size);
}

static void copy_out(void *to, const char *at, size_t size)
{
	fm_gpu_copy_out(fm_gpu_current(), to, at, size);
}

static void fill(char *at, size_t size, const struct fm_stamp *stamp, uint64_t secret)
{
	char piece[PIECE];

	for (size_t done = 0; done < size; done += PIECE) {
		size_t length = FM_MIN(size - done, sizeof(piece));

		fm_payload_fill_piece(piece, done, length, stamp, secret);
		copy_in(at + done, piece, length);
	}
}

static size_t check(const char *at, size_t size, const struct fm_stamp *stamp, uint64_t secret)
{
	char piece[PIECE];

	for (size_t done = 0; done < size; done += PIECE) {
		size_t length = FM_MIN(size - done, sizeof(piece));

		copy_out(piece, at + done, length);

		size_t good = fm_payload_check_piece(piece, done, length, stamp, secret);

		if (good < length)
			return done + good;
	}
	return size;
}

const struct fm_memory_kind fm_gpu_memory = {
	.allocate = allocate,
	.free = release,
	.set = set,
	.copy_in = copy_in,
	.copy_out = copy_out,
	.fill = fill,
	.check = check,
};

const struct fm_memory_kind fm_staged_memory = {
	.allocate = allocate_mirrored,
	.free = release_mirrored,
	.set = set,
	.copy_in = copy_in,
	.copy_out = copy_out,
	.fill = fill,
	.check = check,
};
