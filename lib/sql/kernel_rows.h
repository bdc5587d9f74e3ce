/* kernel_rows.h: collects the records of a kernel trace with their fields, for the table
 * ftrace_event. That can cost more than all other tables, so it is done only on demand. */
#ifndef MT_SQL_KERNEL_ROWS_H
#define MT_SQL_KERNEL_ROWS_H

#include "hitrace/record.h"
#include "sql/rows.h"

/* Tells whether the SQL has this word, in any case. Without it, it cannot read such a table. */
bool mt_sql_has_word(const char *text, const char *wanted);

/* Tells whether the SQL names ftrace_event or its view. */
bool mt_sql_needs_records(const char *text);

/* The function of a record observer whose state is a struct mt_sql_rows. */
struct mt_error *mt_sql_add_record(void *state, const struct mt_source *source,
                                   const struct mt_record *record, const struct mt_fields *fields,
                                   mt_track_id thread);

/* Keeps the records in the selection's time range that its threads wrote. Call it after the
 * pairing, which does not see records. */
struct mt_error *mt_sql_select_records(struct mt_sql_rows *rows);

#endif
