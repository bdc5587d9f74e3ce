#include "why/why.h"

#include "why/subject.h"

enum { LEAST_TO_TRIM = 1 << 15, LEAST_SHARE = 10 };

void mt_why_init(struct mt_why *why, const struct mt_trace *trace,
                 const struct mt_why_question *question)
{
    *why = (struct mt_why){.trace = trace,
                           .search = {.question = *question, .history = {.trace = trace}},
                           .trim_at = LEAST_TO_TRIM};
    mt_report_init(&why->waits, trace, &(struct mt_report_options){0});
    why->waits.findings.keeps_each = true;
}

static bool overlaps(const struct mt_finding *finding, struct mt_window window)
{
    return finding->ts_ns < window.to_ns &&
           mt_add_clamped(finding->ts_ns, MT_MAX(finding->dur_ns, 1)) > window.from_ns;
}

static bool may_matter(const void *state, const struct mt_finding *finding)
{
    const struct mt_search *search = state;
    for (size_t i = 0; i < search->windows.count; i++)
        if (overlaps(finding, search->windows.items[i]))
            return true;
    return false;
}

static struct mt_error *add_event(void *state, const struct mt_event *event,
                                  const struct mt_span *span)
{
    struct mt_why *why = state;
    MT_TRY(mt_search_add(&why->search, event, span));
    enum mt_event_kind kind = event->kind;
    if (kind == MT_EVENT_GAP || kind == MT_EVENT_STATE ||
        (kind >= MT_EVENT_PRIORITY && kind <= MT_EVENT_FULL))
        MT_TRY(mt_report_sink(&why->waits).event(&why->waits, event, span));
    if (why->search.history.changes < why->trim_at)
        return NULL;
    MT_TRY(mt_search_trim(&why->search));
    why->trim_at = 2 * why->search.history.changes + why->trace->tracks.count + LEAST_TO_TRIM;
    return mt_findings_keep(&why->waits.findings, may_matter, &why->search);
}

struct mt_sink mt_why_sink(struct mt_why *why)
{
    return (struct mt_sink){add_event, why};
}

/* A deadlock names only one of its threads, so any wait for a lock that never ends counts. */
static bool concerns(const struct mt_trace *trace, const struct mt_chain *chain,
                     const struct mt_finding *finding)
{
    for (size_t i = 0; i < chain->segments.count; i++) {
        const struct mt_segment *segment = &chain->segments.items[i];
        if (!overlaps(finding,
                      (struct mt_window){segment->ts_ns, segment->ts_ns + segment->dur_ns}))
            continue;
        for (uint32_t id = segment->link; id; id = chain->links.items[id].is.parent) {
            const struct mt_thread_activity *is = &chain->links.items[id].is;
            if (mt_trace_track(trace, is->thread)->name == finding->thread ||
                (finding->kind == MT_DEADLOCK && is->kind == MT_CAUSE_WAITING && is->holder))
                return true;
        }
    }
    return false;
}

static struct mt_error *compare_with_peers(struct mt_why *why, struct mt_why_answer *answer,
                                           const struct mt_report *stored)
{
    const struct mt_span *call = &answer->call.span;
    const struct mt_peers *peers = NULL;
    const struct mt_stats *stats = NULL;
    if (stored) {
        uint32_t number = mt_map_get(&stored->spans.index, mt_map_key(0, call->name));
        stats = number ? &stored->spans.rows.items[number - 1].stats : NULL;
    } else {
        peers = mt_search_peers(&why->search, call, &answer->peer_name);
        stats = peers ? &peers->stats : NULL;
    }
    if (stats && stats->count > call->whole) {
        answer->typical_ns = mt_stats_percentile(stats, 50);
        answer->peer_count = stats->count;
    }
    const struct mt_peer *typical = peers ? mt_search_typical(&why->search, peers, call) : NULL;
    answer->typical = typical ? &typical->call : NULL;
    if (typical)
        answer->typical_cpu_use = typical->cpu_use;
    struct mt_callees callees = {0};
    struct mt_error *error = mt_callees_of(&callees, &why->search.history, call);
    /* Async spans with one name and ID nest only because their ends cannot be told apart. */
    if (mt_trace_track(why->trace, call->track)->kind == MT_TRACK_ASYNC &&
        callees.rows.count == 2 && callees.rows.items[1].name == call->name)
        callees.rows.count = 1;
    if (!error)
        error = mt_callees_compare(&answer->callees, why->trace, &callees,
                                   typical ? &typical->callees : &(struct mt_callees){0});
    MT_VEC_FREE(&callees.rows);
    return error;
}

static struct mt_error *explain(struct mt_why *why, const struct mt_found_call *call,
                                const struct mt_report *stored)
{
    MT_TRY(MT_VEC_PUSH(&why->answers, (struct mt_why_answer){.call = *call, .typical_ns = -1}));
    struct mt_why_answer *answer = MT_VEC_LAST(&why->answers);
    struct mt_window window = mt_found_call_window(call);
    MT_TRY(mt_chain_follow(&answer->chain, &why->search.history, mt_why_thread_of(why->trace, call),
                           window));
    MT_TRY(mt_causes_add(&answer->causes, why->trace, &answer->chain));
    mt_causes_finish(&answer->causes);
    MT_TRY(mt_why_samples_find(&answer->samples, &why->search.history, &answer->chain));
    answer->cpu_use =
        mt_cpu_use_of(&why->search.history, mt_why_thread_of(why->trace, call), window);
    MT_TRY(mt_causes_add(&why->shared, why->trace, &answer->chain));
    why->dur_ns = mt_add_clamped(why->dur_ns, window.to_ns - window.from_ns);
    for (size_t i = 0; i < why->waits.findings.rows.count; i++) {
        const struct mt_finding *finding = &why->waits.findings.rows.items[i];
        if (overlaps(finding, window) && concerns(why->trace, &answer->chain, finding))
            MT_TRY(MT_VEC_PUSH(&answer->findings, finding));
    }
    if (call->span.name)
        return compare_with_peers(why, answer, stored);
    for (size_t i = 0; i < answer->causes.list.count; i++)
        if (answer->causes.list.items[i].kind == MT_CAUSE_MISSING)
            answer->call.span.quality = answer->causes.list.count > 1 ? MT_DEGRADED : MT_MISSING;
    return NULL;
}

static struct mt_error *share_callees(struct mt_why *why, struct mt_intern *names)
{
    for (size_t i = 0; i < why->answers.count; i++) {
        const struct mt_why_answer *answer = &why->answers.items[i];
        for (size_t k = 0; answer->typical && k < answer->callees.rows.count; k++) {
            const struct mt_callee_difference *row = &answer->callees.rows.items[k];
            int64_t extra_ns = row->here.total_ns - row->typical.total_ns;
            if (!row->name.size || extra_ns <= answer->call.span.total_ns / LEAST_SHARE)
                continue;
            uint32_t number;
            MT_TRY(mt_intern_add(names, row->name, &number));
            MT_TRY(MT_VEC_COVER(&why->shared_callees, number - 1));
            struct mt_shared_callee *shared = &why->shared_callees.items[number - 1];
            *shared = (struct mt_shared_callee){row->name, shared->calls + 1,
                                                mt_add_clamped(shared->extra_ns, extra_ns)};
        }
    }
    return NULL;
}

static int compare_shared(const void *left, const void *right)
{
    const struct mt_shared_callee *a = left;
    const struct mt_shared_callee *b = right;
    if (a->calls != b->calls)
        return MT_COMPARE(b->calls, a->calls);
    return a->extra_ns != b->extra_ns ? MT_COMPARE(b->extra_ns, a->extra_ns)
                                      : mt_str_compare(a->name, b->name);
}

static struct mt_error *count_overlaps(struct mt_why *why)
{
    struct mt_search *search = &why->search;
    search->windows.count = 0;
    for (size_t i = 0; i < search->found.count; i++)
        MT_TRY(MT_VEC_PUSH(&search->windows, mt_found_call_window(&search->found.items[i])));
    MT_VEC_SORT(&search->windows, mt_compare_windows);
    int64_t end_ns = INT64_MIN;
    for (size_t i = 0; i < search->windows.count; i++) {
        why->overlapping += search->windows.items[i].from_ns < end_ns;
        end_ns = MT_MAX(end_ns, search->windows.items[i].to_ns);
    }
    return NULL;
}

struct mt_error *mt_why_finish(struct mt_why *why, const struct mt_report *stored)
{
    struct mt_search *search = &why->search;
    MT_TRY(mt_report_finish(&why->waits));
    MT_TRY(MT_VEC_COVER(&search->history.tracks, why->trace->tracks.count));
    if (!search->question.name) {
        struct mt_found_call stretch;
        MT_TRY(mt_subject_stretch(search, &stretch));
        MT_TRY(MT_VEC_PUSH(&search->found, stretch));
    }
    mt_search_finish(search);
    if (!search->found.count)
        return mt_subject_no_call(search);
    for (size_t i = 0; i < search->found.count; i++)
        MT_TRY(explain(why, &search->found.items[i], stored));
    mt_causes_finish(&why->shared);
    MT_TRY(count_overlaps(why));
    struct mt_intern names = {0};
    struct mt_error *error = share_callees(why, &names);
    mt_intern_deinit(&names);
    MT_VEC_SORT(&why->shared_callees, compare_shared);
    return error;
}

void mt_why_deinit(struct mt_why *why)
{
    for (size_t i = 0; i < why->answers.count; i++) {
        struct mt_why_answer *answer = &why->answers.items[i];
        mt_chain_deinit(&answer->chain);
        mt_causes_deinit(&answer->causes);
        MT_VEC_FREE(&answer->findings);
        MT_VEC_FREE(&answer->samples.functions);
        mt_callee_differences_deinit(&answer->callees);
    }
    MT_VEC_FREE(&why->answers);
    mt_causes_deinit(&why->shared);
    MT_VEC_FREE(&why->shared_callees);
    mt_search_deinit(&why->search);
    mt_report_deinit(&why->waits);
}
