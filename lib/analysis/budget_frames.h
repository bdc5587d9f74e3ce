/* budget_frames.h: the frames of the threads that one budget is about. */
#ifndef MT_ANALYSIS_BUDGET_FRAMES_H
#define MT_ANALYSIS_BUDGET_FRAMES_H

#include "analysis/frames.h"

/* A zeroed struct has no frames. It borrows the rows. */
struct mt_budget_frames {
    int64_t whole;
    int64_t cut;
    int64_t late;     /* whole or cut */
    int64_t cut_late; /* the part of those that is cut */
    int64_t delayed;
    int64_t assumed; /* the frames whose deadline is a guess */
    int64_t idle_stretches;
    int64_t idle_ns;
    /* The rows with the worst frame, and with the least and the most FPS. Each may be NULL. */
    const struct mt_frame_row *worst;
    const struct mt_frame_row *slowest;
    const struct mt_frame_row *fastest;
};

void mt_budget_frames_add(struct mt_budget_frames *sum, const struct mt_frame_row *row);

/* Returns a positive number that is greater for a worse frame, as mt_frame_is_worse() has it. */
int64_t mt_budget_frame_rank(const struct mt_worst_frame *frame);

#endif
