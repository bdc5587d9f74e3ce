#include "export/export.h"

#include <assert.h>
#include <unistd.h>

#include "export/profile.h"
#include "export/track_files.h"
#include "io/directory.h"

static const struct mt_writer *const writers[] = {
    &mt_chrome_writer,      &mt_perfetto_writer,    &mt_speedscope_writer, &mt_callgrind_writer,
    &mt_folded_writer,      &mt_flamegraph_writer,  &mt_html_writer,       &mt_sqlite_writer,
    &mt_report_text_writer, &mt_report_json_writer,
};

enum { WRITER_COUNT = MT_COUNT(writers) };

struct export_run {
    const struct mt_export_options *options;
    struct mt_trace *trace;
    struct mt_export_job job;
    struct mt_report own_report;
    struct mt_report *report;                  /* NULL if no writer needs one */
    struct mt_export_file files[WRITER_COUNT]; /* `output` is NULL for a writer not in use */
    struct mt_track_files track_files;         /* `directory` is NULL when one file is written */
    MT_VEC(struct mt_output *) outputs;        /* owned */
    int lock;                                  /* the directory's descriptor, or -1 */
    bool made_directory;
};

const char *mt_export_format_name(size_t index)
{
    for (size_t i = 0; i < WRITER_COUNT; i++)
        if (writers[i]->name && index-- == 0)
            return writers[i]->name;
    return NULL;
}

bool mt_export_needs_records(const char *format)
{
    for (size_t i = 0; format && i < WRITER_COUNT; i++)
        if (writers[i]->record && strcmp(writers[i]->name, format) == 0)
            return true;
    return false;
}

static struct mt_error *open_output(struct export_run *run, const char *path,
                                    struct mt_output **output)
{
    MT_TRY(MT_VEC_RESERVE(&run->outputs, run->outputs.count + 1));
    MT_TRY(mt_output_open(run->trace->context, path, output));
    run->outputs.items[run->outputs.count++] = *output;
    return NULL;
}

static struct mt_error *start_writer(struct export_run *run, size_t index, const char *path)
{
    const struct mt_writer *writer = writers[index];
    assert(writer->finish);
    struct mt_export_file *file = &run->files[index];
    file->job = &run->job;
    file->state = calloc(1, MT_MAX(writer->state_size, 1));
    if (!file->state)
        return mt_error_no_memory();
    if (writer->record && run->options->observer)
        *run->options->observer = (struct mt_record_observer){writer->record, file->state};
    bool needs_report = writer->needs_report || (writer->marks_findings && run->job.has_waits);
    if (needs_report && !run->job.report) {
        run->report =
            run->options->summary_report ? run->options->summary_report : &run->own_report;
        mt_report_set_options(run->report, &run->options->report);
        run->job.report = run->report;
    }
    MT_TRY(open_output(run, path, &file->output));
    return writer->start ? writer->start(file) : NULL;
}

static struct mt_error *start_one_file(struct export_run *run)
{
    const char *format = run->options->format;
    for (size_t i = 0; i < WRITER_COUNT; i++)
        if (writers[i]->name && strcmp(writers[i]->name, format) == 0)
            return start_writer(run, i, run->options->path);

    struct mt_buf names = {0};
    for (size_t i = 0; mt_export_format_name(i); i++)
        mt_buf_printf(&names, "%s%s", i ? ", " : "", mt_export_format_name(i));
    struct mt_error *error =
        mt_error_usage("unknown format '%s'; choose one of %s", format, mt_buf_c_str(&names));
    mt_buf_deinit(&names);
    return error;
}

static struct mt_error *start_directory(struct export_run *run)
{
    const char *directory = run->options->path ? run->options->path : "trace-output";
    if (strcmp(directory, "-") == 0)
        return mt_error_usage(
            "a directory cannot be written to standard output; choose one file with "
            "--format, or name a directory with -o");
    run->made_directory = !mt_is_directory(directory);
    run->job.in_directory = true;
    MT_TRY(mt_make_directory(directory));
    MT_TRY(mt_directory_lock(directory, &run->lock));
    run->track_files.directory = directory;
    MT_TRY(mt_output_remove_abandoned(directory));

    struct mt_buf path = {0};
    struct mt_error *error = NULL;
    for (size_t i = 0; !error && i < WRITER_COUNT; i++) {
        if (!writers[i]->suffix)
            continue;
        path.size = 0;
        mt_buf_printf(&path, "%s/trace.%s", directory, writers[i]->suffix);
        error = path.failed ? mt_error_no_memory() : start_writer(run, i, mt_buf_c_str(&path));
    }
    mt_buf_deinit(&path);
    return error;
}

static struct mt_error *check_time_basis(const struct mt_export_job *job)
{
    if (job->time != MT_TIME_CPU || job->trace->has_cpu_time)
        return NULL;
    return mt_error_new("%s: this trace has no CPU time, because it does not record which task ran "
                        "when; use --time wall, or record task switches too",
                        job->trace->name);
}

/* A reader may not know whether it has CPU time until its first event. This sink comes before the
 * writers, so that a refusal writes nothing. */
static struct mt_error *check_at_event(void *job, const struct mt_event *event,
                                       const struct mt_span *span)
{
    (void)event;
    (void)span;
    return check_time_basis(job);
}

static struct mt_error *read_events(struct export_run *run, struct mt_reader *reader)
{
    struct mt_sink sinks[WRITER_COUNT + 2];
    size_t count = 0;
    if (run->job.time == MT_TIME_CPU)
        sinks[count++] = (struct mt_sink){check_at_event, &run->job};
    if (run->report == &run->own_report)
        sinks[count++] = mt_report_sink(run->report);
    for (size_t i = 0; i < WRITER_COUNT; i++)
        if (run->files[i].output && writers[i]->event)
            sinks[count++] = (struct mt_sink){writers[i]->event, &run->files[i]};

    MT_TRY(mt_pair_events(reader, run->trace, sinks, count));
    mt_trace_warn_totals(run->trace);
    MT_TRY(check_time_basis(&run->job));
    return run->report ? mt_report_finish(run->report) : NULL;
}

static struct mt_error *finish_file(const struct mt_writer *writer, struct mt_export_file *file)
{
    MT_TRY(writer->finish(file));
    return mt_output_set_aside(file->output);
}

/* Writes a writer's per-track files, one at a time. They reuse the state of its main file. */
static struct mt_error *write_track_files(struct export_run *run, size_t index)
{
    struct mt_export_job job = run->job;
    struct mt_export_file file = {.job = &job, .state = run->files[index].state};
    MT_TRY(mt_track_files_choose(&run->track_files, run->trace, mt_export_by_cpu(&job)));
    for (size_t i = 0; i < run->track_files.chosen.count; i++) {
        job.only_track = run->track_files.chosen.items[i].track;
        const char *path;
        MT_TRY(mt_track_files_add(&run->track_files, run->trace, job.only_track,
                                  writers[index]->suffix, &path));
        MT_TRY(open_output(run, path, &file.output));
        MT_TRY(finish_file(writers[index], &file));
    }
    return NULL;
}

static void warn_about_profiles(const struct export_run *run)
{
    bool has_profile = false;
    for (size_t i = 0; i < WRITER_COUNT; i++)
        has_profile |= run->files[i].output && writers[i]->event == mt_profile_event;
    if (has_profile)
        mt_profile_warn_long_names(run->trace);
    if (has_profile && run->trace->has_calls && run->trace->has_samples)
        mt_warn(run->trace->context,
                "%s: reports, flame graphs, folded stacks and Callgrind files weigh its spans and "
                "leave out its samples; to weigh those, export the profile alone",
                run->trace->name);
}

static struct mt_error *write_all(struct export_run *run, struct mt_reader *reader)
{
    MT_TRY(run->options->format ? start_one_file(run) : start_directory(run));
    MT_TRY(read_events(run, reader));
    warn_about_profiles(run);
    bool directory = run->track_files.directory;
    for (size_t i = 0; i < WRITER_COUNT; i++) {
        if (!run->files[i].output)
            continue;
        MT_TRY(finish_file(writers[i], &run->files[i]));
        if (directory && writers[i]->per_track && !run->options->no_task_files)
            MT_TRY(write_track_files(run, i));
    }
    for (size_t i = 0; i < run->outputs.count; i++)
        MT_TRY(mt_output_finish(run->outputs.items[i]));
    for (size_t i = 0; i < run->outputs.count; i++)
        MT_TRY(mt_output_commit(run->outputs.items[i]));
    return directory ? mt_track_files_remove_stale(&run->track_files, run->trace->context) : NULL;
}

struct mt_error *mt_export(struct mt_reader *reader, struct mt_trace *trace,
                           const struct mt_export_options *options)
{
    struct export_run run = {
        .options = options,
        .trace = trace,
        .lock = -1,
        .job = {.trace = trace,
                .title = trace->sources.count > 1 ? trace->name
                                                  : mt_str_base_name(mt_str_of(trace->name)).data,
                .time = options->time},
    };
    for (mt_source_id id = 0; id < trace->sources.count; id++)
        run.job.has_waits |= mt_trace_source(trace, id)->has_waits;
    mt_report_init(&run.own_report, trace, &options->report);
    struct mt_error *error = write_all(&run, reader);

    for (size_t i = 0; i < WRITER_COUNT; i++) {
        if (run.files[i].state && writers[i]->release)
            writers[i]->release(run.files[i].state);
        free(run.files[i].state);
    }
    for (size_t i = 0; i < run.outputs.count; i++)
        mt_output_close(run.outputs.items[i]);
    MT_VEC_FREE(&run.outputs);
    if (error && run.made_directory && run.track_files.directory)
        rmdir(run.track_files.directory);
    if (run.lock >= 0)
        close(run.lock);
    mt_track_files_deinit(&run.track_files);
    mt_report_deinit(&run.own_report);
    return error;
}
