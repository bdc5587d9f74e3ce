#include "hitrace/ffrt_progress.h"

#define NO_STRETCH ((struct mt_ffrt_stretch){0})
#define UNKNOWN ((struct mt_ffrt_stretch){"waited for", 0})

static struct mt_ffrt_stretch enter(struct mt_ffrt_progress *progress, enum mt_ffrt_phase phase,
                                    mt_track_id thread, struct mt_ffrt_stretch ended)
{
    bool is_new = phase == MT_FFRT_SUBMITTED ||
                  (progress->is_new && (phase == MT_FFRT_WAITING || phase == MT_FFRT_WOKEN));
    *progress = (struct mt_ffrt_progress){.phase = phase, .thread = thread, .is_new = is_new};
    return ended;
}

static bool is_in(const struct mt_ffrt_progress *progress, enum mt_ffrt_phase phase,
                  mt_track_id thread)
{
    return progress->phase == phase && progress->thread == thread;
}

/* A libuv task writes its done mark just after the end of its run. */
static struct mt_ffrt_stretch occupied(const struct mt_ffrt_progress *progress, mt_track_id worker)
{
    return is_in(progress, MT_FFRT_RUNNING, worker) || is_in(progress, MT_FFRT_RETURNED, worker)
               ? (struct mt_ffrt_stretch){"occupied the worker", worker}
               : UNKNOWN;
}

static struct mt_ffrt_stretch release(struct mt_ffrt_progress *progress, bool is_wake,
                                      mt_track_id writer)
{
    /* A wake can overtake the mark of its block. Before FFRT 5.0, a ready mark is written after the
     * task is in the queue, so a run can overtake it. */
    if (progress->phase == MT_FFRT_RUNNING) {
        progress->woken_early |= is_wake;
        return NO_STRETCH;
    }
    if (progress->phase == MT_FFRT_QUEUED && !is_wake)
        return NO_STRETCH;
    struct mt_ffrt_stretch ended = UNKNOWN;
    if (is_in(progress, MT_FFRT_SUBMITTED, writer) && !is_wake)
        ended = (struct mt_ffrt_stretch){"was submitted by", writer};
    else if (progress->phase == MT_FFRT_SUBMITTED || progress->phase == MT_FFRT_WAITING ||
             is_in(progress, MT_FFRT_WOKEN, writer))
        ended = (struct mt_ffrt_stretch){
            progress->is_new ? "had not started, until it was released by" : "waited for", writer};
    return enter(progress, is_wake ? MT_FFRT_WOKEN : MT_FFRT_QUEUED, writer, ended);
}

/* Tasks of libuv, and the later items of a queue's batch, have no ready mark. */
static struct mt_ffrt_stretch start(struct mt_ffrt_progress *progress, mt_track_id worker)
{
    bool was_ready = progress->phase == MT_FFRT_SUBMITTED || progress->phase == MT_FFRT_WOKEN ||
                     progress->phase == MT_FFRT_QUEUED;
    return enter(progress, MT_FFRT_RUNNING, worker,
                 was_ready ? (struct mt_ffrt_stretch){"was queued for", worker} : UNKNOWN);
}

static struct mt_ffrt_stretch block(struct mt_ffrt_progress *progress,
                                    const struct mt_ffrt_mark *mark, mt_track_id writer)
{
    /* The submitter writes this for a task whose dependencies are not met. */
    if (mt_str_is(mark->label, "dep"))
        return is_in(progress, MT_FFRT_SUBMITTED, writer)
                   ? enter(progress, MT_FFRT_WAITING, 0,
                           (struct mt_ffrt_stretch){"was submitted by", writer})
                   : NO_STRETCH;
    /* Only B switches the coroutine out. After FFBK alone, the task goes on or blocks its worker.
     */
    if (!mt_str_is(mark->name, "B"))
        return is_in(progress, MT_FFRT_RUNNING, writer)
                   ? NO_STRETCH
                   : enter(progress, MT_FFRT_RUNNING, writer, UNKNOWN);
    progress->is_new = false;
    return enter(progress, progress->woken_early ? MT_FFRT_QUEUED : MT_FFRT_WAITING, 0,
                 occupied(progress, writer));
}

struct mt_ffrt_stretch mt_ffrt_progress_follow(struct mt_ffrt_progress *progress,
                                               const struct mt_ffrt_mark *mark, mt_track_id writer)
{
    switch (mark->event) {
    case MT_FFRT_SUBMIT:
        /* An item of a queue may be delayed, and be made ready by the same thread much later. */
        return enter(progress, MT_FFRT_SUBMITTED,
                     mt_str_starts(mark->label, MT_FFRT_QUEUE_PREFIX) ? 0 : writer, UNKNOWN);
    case MT_FFRT_READY:
    case MT_FFRT_WAKE:
        return release(progress, mark->event == MT_FFRT_WAKE, writer);
    case MT_FFRT_QUEUE_EXECUTE:
        return is_in(progress, MT_FFRT_RUNNING, writer) ? NO_STRETCH : start(progress, writer);
    case MT_FFRT_EXEC_BEGIN:
        return start(progress, writer);
    case MT_FFRT_BLOCK:
        return block(progress, mark, writer);
    case MT_FFRT_DONE:
    case MT_FFRT_QUEUE_FINISH:
        if (is_in(progress, MT_FFRT_SUBMITTED, 0)) /* an item that never left its queue */
            return enter(progress, MT_FFRT_UNSEEN, 0,
                         (struct mt_ffrt_stretch){"was cancelled by", writer});
        return enter(progress, MT_FFRT_UNSEEN, 0, occupied(progress, writer));
    default:
        return NO_STRETCH;
    }
}

struct mt_ffrt_stretch mt_ffrt_progress_end_run(struct mt_ffrt_progress *progress,
                                                mt_track_id worker)
{
    return is_in(progress, MT_FFRT_RUNNING, worker)
               ? enter(progress, MT_FFRT_RETURNED, worker, occupied(progress, worker))
               : NO_STRETCH;
}

struct mt_ffrt_stretch mt_ffrt_progress_last(const struct mt_ffrt_progress *progress)
{
    if (progress->phase == MT_FFRT_RUNNING)
        return occupied(progress, progress->thread);
    return progress->phase == MT_FFRT_UNSEEN || progress->phase == MT_FFRT_RETURNED
               ? NO_STRETCH
               : (struct mt_ffrt_stretch){progress->is_new
                                              ? "had not started, and was still waiting for"
                                              : "was still waiting for",
                                          0};
}
