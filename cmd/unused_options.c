#include "unused_options.h"

/* What the options that no format declares need of an input. The others apply to every input. */
static const struct need {
    enum mt_input_feature feature;
    const char *lack;
    const char *options[5];
} needs[] = {
    {MT_HAS_TIMES, "has no timestamps", {"from", "to"}},
    {MT_HAS_CALLS,
     "has samples, not calls",
     {"gaps", "stacks", "subnames", "show-subnames", "time"}},
    {MT_HAS_NAMES, "is read as records, not as spans", {"ignore-numbers", "rename"}},
    {MT_HAS_ADDRESSES, "has no firmware addresses to resolve", {"elf", "old-elf"}},
    {MT_HAS_BUILD_IDS, "has no firmware addresses to resolve", {"ignore-build-id"}},
    {MT_HAS_RING, "has no firmware ring to size", {"recommend-window-ms", "buffer-safety-factor"}},
    {MT_HAS_RAW_RECORDS, "has lines that are copied as they are", {"nanoseconds"}},
};

static const struct need *need_of(const char *option)
{
    for (size_t i = 0; i < MT_COUNT(needs); i++)
        for (size_t k = 0; k < MT_COUNT(needs[i].options) && needs[i].options[k]; k++)
            if (strcmp(needs[i].options[k], option) == 0)
                return &needs[i];
    return NULL;
}

static bool declares(const struct mt_format *format, const struct mt_option_group *group)
{
    for (size_t i = 0; i < MT_COUNT(format->options); i++)
        if (format->options[i] == group)
            return true;
    return false;
}

struct mt_error *cli_given_add(struct cli_given_options *given, struct mt_arena *arena,
                               const char *name, const struct mt_option_group *of_format)
{
    if (!of_format && !need_of(name))
        return NULL;
    struct cli_given_option **link = &given->first;
    for (; *link; link = &(*link)->next)
        if (strcmp((*link)->name, name) == 0)
            return NULL;
    *link = mt_arena_alloc(arena, sizeof **link);
    if (!*link)
        return mt_error_no_memory();
    (*link)->name = name;
    (*link)->of_format = of_format;
    return NULL;
}

struct mt_error *cli_given_add_reading(struct cli_given_options *given, struct mt_arena *arena,
                                       struct cli_typed_option typed)
{
    struct cli_typed_option **link = &given->reading;
    while (*link)
        link = &(*link)->next;
    *link = mt_arena_alloc(arena, sizeof **link);
    if (!*link)
        return mt_error_no_memory();
    **link = typed;
    return NULL;
}

bool cli_option_applies(const char *name, const struct mt_option_group *of_format,
                        struct cli_read_input input)
{
    if (of_format)
        return declares(input.format, of_format);
    const struct need *need = need_of(name);
    return !need || (mt_format_features(input.format) & ~input.lacks & need->feature) != 0;
}

void cli_given_mark(const struct cli_given_options *given, struct cli_read_input input)
{
    for (struct cli_given_option *option = given->first; option; option = option->next) {
        if (input.except && strcmp(option->name, input.except) == 0)
            continue;
        if (cli_option_applies(option->name, option->of_format, input))
            option->applies = true;
        if (option->inputs++ == 0) {
            option->first_input = input.name;
            option->first_title = mt_format_title(input.format);
        }
    }
}

/* Appends the titles of the formats that declare the group. Rows with one title are neighbours
 * among those. */
static void add_formats_of(struct mt_buf *buf, const struct mt_option_group *group)
{
    const char *last = NULL;
    const struct mt_format *format;
    for (size_t i = 0; (format = mt_format_at(i)); i++) {
        const char *title = mt_format_title(format);
        if (!declares(format, group) || (last && strcmp(last, title) == 0))
            continue;
        mt_buf_printf(buf, "%s%s", last ? " or " : "", title);
        last = title;
    }
}

void cli_given_warn(const struct cli_given_options *given, struct mt_context *context)
{
    for (const struct cli_given_option *option = given->first; option; option = option->next) {
        if (option->applies || !option->inputs)
            continue;
        struct mt_buf text = {0};
        bool one = option->inputs == 1;
        if (one)
            mt_buf_printf(&text, "%s: --%s does not apply to %s", option->first_input, option->name,
                          option->first_title);
        else
            mt_buf_printf(&text, "--%s does not apply to any of the inputs", option->name);
        if (option->of_format) {
            mt_buf_puts(&text, ", only to ");
            add_formats_of(&text, option->of_format);
        } else {
            mt_buf_printf(&text, "%s %s", one ? ", which" : ", as each",
                          need_of(option->name)->lack);
        }
        mt_warn(context, "%s; leave the option out", mt_buf_c_str(&text));
        mt_buf_deinit(&text);
    }
}
