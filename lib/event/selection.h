/* selection.h: the part of a trace that the user asked about. Zero selects everything.
 * It acts between the two halves of the pairing, so self times and paths are those of what is kept.
 */
#ifndef MT_EVENT_SELECTION_H
#define MT_EVENT_SELECTION_H

#include "base/buf.h"
#include "base/list.h"

struct mt_selection {
    struct mt_time_bound from; /* calls across an edge are cut there, and are estimated */
    struct mt_time_bound to;
    const char *phase; /* in place of those two, which are set from it once it is found */
    bool phase_found;
    struct mt_time_bound min_time; /* shorter calls are left out */
    /* Lists of names or globs. */
    struct mt_text_list tracks; /* numbers of threads and processes too */
    struct mt_text_list
        excluded;              /* their callees move up, and their self time goes to the caller */
    struct mt_text_list focus; /* only these calls and what is inside them */
    struct mt_text_list by_subname;
    size_t depth; /* levels that are kept */
};

static inline bool mt_selection_shapes(const struct mt_selection *selection)
{
    return selection->tracks.count || selection->excluded.count || selection->focus.count ||
           selection->by_subname.count || selection->depth;
}

static inline bool mt_selection_is_empty(const struct mt_selection *selection)
{
    return !mt_selection_shapes(selection) && !selection->from.given && !selection->to.given &&
           !selection->phase && !selection->min_time.given;
}

/* As the options that ask for it. The buffer starts empty. */
void mt_selection_describe(struct mt_buf *buf, const struct mt_selection *selection);

#endif
