/* moments.h: a moment is a stretch of time around a broken budget, of which a summary keeps every
 * event. moment_keeper.h collects moments, and moment_reader.h reads them back. */
#ifndef MT_CAPTURE_MOMENTS_H
#define MT_CAPTURE_MOMENTS_H

#include "capture/coder.h"

/* One case that broke a limit. */
struct mt_moment_mark {
    int64_t ts_ns;
    struct mt_buf text;

    /* These serve the keeper, and are not stored. */
    const void *rule;
    mt_track_id track;
    bool still_open;
    double excess; /* how far the figure is past the limit, as a share of the limit */
};

struct mt_moment {
    int64_t from_ns;
    int64_t to_ns;
    MT_VEC(struct mt_moment_mark) marks;
    /* Events are numbered through the recording, so that moments that overlap can be joined. */
    int64_t first_number;
    /* Both are series of mt_code_event(). The first sets up what was under way at `from_ns`. */
    struct mt_buf standing;
    struct mt_buf events;
};

/* A zeroed struct has no moments. */
struct mt_moments {
    MT_VEC(struct mt_moment) list; /* by their first event */
    int64_t cases;                 /* how many broke a limit, whether or not they have a mark */
};

enum { MT_MOMENT_ARGS = 8 };

/* Saves or loads one event, which is not earlier than `since_ns`. A loaded one must be zeroed, and
 * gets its arguments in `args`. */
void mt_code_event(struct mt_coder *coder, struct mt_event *event, int64_t since_ns,
                   struct mt_arg args[MT_MOMENT_ARGS]);

void mt_code_moments(struct mt_coder *coder, struct mt_moments *moments);

int64_t mt_moments_count_marks(const struct mt_moments *moments);

/* Adds the phases "moment 1" and so on to the trace, and a remark for each mark. Moments that
 * overlap become one phase. */
struct mt_error *mt_moments_annotate(const struct mt_moments *moments, struct mt_trace *trace);

/* Returns the number of those phases. */
int64_t mt_moments_count(const struct mt_moments *moments);

void mt_moment_deinit(struct mt_moment *moment);
void mt_moments_deinit(struct mt_moments *moments);

#endif
