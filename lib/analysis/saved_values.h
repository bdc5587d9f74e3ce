/* saved_values.h: reads and checks the single values of a saved report. It is private to
 * the other files named saved_*. */
#ifndef MT_ANALYSIS_SAVED_VALUES_H
#define MT_ANALYSIS_SAVED_VALUES_H

#include "analysis/report.h"
#include "io/json_value.h"

/* The report is loaded as it stands. Names that occur twice are joined when it is merged. */
struct mt_loader {
    struct mt_trace trace;
    struct mt_source *source;
    struct mt_report report;
    struct mt_map interrupts; /* (name, number) to the track that "tracks" has for it */
    const char *bad_key;      /* a key whose value is invalid */
};

/* Returns 0 if the value is not a whole number. */
int64_t mt_load_whole(const json_t *value);

/* These return a member that is a whole number. If it is null or absent, the first returns -1 and
 * the others 0. Only the last accepts a negative one. Any other value is recorded in `bad_key`. */
int64_t mt_load_known(struct mt_loader *loader, const json_t *object, const char *key);
int64_t mt_load_amount(struct mt_loader *loader, const json_t *object, const char *key);
int64_t mt_load_signed(struct mt_loader *loader, const json_t *object, const char *key);

/* Returns the member "quality". One that is not known counts as MT_DEGRADED. */
enum mt_quality mt_load_quality(const json_t *object);

/* Sets *name to 0 if the member is not a string. */
struct mt_error *mt_load_name(struct mt_loader *loader, const json_t *object, const char *key,
                              mt_name_id *name);

/* Loads the statistics of `count` durations from the object's own members. */
struct mt_error *mt_load_stats(struct mt_loader *loader, const json_t *object, int64_t count,
                               struct mt_stats *stats);

/* Calls `load` for each item of the array with this key. */
struct mt_error *mt_load_each(struct mt_loader *loader, const json_t *object, const char *key,
                              struct mt_error *(*load)(struct mt_loader *, const json_t *));

#endif
