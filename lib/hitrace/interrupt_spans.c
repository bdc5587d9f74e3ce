#include "hitrace/interrupt_spans.h"

#include <inttypes.h>

#define CATEGORY "irq"

struct interrupt {
    enum mt_interrupt_kind kind;
    int64_t number;     /* 0 for an IPI */
    uint64_t id;        /* what its entry and its exit have in common */
    struct mt_str name; /* the exit of an IRQ has none */
};

static bool is_in_action(char c)
{
    return c != ']';
}

/* The kernel's order, for a record that has only the number. */
static struct mt_str softirq_name(int64_t vector)
{
    static const char *const names[] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                        "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    return mt_str_of((uint64_t)vector < MT_COUNT(names) ? names[vector] : "softirq");
}

static bool parse(const struct mt_span_reading *reading, enum mt_interrupt_kind kind,
                  struct interrupt *out)
{
    *out = (struct interrupt){.kind = kind};
    if (kind == MT_IPI) {
        out->name = mt_str_trim(reading->record->content);
        if (mt_str_ends(out->name, ")") && mt_str_eat(&out->name, "("))
            out->name.size--;
        out->id = mt_hash_text(out->name);
        return out->name.size;
    }
    const char *key = kind == MT_IRQ ? "irq=" : kind == MT_VECTOR ? "vector=" : "vec=";
    if (!mt_record_number(reading->record, MT_IRQ_NUMBER, key, &out->number))
        return false;
    out->id = (uint64_t)out->number;
    if (kind == MT_IRQ) {
        struct mt_str name = reading->record->kind == MT_RECORD_IRQ_EXIT && reading->record->values
                                 ? MT_STR("")
                                 : mt_record_string(reading->record, MT_IRQ_TEXT, " name=");
        out->name = mt_str_trim(mt_str_head(name, mt_str_find(name, MT_STR(" handler="))));
    } else if (kind == MT_VECTOR) {
        struct mt_str event = reading->record->name;
        out->name = mt_str_head(event, mt_str_find_last(event, '_'));
    } else {
        struct mt_str rest = mt_record_string(reading->record, MT_IRQ_TEXT, "action=");
        out->name = rest.size ? mt_str_take(&rest, is_in_action) : softirq_name(out->number);
    }
    return true;
}

static struct mt_interrupt_cpu *find_cpu(const struct mt_interrupt_spans *self, int64_t cpu)
{
    uint32_t slot = mt_map_get(&self->cpu_slots.by_key, (uint64_t)cpu);
    return slot ? &self->cpus.items[slot] : NULL;
}

/* Devices that share an IRQ have a track each. */
static struct mt_error *find_track(struct mt_interrupt_spans *self,
                                   const struct interrupt *interrupt, mt_track_id *track)
{
    struct mt_span_reading *reading = self->threads->reading;
    int64_t cpu = reading->record->cpu;
    uint64_t key = mt_hash_mix(mt_hash_mix(mt_hash_text(interrupt->name) + interrupt->id) +
                               mt_map_key(interrupt->kind, (uint32_t)cpu));
    *track = mt_map_get(&self->tracks, key);
    if (*track)
        return NULL;
    self->name.size = 0;
    if (interrupt->kind == MT_IRQ)
        mt_buf_printf(&self->name, "IRQ %" PRId64 " (%.*s)", interrupt->number,
                      MT_STR_ARG(interrupt->name));
    else if (interrupt->kind != MT_SOFTIRQ)
        mt_buf_printf(&self->name, "%s (%.*s)", interrupt->kind == MT_IPI ? "IPI" : "IRQ",
                      MT_STR_ARG(interrupt->name));
    else
        mt_buf_printf(&self->name, "softirq %.*s", MT_STR_ARG(interrupt->name));
    mt_buf_printf(&self->name, " on CPU %" PRId64, cpu);
    MT_TRY(mt_buf_error(&self->name));
    mt_track_id on_cpu;
    MT_TRY(mt_cpu_track(reading->tracks, cpu, &on_cpu));
    MT_TRY(mt_trace_add_track(reading->tracks->source, MT_TRACK_INTERRUPT, interrupt->number,
                              mt_buf_str(&self->name), track));
    mt_trace_track(mt_span_trace(reading), *track)->on_cpu = on_cpu;
    return mt_map_put(&self->tracks, key, *track);
}

static struct mt_error *begin_span(struct mt_interrupt_spans *self,
                                   const struct interrupt *interrupt, mt_track_id *track)
{
    struct mt_span_reading *reading = self->threads->reading;
    MT_TRY(find_track(self, interrupt, track));
    if (interrupt->kind == MT_SOFTIRQ)
        return mt_span_start(reading, MT_EVENT_BEGIN, *track, CATEGORY, interrupt->name);
    self->name.size = 0;
    mt_buf_puts(&self->name, interrupt->kind == MT_IPI ? "IPI (" : "IRQ (");
    mt_buf_add(&self->name, interrupt->name);
    mt_buf_puts(&self->name, ")");
    MT_TRY(mt_buf_error(&self->name));
    if (interrupt->kind == MT_IRQ)
        MT_TRY(mt_span_add_int(reading, "irq", interrupt->number));
    return mt_span_start(reading, MT_EVENT_BEGIN, *track, CATEGORY, mt_buf_str(&self->name));
}

static struct mt_open_interrupt take_at(struct mt_interrupt_cpu *cpu, size_t index)
{
    struct mt_open_interrupt taken = cpu->open[index];
    memmove(&cpu->open[index], &cpu->open[index + 1], (--cpu->count - index) * sizeof taken);
    return taken;
}

/* Removes the interrupt from those that are open on the CPU, if it is among them. */
static bool take(struct mt_interrupt_cpu *cpu, const struct interrupt *interrupt,
                 struct mt_open_interrupt *taken)
{
    for (size_t at = cpu ? cpu->count : 0; at; at--) {
        if (cpu->open[at - 1].kind == interrupt->kind && cpu->open[at - 1].id == interrupt->id) {
            *taken = take_at(cpu, at - 1);
            return true;
        }
    }
    return false;
}

static struct mt_error *enter_on_cpu(struct mt_interrupt_spans *self,
                                     const struct interrupt *interrupt)
{
    struct mt_span_reading *reading = self->threads->reading;
    uint32_t slot;
    MT_TRY(mt_slots_put(&self->cpu_slots, (uint64_t)reading->record->cpu, &slot));
    MT_TRY(MT_VEC_COVER(&self->cpus, slot));
    struct mt_interrupt_cpu *cpu = &self->cpus.items[slot];
    struct mt_open_interrupt earlier = {0};
    /* On Arm, an IPI's span includes the softirqs that follow it, so another can come inside. */
    bool replaces = interrupt->kind != MT_IPI && take(cpu, interrupt, &earlier);
    if (!replaces && cpu->count == MT_NESTED_INTERRUPTS)
        earlier = take_at(cpu, 0);
    MT_TRY(mt_span_cut(reading, earlier.track, MT_ESTIMATED));

    struct mt_open_interrupt open = {interrupt->kind, interrupt->id, reading->number, 0, false};
    if (!reading->planning)
        MT_TRY(begin_span(self, interrupt, &open.track));
    /* Without its exit, nothing shows how long it ran or which records are its own. */
    if (mt_span_fate(reading, open.number) & MT_FATE_UNENDED)
        return mt_span_cut(reading, open.track, MT_ESTIMATED);
    cpu->open[cpu->count++] = open;
    return mt_span_learn(reading, open.number, MT_FATE_UNENDED, 0);
}

static bool is_softirq_thread(const struct mt_span_reading *reading)
{
    struct mt_str name = mt_trace_track_name(mt_span_trace(reading), reading->thread);
    return mt_str_starts(name, "ksoftirqd/") || mt_str_starts(name, "ktimers/") ||
           mt_str_starts(name, "ktimersoftd/");
}

struct mt_error *mt_interrupt_enter(struct mt_interrupt_spans *self, enum mt_interrupt_kind kind)
{
    struct mt_span_reading *reading = self->threads->reading;
    struct interrupt interrupt;
    if (!parse(reading, kind, &interrupt))
        return mt_span_skip_record(reading);
    if (kind != MT_SOFTIRQ || !reading->thread)
        return enter_on_cpu(self, &interrupt);

    MT_TRY(mt_thread_span_give_up(self->threads, MT_THREAD_SOFTIRQ));
    unsigned fate = mt_span_fate(reading, reading->number);
    bool is_work = is_softirq_thread(reading) ||
                   (fate & (MT_FATE_PREEMPTED | MT_FATE_UNENDED)) == MT_FATE_PREEMPTED;
    /* The first reading does not know yet whether it is preempted, so it follows both. */
    if (!is_work)
        MT_TRY(enter_on_cpu(self, &interrupt));
    if (!is_work && !reading->planning)
        return NULL;
    struct mt_thread_span span = {.kind = MT_THREAD_SOFTIRQ, .id = interrupt.id};
    mt_track_id track;
    return mt_thread_span_begin(self->threads, span, CATEGORY, interrupt.name, &track);
}

struct mt_error *mt_interrupt_exit(struct mt_interrupt_spans *self, enum mt_interrupt_kind kind)
{
    struct mt_span_reading *reading = self->threads->reading;
    struct interrupt interrupt;
    if (!parse(reading, kind, &interrupt))
        return mt_span_skip_record(reading);
    struct mt_thread_span *work = NULL;
    if (kind == MT_SOFTIRQ)
        MT_TRY(mt_thread_span_surface(self->threads, MT_THREAD_SOFTIRQ, interrupt.id, &work));
    if (work)
        MT_TRY(mt_thread_span_end(self->threads, MT_VALID));
    struct mt_open_interrupt open;
    if (!take(find_cpu(self, reading->record->cpu), &interrupt, &open)) {
        reading->unbegun += !work;
        return NULL;
    }
    struct mt_str result = mt_str_trim(mt_record_string(reading->record, MT_IRQ_TEXT, " ret="));
    if (result.size == 1 && mt_is_digit(result.data[0])) /* trace-cmd's raw output */
        result = mt_str_is(result, "0") ? MT_STR("unhandled") : MT_STR("handled");
    if (kind == MT_IRQ && result.size)
        MT_TRY(mt_span_add_text(reading, "ret", result));
    MT_TRY(mt_span_learn(reading, open.number, 0, MT_FATE_UNENDED));
    return mt_span_end(reading, open.track, MT_VALID);
}

struct mt_error *mt_interrupts_switch(struct mt_interrupt_spans *self)
{
    struct mt_span_reading *reading = self->threads->reading;
    struct mt_interrupt_cpu *cpu = find_cpu(self, reading->record->cpu);
    for (size_t at = cpu ? cpu->count : 0; at; at--) {
        cpu->open[at - 1].switched = true;
        if (cpu->open[at - 1].kind != MT_SOFTIRQ)
            continue;
        struct mt_open_interrupt open = take_at(cpu, at - 1);
        MT_TRY(mt_span_learn(reading, open.number, MT_FATE_PREEMPTED, 0));
        MT_TRY(mt_span_cut(reading, open.track, MT_ESTIMATED));
    }
    return NULL;
}

struct mt_error *mt_interrupts_lose(struct mt_interrupt_spans *self, int64_t lost_cpu)
{
    uint32_t only = mt_map_get(&self->cpu_slots.by_key, (uint64_t)lost_cpu);
    for (size_t slot = 1; slot < self->cpus.count; slot++) {
        struct mt_interrupt_cpu *cpu = &self->cpus.items[slot];
        while ((slot == only || lost_cpu == MT_UNKNOWN_ID) && cpu->count)
            MT_TRY(mt_span_cut(self->threads->reading, cpu->open[--cpu->count].track, MT_DEGRADED));
    }
    return NULL;
}

mt_track_id mt_interrupt_on(const struct mt_interrupt_spans *self, int64_t number)
{
    const struct mt_interrupt_cpu *cpu = find_cpu(self, number);
    if (!cpu || !cpu->count || cpu->open[cpu->count - 1].switched)
        return 0;
    return cpu->open[cpu->count - 1].track;
}

void mt_interrupt_spans_deinit(struct mt_interrupt_spans *self)
{
    mt_slots_deinit(&self->cpu_slots);
    MT_VEC_FREE(&self->cpus);
    mt_map_deinit(&self->tracks);
    mt_buf_deinit(&self->name);
}
