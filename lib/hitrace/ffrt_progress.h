/* ffrt_progress.h: works out from an FFRT task's marks which thread it depended on between them.
 *
 * A mark ends a stretch of the task's life, and only that mark shows who the task was waiting for.
 * If it does not fit the marks before it, some are missing, and the thread is unknown. */
#ifndef MT_HITRACE_FFRT_PROGRESS_H
#define MT_HITRACE_FFRT_PROGRESS_H

#include "event/event.h"
#include "hitrace/ffrt_mark.h"

enum mt_ffrt_phase {
    MT_FFRT_UNSEEN,
    MT_FFRT_SUBMITTED, /* by `thread`, or to a queue if that is 0 */
    MT_FFRT_WAITING,   /* for its dependencies, or as a blocked coroutine */
    MT_FFRT_WOKEN,     /* by `thread`, which has yet to put it in the ready queue */
    MT_FFRT_QUEUED,
    MT_FFRT_RUNNING, /* on `thread` */
    MT_FFRT_RETURNED /* its run on `thread` has ended, and it did not block */
};

/* A zeroed one is of a task that has had no mark. */
struct mt_ffrt_progress {
    enum mt_ffrt_phase phase;
    mt_track_id thread;
    bool is_new;      /* it was submitted, and has not been ready yet */
    bool woken_early; /* while it was still on its way to block */
};

struct mt_ffrt_stretch {
    const char *how;    /* NULL if the mark ends no stretch */
    mt_track_id thread; /* 0 if it is unknown */
};

/* Follows a mark that `writer` wrote, and returns the stretch that it ends. */
struct mt_ffrt_stretch mt_ffrt_progress_follow(struct mt_ffrt_progress *progress,
                                               const struct mt_ffrt_mark *mark, mt_track_id writer);

/* Likewise for the end of a run on `worker`. */
struct mt_ffrt_stretch mt_ffrt_progress_end_run(struct mt_ffrt_progress *progress,
                                                mt_track_id worker);

/* Returns the stretch that is under way when the trace ends. */
struct mt_ffrt_stretch mt_ffrt_progress_last(const struct mt_ffrt_progress *progress);

#endif
