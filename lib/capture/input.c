#include "capture/input.h"

#include <assert.h>

#include "capture/moment_reader.h"
#include "capture/notes.h"
#include "capture/summary_reader.h"
#include "capture/verify.h"
#include "ring/options.h"

enum { SUMMARY_LIMIT = 1024 * 1024 * 1024 };

static const char *file_name(const struct mt_capture_input *input, enum mt_role role)
{
    return input->capture.manifest.files[role].name;
}

static struct mt_error *load_summary(struct mt_capture_input *input, struct mt_trace *trace)
{
    const char *path;
    struct mt_input *file;
    MT_TRY(mt_capture_path(&input->capture, file_name(input, MT_ROLE_SUMMARY), &path));
    MT_TRY(mt_input_open(trace->context, path, &file));
    struct mt_str bytes;
    struct mt_error *error = mt_input_peek(file, SUMMARY_LIMIT, &bytes);
    if (!error)
        error = mt_carry_load(
            &input->carry,
            (struct mt_summary){trace, &input->report, &input->slowest, &input->moments},
            mt_input_damage(file) ? MT_STR("") : bytes);
    mt_input_close(file);
    return error;
}

static struct mt_error *open_raw(struct mt_capture_input *input, struct mt_source_input *opened)
{
    struct mt_capture *capture = &input->capture;
    struct mt_read_options *options = &input->options;
    if (*file_name(input, MT_ROLE_ELF) && !options->elf_path)
        MT_TRY(mt_capture_path(capture, file_name(input, MT_ROLE_ELF), &options->elf_path));
    if (*capture->manifest.input_format && !options->format)
        options->format = capture->manifest.input_format;
    options->all_recordings = true;
    MT_TRY(mt_journal_load_arrivals(capture, &input->arrivals));
    opened->source->clock.arrivals = input->arrivals.list.items;
    opened->source->clock.arrival_count = input->arrivals.list.count;
    const char *path;
    MT_TRY(mt_capture_path(capture, file_name(input, MT_ROLE_RAW), &path));
    return mt_open_source_file(opened, path);
}

struct mt_error *mt_open_capture_files(struct mt_capture_input *input, struct mt_trace *trace,
                                       const struct mt_read_options *options,
                                       struct mt_source_input *opened)
{
    assert(input->capture.directory);
    input->options = *options;
    input->slowest.trace = trace;
    mt_report_init(&input->report, trace, &(struct mt_report_options){0});
    opened->options = &input->options;
    MT_TRY(mt_trace_add_source(trace, input->capture.directory, &opened->source));
    if (*file_name(input, MT_ROLE_SUMMARY))
        MT_TRY(load_summary(input, trace));
    MT_TRY(mt_journal_load(&input->capture, trace));
    return *file_name(input, MT_ROLE_RAW) ? open_raw(input, opened) : NULL;
}

static const struct mt_format summary_format = {.name = "summarized"};

static struct mt_error *open_moments(struct mt_capture_input *input, struct mt_source_input *opened)
{
    struct mt_source *source = opened->source;
    const struct mt_moments *moments = &input->moments;
    int64_t count = mt_moments_count(moments);
    if (source->summarized)
        mt_source_warn(source,
                       "it was recorded with --keep derived: reports and flame graphs have every "
                       "call, but timelines, Speedscope, decode and SQL only %s moment%s in which "
                       "a budget broke; select one with --phase 'moment 1'",
                       mt_label_count(count).text, mt_plural(count));
    else
        mt_source_warn(source, "it was recorded with --keep derived, so any time outside its "
                               "moments is missing from this range");
    return mt_moment_reader_open(moments, source, &opened->format_reader);
}

static struct mt_error *open_summary_events(struct mt_capture_input *input,
                                            struct mt_source_input *opened)
{
    struct mt_source *source = opened->source;
    const struct mt_selection *selection = &source->trace->selection;
    struct mt_ring_options ring = mt_ring_options_of(&input->options);
    bool has_moments = input->moments.list.count > 0;
    bool has_range = selection->from.given || selection->to.given || selection->phase;
    source->summarized = !has_moments || !has_range;
    if (has_moments && !has_range && !mt_selection_is_empty(selection))
        return mt_error_new("%s: it was recorded with --keep derived, and has events only in its "
                            "moments; add --phase 'moment 1', or --from and --to",
                            source->name);
    if ((source->summarized && !mt_selection_is_empty(selection)) || ring.dump > 0 ||
        ring.subtract_overhead)
        return mt_capture_lacks_raw(&input->capture,
                                    "a selection, --dump or --subtract-overhead needs");
    const struct mt_intern *warnings = &source->warnings->texts;
    for (size_t i = 0; i < warnings->strings.count; i++)
        mt_warn(source->context, "%s: %s", source->name, warnings->strings.items[i].data);
    if (input->options.elf_path)
        mt_warn(source->context,
                "%s: --elf is not used, because the names were resolved when it was recorded",
                source->name);
    int64_t unmarked = input->moments.cases - mt_moments_count_marks(&input->moments);
    if (unmarked > 0)
        mt_source_warn(source,
                       "%s of the %s cases that broke a budget are not marked, since only the "
                       "first and the worst are kept",
                       mt_label_count(unmarked).text, mt_label_count(input->moments.cases).text);
    opened->format = &summary_format;
    if (has_moments)
        return open_moments(input, opened);
    mt_source_warn(source,
                   "it was recorded with --keep derived: reports and flame graphs have every "
                   "call, but timelines, Speedscope, decode and SQL only the slowest");
    return mt_summary_reader_open(&input->slowest, &opened->format_reader);
}

static struct mt_error *count_finding(void *source, const char *name, enum mt_file_state finding)
{
    if (finding == MT_FILE_CHANGED || finding == MT_FILE_LOST)
        mt_source_count(source, MT_DAMAGED_INPUTS, 1,
                        "%s was %s after the capture was sealed; restore it from a copy", name,
                        mt_file_state_name(finding));
    return NULL;
}

static void report_recording_faults(const struct mt_manifest *manifest, struct mt_source *source)
{
    const struct mt_capture_counts *counts = &manifest->counts;
    mt_source_count(source, MT_OUTAGES, counts->outages,
                    "the source was unplugged or did not answer %s time%s; what the device did "
                    "meanwhile is missing",
                    mt_label_count(counts->outages).text, mt_plural(counts->outages));
    mt_source_count(source, MT_CLOCK_FAULTS, counts->clock_resets,
                    "the device's clock jumped back, as after a reboot, so its runs are mixed on "
                    "the timeline; cut the text of raw.gz there");
    mt_source_count(source, MT_DAMAGED_INPUTS, counts->skipped_bytes > 0,
                    "its summary lacks %s that came faster than they could be analyzed; record "
                    "with --keep raw, or send fewer events",
                    mt_label_size(counts->skipped_bytes).text);
    mt_source_count(source, MT_DAMAGED_INPUTS,
                    strcmp(manifest->stopped_by, MT_STOPPED_BY_FAILURE) == 0,
                    "its source failed, so it may lack data; record again");
    if (strcmp(manifest->stopped_by, MT_STOPPED_BY_RECOVERY) == 0)
        mt_source_warn(source, "it was recovered from an unfinished recording, and ends at that "
                               "one's last checkpoint");
}

struct mt_error *mt_open_capture(struct mt_capture_input *input, struct mt_trace *trace,
                                 const char *directory, const struct mt_read_options *options,
                                 struct mt_source_input *opened)
{
    struct mt_capture *capture = &input->capture;
    MT_TRY(mt_capture_open(trace->context, directory, capture));
    MT_TRY(mt_capture_need_ready(capture));
    bool summarized = *file_name(input, MT_ROLE_SUMMARY);
    if (summarized && *file_name(input, MT_ROLE_RAW))
        return mt_error_new("%s: its manifest lists both a summary and raw bytes; run 'mtrace "
                            "capture recover %s -o NEW'",
                            directory, directory);
    if (summarized && trace->has_several_inputs)
        return mt_error_new("%s: it was recorded with --keep derived, and has too few events to be "
                            "joined with other inputs; record with --keep raw",
                            directory);
    MT_TRY(mt_open_capture_files(input, trace, options, opened));
    MT_TRY(mt_moments_annotate(&input->moments, trace));
    MT_TRY(mt_notes_load(capture, opened->source));
    if (summarized)
        MT_TRY(open_summary_events(input, opened));
    report_recording_faults(&capture->manifest, opened->source);
    return mt_capture_verify(capture, count_finding, opened->source);
}

void mt_capture_input_close(struct mt_capture_input *input)
{
    MT_VEC_FREE(&input->carry.calls);
    mt_moments_deinit(&input->moments);
    mt_slowest_deinit(&input->slowest);
    mt_report_deinit(&input->report);
    MT_VEC_FREE(&input->arrivals.list);
    mt_capture_close(&input->capture);
}
