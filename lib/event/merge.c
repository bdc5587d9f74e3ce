#include "event/merge.h"

#include <assert.h>

#include "base/number.h"

struct merged_source {
    struct mt_reader *reader;
    const struct mt_source *source;
    enum { NEEDS_EVENT, HAS_EVENT, HAS_FINAL_GAP, ENDED } state;
    bool started;
    bool is_made_up;       /* the event is a gap that the reader has not given */
    int64_t end_ns;        /* the latest time that its events have reached */
    struct mt_event event; /* on the trace's timeline */
};

struct merger {
    struct mt_reader reader;
    struct merged_source *latest; /* the source of the event that was returned last */
    int64_t end_ns;               /* the latest end among the sources that have ended */
    struct mt_extent covered;     /* by all sources, if that is known */
    size_t count;
    struct merged_source sources[];
};

static void place(struct mt_event *event, const struct mt_source *source)
{
    event->source = source->id;
    event->ts_ns = mt_add_clamped(event->ts_ns, source->clock.offset_ns);
    if (event->kind == MT_EVENT_FLOW)
        event->from_ns = mt_add_clamped(event->from_ns, source->clock.offset_ns);
}

static struct mt_event edge_gap(const struct mt_source *source, int64_t from_ns, int64_t to_ns)
{
    bool lasts = source->covered.events && !source->trace->has_several_machines && to_ns > from_ns;
    return (struct mt_event){.kind = MT_EVENT_GAP,
                             .quality = MT_MISSING,
                             .flags = MT_EVENT_RESTART | MT_EVENT_SYNTHETIC,
                             .source = source->id,
                             .ts_ns = from_ns,
                             .dur_ns =
                                 lasts ? mt_add_clamped(to_ns, -MT_MAX(from_ns, -INT64_MAX)) : 0};
}

/* Takes the source's next event. After its last, makes the gap that ends its recording. */
static struct mt_error *fetch(struct merger *self, struct merged_source *one)
{
    const struct mt_event *event;
    MT_TRY(one->reader->next(one->reader, &event));
    one->is_made_up = !event;
    if (event) {
        one->event = *event;
        if (one->source->clock.alignment != MT_OWN_CLOCK)
            one->event.quality = MT_MAX(event->quality, MT_ESTIMATED);
        place(&one->event, one->source);
        int64_t dur_ns = event->kind == MT_EVENT_GAP ? event->dur_ns : 0;
        one->end_ns = MT_MAX(one->end_ns, mt_add_clamped(one->event.ts_ns, dur_ns));
        one->state = HAS_EVENT;
        one->started = true;
        return NULL;
    }
    int64_t end_ns = MT_MAX(one->end_ns, one->source->last_record_ns);
    one->event = edge_gap(one->source, end_ns, self->covered.end_ns);
    one->state = (one->started || one->source->covered.events) && !one->source->only_samples
                     ? HAS_FINAL_GAP
                     : ENDED;
    if (one->source->covered.events)
        mt_trace_cover(one->source->trace, end_ns);
    self->end_ns = MT_MAX(self->end_ns, one->event.ts_ns);
    return NULL;
}

/* A source is advanced only when its next event is needed. Until then, its last event may point
 * into its reader, and look_ahead() needs that reader to stand right after its gap. */
static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct merger *self = (struct merger *)reader;
    struct merged_source *first = NULL;
    bool events_remain = false;
    *event = NULL;
    for (struct merged_source *one = self->sources; one < self->sources + self->count; one++) {
        if (one->state == NEEDS_EVENT)
            MT_TRY(fetch(self, one));
        events_remain |= one->state == HAS_EVENT;
        if (one->state != ENDED && (!first || one->event.ts_ns < first->event.ts_ns))
            first = one;
    }
    /* The sources that last longest need no final gap, because the trace ends with them. */
    self->latest = first && (events_remain || first->event.ts_ns < self->end_ns) ? first : NULL;
    if (self->latest) {
        first->state = first->state == HAS_EVENT ? NEEDS_EVENT : ENDED;
        *event = &first->event;
    }
    return NULL;
}

struct visitor {
    const struct mt_source *source;
    mt_visit_fn *visit;
    void *state;
};

static struct mt_error *visit_placed(void *state, const struct mt_event *event)
{
    const struct visitor *visitor = state;
    struct mt_event placed = *event;
    place(&placed, visitor->source);
    return visitor->visit(visitor->state, &placed);
}

static struct mt_error *look_ahead(struct mt_reader *reader, mt_visit_fn *visit, void *state)
{
    const struct merged_source *one = ((struct merger *)reader)->latest;
    assert(one && one->event.kind == MT_EVENT_GAP);
    if (one->is_made_up || !one->reader->look_ahead)
        return NULL;
    return one->reader->look_ahead(one->reader, visit_placed,
                                   &(struct visitor){one->source, visit, state});
}

static void close_merger(struct mt_reader *reader)
{
    free(reader);
}

static void add_first_gap(const struct merger *self, struct merged_source *one)
{
    one->event = edge_gap(one->source, self->covered.begin_ns, one->source->covered.begin_ns);
    one->is_made_up = true;
    if (one->reader && one->event.dur_ns && !one->source->only_samples)
        one->state = HAS_EVENT;
}

struct mt_error *mt_merge_readers(struct mt_trace *trace, struct mt_reader *const *readers,
                                  struct mt_reader **out)
{
    size_t count = trace->sources.count;
    struct merger *self = calloc(1, sizeof *self + count * sizeof *self->sources);
    if (!self)
        return mt_error_no_memory();
    self->reader = (struct mt_reader){.next = next, .close = close_merger};
    self->end_ns = INT64_MIN;
    self->count = count;
    for (mt_source_id id = 0; id < count; id++) {
        const struct mt_source *source = mt_trace_source(trace, id);
        assert(!source->summarized);
        self->sources[id] = (struct merged_source){.reader = readers[id],
                                                   .source = source,
                                                   .state = readers[id] ? NEEDS_EVENT : ENDED,
                                                   .end_ns = INT64_MIN};
        if (readers[id] && readers[id]->look_ahead)
            self->reader.look_ahead = look_ahead;
        if (source->covered.events) {
            mt_extent_add(&self->covered, source->covered.begin_ns);
            mt_extent_add(&self->covered, source->covered.end_ns);
        }
    }
    for (struct merged_source *one = self->sources; one < self->sources + count; one++)
        add_first_gap(self, one);
    if (self->covered.events)
        mt_trace_cover(trace, self->covered.begin_ns);
    *out = &self->reader;
    return NULL;
}
