/* relay.h: runs a keeper in a thread of its own, behind a bounded queue, so that a slow disk or a
 * fold never keeps the recorder from reading its port. */
#ifndef MT_CAPTURE_RELAY_H
#define MT_CAPTURE_RELAY_H

#include "capture/keeper.h"

struct mt_parcel {
    enum { MT_PARCEL_BYTES, MT_PARCEL_PICTURE, MT_PARCEL_LOST, MT_PARCEL_BACK } kind;
    struct mt_picture content; /* its bytes and time serve every kind */
};

/* As of the last parcel that the keeper took. */
struct mt_relay_status {
    struct mt_capture_counts counts;
    int64_t stored_bytes;
    bool in_save;
    bool done; /* a limit or an error has ended the keeping */
};

struct mt_relay;

/* Until the relay is closed, the keeper and its store are its thread's alone. `start_ns` is host
 * time 0 on the steady clock. */
struct mt_error *mt_relay_open(struct mt_keeper *keeper, int64_t start_ns, struct mt_relay **out);

/* Copies the parcel. Waits while the queue is full. */
void mt_relay_put(struct mt_relay *relay, const struct mt_parcel *parcel);

/* `camera` goes into the next checkpoint. */
struct mt_relay_status mt_relay_exchange(struct mt_relay *relay, struct mt_camera_counts camera);

/* Waits until all is taken, and returns the keeper's first error. Accepts NULL. */
struct mt_error *mt_relay_close(struct mt_relay *relay);

#endif
