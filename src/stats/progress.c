#include "fabmark/progress.h"

#include <stdlib.h>
#include <string.h>

void fm_progress_init(struct fm_progress *progress, uint32_t capacity)
{
	*progress = (struct fm_progress){.points = fm_alloc(capacity, sizeof(*progress->points)),
					 .capacity = capacity};
	explicit_bzero(progress->points, capacity * sizeof(*progress->points));
}

void fm_progress_free(struct fm_progress *progress)
{
	free(progress->points);
	*progress = (struct fm_progress){0};
}

void fm_progress_restart(struct fm_progress *progress, uint64_t at, uint64_t bytes)
{
	progress->points[0] = (struct fm_progress_point){at, bytes};
	progress->count = 1;
}

/* Keeps every other point. */
static void thin_out(struct fm_progress *progress)
{
	struct fm_progress_point *points = progress->points;

	progress->count = (progress->count + 1) / 2;
	for (size_t i = 1; i < progress->count; i++)
		points[i] = points[2 * i];
	progress->gap = (points[progress->count - 1].at - points[0].at) / progress->count;
}

void fm_progress_add(struct fm_progress *progress, uint64_t at, uint64_t bytes)
{
	/* The last place is kept for the end. */
	if (progress->count + 1 == progress->capacity)
		thin_out(progress);
	if (progress->count == 0 || at > progress->points[progress->count - 1].at + progress->gap)
		progress->points[progress->count++] = (struct fm_progress_point){at, bytes};
}

void fm_progress_end(struct fm_progress *progress, uint64_t at, uint64_t bytes)
{
	/* A look after the end saw nothing that had not arrived by then. */
	while (progress->count > 0 && progress->points[progress->count - 1].at >= at)
		progress->count--;
	progress->points[progress->count++] = (struct fm_progress_point){at, bytes};
}

json_t *fm_progress_to_json(const struct fm_progress *progress, uint64_t origin)
{
	json_t *json = json_array();

	for (uint32_t i = 0; i < progress->count; i++) {
		const struct fm_progress_point *point = &progress->points[i];

		json_array_append_new(
			json, json_integer((json_int_t)(FM_MAX(point->at, origin) - origin)));
		json_array_append_new(json, json_integer((json_int_t)point->bytes));
	}
	return json;
}

int fm_progress_from_json(const json_t *json, struct fm_progress *progress)
{
	struct fm_progress_point last = {0};
	size_t count = json_array_size(json) / 2;

	if (count == 0 || count > UINT32_MAX)
		return -1;
	fm_progress_init(progress, (uint32_t)count);
	for (size_t i = 0; i < count; i++) {
		json_int_t at = json_integer_value(json_array_get(json, 2 * i));
		json_int_t bytes = json_integer_value(json_array_get(json, 2 * i + 1));

		if (at < (json_int_t)last.at || bytes < (json_int_t)last.bytes)
			return -1;
		last = (struct fm_progress_point){(uint64_t)at, (uint64_t)bytes};
		progress->points[progress->count++] = last;
	}
	return 0;
}
