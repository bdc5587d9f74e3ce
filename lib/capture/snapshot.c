/* Ending the calls, states and holds would change the report, so it is done on a copy. The copy is
 * made by saving and loading, and then given the parts that a summary does not store. */
#include "capture/snapshot.h"

#include "event/pairing.h"

struct copy {
    struct mt_context context;
    struct mt_trace trace;
    struct mt_report report;
    struct mt_slowest slowest;
    struct mt_moments moments;
    struct mt_buf bytes;
};

static struct mt_error *copy_growths(struct mt_heap_use *to, const struct mt_heap_use *from)
{
    MT_TRY(MT_VEC_COPY(&to->growths, &from->growths));
    return mt_map_copy(&to->growth_index, &from->growth_index);
}

static struct mt_error *copy_report(struct mt_report *to, const struct mt_report *from)
{
    to->follows_wrap = from->follows_wrap;
    to->follows_restart = from->follows_restart;
    to->periods_since_ns = from->periods_since_ns;
    to->lost_until_ns = from->lost_until_ns;
    to->schedule.now_ns = from->schedule.now_ns;
    MT_TRY(MT_VEC_COPY(&to->schedule.tracks, &from->schedule.tracks));
    MT_TRY(MT_VEC_COPY(&to->schedule.running, &from->schedule.running));
    MT_TRY(MT_VEC_COPY(&to->schedule.waiters, &from->schedule.waiters));
    MT_TRY(MT_VEC_COPY(&to->periods.series, &from->periods.series));
    MT_TRY(MT_VEC_COPY(&to->periods.latest, &from->periods.latest));
    MT_TRY(mt_map_copy(&to->open_subnames, &from->open_subnames));
    return copy_growths(&to->heap, &from->heap);
}

static struct mt_error *copy_slowest(struct mt_slowest *to, const struct mt_slowest *from)
{
    for (size_t id = 0; id < from->tracks.count; id++) {
        MT_TRY(MT_VEC_COVER(&to->tracks, id));
        MT_TRY(MT_VEC_COPY(&to->tracks.items[id].open, &from->tracks.items[id].open));
    }
    to->ended = from->ended;
    return MT_VEC_COPY(&to->history, &from->history);
}

static struct mt_error *end_copy(struct mt_summary live, struct copy *copy, struct mt_buf *out)
{
    struct mt_source *source;
    MT_TRY(mt_trace_add_source(&copy->trace, live.trace->name, &source));
    struct mt_summary summary = {&copy->trace, &copy->report, &copy->slowest, &copy->moments};
    struct mt_moments *moments = live.moments;
    live.moments = &copy->moments; /* they need no copy */
    MT_TRY(mt_summary_encode(live, &copy->bytes));
    MT_TRY(mt_summary_load(summary, mt_buf_str(&copy->bytes)));
    MT_TRY(copy_report(&copy->report, live.report));
    MT_TRY(copy_slowest(&copy->slowest, live.slowest));
    struct mt_sink sinks[] = {mt_report_sink(&copy->report), mt_slowest_sink(&copy->slowest)};
    MT_TRY(mt_pairing_end_copy(live.trace, &copy->trace, sinks, MT_COUNT(sinks)));
    summary.moments = moments;
    return mt_summary_save(summary, out);
}

struct mt_error *mt_snapshot_save(struct mt_summary live, struct mt_buf *out)
{
    struct copy copy = {.slowest.trace = &copy.trace};
    mt_trace_init(&copy.trace, &copy.context, live.trace->name);
    mt_report_init(&copy.report, &copy.trace, &live.report->options);
    struct mt_error *error = end_copy(live, &copy, out);
    mt_buf_deinit(&copy.bytes);
    mt_moments_deinit(&copy.moments);
    mt_slowest_deinit(&copy.slowest);
    mt_report_deinit(&copy.report);
    mt_trace_deinit(&copy.trace);
    mt_context_deinit(&copy.context);
    return error;
}
