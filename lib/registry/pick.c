#include "registry/pick.h"

#include <assert.h>

#include "base/number.h"
#include "base/short_text.h"
#include "registry/render.h"

/* Tells whether the field is printed as "name=" and its conversions alone, with the wanted type. */
static bool is_plain(const struct mt_program *program, const struct mt_key *key, bool is_text)
{
    if (key->fixed.size || key->before || key->after)
        return false;
    struct mt_str label = program->steps[key->first].literal;
    if (!mt_str_ends(label, "=") || label.size <= key->name.size ||
        memcmp(label.data + label.size - 1 - key->name.size, key->name.data, key->name.size) != 0)
        return false;
    const struct mt_conversion *conversion = &program->steps[key->first].conversion;
    if (!is_text)
        return key->first == key->last && (conversion->letter == 'd' || conversion->letter == 'u');
    for (size_t i = key->first + 1; i <= key->last; i++)
        if (program->steps[i].literal.size)
            return false;
    /* The end of an event's text is trimmed. */
    return conversion->letter == 's' && !conversion->width && !conversion->width_star &&
           key->last + 1 < program->step_count;
}

static bool is_picked(const struct mt_accessors *accessors, size_t step)
{
    for (size_t i = 0; i < accessors->pick->count; i++)
        if (step >= accessors->keys[i]->first && step <= accessors->keys[i]->last)
            return true;
    return false;
}

void mt_accessors_compile(struct mt_accessors *accessors, const struct mt_program *program,
                          const struct mt_pick *pick)
{
    assert(pick->count <= MT_MAX_PICKS);
    *accessors = (struct mt_accessors){.pick = pick};
    for (size_t i = 0; i < pick->count; i++) {
        for (size_t k = 0; k < program->key_count; k++)
            if (mt_str_equal(program->keys[k].name, pick->fields[i].key))
                accessors->keys[i] = &program->keys[k];
        if (!accessors->keys[i])
            accessors->lacking |= 1U << i;
        else if (!is_plain(program, accessors->keys[i], pick->fields[i].is_text))
            return;
    }
    accessors->usable = program->usable;
    for (size_t i = 0; accessors->usable && !accessors->lacking && i < program->step_count; i++) {
        enum mt_fast_path path = program->steps[i].fast_path;
        if (path != MT_FAST_DECIMAL && path != MT_FAST_ARRAY && !is_picked(accessors, i))
            accessors->checked[accessors->checked_count++] = (uint8_t)i;
    }
}

static inline bool read_decimal(struct mt_str digits, struct mt_field *value)
{
    enum { DIGITS_THAT_FIT = 18 };
    int64_t sum = 0;
    size_t size = 0;
    for (; size < MT_MIN(digits.size, DIGITS_THAT_FIT) && mt_is_digit(digits.data[size]); size++)
        sum = sum * 10 + (digits.data[size] - '0');
    value->type = MT_FIELD_INT;
    value->integer = sum;
    return (size && size == digits.size) || mt_parse_int(mt_str_trim(digits), &value->integer);
}

static bool compute(const struct mt_program *program, const struct mt_key *key,
                    struct mt_environment *env, struct mt_buf *scratch, struct mt_str *text)
{
    const char *room = scratch->data;
    size_t start = scratch->size;
    for (size_t i = key->first; i <= key->last; i++)
        if (!mt_step_render(&program->steps[i], env, scratch))
            return false;
    *text = mt_str_tail(mt_buf_str(scratch), start);
    return scratch->data == room && !scratch->failed; /* earlier values point into it */
}

bool mt_accessors_read(const struct mt_accessors *accessors, const struct mt_program *program,
                       struct mt_environment *env, struct mt_buf *scratch, struct mt_field *values)
{
    enum { SCRATCH_BYTES = 1024 };
    struct mt_str payload = env->payload;
    scratch->size = 0;
    if (!accessors->usable || accessors->lacking || payload.size < program->min_payload_size ||
        !mt_buf_reserve(scratch, SCRATCH_BYTES))
        return false;
    env->word_size = program->word_size;
    for (size_t i = 0; i < accessors->checked_count; i++, scratch->size = 0)
        if (!mt_step_render(&program->steps[accessors->checked[i]], env, scratch))
            return false;
    for (size_t i = 0; i < accessors->pick->count; i++) {
        const struct mt_key *key = accessors->keys[i];
        const struct mt_step *step = &program->steps[key->first];
        struct mt_payload_range range = step->range;
        struct mt_field *value = &values[i];
        value->type = MT_FIELD_TEXT;
        if (step->fast_path == MT_FAST_DECIMAL) {
            value->type = MT_FIELD_INT;
            value->integer =
                (int64_t)mt_integer_before(payload.data, range.end, range.size, range.is_signed);
            if (value->integer < 0 && !range.is_signed)
                return false;
        } else if (step->fast_path == MT_FAST_ARRAY && key->first == key->last) {
            value->text =
                mt_until_nul((struct mt_str){payload.data + range.end - range.size, range.size});
        } else if (!compute(program, key, env, scratch, &value->text) ||
                   (!accessors->pick->fields[i].is_text && !read_decimal(value->text, value))) {
            return false;
        }
    }
    return !env->work.failed;
}

static bool is_in_value(char c)
{
    return c != '=' && !mt_is_space(c);
}

/* Reads the pairs that follow what the format describes. Only plain numbers are picked from them.
 */
static bool read_rest(const struct mt_pick *pick, struct mt_str rest, unsigned lacking,
                      struct mt_field *values)
{
    while (rest.size) {
        struct mt_str key = mt_str_take(&rest, mt_is_word);
        if (!key.size || !mt_str_eat(&rest, "="))
            return false;
        struct mt_str text = mt_str_take(&rest, is_in_value);
        if (rest.size && !mt_str_eat(&rest, " "))
            return false;
        for (size_t i = 0; i < pick->count; i++) {
            if (!mt_short_equal(key, pick->fields[i].key))
                continue;
            if (pick->fields[i].is_text || !text.size || !mt_is_digit(text.data[0]) ||
                !read_decimal(text, &values[i]))
                return false;
            lacking &= ~(1U << i);
        }
    }
    return !lacking;
}

bool mt_accessors_read_text(const struct mt_accessors *accessors, struct mt_str content,
                            const struct mt_extent *extents, struct mt_str rest,
                            struct mt_field *values)
{
    if (!accessors->usable)
        return false;
    for (size_t i = 0; i < accessors->pick->count; i++) {
        const struct mt_key *key = accessors->keys[i];
        if (!key)
            continue;
        struct mt_field *value = &values[i];
        value->type = MT_FIELD_TEXT;
        value->text = mt_str_between(content.data + extents[key->first].begin,
                                     content.data + extents[key->last].end);
        if (!accessors->pick->fields[i].is_text && !read_decimal(value->text, value))
            return false;
    }
    return read_rest(accessors->pick, rest, accessors->lacking, values);
}
