#include "ring/objects.h"

static enum mt_object_kind kind_of(const struct mt_ring_objects *self, mt_track_id id)
{
    return mt_ring_track(self->tracks, id)->object_kind;
}

static bool is_lock(const struct mt_ring_objects *self, mt_track_id id)
{
    const struct mt_ring_semaphore_use *use = &self->objects.items[id].use;
    return kind_of(self, id) == MT_MUTEX || (kind_of(self, id) == MT_SEMAPHORE && !use->signals &&
                                             (use->given_back || !use->woke_first));
}

static void survey_give(struct mt_ring_semaphore_use *use,
                        const struct mt_ring_kernel_record *record)
{
    bool by_taker = use->taker == mt_ring_actor(record);
    use->signals |= record->isr || record->b > 1 || (use->used && !by_taker);
    use->woke_first |= !use->used && use->awaited;
    use->given_back |= by_taker;
    use->taker = 0;
}

static void survey_semaphore(struct mt_ring_semaphore_use *use,
                             const struct mt_ring_kernel_record *record)
{
    if (record->kind == MT_RING_WAIT) {
        use->awaited = true;
        use->signals |= use->taker == record->task && !use->given_back;
    } else if (record->kind == MT_RING_TAKE) {
        use->signals |= record->isr || record->b || use->taker;
        use->taker = record->task;
        use->used = true;
    } else if (record->kind == MT_RING_GIVE) {
        survey_give(use, record);
        use->used = true;
    } else if (record->kind == MT_RING_OBJECT_END) {
        use->stretch = 0;
    }
}

struct mt_error *mt_ring_objects_survey(struct mt_ring_objects *objects,
                                        const struct mt_ring_kernel_record *record)
{
    objects->surveyed += record->kind == MT_RING_CONTEXT || record->kind == MT_RING_RESUME;
    if (!record->subject || kind_of(objects, record->subject) != MT_SEMAPHORE)
        return NULL;
    MT_TRY(MT_VEC_COVER(&objects->objects, record->subject));
    struct mt_ring_semaphore_use *use = &objects->objects.items[record->subject].use;
    if (use->stretch != objects->surveyed) {
        use->stretch = objects->surveyed;
        use->used = use->awaited = false;
        use->taker = 0;
    }
    survey_semaphore(use, record);
    return NULL;
}

struct mt_error *mt_ring_objects_foresee(struct mt_ring_objects *objects,
                                         const struct mt_ring_kernel_record *record)
{
    if (!record->subject || (record->kind != MT_RING_TAKE && record->kind != MT_RING_GIVE &&
                             record->kind != MT_RING_OBJECT_END))
        return NULL;
    MT_TRY(MT_VEC_COVER(&objects->objects, record->subject));
    struct mt_ring_object_outlook *outlook = &objects->objects.items[record->subject].outlook;
    outlook->changes = true;
    outlook->settled |= record->kind != MT_RING_GIVE || record->isr ||
                        (outlook->giver && outlook->giver != record->task);
    if (!outlook->settled) {
        outlook->giver = record->task;
        outlook->gives++;
    }
    return NULL;
}

static void set_level(struct mt_ring_object *object, int64_t level)
{
    object->has_level = level >= 0;
    object->level = (int32_t)MT_MIN(MT_MAX(level, 0), INT32_MAX);
}

/* Queues an event that says how its object stands now. */
static struct mt_error *add(struct mt_ring_objects *self, struct mt_ring_walk *walk,
                            struct mt_event event)
{
    struct mt_ring_object *object = &self->objects.items[event.track];
    event.name = mt_ring_track(self->tracks, event.track)->name;
    object->is_known = true;
    event.holder = object->holder;
    event.level = object->has_level ? object->level : -1;
    MT_TRY(mt_ring_walk_add(walk, event));
    enum mt_object_kind kind = kind_of(self, event.track);
    if (!object->has_level || event.kind == MT_EVENT_FULL || is_lock(self, event.track) ||
        (kind != MT_QUEUE && kind != MT_SEMAPHORE))
        return NULL;
    return mt_ring_add_derived(self->tracks, walk, event.track, "level", &object->counter,
                               object->level);
}

static struct mt_error *add_standing(struct mt_ring_objects *self, struct mt_ring_walk *walk,
                                     mt_track_id id)
{
    return add(self, walk,
               (struct mt_event){.kind = MT_EVENT_TAKE,
                                 .quality = MT_ESTIMATED,
                                 .flags = MT_EVENT_SYNTHETIC,
                                 .track = id,
                                 .from_track = self->objects.items[id].holder});
}

/* The last taker of a semaphore holds it only if it was seen to serve as a lock. */
static struct mt_error *consult_entry(struct mt_ring_objects *self, struct mt_ring_walk *walk,
                                      const struct mt_ring_kernel_object *entry, size_t at)
{
    /* Such an object has had no event, and gets no track for that. */
    if (!entry->name[0] && !entry->taken && entry->level <= 0)
        return NULL;
    mt_track_id id;
    MT_TRY(mt_ring_object_track(self->tracks, entry->id, MT_RING_AT_END, &id));
    MT_TRY(MT_VEC_COVER(&self->objects, id));
    struct mt_ring_object *object = &self->objects.items[id];
    if (!id || object->outlook.changes || object->is_known)
        return NULL;
    set_level(object, entry->level);
    if (entry->taken && is_lock(self, id) && (entry->kind == MT_MUTEX || object->use.given_back)) {
        MT_TRY(mt_ring_task_track(self->tracks, entry->taker, at, &object->holder));
        object->depth = 1;
    }
    return object->holder || object->has_level ? add_standing(self, walk, id) : NULL;
}

/* A scheduler may give a mutex as it creates it. Tells whether the first give of this one in the
 * stretch is known to be of that sort. */
static struct mt_error *is_new(struct mt_ring_objects *self, mt_track_id id,
                               const struct mt_ring_stretch *stretch, bool *result)
{
    const struct mt_ring_records *records = &self->tracks->dump->records;
    uint32_t address = (uint32_t)mt_ring_track(self->tracks, id)->id;
    *result = !stretch->after_loss &&
              !mt_ring_track(self->tracks, self->objects.items[id].outlook.giver)->id &&
              !mt_ring_task_entry(self->tracks, 0, stretch->at);
    mt_track_id given = 0;
    for (size_t at = stretch->at; at < records->whole.count && given != id && !*result; at++) {
        const struct mt_ring_record *record = &records->whole.items[at];
        if (record->kind == MT_RING_GIVE && record->a == address)
            MT_TRY(mt_ring_object_track(self->tracks, address, at, &given));
        *result = (record->kind == MT_RING_OBJECT_END && record->a == address) ||
                  (record->kind == MT_RING_ALLOC && record->a && record->a <= address &&
                   address - record->a < mt_ring_first(record->b));
    }
    return NULL;
}

struct mt_error *mt_ring_objects_start(struct mt_ring_objects *objects, struct mt_ring_walk *walk,
                                       const struct mt_ring_stretch *stretch)
{
    for (mt_track_id id = 1; id < objects->objects.count; id++) {
        struct mt_ring_object *object = &objects->objects.items[id];
        object->is_known &= stretch->continues;
        if (object->is_known)
            continue;
        bool held = object->outlook.giver && kind_of(objects, id) == MT_MUTEX;
        bool created = false;
        if (held)
            MT_TRY(is_new(objects, id, stretch, &created));
        held &= !created;
        object->holder = held ? object->outlook.giver : 0;
        object->depth = held ? object->outlook.gives : 0;
        object->has_level = false;
        if (held)
            MT_TRY(add_standing(objects, walk, id));
    }
    const struct mt_ring_kernel_table *table = &objects->tracks->dump->kernel;
    for (size_t i = 0; stretch->has_table && i < table->objects.count; i++)
        MT_TRY(consult_entry(objects, walk, &table->objects.items[i], stretch->at));
    for (mt_track_id id = 1; id < objects->objects.count; id++)
        objects->objects.items[id].outlook = (struct mt_ring_object_outlook){0};
    return NULL;
}

void mt_ring_objects_forget(struct mt_ring_objects *objects)
{
    for (size_t id = 0; id < objects->objects.count; id++) {
        struct mt_ring_object *object = &objects->objects.items[id];
        object->is_known = false;
        object->holder = object->depth = 0;
    }
}

struct mt_error *mt_ring_objects_hide(struct mt_ring_objects *objects, struct mt_ring_walk *walk,
                                      mt_track_id task)
{
    for (mt_track_id id = 1; id < objects->objects.count; id++) {
        struct mt_ring_object *object = &objects->objects.items[id];
        if (object->holder == task) {
            object->holder = object->depth = 0;
            object->has_level = false;
            MT_TRY(add(objects, walk,
                       (struct mt_event){.kind = MT_EVENT_GIVE,
                                         .quality = MT_DEGRADED,
                                         .flags = MT_EVENT_SYNTHETIC | MT_EVENT_TRUNCATED,
                                         .track = id}));
        }
        object->is_known &= object->holder != 0; /* The task may take it unseen. */
    }
    return NULL;
}

static void change_holder(struct mt_ring_object *object, const struct mt_ring_kernel_record *record)
{
    bool by_holder = object->holder == mt_ring_actor(record);
    if (record->kind == MT_RING_TAKE)
        object->depth = record->isr ? 0 : by_holder ? object->depth + 1 : 1;
    else
        object->depth = by_holder ? object->depth - 1 : 0;
    object->holder = object->depth ? record->task : 0;
}

static struct mt_error *end_object(struct mt_ring_objects *self, struct mt_ring_walk *walk,
                                   struct mt_event event)
{
    struct mt_ring_object *object = &self->objects.items[event.track];
    bool held = object->holder;
    bool filled = object->has_level && object->level && !is_lock(self, event.track);
    object->holder = object->depth = 0;
    /* The next object at this address may share the track, and must not inherit the items. */
    set_level(object, filled ? 0 : -1);
    event.kind = MT_EVENT_GIVE;
    event.flags = MT_EVENT_SYNTHETIC;
    if (held || filled)
        MT_TRY(add(self, walk, event));
    object->has_level = false;
    return NULL;
}

struct mt_error *mt_ring_objects_follow(struct mt_ring_objects *objects, struct mt_ring_walk *walk,
                                        const struct mt_ring_kernel_record *record)
{
    if (!record->subject || record->kind < MT_RING_TAKE || record->kind > MT_RING_OBJECT_END)
        return NULL;
    MT_TRY(MT_VEC_COVER(&objects->objects, record->subject));
    struct mt_ring_object *object = &objects->objects.items[record->subject];
    struct mt_event event = {.track = record->subject, .from_track = mt_ring_actor(record)};
    if (record->kind == MT_RING_OBJECT_END)
        return end_object(objects, walk, event);
    if (record->kind == MT_RING_FULL) {
        int64_t capacity = mt_ring_track(objects->tracks, event.track)->capacity;
        if (!object->has_level && capacity)
            set_level(object, capacity);
        event.kind = MT_EVENT_FULL;
        return add(objects, walk, event);
    }
    set_level(object, record->b);
    if (is_lock(objects, event.track))
        change_holder(object, record);
    else /* An earlier piece of a stream may have made it look like a lock. */
        object->holder = object->depth = 0;
    event.kind = record->kind == MT_RING_TAKE ? MT_EVENT_TAKE : MT_EVENT_GIVE;
    return add(objects, walk, event);
}
