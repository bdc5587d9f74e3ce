#include "analysis/frames.h"

#define ROW(member) offsetof(struct mt_frame_row, member)

const struct mt_metric mt_frame_metrics[] = {
    {"late", ROW(late), MT_METRIC_COUNT, .stored_since = 2},
    {"delayed", ROW(delayed), MT_METRIC_COUNT, .stored_since = 2},
    {"cut", ROW(cut), MT_METRIC_COUNT, .stored_since = 2},
    {"cut_late", ROW(cut_late), MT_METRIC_COUNT, .stored_since = 2},
    {"intervals", ROW(intervals), MT_METRIC_COUNT, .stored_since = 2},
    {"active_ns", ROW(active_ns), MT_METRIC_AMOUNT, .stored_since = 2},
    {"idle_stretches", ROW(idle_stretches), MT_METRIC_COUNT, .stored_since = 2},
    {"idle_ns", ROW(idle_ns), MT_METRIC_AMOUNT, .stored_since = 2},
    {"interruptions", ROW(interruptions), MT_METRIC_COUNT, .stored_since = 2},
    {"deadlines_from_mark", ROW(deadlines[MT_DEADLINE_MARK]), MT_METRIC_COUNT, .stored_since = 2},
    {"deadlines_from_period", ROW(deadlines[MT_DEADLINE_PERIOD]), MT_METRIC_COUNT,
     .stored_since = 2},
    {"deadlines_from_vsync", ROW(deadlines[MT_DEADLINE_VSYNC]), MT_METRIC_COUNT, .stored_since = 2},
    {"deadlines_assumed", ROW(deadlines[MT_DEADLINE_ASSUMED]), MT_METRIC_COUNT, .stored_since = 2},
    {"min_deadline_ns", ROW(min_deadline_ns), MT_METRIC_LEAST, .stored_since = 2},
    {"max_deadline_ns", ROW(max_deadline_ns), MT_METRIC_MOST, .stored_since = 2},
    {0},
};

/* Sets *row to the row of this key, which starts as `empty` if it is new. */
static struct mt_error *find_row(struct mt_frames *frames, uint64_t key, struct mt_frame_row empty,
                                 struct mt_frame_row **row)
{
    size_t number = mt_map_get(&frames->index, key);
    if (!number) {
        empty.min_deadline_ns = empty.max_deadline_ns = -1;
        MT_TRY(MT_VEC_PUSH(&frames->rows, empty));
        number = frames->rows.count;
        MT_TRY(mt_map_put(&frames->index, key, (uint32_t)number));
    }
    *row = &frames->rows.items[number - 1];
    return NULL;
}

void mt_frame_row_add_worst(struct mt_frame_row *row, const struct mt_worst_frame *frame)
{
    size_t place = row->worst_count;
    while (place && mt_frame_is_worse(frame, &row->worst[place - 1]))
        place--;
    if (place == MT_WORST_FRAMES)
        return;
    row->worst_count = MT_MIN(row->worst_count + 1, MT_WORST_FRAMES);
    for (size_t i = row->worst_count - 1; i > place; i--)
        row->worst[i] = row->worst[i - 1];
    row->worst[place] = *frame;
}

static void keep_longest(struct mt_frame_row *row, struct mt_frame_interval interval)
{
    if (interval.dur_ns > row->longest_interval.dur_ns)
        row->longest_interval = interval;
}

static void add_interval(struct mt_frame_row *row, const struct mt_ui_frame *frame)
{
    /* A thread with several windows draws them all for one vsync, which is one picture. */
    if (row->has_last && frame->vsync_id > 0 && frame->vsync_id == row->last_vsync_id) {
        row->last_end_ns = frame->ts_ns + frame->dur_ns;
        return;
    }
    row->last_vsync_id = frame->vsync_id;
    if (row->has_last && frame->after_loss) {
        row->interruptions++;
    } else if (row->has_last && frame->ts_ns - row->last_end_ns > MT_FRAME_IDLE_NS) {
        row->idle_stretches++;
        row->idle_ns = mt_add_clamped(row->idle_ns, frame->ts_ns - row->last_end_ns);
    } else if (row->has_last) {
        row->intervals++;
        row->active_ns = mt_add_clamped(row->active_ns, MT_MAX(frame->ts_ns - row->last_ts_ns, 0));
        keep_longest(row,
                     (struct mt_frame_interval){row->last_ts_ns, frame->ts_ns - row->last_ts_ns});
    }
    row->has_last = frame->whole || row->has_last; /* the first may have begun before the data */
    row->last_ts_ns = frame->ts_ns;
    row->last_end_ns = frame->ts_ns + frame->dur_ns;
}

/* No frame begins before its vsync, so a frame's start less its `now` is at least the offset
 * between the two clocks. That offset only grows, when the device sleeps. So a later frame can
 * show that an earlier one ended after its expectedEnd. */
static void find_delayed(struct mt_frame_row *row, const struct mt_ui_frame *frame)
{
    enum { JITTER_NS = 100000 };
    int64_t offset_ns = mt_add_clamped(frame->ts_ns, -frame->vsync_ns);
    size_t kept = 0;
    for (size_t i = 0; i < row->overrun_count; i++) {
        if (row->overruns_ns[i] > mt_add_clamped(offset_ns, JITTER_NS))
            row->delayed++;
        else if (i || row->overrun_count < MT_COUNT(row->overruns_ns))
            row->overruns_ns[kept++] = row->overruns_ns[i];
    }
    if (frame->whole && !frame->late)
        row->overruns_ns[kept++] = mt_add_clamped(offset_ns, frame->dur_ns - frame->deadline_ns);
    row->overrun_count = kept;
}

struct mt_error *mt_frames_add(void *state, const struct mt_ui_frame *frame)
{
    struct mt_frame_row *row;
    MT_TRY(find_row(state, frame->track,
                    (struct mt_frame_row){.track = frame->track, .kind = frame->kind}, &row));
    /* A frame in which the render service composes nothing looks like an app's. */
    if (frame->kind == MT_FRAME_RENDER_SERVICE)
        row->kind = frame->kind;
    add_interval(row, frame);
    if (frame->after_loss)
        row->overrun_count = 0;
    if (frame->vsync_ns >= 0 && frame->quality == MT_VALID)
        find_delayed(row, frame);
    row->deadlines[frame->deadline_source]++;
    mt_metric_keep_least(&row->min_deadline_ns, frame->deadline_ns);
    row->max_deadline_ns = MT_MAX(row->max_deadline_ns, frame->deadline_ns);
    if (frame->whole || frame->late)
        mt_frame_row_add_worst(row, &(struct mt_worst_frame){
                                        frame->name, frame->span_ts_ns, frame->ts_ns, frame->dur_ns,
                                        frame->deadline_ns, frame->quality, frame->late});
    if (!frame->whole) {
        row->cut++;
        row->cut_late += frame->late;
        return NULL;
    }
    row->late += frame->late;
    return mt_stats_add(&row->stats, frame->dur_ns);
}

struct mt_error *mt_frames_merge(struct mt_frames *sum, const struct mt_frame_row *part)
{
    struct mt_frame_row *row;
    uint64_t key = mt_hash_mix(mt_map_key(part->name, part->kind)) + (uint64_t)part->tid;
    MT_TRY(find_row(sum, mt_hash_mix(key) + (uint64_t)part->pid,
                    (struct mt_frame_row){.name = part->name,
                                          .process = part->process,
                                          .tid = part->tid,
                                          .pid = part->pid,
                                          .kind = part->kind},
                    &row));
    mt_metrics_merge(mt_frame_metrics, row, part);
    keep_longest(row, part->longest_interval);
    for (size_t i = 0; i < part->worst_count; i++)
        mt_frame_row_add_worst(row, &part->worst[i]);
    mt_stats_merge(&row->stats, &part->stats);
    return mt_stats_merge_histogram(&row->stats, &part->stats);
}

static int compare_rows(const void *left, const void *right)
{
    const struct mt_frame_row *a = left;
    const struct mt_frame_row *b = right;
    const int64_t keys[][2] = {
        {b->late, a->late},           {b->stats.count, a->stats.count},
        {b->stats.max, a->stats.max}, {a->tid, b->tid},
        {a->track, b->track},         {a->name, b->name},
    };
    for (size_t i = 0; i < MT_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return MT_COMPARE(keys[i][0], keys[i][1]);
    return MT_COMPARE(a->process, b->process);
}

void mt_frames_finish(struct mt_frames *frames, const struct mt_trace *trace)
{
    for (size_t i = 0; i < frames->rows.count; i++) {
        struct mt_frame_row *row = &frames->rows.items[i];
        if (!row->track)
            continue;
        const struct mt_track *track = mt_trace_track(trace, row->track);
        row->name = track->name;
        row->process = track->process_name;
        row->tid = track->id;
        row->pid = track->pid;
    }
    MT_VEC_SORT(&frames->rows, compare_rows);
    mt_map_deinit(&frames->index);
}

double mt_frame_row_fps(const struct mt_frame_row *row)
{
    if (row->active_ns <= 0)
        return -1;
    mt_uint128 time = (mt_uint128)row->active_ns;
    mt_uint128 tenths = ((mt_uint128)row->intervals * 10 * MT_NS_PER_SECOND + time / 2) / time;
    return (double)tenths / 10;
}

enum mt_deadline_source mt_frame_row_deadline_source(const struct mt_frame_row *row)
{
    enum mt_deadline_source source = MT_DEADLINE_ASSUMED;
    while (source != MT_DEADLINE_MARK && !row->deadlines[source])
        source--;
    return source;
}

enum mt_quality mt_frame_row_quality(const struct mt_frame_row *row)
{
    if (row->interruptions)
        return MT_DEGRADED;
    return row->deadlines[MT_DEADLINE_ASSUMED] ? MT_ESTIMATED : MT_VALID;
}

void mt_frames_deinit(struct mt_frames *frames)
{
    for (size_t i = 0; i < frames->rows.count; i++)
        mt_stats_deinit(&frames->rows.items[i].stats);
    MT_VEC_FREE(&frames->rows);
    mt_map_deinit(&frames->index);
}
