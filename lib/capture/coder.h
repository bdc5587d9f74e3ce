/* coder.h: the values of which a summary and a carry are made. It is private to lib/capture.
 *
 * Each mt_code function saves the value, or loads one in its place, so that saving and loading
 * cannot disagree. The order of the calls is the format: a change to a released one needs a new
 * version, and must go on loading the old ones. After a failure, the functions load harmless
 * values. */
#ifndef MT_CAPTURE_CODER_H
#define MT_CAPTURE_CODER_H

#include "analysis/stats.h"
#include "base/buf.h"
#include "base/cursor.h"
#include "event/trace.h"

struct mt_coder {
    struct mt_buf *out; /* This is NULL when loading. */
    struct mt_cursor in;
    struct mt_trace *trace; /* Names, tracks, paths and times are checked against it. */
    struct mt_source *source;
    unsigned version;
    struct mt_error *error;
    int64_t calls; /* This sums all call counts so far, to bound them. */
};

static inline bool mt_coder_is_intact(const struct mt_coder *coder)
{
    return !coder->in.failed && !coder->error;
}

/* Marks what is being loaded as damaged unless the condition holds. */
static inline void mt_coder_require(struct mt_coder *coder, bool condition)
{
    coder->in.failed |= !condition && !coder->out;
}

/* Takes over the error, if there is one. */
static inline void mt_coder_attempt(struct mt_coder *coder, struct mt_error *error)
{
    coder->error = mt_error_first(coder->error, error);
}

/* Items are added as they are read, so a corrupt length cannot cause a large allocation. */
#define MT_CODE_EACH(coder, vec, i)                                                                \
    for (size_t i = 0, i##_count = mt_code_bits(coder, (vec)->count);                              \
         (i) < i##_count &&                                                                        \
         (mt_coder_attempt(coder, MT_VEC_COVER(vec, i)), mt_coder_is_intact(coder));               \
         (i)++)

/* These two return the value. For the second, it must be 0 or below the limit. */
uint64_t mt_code_bits(struct mt_coder *coder, uint64_t value);
uint32_t mt_code_below(struct mt_coder *coder, uint64_t value, size_t limit);

/* Codes a value that is at least `base`, as its distance from `base`. */
void mt_code_from(struct mt_coder *coder, int64_t *value, int64_t base);
/* Codes a value that is not negative. */
void mt_code_count(struct mt_coder *coder, int64_t *value);
/* Codes a count that is small enough to be added to without a check. */
void mt_code_calls(struct mt_coder *coder, int64_t *value, int64_t least);
/* Codes a signed distance from `base` in zigzag form, so that nearby values take few bytes. */
void mt_code_near(struct mt_coder *coder, int64_t *value, int64_t base);
/* Codes a time that must lie within the trace, so that subtracting another cannot overflow. */
void mt_code_time(struct mt_coder *coder, int64_t *ts_ns);

void mt_code_bool(struct mt_coder *coder, bool *value);
void mt_code_word(struct mt_coder *coder, uint32_t *value);
void mt_code_int32(struct mt_coder *coder, int32_t *value);
void mt_code_wide(struct mt_coder *coder, mt_uint128 *value);
void mt_code_double(struct mt_coder *coder, double *value);
void mt_code_name(struct mt_coder *coder, mt_name_id *name);
void mt_code_track_id(struct mt_coder *coder, mt_track_id *track);
void mt_code_path_id(struct mt_coder *coder, mt_path_id *path);
void mt_code_quality(struct mt_coder *coder, enum mt_quality *quality);
void mt_code_stats(struct mt_coder *coder, struct mt_stats *stats);

/* A text that was loaded points into the input. */
void mt_code_text(struct mt_coder *coder, struct mt_str *text);
void mt_code_texts(struct mt_coder *coder, struct mt_intern *table);

#endif
