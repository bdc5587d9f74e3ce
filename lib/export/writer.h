/* writer.h: the interface that an output format implements. Each format defines one struct
 * mt_writer, which is a row of the table in export.c. */
#ifndef MT_EXPORT_WRITER_H
#define MT_EXPORT_WRITER_H

#include "event/pairing.h"
#include "io/output.h"

struct mt_fields;
struct mt_record;
struct mt_report;

enum mt_time_basis {
    MT_TIME_DEFAULT, /* CPU time where the trace has it, otherwise wall time */
    MT_TIME_WALL,
    MT_TIME_CPU,
};

/* What the writers of one export share. */
struct mt_export_job {
    const struct mt_trace *trace;
    const struct mt_report *report; /* set if a writer needs it; complete by `finish` */
    const char *title;              /* the input's base name */
    enum mt_time_basis time;
    /* For a differential flame graph: each path's total in the old trace, or -1 if it is new. */
    const int64_t *baseline;
    mt_track_id only_track; /* nonzero while a per-track file is being written */
    /* The file is part of a directory and was not requested by name, so the writer may limit its
     * size. */
    bool in_directory;
    bool has_waits; /* one of the sources has, as was known when it was opened */
};

/* Returns whether profiles are weighted by CPU time. The answer is fixed by the first event. */
static inline bool mt_export_by_cpu(const struct mt_export_job *job)
{
    return job->time != MT_TIME_WALL && job->trace->has_cpu_time;
}

/* One output file being written. */
struct mt_export_file {
    const struct mt_export_job *job;
    struct mt_output *output;
    void *state; /* the writer's own state, which starts as `state_size` zeroed bytes */
};

struct mt_writer {
    const char *name; /* for --format; NULL if the file is only part of a directory */
    /* In a directory, the file is "trace.SUFFIX". If this is NULL, a directory has no such file. */
    const char *suffix;
    /* If set, a directory also gets a file trace.<task>-<id>.SUFFIX for each track. `finish` is
     * called again for each of them, with the same state and with `only_track` set in the job. */
    bool per_track;
    bool needs_report;
    bool marks_findings; /* it needs the report if the job has waits */
    size_t state_size;

    /* Only `finish` is required. `start` is called before the first event, and `finish` after the
     * last. `event` is a sink whose state is the struct mt_export_file. `release` frees what the
     * state owns, and is called even if `start` failed or was never reached. */
    struct mt_error *(*start)(struct mt_export_file *file);
    struct mt_error *(*event)(void *file, const struct mt_event *event, const struct mt_span *span);
    struct mt_error *(*finish)(struct mt_export_file *file);
    void (*release)(void *state);
    /* An observer of kernel records (hitrace/record.h), whose state is the writer's own. Only a
     * writer without a suffix can have one. */
    struct mt_error *(*record)(void *state, const struct mt_source *source,
                               const struct mt_record *record, const struct mt_fields *fields,
                               mt_track_id thread);
};

extern const struct mt_writer mt_chrome_writer;
extern const struct mt_writer mt_perfetto_writer;
extern const struct mt_writer mt_speedscope_writer;
extern const struct mt_writer mt_callgrind_writer;
extern const struct mt_writer mt_folded_writer;
extern const struct mt_writer mt_flamegraph_writer;
extern const struct mt_writer mt_html_writer;
extern const struct mt_writer mt_sqlite_writer;
extern const struct mt_writer mt_report_text_writer;
extern const struct mt_writer mt_report_json_writer;

#endif
