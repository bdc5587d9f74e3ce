/* ffrt_flows.h: FFRT's tasks on the timeline: an async span for each, and an arrow from its submit
 * to each of its runs. */
#ifndef MT_HITRACE_FFRT_FLOWS_H
#define MT_HITRACE_FFRT_FLOWS_H

#include "event/lanes.h"
#include "event/reader.h"
#include "hitrace/ffrt_mark.h"

struct mt_ffrt_flow {
    mt_name_id label;
    mt_track_id submitter; /* 0 if the submit is not in the capture */
    int64_t submit_ns;
    bool has_run; /* since the submit */
};

/* The caller sets the lanes and zeroes the rest. */
struct mt_ffrt_flows {
    struct mt_lanes *lanes;
    struct mt_map index;
    MT_VEC(struct mt_ffrt_flow) tasks;
};

/* Only a run has the label, and the span needs it earlier. So show it every mark beforehand. */
struct mt_error *mt_ffrt_flows_preview(struct mt_ffrt_flows *flows, int64_t pid,
                                       const struct mt_ffrt_mark *mark);

/* Emits what follows from a mark. `own` is the mark's event on its thread, with the gid as
 * argument. */
struct mt_error *mt_ffrt_flows_follow(struct mt_ffrt_flows *flows, int64_t pid,
                                      const struct mt_ffrt_mark *mark, const struct mt_event *own,
                                      mt_visit_fn *emit, void *state);

void mt_ffrt_flows_deinit(struct mt_ffrt_flows *flows);

#endif
