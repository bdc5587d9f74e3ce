/* chrome_output.h: the state of the Chrome JSON writer, and the processes and threads to which it
 * writes. Private to chrome.c and chrome_waits.c. */
#ifndef MT_EXPORT_CHROME_OUTPUT_H
#define MT_EXPORT_CHROME_OUTPUT_H

#include "base/number.h"
#include "export/annotations.h"
#include "export/viewer.h"
#include "export/waits.h"

/* Opens the arguments of a metadata event. Scripts take it that each of those has a name. */
#define MT_CHROME_NAMELESS_ARGS ",\"args\":{\"name\":\"\""

/* The process and thread to which a track's events are written. They are fixed at the track's first
 * event, so that every end matches its beginning. */
struct mt_chrome_lane {
    struct mt_str place; /* the JSON from "pid" up to the value of "ts"; empty until used */
    uint32_t pid;
    uint32_t tid;        /* 0 for async and counter tracks, which belong to a process */
    bool is_mentioned;   /* an event refers to its number, so it needs a name record */
    mt_name_id category; /* of its latest span */
    int64_t input_pid;   /* the track's pid at its first event */
    int64_t end_ns;      /* the end of the last interval that put_interval() wrote */
};

struct mt_chrome_output {
    const struct mt_trace *trace;
    struct mt_buf *buf;
    struct mt_arena arena;
    struct mt_buf scratch;
    MT_VEC(struct mt_str) quoted;        /* by name; empty until used */
    MT_VEC(struct mt_chrome_lane) lanes; /* by track; lane 0 has the gaps of the whole trace */
    MT_VEC(struct mt_chrome_lane) waits; /* by track */
    MT_VEC(struct mt_chrome_lane)
    states; /* by track; where the source has waits, in place of `waits` */
    struct mt_chrome_lane findings;
    struct mt_wait_drawing drawing;
    uint32_t wait_pid;
    uint32_t object_pid;
    uint64_t flows;
    struct mt_viewer_ids ids;
    struct mt_map named_pids;
    uint32_t cpu_pid;
    struct mt_annotation_rows annotation_layout;
    MT_VEC(struct mt_chrome_lane) annotation_lanes; /* by row */
    bool has_event;
    bool has_runs;
    bool has_interrupts; /* of a kernel trace, each of which refers to a CPU */
    bool has_sched;      /* events of a source without waits are written for replay */
    /* The start of the 0.1 s period of the last event; `period` caches its digits. */
    uint64_t period_ns;
    size_t period_size;
    char period[MT_NUMBER_SIZE];
};

/* Moves the text in `scratch` into the arena. */
struct mt_error *mt_chrome_keep_scratch(struct mt_chrome_output *chrome, struct mt_str *kept);

struct mt_error *mt_chrome_open_lane(struct mt_chrome_output *chrome, mt_track_id id);

/* Opens a lane for something that is drawn as a thread but is not one. If *pid is 0, it also
 * creates a process. */
struct mt_error *mt_chrome_open_synthetic_lane(struct mt_chrome_output *chrome, uint32_t *pid,
                                               struct mt_chrome_lane *lane);

/* These name a thread, or a process if `tid` is 0. The first leaves the arguments open. */
void mt_chrome_open_name(struct mt_chrome_output *chrome, uint32_t pid, uint32_t tid,
                         struct mt_str name);
void mt_chrome_put_name(struct mt_chrome_output *chrome, uint32_t pid, uint32_t tid,
                        struct mt_str name);

static inline struct mt_error *mt_chrome_need_lane(struct mt_chrome_output *chrome, mt_track_id id)
{
    bool is_open = id < chrome->lanes.count && chrome->lanes.items[id].place.size;
    return is_open ? NULL : mt_chrome_open_lane(chrome, id);
}

static inline void mt_chrome_start_line(struct mt_chrome_output *chrome)
{
    mt_buf_add(chrome->buf, mt_str_tail(MT_STR(",\n"), !chrome->has_event));
    chrome->has_event = true;
}

static inline struct mt_json mt_chrome_open_args(struct mt_chrome_output *chrome)
{
    mt_buf_puts(chrome->buf, ",\"args\":{");
    return (struct mt_json){.buf = chrome->buf};
}

#endif
