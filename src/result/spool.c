#include "result/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fabmark/result.h"

/* A small scan needs no file. */
enum { MEMORY_BYTES = 4 << 20 };

struct fm_spool *fm_spool_new(void)
{
	struct fm_spool *spool = fm_alloc(1, sizeof(*spool));

	spool->file = -1;
	return spool;
}

void fm_spool_free(struct fm_spool *spool)
{
	if (!spool)
		return;
	if (spool->file >= 0)
		close(spool->file);
	free(spool->recent.items);
	free(spool->rows.items);
	free(spool);
}

/* /tmp comes last, because it is often in memory. */
static int open_nameless(void)
{
	const char *const folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp"};
	int file = -1;

	for (size_t i = 0; file < 0 && i < FM_COUNT(folders); i++) {
		if (!folders[i] || !*folders[i])
			continue;

		char *path = fm_format("%s/fabmark-XXXXXX", folders[i]);

		file = mkostemp(path, O_CLOEXEC);
		if (file >= 0)
			unlink(path);
		free(path);
	}
	return file;
}

/* A write past `ulimit -f` would end the process. */
static bool may_grow_to(uint64_t bytes)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

static void flush(struct fm_spool *spool)
{
	size_t length = spool->recent.count;

	if (spool->file < 0)
		spool->file = open_nameless();
	if (spool->file < 0 || !may_grow_to(spool->in_file + length) ||
	    pwrite(spool->file, spool->recent.items, length, (off_t)spool->in_file) !=
		    (ssize_t)length)
		return;
	spool->in_file += length;
	spool->recent.count = 0;
}

struct fm_spooled fm_spool_put(struct fm_spool *spool, const char *text, size_t length)
{
	struct fm_spooled spooled = {.offset = spool->in_file + spool->recent.count,
				     .length = (uint32_t)length};

	if (spool->recent.count + length > spool->recent.capacity) {
		if (spool->recent.capacity >= MEMORY_BYTES)
			flush(spool);
		if (spool->recent.count + length > spool->recent.capacity) {
			spool->recent.capacity = 2 * (spool->recent.count + length);
			spool->recent.items =
				fm_resize(spool->recent.items, spool->recent.capacity, 1);
		}
	}
	memcpy(spool->recent.items + spool->recent.count, text, length);
	spool->recent.count += length;
	return spooled;
}

static _Noreturn void give_up(void)
{
	fprintf(stderr, "fabmark: cannot keep the rows of the result: %s\n", strerror(errno));
	exit(FM_EXIT_FAILED);
}

struct fm_spooled fm_spool_put_row(struct fm_spool *spool, const struct fm_row *row)
{
	char *text = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		give_up();
	fm_write_row(out, row);
	if (fclose(out) != 0)
		give_up();

	struct fm_spooled spooled = fm_spool_put(spool, text, length);

	free(text);
	return spooled;
}

void fm_spool_list(struct fm_spool *spool, struct fm_spooled spooled)
{
	if (spool->rows.count == spool->rows.capacity) {
		spool->rows.capacity = 2 * spool->rows.count + 64;
		spool->rows.items =
			fm_resize(spool->rows.items, spool->rows.capacity, sizeof(spooled));
	}
	spool->rows.items[spool->rows.count++] = spooled;
}

json_t *fm_spool_json(const struct fm_spool *spool, struct fm_spooled spooled)
{
	if (spooled.offset >= spool->in_file)
		return json_loadb(spool->recent.items + (spooled.offset - spool->in_file),
				  spooled.length, 0, NULL);

	char *text = fm_alloc(spooled.length, 1);

	errno = EIO;
	if (pread(spool->file, text, spooled.length, (off_t)spooled.offset) !=
	    (ssize_t)spooled.length)
		give_up();

	json_t *json = json_loadb(text, spooled.length, 0, NULL);

	free(text);
	return json;
}

void fm_spool_row(const struct fm_spool *spool, struct fm_spooled spooled, struct fm_row *row)
{
	json_t *json = fm_spool_json(spool, spooled);

	FM_READ(fm_row, row, json);
	json_decref(json);
	if (spooled.judged) {
		row->pair.finding = (enum fm_finding)spooled.finding;
		row->remeasured = spooled.remeasured ? FM_YES : FM_NO;
	}
}
