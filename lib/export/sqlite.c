/* Writes the database that `mtrace query` builds to a file. */
#include "export/writer.h"
#include "sql/sql.h"

static struct mt_error *start(struct mt_export_file *file)
{
    struct mt_sql_rows *rows = file->state;
    rows->trace = file->job->trace;
    rows->report = file->job->report;
    return mt_sql_check_built();
}

static struct mt_error *add(void *file, const struct mt_event *event, const struct mt_span *span)
{
    return mt_sql_rows_add(((struct mt_export_file *)file)->state, event, span);
}

static struct mt_error *finish(struct mt_export_file *file)
{
    return mt_sql_save_rows(file->state, file->output);
}

static void release(void *rows)
{
    mt_sql_rows_deinit(rows);
}

const struct mt_writer mt_sqlite_writer = {
    .name = "sqlite",
    .needs_report = true,
    .state_size = sizeof(struct mt_sql_rows),
    .start = start,
    .event = add,
    .finish = finish,
    .release = release,
    .record = mt_sql_add_record,
};
