#include "ring/later_ends.h"

#define ENDED UINT32_MAX /* in `begun`: the function's latest event is an exit */

/* These stand in for a function's word, which is even. The pairing compares the names of spans. */
enum { ANY_SPAN = 1, INTERRUPT = 3 };

static struct mt_error *add_end(struct mt_ring_later_ends *ends, struct mt_ring_later_end end)
{
    ends->unsorted = true;
    return MT_VEC_PUSH(&ends->waiting, end);
}

static struct mt_error *note_function(struct mt_ring_later_ends *ends, uint32_t task,
                                      const struct mt_ring_record *record, bool begins)
{
    uint64_t key = mt_map_key(task, record->a);
    uint32_t latest = begins ? ends->scanned : ENDED;
    struct mt_map_slot *slot = ends->begun.count ? mt_map_slot(&ends->begun, key) : NULL;
    uint32_t after = ends->first;
    if (slot && slot->value) {
        after = slot->value;
        slot->value = latest;
    } else {
        MT_TRY(mt_map_put(&ends->begun, key, latest));
    }
    if (begins || after >= ends->scanned - 1)
        return NULL;
    after = MT_MAX(after, mt_map_get(&ends->ended, task));
    if (after >= ends->scanned - 1)
        return NULL;
    return add_end(ends,
                   (struct mt_ring_later_end){
                       .record = *record, .task = task, .after = after, .before = ends->scanned});
}

/* Sets `running`, and brings that track up to the current stretch. */
static struct mt_error *find_running(struct mt_ring_later_ends *ends)
{
    uint32_t isr = (uint32_t)ends->context.b;
    uint64_t key = mt_map_key(isr, isr ? 0 : ends->context.a);
    ends->running = mt_map_get(&ends->track_of, key);
    if (!ends->running) {
        ends->running = (uint32_t)MT_MAX(ends->tracks.count, 1);
        MT_TRY(MT_VEC_COVER(&ends->tracks, ends->running));
        MT_TRY(mt_map_put(&ends->track_of, key, ends->running));
    }
    struct mt_ring_nesting *nesting = &ends->tracks.items[ends->running];
    if (nesting->stretch == ends->scanned)
        return NULL;
    return mt_ring_nesting_move_to(nesting, ends->scanned,
                                   isr ? ends->isr_since : ends->whole_since, ends->reached);
}

/* Returns whether the exit has no entry although nothing was lost, and although its function is
 * one that the task calls, which makes it unlikely to have been open from the start. */
static bool was_entered_in_a_pause(const struct mt_ring_later_ends *ends,
                                   const struct mt_ring_nesting *nesting,
                                   const struct mt_ring_record *record)
{
    return !nesting->calls.count && nesting->pauses.count && !ends->starts_with_loss &&
           !ends->context.b && mt_map_get(&ends->begun, mt_map_key(ends->context.a, record->a));
}

static struct mt_error *note_exit(struct mt_ring_later_ends *ends,
                                  const struct mt_ring_record *record, uint32_t word)
{
    struct mt_ring_nesting *nesting = &ends->tracks.items[ends->running];
    nesting->ran_in_a_pause |= was_entered_in_a_pause(ends, nesting, record);
    for (size_t i = mt_ring_nesting_exit(nesting, word); i--;) {
        struct mt_ring_pauses pauses = nesting->pauses.items[nesting->pauses.count + i];
        MT_TRY(add_end(ends, (struct mt_ring_later_end){.record = *record,
                                                        .task = ends->context.a,
                                                        .isr = (uint32_t)ends->context.b,
                                                        .after = pauses.after,
                                                        .before = pauses.before + 1,
                                                        .track = ends->running}));
    }
    return NULL;
}

static struct mt_error *note_call(struct mt_ring_later_ends *ends,
                                  const struct mt_ring_record *record, uint32_t word, bool begins)
{
    if (!ends->running)
        MT_TRY(find_running(ends));
    MT_TRY(begins ? mt_ring_nesting_enter(&ends->tracks.items[ends->running], word)
                  : note_exit(ends, record, word));
    return ends->context.b ? NULL : note_function(ends, ends->context.a, record, begins);
}

static struct mt_error *note_unwind(struct mt_ring_later_ends *ends, uint32_t word)
{
    MT_TRY(find_running(ends));
    mt_ring_nesting_unwind(&ends->tracks.items[ends->running], word);
    return NULL;
}

/* The next task with this id has none of this one's calls. */
static struct mt_error *forget_task(struct mt_ring_later_ends *ends, uint32_t task)
{
    uint32_t track = mt_map_get(&ends->track_of, mt_map_key(0, task));
    if (track)
        mt_ring_nesting_end(&ends->tracks.items[track], ends->scanned);
    return mt_map_put(&ends->ended, task, ends->scanned);
}

static struct mt_error *note_task_end(struct mt_ring_later_ends *ends,
                                      const struct mt_ring_record *record)
{
    if (record->kind == MT_RING_TASK_END && record->a != ends->context.a)
        return forget_task(ends, record->a);
    ends->task_ends |= record->kind == MT_RING_TASK_END;
    if (!ends->task_ends || (record->kind != MT_RING_SWITCH && record->kind != MT_RING_CONTEXT))
        return NULL;
    ends->task_ends = false;
    return forget_task(ends, ends->context.a);
}

/* Starts the next stretch. After a pause, the interrupt with the code `isr` runs. */
static void note_gap(struct mt_ring_later_ends *ends, bool is_pause, int64_t isr)
{
    bool same_isr = isr && (isr == ends->context.b || !ends->scanned);
    ends->scanned++;
    ends->running = 0;
    if (!is_pause) {
        ends->whole_since = ends->scanned;
        ends->starts_with_loss = true;
    }
    if (!is_pause || !same_isr)
        ends->isr_since = ends->scanned;
}

static struct mt_error *note_record(struct mt_ring_later_ends *ends,
                                    const struct mt_ring_record *record)
{
    enum mt_ring_kind kind = record->kind;
    if (kind == MT_RING_ENTER || kind == MT_RING_EXIT)
        return note_call(ends, record, record->a, kind == MT_RING_ENTER);
    if (kind == MT_RING_SPAN_BEGIN || kind == MT_RING_SPAN_END)
        return note_call(ends, record, ANY_SPAN, kind == MT_RING_SPAN_BEGIN);
    if (kind == MT_RING_UNWIND)
        return note_unwind(ends, record->a);
    MT_TRY(note_task_end(ends, record));
    if (mt_ring_is_gap(kind))
        note_gap(ends, kind == MT_RING_RESUME, record->b);
    if (kind == MT_RING_ISR_EXIT && ends->context.b)
        MT_TRY(note_call(ends, record, INTERRUPT, false));
    mt_ring_follow_context(&ends->context, record);
    ends->running = 0;
    return kind == MT_RING_ISR_ENTER && ends->context.b ? note_call(ends, record, INTERRUPT, true)
                                                        : NULL;
}

static void start_dump(struct mt_ring_later_ends *ends, const struct mt_ring_dump *dump)
{
    struct mt_ring_record first = mt_ring_records_peek(&dump->records, (struct mt_ring_place){0});
    note_gap(ends, mt_ring_dump_follows_pause(dump), first.kind == MT_RING_CONTEXT ? first.b : 0);
    ends->ignores_calls = dump->streamed;
    if (dump->link == MT_RING_UNRELATED) {
        ends->starts_with_loss = dump->overwritten || dump->streamed;
        mt_map_deinit(&ends->begun);
        ends->first = ends->scanned;
    }
}

struct mt_error *mt_ring_later_ends_scan(struct mt_ring_later_ends *ends,
                                         const struct mt_ring_dump *dump, bool has_gap)
{
    if (!dump->records.packed.count)
        return NULL;
    struct mt_ring_record record;
    if (dump->link != MT_RING_SEAMLESS)
        start_dump(ends, dump);
    ends->ignores_calls &= !has_gap;
    if (ends->ignores_calls) {
        for (size_t i = 0; i < dump->records.whole.count; i++)
            mt_ring_follow_context(&ends->context, &dump->records.whole.items[i]);
        return NULL;
    }
    for (struct mt_ring_place place = {0}; mt_ring_records_next(&dump->records, &place, &record);)
        MT_TRY(note_record(ends, &record));
    return NULL;
}

static int compare_latest_first(const void *a, const void *b)
{
    return MT_COMPARE(((const struct mt_ring_later_end *)b)->after,
                      ((const struct mt_ring_later_end *)a)->after);
}

struct mt_error *mt_ring_later_ends_advance(struct mt_ring_later_ends *ends)
{
    ends->reached++;
    if (ends->unsorted)
        MT_VEC_SORT(&ends->waiting, compare_latest_first);
    ends->unsorted = false;
    for (; ends->waiting.count && MT_VEC_LAST(&ends->waiting)->after < ends->reached;
         ends->waiting.count--)
        MT_TRY(MT_VEC_PUSH(&ends->current, *MT_VEC_LAST(&ends->waiting)));
    size_t kept = 0;
    for (size_t i = 0; i < ends->current.count; i++)
        if (ends->current.items[i].before > ends->reached)
            ends->current.items[kept++] = ends->current.items[i];
    ends->current.count = kept;
    return NULL;
}

bool mt_ring_later_ends_has_isr(const struct mt_ring_later_ends *ends, uint32_t code)
{
    for (size_t i = 0; i < ends->current.count; i++)
        if (ends->current.items[i].isr == code)
            return true;
    return false;
}

void mt_ring_later_ends_deinit(struct mt_ring_later_ends *ends)
{
    for (size_t i = 0; i < ends->tracks.count; i++)
        mt_ring_nesting_deinit(&ends->tracks.items[i]);
    MT_VEC_FREE(&ends->tracks);
    mt_map_deinit(&ends->track_of);
    MT_VEC_FREE(&ends->current);
    MT_VEC_FREE(&ends->waiting);
    mt_map_deinit(&ends->ended);
    mt_map_deinit(&ends->begun);
}
