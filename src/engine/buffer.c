#include "engine/buffer.h"

#include <stdlib.h>

#include "fabmark/gpu_device.h"

enum { PAGE = 4096 };

struct fm_area fm_area_append(size_t *size, size_t bytes, uint64_t count)
{
	size_t stride = fm_round_up(bytes, bytes >= PAGE ? PAGE : FM_CACHE_LINE);
	struct fm_area area = {fm_round_up(*size, stride >= PAGE ? PAGE : FM_CACHE_LINE), stride,
			       (uint32_t)count};

	if (count > 0)
		*size = area.offset + stride * count;
	return area;
}

int fm_buffer_allocate(struct fm_buffer *buffer, const struct fm_memory_kind *kind, size_t size,
		       bool huge_pages, struct fm_error *error)
{
	buffer->kind = kind;
	return kind->allocate(size, huge_pages, &buffer->memory, error);
}

static int register_once(const struct fm_buffer *buffer, struct fm_endpoint *endpoint,
			 struct fm_region *region, struct fm_error *error)
{
	const struct fm_memory *memory = &buffer->memory;

	if (buffer->kind == &fm_gpu_memory)
		return fm_region_register_gpu(endpoint, fm_gpu_current(), memory, region, error);
	return fm_region_register(endpoint, memory->mirror ? memory->mirror : memory->start,
				  memory->size, region, error);
}

int fm_buffer_register(struct fm_buffer *buffer, struct fm_endpoint *endpoint, uint32_t regions,
		       struct fm_error *error)
{
	uint64_t began = fm_monotonic();

	buffer->region_count = regions;
	buffer->regions = fm_alloc(regions, sizeof(*buffer->regions));
	for (uint32_t i = 0; i < regions; i++)
		if (register_once(buffer, endpoint, &buffer->regions[i], error))
			return -1;
	buffer->registration_ns = fm_monotonic() - began;
	return 0;
}

int fm_buffer_borrow(struct fm_buffer *buffer, struct fm_endpoint *endpoint,
		     const struct fm_buffer *lent, const struct fm_endpoint *lender,
		     struct fm_error *error)
{
	*buffer = (struct fm_buffer){.kind = lent->kind, .memory = lent->memory, .borrowed = true};
	if (!fm_endpoints_share_regions(endpoint, lender))
		return fm_buffer_register(buffer, endpoint, 1, error);
	buffer->region_count = 1;
	buffer->regions = fm_alloc(1, sizeof(*buffer->regions));
	buffer->regions[0] = lent->regions[0];
	return 0;
}

void fm_buffer_free(struct fm_buffer *buffer)
{
	if (buffer->kind && !buffer->borrowed)
		buffer->kind->free(&buffer->memory);
	free(buffer->regions);
}

void fm_buffer_describe(const struct fm_buffer *buffer, json_t *body)
{
	json_t *regions = json_array();

	for (uint32_t i = 0; i < buffer->region_count; i++)
		json_array_append_new(regions,
				      json_pack("[II]", (json_int_t)buffer->regions[i].key,
						(json_int_t)buffer->regions[i].remote_start));
	json_object_set_new(body, "regions", regions);
}

struct fm_region fm_buffer_remote_region(const json_t *body, uint32_t index)
{
	json_int_t key = 0;
	json_int_t start = 0;

	json_unpack(json_array_get(json_object_get(body, "regions"), index), "[II]", &key, &start);
	return (struct fm_region){.key = (uint64_t)key, .remote_start = (uint64_t)start};
}
