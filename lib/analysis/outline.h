/* outline.h: all that a timeline draws, as compact rows of a bounded number. Past the bound, runs
 * of short rows that lie close together become one row each. */
#ifndef MT_ANALYSIS_OUTLINE_H
#define MT_ANALYSIS_OUTLINE_H

#include "event/pairing.h"

enum { MT_OUTLINE_ROWS = 2000000 };

/* A track has a lane of each kind. The comments say what a row's `ref` is. */
enum mt_lane_kind {
    MT_LANE_SPANS,   /* the path */
    MT_LANE_RUNS,    /* the thread, on a CPU's track */
    MT_LANE_WAITS,   /* the state */
    MT_LANE_GAPS,    /* nothing; these are never merged */
    MT_LANE_MARKS,   /* the name */
    MT_LANE_VALUES,  /* nothing; from here on, rows have a value and no end */
    MT_LANE_SAMPLES, /* the path; the value is the weight */
    MT_LANE_FLOWS,   /* the track where it starts; the value is how long before */
    MT_LANE_KINDS
};

struct mt_outline_row {
    int64_t ts_ns;
    union {
        int64_t dur_ns; /* MT_UNKNOWN_NS while a span is open */
        double value;
    };
    uint32_t ref;
    uint32_t args;   /* the caller's number for them */
    uint32_t merged; /* how many rows it stands for, or 0 for only itself */
    uint16_t depth;
    uint8_t quality;
};

/* In order of start, so a span comes before the ones inside it. */
struct mt_lane {
    MT_VEC(struct mt_outline_row) rows;
};

struct mt_outline_track {
    struct mt_lane lanes[MT_LANE_KINDS];
    MT_VEC(size_t) open;
};

/* A zeroed one is empty. */
struct mt_outline {
    MT_VEC(struct mt_outline_track) tracks;
    size_t rows;
    size_t unmergeable;
    int64_t resolution_ns; /* rows shorter than this may be merged; 0 while none is */
};

/* Takes an event as a sink does. `row` is the one that it made or ended, or NULL; it is valid until
 * the next call. */
struct mt_error *mt_outline_add(struct mt_outline *outline, const struct mt_event *event,
                                const struct mt_span *span, struct mt_outline_row **row);

/* Brings the latest rows to the resolution of the others. */
void mt_outline_finish(struct mt_outline *outline);

void mt_outline_deinit(struct mt_outline *outline);

#endif
