/* tally.h: how the frames of all reports fared, and what the user is told of that. */
#ifndef MT_CRASH_TALLY_H
#define MT_CRASH_TALLY_H

#include "base/intern.h"
#include "crash/crash.h"

/* The caller sets the context and zeroes the rest. */
struct mt_tally {
    struct mt_context *context;
    int64_t frames[MT_FRAME_RESOLVED + 1];
    bool damaged;                    /* an input was not whole */
    struct mt_intern wanted_modules; /* the user's own, without symbols */
    struct mt_intern notes;
};

/* Counts the frames, and says the notes that are new. */
struct mt_error *mt_tally_add(struct mt_tally *tally, const struct mt_crash *crash,
                              const char *name);

void mt_tally_sum_up(const struct mt_tally *tally, bool has_signatures);

/* Whether there were frames, and none is lost, unresolved or mismatched. */
bool mt_tally_is_complete(const struct mt_tally *tally);

void mt_tally_deinit(struct mt_tally *tally);

#endif
