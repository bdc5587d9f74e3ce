/* sql.h: turns a trace into an SQLite database whose tables have Perfetto's names, and runs queries
 * on it. This header includes the module's public headers.
 *
 * To query a trace, pass mt_sql_rows_add() to the pairing as a sink, which collects the whole trace
 * in memory. Then call mt_sql_open_rows(), mt_sql_run() and mt_sql_close(). mt_sql_save_rows()
 * writes the database to a file instead, and mt_sql_open_saved() opens such a file.
 *
 *   rows.h         collects a trace's events as compact rows
 *   kernel_rows.h  adds the records of a kernel trace, as a record observer
 *   schema.h       the statements that create the tables
 *   database.h     creates, saves and opens databases
 *   query.h        runs a user's SQL, which cannot change the trace's tables or open files
 *
 * SQLite is optional. In a build without it, absent.c implements database.h and query.h, and each
 * of their functions that can fail returns an error that names the package to install. */
#ifndef MT_SQL_SQL_H
#define MT_SQL_SQL_H

#include "sql/database.h"
#include "sql/kernel_rows.h"
#include "sql/query.h"
#include "sql/rows.h"
#include "sql/schema.h"

#endif
