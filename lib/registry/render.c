/* An event's bytes as text: by its program, or else as name=value. */
#include "base/number.h"
#include "registry/helpers.h"
#include "registry/program.h"

enum { MAX_CONTENT_BYTES = 1024 * 1024 };

static bool put_with_stars(const struct mt_step *step, struct mt_value value,
                           struct mt_machine *machine, struct mt_buf *out)
{
    struct mt_conversion conversion = step->conversion;
    for (size_t i = 0; i < MT_COUNT(step->stars) && step->stars[i]; i++) {
        struct mt_value count;
        if (!mt_evaluate(step->stars[i], machine, &count))
            return false;
        mt_conversion_fill_star(&conversion, count.bits);
    }
    return mt_conversion_put(&conversion, value, machine, out);
}

static bool put_step(const struct mt_step *step, struct mt_machine *machine, struct mt_buf *out)
{
    const struct mt_node *node = step->argument;
    struct mt_value value = {0};
    if (node->operation == MT_OP_SCALAR) {
        if (!mt_integer_read(machine->payload, node->member->offset, node->type, &value.bits))
            return false;
    } else if (node->operation == MT_OP_BYTES) {
        if (!mt_member_bytes(node->member, machine->payload, &value.bytes))
            return false;
    } else {
        machine->scratch_used = 0;
        if (!mt_evaluate(node, machine, &value))
            return false;
    }
    if (step->shortcut == MT_SHORTCUT_STRING && value.bytes.data) {
        mt_buf_add(out, mt_until_nul(value.bytes));
        return true;
    }
    if (step->shortcut == MT_SHORTCUT_DECIMAL && !value.bytes.data) {
        bool is_signed = step->conversion.letter == 'd';
        uint64_t bits = mt_integer_fit(value.bits, step->conversion.size, is_signed);
        if (mt_buf_reserve(out, MT_NUMBER_SIZE))
            out->size += is_signed ? mt_format_int(out->data + out->size, (int64_t)bits)
                                   : mt_format_uint(out->data + out->size, bits);
        return true;
    }
    return step->stars[0] ? put_with_stars(step, value, machine, out)
                          : mt_conversion_put(&step->conversion, value, machine, out);
}

/* A copy of a fixed size needs no call. */
static inline void put_literal(struct mt_buf *out, struct mt_str literal)
{
    if (literal.size > MT_LITERAL_SLACK) {
        mt_buf_add(out, literal);
    } else if (mt_buf_reserve(out, MT_LITERAL_SLACK)) {
        memcpy(out->data + out->size, literal.data, MT_LITERAL_SLACK);
        out->size += literal.size;
    }
}

static bool run(const struct mt_program *program, struct mt_machine *machine, struct mt_buf *out,
                struct mt_extent *extents)
{
    size_t start = out->size;
    for (size_t i = 0; i < program->step_count; i++) {
        put_literal(out, program->steps[i].literal);
        extents[i].begin = out->size - start;
        if (!put_step(&program->steps[i], machine, out) || out->size - start > MAX_CONTENT_BYTES)
            return false;
        extents[i].end = out->size - start;
    }
    mt_buf_add(out, program->ending);
    return true;
}

/* Types the field too, but for its text. */
static bool put_member(const struct mt_member *member, const struct mt_machine *machine,
                       struct mt_buf *out, struct mt_field *field)
{
    struct mt_ctype type = mt_member_type(member, machine->word_size);
    if (member->kind != MT_MEMBER_SCALAR) {
        struct mt_str bytes;
        if (!mt_member_bytes(member, machine->payload, &bytes))
            return false;
        if (mt_str_is(member->type_name, "char") || mt_str_is(member->type_name, "const char"))
            mt_buf_add(out, mt_str_trim_end(mt_until_nul(bytes)));
        else
            mt_helper_put_array(out, bytes, type.target_size);
        return true;
    }
    uint64_t bits;
    if (!mt_integer_read(machine->payload, member->offset, type, &bits))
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

/* A value that lies outside the event shows as a question mark. */
static struct mt_error *render_members(const struct mt_event_format *format,
                                       const struct mt_machine *machine, struct mt_buf *out,
                                       struct mt_fields *fields)
{
    size_t start = out->size, count = 0;
    struct mt_extent extents[MT_MAX_MEMBERS];
    for (size_t i = 0; i < format->member_count; i++) {
        const struct mt_member *member = &format->members[i];
        if (mt_str_starts(member->name, "common_") ||
            mt_block_member(format, member->name) != member)
            continue;
        mt_buf_puts(out, count ? " " : "");
        mt_buf_add(out, member->name);
        mt_buf_char(out, '=');
        struct mt_field field = {.key = member->name, .type = MT_FIELD_TEXT};
        extents[count].begin = out->size;
        if (out->size - start > MAX_CONTENT_BYTES || !put_member(member, machine, out, &field))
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

struct mt_error *mt_program_render(const struct mt_event_format *format, struct mt_machine *machine,
                                   struct mt_buf *content, struct mt_fields *fields)
{
    const struct mt_program *program = format->program;
    struct mt_extent extents[MT_MAX_STEPS];
    size_t start = content->size;
    machine->word_size = program->word_size;
    if (!program->usable || !run(program, machine, content, extents)) {
        content->size = start;
        return render_members(format, machine, content, fields);
    }
    if (content->failed || machine->work.failed)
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
