#include "chrome/row_reader.h"

#include "base/number.h"
#include "chrome/nest.h"
#include "chrome/order.h"
#include "chrome/replay.h"
#include "event/lanes.h"

/* Where a flow was last seen. */
struct flow_origin {
    int64_t ts_ns;
    mt_track_id track;
    uint32_t next_free;
};

struct waiting_flows {
    MT_VEC(struct mt_event) events;
};

struct chrome_reader {
    struct mt_reader reader;
    struct mt_source *source;
    struct mt_chrome_file file;
    struct mt_chrome_prepass prepass;
    struct mt_chrome_order order;
    struct mt_chrome_nest nest; /* nest.events holds the events of the current row */
    size_t events_returned;
    bool ended;
    struct mt_chrome_row previous; /* without its arguments */
    size_t tracks_named;
    MT_VEC(struct mt_arg) args;
    MT_VEC(mt_name_id) frames;
    struct mt_lanes lanes;
    uint64_t async_rows;
    struct mt_map counters; /* by process and name */
    struct mt_buf text;
    struct mt_map flows;                /* maps a flow's key to an index in `origins` */
    MT_VEC(struct flow_origin) origins; /* item 0 is unused */
    uint32_t free_origin;
    MT_VEC(struct waiting_flows) waiting; /* by thread: the flows that end at its next span */
};

static inline struct mt_error *emit(struct chrome_reader *self, const struct mt_event *event)
{
    return MT_VEC_PUSH(&self->nest.events, *event);
}

static int64_t pid_of(const struct chrome_reader *self, const struct mt_chrome_row *row)
{
    return self->file.threads.items[row->head.thread].pid;
}

/* Recovers the quality, which export/chrome.c writes as the argument "quality", or as
 * "mtrace.quality" if the event has its own argument of that name. */
static void take_quality(struct chrome_reader *self, struct mt_event *event, size_t at)
{
    struct mt_arg *arg = &self->args.items[at];
    struct mt_str key = mt_trace_name(self->source->trace, arg->key);
    bool long_key = mt_str_eat(&key, "mtrace.");
    if (arg->type != MT_ARG_TEXT || !mt_str_is(key, "quality"))
        return;
    for (enum mt_quality quality = MT_ESTIMATED; quality <= MT_MISSING; quality++)
        if (mt_str_is(arg->text, mt_quality_name(quality)))
            event->quality = quality;
    event->arg_count -= long_key || event->quality != MT_VALID;
}

static inline struct mt_error *unpack_args(struct chrome_reader *self, struct mt_str packed,
                                           struct mt_event *event)
{
    for (self->args.count = 0; packed.size; self->args.count++) {
        MT_TRY(MT_VEC_RESERVE(&self->args, self->args.count + 1));
        mt_chrome_take_arg(&packed, &self->args.items[self->args.count]);
    }
    event->args = self->args.items;
    event->arg_count = (uint32_t)self->args.count;
    if (self->file.from_mtrace && event->arg_count)
        take_quality(self, event, event->arg_count - 1);
    if (self->source->corrected_times && event->arg_count &&
        mt_str_is(mt_trace_name(self->source->trace, event->args[event->arg_count - 1].key),
                  "mtrace.partial")) {
        event->arg_count--;
        event->flags |= MT_EVENT_SYNTHETIC;
    }
    return NULL;
}

/* A thread without a track of its own takes a free one for each span that it begins at its top
 * level. Its `track` is the latest of those. */
static inline struct mt_error *place(struct chrome_reader *self, uint32_t index,
                                     struct mt_event *event)
{
    struct mt_chrome_thread *thread = &self->file.threads.items[index];
    event->track = thread->track;
    if (thread->kind != MT_TRACK_ASYNC || thread->name || thread->same_as || thread->has_completes)
        return event->track ? NULL : mt_chrome_track(&self->file, index, &event->track);
    MT_TRY(mt_lanes_place(&self->lanes, mt_hash_mix(index), thread->pid, event));
    thread->track = event->track;
    return NULL;
}

static inline struct mt_error *read_span(struct chrome_reader *self,
                                         const struct mt_chrome_row *row, struct mt_event *event)
{
    const struct mt_chrome_thread *thread = &self->file.threads.items[row->head.thread];
    event->kind = row->head.kind == MT_CHROME_END ? MT_EVENT_END : MT_EVENT_BEGIN;
    MT_TRY(place(self, row->head.thread, event));
    if (event->kind == MT_EVENT_END) {
        if (event->category == MT_CHROME_CUT_BY_LOSS) {
            event->category = 0;
            event->quality = MT_DEGRADED;
            event->flags = MT_EVENT_SYNTHETIC;
        }
        return thread->has_completes ? mt_chrome_nest_end(&self->nest, event) : emit(self, event);
    }
    MT_TRY(thread->has_completes ? mt_chrome_nest_begin(&self->nest, event, row->head.value,
                                                        row->head.kind == MT_CHROME_COMPLETE)
                                 : emit(self, event));
    if (row->head.thread >= self->waiting.count)
        return NULL;
    struct waiting_flows *waiting = &self->waiting.items[row->head.thread];
    mt_track_id track = MT_VEC_LAST(&self->nest.events)->track;
    for (size_t i = 0; i < waiting->events.count; i++) {
        waiting->events.items[i].ts_ns = row->ts_ns;
        waiting->events.items[i].track = track;
        MT_TRY(emit(self, &waiting->events.items[i]));
    }
    waiting->events.count = 0;
    return NULL;
}

static struct mt_error *read_async(struct chrome_reader *self, const struct mt_chrome_row *row,
                                   struct mt_event *event)
{
    uint64_t place = self->async_rows++;
    uint64_t key = mt_chrome_async_key(&self->file, row, mt_map_get(&self->prepass.owners, place));
    uint32_t stray = mt_map_get(&self->prepass.strays, place);
    if (stray)
        key = mt_hash_mix(key) + stray;
    if (row->head.kind != MT_CHROME_ASYNC_INSTANT)
        event->kind = row->head.kind == MT_CHROME_ASYNC_BEGIN ? MT_EVENT_BEGIN : MT_EVENT_END;
    MT_TRY(mt_lanes_place(&self->lanes, key, pid_of(self, row), event));
    return emit(self, event);
}

/* Names a counter as Perfetto does, except that the key is omitted if the only one is "value". */
static struct mt_error *name_counter(struct chrome_reader *self, const struct mt_chrome_row *row,
                                     mt_name_id key, mt_name_id *name)
{
    struct mt_trace *trace = self->source->trace;
    self->text.size = 0;
    mt_buf_add(&self->text, mt_trace_name(trace, row->head.name));
    if (row->head.value) {
        mt_buf_puts(&self->text, " id: ");
        mt_buf_add(&self->text, mt_trace_name(trace, (mt_name_id)row->head.value));
    }
    if (self->args.count > 1 || !mt_str_is(mt_trace_name(trace, key), "value")) {
        mt_buf_char(&self->text, ' ');
        mt_buf_add(&self->text, mt_trace_name(trace, key));
    }
    MT_TRY(mt_buf_error(&self->text));
    return mt_trace_intern(trace, mt_buf_str(&self->text), name);
}

static struct mt_error *read_counter(struct chrome_reader *self, const struct mt_chrome_row *row,
                                     struct mt_event *event)
{
    struct mt_trace *trace = self->source->trace;
    event->kind = MT_EVENT_COUNTER;
    event->arg_count = 1;
    if (!self->args.count)
        mt_source_count(self->source, MT_UNKNOWN_EVENTS, 1,
                        "events of the counter '%s' that have no value are left out",
                        mt_trace_name(trace, row->head.name).data);
    for (size_t i = 0; i < self->args.count; i++) {
        struct mt_arg *arg = &self->args.items[i];
        MT_TRY(name_counter(self, row, arg->key, &event->name));
        if (arg->type == MT_ARG_TEXT) {
            struct mt_str text = arg->text;
            arg->type = mt_parse_int(text, &arg->integer) ? MT_ARG_INT : MT_ARG_REAL;
            if (arg->type == MT_ARG_REAL && !mt_parse_double(text, &arg->real)) {
                mt_source_count(self->source, MT_UNKNOWN_EVENTS, 1,
                                "values of the counter '%s' that are not numbers are left out",
                                mt_trace_name(trace, event->name).data);
                continue;
            }
        } else if (arg->type == MT_ARG_BOOL) {
            arg->type = MT_ARG_INT;
        }
        uint64_t key = mt_map_key((uint32_t)pid_of(self, row), event->name);
        event->track = mt_map_get(&self->counters, key);
        if (!event->track) {
            MT_TRY(mt_trace_add_track(self->source, MT_TRACK_COUNTER, (int64_t)trace->tracks.count,
                                      mt_trace_name(trace, event->name), &event->track));
            mt_trace_track(trace, event->track)->pid = pid_of(self, row);
            mt_trace_track(trace, event->track)->derived =
                row->head.kind == MT_CHROME_DERIVED_COUNTER;
            MT_TRY(mt_map_put(&self->counters, key, event->track));
        }
        MT_TRY(mt_trace_intern(trace, MT_STR("value"), &arg->key));
        event->args = arg;
        MT_TRY(emit(self, event));
    }
    return NULL;
}

static struct mt_error *read_track_value(struct chrome_reader *self,
                                         const struct mt_chrome_row *row, struct mt_event *event)
{
    if (self->file.threads.items[row->head.thread].kind != MT_TRACK_COUNTER) {
        mt_source_count(self->source, MT_UNKNOWN_EVENTS, 1,
                        "values on tracks that are not described as counters are left out");
        return NULL;
    }
    event->kind = MT_EVENT_COUNTER;
    MT_TRY(mt_chrome_track(&self->file, row->head.thread, &event->track));
    event->name = mt_trace_track(self->source->trace, event->track)->name;
    return emit(self, event);
}

static struct mt_error *read_flow(struct chrome_reader *self, const struct mt_chrome_row *row,
                                  struct mt_event *event)
{
    enum mt_chrome_kind kind = row->head.kind;
    uint64_t key = (uint64_t)row->head.value;
    uint32_t at = mt_map_get(&self->flows, key);
    MT_TRY(mt_chrome_track(&self->file, row->head.thread, &event->track));
    if (at && kind != MT_CHROME_FLOW_START) {
        event->kind = MT_EVENT_FLOW;
        event->from_ns = self->origins.items[at].ts_ns;
        event->from_track = self->origins.items[at].track;
        if (kind == MT_CHROME_FLOW_END_AT_NEXT) {
            event->arg_count = 0;
            MT_TRY(MT_VEC_COVER(&self->waiting, row->head.thread));
            MT_TRY(MT_VEC_PUSH(&self->waiting.items[row->head.thread].events, *event));
        } else {
            MT_TRY(emit(self, event));
        }
    }
    if (!at && kind != MT_CHROME_FLOW_START && kind != MT_CHROME_FLOW_LINK)
        mt_source_count(self->source, MT_UNMATCHED_ENDS, 1,
                        "some flows end whose starts are not in the trace; they are left out");
    if (kind >= MT_CHROME_FLOW_END) {
        /* As in Perfetto, one start may have many ends. In files that mtrace wrote it has only one,
         * so its entry can be reused. */
        if (!at || (!self->file.from_mtrace && kind != MT_CHROME_FLOW_LAST))
            return NULL;
        self->origins.items[at].next_free = self->free_origin;
        self->free_origin = at;
        mt_map_remove(&self->flows, key);
        return NULL;
    }
    if (!at) {
        at = self->free_origin ? self->free_origin : (uint32_t)MT_MAX(self->origins.count, 1);
        MT_TRY(MT_VEC_COVER(&self->origins, at));
        self->free_origin = self->origins.items[at].next_free;
    }
    self->origins.items[at] = (struct flow_origin){row->ts_ns, event->track, 0};
    return mt_map_put(&self->flows, key, at);
}

static struct mt_error *read_sample(struct chrome_reader *self, struct mt_event *event)
{
    event->kind = MT_EVENT_SAMPLE;
    self->frames.count = 0;
    for (size_t i = 0; i < self->args.count; i++) {
        const struct mt_arg *arg = &self->args.items[i];
        struct mt_str key = mt_trace_name(self->source->trace, arg->key);
        if (arg->type == MT_ARG_INT && mt_str_is(key, "weight")) {
            event->weight = MT_MAX(arg->integer, 0);
        } else if (arg->type == MT_ARG_TEXT && mt_str_starts(key, "stack[")) {
            MT_TRY(MT_VEC_PUSH(&self->frames, 0));
            MT_TRY(mt_trace_intern(self->source->trace, arg->text, MT_VEC_LAST(&self->frames)));
        } else {
            take_quality(self, event, i);
        }
    }
    if (!self->frames.count) /* the stack is only the function that names the track */
        MT_TRY(MT_VEC_PUSH(&self->frames, mt_trace_track(self->source->trace, event->track)->name));
    if (self->frames.count > MT_STACK_LIMIT)
        return mt_error_new("%s: the sample at %s has a stack deeper than the limit of 65,536 "
                            "frames; remove that sample from the file",
                            self->source->name, mt_label_duration(event->ts_ns).text);
    event->arg_count = 0;
    event->frames = self->frames.items;
    event->frame_count = (uint32_t)self->frames.count;
    return emit(self, event);
}

static struct mt_error *read_switch(struct chrome_reader *self, const struct mt_chrome_row *row,
                                    struct mt_event *event)
{
    if (!self->source->has_cpu_time)
        return NULL;
    event->kind = MT_EVENT_SWITCH;
    event->name = 0;
    event->arg_count = 0;
    MT_TRY(mt_chrome_track(&self->file, row->head.thread, &event->track));
    if (row->head.kind == MT_CHROME_RUN)
        MT_TRY(mt_chrome_track(&self->file,
                               mt_map_get(&self->prepass.runners,
                                          mt_chrome_runner_key(row->head.value, row->head.name)),
                               &event->thread));
    return emit(self, event);
}

static struct mt_error *read_gap(struct chrome_reader *self, const struct mt_chrome_row *row)
{
    struct mt_event gap = {.kind = MT_EVENT_GAP,
                           .quality = MT_MISSING,
                           .ts_ns = row->ts_ns,
                           .dur_ns = row->head.value - row->ts_ns};
    if (self->file.threads.items[row->head.thread].kind == MT_TRACK_CPU ||
        row->head.kind == MT_CHROME_THREAD_GAP)
        MT_TRY(mt_chrome_track(&self->file, row->head.thread, &gap.track));
    return emit(self, &gap);
}

static struct mt_error *read_replay(struct chrome_reader *self, const struct mt_chrome_row *row)
{
    struct mt_event event;
    bool usable;
    MT_TRY(mt_chrome_replay_event(&self->file, row, &event, &usable));
    if (usable && event.kind == MT_EVENT_DEPENDENCY) {
        event.track = mt_lanes_find(&self->lanes, mt_chrome_async_key(&self->file, row, 0));
        usable = event.track;
        mt_source_count(self->source, MT_UNKNOWN_EVENTS, !usable,
                        "the mtrace.dependency at %s is left out, because its span is not open; "
                        "export the trace again",
                        mt_label_duration(row->ts_ns).text);
    }
    return usable ? emit(self, &event) : NULL;
}

/* In a file whose backslashes are not escaped, a path such as lib\nn\functional.py is valid JSON
 * by chance. This spells such a name as it was written. */
static struct mt_error *restore_backslashes(struct chrome_reader *self, mt_name_id *name)
{
    struct mt_str text = mt_trace_name(self->source->trace, *name);
    self->text.size = 0;
    for (size_t i = 0; i < text.size; i++) {
        size_t escape = mt_str_find_char(MT_STR("\b\f\n\r\t"), text.data[i]);
        mt_buf_repeat(&self->text, '\\', escape != MT_STR_NOWHERE);
        mt_buf_char(&self->text, (char)(escape == MT_STR_NOWHERE ? text.data[i] : "bfnrt"[escape]));
    }
    MT_TRY(mt_buf_error(&self->text));
    return mt_trace_intern(self->source->trace, mt_buf_str(&self->text), name);
}

static void take_inferred(struct chrome_reader *self, const struct mt_chrome_row *row,
                          struct mt_event *event)
{
    const struct mt_chrome_row *mark = &self->previous;
    enum mt_chrome_kind kind = row->head.kind;
    bool ends = kind == MT_CHROME_END || kind == MT_CHROME_ASYNC_END;
    if (mark->head.kind == MT_CHROME_INFERRED && mark->ts_ns == row->ts_ns &&
        (ends || kind == MT_CHROME_BEGIN || kind == MT_CHROME_ASYNC_BEGIN))
        event->flags = MT_EVENT_SYNTHETIC | (ends && mark->head.value ? MT_EVENT_TRUNCATED : 0);
    self->previous = (struct mt_chrome_row){.head = row->head, .ts_ns = row->ts_ns};
}

static inline struct mt_error *read_row(struct chrome_reader *self, const struct mt_chrome_row *row)
{
    struct mt_event event = {.kind = MT_EVENT_INSTANT,
                             .name = row->head.name,
                             .category = row->head.category,
                             .ts_ns = row->ts_ns};
    if (self->file.from_mtrace)
        take_inferred(self, row, &event);
    MT_TRY(unpack_args(self, row->args, &event));
    switch (row->head.kind) {
    case MT_CHROME_INFERRED:
        return NULL;
    case MT_CHROME_BEGIN:
    case MT_CHROME_END:
    case MT_CHROME_COMPLETE:
        return read_span(self, row, &event);
    case MT_CHROME_INSTANT:
    case MT_CHROME_SAMPLE:
        MT_TRY(place(self, row->head.thread, &event));
        return row->head.kind == MT_CHROME_SAMPLE ? read_sample(self, &event) : emit(self, &event);
    case MT_CHROME_GLOBAL_INSTANT:
        return emit(self, &event);
    case MT_CHROME_COUNTER:
    case MT_CHROME_DERIVED_COUNTER:
        return read_counter(self, row, &event);
    case MT_CHROME_TRACK_VALUE:
        return read_track_value(self, row, &event);
    case MT_CHROME_ASYNC_BEGIN:
    case MT_CHROME_ASYNC_END:
    case MT_CHROME_ASYNC_INSTANT:
        return read_async(self, row, &event);
    case MT_CHROME_RUN:
    case MT_CHROME_IDLE:
        return read_switch(self, row, &event);
    case MT_CHROME_GAP:
    case MT_CHROME_THREAD_GAP:
        return read_gap(self, row);
    case MT_CHROME_REPLAY:
    case MT_CHROME_DEPENDENCY:
        return read_replay(self, row);
    default:
        return read_flow(self, row, &event);
    }
}

static struct mt_error *read_more(struct chrome_reader *self)
{
    struct mt_trace *trace = self->source->trace;
    struct mt_chrome_row row;
    MT_TRY(mt_chrome_order_take(&self->order, &row));
    self->ended = !row.args.data;
    if (self->nest.ends.entries.count)
        MT_TRY(mt_chrome_nest_advance(&self->nest, self->ended ? MT_CHROME_NEVER : row.ts_ns));
    if (self->ended) {
        mt_source_count(self->source, MT_OVERLAPPING_SPANS, self->nest.moved,
                        "moved %s span%s to an overflow track, for partly overlapping another",
                        mt_label_count(self->nest.moved).text, mt_plural(self->nest.moved));
        if (self->nest.shortened)
            mt_source_warn(
                self->source, "shortened %s span%s by 1 ns, for an overlap that rounding explains",
                mt_label_count(self->nest.shortened).text, mt_plural(self->nest.shortened));
        for (size_t i = 0; i < self->waiting.count; i++)
            mt_source_count(self->source, MT_UNMATCHED_ENDS,
                            (int64_t)self->waiting.items[i].events.count,
                            "some flows lead to spans that never begin; they are left out");
        return NULL;
    }
    if (self->file.has_raw_backslashes)
        MT_TRY(restore_backslashes(self, &row.head.name));
    MT_TRY(read_row(self, &row));
    for (; self->tracks_named < trace->tracks.count; self->tracks_named++) {
        struct mt_track *track = &trace->tracks.items[self->tracks_named];
        mt_name_id name = mt_map_get(&self->file.process_names, (uint64_t)track->pid);
        if (name && track->source == self->source->id)
            track->process_name = name;
    }
    return NULL;
}

static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct chrome_reader *self = (struct chrome_reader *)reader;
    while (self->events_returned == self->nest.events.count && !self->ended) {
        self->events_returned = self->nest.events.count = 0;
        MT_TRY(read_more(self));
    }
    *event = self->events_returned < self->nest.events.count
                 ? &self->nest.events.items[self->events_returned++]
                 : NULL;
    return NULL;
}

static void close_reader(struct mt_reader *reader)
{
    struct chrome_reader *self = (struct chrome_reader *)reader;
    mt_chrome_file_deinit(&self->file);
    mt_chrome_prepass_deinit(&self->prepass);
    mt_chrome_order_deinit(&self->order);
    mt_chrome_nest_deinit(&self->nest);
    MT_VEC_FREE(&self->args);
    MT_VEC_FREE(&self->frames);
    mt_lanes_deinit(&self->lanes);
    mt_map_deinit(&self->counters);
    mt_buf_deinit(&self->text);
    mt_map_deinit(&self->flows);
    MT_VEC_FREE(&self->origins);
    for (size_t i = 0; i < self->waiting.count; i++)
        MT_VEC_FREE(&self->waiting.items[i].events);
    MT_VEC_FREE(&self->waiting);
    free(self);
}

/* A loss on some CPUs differs from one on all, so every CPU gets a track, even without events. */
static struct mt_error *add_cpus(struct mt_chrome_file *file)
{
    for (uint32_t i = 1; file->from_mtrace && i < file->threads.count; i++) {
        struct mt_chrome_thread *thread = &file->threads.items[i];
        const struct mt_trace *trace = file->source->trace;
        mt_name_id process = mt_map_get(&file->process_names, (uint64_t)thread->pid);
        if (!mt_str_is(mt_trace_name(trace, process), "CPUs") ||
            !mt_str_starts(mt_trace_name(trace, thread->name), "CPU"))
            continue;
        thread->kind = MT_TRACK_CPU;
        MT_TRY(mt_chrome_track(file, i, &(mt_track_id){0}));
    }
    return NULL;
}

/* The report lists even the objects that were not used. */
static struct mt_error *add_objects(struct mt_chrome_file *file)
{
    for (uint32_t i = 1; i < file->threads.count; i++)
        if (file->threads.items[i].kind == MT_TRACK_OBJECT)
            MT_TRY(mt_chrome_track(file, i, &(mt_track_id){0}));
    return NULL;
}

struct mt_error *mt_chrome_rows_create(struct mt_source *source, struct mt_reader **out,
                                       struct mt_chrome_file **file)
{
    struct chrome_reader *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self =
        (struct chrome_reader){.reader = {.next = next, .close = close_reader},
                               .source = source,
                               .file = {.source = source, .sorter = {.context = source->context}},
                               .order = {.file = &self->file, .prepass = &self->prepass},
                               .nest = {.source = source},
                               .tracks_named = 1,
                               .lanes = {.source = source}};
    *out = &self->reader;
    *file = &self->file;
    return NULL;
}

struct mt_error *mt_chrome_rows_finish(struct mt_reader *reader)
{
    struct chrome_reader *self = (struct chrome_reader *)reader;
    MT_TRY(mt_chrome_prepass(&self->prepass, &self->file));
    MT_TRY(add_cpus(&self->file));
    return add_objects(&self->file);
}
