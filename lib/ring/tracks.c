#include "ring/tracks.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/list.h"
#include "base/number.h"
#include "ring/idle.h"

/* A lower id is a number, and may be that of a task and of an object at once. */
enum { LOWEST_ADDRESS = 0x10000 };

static const struct mt_ring_name *find_name(const struct mt_ring_dump *dump, bool is_isr,
                                            uint32_t id)
{
    for (size_t i = dump->names.count; i--;) {
        const struct mt_ring_name *name = &dump->names.items[i];
        if (name->id == id && name->is_isr == is_isr && name->text[0])
            return name;
    }
    return NULL;
}

static struct mt_label given_name(const struct mt_ring_name *name)
{
    struct mt_label label;
    snprintf(label.text, sizeof label.text, name->changed ? "%.36s (renamed)" : "%s", name->text);
    return label;
}

static struct mt_label default_isr_name(uint32_t code)
{
    struct mt_label label = {"irq ?"};
    if (code != MT_RING_UNKNOWN_ISR)
        snprintf(label.text, sizeof label.text, "irq %d", (int)code - MT_RING_ISR_BIAS);
    return label;
}

static bool has_ended(const struct mt_ring_life *life)
{
    return life && life->until != MT_RING_AT_END;
}

/* `life` may be NULL. The result is empty if the firmware gave no name. */
static struct mt_label task_name(const struct mt_ring_dump *dump, uint32_t id,
                                 const struct mt_ring_life *life)
{
    struct mt_label label = {""};
    const struct mt_ring_name *name = has_ended(life) ? NULL : find_name(dump, false, id);
    if (life && has_ended(life) && life->task)
        snprintf(label.text, sizeof label.text, "%s", life->task->name);
    return name ? given_name(name) : label;
}

static struct mt_label default_task_name(uint32_t id)
{
    struct mt_label label = {"main"};
    if (id)
        snprintf(label.text, sizeof label.text,
                 id < LOWEST_ADDRESS ? "task-%" PRIu32 : "task-0x%" PRIx32, id);
    return label;
}

static uint64_t name_key(enum mt_track_kind kind, mt_name_id name, int64_t id)
{
    return mt_map_key(name << 3 | kind, (uint32_t)id);
}

static struct mt_error *find_named(struct mt_ring_tracks *self, enum mt_track_kind kind, int64_t id,
                                   struct mt_str text, mt_track_id *track)
{
    mt_name_id name;
    MT_TRY(mt_trace_intern(self->source->trace, text, &name));
    *track = mt_map_get(&self->by_name, name_key(kind, name, id));
    if (*track)
        return NULL;
    MT_TRY(mt_trace_add_track(self->source, kind, id, mt_trace_name(self->source->trace, name),
                              track));
    return mt_map_put(&self->by_name, name_key(kind, name, id), *track);
}

/* Like find_named(), for a name that is being built. Releases `text`. */
static struct mt_error *find_built(struct mt_ring_tracks *self, enum mt_track_kind kind, int64_t id,
                                   struct mt_buf *text, mt_track_id *track)
{
    struct mt_error *error = mt_buf_error(text);
    if (!error)
        error = find_named(self, kind, id, mt_buf_str(text), track);
    mt_buf_deinit(text);
    return error;
}

/* Returns the id that the firmware uses, and on which core. */
static struct mt_ring_own_id own_id(const struct mt_ring_tracks *self, uint32_t id)
{
    const struct mt_ring_own_id *own =
        self->dump->merged ? mt_ring_alias(self->identities, id) : NULL;
    return own ? *own : (struct mt_ring_own_id){id, self->dump->core};
}

static struct mt_label on_core(const char *name, unsigned core)
{
    struct mt_label label;
    snprintf(label.text, sizeof label.text, "%.36s (core %u)", name, core % MT_RING_CORES);
    return label;
}

/* A task that only one of the later cores has gets that core's number, unless its name is unique.
 */
static struct mt_label full_task_name(const struct mt_ring_tracks *self, uint32_t id,
                                      struct mt_label given)
{
    struct mt_ring_own_id own = own_id(self, id);
    bool is_unique = given.text[0];
    for (size_t i = 0; own.id != id && i < self->dump->names.count; i++) {
        const struct mt_ring_name *other = &self->dump->names.items[i];
        is_unique &= other->is_isr || other->id == id || strcmp(other->text, given.text) != 0;
    }
    struct mt_label name = given.text[0] ? given : default_task_name(own.id);
    return own.id == id || is_unique ? name : on_core(name.text, own.core);
}

uint64_t mt_ring_cores_of_track(const struct mt_ring_tracks *tracks, mt_track_id track)
{
    const struct mt_track *found = mt_ring_track(tracks, track);
    uint32_t stored = mt_map_get(&tracks->id_of, track);
    if (found->kind == MT_TRACK_INTERRUPT)
        return UINT64_C(1) << (stored ? (stored - 1) >> MT_RING_ISR_CORE_SHIFT
                                      : tracks->dump->core);
    return mt_ring_cores_of_task(tracks->identities, stored ? stored - 1 : (uint32_t)found->id);
}

struct mt_error *mt_ring_tracks_resume(struct mt_ring_tracks *tracks)
{
    for (mt_track_id id = 1; id < tracks->source->trace->tracks.count; id++) {
        const struct mt_track *track = mt_ring_track(tracks, id);
        if (track->source != tracks->source->id)
            continue;
        if (track->kind == MT_TRACK_CPU)
            tracks->cpus[track->id & (MT_RING_CORES - 1)] = id;
        MT_TRY(mt_map_put(&tracks->by_name, name_key(track->kind, track->name, track->id), id));
    }
    return NULL;
}

static struct mt_ring_life *find_life(const struct mt_ring_tracks *self, enum mt_track_kind kind,
                                      uint32_t id, size_t at)
{
    uint64_t key = mt_map_key(kind, id);
    size_t low = 0;
    for (size_t high = self->lives.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct mt_ring_life *life = &self->lives.items[middle];
        if (life->key < key || (life->key == key && has_ended(life) && life->until <= at))
            low = middle + 1;
        else
            high = middle;
    }
    return low < self->lives.count && self->lives.items[low].key == key ? &self->lives.items[low]
                                                                        : NULL;
}

const struct mt_ring_kernel_task *mt_ring_task_entry(const struct mt_ring_tracks *tracks,
                                                     uint32_t id, size_t at)
{
    const struct mt_ring_life *life = find_life(tracks, MT_TRACK_THREAD, id, at);
    return life ? life->task : NULL;
}

mt_track_id mt_ring_unlisted_task(const struct mt_ring_tracks *tracks, uint32_t id)
{
    return find_name(tracks->dump, false, id)
               ? 0
               : mt_map_get(&tracks->by_id, mt_map_key(MT_TRACK_THREAD, id));
}

mt_track_id mt_ring_ending_object(const struct mt_ring_tracks *tracks, uint32_t id, size_t at)
{
    const struct mt_ring_life *life = find_life(tracks, MT_TRACK_OBJECT, id, at);
    return life ? life->track : 0;
}

static void describe_task(const struct mt_ring_dump *dump, struct mt_track *track, const char *name,
                          const struct mt_ring_kernel_task *task)
{
    if (mt_ring_is_idle_name(dump, name))
        track->role = MT_IDLE_THREAD;
    if (!task)
        return;
    track->role = task->role ? task->role : track->role;
    track->stack_size = task->stack_size > 0 ? task->stack_size : track->stack_size;
    track->stack_used = MT_MAX(track->stack_used, task->stack_used);
}

struct mt_error *mt_ring_task_track(struct mt_ring_tracks *tracks, uint32_t id, size_t at,
                                    mt_track_id *track)
{
    struct mt_ring_life *life = find_life(tracks, MT_TRACK_THREAD, id, at);
    *track = life ? life->track : mt_map_get(&tracks->by_id, mt_map_key(MT_TRACK_THREAD, id));
    if (*track)
        return NULL;
    struct mt_label name = task_name(tracks->dump, id, life);
    struct mt_label full_name = full_task_name(tracks, id, name);
    MT_TRY(find_named(tracks, MT_TRACK_THREAD, own_id(tracks, id).id, mt_str_of(full_name.text),
                      track));
    if (own_id(tracks, id).id != id)
        MT_TRY(mt_map_put(&tracks->id_of, *track, id + 1));
    if (tracks->has_kernel)
        describe_task(tracks->dump, mt_ring_track(tracks, *track), name.text,
                      life ? life->task : NULL);
    if (!life)
        return mt_map_put(&tracks->by_id, mt_map_key(MT_TRACK_THREAD, id), *track);
    life->track = *track;
    return NULL;
}

static bool is_declared(const struct mt_ring_life *life)
{
    return life && life->object && (life->object->kind || life->object->name[0]);
}

/* An id stands for a task's notification, unless the firmware has declared an object there, or
 * another task uses it as one. An address that belongs to both does so in turn, and is that of the
 * one that ends first. */
static bool is_notification(const struct mt_ring_tracks *self, uint32_t id, size_t at,
                            const struct mt_ring_life *object)
{
    const struct mt_ring_life *task = find_life(self, MT_TRACK_THREAD, id, at);
    if (is_declared(object))
        return own_id(self, id).id >= LOWEST_ADDRESS && task && task->until < object->until;
    if (mt_map_get(&self->foreign, id))
        return false;
    return task || mt_map_get(&self->by_id, mt_map_key(MT_TRACK_THREAD, id));
}

static struct mt_error *find_notification(struct mt_ring_tracks *self, uint32_t id, size_t at,
                                          mt_track_id *track)
{
    mt_track_id task;
    MT_TRY(mt_ring_task_track(self, id, at, &task));
    /* No task has the kind of a CPU, so this key is free. */
    *track = mt_map_get(&self->by_id, mt_map_key(MT_TRACK_CPU, task));
    if (*track)
        return NULL;
    struct mt_buf name = {0};
    mt_buf_printf(&name, "notification of %s", mt_trace_track_name(self->source->trace, task).data);
    MT_TRY(find_built(self, MT_TRACK_OBJECT, own_id(self, id).id, &name, track));
    mt_ring_track(self, *track)->object_kind = MT_SIGNAL;
    return mt_map_put(&self->by_id, mt_map_key(MT_TRACK_CPU, task), *track);
}

static bool is_alike(const struct mt_track *track, enum mt_object_kind kind, int64_t capacity)
{
    return (!kind || !track->object_kind || kind == track->object_kind) &&
           (capacity <= 0 || track->capacity <= 0 || capacity == track->capacity);
}

/* Objects that have an id and a name in turn share a track only if they are alike. The later ones
 * are told apart by their kind, and then by their capacity. */
static struct mt_error *find_alike(struct mt_ring_tracks *self, uint32_t id, const char *name,
                                   bool names_kind, enum mt_object_kind kind, int64_t capacity,
                                   mt_track_id *track)
{
    const char *word = kind ? mt_object_kind_name(kind) : "object";
    for (int detail = names_kind; detail <= 2; detail++) {
        struct mt_buf text = {0};
        if (detail)
            mt_buf_printf(&text, "%s ", word);
        mt_buf_puts(&text, name);
        if (detail == 2)
            mt_buf_printf(&text, " (capacity %" PRId64 ")", capacity);
        struct mt_ring_own_id own = own_id(self, id);
        if (own.id != id)
            mt_buf_printf(&text, " (core %u)", own.core);
        MT_TRY(find_built(self, MT_TRACK_OBJECT, own.id, &text, track));
        if (is_alike(mt_ring_track(self, *track), kind, capacity))
            break;
    }
    struct mt_track *found = mt_ring_track(self, *track);
    found->object_kind = kind ? kind : found->object_kind;
    found->capacity = capacity > 0 ? capacity : found->capacity;
    return NULL;
}

static bool is_on_heap(const char *variable)
{
    return mt_name_matches("*[Hh]eap*+0x*", variable);
}

/* `object` may be NULL. */
static struct mt_error *find_object(struct mt_ring_tracks *self, uint32_t id,
                                    const struct mt_ring_kernel_object *object, mt_track_id *track)
{
    enum mt_object_kind kind = object ? object->kind : MT_OBJECT_UNKNOWN;
    int64_t capacity = object ? object->capacity : -1;
    if (object && object->name[0])
        return find_alike(self, id, object->name, false, kind, capacity, track);
    struct mt_buf name = {0};
    struct mt_ring_own_id own = own_id(self, id);
    struct mt_error *error = mt_ring_variable_name(
        self->dump->merged ? &self->core_symbols[own.core] : self->symbols, own.id, &name);
    bool is_number = !name.size;
    if (is_number)
        mt_buf_printf(&name, "0x%" PRIx32, own.id);
    if (!error)
        error = mt_buf_error(&name);
    if (!error) {
        const char *text = mt_buf_str(&name).data;
        bool names_kind = is_number || (kind && is_on_heap(text));
        error = find_alike(self, id, text, names_kind, kind, capacity, track);
    }
    mt_buf_deinit(&name);
    return error;
}

/* A stream describes a new object only some time after its first events. Until then, it is taken to
 * be like the last one with its id, since firmware tends to create the same object again. */
static struct mt_error *presume_object(struct mt_ring_tracks *self, uint32_t id, mt_track_id *track)
{
    *track = self->dump->streamed ? mt_map_get(&self->latest_objects, id) : 0;
    return *track ? mt_map_put(&self->presumed, id, 1) : find_object(self, id, NULL, track);
}

struct mt_error *mt_ring_object_track(struct mt_ring_tracks *tracks, uint32_t id, size_t at,
                                      mt_track_id *track)
{
    *track = 0;
    if (!id)
        return NULL;
    struct mt_ring_life *life = find_life(tracks, MT_TRACK_OBJECT, id, at);
    if (is_notification(tracks, id, at, life))
        return find_notification(tracks, id, at, track);
    *track = life ? life->track : mt_map_get(&tracks->by_id, mt_map_key(MT_TRACK_OBJECT, id));
    if (*track)
        return NULL;
    if (!life) {
        MT_TRY(presume_object(tracks, id, track));
        return mt_map_put(&tracks->by_id, mt_map_key(MT_TRACK_OBJECT, id), *track);
    }
    MT_TRY(find_object(tracks, id, life->object, track));
    life->track = *track;
    return is_declared(life) ? mt_map_put(&tracks->latest_objects, id, *track) : NULL;
}

struct mt_error *mt_ring_isr_track(struct mt_ring_tracks *tracks, uint32_t code, mt_track_id *track)
{
    *track = mt_map_get(&tracks->by_id, mt_map_key(MT_TRACK_INTERRUPT, code));
    if (*track || !code)
        return NULL;
    struct mt_trace *trace = tracks->source->trace;
    const struct mt_ring_name *given = find_name(tracks->dump, true, code);
    unsigned core = code >> MT_RING_ISR_CORE_SHIFT;
    uint32_t own = code - (core << MT_RING_ISR_CORE_SHIFT);
    mt_name_id alias;
    MT_TRY(mt_trace_intern(
        trace, mt_str_of((given ? given_name(given) : default_isr_name(own)).text), &alias));
    mt_name_id name = alias;
    struct mt_ring_interrupts interrupts = *tracks->interrupts;
    interrupts.symbols = tracks->dump->merged ? &tracks->core_symbols[core] : tracks->symbols;
    if (!given)
        MT_TRY(mt_ring_interrupt_name(&interrupts, own, &name));
    struct mt_label later = on_core(mt_trace_name(trace, name).data, core);
    MT_TRY(find_named(tracks, MT_TRACK_INTERRUPT, (int64_t)own - MT_RING_ISR_BIAS,
                      core ? mt_str_of(later.text) : mt_trace_name(trace, name), track));
    mt_ring_track(tracks, *track)->final_name = name == alias ? 0 : alias;
    MT_TRY(mt_map_put(&tracks->id_of, *track, code + 1));
    return mt_map_put(&tracks->by_id, mt_map_key(MT_TRACK_INTERRUPT, code), *track);
}

struct mt_error *mt_ring_cpu_track(struct mt_ring_tracks *tracks, mt_track_id *track)
{
    mt_track_id *cpu = &tracks->cpus[tracks->core];
    if (!*cpu) {
        char name[MT_NUMBER_SIZE];
        snprintf(name, sizeof name, "CPU %u", tracks->core);
        MT_TRY(
            mt_trace_add_track(tracks->source, MT_TRACK_CPU, tracks->core, mt_str_of(name), cpu));
    }
    *track = *cpu;
    return NULL;
}

static struct mt_error *add_value(struct mt_ring_tracks *self, struct mt_ring_walk *walk,
                                  mt_track_id counter, unsigned flags, int64_t value)
{
    struct mt_event event = {.kind = MT_EVENT_COUNTER,
                             .flags = flags,
                             .track = counter,
                             .name = mt_ring_track(self, counter)->name};
    struct mt_arg arg = {.type = MT_ARG_INT, .integer = value};
    MT_TRY(mt_trace_intern(self->source->trace, MT_STR("value"), &arg.key));
    return mt_ring_walk_add_with(walk, event, arg);
}

struct mt_error *mt_ring_add_counter(struct mt_ring_tracks *tracks, struct mt_ring_walk *walk,
                                     mt_name_id name, int64_t value)
{
    mt_track_id counter = mt_map_get(&tracks->by_name, name_key(MT_TRACK_COUNTER, name, 0));
    if (!counter)
        MT_TRY(find_named(tracks, MT_TRACK_COUNTER, 0, mt_trace_name(tracks->source->trace, name),
                          &counter));
    return add_value(tracks, walk, counter, 0, value);
}

struct mt_error *mt_ring_add_derived(struct mt_ring_tracks *tracks, struct mt_ring_walk *walk,
                                     mt_track_id owner, const char *property, mt_track_id *counter,
                                     int64_t value)
{
    if (!*counter) {
        struct mt_buf name = {0};
        mt_buf_printf(&name, "%s %s", mt_trace_track_name(tracks->source->trace, owner).data,
                      property);
        MT_TRY(
            find_built(tracks, MT_TRACK_COUNTER, mt_ring_track(tracks, owner)->id, &name, counter));
        mt_ring_track(tracks, *counter)->derived = true;
    }
    return add_value(tracks, walk, *counter, MT_EVENT_SYNTHETIC, value);
}

static struct mt_error *add_end(struct mt_ring_tracks *self, const struct mt_ring_record *record,
                                size_t until)
{
    const struct mt_ring_kernel_table *table = &self->dump->kernel;
    bool is_task = record->kind == MT_RING_TASK_END;
    struct mt_ring_life life = {
        .key = mt_map_key(is_task ? MT_TRACK_THREAD : MT_TRACK_OBJECT, record->a), .until = until};
    MT_TRY(is_task ? mt_map_put(&self->unused, record->a, 1) : NULL);
    if (is_task && (uint64_t)record->b < table->ended_tasks.count)
        life.task = &table->ended_tasks.items[record->b];
    if (!is_task && (uint64_t)record->b < table->ended_objects.count)
        life.object = &table->ended_objects.items[record->b];
    return MT_VEC_PUSH(&self->lives, life);
}

/* A task that ends while it has a CPU keeps its id until it is switched out there, or until the
 * next task is created with it. */
static bool frees_id(const struct mt_ring_record *record, bool on_its_core, uint32_t id)
{
    return (on_its_core && (record->kind == MT_RING_SWITCH || record->kind == MT_RING_LOSS ||
                            record->kind == MT_RING_BLIND)) ||
           (record->kind == MT_RING_PRIORITY && record->a == id &&
            (int32_t)mt_ring_first(record->b) == MT_RING_NO_PRIORITY);
}

/* The ends of tasks that still have a CPU. */
struct own_ends {
    uint64_t cores;
    const struct mt_ring_record *records[MT_RING_CORES];
};

static struct mt_error *note_end(struct mt_ring_tracks *self, struct own_ends *ends, size_t at)
{
    const struct mt_ring_record *record = &self->dump->records.whole.items[at];
    for (unsigned core = 0; record->kind == MT_RING_TASK_END && core < MT_RING_CORES; core++) {
        if (self->contexts[core].kind != MT_RING_CONTEXT || self->contexts[core].a != record->a)
            continue;
        ends->records[core] = ends->cores >> core & 1 ? ends->records[core] : record;
        ends->cores |= UINT64_C(1) << core;
        return NULL;
    }
    return add_end(self, record, at + 1);
}

/* Adds the ends that take effect at this record of this core, or all if there is no such record. */
static struct mt_error *add_own_ends(struct mt_ring_tracks *self, struct own_ends *ends, size_t at,
                                     unsigned core)
{
    const struct mt_ring_records *records = &self->dump->records;
    for (uint64_t rest = ends->cores; rest; rest &= rest - 1) {
        unsigned own = (unsigned)__builtin_ctzll(rest);
        if (at < records->whole.count &&
            !frees_id(&records->whole.items[at], own == core, ends->records[own]->a))
            continue;
        MT_TRY(add_end(self, ends->records[own], at));
        ends->cores &= ~(UINT64_C(1) << own);
    }
    return NULL;
}

static void note_use(struct mt_ring_tracks *self, const struct mt_ring_record *record)
{
    enum mt_ring_kind kind = record->kind;
    if (self->unused.count &&
        (kind == MT_RING_SWITCH || kind == MT_RING_CONTEXT ||
         (kind >= MT_RING_PRIORITY && kind <= MT_RING_SUSPEND && kind != MT_RING_WAIT)))
        mt_map_remove(&self->unused, kind == MT_RING_SWITCH ? (uint32_t)record->b : record->a);
}

static struct mt_error *find_ends(struct mt_ring_tracks *self)
{
    const struct mt_ring_records *records = &self->dump->records;
    struct own_ends ends = {0};
    unsigned core = 0;
    for (size_t at = 0; at < records->whole.count; at++) {
        const struct mt_ring_record *record = &records->whole.items[at];
        core = record->kind == MT_RING_CORE ? record->a : core;
        self->has_kernel |= record->kind >= MT_RING_PRIORITY && record->kind <= MT_RING_OBJECT_END;
        MT_TRY(add_own_ends(self, &ends, at, core));
        note_use(self, record);
        struct mt_ring_record *context = &self->contexts[core];
        mt_ring_follow_context(context, record);
        if (record->kind == MT_RING_BLIND)
            *context = (struct mt_ring_record){0};
        if ((record->kind == MT_RING_TAKE || record->kind == MT_RING_WAIT) && !context->b &&
            record->a != context->a && own_id(self, record->a).id < LOWEST_ADDRESS)
            MT_TRY(mt_map_put(&self->foreign, record->a, 1));
        if (record->kind == MT_RING_TASK_END || record->kind == MT_RING_OBJECT_END)
            MT_TRY(note_end(self, &ends, at));
    }
    return add_own_ends(self, &ends, records->whole.count, core);
}

static int compare_lives(const void *left, const void *right)
{
    const struct mt_ring_life *a = left;
    const struct mt_ring_life *b = right;
    return a->key != b->key ? MT_COMPARE(a->key, b->key) : MT_COMPARE(a->until, b->until);
}

static struct mt_error *list_lives(struct mt_ring_tracks *self)
{
    const struct mt_ring_kernel_table *table = &self->dump->kernel;
    self->lives.count = 0;
    self->has_kernel |= mt_ring_has_kernel_table(self->dump);
    MT_TRY(find_ends(self));
    for (size_t i = 0; i < table->tasks.count; i++) {
        struct mt_ring_life life = {.until = MT_RING_AT_END, .task = &table->tasks.items[i]};
        life.key = mt_map_key(MT_TRACK_THREAD, life.task->id);
        MT_TRY(MT_VEC_PUSH(&self->lives, life));
    }
    for (size_t i = 0; i < table->objects.count; i++) {
        struct mt_ring_life life = {.until = MT_RING_AT_END, .object = &table->objects.items[i]};
        life.key = mt_map_key(MT_TRACK_OBJECT, life.object->id);
        MT_TRY(MT_VEC_PUSH(&self->lives, life));
    }
    MT_VEC_SORT(&self->lives, compare_lives);
    return NULL;
}

static struct mt_error *set_name(struct mt_ring_tracks *self, mt_track_id id, struct mt_str text)
{
    mt_name_id name;
    MT_TRY(mt_trace_intern(self->source->trace, text, &name));
    struct mt_track *track = mt_ring_track(self, id);
    uint64_t key = name_key(track->kind, track->name, track->id);
    if (mt_map_get(&self->by_name, key) == id)
        mt_map_remove(&self->by_name, key);
    track->name = name;
    key = name_key(track->kind, name, track->id);
    return mt_map_get(&self->by_name, key) ? NULL : mt_map_put(&self->by_name, key, id);
}

/* Renames a track that is named after another, whose name was `old`. */
static struct mt_error *pass_name_on(struct mt_ring_tracks *self, mt_track_id id, struct mt_str old,
                                     const char *name)
{
    const struct mt_track *track = mt_ring_track(self, id);
    struct mt_str text = mt_trace_track_name(self->source->trace, id);
    struct mt_str prefix = MT_STR("notification of ");
    struct mt_buf built = {0};
    if (track->derived && mt_str_starts(text, old.data))
        mt_buf_printf(&built, "%s%s", name, text.data + old.size);
    else if (track->object_kind == MT_SIGNAL && mt_str_starts(text, prefix.data) &&
             mt_str_equal(mt_str_tail(text, prefix.size), old))
        mt_buf_printf(&built, "%s%s", prefix.data, name);
    struct mt_error *error = mt_buf_error(&built);
    if (!error && built.size)
        error = set_name(self, id, mt_buf_str(&built));
    mt_buf_deinit(&built);
    return error;
}

/* Gives a track the name that a later piece has for it. The track keeps the name of an earlier task
 * or object that has used it. */
static struct mt_error *rename_track(struct mt_ring_tracks *self, mt_track_id id, const char *name)
{
    struct mt_trace *trace = self->source->trace;
    mt_name_id old = mt_ring_track(self, id)->name;
    if (!name[0] || mt_str_is(mt_trace_name(trace, old), name))
        return NULL;
    if (mt_map_get(&self->ended, id)) {
        if (mt_ring_track(self, id)->kind == MT_TRACK_THREAD)
            mt_source_warn(self->source,
                           "the name '%s' came too late, so that task shares the track of '%s', "
                           "which had its id before",
                           name, mt_trace_name(trace, old).data);
        return NULL;
    }
    for (mt_track_id other = 1; other < trace->tracks.count; other++)
        if (mt_ring_track(self, other)->source == self->source->id &&
            mt_ring_track(self, other)->id == mt_ring_track(self, id)->id)
            MT_TRY(pass_name_on(self, other, mt_trace_name(trace, old), name));
    return set_name(self, id, mt_str_of(name));
}

/* Leaves in `by_id` the tracks of the ids that are still in use at the end of a piece. */
static struct mt_error *keep_lives(struct mt_ring_tracks *self)
{
    for (size_t i = 0; i < self->lives.count; i++) {
        const struct mt_ring_life *life = &self->lives.items[i];
        if (life->track)
            MT_TRY(has_ended(life) ? mt_map_put(&self->ended, life->track, 1)
                                   : mt_map_put(&self->by_id, life->key, life->track));
    }
    /* A stream's names and table may list a task for a while after its end. */
    for (size_t i = 0; self->unused.count && i <= self->unused.mask; i++)
        if (self->unused.slots[i].value)
            mt_map_remove(&self->by_id,
                          mt_map_key(MT_TRACK_THREAD, (uint32_t)self->unused.slots[i].key));
    return NULL;
}

static struct mt_error *update_task(struct mt_ring_tracks *self, mt_track_id track, uint32_t id,
                                    const struct mt_ring_life *life)
{
    struct mt_label name = task_name(self->dump, id, life);
    if (self->has_kernel)
        describe_task(self->dump, mt_ring_track(self, track), name.text, life ? life->task : NULL);
    return name.text[0] ? rename_track(self, track, full_task_name(self, id, name).text) : NULL;
}

static struct mt_error *update_object(struct mt_ring_tracks *self, mt_track_id id,
                                      const struct mt_ring_kernel_object *object)
{
    struct mt_track *track = mt_ring_track(self, id);
    bool had_kind = track->object_kind;
    track->object_kind = had_kind ? track->object_kind : object->kind;
    track->capacity = track->capacity > 0 ? track->capacity : MT_MAX(object->capacity, 0);
    struct mt_str old = mt_trace_track_name(self->source->trace, id);
    bool is_number = mt_str_eat(&old, "object ");
    if (object->name[0] || had_kind || !object->kind || !(is_number || is_on_heap(old.data)))
        return rename_track(self, id, object->name);
    struct mt_buf name = {0};
    mt_buf_printf(&name, "%s %s", mt_object_kind_name(object->kind), old.data);
    struct mt_error *error = mt_buf_error(&name);
    if (!error)
        error = rename_track(self, id, mt_buf_c_str(&name));
    mt_buf_deinit(&name);
    return error;
}

/* Checks what was presumed of an object against its description, or brings its track up to date. */
static struct mt_error *continue_object(struct mt_ring_tracks *self, struct mt_ring_life *life)
{
    uint32_t id = (uint32_t)life->key;
    mt_track_id before = life->track;
    if (mt_map_get(&self->presumed, id)) {
        if (is_declared(life))
            MT_TRY(find_object(self, id, life->object, &life->track));
        if (is_declared(life) || has_ended(life))
            mt_map_remove(&self->presumed, id);
    } else if (life->object && own_id(self, id).id == id) {
        MT_TRY(update_object(self, life->track, life->object));
    }
    if (life->track != before)
        mt_source_warn(self->source,
                       "'%s' was described too late, so its first events count for '%s', which "
                       "had its id before",
                       mt_trace_track_name(self->source->trace, life->track).data,
                       mt_trace_track_name(self->source->trace, before).data);
    return is_declared(life) ? mt_map_put(&self->latest_objects, id, life->track) : NULL;
}

/* Hands each id's track on to its first life in this piece, and brings the tracks up to date. The
 * span of an interrupt has its name, so that must not change while one is active. */
static struct mt_error *continue_lives(struct mt_ring_tracks *self, bool in_interrupt)
{
    for (size_t i = 0; i < self->lives.count; i++) {
        struct mt_ring_life *life = &self->lives.items[i];
        life->track = mt_map_get(&self->by_id, life->key);
        if (!life->track)
            continue;
        mt_map_remove(&self->by_id, life->key);
        if (life->task)
            MT_TRY(update_task(self, life->track, (uint32_t)life->key, life));
        else if (life->key >> 32 == MT_TRACK_OBJECT)
            MT_TRY(continue_object(self, life));
    }
    for (size_t i = 0; i < self->dump->names.count; i++) {
        const struct mt_ring_name *name = &self->dump->names.items[i];
        mt_track_id track =
            mt_map_get(&self->by_id,
                       mt_map_key(name->is_isr ? MT_TRACK_INTERRUPT : MT_TRACK_THREAD, name->id));
        unsigned core = name->id >> MT_RING_ISR_CORE_SHIFT;
        if (track && !name->is_isr)
            MT_TRY(update_task(self, track, name->id, NULL));
        else if (track && !in_interrupt && name->text[0])
            MT_TRY(rename_track(self, track,
                                core ? on_core(given_name(name).text, core).text
                                     : given_name(name).text));
    }
    return NULL;
}

static struct mt_error *note_tasks(struct mt_ring_tracks *self)
{
    const struct mt_ring_dump *dump = self->dump;
    struct mt_ring_facts *facts = self->symbols->facts;
    for (size_t i = 0; i < self->lives.count; i++) {
        const struct mt_ring_life *life = &self->lives.items[i];
        if (has_ended(life) && life->key >> 32 == MT_TRACK_THREAD)
            MT_TRY(mt_ring_facts_name_task(facts, (uint32_t)life->key, MT_STR("")));
    }
    for (size_t i = 0; i < dump->names.count; i++) {
        const struct mt_ring_name *name = &dump->names.items[i];
        struct mt_label label = name->text[0] ? given_name(name) : default_task_name(name->id);
        if (!name->is_isr && own_id(self, name->id).id == name->id)
            MT_TRY(mt_ring_facts_name_task(facts, name->id, mt_str_of(label.text)));
    }
    return NULL;
}

static struct mt_error *add_listed_tracks(struct mt_ring_tracks *self)
{
    const struct mt_ring_dump *dump = self->dump;
    mt_track_id track;
    for (size_t i = 0; i < dump->kernel.tasks.count; i++)
        MT_TRY(mt_ring_task_track(self, dump->kernel.tasks.items[i].id, MT_RING_AT_END, &track));
    for (size_t i = 0; i < dump->names.count; i++)
        if (!dump->names.items[i].is_isr)
            MT_TRY(mt_ring_task_track(self, dump->names.items[i].id, MT_RING_AT_END, &track));
    for (size_t i = 0; i < dump->kernel.objects.count; i++) {
        const struct mt_ring_kernel_object *object = &dump->kernel.objects.items[i];
        if (object->name[0])
            MT_TRY(mt_ring_object_track(self, object->id, MT_RING_AT_END, &track));
    }
    return NULL;
}

struct mt_error *mt_ring_tracks_bind(struct mt_ring_tracks *tracks, const struct mt_ring_dump *dump)
{
    tracks->dump = dump;
    MT_TRY(keep_lives(tracks));
    if (dump->link != MT_RING_SEAMLESS) {
        mt_map_deinit(&tracks->by_id);
        mt_map_deinit(&tracks->foreign);
        mt_map_deinit(&tracks->latest_objects);
        mt_map_deinit(&tracks->presumed);
        mt_map_deinit(&tracks->unused);
        memset(tracks->contexts, 0, sizeof tracks->contexts);
        tracks->has_kernel = false;
    }
    tracks->core = dump->merged ? tracks->core : dump->core;
    bool in_interrupt = false;
    for (size_t core = 0; core < MT_RING_CORES; core++)
        in_interrupt |= tracks->contexts[core].b != 0;
    MT_TRY(list_lives(tracks));
    if (dump->link == MT_RING_SEAMLESS)
        MT_TRY(continue_lives(tracks, in_interrupt));
    MT_TRY(note_tasks(tracks));
    if (dump->kernel.too_many_tasks)
        mt_source_warn(tracks->source,
                       "the tracer had no room for some tasks, which lack their names, and their "
                       "priorities and states until they change; raise RAM_TRACE_MAX_NAMES");
    if (dump->kernel.too_many_objects)
        mt_source_warn(tracks->source,
                       "the tracer had no room for some objects, which lack their names, kinds "
                       "and holders; raise RAM_TRACE_MAX_OBJECTS");
    if (dump->kernel.uses_object_0)
        mt_source_warn(tracks->source,
                       "an object has the id 0, which stands for none, so it is left out and waits "
                       "for it count as sleep; number the objects from 1, or use their addresses");
    return tracks->has_kernel ? add_listed_tracks(tracks) : NULL;
}

void mt_ring_tracks_deinit(struct mt_ring_tracks *tracks)
{
    mt_map_deinit(&tracks->by_name);
    mt_map_deinit(&tracks->ended);
    mt_map_deinit(&tracks->unused);
    mt_map_deinit(&tracks->id_of);
    mt_map_deinit(&tracks->by_id);
    mt_map_deinit(&tracks->foreign);
    mt_map_deinit(&tracks->latest_objects);
    mt_map_deinit(&tracks->presumed);
    MT_VEC_FREE(&tracks->lives);
}
