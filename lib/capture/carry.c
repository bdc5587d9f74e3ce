#include "capture/carry.h"

#include "base/number.h"
#include "capture/coder.h"
#include "event/pairing.h"
#include "ring/facts.h"

#define MAGIC "mtrace-carry/1\n"

static void code_trail(struct mt_coder *coder, struct mt_ring_trail *trail)
{
    uint32_t *words[] = {&trail->id,  &trail->frequency,  &trail->image,
                         &trail->end, &trail->last_ticks, &trail->dropped};
    for (size_t i = 0; i < MT_COUNT(words); i++)
        mt_code_word(coder, words[i]);
    mt_code_bool(coder, &trail->crashed);
    mt_code_bool(coder, &trail->lost_last);
    trail->sample_count = mt_code_below(coder, trail->sample_count, MT_RING_SAMPLES + 1);
    for (size_t i = 0; i < trail->sample_count; i++) {
        mt_code_word(coder, &trail->samples[i].number);
        mt_code_word(coder, &trail->samples[i].hash);
    }
}

/* The trace is loaded later, so fits_trace() checks the call. */
static void code_call(struct mt_coder *coder, struct mt_carried_call *call)
{
    struct mt_span *span = &call->span;
    mt_code_word(coder, &span->path);
    mt_code_word(coder, &span->subname);
    span->quality =
        mt_code_below(coder, span->quality == MT_DEGRADED, 2) ? MT_DEGRADED : MT_ESTIMATED;
    int64_t *longs[] = {&call->begin_number, &span->begin_ns, &span->total_ns,
                        &span->self_ns,      &span->cpu_ns,   &span->self_cpu_ns};
    for (size_t i = 0; i < MT_COUNT(longs); i++)
        mt_code_near(coder, longs[i], 0);
}

static struct mt_error *code_carry(struct mt_coder *coder, struct mt_carry *carry,
                                   struct mt_trace *trace)
{
    struct mt_ring_facts *facts;
    MT_TRY(mt_ring_facts_of(mt_trace_source(trace, 0), &facts));
    facts->overlap.core = mt_code_below(coder, facts->overlap.core, MT_RING_CORES);
    MT_CODE_EACH (coder, &facts->overlap.trails, core) {
        mt_coder_require(coder, core < MT_RING_CORES);
        code_trail(coder, &facts->overlap.trails.items[core]);
    }
    MT_CODE_EACH (coder, &carry->calls, i) {
        code_call(coder, &carry->calls.items[i]);
    }
    return coder->error;
}

struct mt_error *mt_carry_save(struct mt_carry *carry, struct mt_trace *trace, struct mt_buf *out)
{
    mt_buf_puts(out, MAGIC);
    MT_TRY(code_carry(&(struct mt_coder){.out = out}, carry, trace));
    return mt_buf_error(out);
}

static bool fits_trace(const struct mt_carried_call *call, const struct mt_trace *trace)
{
    const struct mt_span *span = &call->span;
    return span->path < trace->paths.count && trace->paths.items[span->path].parent &&
           span->subname < mt_intern_limit(&trace->names) && span->begin_ns >= trace->begin_ns &&
           span->begin_ns <= trace->end_ns && span->total_ns >= 0 &&
           span->total_ns <= trace->end_ns - span->begin_ns;
}

struct mt_error *mt_carry_load(struct mt_carry *carry, struct mt_summary summary,
                               struct mt_str bytes)
{
    if (!mt_str_eat(&bytes, MAGIC))
        return mt_summary_load(summary, bytes);
    carry->loaded = true;
    struct mt_coder coder = {.in = {bytes}};
    MT_TRY(code_carry(&coder, carry, summary.trace));
    MT_TRY(mt_summary_load(summary, coder.in.failed ? MT_STR("") : coder.in.rest));
    for (size_t i = 0; i < carry->calls.count; i++)
        if (!fits_trace(&carry->calls.items[i], summary.trace))
            return mt_error_new("%s: its summary is damaged; check it with 'mtrace capture verify'",
                                summary.trace->name);
    return NULL;
}

/* Stands between the reader and the pairing, and between the pairing and the summary's sinks. */
struct joiner {
    struct mt_reader reader;
    struct mt_reader *inner;
    struct mt_summary summary;
    struct mt_sink report;
    struct mt_sink slowest;
    struct mt_carry earlier; /* from the previous piece */
    size_t unopened;         /* how many of those calls are still to be begun */
    struct mt_event begin;
    bool reopening;         /* the pairing is working on `begin` */
    struct mt_map open;     /* maps the path of each of those that is open to its index + 1 */
    struct mt_carry *later; /* for the next piece, or NULL if there is none */
    bool ended;
};

static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct joiner *self = (struct joiner *)reader;
    self->reopening = self->unopened > 0;
    if (!self->reopening) {
        MT_TRY(self->inner->next(self->inner, event));
        self->ended = !*event;
        return NULL;
    }
    const struct mt_trace *trace = self->summary.trace;
    const struct mt_span *span = &self->earlier.calls.items[--self->unopened].span;
    self->begin = (struct mt_event){.kind = MT_EVENT_BEGIN,
                                    .quality = span->quality,
                                    .flags = MT_EVENT_SYNTHETIC,
                                    .track = trace->paths.items[span->path].track,
                                    .name = trace->paths.items[span->path].name,
                                    .ts_ns = trace->end_ns};
    *event = &self->begin;
    return NULL;
}

static struct mt_error *look_ahead(struct mt_reader *reader, mt_visit_fn *visit, void *state)
{
    struct mt_reader *inner = ((struct joiner *)reader)->inner;
    return inner->look_ahead(inner, visit, state);
}

/* Restores what the sinks knew about an open call. */
static struct mt_error *reopen(struct joiner *self, const struct mt_event *event,
                               struct mt_span span)
{
    const struct mt_carried_call *call = &self->earlier.calls.items[self->unopened];
    struct mt_slowest *slowest = self->summary.slowest;
    MT_TRY(mt_map_put(&self->open, span.path, (uint32_t)self->unopened + 1));
    MT_TRY(MT_VEC_COVER(&slowest->tracks, span.track));
    MT_TRY(MT_VEC_PUSH(&slowest->tracks.items[span.track].open, call->begin_number));
    span.subname = call->span.subname;
    span.depth++; /* The report has counted the start of a top-level call already. */
    return self->report.event(self->report.state, event, &span);
}

static void add_earlier_part(struct mt_span *span, const struct mt_span *earlier)
{
    bool timed = span->cpu_ns != MT_UNKNOWN_NS && earlier->cpu_ns != MT_UNKNOWN_NS;
    span->begin_ns = earlier->begin_ns;
    span->subname = earlier->subname ? earlier->subname : span->subname;
    span->total_ns += earlier->total_ns;
    span->self_ns = mt_add_clamped(span->self_ns, earlier->self_ns);
    span->cpu_ns = timed ? mt_add_clamped(span->cpu_ns, earlier->cpu_ns) : MT_UNKNOWN_NS;
    span->self_cpu_ns =
        timed ? mt_add_clamped(span->self_cpu_ns, earlier->self_cpu_ns) : MT_UNKNOWN_NS;
}

/* The call's path keeps the time so far, and counts the call when it really ends. */
static struct mt_error *carry_on(struct joiner *self, const struct mt_span *span)
{
    struct mt_path *path = &self->summary.trace->paths.items[span->path];
    path->calls--;
    path->estimated_calls--;
    struct mt_begin_numbers *numbers = &self->summary.slowest->tracks.items[span->track];
    return MT_VEC_PUSH(&self->later->calls,
                       (struct mt_carried_call){*span, numbers->open.items[--numbers->open.count]});
}

/* The calls that ran inside the earlier part are gone, so the rest must not pass for all. */
static void drop_inner_spans(struct mt_slowest *slowest)
{
    for (size_t i = 0; i < slowest->calls.count; i++)
        if (slowest->calls.items[i].spans.items[0].end_number == slowest->events)
            slowest->calls.items[i].spans.count = 1;
}

static struct mt_error *take_event(void *state, const struct mt_event *event,
                                   const struct mt_span *span)
{
    struct joiner *self = state;
    if (self->reopening && span)
        return reopen(self, event, *span);
    bool ends = span && event->kind == MT_EVENT_END;
    uint32_t number = ends ? mt_map_get(&self->open, span->path) : 0;
    struct mt_span joined;
    if (number) {
        mt_map_remove(&self->open, span->path);
        joined = *span;
        add_earlier_part(&joined, &self->earlier.calls.items[number - 1].span);
        span = &joined;
    }
    if (ends && self->ended && self->later)
        return carry_on(self, span);
    MT_TRY(self->report.event(self->report.state, event, span));
    MT_TRY(self->slowest.event(self->slowest.state, event, span));
    if (number)
        drop_inner_spans(self->summary.slowest);
    return NULL;
}

struct mt_error *mt_carry_pair(struct mt_carry *carry, struct mt_summary summary,
                               struct mt_reader *reader, bool more_follows)
{
    struct joiner self = {
        .reader = {.next = next, .look_ahead = reader->look_ahead ? look_ahead : NULL},
        .inner = reader,
        .summary = summary,
        .report = mt_report_sink(summary.report),
        .slowest = mt_slowest_sink(summary.slowest),
        .earlier = *carry,
        .unopened = carry->calls.count,
        .later = more_follows ? carry : NULL,
    };
    *carry = (struct mt_carry){0};
    struct mt_error *error =
        mt_pair_events(&self.reader, summary.trace, &(struct mt_sink){take_event, &self}, 1);
    MT_VEC_FREE(&self.earlier.calls);
    mt_map_deinit(&self.open);
    return error;
}
