#include <string.h>

#include "fabmark/random.h"
#include "sst/workload.h"
#include "unit.h"

enum { MOST_FIELDS = 12 };

struct shape {
	size_t count;
	struct {
		char name[2];
		uint32_t element_size, elements;
	} fields[MOST_FIELDS];
};

static struct shape any_shape(struct fm_random *random)
{
	struct shape shape = {.count = 1 + fm_random_below(random, MOST_FIELDS)};

	for (size_t i = 0; i < shape.count; i++) {
		shape.fields[i].name[0] = (char)('a' + i);
		shape.fields[i].element_size = 1 + fm_random_below(random, 24);
		shape.fields[i].elements = 1 + fm_random_below(random, 40);
	}
	return shape;
}

static struct fm_sst_layout lay_out(const struct shape *shape, struct fm_sst_field *fields)
{
	struct fm_sst_layout layout = {0};

	for (size_t i = 0; i < shape->count; i++)
		fields[i] =
			fm_sst_layout_add(&layout, shape->fields[i].name,
					  shape->fields[i].element_size, shape->fields[i].elements);
	return layout;
}

START_TEST(fields_are_aligned_apart_and_tightly_packed)
{
	struct fm_random random = fm_random_stream(1, 0);

	for (int trial = 0; trial < 300; trial++) {
		struct shape shape = any_shape(&random);
		struct fm_sst_field fields[MOST_FIELDS];
		struct fm_sst_layout layout = lay_out(&shape, fields);
		uint64_t end = 0;

		for (size_t i = 0; i < shape.count; i++) {
			struct fm_sst_range whole = fm_sst_whole_field(fields[i]);

			ck_assert(whole.offset % 8 == 0 && whole.offset - end < 8);
			end = whole.offset +
			      shape.fields[i].element_size * shape.fields[i].elements;
			ck_assert_uint_eq(whole.offset + whole.length, end);
		}
		ck_assert_uint_eq(layout.size, end);
	}
}
END_TEST

START_TEST(any_change_of_a_field_changes_the_fingerprint)
{
	struct fm_random random = fm_random_stream(2, 0);
	struct fm_sst_field fields[MOST_FIELDS];

	for (int trial = 0; trial < 300; trial++) {
		struct shape shape = any_shape(&random);
		struct shape changed[4] = {shape, shape, shape, shape};
		size_t at = fm_random_below(&random, (uint32_t)shape.count);
		uint64_t fingerprint = lay_out(&shape, fields).fingerprint;

		ck_assert_uint_eq(lay_out(&changed[0], fields).fingerprint, fingerprint);
		changed[0].fields[at].name[0] = 'z';
		changed[1].fields[at].element_size++;
		changed[2].fields[at].elements++;
		changed[3].count--;
		for (size_t i = 0; i < FM_COUNT(changed); i++)
			ck_assert_uint_ne(lay_out(&changed[i], fields).fingerprint, fingerprint);
	}
}
END_TEST

START_TEST(a_row_that_is_too_large_stays_too_large)
{
	struct fm_sst_layout layout = {0};

	fm_sst_layout_add(&layout, "fits", 1, FM_SST_MAX_ROW);
	ck_assert_uint_eq(layout.size, FM_SST_MAX_ROW);
	fm_sst_layout_add(&layout, "wraps", UINT64_C(1) << 32, UINT64_C(1) << 32);
	fm_sst_layout_add(&layout, "empty", 0, 0);
	ck_assert_uint_gt(layout.size, FM_SST_MAX_ROW);
}
END_TEST

enum { PAYLOAD = 61, SENDER = 1 };

/* What a member says of these bytes in the row of `row`, or "" if it accepts them. */
static struct fm_error verdict(char *bytes, uint32_t size, uint32_t row, uint64_t least,
			       uint64_t most)
{
	struct fm_sst_view view = {.rows = bytes};
	struct fm_task task = {.members = {.agents = (uint32_t[]){0, 1}, .count = 2}};
	struct fm_sst_member member = {.view = &view,
				       .setup = &(struct fm_task_setup){.task = &task}};

	fm_sst_member_verify(&member, row, (struct fm_sst_range){0, size}, least, most);
	ck_assert(member.spoilt == (member.phase == FM_PHASE_FAILED));
	ck_assert(member.spoilt == (member.verified_bytes == 0));
	return member.failure.error;
}

static bool says(struct fm_error error, const char *words)
{
	return strstr(error.text, words) != NULL;
}

START_TEST(verification_sees_stale_torn_and_foreign_payloads)
{
	char rows[2 * PAYLOAD];
	const char *newer = rows + PAYLOAD;
	struct fm_sst_member sender = {.view = &(struct fm_sst_view){.rows = rows, .self = SENDER}};

	fm_sst_member_fill(&sender, (struct fm_sst_range){0, PAYLOAD}, 7);
	fm_sst_member_fill(&sender, (struct fm_sst_range){PAYLOAD, PAYLOAD}, 8);
	ck_assert(!says(verdict(rows, PAYLOAD, SENDER, 7, 7), "failed"));
	ck_assert(says(verdict(rows, PAYLOAD, SENDER, 8, 9), "was out of order"));
	ck_assert(says(verdict(rows, PAYLOAD, SENDER, 5, 6), "was out of order"));
	ck_assert(says(verdict(rows, PAYLOAD, 0, 7, 7), "was torn"));
	for (size_t landed = 1; landed < PAYLOAD; landed++) {
		memcpy(rows, newer, landed);
		ck_assert(says(verdict(rows, PAYLOAD, SENDER, 7, 8), "was torn"));
	}
	memset(rows, 0, sizeof(rows));
	ck_assert(says(verdict(rows, FM_SST_LEAST_PAYLOAD, 0, 0, 0), "was torn"));
}
END_TEST

FM_SUITE(sst_layout)
{
	tcase_add_test(tests, fields_are_aligned_apart_and_tightly_packed);
	tcase_add_test(tests, any_change_of_a_field_changes_the_fingerprint);
	tcase_add_test(tests, a_row_that_is_too_large_stays_too_large);
	tcase_add_test(tests, verification_sees_stale_torn_and_foreign_payloads);
}
