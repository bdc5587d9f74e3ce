#include "registry/fields.h"

#include "base/number.h"

struct mt_error *mt_fields_set(struct mt_fields *fields, struct mt_field field)
{
    const struct mt_field *old = mt_fields_find(fields, field.key);
    if (!old)
        return MT_VEC_PUSH(&fields->list, field);
    fields->list.items[old - fields->list.items] = field;
    return NULL;
}

struct mt_field mt_field_guess(struct mt_str key, struct mt_str text)
{
    struct mt_field field = {.key = key, .type = MT_FIELD_TEXT, .text = text};
    int64_t negative;
    uint64_t bits;
    if (mt_str_starts(text, "-")) {
        if (mt_parse_int(text, &negative)) {
            field.type = MT_FIELD_INT;
            field.integer = negative;
        }
        return field;
    }
    unsigned base = mt_str_eat(&text, "0x") || mt_str_eat(&text, "0X") ? 16 : 10;
    if (mt_take_uint(&text, base, &bits) && !text.size)
        mt_field_set_unsigned(&field, bits);
    return field;
}

const struct mt_field *mt_fields_find(const struct mt_fields *fields, struct mt_str key)
{
    for (size_t i = 0; i < fields->list.count; i++)
        if (mt_str_equal(fields->list.items[i].key, key))
            return &fields->list.items[i];
    return NULL;
}

void mt_fields_clear(struct mt_fields *fields)
{
    fields->guessed = false;
    fields->list.count = 0;
    if (fields->arena.chunks)
        mt_arena_deinit(&fields->arena);
}

void mt_fields_deinit(struct mt_fields *fields)
{
    MT_VEC_FREE(&fields->list);
    mt_arena_deinit(&fields->arena);
}
