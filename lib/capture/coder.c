#include "capture/coder.h"

uint64_t mt_code_bits(struct mt_coder *coder, uint64_t value)
{
    if (coder->out) {
        mt_buf_varint(coder->out, value);
        return value;
    }
    value = 0;
    for (unsigned shift = 0, byte = 0x80; shift < 64 && byte & 0x80; shift += 7) {
        byte = mt_cursor_u8(&coder->in);
        value |= (uint64_t)(byte & 0x7F) << shift;
    }
    return value;
}

uint32_t mt_code_below(struct mt_coder *coder, uint64_t value, size_t limit)
{
    value = mt_code_bits(coder, value);
    mt_coder_require(coder, !value || value < limit);
    return mt_coder_is_intact(coder) ? (uint32_t)value : 0;
}

void mt_code_from(struct mt_coder *coder, int64_t *value, int64_t base)
{
    *value = (int64_t)(mt_code_bits(coder, (uint64_t)*value - (uint64_t)base) + (uint64_t)base);
    mt_coder_require(coder, *value >= base);
}

void mt_code_count(struct mt_coder *coder, int64_t *value)
{
    mt_code_from(coder, value, 0);
}

void mt_code_calls(struct mt_coder *coder, int64_t *value, int64_t least)
{
    mt_code_from(coder, value, least);
    coder->calls = mt_add_clamped(coder->calls, *value);
    mt_coder_require(coder, coder->calls <= MT_MOST_CALLS);
}

void mt_code_near(struct mt_coder *coder, int64_t *value, int64_t base)
{
    uint64_t step = (uint64_t)*value - (uint64_t)base;
    step = mt_code_bits(coder, step << 1 ^ (0 - (step >> 63)));
    *value = (int64_t)((step >> 1 ^ (0 - (step & 1))) + (uint64_t)base);
}

void mt_code_time(struct mt_coder *coder, int64_t *ts_ns)
{
    mt_code_near(coder, ts_ns, 0);
    mt_coder_require(coder, *ts_ns >= coder->trace->begin_ns && *ts_ns <= coder->trace->end_ns);
}

void mt_code_bool(struct mt_coder *coder, bool *value)
{
    *value = mt_code_below(coder, *value, 2);
}

void mt_code_wide(struct mt_coder *coder, mt_uint128 *value)
{
    uint64_t low = mt_code_bits(coder, (uint64_t)*value);
    *value = (mt_uint128)mt_code_bits(coder, (uint64_t)(*value >> 64)) << 64 | low;
}

void mt_code_double(struct mt_coder *coder, double *value)
{
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    bits = mt_code_bits(coder, bits);
    memcpy(value, &bits, sizeof bits);
}

void mt_code_name(struct mt_coder *coder, mt_name_id *name)
{
    *name = mt_code_below(coder, *name, mt_intern_limit(&coder->trace->names));
}

void mt_code_track_id(struct mt_coder *coder, mt_track_id *track)
{
    *track = mt_code_below(coder, *track, coder->trace->tracks.count);
}

void mt_code_quality(struct mt_coder *coder, enum mt_quality *quality)
{
    *quality = mt_code_below(coder, *quality, MT_MISSING + 1);
}

void mt_code_text(struct mt_coder *coder, struct mt_str *text)
{
    size_t size = mt_code_bits(coder, text->size);
    if (coder->out)
        mt_buf_add(coder->out, *text);
    else
        *text = mt_cursor_bytes(&coder->in, size);
}

void mt_code_texts(struct mt_coder *coder, struct mt_intern *table)
{
    size_t count = mt_code_bits(coder, table->strings.count);
    for (uint32_t number = 1; number <= count && mt_coder_is_intact(coder); number++) {
        struct mt_str text = mt_intern_text(table, coder->out ? number : 0);
        mt_code_text(coder, &text);
        uint32_t given = number;
        if (!coder->out)
            mt_coder_attempt(coder, mt_intern_add(table, text, &given));
        mt_coder_require(coder, given == number);
    }
}

void mt_code_stats(struct mt_coder *coder, struct mt_stats *stats)
{
    mt_code_count(coder, &stats->min);
    mt_code_from(coder, &stats->max, stats->min);
    mt_code_wide(coder, &stats->sum);
    mt_code_wide(coder, &stats->sum_of_squares);
    stats->count = 0;
    MT_CODE_EACH (coder, &stats->histogram, i) {
        struct mt_bucket *bucket = &stats->histogram.items[i];
        mt_code_from(coder, &bucket->value, i ? bucket[-1].value : 0);
        mt_code_calls(coder, &bucket->count, 1);
        stats->count = mt_add_clamped(stats->count, bucket->count);
    }
}

void mt_code_path_id(struct mt_coder *coder, mt_path_id *path)
{
    *path = mt_code_below(coder, *path, coder->trace->paths.count);
}

void mt_code_word(struct mt_coder *coder, uint32_t *value)
{
    uint64_t bits = mt_code_bits(coder, *value);
    mt_coder_require(coder, bits <= UINT32_MAX);
    *value = (uint32_t)bits;
}

void mt_code_int32(struct mt_coder *coder, int32_t *value)
{
    int64_t wide = *value;
    mt_code_near(coder, &wide, 0);
    mt_coder_require(coder, wide >= INT32_MIN && wide <= INT32_MAX);
    *value = (int32_t)wide;
}
