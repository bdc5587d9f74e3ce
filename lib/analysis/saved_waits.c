#include "analysis/saved_waits.h"

static struct mt_error *load_delay(struct mt_loader *loader, const json_t *task, const char *key,
                                   struct mt_delay *delay)
{
    const json_t *object = json_object_get(task, key);
    if (!object || json_is_null(object))
        return NULL;
    int64_t count = mt_load_known(loader, object, "count");
    delay->max_ts_ns = mt_load_signed(loader, object, "max_ts_ns");
    delay->cut_count = mt_load_known(loader, object, "cut_count");
    delay->max_cut_ns = delay->cut_count ? mt_load_known(loader, object, "max_cut_ns") : 0;
    delay->max_cut_ts_ns = mt_load_signed(loader, object, "max_cut_ts_ns");
    if (count < 0 || delay->cut_count < 0 || delay->max_cut_ns < 0 ||
        !json_is_array(json_object_get(object, "histogram")))
        loader->bad_key = key;
    return mt_load_stats(loader, object, count, &delay->stats);
}

struct mt_error *mt_load_task(struct mt_loader *loader, const json_t *object, mt_track_id id)
{
    struct mt_task_figures *task = &loader->report.tracks.items[id].task;
    struct mt_str role = mt_json_text_at(object, "role");
    mt_trace_track(&loader->trace, id)->role = mt_str_is(role, "idle")      ? MT_IDLE_THREAD
                                               : mt_str_is(role, "standby") ? MT_STANDBY_THREAD
                                                                            : MT_ORDINARY_THREAD;
    task->has_priority = json_is_number(json_object_get(object, "priority"));
    task->lower_is_urgent = json_is_true(json_object_get(object, "lower_is_urgent"));
    task->priority = mt_load_signed(loader, object, "priority");
    task->max_priority = mt_load_signed(loader, object, "max_priority");
    task->stack_size = mt_load_amount(loader, object, "stack_size");
    task->stack_used = mt_load_amount(loader, object, "stack_used");
    task->waits = mt_load_amount(loader, object, "waits");
    task->max_wait_ns = mt_load_amount(loader, object, "max_wait_ns");
    task->unwoken = mt_load_amount(loader, object, "unseen_wakeups");
    for (int kind = 0; kind < MT_DELAY_KINDS; kind++)
        MT_TRY(load_delay(loader, object, mt_delay_key(kind), &task->delays[kind]));
    return mt_load_name(loader, object, "waits_for", &task->waits_for);
}

static struct mt_error *load_finding(struct mt_loader *loader, const json_t *object)
{
    struct mt_finding finding = {.count = mt_load_known(loader, object, "count"),
                                 .ts_ns = mt_load_signed(loader, object, "ts_ns"),
                                 .dur_ns = mt_load_amount(loader, object, "dur_ns"),
                                 .quality = mt_load_quality(object)};
    while (finding.kind < MT_FINDING_KINDS &&
           !mt_str_is(mt_json_text_at(object, "kind"), mt_finding_kind_key(finding.kind)))
        finding.kind++;
    if (finding.kind == MT_FINDING_KINDS)
        return mt_error_new("%s: it has a kind of finding that this mtrace does not know, '%.60s'; "
                            "install a newer mtrace",
                            loader->trace.name, mt_json_text_at(object, "kind").data);
    if (finding.count <= 0)
        loader->bad_key = "findings";
    MT_TRY(mt_load_name(loader, object, "track", &finding.thread));
    MT_TRY(mt_load_name(loader, object, finding.kind == MT_HEAP_GROWTH ? "function" : "object",
                        &finding.subject));
    MT_TRY(MT_VEC_PUSH(&loader->report.findings.rows, finding));
    struct mt_buf *text = &MT_VEC_LAST(&loader->report.findings.rows)->text;
    mt_buf_add(text, mt_json_text_at(object, "text"));
    return mt_buf_error(text);
}

static struct mt_error *load_use(struct mt_loader *loader, const json_t *object,
                                 struct mt_object_use *use)
{
    use->dur_ns = mt_load_known(loader, object, "dur_ns");
    use->ts_ns = mt_load_signed(loader, object, "ts_ns");
    use->quality = mt_load_quality(object);
    MT_TRY(mt_load_name(loader, object, "track", &use->thread));
    MT_TRY(mt_load_name(loader, object, "function", &use->function));
    MT_TRY(mt_load_name(loader, object, "holder", &use->holder));
    return mt_load_name(loader, object, "holder_function", &use->holder_function);
}

static struct mt_error *load_object(struct mt_loader *loader, const json_t *object)
{
    struct mt_object_row row = {.id = mt_load_signed(loader, object, "id")};
    row.capacity = mt_load_amount(loader, object, "capacity");
    row.takes = mt_load_amount(loader, object, "takes");
    row.gives = mt_load_amount(loader, object, "gives");
    row.failed_sends = mt_load_amount(loader, object, "failed_sends");
    row.waits = mt_load_amount(loader, object, "waits");
    row.wait_ns = mt_load_amount(loader, object, "wait_ns");
    row.holds = mt_load_amount(loader, object, "holds");
    row.hold_ns = mt_load_amount(loader, object, "hold_ns");
    row.max_level = mt_load_known(loader, object, "max_level");
    row.last_level = mt_load_known(loader, object, "last_level");
    for (enum mt_object_kind kind = MT_MUTEX; kind <= MT_SIGNAL; kind++)
        if (mt_str_is(mt_json_text_at(object, "kind"), mt_object_kind_name(kind)))
            row.kind = kind;
    MT_TRY(mt_load_name(loader, object, "name", &row.name));
    MT_TRY(load_use(loader, json_object_get(object, "longest_wait"), &row.longest_wait));
    MT_TRY(load_use(loader, json_object_get(object, "longest_hold"), &row.longest_hold));
    if (!row.name || (row.waits && row.longest_wait.dur_ns < 0) ||
        (row.holds && row.longest_hold.dur_ns < 0))
        loader->bad_key = "objects";
    return MT_VEC_PUSH(&loader->report.objects.rows, row);
}

static struct mt_error *load_allocated(struct mt_loader *loader, const json_t *object)
{
    struct mt_heap_row row = {.allocations = mt_load_amount(loader, object, "count"),
                              .allocated_bytes = mt_load_amount(loader, object, "bytes")};
    MT_TRY(mt_load_name(loader, object, "function", &row.function));
    return mt_heap_use_merge_row(&loader->report.heap, &row);
}

static struct mt_error *load_live(struct mt_loader *loader, const json_t *object)
{
    struct mt_heap_row row = {.live_count = mt_load_amount(loader, object, "count"),
                              .live_bytes = mt_load_amount(loader, object, "bytes")};
    MT_TRY(mt_load_name(loader, object, "function", &row.function));
    return mt_heap_use_merge_row(&loader->report.heap, &row);
}

static struct mt_error *load_heap(struct mt_loader *loader, const json_t *object)
{
    struct mt_heap_use *heap = &loader->report.heap;
    if (!object || json_is_null(object))
        return NULL;
    if (mt_load_known(loader, object, "peak_bytes") < 0)
        loader->bad_key = "peak_bytes";
    heap->peak_bytes = mt_load_amount(loader, object, "peak_bytes");
    heap->peak_ts_ns = mt_load_signed(loader, object, "peak_ts_ns");
    heap->live_bytes = mt_load_amount(loader, object, "live_bytes");
    heap->allocations = mt_load_amount(loader, object, "allocations");
    heap->failed_allocations = mt_load_amount(loader, object, "failed_allocations");
    heap->frees = mt_load_amount(loader, object, "frees");
    heap->unmatched_frees = mt_load_amount(loader, object, "unmatched_frees");
    heap->unfollowed_blocks = mt_load_amount(loader, object, "unfollowed_blocks");
    heap->unfollowed_bytes = mt_load_amount(loader, object, "unfollowed_bytes");
    MT_TRY(mt_load_each(loader, object, "allocated", load_allocated));
    return mt_load_each(loader, object, "live", load_live);
}

struct mt_error *mt_load_waits(struct mt_loader *loader, const json_t *document)
{
    MT_TRY(mt_load_each(loader, document, "findings", load_finding));
    MT_TRY(mt_load_each(loader, document, "objects", load_object));
    return load_heap(loader, json_object_get(document, "heap"));
}
