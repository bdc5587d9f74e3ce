/* --help, and suggestions for mistyped words. */
#include "cli.h"

enum { HELP_COLUMN = 30, LAST_COLUMN = 80, LONGEST_WORD = 40 };

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(struct mt_str a, struct mt_str b)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            size_t best = i + j;
            if (i && j) {
                best = MT_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MT_MIN(best, cost[i - 1][j - 1] +
                                        ((a.data[i - 1] | 0x20) != (b.data[j - 1] | 0x20)));
            }
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = MT_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a.size][b.size];
}

void cli_consider(struct cli_nearest *nearest, const char *candidate)
{
    struct mt_str typed = mt_str_head(nearest->typed, LONGEST_WORD);
    struct mt_str word = mt_str_head(mt_str_of(candidate), LONGEST_WORD);
    size_t distance = edit_distance(typed, word);
    if (typed.size >= 3 && mt_str_find(word, typed) != MT_STR_NOWHERE)
        distance = MT_MIN(distance, 2);
    else if (distance > MT_MAX(typed.size / 3, 1))
        return;
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

void cli_add_choices(struct mt_buf *buf, const struct cli_option *option)
{
    for (size_t i = 0; option->choice(i); i++)
        mt_buf_printf(buf, "%s%s",
                      !i                      ? ""
                      : option->choice(i + 1) ? ", "
                                              : " or ",
                      option->choice(i));
}

/* Continues a line that has `column` characters, and indents the following ones. */
static void add_wrapped(struct mt_buf *buf, size_t column, size_t indent, struct mt_str text)
{
    while (text.size) {
        struct mt_str word = mt_str_split(&text, ' ');
        if (column > indent && column + 1 + word.size > LAST_COLUMN) {
            mt_buf_char(buf, '\n');
            column = 0;
        }
        size_t spaces = column < indent ? indent - column : column > 0;
        mt_buf_repeat(buf, ' ', spaces);
        mt_buf_add(buf, word);
        column += spaces + word.size;
    }
    mt_buf_char(buf, '\n');
}

static void add_option(struct mt_buf *buf, const struct cli_option *option)
{
    size_t start = buf->size;
    if (option->letter)
        mt_buf_printf(buf, "  -%c, --%s", option->letter, option->name);
    else
        mt_buf_printf(buf, "      --%s", option->name);
    if (option->value)
        mt_buf_printf(buf, " %s", option->value);
    if (buf->size - start > HELP_COLUMN - 2) {
        mt_buf_char(buf, '\n');
        start = buf->size;
    }
    struct mt_buf help = {0};
    mt_buf_puts(&help, option->help);
    if (option->choice) {
        mt_buf_puts(&help, ": ");
        cli_add_choices(&help, option);
    }
    add_wrapped(buf, buf->size - start, HELP_COLUMN, mt_buf_str(&help));
    mt_buf_deinit(&help);
}

void cli_add_help(struct mt_buf *buf, const struct cli_command *command)
{
    mt_buf_printf(buf, "Usage: mtrace %s [OPTION]... %s\n\n", command->name, command->operands);
    add_wrapped(buf, 0, 0, mt_str_of(command->description));
    mt_buf_puts(buf, "\nOptions:\n");
    for (const struct cli_option *option = command->options; option->name; option++)
        add_option(buf, option);
    add_option(buf, &(struct cli_option){.name = "help", .letter = 'h', .help = "show this help"});
    mt_buf_printf(buf, "\nExamples:\n%s", command->examples);
}
