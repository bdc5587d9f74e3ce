#include "capture/relay.h"

#include "base/clock.h"
#include "base/jobs.h"

/* One queue fills while the other is emptied. Each holds seven seconds at 12 Mbaud. */
enum { QUEUE_BYTES = 8 * 1024 * 1024 };

struct mt_relay {
    struct mt_keeper *keeper;
    int64_t start_ns;
    pthread_t thread;
    struct mt_buf taken;
    struct mt_error *error;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    struct mt_buf queue; /* parcels, each followed by its bytes */
    bool closing;
    struct mt_relay_status status;
    struct mt_camera_counts camera;
};

static struct mt_error *hand_over(struct mt_keeper *keeper, const struct mt_parcel *parcel)
{
    const struct mt_picture *content = &parcel->content;
    if (parcel->kind == MT_PARCEL_BYTES)
        return mt_keeper_take(keeper, content->bytes, content->host_ns);
    if (parcel->kind == MT_PARCEL_PICTURE)
        return mt_keeper_take_picture(keeper, content);
    return mt_keeper_take_outage(keeper, content->host_ns, parcel->kind == MT_PARCEL_LOST);
}

static struct mt_error *hand_over_all(struct mt_relay *relay)
{
    MT_TRY(mt_buf_error(&relay->taken));
    for (struct mt_str rest = mt_buf_str(&relay->taken);;) {
        MT_TRY(mt_keeper_tick(relay->keeper, mt_clock_steady_ns() - relay->start_ns));
        MT_TRY(mt_store_poll(relay->keeper->store));
        if (!rest.size)
            return NULL;
        struct mt_parcel parcel;
        memcpy(&parcel, rest.data, sizeof parcel);
        parcel.content.bytes.data = rest.data + sizeof parcel;
        rest = mt_str_tail(rest, sizeof parcel + parcel.content.bytes.size);
        MT_TRY(hand_over(relay->keeper, &parcel));
    }
}

/* With the lock held. */
static void post_status(struct mt_relay *relay)
{
    struct mt_keeper *keeper = relay->keeper;
    struct mt_capture_counts *counts = &keeper->store->manifest.counts;
    counts->pictures_bad = relay->camera.bad;
    counts->helper_deaths = relay->camera.deaths;
    relay->status = (struct mt_relay_status){.counts = *counts,
                                             .in_save = mt_ring_watch_in_save(&keeper->watch),
                                             .done = relay->error || keeper->stopped_by};
    for (size_t role = 0; role < MT_ROLES; role++)
        relay->status.stored_bytes += (int64_t)keeper->store->files[role].file.size;
}

static void *run(void *state)
{
    struct mt_relay *relay = state;
    struct mt_store *store = relay->keeper->store;
    store->in_background = true; /* compressing goes on while the disk syncs */
    for (bool last = false; !last;) {
        pthread_mutex_lock(&relay->lock);
        post_status(relay);
        if (!relay->queue.size && !relay->closing)
            pthread_cond_wait(&relay->changed, &relay->lock);
        struct mt_buf filled = relay->queue;
        relay->queue = relay->taken;
        relay->queue.size = 0;
        relay->taken = filled;
        last = relay->closing;
        pthread_cond_broadcast(&relay->changed);
        pthread_mutex_unlock(&relay->lock);
        if (!relay->error)
            relay->error = hand_over_all(relay);
    }
    relay->error = mt_error_first(relay->error, mt_store_wait(store));
    store->in_background = false;
    return NULL;
}

struct mt_error *mt_relay_open(struct mt_keeper *keeper, int64_t start_ns, struct mt_relay **out)
{
    struct mt_relay *relay = malloc(sizeof *relay);
    if (!relay)
        return mt_error_no_memory();
    *relay = (struct mt_relay){.keeper = keeper,
                               .start_ns = start_ns,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER};
    int number = mt_thread_start(&relay->thread, run, relay);
    if (number) {
        free(relay);
        return mt_error_system(number, "start a thread", keeper->store->folder);
    }
    *out = relay;
    return NULL;
}

void mt_relay_put(struct mt_relay *relay, const struct mt_parcel *parcel)
{
    pthread_mutex_lock(&relay->lock);
    while (relay->queue.size >= QUEUE_BYTES)
        pthread_cond_wait(&relay->changed, &relay->lock);
    mt_buf_add(&relay->queue, (struct mt_str){(const char *)parcel, sizeof *parcel});
    mt_buf_add(&relay->queue, parcel->content.bytes);
    pthread_mutex_unlock(&relay->lock);
}

/* This is also what wakes the thread, whether for parcels or only for a checkpoint. */
struct mt_relay_status mt_relay_exchange(struct mt_relay *relay, struct mt_camera_counts camera)
{
    pthread_mutex_lock(&relay->lock);
    relay->camera = camera;
    struct mt_relay_status status = relay->status;
    pthread_cond_broadcast(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    return status;
}

struct mt_error *mt_relay_close(struct mt_relay *relay)
{
    if (!relay)
        return NULL;
    pthread_mutex_lock(&relay->lock);
    relay->closing = true;
    pthread_cond_broadcast(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    pthread_join(relay->thread, NULL);
    post_status(relay);
    struct mt_error *error = relay->error;
    mt_buf_deinit(&relay->queue);
    mt_buf_deinit(&relay->taken);
    free(relay);
    return error;
}
