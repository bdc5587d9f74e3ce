/* export.h: writes a trace as files for viewers, such as Perfetto, Speedscope, KCachegrind and a
 * web browser.
 *
 * Open a trace (open/open.h), fill in a struct mt_export_options, and call mt_export(). It reads
 * the trace once, and passes the paired events to one writer, or to all the writers that have a
 * file in an export directory.
 *
 * Each format is a struct mt_writer (writer.h) and a row of the table in export.c. Timeline writers
 * share viewer.h and annotations.h, and profile writers share profile.h. The only other entry point
 * is diff_graph.h, which draws the flame graph of `mtrace diff`. */
#ifndef MT_EXPORT_EXPORT_H
#define MT_EXPORT_EXPORT_H

#include "analysis/report.h"
#include "export/writer.h"
#include "hitrace/record.h"

struct mt_export_options {
    const char *format; /* a writer's name, or NULL to write a whole directory */
    /* The file or directory to write. NULL means standard output for a file, and "trace-output" for
     * a directory. */
    const char *path;
    bool no_task_files; /* a directory gets no file for each track */
    enum mt_time_basis time;
    struct mt_report_options report;
    /* The stored report of a summarized trace, or NULL. If it is given, mt_export() finishes it and
     * uses it instead of computing a report from the events. The caller still owns it. */
    struct mt_report *summary_report;
    /* If mt_export_needs_records(), the observer that the reader was opened with, which
     * mt_export() fills in. */
    struct mt_record_observer *observer;
};

/* Tells whether a format, which may be NULL, holds the records of a kernel trace. */
bool mt_export_needs_records(const char *format);

/* Returns the name of a format for --format, or NULL if `index` is past the last one. */
const char *mt_export_format_name(size_t index);

/* Reads all events and writes the files. No existing file is replaced unless all of them could be
 * written. An unknown format is a usage error, and a directory that another export is writing to is
 * refused. The caller still owns the reader and the trace. */
struct mt_error *mt_export(struct mt_reader *reader, struct mt_trace *trace,
                           const struct mt_export_options *options);

#endif
