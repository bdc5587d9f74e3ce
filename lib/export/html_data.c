#include "export/html_data.h"

#include "analysis/edges.h"
#include "base/short_name.h"
#include "io/gzip.h"
#include "print/args.h"
#include "print/details.h"
#include "print/report.h"

enum { ARGS_LIMIT = 16 * 1024 * 1024, PICTURES_LIMIT = 12 * 1024 * 1024 };

/* The data is stored in columns, because similar values compress far better together. All sections
 * but the last three consist of varints. */
enum section { PATHS, FLAGS, REFS, STARTS, ENDS, EXTRAS, VALUES, REPORT, PICTURES, SECTIONS };

/* A value of the FLAGS section has the quality in its low two bits, and then these flags. The bits
 * from CLOSES_SHIFT up count the rows that end before this one starts. */
enum { HAS_ARGS = 4, IS_MERGED = 8, IS_WHOLE_ESTIMATE = 16, CLOSES_SHIFT = 5 };

struct encoder {
    const struct mt_html_data *data;
    const struct mt_export_job *job;
    const struct mt_trace *trace;
    struct mt_json json;
    struct mt_buf sections[SECTIONS];
    MT_VEC(int64_t) ends_ns; /* of the open rows */
    int64_t now_ns;
};

/* Numbers are given as text, because JavaScript would round a large integer. */
static void add_pair(struct mt_buf *text, struct mt_str key, const struct mt_arg *arg)
{
    mt_buf_repeat(text, ',', text->size > 0);
    mt_json_quote(text, key);
    mt_buf_char(text, ',');
    if (arg->type == MT_ARG_TEXT) {
        mt_json_quote(text, arg->text);
        return;
    }
    mt_buf_char(text, '"');
    mt_arg_add_text(text, arg);
    mt_buf_char(text, '"');
}

static struct mt_error *add_args(struct mt_html_data *data, const struct mt_trace *trace,
                                 const struct mt_event *event, const struct mt_details *details,
                                 uint32_t *args)
{
    data->args_left_out += data->args_bytes >= ARGS_LIMIT;
    if (data->args_bytes >= ARGS_LIMIT)
        return NULL;
    struct mt_buf *text = &data->scratch;
    text->size = 0;
    mt_buf_add(text, mt_intern_text(&data->args, *args));
    for (uint32_t i = 0; i < event->arg_count; i++)
        add_pair(text, mt_trace_name(trace, event->args[i].key), &event->args[i]);
    for (size_t i = 0; details && i < details->count; i++)
        add_pair(text, mt_str_of(details->items[i].key), &details->items[i].value);
    MT_TRY(mt_buf_error(text));
    size_t known = data->args.strings.count;
    MT_TRY(mt_intern_add(&data->args, mt_buf_str(text), args));
    data->args_bytes += data->args.strings.count > known ? text->size : 0;
    return NULL;
}

static void add_cause(struct mt_details *details, const struct mt_trace *trace,
                      const struct mt_event *cause)
{
    if (cause->kind == MT_EVENT_WAIT_REASON) {
        mt_details_add_text(details, "blocked_function", mt_trace_name(trace, cause->name));
        mt_details_add_text(details, "io_wait", cause->io_wait ? MT_STR("yes") : MT_STR("no"));
    } else if (cause->flags & MT_EVENT_WOKEN) {
        mt_details_add_text(details, "waker", mt_details_waker(trace, cause));
    }
}

/* The reason comes during its wait, or just after it. */
static struct mt_error *add_reason(struct mt_html_data *data, const struct mt_trace *trace,
                                   const struct mt_event *event)
{
    MT_TRY(MT_VEC_COVER(&data->waits, event->track));
    struct mt_html_wait *wait = &data->waits.items[event->track];
    if (wait->state == MT_BLOCKED)
        wait->cause = *event;
    struct mt_lod_series *series = &data->lod.tracks.items[event->track].series[MT_SERIES_WAITS];
    if (!wait->was_blocked || MT_VEC_LAST(&series->rows)->merged)
        return NULL;
    wait->was_blocked = false;
    struct mt_details details = {0};
    add_cause(&details, trace, event);
    return add_args(data, trace, event, &details, &MT_VEC_LAST(&series->rows)->args);
}

/* `row` is that of the state that ends, or NULL if it is not drawn. */
static struct mt_error *add_kernel_state(struct mt_html_data *data, const struct mt_trace *trace,
                                         const struct mt_event *event, const struct mt_span *span,
                                         struct mt_lod_row *row)
{
    MT_TRY(MT_VEC_COVER(&data->waits, event->track));
    struct mt_html_wait *wait = &data->waits.items[event->track];
    if (row) {
        struct mt_details details = mt_details_of_drawn(trace, event, span);
        add_cause(&details, trace, &wait->cause);
        if (details.count)
            MT_TRY(add_args(data, trace, event, &details, &row->args));
    }
    wait->was_blocked = row && wait->state == MT_BLOCKED && event->state == MT_RUNNABLE;
    wait->state = event->state;
    wait->cause = *event;
    return NULL;
}

struct mt_error *mt_html_data_add(struct mt_html_data *data, const struct mt_trace *trace,
                                  const struct mt_event *event, const struct mt_span *span)
{
    struct mt_lod_row *row = NULL;
    MT_TRY(mt_lod_add(&data->lod, trace, event, span, &row));
    if (event->kind == MT_EVENT_WAIT_REASON)
        return add_reason(data, trace, event);
    if (event->kind == MT_EVENT_STATE && !mt_trace_track_source(trace, event->track)->has_waits)
        return add_kernel_state(data, trace, event, span, row);
    if (!row)
        return NULL;
    if (event->kind <= MT_EVENT_INSTANT)
        return event->arg_count ? add_args(data, trace, event, NULL, &row->args) : NULL;
    if (event->kind != MT_EVENT_STATE && event->kind < MT_EVENT_TAKE)
        return NULL;
    struct mt_details details = mt_details_of_drawn(trace, event, span);
    return details.count ? add_args(data, trace, event, &details, &row->args) : NULL;
}

static void put(struct encoder *encoder, enum section section, int64_t value)
{
    mt_buf_varint(&encoder->sections[section], (uint64_t)MT_MAX(value, 0));
}

/* Writes a time as the difference from the previous one. Many clocks count whole microseconds, so
 * the low bit gives the unit: 0 for microseconds, and 1 for nanoseconds. */
static void put_time(struct encoder *encoder, enum section section, int64_t ts_ns)
{
    uint64_t step = ts_ns > encoder->now_ns ? (uint64_t)ts_ns - (uint64_t)encoder->now_ns : 0;
    encoder->now_ns = MT_MAX(encoder->now_ns, ts_ns);
    mt_buf_varint(&encoder->sections[section], step % 1000 ? step << 1 | 1 : step / 1000 << 1);
}

static void close_rows(struct encoder *encoder, size_t depth)
{
    while (encoder->ends_ns.count > depth)
        put_time(encoder, ENDS, encoder->ends_ns.items[--encoder->ends_ns.count]);
}

static void put_value(struct encoder *encoder, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    for (unsigned shift = 0; shift < 64; shift += 8)
        mt_buf_char(&encoder->sections[VALUES], (char)(bits >> shift));
}

static struct mt_error *put_series(struct encoder *encoder, enum mt_series_kind kind,
                                   const struct mt_lod_series *series)
{
    encoder->now_ns = encoder->trace->begin_ns;
    for (size_t i = 0; i < series->rows.count; i++) {
        const struct mt_lod_row *row = &series->rows.items[i];
        size_t closes = encoder->ends_ns.count - MT_MIN(row->depth, encoder->ends_ns.count);
        put(encoder, FLAGS,
            (int64_t)(closes << CLOSES_SHIFT) | (row->merged ? IS_MERGED : 0) |
                (row->args ? HAS_ARGS : 0) | (row->whole_estimate ? IS_WHOLE_ESTIMATE : 0) |
                row->quality);
        close_rows(encoder, row->depth);
        put(encoder, REFS, row->ref);
        put_time(encoder, STARTS, row->ts_ns);
        if (row->args)
            put(encoder, EXTRAS, row->args);
        if (row->merged)
            put(encoder, EXTRAS, row->merged);
        if (kind >= MT_SERIES_VALUES)
            put_value(encoder, row->value);
        else
            MT_TRY(MT_VEC_PUSH(&encoder->ends_ns, mt_add_clamped(row->ts_ns, row->dur_ns)));
    }
    close_rows(encoder, 0);
    return NULL;
}

static struct mt_error *put_all_series(struct encoder *encoder)
{
    const struct mt_lod *lod = &encoder->data->lod;
    mt_json_open(&encoder->json, "lanes", '[');
    for (mt_track_id id = 0; id < lod->tracks.count; id++) {
        for (int kind = 0; kind < MT_SERIES_KINDS; kind++) {
            const struct mt_lod_series *series = &lod->tracks.items[id].series[kind];
            if (!series->rows.count)
                continue;
            mt_json_open(&encoder->json, NULL, '[');
            mt_json_int(&encoder->json, NULL, id);
            mt_json_int(&encoder->json, NULL, kind);
            mt_json_int(&encoder->json, NULL, (int64_t)series->rows.count);
            mt_json_close(&encoder->json, ']');
            MT_TRY(put_series(encoder, kind, series));
        }
    }
    mt_json_close(&encoder->json, ']');
    return NULL;
}

static struct mt_error *put_paths(struct encoder *encoder)
{
    const struct mt_trace *trace = encoder->trace;
    bool *nested_edges;
    struct mt_error *error = mt_edges_find_nested(trace, &nested_edges);
    mt_json_int(&encoder->json, "paths", (int64_t)MT_MAX(trace->paths.count, 1));
    for (size_t id = 1; !error && id < trace->paths.count; id++) {
        const struct mt_path *path = &trace->paths.items[id];
        const struct mt_path *own = mt_trace_sets_aside(trace, path) ? &(struct mt_path){0} : path;
        const int64_t fields[] = {path->parent,         path->track,      path->name,
                                  path->nested,         nested_edges[id], own->calls,
                                  own->estimated_calls, own->self_ns,     own->self_cpu_ns};
        for (size_t i = 0; i < MT_COUNT(fields); i++)
            put(encoder, PATHS, fields[i]);
    }
    free(nested_edges);
    return error;
}

/* Writes one text of offsets for each name. It is empty if the name has no parts. */
static void put_name_parts(struct encoder *encoder)
{
    struct mt_buf offsets = {0};
    mt_json_open(&encoder->json, "nameParts", '[');
    for (mt_name_id id = 0; id < mt_intern_limit(&encoder->trace->names); id++) {
        struct mt_str name = mt_trace_name(encoder->trace, id);
        struct mt_name_parts parts = mt_name_parts_of(name);
        offsets.size = 0;
        mt_name_parts_add(&offsets, name, &parts);
        mt_json_str(&encoder->json, NULL, mt_buf_str(&offsets));
    }
    mt_json_close(&encoder->json, ']');
    encoder->json.buf->failed |= offsets.failed;
    mt_buf_deinit(&offsets);
}

static void put_wait_facts(struct mt_json *json, const struct mt_track *track,
                           const struct mt_task_figures *task)
{
    mt_json_bool(json, "hasWaits", true);
    if (track->kind == MT_TRACK_OBJECT)
        mt_json_text(json, "objectKind", mt_object_kind_name(track->object_kind));
    if (task->has_priority)
        mt_json_int(json, "priority", task->priority);
    if (track->derived)
        mt_json_bool(json, "derived", true);
    if (track->role == MT_IDLE_THREAD)
        mt_json_bool(json, "idle", true);
}

static void put_names(struct encoder *encoder)
{
    const struct mt_trace *trace = encoder->trace;
    struct mt_json *json = &encoder->json;
    mt_json_open(json, "names", '[');
    for (mt_name_id name = 0; name < mt_intern_limit(&trace->names); name++)
        mt_json_str(json, NULL, mt_trace_name(trace, name));
    mt_json_close(json, ']');
    mt_json_open(json, "tracks", '[');
    for (mt_track_id id = 0; id < MT_MAX(trace->tracks.count, 1); id++) {
        const struct mt_track *track = id ? mt_trace_track(trace, id) : &(struct mt_track){0};
        mt_json_open(json, NULL, '{');
        mt_json_text(json, "kind", mt_track_kind_name(track->kind));
        mt_json_str(json, "name", mt_trace_name(trace, track->name));
        mt_json_str(json, "process", mt_trace_name(trace, track->process_name));
        mt_json_int(json, "id", track->id);
        mt_json_int(json, "pid", track->pid);
        mt_json_int(json, "home", track->home);
        if (id && trace->has_several_machines)
            mt_json_text(json, "machine", mt_trace_machine_name(trace, track));
        if (id && trace->sources.count > 1)
            mt_json_text(json, "input", mt_trace_track_source(trace, id)->name);
        if (track->on_cpu)
            mt_json_int(json, "onCpu", track->on_cpu);
        if (id && mt_trace_track_source(trace, id)->has_waits)
            put_wait_facts(json, track, &encoder->job->report->tracks.items[id].task);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
    mt_json_open(json, "args", '[');
    for (uint32_t number = 0; number < mt_intern_limit(&encoder->data->args); number++) {
        mt_json_open(json, NULL, '[');
        mt_buf_add(json->buf, mt_intern_text(&encoder->data->args, number));
        mt_json_close(json, ']');
    }
    mt_json_close(json, ']');
}

static bool is_summarized(const struct mt_trace *trace)
{
    for (mt_source_id id = 0; id < trace->sources.count; id++)
        if (mt_trace_source(trace, id)->summarized)
            return true;
    return false;
}

static void put_health(struct encoder *encoder)
{
    struct mt_health health = mt_trace_health(encoder->trace);
    struct mt_json *json = &encoder->json;
    mt_json_open(json, "health", '[');
    for (int item = 0; item < MT_HEALTH_ITEMS; item++) {
        if (!health.counts[item])
            continue;
        mt_json_open(json, NULL, '{');
        mt_json_text(json, "label", mt_health_label(&health, item));
        mt_json_int(json, "count", health.counts[item]);
        mt_json_bool(json, "harmless", mt_health_row(item)->severity == MT_HARMLESS);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

static struct mt_error *put_picture(struct encoder *encoder, const struct mt_annotation *picture)
{
    struct mt_buf *bytes = &encoder->sections[PICTURES];
    mt_json_int(&encoder->json, "offset", (int64_t)bytes->size);
    mt_json_int(&encoder->json, "size", (int64_t)picture->attachment.size);
    return mt_file_read_into(picture->attachment.file, picture->attachment.offset,
                             picture->attachment.size, bytes);
}

/* If the pictures do not all fit within PICTURES_LIMIT, an evenly spaced subset is kept. */
static struct mt_error *put_annotations(struct encoder *encoder)
{
    const struct mt_trace *trace = encoder->trace;
    struct mt_json *json = &encoder->json;

    uint64_t pictures = 0;
    int64_t left_out = 0;
    mt_json_open(json, "annotations", '[');
    for (size_t i = 0; i < trace->annotations.count; i++) {
        const struct mt_annotation *annotation = &trace->annotations.items[i];
        if (annotation->kind == MT_PICTURE &&
            (pictures++ % (annotation->attachment.file->size / PICTURES_LIMIT + 1) ||
             encoder->sections[PICTURES].size + annotation->attachment.size > PICTURES_LIMIT)) {
            left_out++;
            continue;
        }
        mt_json_open(json, NULL, '{');
        mt_json_text(json, "kind", mt_annotation_kind_name(annotation->kind));
        mt_json_str(json, "text", mt_trace_name(trace, annotation->text));
        mt_json_int(json, "from",
                    mt_add_clamped(annotation->from.ns, -MT_MAX(trace->begin_ns, -INT64_MAX)));
        mt_json_int(json, "length", mt_annotation_duration_ns(annotation));
        mt_json_int(json, "quality", annotation->quality);
        if (annotation->kind == MT_PICTURE)
            MT_TRY(put_picture(encoder, annotation));
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
    mt_json_int(json, "picturesLeftOut", left_out);
    return NULL;
}

static struct mt_error *put_all(struct encoder *encoder)
{
    const struct mt_trace *trace = encoder->trace;
    struct mt_json *json = &encoder->json;
    mt_json_open(json, NULL, '{');
    mt_json_text(json, "title", encoder->job->title);
    struct mt_label origin = {""};
    origin.text[mt_format_int(origin.text, trace->begin_ns)] = '\0';
    mt_json_text(json, "origin", origin.text);
    mt_json_bool(json, "hasCpu", trace->has_cpu_time);
    mt_json_bool(json, "byCpu", mt_export_by_cpu(encoder->job));
    mt_json_bool(json, "onlySlowest", is_summarized(trace));
    mt_json_int(json, "resolution", encoder->data->lod.resolution_ns);
    mt_json_int(json, "rowLimit", MT_LOD_ROWS);
    mt_json_int(json, "argsLeftOut", encoder->data->args_left_out);
    put_health(encoder);
    put_names(encoder);
    put_name_parts(encoder);
    MT_TRY(put_paths(encoder));
    MT_TRY(put_all_series(encoder));
    MT_TRY(put_annotations(encoder));
    struct mt_output report = {0};
    struct mt_error *error = mt_report_print_json(encoder->job->report, &report);
    encoder->sections[REPORT] = report.buf;
    mt_json_open(json, "sections", '[');
    for (int section = 0; section < SECTIONS; section++)
        mt_json_int(json, NULL, (int64_t)encoder->sections[section].size);
    mt_json_close(json, ']');
    mt_json_close(json, '}');
    return error;
}

static struct mt_error *compress(struct encoder *encoder, struct mt_gzip *gzip,
                                 struct mt_buf *packed)
{
    MT_TRY(mt_buf_error(encoder->json.buf));
    MT_TRY(mt_gzip_add(gzip, mt_buf_str(encoder->json.buf), packed));
    for (int section = 0; section < SECTIONS; section++) {
        struct mt_buf *bytes = &encoder->sections[section];
        MT_TRY(mt_buf_error(bytes));
        MT_TRY(mt_gzip_add(gzip, mt_buf_str(bytes), packed));
        mt_buf_deinit(bytes); /* at once, to lower the peak of memory */
    }
    return mt_gzip_end(gzip, packed);
}

struct mt_error *mt_html_data_pack(struct mt_html_data *data, const struct mt_export_job *job,
                                   struct mt_buf *packed)
{
    MT_TRY(mt_lod_finish(&data->lod, job->trace->end_ns));
    data->scratch.size = 0;
    struct encoder encoder = {
        .data = data, .job = job, .trace = job->trace, .json = {.buf = &data->scratch}};
    struct mt_gzip gzip = {.level = MT_GZIP_SMALL};
    struct mt_error *error = put_all(&encoder);
    if (!error)
        error = compress(&encoder, &gzip, packed);
    for (int section = 0; section < SECTIONS; section++)
        mt_buf_deinit(&encoder.sections[section]);
    mt_gzip_deinit(&gzip);
    MT_VEC_FREE(&encoder.ends_ns);
    return error;
}

void mt_html_data_deinit(struct mt_html_data *data)
{
    mt_lod_deinit(&data->lod);
    mt_intern_deinit(&data->args);
    mt_buf_deinit(&data->scratch);
    MT_VEC_FREE(&data->waits);
}
