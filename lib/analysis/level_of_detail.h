/* level_of_detail.h: stores everything that a timeline draws, in a bounded number of compact rows.
 * When the bound is reached, short rows that lie close together are merged into one. */
#ifndef MT_ANALYSIS_LEVEL_OF_DETAIL_H
#define MT_ANALYSIS_LEVEL_OF_DETAIL_H

#include "event/pairing.h"

enum { MT_LOD_ROWS = 2000000 };

/* A track has one series of each kind. The comments say what `ref` is in a row of that kind. */
enum mt_series_kind {
    MT_SERIES_SPANS,   /* the path */
    MT_SERIES_RUNS,    /* the thread, on a CPU's track */
    MT_SERIES_WAITS,   /* the state, which is unknown where a loss hides it, and the object */
    MT_SERIES_HOLDS,   /* the holder, on an object's track */
    MT_SERIES_GAPS,    /* nothing; these are never merged */
    MT_SERIES_MARKS,   /* the name, or MT_LOD_FULL or MT_LOD_NO_MEMORY */
    MT_SERIES_VALUES,  /* nothing; this kind and the next ones have a value and no duration */
    MT_SERIES_SAMPLES, /* the path; the value is the weight */
    MT_SERIES_FLOWS,   /* the track where it starts; the value is how much earlier it started */
    MT_SERIES_KINDS
};

enum {
    MT_LOD_OBJECT_SHIFT = 3, /* in the `ref` of a wait, the object is above the state */
    /* These mark a send and an allocation that failed. */
    MT_LOD_FULL = 0x3FFFFFFE,
    MT_LOD_NO_MEMORY,
};

struct mt_lod_row {
    int64_t ts_ns;
    union {
        int64_t dur_ns; /* MT_UNKNOWN_NS while a span is open */
        double value;
    };
    uint32_t ref;
    uint32_t args;   /* the caller's own number for the event's arguments */
    uint32_t merged; /* how many rows were merged into it, or 0 if it is an original */
    uint16_t depth;
    uint8_t quality;
    bool whole_estimate; /* a call that is not valid, but counts in the statistics */
};

/* The rows are in order of start time, so a span comes before the spans inside it. */
struct mt_lod_series {
    MT_VEC(struct mt_lod_row) rows;
};

struct mt_lod_track {
    struct mt_lod_series series[MT_SERIES_KINDS];
    MT_VEC(size_t) open;
    bool unseen; /* a loss has hidden the thread's state, since this time */
    int64_t unseen_since_ns;
};

/* A zeroed one is empty. */
struct mt_lod {
    MT_VEC(struct mt_lod_track) tracks;
    size_t rows;
    size_t unmergeable;
    int64_t resolution_ns; /* rows shorter than this may be merged; 0 until merging starts */
};

/* Adds a paired event, as a sink would. Sets *row to the row that the event created or ended, or to
 * NULL. The row is valid until the next call. If the source has waits, every state gets a row and
 * every wakeup an arrow; otherwise only runnable and blocked stretches get one. */
struct mt_error *mt_lod_add(struct mt_lod *lod, const struct mt_trace *trace,
                            const struct mt_event *event, const struct mt_span *span,
                            struct mt_lod_row **row);

/* Ends the unknown states at `end_ns`, and merges the latest rows to the same resolution as the
 * others. Call it after the last event. */
struct mt_error *mt_lod_finish(struct mt_lod *lod, int64_t end_ns);

void mt_lod_deinit(struct mt_lod *lod);

#endif
