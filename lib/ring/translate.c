#include "ring/translate.h"

#include <assert.h>

static struct mt_error *add_switch(struct mt_ring_tracks *tracks, struct mt_ring_walk *walk,
                                   mt_track_id thread, unsigned flags)
{
    if (!tracks->source->has_cpu_time && flags & MT_EVENT_SYNTHETIC)
        return NULL;
    mt_track_id cpu;
    MT_TRY(mt_ring_cpu_track(tracks, &cpu));
    if (!tracks->source->has_cpu_time || thread != mt_ring_walk_on_cpu(walk))
        flags |= MT_EVENT_NO_HANDOVER;
    return mt_ring_walk_add(
        walk,
        (struct mt_event){.kind = MT_EVENT_SWITCH, .flags = flags, .track = cpu, .thread = thread});
}

/* Adds a mark or a span event. A name of the form "NAME::SUBNAME" is split into its two parts,
 * unless the event has a subname of its own. */
static struct mt_error *add_named(struct mt_ring_tracks *tracks, struct mt_ring_walk *walk,
                                  enum mt_event_kind kind, const struct mt_ring_record *record)
{
    struct mt_event event = {.kind = kind};
    mt_name_id subname_id;
    MT_TRY(mt_ring_string(tracks->symbols, record->a, &event.name));
    MT_TRY(mt_ring_string(tracks->symbols, (uint32_t)record->b, &subname_id));
    struct mt_str name =
        event.name ? mt_trace_name(tracks->source->trace, event.name) : MT_STR("[unnamed]");
    struct mt_str subname = mt_trace_name(tracks->source->trace, subname_id);
    size_t split = subname_id ? MT_STR_NOWHERE : mt_str_find(name, MT_STR("::"));
    if (split && split != MT_STR_NOWHERE) {
        subname = mt_str_tail(name, split + 2);
        name.size = split;
    }
    MT_TRY(mt_trace_intern(tracks->source->trace, name, &event.name));
    struct mt_arg arg = {.key = event.name, .type = MT_ARG_TEXT, .text = subname};
    return subname.size ? mt_ring_walk_add_with(walk, event, arg) : mt_ring_walk_add(walk, event);
}

/* Ends the calls that a task has open when it ends. */
static struct mt_error *end_calls(struct mt_ring_walk *walk, mt_track_id task)
{
    walk->task_ends &= task != walk->task;
    return mt_ring_walk_add(
        walk, (struct mt_event){.kind = MT_EVENT_END, .flags = MT_EVENT_UNWIND, .track = task});
}

/* A task that ends while it has the CPU runs on until it is switched out. */
static struct mt_error *end_task(struct mt_ring_tracks *tracks, struct mt_ring_walk *walk,
                                 uint32_t id)
{
    mt_track_id task;
    MT_TRY(mt_ring_task_track(tracks, id, walk->at, &task));
    int other = mt_ring_walk_other_core(walk, task);
    if (other >= 0)
        walk->others[other].task_ends = true;
    walk->task_ends |= task == walk->task;
    return task == walk->task || other >= 0 ? NULL : end_calls(walk, task);
}

static struct mt_error *add_heap_change(struct mt_ring_tracks *tracks, struct mt_ring_walk *walk,
                                        const struct mt_ring_record *record)
{
    struct mt_event event = {.kind = MT_EVENT_FREE, .address = record->a};
    if (record->kind == MT_RING_FREE)
        return mt_ring_walk_add(walk, event);
    event.kind = MT_EVENT_ALLOC;
    event.size = mt_ring_first(record->b);
    uint32_t index = mt_ring_second(record->b);
    assert(index < tracks->dump->kernel.allocators.count);
    MT_TRY(mt_ring_requester_name(tracks->symbols, &tracks->dump->kernel, index, &event.name));
    return mt_ring_walk_add(walk, event);
}

static struct mt_error *add_isr_change(struct mt_ring_tracks *tracks, struct mt_ring_walk *walk,
                                       const struct mt_ring_record *record)
{
    struct mt_event event = {.kind = MT_EVENT_END, .track = walk->isr};
    walk->halted &= record->kind == MT_RING_ISR_ENTER || record->kind == MT_RING_ISR_EXIT;
    if (record->kind == MT_RING_ISR_EXIT && walk->isr) {
        event.name = mt_trace_track(tracks->source->trace, walk->isr)->name;
        MT_TRY(mt_ring_walk_add(walk, event));
    }
    MT_TRY(mt_ring_isr_track(tracks, (uint32_t)record->b, &walk->isr));
    MT_TRY(add_switch(tracks, walk, mt_ring_walk_on_cpu(walk), MT_EVENT_SYNTHETIC));
    if (record->kind != MT_RING_ISR_ENTER || !walk->isr)
        return NULL;
    return mt_ring_walk_add(
        walk, (struct mt_event){.kind = MT_EVENT_BEGIN,
                                .name = mt_trace_track(tracks->source->trace, walk->isr)->name});
}

struct mt_error *mt_ring_translate(struct mt_ring_tracks *tracks, struct mt_ring_walk *walk,
                                   const struct mt_ring_record *record)
{
    struct mt_event event = {.kind = MT_EVENT_INSTANT};
    switch (record->kind) {
    case MT_RING_ENTER:
    case MT_RING_EXIT:
    case MT_RING_UNWIND:
        event.kind = record->kind == MT_RING_ENTER ? MT_EVENT_BEGIN : MT_EVENT_END;
        event.flags = record->kind == MT_RING_UNWIND ? MT_EVENT_UNWIND : 0;
        MT_TRY(mt_ring_function_name(tracks->symbols, record->a, &event.name));
        return mt_ring_walk_add(walk, event);
    case MT_RING_LOSS:
    case MT_RING_BLIND:
        return walk->task_ends ? end_calls(walk, walk->task) : NULL;
    case MT_RING_HALT:
    case MT_RING_PROCEED:
        walk->halted = record->kind == MT_RING_HALT;
        return walk->isr ? NULL
                         : add_switch(tracks, walk, mt_ring_walk_on_cpu(walk), MT_EVENT_SYNTHETIC);
    case MT_RING_SWITCH:
        walk->halted = false;
        if (walk->task_ends)
            MT_TRY(end_calls(walk, walk->task));
        MT_TRY(mt_ring_task_track(tracks, (uint32_t)record->b, walk->at, &walk->task));
        return add_switch(tracks, walk, walk->task, 0);
    case MT_RING_CONTEXT:
        MT_TRY(mt_ring_task_track(tracks, record->a, walk->at, &walk->task));
        return add_isr_change(tracks, walk, record);
    case MT_RING_ISR_ENTER:
    case MT_RING_ISR_EXIT:
    case MT_RING_RESUME:
        return add_isr_change(tracks, walk, record);
    case MT_RING_MARK:
        return add_named(tracks, walk, MT_EVENT_INSTANT, record);
    case MT_RING_SPAN_BEGIN:
        return add_named(tracks, walk, MT_EVENT_BEGIN, record);
    case MT_RING_SPAN_END:
        return add_named(tracks, walk, MT_EVENT_END, record);
    case MT_RING_COUNTER:
        MT_TRY(mt_ring_string(tracks->symbols, record->a, &event.name));
        return mt_ring_add_counter(tracks, walk, event.name, record->b);
    case MT_RING_TICK:
    case MT_RING_TRIGGER:
        MT_TRY(mt_trace_intern(tracks->source->trace,
                               record->kind == MT_RING_TICK ? MT_STR("tick") : MT_STR("trigger"),
                               &event.name));
        return mt_ring_walk_add(walk, event);
    case MT_RING_TASK_END:
        return end_task(tracks, walk, record->a);
    case MT_RING_ALLOC:
    case MT_RING_FREE:
        return add_heap_change(tracks, walk, record);
    default:
        return NULL;
    }
}
