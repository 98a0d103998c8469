/* The findings of checks, which `doctor` and `info` both show. */
#ifndef FABMARK_INFO_CHECKS_H
#define FABMARK_INFO_CHECKS_H

#include "fabmark/checkup.h"
#include "report/page.h"

/* Adds a finding that all is well, unless the check has made another about this host. */
void fm_checkup_pass(struct fm_checkup *checkup, const char *check, const char *text);
size_t fm_checkup_count(const struct fm_checkup_findings *findings, enum fm_severity severity);

/* The finding and its advice as sentences, after a label. */
void fm_checkup_show_finding(struct fm_page *page, const struct fm_checkup_finding *finding);

#endif
