#include "analysis/budget_case.h"

#include "analysis/coverage.h"

static void set_track(struct mt_budget_case *found, const struct mt_trace *trace, mt_track_id id)
{
    const struct mt_track *track = mt_trace_track(trace, id);
    found->track = mt_trace_name(trace, track->name);
    found->track_id = track->id;
    if (track->kind != MT_TRACK_THREAD)
        return;
    int64_t number;
    found->by_id = !found->track.size || mt_parse_int(found->track, &number);
    for (mt_track_id other = 1; other < trace->tracks.count && !found->by_id; other++)
        found->by_id = mt_trace_track(trace, other)->kind == MT_TRACK_THREAD &&
                       mt_trace_track(trace, other)->name == track->name &&
                       mt_trace_track(trace, other)->id != track->id;
}

struct mt_budget_case mt_budget_case_of_call(const struct mt_report *report,
                                             const struct mt_report_call *call, bool is_slowest)
{
    const struct mt_trace *trace = report->trace;
    if (!call->path && !call->stack)
        return (struct mt_budget_case){0};
    struct mt_budget_case found = {.kind = MT_CASE_CALL, .begin_ns = call->begin_ns};
    if (is_slowest && !mt_coverage_of(trace).selected)
        return found;
    if (call->path) {
        set_track(&found, trace, trace->paths.items[call->path].track);
    } else {
        struct mt_str stack = mt_trace_name(trace, call->stack);
        found.track = mt_str_split(&stack, '\0');
    }
    return found;
}

static struct mt_budget_case case_of_frame(const struct mt_trace *trace,
                                           const struct mt_worst_case *worst)
{
    const struct mt_frame_row *row = worst->frames;
    const struct mt_worst_frame *frame = row->worst;
    struct mt_budget_case found = {.kind = MT_CASE_CALL,
                                   .name = mt_trace_name(trace, frame->name),
                                   .begin_ns = frame->span_ts_ns,
                                   .track = mt_trace_name(trace, row->name)};
    if (worst->is_interval)
        found = (struct mt_budget_case){.kind = MT_CASE_STRETCH,
                                        .begin_ns = worst->ts_ns,
                                        .end_ns = mt_add_clamped(worst->ts_ns, worst->dur_ns),
                                        .track = found.track};
    if (row->track)
        set_track(&found, trace, row->track);
    return found;
}

static bool has_delay(const struct mt_delay *delay, const struct mt_worst_case *worst)
{
    if (worst->quality != MT_VALID)
        return delay->max_cut_ts_ns == worst->ts_ns && delay->max_cut_ns == worst->dur_ns;
    return delay->max_ts_ns == worst->ts_ns && mt_stats_max(&delay->stats) == worst->dur_ns;
}

struct mt_budget_case mt_budget_case_of_worst(const struct mt_report *report, struct mt_str name,
                                              const struct mt_budget_metric *metric,
                                              const struct mt_worst_case *worst)
{
    const struct mt_trace *trace = report->trace;
    if (worst->frames)
        return case_of_frame(trace, worst);
    if (!worst->known || worst->dur_ns <= 0 || (worst->finding && !worst->finding->thread))
        return (struct mt_budget_case){0};
    struct mt_budget_case found = {
        .kind = MT_CASE_STRETCH,
        .begin_ns = worst->ts_ns,
        .end_ns = mt_add_clamped(worst->ts_ns, worst->dur_ns),
        .track = worst->finding ? mt_trace_name(trace, worst->finding->thread) : name};
    mt_name_id wanted = mt_intern_find(&trace->names, name);
    for (mt_track_id id = 1; metric->is_about_delays && id < trace->tracks.count; id++) {
        const struct mt_delay *delays = report->tracks.items[id].task.delays;
        if (mt_trace_track(trace, id)->name == wanted &&
            has_delay(&delays[metric->single - MT_SINGLE_LATENCY], worst)) {
            set_track(&found, trace, id);
            break;
        }
    }
    return found;
}

static uint64_t start_key(struct mt_str name, int64_t ts_ns)
{
    return mt_hash_mix(mt_hash_text(name) + (uint64_t)ts_ns);
}

static struct mt_error *note_start(void *state, const struct mt_event *event,
                                   const struct mt_span *span)
{
    struct mt_kept_cases *kept = state;
    if (event->kind == MT_EVENT_STATE)
        return mt_map_put(&kept->starts, start_key(MT_STR(""), event->ts_ns), 1);
    if (event->kind != MT_EVENT_END || !span)
        return NULL;
    return mt_map_put(&kept->starts,
                      start_key(mt_trace_name(kept->trace, span->name), span->begin_ns), 1);
}

struct mt_sink mt_kept_cases_sink(struct mt_kept_cases *kept, const struct mt_trace *trace)
{
    kept->trace = trace;
    return (struct mt_sink){note_start, kept};
}

bool mt_kept_cases_have(const struct mt_kept_cases *kept, struct mt_str name,
                        const struct mt_budget_case *wanted)
{
    if (wanted->kind == MT_CASE_STRETCH)
        name = MT_STR("");
    else if (wanted->name.size)
        name = wanted->name;
    return mt_map_get(&kept->starts, start_key(name, wanted->begin_ns)) != 0;
}

void mt_kept_cases_deinit(struct mt_kept_cases *kept)
{
    mt_map_deinit(&kept->starts);
}
