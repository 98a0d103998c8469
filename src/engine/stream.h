/* The loop of all traffic but ping-pong, with the short way for plain operations. */
#ifndef FABMARK_ENGINE_STREAM_H
#define FABMARK_ENGINE_STREAM_H

#include "engine/thread.h"

void fm_stream_choose_loop(struct fm_thread *thread);

#endif
