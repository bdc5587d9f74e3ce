#include "hitrace/sched_records.h"

#include "base/number.h"

/* Interprets the prev_state of a sched_switch. It is a letter, or in trace-cmd's raw output the
 * kernel's state bits, where 256 and above mean that the thread was preempted. */
static enum mt_thread_state state_after(struct mt_str text)
{
    int64_t bits;
    if (mt_parse_int(text, &bits))
        return bits & 2      ? MT_BLOCKED
               : bits & 13   ? MT_SLEEPING
               : bits & 0xF0 ? MT_STATE_UNKNOWN
                             : MT_RUNNABLE;
    switch (text.size ? text.data[0] : '?') {
    case 'R':
        return MT_RUNNABLE;
    case 'D':
        return MT_BLOCKED;
    case 'X':
    case 'Z':
    case 'x':
    case '?':
        return MT_STATE_UNKNOWN;
    default:
        return MT_SLEEPING;
    }
}

static struct mt_error *read_switch(struct mt_timeline *self, mt_track_id writer)
{
    int64_t previous_tid;
    int64_t next_tid;
    if (!mt_timeline_int(self, "prev_pid", &previous_tid) ||
        !mt_timeline_int(self, "next_pid", &next_tid))
        return mt_timeline_skip(self);
    struct mt_kernel_tracks *tracks = &self->tracks;
    struct mt_str state = mt_timeline_text(self, "prev_state");
    struct mt_switch change = {.previous_state = state_after(state),
                               .writer = mt_timeline_working_thread(self, writer)};
    MT_TRY(mt_thread_track(tracks, previous_tid, mt_timeline_text(self, "prev_comm"), MT_UNKNOWN_ID,
                           &change.previous));
    MT_TRY(mt_thread_track(tracks, next_tid, mt_timeline_text(self, "next_comm"), MT_UNKNOWN_ID,
                           &change.event.thread));
    MT_TRY(mt_trace_intern(self->source->trace, state, &change.event.name));
    const struct mt_field *priority = mt_fields_find(&self->fields, MT_STR("next_prio"));
    if (priority)
        MT_TRY(mt_timeline_add_arg(self, *priority));
    if (change.previous &&
        (mt_str_is(state, "X") || mt_str_is(state, "Z") || mt_str_is(state, "x"))) {
        /* The thread has exited, so the kernel may give its ID to another one. */
        mt_thread_forget(tracks, previous_tid);
        MT_TRY(mt_timeline_add(self, (struct mt_event){.kind = MT_EVENT_END,
                                                       .flags = MT_EVENT_UNWIND,
                                                       .track = change.previous}));
    }
    if (!self->source->has_cpu_time)
        return NULL;
    change.event.args = self->args.items;
    change.event.arg_count = (uint32_t)self->args.count;
    MT_TRY(mt_cpu_track(tracks, self->record->cpu, &change.event.track));
    return mt_scheduler_switch(&self->scheduler, change);
}

static struct mt_error *read_wakeup(struct mt_timeline *self, mt_track_id writer)
{
    (void)writer;
    int64_t tid;
    if (!mt_timeline_int(self, "pid", &tid))
        return mt_timeline_skip(self);
    mt_track_id thread;
    MT_TRY(mt_thread_track(&self->tracks, tid, mt_timeline_text(self, "comm"), MT_UNKNOWN_ID,
                           &thread));
    self->losses.has_wakeups = true;
    /* During a loss, it may run at once on the CPU that we cannot see. */
    return mt_losses_under_way(&self->losses) ? NULL : mt_scheduler_wake(&self->scheduler, thread);
}

static struct mt_error *read_binder(struct mt_timeline *self, mt_track_id writer)
{
    int64_t transaction;
    if (!mt_timeline_int(self, "transaction", &transaction))
        return NULL; /* it only serves to infer a hand-over */
    mt_track_id cpu;
    MT_TRY(mt_cpu_track(&self->tracks, self->record->cpu, &cpu));
    bool sends = mt_str_is(self->record->name, "binder_transaction");
    return (sends ? mt_scheduler_send : mt_scheduler_receive)(
        &self->scheduler, cpu, mt_timeline_working_thread(self, writer), transaction);
}

struct mt_error *mt_sched_read_record(struct mt_timeline *self, mt_track_id writer)
{
    static const struct {
        const char *name;
        mt_record_fn *read;
        bool needs_switches;
    } readers[] = {{"sched_switch", read_switch, false},
                   {"sched_wakeup", read_wakeup, true},
                   {"sched_waking", read_wakeup, true},
                   {"sched_wakeup_new", read_wakeup, true},
                   {"binder_transaction", read_binder, true},
                   {"binder_transaction_received", read_binder, true}};

    for (size_t i = 0; i < MT_COUNT(readers); i++) {
        if (mt_str_is(self->record->name, readers[i].name) &&
            (!readers[i].needs_switches || self->source->has_cpu_time)) {
            MT_TRY(mt_timeline_load_fields(self));
            return readers[i].read(self, writer);
        }
    }
    return NULL;
}
