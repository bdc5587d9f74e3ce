/* schema.h: the definitions of the tables and views. It does not need SQLite. */
#ifndef MT_SQL_SCHEMA_H
#define MT_SQL_SCHEMA_H

#include "base/buf.h"

/* Appends the statements that create the tables and views, with SQL comments on their columns. */
void mt_sql_add_schema(struct mt_buf *buf);

/* Returns one of those statements and the name of what it creates, or NULL after the last. */
const char *mt_sql_statement(size_t index, struct mt_str *name);

#endif
