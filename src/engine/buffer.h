/*
 * Memory that transfers use. The rest of the engine computes addresses in a buffer, but only the
 * buffer's kind reads or writes them, since the CPU may be unable to.
 */
#ifndef FABMARK_ENGINE_BUFFER_H
#define FABMARK_ENGINE_BUFFER_H

#include "engine/payload.h"
#include "fabmark/fabric.h"

/* Every `at` is in memory of this kind, and the other side of a copy is in host memory. */
struct fm_memory_kind {
	bool watchable; /* The CPU can reach it, so as to poll a byte or to inject. */
	int (*allocate)(size_t size, bool huge_pages, struct fm_memory *memory,
			struct fm_error *error); /* Zeroed. */
	void (*free)(struct fm_memory *memory);
	void (*set)(char *at, int byte, size_t size);
	void (*copy_in)(char *at, const void *from, size_t size);
	void (*copy_out)(void *to, const char *at, size_t size);
	/* These two do as fm_payload_fill and fm_payload_check. */
	void (*fill)(char *at, size_t size, const struct fm_stamp *stamp, uint64_t secret);
	size_t (*check)(const char *at, size_t size, const struct fm_stamp *stamp, uint64_t secret);
};

/* The last two are in the memory of the thread's current GPU. See stage.h for the third. */
extern const struct fm_memory_kind fm_host_memory, fm_gpu_memory, fm_staged_memory;

static inline bool fm_memory_is_gpu(const struct fm_memory_kind *kind)
{
	return kind == &fm_gpu_memory || kind == &fm_staged_memory;
}

struct fm_buffer {
	const struct fm_memory_kind *kind;
	struct fm_memory memory;
	struct fm_region *regions; /* Each covers all of the memory. */
	uint32_t region_count;
	uint64_t registration_ns;
	bool borrowed; /* The memory is another buffer's. */
};

/* Of a staged buffer: the host memory that stands for `at` in transfers. */
static inline char *fm_buffer_mirror(const struct fm_buffer *buffer, const char *at)
{
	return buffer->memory.mirror + (at - buffer->memory.start);
}

/* Equal pieces of a buffer, side by side. */
struct fm_area {
	size_t offset, stride;
	uint32_t count;
};

static inline size_t fm_area_at(const struct fm_area *area, uint64_t turn)
{
	return area->offset + (area->count > 1 ? turn % area->count * area->stride : 0);
}

/* Adds `count` aligned pieces to the end of a buffer of `size` bytes. */
struct fm_area fm_area_append(size_t *size, size_t bytes, uint64_t count);

/* Free a buffer even if one of these fails, but only after closing its domain. */
int fm_buffer_allocate(struct fm_buffer *buffer, const struct fm_memory_kind *kind, size_t size,
		       bool huge_pages, struct fm_error *error);
int fm_buffer_register(struct fm_buffer *buffer, struct fm_endpoint *endpoint, uint32_t regions,
		       struct fm_error *error);
/* Lets `endpoint` use the memory of another's buffer, registering it again only if it must. */
int fm_buffer_borrow(struct fm_buffer *buffer, struct fm_endpoint *endpoint,
		     const struct fm_buffer *lent, const struct fm_endpoint *lender,
		     struct fm_error *error);
void fm_buffer_free(struct fm_buffer *buffer);

/* Adds to an address's `body` what a peer needs in order to reach the buffer, and reads it back. */
void fm_buffer_describe(const struct fm_buffer *buffer, json_t *body);
struct fm_region fm_buffer_remote_region(const json_t *body, uint32_t index);

/* These two are only for a watchable kind. They are inline because a ping-pong times them. */
static inline uint8_t fm_buffer_peek(const char *at)
{
	return __atomic_load_n((const uint8_t *)at, __ATOMIC_ACQUIRE);
}

static inline void fm_buffer_poke(char *at, uint8_t byte)
{
	*at = (char)byte;
}

#endif
