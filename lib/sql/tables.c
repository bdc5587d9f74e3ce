/* Fills the tables that schema.c defines from the collected rows. */
#include "sql/tables.h"

#ifdef MT_HAVE_SQLITE
#include "analysis/report.h"
#include "base/utf8.h"
#include "sql/kernel_rows.h"
#include "sql/schema.h"

/* Each put function binds the next column of the current row. The first failure is remembered, and
 * end_row() returns it. */
struct filler {
    const struct mt_sql *sql;
    const struct mt_sql_rows *rows;
    const struct mt_trace *trace;
    sqlite3_stmt *insert;
    int column;
    int status;
    struct mt_buf repaired;
    struct mt_buf key;
    struct mt_map upid_of; /* by pid */
    /* for each upid - 1, a track of that process, preferably one that has its name */
    MT_VEC(const struct mt_track *) processes;
};

static void check(struct filler *self, int status)
{
    self->status = self->status ? self->status : status;
}

static void put_null(struct filler *self)
{
    check(self, sqlite3_bind_null(self->insert, ++self->column));
}

static void put_int(struct filler *self, int64_t value)
{
    check(self, sqlite3_bind_int64(self->insert, ++self->column, value));
}

static void put_real(struct filler *self, double value)
{
    check(self, sqlite3_bind_double(self->insert, ++self->column, value));
}

static void put_int_if(struct filler *self, bool known, int64_t value)
{
    if (known)
        put_int(self, value);
    else
        put_null(self);
}

static void put_id(struct filler *self, uint32_t id)
{
    put_int_if(self, id, id);
}

static void put_time(struct filler *self, int64_t ns)
{
    put_int_if(self, ns != MT_UNKNOWN_NS, ns);
}

/* Binds a string constant, or SQL's NULL for a null pointer. */
static void put_word(struct filler *self, const char *word)
{
    check(self, sqlite3_bind_text(self->insert, ++self->column, word, -1, SQLITE_STATIC));
}

static bool is_ascii(char c)
{
    return !(c & 0x80);
}

/* The text must stay valid until the end of the row. Invalid UTF-8 is repaired, because other
 * programs refuse to read it as TEXT. */
static void put_text(struct filler *self, struct mt_str text)
{
    struct mt_str rest = text;
    bool plain = mt_str_take(&rest, is_ascii).size == text.size;
    if (!plain) {
        self->repaired.size = 0;
        while (text.size)
            mt_utf8_add(&self->repaired, mt_utf8_take(&text));
        text = mt_buf_str(&self->repaired);
    }
    check(self, sqlite3_bind_text64(self->insert, ++self->column, text.data, text.size,
                                    plain ? SQLITE_STATIC : SQLITE_TRANSIENT, SQLITE_UTF8));
}

static void put_name(struct filler *self, mt_name_id name)
{
    if (name)
        put_text(self, mt_trace_name(self->trace, name));
    else
        put_null(self);
}

static struct mt_error *end_row(struct filler *self)
{
    self->column = 0;
    MT_TRY(mt_buf_error(&self->repaired));
    if (self->status == SQLITE_NOMEM) /* a later bind has cleared the connection's error */
        return mt_error_no_memory();
    if (self->status || sqlite3_step(self->insert) != SQLITE_DONE)
        return mt_sql_failure(self->sql);
    sqlite3_reset(self->insert);
    return mt_context_check(self->sql->context);
}

static void put_slice(struct filler *self, uint32_t arrival)
{
    put_int_if(self, arrival, self->rows->slice_ids.items[arrival]);
}

static struct mt_error *fill_flows(struct filler *self)
{
    for (uint32_t id = 0; id < self->rows->flows.count; id++) {
        const struct mt_flow_row *row = &self->rows->flows.items[id];
        put_int(self, id);
        put_slice(self, row->from_slice);
        put_slice(self, row->to_slice);
        put_id(self, row->arg_set);
        put_int(self, row->from_ns);
        put_int(self, row->to_ns);
        put_id(self, row->from_track);
        put_id(self, row->to_track);
        MT_TRY(end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_kernel_events(struct filler *self)
{
    for (size_t id = 0; id < self->rows->kernel_events.count; id++) {
        const struct mt_kernel_row *row = &self->rows->kernel_events.items[id];
        put_int(self, (int64_t)id);
        put_int(self, row->ts_ns);
        put_text(self, mt_intern_text(&self->rows->args.texts, row->name));
        put_int_if(self, row->cpu >= 0, row->cpu);
        put_int(self, row->thread);
        put_id(self, row->arg_set);
        put_int_if(self, row->flags >= 0, row->flags);
        MT_TRY(end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_slices(struct filler *self)
{
    for (uint32_t id = 0; id < self->rows->slices.count; id++) {
        const struct mt_slice_row *row = &self->rows->slices.items[id];
        put_int(self, id);
        put_int(self, row->ts_ns);
        put_int(self, row->dur_ns);
        put_id(self, row->track);
        put_name(self, row->category);
        put_name(self, row->name);
        put_int(self, row->depth);
        put_int(self, row->stack);
        put_int(self, row->parent_stack);
        put_slice(self, row->parent);
        put_id(self, row->arg_set);
        put_time(self, row->cpu_clock_ns);
        put_time(self, row->dur_ns == MT_UNKNOWN_NS ? MT_UNKNOWN_NS : row->cpu_ns);
        put_name(self, row->subname);
        put_word(self, mt_quality_name(row->quality));
        put_int(self, row->nested);
        put_int(self, row->total_ns);
        put_int(self, row->self_ns);
        put_time(self, row->cpu_ns);
        put_time(self, row->self_cpu_ns);
        put_int(self, row->instant);
        put_int(self, row->whole);
        MT_TRY(end_row(self));
    }
    return NULL;
}

/* Binds the columns flat_key and key. The flat key is the key without its array indexes. */
static struct mt_error *put_keys(struct filler *self, const char *prefix, struct mt_str name)
{
    self->key.size = 0;
    mt_buf_puts(&self->key, prefix);
    for (struct mt_str rest = name; rest.size;) {
        struct mt_str after = rest;
        if (mt_str_eat(&after, "[") && mt_str_take(&after, mt_is_digit).size &&
            mt_str_eat(&after, "]")) {
            rest = after;
        } else {
            mt_buf_char(&self->key, rest.data[0]);
            rest = mt_str_tail(rest, 1);
        }
    }
    size_t flat_size = self->key.size;
    mt_buf_puts(&self->key, prefix);
    mt_buf_add(&self->key, name);
    put_text(self, mt_str_head(mt_buf_str(&self->key), flat_size));
    put_text(self, mt_str_tail(mt_buf_str(&self->key), flat_size));
    return mt_buf_error(&self->key);
}

static struct mt_error *put_arg(struct filler *self, struct mt_arg_row arg)
{
    static const char *const types[] = {[MT_ARG_TEXT] = "string",
                                        [MT_ARG_INT] = "int",
                                        [MT_ARG_REAL] = "real",
                                        [MT_ARG_BOOL] = "bool"};
    MT_TRY(arg.is_bare ? put_keys(self, "", mt_intern_text(&self->rows->args.texts, arg.key))
                       : put_keys(self, "args.", mt_trace_name(self->trace, arg.key)));
    put_int_if(self, arg.type == MT_ARG_INT || arg.type == MT_ARG_BOOL, arg.integer);
    if (arg.type == MT_ARG_TEXT)
        put_text(self, mt_intern_text(&self->rows->args.texts, (uint32_t)arg.integer));
    else
        put_null(self);
    if (arg.type == MT_ARG_REAL)
        put_real(self, arg.real);
    else
        put_null(self);
    put_word(self, types[arg.type]);
    return end_row(self);
}

/* When an end event adds arguments, its slice gets a new set. The set of the begin event may then
 * belong to no slice, and is left out. */
static struct mt_error *fill_args(struct filler *self)
{
    const struct mt_sql_rows *rows = self->rows;
    bool *used = calloc(mt_intern_limit(&rows->args.sets), sizeof *used);
    if (!used)
        return mt_error_no_memory();
    for (size_t i = 0; i < rows->slices.count; i++)
        used[rows->slices.items[i].arg_set] = true;
    for (size_t i = 0; i < rows->flows.count; i++)
        used[rows->flows.items[i].arg_set] = true;
    for (size_t i = 0; i < rows->kernel_events.count; i++)
        used[rows->kernel_events.items[i].arg_set] = true;

    struct mt_error *error = NULL;
    int64_t id = 0;
    for (uint32_t set = 1; !error && set < mt_intern_limit(&rows->args.sets); set++) {
        struct mt_str bytes = mt_intern_text(&rows->args.sets, set);
        struct mt_arg_row arg;
        for (size_t at = 0; !error && used[set] && at < bytes.size; at += sizeof arg) {
            memcpy(&arg, bytes.data + at, sizeof arg);
            put_int(self, id++);
            put_int(self, set);
            error = put_arg(self, arg);
        }
    }
    free(used);
    return error;
}

static struct mt_error *fill_processes(struct filler *self)
{
    for (mt_track_id id = 1; id < self->trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(self->trace, id);
        if (track->kind == MT_TRACK_CPU || (!track->pid && !track->process_name))
            continue;
        uint32_t upid = mt_map_get(&self->upid_of, (uint64_t)track->pid);
        if (!upid) {
            MT_TRY(MT_VEC_PUSH(&self->processes, track));
            MT_TRY(
                mt_map_put(&self->upid_of, (uint64_t)track->pid, (uint32_t)self->processes.count));
        } else if (!self->processes.items[upid - 1]->process_name) {
            self->processes.items[upid - 1] = track;
        }
    }
    for (uint32_t i = 0; i < self->processes.count; i++) {
        put_int(self, i + 1);
        put_int(self, self->processes.items[i]->pid);
        put_name(self, self->processes.items[i]->process_name);
        MT_TRY(end_row(self));
    }
    return NULL;
}

static uint32_t upid_of(const struct filler *self, const struct mt_track *track)
{
    return track->kind == MT_TRACK_CPU ? 0 : mt_map_get(&self->upid_of, (uint64_t)track->pid);
}

static struct mt_error *fill_tracks(struct filler *self)
{
    static const char *const types[] = {
        [MT_TRACK_THREAD] = "thread_track", [MT_TRACK_INTERRUPT] = "thread_track",
        [MT_TRACK_ASYNC] = "process_track", [MT_TRACK_COUNTER] = "counter_track",
        [MT_TRACK_CPU] = "cpu_track",       [MT_TRACK_OBJECT] = "object_track"};
    for (mt_track_id id = 1; id < self->trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(self->trace, id);
        put_int(self, id);
        put_name(self, track->name);
        put_word(self, types[track->kind]);
        put_id(self, track->home);
        put_word(self, mt_track_kind_name(track->kind));
        put_id(self, upid_of(self, track));
        MT_TRY(end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_threads(struct filler *self)
{
    for (mt_track_id id = 1; id < self->trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(self->trace, id);
        if (!mt_track_runs(track))
            continue;
        put_int(self, id);
        put_int(self, track->id);
        put_name(self, track->name);
        put_id(self, upid_of(self, track));
        put_int_if(self, track->pid, track->kind == MT_TRACK_THREAD && track->id == track->pid);
        MT_TRY(end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_tasks(struct filler *self)
{
    for (mt_track_id id = 1; id < self->trace->tracks.count; id++) {
        const struct mt_task_figures *task = &self->rows->report->tracks.items[id].task;
        if (!task->has_priority && !task->stack_size && !task->stack_used)
            continue;
        put_int(self, id);
        put_int_if(self, task->has_priority, task->priority);
        put_int_if(self, task->has_priority, task->max_priority);
        put_int_if(self, task->stack_size, task->stack_size);
        put_int_if(self, task->stack_used, task->stack_used);
        MT_TRY(end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_timings(struct filler *self)
{
    for (mt_track_id id = 1; id < self->trace->tracks.count; id++) {
        for (int kind = 0; kind < MT_DELAY_KINDS; kind++) {
            const struct mt_stats *stats =
                &self->rows->report->tracks.items[id].task.delays[kind].stats;
            if (!stats->count)
                continue;
            put_int(self, id);
            put_word(self, mt_delay_key(kind));
            put_int(self, stats->count);
            put_int(self, mt_stats_min(stats));
            put_int(self, mt_stats_mean(stats));
            put_int(self, mt_stats_percentile(stats, 99));
            put_int(self, mt_stats_max(stats));
            MT_TRY(end_row(self));
        }
    }
    return NULL;
}

static struct mt_error *fill_findings(struct filler *self)
{
    const struct mt_findings *findings = &self->rows->report->findings;
    for (size_t id = 0; id < findings->rows.count; id++) {
        const struct mt_finding *finding = &findings->rows.items[id];
        put_int(self, (int64_t)id);
        put_int(self, finding->ts_ns);
        put_int(self, finding->dur_ns);
        put_word(self, mt_finding_kind_key(finding->kind));
        put_text(self, mt_buf_str(&finding->text));
        put_name(self, finding->thread);
        put_name(self, finding->kind == MT_HEAP_GROWTH ? 0 : finding->subject);
        put_name(self, finding->kind == MT_HEAP_GROWTH ? finding->subject : 0);
        put_int(self, finding->count);
        put_word(self, mt_quality_name(finding->quality));
        MT_TRY(end_row(self));
    }
    return NULL;
}

static void put_function(struct filler *self, mt_path_id path)
{
    put_name(self, mt_trace_path_name(self->trace, path));
}

static void put_answer(struct filler *self, enum mt_answer answer)
{
    put_int_if(self, answer != MT_NOT_KNOWN, answer == MT_YES);
}

static void put_state(struct filler *self, const struct mt_timed_row *row)
{
    static const char *const states[MT_THREAD_STATES] = {
        [MT_RUNNING] = "Running", [MT_RUNNABLE] = "R", [MT_SLEEPING] = "S", [MT_BLOCKED] = "D"};
    bool ready = row->kind == MT_RUNNABLE;
    bool waits = !ready && row->kind != MT_RUNNING;
    mt_track_id cpu = row->kind == MT_RUNNING ? row->running_on : 0;
    put_int(self, row->dur_ns);
    put_id(self, row->track);
    put_word(self, states[row->kind]);
    put_word(self, mt_quality_name(row->quality));
    put_id(self, ready ? row->waker : 0);
    put_id(self, waits ? row->object : 0);
    put_function(self, row->path);
    put_int_if(self, cpu, mt_trace_track(self->trace, cpu)->id);
    put_answer(self, waits ? row->answer : MT_NOT_KNOWN);
    put_name(self, waits ? row->wait_function : 0);
    put_int_if(self, ready && row->waker_row, (int64_t)row->waker_row - 1);
    put_answer(self, ready ? row->answer : MT_NOT_KNOWN);
}

static void put_timed(struct filler *self, enum mt_timed_table table,
                      const struct mt_timed_row *row)
{
    switch (table) {
    case MT_COUNTER_ROWS:
        put_id(self, row->track);
        put_real(self, row->value);
        break;
    case MT_SCHED_ROWS:
        put_int(self, row->dur_ns);
        put_int(self, mt_trace_track(self->trace, row->cpu)->id);
        put_id(self, row->track);
        put_name(self, row->end_state);
        put_int_if(self, row->priority != MT_NO_PRIORITY, row->priority);
        break;
    case MT_STATE_ROWS:
        put_state(self, row);
        return;
    case MT_HOLD_ROWS:
        put_int(self, row->dur_ns);
        put_id(self, row->object);
        put_id(self, row->track);
        put_function(self, row->path);
        put_int(self, !row->is_cut);
        break;
    case MT_USE_ROWS:
        put_id(self, row->object);
        put_id(self, row->track);
        put_word(self, mt_event_kind_name(row->kind));
        put_int_if(self, row->level >= 0, row->level);
        break;
    case MT_ALLOCATION_ROWS:
        put_int(self, row->dur_ns);
        put_int_if(self, row->address && !row->is_cut, row->ts_ns + row->dur_ns);
        put_id(self, row->track);
        put_id(self, row->address);
        put_int(self, row->size);
        put_name(self, row->function);
        break;
    case MT_SAMPLE_ROWS:
        put_id(self, row->track);
        put_int(self, row->weight);
        put_function(self, row->path);
        put_id(self, row->path);
        break;
    default:
        put_int(self, row->dur_ns);
        put_id(self, row->track);
        return;
    }
    put_word(self, mt_quality_name(row->quality));
}

static struct mt_error *fill_timed(struct filler *self, enum mt_timed_table table)
{
    for (uint32_t id = 0; id < self->rows->timed[table].count; id++) {
        const struct mt_timed_row *row = &self->rows->timed[table].items[id];
        put_int(self, id);
        put_int(self, row->ts_ns);
        put_timed(self, table, row);
        MT_TRY(end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_callsites(struct filler *self)
{
    const struct mt_path *paths = self->trace->paths.items;
    bool *used = calloc(self->trace->paths.count + 1, sizeof *used);
    if (!used)
        return mt_error_no_memory();
    for (size_t i = 0; i < self->rows->timed[MT_SAMPLE_ROWS].count; i++)
        for (mt_path_id path = self->rows->timed[MT_SAMPLE_ROWS].items[i].path;
             path && !used[path] && paths[path].parent; path = paths[path].parent)
            used[path] = true;

    struct mt_error *error = NULL;
    for (mt_path_id path = 1; !error && path < self->trace->paths.count; path++) {
        if (!used[path])
            continue;
        put_int(self, path);
        put_int_if(self, used[paths[path].parent], paths[path].parent);
        put_name(self, paths[path].name);
        error = end_row(self);
    }
    free(used);
    return error;
}

static struct mt_error *fill_annotations(struct filler *self)
{
    for (size_t id = 0; id < self->trace->annotations.count; id++) {
        const struct mt_annotation *annotation = &self->trace->annotations.items[id];
        put_int(self, (int64_t)id);
        put_int(self, annotation->from.ns);
        put_int(self, mt_annotation_duration_ns(annotation));
        put_word(self, mt_annotation_kind_name(annotation->kind));
        put_name(self, annotation->text);
        put_word(self, mt_quality_name(annotation->quality));
        MT_TRY(end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_objects(struct filler *self)
{
    for (mt_track_id id = 1; id < self->trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(self->trace, id);
        if (track->kind != MT_TRACK_OBJECT)
            continue;
        put_int(self, id);
        put_name(self, track->name);
        put_word(self, mt_object_kind_name(track->object_kind));
        put_int(self, track->id);
        put_int_if(self, track->capacity, track->capacity);
        MT_TRY(end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_bounds(struct filler *self)
{
    put_int_if(self, self->trace->has_time, self->trace->begin_ns);
    put_int_if(self, self->trace->has_time, self->trace->end_ns);
    return end_row(self);
}

/* Inserts a row of metadata. Its value is `word`, or `count` if `word` is NULL. */
static struct mt_error *put_metadata(struct filler *self, const char *name, const char *word,
                                     int64_t count)
{
    put_word(self, name);
    put_int_if(self, !word, count);
    put_word(self, word);
    return end_row(self);
}

static struct mt_error *fill_metadata(struct filler *self)
{
    const struct mt_trace *trace = self->trace;
    MT_TRY(put_metadata(self, "input", mt_trace_format(trace), 0));
    MT_TRY(put_metadata(self, "quality", mt_quality_name(mt_trace_quality(trace)), 0));
    MT_TRY(put_metadata(self, "events", NULL, trace->events));
    MT_TRY(put_metadata(self, "elf", mt_elf_check_name(mt_trace_health(trace).elf), 0));
    for (int item = 0; item < MT_HEALTH_ITEMS; item++)
        MT_TRY(put_metadata(self, mt_health_row(item)->key, NULL,
                            mt_trace_health(trace).counts[item]));
    return NULL;
}

static const struct table {
    const char *name;
    struct mt_error *(*fill)(struct filler *self); /* NULL for one of the timed tables */
    int stored_columns;
    enum mt_timed_table timed;
} tables[] = {
    {"process", fill_processes, 3, 0}, /* first, since it numbers the processes */
    {"thread", fill_threads, 5, 0},
    {"track", fill_tracks, 6, 0},
    {"slice", fill_slices, 22, 0},
    {"args", fill_args, 8, 0},
    {"callsite", fill_callsites, 3, 0},
    {"trace_bounds", fill_bounds, 2, 0},
    {"metadata", fill_metadata, 3, 0},
    {"counter", NULL, 5, MT_COUNTER_ROWS},
    {"sched", NULL, 8, MT_SCHED_ROWS},
    {"thread_state", NULL, 14, MT_STATE_ROWS},
    {"sample", NULL, 7, MT_SAMPLE_ROWS},
    {"missing", NULL, 4, MT_MISSING_ROWS},
    {"annotation", fill_annotations, 6, 0},
    {"task", fill_tasks, 5, 0},
    {"thread_timing", fill_timings, 7, 0},
    {"finding", fill_findings, 10, 0},
    {"object", fill_objects, 5, 0},
    {"object_use", NULL, 7, MT_USE_ROWS},
    {"hold", NULL, 8, MT_HOLD_ROWS},
    {"allocation", NULL, 9, MT_ALLOCATION_ROWS},
    {"flow", fill_flows, 8, 0},
    {"ftrace_event", fill_kernel_events, 7, 0},
};

static struct mt_error *fill_table(struct filler *self, const struct table *table)
{
    struct mt_buf text = {0};
    mt_buf_printf(&text, "INSERT INTO %s VALUES (?", table->name);
    for (int i = 1; i < table->stored_columns; i++)
        mt_buf_puts(&text, ",?");
    mt_buf_char(&text, ')');
    struct mt_error *error = mt_buf_error(&text);
    if (!error && sqlite3_prepare_v2(self->sql->db, mt_buf_c_str(&text), -1, &self->insert, NULL))
        error = mt_sql_failure(self->sql);
    if (!error)
        error = table->fill ? table->fill(self) : fill_timed(self, table->timed);
    sqlite3_finalize(self->insert);
    self->insert = NULL;
    mt_buf_deinit(&text);
    return error;
}

struct mt_error *mt_sql_fill(const struct mt_sql *sql, struct mt_sql_rows *rows)
{
    MT_TRY(mt_sql_rows_sort(rows));
    MT_TRY(mt_sql_select_records(rows));
    struct mt_buf schema = {0};
    mt_buf_puts(&schema, "BEGIN;");
    mt_sql_add_schema(&schema);
    struct mt_error *error =
        schema.failed ? mt_error_no_memory() : mt_sql_exec(sql, mt_buf_c_str(&schema));
    mt_buf_deinit(&schema);

    struct filler self = {.sql = sql, .rows = rows, .trace = rows->trace};
    for (size_t i = 0; !error && i < MT_COUNT(tables); i++)
        error = fill_table(&self, &tables[i]);
    mt_buf_deinit(&self.repaired);
    mt_buf_deinit(&self.key);
    mt_map_deinit(&self.upid_of);
    MT_VEC_FREE(&self.processes);
    MT_TRY(error);
    /* If the index included NULL parents, or without ANALYZE, SQLite would assume that the top
     * level, or the calls of one name, are only a few rows. It would then take quadratic time to
     * join them to themselves. */
    return mt_sql_exec(sql, "CREATE INDEX slice_by_name ON slice (name);"
                            "CREATE INDEX slice_by_parent ON slice (parent_id)"
                            "  WHERE parent_id IS NOT NULL;"
                            "CREATE INDEX args_by_set ON args (arg_set_id, key);"
                            "CREATE INDEX counter_by_track ON counter (track_id, ts);"
                            "CREATE INDEX sched_by_thread ON sched (utid, ts);"
                            "ANALYZE; COMMIT");
}

#endif
