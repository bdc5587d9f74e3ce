#include "print/shell_command.h"

#include "base/number.h"
#include "base/utf8.h"
#include "io/escape.h"

static bool needs_no_quotes(char c)
{
    char lower = (char)(c | 0x20);
    return mt_is_digit(c) || (lower >= 'a' && lower <= 'z') || (c && strchr("_-+.,/:@", c));
}

static bool is_printable(struct mt_buf *buf, struct mt_str text)
{
    size_t start = buf->size;
    mt_escape_line(buf, text);
    bool same = mt_str_equal(mt_str_tail(mt_buf_str(buf), start), text);
    buf->size = start;
    return same;
}

static void add_quoted(struct mt_buf *buf, struct mt_str text)
{
    mt_buf_char(buf, '\'');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\'')
            mt_buf_puts(buf, "'\\''");
        else
            mt_buf_char(buf, text.data[i]);
    }
    mt_buf_char(buf, '\'');
}

/* Every shell has printf, while $'...' entered POSIX only in 2024. It is used for nothing but the
 * newlines at the end, which a command substitution would remove. */
static void add_in_octal(struct mt_buf *buf, struct mt_str text)
{
    size_t newlines = 0;
    for (; mt_str_ends(text, "\n"); text.size--)
        newlines++;
    mt_buf_puts(buf, "\"$(printf '");
    for (size_t i = 0; i < text.size; i++) {
        if (needs_no_quotes(text.data[i]) && (i || text.data[i] != '-'))
            mt_buf_char(buf, text.data[i]);
        else
            mt_buf_printf(buf, "\\%03o", (unsigned char)text.data[i]);
    }
    mt_buf_puts(buf, "')\"");
    while (newlines--)
        mt_buf_puts(buf, "$'\\n'");
}

void mt_shell_add_word(struct mt_buf *buf, struct mt_str text)
{
    struct mt_str rest = text;
    mt_str_take(&rest, needs_no_quotes);
    mt_buf_char(buf, ' ');
    if (text.size && !rest.size)
        mt_buf_add(buf, text);
    else if (is_printable(buf, text))
        add_quoted(buf, text);
    else
        add_in_octal(buf, text);
}

static void add_and_free(struct mt_buf *buf, struct mt_buf *word)
{
    mt_shell_add_word(buf, mt_buf_str(word));
    buf->failed |= word->failed;
    mt_buf_deinit(word);
}

static void add_path(struct mt_buf *buf, const char *path)
{
    struct mt_buf word = {0};
    mt_buf_printf(&word, "%s%s", path[0] == '-' ? "./" : "", path);
    add_and_free(buf, &word);
}

static bool is_before_glob(char c)
{
    return c != '*' && c != '?' && c != '(';
}

/* Appends a pattern for mt_name_matches() that is no glob for any other name. */
static void add_name(struct mt_buf *buf, struct mt_str name)
{
    struct mt_str rest = name;
    mt_str_take(&rest, is_before_glob);
    struct mt_buf word = {0};
    if (!rest.size || rest.data[0] == '(') {
        mt_utf8_add_printable(&word, name);
    } else {
        for (size_t i = 0; i < name.size && name.data[i]; i++)
            mt_buf_printf(&word, strchr("*?[", name.data[i]) ? "[%c]" : "%c", name.data[i]);
    }
    add_and_free(buf, &word);
}

void mt_why_command_add(struct mt_buf *buf, const struct mt_why_command *command)
{
    bool like_option = mt_str_starts(command->name, "-");
    mt_buf_puts(buf, "mtrace why");
    add_path(buf, command->path ? command->path : "FILE");
    if (command->name.data && !like_option)
        add_name(buf, command->name);
    if (command->track.size) {
        mt_buf_puts(buf, " --track");
        add_name(buf, command->track);
    }
    mt_buf_printf(buf, " --%s %s", command->name.data ? "at" : "from",
                  mt_label_seconds(command->begin_ns).text);
    if (!command->name.data)
        mt_buf_printf(buf, " --to %s", mt_label_seconds(command->end_ns).text);
    if (command->options)
        mt_buf_puts(buf, command->options);
    if (like_option) {
        mt_buf_puts(buf, " --");
        add_name(buf, command->name);
    }
}
