/* choice.h: picks the dumps that --dump asks for, and says what is wrong with each. */
#ifndef MT_RING_CHOICE_H
#define MT_RING_CHOICE_H

#include "ring/source.h"

/* The caller sets the first three members and zeroes the rest. */
struct mt_ring_choice {
    struct mt_ring_source *source;
    struct mt_health *health;
    int64_t wanted; /* as mt_read_options.dump */
    int64_t given;
    uint32_t previous_id;
};

/* Like mt_ring_source.next. */
struct mt_error *mt_ring_choose(struct mt_ring_choice *choice, struct mt_ring_dump *dump,
                                bool *found);

#endif
