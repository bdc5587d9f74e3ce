/* spool.h: stores all the events of a reader, and gives them back in time order.
 *
 * Several sources can be joined only when the range and the tracks of each are known, and some
 * readers keep the order only within a track. What exceeds a fixed amount of memory goes to a
 * temporary file. */
#ifndef MT_EVENT_SPOOL_H
#define MT_EVENT_SPOOL_H

#include "event/reader.h"
#include "io/sorter.h"

/* Call mt_spool_init() and mt_spool_fill(), and then read from `reader`. It must not move. */
struct mt_spool {
    struct mt_reader reader;

    /* The caller may set these. `watch` sees each event as it is stored, and `take_note` each note
     * when its turn has come. */
    mt_visit_fn *watch;
    struct mt_error *(*take_note)(void *state, struct mt_str note);
    void *state;
    bool skips_gaps;
    /* The new numbers of the tracks from `first_track` on, if they have changed since. */
    mt_track_id first_track;
    MT_VEC(mt_track_id) new_tracks;

    /* The rest is private. */
    struct mt_sorter sorter;
    MT_VEC(int64_t) track_keys; /* the key of each track's latest row */
    int64_t least_key;          /* of any further row */
    int64_t greatest_key;
    struct mt_str row; /* one that was taken and not yet used */
    struct mt_event event;
    MT_VEC(struct mt_arg) args;
    MT_VEC(mt_name_id) frames;
};

void mt_spool_init(struct mt_spool *spool, const struct mt_context *context);

/* Stores the reader's events, and what it sees ahead at each gap. */
struct mt_error *mt_spool_fill(struct mt_spool *spool, struct mt_reader *reader);

/* Stores bytes among the events, during mt_spool_fill(). Append them to the buffer that the first
 * function returns, and then call the second. */
struct mt_buf *mt_spool_start_note(struct mt_spool *spool);
struct mt_error *mt_spool_end_note(struct mt_spool *spool, int64_t ts_ns);

static inline mt_track_id mt_spool_new_track(const struct mt_spool *spool, mt_track_id track)
{
    return track >= spool->first_track && track - spool->first_track < spool->new_tracks.count
               ? spool->new_tracks.items[track - spool->first_track]
               : track;
}

void mt_spool_deinit(struct mt_spool *spool);

#endif
