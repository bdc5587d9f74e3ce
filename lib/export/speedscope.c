/* Writes Speedscope's own format, with one profile for each track. The file lists the profiles one
 * after another, while the input interleaves the tracks, so the events are kept in memory until the
 * end. */
#include <inttypes.h>

#include "base/number.h"
#include "base/version.h"
#include "export/profile.h"
#include "io/json_writer.h"

/* Every track shows every gap until this many have been stored. After that, a gap appears only on
 * tracks that have open calls. */
enum { MAX_GAP_ROWS = 100000 };

enum row_kind { ROW_OPEN, ROW_CLOSE, ROW_GAP, ROW_TRACK_GAP };

struct row {
    int64_t at_ns;  /* on the track's clock */
    uint32_t index; /* of the frame, or of the gap */
    enum row_kind kind;
};

struct lane {
    MT_VEC(struct row) rows;
    size_t depth;
    bool has_spans;
};

struct gap {
    int64_t ts_ns;
    int64_t dur_ns;
    mt_source_id source;
};

struct speedscope {
    const struct mt_export_job *job;
    struct mt_output *output;
    struct mt_calltree tree;
    MT_VEC(struct lane) lanes; /* by track */
    MT_VEC(struct gap) gaps;   /* of the whole source */
    MT_VEC(struct gap) track_gaps;
    size_t gap_rows;
    bool gaps_left_out;
    MT_VEC(mt_name_id) frames; /* the frame for missing time comes after these */
    MT_VEC(uint32_t) frame_of; /* by name, plus one */
    MT_VEC(uint32_t) stack;    /* of frames, while a profile is written */
    size_t profiles;           /* written so far */
    size_t items;              /* in the list being written */
    int64_t last_ns;           /* of the event last written */
};

/* An async track has no CPU clock. */
static bool on_cpu_clock(const struct speedscope *self, mt_track_id track)
{
    return mt_export_by_cpu(self->job) && mt_track_runs(mt_trace_track(self->job->trace, track));
}

static struct mt_error *find_frame(struct speedscope *self, mt_name_id name, uint32_t *frame)
{
    MT_TRY(MT_VEC_COVER(&self->frame_of, name));
    if (!self->frame_of.items[name]) {
        MT_TRY(MT_VEC_PUSH(&self->frames, name));
        self->frame_of.items[name] = (uint32_t)self->frames.count;
    }
    *frame = self->frame_of.items[name] - 1;
    return NULL;
}

static bool shows_gaps(struct speedscope *self, mt_track_id track)
{
    bool shows = self->gap_rows < MAX_GAP_ROWS || self->lanes.items[track].depth;
    self->gaps_left_out |= !shows;
    return shows;
}

static struct mt_error *add_gap_row(struct speedscope *self, mt_track_id track, uint32_t gap,
                                    int64_t cpu_clock_ns)
{
    if (mt_trace_track(self->job->trace, track)->source != self->gaps.items[gap].source)
        return NULL;
    self->gap_rows++;
    int64_t at_ns = on_cpu_clock(self, track) ? cpu_clock_ns : self->gaps.items[gap].ts_ns;
    return MT_VEC_PUSH(&self->lanes.items[track].rows, (struct row){at_ns, gap, ROW_GAP});
}

/* Adds a lane for each new track, with the gaps so far. The track's CPU clock was 0 during
 * those. */
static struct mt_error *add_new_tracks(struct speedscope *self)
{
    while (self->lanes.count < self->job->trace->tracks.count) {
        mt_track_id track = (mt_track_id)self->lanes.count;
        MT_TRY(MT_VEC_COVER(&self->lanes, track));
        for (uint32_t gap = 0; track && gap < self->gaps.count && shows_gaps(self, track); gap++)
            MT_TRY(add_gap_row(self, track, gap, 0));
    }
    return NULL;
}

static struct mt_error *add_gap(struct speedscope *self, const struct mt_event *event)
{
    uint32_t gap = (uint32_t)self->gaps.count;
    MT_TRY(MT_VEC_PUSH(&self->gaps, (struct gap){event->ts_ns, event->dur_ns, event->source}));
    for (mt_track_id track = 1; track < self->lanes.count; track++)
        if (shows_gaps(self, track))
            MT_TRY(add_gap_row(self, track, gap, mt_trace_track(self->job->trace, track)->cpu_ns));
    return NULL;
}

/* Adds a gap in the calls that are open on one track. */
static struct mt_error *add_track_gap(struct speedscope *self, const struct mt_event *event)
{
    struct row row = {.at_ns = on_cpu_clock(self, event->track)
                                   ? mt_trace_track(self->job->trace, event->track)->cpu_ns
                                   : event->ts_ns,
                      .index = (uint32_t)self->track_gaps.count,
                      .kind = ROW_TRACK_GAP};
    MT_TRY(
        MT_VEC_PUSH(&self->track_gaps, (struct gap){event->ts_ns, event->dur_ns, event->source}));
    return MT_VEC_PUSH(&self->lanes.items[event->track].rows, row);
}

static struct mt_error *take_event(void *file, const struct mt_event *event,
                                   const struct mt_span *span)
{
    struct speedscope *self = ((struct mt_export_file *)file)->state;
    MT_TRY(mt_calltree_note(&self->tree, event));
    MT_TRY(add_new_tracks(self));
    if (event->kind == MT_EVENT_GAP && !event->track && event->dur_ns > 0)
        return add_gap(self, event);
    if (event->kind == MT_EVENT_GAP && event->dur_ns > 0 &&
        mt_trace_gap_is_in_calls(self->job->trace, event))
        return add_track_gap(self, event);
    if (!span || (event->kind != MT_EVENT_BEGIN && event->kind != MT_EVENT_END))
        return NULL;
    struct row row = {
        .at_ns = on_cpu_clock(self, event->track) ? span->cpu_clock_ns : event->ts_ns,
        .kind = event->kind == MT_EVENT_BEGIN ? ROW_OPEN : ROW_CLOSE,
    };
    MT_TRY(find_frame(self, span->name, &row.index));
    struct lane *lane = &self->lanes.items[event->track];
    lane->has_spans = true;
    lane->depth = row.kind == ROW_OPEN ? lane->depth + 1 : lane->depth - 1;
    return MT_VEC_PUSH(&lane->rows, row);
}

static struct mt_buf *start_item(struct speedscope *self)
{
    mt_buf_add(&self->output->buf, mt_str_tail(MT_STR(",\n"), !self->items++));
    return &self->output->buf;
}

static void open_list(struct speedscope *self, const char *text)
{
    mt_buf_puts(&self->output->buf, text);
    self->items = 0;
}

static void open_profile(struct speedscope *self, struct mt_str name, bool sampled)
{
    struct mt_buf *buf = &self->output->buf;
    mt_buf_printf(buf, "%s\n{\"type\":\"%s\",\"name\":", self->profiles++ ? "," : "",
                  sampled ? "sampled" : "evented");
    mt_json_quote(buf, name);
    mt_buf_printf(buf, ",\"unit\":\"%s\",\"startValue\":0,", sampled ? "none" : "nanoseconds");
    open_list(self, sampled ? "\"samples\":[" : "\"events\":[");
    self->last_ns = 0;
}

static void close_profile(struct speedscope *self, int64_t end)
{
    mt_buf_printf(&self->output->buf, "\n],\"endValue\":%" PRId64 "}", end);
}

static struct mt_error *put_event(struct speedscope *self, enum row_kind kind, uint32_t frame,
                                  int64_t at_ns)
{
    struct mt_buf *buf = start_item(self);
    mt_buf_add(buf, kind == ROW_OPEN ? MT_STR("{\"type\":\"O\",\"frame\":")
                                     : MT_STR("{\"type\":\"C\",\"frame\":"));
    mt_buf_int(buf, frame);
    mt_buf_add(buf, MT_STR(",\"at\":"));
    /* The CPU clock that a span saw can be ahead of the track's at a later gap. */
    self->last_ns = MT_MAX(self->last_ns, at_ns);
    mt_buf_int(buf, self->last_ns);
    mt_buf_char(buf, '}');
    return mt_output_drain(self->output);
}

/* Closes the open calls before a gap and reopens them after it, so that their totals do not include
 * the missing time. */
static struct mt_error *put_gap(struct speedscope *self, int64_t at_ns, int64_t dur_ns)
{
    uint32_t missing = (uint32_t)self->frames.count;
    for (size_t i = self->stack.count; i--;)
        MT_TRY(put_event(self, ROW_CLOSE, self->stack.items[i], at_ns));
    MT_TRY(put_event(self, ROW_OPEN, missing, at_ns));
    MT_TRY(put_event(self, ROW_CLOSE, missing, mt_add_clamped(self->last_ns, dur_ns)));
    for (size_t i = 0; i < self->stack.count; i++)
        MT_TRY(put_event(self, ROW_OPEN, self->stack.items[i], self->last_ns));
    return NULL;
}

static struct mt_error *put_evented(struct speedscope *self, mt_track_id track)
{
    const struct mt_trace *trace = self->job->trace;
    const struct lane *lane = &self->lanes.items[track];
    bool by_cpu = on_cpu_clock(self, track);
    int64_t missing_ns = 0; /* a CPU clock stops during a gap, so later times are shifted by this */
    open_profile(self, mt_trace_name(trace, mt_track_label(mt_trace_track(trace, track))), false);
    for (size_t i = 0; i < lane->rows.count; i++) {
        const struct row *row = &lane->rows.items[i];
        int64_t at_ns =
            by_cpu ? mt_add_clamped(row->at_ns, missing_ns) : row->at_ns - trace->begin_ns;
        if (row->kind == ROW_GAP || row->kind == ROW_TRACK_GAP) {
            const struct gap *gaps =
                row->kind == ROW_GAP ? self->gaps.items : self->track_gaps.items;
            MT_TRY(put_gap(self, at_ns, gaps[row->index].dur_ns));
            missing_ns += gaps[row->index].dur_ns;
            continue;
        }
        MT_TRY(put_event(self, row->kind, row->index, at_ns));
        if (row->kind == ROW_OPEN)
            MT_TRY(MT_VEC_PUSH(&self->stack, row->index));
        else
            self->stack.count--;
    }
    int64_t end_ns = by_cpu ? mt_add_clamped(mt_trace_track(trace, track)->cpu_ns, missing_ns)
                            : mt_trace_duration_ns(trace);
    close_profile(self, MT_MAX(end_ns, self->last_ns));
    return NULL;
}

static struct mt_error *put_stack(struct speedscope *self)
{
    struct mt_buf *buf = start_item(self);
    for (size_t i = 0; i < self->stack.count; i++) {
        mt_buf_char(buf, i ? ',' : '[');
        mt_buf_int(buf, self->stack.items[i]);
    }
    mt_buf_char(buf, ']');
    return mt_output_drain(self->output);
}

static struct mt_error *put_sampled(struct speedscope *self, mt_track_id track)
{
    const struct mt_calltree *tree = &self->tree;
    const struct mt_calltree_node *nodes = tree->nodes.items;
    mt_path_id root = mt_trace_track(tree->trace, track)->sample_root;
    struct mt_buf name = {0};
    mt_buf_add(&name, mt_trace_name(tree->trace, mt_calltree_name(tree, root)));
    mt_buf_puts(&name, tree->trace->has_calls ? " (samples)" : "");
    open_profile(self, mt_buf_str(&name), true);
    self->output->buf.failed |= name.failed;
    mt_buf_deinit(&name);
    for (mt_path_id id = root; (id = mt_calltree_next(tree, root, id));) {
        self->stack.count = nodes[id].depth - nodes[root].depth - 1;
        MT_TRY(MT_VEC_PUSH(&self->stack, self->frame_of.items[mt_calltree_name(tree, id)] - 1));
        if (nodes[id].self)
            MT_TRY(put_stack(self));
    }
    self->stack.count = 0;
    open_list(self, "\n],\"weights\":[");
    for (mt_path_id id = root; (id = mt_calltree_next(tree, root, id));) {
        if (nodes[id].self)
            mt_buf_int(start_item(self), nodes[id].self);
        MT_TRY(mt_output_drain(self->output));
    }
    close_profile(self, nodes[root].total);
    return NULL;
}

static struct mt_error *put_frames(struct speedscope *self)
{
    const struct mt_trace *trace = self->job->trace;
    for (size_t i = 1; i < trace->paths.count; i++) {
        uint32_t frame;
        if (trace->paths.items[i].parent)
            MT_TRY(find_frame(self, trace->paths.items[i].name, &frame));
    }
    open_list(self, ",\n\"shared\":{\"frames\":[");
    for (size_t i = 0; i < self->frames.count; i++) {
        struct mt_source_line source = mt_trace_source_line(trace, self->frames.items[i]);
        struct mt_json json = {.buf = start_item(self)};
        mt_buf_char(json.buf, '{');
        mt_json_str(&json, "name", mt_trace_name(trace, self->frames.items[i]));
        if (source.file)
            mt_json_str(&json, "file", mt_trace_name(trace, source.file));
        if (source.line)
            mt_json_int(&json, "line", source.line);
        mt_buf_char(json.buf, '}');
        MT_TRY(mt_output_drain(self->output));
    }
    if (self->gaps.count || self->track_gaps.count)
        mt_buf_puts(start_item(self), "{\"name\":\"" MT_MISSING_NAME "\"}");
    return NULL;
}

static struct mt_error *put_title(struct speedscope *self)
{
    struct mt_buf title = {0};
    mt_buf_printf(&title, "%s (", self->job->title);
    mt_profile_describe(&title, &self->tree, self->job);
    bool mixed = false;
    for (mt_track_id track = 1; track < self->lanes.count; track++)
        mixed |= self->lanes.items[track].has_spans &&
                 on_cpu_clock(self, track) != mt_export_by_cpu(self->job);
    if (self->gaps_left_out)
        mt_buf_puts(&title, "; later gaps are drawn only inside calls");
    mt_buf_puts(&title, mixed ? "; async tracks in wall time)" : ")");
    mt_json_quote(&self->output->buf, mt_buf_str(&title));
    struct mt_error *error = mt_buf_error(&title);
    mt_buf_deinit(&title);
    return error;
}

static struct mt_error *finish(struct mt_export_file *file)
{
    struct speedscope *self = file->state;
    struct mt_buf *buf = &self->output->buf;
    self->tree.of_samples = self->tree.has_samples;
    if (self->tree.has_samples)
        MT_TRY(mt_profile_build(&self->tree, self->job));
    mt_buf_puts(buf, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
                     "\"exporter\":\"mtrace " MT_VERSION "\",\"name\":");
    MT_TRY(put_title(self));
    MT_TRY(put_frames(self));
    mt_buf_puts(buf, "\n]},\"profiles\":[");
    for (mt_track_id track = 1; track < self->lanes.count; track++) {
        if (self->lanes.items[track].has_spans)
            MT_TRY(put_evented(self, track));
        if (mt_trace_track(self->job->trace, track)->sample_root)
            MT_TRY(put_sampled(self, track));
    }
    if (!self->profiles) { /* Speedscope rejects a file that has no profile */
        open_profile(self, MT_STR("[no calls]"), false);
        close_profile(self, 0);
    }
    mt_buf_puts(buf, "\n]}\n");
    return NULL;
}

static struct mt_error *start(struct mt_export_file *file)
{
    struct speedscope *self = file->state;
    self->job = file->job;
    self->output = file->output;
    return NULL;
}

static void release(void *state)
{
    struct speedscope *self = state;
    for (size_t i = 0; i < self->lanes.count; i++)
        MT_VEC_FREE(&self->lanes.items[i].rows);
    MT_VEC_FREE(&self->lanes);
    MT_VEC_FREE(&self->gaps);
    MT_VEC_FREE(&self->track_gaps);
    MT_VEC_FREE(&self->frames);
    MT_VEC_FREE(&self->frame_of);
    MT_VEC_FREE(&self->stack);
    mt_calltree_deinit(&self->tree);
}

const struct mt_writer mt_speedscope_writer = {
    .name = "speedscope",
    .suffix = "speedscope.json",
    .state_size = sizeof(struct speedscope),
    .start = start,
    .event = take_event,
    .finish = finish,
    .release = release,
};
