/* Restricts what a user's SQL may do, binds its parameters, and locates its mistakes. */
#include "sql/query.h"

#ifdef MT_HAVE_SQLITE
#include <assert.h>

#include "base/utf8.h"
#include "sql/functions.h"
#include "sql/upgrade.h"

struct run {
    struct mt_sql *sql;
    const struct mt_sql_query *query;
    char *text;        /* a copy of the query's, in which Perfetto's words are replaced */
    const char *start; /* the text of the current statement */
    sqlite3_stmt *statement;
    MT_VEC(bool) used; /* whether each parameter was bound */
    MT_VEC(struct mt_cell) cells;
};

static int authorize(void *state, int action, const char *subject, const char *detail,
                     const char *database, const char *view)
{
    (void)view;
    struct mt_sql *sql = state;
    if (action == SQLITE_READ && sql->lacks && !(database && strcmp(database, "temp") == 0))
        mt_sql_warn_if_not_saved(sql, subject, detail);
    if (action == SQLITE_ALTER_TABLE) /* this action has the database name first */
        database = subject;
    bool changes = action == SQLITE_INSERT || action == SQLITE_DELETE ||
                   action == SQLITE_ALTER_TABLE ||
                   /* SQLite asks for this when it sets up a function such as json_each. */
                   (action == SQLITE_UPDATE && strcmp(subject, "sqlite_master") != 0);
    if (action == SQLITE_ATTACH || action == SQLITE_DETACH) /* VACUUM attaches too */
        sql->refusal = "a query cannot open or write files; use 'mtrace export --format sqlite'";
    else if (action == SQLITE_PRAGMA && sqlite3_strlike("table%info", subject, 0) != 0)
        sql->refusal =
            "the only pragmas that a query may use are table_info and table_xinfo; see --schema";
    else if (changes && database && strcmp(database, "temp") != 0)
        sql->refusal = "a query cannot change the trace's tables; use CREATE TEMP TABLE for tables "
                       "of your own";
    else
        return SQLITE_OK;
    return SQLITE_DENY;
}

static struct mt_error *set_up(struct mt_sql *sql)
{
    sqlite3 *db = sql->db;
    MT_TRY(mt_sql_add_functions(sql));
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    /* Queries written for Perfetto put strings in double quotes. */
    bool failed = sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 1, NULL) ||
                  sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DDL, 1, NULL) ||
                  sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL) ||
                  sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL) ||
                  sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL) ||
                  sqlite3_set_authorizer(db, authorize, sql);
    return failed ? mt_sql_failure(sql) : NULL;
}

/* Returns the error "NAME:LINE:COLUMN: at 'TEXT': cause" for a place in the query's text. */
static struct mt_error *error_at(const struct run *run, const char *place, const char *cause)
{
    struct mt_str before = mt_str_between(run->text, place);
    size_t line = 1;
    for (; mt_str_find_char(before, '\n') != MT_STR_NOWHERE; line++)
        mt_str_split(&before, '\n');
    struct mt_str rest = mt_str_of(run->query->text + (place - run->text));
    struct mt_str near = mt_utf8_fit(mt_str_take(&rest, mt_is_within_line), 32);
    return mt_error_new("%s:%zu:%zu: at '%.*s': %s", run->query->name, line,
                        mt_utf8_width(before) + 1, MT_STR_ARG(near), cause);
}

/* Returns the first occurrence of a whole word from the current statement on, or else the start of
 * that statement. */
static const char *find_word(const struct run *run, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = run->start; size && (at = strstr(at, word)); at++)
        if ((at == run->start || !mt_is_word(at[-1])) && !mt_is_word(at[size]))
            return at;
    return run->start;
}

static struct mt_error *statement_error(const struct run *run)
{
    struct mt_sql *sql = run->sql;
    int code = sqlite3_errcode(sql->db);
    if (code == SQLITE_INTERRUPT || code == SQLITE_NOMEM || code == SQLITE_CORRUPT ||
        code == SQLITE_FULL || code == SQLITE_IOERR)
        return mt_sql_failure(sql);
    if (sql->refusal)
        return error_at(run, run->start, sql->refusal);

    const char *message = sqlite3_errmsg(sql->db);
    struct mt_str rest = mt_str_of(message);
    bool unknown = mt_str_eat(&rest, "no such table: ") || mt_str_eat(&rest, "no such column: ");
    const char *place = unknown ? find_word(run, rest.data) : run->start;
#if SQLITE_VERSION_NUMBER >= 3038000
    int offset = sqlite3_error_offset(sql->db);
    if (offset >= 0 && (size_t)offset < strlen(run->start))
        place = run->start + offset;
#endif
    const char *remedy = unknown ? "; see 'mtrace query --schema'" : "";
    /* Text pasted from a word processor or a web page often has these characters, and SQLite treats
     * them as letters. */
    if (strstr(run->start, "\xC2\xA0"))
        remedy = "; the SQL contains a no-break space; replace it with a plain space";
    else if (strstr(message, "\xE2\x80\x98") || strstr(message, "\xE2\x80\x9C"))
        remedy = "; type plain quotes in place of the curly ones";
    struct mt_buf cause = {0};
    mt_buf_printf(&cause, "%s%s", message, remedy);
    struct mt_error *error = error_at(run, place, mt_buf_c_str(&cause));
    mt_buf_deinit(&cause);
    return error;
}

static int bind_value(sqlite3_stmt *statement, int index, struct mt_str value)
{
    bool padded = value.size > 1 && value.data[0] == '0' && mt_is_digit(value.data[1]);
    int64_t integer;
    double real;
    if (!padded && mt_parse_int(value, &integer))
        return sqlite3_bind_int64(statement, index, integer);
    if (!padded && mt_parse_double(value, &real))
        return sqlite3_bind_double(statement, index, real);
    if (!padded && mt_parse_duration(value, &integer))
        return sqlite3_bind_int64(statement, index, integer);
    if (value.size > 1 && mt_str_starts(value, "'") && mt_str_ends(value, "'"))
        value = mt_str_between(value.data + 1, value.data + value.size - 1);
    return sqlite3_bind_text64(statement, index, value.data, value.size, SQLITE_STATIC,
                               SQLITE_UTF8);
}

static struct mt_error *bind_param(struct run *run, int index)
{
    const struct mt_sql_query *query = run->query;
    const char *name = sqlite3_bind_parameter_name(run->statement, index);
    if (!name || *name == '?')
        return mt_error_usage("%s: a parameter needs a name; write :NAME in place of ?",
                              query->name);
    for (size_t i = 0; i < query->params.count; i++) {
        struct mt_str value = mt_str_of(query->params.items[i]);
        if (mt_str_is(mt_str_split(&value, '='), name + 1)) {
            run->used.items[i] = true;
            return bind_value(run->statement, index, value) ? statement_error(run) : NULL;
        }
    }
    return mt_error_usage("%s: %s has no value; give it with --param %s=VALUE", query->name, name,
                          name + 1);
}

static struct mt_error *check_all_used(const struct run *run)
{
    for (size_t i = 0; i < run->query->params.count; i++) {
        struct mt_str param = mt_str_of(run->query->params.items[i]);
        struct mt_str name = mt_str_split(&param, '=');
        if (!run->used.items[i])
            return mt_error_usage("%s: the query has no parameter :%.*s; leave out that --param",
                                  run->query->name, MT_STR_ARG(name));
    }
    return NULL;
}

/* Skips white space, byte order marks, comments and empty statements. */
static const char *skip_blanks(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n\f;");
        if (strncmp(text, MT_BOM, 3) == 0) {
            text += 3;
        } else if (strncmp(text, "--", 2) == 0) {
            text += strcspn(text, "\n");
        } else if (strncmp(text, "/*", 2) == 0) {
            const char *end = strstr(text + 2, "*/");
            text = end ? end + 2 : text + strlen(text);
        } else {
            return text;
        }
    }
}

/* Returns what follows a keyword and the blanks after it, or NULL if the text starts otherwise.
 * It accepts NULL. */
static const char *after_word(const char *text, const char *word)
{
    size_t size = strlen(word);
    if (!text || sqlite3_strnicmp(text, word, (int)size) != 0 || mt_is_word(text[size]))
        return NULL;
    return text + size + strspn(text + size, " \t\r\n\f");
}

/* Sets *next to the statement that follows, if the current one is INCLUDE PERFETTO MODULE. */
static struct mt_error *skip_include(const struct run *run, const char **next)
{
    const char *name =
        after_word(after_word(after_word(run->start, "INCLUDE"), "PERFETTO"), "MODULE");
    if (!name)
        return NULL;
    const char *rest = after_word(name, "slices.with_context");
    if (!rest)
        return error_at(run, name,
                        "of Perfetto's modules, mtrace has only slices.with_context; leave this "
                        "statement out, and see 'mtrace query --schema' for the tables");
    *next = skip_blanks(rest);
    return NULL;
}

/* Turns CREATE PERFETTO TABLE or VIEW into CREATE TEMP, and moves no other text. */
static struct mt_error *translate_create(struct run *run)
{
    const char *first = after_word(run->start, "CREATE");
    const char *replaces = after_word(after_word(first, "OR"), "REPLACE");
    const char *kind = after_word(replaces ? replaces : first, "PERFETTO");
    if (!kind)
        return NULL;
    if (!after_word(kind, "TABLE") && !after_word(kind, "VIEW"))
        return error_at(run, kind,
                        "of Perfetto's own statements, mtrace has only CREATE PERFETTO TABLE and "
                        "VIEW; write this in plain SQL");
    char *word = run->text + (first - run->text);
    for (const char *temp = "TEMP"; word < kind; word++)
        if (*temp)
            *word = *temp++;
        else if (*word != '\n')
            *word = ' ';
    return NULL;
}

static struct mt_error *read_cell(sqlite3_stmt *statement, int column, struct mt_cell *cell)
{
    int type = sqlite3_column_type(statement, column);
    *cell = (struct mt_cell){.type = MT_CELL_NULL};
    if (type == SQLITE_INTEGER) {
        cell->type = MT_CELL_INT;
        cell->integer = sqlite3_column_int64(statement, column);
    } else if (type == SQLITE_FLOAT) {
        cell->type = MT_CELL_REAL;
        cell->real = sqlite3_column_double(statement, column);
    } else if (type != SQLITE_NULL) {
        cell->type = type == SQLITE_TEXT ? MT_CELL_TEXT : MT_CELL_BLOB;
        const char *data = sqlite3_column_blob(statement, column);
        size_t size = (size_t)sqlite3_column_bytes(statement, column);
        if (size && !data)
            return mt_error_no_memory();
        cell->text = (struct mt_str){size ? data : "", size};
    }
    return NULL;
}

static struct mt_error *deliver_rows(struct run *run, mt_sql_row_fn *on_row, void *state)
{
    int count = sqlite3_column_count(run->statement);
    MT_TRY(MT_VEC_COVER(&run->cells, count));
    struct mt_cell *cells = run->cells.items;
    for (int i = 0; i < count; i++) {
        const char *title = sqlite3_column_name(run->statement, i);
        if (!title)
            return mt_error_no_memory();
        cells[i] = (struct mt_cell){.type = MT_CELL_TEXT, .text = mt_str_of(title)};
    }
    if (count)
        MT_TRY(on_row(state, cells, (size_t)count));
    int status;
    while ((status = sqlite3_step(run->statement)) == SQLITE_ROW) {
        for (int i = 0; i < count; i++)
            MT_TRY(read_cell(run->statement, i, &cells[i]));
        MT_TRY(on_row(state, cells, (size_t)count));
    }
    return status == SQLITE_DONE ? NULL : statement_error(run);
}

static struct mt_error *run_statements(struct run *run, mt_sql_row_fn *on_row, void *state)
{
    MT_TRY(MT_VEC_COVER(&run->used, run->query->params.count));
    const char *next = skip_blanks(run->text);
    if (!*next)
        return mt_error_usage("%s: the query contains no statement", run->query->name);
    while (*next) {
        run->start = next;
        MT_TRY(skip_include(run, &next));
        if (next != run->start)
            continue;
        MT_TRY(translate_create(run));
        sqlite3_finalize(run->statement);
        if (sqlite3_prepare_v2(run->sql->db, run->start, -1, &run->statement, &next))
            return statement_error(run);
        next = skip_blanks(next);
        if (*next && sqlite3_column_count(run->statement))
            return error_at(run, next,
                            "this follows a statement that returns rows, but only the last one may "
                            "return rows; "
                            "run them one at a time");
        for (int i = 1; i <= sqlite3_bind_parameter_count(run->statement); i++)
            MT_TRY(bind_param(run, i));
        if (!*next)
            MT_TRY(check_all_used(run));
        MT_TRY(deliver_rows(run, on_row, state));
    }
    return NULL;
}

struct mt_error *mt_sql_run(struct mt_sql *sql, const struct mt_sql_query *query,
                            mt_sql_row_fn *on_row, void *state)
{
    assert(sql && query->name && query->text && on_row);
    MT_TRY(set_up(sql));
    sql->refusal = NULL;
    struct run run = {.sql = sql, .query = query, .text = strdup(query->text)};
    struct mt_error *error = run.text ? run_statements(&run, on_row, state) : mt_error_no_memory();
    free(run.text);
    sqlite3_finalize(run.statement);
    MT_VEC_FREE(&run.used);
    MT_VEC_FREE(&run.cells);
    return error;
}

#endif
