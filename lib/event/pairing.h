/* pairing.h: the one stage between readers and everything else. It makes begins and ends nest
 * (repair.c), applies the user's selection (select_*.c) and new names (rename_step.c), and
 * then works out call paths, self time, CPU time and quality (measure.c). */
#ifndef MT_EVENT_PAIRING_H
#define MT_EVENT_PAIRING_H

#include "event/reader.h"
#include "event/sink.h"

/* Reads to the end, passes each event to each sink in turn, and completes the trace. The reader
 * must have been opened on the trace's sources. */
struct mt_error *mt_pair_events(struct mt_reader *reader, struct mt_trace *trace,
                                const struct mt_sink *sinks, size_t sink_count);

/* Passes to the sinks the events that would end everything if `trace` ended now. `copy` is a copy
 * of that trace, and is completed instead of it. Call it while the pairing waits for its reader.
 * After the pairing, there is nothing left to end. */
struct mt_error *mt_pairing_end_copy(const struct mt_trace *trace, struct mt_trace *copy,
                                     const struct mt_sink *sinks, size_t sink_count);

#endif
