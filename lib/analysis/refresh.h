/* refresh.h: follows the display's refresh period through a trace, from the marks and counters that
 * state it, and from the counters that change at each vsync. */
#ifndef MT_ANALYSIS_REFRESH_H
#define MT_ANALYSIS_REFRESH_H

#include "analysis/landmarks.h"

struct mt_vsync_ticks {
    mt_track_id track;
    int64_t last_ns;
    int64_t interval_ns; /* before the last tick, or 0 if that cannot be a refresh period */
};

/* A zeroed struct knows no period. */
struct mt_refresh {
    int64_t period_ns;   /* 0 while it is unknown */
    int64_t seen_ns;     /* when it was last stated or measured */
    mt_track_id counter; /* on which it was measured, or 0 if it was stated */
    struct mt_vsync_ticks ticks[8];
};

/* Takes note of the event, if its landmark is about the display. */
void mt_refresh_add(struct mt_refresh *refresh, const struct mt_event *event,
                    const struct mt_landmark *landmark);

#endif
