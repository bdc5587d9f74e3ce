/* stats_json.h: writes a distribution of durations as members of a JSON object. */
#ifndef MT_PRINT_STATS_JSON_H
#define MT_PRINT_STATS_JSON_H

#include "analysis/stats.h"
#include "io/json_writer.h"

/* Writes null for a negative value, which stands for an unknown one. */
static inline void mt_json_known(struct mt_json *json, const char *key, int64_t value)
{
    mt_json_int_if(json, key, value >= 0, value);
}

/* Writes the minimum, maximum, mean and standard deviation. */
void mt_stats_put_spread(struct mt_json *json, const struct mt_stats *stats);

/* Also writes the sums that are needed to add saved reports up exactly. */
void mt_stats_put_json(struct mt_json *json, const struct mt_stats *stats);

void mt_stats_put_histogram(struct mt_json *json, const struct mt_stats *stats);

#endif
