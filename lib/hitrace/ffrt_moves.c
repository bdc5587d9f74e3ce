#include "hitrace/ffrt_moves.h"

#include <assert.h>

#include "base/number.h"

enum role { NO_WORKER, NAMELESS, WORKER };

struct call {
    int64_t number; /* of its begin */
    int64_t ts_ns;
    int64_t tid;
    uint64_t name; /* a hash */
    uint32_t process;
    enum role role;
    bool is_left;      /* its thread has begun other work, seemingly inside it */
    uint32_t previous; /* the process's unended call before this one, from 1 */
};

struct thread {
    MT_VEC(struct call) open; /* in the first reading */
    /* In the second, these leave out the unended calls. */
    uint32_t depth;
    int64_t busy_since; /* the number of the outermost begin */
};

struct planner {
    struct mt_ffrt_moves *moves;
    struct mt_map thread_index;
    MT_VEC(struct thread) threads;
    struct mt_map outermost; /* the set of (process, name) that began outside any call */
    MT_VEC(struct call) unended;

    size_t begun;                /* how many of `unended` the second reading has passed */
    struct mt_map latest;        /* by process: its latest call of those, from 1 */
    struct mt_map unended_names; /* a set */
    struct mt_map has_run;       /* the set of (thread, name), for those names */
    bool has_loss;
    int64_t lost_until_ns;
};

/* A worker is named after its QoS level and its number, which in OpenHarmony 4.0 follow
 * "ffrtwk/CPU-". OS_FFRT_Delay and OS_FFRT_IO are no workers, and neither is a main thread. */
static enum role role_of(const struct mt_record *record, const struct mt_mark *mark)
{
    struct mt_str name = record->task;
    if (mt_str_eat(&name, "OS_FFRT_") || mt_str_eat(&name, "ffrtwk/CPU-"))
        return name.size && mt_is_digit(name.data[0]) ? WORKER : NO_WORKER;
    return mt_is_task_name(name) || record->pid <= 0 || record->pid == mark->pid ||
                   (mark->type == 'B' && !mark->is_hitrace)
               ? NO_WORKER
               : NAMELESS;
}

/* Returns 0 if it is unknown. */
static uint32_t process_of(const struct mt_record *record, const struct mt_mark *mark)
{
    return (uint32_t)(record->tgid > 0 ? record->tgid : MT_MAX(mark->pid, 0));
}

static uint64_t key_of(int64_t owner, uint64_t name)
{
    return mt_hash_mix((uint64_t)owner) ^ name;
}

struct mt_error *mt_ffrt_moves_preview(struct mt_ffrt_moves *moves, const struct mt_record *record,
                                       const struct mt_mark *mark)
{
    if ((mark->type != 'B' && mark->type != 'E') || !role_of(record, mark))
        return NULL;
    uint32_t process = process_of(record, mark);
    uint64_t key = mt_map_key(process, (uint32_t)record->pid);
    if (mark->type == 'B')
        return mt_map_count_up(&moves->depths, key);
    if (!mt_map_get(&moves->depths, key))
        return mt_map_put(&moves->strays, process, 1);
    mt_map_count_down(&moves->depths, key);
    return NULL;
}

static bool may_have_moves(const struct mt_ffrt_moves *moves)
{
    for (size_t i = 0; moves->depths.slots && i <= moves->depths.mask; i++)
        if (moves->depths.slots[i].value &&
            mt_map_get(&moves->strays, moves->depths.slots[i].key >> 32))
            return true;
    return false;
}

static struct mt_error *find_thread(struct planner *self, int64_t tid, struct thread **thread)
{
    uint32_t position = mt_map_get(&self->thread_index, (uint64_t)tid);
    if (!position) {
        MT_TRY(MT_VEC_PUSH(&self->threads, (struct thread){0}));
        position = (uint32_t)self->threads.count;
        MT_TRY(mt_map_put(&self->thread_index, (uint64_t)tid, position));
    }
    assert(self->threads.items);
    *thread = &self->threads.items[position - 1];
    return NULL;
}

/* `mark` describes a begin or an end in the terms of a call. */
typedef struct mt_error *see_fn(struct planner *self, struct thread *thread, bool begins,
                                const struct call *mark);

static struct mt_error *see_record(struct planner *self, const struct mt_record *record,
                                   int64_t number, see_fn *see)
{
    struct thread *thread;
    if (record->is_loss) {
        int64_t until_ns = record->ts_ns + record->lost_ns;
        self->lost_until_ns = self->has_loss ? MT_MAX(self->lost_until_ns, until_ns) : until_ns;
        self->has_loss = true;
        return NULL;
    }
    if (mt_str_is(record->name, "sched_process_exit")) {
        MT_TRY(find_thread(self, record->pid, &thread));
        thread->open.count = thread->depth = 0;
        return NULL;
    }
    if (record->is_sample || record->kind != MT_RECORD_MARK)
        return NULL;
    struct mt_mark mark;
    mt_mark_parse(record->content, &mark);
    if (mark.type != 'B' && mark.type != 'E')
        return NULL;
    MT_TRY(find_thread(self, record->pid, &thread));
    return see(self, thread, mark.type == 'B',
               &(struct call){.number = number,
                              .ts_ns = record->ts_ns,
                              .tid = record->pid,
                              .name = mt_hash_text(mark.name),
                              .process = process_of(record, &mark),
                              .role = role_of(record, &mark)});
}

static struct mt_error *read_records(struct planner *self, struct mt_sorted_records *sorted,
                                     see_fn *see)
{
    self->has_loss = false;
    for (int64_t number = 1;; number++) {
        const struct mt_record *record;
        MT_TRY(mt_sorted_next(sorted, &record));
        if (!record)
            break;
        MT_TRY(see_record(self, record, number, see));
    }
    mt_sorted_rewind(sorted);
    return NULL;
}

static struct mt_error *find_unended(struct planner *self, struct thread *thread, bool begins,
                                     const struct call *mark)
{
    if (!begins) {
        thread->open.count -= thread->open.count > 0;
        return NULL;
    }
    if (mark->role && mt_map_get(&self->moves->strays, mark->process)) {
        uint64_t key = key_of(mark->process, mark->name);
        if (!thread->open.count)
            MT_TRY(mt_map_put(&self->outermost, key, 1));
        else if (mt_map_get(&self->outermost, key))
            MT_VEC_LAST(&thread->open)->is_left = true;
    }
    return MT_VEC_PUSH(&thread->open, *mark);
}

static int compare_calls(const void *a, const void *b)
{
    int64_t first = ((const struct call *)a)->number;
    int64_t second = ((const struct call *)b)->number;
    return (first > second) - (first < second);
}

static struct mt_error *collect_unended(struct planner *self)
{
    for (size_t i = 0; i < self->threads.count; i++) {
        struct thread *thread = &self->threads.items[i];
        bool is_left = false;
        while (thread->open.count) {
            struct call call = thread->open.items[--thread->open.count];
            call.is_left = is_left = is_left || call.is_left;
            MT_TRY(MT_VEC_PUSH(&self->unended, call));
            MT_TRY(mt_map_put(&self->unended_names, call.name, 1));
        }
    }
    MT_VEC_SORT(&self->unended, compare_calls);
    return NULL;
}

static bool has_moved(const struct planner *self, const struct call *call, const struct call *end)
{
    if (!end->role || call->tid == end->tid ||
        (self->has_loss && self->lost_until_ns >= call->ts_ns))
        return false;
    bool is_peer = mt_map_get(&self->has_run, key_of(end->tid, call->name));
    /* After a loss, an end may lack its begin for that reason. */
    if (call->role == WORKER && end->role == WORKER && !self->has_loss)
        return call->is_left || is_peer;
    return call->is_left && is_peer;
}

static struct mt_error *match_end(struct planner *self, const struct call *end)
{
    uint32_t latest = mt_map_get(&self->latest, end->process);
    if (!latest || !has_moved(self, &self->unended.items[latest - 1], end))
        return NULL;
    const struct call *call = &self->unended.items[latest - 1];
    if (call->previous)
        MT_TRY(mt_map_put(&self->latest, end->process, call->previous));
    else
        mt_map_remove(&self->latest, end->process);

    struct mt_ffrt_moves *moves = self->moves;
    if (!moves->count++)
        moves->first_ns = call->ts_ns;
    /* Calls on a track must nest, so it cannot end within a later call of its thread. */
    struct thread *thread;
    MT_TRY(find_thread(self, call->tid, &thread));
    int64_t number = thread->depth ? thread->busy_since : end->number;
    MT_TRY(MT_VEC_PUSH(&moves->steps, (struct mt_ffrt_move_step){number, call->tid}));
    return MT_VEC_PUSH(&moves->steps, (struct mt_ffrt_move_step){end->number, 0});
}

static struct mt_error *find_ends(struct planner *self, struct thread *thread, bool begins,
                                  const struct call *mark)
{
    if (!begins && !thread->depth)
        return match_end(self, mark);
    if (!begins) {
        thread->depth--;
        return NULL;
    }
    if (mt_map_get(&self->unended_names, mark->name))
        MT_TRY(mt_map_put(&self->has_run, key_of(mark->tid, mark->name), 1));
    if (self->begun == self->unended.count ||
        self->unended.items[self->begun].number != mark->number) {
        if (!thread->depth++)
            thread->busy_since = mark->number;
        return NULL;
    }
    struct call *call = &self->unended.items[self->begun++];
    if (!call->role || !call->process)
        return NULL;
    call->previous = mt_map_get(&self->latest, call->process);
    return mt_map_put(&self->latest, call->process, (uint32_t)self->begun);
}

static int compare_steps(const void *a, const void *b)
{
    int64_t first = ((const struct mt_ffrt_move_step *)a)->number;
    int64_t second = ((const struct mt_ffrt_move_step *)b)->number;
    return (first > second) - (first < second);
}

static struct mt_error *plan(struct planner *self, struct mt_sorted_records *sorted)
{
    MT_TRY(read_records(self, sorted, find_unended));
    MT_TRY(collect_unended(self));
    if (self->unended.count)
        MT_TRY(read_records(self, sorted, find_ends));
    MT_VEC_SORT(&self->moves->steps, compare_steps);
    return NULL;
}

struct mt_error *mt_ffrt_moves_plan(struct mt_ffrt_moves *moves, struct mt_sorted_records *sorted)
{
    if (!may_have_moves(moves))
        return NULL;
    struct planner planner = {.moves = moves};
    struct mt_error *error = plan(&planner, sorted);
    for (size_t i = 0; i < planner.threads.count; i++)
        MT_VEC_FREE(&planner.threads.items[i].open);
    MT_VEC_FREE(&planner.threads);
    MT_VEC_FREE(&planner.unended);
    mt_map_deinit(&planner.thread_index);
    mt_map_deinit(&planner.outermost);
    mt_map_deinit(&planner.latest);
    mt_map_deinit(&planner.unended_names);
    mt_map_deinit(&planner.has_run);
    return error;
}

struct mt_error *mt_ffrt_moves_apply(const struct mt_ffrt_moves *moves,
                                     struct mt_ffrt_move_cursor *cursor,
                                     struct mt_timeline *timeline, bool *is_used)
{
    *is_used = false;
    while (cursor->step < moves->steps.count &&
           moves->steps.items[cursor->step].number == cursor->number) {
        int64_t tid = moves->steps.items[cursor->step++].tid;
        *is_used |= !tid;
        if (!tid)
            continue;
        struct mt_event end = {
            .kind = MT_EVENT_END, .quality = MT_ESTIMATED, .flags = MT_EVENT_SYNTHETIC};
        MT_TRY(mt_thread_track(&timeline->tracks, tid, MT_STR(""), MT_UNKNOWN_ID, &end.track));
        MT_TRY(mt_timeline_add(timeline, end));
    }
    return NULL;
}

void mt_ffrt_moves_warn(const struct mt_ffrt_moves *moves, struct mt_source *source)
{
    if (moves->count)
        mt_source_warn(source,
                       "%s call%s began on one thread and seem%s to end on another, as when an "
                       "FFRT coroutine moves, the first at %s s; such times are estimated; capture "
                       "with the ffrt tag to follow coroutines",
                       mt_label_count(moves->count).text, mt_plural(moves->count),
                       moves->count == 1 ? "s" : "", mt_label_seconds(moves->first_ns).text);
}

void mt_ffrt_moves_deinit(struct mt_ffrt_moves *moves)
{
    mt_map_deinit(&moves->depths);
    mt_map_deinit(&moves->strays);
    MT_VEC_FREE(&moves->steps);
}
