/* groups.h: reports that are the same crash, whichever build they came from. */
#ifndef MT_CRASH_GROUPS_H
#define MT_CRASH_GROUPS_H

#include "base/intern.h"
#include "base/number.h"
#include "crash/crash.h"

/* Appends what identifies the crash, a line for each of the top functions of the user's own code.
 * Nothing for a report without frames. */
void mt_crash_describe(const struct mt_crash *crash, struct mt_buf *description);

/* Sixteen hexadecimal digits. Scripts store them, so the hash must never change. */
struct mt_label mt_crash_signature(struct mt_str description);

struct mt_crash_group {
    struct mt_str description;
    int64_t count;
    const char *example;
};

/* Starts zeroed. */
struct mt_crash_groups {
    struct mt_intern descriptions;
    struct mt_arena examples;
    MT_VEC(struct mt_crash_group) groups;
};

struct mt_error *mt_groups_add(struct mt_crash_groups *groups, struct mt_str description,
                               const char *input);

/* The largest first. Nothing can be added afterwards. */
void mt_groups_sort(struct mt_crash_groups *groups);

void mt_groups_deinit(struct mt_crash_groups *groups);

#endif
