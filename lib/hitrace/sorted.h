/* sorted.h: gives a reader's records in time order.
 *
 * It also gives each loss a time range, which begins at its CPU's last record before the loss, and
 * ends at that CPU's next record.
 *
 * Each record gets its `kind`. If the reader `defers_text`, a binary record gets its `content` only
 * if it is a mark, or if it has no `values` and either makes a kernel span or failed its pick. */
#ifndef MT_HITRACE_SORTED_H
#define MT_HITRACE_SORTED_H

#include "hitrace/record_rows.h"

/* The caller may set the first four members, and zeroes the rest. Sorted records have no
 * `line`. */
struct mt_sorted_records {
    /* If set, this is called for each record in the order of the input, during mt_sorted_read(). It
     * can drop the record by setting *wanted to false. */
    struct mt_error *(*preview)(void *state, const struct mt_record *record, bool *wanted);
    void *preview_state;
    /* If set, a loss is inferred wherever a sched_switch leaves a thread other than the one that
     * the CPU's previous switch entered. If that happens often, or whole CPUs are absent, the trace
     * must have been filtered: then no losses are inferred, and `has_switches` is false. */
    bool checks_switches;
    /* If set, a record is kept as its `values` alone if it has them. */
    bool keeps_only_values;
    struct mt_record_rows rows;
    bool has_switches;
    bool has_losses;
};

/* Returns the record's own thread, as a sched_switch would name it: HongMeng gives its idle threads
 * real IDs, but calls them 0 there. */
static inline int64_t mt_record_writer(const struct mt_record *record)
{
    return mt_str_starts(record->task, "tppmgr-idle-") ? 0 : record->pid;
}

/* Reads all records. The reader must stay open afterwards, because it owns their formats. */
struct mt_error *mt_sorted_read(struct mt_sorted_records *sorted, struct mt_record_reader *records);

/* Gives the next record, which is valid until the next call. At the end, it succeeds and sets
 * *record to NULL. */
struct mt_error *mt_sorted_next(struct mt_sorted_records *sorted, const struct mt_record **record);

/* Lets mt_sorted_next() start from the first record again. */
void mt_sorted_rewind(struct mt_sorted_records *sorted);

/* Shows every record to `preview` again, this time in order and without dropping any. Then
 * mt_sorted_next() starts from the first record. */
struct mt_error *mt_sorted_restart(struct mt_sorted_records *sorted);

void mt_sorted_deinit(struct mt_sorted_records *sorted);

#endif
