#include "analysis/ffrt.h"

#include <assert.h>

#include "analysis/ffrt_queues.h"
#include "hitrace/sorted.h"

static struct mt_error *add_record(struct mt_ffrt *ffrt, struct mt_ffrt_task *task,
                                   const struct mt_record *record)
{
    if (task->losses_before != ffrt->losses)
        task->quality = MT_DEGRADED;
    if (!ffrt->companion_filter || !task->is_selected)
        return NULL;
    struct mt_ffrt_item item = {.kind = MT_FFRT_RECORD, .begin_ns = record->ts_ns};
    MT_TRY(mt_record_store_add(&ffrt->store, record, &item.record));
    return mt_ffrt_add_item(ffrt, task, item);
}

static struct mt_error *abandon_slice(struct mt_ffrt *ffrt, struct mt_ffrt_task *task)
{
    uint32_t slice = task->open_slice;
    if (!slice)
        return NULL;
    task->open_slice = 0;
    ffrt->items.items[slice].abandoned = true;
    return mt_ffrt_add_anomaly(ffrt, task, MT_MISSING_EXEC_END, ffrt->items.items[slice].begin_ns);
}

/* A task can block, finish and even be woken before the end of its slice is written, so the change
 * waits for that end. */
static struct mt_error *change_state(struct mt_ffrt *ffrt, struct mt_ffrt_task *task,
                                     enum mt_ffrt_state state, int64_t ts_ns)
{
    task->after_slice = state;
    return task->open_slice ? NULL : mt_ffrt_enter_state(ffrt, task, state, ts_ns);
}

static struct mt_error *begin_slice(struct mt_ffrt *ffrt, struct mt_ffrt_task *task,
                                    uint32_t thread, int64_t ts_ns)
{
    if (task->after_slice == MT_FFRT_TASK_DONE)
        MT_TRY(mt_ffrt_add_anomaly(ffrt, task, MT_RUN_AFTER_DONE, ts_ns));
    /* A task that has blocked can start on another worker before the previous worker has written
     * the end of its slice. */
    if (task->after_slice == MT_FFRT_TASK_RUNNING)
        MT_TRY(abandon_slice(ffrt, task));
    MT_TRY(mt_ffrt_enter_state(ffrt, task, MT_FFRT_TASK_RUNNING, ts_ns));
    MT_TRY(mt_ffrt_add_item(
        ffrt, task,
        (struct mt_ffrt_item){
            .kind = MT_FFRT_SLICE, .begin_ns = ts_ns, .end_ns = MT_UNKNOWN_NS, .thread = thread}));
    task->open_slice = task->last_item;
    task->after_slice = MT_FFRT_TASK_RUNNING;
    task->has_run = true;
    return NULL;
}

/* Tells whether a done mark without a run ends an item of a queue. In FFRT 4.1, that mark stands in
 * for queue_finish, and a cancelled item writes it too. */
static bool is_queue_item(const struct mt_ffrt *ffrt, const struct mt_ffrt_task *task)
{
    return task->host || task->state == MT_FFRT_TASK_RUNNING ||
           (task->state == MT_FFRT_TASK_WAITING && !task->was_ready &&
            mt_str_starts(mt_intern_text(&ffrt->names, task->label), MT_FFRT_QUEUE_PREFIX));
}

static struct mt_error *stop_task(struct mt_ffrt *ffrt, uint32_t number, uint32_t thread,
                                  const struct mt_ffrt_mark *mark, int64_t ts_ns)
{
    struct mt_ffrt_task *task = &ffrt->tasks.items[number];
    bool done = mark->event == MT_FFRT_DONE;
    /* A libuv task writes its done mark just after the end of its slice. */
    bool is_explained =
        done && (task->has_run ? task->state == MT_FFRT_TASK_UNKNOWN : is_queue_item(ffrt, task));
    if (!task->open_slice && !is_explained)
        ffrt->threads.items[thread].unseen_task = number;
    if (!task->has_run && !is_explained)
        MT_TRY(mt_ffrt_add_missing_begin(ffrt, task, ts_ns));
    /* The second mark of a block can follow the wake that ends it. */
    if (!done && task->open_slice && task->after_slice == MT_FFRT_TASK_WAITING &&
        mt_str_is(mark->name, "B"))
        return NULL;
    if (!done && task->state == MT_FFRT_TASK_BLOCKED)
        return NULL;
    return change_state(ffrt, task, done ? MT_FFRT_TASK_DONE : MT_FFRT_TASK_BLOCKED, ts_ns);
}

static struct mt_error *apply_mark(struct mt_ffrt *ffrt, uint32_t number, uint32_t thread,
                                   const struct mt_ffrt_mark *mark, int64_t ts_ns)
{
    struct mt_ffrt_task *task = &ffrt->tasks.items[number];
    /* The submitter writes this block for a task whose dependencies are not met. It has not run
     * yet, and goes on waiting. */
    if (mark->event == MT_FFRT_BLOCK && mt_str_is(mark->label, "dep"))
        return task->has_run ? NULL : change_state(ffrt, task, MT_FFRT_TASK_WAITING, ts_ns);
    task->was_ready |= mark->event == MT_FFRT_READY;
    bool names_task =
        mark->event == MT_FFRT_EXEC_BEGIN || (mark->event == MT_FFRT_SUBMIT && !task->label);
    if (mark->label.size && (names_task || mark->event == MT_FFRT_BLOCK))
        MT_TRY(mt_intern_add(&ffrt->names, mark->label, names_task ? &task->label : &task->reason));
    switch (mark->event) {
    case MT_FFRT_SUBMIT:
        if (task->after_slice == MT_FFRT_TASK_DONE ||
            (task->has_run && task->after_slice != MT_FFRT_TASK_WAITING))
            MT_TRY(mt_ffrt_add_anomaly(ffrt, task, MT_GID_REUSED, ts_ns));
        return change_state(ffrt, task, MT_FFRT_TASK_WAITING, ts_ns);
    case MT_FFRT_READY:
    case MT_FFRT_WAKE:
        return task->after_slice == MT_FFRT_TASK_DONE
                   ? NULL
                   : change_state(ffrt, task, MT_FFRT_TASK_WAITING, ts_ns);
    case MT_FFRT_EXEC_BEGIN:
        return begin_slice(ffrt, task, thread, ts_ns);
    case MT_FFRT_BLOCK:
    case MT_FFRT_DONE:
        return stop_task(ffrt, number, thread, mark, ts_ns);
    case MT_FFRT_QUEUE_EXECUTE:
    case MT_FFRT_QUEUE_FINISH:
        /* A queue item that is run inline by its queue, or is cancelled, has no other marks. */
        if (task->has_run || (!task->host && task->state != MT_FFRT_TASK_WAITING &&
                              task->state != MT_FFRT_TASK_RUNNING))
            return NULL;
        return change_state(
            ffrt, task,
            mark->event == MT_FFRT_QUEUE_FINISH ? MT_FFRT_TASK_DONE : MT_FFRT_TASK_RUNNING, ts_ns);
    default:
        return NULL;
    }
}

/* Finds or adds the task. Sets *number to 0 if its process is not selected. Tasks with other gids
 * are followed too, because a selected task may run in their slices. */
static struct mt_error *find_task(struct mt_ffrt *ffrt, int64_t tgid, int64_t gid, uint32_t *number)
{
    *number = 0;
    if (ffrt->tgids.count && !mt_ids_have(ffrt->tgids, tgid))
        return NULL;
    uint64_t key = mt_hash_mix((uint64_t)tgid) + (uint64_t)gid;
    while ((*number = mt_map_get(&ffrt->task_index, key))) {
        if (ffrt->tasks.items[*number].tgid == tgid && ffrt->tasks.items[*number].gid == gid)
            return NULL;
        key = mt_hash_mix(key + 1);
    }
    *number = (uint32_t)ffrt->tasks.count;
    bool is_selected = !ffrt->gids.count || mt_ids_have(ffrt->gids, gid);
    ffrt->selected += is_selected;
    MT_TRY(MT_VEC_PUSH(&ffrt->tasks, (struct mt_ffrt_task){.tgid = tgid,
                                                           .gid = gid,
                                                           .is_selected = is_selected,
                                                           .queue_ns = MT_UNKNOWN_NS,
                                                           .wait_ns = MT_UNKNOWN_NS,
                                                           .run_ns = MT_UNKNOWN_NS,
                                                           .blocked_ns = MT_UNKNOWN_NS,
                                                           .losses_before = ffrt->losses}));
    return mt_map_put(&ffrt->task_index, key, *number);
}

static struct mt_error *find_thread(struct mt_ffrt *ffrt, int64_t pid, uint32_t *index)
{
    *index = mt_map_get(&ffrt->thread_index, (uint64_t)pid);
    if (*index)
        return NULL;
    *index = (uint32_t)ffrt->threads.count;
    MT_TRY(MT_VEC_PUSH(&ffrt->threads,
                       (struct mt_ffrt_thread){.pid = pid, .last_end_ns = MT_UNKNOWN_NS}));
    return mt_map_put(&ffrt->thread_index, (uint64_t)pid, *index);
}

static struct mt_error *end_slice(struct mt_ffrt *ffrt, struct mt_ffrt_frame frame,
                                  const struct mt_record *record)
{
    struct mt_ffrt_task *task = &ffrt->tasks.items[frame.task];
    struct mt_ffrt_item *slice = &ffrt->items.items[frame.slice];
    if (slice->abandoned)
        return NULL;
    slice->end_ns = record->ts_ns;
    MT_TRY(add_record(ffrt, task, record));
    if (task->open_slice != frame.slice)
        return NULL;
    task->open_slice = 0;
    if (task->after_slice == MT_FFRT_TASK_RUNNING)
        task->after_slice = MT_FFRT_TASK_UNKNOWN;
    return mt_ffrt_enter_state(ffrt, task, task->after_slice, record->ts_ns);
}

/* Handles an end mark, and sets *is_lifecycle if it closes one of FFRT's own marks. */
static struct mt_error *read_end(struct mt_ffrt *ffrt, struct mt_ffrt_thread *thread,
                                 const struct mt_record *record, bool *is_lifecycle)
{
    if (!thread->open.count) {
        uint32_t unseen = thread->unseen_task;
        thread->unseen_task = 0;
        *is_lifecycle = unseen;
        if (!unseen)
            return NULL;
        MT_TRY(add_record(ffrt, &ffrt->tasks.items[unseen], record));
        return mt_ffrt_add_missing_begin(ffrt, &ffrt->tasks.items[unseen], record->ts_ns);
    }
    struct mt_ffrt_frame frame = thread->open.items[--thread->open.count];
    *is_lifecycle = frame.is_lifecycle;
    if (!frame.began_slice)
        return NULL;
    thread->runs--;
    thread->last_end_ns = record->ts_ns;
    return end_slice(ffrt, frame, record);
}

/* The begin marks that a coroutine has open when it blocks are closed on the worker that resumes
 * it. The next end mark of this worker is that of the slice. */
static void suspend_marks(struct mt_ffrt_task *task, struct mt_ffrt_thread *thread, uint32_t number)
{
    while (thread->open.count && MT_VEC_LAST(&thread->open)->task == number &&
           !MT_VEC_LAST(&thread->open)->began_slice) {
        thread->open.count--;
        task->suspended++;
    }
}

static struct mt_error *resume_marks(struct mt_ffrt_task *task, struct mt_ffrt_thread *thread)
{
    struct mt_ffrt_frame frame = *MT_VEC_LAST(&thread->open);
    frame.is_lifecycle = frame.began_slice = false;
    for (; task->suspended; task->suspended--)
        MT_TRY(MT_VEC_PUSH(&thread->open, frame));
    return NULL;
}

static struct mt_error *read_mark(struct mt_ffrt *ffrt, uint32_t index,
                                  const struct mt_record *record, bool *is_lifecycle)
{
    struct mt_mark mark;
    struct mt_ffrt_mark own;
    mt_mark_parse(record->content, &mark);
    mt_ffrt_mark_parse(&mark, &own);
    struct mt_ffrt_thread *thread = &ffrt->threads.items[index];
    if (mark.type == 'E')
        return read_end(ffrt, thread, record, is_lifecycle);

    *is_lifecycle = own.event;
    uint32_t number = 0;
    if (own.event)
        MT_TRY(find_task(ffrt, record->tgid != MT_UNKNOWN_ID ? record->tgid : mark.pid, own.gid,
                         &number));
    struct mt_ffrt_frame frame = {.is_lifecycle = own.event};
    if (thread->open.count) {
        frame.task = MT_VEC_LAST(&thread->open)->task;
        frame.slice = MT_VEC_LAST(&thread->open)->slice;
    }
    if (number) {
        MT_TRY(add_record(ffrt, &ffrt->tasks.items[number], record));
        if (frame.slice && ffrt->tasks.items[frame.task].open_slice == frame.slice)
            MT_TRY(mt_ffrt_queue_mark(ffrt, number, frame, own.event, record->ts_ns));
        MT_TRY(apply_mark(ffrt, number, index, &own, record->ts_ns));
    }
    if (number && own.event == MT_FFRT_EXEC_BEGIN) {
        frame = (struct mt_ffrt_frame){true, true, number, ffrt->tasks.items[number].open_slice};
        thread->runs++;
        thread->unseen_task = 0;
        if (thread->companions.count && MT_VEC_LAST(&thread->companions)->ts_ns == record->ts_ns)
            thread->settled = thread->companions.count;
    }
    if (mark.type == 'B')
        MT_TRY(MT_VEC_PUSH(&thread->open, frame));
    if (!number)
        return NULL;
    struct mt_ffrt_task *task = &ffrt->tasks.items[number];
    if (task->losses_before != ffrt->losses) /* an open mark may only have lost its end */
        task->suspended = 0;
    else if (own.event == MT_FFRT_BLOCK && mark.type == 'F')
        suspend_marks(task, thread, number);
    return own.event == MT_FFRT_EXEC_BEGIN ? resume_marks(task, thread) : NULL;
}

/* A record outside a slice is kept until time advances, because a slice may begin at the same
 * timestamp. */
static struct mt_error *keep_companion(struct mt_ffrt *ffrt, struct mt_ffrt_thread *thread,
                                       struct mt_record_reader *records,
                                       const struct mt_record *record)
{
    bool kept = false;
    if (ffrt->companion_filter && mt_str_starts(record->task, "OS_FFRT"))
        MT_TRY(mt_filter_test(ffrt->companion_filter, records, record, &kept));
    if (!kept)
        return NULL;
    if (thread->companions.count > thread->settled &&
        MT_VEC_LAST(&thread->companions)->ts_ns != record->ts_ns)
        thread->companions.count = thread->settled;
    struct mt_ffrt_companion companion = {.ts_ns = record->ts_ns};
    MT_TRY(mt_record_store_add(&ffrt->store, record, &companion.record));
    MT_TRY(MT_VEC_PUSH(&thread->companions, companion));
    if (thread->runs || record->ts_ns == thread->last_end_ns)
        thread->settled = thread->companions.count;
    return NULL;
}

static struct mt_error *read_records(struct mt_ffrt *ffrt, struct mt_record_reader *records,
                                     struct mt_sorted_records *sorted)
{
    MT_TRY(mt_sorted_read(sorted, records));
    for (;;) {
        const struct mt_record *record;
        MT_TRY(mt_sorted_next(sorted, &record));
        if (!record)
            return NULL;
        ffrt->losses += record->is_loss;
        if (record->is_loss)
            continue;
        ffrt->end_ns = record->ts_ns;
        uint32_t thread;
        MT_TRY(find_thread(ffrt, record->pid, &thread));
        bool is_lifecycle = false;
        if (mt_str_is(record->name, MT_MARK_EVENT))
            MT_TRY(read_mark(ffrt, thread, record, &is_lifecycle));
        if (!is_lifecycle)
            MT_TRY(keep_companion(ffrt, &ffrt->threads.items[thread], records, record));
    }
}

/* A wait that continues past the end of the capture counts up to that end. */
static struct mt_error *finish_task(struct mt_ffrt *ffrt, struct mt_ffrt_task *task)
{
    for (uint32_t at = task->first_item; at; at = ffrt->items.items[at].next) {
        struct mt_ffrt_item item = ffrt->items.items[at];
        if (item.kind == MT_FFRT_SLICE && item.end_ns == MT_UNKNOWN_NS && !item.abandoned)
            MT_TRY(mt_ffrt_add_anomaly(ffrt, task, MT_MISSING_EXEC_END, item.begin_ns));
    }
    if (task->state == MT_FFRT_TASK_WAITING || task->state == MT_FFRT_TASK_BLOCKED)
        task->quality =
            MT_MAX(task->quality, task->losses_before != ffrt->losses ? MT_DEGRADED : MT_ESTIMATED);
    return mt_ffrt_enter_state(ffrt, task, task->state, ffrt->end_ns);
}

/* A host ran only for its own parts of its slices. */
static void sum_times(const struct mt_ffrt *ffrt, struct mt_ffrt_task *task)
{
    for (uint32_t at = task->first_item; at; at = ffrt->items.items[at].next) {
        const struct mt_ffrt_item *item = &ffrt->items.items[at];
        bool ran = item->kind == MT_FFRT_PART || (item->kind == MT_FFRT_SLICE && !task->first_turn);
        int64_t *sum_ns = item->kind == MT_FFRT_WAITING   ? &task->wait_ns
                          : item->kind == MT_FFRT_BLOCKED ? &task->blocked_ns
                          : ran                           ? &task->run_ns
                                                          : NULL;
        if (sum_ns && item->end_ns != MT_UNKNOWN_NS)
            mt_ffrt_add_time(sum_ns, item->end_ns - item->begin_ns);
    }
}

struct mt_error *mt_ffrt_read_tasks(struct mt_ffrt *ffrt, struct mt_record_reader *records)
{
    assert(!ffrt->tasks.count);
    MT_TRY(MT_VEC_COVER(&ffrt->tasks, 0));
    MT_TRY(MT_VEC_COVER(&ffrt->threads, 0));
    struct mt_sorted_records sorted = {0};
    struct mt_error *error = read_records(ffrt, records, &sorted);
    mt_sorted_deinit(&sorted);
    for (size_t i = 1; i < ffrt->tasks.count && !error; i++)
        error = finish_task(ffrt, &ffrt->tasks.items[i]);
    MT_TRY(error);
    MT_TRY(mt_ffrt_queues_divide(ffrt));
    for (size_t i = 1; i < ffrt->tasks.count; i++)
        sum_times(ffrt, &ffrt->tasks.items[i]);
    if (ffrt->threads.count == 1 && !ffrt->tgids.count)
        mt_source_warn(records->source, "it has no events");
    else if (!ffrt->selected)
        mt_source_warn(records->source, ffrt->tgids.count || ffrt->gids.count
                                            ? "no FFRT task has that tgid and gid"
                                            : "it has no FFRT marks; capture with the tag ffrt");
    return NULL;
}

const struct mt_ffrt_companion *mt_ffrt_companions(const struct mt_ffrt *ffrt,
                                                   const struct mt_ffrt_item *slice,
                                                   mt_record_place after, size_t *count)
{
    assert(slice->kind == MT_FFRT_SLICE);
    const struct mt_ffrt_thread *thread = &ffrt->threads.items[slice->thread];
    size_t low = 0;
    for (size_t high = thread->settled; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct mt_ffrt_companion *companion = &thread->companions.items[middle];
        if (companion->ts_ns < slice->begin_ns || companion->record <= after)
            low = middle + 1;
        else
            high = middle;
    }
    /* A slice without an end has a negative `end_ns`, and so no companions. */
    for (*count = 0; low + *count < thread->settled &&
                     thread->companions.items[low + *count].ts_ns <= slice->end_ns;)
        ++*count;
    return *count ? thread->companions.items + low : NULL;
}

void mt_ffrt_deinit(struct mt_ffrt *ffrt)
{
    for (size_t i = 0; i < ffrt->threads.count; i++) {
        MT_VEC_FREE(&ffrt->threads.items[i].open);
        MT_VEC_FREE(&ffrt->threads.items[i].companions);
    }
    MT_VEC_FREE(&ffrt->threads);
    MT_VEC_FREE(&ffrt->tasks);
    MT_VEC_FREE(&ffrt->items);
    MT_VEC_FREE(&ffrt->turns);
    mt_intern_deinit(&ffrt->names);
    mt_record_store_deinit(&ffrt->store);
    mt_map_deinit(&ffrt->task_index);
    mt_map_deinit(&ffrt->thread_index);
}
