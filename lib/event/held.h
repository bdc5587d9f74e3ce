/* held.h: keeps an event beyond the call that received it. */
#ifndef MT_EVENT_HELD_H
#define MT_EVENT_HELD_H

#include "base/error.h"
#include "event/event.h"

/* Gives the event its own copy of its arguments and frames, to be freed with mt_event_release(). */
struct mt_error *mt_event_hold(struct mt_event *event);
void mt_event_release(struct mt_event *event);

#endif
