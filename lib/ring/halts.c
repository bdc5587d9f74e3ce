#include "ring/halts.h"

#include "ring/idle.h"

struct insertion {
    size_t before; /* the index of a record */
    uint64_t ticks;
    enum mt_ring_kind kind;
};

/* Describes the task that was last switched in. */
struct waiter {
    struct insertion halt; /* goes after its latest event */
    uint32_t object;
    bool is_unseen;   /* it has had no event since the start of the dump or a gap */
    bool waits;       /* it has reported a wait that still stands */
    bool just_waited; /* and it has at most made calls since */
    bool halted;
    bool woken; /* since the halt */
    bool others_woken;
};

struct finder {
    bool has_idle_task;
    struct mt_ring_record context;
    struct waiter waiter;
    MT_VEC(struct insertion) insertions;
};

static struct mt_error *proceed(struct finder *self, size_t before, uint64_t ticks)
{
    self->waiter = (struct waiter){0};
    return MT_VEC_PUSH(&self->insertions, (struct insertion){before, ticks, MT_RING_PROCEED});
}

static struct mt_error *follow_ready(struct finder *self, uint32_t task)
{
    struct waiter *waiter = &self->waiter;
    if (!waiter->halted && waiter->just_waited && !self->has_idle_task) {
        MT_TRY(MT_VEC_PUSH(&self->insertions, waiter->halt));
        waiter->halted = true;
    }
    if (task == self->context.a) {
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
    struct waiter *waiter = &self->waiter;
    enum mt_ring_kind kind = record->kind;
    bool is_call = kind == MT_RING_ENTER || kind == MT_RING_EXIT;
    if (waiter->halted && kind == MT_RING_READY)
        return follow_ready(self, record->a);
    if (waiter->halted && is_call && !waiter->woken)
        return NULL; /* The scheduler runs on the waiter's stack. */
    if (waiter->halted)
        MT_TRY(proceed(self, index, record->ticks));
    bool is_own = record->a == self->context.a;
    bool begins = kind == MT_RING_WAIT || (kind == MT_RING_SUSPEND && is_own);
    bool ends = kind == MT_RING_TAKE || kind == MT_RING_GIVE
                    ? record->a == waiter->object
                    : is_own && (kind == MT_RING_READY || kind == MT_RING_TASK_END);
    *waiter = (struct waiter){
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
    struct waiter *waiter = &self->waiter;
    mt_ring_follow_context(&self->context, record);
    switch (record->kind) {
    case MT_RING_CONTEXT:
    case MT_RING_RESUME:
        *waiter =
            (struct waiter){.halt = {index + 1, record->ticks, MT_RING_HALT}, .is_unseen = true};
        return NULL;
    case MT_RING_SWITCH:
    case MT_RING_LOSS:
    case MT_RING_SKIPPED:
        *waiter = (struct waiter){0};
        return NULL;
    case MT_RING_ISR_EXIT:
        /* The firmware records no switch from a task to itself. */
        return !self->context.b && waiter->halted && waiter->woken && !waiter->others_woken
                   ? proceed(self, index + 1, record->ticks)
                   : NULL;
    case MT_RING_ISR_ENTER:
    case MT_RING_TICK:
    case MT_RING_CLOCK:
    case MT_RING_DETAIL:
    case MT_RING_STOP:
        return NULL;
    default:
        if (!self->context.b)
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
    const struct waiter *waiter = &self->waiter;
    bool waits = waiter->waits ||
                 (waiter->is_unseen && is_listed_as_waiting(&dump->kernel, self->context.a));
    return waits && !waiter->halted ? MT_VEC_PUSH(&self->insertions, waiter->halt) : NULL;
}

static struct mt_error *insert(const struct finder *self, const struct mt_ring_records *from,
                               struct mt_ring_records *to)
{
    struct mt_ring_place place = {0};
    size_t next = 0;
    for (struct mt_ring_record record; mt_ring_records_next(from, &place, &record);) {
        MT_TRY(mt_ring_records_append(to, record));
        for (; next < self->insertions.count && self->insertions.items[next].before == place.next;
             next++) {
            const struct insertion *one = &self->insertions.items[next];
            MT_TRY(mt_ring_records_add(
                to, (struct mt_ring_record){.ticks = one->ticks, .kind = one->kind}));
        }
    }
    return NULL;
}

struct mt_error *mt_ring_add_halts(struct mt_ring_dump *dump)
{
    if (!dump->kernel.has_states ||
        (dump->flags & (MT_RING_SCHEDULED | MT_RING_POLLED)) != MT_RING_SCHEDULED)
        return NULL;
    struct mt_ring_idle_pass pass;
    struct mt_error *error = mt_ring_idle_start(&pass, dump);
    struct finder self = {.has_idle_task = mt_ring_uses_idle_task(&pass)};
    mt_ring_idle_deinit(&pass);
    if (!error)
        error = find(&self, dump);
    if (!error && self.insertions.count) {
        struct mt_ring_records records = {0};
        error = insert(&self, &dump->records, &records);
        mt_ring_records_deinit(&dump->records);
        dump->records = records;
    }
    MT_VEC_FREE(&self.insertions);
    return error;
}
