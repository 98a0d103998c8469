/* Command lines and experiments written as plain strings, for the tests of src/plan. */
#ifndef FABMARK_TEST_PLANNING_H
#define FABMARK_TEST_PLANNING_H

#include <string.h>

#include "fabmark/plan.h"
#include "unit.h"

#define ck_assert_contains(text, part) \
	ck_assert_msg(strstr(text, part) != NULL, "'%s' lacks '%s'", text, part)

struct planning {
	char line[512]; /* The options point into it. */
	struct fm_options options;
	struct fm_plan plan;
	struct fm_error error;
};

/* The words after "fabmark", separated by spaces. */
int planning_parse(struct planning *planning, const char *line);
int planning_from_flags(struct planning *planning, const char *line);
/* The file is called x.yaml, and `flags` come after its name. */
int planning_from_yaml(struct planning *planning, const char *yaml, const char *flags);
void planning_free(struct planning *planning);

struct planning_text {
	char text[1024];
};

/* "0>1 1>0x3": each flow, and its endpoints if it has several. */
struct planning_text planning_flows(const struct fm_entry *entry);
/* All keys in order, separated by "|". */
struct planning_text planning_keys(const struct fm_plan *plan);

#endif
