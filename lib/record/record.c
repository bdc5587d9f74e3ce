#include "record/record.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/live_budgets.h"
#include "record/writer_thread.h"
#include "ring/itm.h"
#include "symbol/image.h"

enum { READ_BYTES = 64 * 1024, POLL_MS = 20, DEFAULT_IMAGES_BYTES = 256 * 1024 * 1024 };

#define STATUS_EVERY_NS (MT_NS_PER_SECOND / 4)
/* A stop request waits for the current dump to end, unless the device goes silent or the dump takes
 * too long. */
#define QUIET_DUMP_NS MT_NS_PER_SECOND
#define LONGEST_WAIT_NS (60 * MT_NS_PER_SECOND)
#define SILENT_STREAM_NS (3 * MT_NS_PER_SECOND)
#define LONGEST_ANSWER_NS (3 * MT_NS_PER_SECOND)

struct recorder {
    struct mt_context *context;
    const struct mt_recorder_options *options;
    struct mt_store store;
    struct mt_capture_writer writer;
    struct mt_live_source *source;
    struct mt_itm_filter itm;
    struct mt_image_helper *helper;
    struct mt_writer_thread *writer_thread;
    struct mt_live_analysis *analysis;
    struct mt_live_summary *summary;
    struct mt_live_table *table;
    struct mt_live_budgets *budgets;
    int64_t start_ns;
    /* The following times are host times: they count from start_ns. */
    int64_t now_ns;
    int64_t data_ns;
    int64_t send_ns;
    int64_t status_ns;
    int64_t asked_ns;
    const char *asked_by; /* what asked the recording to stop, or NULL */
    int64_t dumps_when_asked;
    bool stopping;
    bool away; /* unplugged, or not answering */
    bool unplugged;
    int64_t unanswered_ns; /* since when sent lines have waited for any byte, or -1 */
    bool ended;
    bool warned_silent;
};

static struct mt_error *copy_elf(struct recorder *self, const char *path)
{
    struct mt_image *image;
    MT_TRY(mt_image_open(self->context, path, &image));
    mt_image_close(image);
    struct mt_file file = {.open = true, .fd = open(path, O_RDONLY | O_CLOEXEC), .name = path};
    if (file.fd < 0)
        return mt_error_system(errno, "open", path);
    off_t size = lseek(file.fd, 0, SEEK_END);
    struct mt_error *error =
        size < 0 ? mt_error_system(errno, "read", path)
                 : mt_store_copy(&self->store, MT_ROLE_ELF, "firmware.elf", &file, (uint64_t)size);
    mt_file_close(&file);
    return error;
}

static struct mt_capture_writer_limits find_limits(const struct mt_recorder_options *options)
{
    struct mt_capture_writer_limits limits = {
        options->dumps, options->max_bytes, options->max_images_bytes,
        options->checkpoint.given ? options->checkpoint.ns : MT_NS_PER_SECOND};
    if (!limits.images_bytes) /* images must leave room for the trace */
        limits.images_bytes = MT_MIN(DEFAULT_IMAGES_BYTES, (limits.size_bytes - 1) / 2);
    return limits;
}

/* Starts the live analysis if anything needs it. A file is read too fast for a table. */
static struct mt_error *start_analysis(struct recorder *self)
{
    const struct mt_recorder_options *options = self->options;
    struct mt_live_analysis_options wanted = {.name = self->store.manifest.source,
                                              .elf_path = options->elf_path,
                                              .budgets = options->budgets,
                                              .waits = self->writer.from_file,
                                              .only_rings = !options->budgets};
    if (options->screen && !self->writer.from_file) {
        size_t baud =
            mt_live_source_is_port(self->source) ? mt_serial_baud(&options->source.serial) : 0;
        MT_TRY(mt_live_table_open(self->context, options->screen, baud, &self->table));
        wanted.clients[0] = mt_live_table_client(self->table);
    }
    if (options->budgets) {
        MT_TRY(mt_live_budgets_open(self->context, options->budgets, &self->budgets));
        wanted.clients[1] = mt_live_budgets_client(self->budgets);
        if (!options->elf_path)
            mt_live_budgets_warn_without_elf(self->budgets);
    }
    /* What a summary skips is gone for good, so any source that can be held up waits for it. */
    wanted.waits |= options->keep == MT_KEEP_DERIVED && !mt_live_source_is_port(self->source);
    if (options->keep == MT_KEEP_DERIVED)
        MT_TRY(mt_live_summary_open(self->context, options->max_bytes, &wanted, &self->summary));
    self->writer.summary = self->summary;
    if (self->table || options->budgets || self->summary)
        MT_TRY(mt_live_analysis_open(self->context, &wanted, &self->analysis));
    self->writer.analysis = self->analysis;
    return NULL;
}

static struct mt_error *start(struct recorder *self)
{
    const struct mt_recorder_options *options = self->options;
    struct mt_store *store = &self->store;
    MT_TRY(mt_store_create(store, options->directory));
    if (options->elf_path)
        MT_TRY(copy_elf(self, options->elf_path));
    if (options->max_bytes && mt_store_size(store) >= (int64_t)options->max_bytes)
        return mt_error_usage("--max-size leaves no room: the manifest%s may take %s",
                              options->elf_path ? " and the ELF" : "",
                              mt_label_size(mt_store_size(store)).text);
    MT_TRY(mt_store_add_file(store, MT_ROLE_RAW, "raw.gz"));
    MT_TRY(mt_store_pack(store, MT_STR(""))); /* an empty file is not gzip */
    MT_TRY(mt_live_source_open(self->context, &options->source, &self->source));
    self->start_ns = mt_clock_steady_ns();
    store->manifest.started_unix_ns = mt_clock_unix_ns();
    store->manifest.keep = options->keep;
    snprintf(store->manifest.source, sizeof store->manifest.source, "%s",
             mt_live_source_name(self->source));
    if (options->images_command)
        MT_TRY(mt_image_helper_open(self->context, options->images_command, &self->helper));
    MT_TRY(mt_store_checkpoint(store));
    struct stat file;
    self->writer = (struct mt_capture_writer){
        .context = self->context,
        .store = store,
        .limits = find_limits(options),
        .from_file = !fstat(mt_live_source_fd(self->source), &file) && S_ISREG(file.st_mode)};
    MT_TRY(start_analysis(self));
    return mt_writer_thread_open(&self->writer, self->start_ns, &self->writer_thread);
}

static void set_away(struct recorder *self, bool away, int64_t since_ns, const char *what)
{
    if (self->away == away)
        return;
    self->away = away;
    mt_warn(self->context, "%s: %s at %s%s", mt_live_source_name(self->source), what,
            mt_label_duration(since_ns).text, away ? "; waiting for it" : "");
    mt_writer_thread_put(self->writer_thread,
                         &(struct mt_writer_message){away ? MT_MESSAGE_LOST : MT_MESSAGE_BACK,
                                                     {.host_ns = since_ns}});
}

static void send_lines(struct recorder *self, const struct mt_writer_thread_status *status)
{
    const struct mt_recorder_options *options = self->options;
    bool answering = status->in_dump && self->now_ns - self->data_ns < QUIET_DUMP_NS;
    if (self->now_ns < self->send_ns || self->asked_by || self->unplugged || answering ||
        mt_live_source_is_sending(self->source))
        return;
    /* Record an outage if the board stops answering. Otherwise a hung board would look like one
     * that had no events. */
    if (self->unanswered_ns < 0)
        self->unanswered_ns = self->now_ns;
    else if (self->now_ns - self->unanswered_ns >= LONGEST_ANSWER_NS)
        set_away(self, true, self->unanswered_ns, "stopped answering");
    for (size_t i = 0; i < options->lines.count; i++)
        mt_live_source_send(self->source, options->lines.items[i]);
    int64_t every_ns = options->every.ns;
    self->send_ns =
        every_ns ? mt_add_clamped(self->now_ns / every_ns * every_ns, every_ns) : INT64_MAX;
}

static struct mt_error *read_source(struct recorder *self)
{
    char bytes[READ_BYTES];
    size_t size = 0;
    enum mt_live_source_change change = MT_LIVE_SOURCE_QUIET;
    MT_TRY(mt_live_source_read(self->source, bytes, sizeof bytes, &size, &change));
    if (change == MT_LIVE_SOURCE_LOST || change == MT_LIVE_SOURCE_BACK)
        self->unplugged = change == MT_LIVE_SOURCE_LOST;
    if (change == MT_LIVE_SOURCE_LOST || change == MT_LIVE_SOURCE_BACK || size) {
        self->unanswered_ns = -1;
        int64_t late_ns = self->unplugged ? mt_live_source_unnoticed_ns(self->source) : 0;
        set_away(self, self->unplugged, MT_MAX(self->data_ns, self->now_ns - late_ns),
                 self->unplugged ? "lost" : "back");
    }
    self->ended = change == MT_LIVE_SOURCE_ENDED;
    struct mt_str data = {bytes, size};
    MT_TRY(mt_itm_filter_take(&self->itm, &data));
    if (data.size) {
        self->data_ns = self->now_ns;
        mt_writer_thread_put(
            self->writer_thread,
            &(struct mt_writer_message){MT_MESSAGE_BYTES, {data, NULL, self->now_ns}});
    }
    return NULL;
}

static struct mt_image_helper_counts read_images(struct recorder *self)
{
    if (!self->helper)
        return (struct mt_image_helper_counts){0};
    enum { IMAGES_PER_POLL = 64 }; /* a flood of images must not starve the source */
    for (int i = 0; i < IMAGES_PER_POLL; i++) {
        struct mt_writer_message message = {.kind = MT_MESSAGE_IMAGE};
        mt_image_helper_read(self->helper, self->now_ns, &message.content);
        if (!message.content.bytes.size)
            break;
        mt_writer_thread_put(self->writer_thread, &message);
    }
    return mt_image_helper_counts(self->helper);
}

static bool is_interrupted(const struct recorder *self)
{
    return self->context->cancelled && *self->context->cancelled;
}

static void consider_stopping(struct recorder *self, const struct mt_writer_thread_status *status)
{
    const struct mt_time_bound *duration = &self->options->duration;
    if (!self->asked_by) {
        self->asked_by = is_interrupted(self)                              ? "a signal"
                         : duration->given && self->now_ns >= duration->ns ? "--duration"
                                                                           : NULL;
        self->asked_ns = self->now_ns;
        self->dumps_when_asked = status->counts.dumps;
    }
    bool between_dumps = !status->in_dump || status->counts.dumps > self->dumps_when_asked ||
                         self->now_ns - self->data_ns > QUIET_DUMP_NS ||
                         self->now_ns - self->asked_ns > LONGEST_WAIT_NS;
    if (!self->stopping && (status->done || (self->asked_by && between_dumps))) {
        self->stopping = true;
        mt_live_source_stop(self->source, !status->done && is_interrupted(self));
    }
}

/* A hang that also stops the stream gives no event that could break a budget. */
static void follow_stream(struct recorder *self)
{
    mt_live_source_note_stream(self->source);
    if (!self->budgets || self->warned_silent || self->away || self->stopping ||
        self->now_ns - self->data_ns < SILENT_STREAM_NS)
        return;
    self->warned_silent = true;
    mt_warn(self->context,
            "%s: the stream has been silent since %s; if the firmware hangs, the budgets cannot "
            "see it",
            mt_live_source_name(self->source), mt_label_duration(self->data_ns).text);
}

static void show_status(struct recorder *self, const struct mt_writer_thread_status *status)
{
    if (!self->context->status || self->now_ns < self->status_ns)
        return;
    self->status_ns = self->now_ns + STATUS_EVERY_NS;
    int seconds = (int)(self->now_ns / MT_NS_PER_SECOND);
    struct mt_buf line = {0};
    mt_buf_printf(&line, "%s %d:%02d:%02d  ",
                  self->stopping    ? "stopping"
                  : self->asked_by  ? "waiting for the dump's end"
                  : self->unplugged ? "disconnected"
                  : self->away      ? "no answer"
                                    : "recording",
                  seconds / 3600, seconds / 60 % 60, seconds % 60);
    mt_capture_counts_describe(&line, &status->counts);
    mt_buf_printf(&line, "; %s stored", mt_label_size(status->stored_bytes).text);
    if (self->table)
        mt_live_table_update(self->table, (struct mt_live_table_news){
                                              mt_buf_c_str(&line), status->counts.received_bytes,
                                              mt_live_analysis_skipped(self->analysis),
                                              mt_live_analysis_has_stopped(self->analysis)});
    else
        self->context->status(mt_buf_c_str(&line));
    mt_buf_deinit(&line);
}

static struct mt_error *run_poll_loop(struct recorder *self)
{
    for (int wait_ms = 0; !self->ended;
         wait_ms = MT_MIN(POLL_MS, mt_live_source_wait_ms(self->source))) {
        struct pollfd fds[] = {
            {.fd = mt_live_source_fd(self->source), .events = POLLIN},
            {.fd = self->helper ? mt_image_helper_fd(self->helper) : -1, .events = POLLIN}};
        poll(fds, MT_COUNT(fds), wait_ms);
        self->now_ns = mt_clock_steady_ns() - self->start_ns;
        MT_TRY(read_source(self));
        struct mt_writer_thread_status status =
            mt_writer_thread_exchange(self->writer_thread, read_images(self));
        consider_stopping(self, &status);
        if (status.in_stream)
            follow_stream(self);
        if (!self->stopping)
            send_lines(self, &status);
        show_status(self, &status);
    }
    return NULL;
}

/* Completes the capture. It is sealed even if the source failed, because the data received so far
 * is still useful. */
static struct mt_error *finish(struct recorder *self, struct mt_error *source_error)
{
    struct mt_manifest *manifest = &self->store.manifest;
    mt_live_table_hide(self->table);
    mt_image_helper_close(self->helper);
    self->helper = NULL;
    struct mt_error *error = mt_writer_thread_close(self->writer_thread);
    const char *failure = self->ended ? mt_live_source_failure(self->source) : NULL;
    if (failure && !source_error && !self->writer.stopped_by)
        source_error =
            mt_error_new("%s: the command %s, so the capture may lack data; see its messages above",
                         mt_live_source_name(self->source), failure);
    manifest->counts.duration_ns = self->now_ns;
    snprintf(manifest->stopped_by, sizeof manifest->stopped_by, "%s",
             self->writer.stopped_by ? self->writer.stopped_by
             : source_error          ? MT_STOPPED_BY_FAILURE
             : self->asked_by        ? self->asked_by
                                     : "the end of input");
    if (!error)
        error = mt_capture_writer_finish(&self->writer);
    if (!error)
        return source_error;
    mt_error_destroy(source_error);
    source_error = mt_error_new("%s. The capture is not ready; 'mtrace capture recover %s -o NEW' "
                                "copies what was checkpointed",
                                error->message, self->store.directory);
    mt_error_destroy(error);
    manifest->ready = false;
    return source_error;
}

static void report_ready(const struct recorder *self, bool from_port)
{
    const struct mt_manifest *manifest = &self->store.manifest;
    struct mt_buf counts = {0};
    mt_capture_counts_describe(&counts, &manifest->counts);
    mt_warn(self->context, "%s is ready: %s in %s; stopped by %s", self->options->directory,
            mt_buf_c_str(&counts), mt_label_duration(manifest->counts.duration_ns).text,
            manifest->stopped_by);
    mt_buf_deinit(&counts);
    if (!manifest->counts.received_bytes)
        mt_warn(self->context,
                "%s sent nothing; check that it is the right source, and whether it needs a "
                "command from --send",
                manifest->source);
    else if (from_port && !manifest->has_clock_offset)
        mt_warn(self->context, "the received data contains no trace; check --baud, and that the "
                               "device runs 'trace save'");
}

/* The reader cannot see what went wrong with the source, which the verdicts must mention. */
static struct mt_error *judge_budgets(struct recorder *self, bool source_failed, bool *failed)
{
    int64_t skipped = mt_live_analysis_skipped(self->analysis);
    if (!mt_live_analysis_end(self->analysis)) {
        struct mt_source *source =
            mt_trace_source(&mt_live_analysis_state(self->analysis)->trace, 0);
        source->health.counts[MT_OUTAGES] = self->store.manifest.counts.outages;
        source->health.counts[MT_DAMAGED_INPUTS] += source_failed || skipped;
    }
    if (skipped)
        mt_warn(self->context,
                "the live analysis skipped %s, so it proves no budget; run 'mtrace report %s' "
                "with the same budgets",
                mt_label_size(skipped).text, self->options->directory);
    mt_live_budgets_set_capture(self->budgets, self->options->directory,
                                self->options->keep == MT_KEEP_DERIVED);
    return mt_live_budgets_judge(self->budgets, self->analysis, failed);
}

struct mt_error *mt_recorder_run(struct mt_context *context,
                                 const struct mt_recorder_options *options, bool *failed)
{
    assert(options->directory);
    struct recorder self = {.context = context, .options = options, .unanswered_ns = -1};
    struct mt_error *error = start(&self);
    if (error)
        mt_store_discard(&self.store);
    else
        error = finish(&self, run_poll_loop(&self));
    if (context->status)
        context->status("");
    bool from_port = self.source && mt_live_source_is_port(self.source);
    mt_image_helper_close(self.helper);
    mt_live_source_close(self.source);
    if (self.store.manifest.ready)
        report_ready(&self, from_port);
    if (self.store.manifest.ready && options->budgets)
        error = mt_error_first(error, judge_budgets(&self, error != NULL, failed));
    mt_live_analysis_close(self.analysis);
    mt_live_summary_close(self.summary);
    mt_live_table_close(self.table);
    mt_live_budgets_close(self.budgets);
    mt_itm_filter_deinit(&self.itm);
    mt_capture_writer_deinit(&self.writer);
    mt_store_close(&self.store);
    return error;
}
