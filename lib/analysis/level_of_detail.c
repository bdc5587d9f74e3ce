#include "analysis/level_of_detail.h"

/* A merged row is shorter than this many times the resolution, so that a busy stretch keeps some
 * detail. */
enum { LONGEST_MERGE = 16 };

static int64_t length_ns(enum mt_series_kind kind, const struct mt_lod_row *row)
{
    return kind < MT_SERIES_VALUES ? row->dur_ns : 0;
}

static uint32_t weight_of(const struct mt_lod_row *row)
{
    return MT_MAX(row->merged, 1);
}

static void count_in(struct mt_lod_row *into, const struct mt_lod_row *row)
{
    into->merged = (uint32_t)MT_MIN((uint64_t)weight_of(into) + weight_of(row), UINT32_MAX);
    into->quality = MT_MAX(into->quality, row->quality);
    into->args = 0;
}

static bool is_short(enum mt_series_kind kind, const struct mt_lod_row *row, int64_t resolution_ns)
{
    int64_t ns = length_ns(kind, row);
    return ns != MT_UNKNOWN_NS && (ns < resolution_ns || row->merged);
}

/* Merges `row` into `last`, the row before it, if both are short and close together. Returns true
 * if it did. */
static bool merge(enum mt_series_kind kind, struct mt_lod_row *last, const struct mt_lod_row *row,
                  int64_t resolution_ns)
{
    if (!is_short(kind, last, resolution_ns) || !is_short(kind, row, resolution_ns) ||
        row->depth < last->depth)
        return false;
    int64_t apart_ns = row->ts_ns - last->ts_ns - length_ns(kind, last);
    int64_t joint_ns = row->ts_ns - last->ts_ns + length_ns(kind, row);
    if (row->depth == last->depth &&
        (apart_ns >= resolution_ns || joint_ns / LONGEST_MERGE >= resolution_ns))
        return false;
    count_in(last, row);
    if (kind < MT_SERIES_VALUES)
        last->dur_ns = MT_MAX(last->dur_ns, joint_ns);
    else if (kind == MT_SERIES_SAMPLES)
        last->value += row->value;
    return true;
}

/* Keeps only the lowest, the highest and the last of a counter's values in each short stretch. */
static size_t thin_values(struct mt_lod_series *series, int64_t resolution_ns)
{
    struct mt_lod_row *rows = series->rows.items;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < series->rows.count; first = end) {
        size_t lowest = first;
        size_t highest = first;
        for (; end < series->rows.count &&
               (rows[end].ts_ns - rows[first].ts_ns) / LONGEST_MERGE < resolution_ns;
             end++) {
            lowest = rows[end].value < rows[lowest].value ? end : lowest;
            highest = rows[end].value > rows[highest].value ? end : highest;
        }
        for (size_t i = first; i < end; i++)
            if (i == lowest || i == highest || i + 1 == end)
                rows[kept++] = rows[i];
    }
    series->rows.count = kept;
    return kept;
}

static size_t thin_series(struct mt_lod_track *track, enum mt_series_kind kind,
                          int64_t resolution_ns)
{
    struct mt_lod_series *series = &track->series[kind];
    if (kind == MT_SERIES_VALUES)
        return thin_values(series, resolution_ns);
    struct mt_lod_row *rows = series->rows.items;
    size_t kept = 0;
    size_t open = 0;
    for (size_t i = 0; i < series->rows.count; i++) {
        if (kept && kind != MT_SERIES_GAPS && merge(kind, &rows[kept - 1], &rows[i], resolution_ns))
            continue;
        if (kind == MT_SERIES_SPANS && rows[i].dur_ns == MT_UNKNOWN_NS)
            track->open.items[open++] = kept;
        rows[kept++] = rows[i];
    }
    series->rows.count = kept;
    return kept;
}

static void thin(struct mt_lod *lod)
{
    lod->rows = 0;
    for (size_t id = 0; id < lod->tracks.count; id++)
        for (int kind = 0; kind < MT_SERIES_KINDS; kind++)
            lod->rows += thin_series(&lod->tracks.items[id], kind, lod->resolution_ns);
}

static void make_room(struct mt_lod *lod)
{
    if (lod->resolution_ns)
        thin(lod);
    while (lod->rows - MT_MIN(lod->rows, lod->unmergeable) > MT_LOD_ROWS / 2) {
        if (lod->resolution_ns > INT64_MAX / 2) { /* such as one row on each of many tracks */
            lod->unmergeable = lod->rows;
            return;
        }
        lod->resolution_ns = MT_MAX(lod->resolution_ns * 2, 1);
        thin(lod);
    }
}

static struct mt_lod_row stretch_row(const struct mt_span *span, uint32_t ref)
{
    return (struct mt_lod_row){
        .ts_ns = span->begin_ns, .dur_ns = span->total_ns, .ref = ref, .quality = span->quality};
}

static bool has_waits(const struct mt_trace *trace, const struct mt_event *event)
{
    return mt_trace_track_source(trace, event->track)->has_waits;
}

/* Fills the event's row and returns its series, or MT_SERIES_KINDS if the event has no row. */
static enum mt_series_kind make_row(const struct mt_trace *trace, const struct mt_event *event,
                                    const struct mt_span *span, struct mt_lod_row *row)
{
    *row = (struct mt_lod_row){.ts_ns = event->ts_ns, .quality = event->quality};
    switch (event->kind) {
    case MT_EVENT_BEGIN:
        row->dur_ns = MT_UNKNOWN_NS;
        row->ref = span->path;
        row->depth = (uint16_t)span->depth;
        return MT_SERIES_SPANS;
    case MT_EVENT_SWITCH:
    case MT_EVENT_TAKE:
    case MT_EVENT_GIVE:
        if (!span)
            return MT_SERIES_KINDS;
        *row = stretch_row(span, span->track);
        return event->kind == MT_EVENT_SWITCH ? MT_SERIES_RUNS : MT_SERIES_HOLDS;
    case MT_EVENT_STATE:
        if (!span ||
            !(span->state == MT_RUNNABLE || span->state == MT_BLOCKED || has_waits(trace, event)))
            return MT_SERIES_KINDS;
        *row = stretch_row(span, span->state | span->object << MT_LOD_OBJECT_SHIFT);
        return MT_SERIES_WAITS;
    case MT_EVENT_FULL:
        row->ref = MT_LOD_FULL;
        return MT_SERIES_MARKS;
    case MT_EVENT_ALLOC:
        row->ref = MT_LOD_NO_MEMORY;
        return event->address ? MT_SERIES_KINDS : MT_SERIES_MARKS;
    case MT_EVENT_GAP:
        row->dur_ns = event->dur_ns;
        return event->dur_ns || !(event->flags & MT_EVENT_SYNTHETIC) ? MT_SERIES_GAPS
                                                                     : MT_SERIES_KINDS;
    case MT_EVENT_INSTANT:
        row->ref = event->name;
        return MT_SERIES_MARKS;
    case MT_EVENT_COUNTER:
        row->value =
            event->args->type == MT_ARG_REAL ? event->args->real : (double)event->args->integer;
        return MT_SERIES_VALUES;
    case MT_EVENT_SAMPLE:
        row->ref = span->path;
        row->value = (double)event->weight;
        return MT_SERIES_SAMPLES;
    case MT_EVENT_FLOW:
        row->ref = event->from_track;
        row->value = (double)event->ts_ns - (double)event->from_ns;
        return MT_SERIES_FLOWS;
    default:
        return MT_SERIES_KINDS;
    }
}

/* Adds the stretch in which a thread's state was unknown, so that it is not drawn as sleep. */
static struct mt_error *end_unseen(struct mt_lod *lod, struct mt_lod_track *track, int64_t ts_ns)
{
    bool had_length = track->unseen && ts_ns > track->unseen_since_ns;
    track->unseen = false;
    if (!had_length)
        return NULL;
    lod->rows++;
    return MT_VEC_PUSH(&track->series[MT_SERIES_WAITS].rows,
                       (struct mt_lod_row){.ts_ns = track->unseen_since_ns,
                                           .dur_ns = ts_ns - track->unseen_since_ns,
                                           .ref = MT_STATE_UNKNOWN,
                                           .quality = MT_MISSING});
}

static struct mt_error *add_wakeup(struct mt_lod *lod, struct mt_lod_track *track,
                                   const struct mt_event *event)
{
    if (!(event->flags & MT_EVENT_WOKEN) || event->flags & MT_EVENT_CARRIED_IN ||
        !event->from_track)
        return NULL;
    lod->rows++;
    return MT_VEC_PUSH(&track->series[MT_SERIES_FLOWS].rows,
                       (struct mt_lod_row){.ts_ns = event->ts_ns,
                                           .ref = event->from_track,
                                           .quality = event->quality});
}

/* Track 0 stands for all tracks, so the gap of one machine among several goes to each of its own.
 */
static struct mt_error *add_gap_of_machine(struct mt_lod *lod, const struct mt_trace *trace,
                                           const struct mt_event *gap)
{
    MT_TRY(MT_VEC_COVER(&lod->tracks, MT_MAX(trace->tracks.count, 1) - 1));
    struct mt_lod_row row = {.ts_ns = gap->ts_ns, .dur_ns = gap->dur_ns, .quality = gap->quality};
    for (mt_track_id id = 1; gap->dur_ns && id < trace->tracks.count; id++) {
        if (mt_trace_track(trace, id)->source != gap->source)
            continue;
        MT_TRY(MT_VEC_PUSH(&lod->tracks.items[id].series[MT_SERIES_GAPS].rows, row));
        lod->rows++;
    }
    return NULL;
}

struct mt_error *mt_lod_add(struct mt_lod *lod, const struct mt_trace *trace,
                            const struct mt_event *event, const struct mt_span *span,
                            struct mt_lod_row **row)
{
    *row = NULL;
    if (event->kind == MT_EVENT_GAP && !event->track && trace->has_several_machines)
        return add_gap_of_machine(lod, trace, event);
    MT_TRY(MT_VEC_COVER(&lod->tracks, event->track));
    struct mt_lod_track *track = &lod->tracks.items[event->track];
    if (event->kind == MT_EVENT_END && span) {
        *row = &track->series[MT_SERIES_SPANS].rows.items[track->open.items[--track->open.count]];
        (*row)->dur_ns = event->ts_ns - (*row)->ts_ns;
        (*row)->quality = span->quality;
        (*row)->whole_estimate = span->whole && span->quality != MT_VALID;
        return NULL;
    }
    if (lod->rows >= MT_LOD_ROWS + 2 * lod->unmergeable)
        make_room(lod);
    if (event->kind == MT_EVENT_STATE) {
        MT_TRY(end_unseen(lod, track, event->ts_ns));
        track->unseen = event->state == MT_STATE_UNKNOWN && event->quality == MT_DEGRADED;
        track->unseen_since_ns = event->ts_ns;
        if (has_waits(trace, event))
            MT_TRY(add_wakeup(lod, track, event));
    }
    struct mt_lod_row made;
    enum mt_series_kind kind = make_row(trace, event, span, &made);
    if (kind == MT_SERIES_KINDS)
        return NULL;
    struct mt_lod_series *series = &track->series[kind];
    if (kind == MT_SERIES_SPANS)
        MT_TRY(MT_VEC_PUSH(&track->open, series->rows.count));
    MT_TRY(MT_VEC_PUSH(&series->rows, made));
    lod->rows++;
    *row = MT_VEC_LAST(&series->rows);
    return NULL;
}

struct mt_error *mt_lod_finish(struct mt_lod *lod, int64_t end_ns)
{
    for (size_t id = 0; id < lod->tracks.count; id++)
        MT_TRY(end_unseen(lod, &lod->tracks.items[id], end_ns));
    if (lod->resolution_ns)
        thin(lod);
    return NULL;
}

void mt_lod_deinit(struct mt_lod *lod)
{
    for (size_t id = 0; id < lod->tracks.count; id++) {
        for (int kind = 0; kind < MT_SERIES_KINDS; kind++)
            MT_VEC_FREE(&lod->tracks.items[id].series[kind].rows);
        MT_VEC_FREE(&lod->tracks.items[id].open);
    }
    MT_VEC_FREE(&lod->tracks);
}
