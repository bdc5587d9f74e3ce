/* Writes Chrome's Trace Event Format as a stream, one event per line. Every span is written as a
 * begin (B) and an end (E). If the file had any complete (X) event, Perfetto might sort the end of
 * an empty span before its beginning. */
#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "base/version.h"
#include "event/words.h"
#include "export/chrome_replay.h"
#include "export/chrome_waits.h"
#include "export/profile.h"
#include "print/args.h"

/* One event of the file, except for its arguments. */
struct record {
    char phase;
    struct mt_str name;     /* quoted */
    struct mt_str category; /* quoted, or empty */
    int64_t ts_ns;
    int64_t cpu_clock_ns;
    mt_track_id runner; /* on a CPU's track, the thread that ran */
};

static struct mt_error *quote_new(struct mt_chrome_output *chrome, mt_name_id name)
{
    MT_TRY(MT_VEC_COVER(&chrome->quoted, name));
    mt_json_quote(&chrome->scratch, mt_trace_name(chrome->trace, name));
    return mt_chrome_keep_scratch(chrome, &chrome->quoted.items[name]);
}

static inline struct mt_error *quote(struct mt_chrome_output *chrome, mt_name_id name,
                                     struct mt_str *text)
{
    if (name >= chrome->quoted.count || !chrome->quoted.items[name].size)
        MT_TRY(quote_new(chrome, name));
    *text = chrome->quoted.items[name];
    return NULL;
}

static inline char *put(char *out, struct mt_str text)
{
    mt_copy(out, text);
    return out + text.size;
}

/* Writes a time in microseconds. Neighbouring events usually share all but the last five digits
 * before the decimal point, so the leading digits are cached. */
static inline char *put_time(struct mt_chrome_output *chrome, char *out, int64_t ts_ns)
{
    uint64_t within = (uint64_t)ts_ns - chrome->period_ns;
    if (ts_ns < MT_DIGIT_GROUP)
        return out + mt_format_fixed(out, ts_ns, 3);
    if (within >= MT_DIGIT_GROUP) {
        within = (uint64_t)ts_ns % MT_DIGIT_GROUP;
        chrome->period_ns = (uint64_t)ts_ns - within;
        chrome->period_size = mt_format_uint(chrome->period, (uint64_t)ts_ns / MT_DIGIT_GROUP);
    }
    memcpy(out, chrome->period, 16);
    out += chrome->period_size;
    char digits[8];
    mt_format_digits(digits, (uint32_t)within, sizeof digits, '0');
    memcpy(out, digits, 5);
    out[5] = '.';
    memcpy(out + 6, digits + 5, 3);
    return out + 9;
}

/* Writes an event's fixed members, and leaves its JSON object open. */
static inline struct mt_error *put_record(struct mt_chrome_output *chrome,
                                          const struct mt_chrome_lane *lane,
                                          const struct record *record)
{
    enum { FIXED_TEXT_SIZE = 40 + 2 * MT_NUMBER_SIZE };
    struct mt_buf *buf = chrome->buf;
    mt_chrome_start_line(chrome);
    if (!mt_buf_reserve(buf, FIXED_TEXT_SIZE + record->name.size + record->category.size +
                                 lane->place.size))
        return mt_error_no_memory();
    char *out = put(buf->data + buf->size, MT_STR("{\"ph\":\""));
    *out++ = record->phase;
    out = put(put(out, MT_STR("\",\"name\":")), record->name);
    if (record->category.size)
        out = put(put(out, MT_STR(",\"cat\":")), record->category);
    out = put(out, lane->place);
    out = put_time(chrome, out, record->ts_ns);
    if (record->cpu_clock_ns != MT_UNKNOWN_NS) {
        out = put(out, MT_STR(",\"tts\":"));
        out += mt_format_fixed(out, record->cpu_clock_ns, 3);
    }
    buf->size = (size_t)(out - buf->data);
    return NULL;
}

/* Writes the arguments, if there are any, and closes the event's object. `partial` marks a call
 * that was not seen whole, in a trace in which every call is estimated. */
static inline void end_record(struct mt_chrome_output *chrome, const struct mt_event *event,
                              enum mt_quality quality, bool partial)
{
    if (event->arg_count || quality != MT_VALID) {
        struct mt_json json = mt_chrome_open_args(chrome);
        mt_args_put_json(&json, chrome->trace, event);
        if (partial)
            mt_json_bool(&json, "mtrace.partial", true);
        /* If the event has its own "quality", write ours even when it is "valid", so that a reader
         * can tell the two apart. */
        bool taken = mt_viewer_quality_is_taken(chrome->trace, event);
        if (taken || quality != MT_VALID)
            mt_json_text(&json, taken ? "mtrace.quality" : "quality", mt_quality_name(quality));
        mt_buf_char(chrome->buf, '}');
    }
    mt_buf_char(chrome->buf, '}');
}

static struct mt_error *choose_category(struct mt_chrome_output *chrome, enum mt_track_kind kind,
                                        mt_name_id category, struct mt_str *text)
{
    if (kind == MT_TRACK_INTERRUPT)
        *text = MT_STR("\"mtrace.interrupt\"");
    else if (category)
        return quote(chrome, category, text);
    else if (kind == MT_TRACK_ASYNC) /* the two ends are matched by category and id */
        *text = MT_STR("\"mtrace.async\"");
    return NULL;
}

static struct mt_error *put_begin_or_end(struct mt_chrome_output *chrome,
                                         struct mt_chrome_lane *lane, const struct mt_event *event,
                                         const struct mt_span *span)
{
    lane->category = span->category;
    enum mt_track_kind kind = mt_trace_track(chrome->trace, event->track)->kind;
    const char *phases = kind == MT_TRACK_ASYNC ? "be" : "BE";
    struct record record = {.phase = phases[event->kind == MT_EVENT_END],
                            .ts_ns = event->ts_ns,
                            .cpu_clock_ns = span->cpu_clock_ns};
    if (event->flags & MT_EVENT_SYNTHETIC && event->quality != MT_VALID)
        mt_chrome_put_inferred(chrome, event);
    MT_TRY(quote(chrome, span->name, &record.name));
    MT_TRY(choose_category(chrome, kind, span->category, &record.category));
    MT_TRY(put_record(chrome, lane, &record));
    end_record(chrome, event, span->quality,
               event->kind == MT_EVENT_END && !span->whole && span->quality == MT_ESTIMATED &&
                   mt_trace_track_source(chrome->trace, event->track)->corrected_times);
    return NULL;
}

/* Writes an instant or a counter's value. */
static struct mt_error *put_point(struct mt_chrome_output *chrome,
                                  const struct mt_chrome_lane *lane, const struct mt_event *event)
{
    static const struct mt_track no_track;
    const struct mt_track *track =
        event->track ? mt_trace_track(chrome->trace, event->track) : &no_track;
    struct record record = {.phase = 'i', .ts_ns = event->ts_ns, .cpu_clock_ns = MT_UNKNOWN_NS};
    bool counter = event->kind == MT_EVENT_COUNTER;
    if (counter || track->kind == MT_TRACK_ASYNC)
        record.phase = counter ? 'C' : 'n';
    MT_TRY(quote(chrome, counter && !event->name ? track->name : event->name, &record.name));
    MT_TRY(choose_category(chrome, track->kind, event->category, &record.category));
    if (track->derived) /* the pairing makes the heap's counter again when the file is read */
        record.category = mt_str_is(mt_trace_name(chrome->trace, track->name), MT_HEAP_COUNTER_NAME)
                              ? MT_STR("\"mtrace.heap\"")
                              : MT_STR("\"mtrace.derived\"");
    MT_TRY(put_record(chrome, lane, &record));
    if (record.phase == 'i')
        mt_buf_puts(chrome->buf, event->track ? ",\"s\":\"t\"" : ",\"s\":\"g\"");
    /* Viewers turn every argument of a C event into a counter, so write only the value. */
    struct mt_event value = {.args = event->args, .arg_count = MT_MIN(event->arg_count, 1)};
    end_record(chrome, counter ? &value : event, counter ? MT_VALID : event->quality, false);
    return NULL;
}

/* A sample is an instant, named after its innermost frame. */
static struct mt_error *put_sample(struct mt_chrome_output *chrome,
                                   const struct mt_chrome_lane *lane, const struct mt_event *event,
                                   const struct mt_span *span)
{
    struct record record = {.phase = 'i',
                            .category = MT_STR("\"mtrace.sample\""),
                            .ts_ns = event->ts_ns,
                            .cpu_clock_ns = MT_UNKNOWN_NS};
    MT_TRY(quote(chrome, span->name, &record.name));
    MT_TRY(put_record(chrome, lane, &record));
    struct mt_json json = mt_chrome_open_args(chrome);
    mt_json_int(&json, "weight", event->weight);
    if (event->quality != MT_VALID)
        mt_json_text(&json, "quality", mt_quality_name(event->quality));
    mt_buf_puts(chrome->buf, ",\"stack\":[");
    for (uint32_t i = 0; i < event->frame_count; i++) {
        MT_TRY(quote(chrome, event->frames[i], &record.name));
        mt_buf_repeat(chrome->buf, ',', i > 0);
        mt_buf_add(chrome->buf, record.name);
    }
    mt_buf_puts(chrome->buf, "]}}");
    return NULL;
}

/* Neither names nor ids are unique, so the track's number ties a run to the thread's name record.
 */
static void end_run_record(struct mt_chrome_output *chrome, mt_track_id runner,
                           enum mt_quality quality)
{
    struct mt_json json = mt_chrome_open_args(chrome);
    mt_json_int(&json, "tid", mt_trace_track(chrome->trace, runner)->id);
    mt_json_int(&json, "track", runner);
    if (quality != MT_VALID)
        mt_json_text(&json, "quality", mt_quality_name(quality));
    mt_buf_puts(chrome->buf, "}}");
    chrome->has_runs = true;
}

/* Writes the begin and the end of an interval, clipped so that it does not overlap the lane's
 * previous one. */
static struct mt_error *put_interval(struct mt_chrome_output *chrome, struct mt_chrome_lane *lane,
                                     struct record record, int64_t end_ns, enum mt_quality quality)
{
    record.cpu_clock_ns = MT_UNKNOWN_NS;
    record.phase = 'B';
    record.ts_ns = MT_MAX(record.ts_ns, lane->end_ns);
    MT_TRY(put_record(chrome, lane, &record));
    if (record.runner)
        end_run_record(chrome, record.runner, quality);
    else
        end_record(chrome, &(struct mt_event){0}, quality, false);
    record.phase = 'E';
    record.ts_ns = lane->end_ns = MT_MAX(record.ts_ns, end_ns);
    MT_TRY(put_record(chrome, lane, &record));
    end_record(chrome, &(struct mt_event){0}, quality, false);
    return NULL;
}

static struct mt_error *put_event(struct mt_chrome_output *chrome, struct mt_chrome_lane *lane,
                                  const struct mt_event *event, const struct mt_span *span)
{
    switch (event->kind) {
    case MT_EVENT_BEGIN:
    case MT_EVENT_END:
        return put_begin_or_end(chrome, lane, event, span);
    case MT_EVENT_SAMPLE:
        return put_sample(chrome, lane, event, span);
    case MT_EVENT_SWITCH: {
        struct record ran = {
            .category = MT_STR("\"mtrace.cpu\""), .ts_ns = span->begin_ns, .runner = span->track};
        MT_TRY(quote(chrome, span->name, &ran.name));
        return put_interval(chrome, lane, ran, event->ts_ns, span->quality);
    }
    case MT_EVENT_GAP: {
        struct record gap = {.name = MT_STR("\"" MT_MISSING_NAME "\""),
                             .category = MT_STR("\"mtrace.missing\""),
                             .ts_ns = event->ts_ns};
        if (mt_trace_gap_is_in_calls(chrome->trace, event)) {
            gap.name = MT_STR("\"" MT_UNSEEN_NAME "\"");
            gap.category = MT_STR("\"mtrace.unseen\"");
        }
        return put_interval(chrome, lane, gap, event->ts_ns + event->dur_ns, MT_MISSING);
    }
    default:
        return put_point(chrome, lane, event);
    }
}

/* Waits get a thread of their own, since they do not nest with calls. */
static struct mt_error *put_wait(struct mt_chrome_output *chrome, const struct mt_event *event,
                                 const struct mt_span *span)
{
    MT_TRY(MT_VEC_COVER(&chrome->waits, event->track));
    struct mt_chrome_lane *lane = &chrome->waits.items[event->track];
    if (!lane->place.size)
        MT_TRY(mt_chrome_open_synthetic_lane(chrome, &chrome->wait_pid, lane));
    struct record wait = {.name = span->state == MT_RUNNABLE ? MT_STR("\"runnable\"")
                                                             : MT_STR("\"blocked\""),
                          .category = MT_STR("\"mtrace.state\""),
                          .ts_ns = span->begin_ns};
    return put_interval(chrome, lane, wait, event->ts_ns, span->quality);
}

/* Viewers attach flows only to threads, so a flow on an overflow track moves to that track's
 * thread. */
static struct mt_error *put_flow_end(struct mt_chrome_output *chrome, mt_track_id track,
                                     const struct record *record)
{
    mt_track_id home = mt_trace_track(chrome->trace, track)->home;
    track = home ? home : track;
    MT_TRY(mt_chrome_need_lane(chrome, track));
    MT_TRY(put_record(chrome, &chrome->lanes.items[track], record));
    if (record->phase == 's' || record->phase == 'f')
        mt_buf_printf(chrome->buf, ",\"id\":%" PRIu64 "%s", chrome->flows,
                      record->phase == 'f' ? ",\"bp\":\"e\"" : "");
    mt_buf_char(chrome->buf, '}');
    return NULL;
}

static bool can_hold_flow(const struct mt_chrome_output *chrome, mt_track_id id)
{
    const struct mt_track *track = mt_trace_track(chrome->trace, id);
    return track->kind != MT_TRACK_ASYNC || track->home;
}

/* A flow must start inside a span, but its origin may be an instant, so an empty span is written
 * around its start. So it is around an end that moves to a thread. */
static struct mt_error *put_flow(struct mt_chrome_output *chrome, const struct mt_event *event)
{
    struct record record = {.category = MT_STR("\"mtrace.flow\""),
                            .ts_ns = event->from_ns,
                            .cpu_clock_ns = MT_UNKNOWN_NS};
    if (!can_hold_flow(chrome, event->from_track) || !can_hold_flow(chrome, event->track))
        return NULL;
    MT_TRY(quote(chrome, event->name, &record.name));
    chrome->flows++;
    for (const char *phase = "BsE"; *phase; phase++) {
        record.phase = *phase;
        MT_TRY(put_flow_end(chrome, event->from_track, &record));
    }
    record.ts_ns = event->ts_ns;
    const char *phases = mt_trace_track(chrome->trace, event->track)->home ? "BfE" : "f";
    for (; *phases; phases++) {
        record.phase = *phases;
        MT_TRY(put_flow_end(chrome, event->track, &record));
    }
    return NULL;
}

static struct mt_error *take_event(void *state, const struct mt_event *event,
                                   const struct mt_span *span)
{
    struct mt_export_file *file = state;
    struct mt_chrome_output *chrome = file->state;
    if (mt_is_wait_event(chrome->trace, event))
        return mt_chrome_put_wait_event(file, event, span);
    if (event->kind == MT_EVENT_GAP && !event->track && !event->dur_ns &&
        mt_trace_source(chrome->trace, event->source)->has_waits)
        return mt_chrome_put_replay(chrome, event);
    if (event->kind == MT_EVENT_STATE || event->kind >= MT_EVENT_PRIORITY) {
        MT_TRY(mt_chrome_put_sched(chrome, event));
        MT_TRY(mt_output_drain(file->output));
    }
    if (!mt_viewer_shows(event, span))
        return NULL;
    if (event->kind == MT_EVENT_STATE)
        return put_wait(chrome, event, span);
    MT_TRY(mt_chrome_need_lane(chrome, event->track));
    MT_TRY(event->kind == MT_EVENT_FLOW
               ? put_flow(chrome, event)
               : put_event(chrome, &chrome->lanes.items[event->track], event, span));
    return mt_output_drain(file->output);
}

static void put_thread_name(struct mt_chrome_output *chrome, mt_track_id id)
{
    const struct mt_chrome_lane *lane = &chrome->lanes.items[id];
    struct mt_str name = id ? mt_trace_track_name(chrome->trace, id) : MT_STR(MT_MISSING_NAME);
    const struct mt_track *track = id ? mt_trace_track(chrome->trace, id) : NULL;
    if (id && (track->kind == MT_TRACK_CPU || track->kind == MT_TRACK_OBJECT))
        name = mt_trace_name(chrome->trace, mt_track_label(track)); /* machines share their group */
    bool replayed = id && track->kind != MT_TRACK_CPU &&
                    (mt_trace_source(chrome->trace, track->source)->has_waits ||
                     chrome->has_sched || track->on_cpu);
    bool numbered = replayed || (id && chrome->has_runs && mt_track_runs(track)) ||
                    (id && chrome->has_interrupts && track->kind == MT_TRACK_CPU);
    if (!lane->tid || (!name.size && !numbered))
        return;
    mt_chrome_open_name(chrome, lane->pid, lane->tid, name);
    if (numbered)
        mt_buf_printf(chrome->buf, ",\"track\":%" PRIu32, id);
    if (replayed)
        mt_replay_put_track(&(struct mt_json){.buf = chrome->buf, .has_member = true}, track);
    mt_buf_puts(chrome->buf, "}}");
}

/* Names even the CPUs without events, so that a reader can tell a loss on some from one on all.
 * Likewise, it then knows the objects that were not used. */
static struct mt_error *open_other_lanes(struct mt_chrome_output *chrome)
{
    for (mt_track_id id = 1; id < chrome->trace->tracks.count; id++) {
        enum mt_track_kind kind = mt_trace_track(chrome->trace, id)->kind;
        if (kind == MT_TRACK_OBJECT ||
            (id < chrome->lanes.count && chrome->lanes.items[id].is_mentioned) ||
            (kind == MT_TRACK_CPU && (chrome->cpu_pid || chrome->has_interrupts)))
            MT_TRY(mt_chrome_need_lane(chrome, id));
    }
    return NULL;
}

/* Writes a metadata event that says something about the whole trace, if that is so. */
static void put_flag(struct mt_chrome_output *chrome, const char *name, bool is_set)
{
    if (!is_set)
        return;
    mt_chrome_start_line(chrome);
    mt_buf_printf(chrome->buf,
                  "{\"ph\":\"M\",\"name\":\"mtrace.%s\",\"pid\":0,\"tid\":0" MT_CHROME_NAMELESS_ARGS
                  "}}",
                  name);
}

static void put_trace_facts(struct mt_chrome_output *chrome)
{
    const struct mt_trace *trace = chrome->trace;
    const struct mt_source *source = trace->sources.count ? mt_trace_source(trace, 0) : NULL;
    put_flag(chrome, "corrected_times", source && source->corrected_times);
    put_flag(chrome, "negated_priorities",
             chrome->has_sched && source && source->negated_priorities);
    put_flag(chrome, "hides_interrupts", chrome->has_sched && source && source->hides_interrupts);
    put_flag(chrome, "uncounted_samples", trace->sampling.uncounted);
    if (chrome->has_sched)
        mt_chrome_put_bounds(chrome);
    for (mt_name_id name = 1; name < chrome->quoted.count; name++) {
        if (!chrome->quoted.items[name].size || !mt_trace_is_kernel_span(trace, name))
            continue;
        mt_chrome_start_line(chrome);
        mt_buf_puts(chrome->buf,
                    "{\"ph\":\"M\",\"name\":\"mtrace.kernel_span\",\"pid\":0,\"tid\":0,"
                    "\"args\":{\"name\":");
        mt_buf_add(chrome->buf, chrome->quoted.items[name]);
        mt_buf_puts(chrome->buf, "}}");
    }
}

/* Returns the name of the track's process, or an empty string if this track cannot tell. */
static struct mt_str process_name(const struct mt_export_file *file, mt_track_id id)
{
    struct mt_chrome_output *chrome = file->state;
    if (!id)
        return MT_STR("Missing data");
    const struct mt_track *track = mt_trace_track(chrome->trace, id);
    if (track->kind == MT_TRACK_CPU)
        return MT_STR("CPUs");
    if (track->kind == MT_TRACK_OBJECT)
        return MT_STR(MT_OBJECTS_NAME);
    return mt_viewer_process_name(&chrome->ids, file->job, track,
                                  chrome->lanes.items[id].input_pid);
}

static void put_wait_names(struct mt_chrome_output *chrome)
{
    if (chrome->wait_pid)
        mt_chrome_put_name(chrome, chrome->wait_pid, 0, MT_STR("Waiting threads"));
    for (mt_track_id id = 0; id < chrome->waits.count; id++) {
        if (!chrome->waits.items[id].tid)
            continue;
        chrome->scratch.size = 0;
        mt_buf_printf(&chrome->scratch, "%s %" PRId64, mt_trace_track_name(chrome->trace, id).data,
                      mt_trace_track(chrome->trace, id)->id);
        mt_chrome_put_name(chrome, chrome->wait_pid, chrome->waits.items[id].tid,
                           mt_buf_str(&chrome->scratch));
    }
}

static struct mt_error *put_annotation(struct mt_chrome_output *chrome, struct mt_chrome_lane *lane,
                                       const struct mt_drawn_annotation *drawn)
{
    char category[sizeof drawn->category.text + 2];
    snprintf(category, sizeof category, "\"%s\"", drawn->category.text);
    struct record record = {.phase = 'i',
                            .category = mt_str_of(category),
                            .ts_ns = drawn->from_ns,
                            .cpu_clock_ns = MT_UNKNOWN_NS};
    MT_TRY(quote(chrome, drawn->name, &record.name));
    if (drawn->lasts)
        return put_interval(chrome, lane, record, drawn->to_ns, drawn->quality);
    MT_TRY(put_record(chrome, lane, &record));
    mt_buf_puts(chrome->buf, ",\"s\":\"t\"");
    end_record(chrome, &(struct mt_event){0}, drawn->quality, false);
    return NULL;
}

static struct mt_error *put_annotations(struct mt_export_file *file)
{
    struct mt_chrome_output *chrome = file->state;
    uint32_t pid = 0;
    for (size_t i = 0; i < chrome->trace->annotations.count; i++) {
        struct mt_drawn_annotation drawn;
        MT_TRY(mt_annotation_draw(&chrome->annotation_layout, chrome->trace, i, &drawn));
        MT_TRY(MT_VEC_COVER(&chrome->annotation_lanes, drawn.row));
        struct mt_chrome_lane *lane = &chrome->annotation_lanes.items[drawn.row];
        if (!lane->place.size) {
            MT_TRY(mt_chrome_open_synthetic_lane(chrome, &pid, lane));
            mt_chrome_put_name(chrome, pid, lane->tid, mt_str_of(drawn.row_name.text));
        }
        MT_TRY(put_annotation(chrome, lane, &drawn));
        MT_TRY(mt_output_drain(file->output));
    }
    if (pid)
        mt_chrome_put_name(chrome, pid, 0, MT_STR(MT_ANNOTATIONS_NAME));
    return NULL;
}

static struct mt_error *finish(struct mt_export_file *file)
{
    struct mt_chrome_output *chrome = file->state;
    const struct mt_trace *trace = chrome->trace;
    MT_TRY(open_other_lanes(chrome));
    put_trace_facts(chrome);
    for (mt_track_id id = 0; id < chrome->lanes.count; id++) {
        const struct mt_chrome_lane *lane = &chrome->lanes.items[id];
        if (!lane->place.size)
            continue;
        struct mt_str process = process_name(file, id);
        if (process.size && !mt_map_get(&chrome->named_pids, lane->pid)) {
            MT_TRY(mt_map_put(&chrome->named_pids, lane->pid, 1));
            mt_chrome_put_name(chrome, lane->pid, 0, process);
        }
        put_thread_name(chrome, id);
        MT_TRY(mt_output_drain(file->output));
    }
    MT_TRY(put_annotations(file));
    MT_TRY(mt_chrome_finish_waits(file));
    put_wait_names(chrome);
    mt_buf_printf(chrome->buf,
                  "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"creator\":\"mtrace " MT_VERSION
                  "\",\"quality\":\"%s\",\"missing_ns\":%" PRId64,
                  mt_quality_name(mt_trace_quality(trace)), trace->missing_ns);
    struct mt_health health = mt_trace_health(trace);
    const enum mt_health_item unkept[] = {MT_OVERWRITTEN_EVENTS, MT_DROPPED_EVENTS,
                                          MT_UNFINISHED_STREAMS, MT_RESTARTS};
    for (size_t i = 0; i < MT_COUNT(unkept); i++)
        if (health.counts[unkept[i]])
            mt_buf_printf(chrome->buf, ",\"%s\":%" PRId64, mt_health_row(unkept[i])->key,
                          health.counts[unkept[i]]);
    mt_buf_puts(chrome->buf, "}}\n");
    return NULL;
}

static struct mt_error *start(struct mt_export_file *file)
{
    struct mt_chrome_output *chrome = file->state;
    chrome->trace = file->job->trace;
    chrome->buf = &file->output->buf;
    chrome->drawing = (struct mt_wait_drawing){.trace = chrome->trace, .arrows = &chrome->flows};
    mt_buf_puts(chrome->buf, "{\"traceEvents\":[");
    return NULL;
}

static void release(void *state)
{
    struct mt_chrome_output *chrome = state;
    mt_arena_deinit(&chrome->arena);
    mt_buf_deinit(&chrome->scratch);
    MT_VEC_FREE(&chrome->quoted);
    MT_VEC_FREE(&chrome->lanes);
    MT_VEC_FREE(&chrome->waits);
    MT_VEC_FREE(&chrome->states);
    mt_wait_drawing_deinit(&chrome->drawing);
    MT_VEC_FREE(&chrome->annotation_layout.list);
    MT_VEC_FREE(&chrome->annotation_lanes);
    mt_viewer_ids_deinit(&chrome->ids);
    mt_map_deinit(&chrome->named_pids);
}

const struct mt_writer mt_chrome_writer = {
    .name = "chrome",
    .suffix = "chrome.json",
    .marks_findings = true,
    .state_size = sizeof(struct mt_chrome_output),
    .start = start,
    .event = take_event,
    .finish = finish,
    .release = release,
};
