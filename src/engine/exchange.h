/*
 * The exchange of addresses. Each data endpoint is described once, however many peers it has, and
 * each peer is told only which part of it is theirs.
 */
#ifndef FABMARK_ENGINE_EXCHANGE_H
#define FABMARK_ENGINE_EXCHANGE_H

#include "engine/thread.h"

/* Appends {body, to[[agent, detail]]} for each data endpoint of a task's peers. */
void fm_exchange_describe(const struct fm_peer *peers, const struct fm_place *places,
			  uint32_t count, struct fm_address_message *addresses);
/* The id in the plan of the peer that a detail is for. */
uint32_t fm_exchange_id(const json_t *detail);
/* Takes in what the other end has said, and inserts its addresses. */
int fm_exchange_meet(struct fm_peer *peer, const struct fm_shape *shape, const json_t *body,
		     const json_t *detail, struct fm_error *error);

#endif
