/* callees.h: what ran inside one call, by name, and how that differs from another call. */
#ifndef MT_WHY_CALLEES_H
#define MT_WHY_CALLEES_H

#include "why/history.h"

struct mt_callee_times {
    int64_t calls;
    int64_t total_ns;
    int64_t self_ns;
};

struct mt_callee {
    mt_name_id name; /* 0 stands for the call itself */
    uint32_t open;   /* private */
    struct mt_callee_times times;
};

/* A zeroed struct is empty. */
struct mt_callees {
    MT_VEC(struct mt_callee) rows;
    size_t changes; /* how many begins and ends were read for it */
};

/* Fills an empty struct. The history must still hold the call. */
struct mt_error *mt_callees_of(struct mt_callees *callees, const struct mt_history *history,
                               const struct mt_span *call);

struct mt_callee_difference {
    struct mt_str name; /* empty for the call itself; it may have MT_ANY_NUMBER for its numbers */
    struct mt_callee_times here;
    struct mt_callee_times typical;
};

/* A zeroed struct is empty. */
struct mt_callee_differences {
    MT_VEC(struct mt_callee_difference) rows; /* the greatest increase of total time first */
    struct mt_intern keys;
};

/* Fills an empty struct. Names that only one side has are compared without their numbers. */
struct mt_error *mt_callees_compare(struct mt_callee_differences *differences,
                                    const struct mt_trace *trace, const struct mt_callees *here,
                                    const struct mt_callees *typical);

void mt_callee_differences_deinit(struct mt_callee_differences *differences);

#endif
