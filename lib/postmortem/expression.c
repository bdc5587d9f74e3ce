/* The grammar, which is evaluated as it is read:
 *
 *   unary   = ("*" | "&" | "(" TYPE "*" ")") unary | postfix
 *   postfix = primary { "." NAME | "->" NAME | "[" unary "]" }
 *   primary = NUMBER | [[FILE] "::"] {NAME "::"} NAME | "(" unary ")" */
#include "postmortem/expression.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/suggest.h"
#include "device/location.h"
#include "device/variable.h"

enum { MOST_NESTING = 64, MOST_LISTED_MEMBERS = 12, MOST_SEARCHED_MEMBERS = 4096 };

static const struct mt_type number_type = {.kind = MT_TYPE_SIGNED, .size = 8};
static const struct mt_type address_type = {.kind = MT_TYPE_POINTER, .size = 4};

struct parser {
    const struct mt_device *device;
    const char *text;
    struct mt_str rest;
    unsigned depth;
    struct mt_buf scratch;
};

/* Puts the expression and the place before an error's message. */
static struct mt_error *at(const struct parser *parser, const char *place, struct mt_error *cause)
{
    if (!cause)
        return NULL;
    struct mt_error *error = mt_error_of(cause->kind, "cannot print '%s': column %td: %s",
                                         parser->text, place - parser->text + 1, cause->message);
    mt_error_destroy(cause);
    return error;
}

static struct mt_error *expected(const struct parser *parser, const char *what)
{
    return at(parser, parser->rest.data,
              mt_error_usage("expected %s; an expression is a variable with any of .member, "
                             "->member, [index], *, & and (type *)",
                             what));
}

static bool eat(struct parser *parser, const char *token)
{
    mt_str_take(&parser->rest, mt_is_space);
    return mt_str_eat(&parser->rest, token);
}

static bool is_name_char(char c)
{
    return mt_is_word(c) || c == '$' || (c & 0x80);
}

static bool is_file_char(char c)
{
    return is_name_char(c) || c == '.' || c == '-' || c == '+' || c == '/' || c == '\\';
}

/* Takes a name with its template arguments, if it has any. */
static struct mt_str take_name(struct mt_str *text)
{
    struct mt_str name = mt_str_take(text, is_name_char);
    if (!name.size || !mt_str_starts(*text, "<"))
        return name;
    for (size_t i = 0, depth = 0; i < text->size; i++) {
        depth += text->data[i] == '<';
        if (text->data[i] == '>' && !--depth) {
            *text = mt_str_tail(*text, i + 1);
            return mt_str_between(name.data, text->data);
        }
    }
    return name;
}

/* Returns nothing unless the name is whole. */
static struct mt_str take_qualified_name(struct mt_str *text)
{
    const char *start = text->data;
    mt_str_eat(text, "::");
    do {
        if (!take_name(text).size)
            return MT_STR("");
    } while (mt_str_eat(text, "::"));
    return mt_str_between(start, text->data);
}

/* Takes "file.c::", or a file or function in quotes as GDB wants it, if the text starts so. */
static struct mt_str take_scope(struct mt_str *text)
{
    struct mt_str rest = *text;
    bool is_quoted = mt_str_eat(&rest, "'");
    struct mt_str scope = is_quoted ? mt_str_split(&rest, '\'') : mt_str_take(&rest, is_file_char);
    if ((!is_quoted && !mt_str_has(scope, ".")) || !mt_str_eat(&rest, "::"))
        return MT_STR("");
    *text = rest;
    return scope;
}

static const char *kind_in_words(const struct mt_type *type)
{
    switch (type->kind) {
    case MT_TYPE_POINTER:
        return "a pointer";
    case MT_TYPE_ARRAY:
        return "an array";
    case MT_TYPE_STRUCT:
        return "a struct";
    case MT_TYPE_UNION:
        return "a union";
    case MT_TYPE_FUNCTION:
        return "a function";
    case MT_TYPE_UNKNOWN:
        return "of a type that the debug information does not define";
    case MT_TYPE_FLOAT:
        return "a floating-point number";
    default:
        return "an integer";
    }
}

static bool is_integer(const struct mt_type *type)
{
    return type->size <= 8 && (type->kind == MT_TYPE_SIGNED || type->kind == MT_TYPE_UNSIGNED ||
                               type->kind == MT_TYPE_ENUM || type->kind == MT_TYPE_BOOL);
}

/* Explains why a step gave no type. `operand` is the text of what it was applied to. */
static struct mt_error *check_typed(struct mt_device_value value, struct mt_str operand)
{
    if (value.lack == MT_NO_MEMORY)
        return mt_error_no_memory();
    if (!value.type)
        return mt_error_new("the debug information does not say what '%.*s' points to or holds; "
                            "give the type, as in *(uint32_t *)%.*s",
                            MT_STR_ARG(operand), MT_STR_ARG(operand));
    return NULL;
}

static struct mt_error *check_pointer(struct mt_device_value value, struct mt_str operand)
{
    if (value.type->kind == MT_TYPE_POINTER || value.type->kind == MT_TYPE_ARRAY)
        return NULL;
    return mt_error_new(
        "'%.*s' is %s, not a pointer or an array%s", MT_STR_ARG(operand), kind_in_words(value.type),
        is_integer(value.type) ? "; to use it as an address, put (type *) before it" : "");
}

/* Collects the names of members, with those of anonymous members and base classes. */
static struct mt_error *list_members(const struct mt_type *type, struct mt_intern *names,
                                     size_t *searched)
{
    for (size_t i = 0; i < type->count && ++*searched < MOST_SEARCHED_MEMBERS; i++) {
        const struct mt_member *member = &type->members[i];
        uint32_t number;
        if (member->name.size)
            MT_TRY(mt_intern_add(names, member->name, &number));
        else if (member->type && mt_type_has_members(member->type))
            MT_TRY(list_members(member->type, names, searched));
    }
    return NULL;
}

static struct mt_error *no_such_member(const struct mt_type *type, struct mt_str operand,
                                       struct mt_str name)
{
    struct mt_intern names = {0};
    struct mt_buf remedy = {0};
    struct mt_suggestion suggestion = {.typed = name};
    size_t searched = 0;
    struct mt_error *error = list_members(type, &names, &searched);
    for (size_t i = 0; i < names.strings.count; i++) {
        mt_suggest(&suggestion, names.strings.items[i].data);
        if (i < MOST_LISTED_MEMBERS)
            mt_buf_printf(&remedy, "%s%s", i ? ", " : "; it has ", names.strings.items[i].data);
    }
    if (names.strings.count > MOST_LISTED_MEMBERS)
        mt_buf_printf(&remedy, " and %zu more", names.strings.count - MOST_LISTED_MEMBERS);
    if (suggestion.best) {
        remedy.size = 0;
        mt_buf_printf(&remedy, "; did you mean '%s'?", suggestion.best);
    }
    for (size_t i = 0; i < type->count; i++) {
        const struct mt_member *base = &type->members[i];
        if (!base->name.size && base->type && base->type->kind == MT_TYPE_UNKNOWN) {
            remedy.size = 0;
            mt_buf_printf(&remedy,
                          " of its own, and its base class '%.*s' is virtual or is not "
                          "in the debug information",
                          MT_STR_ARG(base->type->name));
        }
    }
    if (!error)
        error = mt_error_new("'%.*s' has no member '%.*s'%s", MT_STR_ARG(operand), MT_STR_ARG(name),
                             mt_buf_c_str(&remedy));
    mt_buf_deinit(&remedy);
    mt_intern_deinit(&names);
    return error;
}

/* As in GDB, "." and "->" each take both a struct and a pointer to one. */
static struct mt_error *select_member(struct parser *parser, struct mt_str operand,
                                      struct mt_str name, bool is_arrow,
                                      struct mt_device_value *value)
{
    struct mt_device_value whole = is_arrow && value->type->kind == MT_TYPE_ARRAY
                                       ? mt_value_pointee(parser->device, *value)
                                       : *value;
    MT_TRY(check_typed(whole, operand));
    for (int i = 0; i < MOST_NESTING && whole.type->kind == MT_TYPE_POINTER; i++) {
        whole = mt_value_pointee(parser->device, whole);
        MT_TRY(check_typed(whole, operand));
    }
    if (!mt_type_has_members(whole.type))
        return mt_error_new("'%.*s' %s %s, so it has no member '%.*s'%s", MT_STR_ARG(operand),
                            whole.type == value->type ? "is" : "points to what is",
                            kind_in_words(whole.type), MT_STR_ARG(name),
                            whole.type->kind == MT_TYPE_ARRAY ? "; choose an element, as with [0]"
                                                              : "");
    parser->scratch.size = 0;
    mt_buf_add(&parser->scratch, name);
    MT_TRY(mt_buf_error(&parser->scratch));
    *value = mt_value_member(parser->device, whole, mt_buf_c_str(&parser->scratch));
    if (value->lack == MT_NO_SUCH_NAME)
        return no_such_member(whole.type, operand, name);
    if (value->lack == MT_AMBIGUOUS_NAME)
        return mt_error_new("'%.*s' inherits several members '%.*s'; name the base class, as in "
                            "%.*s.Base.%.*s",
                            MT_STR_ARG(operand), MT_STR_ARG(name), MT_STR_ARG(operand),
                            MT_STR_ARG(name));
    return check_typed(*value, operand);
}

/* An index that the user wrote is an error if it is out of bounds. One from the dump is not. */
static struct mt_error *select_element(const struct mt_device *device, struct mt_str operand,
                                       struct mt_device_value index, struct mt_device_value *value)
{
    MT_TRY(check_pointer(*value, operand));
    if (!is_integer(index.type))
        return mt_error_new("the index is %s, not an integer", kind_in_words(index.type));
    uint64_t bits;
    enum mt_value_lack lack = mt_value_bits(device, index, &bits);
    int64_t number =
        mt_type_is_signed(index.type) ? (int64_t)bits : (int64_t)MT_MIN(bits, INT64_MAX);
    const struct mt_type *type = value->type;
    *value = mt_value_index(device, *value, number);
    MT_TRY(check_typed(*value, operand));
    if (lack)
        value->lack = lack;
    if (index.type == &number_type && type->kind == MT_TYPE_ARRAY && type->count &&
        (uint64_t)number >= type->count)
        return mt_error_new("'%.*s' has the indexes 0 to %" PRIu64
                            "; to read outside it, write (&%.*s[0])[%" PRId64 "]",
                            MT_STR_ARG(operand), type->count - 1, MT_STR_ARG(operand), number);
    return NULL;
}

static struct mt_error *take_address(struct mt_str operand, struct mt_device_value *value)
{
    if (value->bit_size || (!value->lack && !value->in_memory))
        return mt_error_new("'%.*s' has no address, because %s; leave out the &",
                            MT_STR_ARG(operand),
                            value->bit_size ? "it is a bit field" : "it is not kept in memory");
    *value = (struct mt_device_value){.lack = value->lack,
                                      .type = &address_type,
                                      .number = value->address,
                                      .target = value->type};
    return NULL;
}

static struct mt_error *cast(const struct mt_device *device, const struct mt_type *target,
                             struct mt_str operand, struct mt_device_value *value)
{
    if (value->type->kind == MT_TYPE_ARRAY)
        MT_TRY(take_address(operand, value));
    if (value->type->kind != MT_TYPE_POINTER && !is_integer(value->type))
        return mt_error_new("'%.*s' is %s, not an address; put & before it", MT_STR_ARG(operand),
                            kind_in_words(value->type));
    uint64_t bits;
    enum mt_value_lack lack = mt_value_bits(device, *value, &bits);
    if (value->type->size == 8 && bits > UINT32_MAX)
        return mt_error_new("'%.*s' is not a 32-bit address", MT_STR_ARG(operand));
    /* The value stays where it is, so that a null pointer from the dump remains one. */
    if (value->type->size != address_type.size || value->bit_size)
        *value = (struct mt_device_value){.lack = lack, .number = (uint32_t)bits};
    value->type = &address_type;
    value->target = target;
    return NULL;
}

static struct mt_error *parse_unary(struct parser *parser, struct mt_device_value *value);

static struct mt_error *parse_number(struct parser *parser, struct mt_device_value *value)
{
    struct mt_str rest = parser->rest;
    bool is_negative = mt_str_eat(&rest, "-");
    bool is_hex = mt_str_eat(&rest, "0x") || mt_str_eat(&rest, "0X");
    uint64_t number;
    if (!mt_take_uint(&rest,
                      is_hex                     ? 16
                      : mt_str_starts(rest, "0") ? 8
                                                 : 10,
                      &number) ||
        number > INT64_MAX || mt_str_take(&rest, is_name_char).size)
        return expected(parser, "an integer of up to 63 bits");
    parser->rest = rest;
    *value = (struct mt_device_value){.type = &number_type,
                                      .number = is_negative ? -(int64_t)number : (int64_t)number};
    return NULL;
}

static struct mt_error *parse_primary(struct parser *parser, struct mt_device_value *value)
{
    if (eat(parser, "(")) {
        MT_TRY(parse_unary(parser, value));
        return eat(parser, ")") ? NULL : expected(parser, "')'");
    }
    const char *start = parser->rest.data;
    struct mt_str scope = take_scope(&parser->rest);
    if (!scope.size && (*start == '-' || mt_is_digit(*start)))
        return parse_number(parser, value);
    struct mt_str name = take_qualified_name(&parser->rest);
    if (!name.size)
        return expected(parser, "the name of a variable");
    const struct mt_variable *variable;
    MT_TRY(at(parser, start, mt_variable_find(parser->device->program, scope, name, &variable)));
    *value = mt_dwarf_variable(&(struct mt_dwarf_frame){.device = parser->device}, variable);
    return at(parser, start, check_typed(*value, name));
}

static struct mt_error *parse_postfix(struct parser *parser, struct mt_device_value *value)
{
    const char *start = parser->rest.data;
    MT_TRY(parse_primary(parser, value));
    for (;;) {
        struct mt_str operand = mt_str_trim(mt_str_between(start, parser->rest.data));
        bool is_index = eat(parser, "[");
        bool is_arrow = !is_index && eat(parser, "->");
        if (!is_index && !is_arrow && !eat(parser, "."))
            return NULL;
        mt_str_take(&parser->rest, mt_is_space);
        const char *place = parser->rest.data;
        if (is_index) {
            struct mt_device_value index;
            MT_TRY(parse_unary(parser, &index));
            if (!eat(parser, "]"))
                return expected(parser, "']'");
            MT_TRY(at(parser, place, select_element(parser->device, operand, index, value)));
        } else {
            struct mt_str name = take_name(&parser->rest);
            if (!name.size)
                return expected(parser, "the name of a member");
            MT_TRY(at(parser, place, select_member(parser, operand, name, is_arrow, value)));
        }
    }
}

/* Takes "(struct name *)" and returns the name, if the text starts so. */
static struct mt_str take_cast(struct parser *parser)
{
    static const char *const keywords[] = {"const ", "volatile ", "struct ",
                                           "union ", "enum ",     "class "};
    struct parser ahead = *parser;
    if (!eat(&ahead, "("))
        return MT_STR("");
    for (size_t i = 0; i < MT_COUNT(keywords); i++)
        eat(&ahead, keywords[i]);
    mt_str_take(&ahead.rest, mt_is_space);
    const char *start = ahead.rest.data;
    while (take_qualified_name(&ahead.rest).size)
        mt_str_take(&ahead.rest, mt_is_space);
    struct mt_str name = mt_str_trim(mt_str_between(start, ahead.rest.data));
    if (!name.size || !eat(&ahead, "*") || !eat(&ahead, ")"))
        return MT_STR("");
    parser->rest = ahead.rest;
    return name;
}

static struct mt_error *parse_unary(struct parser *parser, struct mt_device_value *value)
{
    *value = (struct mt_device_value){.type = &number_type};
    mt_str_take(&parser->rest, mt_is_space);
    const char *start = parser->rest.data;
    struct mt_str type_name = take_cast(parser);
    bool has_prefix = type_name.size || eat(parser, "*") || eat(parser, "&");
    const char *after = parser->rest.data;
    if (++parser->depth > MOST_NESTING)
        return at(parser, start,
                  mt_error_usage("it is nested more than %d levels deep", MOST_NESTING));
    MT_TRY(has_prefix ? parse_unary(parser, value) : parse_postfix(parser, value));
    parser->depth--;
    struct mt_str operand = mt_str_trim(mt_str_between(after, parser->rest.data));
    if (type_name.size) {
        const struct mt_type *target;
        MT_TRY(at(parser, start, mt_type_find(parser->device->program, type_name, &target)));
        return at(parser, start, cast(parser->device, target, operand, value));
    }
    if (!has_prefix)
        return NULL;
    if (*start == '&')
        return at(parser, start, take_address(operand, value));
    MT_TRY(at(parser, start, check_pointer(*value, operand)));
    *value = mt_value_pointee(parser->device, *value);
    return at(parser, start, check_typed(*value, operand));
}

struct mt_error *mt_expression_value(const struct mt_device *device, const char *expression,
                                     struct mt_device_value *value)
{
    struct parser parser = {.device = device, .text = expression, .rest = mt_str_of(expression)};
    struct mt_error *error = parse_unary(&parser, value);
    mt_str_take(&parser.rest, mt_is_space);
    if (!error && parser.rest.size)
        error = expected(&parser, "the end");
    mt_buf_deinit(&parser.scratch);
    return error;
}
