#include "registry/render.h"

#include "base/number.h"
#include "registry/evaluate.h"
#include "registry/helpers.h"
#include "registry/hex.h"
#include "registry/keys.h"
#include "registry/printf.h"

enum { MAX_CONTENT_BYTES = 1024 * 1024 };

static bool put_with_stars(const struct mt_step *step, struct mt_value value,
                           struct mt_environment *env, struct mt_buf *out)
{
    struct mt_conversion conversion = step->conversion;
    for (size_t i = 0; i < MT_COUNT(step->stars) && step->stars[i]; i++) {
        struct mt_value count;
        if (!mt_evaluate(step->stars[i], env, &count))
            return false;
        mt_conversion_fill_star(&conversion, count.bits);
    }
    return mt_conversion_put(&conversion, value, &env->tables, out);
}

static bool put_evaluated(const struct mt_step *step, struct mt_environment *env,
                          struct mt_buf *out)
{
    struct mt_value value;
    env->scratch_used = 0;
    if (!mt_evaluate(step->argument, env, &value))
        return false;
    if (step->fast_path == MT_FAST_STRING && value.bytes.data) {
        mt_buf_add(out, mt_until_nul(value.bytes));
        return true;
    }
    return step->stars[0] ? put_with_stars(step, value, env, out)
                          : mt_conversion_put(&step->conversion, value, &env->tables, out);
}

bool mt_step_render(const struct mt_step *step, struct mt_environment *env, struct mt_buf *out)
{
    if (step->fast_path != MT_FAST_DATA_LOC)
        return put_evaluated(step, env, out);
    size_t offset = mt_integer_before(env->payload.data, step->range.end, 2, false);
    mt_buf_add(out, mt_until_nul(mt_str_tail(env->payload, offset)));
    return offset <= env->payload.size;
}

/* Copying a fixed size lets the compiler inline the memcpy. */
static inline char *put_literal(char *at, struct mt_str literal)
{
    if (literal.size > MT_LITERAL_SLACK)
        memcpy(at, literal.data, literal.size);
    else
        memcpy(at, literal.data, MT_LITERAL_SLACK);
    return at + literal.size;
}

static inline char *put_string(char *at, struct mt_str bytes)
{
    mt_copy(at, bytes);
    return at + mt_until_nul(bytes).size;
}

static inline char *put_decimal(char *at, const struct mt_step *step, const char *payload)
{
    struct mt_payload_range range = step->range;
    uint64_t bits = mt_integer_before(payload, range.end, range.size, range.is_signed);
    size_t columns = step->conversion.width;
    if (range.is_signed && (int64_t)bits < 0) {
        *at++ = '-';
        bits = 0 - bits;
        columns -= columns > 0;
    }
    return at + (bits < MT_DIGIT_GROUP ? mt_format_digits(at, (uint32_t)bits, columns, '0')
                                       : mt_format_large(at, bits));
}

/* Fast paths write through `at` without bounds checks. Room for all of them is reserved at the
 * start, and again after each step whose output has no fixed maximum size. */
static bool run(const struct mt_program *program, struct mt_environment *env, struct mt_buf *out,
                struct mt_extent *extent)
{
    struct mt_str payload = env->payload;
    size_t start = out->size, room = program->max_text_size + payload.size;
    bool is_long_enough = payload.size >= program->min_payload_size;
    if (!mt_buf_reserve(out, room))
        return false;
    char *text = out->data + start, *at = text;
    const struct mt_step *step = program->steps;
    for (size_t left = program->step_count; left; left--, step++, extent++) {
        at = put_literal(at, step->literal);
        extent->begin = (size_t)(at - text);
        enum mt_fast_path fast_path = is_long_enough ? step->fast_path : MT_FAST_NONE;
        if (fast_path == MT_FAST_DECIMAL) {
            at = put_decimal(at, step, payload.data);
        } else if (fast_path == MT_FAST_ARRAY) {
            at = put_string(at, (struct mt_str){payload.data + step->range.end - step->range.size,
                                                step->range.size});
        } else {
            if (fast_path == MT_FAST_DATA_LOC) {
                size_t offset = mt_integer_before(payload.data, step->range.end, 2, false);
                if (offset > payload.size)
                    return false;
                out->size = (size_t)(put_string(at, mt_str_tail(payload, offset)) - out->data);
            } else {
                out->size = (size_t)(at - out->data);
                if (!put_evaluated(step, env, out))
                    return false;
            }
            if (out->size - start > MAX_CONTENT_BYTES || !mt_buf_reserve(out, room))
                return false;
            text = out->data + start;
            at = out->data + out->size;
        }
        extent->end = (size_t)(at - text);
    }
    bool fits = (size_t)(at - text) <= MAX_CONTENT_BYTES;
    out->size = (size_t)(at - out->data);
    mt_buf_add(out, program->last_literal);
    return fits;
}

/* Prints a member's value, and sets the field's type and integer. The caller sets its text. */
static bool put_member(const struct mt_member *member, const struct mt_environment *env,
                       struct mt_buf *out, struct mt_field *field)
{
    struct mt_ctype type = mt_member_type(member, env->word_size);
    if (member->kind != MT_MEMBER_SCALAR) {
        struct mt_str bytes;
        if (!mt_member_bytes(member, env->payload, &bytes))
            return false;
        if (mt_str_is(member->type_name, "char") || mt_str_is(member->type_name, "const char"))
            mt_buf_add(out, mt_str_trim_end(mt_until_nul(bytes)));
        else
            mt_helper_put_array(out, bytes, type.target_size);
        return true;
    }
    uint64_t bits;
    if (!mt_integer_read(env->payload, member->offset, type, &bits))
        return false;
    field->integer = (int64_t)bits;
    if (type.is_pointer) {
        field->type = MT_FIELD_ADDRESS;
        mt_put_address(out, bits);
    } else if (type.is_signed) {
        field->type = MT_FIELD_INT;
        mt_buf_int(out, field->integer);
    } else if (mt_buf_reserve(out, MT_NUMBER_SIZE)) {
        mt_field_set_unsigned(field, bits);
        out->size += mt_format_uint(out->data + out->size, bits);
    }
    return true;
}

/* Prints each member as name=value. A value that lies outside the event becomes a question mark. */
static struct mt_error *render_members(const struct mt_block *block,
                                       const struct mt_environment *env, struct mt_buf *out,
                                       struct mt_fields *fields)
{
    size_t start = out->size, count = 0;
    struct mt_extent extents[MT_MAX_MEMBERS];
    for (size_t i = 0; i < block->member_count; i++) {
        const struct mt_member *member = &block->members[i];
        if (mt_str_starts(member->name, "common_") || member->is_repeat)
            continue;
        mt_buf_puts(out, count ? " " : "");
        mt_buf_add(out, member->name);
        mt_buf_char(out, '=');
        struct mt_field field = {.key = member->name, .type = MT_FIELD_TEXT};
        extents[count].begin = out->size;
        if (out->size - start > MAX_CONTENT_BYTES || !put_member(member, env, out, &field))
            mt_buf_char(out, '?');
        extents[count++].end = out->size;
        if (fields)
            MT_TRY(MT_VEC_PUSH(&fields->list, field));
    }
    for (size_t i = 0; fields && i < count; i++)
        fields->list.items[i].text =
            mt_str_tail(mt_str_head(mt_buf_str(out), extents[i].end), extents[i].begin);
    return mt_buf_error(out);
}

struct mt_error *mt_program_render(const struct mt_program *program, struct mt_environment *env,
                                   struct mt_buf *content, struct mt_fields *fields)
{
    struct mt_extent extents[MT_MAX_STEPS];
    size_t start = content->size;
    env->word_size = program->word_size;
    if (!program->usable || !run(program, env, content, extents)) {
        content->size = start;
        return render_members(program->block, env, content, fields);
    }
    if (content->failed || env->work.failed)
        return mt_error_no_memory();
    struct mt_str text = mt_str_tail(mt_buf_str(content), start);
    /* OpenHarmony's converter writes "E|pid|" as "E|pid". */
    if (program->trims_end_mark && mt_str_starts(text, "E|") && mt_str_ends(text, "|"))
        text.size--;
    while (text.size && !mt_is_within_line(text.data[text.size - 1]))
        text.size--;
    content->size = start + text.size;
    return fields ? mt_program_fields(program, text, extents, fields) : NULL;
}
