/* report_tables.h: fills the tables that repeat the report's figures. It is private to lib/sql, and
 * needs SQLite. */
#ifndef MT_SQL_REPORT_TABLES_H
#define MT_SQL_REPORT_TABLES_H

#include "sql/filler.h"

#ifdef MT_HAVE_SQLITE
/* The last one has no name. */
extern const struct mt_sql_table mt_sql_report_tables[];
#endif

#endif
