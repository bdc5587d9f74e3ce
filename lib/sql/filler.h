/* filler.h: inserts rows into a table, one column after another. It is private to lib/sql, and
 * empty in a build without SQLite. */
#ifndef MT_SQL_FILLER_H
#define MT_SQL_FILLER_H

#include "sql/connection.h"
#include "sql/rows.h"

#ifdef MT_HAVE_SQLITE
struct mt_sql_filler {
    const struct mt_sql *sql;
    const struct mt_sql_rows *rows;
    const struct mt_trace *trace;
    sqlite3_stmt *insert;
    int column;
    int status;
    struct mt_buf repaired;
    struct mt_buf key;
    struct mt_map upid_of; /* by pid */
    /* for each upid - 1, a track of that process, preferably one that has its name */
    MT_VEC(const struct mt_track *) processes;
};

struct mt_sql_table {
    const char *name;
    struct mt_error *(*fill)(struct mt_sql_filler *self); /* NULL for one of the timed tables */
    int stored_columns;
    enum mt_timed_table timed;
};

/* Each of these binds the next column of the current row. The first failure is remembered, and
 * mt_end_row() returns it. */
void mt_put_null(struct mt_sql_filler *self);
void mt_put_int(struct mt_sql_filler *self, int64_t value);
void mt_put_real(struct mt_sql_filler *self, double value);

/* These bind NULL for a value that is not known, 0, MT_UNKNOWN_NS or a null pointer. */
void mt_put_int_if(struct mt_sql_filler *self, bool known, int64_t value);
void mt_put_id(struct mt_sql_filler *self, uint32_t id);
void mt_put_name(struct mt_sql_filler *self, mt_name_id name);
void mt_put_time(struct mt_sql_filler *self, int64_t ns);
void mt_put_word(struct mt_sql_filler *self, const char *word); /* a string constant */

/* The text must stay valid until the end of the row. Invalid UTF-8 is repaired, because other
 * programs refuse to read it as TEXT. */
void mt_put_text(struct mt_sql_filler *self, struct mt_str text);

struct mt_error *mt_end_row(struct mt_sql_filler *self);
#endif

#endif
