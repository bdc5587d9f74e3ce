#include "capture/summarize.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "capture/input.h"

struct mt_error *mt_check_summarizable(const struct mt_trace *trace)
{
    struct mt_health health = mt_trace_health(trace);
    if (trace->has_samples)
        return mt_error_new("it holds samples, which cannot be summarized");
    if (!trace->events)
        return mt_error_new("it holds no events");
    if (health.counts[MT_DAMAGED_INPUTS])
        return mt_error_new("it is cut off or corrupt, so not all of it could be read");
    if (health.elf == MT_ELF_MISMATCH)
        return mt_error_new("the ELF is not the firmware that made the trace");
    return NULL;
}

struct summarizer {
    struct mt_trace trace;
    struct mt_capture_input input;
    struct mt_source_input opened;
};

/* The bytes after a snapshot can be decoded only from a sync block on. */
static void count_seam(const struct mt_manifest *manifest, struct mt_source *source)
{
    int64_t lost = manifest->counts.streamed_events - source->trace->events -
                   source->health.counts[MT_LOST_EVENTS];
    mt_source_count(source, MT_LOST_EVENTS, MT_MAX(lost, 0),
                    "about %s event%s between the last summary and the next sync block could not "
                    "be recovered; that time is missing",
                    mt_label_count(lost).text, mt_plural(lost));
}

static struct mt_error *read_and_save(struct mt_context *context, struct summarizer *self,
                                      bool more_follows, struct mt_buf *bytes)
{
    struct mt_capture_input *input = &self->input;
    MT_TRY(mt_open_capture_files(input, &self->trace, &(struct mt_read_options){0}, &self->opened));
    struct mt_source *source = self->opened.source;
    source->continues = more_follows;
    enum mt_elf_check elf_before = source->health.elf;
    source->follows_snapshot = self->trace.events && !input->carry.loaded;
    struct mt_error *error = mt_open_events(&self->opened);
    if (error && source->follows_snapshot)
        return mt_error_first(mt_error_of(MT_ERROR_NO_MATCH, "%s", error->message), error);
    MT_TRY(error);
    mt_report_set_options(&input->report, &(struct mt_report_options){.top = MT_SUMMARY_GAPS});
    struct mt_summary summary = {&self->trace, &input->report, &input->slowest, &input->moments};
    MT_TRY(mt_carry_pair(&input->carry, summary, &self->opened.reader, more_follows));
    if (source->follows_snapshot)
        count_seam(&input->capture.manifest, source);
    if (!*input->capture.manifest.files[MT_ROLE_SUMMARY].name)
        MT_TRY(mt_check_summarizable(&self->trace));
    if (source->health.elf == MT_ELF_MISMATCH && elf_before != MT_ELF_MISMATCH)
        mt_warn(context, "the firmware has changed, so the summary can only show addresses for its "
                         "functions; start a new recording with its ELF");
    if (more_follows)
        MT_TRY(mt_carry_save(&input->carry, &self->trace, bytes));
    return mt_summary_save(summary, bytes);
}

static struct mt_error *summarize(struct mt_context *context, const struct mt_store *store,
                                  bool more_follows, struct mt_buf *bytes)
{
    /* The summary keeps the warnings for whoever reads it, and Ctrl-C must not cut this short. */
    struct mt_context quiet = {0};
    struct summarizer self = {.input.capture = {.context = &quiet,
                                                .directory = store->directory,
                                                .manifest = store->manifest}};
    mt_trace_init(&self.trace, &quiet, store->directory);
    struct mt_error *error = read_and_save(context, &self, more_follows, bytes);
    mt_close_source(&self.opened);
    mt_capture_input_close(&self.input);
    mt_trace_deinit(&self.trace);
    mt_context_deinit(&quiet);
    return error;
}

/* Each file is named after the bytes received by then, so no name is used twice. */
static struct mt_error *replace_raw(struct mt_store *store, struct mt_str packed, bool more_follows)
{
    char name[sizeof store->manifest.files->name];
    int64_t received = store->manifest.counts.received_bytes;
    snprintf(name, sizeof name, more_follows ? "summary-%" PRId64 ".gz" : "summary.gz", received);
    MT_TRY(mt_store_add_file(store, MT_ROLE_SUMMARY, name));
    MT_TRY(mt_store_append(store, MT_ROLE_SUMMARY, packed));
    MT_TRY(mt_store_retire(store, MT_ROLE_ARRIVALS));
    MT_TRY(mt_store_retire(store, MT_ROLE_RAW));
    snprintf(name, sizeof name, "raw-%" PRId64 ".gz", received);
    return more_follows ? mt_store_add_file(store, MT_ROLE_RAW, name)
                        : mt_store_retire(store, MT_ROLE_ELF);
}

struct mt_error *mt_capture_store_summary(struct mt_store *store, struct mt_str summary,
                                          bool more_follows)
{
    struct mt_gzip gzip = {.level = MT_GZIP_SMALL};
    struct mt_buf packed = {0};
    struct mt_error *error = mt_store_flush(store);
    if (!error)
        error = mt_gzip_add(&gzip, summary, &packed);
    if (!error)
        error = mt_gzip_end(&gzip, &packed);
    if (!error)
        error = replace_raw(store, mt_buf_str(&packed), more_follows);
    mt_gzip_deinit(&gzip);
    mt_buf_deinit(&packed);
    return error;
}

void mt_capture_keep_raw(struct mt_context *context, struct mt_store *store,
                         const struct mt_error *reason)
{
    mt_warn(context, "every byte is kept, in spite of --keep derived: %s", reason->message);
    store->manifest.keep = MT_KEEP_RAW;
}

struct mt_error *mt_capture_summarize(struct mt_context *context, struct mt_store *store,
                                      bool more_follows)
{
    assert(store->manifest.keep == MT_KEEP_DERIVED);
    MT_TRY(mt_store_flush(store));
    struct mt_buf bytes = {0};
    struct mt_error *error = summarize(context, store, more_follows, &bytes);
    if (!error) {
        error = mt_capture_store_summary(store, mt_buf_str(&bytes), more_follows);
    } else if (!*store->manifest.files[MT_ROLE_SUMMARY].name) {
        mt_capture_keep_raw(context, store, error);
        mt_error_destroy(error);
        error = NULL;
    }
    mt_buf_deinit(&bytes);
    return error;
}
