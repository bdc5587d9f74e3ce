#include "sql/functions.h"

#ifdef MT_HAVE_SQLITE
#include <math.h>

#include "base/regex.h"
#include "base/vec.h"

/* Takes a message from sqlite3_mprintf(), and frees it. */
static void fail(sqlite3_context *call, char *message)
{
    if (message)
        sqlite3_result_error(call, message, -1);
    else
        sqlite3_result_error_nomem(call);
    sqlite3_free(message);
}

static void square_root(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    int type = sqlite3_value_numeric_type(values[0]);
    if ((type == SQLITE_INTEGER || type == SQLITE_FLOAT) && sqlite3_value_double(values[0]) >= 0)
        sqlite3_result_double(call, sqrt(sqlite3_value_double(values[0])));
}

static void extract_arg(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    struct mt_sql *sql = sqlite3_user_data(call);
    int status = SQLITE_OK;
    if (!sql->find_arg)
        status = sqlite3_prepare_v2(sql->db,
                                    "SELECT coalesce(int_value, string_value, real_value) "
                                    "FROM main.args WHERE arg_set_id = ? AND key = ?",
                                    -1, &sql->find_arg, NULL);
    for (int i = 0; !status && i < 2; i++)
        status = sqlite3_bind_value(sql->find_arg, i + 1, values[i]);
    if (!status)
        status = sqlite3_step(sql->find_arg);
    if (status == SQLITE_ROW)
        sqlite3_result_value(call, sqlite3_column_value(sql->find_arg, 0));
    else if (status != SQLITE_DONE)
        sqlite3_result_error_code(call, status);
    sqlite3_reset(sql->find_arg);
}

/* The function's data is the query that gives its value. */
static void trace_time(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count, (void)values;
    sqlite3_stmt *select;
    int status = sqlite3_prepare_v2(sqlite3_context_db_handle(call), sqlite3_user_data(call), -1,
                                    &select, NULL);
    if (!status)
        status = sqlite3_step(select);
    if (status == SQLITE_ROW)
        sqlite3_result_value(call, sqlite3_column_value(select, 0));
    else if (status != SQLITE_DONE)
        sqlite3_result_error_code(call, status);
    sqlite3_finalize(select);
}

static void free_regex(void *regex)
{
    regfree(regex);
    free(regex);
}

/* Returns NULL after it has set the call's error. */
static regex_t *compile_regex(sqlite3_context *call, const char *pattern)
{
    struct mt_str rest = mt_str_of(pattern);
    int flags = REG_NOSUB | (mt_str_eat(&rest, "(?i)") ? REG_ICASE : 0);
    regex_t *regex = malloc(sizeof *regex);
    int code = regex ? mt_regex_compile(regex, rest, flags) : REG_ESPACE;
    if (!code)
        return regex;
    char reason[128];
    regerror(code, regex, reason, sizeof reason);
    fail(call,
         sqlite3_mprintf("REGEXP cannot take %Q: %s; write it as for 'grep -E'", pattern, reason));
    free(regex);
    return NULL;
}

/* SQLite turns "text REGEXP pattern" into regexp(pattern, text). */
static void regexp(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    const char *pattern = (const char *)sqlite3_value_text(values[0]);
    const char *text = (const char *)sqlite3_value_text(values[1]);
    if (!pattern || !text)
        return;
    regex_t *kept = sqlite3_get_auxdata(call, 0);
    regex_t *regex = kept ? kept : compile_regex(call, pattern);
    if (!regex)
        return;
    int code = regexec(regex, text, 0, NULL, 0);
    if (code == REG_ESPACE)
        sqlite3_result_error_nomem(call);
    else
        sqlite3_result_int(call, code == 0);
    if (!kept)
        sqlite3_set_auxdata(call, 0, regex, free_regex);
}

static const struct percentile_kind {
    const char *name;
    int arguments;
    int scale; /* the second argument's value for the maximum */
    bool interpolates;
} percentile_kinds[] = {{"median", 1, 1, true},
                        {"percentile", 2, 100, true},
                        {"percentile_cont", 2, 1, true},
                        {"percentile_disc", 2, 1, false}};

/* The values are sorted when a result is first needed. In a window, they then stay sorted. */
struct percentile {
    MT_VEC(double) values;
    bool is_sorted;
    bool has_rank;
    double rank; /* on the function's scale */
};

static int compare_doubles(const void *left, const void *right)
{
    return MT_COMPARE(*(const double *)left, *(const double *)right);
}

static void sort_values(struct percentile *self)
{
    if (!self->is_sorted)
        MT_VEC_SORT(&self->values, compare_doubles);
    self->is_sorted = true;
}

/* Returns the number of sorted values that are not greater. */
static size_t count_up_to(const struct percentile *self, double value)
{
    size_t low = 0;
    for (size_t high = self->values.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (self->values.items[middle] <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_number(int type)
{
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

/* Returns false after it has set the call's error. */
static bool take_rank(sqlite3_context *call, struct percentile *self, sqlite3_value *argument)
{
    const struct percentile_kind *kind = sqlite3_user_data(call);
    bool is_valid = !argument || is_number(sqlite3_value_numeric_type(argument));
    double rank = argument ? sqlite3_value_double(argument) : 0.5;
    if (!is_valid || rank < 0 || rank > kind->scale ||
        (self->has_rank && fabs(rank - self->rank) > kind->scale * 1e-5)) {
        fail(call, sqlite3_mprintf("the second argument of %s() must be a number from 0 to %d, and "
                                   "the same for all rows",
                                   kind->name, kind->scale));
        return false;
    }
    self->rank = self->has_rank ? self->rank : rank;
    self->has_rank = true;
    return true;
}

static void percentile_add(sqlite3_context *call, int count, sqlite3_value **values)
{
    const struct percentile_kind *kind = sqlite3_user_data(call);
    struct percentile *self = sqlite3_aggregate_context(call, sizeof *self);
    if (!self) {
        sqlite3_result_error_nomem(call);
        return;
    }
    int type = sqlite3_value_type(values[0]);
    if (!take_rank(call, self, count > 1 ? values[1] : NULL) || type == SQLITE_NULL)
        return;
    double value = sqlite3_value_double(values[0]);
    if (!is_number(type) || isinf(value)) {
        fail(call, sqlite3_mprintf("%s() takes only finite numbers and NULL; leave other values "
                                   "out, or CAST them",
                                   kind->name));
        return;
    }
    size_t at = self->is_sorted ? count_up_to(self, value) : self->values.count;
    struct mt_error *error = MT_VEC_PUSH(&self->values, value);
    if (error) {
        mt_error_destroy(error);
        sqlite3_result_error_nomem(call);
        return;
    }
    double *place = &self->values.items[at];
    memmove(place + 1, place, (self->values.count - 1 - at) * sizeof *place);
    *place = value;
}

static void percentile_remove(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    struct percentile *self = sqlite3_aggregate_context(call, 0);
    if (!self || sqlite3_value_type(values[0]) == SQLITE_NULL)
        return;
    sort_values(self);
    size_t end = count_up_to(self, sqlite3_value_double(values[0]));
    if (!end)
        return;
    double *place = &self->values.items[end - 1];
    memmove(place, place + 1, (self->values.count - end) * sizeof *place);
    self->values.count--;
}

static void percentile_value(sqlite3_context *call)
{
    const struct percentile_kind *kind = sqlite3_user_data(call);
    struct percentile *self = sqlite3_aggregate_context(call, 0);
    if (!self || !self->values.count)
        return;
    sort_values(self);
    double place = self->rank * (double)(self->values.count - 1) / kind->scale;
    size_t below = (size_t)place;
    double result = self->values.items[below];
    if (kind->interpolates && below + 1 < self->values.count)
        result += (self->values.items[below + 1] - result) * (place - (double)below);
    sqlite3_result_double(call, result);
}

static void percentile_finish(sqlite3_context *call)
{
    percentile_value(call);
    struct percentile *self = sqlite3_aggregate_context(call, 0);
    if (self)
        MT_VEC_FREE(&self->values);
}

struct mt_error *mt_sql_add_functions(struct mt_sql *sql)
{
    enum {
        PURE = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS,
        READS_TABLES = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY,
    };
    const struct {
        const char *name;
        int arguments;
        int flags;
        void *data;
        void (*call)(sqlite3_context *call, int count, sqlite3_value **values);
    } scalars[] = {
        {"sqrt", 1, PURE, NULL, square_root},
        {"regexp", 2, PURE, NULL, regexp},
        {"extract_arg", 2, READS_TABLES, sql, extract_arg},
        {"trace_start", 0, READS_TABLES, (void *)"SELECT start_ts FROM main.trace_bounds",
         trace_time},
        {"trace_end", 0, READS_TABLES, (void *)"SELECT end_ts FROM main.trace_bounds", trace_time},
        {"trace_dur", 0, READS_TABLES, (void *)"SELECT end_ts - start_ts FROM main.trace_bounds",
         trace_time},
    };
    for (size_t i = 0; i < MT_COUNT(scalars); i++)
        if (sqlite3_create_function(sql->db, scalars[i].name, scalars[i].arguments,
                                    scalars[i].flags, scalars[i].data, scalars[i].call, NULL, NULL))
            return mt_sql_failure(sql);
    for (size_t i = 0; i < MT_COUNT(percentile_kinds); i++) {
        const struct percentile_kind *kind = &percentile_kinds[i];
        if (sqlite3_create_window_function(sql->db, kind->name, kind->arguments, PURE, (void *)kind,
                                           percentile_add, percentile_finish, percentile_value,
                                           percentile_remove, NULL))
            return mt_sql_failure(sql);
    }
    return NULL;
}

#endif
