#include "ring/identities.h"

#include "ring/symbols.h"

/* No processor has memory for tasks here, and no small or negative number lies in this range. */
#define FIRST_ALIAS 0xEF500000U

enum { MOST_ALIASES = 0x100000, MOST_SKEW_US = 2, MOST_SKEW_TICKS = 2 };

static uint64_t bit(unsigned core)
{
    return UINT64_C(1) << core;
}

struct mt_error *mt_ring_add_indexed(struct mt_ring_kernel_table *merged,
                                     const struct mt_ring_kernel_table *own,
                                     struct mt_ring_table_bases *bases)
{
    *bases = (struct mt_ring_table_bases){(uint32_t)merged->ended_tasks.count,
                                          (uint32_t)merged->ended_objects.count,
                                          (uint32_t)merged->allocators.count};
    for (size_t i = 0; i < own->ended_tasks.count; i++)
        MT_TRY(MT_VEC_PUSH(&merged->ended_tasks, own->ended_tasks.items[i]));
    for (size_t i = 0; i < own->ended_objects.count; i++)
        MT_TRY(MT_VEC_PUSH(&merged->ended_objects, own->ended_objects.items[i]));
    for (size_t i = 0; i < own->allocators.count; i++)
        MT_TRY(MT_VEC_PUSH(&merged->allocators, own->allocators.items[i]));
    return NULL;
}

const struct mt_ring_own_id *mt_ring_alias(const struct mt_ring_identities *identities, uint32_t id)
{
    return id - FIRST_ALIAS < identities->aliases.count
               ? &identities->aliases.items[id - FIRST_ALIAS]
               : NULL;
}

uint64_t mt_ring_cores_of_task(const struct mt_ring_identities *identities, uint32_t id)
{
    const struct mt_ring_own_id *own = mt_ring_alias(identities, id);
    if (own)
        return bit(own->core);
    uint32_t owner = mt_map_get(&identities->bound, id);
    return owner ? bit(owner - 1) : ~identities->apart;
}

static struct mt_error *add_alias(struct mt_ring_identities *self, unsigned core, uint32_t id)
{
    if (mt_map_get(&self->alias_of, mt_map_key(core, id)) || self->aliases.count == MOST_ALIASES)
        return NULL;
    MT_TRY(mt_map_put(&self->alias_of, mt_map_key(core, id),
                      FIRST_ALIAS + (uint32_t)self->aliases.count));
    return MT_VEC_PUSH(&self->aliases, (struct mt_ring_own_id){id, core});
}

/* Makes the id a separate task on each of two cores. */
static struct mt_error *separate(struct mt_ring_identities *self, unsigned a, unsigned b,
                                 uint32_t id)
{
    unsigned owner =
        a == self->first_core || b == self->first_core ? self->first_core : MT_MIN(a, b);
    MT_TRY(add_alias(self, a + b - owner, id));
    return mt_map_get(&self->bound, id) ? NULL : mt_map_put(&self->bound, id, owner + 1);
}

/* What the merged records show of the tasks of the cores. */
struct evidence {
    uint64_t clashes;    /* a bit for each core that has an id of another for a task of its own */
    uint64_t migrations; /* and for each that took a task from another, or passed one on */
    uint64_t seeing;
    struct mt_map last_core; /* by id, plus 1 */
    uint64_t skew;
};

static struct mt_error *end_tenure(struct mt_ring_identities *self, struct evidence *evidence,
                                   unsigned core, uint64_t ticks)
{
    struct mt_ring_tenure own = self->tenures[core];
    for (uint64_t rest = own.runs ? evidence->seeing & ~bit(core) : 0; rest; rest &= rest - 1) {
        unsigned other = (unsigned)__builtin_ctzll(rest);
        const struct mt_ring_tenure *tenure = &self->tenures[other];
        if (!tenure->runs || tenure->id != own.id ||
            ticks - MT_MAX(own.since, tenure->since) <= evidence->skew)
            continue;
        evidence->clashes |= own.id ? bit(core) | bit(other) : 0;
        MT_TRY(separate(self, core, other, own.id));
    }
    return NULL;
}

static struct mt_error *follow(struct mt_ring_identities *self, struct evidence *evidence,
                               unsigned core, const struct mt_ring_record *record)
{
    enum mt_ring_kind kind = record->kind;
    if (kind != MT_RING_SWITCH && kind != MT_RING_CONTEXT && kind < MT_RING_HALT)
        return NULL;
    MT_TRY(end_tenure(self, evidence, core, record->ticks));
    struct mt_ring_tenure *tenure = &self->tenures[core];
    tenure->runs = kind != MT_RING_HALT && kind != MT_RING_BLIND;
    tenure->since = record->ticks;
    if (kind < MT_RING_HALT)
        tenure->id = kind == MT_RING_SWITCH ? (uint32_t)record->b : record->a;
    evidence->seeing = (evidence->seeing & ~bit(core)) | (tenure->runs ? bit(core) : 0);
    if (!tenure->runs || !tenure->id)
        return NULL;
    uint32_t before = mt_map_get(&evidence->last_core, tenure->id);
    if (before && before - 1 != core && evidence->seeing & bit(before - 1))
        evidence->migrations |= bit(core) | bit(before - 1);
    return mt_map_put(&evidence->last_core, tenure->id, core + 1);
}

static struct mt_error *examine(struct mt_ring_identities *self, const struct mt_ring_dump *merged,
                                struct evidence *evidence)
{
    unsigned core = 0;
    for (unsigned i = 0; i < MT_RING_CORES; i++) {
        self->tenures[i].runs &= merged->link == MT_RING_SEAMLESS;
        evidence->seeing |= self->tenures[i].runs ? bit(i) : 0;
    }
    for (size_t i = 0; i < merged->records.whole.count; i++) {
        const struct mt_ring_record *record = &merged->records.whole.items[i];
        if (record->kind == MT_RING_CORE)
            core = record->a;
        else
            MT_TRY(follow(self, evidence, core, record));
    }
    for (uint64_t rest = evidence->seeing; rest; rest &= rest - 1)
        MT_TRY(end_tenure(self, evidence, (unsigned)__builtin_ctzll(rest), merged->end_ticks));
    return NULL;
}

static const struct mt_ring_name *find_name(const struct mt_ring_dump *dump, bool is_isr,
                                            uint32_t id)
{
    for (size_t i = 0; i < dump->names.count; i++)
        if (dump->names.items[i].id == id && dump->names.items[i].is_isr == is_isr)
            return &dump->names.items[i];
    return NULL;
}

static bool name_an_id_differently(const struct mt_ring_dump *a, const struct mt_ring_dump *b)
{
    for (size_t i = 0; i < a->names.count; i++) {
        const struct mt_ring_name *name = &a->names.items[i];
        const struct mt_ring_name *other = name->is_isr ? NULL : find_name(b, false, name->id);
        if (other && name->id && strcmp(name->text, other->text) != 0)
            return true;
    }
    return false;
}

/* Decides whether a core that is new runs the kernel of the first core. */
static struct mt_error *judge(struct mt_ring_identities *self, const struct evidence *evidence,
                              const struct mt_ring_dump *dump, const struct mt_ring_dump *first)
{
    uint64_t core = bit(dump->core);
    if (self->judged & core || dump->core == self->first_core)
        return NULL;
    self->judged |= core;
    if (self->firmware && mt_ring_firmware_of(dump) != self->firmware && dump->cores <= 1 &&
        (!(evidence->migrations & core) || evidence->clashes & core ||
         (first != dump && name_an_id_differently(dump, first))))
        self->apart |= core;
    const struct mt_ring_name *zero = find_name(dump, false, 0);
    return zero && zero->text[0] ? NULL : separate(self, self->first_core, dump->core, 0);
}

static struct mt_error *replace_task(struct mt_ring_identities *self, unsigned core, uint32_t *id)
{
    if (self->apart & bit(core))
        MT_TRY(add_alias(self, core, *id));
    uint32_t alias = mt_map_get(&self->alias_of, mt_map_key(core, *id));
    *id = alias ? alias : *id;
    return NULL;
}

static struct mt_error *replace_object(struct mt_ring_identities *self, unsigned core, uint32_t *id)
{
    return *id ? replace_task(self, core, id) : NULL;
}

static uint32_t isr_code(unsigned core, uint32_t code)
{
    return code ? code | core << MT_RING_ISR_CORE_SHIFT : 0;
}

static struct mt_error *replace_ids(struct mt_ring_identities *self, unsigned core,
                                    struct mt_ring_record *record, struct mt_ring_dump *merged)
{
    uint32_t incoming = (uint32_t)record->b;
    switch (record->kind) {
    case MT_RING_SWITCH:
        MT_TRY(replace_task(self, core, &incoming));
        record->b = incoming;
        return NULL;
    case MT_RING_ISR_ENTER:
    case MT_RING_ISR_EXIT:
        record->b = isr_code(core, incoming);
        return NULL;
    case MT_RING_CONTEXT:
        record->b = isr_code(core, incoming);
        return replace_task(self, core, &record->a);
    case MT_RING_TASK_END:
        if ((uint64_t)record->b < merged->kernel.ended_tasks.count)
            MT_TRY(replace_object(self, core, &merged->kernel.ended_tasks.items[record->b].object));
        return replace_task(self, core, &record->a);
    case MT_RING_PRIORITY:
    case MT_RING_INHERIT:
    case MT_RING_READY:
    case MT_RING_SUSPEND:
        return replace_task(self, core, &record->a);
    case MT_RING_WAIT:
    case MT_RING_TAKE:
    case MT_RING_GIVE:
    case MT_RING_FULL:
    case MT_RING_OBJECT_END:
        return replace_object(self, core, &record->a);
    case MT_RING_ALLOC:
    case MT_RING_FREE: /* Two heaps may lie at the same addresses, which are aligned. */
        record->a ^= record->a && self->apart & bit(core) ? core : 0;
        return NULL;
    default:
        return NULL;
    }
}

static struct mt_error *add_names(struct mt_ring_identities *self, const struct mt_ring_dump *dump,
                                  struct mt_ring_dump *merged)
{
    for (size_t i = 0; i < dump->names.count; i++) {
        struct mt_ring_name name = dump->names.items[i];
        if (name.is_isr)
            name.id = isr_code(dump->core, name.id);
        else
            MT_TRY(replace_task(self, dump->core, &name.id));
        if (!find_name(merged, name.is_isr, name.id))
            MT_TRY(MT_VEC_PUSH(&merged->names, name));
    }
    return NULL;
}

/* If each core has a tracer of its own, each table knows only what happened on its core. */
static struct mt_error *add_task(struct mt_ring_kernel_table *table,
                                 struct mt_ring_kernel_task task)
{
    for (size_t i = 0; i < table->tasks.count; i++) {
        struct mt_ring_kernel_task *known = &table->tasks.items[i];
        if (known->id != task.id)
            continue;
        if (known->priority == MT_RING_NO_PRIORITY) {
            known->priority = task.priority;
            known->inherited = task.inherited;
        }
        if (known->latest != task.latest || known->object != task.object)
            known->latest = MT_RING_CONTINUATION;
        known->role = known->role ? known->role : task.role;
        known->stack_size = MT_MAX(known->stack_size, task.stack_size);
        known->stack_used = MT_MAX(known->stack_used, task.stack_used);
        return NULL;
    }
    return MT_VEC_PUSH(&table->tasks, task);
}

static struct mt_error *add_object(struct mt_ring_kernel_table *table,
                                   struct mt_ring_kernel_object object)
{
    for (size_t i = 0; i < table->objects.count; i++) {
        struct mt_ring_kernel_object *known = &table->objects.items[i];
        if (known->id != object.id)
            continue;
        object.taken &= known->taken && known->taker == object.taker;
        object.level = known->level == object.level ? object.level : -1;
        if (!known->name[0] && !known->kind)
            *known = object;
        known->taken = object.taken;
        known->level = object.level;
        return NULL;
    }
    return MT_VEC_PUSH(&table->objects, object);
}

static struct mt_error *add_table(struct mt_ring_identities *self, const struct mt_ring_dump *dump,
                                  struct mt_ring_kernel_table *merged)
{
    const struct mt_ring_kernel_table *own = &dump->kernel;
    merged->has_states |= own->has_states;
    merged->current &= own->current || (!own->tasks.count && !own->objects.count);
    merged->too_many_tasks |= own->too_many_tasks;
    merged->too_many_objects |= own->too_many_objects;
    merged->uses_object_0 |= own->uses_object_0;
    for (size_t i = 0; i < own->tasks.count; i++) {
        struct mt_ring_kernel_task task = own->tasks.items[i];
        MT_TRY(replace_task(self, dump->core, &task.id));
        MT_TRY(replace_object(self, dump->core, &task.object));
        MT_TRY(add_task(merged, task));
    }
    for (size_t i = 0; i < own->objects.count; i++) {
        struct mt_ring_kernel_object object = own->objects.items[i];
        MT_TRY(replace_object(self, dump->core, &object.id));
        if (object.taken)
            MT_TRY(replace_task(self, dump->core, &object.taker));
        MT_TRY(add_object(merged, object));
    }
    return NULL;
}

/* A table holds at the end of its piece, and so not yet for what the rest of the piece changes. */
static struct mt_error *doubt_table(struct mt_ring_identities *self, struct mt_ring_part part,
                                    struct mt_ring_kernel_table *table)
{
    const struct mt_ring_records *records = &part.dump->records;
    struct mt_map changed = {0};
    struct mt_error *error = NULL;
    for (size_t i = records->whole.count; !error && part.rest.next < records->packed.count && i-- &&
                                          records->whole.items[i].ticks >= part.rest.ticks;) {
        struct mt_ring_record record = records->whole.items[i];
        if (record.kind != MT_RING_SWITCH &&
            (record.kind < MT_RING_READY || record.kind > MT_RING_GIVE))
            continue;
        uint32_t id = record.kind == MT_RING_SWITCH ? (uint32_t)record.b : record.a;
        error = replace_task(self, part.dump->core, &id);
        error = mt_error_first(error, mt_map_put(&changed, id, 1));
    }
    for (size_t i = 0; i < table->tasks.count; i++)
        if (mt_map_get(&changed, table->tasks.items[i].id))
            table->tasks.items[i].latest = MT_RING_CONTINUATION;
    for (size_t i = 0; i < table->objects.count; i++) {
        if (!mt_map_get(&changed, table->objects.items[i].id))
            continue;
        table->objects.items[i].taken = false;
        table->objects.items[i].level = -1;
    }
    mt_map_deinit(&changed);
    return error;
}

struct mt_error *mt_ring_identities_unify(struct mt_ring_identities *identities,
                                          const struct mt_ring_part *parts, size_t count,
                                          struct mt_ring_dump *merged)
{
    const struct mt_ring_dump *first = parts[0].dump;
    for (size_t i = 0; i < count; i++)
        first = parts[i].dump->core == identities->first_core ? parts[i].dump : first;
    if (first->core == identities->first_core)
        identities->firmware = mt_ring_firmware_of(first);
    identities->is_started = true;
    struct evidence evidence = {
        .skew = MT_MAX((uint64_t)merged->frequency * MOST_SKEW_US / 1000000, MOST_SKEW_TICKS)};
    struct mt_error *error = examine(identities, merged, &evidence);
    mt_map_deinit(&evidence.last_core);
    MT_TRY(error);
    for (size_t i = 0; i < count; i++)
        MT_TRY(judge(identities, &evidence, parts[i].dump, first));

    unsigned core = 0;
    for (size_t i = 0; i < merged->records.whole.count; i++) {
        struct mt_ring_record *record = &merged->records.whole.items[i];
        core = record->kind == MT_RING_CORE ? record->a : core;
        MT_TRY(replace_ids(identities, core, record, merged));
    }
    merged->core = identities->first_core;
    merged->kernel.current = true;
    for (size_t i = 0; i < count; i++) {
        MT_TRY(add_names(identities, parts[i].dump, merged));
        MT_TRY(add_table(identities, parts[i].dump, &merged->kernel));
    }
    for (size_t i = 0; i < count && merged->kernel.current; i++)
        MT_TRY(doubt_table(identities, parts[i], &merged->kernel));
    return NULL;
}

void mt_ring_identities_deinit(struct mt_ring_identities *identities)
{
    MT_VEC_FREE(&identities->aliases);
    mt_map_deinit(&identities->alias_of);
    mt_map_deinit(&identities->bound);
}
