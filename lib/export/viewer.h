/* viewer.h: helpers for the two writers of Perfetto timelines, Chrome JSON and protobuf. */
#ifndef MT_EXPORT_VIEWER_H
#define MT_EXPORT_VIEWER_H

#include "export/writer.h"

/* The ids that have been assigned. Viewers need process and thread ids that are distinct and
 * nonzero, and that fit in 32 bits. A zeroed table is empty. */
struct mt_viewer_ids {
    struct mt_map pid_of; /* maps the input's pid to the exported one */
    struct mt_map taken;  /* (pid, tid) of each thread, and (pid, 0) of each process */
    uint32_t synthetic_ids;
    struct mt_buf name;
};

/* Assigns an id to a thread of the process `pid`, or to a process if `pid` is 0. Sets *id to
 * `wanted` if that is valid and unused, and otherwise to a synthetic id. */
struct mt_error *mt_viewer_claim_id(struct mt_viewer_ids *ids, uint32_t pid, int64_t wanted,
                                    uint32_t *id);

/* Sets *pid to the exported id of the track's process. All tracks of a process get the same id,
 * and the interrupts of a kernel trace share a process of their own. */
struct mt_error *mt_viewer_pid(struct mt_viewer_ids *ids, const struct mt_trace *trace,
                               const struct mt_track *track, uint32_t *pid);

/* Returns the name of the track's process, or an empty string if this track cannot tell.
 * `input_pid` is the pid that the track had when mt_viewer_pid() was called for it. With several
 * machines, the name starts with that of its input, and is valid until the next call. */
struct mt_str mt_viewer_process_name(struct mt_viewer_ids *ids, const struct mt_export_job *job,
                                     const struct mt_track *track, int64_t input_pid);

void mt_viewer_ids_deinit(struct mt_viewer_ids *ids);

static inline bool mt_viewer_is_thread(const struct mt_track *track)
{
    return track->kind == MT_TRACK_THREAD || track->kind == MT_TRACK_INTERRUPT;
}

/* Returns whether a timeline has anything to draw for this event. */
static inline bool mt_viewer_shows(const struct mt_event *event, const struct mt_span *span)
{
    switch (event->kind) {
    case MT_EVENT_INSTANT:
    case MT_EVENT_COUNTER:
    case MT_EVENT_FLOW:
        return true;
    case MT_EVENT_GAP:
        return event->dur_ns > 0;
    case MT_EVENT_STATE: /* the CPU's track shows running, and the rest is sleeping */
        return span && (span->state == MT_RUNNABLE || span->state == MT_BLOCKED);
    case MT_EVENT_BEGIN:
    case MT_EVENT_END:
    case MT_EVENT_SAMPLE:
    case MT_EVENT_SWITCH:
        return span;
    default:
        return false;
    }
}

/* Returns whether the event has its own argument named "quality". If so, mtrace writes the event's
 * quality as "mtrace.quality". */
bool mt_viewer_quality_is_taken(const struct mt_trace *trace, const struct mt_event *event);

#endif
