#include "analysis/merge.h"

#include <assert.h>

#include "analysis/aliases.h"
#include "base/utf8.h"
#include "event/sampling.h"
#include "ring/facts.h"

bool mt_report_has_corrected_times(const struct mt_report *report)
{
    for (mt_source_id id = 0; id < report->trace->sources.count; id++)
        if (mt_trace_source(report->trace, id)->corrected_times)
            return true;
    return false;
}

struct merger {
    struct mt_report_sum *sum;
    const struct mt_report *part;
    struct mt_map spans;  /* the set of the part's names that have a row among its spans */
    struct mt_map called; /* the same set, by the names of the sum */
    struct mt_buf text;
    struct mt_buf stack;
};

/* JSON holds only valid UTF-8, and a name must be the same in a trace and in its saved report. */
static struct mt_str as_saved(struct merger *self, struct mt_str text)
{
    self->text.size = 0;
    while (text.size)
        mt_utf8_add(&self->text, mt_utf8_take(&text));
    return mt_buf_str(&self->text);
}

static struct mt_str part_name(struct merger *self, mt_name_id name)
{
    return as_saved(self, mt_trace_name(self->part->trace, name));
}

static struct mt_error *copy_name(struct merger *self, mt_name_id name, mt_name_id *copy)
{
    MT_TRY(mt_trace_intern(&self->sum->trace, part_name(self, name), copy));
    mt_name_id proper = mt_map_get(&self->sum->name_of_alias, *copy);
    *copy = proper ? proper : *copy;
    return NULL;
}

static struct mt_error *invalid_count(const struct merger *self, const char *key)
{
    return mt_error_new("%s: the value of %s is invalid; make the report again from its trace",
                        self->part->trace->name, key);
}

static struct mt_error *merge_row(struct merger *self, const struct mt_report_row *part,
                                  struct mt_report_rows *rows, struct mt_report_row **row)
{
    mt_name_id parent;
    mt_name_id name;
    MT_TRY(copy_name(self, part->parent, &parent));
    MT_TRY(copy_name(self, part->name, &name));
    MT_TRY(mt_report_find_row(rows, parent, name, row));
    mt_metrics_merge(mt_row_metrics, *row, part);
    mt_stats_merge(&(*row)->stats, &part->stats);
    (*row)->threads = MT_MAX((*row)->threads, part->threads);
    return (*row)->calls > MT_MOST_CALLS ? invalid_count(self, "calls") : NULL;
}

static struct mt_error *merge_slowest(struct merger *self, const struct mt_report_call *part,
                                      struct mt_report_call *slowest)
{
    if ((!part->path && !part->stack) || (slowest->stack && part->total_ns <= slowest->total_ns))
        return NULL;
    *slowest = (struct mt_report_call){.total_ns = part->total_ns,
                                       .begin_ns = part->begin_ns,
                                       .quality = MT_MIN(part->quality, MT_DEGRADED)};
    self->stack.size = 0;
    mt_report_add_stack(&self->stack, self->part, part);
    return mt_trace_intern(&self->sum->trace, as_saved(self, mt_buf_str(&self->stack)),
                           &slowest->stack);
}

/* Only the rows of spans keep their histogram, slowest call and source line. */
static struct mt_error *merge_span(struct merger *self, const struct mt_report_row *part)
{
    struct mt_report_row *row = NULL;
    MT_TRY(mt_map_put(&self->spans, part->name, 1));
    size_t known = self->sum->report.spans.rows.count;
    MT_TRY(merge_row(self, part, &self->sum->report.spans, &row));
    if (self->sum->report.spans.rows.count > known && self->sum->report.longest_input_ns)
        row->partial_period_ns = self->sum->report.longest_input_ns;
    MT_TRY(mt_map_put(&self->called, row->name, 1));
    mt_metrics_merge(mt_span_metrics, row, part);
    bool is_kernel = mt_trace_is_kernel_span(self->part->trace, part->name);
    MT_TRY(mt_trace_note_maker(&self->sum->trace, row->name,
                               is_kernel ? MT_MADE_BY_KERNEL : MT_MADE_BY_PROGRAM));
    MT_TRY(mt_kernel_times_add(&self->sum->report.kernel_times, row->name,
                               mt_kernel_time_of(&self->part->kernel_times, part->name)));
    MT_TRY(mt_stats_merge_histogram(&row->stats, &part->stats));
    MT_TRY(merge_slowest(self, &part->slowest, &row->slowest));
    struct mt_source_line place = mt_trace_source_line(self->part->trace, part->name);
    if (!place.file)
        return NULL;
    return mt_trace_set_source_line(&self->sum->trace, row->name, part_name(self, place.file),
                                    place.line);
}

static struct mt_error *merge_children(struct merger *self, const struct mt_report_rows *part,
                                       struct mt_report_rows *sum)
{
    struct mt_report_row *row;
    for (size_t i = 0; i < part->rows.count; i++)
        if (mt_map_get(&self->spans, part->rows.items[i].parent))
            MT_TRY(merge_row(self, &part->rows.items[i], sum, &row));
    return NULL;
}

/* An input in which a span never ran is all a part of one period. */
static void add_silence(struct merger *self)
{
    struct mt_report *sum = &self->sum->report;
    int64_t silent_ns = mt_report_longest_input_ns(self->part);
    for (size_t i = 0; i < sum->spans.rows.count; i++) {
        struct mt_report_row *row = &sum->spans.rows.items[i];
        if (!mt_map_get(&self->called, row->name))
            row->partial_period_ns = MT_MAX(row->partial_period_ns, silent_ns);
    }
    sum->longest_input_ns = MT_MAX(sum->longest_input_ns, silent_ns);
}

static struct mt_error *merge_unmatched(struct merger *self, const struct mt_report_row *part)
{
    mt_name_id name;
    struct mt_report_row *row;
    MT_TRY(copy_name(self, part->name, &name));
    MT_TRY(mt_report_find_row(&self->sum->report.unmatched, 0, name, &row));
    mt_metrics_merge(mt_unmatched_metrics, row, part);
    return NULL;
}

static struct mt_error *merge_rows(struct merger *self)
{
    const struct mt_report *part = self->part;
    struct mt_report *sum = &self->sum->report;
    struct mt_report_row *row;
    for (size_t i = 0; i < part->spans.rows.count; i++)
        MT_TRY(merge_span(self, &part->spans.rows.items[i]));
    add_silence(self);
    for (size_t i = 0; i < part->unmatched.rows.count; i++)
        MT_TRY(merge_unmatched(self, &part->unmatched.rows.items[i]));
    for (size_t i = 0; i < part->top_level.rows.count; i++)
        MT_TRY(merge_row(self, &part->top_level.rows.items[i], &sum->top_level, &row));
    MT_TRY(merge_children(self, &part->subnames, &sum->subnames));
    MT_TRY(merge_children(self, &part->callers, &sum->callers));
    return merge_children(self, &part->callees, &sum->callees);
}

/* Tracks of different inputs are the same if their kind, name, number and process are. */
static struct mt_error *find_track(struct merger *self, const struct mt_track *like,
                                   mt_track_id *id)
{
    struct mt_report_sum *sum = self->sum;
    mt_name_id copy;
    MT_TRY(copy_name(self, like->name, &copy));
    struct mt_str name = mt_trace_name(&sum->trace, copy);
    uint64_t key = mt_hash_mix(mt_hash_mix(mt_hash_text(name) + (uint64_t)like->id) +
                               (uint64_t)like->pid * 2 + like->kind);
    *id = mt_map_get(&sum->tracks, key);
    if (*id)
        return NULL;
    MT_TRY(mt_trace_add_track(mt_trace_source(&sum->trace, 0), like->kind, like->id, name, id));
    mt_trace_track(&sum->trace, *id)->pid = like->pid;
    MT_TRY(MT_VEC_COVER(&sum->report.tracks, *id));
    return mt_map_put(&sum->tracks, key, *id);
}

static struct mt_error *merge_task(struct merger *self, struct mt_task_figures part,
                                   struct mt_task_figures *sum)
{
    MT_TRY(copy_name(self, part.waits_for, &part.waits_for));
    MT_TRY(mt_task_figures_merge(sum, &part));
    for (int kind = 0; kind < MT_DELAY_KINDS; kind++)
        if (MT_MAX(sum->delays[kind].stats.count, sum->delays[kind].cut_count) > MT_MOST_CALLS)
            return invalid_count(self, mt_delay_key(kind));
    return NULL;
}

static struct mt_error *merge_track(struct merger *self, mt_track_id part_id)
{
    const struct mt_track *track = mt_trace_track(self->part->trace, part_id);
    const struct mt_report_track *part = &self->part->tracks.items[part_id];
    if (!(mt_track_runs(track) || track->on_cpu) || !part->used)
        return NULL;
    struct mt_trace *trace = &self->sum->trace;
    trace->has_cpu_time &= self->part->trace->has_cpu_time;
    trace->has_states &= track->kind == MT_TRACK_INTERRUPT || self->part->trace->has_states;
    mt_track_id id = 0;
    MT_TRY(find_track(self, track, &id));
    struct mt_report_track *sum = &self->sum->report.tracks.items[id];
    sum->used = true;
    mt_metrics_merge(mt_track_metrics, sum, part);
    if (track->kind == MT_TRACK_INTERRUPT)
        mt_metrics_merge(mt_interrupt_metrics, sum, part);
    MT_TRY(merge_task(self, part->task, &sum->task));
    mt_track_id cpu = 0;
    if (track->on_cpu)
        MT_TRY(find_track(self, mt_trace_track(self->part->trace, track->on_cpu), &cpu));
    struct mt_track *joined = mt_trace_track(trace, id);
    joined->on_cpu = cpu;
    joined->role = track->role ? track->role : joined->role;
    if (mt_track_alias(track))
        MT_TRY(mt_trace_intern(trace, part_name(self, mt_track_alias(track)), &joined->final_name));
    return copy_name(self, track->process_name, &joined->process_name);
}

/* Once an input lacks the states, what the others tell of them would pass for the whole. */
static void drop_delays(struct mt_report *sum)
{
    for (size_t i = 0; i < sum->tracks.count; i++) {
        struct mt_task_figures *task = &sum->tracks.items[i].task;
        mt_task_figures_deinit(task);
        memset(task->delays, 0, sizeof task->delays);
        task->unwoken = task->waits = task->max_wait_ns = 0;
    }
}

/* A saved gap has only the name of its track, so it gets a track that stands for that name. */
static struct mt_error *merge_gap(struct merger *self, struct mt_report_gap gap)
{
    struct mt_track named = {.kind = MT_TRACK_ASYNC,
                             .name = mt_trace_track(self->part->trace, gap.track)->name};
    MT_TRY(find_track(self, &named, &gap.track));
    MT_TRY(copy_name(self, gap.after, &gap.after));
    MT_TRY(copy_name(self, gap.before, &gap.before));
    return MT_VEC_PUSH(&self->sum->report.gaps, gap);
}

static struct mt_error *merge_counters(struct merger *self)
{
    const struct mt_counters *part = &self->part->counters;
    struct mt_counters *sum = &self->sum->report.counters;
    sum->incomplete |= part->incomplete;
    for (size_t i = 0; i < part->rows.count; i++) {
        struct mt_counter counter = part->rows.items[i];
        MT_TRY(copy_name(self, counter.name, &counter.name));
        MT_TRY(mt_counters_add(sum, &counter));
    }
    return NULL;
}

static struct mt_error *merge_finding(struct merger *self, struct mt_finding part)
{
    struct mt_buf *text;
    MT_TRY(copy_name(self, part.thread, &part.thread));
    MT_TRY(copy_name(self, part.subject, &part.subject));
    MT_TRY(mt_findings_add(&self->sum->report.findings, part, &text));
    if (text)
        mt_buf_add(text, as_saved(self, mt_buf_str(&part.text)));
    return NULL;
}

static struct mt_error *copy_names_of_use(struct merger *self, struct mt_object_use *use)
{
    mt_name_id *names[] = {&use->thread, &use->function, &use->holder, &use->holder_function};
    for (size_t i = 0; i < MT_COUNT(names); i++)
        MT_TRY(copy_name(self, *names[i], names[i]));
    return NULL;
}

static struct mt_error *merge_object(struct merger *self, struct mt_object_row part)
{
    MT_TRY(copy_name(self, part.name, &part.name));
    MT_TRY(copy_names_of_use(self, &part.longest_wait));
    MT_TRY(copy_names_of_use(self, &part.longest_hold));
    return mt_objects_merge(&self->sum->report.objects, &part);
}

static struct mt_error *merge_waits(struct merger *self)
{
    const struct mt_report *part = self->part;
    struct mt_report *sum = &self->sum->report;
    for (size_t i = 0; i < part->findings.rows.count; i++)
        MT_TRY(merge_finding(self, part->findings.rows.items[i]));
    for (size_t i = 0; i < part->objects.rows.count; i++)
        MT_TRY(merge_object(self, part->objects.rows.items[i]));
    mt_heap_use_merge(&sum->heap, &part->heap);
    for (size_t i = 0; i < part->heap.rows.count; i++) {
        struct mt_heap_row row = part->heap.rows.items[i];
        MT_TRY(copy_name(self, row.function, &row.function));
        MT_TRY(mt_heap_use_merge_row(&sum->heap, &row));
    }
    return NULL;
}

static struct mt_error *merge_frames(struct merger *self)
{
    const struct mt_report *part = self->part;
    struct mt_report *sum = &self->sum->report;
    sum->frames.incomplete |= part->frames.incomplete;
    for (size_t i = 0; i < part->frames.rows.count; i++) {
        struct mt_frame_row row = part->frames.rows.items[i];
        MT_TRY(copy_name(self, row.name, &row.name));
        MT_TRY(copy_name(self, row.process, &row.process));
        for (size_t k = 0; k < row.worst_count; k++)
            MT_TRY(copy_name(self, row.worst[k].name, &row.worst[k].name));
        MT_TRY(mt_frames_merge(&sum->frames, &row));
    }
    return mt_startups_merge(&sum->startups, &part->startups);
}

/* A task that is quiet in one input stays listed, whatever it did in the others. */
static struct mt_error *merge_quiet_tasks(struct merger *self)
{
    for (int activity = 0; activity < MT_CALLED; activity++) {
        const struct mt_intern *part = &self->part->quiet.names[activity];
        uint32_t number;
        for (size_t i = 0; i < part->strings.count; i++)
            MT_TRY(mt_intern_add(&self->sum->report.quiet.names[activity],
                                 as_saved(self, part->strings.items[i]), &number));
    }
    return NULL;
}

static void merge_health(struct merger *self, bool label_notes)
{
    const struct mt_trace *part = self->part->trace;
    struct mt_health health = mt_trace_health(part);
    health.elf_by_addresses &= health.elf != MT_ELF_UNCHECKED;
    mt_health_add(&mt_trace_source(&self->sum->trace, 0)->health, &health);

    struct mt_buf note = {0};
    for (size_t i = 0; i < part->warnings.texts.strings.count; i++) {
        note.size = 0;
        if (label_notes)
            mt_buf_printf(&note, "%s: ", part->name);
        mt_buf_add(&note, as_saved(self, part->warnings.texts.strings.items[i]));
        mt_warnings_keep(&self->sum->trace.warnings, mt_buf_str(&note));
    }
    mt_buf_deinit(&note);
}

static struct mt_error *merge_descriptions(struct merger *self)
{
    struct mt_trace *trace = &self->sum->trace;
    struct mt_source *source = mt_trace_source(trace, 0);
    bool first = !self->sum->report.inputs;
    mt_name_id format;
    MT_TRY(mt_trace_intern(trace, mt_str_of(mt_trace_format(self->part->trace)), &format));
    source->format = first || mt_str_is(mt_trace_name(trace, format), source->format)
                         ? mt_trace_name(trace, format).data
                         : MT_MIXED_FORMATS;
    source->corrected_times |= mt_report_has_corrected_times(self->part);
    mt_name_id selected = 0;
    MT_TRY(copy_name(self, self->part->trace->selected, &selected));
    if (first)
        trace->selected = selected;
    else if (selected != trace->selected)
        MT_TRY(mt_trace_intern(trace, MT_STR("not the same in all inputs"), &trace->selected));
    return NULL;
}

static struct mt_error *merge_totals(struct merger *self)
{
    const struct mt_report *part = self->part;
    struct mt_report *sum = &self->sum->report;
    struct mt_trace *trace = &self->sum->trace;
    if (trace->events && part->trace->events && part->weighed != sum->weighed)
        return mt_error_new(
            "%s: samples and timed calls cannot be added up; make a separate report for each kind",
            part->trace->name);
    MT_TRY(mt_sampling_merge(trace, part->trace));
    MT_TRY(merge_descriptions(self));
    sum->weighed |= part->weighed;
    sum->weight = mt_add_clamped(sum->weight, part->weighed ? part->weight : 0);
    sum->inputs = mt_add_clamped(sum->inputs, MT_MAX(part->inputs, 1));
    trace->events = mt_add_clamped(trace->events, part->trace->events);
    trace->end_ns = mt_add_clamped(trace->end_ns, mt_trace_duration_ns(part->trace));
    trace->missing_ns = mt_add_clamped(trace->missing_ns, part->trace->missing_ns);
    trace->partly_missing_ns =
        mt_add_clamped(trace->partly_missing_ns, part->trace->partly_missing_ns);
    struct mt_ring_facts *ring;
    MT_TRY(mt_ring_facts_of(mt_trace_source(trace, 0), &ring));
    ring->bytes = mt_add_clamped(ring->bytes, mt_ring_facts(part->trace)->bytes);
    ring->overhead_subtracted |= mt_ring_facts(part->trace)->overhead_subtracted;
    mt_link_use_add(&ring->link, mt_ring_facts(part->trace)->link);
    /* The advice on a stream's link names functions. */
    const struct mt_intern *functions = &mt_ring_facts(part->trace)->functions;
    for (size_t i = 0; ring->link.dropped_events && i < functions->strings.count; i++) {
        uint32_t number;
        MT_TRY(mt_intern_add(&ring->functions, functions->strings.items[i], &number));
    }
    return NULL;
}

static struct mt_error *merge_all(struct merger *self, bool label_notes)
{
    const struct mt_report *part = self->part;
    MT_TRY(merge_totals(self));
    bool had_states = self->sum->trace.has_states;
    merge_health(self, label_notes);
    for (mt_track_id id = 1; id < part->trace->tracks.count; id++)
        MT_TRY(merge_track(self, id));
    if (!self->sum->trace.has_states && (had_states || part->trace->has_states))
        drop_delays(&self->sum->report);
    for (size_t i = 0; i < part->gaps.count; i++)
        MT_TRY(merge_gap(self, part->gaps.items[i]));
    MT_TRY(merge_rows(self));
    MT_TRY(merge_counters(self));
    MT_TRY(merge_waits(self));
    MT_TRY(merge_frames(self));
    MT_TRY(merge_quiet_tasks(self));
    return mt_error_first(mt_buf_error(&self->text), mt_buf_error(&self->stack));
}

struct mt_error *mt_report_sum_init(struct mt_report_sum *sum, struct mt_context *context,
                                    const char *name, const struct mt_report_options *options)
{
    *sum = (struct mt_report_sum){0};
    mt_trace_init(&sum->trace, context, name);
    mt_report_init(&sum->report, &sum->trace, options);
    struct mt_source *source;
    MT_TRY(mt_trace_add_source(&sum->trace, name, &source));
    sum->trace.has_cpu_time = sum->trace.has_states = true; /* until a part lacks them */
    return NULL;
}

/* From here on, the alias of each interrupt of the trace stands for its name. Sets *late if the sum
 * has used such an alias as a name already. */
static struct mt_error *learn_aliases(struct mt_report_sum *sum, const struct mt_trace *trace,
                                      bool *late)
{
    for (mt_track_id id = 1; id < trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(trace, id);
        if (!mt_track_alias(track))
            continue;
        struct mt_str text = mt_trace_name(trace, mt_track_alias(track));
        mt_name_id alias = mt_intern_find(&sum->trace.names, text);
        if (mt_map_get(&sum->name_of_alias, alias))
            continue;
        *late |= alias != 0;
        mt_name_id name;
        MT_TRY(mt_trace_intern(&sum->trace, text, &alias));
        MT_TRY(mt_trace_intern(&sum->trace, mt_trace_name(trace, track->name), &name));
        MT_TRY(mt_map_put(&sum->name_of_alias, alias, name));
    }
    return NULL;
}

static struct mt_error *add_part(struct mt_report_sum *sum, const struct mt_report *part,
                                 bool label_notes)
{
    struct merger merger = {.sum = sum, .part = part};
    struct mt_error *error = merge_all(&merger, label_notes);
    mt_map_deinit(&merger.spans);
    mt_map_deinit(&merger.called);
    mt_buf_deinit(&merger.text);
    mt_buf_deinit(&merger.stack);
    return error;
}

/* Adds the sum up again, by way of `copy`, under the names that the trace gives its interrupts. */
static struct mt_error *rename_interrupts(struct mt_report_sum *sum, const struct mt_trace *trace,
                                          struct mt_report_sum *copy)
{
    bool late = false;
    MT_TRY(mt_report_sum_init(copy, sum->trace.context, sum->trace.name, &sum->report.options));
    MT_TRY(add_part(copy, &sum->report, false));
    mt_report_sum_deinit(sum);
    MT_TRY(mt_report_sum_init(sum, copy->trace.context, copy->trace.name, &copy->report.options));
    MT_TRY(learn_aliases(sum, &copy->trace, &late));
    MT_TRY(learn_aliases(sum, trace, &late));
    return add_part(sum, &copy->report, false);
}

struct mt_error *mt_report_sum_add(struct mt_report_sum *sum, const struct mt_report *part,
                                   bool label_notes)
{
    assert(part != &sum->report && part->tracks.count >= part->trace->tracks.count);
    bool late = false;
    MT_TRY(learn_aliases(sum, part->trace, &late));
    if (late) {
        struct mt_report_sum copy = {0};
        struct mt_error *error = rename_interrupts(sum, part->trace, &copy);
        mt_report_sum_deinit(&copy);
        MT_TRY(error);
    }
    return add_part(sum, part, label_notes);
}

void mt_report_sum_deinit(struct mt_report_sum *sum)
{
    mt_report_deinit(&sum->report);
    mt_trace_deinit(&sum->trace);
    mt_map_deinit(&sum->tracks);
    mt_map_deinit(&sum->name_of_alias);
}
