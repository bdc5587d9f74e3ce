#include "ring/states.h"

#include "ring/sight.h"

static struct mt_error *cover(struct mt_ring_states *self)
{
    return MT_VEC_COVER(&self->tasks, self->tracks->source->trace->tracks.count);
}

struct mt_error *mt_ring_states_survey(struct mt_ring_states *states,
                                       const struct mt_ring_kernel_record *record)
{
    MT_TRY(cover(states));
    states->has_waits |= record->kind == MT_RING_WAIT || record->kind == MT_RING_SUSPEND;
    states->has_wake_ups |= record->kind == MT_RING_READY;
    if (record->kind == MT_RING_WAIT)
        states->tasks.items[record->task].is_scheduled = true;
    else if (record->kind >= MT_RING_PRIORITY && record->kind <= MT_RING_SUSPEND)
        states->tasks.items[record->subject].is_scheduled = true;
    return NULL;
}

/* The firmware knows no earlier priority of a task for which it has no room, however old. */
static bool is_creation(const struct mt_ring_states *self,
                        const struct mt_ring_kernel_record *record)
{
    return record->kind == MT_RING_PRIORITY &&
           mt_ring_old_priority(record) == MT_RING_NO_PRIORITY &&
           (record->entry || !self->tracks->dump->kernel.too_many_tasks);
}

static void foresee_task(const struct mt_ring_states *self, struct mt_ring_task_outlook *outlook,
                         const struct mt_ring_kernel_record *record)
{
    bool of_priority = record->kind == MT_RING_PRIORITY || record->kind == MT_RING_INHERIT;
    if (outlook->first) {
        bool just_ready = outlook->first == MT_RING_READY && !outlook->next;
        outlook->created |= just_ready && !outlook->requeued && is_creation(self, record);
        if (!outlook->next && !(just_ready && record->kind == MT_RING_READY))
            outlook->next = record->kind;
    } else if (of_priority) {
        outlook->created |= !outlook->latest && is_creation(self, record);
    } else {
        outlook->first = record->kind;
        outlook->requeued = outlook->latest;
        outlook->entry = record->entry;
    }
    outlook->latest = record->kind;
}

struct mt_error *mt_ring_states_foresee(struct mt_ring_states *states,
                                        const struct mt_ring_kernel_record *record)
{
    MT_TRY(cover(states));
    switch (record->kind) {
    case MT_RING_CONTEXT:
    case MT_RING_RESUME:
        for (size_t i = 0; i < states->tasks.count; i++)
            states->tasks.items[i].outlook = (struct mt_ring_task_outlook){0};
        break;
    case MT_RING_SWITCH:
        if (record->task != record->task_before)
            foresee_task(states, &states->tasks.items[record->task].outlook, record);
        break;
    case MT_RING_PRIORITY:
    case MT_RING_INHERIT:
    case MT_RING_READY:
    case MT_RING_SUSPEND:
    case MT_RING_TASK_END:
        if (record->subject != record->task && !record->runs_elsewhere)
            foresee_task(states, &states->tasks.items[record->subject].outlook, record);
        break;
    default:
        break;
    }
    return NULL;
}

static struct mt_error *change(struct mt_ring_states *self, struct mt_ring_walk *walk,
                               struct mt_event event)
{
    struct mt_ring_task_state *task = &self->tasks.items[event.track];
    if (event.state != MT_ABSENT && mt_ring_is_hidden(self->tracks, walk, event.track))
        event = (struct mt_event){.track = event.track,
                                  .quality = event.quality,
                                  .flags = event.flags & MT_EVENT_TRUNCATED};
    if (task->state == event.state)
        return NULL;
    task->state = event.state;
    task->ended &= event.state == MT_ABSENT || !event.state;
    event.kind = MT_EVENT_STATE;
    event.flags |= MT_EVENT_SYNTHETIC;
    return mt_ring_walk_add(walk, event);
}

/* Tells whether the track holds the code that runs before the scheduler starts, and is no task. */
static bool is_startup(const struct mt_ring_states *self, mt_track_id id)
{
    const struct mt_track *track = mt_ring_track(self->tracks, id);
    if (track->id || self->tasks.items[id].is_scheduled || track->role)
        return false;
    const struct mt_ring_kernel_task *entry = mt_ring_task_entry(self->tracks, 0, MT_RING_AT_END);
    if (entry && (entry->latest || entry->priority != MT_RING_NO_PRIORITY))
        return false;
    return !mt_map_get(&self->tracks->symbols->facts->task_of, 0);
}

/* Gives a task that is off the CPU the state that its next record or the table implies, if any. */
static struct mt_error *infer(struct mt_ring_states *self, struct mt_ring_walk *walk,
                              mt_track_id id)
{
    struct mt_ring_task_outlook outlook = self->tasks.items[id].outlook;
    struct mt_event event = {.track = id, .quality = MT_ESTIMATED};
    enum mt_ring_kind latest = outlook.entry ? outlook.entry->latest : 0;
    if (outlook.first == MT_RING_SWITCH && is_startup(self, id)) {
        event.state = MT_ABSENT;
    } else if (outlook.first == MT_RING_SWITCH) {
        event.state = self->has_waits && !self->has_wake_ups ? MT_STATE_UNKNOWN : MT_RUNNABLE;
    } else if (latest == MT_RING_READY) {
        event.state = MT_RUNNABLE;
    } else if (latest) {
        if (latest == MT_RING_WAIT)
            MT_TRY(
                mt_ring_object_track(self->tracks, outlook.entry->object, walk->at, &event.object));
        event.state = event.object ? MT_BLOCKED : MT_SLEEPING;
    }
    return change(self, walk, event);
}

/* A table that has room for every task lists all that have a priority. So if the firmware reports
 * priorities, a holder that is not listed has ended. */
static void find_ended_holders(struct mt_ring_states *self)
{
    const struct mt_ring_kernel_table *table = &self->tracks->dump->kernel;
    bool has_priorities = false;
    for (size_t i = 0; i < table->tasks.count; i++)
        has_priorities |= table->tasks.items[i].priority != MT_RING_NO_PRIORITY;
    for (size_t i = 0; has_priorities && !table->too_many_tasks && i < table->objects.count; i++) {
        const struct mt_ring_kernel_object *object = &table->objects.items[i];
        mt_track_id id =
            object->taken && object->taker ? mt_ring_unlisted_task(self->tracks, object->taker) : 0;
        if (id && id != self->seat->task && !self->tasks.items[id].outlook.first)
            self->tasks.items[id].ended = true;
    }
}

static struct mt_error *consult_table(struct mt_ring_states *self)
{
    const struct mt_ring_kernel_table *table = &self->tracks->dump->kernel;
    for (size_t i = 0; i < table->tasks.count; i++) {
        mt_track_id id;
        MT_TRY(mt_ring_task_track(self->tracks, table->tasks.items[i].id, MT_RING_AT_END, &id));
        MT_TRY(cover(self));
        if (!self->tasks.items[id].outlook.first)
            self->tasks.items[id].outlook.entry = &table->tasks.items[i];
    }
    return NULL;
}

static void stop_waiting(struct mt_ring_states *self)
{
    self->seat->leaves_as = MT_RUNNABLE;
    self->seat->object = 0;
}

static struct mt_error *run(struct mt_ring_states *self, struct mt_ring_walk *walk,
                            enum mt_quality quality)
{
    if (self->seat->halted || !self->seat->task)
        return NULL;
    return change(self, walk,
                  (struct mt_event){.track = self->seat->task,
                                    .quality = quality,
                                    .state = walk->isr ? MT_RUNNABLE : MT_RUNNING});
}

void mt_ring_states_forget(struct mt_ring_states *states, const struct mt_ring_walk *walk)
{
    for (size_t id = 0; id < states->tasks.count; id++)
        states->tasks.items[id].state = MT_STATE_UNKNOWN;
    for (unsigned core = 0; core < MT_RING_CORES; core++)
        states->seats[core] = (struct mt_ring_seat){
            .task = core == walk->core ? walk->task : walk->others[core].task};
}

struct mt_error *mt_ring_states_hide(struct mt_ring_states *states, struct mt_ring_walk *walk,
                                     mt_track_id task)
{
    MT_TRY(cover(states));
    return change(
        states, walk,
        (struct mt_event){.track = task, .quality = MT_DEGRADED, .flags = MT_EVENT_TRUNCATED});
}

struct mt_error *mt_ring_states_start(struct mt_ring_states *states, struct mt_ring_walk *walk,
                                      const struct mt_ring_stretch *stretch)
{
    MT_TRY(cover(states));
    states->seat = &states->seats[walk->core];
    states->seat->task = walk->task;
    if (stretch->has_table) {
        MT_TRY(consult_table(states));
        find_ended_holders(states);
    }
    if (stretch->has_context) {
        states->seat->halted = false;
        stop_waiting(states);
    }
    if (stretch->after_loss)
        states->seat->leaves_as = MT_STATE_UNKNOWN;
    MT_TRY(cover(states));
    size_t track_count = states->tracks->source->trace->tracks.count; /* infer() may add objects */
    for (mt_track_id id = 1; id < track_count; id++) {
        struct mt_ring_task_state *task = &states->tasks.items[id];
        if (!stretch->continues)
            task->state = MT_STATE_UNKNOWN;
        if ((id == states->seat->task && !states->seat->halted) ||
            task->state != MT_STATE_UNKNOWN || mt_ring_walk_other_core(walk, id) >= 0)
            continue;
        if (task->outlook.created || (task->ended && !task->outlook.first && !task->outlook.entry))
            MT_TRY(
                change(states, walk,
                       (struct mt_event){.track = id,
                                         .state = MT_ABSENT,
                                         .flags = stretch->has_context ? 0 : MT_EVENT_SINCE_GAP}));
        else
            MT_TRY(infer(states, walk, id));
    }
    return run(states, walk, MT_VALID);
}

static struct mt_error *switch_out(struct mt_ring_states *self, struct mt_ring_walk *walk)
{
    /* If the cores' timestamps differ a little, the task may have its next core already. */
    if (mt_ring_walk_other_core(walk, self->seat->task) >= 0)
        return NULL;
    struct mt_ring_task_state *task = &self->tasks.items[self->seat->task];
    struct mt_event event = {
        .track = self->seat->task, .state = self->seat->leaves_as, .object = self->seat->object};
    if (is_startup(self, self->seat->task))
        event.state = MT_ABSENT;
    if (!event.state)
        return infer(self, walk, self->seat->task);
    task->ended = self->seat->leaves_as == MT_ABSENT;
    return change(self, walk, event);
}

/* Nothing shows that a task runs as soon as the interrupt that woke it returns. */
static bool is_guess(const struct mt_ring_states *self, const struct mt_ring_walk *walk)
{
    const struct mt_ring_record *record = &self->tracks->dump->records.whole.items[walk->at];
    return record->kind == MT_RING_PROCEED && walk->at && record[-1].kind == MT_RING_ISR_EXIT &&
           record[-1].ticks == record->ticks;
}

static struct mt_error *switch_to(struct mt_ring_states *self, struct mt_ring_walk *walk,
                                  mt_track_id id)
{
    if (id == self->seat->task && self->seat->leaves_as != MT_ABSENT && !self->seat->halted)
        return NULL;
    if (!self->seat->halted)
        MT_TRY(switch_out(self, walk));
    self->seat->halted = false;
    enum mt_thread_state state = self->tasks.items[id].state;
    if (state == MT_SLEEPING || state == MT_BLOCKED)
        mt_source_warn(self->tracks->source,
                       "some waiting tasks ran without ram_trace_task_ready(), so their latency is "
                       "unknown and counts as waiting; call it wherever a task wakes");
    self->tasks.items[id].outlook = (struct mt_ring_task_outlook){0};
    self->seat->task = id;
    stop_waiting(self);
    return run(self, walk, is_guess(self, walk) ? MT_ESTIMATED : MT_VALID);
}

/* Kernels report a wait for an object, and then the delay of its timeout or the suspension. So the
 * latter says nothing if the former may have been lost. */
static void begin_wait(struct mt_ring_states *self, mt_track_id object)
{
    if (self->seat->leaves_as == MT_ABSENT || (!object && self->seat->leaves_as != MT_RUNNABLE))
        return;
    self->seat->leaves_as = object ? MT_BLOCKED : MT_SLEEPING;
    self->seat->object = object;
}

/* A kernel also reports a task as ready when it only moves it to the queue of another priority. */
static bool is_surely_woken(const struct mt_ring_task_state *task)
{
    return task->state != MT_STATE_UNKNOWN || task->outlook.created ||
           (!task->outlook.requeued && task->outlook.next == MT_RING_SWITCH);
}

static struct mt_error *change_other(struct mt_ring_states *self, struct mt_ring_walk *walk,
                                     const struct mt_ring_kernel_record *record)
{
    struct mt_ring_task_state *task = &self->tasks.items[record->subject];
    struct mt_event event = {.track = record->subject};
    if (record->kind == MT_RING_READY) {
        event.state = MT_RUNNABLE;
        event.flags = MT_EVENT_WOKEN;
        event.quality = is_surely_woken(task) ? MT_VALID : MT_ESTIMATED;
        /* A tickless kernel handles the tick that ends a sleep in its idle task. */
        if ((record->isr || !self->seat->halted) &&
            mt_ring_track(self->tracks, mt_ring_actor(record))->role != MT_IDLE_THREAD)
            event.from_track = mt_ring_actor(record);
    } else {
        event.state = record->kind == MT_RING_SUSPEND ? MT_SLEEPING : MT_ABSENT;
    }
    task->ended = record->kind == MT_RING_TASK_END;
    task->outlook = (struct mt_ring_task_outlook){0};
    return change(self, walk, event);
}

static void change_own(struct mt_ring_states *self, enum mt_ring_kind kind)
{
    if (kind == MT_RING_SUSPEND) {
        begin_wait(self, 0);
    } else if (self->seat->leaves_as != MT_ABSENT) {
        stop_waiting(self);
        self->seat->leaves_as = kind == MT_RING_TASK_END ? MT_ABSENT : MT_RUNNABLE;
    }
}

/* A new task that is not reported as ready later is in the state that later records imply. */
static struct mt_error *create(struct mt_ring_states *self, struct mt_ring_walk *walk,
                               mt_track_id id)
{
    const struct mt_ring_task_state *task = &self->tasks.items[id];
    bool is_new = task->state == MT_ABSENT && task->outlook.created;
    return is_new && task->outlook.first == MT_RING_SWITCH ? infer(self, walk, id) : NULL;
}

struct mt_error *mt_ring_states_follow(struct mt_ring_states *states, struct mt_ring_walk *walk,
                                       const struct mt_ring_kernel_record *record)
{
    MT_TRY(cover(states));
    states->seat = &states->seats[walk->core];
    int other = record->subject ? mt_ring_walk_other_core(walk, record->subject) : -1;
    switch (record->kind) {
    case MT_RING_HALT:
        if (states->seat->leaves_as == MT_RUNNABLE) /* Only the table knows of the wait. */
            states->seat->leaves_as = MT_STATE_UNKNOWN;
        states->seat->halted = true;
        return switch_out(states, walk);
    case MT_RING_SWITCH:
    case MT_RING_PROCEED:
        return switch_to(states, walk, record->task);
    case MT_RING_ISR_ENTER:
    case MT_RING_ISR_EXIT:
        return run(states, walk, MT_VALID);
    case MT_RING_PRIORITY:
        return create(states, walk, record->subject);
    case MT_RING_WAIT:
        begin_wait(states, record->subject);
        return NULL;
    case MT_RING_READY:
    case MT_RING_SUSPEND:
    case MT_RING_TASK_END:
        if (other >= 0)
            states->seat = &states->seats[other];
        if (record->subject != states->seat->task || states->seat->halted)
            return change_other(states, walk, record);
        change_own(states, record->kind);
        return NULL;
    case MT_RING_TAKE:
    case MT_RING_GIVE:
        if (!record->isr && record->subject && record->subject == states->seat->object)
            stop_waiting(states);
        return NULL;
    default:
        return NULL;
    }
}
