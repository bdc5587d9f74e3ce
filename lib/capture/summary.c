/* One set of functions both saves and loads, so the two cannot disagree. Their order is the format:
 * a change needs a new version, and must go on loading the old ones. */
#include "capture/summary.h"

#include <assert.h>
#include <math.h>

#include "base/cursor.h"
#include "ring/facts.h"

#define MAGIC "mtrace-summary/" /* The version and a line feed follow. */

/* The first versions that store partly missing time, counters, and the activity of tasks. */
enum { CPU_GAPS_SINCE = 2, COUNTERS_SINCE = 2, TASKS_SINCE = 2 };

struct coder {
    struct mt_buf *out; /* This is NULL when loading. */
    struct mt_cursor in;
    struct mt_trace *trace;
    struct mt_source *source;
    unsigned version;
    struct mt_error *error;
    int64_t calls; /* This sums all call counts so far, to bound them. */
};

static bool is_intact(const struct coder *coder)
{
    return !coder->in.failed && !coder->error;
}

static void require(struct coder *coder, bool condition)
{
    coder->in.failed |= !condition && !coder->out;
}

static void attempt(struct coder *coder, struct mt_error *error)
{
    coder->error = mt_error_first(coder->error, error);
}

/* Each code function saves the value, or loads one in its place. */
static uint64_t code_bits(struct coder *coder, uint64_t value)
{
    if (coder->out) {
        mt_buf_varint(coder->out, value);
        return value;
    }
    value = 0;
    for (unsigned shift = 0, byte = 0x80; shift < 64 && byte & 0x80; shift += 7) {
        byte = mt_cursor_u8(&coder->in);
        value |= (uint64_t)(byte & 0x7F) << shift;
    }
    return value;
}

static uint32_t code_below(struct coder *coder, uint64_t value, size_t limit)
{
    value = code_bits(coder, value);
    require(coder, !value || value < limit);
    return is_intact(coder) ? (uint32_t)value : 0;
}

/* Codes a value that is at least `base`, as its distance from `base`. */
static void code_from(struct coder *coder, int64_t *value, int64_t base)
{
    *value = (int64_t)(code_bits(coder, (uint64_t)*value - (uint64_t)base) + (uint64_t)base);
    require(coder, *value >= base);
}

static void code_count(struct coder *coder, int64_t *value)
{
    code_from(coder, value, 0);
}

static void code_calls(struct coder *coder, int64_t *value, int64_t least)
{
    code_from(coder, value, least);
    coder->calls = mt_add_clamped(coder->calls, *value);
    require(coder, coder->calls <= MT_MOST_CALLS);
}

/* Codes a signed distance from `base` in zigzag form, so that nearby values take few bytes. */
static void code_near(struct coder *coder, int64_t *value, int64_t base)
{
    uint64_t step = (uint64_t)*value - (uint64_t)base;
    step = code_bits(coder, step << 1 ^ (0 - (step >> 63)));
    *value = (int64_t)((step >> 1 ^ (0 - (step & 1))) + (uint64_t)base);
}

/* Codes a time that must lie within the trace, so that subtracting another cannot overflow. */
static void code_time(struct coder *coder, int64_t *ts_ns)
{
    code_near(coder, ts_ns, 0);
    require(coder, *ts_ns >= coder->trace->begin_ns && *ts_ns <= coder->trace->end_ns);
}

static void code_bool(struct coder *coder, bool *value)
{
    *value = code_below(coder, *value, 2);
}

static void code_wide(struct coder *coder, mt_uint128 *value)
{
    uint64_t low = code_bits(coder, (uint64_t)*value);
    *value = (mt_uint128)code_bits(coder, (uint64_t)(*value >> 64)) << 64 | low;
}

static void code_double(struct coder *coder, double *value)
{
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    bits = code_bits(coder, bits);
    memcpy(value, &bits, sizeof bits);
}

static void code_name(struct coder *coder, mt_name_id *name)
{
    *name = code_below(coder, *name, mt_intern_limit(&coder->trace->names));
}

static void code_track_id(struct coder *coder, mt_track_id *track)
{
    *track = code_below(coder, *track, coder->trace->tracks.count);
}

static void code_quality(struct coder *coder, enum mt_quality *quality)
{
    *quality = code_below(coder, *quality, MT_MISSING + 1);
}

/* Items are added as they are read, so a corrupt length cannot cause a large allocation. */
#define CODE_EACH(coder, vec, i)                                                                   \
    for (size_t i = 0, i##_count = code_bits(coder, (vec)->count);                                 \
         (i) < i##_count && (attempt(coder, MT_VEC_COVER(vec, i)), is_intact(coder)); (i)++)

static void code_texts(struct coder *coder, struct mt_intern *table)
{
    size_t count = code_bits(coder, table->strings.count);
    for (uint32_t number = 1; number <= count && is_intact(coder); number++) {
        struct mt_str text = mt_intern_text(table, coder->out ? number : 0);
        text.size = code_bits(coder, text.size);
        uint32_t given = number;
        if (coder->out)
            mt_buf_add(coder->out, text);
        else
            attempt(coder, mt_intern_add(table, mt_cursor_bytes(&coder->in, text.size), &given));
        require(coder, given == number);
    }
}

static void code_health(struct coder *coder, struct mt_source *source)
{
    struct mt_health *health = &source->health;
    uint32_t items = code_below(coder, MT_HEALTH_ITEMS, MT_HEALTH_ITEMS + 1);
    for (size_t item = 0; item < items; item++) {
        code_count(coder, &health->counts[item]);
        source->warnings_on[item] =
            (int)code_below(coder, (uint64_t)source->warnings_on[item], 256);
    }
    health->elf = code_below(coder, health->elf, MT_ELF_MISMATCH + 1);
    code_bool(coder, &health->elf_by_addresses);
    code_texts(coder, &source->warnings->texts);
}

static void code_tracks(struct coder *coder, struct mt_trace *trace)
{
    CODE_EACH (coder, &trace->tracks, id) {
        struct mt_track *track = &trace->tracks.items[id];
        track->kind = code_below(coder, track->kind, MT_TRACK_CPU + 1);
        code_name(coder, &track->name);
        code_name(coder, &track->process_name);
        code_near(coder, &track->id, 0);
        code_near(coder, &track->pid, 0);
        track->home = code_below(coder, track->home, id);
        code_count(coder, &track->cpu_ns);
        for (size_t state = 0; state < MT_ABSENT; state++)
            code_count(coder, &track->state_ns[state]);
    }
    CODE_EACH (coder, &trace->paths, id) {
        struct mt_path *path = &trace->paths.items[id];
        path->parent = code_below(coder, path->parent, id);
        code_track_id(coder, &path->track);
        code_name(coder, &path->name);
        code_quality(coder, &path->quality);
        code_bool(coder, &path->nested);
        code_calls(coder, &path->calls, 0);
        code_calls(coder, &path->estimated_calls, 0);
        code_near(coder, &path->self_ns, 0);
        code_near(coder, &path->self_cpu_ns, 0);
        require(coder, !id || path->track);
        require(coder, !path->parent || trace->paths.items[path->parent].track == path->track);
        if (path->track && !path->parent)
            mt_trace_track(trace, path->track)->root = (mt_path_id)id;
    }
}

static void code_ring(struct coder *coder, struct mt_source *source)
{
    struct mt_ring_facts *ring;
    attempt(coder, mt_ring_facts_of(source, &ring));
    if (!ring)
        return;
    code_count(coder, &ring->bytes);
    code_count(coder, &ring->dumps);
    code_bool(coder, &source->post_mortem);
    code_bool(coder, &source->cut_stacks);
    code_track_id(coder, &source->last_running);
    code_double(coder, &ring->overhead_ns);
    code_texts(coder, &ring->functions);
    CODE_EACH (coder, &ring->bench, i) {
        code_name(coder, &ring->bench.items[i].key);
        code_double(coder, &ring->bench.items[i].value);
    }
    for (mt_name_id name = 1; name < mt_intern_limit(&coder->trace->names); name++)
        if (code_below(coder, mt_map_get(&ring->unresolved, name), 2))
            attempt(coder, mt_map_put(&ring->unresolved, name, 1));
}

static void code_trace(struct coder *coder, struct mt_trace *trace)
{
    mt_name_id format = 0;
    if (coder->out)
        attempt(coder, mt_trace_intern(trace, mt_str_of(coder->source->format), &format));
    code_texts(coder, &trace->names);
    code_name(coder, &format);
    coder->source->format = mt_trace_name(trace, format).data;
    code_health(coder, coder->source);
    code_calls(coder, &trace->events, 0);
    code_bool(coder, &trace->has_cpu_time);
    mt_trace_set_cpu_time(coder->source, trace->has_cpu_time);
    code_bool(coder, &trace->has_states);
    code_bool(coder, &trace->has_time);
    code_near(coder, &trace->begin_ns, 0);
    code_from(coder, &trace->end_ns, trace->begin_ns);
    int64_t duration_ns;
    require(coder, !__builtin_sub_overflow(trace->end_ns, trace->begin_ns, &duration_ns));
    code_count(coder, &trace->missing_ns);
    if (coder->version >= CPU_GAPS_SINCE)
        code_count(coder, &trace->partly_missing_ns);
    require(coder, trace->partly_missing_ns <= trace->missing_ns);
    CODE_EACH (coder, &trace->source_lines, name) {
        struct mt_source_line *place = &trace->source_lines.items[name];
        code_name(coder, &place->file);
        place->line = (uint32_t)code_bits(coder, place->line);
    }
    code_tracks(coder, trace);
    code_ring(coder, coder->source);
}

static void code_stats(struct coder *coder, struct mt_stats *stats)
{
    code_count(coder, &stats->min);
    code_from(coder, &stats->max, stats->min);
    code_wide(coder, &stats->sum);
    code_wide(coder, &stats->sum_of_squares);
    stats->count = 0;
    CODE_EACH (coder, &stats->histogram, i) {
        struct mt_bucket *bucket = &stats->histogram.items[i];
        code_from(coder, &bucket->value, i ? bucket[-1].value : 0);
        code_calls(coder, &bucket->count, 1);
        stats->count = mt_add_clamped(stats->count, bucket->count);
    }
}

/* A metric that this version of the summary lacks is unknown. */
static void code_metrics(struct coder *coder, const struct mt_metric *table, void *owner)
{
    for (const struct mt_metric *metric = table; metric->key; metric++) {
        void *value = mt_metric_in(metric, owner);
        if (!metric->stored_since)
            continue;
        if (metric->stored_since > coder->version) {
            if (metric->kind != MT_METRIC_STATS)
                *(int64_t *)value = -1;
        } else if (metric->kind == MT_METRIC_STATS) {
            code_stats(coder, value);
        } else if (metric->kind == MT_METRIC_COUNT && !metric->optional) {
            code_calls(coder, value, 0);
        } else {
            code_near(coder, value, 0);
        }
    }
}

static void code_rows(struct coder *coder, struct mt_report_rows *rows)
{
    CODE_EACH (coder, &rows->rows, i) {
        struct mt_report_row *row = &rows->rows.items[i];
        code_name(coder, &row->name);
        code_name(coder, &row->parent);
        code_bool(coder, &row->cpu_unknown);
        code_metrics(coder, mt_row_metrics, row);
        code_stats(coder, &row->stats);
        code_near(coder, &row->slowest.total_ns, 0);
        code_near(coder, &row->slowest.begin_ns, 0);
        code_quality(coder, &row->slowest.quality);
        row->slowest.path = code_below(coder, row->slowest.path, coder->trace->paths.count);
        attempt(coder,
                mt_map_put(&rows->index, mt_map_key(row->parent, row->name), (uint32_t)i + 1));
    }
}

/* The state that links a track's last span to its next is not stored, because a gap lies between
 * any two pieces of a recording. */
static void code_report_track(struct coder *coder, struct mt_report_track *track)
{
    code_bool(coder, &track->used);
    code_count(coder, &track->last_losses);
    code_metrics(coder, mt_interrupt_metrics, track);
    code_metrics(coder, mt_track_metrics, track);
    code_count(coder, &track->last_stack_losses);
    CODE_EACH (coder, &track->last_stack, i) {
        struct mt_report_frame *frame = &track->last_stack.items[i];
        code_name(coder, &frame->name);
        code_name(coder, &frame->subname);
        code_quality(coder, &frame->quality);
        code_time(coder, &frame->begin_ns);
    }
}

static void code_value(struct coder *coder, struct mt_value *value)
{
    code_bool(coder, &value->is_real);
    if (value->is_real)
        code_double(coder, &value->real);
    else
        code_near(coder, &value->integer, 0);
    require(coder, isfinite(mt_value_as_real(*value)));
}

static void code_counters(struct coder *coder, struct mt_counters *counters)
{
    if (coder->version < COUNTERS_SINCE) {
        counters->incomplete = true;
        return;
    }
    code_bool(coder, &counters->incomplete);
    size_t count = code_bits(coder, counters->rows.count);
    for (size_t i = 0; i < count && is_intact(coder); i++) {
        struct mt_counter counter = coder->out ? counters->rows.items[i] : (struct mt_counter){0};
        code_name(coder, &counter.name);
        code_near(coder, &counter.pid, 0);
        code_from(coder, &counter.count, 1);
        code_value(coder, &counter.min);
        code_value(coder, &counter.max);
        code_value(coder, &counter.last);
        if (!coder->out)
            attempt(coder, mt_counters_add(counters, &counter));
    }
}

static void code_tasks(struct coder *coder, struct mt_quiet_tasks *quiet)
{
    if (coder->version < TASKS_SINCE) { /* no task is known to have been quiet */
        for (mt_track_id id = 1; id < coder->trace->tracks.count; id++)
            attempt(coder, mt_quiet_tasks_note(quiet, id, MT_CALLED));
        return;
    }
    CODE_EACH (coder, &quiet->activity, id) {
        quiet->activity.items[id] =
            (uint8_t)code_below(coder, quiet->activity.items[id], MT_CALLED + 1);
    }
    struct mt_ring_facts *ring;
    attempt(coder, mt_ring_facts_of(coder->source, &ring));
    if (!ring)
        return;
    code_texts(coder, &ring->task_names);
    CODE_EACH (coder, &ring->tasks, i) {
        struct mt_ring_task *task = &ring->tasks.items[i];
        task->id = (uint32_t)code_bits(coder, task->id);
        task->name = code_below(coder, task->name, mt_intern_limit(&ring->task_names));
        attempt(coder, mt_map_put(&ring->task_of, task->id, (uint32_t)i + 1));
    }
}

/* What budgets need to know about the edges of the data. */
static void code_edges(struct coder *coder, struct mt_report *report)
{
    report->periods_since_ns = coder->trace->end_ns;
    if (coder->version < mt_unmatched_metrics->stored_since)
        return;
    code_count(coder, &report->longest_stretch_ns);
    code_near(coder, &report->gap_end_ns, 0);
    code_near(coder, &report->loss_end_ns, 0);
    CODE_EACH (coder, &report->unmatched.rows, i) {
        struct mt_report_row *row = &report->unmatched.rows.items[i];
        code_name(coder, &row->name);
        code_metrics(coder, mt_unmatched_metrics, row);
        attempt(coder,
                mt_map_put(&report->unmatched.index, mt_map_key(0, row->name), (uint32_t)i + 1));
    }
}

static void code_report(struct coder *coder, struct mt_report *report)
{
    code_edges(coder, report);
    code_rows(coder, &report->spans);
    for (size_t i = 0; i < report->spans.rows.count; i++)
        code_metrics(coder, mt_span_metrics, &report->spans.rows.items[i]);
    code_rows(coder, &report->subnames);
    code_rows(coder, &report->top_level);
    code_count(coder, &report->losses);
    code_count(coder, &report->shortest_gap_ns);
    CODE_EACH (coder, &report->gaps, i) {
        struct mt_report_gap *gap = &report->gaps.items[i];
        code_track_id(coder, &gap->track);
        code_name(coder, &gap->after);
        code_name(coder, &gap->before);
        code_time(coder, &gap->ts_ns);
        code_count(coder, &gap->dur_ns);
    }
    CODE_EACH (coder, &report->tracks, id) {
        code_report_track(coder, &report->tracks.items[id]);
    }
    code_counters(coder, &report->counters);
    code_tasks(coder, &report->quiet);
}

static void code_span(struct coder *coder, struct mt_kept_span *kept, struct mt_kept_span before)
{
    const struct mt_trace *trace = coder->trace;
    struct mt_span *span = &kept->span;
    span->path = code_below(coder, span->path, trace->paths.count);
    require(coder, span->path);
    if (!is_intact(coder))
        return;
    span->track = trace->paths.items[span->path].track;
    span->name = trace->paths.items[span->path].name;
    span->nested = trace->paths.items[span->path].nested;
    code_name(coder, &span->subname);
    code_name(coder, &span->category);
    code_quality(coder, &span->quality);
    code_near(coder, &kept->begin_number, before.begin_number);
    code_from(coder, &kept->end_number, mt_add_clamped(kept->begin_number, 1));
    code_near(coder, &span->begin_ns, before.span.begin_ns);
    code_from(coder, &kept->end_ns, span->begin_ns);
    require(coder, span->begin_ns >= trace->begin_ns && kept->end_ns <= trace->end_ns);
    code_near(coder, &span->total_ns, is_intact(coder) ? kept->end_ns - span->begin_ns : 0);
    code_near(coder, &span->self_ns, span->total_ns);
    code_near(coder, &span->cpu_ns, trace->has_cpu_time ? span->total_ns : 0);
    code_near(coder, &span->self_cpu_ns, trace->has_cpu_time ? span->self_ns : 0);
    code_near(coder, &span->cpu_clock_ns, before.span.cpu_clock_ns);
    require(coder, span->cpu_ns >= MT_UNKNOWN_NS && span->cpu_clock_ns >= span->cpu_ns);
}

static void code_slowest(struct coder *coder, struct mt_slowest *slowest)
{
    code_calls(coder, &slowest->events, 0);
    CODE_EACH (coder, &slowest->calls, i) {
        struct mt_kept_call *call = &slowest->calls.items[i];
        CODE_EACH (coder, &call->spans, k) {
            code_span(coder, &call->spans.items[k],
                      k ? call->spans.items[k - 1] : (struct mt_kept_span){0});
        }
        require(coder, call->spans.count);
    }
}

/* The version is the newest that any metric needs. */
static unsigned current_version(void)
{
    const struct mt_metric *const tables[] = {mt_row_metrics, mt_span_metrics, mt_track_metrics,
                                              mt_interrupt_metrics};
    unsigned version = CPU_GAPS_SINCE;
    for (size_t i = 0; i < MT_COUNT(tables); i++)
        for (const struct mt_metric *metric = tables[i]; metric->key; metric++)
            version = MT_MAX(version, metric->stored_since);
    return version;
}

static struct mt_error *code_summary(struct coder *coder, struct mt_summary summary)
{
    assert(summary.trace->sources.count == 1);
    coder->trace = summary.trace;
    coder->source = mt_trace_source(summary.trace, 0);
    code_trace(coder, summary.trace);
    code_report(coder, summary.report);
    code_slowest(coder, summary.slowest);
    return coder->error;
}

struct mt_error *mt_summary_save(struct mt_summary summary, struct mt_buf *out)
{
    MT_TRY(mt_report_end_periods(summary.report, summary.trace->end_ns, true));
    mt_buf_printf(out, MAGIC "%u\n", current_version());
    MT_TRY(code_summary(&(struct coder){.out = out, .version = current_version()}, summary));
    return mt_buf_error(out);
}

struct mt_error *mt_summary_load(struct mt_summary summary, struct mt_str bytes)
{
    int64_t version = 0;
    bool known = mt_str_eat(&bytes, MAGIC) && mt_parse_int(mt_str_split(&bytes, '\n'), &version) &&
                 version >= 1 && version <= current_version();
    struct coder coder = {.in = {bytes}, .version = known ? (unsigned)version : 1};
    require(&coder, known);
    MT_TRY(code_summary(&coder, summary));
    if (is_intact(&coder) && !coder.in.rest.size)
        return NULL;
    return mt_error_new(
        "%s: its summary is damaged, or was written by a newer mtrace; check it with 'mtrace "
        "capture verify'",
        summary.trace->name);
}
