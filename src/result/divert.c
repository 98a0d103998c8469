#include "result/divert.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/result.h"

enum { CHUNK_BYTES = 16 << 10, OBJECT_DEPTH = 2 };

static void append(struct fm_bytes *bytes, const char *text, size_t length)
{
	if (length == 0)
		return;
	if (bytes->count + length > bytes->capacity) {
		bytes->capacity = 2 * (bytes->count + length);
		bytes->items = fm_resize(bytes->items, bytes->capacity, 1);
	}
	memcpy(bytes->items + bytes->count, text, length);
	bytes->count += length;
}

static void end_object(struct fm_diverter *diverter)
{
	struct fm_bytes *text = &diverter->object;
	json_t *object = json_loadb(text->items, text->count, JSON_REJECT_DUPLICATES, NULL);

	if (object) {
		diverter->take(diverter->context, diverter->array, object, text);
		append(&diverter->ready, "{}", 2);
		for (size_t i = 0; i < text->count; i++)
			if (text->items[i] == '\n')
				append(&diverter->ready, "\n", 1);
	} else {
		append(&diverter->ready, text->items, text->count);
		diverter->stopped = true;
	}
	json_decref(object);
	text->count = 0;
	diverter->in_object = false;
}

static enum fm_long_array array_named(const char *key)
{
	if (strcmp(key, FM_KEY(fm_result, results)) == 0)
		return FM_ARRAY_RESULTS;
	return strcmp(key, FM_KEY(fm_result, pairs)) == 0 ? FM_ARRAY_PAIRS : FM_ARRAY_OTHER;
}

static void follow_string(struct fm_diverter *diverter, char byte)
{
	diverter->in_string = diverter->escaped || byte != '"';
	diverter->escaped = !diverter->escaped && byte == '\\';
	if (diverter->in_string && diverter->depth == 1 &&
	    diverter->key_length + 1 < sizeof(diverter->key)) {
		diverter->key[diverter->key_length++] = byte;
		diverter->key[diverter->key_length] = '\0';
	}
}

/* Counts brackets. Returns whether one of the objects to take out starts or ends with this byte. */
static bool is_edge(struct fm_diverter *diverter, char byte)
{
	if (diverter->in_string) {
		follow_string(diverter, byte);
	} else if (byte == '"') {
		diverter->in_string = true;
		diverter->key[diverter->key_length = 0] = '\0';
	} else if (byte == '{' || byte == '[') {
		if (diverter->depth == 1)
			diverter->array = byte == '[' ? array_named(diverter->key) : FM_ARRAY_OTHER;
		return diverter->depth++ == OBJECT_DEPTH && byte == '{' && diverter->array;
	} else if ((byte == '}' || byte == ']') && diverter->depth > 0) {
		return --diverter->depth == OBJECT_DEPTH && diverter->in_object;
	}
	return false;
}

static void sort_chunk(struct fm_diverter *diverter, const char *chunk, size_t length)
{
	size_t done = 0;

	for (size_t i = 0; i < length && !diverter->stopped; i++) {
		if (!is_edge(diverter, chunk[i]))
			continue;
		if (diverter->in_object) {
			append(&diverter->object, chunk + done, i + 1 - done);
			end_object(diverter);
			done = i + 1;
		} else {
			append(&diverter->ready, chunk + done, i - done);
			diverter->in_object = true;
			done = i;
		}
	}
	append(diverter->in_object ? &diverter->object : &diverter->ready, chunk + done,
	       length - done);
}

size_t fm_divert_read(void *buffer, size_t size, void *data)
{
	struct fm_diverter *diverter = data;
	char chunk[CHUNK_BYTES];

	while (diverter->ready_passed == diverter->ready.count) {
		size_t length = diverter->read(chunk, sizeof(chunk), diverter->context);

		diverter->ready_passed = diverter->ready.count = 0;
		if (length == 0 && diverter->in_object)
			end_object(diverter);
		else if (length == 0 || length == (size_t)-1)
			return length;
		else
			sort_chunk(diverter, chunk, length);
	}
	size = FM_MIN(size, diverter->ready.count - diverter->ready_passed);
	memcpy(buffer, diverter->ready.items + diverter->ready_passed, size);
	diverter->ready_passed += size;
	diverter->passed += size;
	return size;
}

void fm_diverter_free(struct fm_diverter *diverter)
{
	free(diverter->ready.items);
	free(diverter->object.items);
}
