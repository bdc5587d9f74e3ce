#include "hitrace/sched_records.h"

#include "base/number.h"

/* Returns the letter of a prev_state that trace-cmd's raw output gives as the kernel's bits, in
 * decimal or hexadecimal. Those from 256 on mean that the thread was preempted. 64 is unknown,
 * because it means dead before Linux 4.14 and parked since. */
static struct mt_str state_letters(struct mt_str text)
{
    struct mt_str digits = text;
    unsigned base = mt_str_eat(&digits, "0x") ? 16 : 10;
    uint64_t bits;
    if (!mt_take_uint(&digits, base, &bits) || digits.size)
        return text;
    if (bits & 2)
        return MT_STR("D");
    if (bits & 0xFF)
        return (struct mt_str){&"SDTtXZ?I"[__builtin_ctzll(bits)], 1};
    return bits ? MT_STR("R+") : MT_STR("R");
}

static enum mt_thread_state state_after(struct mt_str text)
{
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

/* Reads a priority on the model's scale. Some versions of hitrace print HongMeng's 16 bits as an
 * unsigned number. */
static bool priority_of(const struct mt_timeline *self, const struct mt_field *field,
                        int32_t *priority)
{
    if (!field || field->type != MT_FIELD_INT || field->integer < INT16_MIN ||
        field->integer > UINT16_MAX)
        return false;
    int64_t value = field->integer;
    *priority = (int32_t)(value > INT16_MAX ? value - UINT16_MAX - 1 : value);
    if (self->source->negated_priorities)
        *priority = -*priority;
    return true;
}

static struct mt_error *read_priority(struct mt_timeline *self, size_t position, mt_track_id thread)
{
    int32_t priority;
    if (!thread || !self->source->has_cpu_time ||
        !priority_of(self, &self->values[position], &priority))
        return NULL;
    return mt_scheduler_set_priority(&self->scheduler, thread, priority);
}

static struct mt_error *add_next_priority(struct mt_timeline *self)
{
    const struct mt_field *priority = &self->values[MT_NEXT_PRIO];
    if (priority->type != MT_FIELD_INT)
        return priority->text.data ? mt_timeline_add_arg(self, *priority) : NULL;
    if (!self->next_prio_key)
        MT_TRY(mt_trace_intern(self->source->trace, MT_STR("next_prio"), &self->next_prio_key));
    return MT_VEC_PUSH(&self->args, (struct mt_arg){.key = self->next_prio_key,
                                                    .type = MT_ARG_INT,
                                                    .integer = priority->integer});
}

static struct mt_error *read_switch(struct mt_timeline *self, mt_track_id writer)
{
    int64_t previous_tid;
    int64_t next_tid;
    if (!mt_timeline_value(self, MT_PREV_PID, &previous_tid) ||
        !mt_timeline_value(self, MT_NEXT_PID, &next_tid))
        return mt_timeline_skip(self);
    struct mt_kernel_tracks *tracks = &self->tracks;
    struct mt_str state = state_letters(self->values[MT_PREV_STATE].text);
    struct mt_switch change = {.previous_state = state_after(state),
                               .writer = mt_timeline_working_thread(self, writer)};
    MT_TRY(mt_thread_track(tracks, previous_tid, self->values[MT_PREV_COMM].text, MT_UNKNOWN_ID,
                           &change.previous));
    MT_TRY(mt_thread_track(tracks, next_tid, self->values[MT_NEXT_COMM].text, MT_UNKNOWN_ID,
                           &change.event.thread));
    MT_TRY(mt_trace_intern(self->source->trace, state, &change.event.name));
    MT_TRY(add_next_priority(self));
    MT_TRY(read_priority(self, MT_PREV_PRIO, change.previous));
    MT_TRY(read_priority(self, MT_NEXT_PRIO, change.event.thread));
    if (change.previous &&
        (mt_str_is(state, "X") || mt_str_is(state, "Z") || mt_str_is(state, "x"))) {
        /* The thread has exited, so the kernel may give its ID to another one. */
        MT_TRY(mt_thread_forget(tracks, previous_tid));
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

/* What a record's flags say about the code that wrote it. */
enum context { UNKNOWN_CONTEXT, IN_THREAD, IN_SOFTIRQ, IN_HARD_IRQ };

/* The letter of an interrupt's context is the third flag, or the fourth in some real-time kernels,
 * and no other column uses these letters. Linux wakes a thread with interrupts off, so flags that
 * do not say so were not filled in, as by HongMeng and by converters. */
static enum context context_in(struct mt_str flags)
{
    for (size_t i = 0; i < flags.size; i++) {
        char flag = flags.data[i];
        if (flag == 'h' || flag == 'H' || flag == 'z' || flag == 'Z')
            return IN_HARD_IRQ;
        if (flag == 's')
            return IN_SOFTIRQ;
    }
    return mt_str_starts(flags, "d") || mt_str_starts(flags, "D") ? IN_THREAD : UNKNOWN_CONTEXT;
}

/* An idle thread has no work of its own, so it wakes others only for an interrupt. */
static struct mt_waker writer_in(const struct mt_timeline *self, enum context context,
                                 mt_track_id cpu, mt_track_id thread)
{
    mt_track_id open = mt_scheduler_interrupt(&self->scheduler, cpu);
    /* An IRQ whose own records are not in the trace can interrupt a softirq. */
    if (open && context == IN_HARD_IRQ &&
        mt_str_starts(mt_trace_track_name(self->source->trace, open), "softirq "))
        open = 0;
    if (open || context >= IN_SOFTIRQ || !mt_timeline_working_thread(self, thread))
        return (struct mt_waker){open, true};
    return (struct mt_waker){thread, false};
}

/* HongMeng runs its interrupt handlers in these threads, which only an interrupt wakes. */
static bool is_handler_thread(struct mt_str name)
{
    return mt_str_starts(name, "udk-irq-") || mt_str_starts(name, "dh-irq-bind-");
}

static struct mt_error *read_wakeup(struct mt_timeline *self, mt_track_id writer)
{
    const struct mt_record *record = self->record;
    int64_t tid;
    if (!mt_timeline_value(self, MT_WOKEN_PID, &tid))
        return mt_timeline_skip(self);
    struct mt_wakeup_record wakeup = {.kind = MT_WAKEUP};
    if (record->kind != MT_RECORD_WAKEUP)
        wakeup.kind = record->kind == MT_RECORD_WAKING ? MT_WAKING : MT_WAKEUP_NEW;
    struct mt_str name = self->values[MT_WOKEN_COMM].text;
    MT_TRY(mt_thread_track(&self->tracks, tid, name, MT_UNKNOWN_ID, &wakeup.thread));
    MT_TRY(mt_cpu_track(&self->tracks, record->cpu, &wakeup.cpu));
    enum context context = context_in(record->flags);
    self->source->hides_interrupts = context == UNKNOWN_CONTEXT && !self->scheduler.has_interrupts;
    if (self->records->is_hongmeng && is_handler_thread(name))
        context = IN_HARD_IRQ;
    wakeup.writer = writer_in(self, context, wakeup.cpu, writer);
    MT_TRY(read_priority(self, MT_WOKEN_PRIO, wakeup.thread));
    self->losses.has_wakeups = true;
    self->scheduler.has_wakings |= wakeup.kind == MT_WAKING;
    /* During a loss, it may run at once on the CPU that we cannot see. */
    return mt_losses_under_way(&self->losses) ? NULL : mt_scheduler_wake(&self->scheduler, wakeup);
}

/* A symbol may be followed by its module, and the last field of a text by anything. */
static struct mt_str first_word(const struct mt_timeline *self, const char *key)
{
    struct mt_str text = mt_timeline_text(self, key);
    return mt_str_split(&text, ' ');
}

static struct mt_error *read_blocked_reason(struct mt_timeline *self, mt_track_id writer)
{
    int64_t tid;
    if (!mt_timeline_int(self, "pid", &tid))
        return mt_timeline_skip(self);
    mt_track_id thread = mt_map_get(&self->tracks.threads, (uint64_t)tid);
    if (!thread)
        return NULL;
    struct mt_wait_reason reason = {.io_wait = mt_str_is(first_word(self, "iowait"), "1") ||
                                               mt_str_is(first_word(self, "io_wait"), "1")};
    struct mt_str caller = first_word(self, "caller");
    /* A null pointer names nothing, and neither does a converter's index of a symbol. */
    int64_t number;
    if (!mt_str_is(caller, "0x0") && !mt_str_is(caller, "(null)") &&
        (mt_str_starts(caller, "0x") || !mt_parse_int(caller, &number)))
        MT_TRY(mt_trace_intern(self->source->trace, caller, &reason.function));
    return mt_scheduler_explain(&self->scheduler, thread, writer, reason);
}

static struct mt_error *read_inheritance(struct mt_timeline *self, mt_track_id writer)
{
    (void)writer;
    int64_t tid;
    int32_t before;
    int32_t after;
    if (!mt_timeline_int(self, "pid", &tid) ||
        !priority_of(self, mt_fields_find(&self->fields, MT_STR("oldprio")), &before) ||
        !priority_of(self, mt_fields_find(&self->fields, MT_STR("newprio")), &after))
        return mt_timeline_skip(self);
    mt_track_id thread;
    MT_TRY(mt_thread_track(&self->tracks, tid, mt_timeline_text(self, "comm"), MT_UNKNOWN_ID,
                           &thread));
    return mt_scheduler_inherit(&self->scheduler, thread, before, after);
}

static struct mt_error *read_binder(struct mt_timeline *self, mt_track_id writer)
{
    int64_t transaction;
    if (!mt_timeline_value(self, MT_BINDER_ID, &transaction))
        return NULL; /* it only serves to infer a hand-over */
    mt_track_id cpu;
    MT_TRY(mt_cpu_track(&self->tracks, self->record->cpu, &cpu));
    bool sends = self->record->kind == MT_RECORD_BINDER_SEND;
    return (sends ? mt_scheduler_send : mt_scheduler_receive)(
        &self->scheduler, cpu, mt_timeline_working_thread(self, writer), transaction);
}

struct mt_error *mt_sched_read_record(struct mt_timeline *self, mt_track_id writer)
{
    static mt_record_fn *const readers[MT_RECORD_KINDS] = {
        [MT_RECORD_SWITCH] = read_switch,
        [MT_RECORD_WAKEUP] = read_wakeup,
        [MT_RECORD_WAKING] = read_wakeup,
        [MT_RECORD_WAKEUP_NEW] = read_wakeup,
        [MT_RECORD_BLOCKED_REASON] = read_blocked_reason,
        [MT_RECORD_INHERITANCE] = read_inheritance,
        [MT_RECORD_BINDER_SEND] = read_binder,
        [MT_RECORD_BINDER_RECEIVE] = read_binder,
    };
    enum mt_record_kind kind = self->record->kind;
    if (!readers[kind] || (kind != MT_RECORD_SWITCH && !self->source->has_cpu_time))
        return NULL;
    MT_TRY(mt_record_classes[kind].pick ? mt_timeline_load_values(self)
                                        : mt_timeline_load_fields(self));
    return readers[kind](self, writer);
}
