/* ui_watch.h: finds the frames and the app starts among a trace's events.
 *
 * Call mt_ui_watch_init(), give every event to mt_ui_watch_add() or to mt_ui_watch_sink(), and then
 * call mt_ui_watch_finish(). Each frame goes to a callback, and each start into a list. */
#ifndef MT_ANALYSIS_UI_WATCH_H
#define MT_ANALYSIS_UI_WATCH_H

#include "analysis/frame_finder.h"
#include "analysis/start_finder.h"
#include "event/sink.h"

struct mt_ui_watch {
    struct mt_landmarks landmarks;
    struct mt_frame_finder frames;
    struct mt_start_finder starts;
};

/* Borrows the trace, the callback's state and the list. */
void mt_ui_watch_init(struct mt_ui_watch *watch, const struct mt_trace *trace, mt_frame_fn *found,
                      void *state, struct mt_startups *startups);

struct mt_error *mt_ui_watch_add(struct mt_ui_watch *watch, const struct mt_event *event,
                                 const struct mt_span *span);

/* Returns true if this BEGIN or END need not be added, as most need not. */
static inline bool mt_ui_watch_ignores(const struct mt_ui_watch *watch,
                                       const struct mt_event *event)
{
    return event->kind == MT_EVENT_BEGIN ? mt_landmarks_rule_out(&watch->landmarks, event)
                                         : !(watch->frames.open | watch->starts.drafts.count);
}

struct mt_sink mt_ui_watch_sink(struct mt_ui_watch *watch);

/* Delivers the last frames, and completes the list of starts. */
struct mt_error *mt_ui_watch_finish(struct mt_ui_watch *watch);
void mt_ui_watch_deinit(struct mt_ui_watch *watch);

#endif
