/* causes.h: adds the segments of one or more chains up by kind and track. */
#ifndef MT_WHY_CAUSES_H
#define MT_WHY_CAUSES_H

#include "why/chain.h"

/* The part of a cause that one thread spent in one span, or in one kind of wait. */
struct mt_cause_part {
    uint32_t cause; /* its cause's number */
    mt_track_id track;
    mt_name_id span;
    mt_track_id object;
    mt_name_id reason;
    mt_path_id path; /* one of those that end in `span` */
    int64_t dur_ns;
};

/* Tracks of one name are one cause. */
struct mt_cause {
    enum mt_cause_kind kind;
    mt_track_id track; /* the first of them, or 0 */
    bool several_tracks;
    int64_t dur_ns;
    enum mt_quality quality;
    size_t chains; /* in how many chains it takes a tenth of the time or more */
    /* After mt_causes_finish(): its parts, longest first. */
    const struct mt_cause_part *parts;
    size_t part_count;

    /* These are private. */
    uint32_t number;
    int64_t earlier_ns;
};

/* A zeroed struct is empty. */
struct mt_causes {
    MT_VEC(struct mt_cause) list; /* longest first, once finished */
    MT_VEC(struct mt_cause_part) parts;
    struct mt_map cause_of;
    struct mt_intern part_of;
};

struct mt_error *mt_causes_add(struct mt_causes *causes, const struct mt_trace *trace,
                               const struct mt_chain *chain);
void mt_causes_finish(struct mt_causes *causes);
void mt_causes_deinit(struct mt_causes *causes);

#endif
