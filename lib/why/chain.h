/* chain.h: gives each instant of a stretch of a track one cause, by following the waits of its
 * thread to the threads that ended them. mtrace-why(1) has the rules. */
#ifndef MT_WHY_CHAIN_H
#define MT_WHY_CHAIN_H

#include "why/activity.h"

/* All the time in which a thread did one thing, and was reached through the same waits. The links
 * form a tree, in which a parent has a lower number than its children. Link 0 is the root. */
struct mt_link {
    struct mt_thread_activity is;
    uint32_t depth; /* the number of waits that lead to it */
    int64_t dur_ns;
    int64_t count; /* of separate stretches */
    int64_t end_ns;
    enum mt_quality quality;
    /* Of a cause: the span in which its track spent most of that time. */
    mt_path_id main_path;
    int64_t main_ns;
    /* The children, longest first; 0 for none. */
    uint32_t first_child;
    uint32_t next_sibling;
};

/* A stretch with one cause. */
struct mt_segment {
    int64_t ts_ns;
    int64_t dur_ns;
    uint32_t link;
    mt_path_id path; /* the innermost call of the cause's track, or 0 */
    enum mt_quality quality;
};

/* A zeroed struct is empty. */
struct mt_chain {
    MT_VEC(struct mt_link) links;
    MT_VEC(struct mt_segment) segments; /* they tile the stretch */
};

struct mt_error *mt_chain_follow(struct mt_chain *chain, const struct mt_history *history,
                                 mt_track_id track, struct mt_window window);

void mt_chain_deinit(struct mt_chain *chain);

#endif
