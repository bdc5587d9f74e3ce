/* sink.h: how analyses and writers receive events from the pairing. */
#ifndef MT_EVENT_SINK_H
#define MT_EVENT_SINK_H

#include "event/trace.h"

/* A consumer of paired events. On every track, begins and ends nest and balance, because the
 * pairing supplies the ones that the input lacks and flags them MT_EVENT_SYNTHETIC.
 *
 * The meaning of `span` depends on the kind of event:
 *
 *   BEGIN, END  It is the call, and an END carries its name. It is NULL for MT_EVENT_UNMATCHED.
 *   SAMPLE      It has the sample's track and call path.
 *   SWITCH      It is the stretch on this CPU that the switch ends. It is NULL if the CPU was idle
 *               or the switch is MT_EVENT_NO_HANDOVER. Every stretch ends before a gap, and at the
 *               end of the trace.
 *   STATE       It is the stretch in the previous state, with the call in which the thread was and
 *               the object that it waited for. It is NULL if that state was unknown.
 *   TAKE, GIVE  It is the hold that ends, or NULL. Its track is the holder, and its path is the
 *               innermost call that was open throughout. Every hold ends before a gap, and at the
 *               end of the trace.
 *   ALLOC, FREE It is the block's life so far: the track, path and time of its allocation, and as
 *               its name the function that asked for it. Each block gets a FREE, as each hold gets
 *               an end. The pairing adds a counter of the bytes in use. The span is NULL for an
 *               MT_EVENT_UNMATCHED.
 *   GAP         It is NULL. Spans that continue across the gap stay open, and its time is left out
 *               of their totals.
 *   others      It is NULL.
 */
struct mt_sink {
    struct mt_error *(*event)(void *state, const struct mt_event *event,
                              const struct mt_span *span);
    void *state;
};

#endif
