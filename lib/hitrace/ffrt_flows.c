#include "hitrace/ffrt_flows.h"

#include <assert.h>

#define UNLABELLED "FFRT task"

static uint64_t key_of(int64_t pid, const struct mt_ffrt_mark *mark)
{
    return mt_hash_mix(mt_hash_mix((uint64_t)pid) + (uint64_t)mark->gid);
}

static struct mt_ffrt_flow *task_at(const struct mt_ffrt_flows *flows, uint32_t number)
{
    return &flows->tasks.items[number - 1];
}

static int64_t now_ns(const struct mt_ffrt_flows *flows)
{
    return flows->timeline->record->ts_ns;
}

/* Tells whether any CPU has lost records since this time. */
static bool lost_since(const struct mt_ffrt_flows *flows, int64_t ts_ns)
{
    const struct mt_losses *losses = &flows->timeline->losses;
    return losses->has_loss && losses->until_ns > ts_ns;
}

static struct mt_error *intern(struct mt_ffrt_flows *flows, const char *text, mt_name_id *name)
{
    return mt_trace_intern(flows->lanes->source->trace, mt_str_of(text), name);
}

static struct mt_error *emit(struct mt_ffrt_flows *flows, struct mt_event event)
{
    event.flags = MT_EVENT_SYNTHETIC;
    return mt_timeline_add(flows->timeline, event);
}

struct mt_error *mt_ffrt_flows_preview(struct mt_ffrt_flows *flows, int64_t pid,
                                       const struct mt_ffrt_mark *mark)
{
    assert(mark->event != MT_FFRT_NONE);
    uint64_t key = key_of(pid, mark);
    uint32_t number = mt_map_get(&flows->index, key);
    if (!number) {
        MT_TRY(MT_VEC_PUSH(&flows->tasks, (struct mt_ffrt_flow){.key = key}));
        number = (uint32_t)flows->tasks.count;
        MT_TRY(mt_map_put(&flows->index, key, number));
    }
    mt_name_id *label = &task_at(flows, number)->label;
    if (mark->label.size &&
        (mark->event == MT_FFRT_EXEC_BEGIN || (mark->event == MT_FFRT_SUBMIT && !*label)))
        return mt_trace_intern(flows->lanes->source->trace, mark->label, label);
    return NULL;
}

static struct mt_error *add_dependency(struct mt_ffrt_flows *flows, struct mt_ffrt_flow *task,
                                       struct mt_ffrt_stretch stretch)
{
    mt_track_id lane = mt_lanes_find(flows->lanes, task->key);
    if (!stretch.how || !lane || task->since_ns == now_ns(flows))
        return NULL;
    bool is_known = !task->shares_gid && !lost_since(flows, task->since_ns);
    struct mt_event event = {
        .kind = MT_EVENT_DEPENDENCY, .track = lane, .from_track = is_known ? stretch.thread : 0};
    event.quality = event.from_track ? MT_VALID : MT_MISSING;
    task->since_ns = now_ns(flows);
    MT_TRY(intern(flows, stretch.how, &event.name));
    return emit(flows, event);
}

static struct mt_error *advance(struct mt_ffrt_flows *flows, struct mt_ffrt_flow *task,
                                const struct mt_ffrt_mark *mark, mt_track_id writer)
{
    if (lost_since(flows, task->seen_ns))
        task->progress = (struct mt_ffrt_progress){0};
    task->seen_ns = now_ns(flows);
    return add_dependency(flows, task, mt_ffrt_progress_follow(&task->progress, mark, writer));
}

/* An item of a queue runs within the runs of another task, its host. When the item blocks, the
 * marks carry the host's gid until it runs again. */
static struct mt_error *follow_guest(struct mt_ffrt_flows *flows, uint32_t number,
                                     const struct mt_ffrt_mark *mark, mt_track_id thread)
{
    struct mt_ffrt_flow *task = task_at(flows, number);
    struct mt_ffrt_worker *worker = &flows->workers.items[thread];
    switch (mark->event) {
    case MT_FFRT_QUEUE_EXECUTE:
        worker->item = number;
        return NULL;
    case MT_FFRT_DONE:
    case MT_FFRT_QUEUE_FINISH:
        if (worker->item == number)
            worker->item = 0;
        return NULL;
    case MT_FFRT_BLOCK:
        if (!mt_str_is(mark->name, "B"))
            return NULL;
        if (worker->item && worker->item != number &&
            !lost_since(flows, task_at(flows, worker->item)->seen_ns))
            task->guest = worker->item;
        worker->item = 0;
        break;
    case MT_FFRT_EXEC_BEGIN:
        worker->item = task->guest;
        task->guest = 0;
        return worker->item ? advance(flows, task_at(flows, worker->item), mark, thread) : NULL;
    case MT_FFRT_READY:
    case MT_FFRT_WAKE:
        break;
    default:
        return NULL;
    }
    return task->guest ? advance(flows, task_at(flows, task->guest), mark, thread) : NULL;
}

/* All tasks of a process share lanes, whatever their labels. */
static struct mt_error *add_on_lane(struct mt_ffrt_flows *flows, int64_t process,
                                    const struct mt_ffrt_flow *task, struct mt_event event)
{
    MT_TRY(intern(flows, UNLABELLED, &event.name));
    MT_TRY(intern(flows, "ffrt", &event.category));
    MT_TRY(mt_lanes_place(flows->lanes, task->key, process, &event));
    event.name = task->label ? task->label : event.name;
    return emit(flows, event);
}

static struct mt_error *follow_span(struct mt_ffrt_flows *flows, int64_t process,
                                    struct mt_ffrt_flow *task, const struct mt_ffrt_mark *mark,
                                    struct mt_event event)
{
    bool submit = mark->event == MT_FFRT_SUBMIT;
    bool done = mark->event == MT_FFRT_DONE || mark->event == MT_FFRT_QUEUE_FINISH;
    if ((submit || done) && mt_lanes_find(flows->lanes, task->key)) {
        event.kind = MT_EVENT_END;
        event.quality = submit ? MT_ESTIMATED : MT_VALID;
        MT_TRY(add_on_lane(flows, process, task, event));
    }
    if (submit || done)
        task->submit = (struct mt_ffrt_origin){submit ? event.track : 0, now_ns(flows)};
    /* When a queue's item is done, the rest of its batch goes on under its gid. */
    struct mt_str label = mt_trace_name(flows->lanes->source->trace, task->label);
    task->is_over = !submit && (task->is_over || mark->event == MT_FFRT_QUEUE_FINISH ||
                                (done && mt_str_starts(label, MT_FFRT_QUEUE_PREFIX)));
    if (done || mark->event == MT_FFRT_SWITCH || task->is_over ||
        mt_lanes_find(flows->lanes, task->key))
        return NULL;
    event.kind = MT_EVENT_BEGIN;
    event.quality = submit ? MT_VALID : MT_ESTIMATED;
    task->since_ns = now_ns(flows);
    return add_on_lane(flows, process, task, event);
}

static struct mt_error *add_arrow(struct mt_ffrt_flows *flows, const char *name,
                                  struct mt_ffrt_origin origin, mt_track_id worker)
{
    if (!origin.thread)
        return NULL;
    struct mt_event event = {.kind = MT_EVENT_FLOW,
                             .track = worker,
                             .from_track = origin.thread,
                             .from_ns = origin.ts_ns};
    MT_TRY(intern(flows, name, &event.name));
    return emit(flows, event);
}

static struct mt_error *begin_run(struct mt_ffrt_flows *flows, uint32_t number, mt_track_id thread)
{
    struct mt_ffrt_flow *task = task_at(flows, number);
    MT_TRY(add_arrow(flows, "FFRT submit", task->submit, thread));
    if (!lost_since(flows, task->wake.ts_ns))
        MT_TRY(add_arrow(flows, "FFRT wake", task->wake, thread));
    task->wake.thread = 0;

    struct mt_ffrt_worker *worker = &flows->workers.items[thread];
    worker->task = number;
    worker->run_ns = now_ns(flows);
    worker->open.count = 0;
    for (size_t i = 0; i < task->suspended.count; i++) {
        MT_TRY(MT_VEC_PUSH(&worker->open, task->suspended.items[i]));
        MT_TRY(emit(flows, (struct mt_event){.kind = MT_EVENT_BEGIN,
                                             .quality = MT_ESTIMATED,
                                             .track = thread,
                                             .name = task->suspended.items[i]}));
    }
    MT_VEC_FREE(&task->suspended);
    return NULL;
}

/* The next end mark of the worker is that of the run, whatever the coroutine has open. */
static struct mt_error *suspend_spans(struct mt_ffrt_flows *flows, uint32_t number,
                                      mt_track_id thread)
{
    struct mt_ffrt_worker *worker = &flows->workers.items[thread];
    if (worker->task != number || lost_since(flows, worker->run_ns))
        return NULL;
    for (size_t i = 0; i < worker->open.count; i++) {
        MT_TRY(MT_VEC_PUSH(&task_at(flows, number)->suspended, worker->open.items[i]));
        MT_TRY(emit(flows, (struct mt_event){
                               .kind = MT_EVENT_END, .quality = MT_ESTIMATED, .track = thread}));
    }
    worker->open.count = 0;
    return NULL;
}

struct mt_error *mt_ffrt_flows_follow(struct mt_ffrt_flows *flows, int64_t pid, int64_t process,
                                      const struct mt_ffrt_mark *mark, const struct mt_event *own)
{
    assert(mark->event != MT_FFRT_NONE);
    uint32_t number = mt_map_get(&flows->index, key_of(pid, mark));
    if (!number)
        return NULL;
    MT_TRY(MT_VEC_COVER(&flows->workers, own->track));
    struct mt_ffrt_flow *task = task_at(flows, number);
    if (lost_since(flows, task->seen_ns)) {
        task->guest = 0;
        task->suspended.count = 0;
    }
    enum mt_ffrt_phase before = task->progress.phase;
    MT_TRY(advance(flows, task, mark, own->track));
    MT_TRY(follow_guest(flows, number, mark, own->track));
    MT_TRY(follow_span(flows, process, task, mark, *own));
    switch (mark->event) {
    case MT_FFRT_SUBMIT:
        task->shares_gid =
            before == MT_FFRT_SUBMITTED || before == MT_FFRT_QUEUED || before == MT_FFRT_RUNNING;
        task->wake.thread = 0;
        break;
    case MT_FFRT_DONE:
        task->shares_gid = false;
        break;
    case MT_FFRT_WAKE:
        task->wake = (struct mt_ffrt_origin){own->track, now_ns(flows)};
        break;
    case MT_FFRT_EXEC_BEGIN:
        return begin_run(flows, number, own->track);
    case MT_FFRT_BLOCK:
        if (mt_str_is(mark->name, "B"))
            return suspend_spans(flows, number, own->track);
        break;
    default:
        break;
    }
    return mt_ffrt_flows_note(flows, own);
}

struct mt_error *mt_ffrt_flows_note(struct mt_ffrt_flows *flows, const struct mt_event *event)
{
    if (event->track >= flows->workers.count || !flows->workers.items[event->track].task)
        return NULL;
    struct mt_ffrt_worker *worker = &flows->workers.items[event->track];
    if (event->kind == MT_EVENT_BEGIN)
        return MT_VEC_PUSH(&worker->open, event->name);
    if (event->kind != MT_EVENT_END)
        return NULL;
    if (worker->open.count) {
        worker->open.count--;
        return NULL;
    }
    struct mt_ffrt_flow *task = task_at(flows, worker->task);
    worker->task = 0;
    return add_dependency(flows, task, mt_ffrt_progress_end_run(&task->progress, event->track));
}

struct mt_error *mt_ffrt_flows_finish(struct mt_ffrt_flows *flows)
{
    for (size_t i = 0; i < flows->tasks.count; i++) {
        struct mt_ffrt_flow *task = &flows->tasks.items[i];
        if (!lost_since(flows, task->seen_ns))
            MT_TRY(add_dependency(flows, task, mt_ffrt_progress_last(&task->progress)));
    }
    return NULL;
}

void mt_ffrt_flows_deinit(struct mt_ffrt_flows *flows)
{
    for (size_t i = 0; i < flows->tasks.count; i++)
        MT_VEC_FREE(&flows->tasks.items[i].suspended);
    for (size_t i = 0; i < flows->workers.count; i++)
        MT_VEC_FREE(&flows->workers.items[i].open);
    mt_map_deinit(&flows->index);
    MT_VEC_FREE(&flows->tasks);
    MT_VEC_FREE(&flows->workers);
}
