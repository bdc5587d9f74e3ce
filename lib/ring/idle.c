#include "ring/idle.h"

#include <strings.h>

#include "ring/name_words.h"

static bool is_usual_name(const char *name)
{
    static const char *const stems[] = {"idle",     "tidle",     "idlecore",
                                        "idletask", "idle task", "idle thread"};
    size_t size = strlen(name);
    while (size && strchr("0123456789 _", name[size - 1]))
        size--;
    for (size_t i = 0; i < MT_COUNT(stems); i++)
        if (size == strlen(stems[i]) && strncasecmp(name, stems[i], size) == 0)
            return true;
    return false;
}

static bool has_idle_word(const char *name)
{
    return mt_ring_has_word(mt_str_of(name), "idle tidle idletask idlecore");
}

static bool has_role_or_usual_name(const struct mt_ring_dump *dump)
{
    for (size_t i = 0; i < dump->kernel.tasks.count; i++)
        if (dump->kernel.tasks.items[i].role == MT_IDLE_THREAD)
            return true;
    for (size_t i = 0; i < dump->names.count; i++)
        if (!dump->names.items[i].is_isr && is_usual_name(dump->names.items[i].text))
            return true;
    return false;
}

bool mt_ring_is_idle_name(const struct mt_ring_dump *dump, const char *name)
{
    return is_usual_name(name) || (has_idle_word(name) && !has_role_or_usual_name(dump));
}

static struct mt_error *find_idle_tasks(struct mt_ring_idle_pass *pass)
{
    const struct mt_ring_dump *dump = pass->dump;
    for (size_t i = 0; i < dump->kernel.tasks.count; i++)
        if (dump->kernel.tasks.items[i].role == MT_IDLE_THREAD)
            MT_TRY(mt_map_put(&pass->idle_tasks, dump->kernel.tasks.items[i].id, 1));
    bool has_roles = pass->idle_tasks.count;
    for (size_t i = 0; i < dump->names.count && !has_roles; i++)
        if (!dump->names.items[i].is_isr && mt_ring_is_idle_name(dump, dump->names.items[i].text))
            MT_TRY(mt_map_put(&pass->idle_tasks, dump->names.items[i].id, 1));
    pass->has_idle_task = pass->idle_tasks.count;
    return pass->has_idle_task ? NULL : mt_map_put(&pass->idle_tasks, 0, 1);
}

struct mt_error *mt_ring_idle_start(struct mt_ring_idle_pass *pass, const struct mt_ring_dump *dump)
{
    *pass = (struct mt_ring_idle_pass){.dump = dump};
    for (size_t i = 0; i < dump->records.whole.count && !pass->has_tasks; i++) {
        const struct mt_ring_record *record = &dump->records.whole.items[i];
        pass->has_tasks =
            record->kind == MT_RING_SWITCH || (record->kind == MT_RING_CONTEXT && record->a);
    }
    return find_idle_tasks(pass);
}

void mt_ring_idle_resume(struct mt_ring_idle_pass *pass, const struct mt_ring_idle_pass *before)
{
    struct mt_ring_idle_pass started = *pass;
    *pass = *before;
    pass->dump = started.dump;
    pass->place = started.place;
    pass->idle_tasks = started.idle_tasks;
    pass->has_idle_task = started.has_idle_task;
    pass->has_tasks |= started.has_tasks;
    pass->idle = pass->halted || mt_map_get(&pass->idle_tasks, pass->context.a);
    pass->resumed = before->record.kind != MT_RING_CONTINUATION;
}

void mt_ring_idle_skip(struct mt_ring_idle_pass *pass, const struct mt_ring_records *records)
{
    for (size_t i = 0; i < records->whole.count; i++) {
        mt_ring_follow_context(&pass->context, &records->whole.items[i]);
        pass->has_tasks |= pass->context.a != 0;
    }
    if (records->packed.count)
        pass->record = mt_ring_records_last(records);
}

bool mt_ring_uses_idle_task(const struct mt_ring_idle_pass *pass)
{
    const struct mt_ring_dump *dump = pass->dump;
    bool uses = false;
    for (size_t i = 0; i < dump->kernel.tasks.count; i++)
        uses |= dump->kernel.tasks.items[i].latest &&
                mt_map_get(&pass->idle_tasks, dump->kernel.tasks.items[i].id);
    for (size_t i = 0; i < dump->records.whole.count && !uses; i++) {
        const struct mt_ring_record *record = &dump->records.whole.items[i];
        uses = record->kind == MT_RING_SWITCH && mt_map_get(&pass->idle_tasks, (uint32_t)record->b);
    }
    return uses && pass->has_idle_task;
}

/* A tick's handler may read the second clock before it enters its interrupt. An idle task that
 * accounts for a long sleep does so after the interrupt that ended it. */
static bool is_read_on_entry(const struct mt_ring_idle_pass *pass, enum mt_ring_kind before)
{
    return pass->record.kind == MT_RING_CLOCK &&
           mt_ring_records_peek(&pass->dump->records, pass->place).kind == MT_RING_ISR_ENTER &&
           (before != MT_RING_ISR_EXIT || pass->record.a - pass->count == 1);
}

static enum mt_ring_rest rest_after(const struct mt_ring_idle_pass *pass, enum mt_ring_kind before)
{
    enum mt_ring_kind after = pass->record.kind;
    if (!pass->idle || pass->context.b || before == MT_RING_CONTEXT || mt_ring_is_gap(after) ||
        after == MT_RING_CONTEXT)
        return MT_REST_NONE;
    if (pass->woken || after == MT_RING_DETAIL || after == MT_RING_ENTER || after == MT_RING_EXIT ||
        (before == MT_RING_CLOCK && pass->rest == MT_REST_LIKELY) ||
        (after == MT_RING_SWITCH && (before == MT_RING_ISR_EXIT || before == MT_RING_CLOCK)))
        return MT_REST_UNLIKELY;
    return after == MT_RING_ISR_ENTER || is_read_on_entry(pass, before) ? MT_REST_LIKELY
                                                                        : MT_REST_POSSIBLE;
}

bool mt_ring_idle_next(struct mt_ring_idle_pass *pass)
{
    struct mt_ring_record before = pass->record;
    pass->index = pass->place.next;
    if (!mt_ring_records_next(&pass->dump->records, &pass->place, &pass->record))
        return false;
    if ((before.kind == MT_RING_ENTER || before.kind == MT_RING_EXIT) && !pass->context.b)
        pass->site = before.a | (before.kind == MT_RING_ENTER);
    enum mt_ring_kind kind = pass->record.kind;
    pass->ticks = pass->index || pass->resumed ? pass->record.ticks - before.ticks : 0;
    pass->rest = rest_after(pass, before.kind);
    mt_ring_follow_context(&pass->context, &pass->record);
    if (kind == MT_RING_SWITCH || kind == MT_RING_CONTEXT) {
        pass->idle = mt_map_get(&pass->idle_tasks, pass->context.a);
        pass->woken = pass->halted = false;
    } else if (kind == MT_RING_HALT || kind == MT_RING_PROCEED) {
        pass->idle = pass->halted = kind == MT_RING_HALT;
        pass->woken = false;
    } else if (kind == MT_RING_READY) {
        pass->woken = true;
    } else if (kind == MT_RING_CLOCK) {
        pass->woken = false;
        pass->count = pass->record.a;
    }
    return true;
}

void mt_ring_idle_deinit(struct mt_ring_idle_pass *pass)
{
    mt_map_deinit(&pass->idle_tasks);
}
