#include "export/perfetto_sched.h"

/* A place in Perfetto's order of records. */
struct moment {
    int64_t ts_ns;
    uint32_t cpu;
};

struct mt_sched_thread {
    enum mt_thread_state state; /* as the trace has it */
    enum mt_thread_state shown; /* as Perfetto has it after the records so far */
    int32_t priority;
    uint32_t cpu;   /* where it runs or last ran; for a CPU's track, that CPU */
    uint32_t left;  /* 1 + the index of the held switch that took it off its CPU, or 0 */
    uint32_t woken; /* likewise, of its held wakeup */
    bool is_shown;  /* it has a record; for a CPU's track, it has a number */
    bool has_wait;
    struct moment written; /* its latest record */
    struct moment wait;    /* the start of its latest wait */
};

struct mt_sched_cpu {
    mt_track_id track;
    mt_track_id running;
    bool has_switched;
    int64_t written_ns;
    int64_t lost_until_ns;
};

static struct mt_sched_thread *thread_of(const struct mt_perfetto_sched *self, mt_track_id id)
{
    return &self->threads.items[id];
}

static bool is_lost(const struct mt_sched_cpu *cpu)
{
    return cpu->track && cpu->running == cpu->track;
}

static bool is_wait(enum mt_thread_state state)
{
    return state == MT_SLEEPING || state == MT_BLOCKED;
}

/* A CPU keeps its number if Perfetto allows it, and otherwise gets the first that is free. */
static struct mt_error *number_cpu(struct mt_perfetto_sched *self, mt_track_id track)
{
    if (thread_of(self, track)->is_shown)
        return NULL;
    uint64_t number = (uint64_t)mt_trace_track(self->trace, track)->id;
    if (number >= MT_PERFETTO_CPUS || (number < self->cpus.count && self->cpus.items[number].track))
        for (number = 0; number < self->cpus.count && self->cpus.items[number].track;)
            number++;
    self->too_many_cpus |= number == MT_PERFETTO_CPUS;
    if (number == MT_PERFETTO_CPUS)
        return NULL;
    MT_TRY(MT_VEC_COVER(&self->cpus, number));
    self->cpus.items[number].track = track;
    thread_of(self, track)->cpu = (uint32_t)number;
    thread_of(self, track)->is_shown = true;
    return NULL;
}

/* Sets the state in which a held switch leaves its thread. */
static void leave_as(struct mt_perfetto_sched *self, struct mt_sched_thread *thread,
                     enum mt_thread_state state)
{
    struct mt_sched_record *record = &self->held.items[thread->left - 1];
    if (record->state != state)
        record->name = 0;
    record->state = thread->shown = state;
}

static enum mt_thread_state state_on_leaving(const struct mt_perfetto_sched *self, mt_track_id id)
{
    if (!id)
        return MT_RUNNABLE;
    if (mt_trace_track(self->trace, id)->kind != MT_TRACK_THREAD)
        return MT_SLEEPING;
    enum mt_thread_state state = thread_of(self, id)->state;
    return state == MT_RUNNING ? MT_STATE_UNKNOWN : state;
}

static struct mt_error *switch_to(struct mt_perfetto_sched *self, uint32_t number, mt_track_id id,
                                  mt_name_id letters)
{
    struct mt_sched_cpu *cpu = &self->cpus.items[number];
    struct mt_sched_record record = {.kind = MT_SCHED_SWITCH,
                                     .cpu = number,
                                     .ts_ns = self->now_ns,
                                     .from = cpu->running,
                                     .thread = id,
                                     .state = state_on_leaving(self, cpu->running),
                                     .name = letters,
                                     .is_first = !cpu->has_switched};
    MT_TRY(MT_VEC_PUSH(&self->held, record));
    self->lost_cpus -= is_lost(cpu);
    cpu->running = id;
    cpu->has_switched = true;
    self->lost_cpus += is_lost(cpu);

    struct mt_sched_thread *thread = thread_of(self, record.from);
    thread->shown = record.state;
    thread->left = (uint32_t)self->held.count;
    thread = thread_of(self, id);
    if (id && thread->left && !thread->woken && thread->state == MT_RUNNING &&
        thread->shown == MT_STATE_UNKNOWN) /* it moves straight from one CPU to another */
        leave_as(self, thread, MT_RUNNABLE);
    if (thread->woken) /* only the records of one CPU keep their order */
        self->held.items[thread->woken - 1].cpu = number;
    thread->shown = MT_RUNNING;
    thread->is_shown = true;
    thread->cpu = number;
    thread->left = thread->woken = 0;
    return NULL;
}

static struct mt_error *wake(struct mt_perfetto_sched *self, mt_track_id id, mt_track_id waker)
{
    struct mt_sched_thread *thread = thread_of(self, id);
    mt_track_id on_cpu = waker ? mt_trace_track(self->trace, waker)->on_cpu : 0;
    mt_track_id place = thread->left || !waker ? id : on_cpu ? on_cpu : waker;
    MT_TRY(MT_VEC_PUSH(&self->held, (struct mt_sched_record){.kind = MT_SCHED_WAKING,
                                                             .cpu = thread_of(self, place)->cpu,
                                                             .ts_ns = self->now_ns,
                                                             .from = waker,
                                                             .thread = id}));
    thread->woken = (uint32_t)self->held.count;
    thread->shown = MT_RUNNABLE;
    thread->is_shown = true;
    return NULL;
}

/* Perfetto takes the first switch of a CPU at its word on who ran before. Returns whether such a
 * switch is held, and now names this thread. */
static bool leave_at_first_switch(struct mt_perfetto_sched *self, mt_track_id id)
{
    struct mt_sched_thread *thread = thread_of(self, id);
    for (size_t i = 0; i < self->held.count && i < MT_PERFETTO_CPUS; i++) {
        struct mt_sched_record *record = &self->held.items[i];
        if (record->is_first && !record->from) {
            record->from = id;
            record->state = thread->shown = thread->state;
            thread->is_shown = true;
            thread->cpu = record->cpu;
            return true;
        }
    }
    return false;
}

/* Lets a thread run for no time, so that it can leave in its new state. That is best done on a CPU
 * without a thread. Elsewhere it cuts the running thread's stretch in two. */
static struct mt_error *pass_through(struct mt_perfetto_sched *self, mt_track_id id)
{
    uint32_t number = thread_of(self, id)->cpu;
    for (uint32_t i = 0; i < self->cpus.count; i++) {
        const struct mt_sched_cpu *cpu = &self->cpus.items[i];
        if (cpu->has_switched && (!cpu->running || is_lost(cpu))) {
            number = i;
            break;
        }
        if (cpu->has_switched && !self->cpus.items[number].has_switched)
            number = i;
    }
    mt_track_id running = self->cpus.items[number].running;
    MT_TRY(switch_to(self, number, id, 0));
    return switch_to(self, number, running, 0);
}

/* Gives a thread that does not run the state that it has in the trace. */
static struct mt_error *catch_up(struct mt_perfetto_sched *self, mt_track_id id)
{
    struct mt_sched_thread *thread = thread_of(self, id);
    enum mt_thread_state state = thread->state;
    if (thread->shown == state || thread->shown == MT_RUNNING || state == MT_RUNNING)
        return NULL;
    if (!thread->is_shown && (state == MT_ABSENT || leave_at_first_switch(self, id)))
        return NULL;
    if (state == MT_STATE_UNKNOWN && thread->shown == MT_ABSENT)
        return NULL;
    return state == MT_RUNNABLE ? wake(self, id, 0) : pass_through(self, id);
}

/* Perfetto takes the records of different CPUs that have the same time in any order. */
static void keep_after(struct mt_sched_record *record, struct moment earlier)
{
    if (earlier.ts_ns && earlier.ts_ns >= record->ts_ns)
        record->ts_ns = mt_add_clamped(earlier.ts_ns, earlier.cpu != record->cpu);
}

static struct mt_error *write_record(struct mt_perfetto_sched *self, struct mt_sched_record *record)
{
    struct mt_sched_thread *thread = thread_of(self, record->thread);
    struct mt_sched_thread *from = thread_of(self, record->from);
    if (record->kind == MT_SCHED_REASON) { /* there, it cannot fall behind the thread's next run */
        record->ts_ns = thread->wait.ts_ns;
        record->cpu = thread->wait.cpu;
        return thread->has_wait ? self->write(self->write_state, record) : NULL;
    }
    struct mt_sched_cpu *cpu = &self->cpus.items[record->cpu];
    bool leaves = record->kind == MT_SCHED_SWITCH && record->from;
    record->ts_ns = MT_MAX(record->ts_ns, record->kind == MT_SCHED_SWITCH ? cpu->written_ns : 0);
    if (leaves)
        keep_after(record, from->written);
    if (record->thread)
        keep_after(record, thread->written);
    thread->written = (struct moment){record->ts_ns, record->cpu};
    if (record->kind == MT_SCHED_SWITCH) {
        cpu->written_ns = record->ts_ns;
        thread->has_wait = false;
    }
    if (leaves)
        from->written = thread->written;
    if (leaves && record->from != record->thread) {
        from->has_wait = is_wait(record->state);
        from->wait = from->written;
    }
    if (!record->has_priority)
        record->priority = thread->priority;
    record->from_priority = from->priority;
    from->left = from->woken = thread->left = thread->woken = 0;
    return self->write(self->write_state, record);
}

static struct mt_error *write_held(struct mt_perfetto_sched *self)
{
    for (size_t i = 0; i < self->changed.count; i++)
        MT_TRY(catch_up(self, self->changed.items[i]));
    for (size_t i = 0; i < self->held.count; i++)
        MT_TRY(write_record(self, &self->held.items[i]));
    self->changed.count = self->held.count = 0;
    return NULL;
}

/* A CPU is idle after a gap, unless a switch says otherwise. */
static struct mt_error *advance(struct mt_perfetto_sched *self, int64_t ts_ns)
{
    MT_TRY(write_held(self));
    for (uint32_t i = 0; self->lost_cpus && i < self->cpus.count; i++) {
        const struct mt_sched_cpu *cpu = &self->cpus.items[i];
        if (is_lost(cpu) && cpu->lost_until_ns < ts_ns) {
            self->now_ns = cpu->lost_until_ns;
            MT_TRY(switch_to(self, i, 0, 0));
            MT_TRY(write_held(self));
        }
    }
    self->now_ns = ts_ns;
    return NULL;
}

static struct mt_error *take_switch(struct mt_perfetto_sched *self, const struct mt_event *event)
{
    MT_TRY(number_cpu(self, event->track));
    const struct mt_sched_thread *place = thread_of(self, event->track);
    if (event->flags & MT_EVENT_NO_HANDOVER || !place->is_shown)
        return NULL;
    const struct mt_sched_cpu *cpu = &self->cpus.items[place->cpu];
    if (!event->thread && cpu->has_switched &&
        (!cpu->running || (is_lost(cpu) && cpu->lost_until_ns > self->now_ns)))
        return NULL;
    MT_TRY(switch_to(self, place->cpu, event->thread, event->name));
    struct mt_sched_record *record = MT_VEC_LAST(&self->held);
    for (uint32_t i = 0; i < event->arg_count; i++) {
        if (event->args[i].type == MT_ARG_INT &&
            mt_str_is(mt_trace_name(self->trace, event->args[i].key), "next_prio")) {
            record->priority = (int32_t)event->args[i].integer;
            record->has_priority = true;
        }
    }
    return NULL;
}

static struct mt_error *take_state(struct mt_perfetto_sched *self, const struct mt_event *event)
{
    struct mt_sched_thread *thread = thread_of(self, event->track);
    thread->state = event->state;
    if (event->state == MT_RUNNING)
        return NULL;
    if (event->flags & MT_EVENT_WOKEN && thread->shown != MT_RUNNING &&
        thread->shown != MT_RUNNABLE)
        return wake(self, event->track, event->from_track);
    if (!thread->left || thread->woken)
        return MT_VEC_PUSH(&self->changed, event->track);
    leave_as(self, thread, event->state);
    return NULL;
}

static struct mt_error *take_gap(struct mt_perfetto_sched *self, const struct mt_event *gap)
{
    if (!gap->dur_ns || mt_trace_gap_is_in_calls(self->trace, gap))
        return NULL;
    if (gap->track)
        MT_TRY(number_cpu(self, gap->track));
    for (uint32_t i = 0; i < self->cpus.count; i++) {
        struct mt_sched_cpu *cpu = &self->cpus.items[i];
        if (!cpu->track || (gap->track && gap->track != cpu->track) ||
            mt_trace_track(self->trace, cpu->track)->source != gap->source)
            continue;
        cpu->lost_until_ns = MT_MAX(cpu->lost_until_ns, gap->ts_ns + gap->dur_ns);
        if (!is_lost(cpu))
            MT_TRY(switch_to(self, i, cpu->track, 0));
    }
    return NULL;
}

struct mt_error *mt_perfetto_sched_add(struct mt_perfetto_sched *sched,
                                       const struct mt_event *event)
{
    MT_TRY(MT_VEC_COVER(&sched->threads, sched->trace->tracks.count));
    MT_TRY(MT_VEC_COVER(&sched->cpus, 0));
    if (event->ts_ns > sched->now_ns)
        MT_TRY(advance(sched, event->ts_ns));
    switch (event->kind) {
    case MT_EVENT_SWITCH:
        return take_switch(sched, event);
    case MT_EVENT_STATE:
        return take_state(sched, event);
    case MT_EVENT_GAP:
        return take_gap(sched, event);
    case MT_EVENT_PRIORITY:
        thread_of(sched, event->track)->priority = (int32_t)mt_source_priority(
            mt_trace_source(sched->trace, event->source), event->priority);
        return NULL;
    default:
        MT_TRY(catch_up(sched, event->track));
        return MT_VEC_PUSH(&sched->held, (struct mt_sched_record){.kind = MT_SCHED_REASON,
                                                                  .thread = event->track,
                                                                  .name = event->name,
                                                                  .io_wait = event->io_wait});
    }
}

struct mt_error *mt_perfetto_sched_finish(struct mt_perfetto_sched *sched)
{
    return advance(sched, INT64_MAX);
}

void mt_perfetto_sched_deinit(struct mt_perfetto_sched *sched)
{
    MT_VEC_FREE(&sched->threads);
    MT_VEC_FREE(&sched->cpus);
    MT_VEC_FREE(&sched->held);
    MT_VEC_FREE(&sched->changed);
}
