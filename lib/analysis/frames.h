/* frames.h: adds up the frames of each thread: how many were late, their rate, and the worst. */
#ifndef MT_ANALYSIS_FRAMES_H
#define MT_ANALYSIS_FRAMES_H

#include "analysis/frame_finder.h"
#include "analysis/metric.h"

enum {
    MT_WORST_FRAMES = 5,
    /* A thread that draws nothing for longer than this is idle, which does not lower its FPS. */
    MT_FRAME_IDLE_NS = 100000000,
};

struct mt_worst_frame {
    mt_name_id name;    /* of its span */
    int64_t span_ts_ns; /* when that began; see struct mt_ui_frame */
    int64_t ts_ns;
    int64_t dur_ns;
    int64_t deadline_ns;
    enum mt_quality quality;
    bool late;
};

/* From one frame's start to the next. */
struct mt_frame_interval {
    int64_t ts_ns;
    int64_t dur_ns; /* 0 if there is none */
};

struct mt_frame_row {
    mt_track_id track;  /* 0 in a loaded or merged report */
    mt_name_id name;    /* of the thread; these four are set when the rows are finished */
    mt_name_id process; /* 0 if it is unknown */
    int64_t tid;        /* each is 0 if it is unknown */
    int64_t pid;
    enum mt_ui_frame_kind kind;
    struct mt_stats stats; /* of the whole frames; stats.count is their number */
    int64_t late;          /* of those */
    int64_t delayed;       /* not late by their length, but they began too long after their vsync */
    int64_t cut;           /* frames that an edge of the data or a loss cuts */
    int64_t cut_late;      /* those that were late even so */
    int64_t intervals; /* from one frame's start to the next, without idle stretches or losses */
    int64_t active_ns; /* their sum */
    struct mt_frame_interval longest_interval;
    int64_t idle_stretches;
    int64_t idle_ns;
    int64_t interruptions;                  /* the intervals in which data was lost */
    int64_t deadlines[MT_DEADLINE_SOURCES]; /* how many frames have theirs from each source */
    int64_t min_deadline_ns;
    int64_t max_deadline_ns;
    /* Among the whole frames and the cut ones that were late; the worst comes first. */
    struct mt_worst_frame worst[MT_WORST_FRAMES];
    size_t worst_count;

    /* Only while frames are added. */
    bool has_last;
    int64_t last_ts_ns;
    int64_t last_end_ns;
    int64_t last_vsync_id;
    int64_t overruns_ns[8]; /* of the latest frames in time: the end less the mark's expectedEnd */
    size_t overrun_count;
};

/* The plain numbers of a row. */
extern const struct mt_metric mt_frame_metrics[];

/* A zeroed struct is empty. */
struct mt_frames {
    MT_VEC(struct mt_frame_row) rows; /* once finished, those with the most late frames first */
    struct mt_map index;              /* to row + 1, until the rows are finished */
    bool incomplete; /* an input was stored by a version that kept no frames or app starts */
};

/* Adds a frame to a struct mt_frames. */
mt_frame_fn mt_frames_add;

/* Adds the row of another input, whose names must be those of the sum's trace. Rows with the same
 * thread name, IDs and kind become one. */
struct mt_error *mt_frames_merge(struct mt_frames *sum, const struct mt_frame_row *part);

/* A late frame is worse than one in time, and otherwise the longer one is. */
static inline bool mt_frame_is_worse(const struct mt_worst_frame *a, const struct mt_worst_frame *b)
{
    return a->late != b->late ? a->late : a->dur_ns > b->dur_ns;
}

/* Keeps the frame if it is among the row's worst. */
void mt_frame_row_add_worst(struct mt_frame_row *row, const struct mt_worst_frame *frame);

/* Names and sorts the rows. */
void mt_frames_finish(struct mt_frames *frames, const struct mt_trace *trace);

/* Returns the frames per second while the thread was drawing, rounded to a tenth, or -1 if no frame
 * followed another. */
double mt_frame_row_fps(const struct mt_frame_row *row);

/* Returns the worst source that any of the row's deadlines has. */
enum mt_deadline_source mt_frame_row_deadline_source(const struct mt_frame_row *row);

/* It is degraded if data was lost between two frames, and estimated if a deadline is assumed. */
enum mt_quality mt_frame_row_quality(const struct mt_frame_row *row);

void mt_frames_deinit(struct mt_frames *frames);

#endif
