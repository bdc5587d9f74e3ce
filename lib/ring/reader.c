#include "ring/reader.h"

#include <assert.h>

#include "base/number.h"
#include "ring/clock.h"
#include "ring/cores.h"
#include "ring/facts.h"
#include "ring/kernel.h"
#include "ring/options.h"
#include "ring/sight.h"
#include "ring/stream_losses.h"
#include "ring/translate.h"

struct ring_reader {
    struct mt_reader reader;
    struct mt_source *source;
    struct mt_ring_facts *facts;
    struct mt_ring_options options;
    struct mt_dump_selection selection;
    struct mt_ring_symbols symbols;
    struct mt_ring_interrupts interrupts;
    struct mt_ring_clock clock;
    struct mt_ring_dump dump;
    bool ended;
    bool started;      /* an earlier dump had records */
    int64_t offset_ns; /* converts the dump's clock to the timeline */
    uint64_t tick_ns;  /* the length of a tick, or 0 if that is not a whole number */
    struct mt_ring_tracks tracks;
    struct mt_ring_kernel kernel;
    struct mt_ring_walk walk;
    size_t delivered; /* how many of walk.queue have been returned */
    /* These are for several cores. The symbols share the image of those above. */
    struct mt_ring_cores cores;
    struct mt_ring_sight sight;
    struct mt_ring_symbols core_symbols[MT_RING_CORES];
};

static inline int64_t to_ns(const struct ring_reader *self, uint64_t ticks)
{
    const struct mt_ring_dump *dump = &self->dump;
    const uint64_t second = MT_NS_PER_SECOND;
    if (self->tick_ns)
        return (int64_t)(ticks * self->tick_ns);
    if (ticks < UINT64_MAX / second)
        return (int64_t)(ticks * second / dump->frequency);
    return (int64_t)(ticks / dump->frequency * second +
                     ticks % dump->frequency * second / dump->frequency);
}

static inline void advance(const struct ring_reader *self, struct mt_ring_walk *walk,
                           uint64_t ticks, bool traced)
{
    int64_t raw_ns = to_ns(self, ticks);
    if (traced && self->facts->overhead_subtracted)
        walk->removed_ns += MT_MIN((double)(raw_ns - walk->raw_ns), self->facts->overhead_ns);
    walk->raw_ns = raw_ns;
    int64_t ts_ns = mt_add_clamped(raw_ns - (int64_t)walk->removed_ns, self->offset_ns);
    walk->ts_ns = MT_MAX(walk->ts_ns, ts_ns);
}

static struct mt_error *add_gap(struct ring_reader *self, struct mt_ring_walk *walk,
                                uint64_t end_ticks, unsigned flags)
{
    struct mt_event gap = {
        .kind = MT_EVENT_GAP, .quality = MT_MISSING, .flags = flags, .ts_ns = walk->ts_ns};
    advance(self, walk, end_ticks, false);
    gap.dur_ns = walk->ts_ns - gap.ts_ns;
    return MT_VEC_PUSH(&walk->queue, (struct mt_ring_queued){.event = gap});
}

static bool is_ended_interrupt(const struct ring_reader *self, mt_track_id id)
{
    const struct mt_track *track = mt_trace_track(self->source->trace, id);
    return track->kind == MT_TRACK_INTERRUPT && track->source == self->source->id &&
           !mt_ring_later_ends_has_isr(&self->selection.later_ends,
                                       (uint32_t)track->id + MT_RING_ISR_BIAS);
}

/* Adds a gap within a recording. The interrupts that were active before it end, except the one that
 * is running after it and those that go on when that one has returned. */
static struct mt_error *add_inner_gap(struct ring_reader *self, struct mt_ring_walk *walk,
                                      uint64_t end_ticks, uint32_t kept_code, unsigned flags)
{
    MT_TRY(mt_ring_later_ends_advance(&self->selection.later_ends));
    mt_track_id kept;
    MT_TRY(mt_ring_isr_track(&self->tracks, kept_code, &kept));
    for (mt_track_id track = 1; walk->isr && track < self->source->trace->tracks.count; track++)
        if (track != kept && is_ended_interrupt(self, track))
            MT_TRY(mt_ring_walk_add(
                walk,
                (struct mt_event){.kind = MT_EVENT_END, .flags = MT_EVENT_UNWIND, .track = track}));
    return add_gap(self, walk, end_ticks, flags);
}

static bool has_more(const struct ring_reader *self, const struct mt_ring_walk *walk)
{
    return walk->place.next < self->dump.records.packed.count;
}

static bool is_at_a_gap(const struct ring_reader *self, const struct mt_ring_walk *walk)
{
    return mt_ring_is_gap(mt_ring_records_peek(&self->dump.records, walk->place).kind);
}

/* Adds the gap that ends with a resume event, after which the interrupt with this code runs. */
static struct mt_error *add_pause(struct ring_reader *self, struct mt_ring_walk *walk,
                                  uint64_t end_ticks, uint32_t isr_code, bool nothing_lost)
{
    mt_source_warn(self->source, "recording was stopped and started again; the pause "
                                 "is missing, and may be longer by whole clock wraps");
    return add_inner_gap(self, walk, end_ticks, isr_code, nothing_lost ? MT_EVENT_SAME_RUN : 0);
}

/* Queues the events of the next record, apart from those of kernel.h. */
static struct mt_error *step(struct ring_reader *self, struct mt_ring_walk *walk)
{
    struct mt_ring_packed packed = self->dump.records.packed.items[walk->place.next];
    walk->at = packed.word == MT_RING_KEPT_WHOLE ? packed.value : walk->at;
    struct mt_ring_record record = {0};
    mt_ring_records_next(&self->dump.records, &walk->place, &record);
    walk->queue.count = 0;
    if (record.kind == MT_RING_LOSS) {
        MT_TRY(mt_ring_translate(&self->tracks, walk, &record));
        struct mt_ring_record context = mt_ring_records_peek(&self->dump.records, walk->place);
        return add_inner_gap(self, walk, (uint64_t)record.b, (uint32_t)context.b, 0);
    }
    if (record.kind == MT_RING_SKIPPED)
        return NULL;
    if (record.kind == MT_RING_RESUME)
        MT_TRY(add_pause(self, walk, record.ticks, (uint32_t)record.b, true));
    advance(self, walk, record.ticks, true);
    return mt_ring_translate(&self->tracks, walk, &record);
}

static struct mt_error *hide_tasks(struct ring_reader *self)
{
    for (size_t i = 0; i < self->sight.hidden.count; i++)
        MT_TRY(mt_ring_kernel_hide(&self->kernel, &self->walk, self->sight.hidden.items[i]));
    self->sight.hidden.count = 0;
    return NULL;
}

/* Follows the cores of a merged dump after step(). `before` is the task that ran until then. */
static struct mt_error *follow_cores(struct ring_reader *self, mt_track_id before)
{
    struct mt_ring_walk *walk = &self->walk;
    const struct mt_ring_record *record = &self->dump.records.whole.items[walk->at];
    if (record->kind == MT_RING_CORE) {
        mt_ring_walk_use_core(walk, record->a);
        mt_ring_tracks_use_core(&self->tracks, record->a);
    } else if (record->kind == MT_RING_BLIND) {
        int64_t dur_ns = to_ns(self, (uint64_t)record->b) - walk->raw_ns;
        MT_TRY(mt_ring_sight_lose(&self->sight, walk, dur_ns, record->a));
        return hide_tasks(self);
    } else if (record->kind == MT_RING_SWITCH || record->kind == MT_RING_CONTEXT) {
        return mt_ring_sight_follow(&self->sight, walk, before);
    }
    return NULL;
}

/* Queues all events of the next record. */
static struct mt_error *read_record(struct ring_reader *self)
{
    struct mt_ring_walk *walk = &self->walk;
    enum mt_ring_kind kind = mt_ring_records_peek(&self->dump.records, walk->place).kind;
    mt_track_id before = walk->task;
    MT_TRY(step(self, walk));
    if (kind == MT_RING_ENTER || kind == MT_RING_EXIT)
        return NULL;
    if (self->dump.merged)
        MT_TRY(follow_cores(self, before));
    if (kind >= MT_RING_CORE)
        return NULL;
    MT_TRY(mt_ring_kernel_follow(&self->kernel, walk));
    MT_TRY(hide_tasks(self));
    bool counted = kind < MT_RING_PRIORITY || kind >= MT_RING_HALT;
    for (size_t i = 0; i < walk->queue.count; i++)
        counted |= !(walk->queue.items[i].event.flags & (MT_EVENT_SYNTHETIC | MT_EVENT_UNWIND));
    struct mt_event placeholder = {.kind = MT_EVENT_INSTANT, .flags = MT_EVENT_ONLY_COUNTED};
    return counted ? NULL : mt_ring_walk_add(walk, placeholder);
}

/* This is the fast path for the usual record, the entry or exit of a function whose name is already
 * known. It bypasses the queue that step() fills, and returns false for any other record. */
static inline bool take_call(const struct ring_reader *self, struct mt_ring_walk *walk)
{
    struct mt_ring_place after = walk->place;
    struct mt_ring_record record;
    if (!mt_ring_records_next_call(&self->dump.records, &after, &record))
        return false;
    walk->call.name = mt_ring_known_function(self->tracks.symbols, record.a);
    if (!walk->call.name)
        return false;
    walk->place = after;
    advance(self, walk, record.ticks, true);
    walk->call.kind = record.kind == MT_RING_ENTER ? MT_EVENT_BEGIN : MT_EVENT_END;
    walk->call.quality = walk->quality;
    walk->call.track = mt_ring_walk_running(walk);
    walk->call.ts_ns = walk->ts_ns;
    return true;
}

static struct mt_error *show_later_ends(struct ring_reader *self, struct mt_ring_walk *walk,
                                        mt_visit_fn *visit, void *state)
{
    const struct mt_ring_later_ends *ends = &self->selection.later_ends;
    for (size_t i = 0; i < ends->current.count; i++) {
        const struct mt_ring_later_end *end = &ends->current.items[i];
        walk->queue.count = 0;
        MT_TRY(mt_ring_isr_track(&self->tracks, end->isr, &walk->isr));
        if (!end->isr)
            MT_TRY(mt_ring_task_track(&self->tracks, end->task, walk->at, &walk->task));
        struct mt_ring_record record = end->record;
        if (record.kind == MT_RING_ISR_EXIT)
            record.b = 0; /* The interrupt that it returns to may not have a track yet. */
        MT_TRY(mt_ring_translate(&self->tracks, walk, &record));
        struct mt_event *event = mt_ring_walk_event(walk, 0);
        event->flags |= MT_EVENT_ENDS_LATER;
        event->quality = !end->track                                     ? MT_DEGRADED
                         : ends->tracks.items[end->track].ran_in_a_pause ? MT_ESTIMATED
                                                                         : MT_VALID;
        MT_TRY(visit(state, event));
    }
    return NULL;
}

static struct mt_error *look_ahead(struct mt_reader *reader, mt_visit_fn *visit, void *state)
{
    struct ring_reader *self = (struct ring_reader *)reader;
    if (self->dump.merged) { /* Each track is looked at when it is seen again. */
        mt_track_id track = self->walk.queue.items[self->delivered - 1].event.track;
        return track ? mt_ring_sight_look_ahead(&self->sight, &self->walk, track, visit, state)
                     : NULL;
    }
    struct mt_ring_walk walk = self->walk;
    memset(&walk.queue, 0, sizeof walk.queue);
    struct mt_error *error = NULL;
    while (!error && has_more(self, &walk)) {
        if (take_call(self, &walk)) {
            error = visit(state, &walk.call);
            continue;
        }
        if (is_at_a_gap(self, &walk))
            break;
        error = step(self, &walk);
        for (size_t i = 0; i < walk.queue.count && !error; i++)
            error = visit(state, mt_ring_walk_event(&walk, i));
    }
    if (!error)
        error = show_later_ends(self, &walk, visit, state);
    MT_VEC_FREE(&walk.queue);
    return error;
}

static struct mt_error *bind_symbols(struct ring_reader *self)
{
    if (!self->dump.merged)
        return mt_ring_symbols_bind(&self->symbols, &self->dump);
    if (self->options.subtract_overhead)
        return mt_error_new("%s: --subtract-overhead would put the cores out of step; read one "
                            "core's dump with --dump N",
                            self->source->name);
    for (unsigned core = 0; core < self->cores.count; core++) {
        struct mt_ring_symbols *symbols = &self->core_symbols[core];
        symbols->source = self->source;
        symbols->facts = self->facts;
        symbols->ignore_build_id = self->symbols.ignore_build_id;
        symbols->image = self->symbols.image;
        const struct mt_ring_dump *dump = mt_ring_cores_new_dump(&self->cores, core);
        MT_TRY(dump ? mt_ring_symbols_bind(symbols, dump) : NULL);
    }
    return NULL;
}

static struct mt_error *describe_dump(struct ring_reader *self)
{
    const struct mt_ring_dump *dump = &self->dump;
    struct mt_trace *trace = self->source->trace;
    trace->events += dump->events;
    self->facts->bytes += dump->slots * MT_RING_SLOT_BYTES;
    self->source->post_mortem = dump->flags & (MT_RING_RUNNING | MT_RING_FROZEN);
    self->source->short_sighted = dump->hurried;
    self->source->cut_stacks = dump->overwritten || dump->holes.count ||
                               (dump->streamed && (dump->dropped || dump->first_event) &&
                                dump->link != MT_RING_SEAMLESS) ||
                               (dump->link >= MT_RING_CONTINUES && self->source->cut_stacks);
    MT_TRY(bind_symbols(self));
    if (!self->started) {
        mt_trace_set_cpu_time(self->source, (dump->flags & (MT_RING_SCHEDULED | MT_RING_POLLED)) ==
                                                MT_RING_SCHEDULED);
        self->facts->overhead_subtracted = self->options.subtract_overhead;
    }
    self->facts->overhead_ns = dump->overhead_ns;
    if (self->facts->overhead_subtracted && self->facts->overhead_ns <= 0)
        return mt_error_new("%s: --subtract-overhead needs an RTRACE:BENCH line; run 'trace bench' "
                            "or ram_trace_bench() before recording",
                            self->source->name);
    if (self->facts->overhead_subtracted) {
        self->walk.quality = MT_ESTIMATED;
        self->source->corrected_times = true;
        mt_source_warn(self->source,
                       "%.1f ns of tracing overhead was subtracted for each event, "
                       "so every time is estimated",
                       self->facts->overhead_ns);
    }
    self->tick_ns =
        MT_NS_PER_SECOND % dump->frequency ? 0 : (uint64_t)MT_NS_PER_SECOND / dump->frequency;
    MT_TRY(mt_ring_tracks_bind(&self->tracks, dump));
    self->source->has_waits |= dump->streamed && self->tracks.has_kernel;
    self->walk.at = 0;
    return mt_ring_kernel_survey(&self->kernel, &self->walk);
}

/* Returns the time at which the dump's first byte reached the host, or -1 if that is unknown. */
static int64_t arrival_ns(struct ring_reader *self)
{
    struct mt_source_clock *clock = &self->source->clock;
    int64_t host_ns = -1;
    for (; clock->arrival_count && clock->arrivals->offset < (int64_t)self->dump.offset;
         clock->arrivals++, clock->arrival_count--)
        host_ns = clock->arrivals->host_ns;
    return host_ns;
}

/* Returns the time at which the dump begins on the timeline. A device sends a dump right after it
 * stops recording, so in a capture, the dump's events end when its first byte arrived. A stream
 * begins at that time. */
static int64_t place_dump(struct ring_reader *self)
{
    struct mt_source *source = self->source;
    struct mt_ring_record last = mt_ring_records_last(&self->dump.records);
    int64_t length_ns =
        self->dump.streamed ? 0 : to_ns(self, mt_ring_record_end(last)) - self->walk.raw_ns;
    int64_t host_ns = arrival_ns(self);
    if (!self->started)
        return host_ns < 0 ? self->walk.raw_ns : MT_MAX(host_ns - length_ns, 0);
    bool continues = self->dump.link == MT_RING_CONTINUES;
    int64_t earliest_ns =
        mt_add_clamped(self->walk.ts_ns, continues ? to_ns(self, self->dump.pause_ticks) : 0);
    if (continues && (host_ns < 0 || self->dump.streamed))
        return earliest_ns;
    if (host_ns < 0)
        mt_source_warn(source,
                       "the dumps are laid end to end, since the time between them is unknown");
    else
        mt_source_warn(source,
                       "the dumps are placed by the host's clock, so their positions and the "
                       "missing time between them are estimated; times within each are measured");
    if (host_ns >= 0 && host_ns - length_ns < self->walk.ts_ns - MT_NS_PER_SECOND)
        mt_source_warn(source,
                       "some dumps hold more time than passed on the host, so they are laid "
                       "end to end, later than they came");
    return host_ns < 0 ? earliest_ns : MT_MAX(host_ns - length_ns, earliest_ns);
}

/* Leaves every core without data. If the program may have run on, the calls of its tasks stay open
 * until each is seen again. */
static struct mt_error *add_gap_before_round(struct ring_reader *self, struct mt_ring_record first)
{
    struct mt_ring_walk *walk = &self->walk;
    bool same_run = self->started && self->dump.link != MT_RING_UNRELATED;
    for (unsigned core = MT_MAX(walk->cores, 1); core--;) {
        mt_ring_walk_use_core(walk, core);
        MT_TRY(same_run ? mt_ring_sight_end_interrupts(&self->sight, walk) : NULL);
        walk->task = walk->isr = 0;
        walk->task_ends = walk->halted = false;
    }
    walk->blind = walk->lost = 0;
    mt_ring_sight_forget(&self->sight, same_run);
    unsigned flags = !self->started                          ? MT_EVENT_RESTART | MT_EVENT_SYNTHETIC
                     : !same_run                             ? MT_EVENT_RESTART
                     : self->dump.link == MT_RING_AFTER_LOSS ? 0
                                                             : MT_EVENT_SAME_RUN;
    return add_gap(self, walk, first.ticks, flags);
}

static struct mt_error *add_gap_before_dump(struct ring_reader *self, struct mt_ring_record first)
{
    enum mt_ring_link link = self->dump.link;
    if (self->dump.merged)
        return add_gap_before_round(self, first);
    if (self->started && link == MT_RING_CONTINUES)
        return add_pause(self, &self->walk, first.ticks,
                         first.kind == MT_RING_CONTEXT ? (uint32_t)first.b : 0,
                         mt_ring_dump_follows_pause(&self->dump));
    unsigned flags = !self->started                ? MT_EVENT_SYNTHETIC
                     : link == MT_RING_AFTER_RESET ? MT_EVENT_SAME_RUN
                     : link == MT_RING_AFTER_LOSS  ? MT_EVENT_SAME_RUN | MT_EVENT_AFTER_LOSS
                                                   : 0;
    MT_TRY(mt_ring_later_ends_advance(&self->selection.later_ends));
    return add_gap(self, &self->walk, first.ticks, MT_EVENT_RESTART | flags);
}

static struct mt_error *load_dump(struct ring_reader *self)
{
    struct mt_ring_walk *walk = &self->walk;
    if (self->started && self->dump.streamed) { /* A heartbeat may have told the time. */
        advance(self, walk, self->dump.end_ticks, false);
        mt_trace_cover_record(self->source, walk->ts_ns);
    }
    mt_ring_dump_deinit(&self->dump);
    walk->place = (struct mt_ring_place){0};
    walk->queue.count = self->delivered = 0;
    bool found;
    MT_TRY(mt_ring_cores_next(&self->cores, &self->dump, &found));
    bool seamless = self->dump.link == MT_RING_SEAMLESS;
    if (!seamless) {
        self->facts->subtracted_ns += (int64_t)walk->removed_ns;
        walk->removed_ns = 0;
    }
    self->ended = !found;
    if (self->ended) {
        self->source->last_running = mt_ring_walk_running(walk);
        mt_ring_clock_report(&self->clock);
        if (!self->source->continues) {
            mt_stream_report_drops(self->source);
            mt_ring_symbols_report_unresolved(&self->symbols);
        }
        return mt_ring_kernel_finish(&self->kernel);
    }
    MT_TRY(self->dump.merged ? NULL : mt_ring_clock_correct(&self->clock, &self->dump));
    self->clock.marks &= !self->dump.merged;
    MT_TRY(describe_dump(self));
    if (!has_more(self, walk) || seamless)
        return NULL;

    struct mt_ring_record first = mt_ring_records_peek(&self->dump.records, walk->place);
    walk->raw_ns = to_ns(self, first.ticks);
    int64_t begin_ns = place_dump(self);
    if (!self->started)
        walk->ts_ns = begin_ns;
    self->offset_ns = begin_ns - walk->raw_ns;
    MT_TRY(add_gap_before_dump(self, first));
    walk->isr = 0;
    walk->task_ends = false;
    self->started = true;
    return NULL;
}

/* This is not inlined, so that the fast path in next() does not have to save registers for it. */
__attribute__((noinline)) static struct mt_error *next_queued(struct ring_reader *self,
                                                              const struct mt_event **event)
{
    *event = NULL;
    while (self->delivered == self->walk.queue.count) {
        if (self->ended)
            return NULL;
        self->delivered = 0;
        MT_TRY(has_more(self, &self->walk) ? read_record(self) : load_dump(self));
    }
    struct mt_event *queued = mt_ring_walk_event(&self->walk, self->delivered++);
    *event = queued;
    return self->clock.marks ? mt_ring_clock_mark(&self->clock, self->walk.place.next, queued)
                             : NULL;
}

static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct ring_reader *self = (struct ring_reader *)reader;
    if (self->delivered < self->walk.queue.count || self->clock.marks ||
        !take_call(self, &self->walk))
        return next_queued(self, event);
    *event = &self->walk.call;
    return NULL;
}

static void close_reader(struct mt_reader *reader)
{
    struct ring_reader *self = (struct ring_reader *)reader;
    mt_dump_selection_deinit(&self->selection);
    mt_ring_cores_deinit(&self->cores);
    mt_ring_sight_deinit(&self->sight);
    for (size_t core = 0; core < MT_RING_CORES; core++) {
        self->core_symbols[core].image = NULL;
        mt_ring_symbols_deinit(&self->core_symbols[core]);
    }
    mt_ring_clock_deinit(&self->clock);
    mt_ring_interrupts_deinit(&self->interrupts);
    mt_ring_symbols_deinit(&self->symbols);
    mt_ring_dump_deinit(&self->dump);
    mt_ring_kernel_deinit(&self->kernel);
    mt_ring_tracks_deinit(&self->tracks);
    MT_VEC_FREE(&self->walk.queue);
    free(self);
}

/* If a capture's summary has already been loaded into the trace, continues from its state. */
static struct mt_error *resume(struct ring_reader *self)
{
    const struct mt_trace *trace = self->source->trace;
    self->started = self->facts->dumps && trace->has_time;
    self->walk.ts_ns = trace->end_ns;
    self->walk.task = self->source->last_running;
    self->selection.given = self->facts->dumps;
    if (self->walk.task && mt_trace_track(trace, self->walk.task)->kind == MT_TRACK_INTERRUPT)
        self->walk.isr = self->walk.task;
    return mt_ring_tracks_resume(&self->tracks);
}

static struct mt_error *start(struct ring_reader *self)
{
    MT_TRY(mt_ring_facts_of(self->source, &self->facts));
    self->symbols.facts = self->selection.facts = self->facts;
    self->tracks = (struct mt_ring_tracks){.source = self->source,
                                           .symbols = &self->symbols,
                                           .interrupts = &self->interrupts,
                                           .core_symbols = self->core_symbols,
                                           .identities = &self->cores.identities};
    self->cores.selection = &self->selection;
    self->sight.tracks = &self->tracks;
    self->selection.interrupts = &self->interrupts;
    MT_TRY(mt_ring_kernel_init(&self->kernel, &self->tracks));
    MT_TRY(resume(self));
    MT_TRY(mt_ring_symbols_open(&self->symbols));
    MT_TRY(mt_ring_interrupts_open(&self->interrupts, &self->symbols));
    MT_TRY(load_dump(self));
    self->source->has_waits |= self->tracks.has_kernel;
    for (size_t i = self->selection.next; i < self->selection.queue.count; i++)
        self->source->has_waits |= mt_ring_has_kernel_table(&self->selection.queue.items[i]);
    return NULL;
}

struct mt_error *mt_ring_reader_open(struct mt_dump_reader *dump_reader,
                                     const struct mt_read_options *options,
                                     struct mt_source *source, struct mt_reader **out)
{
    assert(dump_reader->next && dump_reader->close);
    struct ring_reader *self = malloc(sizeof *self);
    if (!self) {
        dump_reader->close(dump_reader);
        return mt_error_no_memory();
    }
    struct mt_ring_options ring_options = mt_ring_options_of(options);
    *self = (struct ring_reader){
        .reader = {.next = next, .look_ahead = look_ahead, .close = close_reader},
        .source = source,
        .options = ring_options,
        .clock = {.source = source},
        .selection = {.dump_reader = dump_reader,
                      .source = source,
                      .wanted = ring_options.dump,
                      .live = options->live,
                      .prefers_crash = options->prefers_crash},
        .symbols = {.source = source, .ignore_build_id = options->ignore_build_id},
    };
    struct mt_error *error = start(self);
    if (error)
        close_reader(&self->reader);
    else
        *out = &self->reader;
    return error;
}
