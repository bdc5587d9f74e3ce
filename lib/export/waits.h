/* waits.h: decides what the two Perfetto timelines draw for a source that has waits: each task's
 * states, who woke it, who held each mutex, what failed, and the report's findings. */
#ifndef MT_EXPORT_WAITS_H
#define MT_EXPORT_WAITS_H

#include "export/writer.h"
#include "print/details.h"

#define MT_OBJECTS_NAME "Objects"
#define MT_FINDINGS_NAME "Findings"
#define MT_WAKEUP_NAME "wakeup"
#define MT_WAKEUP_CATEGORY "mtrace.wakeup"

enum mt_drawn_row {
    MT_ON_TRACK,
    MT_BESIDE_TRACK, /* on the row of the task's states */
    MT_AMONG_FINDINGS,
};

/* A slice or a mark. Its texts are valid until the next call. */
struct mt_drawn_item {
    enum mt_drawn_row row;
    mt_track_id track;
    const char *category;
    struct mt_str name;
    bool lasts;
    enum mt_quality quality;
    int64_t from_ns;
    int64_t to_ns;
    struct mt_details details;
    uint64_t arrow; /* the id of an arrow that starts at this mark or ends at this slice, or 0 */
};

/* How a thread's current state began. */
struct mt_wakeup {
    mt_track_id waker;
    uint64_t arrow;
};

/* The caller sets `trace` and `arrows`, and zeroes the rest. */
struct mt_wait_drawing {
    const struct mt_trace *trace;
    uint64_t *arrows; /* the last id that the writer gave to an arrow of any kind */
    struct mt_drawn_item items[2];
    size_t count;
    MT_VEC(struct mt_wakeup) wakeups; /* by track */
    struct mt_buf name;
};

/* Tells whether this module draws the event. A kernel's threads are too many for all their states
 * to be drawn. */
static inline bool mt_is_wait_event(const struct mt_trace *trace, const struct mt_event *event)
{
    if (event->kind == MT_EVENT_STATE || event->kind == MT_EVENT_PRIORITY)
        return mt_trace_track_source(trace, event->track)->has_waits;
    return event->kind >= MT_EVENT_TAKE && event->kind <= MT_EVENT_FREE;
}

/* Replaces the items with those of such an event. */
struct mt_error *mt_waits_draw(struct mt_wait_drawing *drawing, const struct mt_event *event,
                               const struct mt_span *span);

/* Returns the number of findings that the timeline marks. */
size_t mt_waits_finding_count(const struct mt_export_job *job);
struct mt_drawn_item mt_waits_draw_finding(const struct mt_export_job *job, size_t index);

void mt_wait_drawing_deinit(struct mt_wait_drawing *drawing);

#endif
