#include "analysis/saved_frames.h"

static struct mt_error *unknown_value(const struct mt_loader *loader, const char *what,
                                      struct mt_str value)
{
    return mt_error_new("%s: it has a %s that this mtrace does not know, '%.60s'; install a newer "
                        "mtrace",
                        loader->trace.name, what, value.data);
}

static struct mt_error *load_worst(struct mt_loader *loader, const json_t *object)
{
    struct mt_worst_frame frame = {.late = json_is_true(json_object_get(object, "late")),
                                   .quality = mt_load_quality(object)};
    frame.span_ts_ns = mt_load_signed(loader, object, "span_ts_ns");
    frame.ts_ns = mt_load_signed(loader, object, "ts_ns");
    frame.dur_ns = mt_load_amount(loader, object, "dur_ns");
    frame.deadline_ns = mt_load_amount(loader, object, "deadline_ns");
    MT_TRY(mt_load_name(loader, object, "name", &frame.name));
    mt_frame_row_add_worst(MT_VEC_LAST(&loader->report.frames.rows), &frame);
    return NULL;
}

static struct mt_error *load_row(struct mt_loader *loader, const json_t *object)
{
    MT_TRY(MT_VEC_PUSH(&loader->report.frames.rows, (struct mt_frame_row){0}));
    struct mt_frame_row *row = MT_VEC_LAST(&loader->report.frames.rows);
    struct mt_str kind = mt_json_text_at(object, "kind");
    while (!mt_str_is(kind, mt_ui_frame_kind_name(row->kind)))
        if (++row->kind == MT_FRAME_KINDS)
            return unknown_value(loader, "kind of frame", kind);
    MT_TRY(mt_load_name(loader, object, "track", &row->name));
    MT_TRY(mt_load_name(loader, object, "process", &row->process));
    row->tid = mt_load_signed(loader, object, "id");
    row->pid = mt_load_signed(loader, object, "pid");
    for (const struct mt_metric *metric = mt_frame_metrics; metric->key; metric++) {
        int64_t *value = mt_metric_in(metric, row);
        *value = mt_load_known(loader, object, metric->key);
        if (*value < 0)
            loader->bad_key = metric->key;
    }
    row->longest_interval.dur_ns = MT_MAX(mt_load_known(loader, object, "max_interval_ns"), 0);
    row->longest_interval.ts_ns = mt_load_signed(loader, object, "max_interval_ts_ns");
    int64_t count = mt_load_known(loader, object, "count");
    if (count < 0 || count > MT_MOST_CALLS || row->late > count || row->cut_late > row->cut ||
        !json_is_array(json_object_get(object, "histogram")))
        loader->bad_key = "frames";
    MT_TRY(mt_load_stats(loader, object, count, &row->stats));
    return mt_load_each(loader, object, "worst", load_worst);
}

static struct mt_error *load_phase(struct mt_loader *loader, const json_t *object)
{
    struct mt_startup *startup = MT_VEC_LAST(&loader->report.startups.rows);
    struct mt_start_phase phase = {0};
    struct mt_str name = mt_json_text_at(object, "name");
    while (!mt_str_is(name, mt_start_step_name(phase.step)))
        if (++phase.step == MT_START_STEPS)
            return unknown_value(loader, "phase of an app start", name);
    phase.ts_ns = mt_load_signed(loader, object, "ts_ns");
    phase.dur_ns = mt_load_amount(loader, object, "dur_ns");
    phase.tid = mt_load_signed(loader, object, "tid");
    if (startup->phase_count == MT_COUNT(startup->phases))
        loader->bad_key = "phases";
    else
        startup->phases[startup->phase_count++] = phase;
    return NULL;
}

static struct mt_error *load_startup(struct mt_loader *loader, const json_t *object)
{
    struct mt_startup startup = {.complete = json_is_true(json_object_get(object, "complete")),
                                 .quality = mt_load_quality(object)};
    startup.pid = mt_load_signed(loader, object, "pid");
    startup.ts_ns = mt_load_signed(loader, object, "ts_ns");
    startup.dur_ns = mt_load_known(loader, object, "dur_ns");
    for (enum mt_startup_kind kind = MT_START_COLD; kind < MT_STARTUP_KINDS; kind++)
        if (mt_str_is(mt_json_text_at(object, "kind"), mt_startup_kind_name(kind)))
            startup.kind = kind;
    if (startup.dur_ns < 0)
        loader->bad_key = "startups";
    MT_TRY(mt_startups_add(&loader->report.startups, mt_json_text_at(object, "name"), &startup));
    return mt_load_each(loader, object, "phases", load_phase);
}

struct mt_error *mt_load_frames(struct mt_loader *loader, const json_t *document)
{
    loader->report.frames.incomplete =
        !json_is_false(json_object_get(document, "frames_incomplete"));
    loader->report.startups.left_out = mt_load_amount(loader, document, "startups_left_out");
    MT_TRY(mt_load_each(loader, document, "frames", load_row));
    return mt_load_each(loader, document, "startups", load_startup);
}
