#include "foreign.h"

#include <string.h>

#include "table.h"

/* Letters differ by case, but longer words are compared as keys are. */
static bool is_among(const char *words, const char *word)
{
	for (const char *at = words; at && *at; at += strspn(at, " ")) {
		size_t length = strcspn(at, " ");
		char each[32];

		fm_print(each, sizeof(each), "%.*s", (int)length, at);
		if (length > 2 ? fm_same_key(each, word) : strcmp(each, word) == 0)
			return true;
		at += length;
	}
	return false;
}

static bool needs_hint(const struct fm_foreign_flag *row, const char *flag)
{
	if (!is_among(row->flags, flag))
		return false;

	const struct fm_setting *ours = fm_setting_of_flag(flag);

	return !ours || ours != fm_setting_of_flag(row->advice);
}

bool fm_foreign_is_known(const char *flag)
{
	for (const struct fm_foreign_flag *row = fm_foreign_table; row->tool; row++)
		if (needs_hint(row, flag))
			return true;
	return false;
}

bool fm_foreign_has_value(const char *flag, const char *value)
{
	for (const struct fm_foreign_flag *row = fm_foreign_table; row->tool; row++)
		if (is_among(row->flags, flag) && is_among(row->values, value))
			return true;
	return false;
}

void fm_foreign_advise(const char *flag, bool for_collective, struct fm_error *error)
{
	bool only_nccl = false;

	for (const struct fm_foreign_flag *row = fm_foreign_table; row->tool; row++)
		only_nccl |= for_collective && needs_hint(row, flag) &&
			     strcmp(row->tool, FM_NCCL_TESTS) == 0;
	for (const struct fm_foreign_flag *row = fm_foreign_table; row->tool; row++) {
		if (!needs_hint(row, flag) || (only_nccl && strcmp(row->tool, FM_NCCL_TESTS) != 0))
			continue;

		const char *owns = strchr(row->tool, '\0')[-1] == 's' ? "'" : "'s";

		if (strncmp(row->advice, "not ", 4) == 0)
			fm_error_advise(error, "%s%s %s is %s", row->tool, owns, row->meaning,
					row->advice);
		else
			fm_error_advise(error, "for %s%s %s, use %s", row->tool, owns, row->meaning,
					row->advice);
	}
}
