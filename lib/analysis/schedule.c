#include "analysis/schedule.h"

/* This is the majority vote of Boyer and Moore, with weights. */
static void add_rival(struct mt_rivals *rivals, mt_track_id thread, int64_t dur_ns)
{
    rivals->several |= rivals->leader && rivals->leader != thread;
    rivals->total_ns += dur_ns;
    rivals->lead_ns += rivals->leader == thread ? dur_ns : -dur_ns;
    if (rivals->lead_ns < 0 || !rivals->leader) {
        rivals->leader = thread;
        rivals->lead_ns = -rivals->lead_ns;
    }
}

static enum mt_object_kind kind_of(const struct mt_schedule *schedule, mt_track_id object)
{
    return object ? mt_trace_track(schedule->trace, object)->object_kind : MT_OBJECT_UNKNOWN;
}

mt_track_id mt_schedule_blocker(const struct mt_schedule *schedule, mt_track_id thread)
{
    mt_track_id object = mt_schedule_track(schedule, thread)->object;
    mt_track_id holder = mt_schedule_track(schedule, object)->holder;
    /* Whoever took a semaphore and waits for it again uses it as a signal. */
    bool signals = kind_of(schedule, object) != MT_MUTEX &&
                   mt_schedule_track(schedule, holder)->object == object;
    return signals ? 0 : holder;
}

bool mt_schedule_waits_for_lock(const struct mt_schedule *schedule, mt_track_id thread)
{
    return kind_of(schedule, mt_schedule_track(schedule, thread)->object) == MT_MUTEX ||
           mt_schedule_blocker(schedule, thread);
}

/* Follows the waits for locks to the thread that waits for none. In a cycle, it stops at the thread
 * where it began, if that is part of the cycle. Returns 0 if this thread waits for no holder. */
static mt_track_id last_blocker(const struct mt_schedule *schedule, mt_track_id thread)
{
    mt_track_id last = mt_schedule_blocker(schedule, thread);
    for (size_t steps = 0; last && last != thread && steps < schedule->waiters.count; steps++) {
        mt_track_id next = mt_schedule_blocker(schedule, last);
        if (!next)
            break;
        last = next;
    }
    return last;
}

bool mt_schedule_is_deadlocked(const struct mt_schedule *schedule, mt_track_id thread)
{
    return thread && last_blocker(schedule, thread) == thread;
}

/* A thread is only kept waiting by one that has a CPU on which it is known to run. */
static bool competes(const struct mt_track *running, const struct mt_track *ready)
{
    return running->source == ready->source && (!ready->cpus || running->last_cpu & ready->cpus);
}

static void add_inversion(struct mt_schedule *schedule, mt_track_id id, int64_t dur_ns)
{
    struct mt_schedule_track *waiter = mt_schedule_track(schedule, id);
    mt_track_id holder = last_blocker(schedule, id);
    if (!waiter->has_priority || mt_schedule_track(schedule, holder)->state != MT_RUNNABLE)
        return;
    for (size_t i = 0; i < schedule->running.count; i++) {
        mt_track_id rival = schedule->running.items[i];
        const struct mt_track *track = mt_trace_track(schedule->trace, rival);
        const struct mt_schedule_track *running = mt_schedule_track(schedule, rival);
        if (running->has_priority && running->priority < waiter->priority &&
            track->role != MT_IDLE_THREAD &&
            competes(track, mt_trace_track(schedule->trace, holder))) {
            add_rival(&waiter->inversion, rival, dur_ns);
            waiter->preempted = holder;
            mt_schedule_track(schedule, holder)->explained = true;
            return;
        }
    }
}

static void add_holder(struct mt_schedule *schedule, mt_track_id id, int64_t dur_ns)
{
    struct mt_schedule_track *waiter = mt_schedule_track(schedule, id);
    mt_track_id holder = mt_schedule_blocker(schedule, id);
    mt_track_id leader = waiter->holders.leader;
    if (holder)
        add_rival(&waiter->holders, holder, dur_ns);
    if (waiter->holders.leader != leader)
        waiter->holder_ran = true;
    if (!waiter->holder_ran || holder != waiter->holders.leader)
        return;
    /* The call of a holder that runs on another CPU is known only once it stops. */
    waiter->holder_ran = mt_schedule_track(schedule, holder)->state == MT_RUNNING;
    waiter->holder_path = waiter->holder_ran ? 0 : mt_schedule_track(schedule, holder)->path;
}

static void remember_run(struct mt_schedule *schedule, int64_t end_ns, int64_t dur_ns)
{
    mt_track_id thread = schedule->running.items[0];
    struct mt_recent_run *run = &schedule->recent[schedule->runs % MT_RECENT_RUNS];
    if (run->thread != thread) {
        run = &schedule->recent[++schedule->runs % MT_RECENT_RUNS];
        *run = (struct mt_recent_run){.thread = thread};
    }
    run->end_ns = end_ns;
    run->dur_ns += dur_ns;
}

struct mt_error *mt_schedule_advance(struct mt_schedule *schedule, int64_t ts_ns)
{
    MT_TRY(MT_VEC_COVER(&schedule->tracks, schedule->trace->tracks.count));
    if (ts_ns > schedule->now_ns) {
        int64_t dur_ns = ts_ns - schedule->now_ns;
        schedule->several_cpus |= schedule->running.count > 1;
        if (schedule->running.count)
            remember_run(schedule, ts_ns, dur_ns);
        for (size_t i = 0; i < schedule->waiters.count; i++) {
            add_inversion(schedule, schedule->waiters.items[i], dur_ns);
            add_holder(schedule, schedule->waiters.items[i], dur_ns);
        }
    }
    schedule->now_ns = ts_ns;
    return NULL;
}

struct mt_rivals mt_schedule_rivals_since(const struct mt_schedule *schedule, int64_t since_ns)
{
    struct mt_rivals rivals = {0};
    for (size_t i = 0; i < MT_RECENT_RUNS && !schedule->several_cpus; i++) {
        const struct mt_recent_run *run = &schedule->recent[i];
        if (run->thread && run->end_ns > since_ns)
            add_rival(&rivals, run->thread, MT_MIN(run->dur_ns, run->end_ns - since_ns));
    }
    return rivals;
}

static void unlist(mt_track_id *items, size_t *count, mt_track_id id)
{
    for (size_t i = 0; i < *count; i++)
        if (items[i] == id)
            items[i] = items[--*count];
}

/* A wait does not say whether it is to send or to receive. A buffer of messages that differ in size
 * can lack room before it reaches its capacity, and a receiver can wait for a batch. */
static bool seems_full(const struct mt_schedule *schedule, const struct mt_schedule_track *waiter)
{
    const struct mt_schedule_track *queue = mt_schedule_track(schedule, waiter->object);
    int64_t capacity = mt_trace_track(schedule->trace, waiter->object)->capacity;
    if (capacity && queue->items >= capacity)
        return true;
    return waiter->receives_from != waiter->object && queue->items > capacity / 2 &&
           (capacity || queue->items == queue->most_items);
}

bool mt_schedule_waited_for_room(const struct mt_schedule *schedule, const struct mt_event *event)
{
    const struct mt_schedule_track *thread = mt_schedule_track(schedule, event->track);
    return thread->for_room &&
           (!event->from_track ||
            event->from_track != mt_schedule_track(schedule, thread->object)->giver);
}

void mt_schedule_forget_objects(struct mt_schedule *schedule)
{
    for (size_t i = 0; i < schedule->tracks.count; i++) {
        struct mt_schedule_track *track = &schedule->tracks.items[i];
        track->items = track->most_items = track->max_wait_ns = 0;
        track->giver = track->receives_from = 0;
    }
}

static struct mt_error *change_state(struct mt_schedule *schedule, const struct mt_event *event)
{
    struct mt_schedule_track *thread = mt_schedule_track(schedule, event->track);
    if (thread->state == MT_RUNNING) {
        unlist(schedule->running.items, &schedule->running.count, event->track);
        thread->ran_until_ns = event->ts_ns;
    }
    if (thread->object) {
        struct mt_schedule_track *object = mt_schedule_track(schedule, thread->object);
        unlist(schedule->waiters.items, &schedule->waiters.count, event->track);
        if (event->state != MT_STATE_UNKNOWN)
            object->max_wait_ns = MT_MAX(object->max_wait_ns, event->ts_ns - thread->since_ns);
    }
    thread->state = event->state;
    thread->object = event->object;
    thread->since_ns = event->ts_ns;
    thread->quality = event->quality;
    thread->explained = thread->for_room = false;
    thread->holders = thread->inversion = (struct mt_rivals){0};
    if (event->state != MT_STATE_UNKNOWN) {
        thread->path = mt_trace_track(schedule->trace, event->track)->state_path;
        thread->ended = event->state == MT_ABSENT;
    }
    if (event->state == MT_RUNNING)
        return MT_VEC_PUSH(&schedule->running, event->track);

    enum mt_object_kind kind = kind_of(schedule, event->object);
    thread->for_room = kind == MT_QUEUE && seems_full(schedule, thread);
    if (kind != MT_MUTEX && kind != MT_SEMAPHORE)
        return NULL;
    add_holder(schedule, event->track, 0);
    return MT_VEC_PUSH(&schedule->waiters, event->track);
}

static void change_object(struct mt_schedule *schedule, const struct mt_event *event)
{
    struct mt_schedule_track *object = mt_schedule_track(schedule, event->track);
    if (event->kind == MT_EVENT_FULL)
        return;
    object->items = MT_MAX(event->level, 0);
    object->most_items = MT_MAX(object->most_items, object->items);
    if (kind_of(schedule, event->track) == MT_QUEUE) {
        /* Some kernels move a waiting sender's item into the queue as part of a receive. */
        struct mt_schedule_track *actor = mt_schedule_track(schedule, event->from_track);
        bool takes = event->kind == MT_EVENT_TAKE;
        object->giver = takes || actor->receives_from == event->track ? 0 : event->from_track;
        actor->receives_from = takes ? event->track : 0;
    }
    if (event->holder == object->holder)
        return;
    mt_schedule_track(schedule, object->holder)->held -= object->holder != 0;
    mt_schedule_track(schedule, event->holder)->held += event->holder != 0;
    object->holder = event->holder;
    object->holder_since_ns = event->ts_ns;
    object->holder_quality = event->quality;
}

struct mt_error *mt_schedule_apply(struct mt_schedule *schedule, const struct mt_event *event)
{
    if (event->kind == MT_EVENT_STATE)
        return change_state(schedule, event);
    if (event->kind != MT_EVENT_PRIORITY) {
        change_object(schedule, event);
        return NULL;
    }
    mt_schedule_track(schedule, event->track)->has_priority = true;
    mt_schedule_track(schedule, event->track)->priority = event->priority;
    return NULL;
}

void mt_schedule_deinit(struct mt_schedule *schedule)
{
    MT_VEC_FREE(&schedule->tracks);
    MT_VEC_FREE(&schedule->running);
    MT_VEC_FREE(&schedule->waiters);
}
