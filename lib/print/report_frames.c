#include "print/report_frames.h"

#include <inttypes.h>

#include "analysis/budget.h"
#include "io/table.h"
#include "print/report.h"
#include "print/shell_command.h"

/* Many threads are called RenderThread, so the process and the ID follow the name. */
static void put_thread(struct mt_table *table, const struct mt_report *report,
                       const struct mt_frame_row *row)
{
    struct mt_buf text = {0};
    mt_buf_add(&text, mt_trace_name(report->trace, row->name));
    if (row->tid)
        mt_buf_printf(&text, " %" PRId64, row->tid);
    if (row->process && row->process != row->name) {
        mt_buf_puts(&text, " in ");
        mt_buf_add(&text, mt_trace_name(report->trace, row->process));
    }
    mt_table_text(table, mt_buf_str(&text));
    table->text.failed |= text.failed;
    mt_buf_deinit(&text);
}

static void put_deadline(struct mt_table *table, const struct mt_frame_row *row)
{
    double least_ms = (double)row->min_deadline_ns / 1e6;
    double most_ms = (double)row->max_deadline_ns / 1e6;
    const char *source = mt_deadline_source_name(mt_frame_row_deadline_source(row));
    if (most_ms - least_ms < 0.1)
        mt_table_printf(table, "%.1f ms (%s)", most_ms, source);
    else
        mt_table_printf(table, "%.1f-%.1f ms (%s)", least_ms, most_ms, source);
}

static void put_row(struct mt_table *table, const struct mt_report *report,
                    const struct mt_frame_row *row, const struct mt_frame_row *sum)
{
    mt_table_count(table, row->stats.count);
    mt_table_count(table, row->late);
    if (sum->delayed)
        mt_table_count(table, row->delayed);
    if (sum->cut)
        mt_table_count(table, row->cut);
    if (mt_frame_row_fps(row) >= 0)
        mt_table_printf(table, "%.1f", mt_frame_row_fps(row));
    else
        mt_table_text(table, MT_STR("-"));
    if (sum->idle_stretches)
        mt_table_duration(table, row->idle_stretches ? row->idle_ns : -1);
    mt_table_duration(table, mt_stats_percentile(&row->stats, 50));
    mt_table_duration(table, mt_stats_percentile(&row->stats, 95));
    mt_table_duration(table, mt_stats_percentile(&row->stats, 99));
    mt_table_duration(table, mt_stats_max(&row->stats));
    put_deadline(table, row);
    mt_table_text(table, mt_str_of(mt_ui_frame_kind_name(row->kind)));
    put_thread(table, report, row);
}

static void put_notes(struct mt_buf *buf, const struct mt_frame_row *sum)
{
    static const char *const sources[MT_DEADLINE_SOURCES] = {
        "expectedEnd less now, in the frame's own mark",
        "the refresh period that the trace states",
        "the time between the ticks of a vsync counter",
        "60 Hz, as the trace does not show the refresh rate, so 'late' is estimated",
    };
    mt_buf_puts(buf, "  A frame is late if it takes longer than its deadline.\n");
    for (enum mt_deadline_source source = 0; source < MT_DEADLINE_SOURCES; source++)
        if (sum->deadlines[source])
            mt_buf_printf(buf, "  Deadline '%s' (%s frame%s): %s.\n",
                          mt_deadline_source_name(source),
                          mt_label_count(sum->deadlines[source]).text,
                          mt_plural(sum->deadlines[source]), sources[source]);
    if (sum->delayed)
        mt_buf_puts(buf, "  A delayed frame was quick enough, but began too long after its vsync "
                         "to end in time (estimated).\n");
    if (sum->cut)
        mt_buf_puts(buf, "  Frames that are cut by an edge of the data or a loss are not in the "
                         "other counts or the percentiles.\n");
    if (sum->cut_late)
        mt_buf_printf(buf, "  Cut frames that had already missed their deadline: %s.\n",
                      mt_label_count(sum->cut_late).text);
    if (sum->idle_stretches)
        mt_buf_printf(buf,
                      "  FPS leaves out idle time: %s stretch%s of over %d ms without a frame, "
                      "whether the thread had nothing to draw or was held up.\n",
                      mt_label_count(sum->idle_stretches).text,
                      sum->idle_stretches == 1 ? "" : "es", MT_FRAME_IDLE_NS / 1000000);
    if (sum->interruptions)
        mt_buf_printf(buf,
                      "  FPS leaves out %s interval%s in which data was lost; frames may be "
                      "missing there.\n",
                      mt_label_count(sum->interruptions).text, mt_plural(sum->interruptions));
}

struct ranked_frame {
    const struct mt_frame_row *row;
    const struct mt_worst_frame *frame;
};

/* Returns how many frames it has put into `worst`: the longest, with late ones first. */
static size_t rank_frames(const struct mt_frames *frames, struct ranked_frame *worst)
{
    size_t count = 0;
    for (size_t i = 0; i < frames->rows.count; i++) {
        const struct mt_frame_row *row = &frames->rows.items[i];
        for (const struct mt_worst_frame *frame = row->worst; frame < row->worst + row->worst_count;
             frame++) {
            size_t place = count;
            for (; place && mt_frame_is_worse(frame, worst[place - 1].frame); place--)
                worst[place] = worst[place - 1];
            worst[place] = (struct ranked_frame){row, frame};
            count = MT_MIN(count + 1, MT_WORST_FRAMES);
        }
    }
    return count;
}

void mt_report_put_why_hint(struct mt_buf *buf, const struct mt_report *report, const char *subject,
                            struct mt_why_command command)
{
    const struct mt_origin *origin = report->budgets ? report->budgets->origin : NULL;
    command.path = origin && origin->kind == MT_FROM_TRACE ? origin->name : NULL;
    command.options = origin ? origin->options : NULL;
    mt_buf_printf(buf, "  To see why %s took so long, run%s:\n    ", subject,
                  command.path         ? ""
                  : report->inputs > 1 ? " this with the trace that has it as FILE"
                                       : " this with the trace as FILE");
    mt_why_command_add(buf, &command);
    mt_buf_char(buf, '\n');
}

static void put_hint(struct mt_buf *buf, const struct mt_report *report, struct ranked_frame worst)
{
    char id[MT_NUMBER_SIZE];
    struct mt_why_command command = {
        .name = mt_trace_name(report->trace, worst.frame->name),
        .track = worst.row->tid ? (struct mt_str){id, mt_format_int(id, worst.row->tid)}
                                : mt_trace_name(report->trace, worst.row->name),
        .begin_ns = worst.frame->span_ts_ns};
    mt_report_put_why_hint(buf, report, "the first", command);
}

static void put_worst(struct mt_buf *buf, const struct mt_report *report)
{
    struct ranked_frame worst[MT_WORST_FRAMES + 1];
    size_t count = rank_frames(&report->frames, worst);
    if (!count)
        return;
    mt_buf_puts(buf, "\nWorst frames\n");
    struct mt_table table;
    mt_table_init(&table, "at (s)|time|deadline|over by|<thread");
    for (size_t i = 0; i < MT_MIN(count, report->options.top); i++) {
        const struct mt_worst_frame *frame = worst[i].frame;
        mt_table_printf(&table, "%s", mt_label_seconds(frame->ts_ns).text);
        mt_table_printf(&table, "%s%s", mt_label_duration(frame->dur_ns).text,
                        frame->quality == MT_VALID ? "" : " (estimated)");
        mt_table_duration(&table, frame->deadline_ns);
        mt_table_duration(&table, frame->late ? frame->dur_ns - frame->deadline_ns : -1);
        put_thread(&table, report, worst[i].row);
    }
    mt_table_finish_as(&table, report->options.markdown, buf);
    put_hint(buf, report, worst[0]);
}

void mt_report_put_frames(struct mt_buf *buf, const struct mt_report *report)
{
    const struct mt_frames *frames = &report->frames;
    if (!frames->rows.count)
        return;
    size_t shown =
        mt_report_put_title(buf, report, "Frames by thread", MT_STR(""), frames->rows.count);
    struct mt_frame_row sum = {0};
    for (size_t i = 0; i < frames->rows.count; i++)
        mt_metrics_merge(mt_frame_metrics, &sum, &frames->rows.items[i]);
    struct mt_buf titles = {0};
    mt_buf_printf(&titles, "frames|late|%s%sFPS|%sp50|p95|p99|max|<deadline|<kind|<thread",
                  sum.delayed ? "delayed|" : "", sum.cut ? "cut|" : "",
                  sum.idle_stretches ? "idle|" : "");
    struct mt_table table;
    mt_table_init(&table, mt_buf_c_str(&titles));
    for (size_t i = 0; i < shown && !titles.failed; i++)
        put_row(&table, report, &frames->rows.items[i], &sum);
    mt_table_finish_as(&table, report->options.markdown, buf);
    buf->failed |= titles.failed;
    mt_buf_deinit(&titles);
    put_notes(buf, &sum);
    if (frames->incomplete)
        mt_buf_puts(buf, "  An input was stored by a version of mtrace that kept no frames.\n");
    if (mt_selection_shapes(&report->trace->selection) || report->trace->selection.min_time.given)
        mt_buf_puts(buf, "  Only the frames whose spans the selection keeps are counted.\n");
    put_worst(buf, report);
}
