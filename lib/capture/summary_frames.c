/* The part of a summary that holds the frames and the app starts. */
#include "capture/summary_parts.h"

static void code_worst(struct mt_coder *coder, struct mt_worst_frame *frame)
{
    mt_code_name(coder, &frame->name);
    mt_code_time(coder, &frame->ts_ns);
    mt_code_time(coder, &frame->span_ts_ns);
    mt_code_count(coder, &frame->dur_ns);
    mt_code_count(coder, &frame->deadline_ns);
    mt_code_quality(coder, &frame->quality);
    mt_code_bool(coder, &frame->late);
}

/* The interval from a piece's last frame to the first of the next piece is not measured. */
static void code_row(struct mt_coder *coder, struct mt_frame_row *row)
{
    mt_code_track_id(coder, &row->track);
    mt_coder_require(coder, row->track);
    row->kind = mt_code_below(coder, row->kind, MT_FRAME_KINDS);
    for (const struct mt_metric *metric = mt_frame_metrics; metric->key; metric++) {
        if (metric->kind == MT_METRIC_COUNT)
            mt_code_calls(coder, mt_metric_in(metric, row), 0);
        else
            mt_code_count(coder, mt_metric_in(metric, row));
    }
    mt_code_count(coder, &row->longest_interval.dur_ns);
    if (row->longest_interval.dur_ns)
        mt_code_time(coder, &row->longest_interval.ts_ns);
    mt_code_stats(coder, &row->stats);
    row->worst_count = mt_code_below(coder, row->worst_count, MT_WORST_FRAMES + 1);
    for (size_t i = 0; i < row->worst_count; i++)
        code_worst(coder, &row->worst[i]);
}

static void code_startup(struct mt_coder *coder, struct mt_startups *startups,
                         struct mt_startup startup)
{
    struct mt_str name = mt_str_of(coder->out ? startup.name : "");
    mt_code_text(coder, &name);
    startup.kind = mt_code_below(coder, startup.kind, MT_STARTUP_KINDS);
    mt_code_near(coder, &startup.pid, 0);
    mt_code_time(coder, &startup.ts_ns);
    mt_code_count(coder, &startup.dur_ns);
    mt_code_quality(coder, &startup.quality);
    mt_code_bool(coder, &startup.complete);
    startup.phase_count = mt_code_below(coder, startup.phase_count, MT_COUNT(startup.phases) + 1);
    for (size_t i = 0; i < startup.phase_count; i++) {
        struct mt_start_phase *phase = &startup.phases[i];
        phase->step = mt_code_below(coder, phase->step, MT_START_STEPS);
        mt_code_time(coder, &phase->ts_ns);
        mt_code_count(coder, &phase->dur_ns);
        mt_code_near(coder, &phase->tid, 0);
    }
    if (!coder->out)
        mt_coder_attempt(coder, mt_startups_add(startups, name, &startup));
}

void mt_code_frames(struct mt_coder *coder, struct mt_report *report)
{
    struct mt_frames *frames = &report->frames;
    if (coder->version < mt_frame_metrics->stored_since) {
        frames->incomplete = true;
        return;
    }
    mt_code_bool(coder, &frames->incomplete);
    MT_CODE_EACH (coder, &frames->rows, i) {
        code_row(coder, &frames->rows.items[i]);
        mt_coder_attempt(coder,
                         mt_map_put(&frames->index, frames->rows.items[i].track, (uint32_t)i + 1));
    }
    struct mt_startups *startups = &report->startups;
    mt_code_calls(coder, &startups->left_out, 0);
    size_t count = mt_code_bits(coder, startups->rows.count);
    for (size_t i = 0; i < count && mt_coder_is_intact(coder); i++)
        code_startup(coder, startups,
                     coder->out ? startups->rows.items[i] : (struct mt_startup){0});
}
