/* details.h: puts changes of state, uses of objects and allocations into words and named values.
 * These events have no arguments of their own, so listings and timelines show this instead. */
#ifndef MT_PRINT_DETAILS_H
#define MT_PRINT_DETAILS_H

#include "event/trace.h"
#include "io/json_writer.h"

enum { MT_MAX_DETAILS = 5 };

struct mt_detail {
    const char *key;
    struct mt_arg value; /* a text, which is borrowed, or an integer; its own key is 0 */
};

/* A zeroed list is empty. */
struct mt_details {
    struct mt_detail items[MT_MAX_DETAILS];
    size_t count;
};

/* An empty text is left out. */
void mt_details_add_text(struct mt_details *details, const char *key, struct mt_str text);
void mt_details_add_int(struct mt_details *details, const char *key, int64_t value);

/* Writes the details as members of the open object. */
void mt_details_put_json(struct mt_json *json, const struct mt_details *details);

/* Returns the name of what woke a thread, or an empty text if that is unknown. */
struct mt_str mt_details_waker(const struct mt_trace *trace, const struct mt_event *wakeup);

/* Returns what the event itself says, apart from its kind, track and name. */
struct mt_details mt_details_of_event(const struct mt_trace *trace, const struct mt_event *event);

/* Returns the details of what a timeline draws for the event: the state or the hold that it ends,
 * or the send or the allocation that failed. */
struct mt_details mt_details_of_drawn(const struct mt_trace *trace, const struct mt_event *event,
                                      const struct mt_span *span);

#endif
