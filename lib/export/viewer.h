/* viewer.h: what the two formats for Perfetto's timeline, JSON and protobuf, have in common. */
#ifndef MT_EXPORT_VIEWER_H
#define MT_EXPORT_VIEWER_H

#include "export/writer.h"

/* Viewers want process and thread ids that are distinct, nonzero and of 32 bits.
 * A zeroed table is empty. */
struct mt_viewer_ids {
    struct mt_map pid_of; /* the input's pid to ours */
    struct mt_map taken;  /* (pid, tid) of each thread, and (pid, 0) of each process */
    uint32_t made_up;
};

/* Gives a thread of `pid`, or with pid 0 a process, the id that it wants if that is usable and
 * free, and otherwise one that is. */
struct mt_error *mt_viewer_claim_id(struct mt_viewer_ids *ids, uint32_t pid, int64_t wanted,
                                    uint32_t *id);

/* The same for all tracks of one process. */
struct mt_error *mt_viewer_pid(struct mt_viewer_ids *ids, const struct mt_track *track,
                               uint32_t *pid);

/* `input_pid` is what the track had when it got its pid. Empty if the track does not know. */
struct mt_str mt_viewer_process_name(const struct mt_viewer_ids *ids,
                                     const struct mt_export_job *job, const struct mt_track *track,
                                     int64_t input_pid);

void mt_viewer_ids_deinit(struct mt_viewer_ids *ids);

/* Whether a timeline has anything to draw for this event. */
static inline bool mt_viewer_shows(const struct mt_event *event, const struct mt_span *span)
{
    switch (event->kind) {
    case MT_EVENT_INSTANT:
    case MT_EVENT_COUNTER:
    case MT_EVENT_FLOW:
        return true;
    case MT_EVENT_GAP:
        return event->dur_ns > 0;
    case MT_EVENT_STATE: /* running is on the CPU's track, and sleeping is what remains */
        return span && (span->state == MT_RUNNABLE || span->state == MT_BLOCKED);
    default:
        return span;
    }
}

/* Whether the event has an argument "quality", so that ours must be "mtrace.quality". */
bool mt_viewer_quality_is_taken(const struct mt_trace *trace, const struct mt_event *event);

#endif
