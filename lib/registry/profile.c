#include "registry/profile.h"

#include <inttypes.h>

#include "base/buf.h"
#include "base/number.h"
#include "io/embedded.h"
#include "io/input.h"

#define DEFAULT_PROFILE "profiles/rls"

enum { BITS = 64, MOST_PAIRS = 64 };

enum action { AS_TEXT, AS_HEX, FLAGS, EXPAND };

struct rule {
    struct mt_str event;
    enum action action;
    struct mt_str field;
    struct mt_field condition; /* its key is empty if the rule always holds */
    struct mt_str readable_key;
};

struct event {
    struct mt_str name;
    int64_t id;
};

struct mt_profile {
    struct mt_context *context;
    bool readable;
    struct mt_arena arena;
    MT_VEC(struct event) events;
    MT_VEC(struct rule) rules;
    struct mt_str bit_names[BITS];
    uint64_t known_bits;
    bool said_unknown_bit;
    struct mt_buf scratch;
};

static bool is_not_space(char c)
{
    return !mt_is_space(c);
}

static struct mt_str take_word(struct mt_str *line)
{
    mt_str_take(line, mt_is_space);
    return mt_str_take(line, is_not_space);
}

static struct mt_error *keep(struct mt_arena *arena, struct mt_str *text)
{
    text->data = mt_arena_copy(arena, *text);
    return text->data ? NULL : mt_error_no_memory();
}

static void name_bit(struct mt_profile *profile, int64_t bit, struct mt_str name)
{
    profile->bit_names[bit] = name;
    profile->known_bits |= UINT64_C(1) << bit;
}

/* Leaves `understood` false for a wrong line. */
typedef struct mt_error *line_fn(struct mt_profile *profile, struct mt_str line, bool *understood);

static struct mt_error *add_rule(struct mt_profile *profile, enum action action, struct mt_str line,
                                 bool *understood)
{
    struct rule rule = {.action = action, .field = take_word(&line)};
    struct mt_str word = take_word(&line);
    struct mt_str value = take_word(&line);
    struct mt_str key = mt_str_split(&value, '=');
    *understood = profile->events.count && rule.field.size && !line.size &&
                  (!word.size || (mt_str_is(word, "when") && key.size && value.size));
    if (!*understood)
        return NULL;
    rule.event = MT_VEC_LAST(&profile->events)->name;
    rule.condition = mt_field_guess(key, value);
    profile->scratch.size = 0;
    mt_buf_printf(&profile->scratch, "%.*s_readable", MT_STR_ARG(rule.field));
    rule.readable_key = mt_buf_str(&profile->scratch);
    MT_TRY(keep(&profile->arena, &rule.readable_key));
    return MT_VEC_PUSH(&profile->rules, rule);
}

static struct mt_error *read_profile_line(struct mt_profile *profile, struct mt_str line,
                                          bool *understood)
{
    static const char *const actions[] = {
        [AS_TEXT] = "text", [AS_HEX] = "hex", [FLAGS] = "flags", [EXPAND] = "expand"};
    struct mt_str word = take_word(&line);
    for (size_t i = 0; i < MT_COUNT(actions); i++)
        if (mt_str_is(word, actions[i]))
            return add_rule(profile, (enum action)i, line, understood);

    struct mt_str first = take_word(&line);
    struct mt_str second = take_word(&line);
    int64_t number = -1;
    if (mt_str_is(word, "event")) {
        *understood = first.size && !line.size && (!second.size || mt_parse_int(second, &number));
        return MT_VEC_PUSH(&profile->events, (struct event){first, number});
    }
    if (!mt_parse_int(first, &number) || line.size)
        return NULL;
    if (mt_str_is(word, "bit") && second.size && number >= 0 && number < BITS)
        name_bit(profile, number, second);
    else if (mt_str_is(word, "bits") && !second.size && number > 0 && number <= BITS)
        profile->known_bits |= UINT64_MAX >> (BITS - number);
    else if (!mt_str_is(word, "profile") || number != 1)
        return NULL;
    *understood = true;
    return NULL;
}

static bool is_not_word(char c)
{
    return !mt_is_word(c) && (unsigned char)c < 0x80;
}

static bool is_name_char(char c)
{
    return !is_not_word(c);
}

/* "7 READ", "READ=7", "READ,0x80" or a row of a Markdown table. A line without digits is a title.
 */
static struct mt_error *read_bit_line(struct mt_profile *profile, struct mt_str line,
                                      bool *understood)
{
    struct mt_str name = {0};
    int64_t bit = -1;
    bool has_number = false;
    for (mt_str_take(&line, is_not_word); line.size; mt_str_take(&line, is_not_word)) {
        struct mt_str word = mt_str_take(&line, is_name_char);
        uint64_t mask;
        if (!mt_is_digit(word.data[0])) {
            name = name.size || mt_str_is(word, "bit") ? name : word;
        } else if (!has_number) {
            has_number = true;
            if (!mt_parse_int(word, &bit) && mt_parse_hex(word, &mask) &&
                __builtin_popcountll(mask) == 1)
                bit = __builtin_ctzll(mask);
        }
    }
    *understood = !has_number || (name.size && bit >= 0 && bit < BITS);
    if (has_number && *understood)
        name_bit(profile, bit, name);
    return NULL;
}

static struct mt_error *read_line(struct mt_profile *profile, struct mt_str line, line_fn *read,
                                  bool *understood)
{
    line = mt_str_trim(mt_str_split(&line, '#'));
    *understood = !line.size;
    if (*understood)
        return NULL;
    MT_TRY(keep(&profile->arena, &line));
    return read(profile, line, understood);
}

static struct mt_error *read_lines(struct mt_profile *profile, struct mt_input *input,
                                   line_fn *read, const char *remedy)
{
    for (;;) {
        struct mt_str line;
        MT_TRY(mt_input_line(input, &line));
        if (!line.data)
            return NULL;
        bool understood = false;
        MT_TRY(read_line(profile, line, read, &understood));
        if (!understood)
            return mt_error_new("%s:%" PRId64 ": cannot read '%.*s'; %s", mt_input_name(input),
                                mt_input_line_number(input), MT_STR_ARG(mt_str_head(line, 60)),
                                remedy);
    }
}

static struct mt_error *read_file(struct mt_profile *profile, const char *path, line_fn *read,
                                  const char *remedy)
{
    struct mt_input *input;
    MT_TRY(mt_input_open(profile->context, path, &input));
    struct mt_error *error = read_lines(profile, input, read, remedy);
    mt_input_close(input);
    return error;
}

struct mt_error *mt_profile_add_bits(struct mt_profile *profile, const char *path)
{
    return read_file(profile, path, read_bit_line,
                     "write a bit's number, 0 to 63, and its name, as in '7 READ'");
}

struct mt_error *mt_profile_open(struct mt_context *context, const char *name, bool readable,
                                 struct mt_profile **out)
{
    struct mt_profile *profile = *out = calloc(1, sizeof *profile);
    if (!profile)
        return mt_error_no_memory();
    profile->context = context;
    profile->readable = readable;
    struct stat file;
    if (name && strcmp(name, "default") != 0 && strcmp(name, "rls") != 0) {
        if (strchr(name, '/') || stat(name, &file) == 0)
            return read_file(profile, name, read_profile_line, "see mtrace-profile(5), version 1");
        mt_context_say(
            context,
            "there is no profile '%s', so the default is used; give default, rls or a file", name);
    }
    bool understood;
    for (struct mt_str text = mt_embedded(DEFAULT_PROFILE); text.size;)
        MT_TRY(read_line(profile, mt_str_split(&text, '\n'), read_profile_line, &understood));
    return NULL;
}

void mt_profile_destroy(struct mt_profile *profile)
{
    if (!profile)
        return;
    mt_arena_deinit(&profile->arena);
    MT_VEC_FREE(&profile->events);
    MT_VEC_FREE(&profile->rules);
    mt_buf_deinit(&profile->scratch);
    free(profile);
}

bool mt_profile_has_event(const struct mt_profile *profile, struct mt_str name)
{
    for (size_t i = 0; i < profile->events.count; i++)
        if (mt_str_equal(profile->events.items[i].name, name))
            return true;
    return false;
}

struct mt_str mt_profile_event_name(const struct mt_profile *profile, int64_t id)
{
    for (size_t i = 0; i < profile->events.count; i++)
        if (profile->events.items[i].id == id)
            return profile->events.items[i].name;
    return MT_STR("");
}

/* "key:value, key:value". The event's own fields keep their values. */
static struct mt_error *expand(struct mt_str text, struct mt_fields *fields)
{
    if (text.size >= 2 && text.data[0] == '"' && mt_str_ends(text, "\""))
        text = (struct mt_str){text.data + 1, text.size - 2};
    for (int count = 0; text.size && count < MOST_PAIRS; count++) {
        struct mt_str value = mt_str_trim(mt_str_split(&text, ','));
        struct mt_str key = mt_str_take(&value, mt_is_word);
        mt_str_take(&value, mt_is_space);
        if (key.size && (mt_str_eat(&value, ":") || mt_str_eat(&value, "=")) &&
            !mt_fields_find(fields, key))
            MT_TRY(mt_fields_set(fields, mt_field_guess(key, mt_str_trim(value))));
    }
    return NULL;
}

static struct mt_error *add_readable(struct mt_profile *profile, const struct rule *rule,
                                     uint64_t mask, struct mt_fields *fields)
{
    uint64_t unknown = mask & ~profile->known_bits;
    if (unknown && !profile->said_unknown_bit)
        mt_context_say(profile->context,
                       "%.*s 0x%" PRIx64 " has the unknown bit %d, so it and any like it "
                       "get no readable form; --op-flags FILE names bits",
                       MT_STR_ARG(rule->field), mask, __builtin_ctzll(unknown));
    profile->said_unknown_bit |= unknown != 0;
    if (unknown)
        return NULL;
    struct mt_buf *names = &profile->scratch;
    for (names->size = 0; mask; mask &= mask - 1) {
        int bit = __builtin_ctzll(mask);
        mt_buf_repeat(names, '|', names->size > 0);
        if (profile->bit_names[bit].size)
            mt_buf_add(names, profile->bit_names[bit]);
        else
            mt_buf_printf(names, "BIT%d", bit);
    }
    MT_TRY(mt_buf_error(names));
    struct mt_field field = {rule->readable_key, MT_FIELD_TEXT, mt_buf_str(names), 0};
    MT_TRY(keep(&fields->arena, &field.text));
    return mt_fields_set(fields, field);
}

static void read_as_hex(struct mt_field *field)
{
    uint64_t value;
    field->type = MT_FIELD_TEXT;
    if (mt_parse_hex(field->text, &value))
        mt_field_set_unsigned(field, value);
}

static bool condition_holds(const struct rule *rule, const struct mt_fields *fields)
{
    if (!rule->condition.key.size)
        return true;
    const struct mt_field *field = mt_fields_find(fields, rule->condition.key);
    if (field && field->type == MT_FIELD_INT && rule->condition.type == MT_FIELD_INT)
        return field->integer == rule->condition.integer;
    return field && mt_str_equal(field->text, rule->condition.text);
}

struct mt_error *mt_profile_apply(struct mt_profile *profile, struct mt_str event, bool typed,
                                  struct mt_fields *fields)
{
    size_t typed_count = typed ? fields->list.count : 0; /* expanded fields come after these */
    for (size_t i = 0; i < profile->rules.count; i++) {
        const struct rule *rule = &profile->rules.items[i];
        const struct mt_field *found =
            mt_str_equal(rule->event, event) ? mt_fields_find(fields, rule->field) : NULL;
        if (!found || !condition_holds(rule, fields))
            continue;
        size_t at = (size_t)(found - fields->list.items);
        struct mt_field *field = &fields->list.items[at];
        if (rule->action == AS_TEXT)
            field->type = MT_FIELD_TEXT;
        else if (rule->action == EXPAND)
            MT_TRY(expand(field->text, fields));
        else if (rule->action == FLAGS && profile->readable && field->type != MT_FIELD_TEXT)
            MT_TRY(add_readable(profile, rule, (uint64_t)field->integer, fields));
        else if (rule->action == AS_HEX && (at >= typed_count || field->type == MT_FIELD_TEXT))
            read_as_hex(field);
    }
    return NULL;
}
