#include "record/live_analysis.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/jobs.h"
#include "event/pairing.h"
#include "open/formats.h"
#include "open/open.h"
#include "record/child.h"

/* The backlog holds half a minute at 12 Mbaud. */
enum { BACKLOG_BYTES = 32 * 1024 * 1024, PIPE_BYTES = 1024 * 1024, FLUSH_BYTES = 64 * 1024 };

struct mt_live_analysis {
    struct mt_reader reader; /* calls the `between` hooks */
    struct mt_live_analysis_options options;
    struct mt_context *user;
    pthread_t thread;
    bool running;
    int read_fd, write_fd;
    atomic_bool input_ended, stopped;
    atomic_llong skipped;

    /* These belong to the thread that puts bytes. */
    struct mt_buf backlog;
    size_t written; /* how much of the backlog is in the pipe already */
    size_t unflushed;
    int64_t offset;
    bool skipping;

    pthread_mutex_t lock; /* guards `new_arrivals` */
    MT_VEC(struct mt_arrival) new_arrivals;

    /* These belong to the analysis thread. */
    char path[32]; /* of the pipe */
    struct mt_context context, pipe_context;
    struct mt_read_options read_options;
    struct mt_source_input opened;
    MT_VEC(struct mt_arrival) arrivals;
    struct mt_live_state live;
    struct mt_budget_watch watch;
    struct mt_error *hook_error; /* from within a read; it is returned before the next event */
    struct mt_error *error;
};

/* This is the pipe's progress callback, so it runs after each read, before the reader sees the
 * bytes. It replaces the arrivals that the reader has consumed with the new ones. */
static void take_arrivals(const char *path, uint64_t done, uint64_t total)
{
    (void)done, (void)total;
    struct mt_live_analysis *self =
        (struct mt_live_analysis *)((uintptr_t)path - offsetof(struct mt_live_analysis, path));
    struct mt_source_clock *clock = &self->opened.source->clock;
    self->arrivals.count = clock->arrival_count;
    if (clock->arrival_count && clock->arrivals != self->arrivals.items)
        memmove(self->arrivals.items, clock->arrivals,
                clock->arrival_count * sizeof *clock->arrivals);
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < self->new_arrivals.count; i++)
        mt_error_destroy(MT_VEC_PUSH(&self->arrivals, self->new_arrivals.items[i]));
    self->new_arrivals.count = 0;
    pthread_mutex_unlock(&self->lock);
    clock->arrivals = self->arrivals.items;
    clock->arrival_count = self->arrivals.count;
    for (size_t i = 0; i < MT_LIVE_CLIENTS && !self->hook_error; i++) {
        const struct mt_live_client *client = &self->options.clients[i];
        if (client->after_read)
            self->hook_error = client->after_read(client->state, &self->live);
    }
}

static struct mt_error *next_event(struct mt_reader *reader, const struct mt_event **event)
{
    struct mt_live_analysis *self = (struct mt_live_analysis *)reader;
    struct mt_error *hook_error = self->hook_error;
    self->hook_error = NULL;
    MT_TRY(hook_error);
    for (size_t i = 0; i < MT_LIVE_CLIENTS; i++) {
        const struct mt_live_client *client = &self->options.clients[i];
        if (client->between)
            MT_TRY(
                client->between(client->state, &self->live, mt_input_offset(self->opened.input)));
    }
    return self->opened.reader.next(&self->opened.reader, event);
}

static struct mt_error *look_ahead(struct mt_reader *reader, mt_visit_fn *visit, void *state)
{
    struct mt_reader *inner = &((struct mt_live_analysis *)reader)->opened.reader;
    return inner->look_ahead(inner, visit, state);
}

static struct mt_error *tell_clients(void *state, const struct mt_breach *breach)
{
    struct mt_live_analysis *self = state;
    for (size_t i = 0; i < MT_LIVE_CLIENTS; i++) {
        const struct mt_live_client *client = &self->options.clients[i];
        if (client->broken)
            MT_TRY(client->broken(client->state, &self->live, breach));
    }
    return NULL;
}

static struct mt_error *open_pipe(struct mt_live_analysis *self)
{
    struct mt_source_input *opened = &self->opened;
    opened->options = &self->read_options;
    MT_TRY(mt_trace_add_source(&self->live.trace, self->options.name, &opened->source));
    opened->source->context = &self->pipe_context; /* only the input keeps this one */
    struct mt_error *error = mt_open_source_file(opened, self->path);
    opened->source->context = &self->context;
    return error;
}

static struct mt_error *analyze(struct mt_live_analysis *self)
{
    const struct mt_live_analysis_options *options = &self->options;
    struct mt_live_state *live = &self->live;
    MT_TRY(open_pipe(self));
    if (options->only_rings && !(mt_format_features(self->opened.format) & MT_HAS_RING))
        return NULL;
    MT_TRY(mt_open_events(&self->opened));
    struct mt_sink sinks[MT_LIVE_CLIENTS + 4] = {mt_report_sink(&live->report)};
    size_t count = 1;
    if (options->keeps_slowest)
        sinks[count++] = mt_slowest_sink(&live->slowest);
    for (size_t i = 0; i < MT_LIVE_CLIENTS; i++) {
        const struct mt_live_client *client = &options->clients[i];
        if (client->begin)
            MT_TRY(client->begin(client->state, live));
        if (client->sink.event)
            sinks[count++] = client->sink;
    }
    if (options->budgets) {
        self->watch = (struct mt_budget_watch){.rules = &options->budgets->rules,
                                               .report = &live->report,
                                               .broken = tell_clients,
                                               .state = self};
        sinks[count++] = mt_budgets_sink(options->budgets, &live->trace);
        sinks[count++] = mt_budget_watch_sink(&self->watch);
    }
    self->reader = (struct mt_reader){
        .next = next_event, .look_ahead = self->opened.reader.look_ahead ? look_ahead : NULL};
    return mt_pair_events(&self->reader, &live->trace, sinks, count);
}

static void *run(void *state)
{
    struct mt_live_analysis *self = state;
    self->error = analyze(self);
    self->stopped = true;
    if (self->error && !self->input_ended)
        mt_warn(self->user, "the live analysis has stopped, but the recording goes on: %s",
                self->error->message);
    char rest[4096]; /* the other thread may be waiting for room in the pipe */
    while (read(self->read_fd, rest, sizeof rest) > 0)
        continue;
    return NULL;
}

static struct mt_error *start(struct mt_live_analysis *self)
{
    int fds[2];
    if (pipe2(fds, O_CLOEXEC))
        return mt_error_system(errno, "create", "a pipe");
    self->read_fd = fds[0];
    self->write_fd = fds[1];
    fcntl(self->write_fd, F_SETFL, O_NONBLOCK);
    fcntl(self->write_fd, F_SETPIPE_SZ, PIPE_BYTES);
    snprintf(self->path, sizeof self->path, "/dev/fd/%d", self->read_fd);
    int number = mt_thread_start(&self->thread, run, self);
    self->running = !number;
    return number ? mt_error_system(number, "start a thread", self->options.name) : NULL;
}

struct mt_error *mt_live_analysis_open(struct mt_context *context,
                                       const struct mt_live_analysis_options *options,
                                       struct mt_live_analysis **out)
{
    struct mt_live_analysis *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct mt_live_analysis){
        .options = *options,
        .user = context,
        .read_fd = -1,
        .write_fd = -1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .context = {.say = options->quiet ? NULL : context->say},
        .pipe_context = {.progress = take_arrivals},
        .read_options = {.elf_path = options->elf_path,
                         .all_recordings = true,
                         .live = true,
                         .waits_after_loss = (options->keeps_slowest || options->budgets) &&
                                             !options->short_of_room,
                         .patient = options->keeps_slowest,
                         .unhurried = options->unhurried},
        .live.slowest.trace = &self->live.trace};
    mt_trace_init(&self->live.trace, &self->context, options->name);
    mt_report_init(&self->live.report, &self->live.trace, &options->report);
    struct mt_error *error = start(self);
    if (error)
        mt_live_analysis_close(self);
    else
        *out = self;
    return error;
}

static void write_backlog(struct mt_live_analysis *self, bool waits)
{
    struct mt_buf *backlog = &self->backlog;
    while (self->written < backlog->size) {
        ssize_t size =
            write(self->write_fd, backlog->data + self->written, backlog->size - self->written);
        if (size > 0)
            self->written += (size_t)size;
        else if (waits && (errno == EAGAIN || errno == EINTR))
            poll(&(struct pollfd){.fd = self->write_fd, .events = POLLOUT}, 1, -1);
        else
            break;
    }
    self->unflushed = 0;
    if (self->written <= backlog->size / 2)
        return;
    backlog->size -= self->written;
    memmove(backlog->data, backlog->data + self->written, backlog->size);
    self->written = 0;
}

void mt_live_analysis_flush(struct mt_live_analysis *self)
{
    if (self && self->running)
        write_backlog(self, self->options.waits);
}

void mt_live_analysis_put(struct mt_live_analysis *self, struct mt_str bytes)
{
    if (!self || !self->running || self->stopped)
        return;
    /* Skipping goes on until half of the backlog is free, so that there are few, long gaps. */
    size_t waiting = self->backlog.size - self->written;
    self->skipping = waiting > (self->skipping ? BACKLOG_BYTES / 2 : BACKLOG_BYTES) ||
                     !mt_buf_reserve(&self->backlog, bytes.size);
    if (!self->skipping) {
        mt_buf_add(&self->backlog, bytes);
        self->offset += (int64_t)bytes.size;
    } else if (!atomic_fetch_add(&self->skipped, (long long)bytes.size)) {
        mt_warn(self->user, "the live analysis cannot keep up, so it skips some of the data; the "
                            "recording goes on");
    }
    self->unflushed += bytes.size;
    if (self->unflushed >= FLUSH_BYTES)
        mt_live_analysis_flush(self);
}

void mt_live_analysis_put_arrival(struct mt_live_analysis *self, size_t back, int64_t host_ns)
{
    if (!self || self->stopped || self->skipping)
        return;
    struct mt_arrival arrival = {self->offset - (int64_t)back, host_ns};
    pthread_mutex_lock(&self->lock);
    mt_error_destroy(MT_VEC_PUSH(&self->new_arrivals, arrival));
    pthread_mutex_unlock(&self->lock);
}

int64_t mt_live_analysis_skipped(const struct mt_live_analysis *self)
{
    return self->skipped;
}

bool mt_live_analysis_has_stopped(const struct mt_live_analysis *self)
{
    return self->stopped;
}

const struct mt_error *mt_live_analysis_end(struct mt_live_analysis *self)
{
    if (self->running) {
        write_backlog(self, true);
        self->input_ended = true;
        mt_fd_close(&self->write_fd);
        pthread_join(self->thread, NULL);
        self->running = false;
    }
    return self->error;
}

struct mt_live_state *mt_live_analysis_state(struct mt_live_analysis *self)
{
    return &self->live;
}

void mt_live_analysis_close(struct mt_live_analysis *self)
{
    if (!self)
        return;
    self->backlog.size = self->written = 0;
    mt_live_analysis_end(self);
    mt_fd_close(&self->read_fd);
    mt_fd_close(&self->write_fd);
    mt_error_destroy(self->error);
    mt_error_destroy(self->hook_error);
    mt_budget_watch_deinit(&self->watch);
    mt_slowest_deinit(&self->live.slowest);
    mt_report_deinit(&self->live.report);
    mt_close_source(&self->opened);
    mt_trace_deinit(&self->live.trace);
    MT_VEC_FREE(&self->arrivals);
    MT_VEC_FREE(&self->new_arrivals);
    mt_buf_deinit(&self->backlog);
    mt_context_deinit(&self->context);
    mt_context_deinit(&self->pipe_context);
    free(self);
}
