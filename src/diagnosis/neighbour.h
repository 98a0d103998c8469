#ifndef FABMARK_DIAGNOSIS_NEIGHBOUR_H
#define FABMARK_DIAGNOSIS_NEIGHBOUR_H

#include <stdbool.h>

/* Whether the kernel is asking in vain for the link address of the next hop between two addresses.
 */
bool fm_next_hop_is_unresolved(const char *from, const char *to);

#endif
