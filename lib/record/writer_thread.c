#include "record/writer_thread.h"

#include <assert.h>

#include "base/clock.h"
#include "base/jobs.h"

/* One queue fills while the other is emptied. Each holds seven seconds at 12 Mbaud. */
enum { QUEUE_BYTES = 8 * 1024 * 1024 };

struct mt_writer_thread {
    struct mt_capture_writer *writer;
    int64_t start_ns;
    pthread_t thread;
    struct mt_buf taken;
    struct mt_error *error;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    struct mt_buf queue; /* messages, each followed by its bytes */
    bool closing;
    struct mt_writer_thread_status status;
    struct mt_image_helper_counts image_counts;
};

static struct mt_error *deliver(struct mt_capture_writer *writer,
                                const struct mt_writer_message *message)
{
    const struct mt_picture *content = &message->content;
    if (message->kind == MT_MESSAGE_BYTES)
        return mt_capture_writer_take(writer, content->bytes, content->host_ns);
    if (message->kind == MT_MESSAGE_IMAGE)
        return mt_capture_writer_take_image(writer, content);
    return mt_capture_writer_take_outage(writer, content->host_ns,
                                         message->kind == MT_MESSAGE_LOST);
}

static struct mt_error *deliver_all(struct mt_writer_thread *self)
{
    MT_TRY(mt_buf_error(&self->taken));
    for (struct mt_str rest = mt_buf_str(&self->taken);;) {
        MT_TRY(mt_capture_writer_tick(self->writer, mt_clock_steady_ns() - self->start_ns));
        MT_TRY(mt_store_poll(self->writer->store));
        if (!rest.size) {
            mt_live_analysis_flush(self->writer->analysis);
            return NULL;
        }
        struct mt_writer_message message;
        memcpy(&message, rest.data, sizeof message);
        message.content.bytes.data = rest.data + sizeof message;
        rest = mt_str_tail(rest, sizeof message + message.content.bytes.size);
        MT_TRY(deliver(self->writer, &message));
    }
}

/* The caller holds the lock, or the thread has ended. */
static void post_status(struct mt_writer_thread *self)
{
    struct mt_capture_writer *writer = self->writer;
    struct mt_capture_counts *counts = &writer->store->manifest.counts;
    counts->pictures_bad = self->image_counts.bad;
    counts->helper_deaths = self->image_counts.deaths;
    self->status =
        (struct mt_writer_thread_status){.counts = *counts,
                                         .in_dump = mt_dump_scanner_in_dump(&writer->scanner),
                                         .in_stream = mt_dump_scanner_in_stream(&writer->scanner),
                                         .done = self->error || writer->stopped_by};
    for (size_t role = 0; role < MT_ROLES; role++)
        self->status.stored_bytes += (int64_t)writer->store->files[role].file.size;
}

static void *run(void *state)
{
    struct mt_writer_thread *self = state;
    struct mt_store *store = self->writer->store;
    store->in_background = true; /* compressing goes on while the disk syncs */
    for (bool last = false; !last;) {
        pthread_mutex_lock(&self->lock);
        post_status(self);
        if (!self->queue.size && !self->closing)
            pthread_cond_wait(&self->changed, &self->lock);
        struct mt_buf filled = self->queue;
        self->queue = self->taken;
        self->queue.size = 0;
        self->taken = filled;
        last = self->closing;
        pthread_cond_broadcast(&self->changed);
        pthread_mutex_unlock(&self->lock);
        if (!self->error)
            self->error = deliver_all(self);
    }
    self->error = mt_error_first(self->error, mt_store_wait(store));
    store->in_background = false;
    return NULL;
}

struct mt_error *mt_writer_thread_open(struct mt_capture_writer *writer, int64_t start_ns,
                                       struct mt_writer_thread **out)
{
    assert(writer->context && writer->store);
    struct mt_writer_thread *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct mt_writer_thread){.writer = writer,
                                      .start_ns = start_ns,
                                      .lock = PTHREAD_MUTEX_INITIALIZER,
                                      .changed = PTHREAD_COND_INITIALIZER};
    int number = mt_thread_start(&self->thread, run, self);
    if (number) {
        free(self);
        return mt_error_system(number, "start a thread", writer->store->directory);
    }
    *out = self;
    return NULL;
}

void mt_writer_thread_put(struct mt_writer_thread *self, const struct mt_writer_message *message)
{
    pthread_mutex_lock(&self->lock);
    while (self->queue.size >= QUEUE_BYTES)
        pthread_cond_wait(&self->changed, &self->lock);
    mt_buf_add(&self->queue, (struct mt_str){(const char *)message, sizeof *message});
    mt_buf_add(&self->queue, message->content.bytes);
    pthread_mutex_unlock(&self->lock);
}

/* The thread is woken even if no message is queued, because a checkpoint may be due. */
struct mt_writer_thread_status mt_writer_thread_exchange(struct mt_writer_thread *self,
                                                         struct mt_image_helper_counts image_counts)
{
    pthread_mutex_lock(&self->lock);
    self->image_counts = image_counts;
    struct mt_writer_thread_status status = self->status;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return status;
}

struct mt_error *mt_writer_thread_close(struct mt_writer_thread *self)
{
    if (!self)
        return NULL;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    post_status(self);
    struct mt_error *error = self->error;
    mt_buf_deinit(&self->queue);
    mt_buf_deinit(&self->taken);
    free(self);
    return error;
}
