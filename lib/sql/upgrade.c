#include "sql/upgrade.h"

#ifdef MT_HAVE_SQLITE
#include "sql/schema.h"

/* What was added after the first release. */
static const struct addition {
    const char *table;
    const char *column;    /* NULL for the whole table */
    const char *type;      /* of the column */
    const char *filled_if; /* it has rows if the trace could have filled it, or NULL */
} additions[] = {
    {"thread_state", "waker_utid", "INTEGER", "thread_state"},
    {"thread_state", "object_id", "INTEGER", NULL},
    {"thread_state", "function", "TEXT", "thread_state"},
    {"thread_state", "cpu", "INTEGER", "thread_state"},
    {"thread_state", "io_wait", "INTEGER", "thread_state"},
    {"thread_state", "blocked_function", "TEXT", "thread_state"},
    {"thread_state", "waker_id", "INTEGER", "thread_state"},
    {"thread_state", "irq_context", "INTEGER", "thread_state"},
    {"thread_state", "ucpu", "INTEGER AS (cpu)", "thread_state"},
    {"sched", "ucpu", "INTEGER AS (cpu)", NULL},
    {"track", "cpu_number", "INTEGER", "track WHERE kind = 'cpu'"},
    {"finding", NULL, NULL, "thread_state"},
    {"thread_timing", NULL, NULL, "thread_state"},
    {"flow", NULL, NULL, "slice"},
    {"ftrace_event", NULL, NULL, "track"},
    {"object_summary", NULL, NULL, "track WHERE kind = 'object'"},
    {"frame", NULL, NULL, "slice"},
    {"frame_summary", NULL, NULL, "slice"},
    {"startup", NULL, NULL, "slice"},
    {"startup_phase", NULL, NULL, "slice"},
    {"track", "source_id", "INTEGER DEFAULT 0", NULL},
    {"missing", "missing_source_id", "INTEGER DEFAULT 0", NULL},
    {"source", NULL, NULL, "metadata"},
    {"source_health", NULL, NULL, "metadata"},
};

/* Takes a query from sqlite3_mprintf(), and frees it. */
static struct mt_error *has_rows(const struct mt_sql *sql, char *query, bool *found)
{
    if (!query)
        return mt_error_no_memory();
    sqlite3_stmt *select;
    int status = sqlite3_prepare_v2(sql->db, query, -1, &select, NULL);
    if (!status)
        status = sqlite3_step(select);
    *found = status == SQLITE_ROW;
    struct mt_error *error = *found || status == SQLITE_DONE ? NULL : mt_sql_failure(sql);
    sqlite3_finalize(select);
    sqlite3_free(query);
    return error;
}

/* With NULL for the column, it looks for the table. */
static struct mt_error *has_column(const struct mt_sql *sql, struct mt_str table,
                                   const char *column, bool *found)
{
    return has_rows(sql,
                    sqlite3_mprintf("SELECT 1 FROM pragma_table_xinfo('%.*q') "
                                    "WHERE name = coalesce(%Q, name)",
                                    MT_STR_ARG(table), column),
                    found);
}

static struct mt_error *add_column(const struct mt_sql *sql, const struct addition *addition)
{
    char *statement = sqlite3_mprintf("ALTER TABLE %s ADD COLUMN %s %s", addition->table,
                                      addition->column, addition->type);
    struct mt_error *error = statement ? mt_sql_exec(sql, statement) : mt_error_no_memory();
    sqlite3_free(statement);
    return error;
}

static struct mt_error *add_slice_kinds(const struct mt_sql *sql)
{
    bool found = false;
    MT_TRY(has_column(sql, MT_STR("slice"), "is_instant", &found));
    if (found)
        return NULL;
    MT_TRY(has_rows(sql, sqlite3_mprintf("SELECT 1 FROM slice WHERE dur = 0"), &found));
    if (found)
        mt_warn(sql->context,
                "%s: this database does not tell calls that took no time from instants, so all "
                "count as instants; export it again from the trace",
                sql->input_name);
    return mt_sql_exec(
        sql, "ALTER TABLE slice ADD COLUMN is_instant INTEGER AS (dur = 0);"
             "ALTER TABLE slice ADD COLUMN is_whole INTEGER AS (dur != 0 AND quality = 'valid')");
}

/* Bit N of `lacks` stands for additions[N]. */
static struct mt_error *find_lacks(struct mt_sql *sql)
{
    _Static_assert(MT_COUNT(additions) <= 32, "`lacks` needs more bits");
    for (size_t i = 0; i < MT_COUNT(additions); i++) {
        const struct addition *addition = &additions[i];
        bool found = false;
        MT_TRY(has_column(sql, mt_str_of(addition->table), addition->column, &found));
        if (found)
            continue;
        if (addition->column)
            MT_TRY(add_column(sql, addition));
        if (addition->filled_if)
            MT_TRY(has_rows(sql, sqlite3_mprintf("SELECT 1 FROM %s", addition->filled_if), &found));
        sql->lacks |= (unsigned)found << i;
    }
    return NULL;
}

struct mt_error *mt_sql_upgrade(struct mt_sql *sql)
{
    MT_TRY(add_slice_kinds(sql));
    MT_TRY(find_lacks(sql));
    struct mt_str name;
    const char *statement;
    for (size_t i = 0; (statement = mt_sql_statement(i, &name)); i++) {
        bool found = false;
        MT_TRY(has_rows(sql,
                        sqlite3_mprintf("SELECT 1 FROM sqlite_master WHERE lower(name) = '%.*q'",
                                        MT_STR_ARG(name)),
                        &found));
        if (!found)
            MT_TRY(mt_sql_exec(sql, statement));
    }
    return NULL;
}

void mt_sql_warn_if_not_saved(struct mt_sql *sql, const char *table, const char *column)
{
    for (size_t i = 0; i < MT_COUNT(additions); i++) {
        const struct addition *addition = &additions[i];
        if (!(sql->lacks >> i & 1) || sqlite3_stricmp(table, addition->table) != 0 ||
            (addition->column && sqlite3_stricmp(column, addition->column) != 0))
            continue;
        sql->lacks &= ~(1U << i);
        mt_warn(sql->context,
                "%s: this database was saved without %s%s%s, which is therefore %s; export it "
                "again from the trace",
                sql->input_name, addition->table, addition->column ? "." : "",
                addition->column ? addition->column : "", addition->column ? "NULL" : "empty");
    }
}

#endif
