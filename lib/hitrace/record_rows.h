/* record_rows.h: keeps records as rows of a sorter, in as few bytes as each needs. */
#ifndef MT_HITRACE_RECORD_ROWS_H
#define MT_HITRACE_RECORD_ROWS_H

#include "hitrace/record.h"
#include "io/run_sorter.h"

/* The caller sets the sorter's context, and zeroes the rest. */
struct mt_record_rows {
    struct mt_run_sorter sorter;
    struct mt_buf packed;
    struct mt_record record;
    struct mt_field values[MT_MAX_PICKS];
    bool is_whole; /* `record` may have members set that a short row lacks */
    struct mt_record loss;
};

/* Tells whether a row can hold the `values` of this record, which has some. */
bool mt_record_rows_hold_values(const struct mt_record *record);

/* Adds a record without its `line`. If it has `values`, a row must be able to hold them, and its
 * content and payload are left out. */
struct mt_error *mt_record_rows_add(struct mt_record_rows *rows, const struct mt_record *record);

/* Gives the next record in time order, which is valid until the next call, or NULL at the end. */
struct mt_error *mt_record_rows_take(struct mt_record_rows *rows, const struct mt_record **record);

void mt_record_rows_deinit(struct mt_record_rows *rows);

#endif
