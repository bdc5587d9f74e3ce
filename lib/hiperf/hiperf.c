/* Reads the records of a hiperf dump or a perf.data. Each sample is decoded from its payload, or
 * filled in from a sidecar. */
#include "hiperf/hiperf.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "hiperf/dump_text.h"
#include "hiperf/perf_data.h"
#include "hiperf/sidecar.h"
#include "hiperf/weights.h"
#include "hitrace/options.h"
#include "perf/perf.h"
#include "perf/symbol_files.h"

enum { PROBE_BYTES = 64 * 1024, DEFAULT_TOLERANCE_NS = 1000000 };

struct hiperf_options {
    const char *task_names_path;
    const char *sidecar_path;
    enum { MERGE_FALLBACK, MERGE_OVERLAY, MERGE_OFF } merge;
    struct mt_time_bound tolerance;
    bool skip_undecoded;
};

static const char *merge_name(size_t index)
{
    static const char *const names[] = {"fallback", "overlay", "off"};
    return index < MT_COUNT(names) ? names[index] : NULL;
}

#define FIELD(name) offsetof(struct hiperf_options, name)

static const struct mt_option option_table[] = {
    {"task-names", "CAPTURE", mt_option_text, FIELD(task_names_path),
     "take the names of threads from this kernel trace", NULL, 0},
    {"sidecar", "FILE", mt_option_text, FIELD(sidecar_path),
     "fill in the samples' fields from this kernel trace of the same run, or from its index", NULL,
     0},
    {"merge", "HOW", mt_option_choice, FIELD(merge),
     "use the sidecar only for samples that cannot be decoded (the default), for all samples, or "
     "never",
     merge_name, 0},
    {"tolerance", "DURATION", mt_option_duration, FIELD(tolerance),
     "the largest time difference between a sample and its record in the sidecar (default: 1ms)",
     NULL, 0},
    {"skip-undecoded", NULL, mt_option_flag, FIELD(skip_undecoded),
     "leave out samples that cannot be decoded, and count them", NULL, 0},
    {0},
};

static const struct mt_option_group option_group = {"hiperf dumps and perf.data", option_table,
                                                    sizeof(struct hiperf_options)};

struct hiperf_reader {
    struct mt_record_reader records;
    struct hiperf_options options;
    struct mt_hiperf_dump dump;
    struct mt_intern task_names;
    struct mt_map task_of_tid;
    bool has_sidecar;
    struct mt_sidecar sidecar;
    struct mt_hiperf_weights weights; /* only for a timeline */
    size_t taken;
    int64_t filled;
    bool ended;
    char tid[MT_NUMBER_SIZE];
    struct mt_buf content;
    struct mt_record record;
};

static struct mt_error *collect_task_names(struct hiperf_reader *self,
                                           struct mt_record_reader *capture)
{
    for (;;) {
        const struct mt_record *record;
        MT_TRY(mt_records_next(capture, &record));
        if (!record)
            return NULL;
        if (record->is_loss || !mt_is_task_name(record->task) ||
            mt_map_get(&self->task_of_tid, (uint64_t)record->pid))
            continue;
        uint32_t name;
        MT_TRY(mt_intern_add(&self->task_names, record->task, &name));
        MT_TRY(mt_map_put(&self->task_of_tid, (uint64_t)record->pid, name));
    }
}

static struct mt_error *read_task_names(struct hiperf_reader *self, const char *path)
{
    struct mt_side_file file = {0};
    struct mt_error *error = mt_side_file_open(&file, &self->records, path);
    if (!error)
        error = file.records ? collect_task_names(self, file.records)
                             : mt_error_new("%s: this is an index, which has no thread names; give "
                                            "--task-names the kernel trace itself",
                                            path);
    mt_side_file_close(&file);
    return error;
}

/* Finds the name of a sample's event, or gives an empty name if it is unknown. The profile's IDs
 * are tried last, because they are valid for only one kernel build. */
static struct mt_error *name_event(struct hiperf_reader *self, struct mt_hiperf_attr attr,
                                   struct mt_str *name)
{
    const struct mt_record_reader *readers[] = {&self->records, self->sidecar.file.records};
    const char id[] = {(char)attr.raw_id, (char)(attr.raw_id >> 8)};
    for (size_t i = 0; i < MT_COUNT(readers) && readers[i] && attr.raw_id >= 0; i++) {
        const struct mt_event_format *format;
        MT_TRY(mt_registry_find(readers[i]->registry, (struct mt_str){id, sizeof id}, &format));
        if (format) {
            *name = mt_event_format_name(format);
            return NULL;
        }
    }
    *name = mt_str_is(attr.name, "print") ? MT_STR(MT_MARK_EVENT) : attr.name;
    if (!name->size && attr.raw_id >= 0)
        *name = mt_profile_event_name(self->records.profile, attr.raw_id);
    return NULL;
}

/* Samples that can be decoded are matched too, so that their records are not given to other
 * samples. */
static struct mt_error *match_samples(struct hiperf_reader *self)
{
    for (size_t i = 0; i < self->dump.stamps.count; i++) {
        const struct mt_hiperf_stamp *stamp = &self->dump.stamps.items[i];
        struct mt_hiperf_attr attr = mt_hiperf_attr_of(&self->dump, stamp);
        struct mt_sidecar_sample sample = {
            stamp->pid, stamp->tid, stamp->ts_ns, {0}, attr.is_counter};
        MT_TRY(name_event(self, attr, &sample.event));
        MT_TRY(mt_sidecar_add_sample(&self->sidecar, &sample));
    }
    MT_VEC_FREE(&self->dump.stamps);
    return mt_sidecar_match(&self->sidecar, &self->records);
}

/* Decodes the sample's payload into the record. If that is not possible, the record's name stays
 * empty. */
static struct mt_error *decode(struct hiperf_reader *self, const struct mt_hiperf_sample *sample)
{
    struct mt_registry *registry = self->records.registry;
    const struct mt_event_format *format;
    MT_TRY(mt_registry_find(registry, sample->raw, &format));
    if (!format || mt_hiperf_raw_is_cut(sample) || !mt_event_format_fits(format, sample->raw))
        return NULL;
    self->content.size = 0;
    MT_TRY(mt_registry_render(registry, format, sample->raw, &self->content, NULL));
    self->record.format = format;
    self->record.payload = sample->raw;
    self->record.name = mt_event_format_name(format);
    self->record.content = mt_buf_str(&self->content);
    return mt_buf_error(&self->content);
}

/* Writes to `content` why the sample cannot be decoded, and what the user can do about it. */
static struct mt_error *explain_undecoded(struct hiperf_reader *self,
                                          const struct mt_hiperf_sample *sample)
{
    struct mt_buf *text = &self->content;
    const struct mt_event_format *format;
    MT_TRY(mt_registry_find(self->records.registry, sample->raw, &format));
    text->size = 0;
    if (mt_hiperf_attr_of(&self->dump, &sample->stamp).is_counter) {
        mt_buf_puts(text, "it is of a counter, not a tracepoint; use report or export");
        return mt_buf_error(text);
    }
    if (mt_hiperf_raw_is_cut(sample))
        mt_buf_printf(text, "the dump has %zu of its %" PRIu64 " raw bytes; dump it again",
                      sample->raw.size, sample->raw_size);
    else if (sample->stamp.raw_id < 0)
        mt_buf_puts(text, "it has no raw payload; use report or export for its call chain");
    else if (!format)
        mt_buf_printf(text, "no format has its event's ID, %d; give one with --formats",
                      sample->stamp.raw_id);
    else
        mt_buf_printf(text,
                      "its %zu raw bytes are shorter than the format of %.*s needs; give --formats "
                      "from the kernel that recorded it",
                      sample->raw.size, MT_STR_ARG(mt_event_format_name(format)));
    if (self->has_sidecar)
        mt_buf_printf(text, ", or widen --tolerance: the sidecar has no match within %s",
                      mt_label_duration(self->sidecar.tolerance_ns).text);
    else
        mt_buf_puts(text, ", or fill it from a --sidecar");
    return mt_buf_error(text);
}

static struct mt_error *handle_undecoded(struct hiperf_reader *self,
                                         const struct mt_hiperf_sample *sample)
{
    struct mt_source *source = self->records.source;
    MT_TRY(explain_undecoded(self, sample));
    char place[2 * MT_NUMBER_SIZE] = "";
    if (sample->line)
        snprintf(place, sizeof place,
                 self->options.skip_undecoded ? ", at line %" PRId64 "," : ":%" PRId64,
                 sample->line);
    if (!self->options.skip_undecoded)
        return mt_error_new("%s%s: sample %" PRId64 " cannot be decoded: %s. "
                            "--skip-undecoded leaves such samples out",
                            source->name, place, sample->number, mt_buf_c_str(&self->content));
    if (!source->health.counts[MT_UNDECODED_SAMPLES]++)
        mt_source_warn(source, "sample %" PRId64 "%s cannot be decoded: %s", sample->number, place,
                       mt_buf_c_str(&self->content));
    return NULL;
}

static struct mt_error *make_record(struct hiperf_reader *self,
                                    const struct mt_hiperf_sample *sample)
{
    struct mt_str task = sample->task;
    if (!task.size)
        task = mt_intern_text(&self->task_names, mt_map_get(&self->task_of_tid, sample->stamp.tid));
    if (!task.size)
        task = (struct mt_str){self->tid, mt_format_uint(self->tid, sample->stamp.tid)};
    self->record =
        (struct mt_record){.task = task,
                           .pid = sample->stamp.tid,
                           .tgid = sample->stamp.pid,
                           .cpu = sample->cpu,
                           .ts_ns = sample->stamp.ts_ns,
                           .name = MT_STR(""),
                           .content = MT_STR(""),
                           .is_sample = true,
                           .weight_quality = self->dump.off_cpu ? MT_ESTIMATED : MT_VALID,
                           .weight = sample->period,
                           .chain = sample->chain};
    MT_TRY(decode(self, sample));
    if (!self->has_sidecar || !mt_sidecar_has(&self->sidecar, self->taken - 1) ||
        (self->record.format && self->options.merge != MERGE_OVERLAY))
        return NULL;
    self->filled++;
    return mt_sidecar_fill(&self->sidecar, self->taken - 1, &self->record);
}

static void report_totals(struct hiperf_reader *self)
{
    struct mt_source *source = self->records.source;
    int64_t skipped = source->health.counts[MT_UNDECODED_SAMPLES];
    if (self->has_sidecar)
        mt_source_warn(source, "sidecar: %s matched, %s unmatched; filled %s sample%s",
                       mt_label_count(self->sidecar.matched).text,
                       mt_label_count((int64_t)self->taken - self->sidecar.matched).text,
                       mt_label_count(self->filled).text, mt_plural(self->filled));
    if (skipped)
        mt_source_warn(source, "left out %s sample%s that could not be decoded",
                       mt_label_count(skipped).text, mt_plural(skipped));
}

/* Sets *given if the sample has become the reader's record. */
static struct mt_error *read_sample(struct hiperf_reader *self, struct mt_hiperf_sample *sample,
                                    bool *given)
{
    bool for_timeline = self->records.for_timeline;
    *given = false;
    self->taken++;
    if (for_timeline)
        MT_TRY(mt_hiperf_weigh(&self->weights, sample));
    if (mt_records_leave_out(&self->records, sample->stamp.pid))
        return NULL;
    MT_TRY(make_record(self, sample));
    if (!self->record.name.size && (!for_timeline || self->options.skip_undecoded))
        return handle_undecoded(self, sample);
    *given = true;
    if (for_timeline)
        MT_TRY(mt_hiperf_weights_count(&self->weights, sample, given));
    self->records.source->trace->events += !*given; /* the timeline counts those that it gets */
    return NULL;
}

static struct mt_error *next(struct mt_record_reader *records, const struct mt_record **record)
{
    struct hiperf_reader *self = (struct hiperf_reader *)records;
    *record = NULL;
    if (records->for_timeline && !self->weights.dump)
        MT_TRY(mt_hiperf_weights_start(&self->weights, &self->dump, records,
                                       self->options.skip_undecoded));
    while (!*record && !self->ended) {
        struct mt_hiperf_sample sample;
        MT_TRY(mt_hiperf_take(&self->dump, &sample));
        self->ended = !sample.number;
        if (self->ended) {
            report_totals(self);
            return records->for_timeline ? mt_hiperf_weights_finish(&self->weights) : NULL;
        }
        bool given;
        MT_TRY(read_sample(self, &sample, &given));
        *record = given ? &self->record : NULL;
    }
    return NULL;
}

static void close_hiperf(struct mt_record_reader *records)
{
    struct hiperf_reader *self = (struct hiperf_reader *)records;
    mt_hiperf_deinit(&self->dump);
    mt_intern_deinit(&self->task_names);
    mt_map_deinit(&self->task_of_tid);
    mt_sidecar_deinit(&self->sidecar);
    mt_hiperf_weights_deinit(&self->weights);
    mt_buf_deinit(&self->content);
}

/* Takes the samples from `file`, or from the input's text if that is NULL. */
static struct mt_error *open_reader(struct mt_input *input, struct mt_perf_file *file,
                                    const struct mt_read_options *options, struct mt_source *source,
                                    struct mt_record_reader **out)
{
    MT_TRY(mt_records_open((struct mt_record_reader){.next = next, .close = close_hiperf},
                           sizeof(struct hiperf_reader), input, options, source, out));
    struct hiperf_reader *self = (struct hiperf_reader *)*out;
    mt_option_values_get(&options->of_formats, &option_group, &self->options);
    const struct hiperf_options *own_options = &self->options;
    self->sidecar.tolerance_ns =
        own_options->tolerance.given ? own_options->tolerance.ns : DEFAULT_TOLERANCE_NS;
    if (own_options->task_names_path)
        MT_TRY(read_task_names(self, own_options->task_names_path));
    self->has_sidecar = own_options->sidecar_path && own_options->merge != MERGE_OFF;
    if (self->has_sidecar)
        MT_TRY(mt_side_file_open(&self->sidecar.file, *out, own_options->sidecar_path));
    self->dump.source = source;
    self->dump.keep_stamps = self->has_sidecar;
    MT_TRY(file ? mt_hiperf_load(&self->dump, file, *out) : mt_hiperf_read(&self->dump, input));
    return self->has_sidecar ? match_samples(self) : NULL;
}

static struct mt_error *open_hiperf(struct mt_input *input, const struct mt_read_options *options,
                                    struct mt_source *source, struct mt_record_reader **out)
{
    return open_reader(input, NULL, options, source, out);
}

/* `events` is NULL if the caller needs records. */
static struct mt_error *open_perf_data(struct mt_input *input,
                                       const struct mt_read_options *options,
                                       struct mt_source *source, struct mt_record_reader **records,
                                       struct mt_reader **events)
{
    struct hiperf_options own;
    mt_option_values_get(&options->of_formats, &option_group, &own);
    struct mt_perf_file *file;
    struct mt_error *error = mt_perf_file_open(input, source, &file);
    if (!error && events && !mt_hiperf_has_payloads(file) && !own.sidecar_path &&
        !own.task_names_path && !own.skip_undecoded)
        return mt_perf_samples_open(file, options, events);
    if (!error)
        error = open_reader(input, file, options, source, records);
    mt_perf_file_close(file);
    return error;
}

static struct mt_error *open_perf_records(struct mt_input *input,
                                          const struct mt_read_options *options,
                                          struct mt_source *source, struct mt_record_reader **out)
{
    return open_perf_data(input, options, source, out, NULL);
}

static struct mt_error *probe(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, PROBE_BYTES, &head));
    *matches = mt_hiperf_is_dump(head);
    return NULL;
}

const struct mt_format mt_hiperf_format = {
    .name = "hiperf",
    .options = {&mt_kernel_option_group, &option_group, &mt_event_choice_option_group},
    .probe = probe,
    .open_records = open_hiperf,
};

const struct mt_format mt_perf_data_format = {
    .name = "perf-data",
    .binary = true,
    .options = {&mt_kernel_option_group, &option_group, &mt_event_choice_option_group,
                &mt_perf_symbol_option_group},
    .probe = mt_perf_data_probe,
    .open_records = open_perf_records,
    .open_either = open_perf_data,
};
