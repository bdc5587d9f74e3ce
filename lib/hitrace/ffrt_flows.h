/* ffrt_flows.h: puts FFRT's tasks on the timeline. Each task gets an asynchronous span, with events
 * that say which thread it depended on. Flow arrows lead from its submission to each of its runs,
 * and from each wake to the run that follows. The spans that a coroutine has open when it blocks
 * end there, and begin again on the worker that resumes it. */
#ifndef MT_HITRACE_FFRT_FLOWS_H
#define MT_HITRACE_FFRT_FLOWS_H

#include "event/lanes.h"
#include "hitrace/ffrt_progress.h"
#include "hitrace/timeline_context.h"

/* Where an arrow starts. The thread is 0 if that is not in the capture. */
struct mt_ffrt_origin {
    mt_track_id thread;
    int64_t ts_ns;
};

typedef MT_VEC(mt_name_id) mt_ffrt_spans; /* outermost first */

/* Tasks are numbered from 1. */
struct mt_ffrt_flow {
    uint64_t key;
    mt_name_id label;
    struct mt_ffrt_origin submit;
    struct mt_ffrt_origin wake; /* since its last run */
    struct mt_ffrt_progress progress;
    int64_t since_ns; /* the start of its span, or its last dependency */
    int64_t seen_ns;  /* its last mark */
    bool is_over;     /* it is an item of a queue, and is done */
    bool shares_gid;  /* with a task that had not finished, so the marks may be of either */
    uint32_t guest;   /* the item of a queue that is blocked under this task's gid */
    mt_ffrt_spans suspended;
};

struct mt_ffrt_worker {
    uint32_t task; /* whose run is open, or 0 */
    uint32_t item; /* of a queue, which that run is executing */
    int64_t run_ns;
    mt_ffrt_spans open; /* inside that run */
};

/* The caller sets the first two members and zeroes the rest. */
struct mt_ffrt_flows {
    struct mt_timeline *timeline;
    struct mt_lanes *lanes;
    struct mt_map index;
    MT_VEC(struct mt_ffrt_flow) tasks;
    MT_VEC(struct mt_ffrt_worker) workers; /* by track */
};

/* Learns a task's label. The label may appear only when the task runs, but its span begins earlier,
 * so pass every FFRT event here before the first call to mt_ffrt_flows_follow(). */
struct mt_error *mt_ffrt_flows_preview(struct mt_ffrt_flows *flows, int64_t pid,
                                       const struct mt_ffrt_mark *mark);

/* Adds the events that an FFRT event implies. `own` is the event that the mark has given on its own
 * thread, with the gid as its argument. `pid` is the mark's, and `process` is the kernel's number
 * for the same process. */
struct mt_error *mt_ffrt_flows_follow(struct mt_ffrt_flows *flows, int64_t pid, int64_t process,
                                      const struct mt_ffrt_mark *mark, const struct mt_event *own);

/* Follows the event of any other mark on a thread. */
struct mt_error *mt_ffrt_flows_note(struct mt_ffrt_flows *flows, const struct mt_event *event);

/* Adds the last dependency of each task that has not ended. The timeline's record must have the
 * time of the last one. A second call adds nothing. */
struct mt_error *mt_ffrt_flows_finish(struct mt_ffrt_flows *flows);

void mt_ffrt_flows_deinit(struct mt_ffrt_flows *flows);

#endif
