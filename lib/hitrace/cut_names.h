/* cut_names.h: restores the names of tasks that trace-cmd report -l cuts to 8 bytes, from the whole
 * names in earlier context switches. */
#ifndef MT_HITRACE_CUT_NAMES_H
#define MT_HITRACE_CUT_NAMES_H

#include "hitrace/record.h"

struct mt_whole_name {
    size_t size;
    char text[16];
};

/* It starts zeroed. */
struct mt_cut_names {
    struct mt_map by_tid; /* the index in `names`, plus 1 */
    MT_VEC(struct mt_whole_name) names;
    struct mt_fields fields;
};

/* Call it for each record in turn. The record's `task` is valid until the next call. */
struct mt_error *mt_cut_names_restore(struct mt_cut_names *self, struct mt_record_reader *records,
                                      struct mt_record *record);

void mt_cut_names_deinit(struct mt_cut_names *self);

#endif
