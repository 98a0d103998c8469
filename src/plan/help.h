#ifndef FABMARK_PLAN_HELP_H
#define FABMARK_PLAN_HELP_H

#include <stdio.h>

#include "fabmark/settings.h"

/* The names of those that most people need. None where a command has few flags anyway. */
const char *const *fm_main_flags(enum fm_command command);

void fm_print_help(FILE *out);
/* With `all` it lists every flag, and otherwise the main ones. */
void fm_print_command_help(FILE *out, enum fm_command command, bool all);
void fm_print_completion(FILE *out);

#endif
