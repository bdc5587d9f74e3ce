#include "event/renaming.h"

#include "base/regex.h"

enum { GROUPS = 10, SHORTEST_HASH = 6, RUST_HASH = 16 };

/* Each of these returns the length of the number that starts the text, or 0 if there is none. */

static size_t uuid_size(struct mt_str text)
{
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    size_t size = strlen(shape);
    for (size_t i = 0; i < size; i++)
        if (i == text.size || (shape[i] == '-' ? text.data[i] != '-' : !mt_is_hex(text.data[i])))
            return 0;
    return size;
}

static size_t hash_size(struct mt_str text)
{
    struct mt_str digits = mt_str_take(&text, mt_is_hex);
    size_t size = digits.size;
    mt_str_take(&digits, mt_is_alpha);
    bool has_digit = digits.size;
    bool ends_word = !text.size || !mt_is_alphanumeric(text.data[0]);
    return size >= SHORTEST_HASH && has_digit && ends_word ? size : 0;
}

static size_t address_size(struct mt_str text)
{
    if (!mt_str_eat(&text, "0x") && !mt_str_eat(&text, "0X"))
        return 0;
    size_t digits = mt_str_take(&text, mt_is_hex).size;
    return digits ? digits + 2 : 0;
}

static size_t decimal_size(struct mt_str text)
{
    size_t size = 0;
    while (size < text.size && (mt_is_digit(text.data[size]) ||
                                (size && text.data[size] == '.' && size + 1 < text.size &&
                                 mt_is_digit(text.data[size + 1]))))
        size++;
    return size;
}

/* `before` is the character in front of the text. */
static size_t number_size(struct mt_str text, char before)
{
    size_t size = MT_MAX(address_size(text), decimal_size(text));
    if (!mt_is_alphanumeric(before))
        size = MT_MAX(size, MT_MAX(uuid_size(text), hash_size(text)));
    else if (before == 'h' && hash_size(text) == RUST_HASH)
        size = RUST_HASH;
    /* After a word or a number, a minus is a hyphen. */
    if (text.data[0] == '-' && before && strchr(" :=,([", before) &&
        (size = decimal_size(mt_str_tail(text, 1))))
        size++;
    return size;
}

/* The width in a type such as int32_t is no id, and tells overloaded functions apart. */
static size_t width_size(struct mt_str text, char before)
{
    size_t digits = mt_is_alpha(before) ? mt_str_take(&text, mt_is_digit).size : 0;
    return digits && mt_str_eat(&text, "_t") && (!text.size || !mt_is_word(text.data[0])) ? digits
                                                                                          : 0;
}

void mt_add_without_numbers(struct mt_buf *buf, struct mt_str name)
{
    /* Functions without a symbol have their address as their name, and are not one function. */
    if (address_size(name) == name.size) {
        mt_buf_add(buf, name);
        return;
    }
    for (char before = ' '; name.size;) {
        size_t kept = width_size(name, before);
        size_t size = kept ? 0 : number_size(name, before);
        mt_buf_add(buf, size ? MT_STR(MT_ANY_NUMBER) : mt_str_head(name, MT_MAX(kept, 1)));
        size = MT_MAX(MT_MAX(size, kept), 1);
        before = name.data[size - 1];
        name = mt_str_tail(name, size);
    }
}

struct mt_rename_rule {
    regex_t regex;
    const char *name;
    bool used;
};

/* Returns the offset of the last = that has no backslash before it. */
static size_t find_separator(const char *rule)
{
    size_t separator = MT_STR_NOWHERE;
    for (size_t at = 0; rule[at]; at++) {
        if (rule[at] == '\\' && rule[at + 1])
            at++;
        else if (rule[at] == '=')
            separator = at;
    }
    return separator;
}

static struct mt_error *compile(const char *text, struct mt_str regex, regex_t *compiled)
{
    int code = mt_regex_compile(compiled, regex, 0);
    if (code == REG_ESPACE)
        return mt_error_no_memory();
    if (!code)
        return NULL;
    char reason[128];
    regerror(code, compiled, reason, sizeof reason);
    return mt_error_usage("--rename cannot be '%s': %s; REGEX is written as for 'grep -E'", text,
                          reason);
}

static struct mt_error *add_rule(struct mt_renamer *renamer, const char *text)
{
    size_t separator = find_separator(text);
    if (separator == MT_STR_NOWHERE || !separator || !text[separator + 1])
        return mt_error_usage(
            "--rename cannot be '%s'; it takes REGEX=NAME, such as '^doFrame [0-9]+=frame'", text);
    MT_TRY(MT_VEC_RESERVE(&renamer->rules, renamer->rules.count + 1));
    struct mt_rename_rule *rule = calloc(1, sizeof *rule);
    if (!rule)
        return mt_error_no_memory();
    struct mt_error *error = compile(text, (struct mt_str){text, separator}, &rule->regex);
    if (error) {
        free(rule);
        return error;
    }
    renamer->rules.items[renamer->rules.count++] = rule;
    rule->name = text + separator + 1;
    for (const char *at = rule->name; *at; at++)
        if (*at == '\\' && at[1] && mt_is_digit(*++at) && (size_t)(*at - '0') > rule->regex.re_nsub)
            return mt_error_usage("--rename cannot be '%s': REGEX has no group %c; put that part "
                                  "of it in parentheses",
                                  text, *at);
    return NULL;
}

struct mt_error *mt_renamer_init(struct mt_renamer *renamer, const struct mt_renaming *renaming)
{
    renamer->renaming = renaming;
    for (size_t i = 0; i < renaming->rules.count; i++)
        MT_TRY(add_rule(renamer, renaming->rules.items[i]));
    return NULL;
}

static void add_replacement(struct mt_buf *buf, const char *new_name, const char *old_name,
                            const regmatch_t *groups)
{
    for (const char *at = new_name; *at; at++) {
        if (*at == '\\' && mt_is_digit(at[1])) {
            regmatch_t group = groups[*++at - '0'];
            if (group.rm_so >= 0)
                mt_buf_add(buf, mt_str_between(old_name + group.rm_so, old_name + group.rm_eo));
            continue;
        }
        at += *at == '\\' && (at[1] == '\\' || at[1] == '=');
        mt_buf_char(buf, *at);
    }
}

struct mt_error *mt_renamer_apply(struct mt_renamer *renamer, struct mt_str name,
                                  struct mt_str *renamed)
{
    struct mt_buf *buf = &renamer->name;
    buf->size = 0;
    for (size_t i = 0; !buf->size && i < renamer->rules.count; i++) {
        struct mt_rename_rule *rule = renamer->rules.items[i];
        regmatch_t groups[GROUPS];
        int code = regexec(&rule->regex, name.data, GROUPS, groups, 0);
        if (code == REG_NOMATCH)
            continue;
        if (code)
            return mt_error_no_memory();
        add_replacement(buf, rule->name, name.data, groups);
        rule->used |= buf->size > 0;
    }
    if (!buf->size && renamer->renaming->ignore_numbers)
        mt_add_without_numbers(buf, name);
    *renamed = buf->size ? mt_buf_str(buf) : name;
    return mt_buf_error(buf);
}

bool mt_renamer_used(const struct mt_renamer *renamer, size_t rule)
{
    return renamer->rules.items[rule]->used;
}

void mt_renamer_deinit(struct mt_renamer *renamer)
{
    for (size_t i = 0; i < renamer->rules.count; i++) {
        regfree(&renamer->rules.items[i]->regex);
        free(renamer->rules.items[i]);
    }
    MT_VEC_FREE(&renamer->rules);
    mt_buf_deinit(&renamer->name);
}
