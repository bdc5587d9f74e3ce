#include "registry/pick.h"

#include <assert.h>

#include "base/number.h"
#include "base/short_text.h"
#include "registry/helpers.h"
#include "registry/render.h"

/* Tells whether the field is printed as "name=" and its conversions alone, with the wanted type. */
static bool is_plain(const struct mt_program *program, const struct mt_key *key, bool is_text)
{
    if (key->fixed.size || key->after)
        return false;
    struct mt_str label = program->steps[key->first].literal;
    const struct mt_conversion *conversion = &program->steps[key->first].conversion;
    bool is_hex = conversion->letter == 'x' && key->before == 2 && mt_str_ends(label, "0x");
    label.size -= is_hex ? 2 : 0;
    if (!mt_str_ends(label, "=") || (key->before && !is_hex) || label.size <= key->name.size ||
        memcmp(label.data + label.size - 1 - key->name.size, key->name.data, key->name.size) != 0)
        return false;
    if (!is_text)
        return key->first == key->last &&
               (is_hex || conversion->letter == 'd' || conversion->letter == 'u');
    for (size_t i = key->first + 1; i <= key->last; i++)
        if (program->steps[i].literal.size)
            return false;
    return conversion->letter == 's' && !conversion->width && !conversion->width_star;
}

/* Tells whether the value depends on at most one integer member, and sets *member to its node. */
static bool has_one_input(const struct mt_node *node, const struct mt_node **member)
{
    if (!node)
        return true;
    if (node->operation == MT_OP_SCALAR) {
        *member = *member ? *member : node;
        return (*member)->member == node->member && (*member)->type.size == node->type.size;
    }
    if (node->operation == MT_OP_RECORD || node->operation == MT_OP_BYTES ||
        (node->operation == MT_OP_CALL && !mt_helper_is_pure(node->helper)))
        return false;
    for (size_t i = 0; i < MT_MAX_OPERANDS; i++) /* in a ?: b, the first two are one node */
        if ((!i || node->operands[i] != node->operands[0]) &&
            !has_one_input(node->operands[i], member))
            return false;
    return true;
}

static void try_to_remember(struct mt_accessors *accessors, const struct mt_program *program,
                            const struct mt_key *key)
{
    const struct mt_node *member = NULL;
    for (size_t i = key->first; i <= key->last; i++)
        if (program->steps[i].fast_path != MT_FAST_STRING ||
            !has_one_input(program->steps[i].argument, &member))
            return;
    if (member) {
        accessors->remembered_key = key;
        accessors->remembered_member = member;
    }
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
        else
            try_to_remember(accessors, program, accessors->keys[i]);
    }
    accessors->usable = program->usable;
    for (size_t i = 0; accessors->usable && !accessors->lacking && i < program->step_count; i++) {
        enum mt_fast_path path = program->steps[i].fast_path;
        if (path != MT_FAST_DECIMAL && path != MT_FAST_ARRAY && !is_picked(accessors, i))
            accessors->checked[accessors->checked_count++] = (uint8_t)i;
    }
}

static inline bool read_number(struct mt_str digits, bool is_hex, struct mt_field *value)
{
    value->type = MT_FIELD_INT;
    if (!is_hex)
        return mt_parse_int(digits, &value->integer);
    uint64_t bits = 0;
    bool found = mt_take_uint(&digits, 16, &bits) && !digits.size && bits <= INT64_MAX;
    value->integer = (int64_t)bits;
    return found;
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

static bool recall(struct mt_accessors *accessors, const struct mt_program *program,
                   struct mt_environment *env, struct mt_buf *scratch, struct mt_str *text)
{
    const struct mt_node *member = accessors->remembered_member;
    uint64_t bits;
    if (!mt_integer_read(env->payload, member->member->offset, member->type, &bits))
        return false;
    /* The remainders differ for the small powers of two, which most states are. */
    struct mt_remembered_text *known = &accessors->remembered[bits % MT_REMEMBERED_TEXTS];
    if (known->is_set && known->bits == bits) {
        *text = (struct mt_str){known->text, known->size};
        return true;
    }
    if (!compute(program, accessors->remembered_key, env, scratch, text))
        return false;
    if (text->size <= sizeof known->text) {
        *known = (struct mt_remembered_text){bits, true, (uint8_t)text->size, ""};
        mt_copy(known->text, *text);
    }
    return true;
}

bool mt_accessors_read(struct mt_accessors *accessors, const struct mt_program *program,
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
        } else if (key == accessors->remembered_key) {
            if (!recall(accessors, program, env, scratch, &value->text))
                return false;
        } else if (!compute(program, key, env, scratch, &value->text) ||
                   (!accessors->pick->fields[i].is_text &&
                    !read_number(value->text, key->before, value))) {
            return false;
        }
        /* A line end at the end of an event's text would be trimmed. */
        if (value->type == MT_FIELD_TEXT && key->last + 1 == program->step_count &&
            value->text.size && !mt_is_within_line(value->text.data[value->text.size - 1]))
            return false;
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
                !read_number(text, false, &values[i]))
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
        if (!accessors->pick->fields[i].is_text && !read_number(value->text, key->before, value))
            return false;
    }
    return read_rest(accessors->pick, rest, accessors->lacking, values);
}
