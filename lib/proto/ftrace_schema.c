#include "proto/ftrace_schema.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "io/embedded.h"
#include "io/protobuf_reader.h"

enum {
    COMMON_BYTES = 8,
    MAX_PAYLOAD_BYTES = UINT16_MAX, /* a dynamic array has an offset of 16 bits */
    MAX_KINDS = 4096,
    MAX_NAME_BYTES = 128,
    FIRST_FORMAT_ID = 57344, /* above any kernel's, so that --formats replaces none of ours */
    MAX_FORMATS = UINT16_MAX + 1 - FIRST_FORMAT_ID,
};

static bool is_text(enum mt_proto_type type)
{
    return type == MT_PROTO_STRING || type == MT_PROTO_FUNCTION || type == MT_PROTO_STATE;
}

static size_t size_of(enum mt_proto_type type)
{
    return type == MT_PROTO_INT64 || type == MT_PROTO_UINT64 ? 8 : 4;
}

struct mt_error *mt_proto_kinds_load(struct mt_proto_kinds *kinds, const char *path)
{
    for (struct mt_str text = mt_embedded(path); text.size;) {
        struct mt_str line = mt_str_split(&text, '\n');
        uint64_t number;
        uint32_t id;
        if (!mt_take_uint(&line, 10, &number))
            continue;
        MT_TRY(mt_intern_add(&kinds->lines, mt_str_trim(line), &id));
        MT_TRY(mt_map_put(&kinds->by_number, number, id));
        kinds->listed = id;
    }
    return NULL;
}

/* Returns a field's number, or 0. */
static unsigned field_named(const struct mt_proto_kind *kind, struct mt_str name)
{
    for (unsigned field = 1; field < MT_PROTO_FIELD_LIMIT; field++)
        if (kind->members[field].type && mt_str_equal(kind->members[field].name, name))
            return field;
    return 0;
}

static uint64_t needs_of(const struct mt_proto_kind *kind, const struct mt_proto_text *text)
{
    return text->needs ? UINT64_C(1) << field_named(kind, mt_str_of(text->needs)) : 0;
}

static void parse_kind(const struct mt_proto_kinds *kinds, uint32_t id, struct mt_proto_kind *kind)
{
    struct mt_str line = mt_intern_text(&kinds->lines, id);
    *kind = (struct mt_proto_kind){.id = id, .fixed_size = COMMON_BYTES};
    kind->name = mt_str_split(&line, ' ');
    for (uint64_t field = 1; line.size; field++) {
        struct mt_str word = mt_str_split(&line, ' ');
        if (mt_str_has(word, "=") && mt_take_uint(&word, 10, &field))
            mt_str_eat(&word, "=");
        struct mt_str name = mt_str_split(&word, ':');
        if (!field || field >= MT_PROTO_FIELD_LIMIT || kind->members[field].type || !word.size)
            continue;
        enum mt_proto_type type = (enum mt_proto_type)word.data[0];
        kind->members[field] = (struct mt_proto_member){name, type, (uint16_t)kind->fixed_size};
        kind->fields |= UINT64_C(1) << field;
        kind->fixed_size += size_of(type);
    }
    const struct mt_proto_text *text =
        id <= kinds->listed ? mt_proto_text_next(kind->name, NULL) : NULL;
    kind->has_text = text;
    kind->selectors = text || kinds->omits_zeros ? 0 : kind->fields;
    for (; text; text = mt_proto_text_next(kind->name, text))
        kind->selectors |= needs_of(kind, text) & kind->fields;
}

static struct mt_error *kind_of_id(struct mt_proto_kinds *kinds, uint32_t id,
                                   const struct mt_proto_kind **kind)
{
    *kind = NULL;
    if (!id)
        return NULL;
    MT_TRY(MT_VEC_COVER(&kinds->by_id, id));
    struct mt_proto_kind **slot = &kinds->by_id.items[id];
    if (!*slot) {
        *slot = mt_arena_alloc(&kinds->arena, sizeof **slot);
        if (!*slot)
            return mt_error_no_memory();
        parse_kind(kinds, id, *slot);
    }
    *kind = *slot;
    return NULL;
}

struct mt_error *mt_proto_kind_find(struct mt_proto_kinds *kinds, uint32_t number,
                                    const struct mt_proto_kind **kind)
{
    return kind_of_id(kinds, mt_map_get(&kinds->by_number, number), kind);
}

void mt_proto_describe_name(struct mt_buf *line, struct mt_str name)
{
    if (!name.size || mt_is_digit(name.data[0]))
        mt_buf_char(line, '_');
    for (size_t i = 0; i < MT_MIN(name.size, MAX_NAME_BYTES); i++)
        mt_buf_char(line, (char)(mt_is_word(name.data[i]) ? name.data[i] : '_'));
}

void mt_proto_describe_field(struct mt_buf *line, uint64_t number, struct mt_str name,
                             enum mt_proto_type type)
{
    if (number >= MT_PROTO_FIELD_LIMIT || !type || mt_str_starts(name, "common_") ||
        line->size > (size_t)MT_PROTO_FIELD_LIMIT * MAX_NAME_BYTES)
        return;
    mt_buf_char(line, ' ');
    mt_buf_int(line, (int64_t)number);
    mt_buf_char(line, '=');
    mt_proto_describe_name(line, name);
    mt_buf_char(line, ':');
    mt_buf_char(line, (char)type);
}

struct mt_error *mt_proto_kind_add(struct mt_proto_kinds *kinds, uint32_t number,
                                   struct mt_str line, const struct mt_proto_kind **kind)
{
    uint32_t id = mt_intern_find(&kinds->lines, line);
    if (!id && mt_intern_limit(&kinds->lines) < MAX_KINDS)
        MT_TRY(mt_intern_add(&kinds->lines, line, &id));
    if (id && number)
        MT_TRY(mt_map_put(&kinds->by_number, number, id));
    return kind_of_id(kinds, id, kind);
}

struct mt_error *mt_proto_kinds_add_symbol(struct mt_proto_kinds *kinds, uint64_t number,
                                           struct mt_str name)
{
    uint32_t id;
    MT_TRY(mt_intern_add(&kinds->symbol_names, name, &id));
    return id ? mt_map_put(&kinds->symbols, number, id) : NULL;
}

bool mt_proto_values_read(struct mt_proto_values *values, struct mt_str message)
{
    struct mt_cursor cursor = {.rest = message};
    values->present = 0;
    for (struct mt_protobuf_field field; mt_protobuf_next(&cursor, &field);)
        if (field.number < MT_PROTO_FIELD_LIMIT)
            mt_proto_set(values, field.number, field.value, field.bytes);
    return !cursor.failed;
}

static void put_declaration(struct mt_buf *out, const struct mt_proto_member *member)
{
    bool is_signed = member->type == MT_PROTO_INT32 || member->type == MT_PROTO_INT64;
    size_t size = size_of(member->type);
    mt_buf_printf(out, "\tfield:%s %.*s;\toffset:%u;\tsize:%zu;\tsigned:%d;\n",
                  is_text(member->type) ? "__data_loc char[]"
                  : size == 8           ? (is_signed ? "s64" : "u64")
                                        : (is_signed ? "s32" : "u32"),
                  MT_STR_ARG(member->name), member->offset, size, is_signed);
}

static void put_argument(struct mt_buf *out, const struct mt_proto_member *member)
{
    mt_buf_printf(out, is_text(member->type) ? "__get_str(%.*s)" : "REC->%.*s",
                  MT_STR_ARG(member->name));
}

static void put_kernel_text(struct mt_buf *out, const struct mt_proto_kind *kind, uint64_t selected)
{
    const struct mt_proto_text *text = mt_proto_text_next(kind->name, NULL);
    while (needs_of(kind, text) & ~selected)
        text = mt_proto_text_next(kind->name, text);
    bool has_names = false;
    for (unsigned field = 1; field < MT_PROTO_FIELD_LIMIT; field++)
        has_names |= kind->members[field].type == MT_PROTO_FUNCTION;
    for (struct mt_str rest = mt_str_of(text->print); rest.size;) {
        if (mt_str_eat(&rest, "%F")) {
            mt_buf_puts(out, has_names ? "%s" : "%ps");
        } else if (mt_str_eat(&rest, "$")) {
            unsigned field = field_named(kind, mt_str_take(&rest, mt_is_word));
            assert(field);
            put_argument(out, &kind->members[field]);
        } else {
            mt_buf_char(out, rest.data[0]);
            rest = mt_str_tail(rest, 1);
        }
    }
}

static void put_plain_text(struct mt_buf *out, const struct mt_proto_kind *kind, uint64_t shown)
{
    const char *separator = "";
    mt_buf_char(out, '"');
    for (uint64_t left = shown; left; left &= left - 1, separator = " ") {
        const struct mt_proto_member *member = &kind->members[__builtin_ctzll(left)];
        mt_buf_printf(out, "%s%.*s=%%%s", separator, MT_STR_ARG(member->name),
                      is_text(member->type)             ? "s"
                      : member->type == MT_PROTO_INT32  ? "d"
                      : member->type == MT_PROTO_UINT32 ? "u"
                      : member->type == MT_PROTO_INT64  ? "lld"
                                                        : "llu");
    }
    mt_buf_char(out, '"');
    for (uint64_t left = shown; left; left &= left - 1) {
        mt_buf_puts(out, ", ");
        put_argument(out, &kind->members[__builtin_ctzll(left)]);
    }
}

static struct mt_error *add_format(struct mt_proto_kinds *kinds, const struct mt_proto_kind *kind,
                                   uint64_t selected, uint32_t id)
{
    struct mt_buf *out = &kinds->text;
    out->size = 0;
    mt_buf_printf(out,
                  "name: %.*s\nID: %" PRIu32 "\nformat:\n"
                  "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
                  "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
                  "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
                  "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n",
                  MT_STR_ARG(kind->name), id);
    for (uint64_t left = kind->fields; left; left &= left - 1)
        put_declaration(out, &kind->members[__builtin_ctzll(left)]);
    mt_buf_puts(out, "\nprint fmt: ");
    if (kind->has_text)
        put_kernel_text(out, kind, selected);
    else
        put_plain_text(out, kind, kinds->omits_zeros ? kind->fields : selected);
    mt_buf_char(out, '\n');
    MT_TRY(mt_buf_error(out));
    return mt_registry_add_formats(kinds->registry, mt_buf_str(out), "the protobuf schema",
                                   MT_RANK_CAPTURE);
}

/* Sets *id to 0 if there are too many formats. */
static struct mt_error *find_format(struct mt_proto_kinds *kinds, const struct mt_proto_kind *kind,
                                    uint64_t present, uint32_t *id)
{
    uint64_t selected = present & kind->selectors;
    uint64_t key = mt_hash_mix(selected) + kind->id;
    *id = mt_map_get(&kinds->formats, key);
    if (*id || kinds->format_count == MAX_FORMATS)
        return NULL;
    *id = FIRST_FORMAT_ID + kinds->format_count++;
    MT_TRY(add_format(kinds, kind, selected, *id));
    return mt_map_put(&kinds->formats, key, *id);
}

/* Linux 4.14 changed the meaning of the bits from 0x40 on, but only 0x40 is in use both before and
 * after. The bit of a preempted thread lies above the last state of its kernel. */
static struct mt_str state_text(uint64_t bits, bool is_old_kernel, char *out)
{
    if (bits == 0)
        return MT_STR("R");
    if (bits == 0x100 || bits == 0x800 || bits == 0x1000)
        return MT_STR("R+");
    if (bits == 0x80 || bits == 0x402)
        return MT_STR("I");
    if (bits == 0x400 || bits > 0x7FF)
        return MT_STR("?");
    const char *letters = is_old_kernel ? "SDTtXZxKWPN" : "SDTtXZPKWPN";
    size_t size = 0;
    for (; bits; bits &= bits - 1) {
        out[size++] = letters[__builtin_ctzll(bits)];
        out[size++] = '|';
    }
    return (struct mt_str){out, size - 1};
}

/* The number of a symbol that the trace lacks stays decimal, so that it is not taken for an
 * address. `out` has MT_NUMBER_SIZE bytes. */
static struct mt_str function_text(const struct mt_proto_kinds *kinds, uint64_t value, char *out)
{
    enum { LOWEST_ADDRESS = 1 << 24 };
    uint32_t name = mt_map_get(&kinds->symbols, value);
    if (name)
        return mt_intern_text(&kinds->symbol_names, name);
    snprintf(out, MT_NUMBER_SIZE, value < LOWEST_ADDRESS ? "%" PRIu64 : "0x%" PRIx64, value);
    return mt_str_of(out);
}

static inline void store(char *out, uint64_t value, size_t size)
{
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    value = __builtin_bswap64(value);
#endif
    memcpy(out, &value, size);
}

struct mt_error *mt_proto_pack(struct mt_proto_kinds *kinds, const struct mt_proto_kind *kind,
                               struct mt_common_fields common, const struct mt_proto_values *values,
                               struct mt_buf *out)
{
    uint32_t id;
    MT_TRY(find_format(kinds, kind, values->present, &id));
    if (!id || !mt_buf_reserve(out, MAX_PAYLOAD_BYTES))
        return mt_buf_error(out);
    char *payload = out->data + out->size;
    store(payload, id | (common.flags & 0xFF) << 16 | (common.preempt_count & 0xFF) << 24, 4);
    store(payload + 4, (uint64_t)common.pid, 4);
    size_t size = kind->fixed_size;
    bool shortened = false;
    for (uint64_t left = kind->fields; left; left &= left - 1) {
        unsigned field = (unsigned)__builtin_ctzll(left);
        const struct mt_proto_member *member = &kind->members[field];
        struct mt_proto_value value = mt_proto_get(values, field);
        char made[MT_NUMBER_SIZE];
        if (member->type == MT_PROTO_STATE)
            value.text = state_text(value.number, kinds->is_old_kernel, made);
        else if (member->type == MT_PROTO_FUNCTION)
            value.text = function_text(kinds, value.number, made);
        if (is_text(member->type)) {
            /* Each later string still needs room for its NUL. */
            size_t limit = MAX_PAYLOAD_BYTES - MT_PROTO_FIELD_LIMIT;
            struct mt_str text = mt_str_head(value.text, limit - MT_MIN(size, limit));
            shortened |= text.size < value.text.size;
            mt_copy(payload + size, text);
            payload[size + text.size] = '\0';
            value.number = size | (text.size + 1) << 16;
            size += text.size + 1;
        }
        if (size_of(member->type) == 8)
            store(payload + member->offset, value.number, 8);
        else
            store(payload + member->offset, value.number, 4);
    }
    kinds->shortened += shortened;
    out->size += size;
    return NULL;
}

void mt_proto_kinds_deinit(struct mt_proto_kinds *kinds)
{
    mt_arena_deinit(&kinds->arena);
    mt_intern_deinit(&kinds->lines);
    mt_map_deinit(&kinds->by_number);
    MT_VEC_FREE(&kinds->by_id);
    mt_map_deinit(&kinds->formats);
    mt_intern_deinit(&kinds->symbol_names);
    mt_map_deinit(&kinds->symbols);
    mt_buf_deinit(&kinds->text);
}
