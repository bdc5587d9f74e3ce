/* frame_finder.h: finds the frames that threads draw, and gives each a deadline. ui_watch.h feeds
 * it, and frames.h adds the frames up. */
#ifndef MT_ANALYSIS_FRAME_FINDER_H
#define MT_ANALYSIS_FRAME_FINDER_H

#include "analysis/refresh.h"

/* Summaries store these numbers. */
enum mt_ui_frame_kind {
    MT_FRAME_ARKUI,          /* ReceiveVsync in an app, or OnVsyncEvent without it */
    MT_FRAME_RENDER_SERVICE, /* ReceiveVsync in the render service, or its RenderFrame */
    MT_FRAME_CHOREOGRAPHER,
    MT_FRAME_RENDER_THREAD,
    MT_FRAME_SURFACE_FLINGER,
    MT_FRAME_KINDS
};

/* How a frame's deadline was found, from best to worst. */
enum mt_deadline_source {
    MT_DEADLINE_MARK,    /* the frame's own mark has expectedEnd and now */
    MT_DEADLINE_PERIOD,  /* a mark or a counter states the refresh period */
    MT_DEADLINE_VSYNC,   /* the period was measured between the ticks of a vsync counter */
    MT_DEADLINE_ASSUMED, /* 60 Hz, so whether the frame is late is an estimate */
    MT_DEADLINE_SOURCES
};

const char *mt_ui_frame_kind_name(enum mt_ui_frame_kind kind);
const char *mt_deadline_source_name(enum mt_deadline_source source);

struct mt_ui_frame {
    mt_track_id track;
    enum mt_ui_frame_kind kind;
    /* Its span, after any renaming. A frame of SurfaceFlinger has two, and this is the longer. */
    mt_name_id name;
    int64_t span_ts_ns;
    int64_t ts_ns;
    int64_t dur_ns;
    enum mt_quality quality;
    bool whole; /* false if an edge of the data or a loss cuts it */
    /* It took longer than `deadline_ns`. If it is not whole, the part that was seen did. */
    bool late;
    bool after_loss;     /* data was lost since the track's previous frame */
    int64_t deadline_ns; /* how long it may take */
    enum mt_deadline_source deadline_source;
    int64_t vsync_id; /* -1 if it is unknown */
    int64_t vsync_ns; /* the mark's `now`, which is not on the trace's clock; -1 if it has none */
};

/* Receives the frames of each track in order, but possibly some time after their ends. */
typedef struct mt_error *mt_frame_fn(void *state, const struct mt_ui_frame *frame);

struct mt_frame_track {
    struct mt_ui_frame frame; /* the one that is being drawn */
    bool open;                /* one of its spans is open, at `path` */
    bool committing;          /* that span, or the last one, is SurfaceFlinger's first of two */
    mt_path_id path;
    bool inner;    /* that span is one that ReceiveVsync encloses, if it is recorded */
    bool receives; /* ReceiveVsync has been seen */
    bool has_frames;
    bool
        doubtful; /* `frame` is the first and is inner, so the next one tells whether it is whole */
    int64_t last_ts_ns; /* of the previous frame */
    int64_t gap_end_ns; /* of the latest gap in this track's calls */
    size_t held;        /* how many of its frames wait for a period */
};

struct mt_frame_source {
    struct mt_refresh refresh;
    bool has_gap;
    int64_t gap_end_ns;
};

/* The caller sets the first three members, and zeroes the rest. */
struct mt_frame_finder {
    const struct mt_trace *trace;
    mt_frame_fn *found;
    void *state;
    MT_VEC(struct mt_frame_track) tracks;
    struct mt_map track_numbers; /* track to index + 1 */
    struct mt_map drawing;       /* the processes that have received a vsync */
    MT_VEC(struct mt_frame_source) sources;
    MT_VEC(struct mt_ui_frame) held; /* those that came before the period was known */
    size_t open;                     /* the number of tracks with an open span */
};

/* Adds a BEGIN or a COUNTER that is a landmark. */
struct mt_error *mt_frame_finder_add(struct mt_frame_finder *finder, const struct mt_event *event,
                                     const struct mt_span *span,
                                     const struct mt_landmark *landmark);
/* Adds the END of any span. It is needed only while `open` is not 0. */
struct mt_error *mt_frame_finder_end(struct mt_frame_finder *finder, const struct mt_event *end,
                                     const struct mt_span *span);
struct mt_error *mt_frame_finder_gap(struct mt_frame_finder *finder, const struct mt_event *gap);
/* Delivers the frames that are still held back. */
struct mt_error *mt_frame_finder_finish(struct mt_frame_finder *finder);
void mt_frame_finder_deinit(struct mt_frame_finder *finder);

#endif
