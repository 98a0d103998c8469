#include "planning.h"

#include "fabmark/footprint.h"
#include "plan/experiment.h"

int planning_parse(struct planning *planning, const char *line)
{
	char *words[64] = {NULL};
	char *rest = NULL;
	int count = 0;

	*planning = (struct planning){0};
	fm_print(planning->line, sizeof(planning->line), "fabmark %s", line);
	while ((words[count] = strtok_r(count ? NULL : planning->line, " ", &rest)))
		count++;
	return fm_options_parse(count, words, &planning->options, &planning->error);
}

int planning_from_flags(struct planning *planning, const char *line)
{
	if (planning_parse(planning, line) ||
	    fm_plan_from_options(&planning->options, 0, &planning->plan, &planning->error))
		return -1;
	return fm_plan_check_footprint(&planning->plan, &planning->error);
}

int planning_from_yaml(struct planning *planning, const char *yaml, const char *flags)
{
	struct fm_document document;
	char line[256];

	fm_print(line, sizeof(line), "run x.yaml %s", flags);
	if (planning_parse(planning, line))
		return -1;
	if (fm_document_parse("x.yaml", yaml, strlen(yaml), &document, &planning->error)) {
		fm_document_free(&document);
		return -1;
	}
	if (fm_plan_from_document(&document, &planning->options, 0, &planning->plan,
				  &planning->error))
		return -1;
	return fm_plan_check_footprint(&planning->plan, &planning->error);
}

void planning_free(struct planning *planning)
{
	fm_plan_free(&planning->plan);
	fm_options_free(&planning->options);
}

static void append(struct planning_text *shown, const char *separator, const char *text)
{
	size_t length = strlen(shown->text);

	fm_print(shown->text + length, sizeof(shown->text) - length, "%s%s",
		 length ? separator : "", text);
}

struct planning_text planning_flows(const struct fm_entry *entry)
{
	struct planning_text shown = {""};

	for (size_t i = 0; i < entry->flow_count; i++) {
		char text[32];

		fm_print(text, sizeof(text), "%u>%u", entry->flows[i].from, entry->flows[i].to);
		append(&shown, " ", text);
		fm_print(text, sizeof(text), "%u", entry->flows[i].endpoints);
		if (entry->flows[i].endpoints != 1)
			append(&shown, "x", text);
	}
	return shown;
}

struct planning_text planning_keys(const struct fm_plan *plan)
{
	struct planning_text shown = {""};

	for (size_t i = 0; i < plan->point_count; i++)
		for (size_t j = 0; j < plan->points[i].entry_count; j++)
			append(&shown, "|", plan->points[i].entries[j].key);
	return shown;
}
