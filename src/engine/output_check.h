/* With --verify: writes a rank's input before an iteration, and checks its output after. */
#ifndef FABMARK_ENGINE_OUTPUT_CHECK_H
#define FABMARK_ENGINE_OUTPUT_CHECK_H

#include "engine/chunks.h"

/* How far either has got. Starts zeroed, and is so again at the end. */
struct fm_pass {
	uint32_t block;
	uint64_t done;
};

/* Each does a slice, so that the thread goes on polling, and returns whether that was the last. */
bool fm_rank_write_input(struct fm_thread *thread, const struct fm_chunks *chunks,
			 struct fm_pass *pass);
bool fm_rank_check_output(struct fm_thread *thread, const struct fm_chunks *chunks,
			  struct fm_pass *pass);

#endif
