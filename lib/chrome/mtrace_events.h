/* mtrace_events.h: reads the events whose category starts with "mtrace.". export/chrome.c uses such
 * categories for what the format cannot express: annotations, samples, context switches and missing
 * time. Private to the Chrome reader. */
#ifndef MT_CHROME_MTRACE_EVENTS_H
#define MT_CHROME_MTRACE_EVENTS_H

#include "chrome/parser.h"

enum mt_chrome_action {
    MT_CHROME_DONE,       /* the event needs nothing more */
    MT_CHROME_ADD_SAMPLE, /* the caller adds it as a sample */
    MT_CHROME_ADD_EVENT,  /* the caller adds it as an ordinary event */
};

/* Handles one such event, which it may change, and sets *action to what the caller must still do.
 * `what` is the part of the category after "mtrace.". */
struct mt_error *mt_chrome_take_mtrace_event(struct mt_chrome_parser *self,
                                             struct mt_chrome_members *event, struct mt_str what,
                                             enum mt_chrome_action *action);

/* Handles a metadata event whose name starts with "mtrace.". */
struct mt_error *mt_chrome_take_mtrace_metadata(struct mt_chrome_parser *self,
                                                const struct mt_chrome_members *event,
                                                struct mt_str name);

/* Takes what mtrace adds to a "thread_name" event, if the current one has that. */
struct mt_error *mt_chrome_take_track_facts(struct mt_chrome_parser *self);

/* If a phase or an outage was begun and not ended, discards it and counts it as skipped. */
struct mt_error *mt_chrome_drop_open_annotation(struct mt_chrome_parser *self);

#endif
