/* schema.h: the definitions of the tables and views. It does not need SQLite. */
#ifndef MT_SQL_SCHEMA_H
#define MT_SQL_SCHEMA_H

#include "base/buf.h"

/* Appends the statements that create the tables and views, with SQL comments on their columns. */
void mt_sql_add_schema(struct mt_buf *buf);

/* Appends only those for the tables of tasks, timings, objects, allocations and findings. `prefix`
 * goes before each table's name. */
void mt_sql_add_wait_tables(struct mt_buf *buf, const char *prefix);

#endif
