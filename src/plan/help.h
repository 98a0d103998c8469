#ifndef FABMARK_PLAN_HELP_H
#define FABMARK_PLAN_HELP_H

#include <stdio.h>

#include "fabmark/settings.h"

void fm_print_help(FILE *out);
/* With `all` it lists every flag, and otherwise those that most people need. */
void fm_print_command_help(FILE *out, enum fm_command command, bool all);
void fm_print_completion(FILE *out);

#endif
