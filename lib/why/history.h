/* history.h: what each track was doing at each instant, for the stretches of time that may have to
 * be explained. A sink fills it, and its owner lets it forget the rest from time to time. */
#ifndef MT_WHY_HISTORY_H
#define MT_WHY_HISTORY_H

#include "event/sink.h"

/* A timeline is a vector of the changes below, in time order. Each starts with its time, and holds
 * until the next one. */

struct mt_call_change {
    int64_t ts_ns;
    mt_path_id path; /* the innermost open call, or 0 */
    enum { MT_CALL_BEGINS, MT_CALL_ENDS, MT_CALLS_LOST, MT_CALLS_FOUND } how;
};

/* A thread's state, or on an async track, what its span depends on. */
struct mt_state_change {
    int64_t ts_ns;
    enum mt_thread_state state;
    enum mt_quality quality;
    mt_track_id object;
    mt_track_id holder; /* of that, when the wait began */
    mt_track_id waker;
    mt_name_id reason; /* the kernel's function, or the words of a dependency */
    bool io_wait;
    bool by_interrupt;
    bool unfinished; /* the data does not show its end */
};

/* Who has a CPU, or which CPU a thread has. On a counter of a CPU's frequency, `owner` is that. */
struct mt_owner_change {
    int64_t ts_ns;
    mt_track_id owner;       /* 0 for none */
    mt_track_id interrupted; /* on a CPU: its latest owner that is not an interrupt */
    enum mt_quality quality; /* MT_MISSING if the owner is unknown */
};

struct mt_sample_change {
    int64_t ts_ns;
    mt_path_id stack; /* 0 if it has no frames */
    enum mt_quality quality;
};

struct mt_owner_changes {
    MT_VEC(struct mt_owner_change) list;
};

struct mt_track_history {
    MT_VEC(struct mt_call_change) calls;
    MT_VEC(struct mt_state_change) states;
    struct mt_owner_changes owners;
    MT_VEC(struct mt_sample_change) samples;
    /* Of a CPU: the innermost interrupt that took it without a switch, and all that are open. */
    struct mt_owner_changes handlers;
    MT_VEC(mt_track_id) open_handlers;
    mt_track_id holder; /* of an object, at present */
    bool has_changed;   /* it has had a state, even if that is forgotten */
};

struct mt_window {
    int64_t from_ns;
    int64_t to_ns;
};

/* For qsort(); the earliest start comes first. */
int mt_compare_windows(const void *left, const void *right);

/* The caller sets `trace`, and zeroes the rest. Track 0 stands for the one CPU of a source that has
 * no switches. */
struct mt_history {
    const struct mt_trace *trace;
    MT_VEC(struct mt_track_history) tracks;
    struct mt_map frequency_of; /* a CPU's number to the track of that counter */
    size_t changes;             /* in all timelines */
    int64_t gap_end_ns;         /* the latest */
    bool has_gaps;
    bool has_states;
    bool has_wakers;
    bool has_reasons;
    bool has_handlers;
};

struct mt_error *mt_history_add(struct mt_history *history, const struct mt_event *event,
                                const struct mt_span *span);

/* Keeps only what is needed to explain these windows, and any later time. It sorts them. */
void mt_history_trim(struct mt_history *history, struct mt_window *windows, size_t count);

/* Implements MT_CHANGES_UNTIL. */
size_t mt_changes_until(const void *items, size_t count, size_t item_size, int64_t ts_ns);

/* Returns how many changes of a timeline are at or before this time. The last of them holds. */
#define MT_CHANGES_UNTIL(timeline, ts_ns)                                                          \
    mt_changes_until((timeline)->items, (timeline)->count, sizeof *(timeline)->items, ts_ns)

void mt_history_deinit(struct mt_history *history);

#endif
