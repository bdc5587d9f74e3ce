/* connection.h: an open database, and the translation of SQLite's failures into errors. It is
 * private to lib/sql, and empty in a build without SQLite. */
#ifndef MT_SQL_CONNECTION_H
#define MT_SQL_CONNECTION_H

#include "base/buf.h"
#include "base/context.h"

#ifdef MT_HAVE_SQLITE
#include <sqlite3.h>

struct mt_sql {
    sqlite3 *db;
    struct mt_context *context;
    const char *input_name;
    struct mt_buf image;    /* the bytes of a saved database, which SQLite reads in place */
    sqlite3_stmt *find_arg; /* the statement behind the SQL function extract_arg() */
    const char *refusal;    /* why the authorizer denied a statement */
    unsigned lacks;         /* what it was saved without; see upgrade.c */
};

/* Returns an error for the last SQLite call, when it failed for a reason other than a mistake in
 * the user's SQL: cancellation, lack of memory or disk space, or a damaged database. */
MT_ERROR_MAKER struct mt_error *mt_sql_failure(const struct mt_sql *sql);

/* Runs statements of mtrace's own, and discards any rows that they return. */
struct mt_error *mt_sql_exec(const struct mt_sql *sql, const char *statements);
#endif

#endif
