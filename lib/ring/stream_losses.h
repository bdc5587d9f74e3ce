/* stream_losses.h: tells the user what a piece of a stream lacks. */
#ifndef MT_RING_STREAM_LOSSES_H
#define MT_RING_STREAM_LOSSES_H

#include "event/source.h"
#include "ring/dump.h"

/* Counts the piece's dropped events. Counts and reports its holes and stray blocks, a late join, a
 * restart and a missing end. The number of messages is bounded, however many pieces there are. */
void mt_stream_report_losses(struct mt_source *source, const struct mt_ring_dump *piece);

/* Reports the total of the dropped events. Call it once, at the end of the input. */
void mt_stream_report_drops(struct mt_source *source);

#endif
