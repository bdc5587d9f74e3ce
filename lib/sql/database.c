#include "sql/database.h"

#ifdef MT_HAVE_SQLITE
#include <errno.h>
#include <unistd.h>

#include "base/cursor.h"
#include "sql/tables.h"
#include "sql/upgrade.h"

#if SQLITE_VERSION_NUMBER < 3036000
#error "mtrace needs SQLite 3.36 or later; install that, or run ./configure --without-sqlite"
#endif

enum {
    APPLICATION_ID = 0x6D747263, /* "mtrc" */
    FORMAT_VERSION = 1,
    CHUNK_BYTES = 256 * 1024,
    STEPS_BETWEEN_CHECKS = 10000,
};

struct mt_error *mt_sql_check_built(void)
{
    return NULL;
}

static int is_cancelled(void *state)
{
    const struct mt_context *context = state;
    return context->cancelled && *context->cancelled;
}

/* The caller must close *out even if this fails. */
static struct mt_error *open_database(const struct mt_trace *trace, const char *path,
                                      struct mt_sql **out)
{
    struct mt_sql *sql = *out = calloc(1, sizeof *sql);
    if (!sql)
        return mt_error_no_memory();
    sql->context = trace->context;
    sql->input_name = trace->name;
    if (sqlite3_open_v2(path, &sql->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
        return mt_sql_failure(sql);
    sqlite3_progress_handler(sql->db, STEPS_BETWEEN_CHECKS, is_cancelled, sql->context);
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    return NULL;
}

static struct mt_error *fill(const struct mt_sql *sql, struct mt_sql_rows *rows)
{
    char *settings = sqlite3_mprintf(
        "PRAGMA page_size = 4096; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
        "PRAGMA cache_size = -262144; PRAGMA application_id = %d; PRAGMA user_version = %d",
        APPLICATION_ID, FORMAT_VERSION);
    struct mt_error *error = settings ? mt_sql_exec(sql, settings) : mt_error_no_memory();
    sqlite3_free(settings);
    MT_TRY(error);
    return mt_sql_fill(sql, rows);
}

struct mt_error *mt_sql_open_rows(struct mt_sql_rows *rows, struct mt_sql **out)
{
    /* A database without a name stays in memory until it outgrows the cache. */
    struct mt_error *error = open_database(rows->trace, "", out);
    if (!error)
        error = fill(*out, rows);
    if (error) {
        mt_sql_close(*out);
        *out = NULL;
    }
    return error;
}

static struct mt_error *copy_to_output(int fd, const char *path, struct mt_output *output)
{
    for (;;) {
        if (!mt_buf_reserve(&output->buf, CHUNK_BYTES))
            return mt_error_no_memory();
        ssize_t size = read(fd, output->buf.data + output->buf.size, CHUNK_BYTES);
        if (size == 0)
            return NULL;
        if (size < 0 && errno != EINTR)
            return mt_error_system(errno, "read", path);
        output->buf.size += (size_t)MT_MAX(size, 0);
        MT_TRY(mt_output_drain(output));
    }
}

/* Builds the database in a temporary file, because sqlite3_serialize() is limited to 2 GiB. `path`
 * is a template for mkstemp(). */
static struct mt_error *save_via_file(struct mt_sql_rows *rows, char *path,
                                      struct mt_output *output)
{
    int fd = mkstemp(path);
    if (fd < 0)
        return mt_error_system(errno, "create", "a temporary file in $TMPDIR or /tmp");
    struct mt_sql *sql;
    struct mt_error *error = open_database(rows->trace, path, &sql);
    unlink(path);
    if (!error)
        error = fill(sql, rows);
    mt_sql_close(sql);
    if (!error)
        error = copy_to_output(fd, path, output);
    close(fd);
    return error;
}

struct mt_error *mt_sql_save_rows(struct mt_sql_rows *rows, struct mt_output *output)
{
    const char *directory = getenv("TMPDIR");
    char *path = sqlite3_mprintf("%s/mtrace-XXXXXX", directory && *directory ? directory : "/tmp");
    struct mt_error *error = path ? save_via_file(rows, path, output) : mt_error_no_memory();
    sqlite3_free(path);
    return error;
}

/* Reads until the image has `size` bytes or the input ends. */
static struct mt_error *read_image(struct mt_sql *sql, struct mt_input *input, uint64_t size)
{
    while (sql->image.size < size) {
        struct mt_str bytes;
        MT_TRY(mt_input_peek(input, CHUNK_BYTES, &bytes));
        if (mt_input_damage(input))
            return mt_error_new("%s: %s; copy or export the database again", sql->input_name,
                                mt_input_damage(input));
        if (!bytes.size)
            break;
        bytes = mt_str_head(bytes, size - sql->image.size);
        mt_buf_add(&sql->image, bytes);
        MT_TRY(mt_buf_error(&sql->image));
        mt_input_skip(input, bytes.size);
    }
    return NULL;
}

/* Fields of the file's header are big-endian (sqlite.org/fileformat.html). */
static uint32_t header_field(const struct mt_sql *sql, size_t offset, size_t size)
{
    return mt_big_endian(mt_str_head(mt_str_tail(mt_buf_str(&sql->image), offset), size));
}

static struct mt_error *check_header(const struct mt_sql *sql)
{
    enum { USER_VERSION_AT = 60, APPLICATION_ID_AT = 68 };
    if (header_field(sql, APPLICATION_ID_AT, 4) != APPLICATION_ID)
        return mt_error_new("%s: this SQLite database is not from 'mtrace export --format sqlite'; "
                            "give the original trace, or open the database with sqlite3",
                            sql->input_name);
    uint32_t version = header_field(sql, USER_VERSION_AT, 4);
    if (version != FORMAT_VERSION)
        return mt_error_new("%s: the database has format version %u and this mtrace reads %d; "
                            "use a newer mtrace, or export it again from the trace",
                            sql->input_name, version, FORMAT_VERSION);
    return NULL;
}

static struct mt_error *read_database(struct mt_sql *sql, struct mt_input *input)
{
    enum { HEADER_BYTES = 100, PAGE_SIZE_AT = 16, MODE_AT = 18, PAGES_AT = 28, ROLLBACK_MODE = 1 };
    MT_TRY(read_image(sql, input, HEADER_BYTES));
    MT_TRY(check_header(sql));
    uint64_t page_size = header_field(sql, PAGE_SIZE_AT, 2);
    uint64_t size = (page_size == 1 ? 65536 : page_size) * header_field(sql, PAGES_AT, 4);
    size = MT_MAX(size, HEADER_BYTES);
    /* Asking for one more byte makes a compressed input verify the checksum at its end. */
    MT_TRY(read_image(sql, input, size + 1));
    /* SQLite would read the rest of a page that is cut short as zeros. */
    if (sql->image.size < size)
        return mt_error_new("%s: the database is cut short at byte %zu; copy or export it again",
                            sql->input_name, sql->image.size);
    /* sqlite3_deserialize() does not support WAL mode, which database browsers often set. */
    memset(sql->image.data + MODE_AT, ROLLBACK_MODE, 2);
    return NULL;
}

static void restore_metadata(struct mt_trace *trace, const char *name, const char *word,
                             int64_t count)
{
    if (strcmp(name, "events") == 0)
        trace->events = count;
    if (strcmp(name, "elf") == 0 && strcmp(word, mt_elf_check_name(MT_ELF_MISMATCH)) == 0)
        mt_trace_source(trace, 0)->health.elf = MT_ELF_MISMATCH;
    if (strcmp(name, "quality") == 0 && strcmp(word, mt_quality_name(MT_VALID)) != 0)
        mt_warn(trace->context, "%s: the trace was %s; see the table 'metadata' for the reasons",
                trace->name, word);
    for (int item = 0; item < MT_HEALTH_ITEMS; item++)
        if (strcmp(name, mt_health_row(item)->key) == 0)
            mt_trace_source(trace, 0)->health.counts[item] = count;
}

static struct mt_error *restore_health(const struct mt_sql *sql, struct mt_trace *trace)
{
    sqlite3_stmt *select;
    if (sqlite3_prepare_v2(sql->db, "SELECT name, str_value, int_value FROM metadata", -1, &select,
                           NULL))
        return mt_sql_failure(sql);
    int status;
    while ((status = sqlite3_step(select)) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(select, 0);
        const char *word = (const char *)sqlite3_column_text(select, 1);
        restore_metadata(trace, name ? name : "", word ? word : "",
                         sqlite3_column_int64(select, 2));
    }
    struct mt_error *error = status == SQLITE_DONE ? NULL : mt_sql_failure(sql);
    sqlite3_finalize(select);
    return error;
}

static struct mt_error *load(struct mt_sql *sql, struct mt_input *input, struct mt_trace *trace)
{
    MT_TRY(read_database(sql, input));
    sqlite3_int64 size = (sqlite3_int64)sql->image.size;
    if (!mt_buf_reserve(&sql->image, MT_SQL_UPGRADE_BYTES))
        return mt_error_no_memory();
    if (sqlite3_deserialize(sql->db, "main", (unsigned char *)sql->image.data, size,
                            size + MT_SQL_UPGRADE_BYTES, 0))
        return mt_sql_failure(sql);
    MT_TRY(mt_sql_exec(sql, "PRAGMA cell_size_check = ON"));
    MT_TRY(restore_health(sql, trace));
    return mt_sql_upgrade(sql);
}

struct mt_error *mt_sql_open_saved(struct mt_input *input, struct mt_trace *trace,
                                   struct mt_sql **out)
{
    struct mt_error *error = open_database(trace, ":memory:", out);
    if (!error && *out)
        error = load(*out, input, trace);
    if (error) {
        mt_sql_close(*out);
        *out = NULL;
    }
    return error;
}

void mt_sql_close(struct mt_sql *sql)
{
    if (!sql)
        return;
    sqlite3_finalize(sql->find_arg);
    sqlite3_close(sql->db);
    mt_buf_deinit(&sql->image);
    free(sql);
}

#endif
