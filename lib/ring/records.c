#include "ring/records.h"

#include <assert.h>

struct mt_error *mt_ring_records_add(struct mt_ring_records *records, struct mt_ring_record record)
{
    if (records->whole.count == UINT32_MAX)
        return mt_error_no_memory();
    struct mt_ring_packed packed = {MT_RING_KEPT_WHOLE, (uint32_t)records->whole.count};
    MT_TRY(MT_VEC_PUSH(&records->whole, record));
    records->last_ticks = record.ticks;
    return MT_VEC_PUSH(&records->packed, packed);
}

struct mt_error *mt_ring_records_append(struct mt_ring_records *records,
                                        struct mt_ring_record record)
{
    if (record.kind != MT_RING_ENTER && record.kind != MT_RING_EXIT)
        return mt_ring_records_add(records, record);
    return mt_ring_records_add_call(records, record.a | (record.kind == MT_RING_ENTER),
                                    record.ticks);
}

int64_t mt_ring_record_slots(const struct mt_ring_record *record)
{
    switch (record->kind) {
    case MT_RING_SKIPPED:
        return record->a;
    case MT_RING_COUNTER:
        return record->b < INT32_MIN || record->b > INT32_MAX ? 3 : 2;
    case MT_RING_SWITCH:
    case MT_RING_MARK:
    case MT_RING_SPAN_BEGIN:
    case MT_RING_SPAN_END:
    case MT_RING_UNWIND:
    case MT_RING_READY:
    case MT_RING_WAIT:
    case MT_RING_SUSPEND:
    case MT_RING_TASK_END:
    case MT_RING_TAKE:
    case MT_RING_GIVE:
    case MT_RING_FULL:
    case MT_RING_OBJECT_END:
    case MT_RING_FREE:
    case MT_RING_CLOCK:
    case MT_RING_STOP:
        return 2;
    case MT_RING_PRIORITY:
    case MT_RING_INHERIT:
    case MT_RING_ALLOC:
    case MT_RING_DETAIL:
        return 3;
    default:
        return 1;
    }
}

struct mt_ring_record mt_ring_records_peek(const struct mt_ring_records *records,
                                           struct mt_ring_place place)
{
    struct mt_ring_record record = {0};
    mt_ring_records_next(records, &place, &record);
    return record;
}

struct mt_ring_record mt_ring_records_last(const struct mt_ring_records *records)
{
    assert(records->packed.count);
    return mt_ring_records_peek(
        records, (struct mt_ring_place){records->packed.count - 1, records->last_ticks});
}

void mt_ring_records_deinit(struct mt_ring_records *records)
{
    MT_VEC_FREE(&records->packed);
    MT_VEC_FREE(&records->whole);
    records->last_ticks = 0;
}
