#include "analysis/saved_values.h"

#include <math.h>

/* Some tools rewrite 7 as 7.0, which is accepted. From 2^53 on, such a number may have lost
 * digits. */
static bool is_whole(const json_t *value)
{
    double real = json_real_value(value);
    return json_is_integer(value) ||
           (json_is_real(value) && fabs(real) < 0x1p53 && real == floor(real));
}

int64_t mt_load_whole(const json_t *value)
{
    return json_is_real(value) && is_whole(value) ? (int64_t)json_real_value(value)
                                                  : json_integer_value(value);
}

int64_t mt_load_known(struct mt_loader *loader, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (is_whole(value) && mt_load_whole(value) >= 0)
        return mt_load_whole(value);
    if (value && !json_is_null(value) && !loader->bad_key)
        loader->bad_key = key;
    return -1;
}

static mt_uint128 wide_at(struct mt_loader *loader, const json_t *object, const char *key)
{
    struct mt_str digits = mt_json_text_at(object, key);
    mt_uint128 value = 0;
    struct mt_str rest = digits;
    if (!mt_str_take(&rest, mt_is_digit).size || rest.size)
        loader->bad_key = key;
    for (size_t i = 0; i < digits.size; i++)
        value = value * 10 + (unsigned)(digits.data[i] & 15);
    return value;
}

int64_t mt_load_amount(struct mt_loader *loader, const json_t *object, const char *key)
{
    int64_t value = mt_load_known(loader, object, key);
    return MT_MAX(value, 0);
}

int64_t mt_load_signed(struct mt_loader *loader, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (value && !json_is_null(value) && !is_whole(value) && !loader->bad_key)
        loader->bad_key = key;
    return mt_load_whole(value);
}

enum mt_quality mt_load_quality(const json_t *object)
{
    enum mt_quality quality = MT_VALID;
    while (quality < MT_DEGRADED &&
           !mt_str_is(mt_json_text_at(object, "quality"), mt_quality_name(quality)))
        quality++;
    return quality;
}

struct mt_error *mt_load_name(struct mt_loader *loader, const json_t *object, const char *key,
                              mt_name_id *name)
{
    return mt_trace_intern(&loader->trace, mt_json_text_at(object, key), name);
}

struct mt_error *mt_load_stats(struct mt_loader *loader, const json_t *object, int64_t count,
                               struct mt_stats *stats)
{
    if (count <= 0)
        return NULL;
    stats->count = count;
    stats->min = mt_load_known(loader, object, "min_ns");
    stats->max = mt_load_known(loader, object, "max_ns");
    if (stats->min < 0 || stats->max < stats->min)
        loader->bad_key = "min_ns or max_ns";
    stats->sum = wide_at(loader, object, "valid_sum");
    stats->sum_of_squares = wide_at(loader, object, "valid_sum_of_squares");
    const json_t *histogram = json_object_get(object, "histogram");
    int64_t uncounted = count;
    for (size_t i = 0; i < json_array_size(histogram); i++) {
        const json_t *bucket = json_array_get(histogram, i);
        int64_t value = mt_load_whole(json_array_get(bucket, 0));
        int64_t calls = mt_load_whole(json_array_get(bucket, 1));
        if (value < 0 || calls <= 0 || calls > uncounted) {
            loader->bad_key = "histogram";
            return NULL;
        }
        uncounted -= calls;
        MT_TRY(mt_stats_count(stats, value, calls));
    }
    if (histogram && uncounted)
        loader->bad_key = "histogram";
    return NULL;
}

struct mt_error *mt_load_each(struct mt_loader *loader, const json_t *object, const char *key,
                              struct mt_error *(*load)(struct mt_loader *, const json_t *))
{
    const json_t *array = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(array); i++)
        MT_TRY(load(loader, json_array_get(array, i)));
    return NULL;
}
