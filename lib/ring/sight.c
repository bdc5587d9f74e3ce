#include "ring/sight.h"

#include "ring/translate.h"

void mt_ring_sight_forget(struct mt_ring_sight *sight, bool same_run)
{
    for (size_t id = 0; id < sight->tasks.count; id++) {
        sight->tasks.items[id].in_step = false;
        sight->tasks.items[id].has_run &= same_run;
    }
}

bool mt_ring_is_hidden(const struct mt_ring_tracks *tracks, const struct mt_ring_walk *walk,
                       mt_track_id task)
{
    return walk->blind && task != walk->task && mt_ring_walk_other_core(walk, task) < 0 &&
           mt_ring_cores_of_track(tracks, task) & walk->blind;
}

static struct mt_error *add_gap(struct mt_ring_walk *walk, mt_track_id track, int64_t dur_ns,
                                unsigned flags)
{
    return mt_ring_walk_add(walk, (struct mt_event){.kind = MT_EVENT_GAP,
                                                    .quality = MT_MISSING,
                                                    .flags = flags,
                                                    .track = track,
                                                    .dur_ns = dur_ns});
}

/* `dur_ns` is left out of the task's open calls. */
static struct mt_error *hide(struct mt_ring_sight *self, struct mt_ring_walk *walk, mt_track_id id,
                             int64_t dur_ns)
{
    struct mt_ring_sighting *task = &self->tasks.items[id];
    if (task->in_step || (task->has_run && dur_ns))
        MT_TRY(add_gap(walk, id, dur_ns, MT_EVENT_SYNTHETIC | MT_EVENT_AFTER_LOSS));
    task->in_step = false;
    return MT_VEC_PUSH(&self->hidden, id);
}

static bool is_own(const struct mt_ring_sight *self, mt_track_id id, enum mt_track_kind kind)
{
    const struct mt_track *track = mt_ring_track(self->tracks, id);
    return track->kind == kind && track->source == self->tracks->source->id;
}

struct mt_error *mt_ring_sight_end_interrupts(struct mt_ring_sight *sight,
                                              struct mt_ring_walk *walk)
{
    const struct mt_ring_tracks *tracks = sight->tracks;
    for (mt_track_id id = 1; walk->isr && id < tracks->source->trace->tracks.count; id++) {
        if (!is_own(sight, id, MT_TRACK_INTERRUPT) ||
            (id != walk->isr && !(mt_ring_cores_of_track(tracks, id) >> walk->core & 1)))
            continue;
        MT_TRY(add_gap(walk, id, 0, MT_EVENT_SYNTHETIC | MT_EVENT_AFTER_LOSS));
        MT_TRY(mt_ring_walk_add(
            walk, (struct mt_event){.kind = MT_EVENT_END, .flags = MT_EVENT_UNWIND, .track = id}));
    }
    walk->isr = 0;
    return NULL;
}

struct mt_error *mt_ring_sight_lose(struct mt_ring_sight *sight, struct mt_ring_walk *walk,
                                    int64_t dur_ns, bool lost)
{
    mt_track_id cpu;
    MT_TRY(mt_ring_cpu_track(sight->tracks, &cpu));
    MT_TRY(MT_VEC_COVER(&sight->tasks, sight->tracks->source->trace->tracks.count));
    MT_TRY(mt_ring_sight_end_interrupts(sight, walk));
    MT_TRY(add_gap(walk, cpu, dur_ns, lost ? MT_EVENT_AFTER_LOSS : 0));
    walk->task = 0;
    walk->halted = false;
    walk->blind |= UINT64_C(1) << walk->core;
    walk->lost = (walk->lost & ~(UINT64_C(1) << walk->core)) | (uint64_t)lost << walk->core;
    for (mt_track_id id = 1; id < sight->tracks->source->trace->tracks.count; id++)
        if (is_own(sight, id, MT_TRACK_THREAD) && mt_ring_is_hidden(sight->tracks, walk, id))
            MT_TRY(hide(sight, walk, id, sight->tasks.items[id].core == walk->core ? dur_ns : 0));
    return NULL;
}

static struct mt_error *see_again(struct mt_ring_walk *walk, mt_track_id track, bool has_run)
{
    return add_gap(walk, track, 0,
                   MT_EVENT_SYNTHETIC | MT_EVENT_SEEN_AGAIN |
                       (has_run ? MT_EVENT_AFTER_LOSS : MT_EVENT_RESTART));
}

struct mt_error *mt_ring_sight_follow(struct mt_ring_sight *sight, struct mt_ring_walk *walk,
                                      mt_track_id before)
{
    MT_TRY(MT_VEC_COVER(&sight->tasks, sight->tracks->source->trace->tracks.count));
    const struct mt_ring_record *record = &sight->tracks->dump->records.whole.items[walk->at];
    bool is_context = record->kind == MT_RING_CONTEXT;
    if (is_context)
        walk->blind &= ~(UINT64_C(1) << walk->core);
    sight->found = (struct mt_ring_record){.a = is_context ? record->a : (uint32_t)record->b,
                                           .b = is_context ? record->b : 0};
    if (before && mt_ring_is_hidden(sight->tracks, walk, before))
        MT_TRY(hide(sight, walk, before, 0));
    struct mt_ring_sighting *task = &sight->tasks.items[walk->task];
    if (!task->in_step)
        MT_TRY(see_again(walk, walk->task, task->has_run));
    *task = (struct mt_ring_sighting){.has_run = true, .in_step = true, .core = walk->core};
    return is_context && walk->isr ? see_again(walk, walk->isr, false) : NULL;
}

/* A pass over the records that picks those of one task or interrupt. */
struct search {
    uint32_t task;
    uint32_t isr;   /* if this is not 0, `task` is unused */
    uint64_t cores; /* on which it may run */
    uint64_t blind;
    uint64_t in_isr; /* the cores on which some other interrupt runs */
    uint64_t runs;   /* the cores that have it */
    unsigned core;
    bool ends;
};

static uint64_t with_bit(uint64_t bits, unsigned core, bool value)
{
    return (bits & ~(UINT64_C(1) << core)) | (uint64_t)value << core;
}

/* Returns false once nothing more can be known. */
static bool follow_context(struct search *search, const struct mt_ring_record *record)
{
    unsigned core = search->core;
    enum mt_ring_kind kind = record->kind;
    if (kind == MT_RING_CORE) {
        search->core = record->a;
    } else if (kind == MT_RING_BLIND) {
        search->blind = with_bit(search->blind, core, true);
        search->runs = with_bit(search->runs, core, false);
    } else if (kind == MT_RING_ISR_ENTER || kind == MT_RING_ISR_EXIT || kind == MT_RING_CONTEXT) {
        search->in_isr = with_bit(search->in_isr, core, record->b != search->isr);
        search->blind = with_bit(search->blind, core, false);
    }
    if (!search->isr && (kind == MT_RING_SWITCH || kind == MT_RING_CONTEXT))
        search->runs = with_bit(search->runs, core,
                                (kind == MT_RING_SWITCH ? record->b : record->a) == search->task);
    search->ends |= !search->isr && kind == MT_RING_TASK_END && record->a == search->task;
    return search->runs || !(search->ends || search->blind & search->cores);
}

static struct search start_search(const struct mt_ring_sight *self, const struct mt_ring_walk *walk,
                                  mt_track_id track)
{
    struct search search = {.task = self->found.a,
                            .isr = track == walk->isr ? (uint32_t)self->found.b : 0,
                            .cores = mt_ring_cores_of_track(self->tracks, track),
                            .blind = walk->blind,
                            .runs = UINT64_C(1) << walk->core,
                            .core = walk->core};
    for (unsigned core = 0; core < MT_RING_CORES; core++) {
        mt_track_id isr = core == walk->core ? walk->isr : walk->others[core].isr;
        search.in_isr = with_bit(search.in_isr, core, isr && isr != track);
    }
    return search;
}

static bool is_begin_or_end(enum mt_ring_kind kind)
{
    return kind == MT_RING_ENTER || kind == MT_RING_EXIT || kind == MT_RING_SPAN_BEGIN ||
           kind == MT_RING_SPAN_END || kind == MT_RING_UNWIND;
}

static struct mt_error *show(struct mt_ring_tracks *tracks, struct mt_ring_walk *ahead,
                             struct search search, mt_visit_fn *visit, void *state)
{
    for (struct mt_ring_record record;
         mt_ring_records_next(&tracks->dump->records, &ahead->place, &record);) {
        bool is_its_turn = (search.runs & ~search.in_isr) >> search.core & 1;
        if (is_its_turn && search.isr && record.kind == MT_RING_ISR_EXIT)
            return visit(state,
                         &(struct mt_event){.kind = MT_EVENT_END,
                                            .track = ahead->task,
                                            .name = mt_ring_track(tracks, ahead->task)->name});
        if (!is_begin_or_end(record.kind)) {
            if (!follow_context(&search, &record))
                break;
        } else if (is_its_turn) {
            ahead->queue.count = 0;
            mt_ring_tracks_use_core(tracks, search.core);
            MT_TRY(mt_ring_translate(tracks, ahead, &record));
            MT_TRY(visit(state, mt_ring_walk_event(ahead, 0)));
        }
    }
    return NULL;
}

struct mt_error *mt_ring_sight_look_ahead(struct mt_ring_sight *sight,
                                          const struct mt_ring_walk *walk, mt_track_id track,
                                          mt_visit_fn *visit, void *state)
{
    struct mt_ring_walk ahead = {.place = walk->place, .task = track, .ts_ns = walk->ts_ns};
    struct mt_error *error =
        show(sight->tracks, &ahead, start_search(sight, walk, track), visit, state);
    mt_ring_tracks_use_core(sight->tracks, walk->core);
    MT_VEC_FREE(&ahead.queue);
    return error;
}

void mt_ring_sight_deinit(struct mt_ring_sight *sight)
{
    MT_VEC_FREE(&sight->tasks);
    MT_VEC_FREE(&sight->hidden);
}
