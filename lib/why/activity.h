/* activity.h: reads from the history what one track was doing at one instant. */
#ifndef MT_WHY_ACTIVITY_H
#define MT_WHY_ACTIVITY_H

#include "why/history.h"

enum mt_cause_kind {
    MT_CAUSE_RUNNING,
    MT_CAUSE_INTERRUPTED,
    MT_CAUSE_PREEMPTED,
    MT_CAUSE_WAITING,
    MT_CAUSE_MISSING,
    MT_CAUSE_ELSEWHERE, /* the link is no cause, but a wait that its children explain */
};

const char *mt_cause_kind_name(enum mt_cause_kind kind);

enum mt_activity_flag {
    MT_FOR_IO = 1 << 0,
    MT_WOKEN_BY_INTERRUPT = 1 << 1,
    MT_NEVER_WOKEN = 1 << 2, /* the data ends, or has a gap, before the wait does */
    MT_MAYBE_READY = 1 << 3, /* WAITING: it is only known that `other` had its CPU */
    MT_KNOWN_READY = 1 << 4, /* MISSING: it was ready, and what had its CPU is unknown */
    MT_UNINTERRUPTIBLE = 1 << 5,
    MT_NOT_CREATED = 1 << 6,
    MT_LOST = 1 << 7,           /* MISSING: in a gap of the data */
    MT_GUESSED = 1 << 8,        /* it is a guess that an async span depended on `other` */
    MT_NOT_SEEN_YET = 1 << 9,   /* MISSING: before its first state */
    MT_MAY_BE_CHANCE = 1 << 10, /* an interrupt may have woken it while `other` ran */
    MT_OUTSIDE_TRACE = 1 << 11,
};

/* What one thread was doing. It has no padding, so it serves as a key. */
struct mt_thread_activity {
    uint32_t parent; /* the link whose waker this thread is; 0 for the first thread */
    enum mt_cause_kind kind;
    mt_track_id thread;
    mt_track_id other; /* what had its CPU, or what woke it; 0 for an idle CPU or if unknown */
    /* These describe a wait. */
    mt_path_id path;
    mt_track_id object;
    mt_track_id holder;
    mt_name_id reason; /* see struct mt_state_change */
    uint32_t flags;
};

/* Returns the track that a cause is charged to, or 0. */
mt_track_id mt_cause_track(const struct mt_thread_activity *cause);

struct mt_activity_stretch {
    struct mt_thread_activity is; /* without `parent` */
    mt_path_id path;              /* the innermost call of the cause's track, or 0 */
    enum mt_quality quality;
    int64_t until_ns; /* all of this holds until then at least */
    int64_t woken_ns; /* the end of a wait */
};

/* `alone` says that the track is the only thread of a firmware without a scheduler. */
struct mt_activity_stretch mt_activity_at(const struct mt_history *history, mt_track_id track,
                                          int64_t ts_ns, bool alone);

#endif
