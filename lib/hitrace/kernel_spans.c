#include "hitrace/kernel_spans.h"

#include "base/number.h"

/* Returns the record's kind if it matters to the spans. */
static enum mt_record_kind kind_of(const struct mt_record *record)
{
    bool matters = record->kind == MT_RECORD_SWITCH || record->kind >= MT_RECORD_BINDER_SEND;
    return matters && !record->is_sample ? record->kind : MT_RECORD_OTHER;
}

bool mt_kernel_spans_know(const struct mt_record *record)
{
    return kind_of(record) > MT_RECORD_SWITCH;
}

static struct mt_error *read_kind(struct mt_kernel_spans *self, enum mt_record_kind kind)
{
    switch (kind) {
    case MT_RECORD_SWITCH:
        return mt_interrupts_switch(&self->interrupts);
    case MT_RECORD_BINDER_SEND:
        return mt_binder_send(&self->binder);
    case MT_RECORD_BINDER_RECEIVE:
        return mt_binder_receive(&self->binder);
    case MT_RECORD_BINDER_COMMAND:
        return mt_binder_command(&self->binder);
    case MT_RECORD_BINDER_RETURN:
        return mt_binder_return(&self->binder);
    case MT_RECORD_IRQ_ENTRY:
        return mt_interrupt_enter(&self->interrupts, MT_IRQ);
    case MT_RECORD_IRQ_EXIT:
        return mt_interrupt_exit(&self->interrupts, MT_IRQ);
    case MT_RECORD_VECTOR_ENTRY:
        return mt_interrupt_enter(&self->interrupts, MT_VECTOR);
    case MT_RECORD_VECTOR_EXIT:
        return mt_interrupt_exit(&self->interrupts, MT_VECTOR);
    case MT_RECORD_IPI_ENTRY:
        return mt_interrupt_enter(&self->interrupts, MT_IPI);
    case MT_RECORD_IPI_EXIT:
        return mt_interrupt_exit(&self->interrupts, MT_IPI);
    case MT_RECORD_SOFTIRQ_ENTRY:
        return mt_interrupt_enter(&self->interrupts, MT_SOFTIRQ);
    case MT_RECORD_SOFTIRQ_EXIT:
        return mt_interrupt_exit(&self->interrupts, MT_SOFTIRQ);
    case MT_RECORD_WORK_QUEUE:
        return mt_workqueue_queue(&self->workqueues);
    case MT_RECORD_WORK_START:
        return mt_workqueue_start(&self->workqueues);
    case MT_RECORD_WORK_END:
        return mt_workqueue_end(&self->workqueues);
    case MT_RECORD_BLOCK_ISSUE:
        return mt_block_issue(&self->block);
    case MT_RECORD_BLOCK_COMPLETE:
        return mt_block_complete(&self->block);
    case MT_RECORD_BLOCK_REQUEUE:
        return mt_block_requeue(&self->block);
    default:
        return NULL;
    }
}

static struct mt_error *read_record(struct mt_kernel_spans *self, const struct mt_record *record,
                                    enum mt_record_kind kind, mt_track_id writer)
{
    struct mt_span_reading *reading = &self->reading;
    reading->record = record;
    reading->number++;
    reading->arg_count = reading->args_used = 0;
    if (record->is_loss) {
        self->lost_until_ns =
            MT_MAX(self->lost_until_ns, mt_add_clamped(record->ts_ns, record->lost_ns));
        MT_TRY(mt_interrupts_lose(&self->interrupts, record->cpu));
    } else if (kind != MT_RECORD_OTHER) {
        reading->thread = mt_record_writer(record) ? writer : 0;
        mt_track_id interrupt = mt_interrupt_on(&self->interrupts, record->cpu);
        reading->actor = interrupt ? interrupt : reading->thread;
        MT_TRY(read_kind(self, kind));
    }
    if (!record->is_loss && record->ts_ns >= self->lost_until_ns)
        return NULL;
    if (self->timeline)
        MT_TRY(mt_thread_spans_lose(&self->threads, &self->timeline->scheduler));
    return mt_block_spans_lose(&self->block);
}

static void start(struct mt_kernel_spans *self, struct mt_span_reading reading)
{
    *self = (struct mt_kernel_spans){
        .reading = reading,
        .threads = {.reading = &self->reading},
        .binder = {.threads = &self->threads},
        .interrupts = {.threads = &self->threads},
        .workqueues = {.threads = &self->threads},
        .block = {.reading = &self->reading, .lanes = {.source = reading.tracks->source}},
        .lost_until_ns = INT64_MIN};
}

static struct mt_error *plan_record(struct mt_kernel_spans *self, const struct mt_record *record)
{
    bool is_mark = !record->is_sample && record->kind == MT_RECORD_MARK;
    enum mt_record_kind kind = kind_of(record);
    mt_track_id thread = 0;
    if (is_mark || kind > MT_RECORD_SWITCH)
        MT_TRY(mt_thread_track(self->reading.tracks, record->pid, record->task, MT_UNKNOWN_ID,
                               &thread));
    MT_TRY(read_record(self, record, kind, thread));
    if (!is_mark || !thread)
        return NULL;
    struct mt_mark mark;
    mt_mark_parse(record->content, &mark);
    if (mark.type != 'B' && mark.type != 'E')
        return NULL;
    struct mt_event event = {.kind = mark.type == 'B' ? MT_EVENT_BEGIN : MT_EVENT_END,
                             .track = thread};
    return mt_thread_spans_see_mark(&self->threads, &event);
}

static struct mt_error *plan_records(struct mt_kernel_spans *self, struct mt_sorted_records *sorted)
{
    for (;;) {
        const struct mt_record *record;
        MT_TRY(mt_sorted_next(sorted, &record));
        if (!record)
            return NULL;
        MT_TRY(plan_record(self, record));
    }
}

struct mt_error *mt_kernel_spans_plan(struct mt_source *source, struct mt_sorted_records *sorted,
                                      struct mt_map *fates)
{
    size_t tracks_before = source->trace->tracks.count;
    struct mt_kernel_tracks tracks = {.source = source};
    struct mt_kernel_spans spans;
    start(&spans, (struct mt_span_reading){.tracks = &tracks, .fates = fates, .planning = true});
    struct mt_error *error = plan_records(&spans, sorted);
    mt_kernel_spans_deinit(&spans);
    mt_kernel_tracks_deinit(&tracks);
    source->trace->tracks.count = tracks_before;
    mt_sorted_rewind(sorted);
    return error;
}

void mt_kernel_spans_start(struct mt_kernel_spans *self, struct mt_timeline *timeline,
                           struct mt_map *fates)
{
    start(self, (struct mt_span_reading){.tracks = &timeline->tracks,
                                         .fates = fates,
                                         .emit = mt_timeline_emit_kernel_span,
                                         .emit_state = timeline});
    self->timeline = timeline;
    timeline->thread_spans = &self->threads;
}

struct mt_error *mt_kernel_spans_read(struct mt_kernel_spans *self, mt_track_id writer)
{
    struct mt_timeline *timeline = self->timeline;
    int64_t number = timeline->record->cpu;
    mt_track_id before = mt_interrupt_on(&self->interrupts, number);
    MT_TRY(read_record(self, timeline->record, kind_of(timeline->record), writer));
    mt_track_id interrupt = mt_interrupt_on(&self->interrupts, number);
    if (interrupt == before)
        return NULL;
    mt_track_id cpu;
    MT_TRY(mt_cpu_track(&timeline->tracks, number, &cpu));
    return mt_scheduler_set_interrupt(&timeline->scheduler, cpu, interrupt);
}

struct mt_error *mt_kernel_spans_outage(struct mt_kernel_spans *self)
{
    MT_TRY(mt_interrupts_lose(&self->interrupts, MT_UNKNOWN_ID));
    MT_TRY(mt_thread_spans_lose(&self->threads, &self->timeline->scheduler));
    return mt_block_spans_lose(&self->block);
}

void mt_kernel_spans_warn(const struct mt_kernel_spans *self)
{
    int64_t unbegun = self->reading.unbegun;
    int64_t unreadable = self->reading.unreadable;
    if (unbegun)
        mt_source_warn(self->timeline->source,
                       "%s record%s of binder calls, interrupts, work items or block I/O made no "
                       "span, because the start is not in the trace",
                       mt_label_count(unbegun).text, mt_plural(unbegun));
    if (unreadable)
        mt_source_warn(self->timeline->source,
                       "%s record%s of binder calls, interrupts, work items or block I/O made no "
                       "span, because the text is not in the kernel's usual form",
                       mt_label_count(unreadable).text, mt_plural(unreadable));
}

void mt_kernel_spans_deinit(struct mt_kernel_spans *self)
{
    mt_thread_spans_deinit(&self->threads);
    mt_binder_spans_deinit(&self->binder);
    mt_interrupt_spans_deinit(&self->interrupts);
    mt_workqueue_spans_deinit(&self->workqueues);
    mt_block_spans_deinit(&self->block);
}
