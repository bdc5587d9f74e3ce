/* ffrt_moves.h: finds the calls that begin on one FFRT worker and end on another, in a capture
 * without FFRT's marks. With those marks, ffrt_flows.h follows the coroutines instead.
 *
 * Such a call leaves a begin that its thread never ends, and a later end without a begin. So do a
 * hang and a call from before the capture, and mtrace-inferences(7) says how they are told apart.
 * That takes two more readings of the records, so the preview first checks for such a pair. */
#ifndef MT_HITRACE_FFRT_MOVES_H
#define MT_HITRACE_FFRT_MOVES_H

#include "hitrace/timeline_context.h"

/* What to do at one record. Records are numbered from 1, in time order. */
struct mt_ffrt_move_step {
    int64_t number;
    int64_t tid; /* the thread whose innermost call ends, or 0 to drop the record's own end */
};

/* A zeroed one is ready for the preview. */
struct mt_ffrt_moves {
    struct mt_map depths; /* by process and thread */
    struct mt_map strays; /* the set of processes that have an end without a begin */
    MT_VEC(struct mt_ffrt_move_step) steps;
    int64_t count;
    int64_t first_ns; /* the begin of the first call that was found */
};

/* The place of one reading in the steps. The caller counts the records in `number`. */
struct mt_ffrt_move_cursor {
    int64_t number;
    size_t step;
};

/* Call this for every mark, in any order, and then mt_ffrt_moves_plan() once. That leaves the
 * records at their start. */
struct mt_error *mt_ffrt_moves_preview(struct mt_ffrt_moves *moves, const struct mt_record *record,
                                       const struct mt_mark *mark);
struct mt_error *mt_ffrt_moves_plan(struct mt_ffrt_moves *moves, struct mt_sorted_records *sorted);

/* Call this before a mark's event is added. It ends the calls that are due, and sets *is_used if
 * the mark is the end of one that moved, and must give no event of its own. */
struct mt_error *mt_ffrt_moves_apply(const struct mt_ffrt_moves *moves,
                                     struct mt_ffrt_move_cursor *cursor,
                                     struct mt_timeline *timeline, bool *is_used);

void mt_ffrt_moves_warn(const struct mt_ffrt_moves *moves, struct mt_source *source);
void mt_ffrt_moves_deinit(struct mt_ffrt_moves *moves);

#endif
