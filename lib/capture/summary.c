#include "capture/summary.h"

#include <assert.h>

#include "capture/summary_parts.h"

#define MAGIC "mtrace-summary/" /* The version and a line feed follow. */

static void code_span(struct mt_coder *coder, struct mt_kept_span *kept, struct mt_kept_span before)
{
    const struct mt_trace *trace = coder->trace;
    struct mt_span *span = &kept->span;
    mt_code_path_id(coder, &span->path);
    mt_coder_require(coder, span->path);
    if (!mt_coder_is_intact(coder))
        return;
    span->track = trace->paths.items[span->path].track;
    span->name = trace->paths.items[span->path].name;
    span->nested = trace->paths.items[span->path].nested;
    mt_code_name(coder, &span->subname);
    mt_code_name(coder, &span->category);
    mt_code_quality(coder, &span->quality);
    mt_code_near(coder, &kept->begin_number, before.begin_number);
    mt_code_from(coder, &kept->end_number, mt_add_clamped(kept->begin_number, 1));
    mt_code_near(coder, &span->begin_ns, before.span.begin_ns);
    mt_code_from(coder, &kept->end_ns, span->begin_ns);
    mt_coder_require(coder, span->begin_ns >= trace->begin_ns && kept->end_ns <= trace->end_ns);
    mt_code_near(coder, &span->total_ns,
                 mt_coder_is_intact(coder) ? kept->end_ns - span->begin_ns : 0);
    mt_code_near(coder, &span->self_ns, span->total_ns);
    mt_code_near(coder, &span->cpu_ns, trace->has_cpu_time ? span->total_ns : 0);
    mt_code_near(coder, &span->self_cpu_ns, trace->has_cpu_time ? span->self_ns : 0);
    mt_code_near(coder, &span->cpu_clock_ns, before.span.cpu_clock_ns);
    mt_coder_require(coder, span->cpu_ns >= MT_UNKNOWN_NS && span->cpu_clock_ns >= span->cpu_ns);
}

static void code_slowest(struct mt_coder *coder, struct mt_slowest *slowest)
{
    mt_code_calls(coder, &slowest->events, 0);
    MT_CODE_EACH (coder, &slowest->calls, i) {
        struct mt_kept_call *call = &slowest->calls.items[i];
        MT_CODE_EACH (coder, &call->spans, k) {
            code_span(coder, &call->spans.items[k],
                      k ? call->spans.items[k - 1] : (struct mt_kept_span){0});
        }
        mt_coder_require(coder, call->spans.count);
    }
}

/* The version is the newest that any metric needs. */
static unsigned current_version(void)
{
    const struct mt_metric *const tables[] = {mt_row_metrics, mt_span_metrics, mt_track_metrics,
                                              mt_interrupt_metrics, mt_frame_metrics};
    unsigned version = MT_CPU_GAPS_SINCE;
    for (size_t i = 0; i < MT_COUNT(tables); i++)
        for (const struct mt_metric *metric = tables[i]; metric->key; metric++)
            version = MT_MAX(version, metric->stored_since);
    return version;
}

static struct mt_error *code_summary(struct mt_coder *coder, struct mt_summary summary)
{
    assert(summary.trace->sources.count == 1);
    coder->trace = summary.trace;
    coder->source = mt_trace_source(summary.trace, 0);
    mt_code_trace(coder, summary.trace);
    mt_code_report(coder, summary.report);
    mt_code_waits(coder, summary.report);
    mt_code_frames(coder, summary.report);
    code_slowest(coder, summary.slowest);
    if (coder->version >= MT_STREAMS_SINCE)
        mt_code_moments(coder, summary.moments);
    return coder->error;
}

struct mt_error *mt_summary_encode(struct mt_summary summary, struct mt_buf *out)
{
    mt_buf_printf(out, MAGIC "%u\n", current_version());
    MT_TRY(code_summary(&(struct mt_coder){.out = out, .version = current_version()}, summary));
    return mt_buf_error(out);
}

struct mt_error *mt_summary_save(struct mt_summary summary, struct mt_buf *out)
{
    MT_TRY(mt_report_end_periods(summary.report, summary.trace->end_ns, true));
    MT_TRY(mt_judge_data(mt_report_judge(summary.report, summary.trace->end_ns),
                         &summary.report->heap));
    MT_TRY(mt_ui_watch_finish(&summary.report->ui));
    return mt_summary_encode(summary, out);
}

struct mt_error *mt_summary_load(struct mt_summary summary, struct mt_str bytes)
{
    int64_t version = 0;
    bool known = mt_str_eat(&bytes, MAGIC) && mt_parse_int(mt_str_split(&bytes, '\n'), &version) &&
                 version >= 1 && version <= current_version();
    struct mt_coder coder = {.in = {bytes}, .version = known ? (unsigned)version : 1};
    mt_coder_require(&coder, known);
    MT_TRY(code_summary(&coder, summary));
    if (mt_coder_is_intact(&coder) && !coder.in.rest.size)
        return NULL;
    return mt_error_new(
        "%s: its summary is damaged, or was written by a newer mtrace; check it with 'mtrace "
        "capture verify'",
        summary.trace->name);
}
