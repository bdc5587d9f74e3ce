/* upgrade.h: gives a database that an earlier mtrace saved the tables and columns of this one. It
 * is private to lib/sql, and needs SQLite. */
#ifndef MT_SQL_UPGRADE_H
#define MT_SQL_UPGRADE_H

#include "sql/connection.h"

/* The room that an upgrade may need: a page for each table, at SQLite's largest page size. */
enum { MT_SQL_UPGRADE_BYTES = 64 * 65536 };

/* Adds what is absent to the copy in memory. The added tables are empty, and the columns NULL. */
struct mt_error *mt_sql_upgrade(struct mt_sql *sql);

/* Warns, once, if the trace could have filled this column but the database was saved without it.
 * A query would otherwise seem to say that there is nothing. */
void mt_sql_warn_if_not_saved(struct mt_sql *sql, const char *table, const char *column);

#endif
