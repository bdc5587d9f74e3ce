#include "ring/stream_table.h"

enum { MOST_AHEAD = 1024 };

static bool is_from(const struct mt_stream_entry *entry, struct mt_stream_moment since)
{
    return entry->events >= since.events && entry->ticks >= since.ticks;
}

struct mt_error *mt_stream_table_add(struct mt_stream_table *table,
                                     const struct mt_stream_entry *entry)
{
    MT_TRY(MT_VEC_COVER(&table->slots, entry->slot));
    table->latest = *entry;
    if (entry->kind == MT_STREAM_TABLE_END) {
        table->has_end = true;
        table->end = entry->slot;
    }
    /* Until the events reach it, an entry at least tells a role, a name or a stack's size. */
    struct mt_stream_slot *slot = &table->slots.items[entry->slot];
    if (!slot->known)
        slot->entry = *entry;
    return table->ahead.count < MOST_AHEAD ? MT_VEC_PUSH(&table->ahead, *entry) : NULL;
}

void mt_stream_table_reach(struct mt_stream_table *table, struct mt_stream_moment now)
{
    size_t reached = 0;
    for (; reached < table->ahead.count; reached++) {
        const struct mt_stream_entry *entry = &table->ahead.items[reached];
        if (entry->events > now.events || entry->ticks > now.ticks)
            break;
        for (size_t at = entry->first; at <= entry->slot; at++) {
            table->slots.items[at] = (struct mt_stream_slot){true, *entry};
            if (at < entry->slot)
                table->slots.items[at].entry.kind = MT_STREAM_TABLE_END;
        }
    }
    table->ahead.count -= reached;
    if (reached)
        memmove(table->ahead.items, table->ahead.items + reached,
                table->ahead.count * sizeof *table->ahead.items);
}

bool mt_stream_table_is_fresh(const struct mt_stream_table *table, struct mt_stream_moment since)
{
    for (size_t i = 0; i < table->end; i++) {
        const struct mt_stream_slot *slot = &table->slots.items[i];
        if (!slot->known || slot->entry.stale || !is_from(&slot->entry, since))
            return false;
    }
    return table->has_end;
}

static void follow(struct mt_stream_entry *entry, const struct mt_ring_record *record)
{
    bool is_of_object = record->kind == MT_RING_OBJECT_END;
    if (entry->ticks > record->ticks ||
        entry->kind != (is_of_object ? MT_STREAM_OBJECT : MT_STREAM_TASK) ||
        record->a != (is_of_object ? entry->object.id : entry->task.id))
        return;
    struct mt_ring_kernel_task *task = &entry->task;
    int32_t priority = (int32_t)mt_ring_second(record->b);
    if (record->kind == MT_RING_PRIORITY) {
        task->inherited = task->inherited == task->priority ? priority : task->inherited;
        task->priority = priority;
    } else if (record->kind == MT_RING_INHERIT) {
        task->inherited = priority;
    } else {
        entry->kind = MT_STREAM_TABLE_END;
    }
}

static void follow_records(struct mt_stream_table *table, const struct mt_ring_records *records)
{
    for (size_t i = 0; i < records->whole.count; i++) {
        const struct mt_ring_record *record = &records->whole.items[i];
        if (record->kind != MT_RING_PRIORITY && record->kind != MT_RING_INHERIT &&
            record->kind != MT_RING_TASK_END && record->kind != MT_RING_OBJECT_END)
            continue;
        for (size_t at = 0; at < table->slots.count; at++)
            follow(&table->slots.items[at].entry, record);
    }
}

struct mt_error *mt_stream_table_describe(struct mt_stream_table *table,
                                          struct mt_stream_moment gap, struct mt_ring_dump *piece)
{
    if (!table->slots.count)
        return NULL;
    follow_records(table, &piece->records);
    struct mt_ring_kernel_table *kernel = &piece->kernel;
    kernel->has_states |= table->latest.has_states;
    kernel->too_many_tasks |= table->latest.too_many_tasks;
    kernel->too_many_objects |= table->latest.too_many_objects;
    kernel->uses_object_0 |= table->latest.uses_object_0;
    for (size_t i = 0; i < table->slots.count; i++) {
        const struct mt_stream_slot *slot = &table->slots.items[i];
        struct mt_ring_kernel_task task = slot->entry.task;
        if (!slot->known || !is_from(&slot->entry, gap)) /* Unseen events may have changed them. */
            task.priority = task.inherited = MT_RING_NO_PRIORITY;
        if (slot->entry.kind == MT_STREAM_TASK)
            MT_TRY(MT_VEC_PUSH(&kernel->tasks, task));
        else if (slot->entry.kind == MT_STREAM_OBJECT)
            MT_TRY(MT_VEC_PUSH(&kernel->objects, slot->entry.object));
    }
    return NULL;
}

void mt_stream_table_deinit(struct mt_stream_table *table)
{
    MT_VEC_FREE(&table->slots);
    MT_VEC_FREE(&table->ahead);
}
