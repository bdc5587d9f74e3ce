/* calltree.h: the call paths of a trace as one ordered tree with inclusive weights.
 *
 * Each node has the number of its path. Node 0 is above all tracks: its children are the roots of
 * the threads and interrupts. Asynchronous tracks are left out, because their time also belongs to
 * some thread. */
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

/* A zeroed tree is empty. Pass each event of the trace to mt_calltree_note(), and then call
 * mt_calltree_build(). */
struct mt_calltree {
    const struct mt_trace *trace; /* NULL until built */
    MT_VEC(struct mt_calltree_node) nodes;
    bool has_samples;
    /* Its weights are those of samples, and so have no known unit. That is so if the trace has no
     * calls, or if the caller has set it. */
    bool of_samples;
};

/* Records whether the trace has samples. */
struct mt_error *mt_calltree_note(struct mt_calltree *tree, const struct mt_event *event);

/* Builds the tree, once, from a complete trace, which it borrows. Calls are weighted by CPU time if
 * `by_cpu` is set, and otherwise by wall time. It fails if their sum does not fit in 64 bits. */
struct mt_error *mt_calltree_build(struct mt_calltree *tree, const struct mt_trace *trace,
                                   bool by_cpu);
void mt_calltree_deinit(struct mt_calltree *tree);

/* Returns the name of the node's function, or of its track for a root. `node` must not be 0. */
mt_name_id mt_calltree_name(const struct mt_calltree *tree, mt_path_id node);

/* Returns the node after `node` in a preorder walk of the nodes below `top`, or 0 at the end. To
 * start the walk, pass `top` as `node`. */
mt_path_id mt_calltree_next(const struct mt_calltree *tree, mt_path_id top, mt_path_id node);

#endif
