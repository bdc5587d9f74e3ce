#include "print/tasks.h"

#include <inttypes.h>

#include "io/csv.h"
#include "io/table.h"
#include "print/records.h"

enum { DEFAULT_TOP = 20 };

struct printer {
    struct mt_ffrt *ffrt;
    struct mt_record_reader *records;
    const struct mt_task_style *style;
    struct mt_output *output;
    struct mt_ffrt_rows rows;
    struct mt_fields fields;
    struct mt_buf scratch;
};

static struct mt_str label_of(const struct printer *printer, const struct mt_ffrt_row *row)
{
    return mt_intern_text(&printer->ffrt->names, row->task->label);
}

static int64_t host_gid(const struct printer *printer, const struct mt_ffrt_row *row)
{
    return printer->ffrt->tasks.items[row->task->host].gid;
}

static struct mt_str reason_name(const struct printer *printer, const struct mt_ffrt_reason *reason)
{
    return reason->name ? mt_intern_text(&printer->ffrt->names, reason->name) : MT_STR("unknown");
}

/* Returns the row's reasons for blocking, such as "mtx,slp", with the longest first. */
static struct mt_str reasons_of(struct printer *printer, const struct mt_ffrt_row *row)
{
    printer->scratch.size = 0;
    for (size_t i = 0; i < row->reason_count; i++) {
        mt_buf_repeat(&printer->scratch, ',', i > 0);
        mt_buf_add(&printer->scratch,
                   reason_name(printer, &printer->rows.reasons.items[row->first_reason + i]));
    }
    return mt_buf_str(&printer->scratch);
}

static struct mt_error *put_stored(struct printer *printer, struct mt_json *json,
                                   mt_record_place place)
{
    struct mt_record record;
    MT_TRY(mt_record_store_get(&printer->ffrt->store, place, &record));
    MT_TRY(mt_record_put_json(json, NULL, printer->records, &record, &printer->fields));
    return mt_output_drain(printer->output);
}

static struct mt_error *put_item(struct printer *printer, struct mt_json *json,
                                 const struct mt_ffrt_item *item)
{
    if (item->kind == MT_FFRT_RECORD)
        return put_stored(printer, json, item->record);
    mt_json_open(json, NULL, '{');
    if (item->kind != MT_FFRT_ANOMALY) {
        mt_json_int(json, "pid", printer->ffrt->threads.items[item->thread].pid);
        mt_json_int(json, "begin_ns", item->begin_ns);
        mt_json_int_if(json, "end_ns", item->end_ns != MT_UNKNOWN_NS, item->end_ns);
    } else {
        mt_json_text(json, "kind", mt_ffrt_anomaly_name(item->anomaly));
        mt_json_int(json, "ts_ns", item->begin_ns);
    }
    mt_json_close(json, '}');
    return NULL;
}

static struct mt_error *put_items(struct printer *printer, struct mt_json *json, const char *key,
                                  const struct mt_ffrt_task *task, enum mt_ffrt_item_kind kind)
{
    const struct mt_ffrt_item *items = printer->ffrt->items.items;
    mt_json_open(json, key, '[');
    for (uint32_t at = task->first_item; at; at = items[at].next)
        if (items[at].kind == kind)
            MT_TRY(put_item(printer, json, &items[at]));
    mt_json_close(json, ']');
    return NULL;
}

static struct mt_error *put_companions(struct printer *printer, struct mt_json *json,
                                       const struct mt_ffrt_task *task)
{
    const struct mt_ffrt_item *items = printer->ffrt->items.items;
    uint32_t thread = 0;
    mt_record_place newest = 0; /* places grow with time, and two slices may share an instant */
    mt_json_open(json, "companions", '[');
    for (uint32_t at = task->first_item; at; at = items[at].next) {
        if (items[at].kind != MT_FFRT_SLICE)
            continue;
        size_t count;
        const struct mt_ffrt_companion *companions = mt_ffrt_companions(
            printer->ffrt, &items[at], items[at].thread == thread ? newest : 0, &count);
        for (size_t i = 0; i < count; i++)
            MT_TRY(put_stored(printer, json, companions[i].record));
        if (count) {
            thread = items[at].thread;
            newest = companions[count - 1].record;
        }
    }
    mt_json_close(json, ']');
    return NULL;
}

static struct mt_error *put_json(struct printer *printer, const struct mt_ffrt_row *row)
{
    struct mt_json json = {.buf = &printer->output->buf};
    bool by_label = printer->style->by_label;
    mt_json_open(&json, NULL, '{');
    if (!by_label) {
        mt_json_int(&json, "tgid", row->task->tgid);
        mt_json_int(&json, "gid", row->task->gid);
    }
    mt_json_text(&json, "label", row->task->label ? label_of(printer, row).data : NULL);
    mt_json_int_if(&json, "wait_ns", row->wait_ns >= 0, row->wait_ns);
    mt_json_int_if(&json, "run_ns", row->run_ns >= 0, row->run_ns);
    mt_json_int(&json, "blocked_ns", MT_MAX(row->blocked_ns, 0));
    mt_json_open(&json, "blocked_by", '[');
    for (size_t i = 0; i < row->reason_count; i++) {
        const struct mt_ffrt_reason *reason = &printer->rows.reasons.items[row->first_reason + i];
        mt_json_open(&json, NULL, '{');
        mt_json_text(&json, "reason", reason->name ? reason_name(printer, reason).data : NULL);
        mt_json_int(&json, "blocked_ns", reason->ns);
        mt_json_close(&json, '}');
    }
    mt_json_close(&json, ']');
    mt_json_int(&json, "slices", row->slices);
    mt_json_int(&json, "workers", row->workers);
    mt_json_text(&json, "quality", mt_quality_name(row->quality));
    if (by_label) {
        mt_json_int(&json, "tasks", row->tasks);
        mt_json_int_if(&json, "longest_wait_ns", row->longest_wait_ns >= 0, row->longest_wait_ns);
        mt_json_int(&json, "anomaly_count", row->anomalies);
    } else {
        mt_json_text(&json, "state", mt_ffrt_state_name(row->task->state));
        MT_TRY(put_items(printer, &json, "lifecycle", row->task, MT_FFRT_RECORD));
        MT_TRY(put_items(printer, &json, "exec_slices", row->task, MT_FFRT_SLICE));
        MT_TRY(put_companions(printer, &json, row->task));
        MT_TRY(put_items(printer, &json, "anomalies", row->task, MT_FFRT_ANOMALY));
        mt_json_int_if(&json, "host_gid", row->task->host, host_gid(printer, row));
        MT_TRY(put_items(printer, &json, "slice_parts", row->task, MT_FFRT_PART));
        mt_json_int_if(&json, "queue_ns", row->task->queue_ns >= 0, row->task->queue_ns);
    }
    mt_json_close(&json, '}');
    return NULL;
}

static void put_csv(struct printer *printer, const struct mt_ffrt_row *row)
{
    struct mt_buf *buf = &printer->output->buf;
    if (printer->style->by_label) {
        mt_csv_int(buf, row->tasks);
    } else {
        mt_csv_int(buf, row->task->tgid);
        mt_csv_int(buf, row->task->gid);
    }
    mt_csv_text(buf, label_of(printer, row));
    mt_csv_int_if(buf, row->wait_ns >= 0, row->wait_ns);
    mt_csv_int_if(buf, row->run_ns >= 0, row->run_ns);
    mt_csv_int(buf, MT_MAX(row->blocked_ns, 0));
    mt_csv_text(buf, reasons_of(printer, row));
    mt_csv_int(buf, row->slices);
    mt_csv_int(buf, row->workers);
    mt_csv_int(buf, row->anomalies);
    mt_csv_text(buf, mt_str_of(mt_quality_name(row->quality)));
    mt_csv_end_row(buf);
}

/* Writes the label, followed by any caveats about the row's values. */
static void put_label_cell(struct printer *printer, struct mt_table *table,
                           const struct mt_ffrt_row *row)
{
    struct mt_buf *cell = &printer->scratch;
    cell->size = 0;
    mt_buf_add(cell,
               row->task->label ? label_of(printer, row) : MT_STR("(no label in the capture)"));
    if (row->quality != MT_VALID)
        mt_buf_printf(cell, "  [%s]", mt_quality_name(row->quality));
    if (!printer->style->by_label && row->task->host)
        mt_buf_printf(cell, "  [run by gid %" PRId64 "]", host_gid(printer, row));
    enum mt_ffrt_state state = row->task->state;
    if (!printer->style->by_label &&
        (state == MT_FFRT_TASK_WAITING || state == MT_FFRT_TASK_BLOCKED))
        mt_buf_printf(cell, "  [still %s]", mt_ffrt_state_name(state));
    const struct mt_ffrt_item *items = printer->ffrt->items.items;
    unsigned shown = 0;
    for (uint32_t at = printer->style->by_label ? 0 : row->task->first_item; at;
         at = items[at].next) {
        if (items[at].kind == MT_FFRT_ANOMALY && !(shown >> items[at].anomaly & 1)) {
            mt_buf_printf(cell, "  [%s]", mt_ffrt_anomaly_name(items[at].anomaly));
            shown |= 1U << items[at].anomaly;
        }
    }
    mt_table_text(table, mt_buf_str(cell));
}

static void put_totals(const struct printer *printer)
{
    const struct mt_ffrt *ffrt = printer->ffrt;
    int64_t begun = 0;
    int64_t ended = 0;
    int64_t anomalies[MT_GID_REUSED + 1] = {0};
    int64_t hosted = 0;
    int64_t queue_ns = 0;
    for (size_t i = 1; i < ffrt->tasks.count; i++) {
        const struct mt_ffrt_task *task = &ffrt->tasks.items[i];
        if (!task->is_selected)
            continue;
        hosted += task->host != 0;
        queue_ns = mt_add_clamped(queue_ns, MT_MAX(task->queue_ns, 0));
        for (uint32_t at = task->first_item; at; at = ffrt->items.items[at].next) {
            const struct mt_ffrt_item *item = &ffrt->items.items[at];
            begun += item->kind == MT_FFRT_SLICE;
            ended += item->kind == MT_FFRT_SLICE && item->end_ns != MT_UNKNOWN_NS;
            if (item->kind == MT_FFRT_ANOMALY)
                anomalies[item->anomaly]++;
        }
    }
    struct mt_buf *buf = &printer->output->buf;
    int64_t tasks = ffrt->selected;
    mt_buf_printf(buf, "%s FFRT task%s; %s run%s began and %s ended\n", mt_label_count(tasks).text,
                  mt_plural(tasks), mt_label_count(begun).text, mt_plural(begun),
                  mt_label_count(ended).text);
    if (hosted)
        mt_buf_printf(buf, "  queue items that ran within another task's slices: %s\n",
                      mt_label_count(hosted).text);
    if (queue_ns)
        mt_buf_printf(buf, "  time of queues between and after their items, in no row: %s\n",
                      mt_label_duration(queue_ns).text);
    for (size_t i = 0; i < MT_COUNT(anomalies); i++)
        if (anomalies[i])
            mt_buf_printf(buf, "  anomaly %s: %s\n", mt_ffrt_anomaly_name((enum mt_ffrt_anomaly)i),
                          mt_label_count(anomalies[i]).text);
}

static void put_table(struct printer *printer, size_t count)
{
    put_totals(printer);
    if (!count)
        return;
    bool by_label = printer->style->by_label;
    mt_buf_printf(&printer->output->buf, "\n%s", by_label ? "Labels" : "Tasks");
    if (count < printer->rows.rows.count)
        mt_buf_printf(&printer->output->buf, " (top %zu of %zu)", count, printer->rows.rows.count);
    mt_buf_char(&printer->output->buf, '\n');
    struct mt_table table;
    mt_table_init(
        &table, by_label
                    ? "queue wait|run|blocked|<blocked on|slices|workers|tasks|longest wait|<label"
                    : "queue wait|run|blocked|<blocked on|slices|workers|tgid|gid|<label");
    for (size_t i = 0; i < count; i++) {
        const struct mt_ffrt_row *row = &printer->rows.rows.items[i];
        mt_table_duration(&table, row->wait_ns);
        mt_table_duration(&table, row->run_ns);
        mt_table_duration(&table, row->blocked_ns);
        mt_table_text(&table, reasons_of(printer, row));
        mt_table_count(&table, row->slices);
        mt_table_count(&table, row->workers);
        mt_table_printf(&table, "%" PRId64, by_label ? row->tasks : row->task->tgid);
        if (by_label)
            mt_table_duration(&table, row->longest_wait_ns);
        else
            mt_table_printf(&table, "%" PRId64, row->task->gid);
        put_label_cell(printer, &table, row);
    }
    mt_table_finish(&table, &printer->output->buf);
}

static struct mt_error *print_rows(struct printer *printer)
{
    const struct mt_task_style *style = printer->style;
    bool ranked = style->format == MT_AS_TEXT || style->top;
    MT_TRY(mt_ffrt_rows_make(&printer->rows, printer->ffrt, style->by_label,
                             ranked && !style->order ? MT_BY_WAIT : style->order));
    size_t top = style->top ? style->top : ranked ? DEFAULT_TOP : SIZE_MAX;
    size_t count = MT_MIN(printer->rows.rows.count, top);
    if (style->format == MT_AS_TEXT) {
        put_table(printer, count);
        return NULL;
    }
    if (style->format == MT_AS_CSV)
        mt_buf_printf(
            &printer->output->buf,
            "%s,label,wait_ns,run_ns,blocked_ns,blocked_on,slices,workers,anomalies,quality\n",
            style->by_label ? "tasks" : "tgid,gid");
    for (size_t i = 0; i < count; i++) {
        if (style->format == MT_AS_JSON)
            MT_TRY(put_json(printer, &printer->rows.rows.items[i]));
        else
            put_csv(printer, &printer->rows.rows.items[i]);
        MT_TRY(mt_output_drain(printer->output));
    }
    return NULL;
}

struct mt_error *mt_tasks_print(struct mt_ffrt *ffrt, struct mt_record_reader *records,
                                const struct mt_task_style *style, struct mt_output *output)
{
    struct printer printer = {.ffrt = ffrt, .records = records, .style = style, .output = output};
    struct mt_error *error = print_rows(&printer);
    error = mt_error_first(error, mt_buf_error(&printer.scratch));
    mt_ffrt_rows_deinit(&printer.rows);
    mt_fields_deinit(&printer.fields);
    mt_buf_deinit(&printer.scratch);
    return error;
}
