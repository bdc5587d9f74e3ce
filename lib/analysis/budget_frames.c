#include "analysis/budget_frames.h"

int64_t mt_budget_frame_rank(const struct mt_worst_frame *frame)
{
    const int64_t half = INT64_MAX / 2;
    return 1 + frame->late * half + MT_MIN(MT_MAX(frame->dur_ns, 0), half - 1);
}

static int64_t rank_of(const struct mt_frame_row *row)
{
    return row && row->worst_count ? mt_budget_frame_rank(row->worst) : 0;
}

void mt_budget_frames_add(struct mt_budget_frames *sum, const struct mt_frame_row *row)
{
    sum->whole = mt_add_clamped(sum->whole, row->stats.count);
    sum->cut = mt_add_clamped(sum->cut, row->cut);
    sum->late = mt_add_clamped(sum->late, mt_add_clamped(row->late, row->cut_late));
    sum->cut_late = mt_add_clamped(sum->cut_late, row->cut_late);
    sum->delayed = mt_add_clamped(sum->delayed, row->delayed);
    sum->assumed = mt_add_clamped(sum->assumed, row->deadlines[MT_DEADLINE_ASSUMED]);
    sum->idle_stretches = mt_add_clamped(sum->idle_stretches, row->idle_stretches);
    sum->idle_ns = mt_add_clamped(sum->idle_ns, row->idle_ns);
    if (rank_of(row) > rank_of(sum->worst))
        sum->worst = row;
    double fps = mt_frame_row_fps(row);
    if (fps >= 0 && (!sum->slowest || fps < mt_frame_row_fps(sum->slowest)))
        sum->slowest = row;
    if (fps >= 0 && (!sum->fastest || fps > mt_frame_row_fps(sum->fastest)))
        sum->fastest = row;
}
