/* perfetto_ftrace.h: encodes the scheduler's records as Perfetto's bundles of ftrace events, and
 * gives each thread the one id by which both those and its slices refer to it. */
#ifndef MT_EXPORT_PERFETTO_FTRACE_H
#define MT_EXPORT_PERFETTO_FTRACE_H

#include "export/perfetto_sched.h"
#include "export/viewer.h"

/* The caller sets the first three members, and zeroes the rest. */
struct mt_perfetto_ftrace {
    const struct mt_trace *trace;
    struct mt_buf *out; /* no packet may be open in it during a call */
    struct mt_viewer_ids *ids;

    MT_VEC(uint32_t) tids;         /* by track; 0 until it has one */
    MT_VEC(struct mt_buf) bundles; /* by CPU: the events that are not written yet */
    struct mt_map symbols;         /* the names of kernel functions that have been defined */
};

/* Perfetto finds the thread of an ftrace event by its id alone, so this one is unique among all
 * processes. */
struct mt_error *mt_perfetto_ftrace_tid(struct mt_perfetto_ftrace *ftrace, mt_track_id track,
                                        uint32_t *tid);

/* The state is the struct mt_perfetto_ftrace. */
struct mt_error *mt_perfetto_ftrace_write(void *state, const struct mt_sched_record *record);

/* Writes the process tree's entry for a track that has an id. */
void mt_perfetto_ftrace_put_thread(struct mt_perfetto_ftrace *ftrace, mt_track_id track,
                                   uint32_t pid);

/* Writes the bundles that are not full. */
struct mt_error *mt_perfetto_ftrace_finish(struct mt_perfetto_ftrace *ftrace);
void mt_perfetto_ftrace_deinit(struct mt_perfetto_ftrace *ftrace);

#endif
