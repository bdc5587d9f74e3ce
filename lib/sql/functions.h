/* functions.h: the SQL functions that Perfetto has and SQLite may lack. It is private to lib/sql,
 * and needs SQLite. */
#ifndef MT_SQL_FUNCTIONS_H
#define MT_SQL_FUNCTIONS_H

#include "sql/connection.h"

struct mt_error *mt_sql_add_functions(struct mt_sql *sql);

#endif
