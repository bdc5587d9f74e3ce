#include "export/waits.h"

#include "analysis/report.h"

static struct mt_drawn_item *add_mark(struct mt_wait_drawing *drawing, const struct mt_event *event,
                                      const char *category, const char *name)
{
    struct mt_drawn_item *item = &drawing->items[drawing->count++];
    *item = (struct mt_drawn_item){.track = event->track,
                                   .category = category,
                                   .name = mt_str_of(name),
                                   .quality = event->quality,
                                   .from_ns = event->ts_ns,
                                   .to_ns = event->ts_ns};
    return item;
}

static struct mt_drawn_item *add_slice(struct mt_wait_drawing *drawing,
                                       const struct mt_event *event, const struct mt_span *span,
                                       const char *category)
{
    struct mt_drawn_item *item = add_mark(drawing, event, category, "");
    item->lasts = true;
    item->quality = span->quality;
    item->from_ns = span->begin_ns;
    item->details = mt_details_of_drawn(drawing->trace, event, span);
    return item;
}

static struct mt_error *name_state(struct mt_wait_drawing *drawing, const struct mt_span *span)
{
    static const char *const titles[MT_THREAD_STATES] = {[MT_RUNNING] = "Running",
                                                         [MT_RUNNABLE] = "Ready",
                                                         [MT_SLEEPING] = "Sleeping",
                                                         [MT_BLOCKED] = "Blocked"};
    drawing->name.size = 0;
    mt_buf_puts(&drawing->name, titles[span->state]);
    if (span->object) {
        mt_buf_puts(&drawing->name, " on ");
        mt_buf_add(&drawing->name, mt_trace_track_name(drawing->trace, span->object));
    }
    return mt_buf_error(&drawing->name);
}

static struct mt_error *draw_state(struct mt_wait_drawing *drawing, const struct mt_event *event,
                                   const struct mt_span *span)
{
    const struct mt_trace *trace = drawing->trace;
    MT_TRY(MT_VEC_COVER(&drawing->wakeups, event->track));
    struct mt_wakeup *wakeup = &drawing->wakeups.items[event->track];
    if (span) {
        MT_TRY(name_state(drawing, span));
        struct mt_drawn_item *slice = add_slice(drawing, event, span, "mtrace.state");
        slice->row = MT_BESIDE_TRACK;
        slice->name = mt_buf_str(&drawing->name);
        slice->arrow = wakeup->arrow;
        mt_details_add_text(&slice->details, "waker", mt_trace_track_name(trace, wakeup->waker));
    }
    *wakeup = (struct mt_wakeup){.waker = event->flags & MT_EVENT_WOKEN ? event->from_track : 0};
    if (wakeup->waker && !(event->flags & MT_EVENT_CARRIED_IN)) {
        struct mt_drawn_item *mark = add_mark(drawing, event, MT_WAKEUP_CATEGORY, MT_WAKEUP_NAME);
        mark->track = wakeup->waker;
        mark->arrow = wakeup->arrow = ++*drawing->arrows;
        mt_details_add_text(&mark->details, "woken", mt_trace_track_name(trace, event->track));
    }
    return NULL;
}

struct mt_error *mt_waits_draw(struct mt_wait_drawing *drawing, const struct mt_event *event,
                               const struct mt_span *span)
{
    const struct mt_trace *trace = drawing->trace;
    drawing->count = 0;
    if (event->kind == MT_EVENT_STATE)
        return draw_state(drawing, event, span);
    if (span && (event->kind == MT_EVENT_TAKE || event->kind == MT_EVENT_GIVE)) {
        add_slice(drawing, event, span, "mtrace.hold")->name =
            mt_trace_track_name(trace, span->track);
    } else if (event->kind == MT_EVENT_FULL || (event->kind == MT_EVENT_ALLOC && !event->address)) {
        const char *name = event->kind == MT_EVENT_FULL ? "full" : "out of memory";
        add_mark(drawing, event, "mtrace.failure", name)->details =
            mt_details_of_drawn(trace, event, span);
    }
    return NULL;
}

size_t mt_waits_finding_count(const struct mt_export_job *job)
{
    return job->has_waits ? job->report->findings.rows.count : 0;
}

struct mt_drawn_item mt_waits_draw_finding(const struct mt_export_job *job, size_t index)
{
    const struct mt_finding *finding = &job->report->findings.rows.items[index];
    struct mt_drawn_item item = {.row = MT_AMONG_FINDINGS,
                                 .category = "mtrace.finding",
                                 .name = mt_str_of(mt_finding_kind_key(finding->kind)),
                                 .quality = finding->quality,
                                 .from_ns = finding->ts_ns};
    mt_details_add_text(&item.details, "text", mt_buf_str(&finding->text));
    mt_details_add_int(&item.details, "dur_ns", finding->dur_ns);
    mt_details_add_int(&item.details, "count", finding->count);
    return item;
}

void mt_wait_drawing_deinit(struct mt_wait_drawing *drawing)
{
    MT_VEC_FREE(&drawing->wakeups);
    mt_buf_deinit(&drawing->name);
}
