/* perfetto_replay.h: adds mtrace's own events to a Perfetto trace, in packets that Perfetto
 * ignores. What is drawn for Perfetto cannot tell everything, such as who holds a mutex or what was
 * lost. event/stored.h has the schema, and proto/perfetto_replay.c reads it back. */
#ifndef MT_EXPORT_PERFETTO_REPLAY_H
#define MT_EXPORT_PERFETTO_REPLAY_H

#include "event/trace.h"

/* The caller sets the first two members and zeroes the rest. */
struct mt_perfetto_replay {
    const struct mt_trace *trace;
    struct mt_buf *out; /* whole packets are appended here */
    struct mt_buf piece;
    struct mt_buf event;      /* is built apart, because the names that it uses must come first */
    MT_VEC(uint32_t) numbers; /* by name */
    MT_VEC(bool) is_defined;  /* by track */
    uint32_t name_count;
    int64_t last_ns;
    bool has_facts;
    bool failed; /* memory ran out */
};

/* This must write the file's first packet. */
struct mt_error *mt_perfetto_replay_start(struct mt_perfetto_replay *replay);
struct mt_error *mt_perfetto_replay_add(struct mt_perfetto_replay *replay,
                                        const struct mt_event *event);
/* This must write the file's last packet. */
struct mt_error *mt_perfetto_replay_finish(struct mt_perfetto_replay *replay);
void mt_perfetto_replay_deinit(struct mt_perfetto_replay *replay);

#endif
