#include "ring/halts.h"

#include "ring/idle.h"

struct finder {
    struct mt_ring_halts state;
    MT_VEC(struct mt_ring_insertion) insertions;
};

static struct mt_error *proceed(struct finder *self, size_t before, uint64_t ticks)
{
    self->state.waiter = (struct mt_ring_waiter){0};
    return MT_VEC_PUSH(&self->insertions,
                       (struct mt_ring_insertion){before, ticks, MT_RING_PROCEED});
}

static struct mt_error *follow_ready(struct finder *self, uint32_t task)
{
    struct mt_ring_waiter *waiter = &self->state.waiter;
    if (!waiter->halted && waiter->just_waited && !self->state.has_idle_task) {
        MT_TRY(MT_VEC_PUSH(&self->insertions, waiter->halt));
        waiter->halted = true;
    }
    if (task == self->state.context.a) {
        waiter->waits = waiter->just_waited = waiter->is_unseen = false;
        waiter->woken = true;
    } else {
        waiter->others_woken = waiter->halted;
    }
    return NULL;
}

static struct mt_error *follow_task(struct finder *self, const struct mt_ring_record *record,
                                    size_t index)
{
    struct mt_ring_waiter *waiter = &self->state.waiter;
    enum mt_ring_kind kind = record->kind;
    bool is_call = kind == MT_RING_ENTER || kind == MT_RING_EXIT;
    if (waiter->halted && kind == MT_RING_READY)
        return follow_ready(self, record->a);
    if (waiter->halted && is_call && !waiter->woken)
        return NULL; /* The scheduler runs on the waiter's stack. */
    if (waiter->halted)
        MT_TRY(proceed(self, index, record->ticks));
    bool is_own = record->a == self->state.context.a;
    bool begins = kind == MT_RING_WAIT || (kind == MT_RING_SUSPEND && is_own);
    bool ends = kind == MT_RING_TAKE || kind == MT_RING_GIVE
                    ? record->a == waiter->object
                    : is_own && (kind == MT_RING_READY || kind == MT_RING_TASK_END);
    *waiter = (struct mt_ring_waiter){
        .halt = {index + 1, record->ticks, MT_RING_HALT},
        .object = kind == MT_RING_WAIT && record->a ? record->a : waiter->object,
        .waits = begins || (waiter->waits && !ends),
        .just_waited = begins || (waiter->just_waited && is_call),
    };
    return NULL;
}

static struct mt_error *follow(struct finder *self, const struct mt_ring_record *record,
                               size_t index)
{
    struct mt_ring_waiter *waiter = &self->state.waiter;
    mt_ring_follow_context(&self->state.context, record);
    switch (record->kind) {
    case MT_RING_CONTEXT:
    case MT_RING_RESUME:
        *waiter = (struct mt_ring_waiter){.halt = {index + 1, record->ticks, MT_RING_HALT},
                                          .is_unseen = true};
        return NULL;
    case MT_RING_SWITCH:
    case MT_RING_LOSS:
    case MT_RING_SKIPPED:
        *waiter = (struct mt_ring_waiter){0};
        return NULL;
    case MT_RING_ISR_EXIT:
        /* The firmware records no switch from a task to itself. */
        return !self->state.context.b && waiter->halted && waiter->woken && !waiter->others_woken
                   ? proceed(self, index + 1, record->ticks)
                   : NULL;
    case MT_RING_ISR_ENTER:
    case MT_RING_TICK:
    case MT_RING_CLOCK:
    case MT_RING_DETAIL:
    case MT_RING_STOP:
        return NULL;
    default:
        if (!self->state.context.b)
            return follow_task(self, record, index);
        return record->kind == MT_RING_READY ? follow_ready(self, record->a) : NULL;
    }
}

static bool is_listed_as_waiting(const struct mt_ring_kernel_table *table, uint32_t id)
{
    for (size_t i = 0; table->current && i < table->tasks.count; i++)
        if (table->tasks.items[i].id == id)
            return table->tasks.items[i].latest == MT_RING_WAIT;
    return false;
}

static struct mt_error *find(struct finder *self, const struct mt_ring_dump *dump)
{
    struct mt_ring_place place = {0};
    for (struct mt_ring_record record; mt_ring_records_next(&dump->records, &place, &record);)
        MT_TRY(follow(self, &record, place.next - 1));
    if (dump->streamed) /* The next piece tells what follows the wait. */
        return NULL;
    const struct mt_ring_waiter *waiter = &self->state.waiter;
    bool waits = waiter->waits ||
                 (waiter->is_unseen && is_listed_as_waiting(&dump->kernel, self->state.context.a));
    return waits && !waiter->halted ? MT_VEC_PUSH(&self->insertions, waiter->halt) : NULL;
}

static struct mt_error *insert(const struct finder *self, const struct mt_ring_records *from,
                               struct mt_ring_records *to)
{
    struct mt_ring_place place = {0};
    size_t next = 0;
    for (;;) {
        for (; next < self->insertions.count && self->insertions.items[next].before == place.next;
             next++) {
            const struct mt_ring_insertion *one = &self->insertions.items[next];
            MT_TRY(mt_ring_records_add(
                to, (struct mt_ring_record){.ticks = one->ticks, .kind = one->kind}));
        }
        struct mt_ring_record record;
        if (!mt_ring_records_next(from, &place, &record))
            return NULL;
        MT_TRY(mt_ring_records_append(to, record));
    }
}

struct mt_error *mt_ring_add_halts(struct mt_ring_halts *halts, struct mt_ring_dump *dump)
{
    if (dump->link != MT_RING_SEAMLESS)
        *halts = (struct mt_ring_halts){0};
    if (!dump->kernel.has_states ||
        (dump->flags & (MT_RING_SCHEDULED | MT_RING_POLLED)) != MT_RING_SCHEDULED) {
        for (size_t i = 0; dump->streamed && i < dump->records.whole.count; i++)
            mt_ring_follow_context(&halts->context, &dump->records.whole.items[i]);
        return NULL;
    }
    struct mt_ring_idle_pass pass;
    struct mt_error *error = mt_ring_idle_start(&pass, dump);
    struct finder self = {.state = *halts};
    self.state.has_idle_task |= mt_ring_uses_idle_task(&pass);
    self.state.waiter.halt.before = 0;
    mt_ring_idle_deinit(&pass);
    if (!error)
        error = find(&self, dump);
    if (!error && self.insertions.count) {
        struct mt_ring_records records = {0};
        error = insert(&self, &dump->records, &records);
        mt_ring_records_deinit(&dump->records);
        dump->records = records;
    }
    *halts = self.state;
    MT_VEC_FREE(&self.insertions);
    return error;
}
