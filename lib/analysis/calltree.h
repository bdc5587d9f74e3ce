/* calltree.h: the paths of a trace as one ordered tree with inclusive weights.
 *
 * Nodes have the numbers of their paths. Node 0 is above all tracks: its children are the roots of
 * the threads and interrupts. Async tracks are left out, since their time is some thread's too. */
#ifndef MT_ANALYSIS_CALLTREE_H
#define MT_ANALYSIS_CALLTREE_H

#include "event/trace.h"

struct mt_calltree_node {
    mt_path_id first_child; /* siblings are in bytewise order of their names */
    mt_path_id next_sibling;
    uint32_t depth; /* 1 for a track's root */
    int64_t calls;  /* on a track of samples, the samples that pass through */
    int64_t self;   /* nanoseconds, or the samples' weight */
    int64_t total;  /* `self` and the totals of the children */
};

/* A zeroed tree is empty. Note each event of the trace, then build. */
struct mt_calltree {
    const struct mt_trace *trace; /* NULL until built */
    MT_VEC(struct mt_calltree_node) nodes;
    MT_VEC(bool) sampled; /* by track */
    bool has_samples;
    bool has_calls;
};

struct mt_error *mt_calltree_note(struct mt_calltree *tree, const struct mt_event *event);

/* Borrows the trace, which is complete. Weighs calls by CPU time or by wall time. */
struct mt_error *mt_calltree_build(struct mt_calltree *tree, const struct mt_trace *trace,
                                   bool by_cpu);
void mt_calltree_deinit(struct mt_calltree *tree);

static inline bool mt_calltree_is_sampled(const struct mt_calltree *tree, mt_track_id track)
{
    return track < tree->sampled.count && tree->sampled.items[track];
}

/* Whether the weights are those of samples, whose unit is not known. */
static inline bool mt_calltree_only_samples(const struct mt_calltree *tree)
{
    return tree->has_samples && !tree->has_calls;
}

/* The function's name, or for a root the track's. Not for node 0. */
mt_name_id mt_calltree_name(const struct mt_calltree *tree, mt_path_id node);

/* Walks the nodes below `top`, parents first: start with `top` itself, and stop at 0. */
mt_path_id mt_calltree_next(const struct mt_calltree *tree, mt_path_id top, mt_path_id node);

#endif
