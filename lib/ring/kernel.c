#include "ring/kernel.h"

/* Copies what outlives a dump to the facts if `keep` is set, and otherwise from them. Summaries
 * store these bits, so their order is fixed. */
static struct mt_error *exchange(struct mt_ring_kernel *self, bool keep)
{
    struct mt_ring_facts *facts = self->tracks->symbols->facts;
    for (size_t id = 0; id < facts->learned.count; id++) {
        MT_TRY(MT_VEC_COVER(&self->objects.objects, id));
        MT_TRY(MT_VEC_COVER(&self->priorities.tasks, id));
        MT_TRY(MT_VEC_COVER(&self->states.tasks, id));
        struct mt_ring_semaphore_use *use = &self->objects.objects.items[id].use;
        struct mt_ring_task_state *task = &self->states.tasks.items[id];
        bool *bits[] = {id ? &task->is_scheduled : &self->states.has_waits,
                        id ? &task->ended : &self->states.has_wake_ups,
                        &self->priorities.tasks.items[id].changes,
                        &use->signals,
                        &use->given_back,
                        &use->woke_first};
        unsigned learned = keep ? 0 : facts->learned.items[id];
        for (size_t i = 0; i < MT_COUNT(bits); i++) {
            *bits[i] |= learned >> i & 1;
            learned |= (unsigned)*bits[i] << i;
        }
        facts->learned.items[id] = (uint8_t)learned;
    }
    return NULL;
}

struct mt_error *mt_ring_kernel_init(struct mt_ring_kernel *kernel, struct mt_ring_tracks *tracks)
{
    *kernel = (struct mt_ring_kernel){.tracks = tracks,
                                      .priorities.tracks = tracks,
                                      .objects.tracks = tracks,
                                      .states.tracks = tracks};
    return exchange(kernel, false);
}

static const struct mt_ring_record *record_at(const struct mt_ring_kernel *self, size_t at)
{
    return &self->tracks->dump->records.whole.items[at];
}

static bool has_record(const struct mt_ring_kernel *self, size_t at)
{
    return at < self->tracks->dump->records.whole.count;
}

static struct mt_error *find_subject(struct mt_ring_kernel *self, size_t at,
                                     struct mt_ring_kernel_record *out)
{
    const struct mt_ring_record *record = record_at(self, at);
    *out = (struct mt_ring_kernel_record){.kind = record->kind,
                                          .b = record->b,
                                          .task = out->task,
                                          .isr = out->isr,
                                          .task_before = out->task_before};
    switch (record->kind) {
    case MT_RING_PRIORITY:
    case MT_RING_INHERIT:
    case MT_RING_TASK_END:
        out->entry = mt_ring_task_entry(self->tracks, record->a, at);
        return mt_ring_task_track(self->tracks, record->a, at, &out->subject);
    case MT_RING_READY:
    case MT_RING_SUSPEND:
        return mt_ring_task_track(self->tracks, record->a, at, &out->subject);
    case MT_RING_WAIT:
    case MT_RING_TAKE:
    case MT_RING_GIVE:
    case MT_RING_FULL:
        return mt_ring_object_track(self->tracks, record->a, at, &out->subject);
    case MT_RING_OBJECT_END:
        out->subject = mt_ring_ending_object(self->tracks, record->a, at);
        return NULL;
    default:
        return NULL;
    }
}

/* A pass over the records that runs ahead of the walk. */
struct pass {
    struct mt_ring_kernel_record record;
    struct mt_ring_walk walk; /* only its cores and what they run */
};

static struct pass start_pass(const struct mt_ring_walk *walk)
{
    return (struct pass){{.kind = MT_RING_CONTEXT, .task = walk->task, .isr = walk->isr}, *walk};
}

/* Moves the pass on to the record at this index. */
static struct mt_error *scan(struct mt_ring_kernel *self, size_t at, struct pass *pass)
{
    struct mt_ring_kernel_record *out = &pass->record;
    const struct mt_ring_record *record = record_at(self, at);
    enum mt_ring_kind kind = record->kind;
    if (kind == MT_RING_CORE) {
        pass->walk.task = out->task;
        pass->walk.isr = out->isr;
        mt_ring_walk_use_core(&pass->walk, record->a);
        out->task = pass->walk.task;
        out->isr = pass->walk.isr;
    } else if (kind == MT_RING_BLIND) {
        out->task = out->isr = 0;
    }
    out->task_before = out->task;
    if (kind == MT_RING_CONTEXT || kind == MT_RING_SWITCH)
        MT_TRY(mt_ring_task_track(self->tracks,
                                  kind == MT_RING_SWITCH ? (uint32_t)record->b : record->a, at,
                                  &out->task));
    if (kind == MT_RING_CONTEXT || (kind >= MT_RING_ISR_ENTER && kind <= MT_RING_RESUME))
        MT_TRY(mt_ring_isr_track(self->tracks, (uint32_t)record->b, &out->isr));
    MT_TRY(find_subject(self, at, out));
    out->runs_elsewhere = out->subject && mt_ring_walk_other_core(&pass->walk, out->subject) >= 0;
    return NULL;
}

/* When recording resumes, the firmware first records the ends and priorities that it has missed. */
static bool catches_up(enum mt_ring_kind kind)
{
    return kind == MT_RING_PRIORITY || kind == MT_RING_INHERIT || kind == MT_RING_TASK_END ||
           kind == MT_RING_OBJECT_END || kind == MT_RING_DETAIL;
}

static bool is_replaced_at_once(const struct mt_ring_kernel *self, struct mt_ring_place place)
{
    struct mt_ring_record record;
    while (mt_ring_records_next(&self->tracks->dump->records, &place, &record))
        if (!catches_up(record.kind))
            return record.kind == MT_RING_SWITCH;
    return false;
}

/* One core starts the recording for all, with a tick on each, and may find another core's task
 * between its wait and its switch. Such a task makes no event before it is replaced. */
static bool is_replaced_on_its_core(const struct mt_ring_kernel *self,
                                    const struct mt_ring_walk *walk)
{
    struct mt_ring_place place = walk->place;
    unsigned core = walk->core;
    bool in_isr = false;
    for (struct mt_ring_record record;
         mt_ring_records_next(&self->tracks->dump->records, &place, &record);) {
        if (record.kind == MT_RING_CORE)
            core = record.a;
        else if (core != walk->core || record.kind == MT_RING_TICK || catches_up(record.kind))
            continue;
        else if (record.kind == MT_RING_ISR_ENTER || record.kind == MT_RING_ISR_EXIT)
            in_isr = record.b;
        else if (!in_isr || record.kind == MT_RING_SWITCH || record.kind == MT_RING_CONTEXT)
            return record.kind == MT_RING_SWITCH;
    }
    return false;
}

/* The task that starts a recording is not about to wait. That does not hold for one that an
 * interrupt has preempted, or that ran before the pause and is replaced right after it. */
static bool follows_loss(const struct mt_ring_kernel *self, const struct mt_ring_walk *walk)
{
    const struct mt_ring_dump *dump = self->tracks->dump;
    if (walk->isr || is_replaced_at_once(self, walk->place))
        return true;
    if (dump->merged)
        return walk->lost >> walk->core & 1 || dump->overwritten || dump->first_event ||
               is_replaced_on_its_core(self, walk);
    if (record_at(self, walk->at)->kind == MT_RING_RESUME)
        return false;
    return walk->at || dump->link == MT_RING_SEAMLESS ||
           (dump->link == MT_RING_CONTINUES ? dump->resume_lost
                                            : dump->overwritten || dump->first_event);
}

static struct mt_error *foresee(struct mt_ring_kernel *self,
                                const struct mt_ring_kernel_record *record)
{
    MT_TRY(mt_ring_priorities_foresee(&self->priorities, record));
    MT_TRY(mt_ring_objects_foresee(&self->objects, record));
    return mt_ring_states_foresee(&self->states, record);
}

static bool ends_stretch(const struct mt_ring_kernel *self, size_t at)
{
    return !has_record(self, at) || mt_ring_is_gap(record_at(self, at)->kind) ||
           record_at(self, at)->kind == MT_RING_CONTEXT ||
           (record_at(self, at)->kind == MT_RING_BLIND && record_at(self, at)->a);
}

/* Starts after the walk's record, or before the first record of a piece. */
static struct mt_error *start_stretch(struct mt_ring_kernel *self, struct mt_ring_walk *walk,
                                      bool is_piece)
{
    struct pass pass = start_pass(walk);
    MT_TRY(foresee(self, &pass.record));
    size_t at = is_piece ? 0 : walk->at + 1;
    for (; !ends_stretch(self, at); at++) {
        MT_TRY(scan(self, at, &pass));
        MT_TRY(foresee(self, &pass.record));
    }
    struct mt_ring_stretch stretch = {
        .at = walk->at,
        .after_loss = !is_piece && follows_loss(self, walk),
        .has_table = !has_record(self, at) && self->tracks->dump->kernel.current,
        .continues = is_piece || self->tracks->dump->merged,
        .has_context = !is_piece,
    };
    MT_TRY(mt_ring_priorities_start(&self->priorities, walk, &stretch));
    MT_TRY(mt_ring_objects_start(&self->objects, walk, &stretch));
    return self->has_states ? mt_ring_states_start(&self->states, walk, &stretch) : NULL;
}

struct mt_error *mt_ring_kernel_survey(struct mt_ring_kernel *kernel, struct mt_ring_walk *walk)
{
    const struct mt_ring_dump *dump = kernel->tracks->dump;
    bool seamless = dump->link == MT_RING_SEAMLESS;
    if (!seamless) {
        mt_ring_priorities_forget(&kernel->priorities);
        mt_ring_objects_forget(&kernel->objects);
    }
    bool had_states = seamless && kernel->has_states;
    kernel->has_states = false;
    if (!kernel->tracks->has_kernel)
        return NULL;
    struct pass pass = start_pass(walk);
    for (size_t at = 0; has_record(kernel, at); at++) {
        MT_TRY(scan(kernel, at, &pass));
        MT_TRY(mt_ring_priorities_survey(&kernel->priorities, &pass.record));
        MT_TRY(mt_ring_objects_survey(&kernel->objects, &pass.record));
        MT_TRY(mt_ring_states_survey(&kernel->states, &pass.record));
    }
    kernel->has_states = kernel->tracks->source->has_cpu_time &&
                         (had_states || dump->kernel.has_states || kernel->states.has_waits ||
                          kernel->states.has_wake_ups);
    if (!had_states)
        mt_ring_states_forget(&kernel->states, walk);
    return seamless ? start_stretch(kernel, walk, true) : NULL;
}

struct mt_error *mt_ring_kernel_follow(struct mt_ring_kernel *kernel, struct mt_ring_walk *walk)
{
    if (!kernel->tracks->has_kernel)
        return NULL;
    struct mt_ring_kernel_record record = {.task = walk->task, .isr = walk->isr};
    MT_TRY(find_subject(kernel, walk->at, &record));
    if (record.kind == MT_RING_CONTEXT || record.kind == MT_RING_RESUME)
        return start_stretch(kernel, walk, false);
    MT_TRY(mt_ring_priorities_follow(&kernel->priorities, walk, &record));
    MT_TRY(mt_ring_objects_follow(&kernel->objects, walk, &record));
    return kernel->has_states ? mt_ring_states_follow(&kernel->states, walk, &record) : NULL;
}

struct mt_error *mt_ring_kernel_hide(struct mt_ring_kernel *kernel, struct mt_ring_walk *walk,
                                     mt_track_id task)
{
    if (task < kernel->priorities.tasks.count)
        kernel->priorities.tasks.items[task].is_shown = false;
    MT_TRY(mt_ring_objects_hide(&kernel->objects, walk, task));
    return kernel->has_states ? mt_ring_states_hide(&kernel->states, walk, task) : NULL;
}

struct mt_error *mt_ring_kernel_finish(struct mt_ring_kernel *kernel)
{
    if (kernel->states.tasks.count)
        MT_TRY(MT_VEC_COVER(&kernel->tracks->symbols->facts->learned,
                            kernel->tracks->source->trace->tracks.count - 1));
    return exchange(kernel, true);
}

void mt_ring_kernel_deinit(struct mt_ring_kernel *kernel)
{
    MT_VEC_FREE(&kernel->priorities.tasks);
    MT_VEC_FREE(&kernel->objects.objects);
    MT_VEC_FREE(&kernel->states.tasks);
}
