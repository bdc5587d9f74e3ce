#include "hitrace/scheduler.h"

#include <assert.h>

static struct mt_scheduler_thread *thread_of(const struct mt_scheduler *self, mt_track_id id)
{
    return &self->tracks.items[id].thread;
}

static struct mt_scheduler_cpu *cpu_of(const struct mt_scheduler *self, mt_track_id id)
{
    return &self->tracks.items[id].cpu;
}

/* Each stretch on a CPU gets a stretch of Running of its own. Other states are not repeated. */
static struct mt_error *emit_state(struct mt_scheduler *self, struct mt_event event)
{
    if (!event.track ||
        (thread_of(self, event.track)->state == event.state && event.state != MT_RUNNING))
        return NULL;
    thread_of(self, event.track)->state = event.state;
    event.kind = MT_EVENT_STATE;
    event.flags |= MT_EVENT_SYNTHETIC;
    return self->emit(self->emit_state, &event);
}

static struct mt_error *change_state(struct mt_scheduler *self, mt_track_id id,
                                     enum mt_thread_state state, enum mt_quality quality)
{
    return emit_state(self, (struct mt_event){.quality = quality, .track = id, .state = state});
}

struct mt_error *mt_scheduler_set_state(struct mt_scheduler *self, mt_track_id thread,
                                        enum mt_thread_state state, enum mt_quality quality)
{
    MT_TRY(MT_VEC_COVER(&self->tracks, thread));
    assert(state != MT_RUNNING && !thread_of(self, thread)->cpu);
    return change_state(self, thread, state, quality);
}

/* Changes the state of a thread unless it runs on some CPU. */
static struct mt_error *change_waiting(struct mt_scheduler *self, mt_track_id id,
                                       enum mt_thread_state state, enum mt_quality quality)
{
    return thread_of(self, id)->cpu ? NULL : change_state(self, id, state, quality);
}

static struct mt_error *take_off(struct mt_scheduler *self, mt_track_id cpu,
                                 enum mt_thread_state state, enum mt_quality quality)
{
    mt_track_id thread = cpu_of(self, cpu)->running;
    cpu_of(self, cpu)->running = 0;
    thread_of(self, thread)->cpu = 0;
    return change_state(self, thread, state, quality);
}

static struct mt_event inferred_switch(mt_track_id cpu, mt_track_id thread)
{
    return (struct mt_event){.kind = MT_EVENT_SWITCH,
                             .quality = MT_ESTIMATED,
                             .flags = MT_EVENT_SYNTHETIC,
                             .track = cpu,
                             .thread = thread};
}

static void set_lost(struct mt_scheduler *self, struct mt_scheduler_cpu *cpu, bool lost)
{
    self->lost_cpus = self->lost_cpus + lost - cpu->lost;
    cpu->lost = lost;
}

/* Emits a switch on a CPU that has no thread. */
static struct mt_error *put_on(struct mt_scheduler *self, struct mt_event event)
{
    struct mt_scheduler_cpu *cpu = cpu_of(self, event.track);
    struct mt_scheduler_thread *thread = thread_of(self, event.thread);
    if (thread->cpu) { /* the switch that took it off the other CPU is late, or absent */
        struct mt_event idle = inferred_switch(thread->cpu, 0);
        cpu_of(self, thread->cpu)->running = 0;
        MT_TRY(self->emit(self->emit_state, &idle));
    }
    set_lost(self, cpu, false);
    cpu->has_transaction = false;
    cpu->running = event.thread;
    thread->cpu = event.thread ? event.track : 0;
    thread->switched_in = event.quality == MT_VALID;
    MT_TRY(change_state(self, event.thread, MT_RUNNING, event.quality));
    return self->emit(self->emit_state, &event);
}

/* The thread that gives the CPU away waits, for the reply or for the next request. */
static struct mt_error *hand_over(struct mt_scheduler *self, mt_track_id cpu, mt_track_id thread)
{
    mt_track_id owner = cpu_of(self, cpu)->owner;
    if (owner)
        thread_of(self, owner)->borrower = thread == owner ? 0 : thread;
    self->hand_overs++;
    MT_TRY(take_off(self, cpu, MT_SLEEPING, MT_ESTIMATED));
    return put_on(self, inferred_switch(cpu, thread));
}

static struct mt_error *switch_out(struct mt_scheduler *self, const struct mt_switch *change)
{
    mt_track_id id = change->event.track;
    const struct mt_scheduler_cpu *cpu = cpu_of(self, id);
    if (cpu->running && cpu->running == thread_of(self, change->previous)->borrower)
        return take_off(self, id, change->previous_state, MT_ESTIMATED);
    thread_of(self, cpu->owner)->borrower = 0;
    if (cpu->running && cpu->running == change->previous)
        return take_off(self, id, change->previous_state, MT_VALID);
    MT_TRY(take_off(self, id, MT_STATE_UNKNOWN, MT_ESTIMATED));
    return change_waiting(self, change->previous, change->previous_state, MT_VALID);
}

/* Where the incoming thread writes a switch, as on HongMeng, the writer shows who really runs. */
static struct mt_error *update_loan(struct mt_scheduler *self, const struct mt_switch *change)
{
    mt_track_id next = change->event.thread;
    if (!next || !change->writer)
        return NULL;
    self->incoming_lead += (change->writer == next) - (change->writer == change->previous);
    if (change->writer == change->previous || self->incoming_lead <= 0)
        return NULL;
    mt_track_id before = thread_of(self, next)->borrower;
    mt_track_id borrower = change->writer == next ? 0 : change->writer;
    if (borrower == before)
        return NULL;
    thread_of(self, next)->borrower = borrower;
    self->hand_overs++;
    return change_waiting(self, before ? before : next, MT_SLEEPING, MT_ESTIMATED);
}

struct mt_error *mt_scheduler_switch(struct mt_scheduler *self, struct mt_switch change)
{
    struct mt_event *event = &change.event;
    MT_TRY(MT_VEC_COVER(&self->tracks, MT_MAX(MT_MAX(event->track, event->thread),
                                              MT_MAX(change.previous, change.writer))));
    MT_TRY(switch_out(self, &change));
    MT_TRY(update_loan(self, &change));
    cpu_of(self, event->track)->owner = event->thread;
    event->kind = MT_EVENT_SWITCH;
    if (thread_of(self, event->thread)->borrower) {
        event->thread = thread_of(self, event->thread)->borrower;
        event->quality = MT_ESTIMATED;
    }
    return put_on(self, *event);
}

struct mt_error *mt_scheduler_wake(struct mt_scheduler *self, mt_track_id thread)
{
    MT_TRY(MT_VEC_COVER(&self->tracks, thread));
    mt_track_id borrower = thread_of(self, thread)->borrower;
    struct mt_event event = {.quality = borrower ? MT_ESTIMATED : MT_VALID,
                             .flags = MT_EVENT_WOKEN,
                             .track = borrower ? borrower : thread,
                             .state = MT_RUNNABLE};
    /* A thread can be woken before it has left its CPU. */
    return thread_of(self, event.track)->cpu ? NULL : emit_state(self, event);
}

struct mt_error *mt_scheduler_see(struct mt_scheduler *self, mt_track_id id, mt_track_id thread)
{
    MT_TRY(MT_VEC_COVER(&self->tracks, MT_MAX(id, thread)));
    struct mt_scheduler_cpu *cpu = cpu_of(self, id);
    const struct mt_scheduler_thread *seen = thread_of(self, thread);
    set_lost(self, cpu, false);
    /* A thread that migrates as it writes a record can leave it in the buffer of its old CPU. */
    if (!thread || seen->cpu == id || (seen->cpu && seen->switched_in))
        return NULL;
    if (thread == cpu->owner && seen->borrower)
        return hand_over(self, id, thread);
    MT_TRY(take_off(self, id, MT_STATE_UNKNOWN, MT_ESTIMATED));
    return put_on(self, inferred_switch(id, thread));
}

struct mt_error *mt_scheduler_send(struct mt_scheduler *self, mt_track_id id, mt_track_id thread,
                                   int64_t transaction)
{
    MT_TRY(mt_scheduler_see(self, id, thread));
    struct mt_scheduler_cpu *cpu = cpu_of(self, id);
    cpu->has_transaction = thread && cpu->running == thread;
    cpu->transaction = transaction;
    if (!cpu->owner && cpu->has_transaction)
        cpu->owner = thread;
    return NULL;
}

struct mt_error *mt_scheduler_receive(struct mt_scheduler *self, mt_track_id id, mt_track_id thread,
                                      int64_t transaction)
{
    MT_TRY(MT_VEC_COVER(&self->tracks, MT_MAX(id, thread)));
    const struct mt_scheduler_cpu *cpu = cpu_of(self, id);
    bool direct = cpu->has_transaction && cpu->transaction == transaction;
    return direct && thread && thread != cpu->running ? hand_over(self, id, thread) : NULL;
}

struct mt_error *mt_scheduler_set_interrupt(struct mt_scheduler *self, mt_track_id cpu,
                                            mt_track_id interrupt)
{
    MT_TRY(MT_VEC_COVER(&self->tracks, cpu));
    cpu_of(self, cpu)->interrupt = interrupt;
    return NULL;
}

struct mt_error *mt_scheduler_lose(struct mt_scheduler *self, mt_track_id id)
{
    MT_TRY(MT_VEC_COVER(&self->tracks, id));
    struct mt_scheduler_cpu *cpu = cpu_of(self, id);
    thread_of(self, cpu->owner)->borrower = 0;
    cpu->owner = cpu->interrupt = 0;
    cpu->has_transaction = false;
    set_lost(self, cpu, true);
    return take_off(self, id, MT_STATE_UNKNOWN, MT_DEGRADED);
}

void mt_scheduler_deinit(struct mt_scheduler *self)
{
    MT_VEC_FREE(&self->tracks);
}
