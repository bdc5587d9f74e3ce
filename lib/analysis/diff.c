#include "analysis/diff.h"

#include <assert.h>
#include <math.h>

#include "analysis/aliases.h"
#include "event/sampling.h"

enum { PARTIAL_PERCENT = 10, FEWEST_RUNS_WITH_SPREAD = 3 };

/* What one run measured for one name. */
struct mt_diff_measure {
    mt_uint128 whole_sum; /* the wall time of the whole calls */
    int64_t whole_calls;
    int64_t calls;
    int64_t estimated_calls;
    int64_t wall_ns;
    int64_t total_ns; /* this and `self_ns` are in the time that is compared */
    int64_t self_ns;
    size_t run;      /* the old runs are numbered first */
    size_t previous; /* one more than the index of the name's measure before this, or 0 */
    int64_t parts;   /* the number of a report's rows that it adds up */
    bool renamed;    /* the events of its run were renamed before they were measured */
};

/* One name. If it has too few runs for a row of its own, it joins the family of the names that
 * differ from it only in their numbers. */
struct mt_diff_entry {
    size_t last;      /* one more than the index of its last measure, or 0 */
    int64_t runs[2];  /* how many have it, on each side */
    int64_t names[2]; /* how many names of a side's first such run were renamed to it */
    uint32_t next_member;
    uint32_t first_member; /* of the family that has this name; both are a name plus 1, or 0 */
    bool lacks_cpu;
    bool repeats; /* some run has other than exactly one call of it, so it is no id */
    bool has_ids; /* the family that has this name has an id that only one side has */
};

static size_t run_count(const struct mt_diff *diff)
{
    return (size_t)(diff->sides[MT_OLD].runs + diff->sides[MT_NEW].runs);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (a) {
        int64_t rest = b % a;
        b = a;
        a = rest;
    }
    return b;
}

static bool uses_cpu_time(const struct mt_diff *diff)
{
    return diff->options.by_cpu && !diff->weighed;
}

static struct mt_error *add_measure(struct mt_diff *diff, enum mt_diff_which which, uint32_t name,
                                    const struct mt_report_row *row, bool renamed)
{
    MT_TRY(MT_VEC_COVER(&diff->entries, name));
    struct mt_diff_entry *entry = &diff->entries.items[name];
    struct mt_diff_measure measure = {.whole_sum = row->stats.sum,
                                      .whole_calls = row->stats.count,
                                      .calls = row->calls,
                                      .estimated_calls = row->estimated_calls,
                                      .wall_ns = row->total_ns,
                                      .total_ns = uses_cpu_time(diff) ? row->cpu_ns : row->total_ns,
                                      .self_ns =
                                          uses_cpu_time(diff) ? row->self_cpu_ns : row->self_ns,
                                      .run = run_count(diff) - 1,
                                      .previous = entry->last,
                                      .renamed = renamed};
    if (uses_cpu_time(diff) && (measure.total_ns < 0 || measure.self_ns < 0)) {
        diff->without_cpu += !entry->lacks_cpu;
        entry->lacks_cpu = true;
        return NULL;
    }
    bool first_of_run = !entry->last || diff->measures.items[entry->last - 1].run != measure.run;
    entry->repeats |= !first_of_run || row->calls != 1 || diff->weighed;
    entry->runs[which] += first_of_run;
    entry->names[which] += entry->runs[which] == 1;
    entry->last = diff->measures.count + 1;
    diff->sides[which].self_ns = mt_add_clamped(diff->sides[which].self_ns, measure.self_ns);
    diff->tick_ns = common_divisor(diff->tick_ns, MT_MAX(measure.total_ns, 0));
    diff->tick_ns = common_divisor(diff->tick_ns, MT_MAX(measure.self_ns, 0));
    return MT_VEC_PUSH(&diff->measures, measure);
}

static struct mt_error *check_run(struct mt_diff *diff, const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    bool has_events = diff->sides[MT_OLD].coverage.events || diff->sides[MT_NEW].coverage.events;
    if (has_events && trace->events && report->weighed != diff->weighed)
        return mt_error_new(
            "%s: samples cannot be compared with timed calls; give two inputs of the same kind",
            trace->name);
    if (diff->sides[MT_OLD].first)
        MT_TRY(mt_sampling_check(diff->sides[MT_OLD].first->trace, trace, "compared with"));
    diff->weighed |= report->weighed;
    if (diff->weighed && (diff->options.gate == MT_GATE_PER_CALL || diff->options.min_time.given))
        return mt_error_usage("%s: samples have weights and no calls or durations; leave out %s",
                              trace->name,
                              diff->options.min_time.given ? "--min-time" : "--gate per-call");
    if (uses_cpu_time(diff) && !trace->has_cpu_time)
        return mt_error_new("%s: this trace has no CPU time, because it does not record which task "
                            "ran when; use --time wall, or record task switches too",
                            trace->name);
    return NULL;
}

static void add_coverage(struct mt_coverage *sum, struct mt_coverage part)
{
    sum->selected |= part.selected;
    sum->events = mt_add_clamped(sum->events, part.events);
    sum->overwritten = mt_add_clamped(sum->overwritten, part.overwritten);
    sum->dropped = mt_add_clamped(sum->dropped, part.dropped);
    sum->lost = mt_add_clamped(sum->lost, part.lost);
    sum->breaks_off |= part.breaks_off;
    sum->joined_late |= part.joined_late;
    sum->lost_uncounted |= part.lost_uncounted;
    mt_metric_add_optional(&sum->run_events, part.run_events);
    sum->seen_ns = mt_add_clamped(sum->seen_ns, part.seen_ns);
    sum->missing_ns = mt_add_clamped(sum->missing_ns, part.missing_ns);
    sum->whole = sum->events && !mt_coverage_has_loss(sum);
}

static void count_run(struct mt_diff_side *side, const struct mt_report *report)
{
    enum mt_quality quality = mt_trace_quality(report->trace);
    if (!side->runs++)
        side->first = report;
    side->empty_runs += !report->trace->events;
    side->duration_ns = mt_add_clamped(side->duration_ns, mt_trace_duration_ns(report->trace));
    side->quality = MT_MAX(side->quality, quality);
    add_coverage(&side->coverage, mt_coverage_of(report->trace));
}

/* Returns the words of a report's selection without its renaming, which comes last in them. */
static struct mt_str narrowing_of(const struct mt_report *report)
{
    struct mt_str words = mt_trace_name(report->trace, report->trace->selected);
    for (size_t at = 0; at < words.size; at++) {
        struct mt_str rest = mt_str_tail(words, at);
        if ((!at || words.data[at - 1] == ' ') &&
            (mt_str_starts(rest, "--rename ") || mt_str_is(rest, "--ignore-numbers")))
            words.size = at ? at - 1 : 0;
    }
    return words;
}

/* Returns a row's name. That of an interrupt is the one in the first run, which may have been read
 * with a vector table that this one lacks, or without one. */
static struct mt_str name_of_row(const struct mt_diff *diff, const struct mt_trace *trace,
                                 const struct mt_map *interrupt_of, const struct mt_report_row *row)
{
    mt_track_id id = mt_map_get(interrupt_of, row->name);
    const struct mt_trace *first = diff->sides[MT_OLD].first->trace;
    for (mt_track_id other = 1; id && other < first->tracks.count; other++) {
        const struct mt_track *ours = mt_trace_track(trace, id);
        const struct mt_track *theirs = mt_trace_track(first, other);
        struct mt_str name = mt_trace_name(first, theirs->name);
        if (theirs->kind == MT_TRACK_INTERRUPT && theirs->id == ours->id &&
            (mt_str_equal(name, mt_trace_name(trace, mt_track_alias(ours))) ||
             mt_str_equal(row->text, mt_trace_name(first, mt_track_alias(theirs)))))
            return name;
    }
    return row->text;
}

/* Returns the row as it would be without the kernel's spans. */
static struct mt_report_row with_kernel_time(const struct mt_report *report,
                                             struct mt_report_row row)
{
    struct mt_kernel_time time = mt_kernel_time_of(&report->kernel_times, row.name);
    row.self_ns = mt_add_clamped(row.self_ns, time.wall_ns);
    mt_metric_add_optional(&row.self_cpu_ns, time.cpu_ns);
    return row;
}

struct mt_error *mt_diff_add_run(struct mt_diff *diff, enum mt_diff_which which,
                                 const struct mt_report *report, const struct mt_renaming *renaming)
{
    static const struct mt_renaming unchanged;
    assert(which == MT_NEW ? diff->sides[MT_OLD].runs : !diff->sides[MT_NEW].runs);
    MT_TRY(check_run(diff, report));
    count_run(&diff->sides[which], report);
    struct mt_str narrowing = narrowing_of(report);
    diff->selections_differ |=
        !diff->options.selects && !mt_str_equal(narrowing, narrowing_of(diff->sides[MT_OLD].first));
    bool renamed = narrowing.size < mt_trace_name(report->trace, report->trace->selected).size;
    struct mt_renamer renamer = {0};
    struct mt_error *error = mt_renamer_init(&renamer, renaming ? renaming : &unchanged);
    struct mt_map interrupt_of = {0};
    for (mt_track_id id = 1; !error && id < report->trace->tracks.count; id++)
        if (mt_trace_track(report->trace, id)->kind == MT_TRACK_INTERRUPT)
            error = mt_map_put(&interrupt_of, mt_trace_track(report->trace, id)->name, id);
    int64_t kernel_rows = 0;
    for (size_t i = 0; !error && i < report->spans.rows.count; i++) {
        struct mt_report_row row = report->spans.rows.items[i];
        bool is_kernel = mt_trace_is_kernel_span(report->trace, row.name);
        kernel_rows += is_kernel;
        if (!diff->options.kernel_spans) {
            if (is_kernel)
                continue;
            row = with_kernel_time(report, row);
        }
        struct mt_str text = name_of_row(diff, report->trace, &interrupt_of, &row);
        uint32_t name;
        if (!(error = mt_renamer_apply(&renamer, text, &text)) &&
            !(error = mt_intern_add(&diff->names, text, &name)))
            error = add_measure(diff, which, name, &row, renamed);
    }
    diff->sides[which].kernel_rows = MT_MAX(diff->sides[which].kernel_rows, kernel_rows);
    mt_map_deinit(&interrupt_of);
    mt_renamer_deinit(&renamer);
    return error;
}

/* Adds a name's measures to `sums`, which has one for each run. There, `previous` is nonzero if
 * the run has any. */
static void gather(const struct mt_diff *diff, uint32_t name, struct mt_diff_measure *sums)
{
    for (size_t at = diff->entries.items[name].last; at;) {
        const struct mt_diff_measure *part = &diff->measures.items[at - 1];
        struct mt_diff_measure *sum = &sums[part->run];
        sum->whole_sum += part->whole_sum;
        sum->whole_calls = mt_add_clamped(sum->whole_calls, part->whole_calls);
        mt_metric_add_optional(&sum->calls, part->calls);
        sum->estimated_calls = mt_add_clamped(sum->estimated_calls, part->estimated_calls);
        sum->wall_ns = mt_add_clamped(sum->wall_ns, part->wall_ns);
        sum->total_ns = mt_add_clamped(sum->total_ns, part->total_ns);
        sum->self_ns = mt_add_clamped(sum->self_ns, part->self_ns);
        sum->parts++;
        sum->renamed = part->renamed;
        sum->previous = at;
        at = part->previous;
    }
}

/* A report has the CPU time only of all calls together. If some are cut short or recursive, a call
 * gets the same share of its wall time as they do. A hung call may have had no CPU time at all, so
 * the whole calls then get as much of it as fits in their wall time. */
static int64_t time_per_call(const struct mt_diff_measure *sum)
{
    int64_t wall_ns = mt_report_mean_with_hangs(
        &(struct mt_report_row){.calls = sum->calls,
                                .estimated_calls = sum->estimated_calls,
                                .total_ns = sum->wall_ns,
                                .stats = {.count = sum->whole_calls, .sum = sum->whole_sum}});
    if (wall_ns <= 0 || sum->total_ns >= sum->wall_ns)
        return wall_ns;
    if (sum->calls > 0 && wall_ns == sum->wall_ns / sum->calls) {
        int64_t of_all = sum->total_ns / sum->calls;
        if (sum->whole_calls <= 0)
            return of_all;
        int64_t whole_ns =
            sum->whole_sum < (mt_uint128)sum->total_ns ? (int64_t)sum->whole_sum : sum->total_ns;
        return MT_MAX(of_all, whole_ns / sum->whole_calls);
    }
    return (int64_t)((mt_uint128)wall_ns * (mt_uint128)sum->total_ns / (mt_uint128)sum->wall_ns);
}

static struct mt_diff_metric metric_of(const struct mt_spread *sides)
{
    const struct mt_spread *old = &sides[MT_OLD];
    const struct mt_spread *new = &sides[MT_NEW];
    struct mt_diff_metric metric = {mt_spread_mean(old), mt_spread_mean(new), NAN};
    if (metric.old > 0 && metric.new >= 0)
        metric.percent = !new->max || (old->min == old->max && new->min == new->max)
                             ? 100 * (double)(metric.new - metric.old) / (double)metric.old
                             : 100 * expm1(new->mean - old->mean);
    return metric;
}

static enum mt_diff_which side_of(const struct mt_diff *diff, size_t run)
{
    return run < (size_t)diff->sides[MT_OLD].runs ? MT_OLD : MT_NEW;
}

/* Returns the greatest time per call of the runs that have a whole call, or -1 if none has. */
static int64_t greatest_time_per_call(const struct mt_diff *diff,
                                      const struct mt_diff_measure *sums)
{
    int64_t greatest = -1;
    for (size_t run = 0; run < run_count(diff); run++) {
        int64_t time = sums[run].whole_calls > 0 ? time_per_call(&sums[run]) : -1;
        greatest = MT_MAX(greatest, time);
    }
    return greatest;
}

/* A run without a whole call has only a lower bound of the time per call, which tells something
 * only if it exceeds `greatest`. The duration of a call that ends in no run, such as main, is only
 * the length of the run. */
static int64_t known_time_per_call(const struct mt_diff_measure *sum, int64_t greatest)
{
    int64_t time = time_per_call(sum);
    return sum->whole_calls > 0 || (greatest >= 0 && time >= greatest) ? time : -1;
}

static struct mt_error *find_time(struct mt_diff *diff, const struct mt_diff_measure *sums,
                                  bool is_total, struct mt_diff_time *time)
{
    struct mt_spread all[2] = {0};
    struct mt_spread trimmed[2];
    double tick = (double)MT_MAX(diff->tick_ns, 1);
    int64_t greatest = is_total ? -1 : greatest_time_per_call(diff, sums);
    size_t run = 0;
    for (size_t which = 0; which < MT_COUNT(all); which++) {
        diff->values.count = 0;
        for (size_t end = run + (size_t)diff->sides[which].runs; run < end; run++) {
            const struct mt_diff_measure *sum = &sums[run];
            struct mt_diff_value value = {sum->total_ns, tick};
            if (!is_total)
                value = (struct mt_diff_value){known_time_per_call(sum, greatest),
                                               fmax(tick / (double)MT_MAX(sum->calls, 1), 1)};
            if (!sum->previous || value.value < 0)
                continue;
            mt_spread_add(&all[which], value.value, value.step);
            MT_TRY(MT_VEC_PUSH(&diff->values, value));
        }
        trimmed[which] = mt_diff_trim(diff->values.items, diff->values.count);
    }
    const struct mt_spread *old = &all[MT_OLD];
    const struct mt_spread *new = &all[MT_NEW];
    *time = (struct mt_diff_time){.metric = metric_of(all), .least_percent = NAN};
    if (!old->count || !new->count)
        return NULL;
    time->ratio = mt_spread_ratio(old, new);
    if (new->min > old->max)
        time->least_percent =
            old->max ? 100 * (double)(new->min - old->max) / (double)old->max : INFINITY;
    if (trimmed[MT_OLD].count < old->count || trimmed[MT_NEW].count < new->count) {
        time->trimmed_metric = metric_of(trimmed);
        time->trimmed_ratio = mt_spread_ratio(&trimmed[MT_OLD], &trimmed[MT_NEW]);
    }
    return NULL;
}

/* Sets the flags that say why a row's total may not be comparable. */
static void find_doubts(const struct mt_diff *diff, const struct mt_diff_measure *sums,
                        struct mt_diff_row *row)
{
    int64_t cut_calls[2] = {0};
    bool nests_once = false;
    bool adds_names = false;
    for (size_t run = 0; !diff->weighed && run < run_count(diff); run++) {
        const struct mt_diff_measure *sum = &sums[run];
        int64_t *most = &cut_calls[side_of(diff, run)];
        int64_t cut = MT_MAX(sum->calls, 0) - sum->whole_calls;
        *most = MT_MAX(*most, cut);
        nests_once |= sum->renamed && sum->parts == 1 &&
                      (sum->whole_sum > (mt_uint128)sum->wall_ns || cut > 0);
        adds_names |= sum->parts > 1;
    }
    row->cut_off = cut_calls[MT_NEW] > cut_calls[MT_OLD];
    row->nesting_differs = nests_once && adds_names;
}

/* Makes a row of the gathered sums, and clears them. */
static struct mt_error *add_row(struct mt_diff *diff, uint32_t name, struct mt_diff_measure *sums,
                                bool paired)
{
    struct mt_spread calls[2] = {0};
    struct mt_spread self[2] = {0};
    struct mt_diff_row row = {.name = mt_intern_text(&diff->names, name),
                              .paired = paired,
                              .estimated = diff->sides[MT_NEW].first->trace->sampling.by_interval};
    MT_TRY(find_time(diff, sums, false, &row.per_call));
    MT_TRY(find_time(diff, sums, true, &row.total));
    find_doubts(diff, sums, &row);
    for (size_t run = 0; run < run_count(diff); run++) {
        struct mt_diff_measure *sum = &sums[run];
        enum mt_diff_which which = side_of(diff, run);
        if (!sum->previous)
            continue;
        mt_spread_add(&calls[which], sum->calls, 1);
        mt_spread_add(&self[which], sum->self_ns, (double)MT_MAX(diff->tick_ns, 1));
        *(which == MT_OLD ? &row.old_runs : &row.new_runs) += sum->total_ns >= 0;
        row.estimated |= sum->estimated_calls > 0;
        *sum = (struct mt_diff_measure){0};
    }
    row.calls = metric_of(calls);
    row.self = metric_of(self);
    if (MT_MAX(row.total.metric.old, row.total.metric.new) < diff->options.min_time.ns) {
        diff->noise++;
        return NULL;
    }
    diff->in_both += row.old_runs && row.new_runs;
    return MT_VEC_PUSH(&diff->rows, row);
}

static bool has_own_row(const struct mt_diff *diff, const struct mt_diff_entry *entry)
{
    return entry->runs[MT_OLD] && entry->runs[MT_NEW] &&
           (!mt_diff_is_repeated(diff) ||
            entry->runs[MT_OLD] + entry->runs[MT_NEW] >= FEWEST_RUNS_WITH_SPREAD);
}

static struct mt_error *find_family(struct mt_diff *diff, uint32_t name, struct mt_buf *text,
                                    uint32_t *family)
{
    text->size = 0;
    mt_add_without_numbers(text, mt_intern_text(&diff->names, name));
    MT_TRY(mt_buf_error(text));
    MT_TRY(mt_intern_add(&diff->names, mt_buf_str(text), family));
    return MT_VEC_COVER(&diff->entries, *family);
}

static void join_family(struct mt_diff_entry *member, uint32_t name, struct mt_diff_entry *family)
{
    member->next_member = family->first_member;
    family->first_member = name + 1;
    family->has_ids |= !member->repeats && !(member->runs[MT_OLD] && member->runs[MT_NEW]);
}

static void count_unmatched(struct mt_diff *diff, const struct mt_diff_entry *entry)
{
    if (entry->runs[MT_OLD] && entry->runs[MT_NEW])
        return;
    enum mt_diff_which which = entry->runs[MT_OLD] ? MT_OLD : MT_NEW;
    struct mt_diff_side *side = &diff->sides[which];
    side->unmatched += entry->names[which];
    for (size_t at = entry->last; at; at = diff->measures.items[at - 1].previous)
        side->unmatched_ns =
            mt_add_clamped(side->unmatched_ns, diff->measures.items[at - 1].self_ns);
}

/* Several names that are on both sides between them get one row. Otherwise each gets its own. */
static struct mt_error *add_family(struct mt_diff *diff, uint32_t family,
                                   struct mt_diff_measure *sums)
{
    const struct mt_diff_entry *entries = diff->entries.items;
    uint32_t first = entries[family].first_member;
    int64_t names[2] = {0};
    int64_t shared = 0;
    for (uint32_t at = first; at; at = entries[at - 1].next_member) {
        shared += has_own_row(diff, &entries[at - 1]);
        names[MT_OLD] += entries[at - 1].names[MT_OLD];
        names[MT_NEW] += entries[at - 1].names[MT_NEW];
    }
    bool paired = names[MT_OLD] && names[MT_NEW] && entries[first - 1].next_member;
    for (uint32_t at = first; at; at = entries[at - 1].next_member) {
        gather(diff, at - 1, sums);
        if (!paired) {
            count_unmatched(diff, &entries[at - 1]);
            MT_TRY(add_row(diff, at - 1, sums, false));
        }
    }
    if (!paired)
        return NULL;
    diff->sides[MT_OLD].paired += names[MT_OLD] - shared;
    diff->sides[MT_NEW].paired += names[MT_NEW] - shared;
    diff->shared_ids += shared;
    return add_row(diff, family, sums, true);
}

/* Gives a name a row or a family. The names that both sides have must come last, because an id
 * among them joins its family only if that has ids that one side lacks. */
static struct mt_error *place_name(struct mt_diff *diff, uint32_t name, bool shared,
                                   struct mt_diff_measure *sums, struct mt_buf *text)
{
    if (!shared || !diff->entries.items[name].repeats) {
        uint32_t family;
        MT_TRY(find_family(diff, name, text, &family));
        struct mt_diff_entry *entries = diff->entries.items;
        if (!shared || entries[family].has_ids) {
            join_family(&entries[name], name, &entries[family]);
            return NULL;
        }
    }
    gather(diff, name, sums);
    return add_row(diff, name, sums, false);
}

static struct mt_error *add_rows(struct mt_diff *diff, struct mt_diff_measure *sums,
                                 struct mt_buf *text)
{
    for (int shared = 0; shared < 2; shared++) {
        for (uint32_t name = 0; name < diff->entries.count; name++) {
            const struct mt_diff_entry *entry = &diff->entries.items[name];
            if (entry->last && !entry->lacks_cpu && has_own_row(diff, entry) == shared)
                MT_TRY(place_name(diff, name, shared, sums, text));
        }
    }
    for (uint32_t name = 0; name < diff->entries.count; name++)
        MT_TRY(add_family(diff, name, sums));
    return NULL;
}

static int64_t change(const struct mt_diff_row *row)
{
    return llabs(MT_MAX(row->total.metric.new, 0) - MT_MAX(row->total.metric.old, 0));
}

static int compare_rows(const void *left, const void *right)
{
    const struct mt_diff_row *a = left;
    const struct mt_diff_row *b = right;
    int order = (mt_diff_verdict_of(b) == MT_DIFF_OVER) - (mt_diff_verdict_of(a) == MT_DIFF_OVER);
    order = order ? order : MT_COMPARE(change(b), change(a));
    return order ? order : mt_str_compare(a->name, b->name);
}

struct mt_error *mt_diff_compare(struct mt_diff *diff)
{
    assert(diff->sides[MT_OLD].runs && diff->sides[MT_NEW].runs && !diff->rows.count);
    struct mt_buf text = {0};
    struct mt_diff_measure *sums = calloc(run_count(diff), sizeof *sums);
    struct mt_error *error = sums ? add_rows(diff, sums, &text) : mt_error_no_memory();
    free(sums);
    mt_buf_deinit(&text);
    MT_TRY(error);
    struct mt_diff_evidence evidence = {.repeated = mt_diff_is_repeated(diff),
                                        .selections_differ = diff->selections_differ,
                                        .old_is_cut = mt_diff_is_cut(&diff->sides[MT_OLD]),
                                        .new_is_cut = mt_diff_is_cut(&diff->sides[MT_NEW])};
    MT_TRY(mt_diff_judge(&diff->options, evidence, diff->rows.items, diff->rows.count,
                         &diff->outcome));
    MT_VEC_SORT(&diff->rows, compare_rows);
    return NULL;
}

void mt_diff_deinit(struct mt_diff *diff)
{
    MT_VEC_FREE(&diff->rows);
    MT_VEC_FREE(&diff->entries);
    MT_VEC_FREE(&diff->measures);
    MT_VEC_FREE(&diff->values);
    mt_intern_deinit(&diff->names);
}

double mt_diff_unmatched_percent(const struct mt_diff_side *side)
{
    return side->self_ns > 0 ? 100 * (double)side->unmatched_ns / (double)side->self_ns : 0;
}

bool mt_diff_is_partial(const struct mt_diff *diff)
{
    return mt_diff_unmatched_percent(&diff->sides[MT_OLD]) >= PARTIAL_PERCENT ||
           mt_diff_unmatched_percent(&diff->sides[MT_NEW]) >= PARTIAL_PERCENT;
}
