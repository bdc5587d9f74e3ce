#include "print/device_value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "io/escape.h"

struct limits {
    size_t parts; /* members and elements, in all */
    size_t elements;
    size_t characters;
    unsigned depth;
};

static const struct limits brief_limits = {12, 4, 40, 2};
static const struct limits text_limits = {2000, 200, 200, 32};
static const struct limits json_limits = {65536, 65536, 65536, 32};

static const struct {
    const char *key;
    const char *text;
} lacks[] = {
    [MT_NO_SUCH_NAME] = {"no_such_name", "<no such name>"},
    [MT_AMBIGUOUS_NAME] = {"ambiguous_name", "<ambiguous name>"},
    [MT_WRONG_TYPE] = {"unknown_type", "<unknown type>"},
    [MT_OUT_OF_BOUNDS] = {"out_of_bounds", "<out of bounds>"},
    [MT_NULL_POINTER] = {"null_pointer", "<behind a null pointer>"},
    [MT_NOT_IN_DUMP] = {"not_in_dump", "<not in the dump>"},
    [MT_OPTIMIZED_OUT] = {"optimized_out", "<optimized out>"},
    [MT_NOT_STORED_YET] = {"not_stored_yet", "<not stored yet>"},
    [MT_NO_MEMORY] = {"out_of_memory", "<out of memory>"},
};

struct printer {
    const struct mt_device *device;
    struct mt_buf *buf;
    struct mt_json *json;
    struct limits left;
    bool truncated;
    struct mt_buf string;
};

/* Keeps the failure in the output, where the caller looks for it. */
static bool succeeded(struct printer *printer, struct mt_error *error)
{
    bool failed = error;
    printer->buf->failed |= failed;
    mt_error_destroy(error);
    return !failed;
}

static bool is_compound(const struct mt_type *type)
{
    return type->kind == MT_TYPE_ARRAY || mt_type_has_members(type);
}

static bool is_character(const struct mt_type *type)
{
    return type && type->is_text;
}

static struct mt_device_value part_of(const struct printer *printer, struct mt_device_value value,
                                      uint64_t number)
{
    return value.type->kind == MT_TYPE_ARRAY
               ? mt_value_index(printer->device, value, (int64_t)number)
               : mt_value_field(value, number);
}

/* Returns why no part at all of a value can be shown. It gives up, and finds no lack, after
 * `*budget` parts. */
static enum mt_value_lack find_lack(const struct printer *printer, struct mt_device_value value,
                                    size_t *budget)
{
    if (value.lack || !value.type)
        return value.lack ? value.lack : MT_WRONG_TYPE;
    if (value.type->kind == MT_TYPE_FUNCTION)
        return value.in_memory ? MT_HAS_VALUE : MT_WRONG_TYPE;
    if (value.type->kind == MT_TYPE_FLOAT && value.type->size != 4 && value.type->size != 8)
        return MT_WRONG_TYPE;
    uint64_t bits;
    if (!is_compound(value.type))
        return mt_value_bits(printer->device, value, &bits);
    if (value.in_memory)
        return mt_value_is_absent(printer->device, value) ? MT_NOT_IN_DUMP : MT_HAS_VALUE;
    enum mt_value_lack lack = MT_HAS_VALUE;
    for (uint64_t i = 0; i < value.type->count; i++) {
        if (!*budget)
            return MT_HAS_VALUE;
        --*budget;
        struct mt_device_value part = part_of(printer, value, i);
        if (part.type && is_compound(part.type) && !part.type->count)
            continue;
        enum mt_value_lack next = find_lack(printer, part, budget);
        if (!next || (lack && next != lack))
            return MT_HAS_VALUE;
        lack = next;
    }
    return lack;
}

static enum mt_value_lack lack_of(const struct printer *printer, struct mt_device_value value)
{
    size_t budget = 256;
    return find_lack(printer, value, &budget);
}

static struct mt_str enumerator_name(const struct mt_type *type, uint64_t bits)
{
    uint64_t mask = UINT64_MAX >> (64 - 8 * type->size);
    for (size_t i = 0; type->kind == MT_TYPE_ENUM && i < type->count; i++)
        if (!(((uint64_t)type->enumerators[i].value ^ bits) & mask))
            return type->enumerators[i].name;
    return MT_STR("");
}

/* Gives the shortest text that reads back as the same float or double. */
static struct mt_label label_float(uint64_t bits, uint64_t size, bool *is_finite)
{
    uint32_t word = (uint32_t)bits;
    float single;
    double value;
    memcpy(&single, &word, sizeof single);
    memcpy(&value, &bits, sizeof value);
    if (size == sizeof single)
        value = single;
    *is_finite = isfinite(value);
    if (isnan(value))
        return (struct mt_label){"nan"};
    if (isinf(value))
        return value < 0 ? (struct mt_label){"-inf"} : (struct mt_label){"inf"};
    if (size != sizeof single)
        return mt_label_double(value);
    struct mt_label label;
    for (int digits = 6; digits <= 9; digits++) {
        snprintf(label.text, sizeof label.text, "%.*g", digits, value);
        if (strtof(label.text, NULL) == single)
            break;
    }
    return label;
}

/* *is_json tells whether JSON takes the text without quotes. */
static struct mt_label label_scalar(const struct mt_type *type, uint64_t bits, bool *is_json)
{
    if (type->kind == MT_TYPE_FLOAT)
        return label_float(bits, type->size, is_json);
    struct mt_label label;
    *is_json = type->kind != MT_TYPE_POINTER;
    if (type->kind == MT_TYPE_POINTER)
        snprintf(label.text, sizeof label.text, "0x%" PRIx64, bits);
    else if (type->kind == MT_TYPE_BOOL && bits <= 1)
        snprintf(label.text, sizeof label.text, "%s", bits ? "true" : "false");
    else if (mt_type_is_signed(type))
        snprintf(label.text, sizeof label.text, "%" PRId64, (int64_t)bits);
    else
        snprintf(label.text, sizeof label.text, "%" PRIu64, bits);
    return label;
}

/* How a string that was read ends. */
struct string_end {
    enum mt_value_lack lack;
    bool is_cut;
};

/* Reads an array of characters, or those at a pointer, into printer->string, up to the first NUL.
 * Returns false if the value is neither, or if not even its first character is known. */
static bool read_string(struct printer *printer, struct mt_device_value value,
                        struct string_end *end)
{
    struct mt_device_value first = mt_value_pointee(printer->device, value);
    if (!is_character(first.type))
        return false;
    uint64_t size =
        value.type->kind == MT_TYPE_ARRAY && value.type->count ? value.type->count : UINT32_MAX;
    *end = (struct string_end){0};
    printer->string.size = 0;
    for (uint64_t i = 0; i < size; i++) {
        uint64_t byte;
        end->lack = mt_value_bits(printer->device,
                                  mt_value_index(printer->device, value, (int64_t)i), &byte);
        if (end->lack || !byte)
            return i || !end->lack;
        end->is_cut = i == printer->left.characters;
        if (end->is_cut)
            break;
        mt_buf_char(&printer->string, (char)byte);
    }
    return true;
}

static void put_quoted(struct mt_buf *buf, struct mt_str text, char quote)
{
    static const char controls[] = {'\0', '\t', '\n', '\r'};
    mt_buf_char(buf, quote);
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        const char *control = memchr(controls, c, sizeof controls);
        if (!control && c != quote && c != '\\')
            continue;
        mt_escape_line(buf, mt_str_between(text.data + start, text.data + i));
        mt_buf_printf(buf, "\\%c", control ? "0tnr"[control - controls] : c);
        start = i + 1;
    }
    mt_escape_line(buf, mt_str_tail(text, start));
    mt_buf_char(buf, quote);
}

static void put_string(struct printer *printer, struct string_end end)
{
    put_quoted(printer->buf, mt_buf_str(&printer->string), '"');
    if (end.is_cut)
        mt_buf_puts(printer->buf, "...");
    else if (end.lack)
        mt_buf_puts(printer->buf, lacks[end.lack].text);
}

/* Appends " <name+offset>" for the variable or function at an address, if there is one. */
static void put_symbol(struct printer *printer, uint64_t address, const struct mt_type *target)
{
    struct mt_image *image = printer->device->program->image;
    bool is_function = target && target->kind == MT_TYPE_FUNCTION;
    struct mt_str name = MT_STR("");
    uint64_t offset = 0;
    if (!address ||
        (!is_function && !succeeded(printer, mt_image_data_at(image, address, &name, &offset))))
        return;
    if (!name.size && (is_function || !target) && mt_image_is_code(image, address)) {
        struct mt_function function;
        address &= ~UINT64_C(1);
        if (!succeeded(printer, mt_image_function_at(image, address, &function)))
            return;
        name = function.name;
        offset = address - function.address;
    }
    if (!name.size)
        return;
    mt_buf_puts(printer->buf, " <");
    mt_escape_line(printer->buf, name);
    if (offset)
        mt_buf_printf(printer->buf, "+%" PRIu64, offset);
    mt_buf_char(printer->buf, '>');
}

static void put_scalar(struct printer *printer, struct mt_device_value value)
{
    struct mt_buf *buf = printer->buf;
    uint64_t bits;
    mt_value_bits(printer->device, value, &bits);
    struct mt_str name = enumerator_name(value.type, bits);
    bool is_json;
    mt_escape_line(buf,
                   name.size ? name : mt_str_of(label_scalar(value.type, bits, &is_json).text));
    struct string_end end;
    if (is_character(value.type)) {
        char c = (char)bits;
        mt_buf_char(buf, ' ');
        put_quoted(buf, (struct mt_str){&c, 1}, '\'');
    } else if (value.type->kind == MT_TYPE_POINTER) {
        put_symbol(printer, bits, mt_value_pointee(printer->device, value).type);
        if (read_string(printer, value, &end)) {
            mt_buf_char(buf, ' ');
            put_string(printer, end);
        }
    }
}

/* Whether one more part of a value is within the limits. It is then counted. */
static bool take_part(struct printer *printer, const struct mt_type *type, uint64_t number)
{
    bool fits = printer->left.parts && printer->left.depth &&
                (type->kind != MT_TYPE_ARRAY || number < printer->left.elements);
    printer->left.parts -= fits;
    printer->truncated |= !fits;
    return fits;
}

static void put_text(struct printer *printer, struct mt_device_value value);

static void put_parts(struct printer *printer, struct mt_device_value value)
{
    struct mt_buf *buf = printer->buf;
    const struct mt_type *type = value.type;
    mt_buf_char(buf, '{');
    for (uint64_t i = 0; i < type->count; i++) {
        mt_buf_puts(buf, i ? ", " : "");
        if (!take_part(printer, type, i)) {
            mt_buf_puts(buf, "...");
            if (i)
                mt_buf_printf(buf, " %" PRIu64 " more", type->count - i);
            break;
        }
        struct mt_device_value part = part_of(printer, value, i);
        if (type->kind != MT_TYPE_ARRAY && type->members[i].name.size) {
            mt_escape_line(buf, type->members[i].name);
            mt_buf_puts(buf, " = ");
        } else if (type->kind != MT_TYPE_ARRAY && part.type && part.type->name.size) {
            mt_buf_char(buf, '<');
            mt_escape_line(buf, part.type->name);
            mt_buf_puts(buf, "> = ");
        }
        printer->left.depth--;
        put_text(printer, part);
        printer->left.depth++;
    }
    mt_buf_char(buf, '}');
}

/* A function, and an array of unknown length, are shown by their address. */
static bool is_shown_by_address(struct mt_device_value value)
{
    return value.in_memory && (value.type->kind == MT_TYPE_FUNCTION ||
                               (value.type->kind == MT_TYPE_ARRAY && !value.type->count));
}

static void put_text(struct printer *printer, struct mt_device_value value)
{
    enum mt_value_lack lack = lack_of(printer, value);
    struct string_end end;
    if (lack || !value.type) {
        mt_buf_puts(printer->buf, lacks[lack ? lack : MT_WRONG_TYPE].text);
    } else if (is_shown_by_address(value)) {
        mt_buf_printf(printer->buf, "0x%" PRIx32, value.address);
        put_symbol(printer, value.address, value.type);
        if (read_string(printer, value, &end)) {
            mt_buf_char(printer->buf, ' ');
            put_string(printer, end);
        }
    } else if (!is_compound(value.type)) {
        put_scalar(printer, value);
    } else if (read_string(printer, value, &end)) {
        put_string(printer, end);
    } else {
        put_parts(printer, value);
    }
}

void mt_device_value_put_text(struct mt_buf *buf, const struct mt_device *device,
                              struct mt_device_value value, bool brief)
{
    struct printer printer = {
        .device = device, .buf = buf, .left = brief ? brief_limits : text_limits};
    put_text(&printer, value);
    buf->failed |= printer.string.failed;
    mt_buf_deinit(&printer.string);
}

static void put_json(struct printer *printer, struct mt_device_value value);

/* The members of an anonymous member become the object's own. A base class has its name as key. */
static void put_json_parts(struct printer *printer, struct mt_device_value value)
{
    const struct mt_type *type = value.type;
    for (uint64_t i = 0; i < type->count && take_part(printer, type, i); i++) {
        struct mt_device_value part = part_of(printer, value, i);
        printer->left.depth--;
        if (type->kind == MT_TYPE_ARRAY) {
            put_json(printer, part);
        } else if (type->members[i].name.size || (part.type && part.type->name.size)) {
            mt_json_key(printer->json,
                        type->members[i].name.size ? type->members[i].name : part.type->name);
            put_json(printer, part);
        } else if (part.type && mt_type_has_members(part.type)) {
            put_json_parts(printer, part);
        }
        printer->left.depth++;
    }
}

static void put_json(struct printer *printer, struct mt_device_value value)
{
    struct mt_json *json = printer->json;
    struct string_end end;
    uint64_t bits;
    bool is_json;
    if (!value.type || lack_of(printer, value)) {
        mt_json_text(json, NULL, NULL);
    } else if (read_string(printer, value, &end)) {
        mt_json_str(json, NULL, mt_buf_str(&printer->string));
        printer->truncated |= end.is_cut || end.lack;
        printer->left.characters -= printer->string.size;
    } else if (is_shown_by_address(value)) {
        struct mt_label label;
        snprintf(label.text, sizeof label.text, "0x%" PRIx32, value.address);
        mt_json_text(json, NULL, label.text);
    } else if (is_compound(value.type)) {
        bool is_array = value.type->kind == MT_TYPE_ARRAY;
        mt_json_open(json, NULL, is_array ? '[' : '{');
        put_json_parts(printer, value);
        mt_json_close(json, is_array ? ']' : '}');
    } else {
        mt_value_bits(printer->device, value, &bits);
        struct mt_str name = enumerator_name(value.type, bits);
        struct mt_label label = label_scalar(value.type, bits, &is_json);
        if (name.size || !is_json)
            mt_json_str(json, NULL, name.size ? name : mt_str_of(label.text));
        else
            mt_json_raw(json, NULL, mt_str_of(label.text));
    }
}

/* Appends a type's name. An array's dimensions and a pointer's stars follow what they lead to. */
static void put_type(struct printer *printer, struct mt_buf *buf, struct mt_device_value value,
                     unsigned depth)
{
    const struct mt_type *type = value.type;
    if (!type || !depth) {
        mt_buf_puts(buf, "void");
    } else if (type->name.size) {
        mt_buf_add(buf, type->name);
    } else if (type->kind == MT_TYPE_POINTER) {
        put_type(printer, buf, mt_value_pointee(printer->device, value), depth - 1);
        mt_buf_puts(buf, mt_str_ends(mt_buf_str(buf), "*") ? "*" : " *");
    } else if (type->kind == MT_TYPE_ARRAY) {
        while (value.type && value.type->kind == MT_TYPE_ARRAY)
            value = mt_value_pointee(printer->device, value);
        put_type(printer, buf, value, depth - 1);
        for (; type && type->kind == MT_TYPE_ARRAY; type = type->element)
            mt_buf_printf(buf, "[%.0" PRIu64 "]", type->count);
    } else {
        mt_buf_puts(buf, type->kind == MT_TYPE_STRUCT     ? "struct"
                         : type->kind == MT_TYPE_UNION    ? "union"
                         : type->kind == MT_TYPE_ENUM     ? "enum"
                         : type->kind == MT_TYPE_FUNCTION ? "function"
                         : type->kind == MT_TYPE_SIGNED   ? "long long"
                                                          : "unknown");
    }
}

void mt_device_value_put_json(struct mt_json *json, const struct mt_device *device,
                              struct mt_device_value value)
{
    struct printer printer = {
        .device = device, .buf = json->buf, .json = json, .left = json_limits};
    mt_json_key(json, MT_STR("value"));
    put_json(&printer, value);
    struct mt_buf text = {0};
    put_type(&printer, &text, value, json_limits.depth);
    mt_json_text(json, "type", value.type ? mt_buf_c_str(&text) : NULL);
    text.size = 0;
    mt_device_value_put_text(&text, device, value, false);
    mt_json_str(json, "text", mt_buf_str(&text));
    mt_json_text(json, "lack", lacks[lack_of(&printer, value)].key);
    mt_json_bool(json, "truncated", printer.truncated);
    json->buf->failed |= text.failed || printer.string.failed;
    mt_buf_deinit(&text);
    mt_buf_deinit(&printer.string);
}
