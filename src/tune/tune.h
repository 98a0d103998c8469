/* `bandwidth --tune`: the search for a stream's fastest settings. */
#ifndef FABMARK_TUNE_TUNE_H
#define FABMARK_TUNE_TUNE_H

#include "fabmark/leader.h"

/* It takes no context. */
fm_lead_fn fm_lead_tune;

#endif
