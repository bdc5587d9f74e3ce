#include "analysis/saved_report.h"

#include "analysis/saved_frames.h"
#include "analysis/saved_waits.h"
#include "event/sampling.h"
#include "ring/facts.h"

static struct mt_error *load_metrics(struct mt_loader *loader, const json_t *object,
                                     const struct mt_metric *table, void *owner)
{
    for (const struct mt_metric *metric = table; metric->key; metric++) {
        if (metric->kind == MT_METRIC_STATS) {
            const json_t *stats = json_object_get(object, metric->key);
            MT_TRY(mt_load_stats(loader, stats, mt_load_known(loader, stats, "count"),
                                 mt_metric_in(metric, owner)));
        } else {
            int64_t *value = mt_metric_in(metric, owner);
            *value =
                (metric->optional ? mt_load_known : mt_load_amount)(loader, object, metric->key);
        }
    }
    return NULL;
}

static struct mt_error *load_slowest(struct mt_loader *loader, const json_t *object,
                                     struct mt_report_call *slowest)
{
    int64_t total_ns = mt_load_known(loader, object, "dur_ns");
    if (total_ns < 0)
        return NULL;
    *slowest = (struct mt_report_call){.total_ns = total_ns,
                                       .begin_ns = mt_load_whole(json_object_get(object, "ts_ns")),
                                       .quality = mt_load_quality(object)};
    struct mt_buf stack = {0};
    mt_buf_add(&stack, mt_json_text_at(object, "track"));
    const json_t *frames = json_object_get(object, "stack");
    for (size_t i = 0; i < json_array_size(frames); i++) {
        mt_buf_char(&stack, '\0');
        mt_buf_add(&stack, mt_json_text_of(json_array_get(frames, i)));
    }
    struct mt_error *error = mt_error_first(
        mt_buf_error(&stack), mt_trace_intern(&loader->trace, mt_buf_str(&stack), &slowest->stack));
    mt_buf_deinit(&stack);
    return error;
}

static struct mt_error *load_row(struct mt_loader *loader, const json_t *object,
                                 struct mt_report_rows *rows, mt_name_id parent)
{
    MT_TRY(MT_VEC_PUSH(&rows->rows, (struct mt_report_row){.parent = parent}));
    struct mt_report_row *row = MT_VEC_LAST(&rows->rows);
    MT_TRY(mt_load_name(loader, object, "name", &row->name));
    MT_TRY(load_metrics(loader, object, mt_row_metrics, row));
    bool lacks_calls =
        mt_load_known(loader, object, "calls") < 0 || row->estimated_calls > row->calls;
    if ((lacks_calls && !loader->trace.sampling.uncounted) || row->calls > MT_MOST_CALLS)
        loader->bad_key = "calls";
    if (mt_load_known(loader, object, "total_ns") < 0 ||
        !json_is_string(json_object_get(object, "name")))
        loader->bad_key = "name or total_ns";
    MT_TRY(load_slowest(loader, json_object_get(object, "slowest"), &row->slowest));
    int64_t whole_calls = mt_load_known(loader, object, "whole_calls");
    if (whole_calls > row->calls)
        loader->bad_key = "whole_calls";
    if (whole_calls < 0 && mt_load_known(loader, object, "min_ns") >= 0)
        whole_calls = row->calls - row->estimated_calls;
    return mt_load_stats(loader, object, whole_calls, &row->stats);
}

static struct mt_error *load_rows(struct mt_loader *loader, const json_t *array,
                                  struct mt_report_rows *rows, mt_name_id parent)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        MT_TRY(load_row(loader, json_array_get(array, i), rows, parent));
    return NULL;
}

static struct mt_error *load_unmatched(struct mt_loader *loader, const json_t *object)
{
    mt_name_id name = 0;
    struct mt_report_row *row;
    MT_TRY(mt_load_name(loader, object, "name", &name));
    MT_TRY(mt_report_find_row(&loader->report.unmatched, 0, name, &row));
    MT_TRY(load_metrics(loader, object, mt_unmatched_metrics, row));
    if (!name || row->calls <= 0 || row->calls > MT_MOST_CALLS)
        loader->bad_key = "unmatched";
    return NULL;
}

static struct mt_error *load_span(struct mt_loader *loader, const json_t *span)
{
    struct mt_report *report = &loader->report;
    MT_TRY(load_row(loader, span, &report->spans, 0));
    struct mt_report_row *row = MT_VEC_LAST(&report->spans.rows);
    MT_TRY(load_metrics(loader, span, mt_span_metrics, row));
    if (row->periods > 0 && (row->min_period_ns < 0 || row->max_period_ns < row->min_period_ns))
        loader->bad_key = "min_period_ns or max_period_ns";
    mt_name_id name = row->name;
    if (json_is_true(json_object_get(span, "kernel")))
        MT_TRY(mt_trace_note_maker(&loader->trace, name, MT_MADE_BY_KERNEL));
    MT_TRY(mt_kernel_times_add(
        &report->kernel_times, name,
        (struct mt_kernel_time){mt_load_amount(loader, span, "in_kernel_spans_ns"),
                                mt_load_amount(loader, span, "in_kernel_spans_cpu_ns")}));
    MT_TRY(load_rows(loader, json_object_get(span, "subnames"), &report->subnames, name));
    MT_TRY(load_rows(loader, json_object_get(span, "callers"), &report->callers, name));
    MT_TRY(load_rows(loader, json_object_get(span, "callees"), &report->callees, name));
    if (!mt_json_text_at(span, "file").size)
        return NULL;
    return mt_trace_set_source_line(&loader->trace, name, mt_json_text_at(span, "file"),
                                    (uint32_t)mt_load_whole(json_object_get(span, "line")));
}

/* A report that does not count the threads gets the fewest that can have run for so long. */
static struct mt_error *load_top_level(struct mt_loader *loader, const json_t *object)
{
    MT_TRY(load_row(loader, object, &loader->report.top_level, 0));
    struct mt_report_row *row = MT_VEC_LAST(&loader->report.top_level.rows);
    int64_t seen_ns = mt_trace_seen_ns(&loader->trace);
    row->threads = mt_load_known(loader, object, "threads");
    if (row->threads < 0)
        row->threads = seen_ns > 0 ? MT_MAX(row->total_ns - 1, 0) / seen_ns + 1 : 1;
    return NULL;
}

static struct mt_error *add_track(struct mt_loader *loader, enum mt_track_kind kind, int64_t number,
                                  struct mt_str name, mt_track_id *id)
{
    MT_TRY(mt_trace_add_track(loader->source, kind, number, name, id));
    return MT_VEC_COVER(&loader->report.tracks, *id);
}

static uint64_t interrupt_key(struct mt_str name, int64_t number)
{
    return mt_hash_mix(mt_hash_text(name) + (uint64_t)number);
}

static struct mt_error *load_track(struct mt_loader *loader, const json_t *object)
{
    bool is_interrupt =
        mt_str_is(mt_json_text_at(object, "kind"), mt_track_kind_name(MT_TRACK_INTERRUPT));
    struct mt_str name = mt_json_text_at(object, "name");
    int64_t number = mt_load_whole(json_object_get(object, "id"));
    mt_track_id id = 0;
    MT_TRY(
        add_track(loader, is_interrupt ? MT_TRACK_INTERRUPT : MT_TRACK_THREAD, number, name, &id));
    if (is_interrupt)
        MT_TRY(mt_map_put(&loader->interrupts, interrupt_key(name, number), id));
    struct mt_report_track *metrics = &loader->report.tracks.items[id];
    metrics->used = true;
    MT_TRY(load_metrics(loader, object, mt_track_metrics, metrics));
    loader->trace.has_cpu_time &= metrics->cpu_ns >= 0;
    loader->trace.has_states &= is_interrupt || metrics->runnable_ns >= 0;
    MT_TRY(mt_load_task(loader, object, id));
    struct mt_track *track = mt_trace_track(&loader->trace, id);
    track->pid = mt_load_whole(json_object_get(object, "pid"));
    return mt_load_name(loader, object, "process", &track->process_name);
}

static struct mt_error *load_interrupt(struct mt_loader *loader, const json_t *object)
{
    struct mt_str name = mt_json_text_at(object, "name");
    int64_t number = mt_load_whole(json_object_get(object, "number"));
    mt_track_id id = mt_map_get(&loader->interrupts, interrupt_key(name, number));
    mt_map_remove(&loader->interrupts, interrupt_key(name, number));
    if (!id) { /* a kernel's interrupt has no row in "tracks", and its CPU is only in its name */
        mt_track_id cpu = 0;
        MT_TRY(add_track(loader, MT_TRACK_CPU, 0, MT_STR("CPU"), &cpu));
        MT_TRY(add_track(loader, MT_TRACK_INTERRUPT, number, name, &id));
        mt_trace_track(&loader->trace, id)->on_cpu = cpu;
    }
    loader->report.tracks.items[id].used = true;
    MT_TRY(mt_load_name(loader, object, "alias", &mt_trace_track(&loader->trace, id)->final_name));
    return load_metrics(loader, object, mt_interrupt_metrics, &loader->report.tracks.items[id]);
}

static struct mt_error *load_gap(struct mt_loader *loader, const json_t *object)
{
    struct mt_report_gap gap = {.ts_ns = mt_load_whole(json_object_get(object, "ts_ns")),
                                .dur_ns = mt_load_known(loader, object, "dur_ns")};
    MT_TRY(add_track(loader, MT_TRACK_ASYNC, 0, mt_json_text_at(object, "track"), &gap.track));
    MT_TRY(mt_load_name(loader, object, "after", &gap.after));
    MT_TRY(mt_load_name(loader, object, "before", &gap.before));
    return MT_VEC_PUSH(&loader->report.gaps, gap);
}

static struct mt_value value_at(struct mt_loader *loader, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (!json_is_number(value))
        loader->bad_key = "a counter";
    return json_is_real(value) ? mt_value_real(json_real_value(value))
                               : mt_value_int(json_integer_value(value));
}

static struct mt_error *load_counter(struct mt_loader *loader, const json_t *object)
{
    int64_t count = mt_load_known(loader, object, "count");
    struct mt_counter counter = {.pid = mt_load_whole(json_object_get(object, "pid")),
                                 .count = MT_MAX(count, 1),
                                 .min = value_at(loader, object, "min"),
                                 .max = value_at(loader, object, "max"),
                                 .last = value_at(loader, object, "last")};
    MT_TRY(mt_load_name(loader, object, "name", &counter.name));
    return mt_counters_add(&loader->report.counters, &counter);
}

static struct mt_error *load_quiet_tasks(struct mt_loader *loader, const json_t *document)
{
    for (int activity = 0; activity < MT_CALLED; activity++) {
        const json_t *names = json_object_get(document, mt_quiet_tasks_key(activity));
        uint32_t number;
        for (size_t i = 0; i < json_array_size(names); i++)
            MT_TRY(mt_intern_add(&loader->report.quiet.names[activity],
                                 mt_json_text_of(json_array_get(names, i)), &number));
    }
    return NULL;
}

static struct mt_error *load_sampled_event(struct mt_loader *loader, const json_t *object)
{
    return mt_sampling_add(&loader->trace, mt_json_text_at(object, "name"),
                           mt_load_amount(loader, object, "samples"),
                           mt_load_amount(loader, object, "weight"));
}

static void load_health(struct mt_loader *loader, const json_t *document)
{
    struct mt_health *health = &loader->source->health;
    const json_t *counts = json_object_get(document, "health");
    for (int item = 0; item < MT_HEALTH_ITEMS; item++)
        health->counts[item] = mt_load_amount(loader, counts, mt_health_row(item)->key);
    for (enum mt_elf_check check = MT_ELF_MATCH; check <= MT_ELF_MISMATCH; check++)
        if (mt_str_is(mt_json_text_at(counts, "elf"), mt_elf_check_name(check)))
            health->elf = check;
    health->elf_by_addresses = mt_str_is(mt_json_text_at(document, "elf_checked_by"), "addresses");

    const json_t *notes = json_object_get(document, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        mt_warnings_keep(&loader->trace.warnings, mt_json_text_of(json_array_get(notes, i)));
}

static struct mt_error *load_totals(struct mt_loader *loader, const json_t *document)
{
    struct mt_trace *trace = &loader->trace;
    if (mt_load_known(loader, document, "events") < 0 ||
        !json_is_array(json_object_get(document, "spans")))
        loader->bad_key = "events or spans";
    loader->source->format = mt_json_text_at(document, "input").data;
    loader->report.weighed = mt_str_is(mt_json_text_at(document, "unit"), "weight");
    loader->report.weight = mt_load_amount(loader, document, "weight");
    loader->report.inputs = mt_load_amount(loader, document, "inputs");
    loader->report.longest_input_ns = mt_load_known(loader, document, "longest_input_ns");
    trace->events = mt_load_amount(loader, document, "events");
    trace->end_ns = mt_load_amount(loader, document, "duration_ns");
    trace->missing_ns = mt_load_amount(loader, document, "missing_ns");
    trace->partly_missing_ns =
        MT_MIN(mt_load_amount(loader, document, "partly_missing_ns"), trace->missing_ns);
    loader->source->corrected_times = json_is_true(json_object_get(document, "corrected_times"));
    trace->has_cpu_time = trace->has_states = true; /* until a track lacks them */
    struct mt_ring_facts *ring;
    MT_TRY(mt_ring_facts_of(loader->source, &ring));
    ring->bytes = mt_load_amount(loader, document, "ring_bytes");
    ring->overhead_subtracted = json_is_true(json_object_get(document, "overhead_subtracted"));
    return mt_load_name(loader, document, "selection", &trace->selected);
}

static struct mt_error *load_advised_function(struct mt_loader *loader, const json_t *item)
{
    static const char *const keys[] = {"name", "would_also_match"};
    struct mt_ring_facts *ring;
    MT_TRY(mt_ring_facts_of(loader->source, &ring));
    for (size_t i = 0; i < MT_COUNT(keys); i++) {
        uint32_t number;
        struct mt_str name = mt_json_text_at(item, keys[i]);
        if (name.size)
            MT_TRY(mt_intern_add(&ring->functions, name, &number));
    }
    return NULL;
}

/* The advice on a stream is worked out again from these figures. Of the firmware's functions, only
 * those that the saved advice names are known. */
static struct mt_error *load_stream(struct mt_loader *loader, const json_t *document)
{
    struct mt_ring_facts *ring;
    MT_TRY(mt_ring_facts_of(loader->source, &ring));
    const json_t *stream = json_object_get(document, "stream");
    for (const struct mt_link_use_member *member = mt_link_use_members; member->key; member++)
        *mt_link_use_at(&ring->link, member) = mt_load_amount(loader, stream, member->key);
    if (!ring->link.dropped_events)
        return NULL;
    MT_TRY(mt_load_each(loader, json_object_get(document, "exclude_advice"), "functions",
                        load_advised_function));
    return mt_load_each(loader, json_object_get(document, "link_advice"), "functions",
                        load_advised_function);
}

static struct mt_error *load_sampling(struct mt_loader *loader, const json_t *document)
{
    struct mt_sampling *sampling = &loader->trace.sampling;
    sampling->by_interval = mt_str_is(mt_json_text_at(document, "weighted_by"), "interval");
    sampling->uncounted = mt_str_is(mt_json_text_at(document, "weighted_by"), "stack");
    MT_TRY(mt_load_name(loader, document, "event", &sampling->event));
    return mt_load_each(loader, document, "sampled_events", load_sampled_event);
}

static struct mt_error *load_document(struct mt_loader *loader, const json_t *document)
{
    const char *name = loader->trace.name;
    struct mt_str schema = mt_json_text_at(document, "schema");
    if (!mt_str_is(schema, MT_REPORT_SCHEMA))
        return mt_error_new("%s: its schema is '%s', and this mtrace reads " MT_REPORT_SCHEMA
                            "; install a newer mtrace",
                            name, schema.data);
    MT_TRY(mt_trace_add_source(&loader->trace, name, &loader->source));
    MT_TRY(load_totals(loader, document));
    MT_TRY(load_sampling(loader, document));
    MT_TRY(load_stream(loader, document));
    load_health(loader, document);
    MT_TRY(mt_load_each(loader, document, "tracks", load_track));
    MT_TRY(mt_load_each(loader, document, "interrupts", load_interrupt));
    MT_TRY(mt_load_each(loader, document, "gaps", load_gap));
    MT_TRY(mt_load_each(loader, document, "spans", load_span));
    MT_TRY(mt_load_each(loader, document, "top_level", load_top_level));
    MT_TRY(mt_load_each(loader, document, "unmatched", load_unmatched));
    MT_TRY(mt_load_each(loader, document, "counters", load_counter));
    loader->report.counters.incomplete = !json_is_array(json_object_get(document, "counters")) ||
                                         !json_is_array(json_object_get(document, "findings"));
    MT_TRY(mt_load_waits(loader, document));
    MT_TRY(mt_load_frames(loader, document));
    MT_TRY(load_quiet_tasks(loader, document));
    if (loader->bad_key)
        return mt_error_new("%s: the value of %s is invalid; make the report again from its trace",
                            name, loader->bad_key);
    return NULL;
}

struct mt_error *mt_saved_report_add(struct mt_report_sum *sum, struct mt_str json,
                                     const char *name)
{
    json_error_t problem;
    json_t *document = json_loadb(json.data, json.size, JSON_ALLOW_NUL, &problem);
    if (!document && !problem.text[0]) /* jansson gives no cause for a failed allocation */
        return mt_error_no_memory();
    if (!document)
        return mt_error_new("%s:%d: the saved report is damaged: %s; make it again from its trace",
                            name, problem.line, problem.text);
    struct mt_loader loader = {0};
    mt_trace_init(&loader.trace, sum->trace.context, name);
    mt_report_init(&loader.report, &loader.trace, &sum->report.options);
    struct mt_error *error = load_document(&loader, document);
    if (!error)
        error = mt_report_sum_add(sum, &loader.report, false);
    mt_map_deinit(&loader.interrupts);
    mt_report_deinit(&loader.report);
    mt_trace_deinit(&loader.trace);
    json_decref(document);
    return error;
}
