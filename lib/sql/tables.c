/* Fills the tables that schema.c defines from the collected rows. */
#include "sql/tables.h"

#ifdef MT_HAVE_SQLITE
#include "sql/kernel_rows.h"
#include "sql/report_tables.h"
#include "sql/schema.h"
#include "sql/source_tables.h"

static void put_slice(struct mt_sql_filler *self, uint32_t arrival)
{
    mt_put_int_if(self, arrival, self->rows->slice_ids.items[arrival]);
}

static struct mt_error *fill_flows(struct mt_sql_filler *self)
{
    for (uint32_t id = 0; id < self->rows->flows.count; id++) {
        const struct mt_flow_row *row = &self->rows->flows.items[id];
        mt_put_int(self, id);
        put_slice(self, row->from_slice);
        put_slice(self, row->to_slice);
        mt_put_id(self, row->arg_set);
        mt_put_int(self, row->from_ns);
        mt_put_int(self, row->to_ns);
        mt_put_id(self, row->from_track);
        mt_put_id(self, row->to_track);
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_kernel_events(struct mt_sql_filler *self)
{
    for (size_t id = 0; id < self->rows->kernel_events.count; id++) {
        const struct mt_kernel_row *row = &self->rows->kernel_events.items[id];
        mt_put_int(self, (int64_t)id);
        mt_put_int(self, row->ts_ns);
        mt_put_text(self, mt_intern_text(&self->rows->args.texts, row->name));
        mt_put_int_if(self, row->cpu >= 0, row->cpu);
        mt_put_int(self, row->thread);
        mt_put_id(self, row->arg_set);
        mt_put_int_if(self, row->flags >= 0, row->flags);
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_frames(struct mt_sql_filler *self)
{
    for (size_t id = 0; id < self->rows->frames.count; id++) {
        const struct mt_ui_frame *frame = &self->rows->frames.items[id];
        mt_put_int(self, (int64_t)id);
        mt_put_int(self, frame->ts_ns);
        mt_put_int(self, frame->dur_ns);
        mt_put_id(self, frame->track);
        put_slice(self,
                  mt_sql_rows_find_call(self->rows, frame->track, frame->name, frame->span_ts_ns));
        mt_put_word(self, mt_ui_frame_kind_name(frame->kind));
        mt_put_int_if(self, frame->vsync_id >= 0, frame->vsync_id);
        mt_put_int(self, frame->deadline_ns);
        mt_put_word(self, mt_deadline_source_name(frame->deadline_source));
        mt_put_int(self, frame->late);
        mt_put_int(self, frame->whole);
        mt_put_word(self, mt_quality_name(frame->quality));
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_slices(struct mt_sql_filler *self)
{
    for (uint32_t id = 0; id < self->rows->slices.count; id++) {
        const struct mt_slice_row *row = &self->rows->slices.items[id];
        mt_put_int(self, id);
        mt_put_int(self, row->ts_ns);
        mt_put_int(self, row->dur_ns);
        mt_put_int(self, row->track);
        mt_put_name(self, row->category);
        mt_put_name(self, row->name);
        mt_put_int(self, row->depth);
        mt_put_int(self, row->stack);
        mt_put_int(self, row->parent_stack);
        put_slice(self, row->parent);
        mt_put_id(self, row->arg_set);
        mt_put_time(self, row->cpu_clock_ns);
        mt_put_time(self, row->dur_ns == MT_UNKNOWN_NS ? MT_UNKNOWN_NS : row->cpu_ns);
        mt_put_name(self, row->subname);
        mt_put_word(self, mt_quality_name(row->quality));
        mt_put_int(self, row->nested);
        mt_put_int(self, row->total_ns);
        mt_put_int(self, row->self_ns);
        mt_put_time(self, row->cpu_ns);
        mt_put_time(self, row->self_cpu_ns);
        mt_put_int(self, row->instant);
        mt_put_int(self, row->whole);
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

/* Binds the columns flat_key and key. The flat key is the key without its array indexes. */
static struct mt_error *put_keys(struct mt_sql_filler *self, const char *prefix, struct mt_str name)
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
    mt_put_text(self, mt_str_head(mt_buf_str(&self->key), flat_size));
    mt_put_text(self, mt_str_tail(mt_buf_str(&self->key), flat_size));
    return mt_buf_error(&self->key);
}

static struct mt_error *put_arg(struct mt_sql_filler *self, struct mt_arg_row arg)
{
    static const char *const types[] = {[MT_ARG_TEXT] = "string",
                                        [MT_ARG_INT] = "int",
                                        [MT_ARG_REAL] = "real",
                                        [MT_ARG_BOOL] = "bool"};
    MT_TRY(arg.is_bare ? put_keys(self, "", mt_intern_text(&self->rows->args.texts, arg.key))
                       : put_keys(self, "args.", mt_trace_name(self->trace, arg.key)));
    mt_put_int_if(self, arg.type == MT_ARG_INT || arg.type == MT_ARG_BOOL, arg.integer);
    if (arg.type == MT_ARG_TEXT)
        mt_put_text(self, mt_intern_text(&self->rows->args.texts, (uint32_t)arg.integer));
    else
        mt_put_null(self);
    if (arg.type == MT_ARG_REAL)
        mt_put_real(self, arg.real);
    else
        mt_put_null(self);
    mt_put_word(self, types[arg.type]);
    return mt_end_row(self);
}

/* When an end event adds arguments, its slice gets a new set. The set of the begin event may then
 * belong to no slice, and is left out. */
static struct mt_error *fill_args(struct mt_sql_filler *self)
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
            mt_put_int(self, id++);
            mt_put_int(self, set);
            error = put_arg(self, arg);
        }
    }
    free(used);
    return error;
}

static struct mt_error *fill_processes(struct mt_sql_filler *self)
{
    for (mt_track_id id = 1; id < self->trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(self->trace, id);
        if (track->kind == MT_TRACK_CPU || (!track->pid && !track->process_name))
            continue;
        uint64_t key = mt_trace_process_key(self->trace, track, track->pid);
        uint32_t upid = mt_map_get(&self->upid_of, key);
        if (!upid) {
            MT_TRY(MT_VEC_PUSH(&self->processes, track));
            MT_TRY(mt_map_put(&self->upid_of, key, (uint32_t)self->processes.count));
        } else if (!self->processes.items[upid - 1]->process_name) {
            self->processes.items[upid - 1] = track;
        }
    }
    for (uint32_t i = 0; i < self->processes.count; i++) {
        mt_put_int(self, i + 1);
        mt_put_int(self, self->processes.items[i]->pid);
        mt_put_name(self, self->processes.items[i]->process_name);
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static uint32_t upid_of(const struct mt_sql_filler *self, const struct mt_track *track)
{
    return track->kind == MT_TRACK_CPU
               ? 0
               : mt_map_get(&self->upid_of, mt_trace_process_key(self->trace, track, track->pid));
}

/* Instants that belong to no thread or process need a row too, or a join would lose them. */
static struct mt_error *fill_global_track(struct mt_sql_filler *self)
{
    if (!self->rows->tracks.count || !self->rows->tracks.items[0].latest)
        return NULL;
    mt_put_int(self, 0);
    mt_put_word(self, "Global");
    mt_put_word(self, "track");
    mt_put_null(self);
    mt_put_word(self, "global");
    for (int i = 0; i < 3; i++) /* the process, the CPU and the source */
        mt_put_null(self);
    return mt_end_row(self);
}

static struct mt_error *fill_tracks(struct mt_sql_filler *self)
{
    static const char *const types[] = {
        [MT_TRACK_THREAD] = "thread_track", [MT_TRACK_INTERRUPT] = "thread_track",
        [MT_TRACK_ASYNC] = "process_track", [MT_TRACK_COUNTER] = "counter_track",
        [MT_TRACK_CPU] = "cpu_track",       [MT_TRACK_OBJECT] = "object_track"};
    MT_TRY(fill_global_track(self));
    for (mt_track_id id = 1; id < self->trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(self->trace, id);
        mt_put_int(self, id);
        mt_put_name(self, track->name);
        mt_put_word(self, types[track->on_cpu ? MT_TRACK_CPU : track->kind]);
        mt_put_id(self, track->home);
        mt_put_word(self, mt_track_kind_name(track->kind));
        mt_put_id(self, upid_of(self, track));
        mt_track_id cpu = track->kind == MT_TRACK_CPU ? id : track->on_cpu;
        mt_put_int_if(self, cpu, mt_trace_track(self->trace, cpu)->id);
        mt_put_int(self, track->source);
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_threads(struct mt_sql_filler *self)
{
    for (mt_track_id id = 1; id < self->trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(self->trace, id);
        if (!mt_track_runs(track) && !track->on_cpu) /* an interrupt can be a waker */
            continue;
        mt_put_int(self, id);
        mt_put_int_if(self, !track->on_cpu, track->id);
        mt_put_name(self, track->name);
        mt_put_id(self, upid_of(self, track));
        mt_put_int_if(self, track->pid, track->kind == MT_TRACK_THREAD && track->id == track->pid);
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static void put_function(struct mt_sql_filler *self, mt_path_id path)
{
    mt_put_name(self, mt_trace_path_name(self->trace, path));
}

static void put_answer(struct mt_sql_filler *self, enum mt_answer answer)
{
    mt_put_int_if(self, answer != MT_NOT_KNOWN, answer == MT_YES);
}

static void put_state(struct mt_sql_filler *self, const struct mt_timed_row *row)
{
    static const char *const states[MT_THREAD_STATES] = {
        [MT_RUNNING] = "Running", [MT_RUNNABLE] = "R", [MT_SLEEPING] = "S", [MT_BLOCKED] = "D"};
    bool ready = row->kind == MT_RUNNABLE;
    bool waits = !ready && row->kind != MT_RUNNING;
    mt_track_id cpu = row->kind == MT_RUNNING ? row->running_on : 0;
    mt_put_int(self, row->dur_ns);
    mt_put_id(self, row->track);
    mt_put_word(self, states[row->kind]);
    mt_put_word(self, mt_quality_name(row->quality));
    mt_put_id(self, ready ? row->waker : 0);
    mt_put_id(self, waits ? row->object : 0);
    put_function(self, row->path);
    mt_put_int_if(self, cpu, mt_trace_track(self->trace, cpu)->id);
    put_answer(self, waits ? row->answer : MT_NOT_KNOWN);
    mt_put_name(self, waits ? row->wait_function : 0);
    mt_put_int_if(self, ready && row->waker_row, (int64_t)row->waker_row - 1);
    put_answer(self, ready ? row->answer : MT_NOT_KNOWN);
}

static void put_timed(struct mt_sql_filler *self, enum mt_timed_table table,
                      const struct mt_timed_row *row)
{
    switch (table) {
    case MT_COUNTER_ROWS:
        mt_put_id(self, row->track);
        mt_put_real(self, row->value);
        break;
    case MT_SCHED_ROWS:
        mt_put_int(self, row->dur_ns);
        mt_put_int(self, mt_trace_track(self->trace, row->cpu)->id);
        mt_put_id(self, row->track);
        mt_put_name(self, row->end_state);
        mt_put_int_if(self, row->priority != MT_NO_PRIORITY, row->priority);
        break;
    case MT_STATE_ROWS:
        put_state(self, row);
        return;
    case MT_HOLD_ROWS:
        mt_put_int(self, row->dur_ns);
        mt_put_id(self, row->object);
        mt_put_id(self, row->track);
        put_function(self, row->path);
        mt_put_int(self, !row->is_cut);
        break;
    case MT_USE_ROWS:
        mt_put_id(self, row->object);
        mt_put_id(self, row->track);
        mt_put_word(self, mt_event_kind_name(row->kind));
        mt_put_int_if(self, row->level >= 0, row->level);
        break;
    case MT_ALLOCATION_ROWS:
        mt_put_int(self, row->dur_ns);
        mt_put_int_if(self, row->address && !row->is_cut, row->ts_ns + row->dur_ns);
        mt_put_id(self, row->track);
        mt_put_id(self, row->address);
        mt_put_int(self, row->size);
        mt_put_name(self, row->function);
        break;
    case MT_SAMPLE_ROWS:
        mt_put_id(self, row->track);
        mt_put_int(self, row->weight);
        put_function(self, row->path);
        mt_put_id(self, row->path);
        break;
    default:
        mt_put_int(self, row->dur_ns);
        mt_put_id(self, row->track);
        mt_put_int(self, row->source);
        return;
    }
    mt_put_word(self, mt_quality_name(row->quality));
}

static struct mt_error *fill_timed(struct mt_sql_filler *self, enum mt_timed_table table)
{
    for (uint32_t id = 0; id < self->rows->timed[table].count; id++) {
        const struct mt_timed_row *row = &self->rows->timed[table].items[id];
        mt_put_int(self, id);
        mt_put_int(self, row->ts_ns);
        put_timed(self, table, row);
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_callsites(struct mt_sql_filler *self)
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
        mt_put_int(self, path);
        mt_put_int_if(self, used[paths[path].parent], paths[path].parent);
        mt_put_name(self, paths[path].name);
        error = mt_end_row(self);
    }
    free(used);
    return error;
}

static struct mt_error *fill_annotations(struct mt_sql_filler *self)
{
    for (size_t id = 0; id < self->trace->annotations.count; id++) {
        const struct mt_annotation *annotation = &self->trace->annotations.items[id];
        mt_put_int(self, (int64_t)id);
        mt_put_int(self, annotation->from.ns);
        mt_put_int(self, mt_annotation_duration_ns(annotation));
        mt_put_word(self, mt_annotation_kind_name(annotation->kind));
        mt_put_name(self, annotation->text);
        mt_put_word(self, mt_quality_name(annotation->quality));
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_objects(struct mt_sql_filler *self)
{
    for (mt_track_id id = 1; id < self->trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(self->trace, id);
        if (track->kind != MT_TRACK_OBJECT)
            continue;
        mt_put_int(self, id);
        mt_put_name(self, track->name);
        mt_put_word(self, mt_object_kind_name(track->object_kind));
        mt_put_int(self, track->id);
        mt_put_int_if(self, track->capacity, track->capacity);
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_bounds(struct mt_sql_filler *self)
{
    mt_put_int_if(self, self->trace->has_time, self->trace->begin_ns);
    mt_put_int_if(self, self->trace->has_time, self->trace->end_ns);
    return mt_end_row(self);
}

/* Inserts a row of metadata. Its value is `word`, or `count` if `word` is NULL. */
static struct mt_error *put_metadata(struct mt_sql_filler *self, const char *name, const char *word,
                                     int64_t count)
{
    mt_put_word(self, name);
    mt_put_int_if(self, !word, count);
    mt_put_word(self, word);
    return mt_end_row(self);
}

static struct mt_error *fill_metadata(struct mt_sql_filler *self)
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

static const struct mt_sql_table tables[] = {
    {"process", fill_processes, 3, 0}, /* first, since it numbers the processes */
    {"thread", fill_threads, 5, 0},
    {"track", fill_tracks, 8, 0},
    {"slice", fill_slices, 22, 0},
    {"args", fill_args, 8, 0},
    {"callsite", fill_callsites, 3, 0},
    {"trace_bounds", fill_bounds, 2, 0},
    {"metadata", fill_metadata, 3, 0},
    {"source", mt_sql_fill_sources, 11, 0},
    {"source_health", mt_sql_fill_source_health, 3, 0},
    {"counter", NULL, 5, MT_COUNTER_ROWS},
    {"sched", NULL, 8, MT_SCHED_ROWS},
    {"thread_state", NULL, 14, MT_STATE_ROWS},
    {"sample", NULL, 7, MT_SAMPLE_ROWS},
    {"missing", NULL, 5, MT_MISSING_ROWS},
    {"annotation", fill_annotations, 6, 0},
    {"object", fill_objects, 5, 0},
    {"object_use", NULL, 7, MT_USE_ROWS},
    {"hold", NULL, 8, MT_HOLD_ROWS},
    {"allocation", NULL, 9, MT_ALLOCATION_ROWS},
    {"flow", fill_flows, 8, 0},
    {"ftrace_event", fill_kernel_events, 7, 0},
    {"frame", fill_frames, 12, 0},
};

static struct mt_error *fill_table(struct mt_sql_filler *self, const struct mt_sql_table *table)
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

    struct mt_sql_filler self = {.sql = sql, .rows = rows, .trace = rows->trace};
    for (size_t i = 0; !error && i < MT_COUNT(tables); i++)
        error = fill_table(&self, &tables[i]);
    for (const struct mt_sql_table *table = mt_sql_report_tables; !error && table->name; table++)
        error = fill_table(&self, table);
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
