#include "analysis/slowest.h"

enum { HISTORY_SPANS = 4 * MT_SLOWEST_INNER_SPANS };

/* The call that this one displaces, or NULL if it is too quick to keep. */
static struct mt_error *find_place(struct mt_slowest *slowest, const struct mt_span *span,
                                   struct mt_kept_call **place)
{
    struct mt_kept_call *rival = NULL;
    for (size_t i = 0; i < slowest->calls.count; i++) {
        struct mt_kept_call *call = &slowest->calls.items[i];
        const struct mt_span *kept = &call->spans.items[0].span;
        if (kept->name == span->name) {
            *place = span->total_ns > kept->total_ns ? call : NULL;
            return NULL;
        }
        if (!rival || kept->total_ns < rival->spans.items[0].span.total_ns)
            rival = call;
    }
    if (rival && slowest->calls.count >= MT_SLOWEST_NAMES) {
        *place = span->total_ns > rival->spans.items[0].span.total_ns ? rival : NULL;
        return NULL;
    }
    MT_TRY(MT_VEC_PUSH(&slowest->calls, (struct mt_kept_call){0}));
    *place = MT_VEC_LAST(&slowest->calls);
    return NULL;
}

static struct mt_error *keep(const struct mt_slowest *slowest, const struct mt_kept_span *outer,
                             struct mt_kept_call *call)
{
    call->spans.count = 0;
    MT_TRY(MT_VEC_PUSH(&call->spans, *outer));
    size_t age = 1;
    for (; age <= slowest->history.count && call->spans.count <= MT_SLOWEST_INNER_SPANS; age++) {
        const struct mt_kept_span *inner =
            &slowest->history.items[(slowest->ended - age) % HISTORY_SPANS];
        if (inner->end_number < outer->begin_number)
            return NULL;
        if (inner->begin_number > outer->begin_number &&
            (inner->span.track == outer->span.track ||
             mt_trace_track(slowest->trace, inner->span.track)->kind == MT_TRACK_INTERRUPT))
            MT_TRY(MT_VEC_PUSH(&call->spans, *inner));
    }
    if (age <= slowest->ended) /* a part would pass for the whole */
        call->spans.count = 1;
    return NULL;
}

static struct mt_error *add_event(void *state, const struct mt_event *event,
                                  const struct mt_span *span)
{
    struct mt_slowest *slowest = state;
    if (!span || (event->kind != MT_EVENT_BEGIN && event->kind != MT_EVENT_END))
        return NULL;
    MT_TRY(MT_VEC_COVER(&slowest->tracks, span->track));
    struct mt_begin_numbers *track = &slowest->tracks.items[span->track];
    slowest->events++;
    if (event->kind == MT_EVENT_BEGIN)
        return MT_VEC_PUSH(&track->open, slowest->events);

    struct mt_kept_span ended = {*span, event->ts_ns, track->open.items[--track->open.count],
                                 slowest->events};
    struct mt_kept_call *place = NULL;
    MT_TRY(find_place(slowest, span, &place));
    if (place)
        MT_TRY(keep(slowest, &ended, place));
    size_t slot = slowest->ended++ % HISTORY_SPANS;
    MT_TRY(MT_VEC_COVER(&slowest->history, slot));
    slowest->history.items[slot] = ended;
    return NULL;
}

struct mt_sink mt_slowest_sink(struct mt_slowest *slowest)
{
    return (struct mt_sink){add_event, slowest};
}

struct edge {
    int64_t number;
    const struct mt_kept_span *kept;
};

struct open_spans {
    MT_VEC(const struct mt_kept_span *) stack;
};

struct replay {
    const struct mt_trace *trace;
    const struct mt_sink *sinks;
    size_t sink_count;
    MT_VEC(struct edge) edges;
    MT_VEC(struct open_spans) tracks;
    size_t open;
    int64_t now_ns;
};

static int compare_edges(const void *a, const void *b)
{
    return MT_COMPARE(((const struct edge *)a)->number, ((const struct edge *)b)->number);
}

static struct mt_error *deliver(const struct replay *replay, struct mt_event event,
                                const struct mt_span *span)
{
    event.flags |= MT_EVENT_COUNTED;
    for (size_t i = 0; i < replay->sink_count; i++)
        MT_TRY(replay->sinks[i].event(replay->sinks[i].state, &event, span));
    return NULL;
}

static struct mt_error *advance(struct replay *replay, int64_t ts_ns)
{
    struct mt_event gap = {.kind = MT_EVENT_GAP,
                           .quality = MT_MISSING,
                           .ts_ns = replay->now_ns,
                           .dur_ns = ts_ns - replay->now_ns};
    replay->now_ns = MT_MAX(replay->now_ns, ts_ns);
    return !replay->open && gap.dur_ns > 0 ? deliver(replay, gap, NULL) : NULL;
}

static struct mt_error *not_nested(const struct replay *replay)
{
    return mt_error_new("%s: the calls in its summary do not nest; restore the folder from a copy",
                        replay->trace->health.input_name);
}

static struct mt_error *play_edge(struct replay *replay, const struct edge *edge)
{
    const struct mt_kept_span *kept = edge->kept;
    bool begins = edge->number == kept->begin_number;
    struct mt_span span = kept->span;
    struct mt_arg subname = {.key = span.name, .text = mt_trace_name(replay->trace, span.subname)};
    struct mt_event event = {.kind = begins ? MT_EVENT_BEGIN : MT_EVENT_END,
                             .quality = span.quality,
                             .track = span.track,
                             .name = span.name,
                             .category = span.category,
                             .ts_ns = begins ? span.begin_ns : kept->end_ns,
                             .args = &subname,
                             .arg_count = begins && span.subname};
    MT_TRY(advance(replay, event.ts_ns));
    MT_TRY(MT_VEC_COVER(&replay->tracks, span.track));
    struct open_spans *track = &replay->tracks.items[span.track];
    if (begins)
        MT_TRY(MT_VEC_PUSH(&track->stack, kept));
    else if (!track->stack.count || (*MT_VEC_LAST(&track->stack))->end_number != edge->number)
        return not_nested(replay);
    span.depth = (uint32_t)track->stack.count - 1;
    track->stack.count -= !begins;
    replay->open = begins ? replay->open + 1 : replay->open - 1;
    if (begins && span.cpu_ns != MT_UNKNOWN_NS)
        span.cpu_clock_ns -= span.cpu_ns;
    return deliver(replay, event, &span);
}

static struct mt_error *play(struct replay *replay, const struct mt_slowest *slowest)
{
    for (size_t i = 0; i < slowest->calls.count; i++) {
        const struct mt_kept_call *call = &slowest->calls.items[i];
        for (size_t k = 0; k < call->spans.count; k++) {
            const struct mt_kept_span *kept = &call->spans.items[k];
            MT_TRY(MT_VEC_PUSH(&replay->edges, (struct edge){kept->begin_number, kept}));
            MT_TRY(MT_VEC_PUSH(&replay->edges, (struct edge){kept->end_number, kept}));
        }
    }
    MT_VEC_SORT(&replay->edges, compare_edges);
    const struct edge *edges = replay->edges.items;
    for (size_t i = 0; i < replay->edges.count; i++)
        if (!i || edges[i].number != edges[i - 1].number) /* a span may be in several calls */
            MT_TRY(play_edge(replay, &edges[i]));
    return replay->open ? not_nested(replay) : advance(replay, replay->trace->end_ns);
}

struct mt_error *mt_slowest_replay(const struct mt_slowest *slowest, const struct mt_sink *sinks,
                                   size_t sink_count)
{
    struct replay replay = {slowest->trace, sinks, sink_count, .now_ns = slowest->trace->begin_ns};
    struct mt_error *error = play(&replay, slowest);
    for (size_t i = 0; i < replay.tracks.count; i++)
        MT_VEC_FREE(&replay.tracks.items[i].stack);
    MT_VEC_FREE(&replay.tracks);
    MT_VEC_FREE(&replay.edges);
    return error;
}

void mt_slowest_deinit(struct mt_slowest *slowest)
{
    for (size_t i = 0; i < slowest->calls.count; i++)
        MT_VEC_FREE(&slowest->calls.items[i].spans);
    for (size_t i = 0; i < slowest->tracks.count; i++)
        MT_VEC_FREE(&slowest->tracks.items[i].open);
    MT_VEC_FREE(&slowest->calls);
    MT_VEC_FREE(&slowest->tracks);
    MT_VEC_FREE(&slowest->history);
}
