#include "print/stats_json.h"

void mt_stats_put_spread(struct mt_json *json, const struct mt_stats *stats)
{
    mt_json_known(json, "min_ns", mt_stats_min(stats));
    mt_json_known(json, "max_ns", mt_stats_max(stats));
    mt_json_known(json, "mean_ns", mt_stats_mean(stats));
    mt_json_known(json, "stddev_ns", mt_stats_stddev(stats));
}

/* Writes a decimal string, because the value can exceed the integers that JSON readers support. */
static void put_wide(struct mt_json *json, const char *key, mt_uint128 value)
{
    char digits[MT_NUMBER_SIZE];
    char *first = digits + sizeof digits;
    do {
        *--first = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    mt_json_str(json, key, mt_str_between(first, digits + sizeof digits));
}

void mt_stats_put_json(struct mt_json *json, const struct mt_stats *stats)
{
    mt_stats_put_spread(json, stats);
    put_wide(json, "valid_sum", stats->sum);
    put_wide(json, "valid_sum_of_squares", stats->sum_of_squares);
}

void mt_stats_put_histogram(struct mt_json *json, const struct mt_stats *stats)
{
    mt_json_open(json, "histogram", '[');
    for (size_t i = 0; i < stats->histogram.count; i++) {
        mt_json_open(json, NULL, '[');
        mt_json_int(json, NULL, stats->histogram.items[i].value);
        mt_json_int(json, NULL, stats->histogram.items[i].count);
        mt_json_close(json, ']');
    }
    mt_json_close(json, ']');
}
