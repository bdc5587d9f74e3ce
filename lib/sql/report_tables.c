#include "sql/report_tables.h"

#ifdef MT_HAVE_SQLITE
#include "analysis/report.h"

static struct mt_error *fill_tasks(struct mt_sql_filler *self)
{
    for (mt_track_id id = 1; id < self->trace->tracks.count; id++) {
        const struct mt_task_figures *task = &self->rows->report->tracks.items[id].task;
        if (!task->has_priority && !task->stack_size && !task->stack_used)
            continue;
        mt_put_int(self, id);
        mt_put_int_if(self, task->has_priority, task->priority);
        mt_put_int_if(self, task->has_priority, task->max_priority);
        mt_put_int_if(self, task->stack_size, task->stack_size);
        mt_put_int_if(self, task->stack_used, task->stack_used);
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_timings(struct mt_sql_filler *self)
{
    for (mt_track_id id = 1; id < self->trace->tracks.count; id++) {
        for (int kind = 0; kind < MT_DELAY_KINDS; kind++) {
            const struct mt_stats *stats =
                &self->rows->report->tracks.items[id].task.delays[kind].stats;
            if (!stats->count)
                continue;
            mt_put_int(self, id);
            mt_put_word(self, mt_delay_key(kind));
            mt_put_int(self, stats->count);
            mt_put_int(self, mt_stats_min(stats));
            mt_put_int(self, mt_stats_mean(stats));
            mt_put_int(self, mt_stats_percentile(stats, 99));
            mt_put_int(self, mt_stats_max(stats));
            MT_TRY(mt_end_row(self));
        }
    }
    return NULL;
}

static struct mt_error *fill_findings(struct mt_sql_filler *self)
{
    const struct mt_findings *findings = &self->rows->report->findings;
    for (size_t id = 0; id < findings->rows.count; id++) {
        const struct mt_finding *finding = &findings->rows.items[id];
        mt_put_int(self, (int64_t)id);
        mt_put_int(self, finding->ts_ns);
        mt_put_int(self, finding->dur_ns);
        mt_put_word(self, mt_finding_kind_key(finding->kind));
        mt_put_text(self, mt_buf_str(&finding->text));
        mt_put_name(self, finding->thread);
        mt_put_name(self, finding->kind == MT_HEAP_GROWTH ? 0 : finding->subject);
        mt_put_name(self, finding->kind == MT_HEAP_GROWTH ? finding->subject : 0);
        mt_put_int(self, finding->count);
        mt_put_word(self, mt_quality_name(finding->quality));
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_object_summaries(struct mt_sql_filler *self)
{
    const struct mt_objects *objects = &self->rows->report->objects;
    for (size_t i = 0; i < objects->rows.count; i++) {
        const struct mt_object_row *row = &objects->rows.items[i];
        mt_put_name(self, row->name);
        mt_put_word(self, mt_object_kind_name(row->kind));
        mt_put_int(self, row->id);
        mt_put_int(self, row->takes);
        mt_put_int(self, row->gives);
        mt_put_int(self, row->failed_sends);
        mt_put_int(self, row->waits);
        mt_put_int(self, row->wait_ns);
        mt_put_time(self, row->longest_wait.dur_ns);
        mt_put_int(self, row->holds);
        mt_put_int(self, row->hold_ns);
        mt_put_time(self, row->longest_hold.dur_ns);
        mt_put_int_if(self, row->max_level >= 0, row->max_level);
        mt_put_int_if(self, row->last_level >= 0, row->last_level);
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_frame_summaries(struct mt_sql_filler *self)
{
    static const int percents[] = {50, 90, 95, 99};
    const struct mt_frames *frames = &self->rows->report->frames;
    for (size_t i = 0; i < frames->rows.count; i++) {
        const struct mt_frame_row *row = &frames->rows.items[i];
        const struct mt_stats *stats = &row->stats;
        mt_put_id(self, row->track);
        mt_put_word(self, mt_ui_frame_kind_name(row->kind));
        mt_put_int(self, stats->count);
        mt_put_int(self, row->late);
        mt_put_int(self, row->delayed);
        mt_put_int(self, row->cut);
        if (mt_frame_row_fps(row) >= 0)
            mt_put_real(self, mt_frame_row_fps(row));
        else
            mt_put_null(self);
        for (size_t k = 0; k < MT_COUNT(percents); k++)
            mt_put_time(self,
                        stats->count ? mt_stats_percentile(stats, percents[k]) : MT_UNKNOWN_NS);
        mt_put_time(self, stats->count ? mt_stats_max(stats) : MT_UNKNOWN_NS);
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_startups(struct mt_sql_filler *self)
{
    const struct mt_startups *startups = &self->rows->report->startups;
    for (size_t id = 0; id < startups->rows.count; id++) {
        const struct mt_startup *startup = &startups->rows.items[id];
        mt_put_int(self, (int64_t)id);
        mt_put_int(self, startup->ts_ns);
        mt_put_int(self, startup->dur_ns);
        mt_put_text(self, mt_str_of(startup->name));
        mt_put_word(self, mt_startup_kind_name(startup->kind));
        mt_put_int_if(self, startup->pid, startup->pid);
        mt_put_int(self, startup->complete);
        mt_put_word(self, mt_quality_name(startup->quality));
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

static struct mt_error *fill_phases(struct mt_sql_filler *self)
{
    const struct mt_startups *startups = &self->rows->report->startups;
    for (size_t id = 0; id < startups->rows.count; id++) {
        const struct mt_startup *startup = &startups->rows.items[id];
        for (size_t i = 0; i < startup->phase_count; i++) {
            mt_put_int(self, (int64_t)id);
            mt_put_int(self, startup->phases[i].ts_ns);
            mt_put_int(self, startup->phases[i].dur_ns);
            mt_put_word(self, mt_start_step_name(startup->phases[i].step));
            MT_TRY(mt_end_row(self));
        }
    }
    return NULL;
}

const struct mt_sql_table mt_sql_report_tables[] = {
    {"task", fill_tasks, 5, 0},
    {"thread_timing", fill_timings, 7, 0},
    {"finding", fill_findings, 10, 0},
    {"object_summary", fill_object_summaries, 14, 0},
    {"frame_summary", fill_frame_summaries, 12, 0},
    {"startup", fill_startups, 8, 0},
    {"startup_phase", fill_phases, 4, 0},
    {0},
};

#endif
