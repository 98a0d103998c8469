/* `fabmark load`: latency against offered load. */
#ifndef FABMARK_LOAD_LOAD_H
#define FABMARK_LOAD_LOAD_H

#include "fabmark/leader.h"
#include "load/curve.h"

fm_lead_fn fm_lead_load;

#endif
