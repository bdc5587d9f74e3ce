#include "analysis/heap_use.h"

#include "base/number.h"

/* mtrace-findings(7) gives these rules in words. */
enum { LEAST_OCCASIONS = 5, OCCASIONS_IN_DATA = 32, LIFE_FACTOR = 2 };

struct mt_error *mt_heap_use_find(struct mt_heap_use *heap, mt_name_id function,
                                  struct mt_heap_row **row)
{
    size_t number = mt_map_get(&heap->index, function);
    if (!number) {
        MT_TRY(MT_VEC_PUSH(&heap->rows, (struct mt_heap_row){.function = function}));
        number = heap->rows.count;
        MT_TRY(mt_map_put(&heap->index, function, (uint32_t)number));
    }
    *row = &heap->rows.items[number - 1];
    return NULL;
}

/* Tells whether the thread spent most of the time between two allocations off the CPU. */
static bool paused_between(const struct mt_span *first, const struct mt_span *second)
{
    return first->track == second->track && first->cpu_clock_ns != MT_UNKNOWN_NS &&
           (second->begin_ns - first->begin_ns) / 2 > second->cpu_clock_ns - first->cpu_clock_ns;
}

/* Threads of one name count as one, since a worker may be created anew for each job. */
static struct mt_error *find_growth(struct mt_heap_use *heap, const struct mt_trace *trace,
                                    const struct mt_span *block, struct mt_heap_growth **growth)
{
    uint64_t key = mt_map_key(block->name, mt_trace_track(trace, block->track)->name);
    size_t number = mt_map_get(&heap->growth_index, key);
    if (!number) {
        MT_TRY(MT_VEC_COVER(&heap->growths, heap->growths.count));
        number = heap->growths.count;
        MT_TRY(mt_map_put(&heap->growth_index, key, (uint32_t)number));
    }
    *growth = &heap->growths.items[number - 1];
    return NULL;
}

/* The live blocks come oldest first. */
static void add_live(struct mt_heap_growth *growth, const struct mt_event *event,
                     const struct mt_span *block, int64_t since_ns)
{
    if (block->total_ns / LIFE_FACTOR < growth->max_life_ns) /* it may yet be freed */
        return;
    if (!growth->count || paused_between(&growth->last, block) ||
        block->begin_ns - growth->occasion_ns > (event->ts_ns - since_ns) / OCCASIONS_IN_DATA) {
        growth->occasions++;
        growth->occasion_ns = block->begin_ns;
    }
    if (!growth->count++)
        growth->first_ns = block->begin_ns;
    growth->bytes += event->size;
    growth->last = *block;
}

struct mt_error *mt_heap_use_add(struct mt_heap_use *heap, const struct mt_trace *trace,
                                 const struct mt_event *event, const struct mt_span *block,
                                 int64_t since_ns)
{
    if (!event->address) {
        heap->failed_allocations += event->kind == MT_EVENT_ALLOC;
        return NULL;
    }
    heap->frees += event->kind == MT_EVENT_FREE && !(event->flags & MT_EVENT_TRUNCATED);
    if (!block) {
        heap->unmatched_frees++;
        return NULL;
    }
    struct mt_heap_row *row;
    MT_TRY(mt_heap_use_find(heap, block->name, &row));
    struct mt_heap_growth *growth;
    MT_TRY(find_growth(heap, trace, block, &growth));
    if (event->flags & MT_EVENT_TRUNCATED) {
        row->live_count++;
        row->live_bytes += event->size;
        add_live(growth, event, block, since_ns);
    } else if (event->kind == MT_EVENT_FREE) {
        growth->max_life_ns = MT_MAX(growth->max_life_ns, block->total_ns);
        heap->live_bytes -= event->size;
    } else {
        row->allocations++;
        row->allocated_bytes += event->size;
        heap->live_bytes += event->size;
        if (!heap->allocations++ || heap->live_bytes > heap->peak_bytes) {
            heap->peak_bytes = heap->live_bytes;
            heap->peak_ts_ns = event->ts_ns;
        }
    }
    return NULL;
}

struct mt_error *mt_heap_use_judge(const struct mt_heap_growth *growth,
                                   const struct mt_trace *trace, int64_t since_ns,
                                   int64_t active_until_ns, struct mt_findings *findings)
{
    if (growth->occasions < LEAST_OCCASIONS)
        return NULL;
    /* A cache that fills up and then stays as it is does not grow. */
    int64_t settled_ns = active_until_ns - growth->last.begin_ns;
    if (settled_ns / LIFE_FACTOR - growth->max_life_ns >
        (growth->last.begin_ns - since_ns) / LIFE_FACTOR)
        return NULL;
    struct mt_finding finding = {.kind = MT_HEAP_GROWTH,
                                 .thread = mt_trace_track(trace, growth->last.track)->name,
                                 .subject = growth->last.name,
                                 .count = 1,
                                 .ts_ns = growth->first_ns,
                                 .dur_ns = growth->last.begin_ns - growth->first_ns};
    struct mt_buf *text;
    MT_TRY(mt_findings_add(findings, finding, &text));
    if (!text)
        return NULL;
    mt_buf_puts(text, "The heap only grows: ");
    mt_findings_quote(text, trace, finding.thread);
    mt_buf_printf(text, " allocated %s blocks", mt_label_count(growth->count).text);
    mt_findings_say_where(text, trace, growth->last.name);
    mt_buf_printf(text, ", %s bytes over %s, that were never freed.",
                  mt_label_count(growth->bytes).text, mt_label_duration(finding.dur_ns).text);
    return NULL;
}

void mt_heap_use_lose(struct mt_heap_use *heap)
{
    for (size_t i = 0; i < heap->rows.count; i++) {
        struct mt_heap_row *row = &heap->rows.items[i];
        heap->unfollowed_blocks += row->live_count;
        heap->unfollowed_bytes += row->live_bytes;
        heap->live_bytes -= row->live_bytes;
        row->live_count = row->live_bytes = 0;
    }
    heap->growths.count = 0;
    mt_map_deinit(&heap->growth_index);
}

void mt_heap_use_merge(struct mt_heap_use *sum, const struct mt_heap_use *part)
{
    if (part->peak_bytes > sum->peak_bytes) {
        sum->peak_bytes = part->peak_bytes;
        sum->peak_ts_ns = part->peak_ts_ns;
    }
    sum->allocations = mt_add_clamped(sum->allocations, part->allocations);
    sum->failed_allocations = mt_add_clamped(sum->failed_allocations, part->failed_allocations);
    sum->frees = mt_add_clamped(sum->frees, part->frees);
    sum->unmatched_frees = mt_add_clamped(sum->unmatched_frees, part->unmatched_frees);
    sum->unfollowed_blocks = mt_add_clamped(sum->unfollowed_blocks, part->unfollowed_blocks);
    sum->unfollowed_bytes = mt_add_clamped(sum->unfollowed_bytes, part->unfollowed_bytes);
    sum->live_bytes = mt_add_clamped(sum->live_bytes, part->live_bytes);
}

struct mt_error *mt_heap_use_merge_row(struct mt_heap_use *sum, const struct mt_heap_row *part)
{
    struct mt_heap_row *row;
    MT_TRY(mt_heap_use_find(sum, part->function, &row));
    row->allocations = mt_add_clamped(row->allocations, part->allocations);
    row->allocated_bytes = mt_add_clamped(row->allocated_bytes, part->allocated_bytes);
    row->live_count = mt_add_clamped(row->live_count, part->live_count);
    row->live_bytes = mt_add_clamped(row->live_bytes, part->live_bytes);
    return NULL;
}

static int compare_bytes(const void *left, const void *right)
{
    const struct mt_heap_row *a = left;
    const struct mt_heap_row *b = right;
    if (a->live_bytes != b->live_bytes)
        return MT_COMPARE(b->live_bytes, a->live_bytes);
    return a->allocated_bytes != b->allocated_bytes
               ? MT_COMPARE(b->allocated_bytes, a->allocated_bytes)
               : mt_str_compare(a->text, b->text);
}

void mt_heap_use_finish(struct mt_heap_use *heap, const struct mt_trace *trace)
{
    for (size_t i = 0; i < heap->rows.count; i++)
        heap->rows.items[i].text = mt_trace_name(trace, heap->rows.items[i].function);
    MT_VEC_SORT(&heap->rows, compare_bytes);
    mt_map_deinit(&heap->index);
}

void mt_heap_use_deinit(struct mt_heap_use *heap)
{
    MT_VEC_FREE(&heap->rows);
    MT_VEC_FREE(&heap->growths);
    mt_map_deinit(&heap->growth_index);
    mt_map_deinit(&heap->index);
}
