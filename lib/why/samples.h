/* samples.h: counts a profiler's samples in the stretches of a chain in which a thread ran. If the
 * trace does not say when a thread ran, each of its samples shows that it did. */
#ifndef MT_WHY_SAMPLES_H
#define MT_WHY_SAMPLES_H

#include "why/chain.h"

struct mt_sampled_function {
    mt_track_id track;
    mt_name_id name; /* 0 for samples without frames */
    struct mt_str text;
    int64_t self;  /* the samples in which it is the innermost frame */
    int64_t total; /* those in which it is any frame */
};

/* It starts zeroed, and the caller frees `functions`. */
struct mt_why_samples {
    int64_t count;
    enum mt_quality quality;
    MT_VEC(struct mt_sampled_function) functions; /* by `self`, and then by `total` */
};

struct mt_error *mt_why_samples_find(struct mt_why_samples *samples,
                                     const struct mt_history *history,
                                     const struct mt_chain *chain);

#endif
