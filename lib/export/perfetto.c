/* Writes Perfetto's protobuf format as a stream: one sequence of packets, each of which holds a
 * track event, a track descriptor or a bundle of the scheduler's records. Between them are the
 * packets of perfetto_replay.h. */
#include "base/number.h"
#include "export/annotations.h"
#include "export/perfetto_fields.h"
#include "export/perfetto_ftrace.h"
#include "export/perfetto_replay.h"
#include "export/profile.h"
#include "export/protobuf.h"
#include "export/viewer.h"
#include "export/waits.h"

/* Perfetto leaves out slices that nest deeper. */
enum { DEPTH_LIMIT = 512 };

/* Ids of interned strings. These fixed words come first, and then the trace's names. 0 means
 * none. */
enum word {
    IN_INTERRUPT = 1,
    ON_CPU,
    IN_STATE,
    OF_MISSING,
    OF_UNSEEN,
    OF_SAMPLE,
    OF_FLOW,
    MISSING,
    UNSEEN,
    RUNNABLE,
    BLOCKED,
    QUALITY,
    OUR_QUALITY,
    WEIGHT,
    STACK,
    WORDS
};

static const char *const words[WORDS] = {
    [IN_INTERRUPT] = "mtrace.interrupt",
    [ON_CPU] = "mtrace.cpu",
    [IN_STATE] = "mtrace.state",
    [OF_MISSING] = "mtrace.missing",
    [OF_UNSEEN] = "mtrace.unseen",
    [OF_SAMPLE] = "mtrace.sample",
    [OF_FLOW] = "mtrace.flow",
    [MISSING] = MT_MISSING_NAME,
    [UNSEEN] = MT_UNSEEN_NAME,
    [RUNNABLE] = "runnable",
    [BLOCKED] = "blocked",
    [QUALITY] = "quality",
    [OUR_QUALITY] = "mtrace.quality",
    [WEIGHT] = "weight",
    [STACK] = "stack",
};

/* One of Perfetto's tracks. */
struct row {
    uint32_t uuid;  /* 0 until its descriptor has been written */
    int64_t end_ns; /* the end of the last interval that put_interval() wrote */
};

/* The Perfetto tracks for one track of the trace. Its thread is fixed at its first event, and so
 * is its process, unless may_change_process() puts that off until the end. */
struct lane {
    struct row own;
    struct row waits; /* separate, because waits do not nest with calls */
    struct row cpu_clock;
    uint32_t parent;
    uint32_t pid;
    uint32_t tid;
    int64_t input_pid;
    mt_name_id name; /* the name in its most recent descriptor */
};

struct perfetto {
    const struct mt_trace *trace;
    struct mt_buf *buf;
    struct mt_buf interned;     /* the strings that the open packet must define */
    MT_VEC(uint32_t) tables_of; /* by interned id: a bit for each table that has it */
    MT_VEC(struct lane) lanes;  /* by track */
    struct row missing, cpus, global, annotations, objects, findings;
    struct mt_wait_drawing drawing;
    struct mt_annotation_rows annotation_layout;
    MT_VEC(struct row) annotation_rows;
    struct mt_viewer_ids ids;
    struct mt_perfetto_sched sched;
    struct mt_perfetto_ftrace ftrace;
    struct mt_perfetto_replay replay;
    struct mt_map process_uuids; /* by pid */
    struct mt_map named_pids;
    uint32_t uuids;
    uint64_t flows;
    size_t packet_start, body_start;
    bool too_deep;
};

/* A track event, except for its arguments. */
struct head {
    enum event_type type;
    uint32_t uuid;
    int64_t ts_ns;
    int64_t name;
    int64_t category;
};

static int64_t id_of(mt_name_id name)
{
    return name ? (int64_t)name + WORDS : 0;
}

/* Writes a field that refers to an interned string. The current packet defines the string if no
 * earlier one did. */
static struct mt_error *put_interned(struct perfetto *out, unsigned field, enum table table,
                                     int64_t id)
{
    mt_protobuf_int(out->buf, field, id);
    MT_TRY(MT_VEC_COVER(&out->tables_of, id));
    if (out->tables_of.items[id] & 1U << table)
        return NULL;
    out->tables_of.items[id] |= 1U << table;
    size_t entry = mt_protobuf_open(&out->interned, table);
    mt_protobuf_int(&out->interned, ENTRY_ID, id);
    mt_protobuf_text(&out->interned, ENTRY_TEXT,
                     id < WORDS ? mt_str_of(words[id])
                                : mt_trace_name(out->trace, (mt_name_id)(id - WORDS)));
    mt_protobuf_close(&out->interned, entry);
    return mt_buf_error(&out->interned);
}

static void open_packet(struct perfetto *out)
{
    out->packet_start = mt_protobuf_open(out->buf, TRACE_PACKET);
    mt_protobuf_int(out->buf, PACKET_SEQUENCE, 1);
}

/* Closes the event or descriptor, and then the packet that holds it. */
static void close_packet(struct perfetto *out)
{
    mt_protobuf_close(out->buf, out->body_start);
    if (out->interned.size) {
        size_t start = mt_protobuf_open(out->buf, PACKET_INTERNED);
        mt_buf_add(out->buf, mt_buf_str(&out->interned));
        mt_protobuf_close(out->buf, start);
        out->interned.size = 0;
    }
    mt_protobuf_close(out->buf, out->packet_start);
}

static void open_descriptor(struct perfetto *out, uint32_t uuid, uint32_t parent)
{
    open_packet(out);
    out->body_start = mt_protobuf_open(out->buf, PACKET_TRACK);
    mt_protobuf_int(out->buf, TRACK_UUID, uuid);
    if (parent)
        mt_protobuf_int(out->buf, TRACK_PARENT, parent);
}

/* Writes the descriptor of a row that has only a name, unless it has been written. Returns the
 * row. */
static struct row *plain_row(struct perfetto *out, struct row *row, uint32_t parent,
                             const char *name)
{
    if (!row->uuid) {
        row->uuid = ++out->uuids;
        open_descriptor(out, row->uuid, parent);
        mt_protobuf_text(out->buf, TRACK_NAME, mt_str_of(name));
        close_packet(out);
    }
    return row;
}

static void describe_process(struct perfetto *out, const struct lane *lane, struct mt_str name)
{
    open_descriptor(out, lane->parent, 0);
    size_t start = mt_protobuf_open(out->buf, TRACK_PROCESS);
    mt_protobuf_int(out->buf, PROCESS_PID, (int32_t)lane->pid);
    if (name.size)
        mt_protobuf_text(out->buf, PROCESS_NAME, name);
    mt_protobuf_close(out->buf, start);
    close_packet(out);
}

static void describe_lane(struct perfetto *out, struct lane *lane, const struct mt_track *track)
{
    lane->name = track->name;
    /* All machines share the groups of CPUs and of objects. */
    bool is_grouped = track->kind == MT_TRACK_CPU || track->kind == MT_TRACK_OBJECT;
    struct mt_str name =
        mt_trace_name(out->trace, is_grouped ? mt_track_label(track) : track->name);
    open_descriptor(out, lane->own.uuid, lane->tid ? 0 : lane->parent);
    if (lane->tid) {
        size_t start = mt_protobuf_open(out->buf, TRACK_THREAD);
        mt_protobuf_int(out->buf, THREAD_PID, (int32_t)lane->pid);
        mt_protobuf_int(out->buf, THREAD_TID, lane->tid);
        mt_protobuf_text(out->buf, THREAD_NAME, name);
        mt_protobuf_close(out->buf, start);
    } else {
        mt_protobuf_text(out->buf, TRACK_NAME, name);
    }
    if (track->kind == MT_TRACK_COUNTER)
        mt_protobuf_close(out->buf, mt_protobuf_open(out->buf, TRACK_COUNTER));
    close_packet(out);
}

static struct mt_error *join_process(struct perfetto *out, struct lane *lane,
                                     const struct mt_track *track)
{
    lane->input_pid = track->pid;
    MT_TRY(mt_viewer_pid(&out->ids, out->trace, track, &lane->pid));
    lane->parent = mt_map_get(&out->process_uuids, lane->pid);
    if (lane->parent)
        return NULL;
    lane->parent = ++out->uuids;
    describe_process(out, lane, MT_STR(""));
    return mt_map_put(&out->process_uuids, lane->pid, lane->parent);
}

/* A reader may learn a thread's process late. If the thread has been described as part of another
 * by then, and is the main thread, Perfetto makes two of it: one with its slices and one with its
 * states. */
static bool may_change_process(const struct perfetto *out, const struct mt_track *track)
{
    return out->trace->has_cpu_time && track->kind == MT_TRACK_THREAD && track->pid <= 1 &&
           !mt_trace_source(out->trace, track->source)->has_waits;
}

static struct mt_error *open_lane(struct perfetto *out, mt_track_id id)
{
    MT_TRY(MT_VEC_COVER(&out->lanes, id));
    struct lane *lane = &out->lanes.items[id];
    if (!id || lane->own.uuid)
        return NULL;
    const struct mt_track *track = mt_trace_track(out->trace, id);
    if (track->kind == MT_TRACK_CPU)
        lane->parent = plain_row(out, &out->cpus, 0, "CPUs")->uuid;
    else if (track->kind == MT_TRACK_OBJECT)
        lane->parent = plain_row(out, &out->objects, 0, MT_OBJECTS_NAME)->uuid;
    else if (!may_change_process(out, track))
        MT_TRY(join_process(out, lane, track));
    if (mt_viewer_is_thread(track) && out->trace->has_cpu_time)
        MT_TRY(mt_perfetto_ftrace_tid(&out->ftrace, id, &lane->tid));
    else if (mt_viewer_is_thread(track))
        MT_TRY(mt_viewer_claim_id(&out->ids, lane->pid,
                                  track->kind == MT_TRACK_THREAD ? track->id : 0, &lane->tid));
    lane->own.uuid = ++out->uuids;
    if (lane->parent)
        describe_lane(out, lane, track);
    return NULL;
}

static void describe_cpu_clock(struct perfetto *out, struct lane *lane)
{
    lane->cpu_clock.uuid = ++out->uuids;
    open_descriptor(out, lane->cpu_clock.uuid, lane->own.uuid);
    size_t start = mt_protobuf_open(out->buf, TRACK_COUNTER);
    mt_protobuf_int(out->buf, COUNTER_TYPE, TYPE_THREAD_TIME_NS);
    mt_protobuf_close(out->buf, start);
    close_packet(out);
}

static struct mt_error *open_event(struct perfetto *out, const struct head *head)
{
    if (head->ts_ns < 0)
        return mt_error_new(
            "%s: there is an event at %s s, and Perfetto's protobuf format cannot store times "
            "before zero; choose another format, such as --format chrome",
            out->trace->name, mt_label_seconds(head->ts_ns).text);
    open_packet(out);
    mt_protobuf_int(out->buf, PACKET_TIME, head->ts_ns);
    mt_protobuf_int(out->buf, PACKET_FLAGS, FLAG_NEEDS_STATE);
    out->body_start = mt_protobuf_open(out->buf, PACKET_EVENT);
    mt_protobuf_int(out->buf, EVENT_TYPE, head->type);
    mt_protobuf_int(out->buf, EVENT_TRACK, head->uuid);
    if (head->name)
        MT_TRY(put_interned(out, EVENT_NAME, EVENT_NAMES, head->name));
    return head->category ? put_interned(out, EVENT_CATEGORY, CATEGORIES, head->category) : NULL;
}

static void put_value(struct perfetto *out, const struct mt_arg *arg)
{
    if (arg->type == MT_ARG_TEXT)
        mt_protobuf_text(out->buf, ARG_TEXT, arg->text);
    else if (arg->type == MT_ARG_REAL)
        mt_protobuf_double(out->buf, ARG_REAL, arg->real);
    else
        mt_protobuf_int(out->buf, arg->type == MT_ARG_INT ? ARG_INT : ARG_BOOL, arg->integer);
}

static struct mt_error *put_arg(struct perfetto *out, int64_t key, const struct mt_arg *arg)
{
    size_t start = mt_protobuf_open(out->buf, EVENT_ARG);
    MT_TRY(put_interned(out, ARG_NAME, ARG_NAMES, key));
    put_value(out, arg);
    mt_protobuf_close(out->buf, start);
    return NULL;
}

/* Writes the event's arguments and the quality, and closes the packet. */
static struct mt_error *close_event(struct perfetto *out, const struct mt_event *event,
                                    enum mt_quality quality)
{
    for (uint32_t i = 0; i < event->arg_count; i++) {
        mt_name_id key = event->args[i].key;
        MT_TRY(put_arg(out, (int64_t)key + WORDS, &event->args[i]));
    }
    if (quality != MT_VALID) {
        struct mt_arg arg = {.type = MT_ARG_TEXT, .text = mt_str_of(mt_quality_name(quality))};
        MT_TRY(put_arg(out, mt_viewer_quality_is_taken(out->trace, event) ? OUR_QUALITY : QUALITY,
                       &arg));
    }
    close_packet(out);
    return NULL;
}

static int64_t category_of(const struct perfetto *out, mt_track_id track, mt_name_id category)
{
    bool interrupt = track && mt_trace_track(out->trace, track)->kind == MT_TRACK_INTERRUPT;
    return interrupt ? IN_INTERRUPT : id_of(category);
}

static struct mt_error *put_begin_or_end(struct perfetto *out, struct lane *lane,
                                         const struct mt_event *event, const struct mt_span *span)
{
    struct head head = {.type = END, .uuid = lane->own.uuid, .ts_ns = event->ts_ns};
    if (event->kind == MT_EVENT_BEGIN) {
        head.type = BEGIN;
        head.name = id_of(span->name);
        head.category = category_of(out, event->track, span->category);
    }
    out->too_deep |= span->depth >= DEPTH_LIMIT;
    bool clocked = lane->tid && span->cpu_clock_ns != MT_UNKNOWN_NS;
    if (clocked && !lane->cpu_clock.uuid)
        describe_cpu_clock(out, lane);
    MT_TRY(open_event(out, &head));
    if (clocked) {
        mt_protobuf_int(out->buf, EVENT_EXTRA_TRACK, lane->cpu_clock.uuid);
        mt_protobuf_int(out->buf, EVENT_EXTRA_VALUE, span->cpu_clock_ns);
    }
    return close_event(out, event, span->quality);
}

static struct mt_error *put_counter(struct perfetto *out, uint32_t uuid,
                                    const struct mt_event *event)
{
    MT_TRY(open_event(out, &(struct head){.type = COUNTER, .uuid = uuid, .ts_ns = event->ts_ns}));
    if (event->args[0].type == MT_ARG_REAL)
        mt_protobuf_double(out->buf, EVENT_REAL_VALUE, event->args[0].real);
    else
        mt_protobuf_int(out->buf, EVENT_INT_VALUE, event->args[0].integer);
    close_packet(out);
    return NULL;
}

/* A sample is an instant, named after its innermost frame. */
static struct mt_error *put_sample(struct perfetto *out, uint32_t uuid,
                                   const struct mt_event *event, const struct mt_span *span)
{
    MT_TRY(
        open_event(out, &(struct head){INSTANT, uuid, event->ts_ns, id_of(span->name), OF_SAMPLE}));
    MT_TRY(put_arg(out, WEIGHT, &(struct mt_arg){.type = MT_ARG_INT, .integer = event->weight}));
    size_t stack = mt_protobuf_open(out->buf, EVENT_ARG);
    MT_TRY(put_interned(out, ARG_NAME, ARG_NAMES, STACK));
    for (uint32_t i = 0; i < event->frame_count; i++) {
        size_t item = mt_protobuf_open(out->buf, ARG_ITEM);
        MT_TRY(put_interned(out, ARG_INTERNED_TEXT, ARG_TEXTS, (int64_t)event->frames[i] + WORDS));
        mt_protobuf_close(out->buf, item);
    }
    mt_protobuf_close(out->buf, stack);
    return close_event(out, &(struct mt_event){0}, event->quality);
}

/* Writes the begin and the end of an interval, clipped so that it does not overlap the row's
 * previous one. */
static struct mt_error *put_interval(struct perfetto *out, struct row *row, struct head head,
                                     int64_t end_ns, enum mt_quality quality)
{
    head.type = BEGIN;
    head.uuid = row->uuid;
    if (row->end_ns)
        head.ts_ns = MT_MAX(head.ts_ns, row->end_ns);
    row->end_ns = MT_MAX(head.ts_ns, end_ns);
    MT_TRY(open_event(out, &head));
    MT_TRY(close_event(out, &(struct mt_event){0}, quality));
    MT_TRY(open_event(out, &(struct head){.type = END, .uuid = row->uuid, .ts_ns = row->end_ns}));
    close_packet(out);
    return NULL;
}

/* The slices at the two ends of a flow have already been written, so the flow joins two instants
 * inside them. */
static struct mt_error *put_flow(struct perfetto *out, const struct mt_event *event)
{
    MT_TRY(open_lane(out, event->from_track));
    struct head head = {INSTANT, out->lanes.items[event->from_track].own.uuid, event->from_ns,
                        id_of(event->name), OF_FLOW};
    MT_TRY(open_event(out, &head));
    mt_protobuf_fixed64(out->buf, EVENT_FLOW_OUT, ++out->flows);
    close_packet(out);
    head.uuid = out->lanes.items[event->track].own.uuid;
    head.ts_ns = event->ts_ns;
    MT_TRY(open_event(out, &head));
    mt_protobuf_fixed64(out->buf, EVENT_FLOW_IN, out->flows);
    return close_event(out, event, event->quality);
}

static struct mt_error *put_event(struct perfetto *out, struct lane *lane,
                                  const struct mt_event *event, const struct mt_span *span)
{
    struct head head = {.ts_ns = event->ts_ns};
    struct row *row = &lane->own;
    switch (event->kind) {
    case MT_EVENT_BEGIN:
    case MT_EVENT_END:
        return put_begin_or_end(out, lane, event, span);
    case MT_EVENT_COUNTER:
        return put_counter(out, row->uuid, event);
    case MT_EVENT_SAMPLE:
        return put_sample(out, row->uuid, event, span);
    case MT_EVENT_FLOW:
        return put_flow(out, event);
    case MT_EVENT_SWITCH:
        head =
            (struct head){.ts_ns = span->begin_ns, .name = id_of(span->name), .category = ON_CPU};
        return put_interval(out, row, head, event->ts_ns, span->quality);
    case MT_EVENT_STATE:
        head = (struct head){.ts_ns = span->begin_ns, .category = IN_STATE};
        head.name = span->state == MT_RUNNABLE ? RUNNABLE : BLOCKED;
        row = plain_row(out, &lane->waits, row->uuid, "Waits");
        return put_interval(out, row, head, event->ts_ns, span->quality);
    case MT_EVENT_GAP:
        head.name = mt_trace_gap_is_in_calls(out->trace, event) ? UNSEEN : MISSING;
        head.category = head.name == UNSEEN ? OF_UNSEEN : OF_MISSING;
        row = plain_row(out, event->track ? row : &out->missing, 0, "Missing data");
        return put_interval(out, row, head, event->ts_ns + event->dur_ns, MT_MISSING);
    default:
        row = plain_row(out, event->track ? row : &out->global, 0, "Global events");
        head = (struct head){INSTANT, row->uuid, event->ts_ns, id_of(event->name),
                             category_of(out, event->track, event->category)};
        MT_TRY(open_event(out, &head));
        return close_event(out, event, event->quality);
    }
}

static struct mt_error *find_row(struct perfetto *out, const struct mt_drawn_item *item,
                                 uint32_t *uuid)
{
    MT_TRY(open_lane(out, item->track));
    struct lane *lane = &out->lanes.items[item->track];
    *uuid = lane->own.uuid;
    if (item->row == MT_AMONG_FINDINGS)
        *uuid = plain_row(out, &out->findings, 0, MT_FINDINGS_NAME)->uuid;
    if (item->row != MT_BESIDE_TRACK)
        return NULL;
    struct mt_buf name = {0};
    if (!lane->waits.uuid)
        mt_buf_printf(&name, "%s (state)", mt_trace_track_name(out->trace, item->track).data);
    *uuid = plain_row(out, &lane->waits, *uuid, name.size ? mt_buf_c_str(&name) : "")->uuid;
    struct mt_error *error = mt_buf_error(&name);
    mt_buf_deinit(&name);
    return error;
}

static struct mt_error *put_item(struct perfetto *out, const struct mt_drawn_item *item)
{
    struct head head = {.type = item->lasts ? BEGIN : INSTANT, .ts_ns = item->from_ns};
    MT_TRY(find_row(out, item, &head.uuid));
    MT_TRY(open_event(out, &head));
    mt_protobuf_text(out->buf, EVENT_NAME_TEXT, item->name);
    mt_protobuf_text(out->buf, EVENT_CATEGORY_TEXT, mt_str_of(item->category));
    if (item->arrow)
        mt_protobuf_fixed64(out->buf, item->lasts ? EVENT_FLOW_IN : EVENT_FLOW_OUT, item->arrow);
    for (size_t i = 0; i < item->details.count; i++) {
        size_t start = mt_protobuf_open(out->buf, EVENT_ARG);
        mt_protobuf_text(out->buf, ARG_NAME_TEXT, mt_str_of(item->details.items[i].key));
        put_value(out, &item->details.items[i].value);
        mt_protobuf_close(out->buf, start);
    }
    MT_TRY(close_event(out, &(struct mt_event){0}, item->quality));
    if (item->lasts) {
        MT_TRY(
            open_event(out, &(struct head){.type = END, .uuid = head.uuid, .ts_ns = item->to_ns}));
        close_packet(out);
    }
    return NULL;
}

static struct mt_error *take_event(void *state, const struct mt_event *event,
                                   const struct mt_span *span)
{
    struct mt_export_file *file = state;
    struct perfetto *out = file->state;
    MT_TRY(mt_perfetto_replay_add(&out->replay, event));
    if (mt_perfetto_sched_takes(out->trace, event))
        MT_TRY(mt_perfetto_sched_add(&out->sched, event));
    if (mt_is_wait_event(out->trace, event)) {
        MT_TRY(mt_waits_draw(&out->drawing, event, span));
        for (size_t i = 0; i < out->drawing.count; i++)
            MT_TRY(put_item(out, &out->drawing.items[i]));
        return mt_output_drain(file->output);
    }
    if (!mt_viewer_shows(event, span))
        return mt_output_drain(file->output);
    MT_TRY(open_lane(out, event->track));
    MT_TRY(put_event(out, &out->lanes.items[event->track], event, span));
    return mt_output_drain(file->output);
}

/* The format has no field for the quality of a whole trace, so a trace that is not valid gets an
 * instant that reports it. */
static struct mt_error *put_trace_quality(struct perfetto *out)
{
    enum mt_quality quality = mt_trace_quality(out->trace);
    if (quality == MT_VALID)
        return NULL;
    uint32_t uuid = plain_row(out, &out->missing, 0, "Missing data")->uuid;
    MT_TRY(
        open_event(out, &(struct head){INSTANT, uuid, out->trace->end_ns, QUALITY, OUR_QUALITY}));
    return close_event(out, &(struct mt_event){0}, quality);
}

static struct mt_error *put_annotation(struct perfetto *out, size_t index)
{
    struct mt_drawn_annotation drawn;
    MT_TRY(mt_annotation_draw(&out->annotation_layout, out->trace, index, &drawn));
    MT_TRY(MT_VEC_COVER(&out->annotation_rows, drawn.row));
    uint32_t uuid = plain_row(out, &out->annotations, 0, MT_ANNOTATIONS_NAME)->uuid;
    uuid = plain_row(out, &out->annotation_rows.items[drawn.row], uuid, drawn.row_name.text)->uuid;
    MT_TRY(open_event(out, &(struct head){drawn.lasts ? BEGIN : INSTANT, uuid, drawn.from_ns,
                                          id_of(drawn.name), 0}));
    mt_protobuf_text(out->buf, EVENT_CATEGORY_TEXT, mt_str_of(drawn.category.text));
    MT_TRY(close_event(out, &(struct mt_event){0}, drawn.quality));
    if (drawn.lasts) {
        MT_TRY(open_event(out, &(struct head){.type = END, .uuid = uuid, .ts_ns = drawn.to_ns}));
        close_packet(out);
    }
    return NULL;
}

/* Puts a thread in its process, through its descriptor if it has slices, and otherwise through the
 * process tree. */
static struct mt_error *place_thread(struct perfetto *out, mt_track_id id)
{
    MT_TRY(MT_VEC_COVER(&out->lanes, id));
    struct lane *lane = &out->lanes.items[id];
    struct mt_track track = *mt_trace_track(out->trace, id);
    uint32_t tid = out->ftrace.tids.items[id];
    if (!tid || lane->parent || !mt_viewer_is_thread(&track))
        return NULL;
    if (may_change_process(out, &track) && tid != 1 && mt_map_get(&out->process_uuids, tid))
        track.pid = tid;
    MT_TRY(join_process(out, lane, &track));
    if (lane->own.uuid)
        describe_lane(out, lane, &track);
    else
        mt_perfetto_ftrace_put_thread(&out->ftrace, id, lane->pid);
    return NULL;
}

static struct mt_error *finish_sched(struct mt_export_file *file)
{
    struct perfetto *out = file->state;
    MT_TRY(mt_perfetto_sched_finish(&out->sched));
    MT_TRY(mt_perfetto_ftrace_finish(&out->ftrace));
    for (int round = 0; round < 2; round++) { /* first those whose process is known */
        for (mt_track_id id = 1; id < out->ftrace.tids.count; id++) {
            if (round || !may_change_process(out, mt_trace_track(out->trace, id)))
                MT_TRY(place_thread(out, id));
            MT_TRY(mt_output_drain(file->output));
        }
    }
    if (out->sched.too_many_cpus)
        mt_warn(out->trace->context,
                "%s: Perfetto's scheduling tables hold only %d CPUs; the others are only among "
                "the tracks under 'CPUs'",
                out->trace->name, MT_PERFETTO_CPUS);
    return NULL;
}

/* Repeats the descriptors of tracks and processes whose names became known after their first event,
 * and writes the annotations. */
static struct mt_error *finish(struct mt_export_file *file)
{
    struct perfetto *out = file->state;
    MT_TRY(finish_sched(file));
    for (mt_track_id id = 1; id < out->lanes.count; id++) {
        struct lane *lane = &out->lanes.items[id];
        const struct mt_track *track = mt_trace_track(out->trace, id);
        if (lane->own.uuid && lane->name != track->name)
            describe_lane(out, lane, track);
        struct mt_str name = mt_viewer_process_name(&out->ids, file->job, track, lane->input_pid);
        if (lane->pid && name.size && !mt_map_get(&out->named_pids, lane->pid)) {
            MT_TRY(mt_map_put(&out->named_pids, lane->pid, 1));
            describe_process(out, lane, name);
        }
        MT_TRY(mt_output_drain(file->output));
    }
    for (size_t i = 0; i < out->trace->annotations.count; i++) {
        MT_TRY(put_annotation(out, i));
        MT_TRY(mt_output_drain(file->output));
    }
    for (size_t i = 0; i < mt_waits_finding_count(file->job); i++) {
        struct mt_drawn_item item = mt_waits_draw_finding(file->job, i);
        MT_TRY(put_item(out, &item));
    }
    if (out->too_deep)
        mt_warn(out->trace->context,
                "%s: calls nest more than %d deep, and Perfetto will not show the deeper ones; use "
                "--format flamegraph to see them",
                out->trace->name, DEPTH_LIMIT);
    MT_TRY(put_trace_quality(out));
    return mt_perfetto_replay_finish(&out->replay);
}

static struct mt_error *start(struct mt_export_file *file)
{
    struct perfetto *out = file->state;
    out->trace = file->job->trace;
    out->buf = &file->output->buf;
    out->drawing = (struct mt_wait_drawing){.trace = out->trace, .arrows = &out->flows};
    out->ftrace =
        (struct mt_perfetto_ftrace){.trace = out->trace, .out = out->buf, .ids = &out->ids};
    out->sched = (struct mt_perfetto_sched){
        .trace = out->trace, .write = mt_perfetto_ftrace_write, .write_state = &out->ftrace};
    out->replay = (struct mt_perfetto_replay){.trace = out->trace, .out = out->buf};
    MT_TRY(mt_perfetto_replay_start(&out->replay));
    open_packet(out);
    mt_protobuf_int(out->buf, PACKET_FLAGS, FLAG_STATE_CLEARED);
    mt_protobuf_close(out->buf, out->packet_start);
    return NULL;
}

static void release(void *state)
{
    struct perfetto *out = state;
    mt_buf_deinit(&out->interned);
    MT_VEC_FREE(&out->tables_of);
    MT_VEC_FREE(&out->lanes);
    mt_wait_drawing_deinit(&out->drawing);
    MT_VEC_FREE(&out->annotation_layout.list);
    MT_VEC_FREE(&out->annotation_rows);
    mt_perfetto_sched_deinit(&out->sched);
    mt_perfetto_ftrace_deinit(&out->ftrace);
    mt_perfetto_replay_deinit(&out->replay);
    mt_viewer_ids_deinit(&out->ids);
    mt_map_deinit(&out->process_uuids);
    mt_map_deinit(&out->named_pids);
}

const struct mt_writer mt_perfetto_writer = {
    .name = "perfetto",
    .marks_findings = true,
    .state_size = sizeof(struct perfetto),
    .start = start,
    .event = take_event,
    .finish = finish,
    .release = release,
};
