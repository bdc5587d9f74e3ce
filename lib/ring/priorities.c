#include "ring/priorities.h"

static struct mt_ring_known_priority known(int32_t value)
{
    return (struct mt_ring_known_priority){true, value};
}

static bool is_given(struct mt_ring_known_priority priority)
{
    return priority.known && priority.value != MT_RING_NO_PRIORITY;
}

static bool is_change(const struct mt_ring_kernel_record *record)
{
    return record->kind == MT_RING_PRIORITY || record->kind == MT_RING_INHERIT;
}

/* Completes `pair` from a later one. If no priority is lent there, and none has been lent or taken
 * back in between, then none was lent before. */
static void fill_in(struct mt_ring_priority_pair *pair, struct mt_ring_priority_pair later)
{
    if (pair->later_own.known && later.current.known &&
        later.current.value == pair->later_own.value)
        later.current = pair->own;
    pair->own = pair->own.known ? pair->own : later.own;
    pair->current = pair->current.known ? pair->current : later.current;
}

static struct mt_ring_priority_pair pair_of(int32_t own, int32_t current)
{
    return (struct mt_ring_priority_pair){.own = known(own), .current = known(current)};
}

static struct mt_ring_priority_pair listed(const struct mt_ring_kernel_task *entry)
{
    return pair_of(entry->priority, entry->inherited);
}

/* Fills in what a record says of the priorities before it. */
static void look_back(struct mt_ring_priority_pair *pair,
                      const struct mt_ring_kernel_record *record)
{
    struct mt_ring_known_priority old = known(mt_ring_old_priority(record));
    if (record->kind == MT_RING_PRIORITY) {
        fill_in(pair, is_given(old) ? (struct mt_ring_priority_pair){.own = old}
                                    : pair_of(old.value, old.value));
        pair->later_own = known(mt_ring_new_priority(record));
    } else if (record->kind == MT_RING_INHERIT) {
        fill_in(pair, (struct mt_ring_priority_pair){.current = old});
    } else if (record->kind == MT_RING_TASK_END && record->entry) {
        fill_in(pair, listed(record->entry));
    }
}

void mt_ring_priorities_forget(struct mt_ring_priorities *priorities)
{
    for (size_t i = 0; i < priorities->tasks.count; i++) {
        priorities->tasks.items[i].now = (struct mt_ring_priority_pair){0};
        priorities->tasks.items[i].is_shown = false;
    }
}

struct mt_error *mt_ring_priorities_survey(struct mt_ring_priorities *priorities,
                                           const struct mt_ring_kernel_record *record)
{
    MT_TRY(MT_VEC_COVER(&priorities->tasks, record->subject));
    struct mt_ring_task_priority *task = &priorities->tasks.items[record->subject];
    if (!task->is_shown)
        look_back(&task->now, record);
    task->changes |= is_change(record) && mt_ring_old_priority(record) != MT_RING_NO_PRIORITY &&
                     mt_ring_old_priority(record) != mt_ring_new_priority(record);
    return NULL;
}

struct mt_error *mt_ring_priorities_foresee(struct mt_ring_priorities *priorities,
                                            const struct mt_ring_kernel_record *record)
{
    MT_TRY(MT_VEC_COVER(&priorities->tasks, record->subject));
    look_back(&priorities->tasks.items[record->subject].first, record);
    return NULL;
}

static struct mt_error *add(struct mt_ring_priorities *self, struct mt_ring_walk *walk,
                            struct mt_event event)
{
    struct mt_ring_task_priority *task = &self->tasks.items[event.track];
    struct mt_ring_priority_pair now = task->now;
    if (!is_given(now.own) && !is_given(now.current))
        return NULL;
    task->is_shown = true;
    event.kind = MT_EVENT_PRIORITY;
    event.priority = is_given(now.current) ? now.current.value : now.own.value;
    event.own_priority = is_given(now.own) ? now.own.value : now.current.value;
    MT_TRY(mt_ring_walk_add(walk, event));
    return task->changes ? mt_ring_add_derived(self->tracks, walk, event.track, "priority",
                                               &task->counter, event.priority)
                         : NULL;
}

/* Without a change in the stretch, the table is the best evidence in the last one. In another, the
 * priority from before the gap is, and the table serves only if there is none. */
static struct mt_error *consult_table(struct mt_ring_priorities *self, bool is_last)
{
    const struct mt_ring_kernel_table *table = &self->tracks->dump->kernel;
    for (size_t i = 0; i < table->tasks.count; i++) {
        mt_track_id id;
        MT_TRY(mt_ring_task_track(self->tracks, table->tasks.items[i].id, MT_RING_AT_END, &id));
        MT_TRY(MT_VEC_COVER(&self->tasks, id));
        struct mt_ring_task_priority *task = &self->tasks.items[id];
        fill_in(is_last ? &task->first : &task->now, listed(&table->tasks.items[i]));
    }
    return NULL;
}

struct mt_error *mt_ring_priorities_start(struct mt_ring_priorities *priorities,
                                          struct mt_ring_walk *walk,
                                          const struct mt_ring_stretch *stretch)
{
    MT_TRY(consult_table(priorities, stretch->has_table));
    for (mt_track_id id = 1; id < priorities->tasks.count; id++) {
        struct mt_ring_task_priority *task = &priorities->tasks.items[id];
        if (stretch->continues && task->is_shown) {
            task->first = (struct mt_ring_priority_pair){0};
            continue;
        }
        bool proven = task->first.current.known;
        if (task->first.own.known && !proven)
            task->first.current = task->first.own;
        fill_in(&task->first, task->now);
        task->now =
            (struct mt_ring_priority_pair){.own = task->first.own, .current = task->first.current};
        task->first = (struct mt_ring_priority_pair){0};
        MT_TRY(add(priorities, walk,
                   (struct mt_event){.track = id,
                                     .flags = MT_EVENT_SYNTHETIC,
                                     .quality = proven ? MT_VALID : MT_ESTIMATED}));
    }
    return NULL;
}

struct mt_error *mt_ring_priorities_follow(struct mt_ring_priorities *priorities,
                                           struct mt_ring_walk *walk,
                                           const struct mt_ring_kernel_record *record)
{
    if (!is_change(record) && record->kind != MT_RING_TASK_END)
        return NULL;
    MT_TRY(MT_VEC_COVER(&priorities->tasks, record->subject));
    struct mt_ring_priority_pair *now = &priorities->tasks.items[record->subject].now;
    if (record->kind == MT_RING_TASK_END) {
        *now = pair_of(MT_RING_NO_PRIORITY, MT_RING_NO_PRIORITY);
        return NULL;
    }
    int32_t value = mt_ring_new_priority(record);
    bool stays_lent = record->kind == MT_RING_PRIORITY && is_given(now->own) &&
                      is_given(now->current) && now->current.value != now->own.value;
    if (!stays_lent)
        now->current = known(value);
    if (record->kind == MT_RING_PRIORITY)
        now->own = known(value);
    return add(priorities, walk, (struct mt_event){.track = record->subject});
}
