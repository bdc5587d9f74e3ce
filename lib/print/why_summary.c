/* The sentences that open an answer of `mtrace why`: how slow it was, and the largest reason. */
#include "print/why_words.h"

enum phase { RUNS, IS_READY, WAITS, IS_UNKNOWN, PHASES };

static enum phase phase_of(const struct mt_link *link)
{
    switch (link->is.kind) {
    case MT_CAUSE_RUNNING:
        return RUNS;
    case MT_CAUSE_INTERRUPTED:
    case MT_CAUSE_PREEMPTED:
        return IS_READY;
    case MT_CAUSE_MISSING:
        return IS_UNKNOWN;
    default:
        return WAITS;
    }
}

/* What a thread did for the longest, and its longest link of that phase. */
struct main_phase {
    int64_t dur_ns;
    const struct mt_link *link;
};

static struct main_phase main_phase_under(const struct mt_chain *chain,
                                          const struct mt_link *parent)
{
    struct main_phase phases[PHASES] = {{0}};
    struct main_phase longest = {0, &chain->links.items[parent->first_child]};
    for (uint32_t id = parent->first_child; id; id = chain->links.items[id].next_sibling) {
        const struct mt_link *link = &chain->links.items[id];
        struct main_phase *phase = &phases[phase_of(link)];
        phase->dur_ns += link->dur_ns;
        phase->link = phase->link ? phase->link : link;
        longest = phase->dur_ns > longest.dur_ns ? *phase : longest;
    }
    return longest;
}

static void put_ratio(struct mt_buf *buf, const struct mt_trace *trace,
                      const struct mt_why_answer *answer, int64_t dur_ns)
{
    if (answer->typical_ns < 0) {
        mt_buf_puts(buf, answer->call.span.whole ? "; it is the only whole call of its name"
                                                 : "; there is no whole call to compare it with");
        return;
    }
    struct mt_label typical = mt_label_duration(answer->typical_ns);
    double ratio = answer->typical_ns ? (double)dur_ns / (double)answer->typical_ns : 0;
    if (ratio >= 1.5)
        mt_buf_printf(buf, ", %.*f times the typical %s", ratio < 9.95, ratio, typical.text);
    else
        mt_buf_printf(buf, "; a typical call takes %s", typical.text);
    if (answer->typical && answer->typical->track != answer->call.span.track &&
        mt_trace_track(trace, answer->typical->track)->kind == MT_TRACK_THREAD)
        mt_buf_puts(buf, " (over several threads)");
    else if (answer->peer_count < 10)
        mt_buf_printf(buf, " (of %d call%s)", (int)answer->peer_count,
                      mt_plural(answer->peer_count));
}

static void put_opening(struct mt_buf *buf, const struct mt_trace *trace,
                        const struct mt_why_answer *answer)
{
    const struct mt_found_call *call = &answer->call;
    int64_t dur_ns = call->end_ns - call->span.begin_ns;
    if (!call->span.name) {
        mt_buf_printf(buf, "This is the %s of ", mt_label_duration(dur_ns).text);
        mt_why_put_track(buf, trace, call->span.track, true);
        mt_buf_printf(buf, " from %s s on.", mt_label_seconds(call->span.begin_ns).text);
        return;
    }
    mt_why_put_name(buf, mt_trace_name(trace, call->span.name));
    bool spans_gap = dur_ns != call->span.total_ns;
    mt_buf_printf(buf, " took %s%s on ", call->begin_seen && call->end_seen ? "" : "at least ",
                  mt_label_duration(dur_ns).text);
    mt_why_put_track(buf, trace, mt_why_thread_of(trace, call), true);
    mt_buf_printf(buf, " at %s s", mt_label_seconds(call->span.begin_ns).text);
    if (!call->begin_seen || !call->end_seen)
        mt_buf_printf(buf, " (its %s not in the trace)",
                      call->begin_seen ? "end is"
                      : call->end_seen ? "start is"
                                       : "start and end are");
    if (spans_gap)
        mt_buf_printf(buf, ", if it went on through the %s without data",
                      mt_label_duration(dur_ns - call->span.total_ns).text);
    put_ratio(buf, trace, answer, dur_ns);
    mt_buf_char(buf, '.');
}

/* Names the largest part of a phase that has several. */
static void put_phase(struct mt_buf *buf, const struct mt_trace *trace, struct main_phase phase)
{
    static const char *const verbs[PHASES] = {"ran", "was kept from the CPU",
                                              "was in several waits", "was in an unknown state"};
    if (phase.dur_ns != phase.link->dur_ns)
        mt_buf_printf(buf, "%s, and for %s of that it ", verbs[phase_of(phase.link)],
                      mt_label_duration(phase.link->dur_ns).text);
    mt_why_put_activity(buf, trace, phase.link);
}

/* A link that is most of its phase stands for it. */
static struct main_phase simplified(struct main_phase phase)
{
    if (phase.link->dur_ns >= phase.dur_ns - phase.dur_ns / 4)
        phase.dur_ns = phase.link->dur_ns;
    return phase;
}

static void put_further(struct mt_buf *buf, const struct mt_trace *trace, struct main_phase phase,
                        const struct mt_link *after)
{
    if (phase.dur_ns == after->dur_ns)
        mt_buf_puts(buf, "; all that time, ");
    else
        mt_buf_printf(buf, "; for %s of that, ", mt_label_duration(phase.dur_ns).text);
    uint32_t passed = phase.link->depth - after->depth - 1;
    if (passed)
        mt_buf_printf(buf, "behind %s more wait%s, ", mt_label_count(passed).text,
                      mt_plural(passed));
    mt_why_put_track(buf, trace, phase.link->is.thread, true);
    mt_buf_char(buf, ' ');
    mt_why_put_activity(buf, trace, phase.link);
}

/* Tells the first wait, the last one and the cause, while they explain a fifth of the first. It
 * stops at a waker that may be chance. */
static enum phase put_reason(struct mt_buf *buf, const struct mt_trace *trace,
                             const struct mt_chain *chain)
{
    const struct mt_link *root = chain->links.items;
    struct main_phase first = simplified(main_phase_under(chain, root));
    if (first.dur_ns == root->dur_ns &&
        mt_trace_track(trace, first.link->is.thread)->kind == MT_TRACK_ASYNC)
        mt_buf_puts(buf, " It ");
    else
        mt_buf_printf(buf, " For %s (%s) it ", mt_label_duration(first.dur_ns).text,
                      mt_label_percent(first.dur_ns, root->dur_ns).text);
    put_phase(buf, trace, first);
    struct main_phase before = first;
    struct main_phase last = first;
    while (last.link->first_child && !(last.link->is.flags & MT_MAY_BE_CHANCE)) {
        struct main_phase next = main_phase_under(chain, last.link);
        next.dur_ns = next.link->dur_ns;
        if (next.dur_ns < first.link->dur_ns / 5)
            break;
        before = last;
        last = next;
    }
    if (before.link != first.link)
        put_further(buf, trace, before, first.link);
    if (last.link != first.link)
        put_further(buf, trace, last, before.link);
    mt_buf_char(buf, '.');
    return phase_of(first.link);
}

/* Prefers the outermost callee that a typical call lacks, if such callees explain half of the
 * increase by their own time. Otherwise it would be a mere wrapper. */
static const struct mt_callee_difference *main_callee(const struct mt_why_answer *answer)
{
    int64_t extra_ns =
        answer->call.span.total_ns - (answer->typical ? answer->typical->total_ns : 0);
    int64_t new_ns = 0;
    for (size_t i = 0; answer->typical && i < answer->callees.rows.count; i++)
        if (!answer->callees.rows.items[i].typical.calls)
            new_ns += answer->callees.rows.items[i].here.self_ns;
    const struct mt_callee_difference *best = NULL;
    for (size_t i = 0; i < answer->callees.rows.count; i++) {
        const struct mt_callee_difference *row = &answer->callees.rows.items[i];
        if (new_ns > extra_ns / 2 && !row->typical.calls && row->here.total_ns >= extra_ns / 2 &&
            row->here.total_ns <= new_ns + new_ns / 4)
            return row;
        if (!best ||
            row->here.self_ns - row->typical.self_ns > best->here.self_ns - best->typical.self_ns)
            best = row;
    }
    return best;
}

static void put_callee(struct mt_buf *buf, const struct mt_why_answer *answer)
{
    const struct mt_callee_difference *row = main_callee(answer);
    int64_t total_ns = answer->call.span.total_ns;
    if (answer->callees.rows.count < 2 ||
        (answer->typical && total_ns - answer->typical->total_ns <= total_ns / 10))
        return;
    mt_buf_char(buf, ' ');
    if (row->here.calls > 1)
        mt_buf_printf(buf, "%s calls of ", mt_label_count(row->here.calls).text);
    mt_why_put_name(buf, row->name.size ? row->name : MT_STR("Its own part, without callees,"));
    mt_buf_printf(buf, " took %s",
                  mt_label_duration(row->name.size ? row->here.total_ns : row->here.self_ns).text);
    struct mt_label usual =
        mt_label_duration(row->name.size ? row->typical.total_ns : row->typical.self_ns);
    if (answer->typical && !row->typical.calls)
        mt_buf_puts(buf, ", and a typical call does not run it");
    else if (answer->typical && row->typical.calls != row->here.calls)
        mt_buf_printf(buf, "; a typical call runs it %s time%s, for %s",
                      mt_label_count(row->typical.calls).text, mt_plural(row->typical.calls),
                      usual.text);
    else if (answer->typical)
        mt_buf_printf(buf, ", against %s in a typical call", usual.text);
    mt_buf_char(buf, '.');
}

static bool is_mostly_inversion(const struct mt_why_answer *answer)
{
    const struct mt_found_call *call = &answer->call;
    int64_t inverted_ns = 0;
    for (size_t i = 0; i < answer->findings.count; i++) {
        const struct mt_finding *finding = answer->findings.items[i];
        if (finding->kind == MT_PRIORITY_INVERSION)
            inverted_ns += MT_MIN(finding->ts_ns + finding->dur_ns, call->end_ns) -
                           MT_MAX(finding->ts_ns, call->span.begin_ns);
    }
    return inverted_ns > (call->end_ns - call->span.begin_ns) / 2;
}

/* The cores of a phone differ in speed even at one frequency. */
static bool may_be_slower(struct mt_cpu_use use, struct mt_cpu_use typical)
{
    return use.mean_khz && typical.mean_khz &&
           (!(use.cpus & typical.cpus) || use.mean_khz + use.mean_khz / 3 < typical.mean_khz);
}

void mt_why_put_summary(struct mt_buf *buf, const struct mt_why *why,
                        const struct mt_why_answer *answer)
{
    put_opening(buf, why->trace, answer);
    if (!answer->chain.segments.count)
        return;
    if (mt_why_knows_no_cause(answer) && answer->call.span.name) {
        put_callee(buf, answer);
        return;
    }
    const struct mt_link *first =
        &answer->chain.links.items[answer->chain.links.items[0].first_child];
    if (first->is.flags & MT_GUESSED && first->is.other) {
        mt_buf_puts(buf, " It belongs to no thread, so the causes below are only those of ");
        mt_why_put_track(buf, why->trace, first->is.other, true);
        mt_buf_puts(buf, ", which finished it.");
        return;
    }
    enum phase phase = put_reason(buf, why->trace, &answer->chain);
    if (phase == WAITS && is_mostly_inversion(answer))
        mt_buf_puts(buf, " This is a priority inversion.");
    if (answer->typical && (phase == RUNS || phase == IS_UNKNOWN))
        put_callee(buf, answer);
    if (phase == RUNS && may_be_slower(answer->cpu_use, answer->typical_cpu_use)) {
        mt_buf_puts(buf, " It ran ");
        mt_why_put_cpu_use(buf, answer->cpu_use);
        mt_buf_puts(buf, ", and a typical call ");
        mt_why_put_cpu_use(buf, answer->typical_cpu_use);
        mt_buf_char(buf, '.');
    }
}
