/*
 * Structs to JSON and back. `struct NAME` has a table of its fields, `NAME_schema`, which takes
 * each key from its member's name and each JSON type from the member's C type:
 *
 *   member          JSON         absent
 *   char *          string       "", never NULL; set it with fm_set_text
 *   double          real         NAN
 *   int64_t         integer      FM_NO_COUNT
 *   bool            boolean      false
 *   enum fm_answer  boolean      FM_UNANSWERED
 *   json_t *        any          NULL; for parts whose keys are not known in advance
 *   enum            its name     0
 *   struct          object       all of its members are absent
 *   struct *        object       NULL; for an object that can be there with nothing in it
 *   FM_LIST         array        `items` is NULL
 *
 * A struct owns all that it points to. Start one with FM_INIT or FM_APPEND, because an initializer
 * would turn every figure that it leaves out into 0. Whatever is missing from a document, or has
 * the wrong type, reads as absent, so every member but a pointer to a struct is safe to read.
 */
#ifndef FABMARK_SCHEMA_H
#define FABMARK_SCHEMA_H

#include <jansson.h>
#include <math.h>

#include "fabmark/base.h"

#define FM_NO_COUNT INT64_C(-1)

/* A count for arithmetic: NAN if it is absent. */
static inline double fm_real(int64_t count)
{
	return count < 0 ? NAN : (double)count;
}

/* A bool can be assigned to one. Compare it with FM_YES or FM_NO to read it. */
enum fm_answer { FM_UNANSWERED = -1, FM_NO, FM_YES };

/* Both replace the text that was there. fm_set_text copies, and takes NULL for "". */
void fm_set_text(char **member, const char *text);
void fm_set_format(char **member, const char *format, ...) FM_PRINTF(2, 3);

/* Lists. Appending moves the items. */

#define FM_ITEMS(...) \
	__VA_ARGS__ *items; \
	size_t count, capacity
#define FM_LIST(type) \
	struct { \
		FM_ITEMS(type); \
	}

/* Runs a statement with `item` pointing at each item in turn. */
#define FM_FOR(item, list) \
	for (__typeof__(*(list).items) *(item) = (list).items; \
	     (item) && (item) < (list).items + (list).count; (item)++)

/* A pointer to an item, or NULL past the end. */
#define FM_ITEM(list, index) ((index) < (list).count ? &(list).items[index] : NULL)

struct fm_texts {
	FM_ITEMS(char *);
};

struct fm_counts {
	FM_ITEMS(int64_t);
};

void fm_texts_add(struct fm_texts *texts, const char *text);
bool fm_texts_have(const struct fm_texts *texts, const char *text);
void fm_texts_free(struct fm_texts *texts);
void fm_counts_add(struct fm_counts *counts, int64_t count);

/* Operations. Each takes the struct's tag, and does not compile with a pointer of another type. */

#define FM_INIT(tag, object) fm_struct_init(&tag##_schema, FM_AS(struct tag *, object))
/* On the heap, for a member that is a pointer. */
#define FM_NEW(tag) ((struct tag *)fm_struct_new(&tag##_schema))
/* Frees what the struct owns, and leaves every member absent. It also takes a zeroed struct. */
#define FM_CLEAR(tag, object) fm_struct_clear(&tag##_schema, FM_AS(struct tag *, object))
/* A deep copy, which replaces what `to` held. */
#define FM_COPY(tag, to, from) \
	fm_struct_copy(&tag##_schema, FM_AS(struct tag *, to), FM_AS(const struct tag *, from))
#define FM_PRESENT(tag, object) fm_struct_present(&tag##_schema, FM_AS(const struct tag *, object))

#define FM_ENCODE(tag, object) fm_struct_encode(&tag##_schema, FM_AS(const struct tag *, object))
/* Replaces the members whose keys `json` has, and leaves the others as they are. */
#define FM_DECODE(tag, object, json) \
	fm_struct_decode(&tag##_schema, FM_AS(struct tag *, object), json)

/* Starts a struct from JSON. */
#define FM_READ(tag, object, json) (FM_INIT(tag, object), FM_DECODE(tag, object, json))

/* These take a pointer to a list. FM_APPEND returns a new last item with every member absent. */
#define FM_APPEND(tag, list) ((struct tag *)fm_list_append(&tag##_schema, FM_AS_LIST(tag, list)))
#define FM_CLEAR_LIST(tag, list) fm_list_clear(&tag##_schema, FM_AS_LIST(tag, list))
/* Appends a deep copy of each item of `from`. */
#define FM_EXTEND(tag, list, from) \
	fm_list_extend(&tag##_schema, FM_AS_LIST(tag, list), FM_AS_LIST(tag, from))
/* Makes a list present even if it stays empty, so that FM_OMIT or FM_OR_NULL writes []. */
#define FM_START_LIST(list) ((list)->items = (list)->items ? (list)->items : fm_alloc(1, 1))

/* A member's key, for code that reads JSON itself. It does not compile if there is no member. */
#define FM_KEY(tag, member) _Generic(offsetof(struct tag, member), default : #member)

/* Tables. */

#define FM_DECLARE_SCHEMA(tag) extern const struct fm_schema tag##_schema
#define FM_SCHEMA(tag, fields) \
	const struct fm_schema tag##_schema = {sizeof(struct tag), fields, FM_COUNT(fields), \
					       false, NULL}
/* Written as an array of its values, without keys. */
#define FM_TUPLE_SCHEMA(tag, fields) \
	const struct fm_schema tag##_schema = {sizeof(struct tag), fields, FM_COUNT(fields), true, \
					       NULL}

/*
 * An absent member is written as null, or as [] if it is a list. One of these, as a field's last
 * argument, changes that. FM_OR_EMPTY writes {} for JSON, and each key with null for a struct.
 */
#define FM_OMIT .if_absent = FM_ABSENT_OMITTED
#define FM_OR_NULL .if_absent = FM_ABSENT_NULL
#define FM_OR_EMPTY .if_absent = FM_ABSENT_EMPTY

/* clang-format off */
/* A member of one of the first six types above. */
#define FM_FIELD(tag, member, ...) FM_FIELD_AS(tag, member, #member, __VA_ARGS__)
#define FM_FIELD_AS(tag, member, key, ...) \
	{key, offsetof(struct tag, member), .kind = FM_KIND_OF(FM_MEMBER(tag, member)), __VA_ARGS__}
/* `names` starts with "" for the absent value and ends with NULL. */
#define FM_ENUM(tag, member, enum_names, ...) \
	{#member, FM_OFFSET(tag, member, , unsigned), .kind = FM_KIND_ENUM, .names = (enum_names), \
	 __VA_ARGS__}
#define FM_STRUCT(tag, member, inner, ...) \
	{#member, FM_OFFSET(tag, member, , struct inner), .kind = FM_KIND_STRUCT, \
	 .schema = &inner##_schema, __VA_ARGS__}
#define FM_POINTER(tag, member, inner, ...) \
	{#member, FM_OFFSET(tag, member, , struct inner *), .kind = FM_KIND_POINTER, \
	 .schema = &inner##_schema, __VA_ARGS__}
/* A struct whose keys go straight into the outer object. */
#define FM_INLINE(tag, member, inner, ...) \
	{NULL, FM_OFFSET(tag, member, , struct inner), .kind = FM_KIND_STRUCT, \
	 .schema = &inner##_schema, __VA_ARGS__}
#define FM_STRUCTS(tag, member, inner, ...) \
	{#member, FM_OFFSET(tag, member, .items, struct inner *), .kind = FM_KIND_STRUCT, \
	 .is_list = true, .schema = &inner##_schema, __VA_ARGS__}
/* A list of texts, counts or reals. */
#define FM_VALUES(tag, member, ...) \
	{#member, offsetof(struct tag, member), \
	 .kind = FM_KIND_OF(FM_MEMBER(tag, member).items[0]), .is_list = true, __VA_ARGS__}

/* What the macros above are made of. */

/* NOLINTBEGIN(bugprone-macro-parentheses): types and member names take none. */
#define FM_AS(type, pointer) ((type){pointer})
#define FM_AS_LIST(tag, list) _Generic((list)->items, struct tag *: (list))
#define FM_MEMBER(tag, member) (((struct tag *)NULL)->member)
#define FM_OFFSET(tag, member, part, type) \
	_Generic(FM_MEMBER(tag, member) part, type: offsetof(struct tag, member))
/* NOLINTEND(bugprone-macro-parentheses) */
#define FM_KIND_OF(value) \
	_Generic(value, char *: FM_KIND_TEXT, double: FM_KIND_REAL, int64_t: FM_KIND_COUNT, \
		 bool: FM_KIND_BOOL, enum fm_answer: FM_KIND_ANSWER, json_t *: FM_KIND_JSON)
/* clang-format on */

enum fm_field_kind {
	FM_KIND_TEXT,
	FM_KIND_REAL,
	FM_KIND_COUNT,
	FM_KIND_BOOL,
	FM_KIND_ANSWER,
	FM_KIND_JSON,
	FM_KIND_ENUM,
	FM_KIND_STRUCT,
	FM_KIND_POINTER,
};

struct fm_field {
	const char *key;
	size_t offset;
	enum fm_field_kind kind; /* Of a list, that of its items. */
	bool is_list;
	enum { FM_ABSENT_USUAL, FM_ABSENT_OMITTED, FM_ABSENT_NULL, FM_ABSENT_EMPTY } if_absent;
	const struct fm_schema *schema;
	const char *const *names;
};

struct fm_schema {
	size_t size;
	const struct fm_field *fields;
	size_t field_count;
	bool is_tuple;
	void (*release)(void *object); /* Frees members that are not in the table; or NULL. */
};

/* A table may also pick members, such as FM_FIELD(fm_row, cpu.cores), whose name is "cores". */
const char *fm_field_name(const struct fm_field *field);
/* The value of that member of a struct. */
json_t *fm_field_encode(const struct fm_field *field, const void *object);

void fm_struct_init(const struct fm_schema *schema, void *object);
void *fm_struct_new(const struct fm_schema *schema);
void fm_struct_clear(const struct fm_schema *schema, void *object);
void fm_struct_copy(const struct fm_schema *schema, void *to, const void *from);
bool fm_struct_present(const struct fm_schema *schema, const void *object);
json_t *fm_struct_encode(const struct fm_schema *schema, const void *object);
void fm_struct_decode(const struct fm_schema *schema, void *object, const json_t *json);
void *fm_list_append(const struct fm_schema *schema, void *list);
void fm_list_clear(const struct fm_schema *schema, void *list);
void fm_list_extend(const struct fm_schema *schema, void *list, const void *from);

#endif
