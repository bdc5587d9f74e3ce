/* overrun.h: tells a task that overflowed its stack from those whose memory it ran into. */
#ifndef MT_POSTMORTEM_OVERRUN_H
#define MT_POSTMORTEM_OVERRUN_H

#include "postmortem/threads.h"

/* Sets `overrun_by` in each task that lies in the path of another's overflow, and withdraws what
 * was concluded from the content of its stack. */
void mt_overruns_find(const struct mt_device *device, struct mt_threads *threads);

#endif
