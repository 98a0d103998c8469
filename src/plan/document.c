/* Built on libyaml's events, since its own loader cannot be stopped at a limit. */
#include "document.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "fabmark/plan.h"

/* A value, with its size and depth once aliases are expanded. */
struct node {
	json_t *value;
	size_t size, height;
};

/* A list or mapping that is still being read. */
struct frame {
	struct node node;
	char *anchor;
	char *key; /* Waiting for its value. */
	size_t key_line;
	json_t *merged; /* The mappings named by "<<". */
};

struct reader {
	struct fm_document *document;
	const char *text;
	size_t text_size;
	struct frame frames[FM_MAX_NESTING];
	size_t depth;
	size_t size, line, document_line;
	json_t *anchors; /* From name to [value, size, height]. */
	json_t *kept;	 /* Keeps every value alive, because lines are looked up by address. */
};

struct address {
	char text[24];
};

static struct address address_of(const json_t *value)
{
	struct address address;

	fm_print(address.text, sizeof(address.text), "%p", (const void *)value);
	return address;
}

char *fm_document_place(const struct fm_document *document, const json_t *value)
{
	json_int_t line =
		json_integer_value(json_object_get(document->lines, address_of(value).text));

	if (line)
		return fm_format("%s:%" JSON_INTEGER_FORMAT, document->path, line);
	return document->path ? fm_format("%s", document->path) : NULL;
}

void fm_document_locate(const struct fm_document *document, const json_t *value,
			struct fm_error *error)
{
	char *place = fm_document_place(document, value);

	if (place)
		fm_error_locate(error, "%s", place);
	free(place);
}

static void set_line(struct reader *reader, json_t *value, size_t line)
{
	json_array_append(reader->kept, value);
	json_object_set_new(reader->document->lines, address_of(value).text,
			    json_integer((json_int_t)line));
}

static int add_merged(struct frame *frame, json_t *value, struct fm_error *error)
{
	size_t count = json_is_array(value) ? json_array_size(value) : 1;

	for (size_t i = 0; i < count; i++)
		if (json_object_update_missing(
			    frame->merged, json_is_array(value) ? json_array_get(value, i) : value))
			return fm_fail(error, FM_BAD_INPUT,
				       "<< needs a mapping, such as *defaults");
	return 0;
}

static int add_to_mapping(struct reader *reader, struct frame *frame, json_t *value,
			  struct fm_error *error)
{
	if (!frame->key) {
		if (!json_is_string(value))
			return fm_fail(error, FM_BAD_INPUT, "a key must be a plain word");
		frame->key = fm_format("%s", json_string_value(value));
		frame->key_line = reader->line;
		if (json_object_get(frame->node.value, frame->key))
			return fm_fail(error, FM_BAD_INPUT, "'%.64s' is given twice; keep one",
				       frame->key);
		return 0;
	}

	int status = strcmp(frame->key, "<<") == 0
			     ? add_merged(frame, value, error)
			     : json_object_set(frame->node.value, frame->key, value);

	set_line(reader, value, frame->key_line);
	free(frame->key);
	frame->key = NULL;
	return status;
}

/* Takes over the node's value. */
static int add_node(struct reader *reader, struct node node, const char *anchor,
		    struct fm_error *error)
{
	int status = 0;

	if (anchor)
		json_object_set_new(reader->anchors, anchor,
				    json_pack("[OII]", node.value, (json_int_t)node.size,
					      (json_int_t)node.height));
	if (reader->depth > 0) {
		struct frame *frame = &reader->frames[reader->depth - 1];

		frame->node.size += node.size;
		frame->node.height = FM_MAX(frame->node.height, node.height + 1);
		status = json_is_array(frame->node.value)
				 ? json_array_append(frame->node.value, node.value)
				 : add_to_mapping(reader, frame, node.value, error);
	} else if (!reader->document->root) {
		reader->document->root = json_incref(node.value);
	} else if (node.size > 1) {
		reader->line = reader->document_line;
		status = fm_fail(
			error, FM_BAD_INPUT,
			"the file has a second document; put each experiment in its own file");
	}
	json_decref(node.value);
	return status;
}

static int make_room(struct reader *reader, const struct node *node, struct fm_error *error)
{
	reader->size += node->size;
	if (reader->size > FM_MAX_EXPANDED_SIZE)
		return fm_fail(error, FM_BAD_INPUT,
			       "aliases expand the file past the limit of %d MiB; use fewer",
			       FM_MAX_EXPANDED_SIZE >> 20);
	if (reader->depth + node->height > FM_MAX_NESTING)
		return fm_fail(error, FM_BAD_INPUT, "the nesting exceeds the limit of %d levels",
			       FM_MAX_NESTING);
	return 0;
}

static int take_scalar(struct reader *reader, const yaml_event_t *event, struct fm_error *error)
{
	const char *text = (const char *)event->data.scalar.value;
	struct node node = {NULL, event->data.scalar.length + 1, 0};

	if (make_room(reader, &node, error))
		return -1;
	node.value = strlen(text) == event->data.scalar.length ? json_string(text) : NULL;
	if (!node.value)
		return fm_fail(error, FM_BAD_INPUT, "a value is not text; remove its escapes");
	set_line(reader, node.value, reader->line);
	return add_node(reader, node, (const char *)event->data.scalar.anchor, error);
}

static int take_alias(struct reader *reader, const char *name, struct fm_error *error)
{
	const json_t *anchor = json_object_get(reader->anchors, name);
	struct node node = {NULL, (size_t)json_integer_value(json_array_get(anchor, 1)),
			    (size_t)json_integer_value(json_array_get(anchor, 2))};

	if (!anchor)
		return fm_fail(error, FM_BAD_INPUT,
			       "the alias *%.64s does not follow a complete anchor &%.64s", name,
			       name);
	if (make_room(reader, &node, error))
		return -1;
	node.value = json_copy(json_array_get(anchor, 0));
	set_line(reader, node.value, reader->line);
	return add_node(reader, node, NULL, error);
}

static int open_frame(struct reader *reader, bool is_list, const yaml_char_t *anchor,
		      struct fm_error *error)
{
	struct node node = {NULL, 1, 1};

	if (make_room(reader, &node, error))
		return -1;
	node.value = is_list ? json_array() : json_object();
	set_line(reader, node.value, reader->line);
	reader->frames[reader->depth++] = (struct frame){
		.node = node,
		.anchor = anchor ? fm_format("%s", (const char *)anchor) : NULL,
		.merged = is_list ? NULL : json_object(),
	};
	return 0;
}

static void free_frame(struct frame *frame)
{
	json_decref(frame->node.value);
	json_decref(frame->merged);
	free(frame->anchor);
	free(frame->key);
}

static int close_frame(struct reader *reader, struct fm_error *error)
{
	struct frame *frame = &reader->frames[--reader->depth];

	if (frame->merged)
		json_object_update_missing(frame->node.value, frame->merged);
	json_incref(frame->node.value);

	int status = add_node(reader, frame->node, frame->anchor, error);

	free_frame(frame);
	return status;
}

static int take_event(struct reader *reader, const yaml_event_t *event, struct fm_error *error)
{
	reader->line = event->start_mark.line + 1;
	switch (event->type) {
	case YAML_DOCUMENT_START_EVENT:
		reader->document_line = reader->line;
		return 0;
	case YAML_SCALAR_EVENT:
		return take_scalar(reader, event, error);
	case YAML_ALIAS_EVENT:
		return take_alias(reader, (const char *)event->data.alias.anchor, error);
	case YAML_SEQUENCE_START_EVENT:
		return open_frame(reader, true, event->data.sequence_start.anchor, error);
	case YAML_MAPPING_START_EVENT:
		return open_frame(reader, false, event->data.mapping_start.anchor, error);
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		return close_frame(reader, error);
	default:
		return 0;
	}
}

/* libyaml's messages do not point out invisible characters or the leftovers of pasting. */
static const char *syntax_advice(const char *text, size_t size)
{
	static const struct {
		const char *stray, *advice;
	} strays[] = {
		{"```", "remove the lines of backticks"},
		{"\u00a0", "the file has no-break spaces: replace them with plain ones"},
		{"\t", "indent with spaces, not tabs"},
	};

	for (size_t i = 0; i < FM_COUNT(strays); i++)
		if (memmem(text, size, strays[i].stray, strlen(strays[i].stray)))
			return strays[i].advice;
	return "check the indentation, brackets and quotes";
}

static int explain_syntax(const yaml_parser_t *parser, struct reader *reader,
			  struct fm_error *error)
{
	const char *problem = parser->problem ? parser->problem : "out of memory";

	if (parser->error == YAML_READER_ERROR) {
		reader->line = 1;
		for (size_t i = 0; i < parser->problem_offset; i++)
			reader->line += reader->text[i] == '\n';
		return fm_fail(error, FM_BAD_INPUT, "%s; save the file as UTF-8 text", problem);
	}
	reader->line = parser->problem_mark.line + 1;
	fm_error_set(error, FM_BAD_INPUT, "not YAML: %s", problem);
	if (parser->context)
		fm_error_set(error, FM_BAD_INPUT, "%s %s from line %zu", error->text,
			     parser->context, parser->context_mark.line + 1);
	fm_error_advise(error, "%s", syntax_advice(reader->text, reader->text_size));
	return -1;
}

static int take_events(struct reader *reader, yaml_parser_t *parser, struct fm_error *error)
{
	for (bool ended = false; !ended;) {
		yaml_event_t event;

		if (!yaml_parser_parse(parser, &event))
			return explain_syntax(parser, reader, error);

		int status = take_event(reader, &event, error);

		ended = event.type == YAML_STREAM_END_EVENT;
		yaml_event_delete(&event);
		if (status)
			return -1;
	}
	return 0;
}

int fm_document_parse(const char *path, const char *text, size_t size, struct fm_document *document,
		      struct fm_error *error)
{
	yaml_parser_t parser;

	*document = (struct fm_document){.path = path, .lines = json_object()};
	if (!yaml_parser_initialize(&parser))
		return fm_fail(error, FM_FAILED, "out of memory");
	yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);

	struct reader reader = {.document = document,
				.text = text,
				.text_size = size,
				.anchors = json_object(),
				.kept = json_array()};
	int status = take_events(&reader, &parser, error);

	if (status)
		fm_error_locate(error, "%s:%zu", path, reader.line);
	while (reader.depth > 0)
		free_frame(&reader.frames[--reader.depth]);
	json_object_set_new(document->lines, "kept", reader.kept);
	json_decref(reader.anchors);
	yaml_parser_delete(&parser);
	return status;
}

const char *fm_unpacker_for(const char *start, size_t size)
{
	static const struct {
		const char *magic, *program;
	} packings[] = {
		{"\x1f\x8b", "gunzip"},		{"BZh9", "bunzip2"},	 {"\xfd\x37zX", "unxz"},
		{"\x28\xb5\x2f\xfd", "unzstd"}, {"PK\x03\x04", "unzip"},
	};

	for (size_t i = 0; i < FM_COUNT(packings); i++)
		if (size >= strlen(packings[i].magic) &&
		    memcmp(start, packings[i].magic, strlen(packings[i].magic)) == 0)
			return packings[i].program;
	return NULL;
}

int fm_file_text_read(const char *path, struct fm_file_text *source, struct fm_error *error)
{
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
	int status = 0;

	*source = (struct fm_file_text){.path = path, .text = fm_alloc(FM_MAX_FILE_SIZE + 2, 1)};
	if (file)
		source->size = fread(source->text, 1, FM_MAX_FILE_SIZE + 1, file);
	if (!file || ferror(file))
		status = fm_fail(error, FM_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
	if (source->size > FM_MAX_FILE_SIZE)
		source->rest = file;
	else if (file && file != stdin)
		fclose(file);
	if (status == 0 && fm_unpacker_for(source->text, source->size))
		return fm_fail(error, FM_BAD_INPUT, "%s is compressed; unpack it with %s", path,
			       fm_unpacker_for(source->text, source->size));
	return status;
}

void fm_file_text_free(struct fm_file_text *source)
{
	if (source->rest && source->rest != stdin)
		fclose(source->rest);
	free(source->text);
}

void fm_document_free(struct fm_document *document)
{
	json_decref(document->root);
	json_decref(document->lines);
	*document = (struct fm_document){0};
}
