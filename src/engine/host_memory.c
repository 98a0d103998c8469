/* Buffers in the host's own memory. */
#include <string.h>

#include "engine/buffer.h"

static void set(char *at, int byte, size_t size)
{
	memset(at, byte, size);
}

static void copy_in(char *at, const void *from, size_t size)
{
	memcpy(at, from, size);
}

static void copy_out(void *to, const char *at, size_t size)
{
	memcpy(to, at, size);
}

const struct fm_memory_kind fm_host_memory = {
	.watchable = true,
	.allocate = fm_memory_map,
	.free = fm_memory_unmap,
	.set = set,
	.copy_in = copy_in,
	.copy_out = copy_out,
	.fill = fm_payload_fill,
	.check = fm_payload_check,
};
