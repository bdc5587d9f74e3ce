#include "base/regex.h"

#include "base/buf.h"

/* Takes an escape from the start of `regex`, and appends its POSIX spelling. */
static bool add_escape(struct mt_buf *buf, struct mt_str *regex, bool in_brackets)
{
    static const struct {
        const char *escape;
        const char *members;
        bool opposite;
    } classes[] = {
        {"\\d", "0-9", false},      {"\\D", "0-9", true},         {"\\s", "[:space:]", false},
        {"\\S", "[:space:]", true}, {"\\w", "[:alnum:]_", false}, {"\\W", "[:alnum:]_", true},
        {"\\t", "\t", false},       {"\\n", "\n", false},         {"\\r", "\r", false},
    };
    for (size_t i = 0; i < MT_COUNT(classes); i++) {
        if (!mt_str_eat(regex, classes[i].escape))
            continue;
        if (!in_brackets)
            mt_buf_printf(buf, "[%s%s]", classes[i].opposite ? "^" : "", classes[i].members);
        else /* POSIX cannot say the opposite there, so this makes regcomp() refuse it */
            mt_buf_puts(buf, classes[i].opposite ? "[:opposite:]" : classes[i].members);
        return true;
    }
    return false;
}

static void add_posix(struct mt_buf *buf, struct mt_str regex)
{
    bool in_brackets = false;
    while (regex.size) {
        if (add_escape(buf, &regex, in_brackets))
            continue;
        size_t size = mt_str_starts(regex, "\\") && !in_brackets ? 2 : 1;
        if (!in_brackets && regex.data[0] == '[') {
            in_brackets = true;
            size += mt_str_starts(regex, "[^]") ? 2 : mt_str_starts(regex, "[]");
        } else if (in_brackets && mt_str_starts(regex, "[:") && mt_str_has(regex, ":]")) {
            size = mt_str_find(regex, MT_STR(":]")) + 2;
        } else if (regex.data[0] == ']') {
            in_brackets = false;
        }
        mt_buf_add(buf, mt_str_head(regex, size));
        regex = mt_str_tail(regex, size);
    }
}

int mt_regex_compile(regex_t *compiled, struct mt_str regex, int flags)
{
    struct mt_buf posix = {0};
    add_posix(&posix, regex);
    const char *pattern = mt_buf_c_str(&posix);
    int code = posix.failed ? REG_ESPACE : regcomp(compiled, pattern, REG_EXTENDED | flags);
    mt_buf_deinit(&posix);
    return code;
}
